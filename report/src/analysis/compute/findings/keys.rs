//! The finding on keys that never repeat, as request ids do.

use super::*;
use crate::units::{Measured, Unit};

/// Fewer keys than this may be used once each on purpose, as the names of files that are each read
/// once.
const MANY_KEYS: u64 = 1000;
/// If further keys were folded, this many kept ones are enough to judge them all by.
const SAMPLE_OF_KEYS: u64 = 32;
const NEARLY_ALL: f64 = 0.9;

#[derive(Default)]
pub(super) struct UniqueKeys {
    /// The keys that have a row, and those of them with one call.
    keys: u64,
    called_once: u64,
    folded_calls: u64,
}

impl KeyTable {
    /// How its keys were used, if they never repeat.
    #[inline(never)]
    pub(super) fn unique_keys(&self) -> Option<UniqueKeys> {
        let mut found = UniqueKeys::default();
        for row in &self.rows {
            if row.key == Key::Other {
                found.folded_calls = row.timing.calls;
            } else {
                found.keys += 1;
                found.called_once += u64::from(row.timing.calls <= 1);
            }
        }
        let UniqueKeys { keys, called_once, folded_calls } = found;
        let are_many = keys >= SAMPLE_OF_KEYS && keys.saturating_add(folded_calls) >= MANY_KEYS;
        (are_many && called_once as f64 >= NEARLY_ALL * keys as f64).then_some(found)
    }
}

pub fn unique_keys(analysis: &Analysis, found: &mut Findings) {
    for table in analysis.key_tables() {
        let is_news = !found.names(FindingKind::UniqueKeys, table.section);
        let Some(unique) = table.unique_keys().filter(|_| is_news) else { continue };
        let finding = found.note(Some(table.section), table.total).measured(table.measure);
        let name = &analysis.facts.names[table.section];
        append!(finding.message, "The keys of {name}{} never repeat.", table.measure.mark());
        let (once, keys) = (count(unique.called_once), counted(unique.keys, "key"));
        append!(finding.evidence, "{once} of its {keys} had one call");
        if unique.folded_calls > 0 {
            let calls = counted(unique.folded_calls, "more call");
            append!(finding.warn_if(true).evidence, ", and \"other keys\" holds {calls}");
            if let Some(bytes) = analysis.profile.memory_limit {
                let limit = Measured(bytes as f64, Unit::Bytes);
                append!(finding.evidence, " to stay within {limit}");
            }
        }
        append!(
            finding.evidence,
            ". Key it by kind, such as a route. An id belongs in label_step, which keeps it for the slowest steps."
        );
    }
}
