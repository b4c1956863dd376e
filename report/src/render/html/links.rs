//! The things that names lead to, in the forms that `assets/links.js` finds addresses for.

use std::fmt::Display;

use crate::{
    Part,
    analysis::{Analysis, Measure},
    json::Json,
    model::Key,
};

use super::Safe;

/// The tag of time that no guard measured, which is also that of its flame graph.
pub(super) fn measure_tag(measure: Measure) -> Option<&'static str> {
    match measure {
        Measure::Guard => None,
        Measure::Recorded => Some("ext"),
        Measure::Device => Some("dev"),
    }
}

/// Some calls in the tree.
#[derive(Default)]
pub(super) struct Calls<'a> {
    /// A position in `Profile::sections`.
    pub section: usize,
    pub key: Option<&'a Key>,
    /// A section that they ran under.
    pub outer: Option<usize>,
    /// Their row in the tree with keys summed, if they are just one.
    pub node: Option<usize>,
    /// The tag of the flame graph that shows them best.
    pub graph: Option<&'static str>,
}

impl Calls<'_> {
    pub fn of(section: usize, measure: Measure) -> Self {
        Self { section, graph: measure_tag(measure), ..Self::default() }
    }
}

impl Json {
    /// Adds a field that leads to some calls.
    #[inline(never)]
    pub(super) fn calls(&mut self, field: &str, calls: Calls) -> &mut Self {
        self.key(field).object().field("node", &calls.node).field("graph", &calls.graph);
        self.key("trail").array();
        if let Some(outer) = calls.outer {
            self.array().item(&outer).end();
        }
        self.array().item(&calls.section).key_suffix(calls.key).end().end().end()
    }

    /// Adds a key as it follows the name of its section.
    #[inline(never)]
    pub(super) fn key_suffix(&mut self, key: Option<&Key>) -> &mut Self {
        match key {
            Some(key) => self.item(&Safe(&format_args!(" [{key}]"))),
            None => self.item(&""),
        }
    }

    /// Adds a field that leads to a step, a queue, a function or a process.
    #[inline(never)]
    pub(super) fn named(&mut self, field: &str, part: Part, name: &dyn Display) -> &mut Self {
        self.key(field).object().field("part", &part.name()).words("name", name).end()
    }

    /// Adds a field that leads to the row of one thread, if it ran any section and so has one.
    #[inline(never)]
    pub(super) fn thread(&mut self, field: &str, analysis: &Analysis, position: usize) {
        let Some(own) = analysis.threads.get(position).filter(|row| !row.sections.is_empty())
        else {
            return;
        };
        let earlier = analysis.threads[..position].iter().filter(|row| !row.sections.is_empty());
        let namesakes = earlier.filter(|row| row.thread.name == own.thread.name).count();
        self.key(field).object().field("part", &Part::Threads.name());
        self.words("name", &own.thread.name).field("nth", &namesakes).end();
    }
}
