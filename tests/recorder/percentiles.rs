//! Percentiles are within 2% of the exact order statistic, over all of `u64`.

use phasetime::report::model::Buckets;
use phasetime::{record, take, time};

use crate::Phase::*;
use crate::support::{advance, ns, recording};

#[test]
fn percentiles_follow_the_sorted_samples() {
    recording(|| {
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (octaves, count) = (random.f64() * 36.0, random.usize(1..1500));
            let mut samples: Vec<_> =
                (0..count).map(|_| (random.f64() * octaves).exp2() as u64 - 1).collect();
            samples.iter().for_each(|&sample| time!(A, advance(sample)));
            samples.sort_unstable();
            let stats = take().section(A);
            assert_eq!((stats.min, stats.max), (ns(samples[0]), ns(samples[count - 1])));
            assert_eq!(stats.total, ns(samples.iter().sum()));
            for percent in [0, 1, 25, 50, 75, 90, 95, 99, 100] {
                let exact = samples[(count * percent).div_ceil(100).max(1) - 1];
                let got = stats.percentile(percent as f64).as_nanos() as u64;
                assert!(
                    got.abs_diff(exact) * 50 <= exact,
                    "seed {seed}, p{percent}: {got} for {exact}"
                );
            }
        }
    });
}

#[test]
fn buckets_tile_all_of_u64() {
    fn check<const BITS: u32>() {
        let mut next = Some(0);
        for index in 0..Buckets::<BITS>::COUNT {
            let (least, greatest) = Buckets::<BITS>::bounds(index);
            assert_eq!(Some(least), next);
            assert_eq!([least, greatest].map(Buckets::<BITS>::index), [index; 2]);
            next = greatest.checked_add(1);
        }
        assert_eq!(next, None);
    }
    check::<5>();
    check::<8>();
}

#[test]
fn a_median_at_any_bucket_boundary_is_within_2_percent() {
    recording(|| {
        let bounds = (0..Buckets::<5>::COUNT).map(Buckets::<5>::bounds);
        for value in bounds.flat_map(|(least, greatest)| [least, greatest]) {
            // The minimum and maximum are exact, so the value goes between two others, where only
            // its bucket can give it.
            [0, value, u64::MAX].into_iter().for_each(|duration| record!(A, ns(duration)));
            let median = take().section(A).external.percentile(50.0).as_nanos() as u64;
            assert!(median.abs_diff(value) <= value / 50, "{median} for {value}");
        }
    });
}

#[test]
fn a_sum_over_many_paths_has_the_histogram_of_one_path() {
    crate::support::in_own_process(|| {
        let mut random = fastrand::Rng::with_seed(9);
        for call in 0..60_000 {
            let spent = random.u64(..1 << 20);
            time!(A, key = call % 2000, advance(spent));
            time!(B, advance(spent));
        }
        let profile = take();
        assert_eq!(profile.section(A).histogram, profile.section(B).histogram);
    });
}
