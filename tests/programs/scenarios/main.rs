//! Small programs that the tests run as processes. The first argument picks one.

mod memory;

use std::hint::black_box;
use std::sync::mpsc;
use std::time::Duration;

use phasetime::{Config, count, profile_counters, profile_sections, scope, time};

#[profile_sections]
enum Phase {
    Forward,
    #[section(label = "attn.qkv")]
    Qkv,
    #[section(gate = "deep")]
    StateCopy,
    Allocate,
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

#[cfg(unix)]
fn fork_beside_a_reader() {
    steps(10);
    time!(Phase::Allocate, ());
    keep_busy(|| drop(phasetime::snapshot()));
    for _ in 0..20 {
        let mut status = 1;
        // SAFETY: the child only records and exits, which the C library's allocator allows.
        match unsafe { libc::fork() } {
            0 => return steps(1),
            child => {
                // SAFETY: the call writes one integer.
                unsafe { libc::waitpid(child, &mut status, 0) };
                assert_eq!(status, 0);
                println!("{child}");
            }
        }
    }
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "nothing" => phasetime::metadata("model", "tiny"),
        "steps" => {
            steps(10);
            println!("done");
        }
        "starts-late" => {
            std::thread::sleep(Duration::from_millis(50));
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
        "waits-for-a-report" => {
            scope!(Phase::Forward);
            while !std::fs::exists("out.json").unwrap() {
                std::thread::sleep(Duration::from_millis(2));
            }
            std::process::abort();
        }
        "exits" => {
            scope!(Phase::Forward);
            time!(Phase::Qkv, std::thread::sleep(Duration::from_millis(5)));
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
