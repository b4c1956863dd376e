//! The formats. They lay out the parts and the figures, and compute nothing.

pub(crate) mod csv;
mod folded;
pub(crate) mod html;
pub(crate) mod markdown;
pub(crate) mod prometheus;
pub mod terminal;
pub(crate) mod text;
mod trace;

use std::io;

pub use prometheus::Scrapes;

use crate::{
    Format, Profile, TextOptions, View,
    analysis::{Analysis, Extent, Node, Split},
};

pub(crate) fn in_format(profile: &Profile, format: Format) -> io::Result<String> {
    let lacks = |cause: &str| Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
    let of_analysis = |extent, render: fn(&Analysis) -> String| {
        let mut text = String::new();
        Analysis::lend_part(profile.or_warmup(), extent, &mut |of| text = render(of));
        text
    };
    Ok(match format {
        Format::Json => crate::json::write(profile),
        Format::Text => profile.to_text(&TextOptions::default()),
        Format::Markdown => profile.to_markdown_with(View::default()),
        Format::Csv => of_analysis(Extent::Paths, csv::render),
        Format::Html => html::render(profile),
        Format::Folded => of_analysis(Extent::Nothing, folded::by_elapsed_time),
        Format::CpuFolded if profile.or_warmup().split == Split::Unknown => {
            return lacks("the profile holds no CPU time");
        }
        Format::CpuFolded => of_analysis(Extent::Nothing, folded::by_cpu_time),
        Format::Prometheus => Scrapes::new().render(profile),
        Format::Trace => match &profile.trace {
            Some(events) => trace::render(profile, events),
            None => {
                return lacks(
                    "the profile holds no single events; a program keeps them only when \
                 PHASETIME_OUT names a .trace.json file",
                );
            }
        },
    })
}

impl Profile {
    /// Markdown with the parts, the order and the number of rows that a view chooses.
    pub fn to_markdown_with(&self, view: View) -> String {
        let mut markdown = markdown::Markdown::default();
        crate::parts::print(self, view, TextOptions::default().width, &mut markdown);
        markdown.0
    }
}

/// The names from a tree's root down to one node after another. What a node shares with the one
/// before it is kept, so a deep tree costs no more than its text.
#[derive(Default)]
struct Stack {
    separator: &'static str,
    /// The names of all nodes so far.
    names: String,
    /// For each of those nodes: its parent, and where its name ends.
    nodes: Vec<(Option<usize>, usize)>,
    text: String,
    /// For each depth: the node whose name is in `text`, and where that name ends.
    levels: Vec<(usize, usize)>,
}

impl Stack {
    /// Adds the tree's next node under a name, and returns all the names down to it.
    #[inline(never)]
    fn push(&mut self, node: &Node, name: &str) -> &str {
        self.names += name;
        self.nodes.push((node.parent, self.names.len()));
        let end = self.down_to(self.nodes.len() - 1, node.depth);
        &self.text[..end]
    }

    /// Returns where the node's name ends in `text`.
    fn down_to(&mut self, position: usize, depth: usize) -> usize {
        if self.levels.get(depth).is_none_or(|&(known, _)| known != position) {
            let (parent, end) = self.nodes[position];
            let start = position.checked_sub(1).map_or(0, |before| self.nodes[before].1);
            let kept = parent.map_or(0, |parent| self.down_to(parent, depth - 1));
            self.text.truncate(kept);
            self.levels.truncate(depth);
            self.text += if parent.is_some() { self.separator } else { "" };
            self.text += &self.names[start..end];
            self.levels.push((position, self.text.len()));
        }
        self.levels[depth].1
    }
}
