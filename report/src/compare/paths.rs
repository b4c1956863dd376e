//! Rebuilding the paths of a profile, so that equal ones and their figures fall together.

use crate::{
    model::{Count, Figures, Nesting, Path, Profile, Record, Source, StepRole},
    order::OrderedMap,
};

/// Paths, and what was measured and counted on them.
#[derive(Clone, Debug, Default)]
pub(super) struct PathSums {
    paths: OrderedMap<Path, ()>,
    records: OrderedMap<(usize, usize, Source, Nesting, StepRole), Figures>,
    counts: OrderedMap<(usize, Option<usize>, usize, bool), u64>,
}

impl PathSums {
    pub fn add_path(&mut self, path: Path) -> usize {
        self.paths.position(path)
    }

    /// Adds the paths of another profile, whose sections are at `sections` here.
    pub fn add_paths(&mut self, paths: &[Path], sections: &[usize]) -> Vec<usize> {
        let mut positions = Vec::with_capacity(paths.len());
        for path in paths {
            let parent = path.parent.map(|parent| positions[parent]);
            let section = sections[path.section];
            positions.push(self.add_path(Path { parent, section, ..path.clone() }));
        }
        positions
    }

    pub fn add_record(&mut self, Record { path, thread, source, nesting, step, figures }: Record) {
        self.records
            .join((path, thread, source, nesting, step), figures, |sum, more| sum.merge(&more));
    }

    pub fn add_count(&mut self, Count { counter, path, thread, in_step, value }: Count) {
        let sum = self.counts.at((counter, path, thread, in_step));
        *sum = sum.saturating_add(value);
    }

    pub fn store_in(self, profile: &mut Profile) {
        let record = |((path, thread, source, nesting, step), figures)| Record {
            path,
            thread,
            source,
            nesting,
            step,
            figures,
        };
        let count = |((counter, path, thread, in_step), value)| Count {
            counter,
            path,
            thread,
            in_step,
            value,
        };
        profile.paths = self.paths.into_keys();
        profile.records = self.records.into_items().into_iter().map(record).collect();
        profile.counts = self.counts.into_items().into_iter().map(count).collect();
    }
}
