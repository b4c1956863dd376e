//! Past the cap on paths, rows fold and per-section figures stay right.

use phasetime::{Key, count, record, scope, take, time};

use crate::support::{advance, in_own_process, ns};
use crate::{Event, Phase::*, figures};

#[test]
fn new_keys_fold_into_one_row_that_keeps_its_children() {
    in_own_process(|| {
        for key in 0..100_000 {
            scope!(A, key = key);
            advance(1);
            time!(B, advance(2));
            record!(C, ns(5));
            count!(Event::Hit);
        }
        let profile = take();
        assert_eq!(figures(&profile, A), (100_000, 300_000, 100_000));
        assert_eq!(figures(&profile, B), (100_000, 200_000, 200_000));
        assert_eq!(
            (profile.section(C).external.total, profile.counter(Event::Hit)),
            (ns(500_000), 100_000)
        );
        let folded = profile.query().section(A).key(Key::Other).stats().calls;
        assert_eq!(folded, 100_000 - 15_000, "each key takes four of the 60,000 places");
        assert_eq!(profile.query().section(B).under_key(A, Key::Other).stats().calls, folded);
        assert!(profile.to_string().contains("other keys"));
    });
}

#[test]
fn a_thread_gets_its_full_share_of_paths_after_another_used_them_up() {
    in_own_process(|| {
        for first in [0, 1_000_000] {
            let run = move || (first..first + 55_000).for_each(|key| time!(A, key = key, ()));
            std::thread::spawn(run).join().unwrap();
            assert_eq!(take().query().section(A).key(Key::Other).stats().calls, 0);
        }
    });
}
