//! The public API cannot tell which path a call took, so this counts the slow ones from inside.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use phasetime_report::Declaration;

use super::call::InRuntime;
use super::{call, task};
use crate::input::Amounts;
use crate::input::config::{Clock, Config};
use crate::input::key::IntoKey;
use crate::store::identity::{Identity, Named, NodeKind};
use crate::store::lull::LullTerms;
use crate::store::poll::OpenPoll;
use crate::store::stack;
use crate::{clock, session};

thread_local! {
    static SLOW_PATHS: Cell<u64> = const { Cell::new(0) };
    static NOW: Cell<u64> = const { Cell::new(0) };
}

pub fn count_slow_path() {
    SLOW_PATHS.set(SLOW_PATHS.get() + 1);
}

/// Returns a section, and the guard that keeps other tests from changing the clock.
fn record_on(clock: Clock) -> (Named, MutexGuard<'static, ()>) {
    static SECTION: Declaration = Declaration::new("set", "section", "", "", "", "");
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    session::configure(Config::new().filter("on").out("none").clock(clock));
    (Named { declaration: &SECTION, id: session::meet(&SECTION, false) }, turn)
}

#[test]
fn routine_calls_on_an_injected_clock_stay_on_the_fast_paths() {
    let (named, _turn) = record_on(Clock::Custom(|| NOW.replace(NOW.get() + 5)));
    let slow_paths_of_a_round = || {
        let before = SLOW_PATHS.get();
        let outer = call::enter_unkeyed::<InRuntime>(named).unwrap();
        let keyed = call::enter(named, 7).unwrap();
        let switched = call::switch(keyed, named, 8).unwrap();
        switched.add_work(Amounts { items: 1, ..Amounts::NONE });
        call::record(named, (), Amounts::NONE, None, 100);
        call::exit::<InRuntime>(switched);
        let (frame, mut future) = (call::enter(named, 9).unwrap(), None);
        task::end_poll::<InRuntime>(OpenPoll { frame, attached: None }, &mut future, false);
        for completes in [false, true] {
            let poll = task::resume::<InRuntime>(future.as_ref().unwrap()).unwrap();
            task::end_poll::<InRuntime>(poll, &mut future, completes);
        }
        call::exit::<InRuntime>(outer);
        SLOW_PATHS.get() - before
    };
    assert!(slow_paths_of_a_round() > 0, "new paths need the slow path");
    assert_eq!(slow_paths_of_a_round(), 0);

    // Under some of these callers, a key has the first slot of the call without one.
    for first in (100..2000).step_by(50) {
        let caller = call::enter(named, -first).unwrap();
        (first..first + 50)
            .for_each(|key| call::exit::<InRuntime>(call::enter(named, key).unwrap()));
        let unkeyed = || call::exit::<InRuntime>(call::enter_unkeyed::<InRuntime>(named).unwrap());
        unkeyed();
        let before = SLOW_PATHS.get();
        unkeyed();
        assert_eq!(SLOW_PATHS.get(), before, "beside the keys from {first}");
        call::exit::<InRuntime>(caller);
    }
}

#[test]
fn a_lull_admits_a_key_that_is_not_in_its_first_slot() {
    let (named, _turn) = record_on(Clock::Auto);
    let host = call::enter_unkeyed::<InRuntime>(named).unwrap();
    let keys = (0..200_u64).map(|number| number * number);
    keys.clone().for_each(|key| call::exit::<InRuntime>(call::enter(named, key).unwrap()));
    let is_displaced = |key: &u64| {
        stack::likely_callee(&Identity { key: key.raw(), named, kind: NodeKind::Exact }).is_none()
    };
    let key = keys.clone().find(is_displaced).unwrap();

    // These terms take any call at any time.
    let terms = LullTerms { latest: clock::now(), gaps: [0, u32::MAX], calls: 1, brief: u32::MAX };
    stack::here().lull().begin(host, terms);
    stack::set_deadline(0);
    let frame = call::enter(named, key).unwrap();
    let calls_left = stack::here().lull().end().map(|terms| terms.calls);
    [frame, host].into_iter().for_each(call::exit::<InRuntime>);
    // Only the processor's counter has lulls.
    assert_eq!(calls_left, clock::is_plain().then_some(0));
}
