//! Records as the analysis reads them, and the arithmetic that all its tables share.

use std::{collections::HashMap, hash::Hash, time::Duration};

use super::{Timing, stats::Sum};
use crate::model::{Nesting, Path, Profile, Record, Source, StepRole};

/// How a time was measured. Tables never sum times of different measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Measure {
    /// By a guard or a timed future.
    Guard,
    /// By the program, through `record!`.
    Recorded,
    /// On a device's timeline.
    Device,
}

impl Measure {
    /// Every measure, in the order of tables.
    pub const ALL: [Self; 3] = [Self::Guard, Self::Recorded, Self::Device];

    /// What follows a name to mark such time: nothing, ` (ext)` or ` (dev)`.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Guard => "",
            Self::Recorded => " (ext)",
            Self::Device => " (dev)",
        }
    }
}

/// A record, with what only the other records can tell about it.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub record: &'a Record,
    pub path: &'a Path,
    pub measure: Measure,
    /// See [`Timing::exclusive`].
    pub exclusive_ns: u64,
    /// The part of its open time that lies in the window.
    pub open_in_window_ns: u64,
    /// Its time is inside that of another record on its path or, in an overflow row, its section.
    pub repeats_path: bool,
}

impl Entry<'_> {
    /// Whether its time is inside that of another call of its section. External time never is.
    pub fn repeats_section(&self) -> bool {
        self.measure == Measure::Guard && self.record.nesting != Nesting::Outermost
    }

    /// Whether its time is inside that of another call of its section and key.
    pub fn repeats_key(&self) -> bool {
        self.measure == Measure::Guard && self.record.nesting == Nesting::InSameKey
    }

    pub fn in_step(&self) -> bool {
        self.record.step != StepRole::Outside
    }

    pub fn exclusive(&self) -> Duration {
        Duration::from_nanos(self.exclusive_ns)
    }
}

impl Profile {
    /// The records that hold anything.
    pub(super) fn entries(&self) -> Vec<Entry<'_>> {
        let holds_anything = |record: &&Record| record.figures != Default::default();
        let mut entries: Vec<_> =
            self.records.iter().filter(holds_anything).map(|record| self.entry(record)).collect();
        self.add_open_self_time(&mut entries);
        entries
    }

    /// A value for every path, made from its position, the path and its parent's value.
    pub(super) fn inherit<'a, T: Copy>(
        &'a self,
        mut value: impl FnMut(usize, &'a Path, Option<T>) -> T,
    ) -> Vec<T> {
        let mut values = Vec::with_capacity(self.paths.len());
        for (position, path) in self.paths.iter().enumerate() {
            values.push(value(position, path, path.parent.map(|parent| values[parent])));
        }
        values
    }

    fn entry<'a>(&'a self, record: &'a Record) -> Entry<'a> {
        let path = &self.paths[record.path];
        let (measure, exclusive_ns) = match record.source {
            Source::Guard => (Measure::Guard, record.figures.self_ns),
            Source::External => (Measure::Recorded, record.figures.total_ns),
            Source::Device(_) => (Measure::Device, record.figures.total_ns),
        };
        let figures = &record.figures;
        let open_in_window_ns =
            figures.open_ns.min(self.wall_ns.saturating_mul(figures.open_calls));
        let mut entry =
            Entry { record, path, measure, exclusive_ns, open_in_window_ns, repeats_path: false };
        let is_same = |above: usize| {
            self.paths[above].section == path.section && self.paths[above].key == path.key
        };
        entry.repeats_path = path.overflow && entry.repeats_section()
            || entry.repeats_key() && !self.ancestors(record.path).any(is_same);
        entry
    }

    /// An open call has no self time yet. It gets what its path's children leave of its time.
    fn add_open_self_time(&self, entries: &mut [Entry<'_>]) {
        let mut open = HashMap::new();
        for (position, entry) in entries.iter().enumerate() {
            if entry.record.figures.open_ns > 0 && !entry.repeats_path {
                open.insert((entry.record.path, entry.record.thread), (position, 0i128));
            }
        }
        if open.is_empty() {
            return;
        }
        for entry in entries.iter().filter(|entry| entry.measure == Measure::Guard) {
            let (figures, thread) = (&entry.record.figures, entry.record.thread);

            let so_far_ns = i128::from(figures.total_ns) + i128::from(entry.open_in_window_ns);
            let so_far_ns = if entry.repeats_path { 0 } else { so_far_ns };
            if let Some((_, left_ns)) = open.get_mut(&(entry.record.path, thread)) {
                *left_ns += so_far_ns - i128::from(figures.self_ns);
            }
            if let Some((_, left_ns)) = entry.path.parent.and_then(|up| open.get_mut(&(up, thread)))
            {
                *left_ns -= so_far_ns;
            }
        }
        for (position, left_ns) in open.into_values() {
            let entry = &mut entries[position];
            let left_ns = left_ns.clamp(0, entry.open_in_window_ns.into()) as u64;
            entry.exclusive_ns = entry.exclusive_ns.saturating_add(left_ns);
        }
    }
}

/// Values by key, in the order in which the keys first came.
pub(super) struct Groups<K, V> {
    positions: HashMap<K, usize>,
    pub items: Vec<(K, V)>,
}

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Self { positions: HashMap::new(), items: Vec::new() }
    }
}

impl<K: Clone + Eq + Hash, V: Default> Groups<K, V> {
    pub fn position(&mut self, key: K) -> usize {
        *self.positions.entry(key).or_insert_with_key(|key| {
            self.items.push((key.clone(), V::default()));
            self.items.len() - 1
        })
    }

    pub fn at(&mut self, key: K) -> &mut V {
        let position = self.position(key);
        &mut self.items[position].1
    }
}

impl<K: Clone + Eq + Hash> Groups<K, Sum> {
    pub fn timings(self) -> impl Iterator<Item = (K, Timing)> {
        self.items.into_iter().map(|(key, sum)| (key, sum.finish()))
    }
}

impl<K: Clone + Eq + Hash> Groups<K, Duration> {
    pub fn add(&mut self, key: K, time: Duration) {
        add(self.at(key), time);
    }

    /// The times, longest first.
    pub fn ranked(mut self) -> Vec<(K, Duration)> {
        self.items.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
        self.items
    }
}

/// Sums of times stop here, so that any of them fits `u64` nanoseconds.
const LONGEST: Duration = Duration::from_nanos(u64::MAX);

pub(super) fn add(sum: &mut Duration, time: Duration) {
    *sum = sum.saturating_add(time).min(LONGEST);
}

pub(super) fn sum(times: impl IntoIterator<Item = Duration>) -> Duration {
    times.into_iter().fold(Duration::ZERO, Duration::saturating_add).min(LONGEST)
}

/// `part / whole`, or `None` where that is no finite number.
pub(super) fn divide(part: f64, whole: f64) -> Option<f64> {
    Some(part / whole).filter(|ratio| ratio.is_finite())
}

/// `part / whole`, or zero without a whole.
pub(super) fn share(part: Duration, whole: Duration) -> f64 {
    divide(part.as_nanos() as f64, whole.as_nanos() as f64).unwrap_or(0.0)
}

/// `time / count`, or zero without a count.
pub(super) fn per(time: Duration, count: u64) -> Duration {
    let ns = time.as_nanos().checked_div(count.into()).unwrap_or(0);
    Duration::from_nanos(ns.try_into().unwrap_or(u64::MAX))
}
