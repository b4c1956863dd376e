//! The public API cannot tell which path a call took, so this counts the slow ones from inside.

use std::cell::Cell;

use phasetime_report::Declaration;

use super::call::InRuntime;
use super::{call, task};
use crate::input::Amounts;
use crate::input::config::{Clock, Config};
use crate::session;
use crate::store::identity::Named;
use crate::store::poll::OpenPoll;

thread_local! {
    static SLOW_PATHS: Cell<u64> = const { Cell::new(0) };
    static NOW: Cell<u64> = const { Cell::new(0) };
}

pub fn count_slow_path() {
    SLOW_PATHS.set(SLOW_PATHS.get() + 1);
}

#[test]
fn routine_calls_on_an_injected_clock_stay_on_the_fast_paths() {
    static SECTION: Declaration = Declaration::new("set", "section", "", "", "", "");
    let ticking = Clock::Custom(|| NOW.replace(NOW.get() + 5));
    session::configure(Config::new().filter("on").out("none").clock(ticking));
    let named = Named { declaration: &SECTION, id: session::meet(&SECTION, false) };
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
