//! Works out which sections gained and lost time of their own, and how far the losses pay for the
//! gains. Time that one section gained and another lost has only moved.

use super::{
    Change, Verdict,
    account::{Account, BALANCE, Extent, Proof, proof_of_balance, shift},
    judge::Standard,
    lineup::Lineup,
    own_times::OwnTimes,
    padding::mark_padding,
    readings::OwnTime,
};
use crate::analysis::Measure;

/// The part of the chance of a false alarm that the test of all gains against all losses may take.
const NET_TEST: f64 = 0.05;

/// A gain or a loss, with the position of its posting.
type Entry = (usize, Account);

/// By run, the sum of all the accounts.
fn together<'a>(lineup: &Lineup, entries: impl Iterator<Item = &'a Entry> + Clone) -> Vec<f64> {
    let accounts = || entries.clone().map(|(_, account)| &account.by_run);
    (0..lineup.runs()).map(|run| accounts().map(|by_run| by_run[run]).sum()).collect()
}

/// What became of the own time of one section, or of the time in no section.
pub(super) struct Posting {
    /// The section's position among the rows, or `None` for the time in no section.
    pub row: Option<usize>,
    /// The time that it gained, and that no loss pays for.
    pub kept: f64,
    /// The waiting that it gained, and that nobody waits for in turn.
    pub unawaited: f64,
    pub lost: f64,
    pub is_foreground: bool,
}

/// The gains and losses of all the sections of one measure.
pub(super) struct Books {
    pub postings: Vec<Posting>,
    /// Whether most of what pays for the gains is losses that noise could explain, or some of it is a
    /// large loss that may be drift or a pause.
    pub is_doubtful: bool,
    /// Whether the sections that gained or lost take longer in sum than before, beyond noise.
    pub has_net_gain: bool,
}

impl Books {
    pub fn new(lineup: &Lineup, rows: &[Change], measure: Measure, standard: Standard) -> Self {
        let account =
            |by_run, calls_changed| Account::new(by_run, lineup.old_runs, standard, calls_changed);
        let blank =
            |row| Posting { row, kept: 0.0, unawaited: 0.0, lost: 0.0, is_foreground: true };
        let (mut journal, mut annotated) = (Journal::default(), 0.0);
        if measure == Measure::Guard {
            let mut unannotated = account(lineup.unannotated.clone(), false);
            annotated = unannotated.loss();
            unannotated.growth = unannotated.growth.max(0.0);
            journal.enter(blank(None), unannotated, None, false);
        }
        let mut sections = OwnTimes::of_sections(lineup, measure);
        mark_padding(&mut sections, lineup.old_runs, standard);
        for section in &sections {
            let OwnTimes { row: at, is_foreground, .. } = *section;
            let of = |time: &dyn Fn(OwnTime) -> f64| {
                let mut account = account(section.by_run(time), rows[at].calls_changed);
                if section.may_be_pause {
                    account.put_in_doubt();
                }
                account
            };
            let unawaited = |own: OwnTime| match own.is_idle {
                true => own.working + own.waiting,
                false if is_foreground => 0.0,
                false => own.waiting,
            };
            let unawaited_gain = of(&unawaited).growth.max(0.0);
            journal.enter(
                Posting { unawaited: unawaited_gain, is_foreground, ..blank(Some(at)) },
                of(&|own| own.working + own.waiting - unawaited(own)),
                // Work that moves to a background thread keeps its own time, but is no longer
                // waited for. That counts as a loss too.
                Some(of(&|own| own.awaited)),
                rows[at].verdict == Verdict::Slower,
            );
        }
        journal.pay_for_new_sections(annotated, rows, lineup.old_runs);
        journal.discount_drift(lineup, standard);
        journal.close(lineup, standard)
    }
}

/// The books while the losses have yet to pay for the gains.
#[derive(Default)]
struct Journal {
    postings: Vec<Posting>,
    gains: Vec<Entry>,
    /// The gains that may be drift.
    slight_gains: Vec<Entry>,
    losses: Vec<Entry>,
}

impl Journal {
    fn enter(&mut self, posting: Posting, own: Account, awaited: Option<Account>, is_slower: bool) {
        let awaited = awaited.filter(|awaited| awaited.loss() > own.loss());
        let lost = awaited.as_ref().unwrap_or(&own).loss();
        let at = self.postings.len();
        self.postings.push(Posting { kept: own.growth.max(0.0), lost, ..posting });
        if own.growth > 0.0 && (own.proof > Proof::None || is_slower) {
            let gains = if own.may_be_drift() { &mut self.slight_gains } else { &mut self.gains };
            gains.push((at, own));
        } else if lost > 0.0 && awaited.is_none() {
            self.losses.push((at, own));
        }
        self.losses.extend(awaited.map(|awaited| (at, awaited)));
    }

