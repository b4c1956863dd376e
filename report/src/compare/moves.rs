//! Telling a slowdown from time that only moved, or that nobody waits for.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    Basis, Change, Reason, Scope, Verdict,
    books::{Books, Posting},
    judge::Standard,
    lineup::{Lineup, Series},
    own_times::usually,
    significance::Shift,
};
use crate::analysis::Measure;

/// An added section counts as the successor of removed ones, as after a renaming, if they had this
/// part of its time.
const SUCCESSION: f64 = 0.2;

/// What reports call the time in no section.
const UNANNOTATED: &str = "(other)";

/// Revises the verdicts of the rows that grew. `rows` are in the order of the series.
pub(super) fn revise_verdicts(lineup: &Lineup, rows: &mut [Change], standard: Standard) {
    for measure in Measure::ALL {
        let books = Books::new(lineup, rows, measure, standard);
        let reviser = Reviser::new(lineup, rows, books, measure, standard);
        let mut sums = HashMap::new();
        for (row, series) in rows.iter_mut().zip(&lineup.series) {
            if row.measure != measure {
                continue;
            }
            let is_idle = || usually(series, lineup.old_runs, |own| own.is_idle);
            // An idle section cannot fail, so its noise leaves nothing undecided.
            row.more_runs = row.more_runs.filter(|_| !is_idle());
            if !row.has_grown() {
                continue;
            }
            if let Some(scale) = lineup.scale(row.basis) {
                let under = (sums.entry((series.section, row.basis)))
                    .or_insert_with(|| reviser.sum_under(series.section, row));
                reviser.revise(row, series, scale, under);
            } else if is_idle() {
                excuse(row, Verdict::Background);
            }
        }
    }
}

fn excuse(row: &mut Change, verdict: Verdict) {
    if row.verdict != Verdict::Added {
        (row.verdict, row.is_by_median) = (verdict, false);
    }
    (row.is_regression, row.more_runs) = (false, None);
}

/// The sums of the postings of a section and of all that run inside it.
#[derive(Default)]
struct Sums {
    kept: f64,
    unawaited: f64,
    /// The name of a section inside it, if that one accounts for over half of `kept`.
    culprit: Option<String>,
    is_foreground: bool,
}

