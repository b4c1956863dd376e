//! Threads, their exits, and work attached across them.

use std::cell::RefCell;
use std::sync::Barrier;
use std::thread;

use phasetime::{Context, Guard, context, count, enter, scope, take, time};
use rayon::prelude::*;

use crate::support::{advance, advance_here, ns, recording};
use crate::{Event, Phase::*, assert_tree, figures};

fn on_thread(name: &str, work: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(work).unwrap().join().unwrap();
}

#[test]
fn exited_threads_keep_their_own_figures() {
    recording(|| {
        on_thread("first", || [1001, 1003].into_iter().for_each(|spent| time!(A, advance(spent))));
        on_thread("second", || time!(A, advance(1002)));
        let profile = take();
        let by_thread = profile.query().section(A).by_thread();
        let of = |name: &str| (by_thread[name].calls, by_thread[name].min, by_thread[name].max);
        assert_eq!([of("first"), of("second")], [(2, ns(1001), ns(1003)), (1, ns(1002), ns(1002))]);
    });
}

#[test]
fn two_thousand_live_threads_are_all_read() {
    recording(|| {
        let (entered, read) = (Barrier::new(2001), Barrier::new(2001));
        let work = || {
            time!(A, advance_here(3));
            scope!(B);
            entered.wait();
            read.wait();
        };
        thread::scope(|threads| {
            let spawn = |_| {
                thread::Builder::new().stack_size(256 << 10).spawn_scoped(threads, work).unwrap()
            };
            let all: Vec<_> = (0..2000).map(spawn).collect();
            entered.wait();
            let profile = take();
            read.wait();
            assert_eq!(
                (figures(&profile, A), profile.section(B).open_calls),
                ((2000, 6000, 6000), 2000)
            );
            all.into_iter().for_each(|thread| thread.join().unwrap());
        });
        let profile = take();
        assert_eq!((profile.section(B).calls, profile.threads.len()), (2000, 257));
        assert_eq!(profile.threads.iter().map(|thread| thread.count).sum::<u64>(), 2000);
    });
}

#[test]
fn sections_and_guards_in_thread_local_destructors_count() {
    struct Late(Option<Guard>);
    impl Drop for Late {
        fn drop(&mut self) {
            advance(5);
            self.0.take();
            time!(B, advance(2));
            count!(Event::Hit);
        }
    }
    thread_local! {
        static BEFORE: RefCell<Late> = const { RefCell::new(Late(None)) };
        static AFTER: RefCell<Late> = const { RefCell::new(Late(None)) };
    }
    recording(|| {
        on_thread("only in a destructor", || BEFORE.with(|_| ()));
        on_thread("holds a guard", || {
            BEFORE.with(|_| ());
            (0..3).for_each(|_| time!(A, advance(12)));
            AFTER.with(|_| ());
            BEFORE.with_borrow_mut(|late| late.0 = Some(enter!(A)));
        });
        let profile = take();
        assert_eq!((profile.section(A).calls, profile.section(A).open_calls), (4, 0));
        assert_eq!(
            (figures(&profile, B), profile.counter(Event::Hit), profile.threads.len()),
            ((3, 6, 6), 3, 2)
        );
    });
}

#[test]
fn attached_work_is_under_its_context_even_after_that_has_ended() {
    recording(|| {
        let parent = thread::spawn(|| time!(A, time!(B, key = 1, context()))).join().unwrap();
        on_thread("worker", move || {
            let _in = parent.attach();
            time!(C, advance(5));
        });
        assert_tree(&take(), &[("a", 1, 0, 0), ("a/b[1]", 1, 0, 0), ("a/b[1]/c", 1, 5, 5)]);
    });
}

#[test]
fn a_job_on_a_waiting_thread_is_neither_recursion_nor_its_self_time() {
    recording(|| {
        let parent = time!(D, context());
        time!(A, {
            advance(1);
            let attached = parent.attach();
            advance(10);
            time!(A, advance(100));
            drop(attached);
            time!(B, advance(1000));
        });
        let profile = take();
        assert_tree(
            &profile,
            &[("a", 1, 1111, 1), ("a/b", 1, 1000, 1000), ("d", 1, 0, 0), ("d/a", 1, 100, 100)],
        );
        assert_eq!(figures(&profile, A), (2, 1211, 101));
    });
}

fn pool() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap()
}

#[test]
fn rayon_jobs_with_nested_joins_keep_their_paths() {
    fn leaf(parent: Context) {
        let _in = parent.attach();
        time!(C, (advance_here(7), thread::yield_now()));
    }
    recording(|| {
        let parent = time!(A, context());
        pool().install(|| {
            (0..500).into_par_iter().for_each(|_| {
                let _in = parent.attach();
                scope!(B);
                advance_here(3);
                let job = context();
                rayon::join(|| rayon::join(|| leaf(job), || leaf(job)), || leaf(job));
            });
        });
        let rows: Vec<_> = crate::tree(&take())
            .into_iter()
            .map(|(name, calls, _, own)| (name, calls, own))
            .collect();
        assert_eq!(
            rows,
            [("a".into(), 1, 0), ("a/b".into(), 500, 1500), ("a/b/c".into(), 1500, 10_500)]
        );
    });
}

#[test]
fn parallel_recursion_keeps_a_small_tree() {
    fn split(parent: Context, depth: u32) {
        let _in = parent.attach();
        scope!(A);
        advance_here(1);
        thread::yield_now();
        let here = context();
        if depth > 0 {
            rayon::join(|| split(here, depth - 1), || split(here, depth - 1));
        }
    }
    recording(|| {
        pool().install(|| split(context(), 10));
        let profile = take();
        assert_eq!((profile.section(A).calls, profile.section(A).self_time), (2047, ns(2047)));
        assert!(profile.paths.len() <= 2);
    });
}

#[test]
fn threads_share_interned_names_and_take_no_place_by_interning() {
    recording(|| {
        let names = || Vec::from_iter((0..300).map(|at| phasetime::intern(&format!("name {at}"))));
        let addresses =
            |names: &[&str]| Vec::from_iter(names.iter().map(|name| name.as_ptr().addr()));
        let threads = Vec::from_iter((0..300).map(|_| std::thread::spawn(names)));
        let all = Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()));
        assert!(all.iter().all(|names| addresses(names) == addresses(&all[0])));
        assert!(all[0].iter().enumerate().all(|(at, name)| **name == format!("name {at}")));

        let worker = std::thread::Builder::new().name("worker".into());
        worker.spawn(|| time!(A, advance(1))).unwrap().join().unwrap();
        assert_eq!(Vec::from_iter(take().threads.iter().map(|thread| &*thread.name)), ["worker"]);
    });
}
