//! What the macros expand to: a section or counter, and whether it is being recorded.
//!
//! Nothing here is inlined in a debug build, where each inlined local would take its own space in
//! the caller's stack frame, and so shorten the recursion that the program can afford.

use core::time::Duration;

use phasetime_report::{AsSection, Counter};

use crate::api::future::{Deferred, Started};
use crate::input::Amounts;
use crate::{Guard, IntoKey, Launch};
#[cfg(feature = "on-demand")]
use {
    crate::api::items::returned::LazyCall,
    crate::recorder::{call, sampling, throttle},
    crate::store::identity::Named,
    core::sync::atomic::Ordering::Relaxed,
    phasetime_report::Declaration,
};

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct SectionSite {
    #[cfg(feature = "on-demand")]
    named: Named,
    #[cfg(feature = "on-demand")]
    is_sampled: bool,
    #[cfg(feature = "on-demand")]
    is_function: bool,
}

#[cfg(feature = "on-demand")]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn declaration<S: AsSection>(section: &S) -> &'static Declaration {
    section.declared(crate::session::labels::of_label)
}

/// Loads the declaration's id. It is zero if the section is not recorded, and `UNSEEN` if that is
/// not known yet.
#[cfg(feature = "on-demand")]
#[cfg_attr(not(debug_assertions), inline(always))]
fn glance(declaration: &'static Declaration, is_compiled_in: bool) -> Named {
    Named { declaration, id: if is_compiled_in { declaration.state.load(Relaxed) } else { 0 } }
}

#[cfg(feature = "on-demand")]
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn look_up(declaration: &'static Declaration, is_compiled_in: bool, is_counter: bool) -> Named {
    match glance(declaration, is_compiled_in) {
        // `UNSEEN` is the only negative state, so the machine code can tell it, zero and an id
        // apart with one test.
        named if (named.id as i32) < 0 => {
            Named { declaration, id: crate::session::meet(declaration, is_counter) }
        }
        named => named,
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
#[doc(hidden)]
pub fn site<S: AsSection>(section: &S) -> SectionSite {
    SectionSite {
        #[cfg(feature = "on-demand")]
        named: look_up(declaration(section), S::IS_COMPILED_IN, false),
        #[cfg(feature = "on-demand")]
        is_sampled: section.takes_samples(),
        #[cfg(feature = "on-demand")]
        is_function: S::IS_FUNCTION,
    }
}

/// Starts a section that has no options. With no options to evaluate, it need not know yet whether
/// the section is recorded, so one that is still `UNSEEN` is left to the slow path.
#[cfg_attr(not(debug_assertions), inline(always))]
#[doc(hidden)]
pub fn enter<S: AsSection>(section: &S) -> Guard {
    if_on!(
        match glance(declaration(section), S::IS_COMPILED_IN) {
            Named { id: 0, .. } => Guard::idle(),
            named if section.takes_samples() => Guard::sampled(sampling::enter(named, ())),
            named => Guard::exact(call::enter_unkeyed::<call::InCaller>(named)),
        },
        Guard::idle()
    )
}

impl SectionSite {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_recorded(self) -> bool {
        if_on!(self.named.id != 0, false)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter<K: IntoKey>(self, key: K, work: Amounts) -> Guard {
        let guard = if_on!(
            match self.is_sampled {
                true => Guard::sampled(sampling::enter(self.named, key)),
                false if self.is_function => Guard::exact(throttle::enter(self.named, key)),
                false => Guard::exact(call::enter(self.named, key)),
            },
            Guard::idle()
        );
        guard.add_work(work);
        guard
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn switch<K: IntoKey>(self, guard: &mut Guard, key: K, work: Amounts) {
        if_on!(match guard.release_exact(!self.is_sampled) {
            Some(frame) => {
                *guard = Guard::exact(call::switch(frame, self.named, key));
                guard.add_work(work);
            }
            None => *guard = self.enter(key, work),
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn record<K: IntoKey>(self, key: K, work: Amounts, duration: Duration) {
        if_on!(call::record(self.named, key, work, None, nanoseconds(duration)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn record_summed<K: IntoKey>(self, key: K, work: Amounts, calls: u64, total: Duration) {
        if_on!(call::record(self.named, key, work, Some(calls), nanoseconds(total)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn launch<K: IntoKey>(self, key: K, work: Amounts) -> Launch {
        if_on!(
            Launch { origin: crate::recorder::launch::new(self.named, key, work) },
            Launch::idle()
        )
    }

    /// Futures are never sampled: their waiting time needs every poll's start and end.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn start<K: IntoKey>(self, key: K, work: Amounts) -> Started {
        if_on!(Started::open(self.named, key, work), Started::idle())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn defer<K: IntoKey>(self, key: K, work: Amounts) -> Deferred<K> {
        if_on!(Deferred { call: Some((self.named.declaration, key, work)) }, Deferred::idle())
    }

    #[cfg(feature = "on-demand")]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn lazily<K: IntoKey>(self, key: K, work: Amounts) -> LazyCall<K> {
        LazyCall(Some((self, key, work)))
    }

    /// The same section, with its id loaded again.
    #[cfg(feature = "on-demand")]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn renewed(self) -> Self {
        Self { named: look_up(self.named.declaration, true, false), ..self }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct CounterSite {
    #[cfg(feature = "on-demand")]
    named: Named,
}

#[cfg_attr(not(debug_assertions), inline(always))]
#[doc(hidden)]
pub fn counter<C: Counter>(counter: &C) -> CounterSite {
    CounterSite {
        #[cfg(feature = "on-demand")]
        named: look_up(counter.declaration(), C::ENABLED, true),
    }
}

impl CounterSite {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_recorded(self) -> bool {
        if_on!(self.named.id != 0, false)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(self, amount: u64) {
        if_on!(call::count(self.named, amount))
    }
}

/// Makes a key from run-time text. Equal texts share one copy, which is never freed.
///
/// Once the texts take a tenth of the bound on memory, a new one becomes `"other names"` unless it
/// keeps coming back. With profiling off nothing is copied and the result is empty, so use it only
/// as a key.
#[inline(always)]
pub fn intern(text: &str) -> &'static str {
    if_on!(crate::session::names::intern(text), "")
}

#[doc(hidden)]
#[macro_export]
macro_rules! __register_sections {
    ($set:ty) => {
        $crate::__register!(<$set as $crate::Section>::declarations, false);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __register_counters {
    ($set:ty) => {
        $crate::__register!(<$set as $crate::Counter>::declarations, true);
    };
}

#[cfg(feature = "on-demand")]
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($declarations:expr, $is_counter:expr) => {
        $crate::__private::inventory::submit! {
            $crate::__private::Registered { declarations: $declarations, is_counter: $is_counter }
        }
    };
}

#[cfg(not(feature = "on-demand"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($($ignored:tt)*) => {};
}
