//! Laying the step histories of several processes side by side, by the numbers of their steps.

use std::collections::BTreeMap;

use crate::model::{Profile, StepHistory, StepSpan};

/// Numbers the spans of a file that is too old to have done so.
pub(super) fn number_spans(profile: &mut Profile) {
    let spans = &mut profile.steps.history.spans;
    if spans.iter().all(|span| span.first > 0) {
        return;
    }
    let stepping = profile.merged.iter().flat_map(|of| &of.processes).filter(|of| of.steps > 0);
    let processes = stepping.count().max(1) as u64;
    let mut before = profile.warmup.as_ref().map_or(0, |warmup| warmup.steps.count) / processes;
    // Step numbers go on counting after a `reset()`. The slowest step is the only one whose number
    // such a file has, so the others are counted from it.
    if let Some(slowest) = profile.steps.slowest.as_ref().filter(|_| processes == 1) {
        if let Some(at) = spans.iter().position(|span| span.max_ns == slowest.duration_ns) {
            let to_its_end = spans[..=at].iter().fold(0, |sum, of| of.count.saturating_add(sum));
            before = before.max(slowest.number.saturating_sub(to_its_end));
        }
    }
    let width = spans[0].count.div_ceil(processes);
    for span in spans {
        span.first = before.saturating_add(1);
        before = before.saturating_add(width);
    }
}

/// Joins two histories, so that each span holds the steps with the same numbers from both. A span
/// of several steps cannot be cut, so it goes where its middle falls.
pub(super) fn join(histories: [&StepHistory; 2]) -> StepHistory {
    let firsts = histories.iter().flat_map(|history| &history.spans).map(|span| span.first);
    let start = firsts.min().unwrap_or(1);
    let mut width = histories[0].stride().max(histories[1].stride());
    loop {
        let mut spans = BTreeMap::<u64, StepSpan>::new();
        for history in histories {
            let to_middle = history.stride() / 2;
            for &span in &history.spans {
                let offset = (span.first - start).saturating_add(to_middle) / width * width;
                let span = StepSpan { first: start.saturating_add(offset), ..span };
                spans.entry(span.first).and_modify(|sum| *sum = sum.join(span)).or_insert(span);
            }
        }
        if spans.len() <= StepHistory::CAPACITY {
            return StepHistory { spans: spans.into_values().collect() };
        }
        width = width.saturating_mul(2);
    }
}
