//! The ways to name a section or a counter in a query.

use std::collections::HashMap;

use crate::{Counter, Section};

/// A name that this many segments of its set leave ambiguous gets all of them.
const MOST_SEGMENTS: usize = 3;

/// Tells apart implementations that would otherwise overlap. It is always inferred.
#[doc(hidden)]
pub enum By<const WAY: u8> {}

macro_rules! naming_trait {
    ($(#[$attribute:meta])* $name:ident for $declared:ident) => {
        $(#[$attribute])*
        ///
        /// A variant, a reference to one, or a label as text. A label that two enums share names
        /// both; `Phase::label` names one.
        pub trait $name<Way> {
            /// Whether this names the variant with that enum path and label.
            fn names(&self, set: &str, label: &str) -> bool;
        }

        impl<T: $declared> $name<By<0>> for T {
            fn names(&self, set: &str, label: &str) -> bool {
                let declared = T::declarations().get(self.index());
                declared.is_some_and(|declared| declared.label == label && declared.set == set)
            }
        }

        impl<T: $declared> $name<By<1>> for &T {
            fn names(&self, set: &str, label: &str) -> bool {
                $name::<By<0>>::names(*self, set, label)
            }
        }

        impl<T: AsRef<str>> $name<By<2>> for T {
            fn names(&self, set: &str, label: &str) -> bool {
                text_names(self.as_ref(), set, label)
            }
        }
    };
}

naming_trait! {
    /// Something that names a section.
    SectionName for Section
}

naming_trait! {
    /// Something that names a counter.
    CounterName for Counter
}

fn text_names(text: &str, set: &str, label: &str) -> bool {
    let Some(qualifier) = text.strip_suffix(label) else { return false };
    let before = qualifier.strip_suffix("::").and_then(|name| set.strip_suffix(name));
    qualifier.is_empty() || before.is_some_and(|before| before.is_empty() || before.ends_with("::"))
}

/// The names in tables of some (set, label) pairs: each label, after as much of its set as tells it
/// from the others. Tables hide the unused ones, so those never lengthen the name of a used one.
pub(super) fn table_names<'a>(
    declared: impl Iterator<Item = (&'a str, &'a str)>,
    is_used: impl Fn(usize) -> bool,
) -> Vec<String> {
    let declared: Vec<_> = declared.collect();
    let mut names: Vec<_> = declared.iter().map(|&(_, label)| label.to_owned()).collect();
    let mut unsettled: Vec<_> = (0..names.len()).collect();
    for segments in 0..=MOST_SEGMENTS {
        let mut rivals = HashMap::<_, [usize; 2]>::new();
        for &at in &unsettled {
            let [all, used] = rivals.entry(names[at].clone()).or_default();
            (*all, *used) = (*all + 1, *used + usize::from(is_used(at)));
        }
        unsettled.retain(|&at| rivals[&names[at]][usize::from(is_used(at))] > 1);
        for &at in &unsettled {
            let (set, label) = declared[at];
            let cut = set.rmatch_indices("::").nth(segments).filter(|_| segments < MOST_SEGMENTS);
            names[at] = format!("{}::{label}", cut.map_or(set, |(cut, _)| &set[cut + 2..]));
        }
    }
    names
}
