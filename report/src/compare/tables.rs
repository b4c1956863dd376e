//! Rebuilding the tables of a profile, so that equal entries fall together.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::Hash,
};

use crate::model::{Count, Nesting, Path, Profile, Record, Source, StepRole};

/// A list that holds one item for each identity, in order of arrival.
#[derive(Clone, Debug)]
pub(super) struct Table<Identity, Item> {
    pub items: Vec<Item>,
    positions: HashMap<Identity, usize>,
}

impl<Identity, Item> Default for Table<Identity, Item> {
    fn default() -> Self {
        Self { items: Vec::new(), positions: HashMap::new() }
    }
}

impl<Identity: Eq + Hash, Item> Table<Identity, Item> {
    /// Adds `item`, or joins it into the one with the same identity. Returns its position.
    pub fn add(&mut self, identity: Identity, item: Item, join: fn(&mut Item, Item)) -> usize {
        match self.positions.entry(identity) {
            Entry::Occupied(known) => {
                join(&mut self.items[*known.get()], item);
                *known.get()
            }
            Entry::Vacant(new) => {
                self.items.push(item);
                *new.insert(self.items.len() - 1)
            }
        }
    }

    pub fn find(&self, identity: &Identity) -> Option<usize> {
        self.positions.get(identity).copied()
    }

    /// The position of the first item that had this identity.
    pub fn position(&mut self, identity: Identity, item: Item) -> usize {
        self.add(identity, item, |_, _| ())
    }
}

/// Paths, and what was measured and counted on them.
#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    pub paths: Table<Path, Path>,
    records: Table<(usize, usize, Source, Nesting, StepRole), Record>,
    counts: Table<(usize, Option<usize>, usize, bool), Count>,
}

impl Tree {
    pub fn add_path(&mut self, path: Path) -> usize {
        self.paths.position(path.clone(), path)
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

    pub fn add_record(&mut self, record: Record) {
        let identity = (record.path, record.thread, record.source, record.nesting, record.step);
        self.records.add(identity, record, |sum, record| sum.figures.merge(&record.figures));
    }

    pub fn add_count(&mut self, count: Count) {
        let identity = (count.counter, count.path, count.thread, count.in_step);
        self.counts.add(identity, count, |sum, count| {
            sum.value = sum.value.saturating_add(count.value);
        });
    }

    pub fn store_in(self, profile: &mut Profile) {
        profile.paths = self.paths.items;
        profile.records = self.records.items;
        profile.counts = self.counts.items;
    }
}