    /// Time in no section may be idle time, which shrinks whenever a section gets slower in a run
    /// of a fixed length. So its loss pays only for new sections, which may be new annotations on
    /// old work.
    fn pay_for_new_sections(&mut self, mut annotated: f64, rows: &[Change], old_runs: usize) {
        for (at, gain) in &mut self.gains {
            if annotated > 0.0 && self.postings[*at].row.is_some_and(|row| rows[row].old.is_none())
            {
                let paid = gain.growth.min(annotated);
                gain.by_run[old_runs..].iter_mut().for_each(|time| *time -= paid);
                (gain.growth, annotated) = (gain.growth - paid, annotated - paid);
                self.postings[*at].kept -= paid;
                self.postings[0].lost += paid;
            }
        }
    }

    /// Among many sections, some always drift. So a loss that may be drift counts only as far as it
    /// is shown to balance the books, with or without the slight gains.
    fn discount_drift(&mut self, lineup: &Lineup, standard: Standard) {
        let Self { postings, gains, slight_gains, losses } = self;
        let slight_losses = losses.iter().filter(|(_, loss)| loss.may_be_drift());
        let slack = BALANCE * slight_losses.map(|(_, loss)| loss.loss()).sum::<f64>();
        let balance_of = |entries: &[&[Entry]]| {
            // In a run of a fixed length, time in no section takes up whatever the sections lose.
            let entries = entries.iter().copied().flatten();
            let of_sections = entries.filter(|(at, _)| postings[*at].row.is_some());
            proof_of_balance(&together(lineup, of_sections), lineup.old_runs, slack, standard)
        };
        let balance = balance_of(&[gains, losses]).max(balance_of(&[gains, slight_gains, losses]));
        for (at, loss) in losses.iter_mut().filter(|(_, loss)| loss.may_be_drift()) {
            // A greater loss may well be real, so it leaves the question open until more runs tell.
            let least = if loss.extent == Extent::Slight { Proof::None } else { Proof::Plausible };
            loss.proof = loss.proof.min(balance.max(least));
            postings[*at].lost = loss.loss();
        }
        losses.retain(|(_, loss)| loss.proof > Proof::None);
    }

    fn close(self, lineup: &Lineup, standard: Standard) -> Books {
        let Self { mut postings, gains, slight_gains, losses } = self;
        let [gained, slightly_gained] = [&gains, &slight_gains]
            .map(|gains| gains.iter().map(|(_, gain)| gain.growth).sum::<f64>());
        let lost_without = |is_left_out: fn(&Account) -> bool| {
            let counted = losses.iter().filter(|(_, loss)| !is_left_out(loss));
            counted.map(|(_, loss)| loss.loss()).sum::<f64>()
        };
        let part = |paid: f64, gained: f64| (paid / gained.max(1e-9)).clamp(0.0, 1.0);
        let lost = lost_without(|_| false);
        let covered = part(lost, gained);
        gains.iter().for_each(|&(at, _)| postings[at].kept *= 1.0 - covered);
        // A slight gain may lie all in one path, so what is left of the losses pays for those.
        let slightly_covered = part(lost - gained, slightly_gained);
        slight_gains.iter().for_each(|&(at, _)| postings[at].kept *= 1.0 - slightly_covered);
        let has_net_gain = shift(&together(lineup, gains.iter().chain(&losses)), lineup.old_runs)
            .is_some_and(|shift| {
                shift.size > 0.0 && shift.chance(0.0) < NET_TEST * standard.false_alarm
            });
        let rests_on = |is_left_out: fn(&Account) -> bool, share: f64| {
            part(lost_without(is_left_out), gained) < covered * (1.0 - share)
        };
        // A loss that may yet prove to be drift or a pause must not make up what the others lack.
        let is_open =
            |loss: &Account| loss.extent == Extent::Borderline && loss.proof < Proof::Sure;
        let is_doubtful = rests_on(is_open, standard.drift() / 2.0)
            || rests_on(|loss| loss.proof < Proof::Sure, 0.5);
        Books { postings, is_doubtful, has_net_gain }
    }
}
