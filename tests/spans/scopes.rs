//! Spans around plain code: made for one use, or kept and entered many times.

use phasetime::{Profile, set_enabled, take, time, timed};
use tracing::subscriber::with_default;
use tracing::{Span, field::Empty, info_span, instrument};
use tracing_subscriber::{prelude::*, registry};

use crate::support::{advance, ns, recording};
use crate::{figures, traced};

const MS: u64 = 1_000_000;

#[test]
fn spans_and_timed_functions_share_one_tree() {
    #[instrument]
    fn parse(round: u64) {
        advance(10 + round);
        lex();
    }
    #[timed]
    fn lex() {
        advance(100);
        info_span!("peek").in_scope(|| advance(1000));
    }
    traced(|| {
        // Enough rounds for each callsite to be taken for a plain one.
        (0..20).for_each(parse);
        let profile = take();
        let own = ["parse", "lex", "peek"].map(|name| profile.section(name).exclusive);
        assert_eq!(own, [390, 2000, 20_000].map(ns));
        assert_eq!(figures(&profile, "parse"), [20, 22_390, 0]);
        let parse = profile.section("spans::scopes::parse");
        assert_eq!((parse.min, parse.max), (ns(1110), ns(1129)));
    });
}

/// Keeps its spans, as the models of candle-transformers do.
struct Model {
    layers: [Span; 2],
    span: Span,
}

impl Model {
    fn new() -> Self {
        Self { layers: [(); 2].map(|()| info_span!("layer")), span: info_span!("model") }
    }

    fn run(&self, rounds: u64) {
        for _ in 0..rounds {
            advance(500);
            let _model = self.span.enter();
            self.layers.iter().for_each(|layer| layer.in_scope(|| advance(10)));
        }
    }
}

#[test]
fn a_kept_span_has_a_call_for_each_entry_and_never_waits() {
    traced(|| {
        for rounds in [3, 2500] {
            let model = Model::new();
            model.run(rounds);
            let meanwhile = phasetime::snapshot().section("layer");
            assert_eq!((meanwhile.total, meanwhile.pending), (ns(20 * rounds), ns(0)));
            assert_eq!((meanwhile.calls, meanwhile.mean), (2 * rounds, ns(10)));
            drop(model);
            let (profile, rounds) = (take(), u128::from(rounds));
            assert_eq!(figures(&profile, "layer"), [2 * rounds, 20 * rounds, 0]);
            assert_eq!(figures(&profile, "model"), [rounds, 20 * rounds, 0]);
            assert_eq!(profile.section("layer").max, ns(10));
        }
    });
}

#[test]
fn a_kept_span_that_never_closes_has_its_calls_in_every_window() {
    traced(|| {
        let model = Model::new();
        for rounds in [1, 3, 200, 100, 1000] {
            model.run(rounds);
            let profile = Profile::from_json(&take().to_json()).unwrap();
            let rounds = u128::from(rounds);
            assert_eq!(figures(&profile, "layer"), [2 * rounds, 20 * rounds, 0]);
            assert_eq!(figures(&profile, "model"), [rounds, 20 * rounds, 0]);
        }
        assert_eq!(figures(&phasetime::since_reset(), "model"), [1304, 26_080, 0]);
        drop(model);
        assert_eq!(figures(&take(), "layer"), [0; 3]);
    });
}

#[test]
fn the_entries_of_an_open_span_are_counted_once_whoever_reads_them() {
    traced(|| {
        let span = info_span!("shared");
        let enter = || span.in_scope(|| advance(10));
        enter();
        assert_eq!(figures(&phasetime::take_thread(), "shared"), [1, 10, 0]);
        std::thread::scope(|threads| threads.spawn(enter).join().unwrap());
        enter();
        assert!(phasetime::prometheus().contains("shared"));
        enter();
        assert_eq!(figures(&phasetime::since_reset(), "shared"), [4, 40, 0]);
        advance(2 * MS);
        drop(span);
        assert_eq!(figures(&phasetime::since_reset(), "shared"), [4, 40, 0]);
    });
}

#[test]
fn a_span_that_is_made_for_a_loop_is_no_future() {
    traced(|| {
        for rounds in [5, 1000] {
            let span = info_span!("row");
            for _ in 0..rounds {
                span.in_scope(|| advance(100_000));
                advance(1000);
            }
            let expected = [rounds, 100_000 * rounds, 0];
            assert_eq!(figures(&phasetime::snapshot(), "row"), expected);
            drop(span);
            assert_eq!(figures(&take(), "row"), expected);
        }
    });
}

#[test]
fn a_span_that_is_lent_to_workers_has_a_call_for_each() {
    #[instrument]
    fn batch(workers: u32) {
        let (span, dispatch) = (Span::current(), tracing::dispatcher::get_default(Clone::clone));
        let work =
            || tracing::dispatcher::with_default(&dispatch, || span.in_scope(|| advance(MS)));
        for _ in 0..workers {
            std::thread::scope(|threads| threads.spawn(work).join().unwrap());
        }
    }
    traced(|| {
        // By then the callsite is taken for a plain one.
        (0..20).for_each(|_| batch(0));
        for _ in 0..2 {
            phasetime::reset();
            batch(3);
            assert_eq!(figures(&take(), "batch"), [4, 6_000_000, 0]);
        }
    });
}

