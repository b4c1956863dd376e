//! Finds the sections that have too many keys for a metric's series.

use crate::{
    model::{Key, Profile},
    order::{OrderedMap, grown_to},
};

/// Counts each section's distinct keys, but only until there are too many.
#[derive(Default)]
pub struct KeyCensus {
    seen: OrderedMap<(usize, Key), ()>,
    /// By position in `Profile::sections`.
    counts: Vec<usize>,
}

impl KeyCensus {
    /// A section with more keys than this has no Prometheus series for any of them.
    const MOST_KEYS: usize = 64;

    pub(crate) fn of(profile: &Profile) -> Self {
        let mut census = Self::default();
        for path in profile.paths.iter().filter(|path| path.key.is_some()) {
            census.add(path.section, &|| path.key.clone());
        }
        census
    }

    /// Notes a key of a section. `key` is not called once the section has too many.
    pub fn add(&mut self, section: usize, key: &dyn Fn() -> Option<Key>) {
        if let Some(key) = (!self.has_many(section)).then(key).flatten() {
            let count = grown_to(&mut self.counts, section);
            self.seen.position_with((section, key), |_| *count += 1);
        }
    }

    /// Whether a section has too many keys.
    #[inline]
    pub fn has_many(&self, section: usize) -> bool {
        self.counts.get(section).is_some_and(|&count| count > Self::MOST_KEYS)
    }
}
