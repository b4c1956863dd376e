//! Finds the sleeps that fill a frame or a run up to a set length, such as a wait for the display.
//! They take up whatever the work gains or loses, so their changes say nothing of a move.

use super::{
    Basis,
    account::{BALANCE, Proof, medians, proof_of_balance},
    judge::Standard,
    own_times::OwnTimes,
    readings::OwnTime,
};

/// A frame that a pause fills keeps its length to within this part.
const STEADY: f64 = 0.02;

/// Marks as idle the sections whose sleep only made up for a change in the work.
pub(super) fn mark_padding(sections: &mut [OwnTimes], old_runs: usize, standard: Standard) {
    mark_among(sections.iter_mut(), old_runs, standard);
    // The steps are also taken alone, since a changed start would hide that they keep their length.
    mark_among(sections.iter_mut().filter(|of| of.basis == Basis::Step), old_runs, standard);
}

fn mark_among<'a>(
    sections: impl Iterator<Item = &'a mut OwnTimes>,
    old_runs: usize,
    standard: Standard,
) {
    let (mut total, mut sleepers) = (Vec::new(), Vec::new());
    // The changes in all the sleep and preemption, and in the work that did more than drift.
    let (mut net_sleep, mut net_preempted, mut net_work) = (0.0, 0.0, 0.0);
    for section in sections {
        let awaited = |time: fn(OwnTime) -> f64| {
            section.by_run(|own| if own.is_foreground && !own.is_idle { time(own) } else { 0.0 })
        };
        let change = |time| {
            let [before, after] = medians(&awaited(time), old_runs);
            (before, after - before)
        };
        // A pause takes up preemption too, so it is the elapsed time that stays the same.
        let elapsed = awaited(|own| own.working + own.waiting + own.preempted);
        total.resize(elapsed.len(), 0.0);
        total.iter_mut().zip(elapsed).for_each(|(sum, time)| *sum += time);
        let ((worked, work), (_, sleep)) = (change(|own| own.working), change(|own| own.waiting));
        net_sleep += sleep;
        net_preempted += change(|own| own.preempted).1;
        net_work += if work.abs() < standard.drift() * worked { 0.0 } else { work };
        // Annotating another thread's work takes the wait for it off the books, yet it lasts as long.
        let [slept, sleeps] = medians(&section.by_run(|own| own.waiting), old_runs);
        let is_real = (sleeps - slept) / sleep > 0.5 && !section.has_attached_children();
        if is_real && sleep.abs() > work.abs() {
            sleepers.push((section, sleep));
        }
    }
    sleepers.retain(|(_, sleep)| sleep * net_sleep > 0.0);
    // What they changed by beyond the net is sleep that moved from one section to another.
    let moved = sleepers.iter().map(|(_, sleep)| sleep.abs()).sum::<f64>() - net_sleep.abs();
    if sleepers.is_empty() || moved > BALANCE * net_sleep.abs() {
        return;
    }
    let slack = (BALANCE * net_sleep.abs()).min(STEADY * medians(&total, old_runs)[0]);
    // Work may take the place of a wait, as when data is compressed. But then it saves time.
    let saves_nothing = |spent: f64| net_sleep < 0.0 && net_sleep + spent > -slack;
    let is_pause = saves_nothing(net_work)
        || proof_of_balance(&total, old_runs, slack, standard) == Proof::Sure;
    for (section, _) in sleepers {
        if is_pause {
            section.mark_idle();
        } else {
            section.may_be_pause |= saves_nothing(net_work + net_preempted);
        }
    }
}
