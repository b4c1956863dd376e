//! What changed between two sets of runs, and whether noise explains it.

use std::{borrow::Cow, str::FromStr};

use super::{
    Change, Scope,
    conditions::Conditions,
    judge::{Standard, judge},
    lineup::Lineup,
    moves,
    shares::Shares,
};
use crate::{InputError, Profile};

/// The least change that counts where no gate sets one.
const NOTABLE: f64 = 0.05;

/// A *look* is one test of the runs so far. The 5% chance of a false alarm is split in two: this
/// part is for the look at all the runs.
const FALSE_ALARM: f64 = 0.03;
/// This part is for all the earlier looks together, which a race takes to see whether it can stop.
const EARLY_FALSE_ALARM: f64 = 0.02;

/// The chance that a row which is past the threshold is taken to be within it. The last look may
/// take this chance, and so may all the early looks together.
const FALSE_PASS: f64 = 0.05;

/// The runs a side at which the first early look is taken.
const FIRST_LOOK: usize = 3;

/// A race that has found a slowdown goes on for up to this many rounds, while other sections or
/// paths may still prove slower too.
const ROUNDS_TO_NAME_ALL: usize = 20;

/// A section's slowdown shows sooner than the slight loss of a larger section from which the time
/// moved. So unless the whole is slower too, a race fails no sooner than this.
const ROUNDS_TO_SEE_A_MOVE: usize = 6;

/// What times are divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Basis {
    /// The number of steps. Work outside steps is left out.
    Step,
    /// The number of calls.
    Call,
    /// Nothing: whole runs are compared.
    Run,
}

impl Basis {
    /// `step`, `call` or `run`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Step => "step",
            Self::Call => "call",
            Self::Run => "run",
        }
    }
}

impl FromStr for Basis {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let all = [Self::Step, Self::Call, Self::Run];
        let named = all.into_iter().find(|basis| text.trim().eq_ignore_ascii_case(basis.name()));
        named.ok_or_else(|| InputError::no_such("unit", text, all.map(Self::name)))
    }
}

/// How to compare.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DiffOptions {
    /// The slowdown, as a share of one, past which the comparison fails.
    pub fail_above: Option<f64>,
    /// `None` takes work inside steps per step. The rest is taken per run, or per call if the runs
    /// differ in their number of steps.
    pub basis: Option<Basis>,
    /// Whether a filter chose the sections, so that the run and the step are not compared.
    pub is_narrowed: bool,
}

/// What the runs show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Something is slower by more than the threshold.
    Slower,
    /// The whole and the main sections are within the threshold, and no main path seems past it.
    NotSlower,
    /// Neither can be told from noise.
    Undecided {
        /// About how many more runs a side would decide.
        more_runs: usize,
    },
}

impl Decision {
    fn of(rows: &[Change]) -> Self {
        match rows.iter().filter_map(|row| row.more_runs).max() {
            _ if rows.iter().any(|row| row.is_regression) => Self::Slower,
            Some(more_runs) => Self::Undecided { more_runs },
            None => Self::NotSlower,
        }
    }
}

/// A comparison of two sets of runs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diff {
    /// The number of old runs, and of new ones.
    pub runs: (usize, usize),
    /// What was asked.
    pub options: DiffOptions,
    /// Reasons to doubt the comparison.
    pub warnings: Vec<String>,
    /// The rows, by scope, then by verdict, and then longest first.
    pub changes: Vec<Change>,
    /// Whether the decision is so clear that runs may stop here, although the comparison is made
    /// again after each round of them.
    pub is_settled: bool,
}

