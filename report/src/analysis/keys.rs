//! Tables by key: layers, shapes and kernels.

use std::{cmp::Reverse, time::Duration};

use super::{
    Facts, Measure, Timing,
    entries::{Groups, divide, per, share, sum},
    stats::Sum,
};
use crate::model::Key;

/// Sections with the same integer keys, such as the forward and backward passes of each layer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LayerTable {
    /// At least one. Their rows hold the same keys, ascending.
    pub columns: Vec<KeyTable>,
}

/// One section's calls by key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyTable {
    /// The section's name. Integer keys have a table for each parent, named `forward/layer` if
    /// there are several.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// How the time was measured.
    pub measure: Measure,
    /// Ascending for integer keys, and otherwise longest first. "Other keys" comes last.
    pub rows: Vec<KeyRow>,
    /// The same calls by the name in their keys, longest first. Empty unless a name has several.
    pub families: Vec<KeyRow>,
    /// For integer keys, the sections that ran in them, itself included, longest first: the columns
    /// of a layer-by-operation heat map. Empty if nothing ran under it.
    pub operations: Vec<Operation>,
    /// The sum of the rows' times so far.
    pub total: Duration,
    /// Their mean, "other keys" aside.
    pub mean: Duration,
    /// The longest less the shortest, over the mean.
    pub spread: f64,
}

/// The calls that share a key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyRow {
    /// The key.
    pub key: Key,
    /// The statistics, counting recursion with the same key once.
    pub timing: Timing,
    /// Its part of the table's total.
    pub share: f64,
    /// Its time so far over the table's mean. `None` for "other keys" and without time.
    pub ratio_to_mean: Option<f64>,
    /// Exclusive time by position in [`KeyTable::operations`], ascending. Those that did not run
    /// under this key are absent.
    pub operations: Vec<(usize, Duration)>,
}

impl KeyRow {
    /// A key is flagged above this many times the mean.
    pub const HOT: f64 = 1.5;

    /// Its time in the operation at a position in [`KeyTable::operations`], if that ran under it.
    pub fn time_in(&self, operation: usize) -> Option<Duration> {
        let cell = self.operations.binary_search_by_key(&operation, |&(operation, _)| operation);
        cell.ok().map(|cell| self.operations[cell].1)
    }

    /// Whether it is flagged.
    pub fn is_hot(&self) -> bool {
        self.ratio_to_mean.is_some_and(|ratio| ratio > Self::HOT)
    }
}

/// A section that ran under an integer key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operation {
    /// The section's name.
    pub name: String,
    /// A position in `Profile::sections`.
    pub section: usize,
    /// How the time was measured.
    pub measure: Measure,
    /// Its exclusive time under all the keys.
    pub time: Duration,
}

impl Key {
    /// The name in a key, which kernels of one family share.
    pub fn family(&self) -> Option<&str> {
        match self {
            Self::Text(name) | Self::Named(name, _) => Some(name),
            _ => None,
        }
    }

    /// Whether it is a shape, or a name and a shape.
    pub fn has_shape(&self) -> bool {
        match self {
            Self::Named(_, key) => matches!(**key, Self::Shape(_)),
            key => matches!(key, Self::Shape(_)),
        }
    }
}

/// A section, the nearest other section above it (for integer keys only), and a measure.
type TableId = (usize, Option<usize>, Measure);

#[derive(Default)]
struct Draft<'a> {
    keys: Groups<&'a Key, Sum>,
    families: Groups<&'a str, Sum>,
    operations: Groups<(usize, Measure), Duration>,
    /// By position in `keys`.
    cells: Groups<(usize, (usize, Measure)), Duration>,
}

