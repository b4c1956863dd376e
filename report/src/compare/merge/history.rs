//! Laying the step histories of several processes side by side, by the numbers of their steps.

use std::collections::BTreeMap;

use crate::model::{StepHistory, StepSpan};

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
