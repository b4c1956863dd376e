//! What tables call sections and counters.

use crate::order::{OrderedMap, positions};
use crate::units::push_text;

/// If a name is still ambiguous with this many segments of its set, it gets the whole set.
const MOST_SEGMENTS: usize = 3;

/// Gives each section or counter its name in tables. Each comes as its set, its label and whether
/// it was used.
///
/// A name is the label, after as much of its set as tells it from the others. Tables hide the unused
/// variants, so those never lengthen the name of a used one.
#[inline(never)]
pub(super) fn table_names(declared: &[(&str, &str, bool)]) -> Vec<String> {
    let mut names = Vec::new();
    declared.iter().for_each(|(_, label, _)| push_text(&mut names, label));
    let mut unsettled = positions(names.len());
    for segments in 0..=MOST_SEGMENTS {
        // By name: how many variants have it, and how many used ones.
        let mut rivals = OrderedMap::<&str, [usize; 2]>::default();
        for &at in &unsettled {
            let [all, used] = rivals.at(&names[at]);
            (*all, *used) = (*all + 1, *used + usize::from(declared[at].2));
        }
        unsettled.retain(|&at| rivals.at(&names[at])[usize::from(declared[at].2)] > 1);
        for &at in &unsettled {
            let (set, label, _) = declared[at];
            let cuts = (2..set.len()).rev().filter(|&cut| set.as_bytes()[..cut].ends_with(b"::"));
            let cut = cuts.take(MOST_SEGMENTS).nth(segments).unwrap_or(0);
            names[at] = format!("{}::{label}", &set[cut..]);
        }
    }
    names
}
