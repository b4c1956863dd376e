//! The cost of a call through each of phasetime's interfaces.

use std::alloc::{GlobalAlloc, Layout, System};
use std::future::Future;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::hint::black_box;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use phasetime::{
    Clock, Config, CountingAllocator, Section, Stopwatch, TimedExt, count, enter, intern,
    profile_counters, profile_sections, record, scope, switch, time, timed,
};
use phasetime_benches::{
    between_reads, floor, measure, measure_against, measure_batches, measure_sized, option, plain,
    print, repeat, subject, tiny,
};
use seq_macro::seq;

#[profile_sections]
enum Phase {
    Leaf,
    #[section(sampled)]
    Sampled,
}

#[profile_counters]
enum Event {
    Hit,
}

seq!(N in 0..4 { #[profile_sections] enum Few { #(S~N,)* } });
seq!(N in 0..64 { #[profile_sections] enum Many { #(S~N,)* } });
seq!(N in 0..1000 { #[profile_sections] enum Thousand { #(S~N,)* } });

/// Measures a function that is never inlined, with this body.
macro_rules! subject {
    (|$x:ident| $body:expr) => {{
        #[inline(never)]
        fn function($x: u64) -> u64 {
            $body
        }
        measure(function)
    }};
}

#[inline(never)]
#[timed(Phase::Leaf)]
fn exact(x: u64) -> u64 {
    tiny(x)
}

#[inline(never)]
#[timed]
fn bare(x: u64) -> u64 {
    tiny(x)
}

#[inline(never)]
#[timed(Phase::Sampled)]
fn sampled(x: u64) -> u64 {
    tiny(x)
}

/// Makes the guard around it need a second exit, for unwinding.
#[inline(always)]
fn may_panic(x: u64) -> u64 {
    assert!(x != u64::MAX);
    tiny(x)
}

/// Visits `items` in turn. The plain and floor loops walk them too, so the walk is not a cost.
fn cycle<T: Sync>(items: &[T], timed: impl Fn(&T, u64) -> u64 + Sync) {
    #[inline(always)]
    fn walk<T>(items: &[T], next: &AtomicUsize, calls: u64, function: impl Fn(&T, u64) -> u64) {
        let mut rest = items[next.fetch_add(calls as usize, Relaxed) % items.len()..].iter();
        for call in 0..calls {
            if rest.len() == 0 {
                rest = items.iter();
            }
            black_box(rest.next().map(|item| function(black_box(item), call)));
        }
    }
    let next = [const { AtomicUsize::new(0) }; 3];
    measure_against(
        |calls| walk(items, &next[0], calls, |_, x| plain(x)),
        |calls| walk(items, &next[1], calls, |_, x| floor(x)),
        |calls| walk(items, &next[2], calls, &timed),
    );
}

fn siblings<S: Section + Sync>() {
    #[inline(never)]
    #[timed(*section)]
    fn function<S: Section>(section: &S, x: u64) -> u64 {
        tiny(x)
    }
    cycle(S::ALL, function);
}

fn keys<K: phasetime::IntoKey + Sync>(keys: impl IntoIterator<Item = K>) {
    #[inline(never)]
    #[timed(Phase::Leaf, key = *key)]
    fn function<K: phasetime::IntoKey>(key: &K, x: u64) -> u64 {
        tiny(x)
    }
    cycle(&keys.into_iter().collect::<Vec<_>>(), function);
}

/// Eight functions that call one another, each doing the tiny work and wrapped by `$around`.
macro_rules! nest {
    (|$section:ident, $work:ident| $around:expr) => {{
        seq!(N in 0..8 {
            #(
                #[inline(never)]
                fn level~N(x: u64, inner: impl Fn(u64) -> u64) -> u64 {
                    let ($section, $work) = (Many::S~N, || tiny(inner(x)));
                    $around
                }
            )*
        });
        let inner = |x| level4(x, |x| level5(x, |x| level6(x, |x| level7(x, |x| x))));
        move |calls: u64| repeat(calls / 8, |x| level0(x, |x| level1(x, |x| level2(x, |x| level3(x, inner)))))
    }};
}

/// Sums eight cache lines from all over a buffer that outgrows the second-level cache, under one of
/// 64 sections.
fn with_cache_pressure() {
    let buffer: Vec<u64> = (0..1 << 19).collect();
    #[inline(never)]
    fn gather(buffer: &[u64]) -> u64 {
        let start = fastrand::u64(..);
        (0..8).map(|line| buffer[(tiny(start ^ line) >> 20) as usize % (1 << 19)]).sum()
    }
    measure_against(
        |calls| repeat(calls, |_| gather(&buffer)),
        |calls| repeat(calls, |_| between_reads(|| gather(&buffer))),
        |calls| repeat(calls, |x| time!(Many::ALL[x as usize % 64], gather(&buffer))),
    );
}

fn phases(calls: u64) {
    let mut phase = enter!(Few::S0);
    for x in 0..calls / 4 {
        seq!(N in 0..4 {
            switch!(phase, Few::S~N);
            black_box(plain(x));
        });
    }
}

#[inline(always)]
fn drive(future: impl Future<Output = u64>) -> u64 {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
    }
}

async fn polled<const TIMES: u32>(x: u64) -> u64 {
    let mut polls = 0;
    std::future::poll_fn(|_| {
        polls += 1;
        if black_box(polls) == TIMES { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    tiny(x)
}

fn futures<P, T>(plain: impl Fn(u64) -> P + Sync, timed: impl Fn(u64) -> T + Sync)
where
    P: Future<Output = u64>,
    T: Future<Output = u64>,
{
    #[inline(never)]
    fn run<F: Future<Output = u64>>(make: impl Fn(u64) -> F, x: u64) -> u64 {
        drive(make(x))
    }
    let baseline = |x| run(&plain, x);
    measure_against(
        |calls| repeat(calls, baseline),
        |calls| repeat(calls, |x| between_reads(|| baseline(x))),
        |calls| repeat(calls, |x| run(&timed, x)),
    );
}

async fn ready(x: u64) -> u64 {
    tiny(x)
}

#[timed(Phase::Leaf)]
async fn timed_ready(x: u64) -> u64 {
    tiny(x)
}

fn allocations() {
    #[inline(never)]
    fn churn(allocator: &impl GlobalAlloc, x: u64) -> u64 {
        let layout = Layout::new::<[u64; 8]>();
        // SAFETY: the layout is not empty, and the block goes back to its allocator with it.
        unsafe { allocator.dealloc(black_box(allocator.alloc(layout)), layout) };
        x
    }
    scope!(Phase::Leaf);
    measure_against(
        |calls| repeat(calls, |x| churn(&System, x)),
        |calls| repeat(calls, |x| between_reads(|| churn(&System, x))),
        |calls| repeat(calls, |x| churn(&CountingAllocator::new(System), x)),
    );
}

fn attachments() {
    let elsewhere = std::thread::spawn(|| time!(Few::S0, time!(Few::S1, phasetime::context())));
    let parent = elsewhere.join().expect("no panic");
    measure(|x| {
        let _in = parent.attach();
        plain(x)
    });
}

/// What a step adds to 8 sections in it. Of 2,048 paths, the steps take turns at so many `groups` of 8.
fn steps_of_8_paths(groups: u64) {
    #[inline(never)]
    fn sections(group: u64) -> u64 {
        (0..8)
            .map(|at| time!(Phase::Leaf, key = 8 * group + at, tiny(at)))
            .fold(0, u64::wrapping_add)
    }
    let in_step = |group| {
        let _step = phasetime::step();
        sections(group)
    };
    repeat(256, in_step);
    // Sections outside steps have other nodes, which may fare better or worse in the caches. So the
    // sections to compare with are in a step too, one for the whole batch.
    let in_one_step = |calls, work: &dyn Fn(u64) -> u64| {
        let _step = phasetime::step();
        repeat(calls, |x| work(x % groups));
    };
    measure_sized(
        50,
        8192,
        |calls| in_one_step(calls, &sections),
        |calls| in_one_step(calls, &|group| between_reads(|| sections(group))),
        |calls| repeat(calls, |x| in_step(x % groups)),
    );
}

/// What one section adds to the whole life of a thread.
fn thread_starts() {
    let threads = |function: fn(u64) -> u64| {
        move |calls| {
            repeat(calls, |x| std::thread::spawn(move || function(x)).join().expect("no panic"))
        }
    };
    measure_sized(30, 40, threads(plain), threads(floor), threads(exact));
}

fn configured(config: Config, function: fn(u64) -> u64) {
    phasetime::configure(config);
    measure(function);
}

fn main() {
    phasetime::configure(Config::new().out("none"));
    if let Some(period_ms) = option("reader") {
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(Duration::from_millis(period_ms as u64));
                black_box(phasetime::snapshot());
            }
        });
    }
    if option("sweep").is_some() {
        // The clock's rate is settled once, after 10 ms. Like any other set-up, that must be in neither the
        // cost nor the estimate.
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(15) {
            exact(0);
        }
        phasetime::reset();
    }
    let names = |count| (0..count).map(|at| intern(&format!("kernel_{at}")));
    let mut random = fastrand::Rng::with_seed(7);
    match subject().as_str() {
        "exact" => measure(exact),
        "bare" => measure(bare),
        "sampled" => measure(sampled),
        "scope" => subject!(|x| {
            scope!(Phase::Leaf);
            tiny(x)
        }),
        "time" => subject!(|x| time!(Phase::Leaf, tiny(x))),
        "enter" => subject!(|x| {
            let guard = enter!(Phase::Leaf);
            let result = tiny(x);
            guard.finish();
            result
        }),
        "switch" => measure_batches(phases),
        "siblings-4" => siblings::<Few>(),
        "siblings-64" => siblings::<Many>(),
        "siblings-1000" => siblings::<Thousand>(),
        "deep" => measure_against(
            nest!(|_section, work| work()),
            nest!(|_section, work| between_reads(work)),
            nest!(|section, work| time!(section, work())),
        ),
        "recursive" => time!(Phase::Leaf, time!(Phase::Leaf, measure(exact))),
        "cache" => with_cache_pressure(),
        "keys-16" => keys(0..16usize),
        "keys-1024" => keys(0..1024usize),
        "keys-10000" => keys(0..10_000usize),
        "keys-random" => keys((0..1024).map(|_| random.u64(..))),
        "keys-text" => keys(names(16)),
        "keys-shape" => keys((1..=16u64).map(|side| [64 * side, 768, 3072])),
        "keys-pair" => keys(names(16).zip(0..16u32)),
        "keys-folded" => keys(0..1_000_000u64),
        "intern" => subject!(|x| {
            black_box(intern(black_box("attention_kernel")));
            tiny(x)
        }),
        "work" => subject!(|x| time!(Phase::Leaf, flops = 2 * x, bytes = x, items = 1, tiny(x))),
        "sampled-work" => subject!(|x| time!(Phase::Sampled, flops = 2 * x, tiny(x))),
        "unwinding" => subject!(|x| time!(Phase::Leaf, may_panic(x))),
        "sampled-unwinding" => subject!(|x| time!(Phase::Sampled, may_panic(x))),
        "count" => subject!(|x| {
            count!(Event::Hit);
            tiny(x)
        }),
        "record" => subject!(|x| {
            record!(Phase::Leaf, Duration::from_nanos(1000 + x % 256));
            tiny(x)
        }),
        "stopwatch" => subject!(|x| {
            let (watch, result) = (Stopwatch::start(), tiny(x));
            record!(Phase::Leaf, watch.elapsed());
            result
        }),
        "step" => subject!(|x| {
            let _step = phasetime::step();
            tiny(x)
        }),
        "async" => futures(ready, timed_ready),
        "async-ext" => futures(ready, |x| ready(x).timed(Phase::Leaf)),
        "async-3" => futures(polled::<3>, |x| polled::<3>(x).timed(Phase::Leaf)),
        "as-step" => futures(ready, |x| ready(x).as_step()),
        "as-step-3" => futures(polled::<3>, |x| polled::<3>(x).as_step()),
        "step-8" => steps_of_8_paths(1),
        "step-8-changing" => steps_of_8_paths(256),
        "control" => subject!(|x| {
            black_box(
                BuildHasherDefault::<DefaultHasher>::new().hash_one(black_box("a short text")),
            );
            tiny(x)
        }),
        "thread" => thread_starts(),
        "attach" => attachments(),
        "allocator" => allocations(),
        "idle" => {
            phasetime::set_enabled(false);
            measure(exact);
        }
        "filtered" => {
            phasetime::configure(Config::new().filter("-leaf"));
            measure(exact);
        }
        "os-clock" => configured(Config::new().clock(Clock::Os), exact),
        "trace" => configured(Config::new().trace(true), exact),
        other => panic!("there is no subject {other}"),
    }
    let overhead_ns =
        phasetime::snapshot().records.iter().map(|record| record.figures.overhead_ns).sum::<u64>();
    print("estimated_overhead", overhead_ns as f64);
}
