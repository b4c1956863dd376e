//! Programs that the tests run as processes of their own. Each is an ignored test of this binary.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
    time::Duration,
};

use phasetime::{
    Clock, Config, TimedExt, Timeline, count, profile_counters, profile_sections, record, scope,
    time, timed,
};

use crate::support::{advance, now};

const MS: u64 = 1_000_000;

#[profile_sections]
pub enum Phase {
    Main,
    Forward,
    #[section(category = "gemm")]
    Layer,
    #[section(label = "a \"quoted\" \\ label; with | signs")]
    Awkward,
    Even,
    Odd,
    #[section(sampled)]
    Tiny,
    Fetch,
    Upload,
    Request,
    Unused,
}

#[profile_counters]
pub enum Event {
    Token,
}

/// A command that runs one of the programs below, with none of the caller's settings.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "--nocapture", &format!("programs::{program}")]);
    for (name, _) in
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PHASETIME"))
    {
        command.env_remove(name);
    }
    command.env("FORMATS_PROGRAM", program);
    command
}

/// False under a plain `--include-ignored`, where a program would disturb the tests or never end.
fn is_wanted() -> bool {
    env::var_os("FORMATS_PROGRAM").is_some()
}

fn train(steps: u64) {
    phasetime::configure(Config::new().clock(Clock::Custom(now)));
    phasetime::metadata("note", "</script>\n\x1b[31m=1+1");
    for _ in 0..steps {
        let _step = phasetime::step();
        scope!(Phase::Forward);
        for layer in 0..3u64 {
            time!(Phase::Layer, key = layer, flops = 1000, advance((layer + 1) * MS));
        }
        time!(Phase::Awkward, key = "line\nbreak \x1b[0m", advance(MS));
        record!(Phase::Upload, Duration::from_millis(2));
        count!(Event::Token, 32);
    }
}

#[test]
#[ignore = "a program for other tests"]
fn trainer() {
    if is_wanted() {
        train(10);
    }
}

#[test]
#[ignore = "a program for other tests"]
fn prints_around_a_save() {
    if is_wanted() {
        train(1);
        println!("before the profile");
        phasetime::snapshot().save("/dev/stdout").unwrap();
        println!("after the profile");
    }
}

#[timed(Phase::Even)]
fn even(n: u32) -> bool {
    n == 0 || odd(n - 1)
}

#[timed(Phase::Odd, key = n % 3)]
fn odd(n: u32) -> bool {
    n != 0 && even(n - 1)
}

/// Saves a window after each round of every kind of recording, on the real clock.
#[test]
#[ignore = "a program for other tests"]
fn everything() {
    if !is_wanted() {
        return;
    }
    scope!(Phase::Main);
    let (mut device, parent) =
        (Timeline::new("gpu", "timestamps", Duration::ZERO), phasetime::context());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for round in 0..6u64 {
        let step = phasetime::step();
        even(if round == 2 { 600 } else { 7 });
        (0..3000 >> round).for_each(|n| time!(Phase::Tiny, drop(std::hint::black_box(vec![n]))));
        let fetch = || tokio::time::sleep(Duration::from_millis(2)).timed(Phase::Fetch);
        runtime.block_on(async {
            fetch().await;
            let _ = tokio::time::timeout(Duration::ZERO, fetch()).await;
        });
        record!(Phase::Upload, calls = 4, Duration::from_micros(80));
        device.record([(
            phasetime::launch!(Phase::Layer, key = "gemm"),
            round * MS..round * MS + 500,
        )]);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _in = parent.attach();
                time!(Phase::Layer, key = ("kernel", [round, 2]), count!(Event::Token));
            });
            scope!(Phase::Forward);
            phasetime::take().save(format!("window{round}.json")).unwrap();
        });
        drop(step);
        if round == 3 {
            phasetime::reset();
        }
    }
}

/// Serves its metrics on loopback, after `REQUESTS` requests of `MILLISECONDS` each. It calls
/// `take()` before every answer.
#[test]
#[ignore = "a program for other tests"]
fn server() {
    if !is_wanted() {
        return;
    }
    train(2);
    let setting = |name: &str| env::var(name).unwrap().parse::<u64>().unwrap();
    for _ in 0..setting("REQUESTS") {
        time!(Phase::Request, advance(setting("MILLISECONDS") * MS));
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    println!("address={}", listener.local_addr().unwrap());
    for mut stream in listener.incoming().flatten() {
        BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .count();
        count!(Event::Token, if phasetime::take().counter(Event::Token) > 1 { 1 } else { 2 });
        let head = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n";
        let _ = write!(stream, "{head}{}", phasetime::prometheus());
    }
}
