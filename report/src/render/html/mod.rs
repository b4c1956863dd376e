//! The HTML report: one page that holds its own style, script and data.
//!
//! These modules write the parts and the charts as JSON, and the script in `assets/` lays that out.
//! Users' text reaches the page only inside the JSON, and the script only ever makes text nodes of
//! it.

mod by_row;
pub(crate) mod charts;
#[cfg(feature = "functions")]
mod functions;
mod links;
mod overview;
mod packing;
mod table;
mod timeline;
mod tree;

use super::terminal::sanitize;
use crate::{
    Part, Profile,
    analysis::Analysis,
    json::{Json, ToJson},
    parts::{Listing, PARTS},
    table::{Block, Medium},
    units::text,
};

/// The style, a NUL, and the script, whose files share one scope. The last one starts the page.
const ASSETS: &str = concat!(
    include_str!("assets/theme.css"),
    include_str!("assets/page.css"),
    include_str!("assets/blocks.css"),
    include_str!("assets/grid.css"),
    include_str!("assets/paper.css"),
    "\0",
    "\"use strict\";\n",
    include_str!("assets/units.js"),
    include_str!("assets/dom.js"),
    include_str!("assets/state.js"),
    include_str!("assets/appearance.js"),
    include_str!("assets/controls.js"),
    include_str!("assets/names.js"),
    include_str!("assets/glossary.js"),
    include_str!("assets/outline.js"),
    include_str!("assets/links.js"),
    include_str!("assets/rows.js"),
    include_str!("assets/cells.js"),
    include_str!("assets/clipboard.js"),
    include_str!("assets/grid.js"),
    include_str!("assets/strip.js"),
    include_str!("assets/gestures.js"),
    include_str!("assets/boxes.js"),
    include_str!("assets/flame.js"),
    include_str!("assets/timeline.js"),
    include_str!("assets/plot.js"),
    include_str!("assets/charts.js"),
    include_str!("assets/blocks.js"),
    include_str!("assets/findings.js"),
    include_str!("assets/page.js"),
);

/// A profiled program holds the style and the script packed, without their comments and indents.
const BARE: ([u8; ASSETS.len()], usize) = packing::bare(ASSETS);
const PACKING: ([u8; BARE.1], usize) = packing::pack(BARE.0.split_at(BARE.1).0);
static PACKED: [u8; PACKING.1] = *PACKING.0.first_chunk().unwrap();

/// Users' text, in which characters that would hide it or turn it around are written out.
struct Safe<'a>(&'a dyn std::fmt::Display);

impl ToJson for Safe<'_> {
    #[inline(never)]
    fn write(&self, json: &mut Json) {
        sanitize(&text(self.0)).write(json);
    }
}

impl Json {
    /// Starts a block of a kind that `assets/blocks.js` builds.
    #[inline(never)]
    fn block(&mut self, kind: &str) -> &mut Self {
        self.object().field("kind", &kind)
    }

    /// Starts a block of views, of which the reader chooses one. The script drops the empty ones.
    #[inline(never)]
    fn choice(&mut self) -> &mut Self {
        self.block("choice").key("views").array()
    }

    /// Starts the blocks of one view. Two `end`s close it, as they do a choice.
    #[inline(never)]
    fn view(&mut self, title: &str) -> &mut Self {
        self.array().item(&Safe(&title)).array()
    }

    /// Adds a field of users' text.
    #[inline(never)]
    fn words(&mut self, name: &str, text: &dyn std::fmt::Display) -> &mut Self {
        self.field(name, &Safe(text))
    }
}

pub(super) fn render(profile: &Profile) -> String {
    let (shown, mut json) = (profile.or_warmup(), Json::default());
    window(profile, shown, true, json.array());
    if let Some(warmup) = shown.warmup.as_deref().filter(|warmup| warmup.has_figures()) {
        window(profile, warmup, false, &mut json);
    }
    json.end();
    let assets = packing::unpack(&PACKED);
    let (style, script) = assets.split_once('\0').unwrap_or_default();
    format!(include_str!("assets/page.html"), style = style, script = script, data = json.finish())
}