pub(super) fn tables(facts: &Facts) -> (Vec<LayerTable>, Vec<KeyTable>) {
    let (profile, paths) = (facts.profile, &facts.profile.paths);
    let mut is_layer = vec![true; profile.sections.len()];
    for path in paths {
        is_layer[path.section] &= matches!(path.key, None | Some(Key::Int(_) | Key::Other));
    }
    let outer_sections = profile.inherit(|_, path, above: Option<Option<usize>>| {
        let parent = paths[path.parent?].section;
        if parent == path.section { above.flatten() } else { Some(parent) }
    });
    let id = |path: usize, measure| -> TableId {
        let section = paths[path].section;
        (section, outer_sections[path].filter(|_| is_layer[section]), measure)
    };

    let mut drafts = Groups::<TableId, Draft>::default();
    let mut guarded_rows = vec![None; paths.len()];
    for entry in &facts.entries {
        let Some(key) = &entry.path.key else { continue };
        let table = drafts.position(id(entry.record.path, entry.measure));
        let draft = &mut drafts.items[table].1;
        let row = draft.keys.position(key);
        draft.keys.items[row].1.add(entry, entry.repeats_key());
        if let Some(family) = key.family() {
            let is_kin = |above: usize| {
                paths[above].section == entry.path.section
                    && paths[above].key.as_ref().and_then(Key::family) == Some(family)
            };
            let is_covered = entry.repeats_key()
                || entry.repeats_section() && profile.ancestors(entry.record.path).any(is_kin);
            draft.families.at(family).add(entry, is_covered);
        }
        if entry.measure == Measure::Guard && is_layer[entry.path.section] {
            guarded_rows[entry.record.path] = Some((table, row));
        }
    }
    let layers = profile.inherit(|path, _, above| guarded_rows[path].or(above.flatten()));
    for entry in &facts.entries {
        let Some((table, row)) = layers[entry.record.path] else { continue };
        let (draft, operation) = (&mut drafts.items[table].1, (entry.path.section, entry.measure));
        draft.operations.add(operation, entry.exclusive());
        draft.cells.add((row, operation), entry.exclusive());
    }

    let mut drafts = drafts.items;
    drafts.sort_by_key(|&((section, _, measure), _)| (section, measure));
    let mut parents = Groups::<_, usize>::default();
    for &((section, _, measure), _) in &drafts {
        *parents.at((section, measure)) += 1;
    }
    let (mut layers, mut others) = (Groups::<Vec<Key>, Vec<KeyTable>>::default(), Vec::new());
    for ((section, outer, measure), draft) in drafts {
        let mut table = draft.finish(facts, section, measure);
        if let Some(outer) = outer.filter(|_| *parents.at((section, measure)) > 1) {
            table.name = format!("{}/{}", facts.names[outer], table.name);
        }
        if is_layer[section] {
            table.rows.sort_by_cached_key(|row| row.key.clone());
            layers.at(table.rows.iter().map(|row| row.key.clone()).collect()).push(table);
        } else {
            rank(&mut table.rows);
            others.push(table);
        }
    }
    (layers.items.into_iter().map(|(_, columns)| LayerTable { columns }).collect(), others)
}

impl Draft<'_> {
    fn finish(self, facts: &Facts, section: usize, measure: Measure) -> KeyTable {
        let named_keys = self.keys.items.iter().filter(|(key, _)| key.family().is_some()).count();
        let mut rows = new_rows(self.keys.timings().map(|(key, timing)| (key.clone(), timing)));
        let (total, mean, spread) = compare(&mut rows);

        let mut families = Vec::new();
        if self.families.items.len() < named_keys {
            families =
                new_rows(self.families.timings().map(|(name, timing)| (name.into(), timing)));
            compare(&mut families);
            rank(&mut families);
        }

        let mut operations = Vec::new();
        if self.operations.items.len() > 1 {
            let mut columns = Groups::<_, ()>::default();
            for ((section, measure), time) in self.operations.ranked() {
                columns.position((section, measure));
                operations.push(Operation {
                    name: facts.names[section].clone(),
                    section,
                    measure,
                    time,
                });
            }
            for ((row, operation), time) in self.cells.items {
                rows[row].operations.push((columns.position(operation), time));
            }
            rows.iter_mut().for_each(|row| row.operations.sort_unstable());
        }
        let name = facts.names[section].clone();
        KeyTable { name, section, measure, rows, families, operations, total, mean, spread }
    }
}

fn new_rows(timings: impl Iterator<Item = (Key, Timing)>) -> Vec<KeyRow> {
    let row = |(key, timing)| KeyRow {
        key,
        timing,
        share: 0.0,
        ratio_to_mean: None,
        operations: Vec::new(),
    };
    timings.map(row).collect()
}

/// Sets each row against the others, and returns their total, mean and spread.
fn compare(rows: &mut [KeyRow]) -> (Duration, Duration, f64) {
    let total = sum(rows.iter().map(|row| row.timing.so_far()));
    let times = rows.iter().filter(|row| row.key != Key::Other).map(|row| row.timing.so_far());
    let (compared, count) = (sum(times.clone()), times.clone().count());
    let over_mean =
        |time: Duration| divide(time.as_nanos() as f64 * count as f64, compared.as_nanos() as f64);
    let range = times.clone().max().unwrap_or_default() - times.min().unwrap_or_default();
    for row in rows {
        let time = row.timing.so_far();
        row.share = share(time, total);
        row.ratio_to_mean = over_mean(time).filter(|_| row.key != Key::Other);
    }
    (total, per(compared, count as u64), over_mean(range).unwrap_or(0.0))
}

fn rank(rows: &mut [KeyRow]) {
    rows.sort_by_cached_key(|row| {
        (row.key == Key::Other, Reverse((row.timing.so_far(), row.timing.calls)))
    });
}