impl Diff {
    /// Compares runs. With three or more in all, run-to-run noise is measured from them.
    ///
    /// # Errors
    ///
    /// If a side has no run, steps are asked for and a run has none, or a gate is set and the
    /// sides have nothing in common.
    pub fn new(old: &[Profile], new: &[Profile], options: DiffOptions) -> Result<Self, InputError> {
        let runs: Vec<_> = old.iter().chain(new).map(Profile::or_warmup).collect();
        if old.is_empty() || new.is_empty() {
            return Err(InputError("each side needs at least one run".into()));
        }
        if options.basis == Some(Basis::Step) && runs.iter().any(|run| run.steps.count == 0) {
            return Err(InputError("a run has no steps, so times cannot be taken per step".into()));
        }
        let alike = with_one_split(&runs);
        let lineup =
            Lineup::new(&Vec::from_iter(alike.iter().map(Cow::as_ref)), old.len(), &options);
        let conditions = Conditions::new(&runs, old.len(), &options);
        let (threshold, is_unfair) = (options.threshold(), conditions.is_unfair());
        let shares = Shares::new(&lineup);
        let look = |false_alarm, false_pass| {
            let standard = Standard { threshold, false_alarm, false_pass, is_unfair };
            let mut rows = judge(&lineup, &shares, standard);
            moves::revise_verdicts(&lineup, &mut rows, standard);
            drop_needless_backstop(&lineup, &mut rows);
            rows
        };
        let mut changes = look(FALSE_ALARM, FALSE_PASS);
        let (decision, rounds) = (Decision::of(&changes), old.len().min(new.len()));
        // Each round gets a share of the chances for early looks. Summed over all rounds from the
        // first look on, the shares come to one.
        let share = FIRST_LOOK as f64 / (rounds * (rounds + 1)) as f64;
        let is_suspect = |row: &Change| {
            !row.scope.is_whole() && row.more_runs.is_some() && row.change > Some(threshold / 2.0)
        };
        let fails_whole = changes.iter().any(|row| row.is_regression && row.scope.is_whole());
        let may_be_a_move = decision == Decision::Slower && !fails_whole;
        let is_settled = rounds >= if may_be_a_move { ROUNDS_TO_SEE_A_MOVE } else { FIRST_LOOK }
            && (rounds >= ROUNDS_TO_NAME_ALL || !changes.iter().any(is_suspect))
            && !matches!(decision, Decision::Undecided { .. })
            && decision == Decision::of(&look(EARLY_FALSE_ALARM * share, FALSE_PASS * share));
        changes.sort_by(|a, b| {
            (a.scope, a.verdict).cmp(&(b.scope, b.verdict)).then(b.weight.total_cmp(&a.weight))
        });

        let is_timed = |row: &&Change| row.change.is_some() && row.weight > 0.0;
        let mut compared = changes.iter().filter(is_timed);
        if options.fail_above.is_some() && compared.clone().next().is_none() {
            let cause = "the two sides have no timed section in common, so the gate checks nothing";
            return Err(InputError(cause.into()));
        }
        let mut warnings = conditions.warnings();
        if compared.all(|row| row.scope.is_whole())
            && changes.iter().any(|row| row.scope == Scope::Section)
        {
            warnings
                .push("No section was timed on both sides. Was an enum renamed or moved?".into());
        }
        Ok(Self { runs: (old.len(), new.len()), options, warnings, changes, is_settled })
    }

    /// What the runs show.
    pub fn decision(&self) -> Decision {
        Decision::of(&self.changes)
    }

    /// The least change that counts: the gate's, or else 5%.
    pub fn threshold(&self) -> f64 {
        self.options.threshold()
    }

    /// The rows that fail a gate.
    pub fn regressions(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|row| row.is_regression)
    }

    /// False if a gate was set and some row fails it. An undecided comparison passes.
    pub fn passes(&self) -> bool {
        self.options.fail_above.is_none() || self.regressions().next().is_none()
    }
}

/// Preemption is left out of every run or of none, since a run that keeps it looks slower.
fn with_one_split<'a>(runs: &[&'a Profile]) -> Vec<Cow<'a, Profile>> {
    let least = runs.iter().map(|run| run.split).min().unwrap_or_default();
    let lowered = |run: &&'a Profile| {
        let mut run = Cow::Borrowed(*run);
        if run.split != least {
            run.to_mut().split = least;
        }
        run
    };
    runs.iter().map(lowered).collect()
}

/// In a program with steps, the run's row is only a backstop. It catches what no other row shows:
/// time outside all sections and steps, or steps that no longer overlap. So it is dropped unless it
/// grew and no main row explains that.
fn drop_needless_backstop(lineup: &Lineup, rows: &mut Vec<Change>) {
    let explains = |row: &Change| row.is_regression && !row.is_minor() && row.scope != Scope::Run;
    let is_explained = rows.iter().any(explains);
    rows.retain(|row| !lineup.is_backstop(row.scope) || !is_explained && row.has_grown());
}

impl DiffOptions {
    pub(super) fn threshold(&self) -> f64 {
        self.fail_above.unwrap_or(NOTABLE)
    }
}
