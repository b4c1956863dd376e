//! Finds the sleeps that fill a frame or a run up to a set length, such as a wait for the display.
//! They take up whatever the work gains or loses, so their changes say nothing of a move.

use super::{
    account::{BALANCE, Proof, medians, proof_of_balance},
    judge::Standard,
    own_times::OwnTimes,
};

/// Marks as idle the sections whose sleep only made up for a change in the work.
pub(super) fn mark_padding(sections: &mut [OwnTimes], old_runs: usize, standard: Standard) {
    let growth = |by_run: &[f64]| {
        let [before, after] = medians(by_run, old_runs);
        after - before
    };
    // Either side will do, since a pause that the work has used up holds nothing up.
    let is_awaited = |section: &&mut OwnTimes| {
        medians(&section.by_run(|own| f64::from(own.is_foreground)), old_runs) != [0.0; 2]
    };
    let (mut total, mut changes) = (Vec::new(), Vec::new());
    for section in sections.iter_mut().filter(is_awaited) {
        let working = section.by_run(|own| if own.is_idle { 0.0 } else { own.working });
        let waiting = section.by_run(|own| if own.is_idle { 0.0 } else { own.waiting });
        total.resize(working.len(), 0.0);
        (0..total.len()).for_each(|run| total[run] += working[run] + waiting[run]);
        changes.push((section, growth(&working), growth(&waiting)));
    }
    let net_sleep: f64 = changes.iter().map(|(_, _, sleep)| sleep).sum();
    changes.retain(|(_, work, sleep)| sleep * net_sleep > 0.0 && sleep.abs() > work.abs());
    let their_sleep: f64 = changes.iter().map(|(_, _, sleep)| sleep.abs()).sum();
    // Otherwise most of that sleep only moved from one section to another.
    if changes.is_empty() || net_sleep.abs() < their_sleep / 2.0 {
        return;
    }
    let slack = BALANCE * net_sleep.abs();
    let is_padding = if net_sleep < 0.0 {
        // Work may take the place of a wait, as when data is compressed. But then it saves time.
        growth(&total) > -slack
    } else {
        proof_of_balance(&total, old_runs, slack, standard) == Proof::Sure
    };
    if is_padding {
        changes.into_iter().for_each(|(section, ..)| section.mark_idle());
    }
}
