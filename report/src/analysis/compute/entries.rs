//! Records as the analysis reads them.

use super::*;
use crate::model::{Figures, Nesting, Path, Quantity, Record};

/// A record, with what only the other records can tell about it.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub record: &'a Record,
    pub path: &'a Path,
    // These are copied from the record and the path, because every table groups by them. Records are
    // so large that each walk over them misses the cache.
    pub path_position: usize,
    pub section: usize,
    pub thread: usize,
    pub nesting: Nesting,
    pub step: StepRole,
    pub measure: Measure,
    pub is_estimate: bool,
    /// Most records have no absence, and are of no future. They are then not read for those.
    has_absence: bool,
    pub may_be_future: bool,
    total_ns: u64,
    /// See [`Timing::exclusive`](super::Timing::exclusive).
    pub exclusive_ns: u64,
    /// The part of its open time that lies in the window.
    pub open_in_window_ns: u64,
    /// Whether its time is inside that of another record on the same path or, in an overflow row,
    /// of the same section.
    pub repeats_path: bool,
}

/// The parts of some self time that a thread spent off the CPU.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Absence {
    pub blocked_ns: u64,
    pub preempted_ns: u64,
    /// Time off the CPU on a platform that does not tell those two apart.
    pub off_cpu_ns: u64,
}

impl Absence {
    /// Limits the absence to the kinds that `split` knows, and to `self_ns`. Absence and self time
    /// come from different clocks, so an absence can read a little longer than the time that holds
    /// it.
    #[inline(never)]
    pub fn within(self, self_ns: u64, split: Split) -> Self {
        let blocked_ns = self.blocked_ns.min(self_ns);
        let preempted_ns = self.preempted_ns.min(self_ns - blocked_ns);
        match split {
            Split::Unknown => Self::default(),
            Split::CpuOnly => Self {
                off_cpu_ns: self.off_cpu_ns.saturating_add(blocked_ns + preempted_ns).min(self_ns),
                ..Self::default()
            },
            Split::Whole => Self { blocked_ns, preempted_ns, off_cpu_ns: 0 },
        }
    }

    pub fn total_ns(self) -> u64 {
        self.blocked_ns.saturating_add(self.preempted_ns).saturating_add(self.off_cpu_ns)
    }
}

impl Entry<'_> {
    /// Whether its time is inside that of another call of its section. External time never is.
    pub fn repeats_section(&self) -> bool {
        self.measure == Measure::Guard && self.nesting != Nesting::Outermost
    }

    /// Whether its time is inside that of another call of its section and key.
    pub fn repeats_key(&self) -> bool {
        self.measure == Measure::Guard && self.nesting == Nesting::InSameKey
    }

    pub fn operation_number(&self) -> usize {
        operation_number(self.section, self.measure)
    }

    pub fn in_step(&self) -> bool {
        self.step != StepRole::Outside
    }

    pub fn exclusive(&self) -> Duration {
        from_ns(self.exclusive_ns)
    }

    /// What it adds to its path's time inside calls, the open ones included.
    pub fn so_far_ns(&self) -> u64 {
        if self.repeats_path { 0 } else { self.total_ns.saturating_add(self.open_in_window_ns) }
    }

    #[inline(never)]
    pub fn absence(&self, split: Split) -> Absence {
        if !self.has_absence {
            return Absence::default();
        }
        let figures = &self.record.figures;
        let recorded = Absence {
            blocked_ns: figures.self_blocked_ns,
            preempted_ns: figures.self_preempted_ns,
            off_cpu_ns: figures.self_off_cpu_ns,
        };
        recorded.within(if self.measure == Measure::Guard { self.exclusive_ns } else { 0 }, split)
    }
}

impl Profile {
    /// The records that hold anything.
    pub(super) fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::with_capacity(self.records.len());
        for record in self.records.iter().filter(|record| holds_anything(&record.figures)) {
            entries.push(self.entry(record));
        }
        add_open_self_time(&mut entries);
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
        let (path, figures) = (&self.paths[record.path], &record.figures);
        let (measure, exclusive_ns) = match record.source {
            Source::Guard => (Measure::Guard, figures.self_ns),
            Source::External => (Measure::Recorded, figures.total_ns),
            Source::Device(_) => (Measure::Device, figures.total_ns),
        };
        let open_in_window_ns =
            figures.open_ns.min(self.wall_ns.saturating_mul(figures.open_calls.max(1)));
        let &Record { path: path_position, thread, nesting, step, .. } = record;
        let mut entry = Entry {
            record,
            path,
            path_position,
            section: path.section,
            thread,
            nesting,
            step,
            measure,
            is_estimate: figures.estimated_calls > 0,
            has_absence: figures.self_blocked_ns
                | figures.self_preempted_ns
                | figures.self_off_cpu_ns
                != 0,
            may_be_future: figures.waiting_ns | figures.pending_ns != 0 || figures.calls == 0,
            total_ns: figures.total_ns,
            exclusive_ns,
            open_in_window_ns,
            repeats_path: false,
        };
        let is_same = |above: usize| {
            self.paths[above].section == path.section && self.paths[above].key == path.key
        };
        entry.repeats_path = path.overflow && entry.repeats_section()
            || entry.repeats_key() && !self.ancestors(record.path).any(is_same);
        entry
    }
}

fn holds_anything(figures: &Figures) -> bool {
    Quantity::ALL.iter().any(|&quantity| figures.get(quantity) != 0)
        || !figures.histogram.is_empty()
        || figures.variance != 0.0
        || figures.doubt_ns != 0
}

/// An open call has no self time yet. It gets what its path's children leave of its time.
fn add_open_self_time(entries: &mut [Entry<'_>]) {
    // By path and thread: the entry that is open there, and the time that is left for it.
    let mut open = OrderedMap::<(usize, usize), (usize, i128)>::default();
    for (position, entry) in entries.iter().enumerate() {
        if entry.open_in_window_ns > 0 && !entry.repeats_path && entry.measure == Measure::Guard {
            open.at((entry.path_position, entry.thread)).0 = position;
        }
    }
    if open.items().is_empty() {
        return;
    }
    for entry in entries.iter().filter(|entry| entry.measure == Measure::Guard) {
        let (record, so_far_ns) = (entry.record, i128::from(entry.so_far_ns()));
        if let Some(own) = open.find(&(record.path, record.thread)) {
            open.value_mut(own).1 += so_far_ns - i128::from(record.figures.self_ns);
        }
        if let Some(parent) = entry.path.parent.and_then(|up| open.find(&(up, record.thread))) {
            open.value_mut(parent).1 -= so_far_ns;
        }
    }
    for &(_, (position, left_ns)) in open.items() {
        let entry = &mut entries[position];
        let left_ns = left_ns.clamp(0, entry.open_in_window_ns.into()) as u64;
        entry.exclusive_ns = entry.exclusive_ns.saturating_add(left_ns);
    }
}
