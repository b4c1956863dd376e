//! Renderers. They lay out what the analysis computed.

pub(crate) mod blocks;
mod csv;
mod folded;
mod html;
pub(crate) mod markdown;
mod prometheus;
pub mod terminal;
pub(crate) mod text;
mod trace;

use std::io;

pub use prometheus::Scrapes;

use crate::{
    Format, Profile, TextOptions, View,
    analysis::{Measure, Tree},
};

pub(crate) fn in_format(profile: &Profile, format: Format) -> io::Result<String> {
    Ok(match format {
        Format::Json => crate::json::write(profile),
        Format::Text => profile.to_text_with_processes(&TextOptions::default()),
        Format::Markdown => profile.to_markdown_with(View::default()),
        Format::Csv => csv::render(profile.or_warmup()),
        Format::Html => html::render(profile),
        Format::Folded => folded::render(profile.or_warmup()),
        Format::Prometheus => Scrapes::new().render(profile),
        Format::Trace => {
            let cause = "the profile holds no single events; a program keeps them only when \
                         PHASETIME_OUT names a .trace.json file";
            let missing = || io::Error::new(io::ErrorKind::InvalidInput, cause);
            trace::render(profile, profile.trace.as_ref().ok_or_else(missing)?)
        }
    })
}

impl Profile {
    /// Markdown with the parts and the number of rows that a view chooses.
    pub fn to_markdown_with(&self, view: View) -> String {
        markdown::report(self, view)
    }

    /// The least, mean and most time over the processes of a merged profile, and the straggler.
    /// Empty for any other profile.
    pub fn processes_to_text(&self, options: &TextOptions) -> String {
        text::blocks::lay_out(&blocks::processes(self.or_warmup(), options.view.rows), options)
    }

    /// The text report, and after it [`processes_to_text`](Self::processes_to_text) if the view
    /// shows threads.
    pub fn to_text_with_processes(&self, options: &TextOptions) -> String {
        let report = self.to_text(options);
        match self.merged.is_some() && options.view.shows(crate::Part::Threads) {
            true => format!("{report}\n{}", self.processes_to_text(options)),
            false => report,
        }
    }
}

/// What files call a measure.
pub(crate) fn measure_name(measure: Measure) -> &'static str {
    match measure {
        Measure::Guard => "guard",
        Measure::Recorded => "external",
        Measure::Device => "device",
    }
}

/// For each node, the names from its root down to it.
fn stacks(tree: &Tree, separator: &str, frame: fn(&str) -> String) -> Vec<String> {
    let mut stacks: Vec<String> = Vec::with_capacity(tree.nodes.len());
    for node in &tree.nodes {
        let above = node.parent.map(|parent| [&stacks[parent], separator].concat());
        stacks.push(above.unwrap_or_default() + &frame(&node.name));
    }
    stacks
}
