//! What each function-like macro records, on the injected clock.

use std::time::Duration;

use phasetime::{Guard, Timeline, count, enter, launch, record, scope, switch, take, time};

use crate::support::{advance, ns, recording};

#[phasetime::profile_sections]
enum Phase {
    Outer,
    Inner,
    #[section(gate = "closed")]
    Gated,
}

#[phasetime::profile_counters]
enum Event {
    Seen,
}

#[test]
fn a_scope_ends_with_its_block() {
    recording(|| {
        {
            advance(1);
            scope!(Phase::Outer);
            advance(10);
            scope!(Phase::Inner, items = 3, key = ("gemm", [2, 3]), bytes = 2, flops = 1);
            advance(100);
        }
        advance(1000);
        let profile = take();
        assert_eq!(profile.section(Phase::Outer).total, ns(110));
        let inner = profile.query().under(Phase::Outer).key(("gemm", [2, 3])).stats();
        assert_eq!(inner.total, ns(100));
        assert_eq!((inner.work.flops, inner.work.bytes, inner.work.items), (1, 2, 3));
    });
}

#[test]
fn time_covers_its_body_and_no_more() {
    fn slow(nanoseconds: u64) -> String {
        advance(nanoseconds);
        String::new()
    }
    fn leaves_early() -> Option<usize> {
        Some(time!(Phase::Inner, key = "early", slow(40).chars().next()?.len_utf8()))
    }
    recording(|| {
        let _ = (time!(Phase::Inner, key = "call", slow(10)), slow(1000));
        let _ = (time!(Phase::Inner, key = "borrow", slow(20).len()), slow(1000));
        time!(Phase::Inner, key = "block", {
            slow(30);
        });
        assert_eq!(leaves_early(), None);
        advance(1000);
        let profile = take();
        let total = |key: &str| profile.query().key(key).stats().total;
        assert_eq!(["call", "borrow", "block", "early"].map(total), [10, 20, 30, 40].map(ns));
    });
}

#[test]
fn switch_ends_a_section_even_if_the_next_is_not_recorded() {
    fn next_layer(guard: &mut Guard, layer: usize) {
        switch!(*guard, Phase::Inner, key = layer, flops = 5);
    }
    recording(|| {
        let mut guard = enter!(Phase::Outer);
        advance(10);
        switch!(guard, Phase::Gated, key = Option::<u8>::None.map_or_else(|| panic!(), u16::from));
        advance(1000);
        next_layer(&mut guard, 7);
        advance(20);
        guard.finish();
        let profile = take();
        assert_eq!(profile.section(Phase::Outer).total, ns(10));
        assert_eq!(profile.section(Phase::Gated).calls, 0);
        let layer = profile.query().section(Phase::Inner).key(7).stats();
        assert_eq!((layer.total, layer.work.flops), (ns(20), 5));
    });
}

#[test]
fn record_takes_its_options_on_either_side_of_the_duration() {
    recording(|| {
        let summed = ns(960);
        record!(Phase::Inner, key = 1, ns(5));
        record!(Phase::Inner, ns(7), key = 1);
        record!(Phase::Inner, calls = 48, key = 2, summed);
        let profile = take();
        let external = |key: u8| {
            let stats = profile.query().key(key).stats();
            (stats.external.calls, stats.external.total)
        };
        assert_eq!([1, 2].map(external), [(2, ns(12)), (48, summed)]);
    });
}

#[test]
fn a_launch_stays_under_the_section_that_made_it() {
    recording(|| {
        let launch = time!(Phase::Outer, launch!(Phase::Inner, key = [4, 4], flops = 32));
        assert!(!launch!(Phase::Gated).is_recorded());
        Timeline::new("device", "test", Duration::ZERO).record([(launch, 100..350)]);
        let stats = take().query().under(Phase::Outer).key([4, 4]).stats();
        assert_eq!((stats.external.total, stats.external.work.flops), (ns(250), 32));
    });
}

#[test]
fn count_adds_one_or_an_amount() {
    recording(|| {
        count!(Event::Seen);
        count!(Event::Seen, 5_000_000_000);
        assert_eq!(take().counter(Event::Seen), 5_000_000_001);
    });
}
