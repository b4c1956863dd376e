//! The text report.

pub(crate) mod blocks;
mod cells;
mod devices;
mod keys;
mod lists;
mod overview;
mod page;
mod rows;
mod sections;
mod steps;
mod table;
mod tree;

use page::Page;
pub(crate) use steps::step_line;

use crate::{Part, Profile, TextOptions, View, analysis::Analysis};

/// One profile being written.
struct Report<'a> {
    analysis: &'a Analysis<'a>,
    view: View,
    page: &'a mut Page,
}

pub(crate) fn report(profile: &Profile, options: &TextOptions) -> String {
    // A run that took no step after its warm-up would otherwise hide the steps that it has.
    let shows_warmup = options.view.shows(Part::Warmup) || profile.steps.count == 0;
    let warmup = profile.warmup.as_deref().filter(|_| shows_warmup);
    let mut page = Page::new(options);
    let mut write = |window: &Profile, is_warmup: bool| {
        if window.has_figures() {
            let analysis = Analysis::new(window);
            let view = if is_warmup { options.view.for_warmup() } else { options.view };
            Report { analysis: &analysis, view, page: &mut page }
                .write(profile.title.as_deref(), is_warmup);
        }
    };
    if let Some(warmup) = warmup {
        write(warmup, true);
    }
    if warmup.is_none() || !options.view.is_warmup_alone() {
        write(profile, profile.is_warmup);
    }
    page.text
}

impl Report<'_> {
    fn write(&mut self, title: Option<&str>, is_warmup: bool) {
        self.heading(title, is_warmup);
        let parts = [
            (Part::Findings, Self::findings as fn(&mut Self)),
            (Part::Steps, Self::steps),
            (Part::Tree, Self::tree),
            (Part::Paths, Self::paths),
            (Part::Hotspots, Self::hotspots),
            (Part::Buckets, Self::buckets),
            (Part::Categories, Self::categories),
            (Part::Keys, Self::keys),
            (Part::Operations, Self::operations),
            (Part::Rates, Self::rates),
            (Part::Devices, Self::devices),
            (Part::Counters, Self::counters),
            (Part::Allocations, Self::allocations),
            (Part::Threads, Self::threads),
        ];
        for (part, write) in parts {
            if self.view.shows(part) {
                write(self);
            }
        }
        self.notes();
    }
}