/// Revises the rows of one measure from its books. Times are in the unit of the whole.
struct Reviser<'a> {
    lineup: &'a Lineup,
    books: Books,
    standard: Standard,
    /// The name and the loss of each section that lost time of its own, least first.
    donors: Vec<(&'a str, f64)>,
    /// The same for the paths that are faster or gone.
    emptied: Vec<(&'a str, f64)>,
    /// All those losses together, and those of the sections that are gone.
    lost: f64,
    removed: f64,
    /// The roles of the sections that are gone.
    vacated: HashSet<Role>,
    /// By section, the positions of its postings in `books`.
    postings_of: HashMap<usize, Vec<usize>>,
}

/// What a section keeps when it is only renamed.
#[derive(PartialEq, Eq, Hash)]
struct Role {
    basis: Basis,
    /// The bits of its number of calls, since a float cannot be hashed.
    calls: u64,
    callers: BTreeSet<Option<usize>>,
}

impl Role {
    fn new(lineup: &Lineup, series: &Series, calls: f64) -> Option<Self> {
        let section = series.section.filter(|_| series.scope == Scope::Section)?;
        let callers = lineup.calls.callers(section);
        Some(Self { basis: series.basis, calls: calls.to_bits(), callers })
    }
}

impl<'a> Reviser<'a> {
    fn new(
        lineup: &'a Lineup,
        rows: &[Change],
        books: Books,
        measure: Measure,
        standard: Standard,
    ) -> Self {
        let name =
            |posting: &Posting| posting.row.map_or(UNANNOTATED, |at| &lineup.series[at].name);
        let losers = books.postings.iter().filter(|posting| posting.lost > 0.0);
        let is_gone = |posting: &&Posting| posting.row.is_some_and(|at| rows[at].new.is_none());
        let removed = losers.clone().filter(is_gone).map(|posting| posting.lost).sum();
        let mut donors: Vec<_> = losers.map(|posting| (name(posting), posting.lost)).collect();
        let mut emptied = Vec::new();
        for (row, series) in rows.iter().zip(&lineup.series) {
            let has_lost = row.growth_ns() < 0.0
                && matches!(row.verdict, Verdict::Faster | Verdict::Negligible | Verdict::Removed);
            if has_lost && row.scope == Scope::Path && row.measure == measure {
                let loss = lineup.scale(row.basis).map(|scale| -row.growth_ns() * scale);
                emptied.extend(loss.map(|loss| (&*series.name, loss)));
            }
        }
        for losses in [&mut donors, &mut emptied] {
            losses.sort_by(|a, b| a.1.total_cmp(&b.1));
        }
        let lost = donors.iter().chain(&emptied).map(|(_, loss)| loss).sum();
        let sections = rows.iter().zip(&lineup.series).filter(|(row, _)| {
            (row.scope, row.measure, row.verdict) == (Scope::Section, measure, Verdict::Removed)
        });
        let vacated = sections
            .filter_map(|(row, series)| Role::new(lineup, series, row.old?.calls))
            .collect();
        let mut postings_of = HashMap::<_, Vec<_>>::new();
        for (at, posting) in books.postings.iter().enumerate() {
            if let Some(section) = posting.row.and_then(|row| lineup.series[row].section) {
                postings_of.entry(section).or_default().push(at);
            }
        }
        Self { lineup, books, standard, donors, emptied, lost, removed, vacated, postings_of }
    }

    /// The positions of the postings of a section and of those inside it, or else of all, ascending.
    fn postings_under(&self, section: Option<usize>) -> Vec<usize> {
        let Some(section) = section else { return (0..self.books.postings.len()).collect() };
        let sections = self.lineup.calls.sections_under(section);
        let postings = sections.iter().filter_map(|section| self.postings_of.get(section));
        let mut postings: Vec<_> = postings.flatten().copied().collect();
        postings.sort_unstable();
        postings
    }

    /// Sums the postings under a section. Without a section, it sums all those with the row's
    /// basis.
    fn sum_under(&self, section: Option<usize>, row: &Change) -> Sums {
        let (mut sums, mut most) = (Sums::default(), (0.0, None));
        for posting in self.postings_under(section).into_iter().map(|at| &self.books.postings[at]) {
            let series = posting.row.map(|at| &self.lineup.series[at]);
            let own = series.and_then(|series| series.section);
            if series.is_some_and(|series| series.basis != row.basis) {
                continue;
            }
            sums.kept += posting.kept;
            sums.unawaited += posting.unawaited;
            sums.is_foreground |= posting.is_foreground;
            if posting.kept > most.0 {
                let is_another = section.is_none() || own != section;
                most =
                    (posting.kept, is_another.then(|| series.map_or(UNANNOTATED, |of| &of.name)));
            }
        }
        sums.culprit = most.1.filter(|_| most.0 > sums.kept / 2.0).map(str::to_owned);
        sums
    }

    fn revise(&self, row: &mut Change, series: &Series, scale: f64, under: &Sums) {
        let growth = row.growth_ns() * scale;
        let is_plain = matches!(row.reason, None | Some(Reason::SlowerCalls));
        if let Some(name) = under.culprit.as_ref().filter(|_| is_plain && under.kept > growth / 2.0)
        {
            row.reason = Some(Reason::In(name.clone()));
        }
        if row.scope.is_whole() {
            return;
        }
        let spare = (growth - under.kept).max(0.0);
        let unawaited = under.unawaited.min(spare);
        let moved = (spare - unawaited).min(self.lost);
        let rest = growth - unawaited - moved;
        let before = row.old.map_or(0.0, |old| old.time_ns * scale);
        let is_successor = row.old.is_none()
            && (self.removed.min(moved) >= SUCCESSION * growth
                || moved > 0.0 && self.takes_a_place(row, series));
        // Work that only some runs do, such as a retry, may have missed the old ones by chance.
        let is_regular = series.readings[self.lineup.old_runs..].iter().all(Option::is_some);
        let is_mostly_moved = moved > growth / 2.0;
        if is_mostly_moved && !self.books.is_doubtful || is_successor {
            row.reason = self.source(row, moved);
        }

        if row.old.is_none() && !is_successor {
            row.is_regression =
                is_regular && under.is_foreground && self.is_costly_addition(row, rest, scale);
        } else if rest > self.standard.threshold * (before + moved) {
            let may_be_all_moved = is_mostly_moved && !self.books.has_net_gain;
            if may_be_all_moved && row.scope == Scope::Path && !self.books.is_doubtful {
                // The rest may be the drift of its section's other paths, which more runs keep.
                excuse(row, Verdict::Unclear);
            } else if may_be_all_moved {
                self.leave_open(row);
            } else if is_successor {
                row.is_regression = is_regular && row.scope == Scope::Section && !row.is_minor();
            }
        } else if unawaited > moved {
            excuse(row, Verdict::Background);
        } else if self.books.is_doubtful && moved > 0.0 {
            self.leave_open(row);
        } else if is_mostly_moved || row.verdict == Verdict::Slower && moved > 0.0 {
            row.reason = self.source(row, moved);
            excuse(row, Verdict::Moved);
        }
    }

    /// Whether a section that is gone had the callers and the calls that this new one has.
    fn takes_a_place(&self, row: &Change, series: &Series) -> bool {
        let role = row.new.and_then(|new| Role::new(self.lineup, series, new.calls));
        role.is_some_and(|role| self.vacated.contains(&role))
    }

    /// Marks a row as unclear, and keeps the comparison undecided if the row may yet fail. There is
    /// no single test to forecast from, so it asks for as many runs again.
    fn leave_open(&self, row: &mut Change) {
        let may_fail = match row.old {
            Some(_) => row.is_regression || row.more_runs.is_some(),
            None => row.scope == Scope::Section && !row.is_minor(),
        };
        excuse(row, Verdict::Unclear);
        row.more_runs = may_fail.then_some(self.lineup.old_runs.max(2));
    }

    /// Whether added work fails the gate. It has no old time to be compared with, so it is judged
    /// against the time of the whole.
    ///
    /// It may be old work with a new annotation, so the whole must have grown too, or paused less.
    /// For work outside steps, that is the run. Time from `record!` or a device does not count.
    fn is_costly_addition(&self, row: &Change, time: f64, scale: f64) -> bool {
        let Some(whole) = self.lineup.whole else { return false };
        let limit = self.standard.threshold * whole.before;
        let adds_to_whole = || {
            if whole.basis == row.basis {
                whole.growth + whole.from_pause > limit
            } else {
                whole.from_pause > limit || !self.is_run_within(limit / scale)
            }
        };
        (row.scope, row.measure) == (Scope::Section, Measure::Guard)
            && !row.is_minor()
            && time > limit
            && adds_to_whole()
    }

    /// Whether the runs show that the wall time grew by less than this. The medians would not do,
    /// since a long start makes it noisy.
    fn is_run_within(&self, bound: f64) -> bool {
        let (old, new) = self.lineup.walls.split_at(self.lineup.old_runs);
        Shift::between(old, new).is_some_and(|shift| {
            shift.size < bound && shift.chance_by_runs(bound) < self.standard.false_pass
        })
    }

    /// Guesses where moved time came from: the section or path whose loss is nearest to it in size.
    fn source(&self, row: &Change, moved: f64) -> Option<Reason> {
        let is_own_time = row.scope == Scope::Section && !self.donors.is_empty();
        let losses =
            if is_own_time || self.emptied.is_empty() { &self.donors } else { &self.emptied };
        let above = losses.partition_point(|(_, loss)| *loss < moved);
        let near = losses.iter().skip(above.saturating_sub(1)).take(2);
        let nearest = near.min_by(|a, b| (a.1 - moved).abs().total_cmp(&(b.1 - moved).abs()))?;
        Some(Reason::From(nearest.0.to_owned()))
    }
}
