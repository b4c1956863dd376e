//! Nesting, self time, keys, work, counters and external time.

use phasetime::{Key, Stopwatch, count, enter, intern, record, scope, switch, take, time};

use crate::support::{advance, in_own_process, ns, recording};
use crate::{Event, Phase::*, assert_tree, figures, tree};

#[test]
fn self_time_is_the_total_less_the_children() {
    recording(|| {
        for round in 1..=3 {
            scope!(A);
            advance(5);
            time!(B, {
                advance(10 * round);
                time!(C, advance(2));
            });
            time!(C, advance(7));
        }
        let profile = take();
        assert_tree(
            &profile,
            &[("a", 3, 102, 15), ("a/b", 3, 66, 60), ("a/b/c", 3, 6, 6), ("a/c", 3, 21, 21)],
        );
        assert_eq!((profile.section(B).min, profile.section(B).max), (ns(12), ns(32)));
        assert_eq!((figures(&profile, C), figures(&profile, D)), ((6, 27, 27), (0, 0, 0)));
        assert_eq!(profile.wall_ns, 102);
    });
}

#[test]
fn switched_phases_are_siblings_with_no_gap() {
    recording(|| {
        for _ in 0..3 {
            let mut phase = enter!(A);
            advance(1);
            switch!(phase, B, key = 4);
            time!(D, advance(20));
            switch!(phase, Tiny);
            advance(300);
            switch!(phase, A);
            advance(1);
        }
        assert_tree(
            &take(),
            &[("a", 6, 6, 6), ("b[4]", 3, 60, 0), ("b[4]/d", 3, 60, 60), ("tiny", 3, 900, 900)],
        );
    });
}

#[test]
fn keys_that_share_their_low_64_bits_stay_apart() {
    in_own_process(|| {
        // Each pair has a small table of its own, so some pairs meet in one slot.
        for low in 1..=100_i128 {
            scope!(A, key = low);
            time!(B, key = low + (low << 70), advance(1));
            time!(B, key = low, advance(1));
            time!(C, key = -low, advance(1));
            time!(C, key = -low as u64, advance(1));
            time!(D, key = [1, -low], advance(1));
            time!(D, key = [1, -low as u64], advance(1));
            time!(D, key = [low << 64 | 1, -low], advance(1));
        }
        let rows = tree(&take());
        assert!(rows.len() == 800 && rows.iter().all(|&(_, calls, ..)| calls == 1), "{rows:?}");
    });
}

#[test]
fn every_kind_of_key_keeps_its_value() {
    recording(|| {
        time!(A, key = -3i8, ());
        time!(A, key = -3i64, ());
        time!(A, key = u64::MAX, ());
        time!(A, key = -1, ());
        time!(A, key = u128::MAX, ());
        time!(A, key = i128::MIN, ());
        time!(A, key = [2, 3], ());
        time!(A, key = [2usize, 3, 0], ());
        time!(A, key = "gemm", ());
        time!(A, key = intern(&String::from("gemm")), ());
        time!(A, key = ("gemm", [8, 8]), ());
        time!(A, key = ("gemm", "tiled"), ());
        let profile = take();
        let calls: Vec<_> =
            tree(&profile).into_iter().map(|(name, calls, ..)| format!("{name} {calls}")).collect();
        let (least, greatest) = (format!("a[{}] 1", i128::MIN), format!("a[{}] 1", u128::MAX));
        let expected = [
            &least,
            "a[-1] 1",
            "a[-3] 2",
            "a[18446744073709551615] 1",
            "a[2x3] 1",
            "a[2x3x0] 1",
            &greatest,
            "a[gemm 8x8] 1",
            "a[gemm tiled] 1",
            "a[gemm] 2",
        ];
        assert_eq!(calls, expected);
        assert_eq!(profile.query().section(A).by_key()[&Key::from(("gemm", [8, 8]))].calls, 1);
    });
}

#[test]
fn work_lands_with_the_end_of_its_call() {
    recording(|| {
        for _ in 0..3 {
            time!(A, flops = 5_000_000_000, bytes = 7, ());
        }
        let mut open = enter!(A, items = 1);
        open.add_items(10);
        let work = take().section(A).work;
        assert_eq!((work.flops, work.bytes, work.items), (15_000_000_000, 21, 0));
        open.finish();
        time!(A, ());
        assert_eq!(take().section(A).work.items, 11);
    });
}

#[test]
fn counters_belong_to_the_open_section() {
    recording(|| {
        count!(Event::Hit);
        time!(A, (0..4).for_each(|_| count!(Event::Hit, 10)));
        let profile = take();
        assert_eq!(
            (profile.counter(Event::Hit), profile.query().section(A).counter(Event::Hit)),
            (41, 40)
        );
        assert_eq!(take().counter(Event::Hit), 0);
    });
}

#[test]
fn external_time_stays_apart() {
    recording(|| {
        let watch = Stopwatch::start();
        time!(A, {
            advance(40);
            record!(B, std::thread::spawn(move || watch.elapsed()).join().unwrap());
            record!(B, calls = 48, ns(4800));
            time!(B, advance(3));
        });
        let profile = take();
        assert_tree(&profile, &[("a", 1, 43, 40), ("a/b", 1, 3, 3)]);
        let external = profile.section(B).external;
        assert_eq!((external.calls, external.total), (49, ns(4840)));
        assert_eq!((external.histogram.count(), external.percentile(99.0)), (1, ns(40)));
        assert_eq!((external.min, external.mean, external.max), (ns(40), ns(98), ns(98)));
    });
}

#[test]
fn work_may_sum_past_64_bits() {
    recording(|| {
        (0..5).for_each(|_| time!(A, flops = 1 << 63, advance(1_000_000_000)));
        let profile = phasetime::Profile::from_json(&take().to_json()).unwrap();
        assert_eq!(profile.section(A).work.flops, 5 << 63);
    });
}
