//! The HTML report: one page that holds its own style, script and data.
//!
//! These modules describe the report as [`Block`](block::Block)s of figures from the analysis. The
//! script in `assets/` lays them out. Users' text reaches the page only inside that JSON, and the
//! script only ever makes text nodes of it.

mod block;
mod devices;
mod keys;
mod lists;
mod overview;
mod rates;
mod sections;
mod steps;
mod table;
mod timeline;
mod values;

use serde::Serialize;

use crate::{Profile, analysis::Analysis};
use block::{Block, Part};
use overview::Overview;

/// The files share one scope. The last one starts the page.
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("assets/units.js"),
    include_str!("assets/dom.js"),
    include_str!("assets/rows.js"),
    include_str!("assets/cells.js"),
    include_str!("assets/grid.js"),
    include_str!("assets/strip.js"),
    include_str!("assets/flame.js"),
    include_str!("assets/plot.js"),
    include_str!("assets/charts.js"),
    include_str!("assets/blocks.js"),
    include_str!("assets/page.js"),
);

const STYLE: &str = concat!(
    include_str!("assets/theme.css"),
    include_str!("assets/page.css"),
    include_str!("assets/blocks.css"),
    include_str!("assets/grid.css"),
);

/// The report of one window: the run, or its warm-up.
#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    overview: Overview,
    parts: Vec<Part>,
}

pub(crate) fn render(profile: &Profile) -> String {
    let shown = profile.or_warmup();
    let title = profile.title.as_deref();
    let timeline = profile.trace.as_ref().and_then(|trace| timeline::block(profile, trace));
    let mut reports = vec![Report::new(shown, title, timeline)];
    let warmup = shown.warmup.as_deref().filter(|warmup| warmup.has_figures());
    reports.extend(warmup.map(|warmup| Report::new(warmup, title, None)));

    let data = serde_json::to_string(&reports).expect("every map has plain keys");
    // Without a `<`, no text can end the script element or open a comment in it.
    let data = data.replace('<', "\\u003c");
    format!(include_str!("assets/page.html"), style = STYLE, script = SCRIPT, data = data)
}

impl Report {
    fn new(window: &Profile, title: Option<&str>, timeline: Option<Block>) -> Self {
        let analysis = &Analysis::new(window);
        let rates = rates::blocks(analysis);
        let has_roofline = matches!(rates.first(), Some(Block::Roofline(_)));
        let parts = [
            ("tree", "Call tree", sections::call_tree(analysis)),
            ("sections", "Sections", sections::hotspots(analysis)),
            ("layers", "Layers", keys::layers(analysis)),
            ("steps", "Steps", steps::blocks(analysis)),
            ("rates", if has_roofline { "Roofline" } else { "Rates" }, rates),
            ("keys", "Keys", keys::named(analysis)),
            ("devices", "Devices", devices::blocks(analysis)),
            ("timeline", "Timeline", Vec::from_iter(timeline)),
            ("counters", "Counters", lists::counters(analysis)),
            ("allocations", "Allocations", lists::allocations(analysis)),
            ("threads", "Threads", lists::threads(analysis)),
            ("processes", "Processes", lists::processes(analysis)),
        ];
        let parts = parts.into_iter().filter(|(_, _, blocks)| !blocks.is_empty());
        Self {
            overview: Overview::new(analysis, title),
            parts: parts.map(|(id, title, blocks)| Part { id, title, blocks }).collect(),
        }
    }
}
