//! Which sections and counters are recorded.
//!
//! The answer for each lives in its declaration's `state`: zero for no, else its id. Changing
//! a setting rewrites all of them, so that the hot path has one load to make.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use phasetime_report::Declaration;

use super::Session;
use crate::clock;
use crate::store::identity::{Named, STRUCTURE};
use crate::store::stack;

impl Session {
    /// Makes every declaration's state agree with the settings.
    pub fn apply_filter(&mut self) {
        self.active_filter = self.settings.active_filter();
        self.is_output_stale = true;
        if self.active_filter.is_some() && !std::mem::replace(&mut self.has_recorded, true) {
            // The time that an `on-demand` build spent idle is no part of its first profile.
            self.collector.start_wall_clock(clock::wall_ns());
        }
        STRUCTURE.state.store(self.active_filter.is_some().into(), Relaxed);
        for (number, declaration) in self.collector.catalogue.numbered() {
            self.publish(declaration, number);
        }
    }

    fn publish(&self, declaration: &Declaration, number: u32) {
        let is_recorded = !declaration.is_throttled()
            && self.active_filter.as_ref().is_some_and(|filter| filter.admits(declaration));
        declaration.state.store(if is_recorded { Named::id_of(number) } else { 0 }, Relaxed);
    }
}

/// Numbers a declaration that the recorder sees for the first time, and returns its state. This may
/// be what starts the session.
#[cold]
#[inline(never)]
pub fn meet(declaration: &'static Declaration, is_counter: bool) -> u32 {
    if stack::is_busy() {
        return 0;
    }
    super::with(|session| {
        if !ptr::eq(declaration, &STRUCTURE) {
            let number = session.collector.catalogue.number(declaration, is_counter);
            session.publish(declaration, number);
        }
    });
    declaration.state.load(Relaxed)
}

/// Completes a section's name before a node is made for it. A function's declaration gets its whole
/// path, and one that is seen for the first time gets its id. Returns `None` if it is not recorded.
pub fn resolve(named: Named, is_counter: bool) -> Option<Named> {
    let id = if named.id == Declaration::UNSEEN {
        meet(named.declaration, is_counter)
    } else {
        named.id
    };
    (id != 0).then_some(Named { id, declaration: named.declaration.in_full() })
}

/// Whether anything is being recorded.
#[inline]
pub fn is_recording() -> bool {
    match STRUCTURE.state.load(Relaxed) {
        0 => false,
        Declaration::UNSEEN => meet(&STRUCTURE, false) != 0,
        _ => true,
    }
}
