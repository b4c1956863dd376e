//! Every activation is a call, and only the outermost adds to the total.

use phasetime::{Key, profile_sections, scope, take, time, timed};

use crate::support::{advance, ns, recording};
use crate::{Phase, Phase::*, assert_tree, figures};

#[timed(A)]
fn descend(depth: u32) {
    advance(10);
    if depth > 0 { descend(depth - 1) } else { time!(C, advance(1)) }
}

#[test]
fn direct_recursion_is_one_row() {
    recording(|| {
        descend(3);
        descend(0);
        let profile = take();
        assert_tree(&profile, &[("a", 5, 52, 50), ("a/c", 2, 2, 2)]);
        assert_eq!(figures(&profile, A), (5, 52, 50));
    });
}

#[test]
fn recursion_100_000_deep_needs_two_paths() {
    recording(|| {
        descend(99_999);
        assert_tree(&take(), &[("a", 100_000, 1_000_001, 1_000_000), ("a/c", 1, 1, 1)]);
    });
}

#[test]
fn calls_past_the_deepest_frame_are_still_counted() {
    recording(|| {
        descend(299_999);
        let profile = take();
        assert_eq!(figures(&profile, A), (300_000, 3_000_001, 3_000_001));
        assert_eq!(figures(&profile, C), (1, 0, 0));
    });
}

fn alternate(section: Phase, depth: u32) {
    scope!(section);
    advance(if section == A { 10 } else { 1 });
    if section == A {
        time!(C, advance(100));
    }
    if depth > 0 {
        alternate(if section == A { B } else { A }, depth - 1);
    }
}

#[test]
fn mutual_recursion_adds_up() {
    recording(|| {
        alternate(A, 5);
        let profile = take();
        assert_eq!((figures(&profile, A), figures(&profile, B)), ((3, 333, 30), (3, 223, 3)));
        let rows = [
            ("a", 1, 333, 10),
            ("a/b", 3, 223, 3),
            ("a/b/a", 2, 220, 20),
            ("a/b/a/c", 2, 200, 200),
            ("a/c", 1, 100, 100),
        ];
        assert_tree(&profile, &rows);
    });
}

fn keyed(keys: &[u32]) {
    if let [key, rest @ ..] = keys {
        scope!(A, key = *key);
        advance(1);
        keyed(rest);
    }
}

#[test]
fn a_key_has_a_total_of_its_own() {
    recording(|| {
        keyed(&[0, 1, 0, 2]);
        let profile = take();
        assert_eq!(figures(&profile, A), (4, 4, 4));
        let by_key = profile.query().section(A).by_key();
        let of = |key: u32| (by_key[&Key::from(key)].calls, by_key[&Key::from(key)].total);
        assert_eq!([of(0), of(1), of(2)], [(2, ns(4)), (1, ns(3)), (1, ns(1))]);
    });
}

#[test]
fn a_new_key_at_each_level_stays_within_the_depth_limit() {
    recording(|| {
        keyed(&(0..20_000).collect::<Vec<_>>());
        let profile = take();
        assert_eq!(figures(&profile, A), (20_000, 20_000, 20_000));
        assert_eq!(profile.paths.len(), phasetime::report::model::MAX_DEPTH + 1);
    });
}

#[profile_sections]
#[rustfmt::skip]
enum Rule {
    R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, R10, R11, R12, R13, R14,
    R15, R16, R17, R18, R19, R20, R21, R22, R23, R24, R25, R26, R27, R28, R29,
}

#[test]
fn thirty_sections_in_random_order_keep_right_totals_in_a_bounded_tree() {
    fn visit(
        random: &mut fastrand::Rng,
        depth: u32,
        open: u32,
        expected: &mut [(u64, u64, u64)],
    ) -> u64 {
        let (at, own) = (random.usize(..Rule::COUNT), random.u64(1..50));
        scope!(Rule::ALL[at]);
        advance(own);
        let children = if depth == 0 { 0 } else { 1 + u32::from(depth.is_multiple_of(8)) };
        let total = own
            + (0..children)
                .map(|_| visit(random, depth - 1, open | 1 << at, expected))
                .sum::<u64>();
        let (calls, outermost, self_time) = expected[at];
        expected[at] =
            (calls + 1, outermost + if open & 1 << at == 0 { total } else { 0 }, self_time + own);
        total
    }
    crate::support::in_own_process(|| {
        let (mut random, mut expected) = (fastrand::Rng::with_seed(30), [(0, 0, 0); Rule::COUNT]);
        (0..200).for_each(|_| _ = visit(&mut random, 48, 0, &mut expected));
        let profile = take();
        assert!(profile.paths.iter().any(|path| path.overflow) && profile.paths.len() < 66_000);
        assert_eq!(Rule::ALL.map(|rule| figures(&profile, rule)), expected);
    });
}
