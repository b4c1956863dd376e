//! Instrumented futures.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use phasetime::{TimedExt, snapshot, take};
use tracing::subscriber::with_default;
use tracing::{Instrument, info_span, instrument};
use tracing_subscriber::{prelude::*, registry};

use crate::support::{advance, ns, recording};
use crate::{figures, traced};

type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Each of its polls takes 10 ns.
async fn polls(mut left: u32) {
    poll_fn(|_| {
        advance(10);
        left -= 1;
        if left == 0 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

fn is_pending(task: &mut Task) -> bool {
    task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

/// Polls each task in turn, with 1,000 ns between the rounds, and drops each when it is ready.
fn run(tasks: impl IntoIterator<Item = Task>) {
    let mut tasks = Vec::from_iter(tasks);
    while !tasks.is_empty() {
        tasks.retain_mut(is_pending);
        advance(1000);
    }
}

#[test]
fn a_future_is_one_call_that_waits_between_its_polls() {
    #[instrument]
    async fn handle() {
        polls(2).instrument(info_span!("query")).timed("database").await;
        polls(2).in_current_span().await;
    }
    traced(|| {
        // The first round shows that these callsites make futures, and the second relies on it.
        for _ in 0..2 {
            run([Box::pin(handle()) as Task]);
            let profile = take();
            assert_eq!(figures(&profile, "handle"), [1, 40, 2000]);
            assert_eq!(figures(&profile, "query"), [1, 20, 1000]);
            assert_eq!(profile.section("handle").max, ns(2040));
            assert_eq!(profile.section("database").exclusive, ns(0));
        }
    });
}

#[test]
fn tasks_that_were_made_ahead_overlap_and_change_threads() {
    let task = || Box::pin(polls(3).instrument(info_span!("task"))) as Task;
    traced(|| {
        for _ in 0..2 {
            let mut tasks = [task(), task()];
            assert!(tasks.iter_mut().all(is_pending));
            std::thread::scope(|threads| threads.spawn(|| run(tasks)).join().unwrap());
            assert_eq!(figures(&take(), "task"), [2, 60, 2 * 1020]);
        }
        let mut stuck = task();
        assert!(is_pending(&mut stuck));
        advance(700);
        assert_eq!(snapshot().section("task").pending, ns(700));
        drop(stuck);
        let profile = take();
        assert_eq!(
            (figures(&profile, "task"), profile.section("task").pending),
            ([1, 10, 700], ns(0))
        );
    });
}

#[test]
fn reading_a_profile_meanwhile_does_not_make_calls_of_polls() {
    traced(|| {
        let mut watched = Box::pin(polls(4).instrument(info_span!("watched"))) as Task;
        while is_pending(&mut watched) {
            advance(1000);
            assert_eq!(snapshot().section("watched").waiting, ns(0));
        }
        drop(watched);
        assert_eq!(figures(&take(), "watched"), [1, 40, 3000]);

        let mut cut = Box::pin(polls(3).instrument(info_span!("cut"))) as Task;
        assert!(is_pending(&mut cut));
        take();
        run([cut]);
        let whole = phasetime::Profile::from_json(&phasetime::since_reset().to_json()).unwrap();
        assert_eq!(figures(&whole, "cut"), [1, 30, 1000]);
    });
}

#[test]
fn a_future_that_computes_without_waiting_is_still_one_call() {
    #[instrument]
    async fn crunch() {
        for _ in 0..600 {
            advance(100_000);
            polls(2).await;
        }
    }
    traced(|| {
        run([Box::pin(crunch()) as Task]);
        assert_eq!(figures(&take(), "crunch"), [1, 60_012_000, 600_000]);
    });
}

#[test]
fn a_child_that_outlives_its_parent_does_not_lengthen_it() {
    traced(|| {
        for _ in 0..2 {
            let (sender, receiver) = std::sync::mpsc::channel();
            let request = async move {
                sender.send(Box::pin(polls(9).instrument(info_span!("audit"))) as Task).unwrap();
                polls(2).await;
            };
            run([Box::pin(request.instrument(info_span!("request"))) as Task]);
            advance(5_000_000);
            run(receiver);
            let profile = take();
            assert_eq!(figures(&profile, "request"), [1, 20, 1000]);
            assert_eq!(figures(&profile, "audit"), [1, 90, 8000]);
        }
    });
}

#[test]
fn a_future_of_very_many_polls_keeps_its_waiting_time() {
    #[instrument]
    async fn serve() {
        polls(3000).await;
    }
    traced(|| {
        run([Box::pin(serve()) as Task]);
        assert_eq!(figures(&take(), "serve"), [1, 30_000, 2_999_000]);

        let worker = Box::pin(polls(3000).instrument(info_span!("worker"))) as Task;
        advance(5_000_000);
        run([worker]);
        assert_eq!(figures(&take(), "worker")[1..], [30_000, 2_999_000]);
    });
}

#[test]
fn a_step_may_span_an_await() {
    #[instrument]
    async fn train() {
        for _ in 0..3 {
            let _step = phasetime::step();
            polls(2).await;
            info_span!("update").in_scope(|| advance(5));
        }
    }
    traced(|| {
        let mut train = Box::pin(train());
        while train.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
        let profile = take();
        assert_eq!(figures(&profile, "train"), [1, 75, 0]);
        assert_eq!(profile.query().in_steps().section("update").stats().calls, 3);
    });
}

#[test]
fn each_of_very_many_open_spans_keeps_its_own_key_and_times() {
    const TASKS: u64 = 5000;
    let task = |number: u64| {
        let key = number % 4;
        Box::pin(polls(2 + key as u32).instrument(info_span!("task", key))) as Task
    };
    let work = || {
        // The second round has the slots of the first, and knows that these are futures.
        for _ in 0..2 {
            let mut tasks: Vec<_> = (0..TASKS).map(task).collect();
            assert!(tasks.iter_mut().all(is_pending));
            std::thread::scope(|threads| threads.spawn(|| run(tasks)).join().unwrap());
            let profile = take();
            for key in 0..4 {
                let stats = profile.query().section("task").key(key).stats();
                assert_eq!(
                    (stats.calls, stats.total),
                    (TASKS / 4, ns(TASKS / 4 * (20 + 10 * key)))
                );
            }
        }
    };
    recording(|| with_default(registry().with(phasetime_tracing::keyed_layer(&["key"])), work));
}
