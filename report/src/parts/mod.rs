//! The parts of a report. Each is built here once, from the analysis, for every format.

mod causes;
pub(crate) mod devices;
#[cfg(feature = "functions")]
pub(crate) mod functions;
pub(crate) mod keys;
mod lists;
pub(crate) mod overview;
#[cfg(feature = "read")]
mod processes;
mod rates;
mod sections;
pub(crate) mod slowest;
pub(crate) mod steps;
pub(crate) mod tree;

use crate::{
    Part, Profile, View,
    analysis::Analysis,
    table::{
        Medium, Sheet,
        digest::{self, Printer},
    },
};

/// A part, and where the page puts it.
pub(crate) struct Listing {
    pub part: Part,
    /// The heading that it stands under on the page, or none. Neighbours with one heading share it,
    /// and the reader chooses among them by `tab`.
    pub chapter: &'static str,
    pub tab: &'static str,
    build: for<'a> fn(&'a Analysis, &mut Sheet<'a>),
}

macro_rules! listings {
    ($($(#[$gate:meta])* $part:ident $chapter:literal $tab:literal $build:expr;)*) => {
        &[$($(#[$gate])* Listing { part: Part::$part, chapter: $chapter, tab: $tab, build: $build }),*]
    };
}

/// Every part, in the order of reports.
pub(crate) static PARTS: &[Listing] = listings! {
    Findings "" "" overview::findings;
    Causes "Causes" "" causes::build;
    Steps "Steps" "" in_topic!(steps.part);
    Slowest "Slowest steps" "" slowest::build;
    Tree "Call tree" "Keys summed" tree::with_keys_summed;
    Paths "Call tree" "Every key" tree::with_every_key;
    Hotspots "Sections" "By section" sections::hotspots;
    Buckets "" "" sections::buckets;
    Categories "Sections" "By category" lists::categories;
    #[cfg(feature = "functions")]
    Functions "Functions" "" functions::build;
    Keys "Keys" "" keys::build;
    Operations "Layers" "" in_topic!(keys.operations_part);
    Rates "Rates" "" rates::build;
    Devices "Devices" "" devices::build;
    Counters "Counters" "" lists::counters;
    Allocations "Allocations" "" sections::allocations;
    Threads "Threads" "" lists::threads;
    // Only saved profiles can be merged, so a profiled program does not build this part.
    #[cfg(feature = "read")]
    Processes "Processes" "" processes::build;
};

impl Listing {
    #[inline(never)]
    pub fn sheet<'a>(&self, analysis: &'a Analysis, medium: Medium) -> Sheet<'a> {
        let mut sheet = Sheet::of(analysis, medium);
        (self.build)(analysis, &mut sheet);
        sheet
    }
}

/// Prints the parts that a view chooses, of the run and perhaps its warm-up.
pub(crate) fn print(profile: &Profile, view: View, width: usize, printer: &mut dyn Printer) {
    // A run that took no step after its warm-up would otherwise hide the steps that it has.
    let shows_warmup = view.shows(Part::Warmup) || profile.steps.count == 0;
    let warmup = profile.warmup.as_deref().filter(|_| shows_warmup);
    let mut print = |window: &Profile, is_warmup, view| {
        let (title, medium) = (profile.title.as_deref(), Medium::Print { view, width });
        if window.has_figures() {
            Analysis::lend(window, &mut |of| print_window(of, title, is_warmup, medium, printer));
        }
    };
    if let Some(warmup) = warmup {
        print(warmup, true, view.for_warmup());
    }
    if warmup.is_none() || !view.is_warmup_alone() {
        print(profile, profile.is_warmup, view);
    }
}

#[inline(never)]
fn print_window(
    analysis: &Analysis,
    title: Option<&str>,
    is_warmup: bool,
    medium: Medium,
    printer: &mut dyn Printer,
) {
    let mut sheet = Sheet::new(medium);
    overview::heading(analysis, title, is_warmup, &mut sheet);
    digest::print(&sheet, "", printer);
    let view = sheet.view().unwrap_or_default();
    for listing in PARTS.iter().filter(|listing| view.shows(listing.part)) {
        digest::print(&listing.sheet(analysis, medium), &remedy(listing.part), printer);
    }
    sheet.blocks.clear();
    overview::notes(analysis, &mut sheet);
    digest::print(&sheet, "", printer);
}

/// The setting that shows all of a part.
#[inline(never)]
fn remedy(part: Part) -> String {
    format!("PHASETIME_VIEW={},full", part.name())
}
