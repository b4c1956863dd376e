//! Small programs that the tests run as processes. The first argument picks one.

mod memory;

use std::hint::black_box;
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};
use std::thread::sleep;
use std::time::Duration;

use phasetime::{Config, TimedExt, count, profile_counters, profile_sections, scope, time};

#[profile_sections]
enum Phase {
    Forward,
    #[section(label = "attn.qkv", category = "wait")]
    Qkv,
    #[section(gate = "deep")]
    StateCopy,
    Allocate,
    #[section(sampled)]
    Sampled,
}

#[profile_counters]
enum Event {
    Token,
}

fn steps(count: usize) {
    for _ in 0..count {
        let _step = phasetime::step();
        scope!(Phase::Forward);
        time!(Phase::Qkv, count!(Event::Token, 4));
        time!(Phase::StateCopy, ());
        // Some processors' counters tick only once a microsecond, and the phase must not read as empty.
        let start = std::time::Instant::now();
        while start.elapsed().as_micros() < 3 {}
    }
}

/// Starts a thread that records for ever, and returns once it is under way.
fn keep_busy(also: fn()) {
    let (sender, under_way) = mpsc::channel();
    std::thread::spawn(move || {
        loop {
            (0..1000).for_each(|_| time!(Phase::Qkv, ()));
            also();
            let _ = sender.send(());
        }
    });
    under_way.recv().unwrap();
}

/// The parent waits for the child, and prints its process id.
#[cfg(unix)]
fn is_child_of_fork() -> bool {
    // SAFETY: the children only record and exit, which the C library's allocator allows.
    let child = unsafe { libc::fork() };
    if child != 0 {
        // SAFETY: a null status is allowed.
        unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
        println!("{child}");
    }
    child == 0
}

#[cfg(unix)]
fn fork_beside_a_reader() {
    steps(10);
    time!(Phase::Allocate, ());
    keep_busy(|| drop(phasetime::snapshot()));
    if (0..20).any(|_| is_child_of_fork()) {
        steps(1);
    }
}

fn abort_once_written(file: &str) {
    scope!(Phase::Forward);
    time!(Phase::Qkv, ());
    for _ in 0..10_000 {
        // The first report may have been begun before the sections were.
        if std::fs::read_to_string(file).is_ok_and(|text| text.contains("open_calls")) {
            break;
        }
        sleep(Duration::from_millis(2));
    }
    std::process::abort();
}

/// In each of seven steps, a worker sends its answer before it detaches.
fn answer_before_detaching() {
    fn repeat(length: Duration, work: fn()) {
        let start = std::time::Instant::now();
        while start.elapsed() < length {
            work();
        }
    }
    /// Runs a future of two polls, of which the second is long. `first` is given the first to run.
    fn poll_twice(length: Duration, first: fn(&mut dyn FnMut())) {
        let mut has_yielded = false;
        let yields_once =
            std::future::poll_fn(|_| match std::mem::replace(&mut has_yielded, true) {
                true => Poll::Ready(length).map(sleep),
                false => Poll::Pending,
            });
        let mut future = std::pin::pin!(yields_once.timed(Phase::Allocate));
        let mut poll = || _ = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        first(&mut poll);
        poll();
    }
    let jobs: [fn(Duration); 7] = [
        |length| time!(Phase::Allocate, sleep(length)),
        |length| time!(Phase::Allocate, repeat(length, || time!(Phase::Qkv, ()))),
        |length| repeat(length, || (time!(Phase::Forward, ()), sleep(Duration::from_millis(3))).0),
        |length| time!(Phase::Sampled, sleep(length)),
        |length| poll_twice(length, |poll| poll()),
        |length| poll_twice(length, |poll| time!(Phase::Qkv, poll())),
        |length| {
            let other_job = phasetime::context();
            scope!(Phase::Allocate);
            let _in = other_job.attach();
            time!(Phase::Qkv, sleep(length));
        },
    ];
    let turn = std::sync::Barrier::new(2);
    for job in jobs {
        let (step, parent) = (phasetime::step(), phasetime::context());
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _in = parent.attach();
                // The last call is neither the shortest nor the longest, so it can end on the fast path.
                [10, 18, 14].map(Duration::from_millis).into_iter().for_each(job);
                let _ = [turn.wait(), turn.wait()];
            });
            turn.wait();
            step.finish();
            turn.wait();
        });
    }
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "nothing" => phasetime::metadata("model", "tiny"),
        "steps" => {
            steps(10);
            println!("done");
        }
        "answers-early" => answer_before_detaching(),
        "keys" => (0..3).for_each(|layer| time!(Phase::Qkv, key = layer, black_box(()))),
        "device" => {
            let mut queue = phasetime::Timeline::new("queue", "timestamps", Duration::ZERO);
            queue.record([(phasetime::launch!(Phase::Qkv), 0..5_000_000)]);
        }
        "starts-late" => {
            sleep(Duration::from_millis(50));
            steps(1);
        }
        "saves" => {
            steps(10);
            phasetime::take().save("taken.json").unwrap();
        }
        "enables-itself" => {
            phasetime::set_enabled(true);
            steps(10);
        }
        "configures" => {
            phasetime::configure(Config::new().filter("attn.*").skip(1));
            phasetime::configure(Config::new().out("own.json"));
            steps(10);
        }
        "changes-folder" => {
            phasetime::metadata("model", "tiny");
            steps(10);
            std::fs::create_dir("elsewhere")
                .and_then(|()| std::env::set_current_dir("elsewhere"))
                .unwrap();
            println!("{}", std::process::id());
        }
        "aborts" => {
            steps(10);
            std::process::abort();
        }
        "waits-for-a-report" => abort_once_written("out.json"),
        #[cfg(unix)]
        "forks-and-waits" => {
            steps(1);
            if is_child_of_fork() {
                abort_once_written(&format!("out.{}.json", std::process::id()));
            }
        }
        "exits" => {
            scope!(Phase::Forward);
            time!(Phase::Qkv, sleep(Duration::from_millis(5)));
            std::process::exit(3);
        }
        "panics" => time!(Phase::Forward, assert!(black_box(false))),
        "leaves-threads" => {
            keep_busy(|| ());
            keep_busy(|| std::mem::forget(std::io::stderr().lock()));
        }
        #[cfg(unix)]
        "closes-stderr" => {
            // SAFETY: nothing else in this program uses the descriptor.
            unsafe { libc::close(libc::STDERR_FILENO) };
            steps(10);
        }
        #[cfg(unix)]
        "forks" => fork_beside_a_reader(),
        other => memory::run(other),
    }
}