/// The report of one window of a profile: the run, or its warm-up.
#[inline(never)]
fn window(whole: &Profile, shown: &Profile, has_timeline: bool, json: &mut Json) {
    Analysis::lend(shown, &mut |of| report(whole, of, has_timeline, json));
}

fn part(listing: &Listing, analysis: &Analysis, json: &mut Json) {
    json.view(listing.tab);
    charts::write(listing.part, analysis, json);
    blocks(listing.part, analysis, &listing.sheet(analysis, Medium::Page).blocks, json);
    json.end().end();
}

fn report(whole: &Profile, analysis: &Analysis, has_timeline: bool, json: &mut Json) {
    overview::write(analysis, whole.title.as_deref(), json.object());
    json.key("parts").array();
    let mut chapter = "";
    for listing in PARTS.iter().filter(|listing| !listing.chapter.is_empty()) {
        if listing.chapter != chapter {
            if !std::mem::replace(&mut chapter, listing.chapter).is_empty() {
                json.end().end().end().end();
            }
            json.object().field("id", &listing.part.name()).field("title", &chapter);
            json.key("blocks").array().choice();
        }
        part(listing, analysis, json);
    }
    json.end().end().end().end();
    if let Some(trace) = whole.trace.as_ref().filter(|_| has_timeline) {
        json.object().field("id", &"timeline").field("title", &"Timeline");
        timeline::write(whole, analysis, trace, json.key("blocks").array());
        json.end().end();
    }
    json.end().end();
}

/// A part's groups are views to choose from, and so are the tables of one group.
fn blocks(part: Part, analysis: &Analysis, mut blocks: &[Block], json: &mut Json) {
    let mut has_open_choice = false;
    // The groups of that part are the slowest steps, in order.
    let steps = analysis.steps.as_ref().filter(|_| part == Part::Slowest);
    let mut steps = steps.map_or(&[][..], |steps| &steps.slowest_steps).iter();
    while let Some((block, rest)) = blocks.split_first() {
        blocks = rest;
        let is_view = matches!(block, Block::Group(_)) || part == Part::Operations;
        match (std::mem::replace(&mut has_open_choice, is_view), is_view) {
            (false, true) => _ = json.choice(),
            (true, false) => _ = json.end().end(),
            _ => {}
        }
        match block {
            Block::Group(facts) => {
                let end = blocks.iter().position(|block| matches!(block, Block::EndOfGroup));
                json.view(facts.title());
                match steps.next() {
                    Some(row) => timeline::step(row, json),
                    None => overview::facts_on(facts, json),
                }
                group(&blocks[..end.unwrap_or(blocks.len())], json);
                blocks = end.map_or(&[], |end| &blocks[end + 1..]);
            }
            Block::Table(of) if of.is_blank() => {}
            Block::Table(of) if is_view => {
                table::write(of, json.view(of.title()));
                json.end().end();
            }
            #[cfg(feature = "functions")]
            Block::Table(of) if part == Part::Functions => functions::write(of, json),
            Block::Table(of) => table::write(of, json),
            Block::Statement(_, text, _) => _ = json.block("note").words("text", text).end(),
            _ => {}
        }
    }
    if has_open_choice {
        json.end().end();
    }
}

/// Writes the tables and the notes of a group, and closes its view.
fn group(blocks: &[Block], json: &mut Json) {
    json.choice();
    for block in blocks {
        if let Block::Table(of) = block {
            if !of.is_blank() {
                table::write(of, json.view(of.title()));
                json.end().end();
            }
        }
    }
    json.end().end();
    for block in blocks {
        if let Block::Statement(_, text, _) = block {
            json.block("note").words("text", text).end();
        }
    }
    json.end().end();
}
