//! What annotations do to a future's size and to whether it is `Send`.

use std::future::ready;
use std::hint::black_box;

use phasetime::{count, enter, record, scope, time, timed};

#[phasetime::profile_sections]
enum Phase {
    Work,
}

#[phasetime::profile_counters]
enum Event {
    Seen,
}

/// Tells whether `T` is `Send`: method lookup prefers the inherent `is_send`, if its bound holds.
struct Probe<T>(T);

impl<T: Send> Probe<T> {
    fn is_send(&self) -> bool {
        true
    }
}

trait NotSend {
    fn is_send(&self) -> bool {
        false
    }
}

impl<T> NotSend for Probe<T> {}

#[test]
fn a_scope_across_an_await_is_not_send_in_any_build() {
    async fn across() {
        scope!(Phase::Work);
        ready(()).await;
    }
    async fn guard_across() {
        let guard = enter!(Phase::Work);
        ready(()).await;
        guard.finish();
    }
    async fn hidden_in_time() {
        macro_rules! wait {
            () => {
                ready(()).await
            };
        }
        time!(Phase::Work, wait!());
    }
    #[timed(Phase::Work)]
    async fn before() {
        {
            scope!(Phase::Work);
        }
        time!(Phase::Work, black_box("a").len());
        let guard = enter!(Phase::Work);
        guard.finish();
        ready(()).await;
    }
    assert!(!Probe(across()).is_send());
    assert!(!Probe(guard_across()).is_send());
    assert!(!Probe(hidden_in_time()).is_send());
    assert!(Probe(before()).is_send());
}

#[test]
fn futures_grow_only_with_the_feature_on() {
    /// Its options borrow values that the plain version does not keep across the `.await`.
    #[timed(Phase::Work, key = page.len())]
    async fn annotated(page: [u8; 512], names: Vec<String>) -> u8 {
        let table = [page[0]; 256];
        scope!(Phase::Work, items = table.len() as u64);
        count!(Event::Seen, table.len() as u64);
        record!(Phase::Work, key = table.len(), std::time::Duration::ZERO);
        let first = time!(Phase::Work, items = names.len() as u64, table[0]);
        drop(names);
        ready(first).await
    }
    async fn plain(page: [u8; 512], names: Vec<String>) -> u8 {
        let table = [page[0]; 256];
        let first = table[0];
        drop(names);
        ready(first).await
    }
    let annotated = size_of_val(&annotated([0; 512], Vec::new()));
    let plain = size_of_val(&plain([0; 512], Vec::new()));
    assert_eq!(annotated == plain, !phasetime::COMPILED_IN, "{annotated} against {plain}");
}