#[test]
fn a_key_from_inside_an_entry_is_not_given_to_the_next() {
    let subscriber = registry().with(phasetime_tracing::keyed_layer(&["route"]));
    let work = || {
        let span = info_span!("get", route = Empty);
        for route in ["/a", "/b"] {
            span.in_scope(|| (span.record("route", route), advance(10)));
        }
        advance(2 * MS);
    };
    recording(|| {
        with_default(subscriber, work);
        let profile = take();
        assert_eq!(profile.query().section("get").key("/a").stats().total, ns(0));
        assert_eq!(figures(&profile, "get"), [2, 20, 0]);
    });
}

#[test]
fn a_kept_span_is_under_whatever_uses_it_on_any_thread() {
    traced(|| {
        let span = info_span!("linear");
        time!("prefill", span.in_scope(|| advance(100)));
        std::thread::scope(|threads| {
            threads.spawn(|| time!("decode", span.in_scope(|| advance(7)))).join().unwrap();
        });
        advance(2 * MS);
        drop(span);
        let profile = take();
        assert_eq!(figures(&profile, "linear"), [2, 107, 0]);
        let under = |caller| profile.query().under(caller).section("linear").stats();
        assert_eq!(
            [under("prefill"), under("decode")].map(|it| (it.calls, it.total)),
            [(1, ns(100)), (1, ns(7))]
        );
    });
}

#[test]
fn a_plain_callsite_may_change_its_habit() {
    let make = || info_span!("job");
    traced(|| {
        (0..20).for_each(|_| make().in_scope(|| advance(1)));
        let (first, second, unused) = (make(), make(), make());
        let (outer, inner) = (first.enter(), info_span!("inner").entered());
        advance(10);
        drop(outer);
        drop(inner);
        second.in_scope(|| second.in_scope(|| advance(100)));
        drop((first, second, unused));
        let profile = take();
        assert_eq!(
            [figures(&profile, "job"), figures(&profile, "inner")],
            [[22, 130, 0], [1, 10, 0]]
        );
    });
}

#[test]
fn a_span_does_not_make_a_step_inside_another_seem_to_overlap() {
    traced(|| {
        let outer = phasetime::step();
        info_span!("load").in_scope(|| advance(10));
        drop(phasetime::step());
        drop(outer);
        assert_eq!(take().steps.count, 1);
    });
}

#[test]
fn a_chosen_field_is_the_key() {
    let subscriber = registry().with(phasetime_tracing::keyed_layer(&["route", "layer"]));
    let work = || {
        for layer in (0..3_u8).cycle().take(30) {
            info_span!("block", layer, other = 9).in_scope(|| advance(layer.into()));
        }
        info_span!("get", layer = 1, route = "/a").in_scope(|| advance(20));
        info_span!("get", route = %format_args!("/{}", 'a')).in_scope(|| advance(300));
        info_span!("get", route = Empty).record("route", "/b").in_scope(|| advance(4000));
        info_span!("get", route = Empty).in_scope(|| advance(50_000));
    };
    recording(|| {
        with_default(subscriber, work);
        let profile = take();
        let of = |name| profile.query().section(name);
        assert_eq!([0, 1, 2].map(|key| of("block").key(key).stats().total), [0, 10, 20].map(ns));
        assert_eq!(["/a", "/b"].map(|key| of("get").key(key).stats().total), [320, 4000].map(ns));
        assert_eq!(figures(&profile, "get"), [4, 54_320, 0]);
    });
}

#[test]
fn spans_follow_the_switch_the_filter_and_a_reset() {
    traced(|| {
        set_enabled(false);
        let model = Model::new();
        model.run(1);
        set_enabled(true);
        model.run(2);
        phasetime::reset();
        phasetime::configure(phasetime::Config::new().filter("-model"));
        model.run(4);
        drop(model);
        let profile = take();
        assert_eq!([figures(&profile, "layer"), figures(&profile, "model")], [[8, 80, 0], [0; 3]]);
    });
}

#[test]
fn threads_that_enter_one_span_at_once_lose_no_entry() {
    const THREADS: u64 = 4;
    const ENTRIES: u64 = 2000;
    let make = || info_span!("shared");
    traced(|| {
        // The callsite is then a plain one, so the threads also race to give the span its state.
        (0..20).for_each(|_| make().in_scope(|| ()));
        let (span, start) = (make(), std::sync::Barrier::new(THREADS as usize));
        let work = || (start.wait(), (0..ENTRIES).for_each(|_| span.in_scope(|| ())));
        std::thread::scope(|threads| (0..THREADS).for_each(|_| _ = threads.spawn(work)));
        drop(span);
        assert_eq!(take().section("shared").calls, 20 + THREADS * ENTRIES);
    });
}

#[test]
fn a_step_gets_the_calls_of_a_worker_that_is_still_attached() {
    traced(|| {
        let (step, parent) = (phasetime::step(), phasetime::context());
        let (span, turn) = (info_span!("job"), std::sync::Barrier::new(2));
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _in = parent.attach();
                { span }.in_scope(|| advance(10));
                let _ = [turn.wait(), turn.wait()];
            });
            turn.wait();
            step.finish();
            turn.wait();
        });
        let phases = take().steps.slowest.unwrap().phases;
        let job = phases.iter().find(|phase| phase.label == "job");
        assert_eq!(job.map(|job| (job.calls, job.total_ns)), Some((1, 10)));
    });
}
