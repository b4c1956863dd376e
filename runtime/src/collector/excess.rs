//! Evens out short absences over the paths of a section.
//!
//! The recorder gives short absences to the few paths that it saw absent. If a section has many
//! keys or callers, those few can get more than their self time. That excess belongs to the
//! section's other paths.

use phasetime_report::Profile;
use phasetime_report::model::{Figures, Record, Source};

use crate::store::absence::TimeAway;

#[inline(never)]
fn absence(figures: &Figures) -> TimeAway {
    TimeAway(TimeAway::KINDS.map(|kind| figures.get(kind) as u64))
}

fn set_absence(figures: &mut Figures, absence: TimeAway) {
    for (kind, ns) in TimeAway::KINDS.into_iter().zip(absence.0) {
        figures.set(kind, ns.into());
    }
}

/// Whether some figures have an excess. If none that went into a profile has, neither has their sum.
pub fn is_in(figures: &Figures) -> bool {
    absence(figures).total() > figures.self_ns
}

/// A record's absence, as far as its self time holds it, and the self time that is left over.
#[inline(never)]
fn fit(record: &Record) -> Option<(TimeAway, u64)> {
    let (away, self_ns) = (absence(&record.figures), record.figures.self_ns);
    let kept = if away.total() > self_ns {
        away.times(self_ns as f64 / away.total() as f64)
    } else {
        away
    };
    // An open call's self time is not known here.
    let is_settled = record.source == Source::Guard && record.figures.open_ns == 0;
    is_settled.then_some((kept, self_ns.saturating_sub(kept.total())))
}

pub fn spread(Profile { sections, paths, records, .. }: &mut Profile) {
    // By section: the excess, and the self time that has room for it.
    let mut sums = vec![(TimeAway::NONE, 0); sections.len()];
    for record in &*records {
        let Some((kept, own_room)) = fit(record) else { continue };
        let (excess, room) = &mut sums[paths[record.path].section];
        (*excess, *room) = (excess.plus(absence(&record.figures).less(kept)), *room + own_room);
    }
    for record in records {
        let Some((kept, own_room)) = fit(record) else { continue };
        let (excess, room) = sums[paths[record.path].section];
        let share = own_room as f64 / room.max(excess.total()).max(1) as f64;
        set_absence(&mut record.figures, kept.plus(excess.times(share)));
    }
}
