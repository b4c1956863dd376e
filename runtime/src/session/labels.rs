//! The sections of labels that are known only at run time.

use std::ptr;
use std::sync::OnceLock;

use phasetime_report::Declaration;

use crate::store::stack;

const SLOTS: usize = 1 << 9;
const PROBES: usize = 8;

/// Caches each label's declaration by the address of its text, so that a known label takes no lock.
static ANSWERS: [OnceLock<(&str, &Declaration)>; SLOTS] = [const { OnceLock::new() }; SLOTS];

#[inline(never)]
pub fn of_label(label: &'static str) -> &'static Declaration {
    let hash = (label.as_ptr().addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let home = (hash >> (u64::BITS - SLOTS.ilog2())) as usize;
    let slots = (0..PROBES).map(|probe| &ANSWERS[(home + probe) % SLOTS]);
    let mut answers = slots.clone().map_while(OnceLock::get);
    if let Some((_, declaration)) = answers.find(|(text, _)| ptr::eq(*text, label)) {
        return declaration;
    }
    let Some(declaration) = declare(Declaration::LABELS, label) else { return &UNRECORDED };
    slots.clone().any(|slot| slot.set((label, declaration)).is_ok());
    declaration
}

/// Stands in for a label while the thread is in the profiler's own code, where nothing is recorded.
static UNRECORDED: Declaration = Declaration::new("", "", "", "", "", "");

/// The section with this set and label, which is added if it is new. `None` inside the profiler's
/// own code.
#[cold]
pub fn declare(set: &'static str, label: &'static str) -> Option<&'static Declaration> {
    let declare = || super::with(|session| session.collector.catalogue.declare(set, label));
    (!stack::is_busy()).then(declare)
}
