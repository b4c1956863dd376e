//! Spans whose layer is replaced or misses an event, and spans that a fork copies while they are in use.

use std::sync::Barrier;

use phasetime::take;
use phasetime_tracing::{keyed_layer, layer};
use tracing::info_span;
use tracing::subscriber::with_default;
use tracing_subscriber::{prelude::*, registry, reload};

use crate::support::recording;

#[test]
fn the_layer_may_be_reloaded_while_threads_are_in_a_span() {
    let (reloadable, handle) = reload::Layer::new(layer());
    let work = || {
        let (span, turn) = (info_span!("shared"), Barrier::new(4));
        std::thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| span.in_scope(|| [turn.wait(), turn.wait()]));
            }
            turn.wait();
            handle.reload(layer()).unwrap();
            span.in_scope(|| ());
            turn.wait();
        });
        assert_eq!(take().section("shared").calls, 4);
    };
    recording(|| with_default(registry().with(reloadable), work));
}

#[test]
fn a_span_that_closes_unseen_gets_no_calls_of_a_later_one_with_its_id() {
    let (reloadable, handle) = reload::Layer::new(keyed_layer(&["key"]));
    let work = || {
        let (early, mut set_aside) = (info_span!("early"), None);
        let id = early.id();
        handle.modify(|layer| set_aside = layer.take()).unwrap();
        drop(early);
        handle.reload(set_aside).unwrap();
        let ids = Vec::from_iter((0..10_000).map(|_| info_span!("late", key = 1).entered().id()));
        assert!(ids.contains(&id), "the registry has used the id again");
        let profile = take();
        assert_eq!(["early", "late"].map(|name| profile.section(name).calls), [0, 10_000]);
    };
    recording(|| with_default(registry().with(reloadable), work));
}

#[cfg(target_os = "linux")]
#[test]
#[allow(unsafe_code)]
fn a_forked_child_can_use_a_span_that_another_thread_was_using() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    let work = || {
        let (span, is_done, start) =
            (info_span!("shared"), AtomicBool::new(false), Barrier::new(2));
        let enter = |times| (0..times).for_each(|_| span.in_scope(|| ()));
        // SAFETY: the child uses only the span and the profiler, and leaves by `_exit`.
        let fork = |_| unsafe {
            std::thread::sleep(std::time::Duration::from_millis(1));
            let child = libc::fork();
            if child == 0 {
                libc::alarm(30);
                enter(10);
                libc::_exit((take().section("shared").calls < 9).into());
            }
            child
        };
        // A span that is first entered some time after it was made is a kept one.
        crate::support::advance(5_000_000);
        enter(1000);
        let children = std::thread::scope(|threads| {
            threads.spawn(|| {
                enter(1000);
                start.wait();
                while !is_done.load(Relaxed) {
                    enter(1);
                }
            });
            start.wait();
            let children = Vec::from_iter((0..30).map(fork));
            is_done.store(true, Relaxed);
            children
        });
        let wait = |child| {
            let mut status = -1;
            // SAFETY: the call writes only the status.
            unsafe { libc::waitpid(child, &mut status, 0) };
            status
        };
        assert_eq!(Vec::from_iter(children.into_iter().map(wait)), [0; 30]);
    };
    crate::support::in_own_process(|| with_default(registry().with(layer()), work));
}
