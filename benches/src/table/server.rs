//! The throughput of the axum example, with profiling off, with `timing`, and under two peers.
//!
//! The four servers stay up and take short turns under load, so that they meet the same noise.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use phasetime_benches::{median, usage};

use crate::subject::{beside, cargo_with_target, command, repository};
use crate::{heading, median_and_interval, row, verdict};

/// Where a process's code and data happen to lie in memory changes its speed, so each server is
/// started afresh this many times.
const STARTS: usize = 20;
const TURNS: usize = 15;
/// A turn ends before the example's slow customer comes, whose time would only hide the cost.
const REQUESTS: u32 = 4000;
/// Most requests are waiting for the database, so it takes this many connections to leave one
/// worker no idle time, in which a profiler's cost could hide.
const CONNECTIONS: &str = "512";

/// What a copy of the example has in place of phasetime.
struct Peer {
    name: &'static str,
    dependencies: &'static str,
    attribute: &'static str,
    set_up: &'static str,
}

const PEERS: [Peer; 2] = [
    Peer {
        name: "tracing",
        dependencies: r#"tracing = "0.1"
tracing-subscriber = { version = "0.3", default-features = false, features = ["registry", "std"] }"#,
        attribute: "#[tracing::instrument(skip_all)]",
        set_up: r#"#[path = "busy_time.rs"] mod busy_time; busy_time::install();"#,
    },
    Peer {
        name: "hotpath",
        dependencies: r#"hotpath = { version = "0.30", features = ["hotpath"] }"#,
        attribute: "#[hotpath::measure]",
        set_up: r#"let _report = hotpath::HotpathGuardBuilder::new("main").build();"#,
    },
];

impl Peer {
    fn copy_of(&self, example: &Path) -> PathBuf {
        let folder = beside("../generated").join(format!("server-{}", self.name));
        fs::create_dir_all(folder.join("src")).expect("the target folder is writable");
        let write = |file, text: &str| fs::write(folder.join(file), text).expect("writable");
        let copy = |file, changes: &[(&str, &str)]| {
            let mut text = fs::read_to_string(example.join(file)).expect("the example has it");
            for (ours, theirs) in changes {
                assert!(text.contains(ours), "the example's {file} no longer has {ours}");
                text = text.replace(ours, theirs);
            }
            write(file, &text);
        };
        let runtime = format!("{:?}", repository().join("runtime"));
        let dependencies = format!("[dependencies]\n{}", self.dependencies);
        copy(
            "Cargo.toml",
            &[
                ("\"../../runtime\"", &runtime),
                ("[dependencies]", &dependencies),
                ("harness = false", "path = \"src/load.rs\""),
            ],
        );
        copy("Cargo.lock", &[]);
        copy("src/load.rs", &[]);
        let attribute = format!("{} // ", self.attribute);
        copy(
            "src/app.rs",
            &[("#[timed(", &attribute), ("use std::fmt", "#![allow(unused)]\nuse std::fmt")],
        );
        let main = "fn main() -> Result<()> {";
        copy("src/main.rs", &[(main, &format!("{main} {}", self.set_up))]);
        write("src/busy_time.rs", include_str!("../busy_time.rs"));
        folder
    }
}

/// Returns the name of the program.
fn build(name: &str, folder: &Path, features: &str) -> String {
    // Where a hot loop happens to lie would otherwise outweigh what is measured.
    let aligned = r#"build.rustflags = ["-Cllvm-args=-align-all-functions=6", "-Cllvm-args=-align-loops=64"]"#;
    let target = beside("../generated/server-target");
    let arguments = ["build", "--release", "--features", features, "--config", aligned];
    cargo_with_target(folder, &target, &arguments);
    let program = format!("server-{name}");
    fs::copy(target.join("release/server"), beside(&program)).expect("it was built");
    program
}

struct Server {
    process: Child,
    port: String,
}

impl Server {
    fn start(program: &str) -> Self {
        let mut command = command(program, &["serve"]);
        command.env("TOKIO_WORKER_THREADS", "1").stdout(Stdio::piped());
        let mut server = Self { process: command.spawn().expect("it starts"), port: String::new() };
        let (stdout, mut line) = (server.process.stdout.as_mut().expect("piped"), String::new());
        BufReader::new(stdout).read_line(&mut line).expect("text");
        server.port = line.trim().rsplit_once(':').expect("an address").1.to_owned();
        server.turn();
        server
    }

    /// The CPU time of all its threads so far. It is always zero except on Linux.
    fn cpu_ns(&self) -> f64 {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.id()));
        let of_thread = |thread: fs::DirEntry| -> Option<f64> {
            fs::read_to_string(thread.path().join("schedstat"))
                .ok()?
                .split(' ')
                .next()?
                .parse()
                .ok()
        };
        threads.into_iter().flatten().flatten().filter_map(of_thread).sum()
    }

    /// The requests a second, and the server's CPU microseconds for each.
    fn turn(&self) -> [f64; 2] {
        let (before_ns, requests) = (self.cpu_ns(), REQUESTS.to_string());
        let load =
            usage::run(&mut command("server-off", &["load", &self.port, &requests, CONNECTIONS]));
        let rate = load.stdout.split(' ').next().and_then(|rate| rate.parse().ok());
        [rate.expect("a rate"), (self.cpu_ns() - before_ns) / 1e3 / f64::from(REQUESTS)]
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub fn run() {
    let example = repository().join("examples/server");
    let mut programs = vec![build("off", &example, ""), build("timing", &example, "timing")];
    programs.extend(PEERS.iter().map(|peer| build(peer.name, &peer.copy_of(&example), "")));

    let mut rounds = Vec::new();
    for _ in 0..STARTS {
        let servers = Vec::from_iter(programs.iter().map(|program| Server::start(program)));
        for _ in 0..TURNS {
            let (mut order, mut round) = ([0, 1, 2, 3], [[0.0; 2]; 4]);
            fastrand::shuffle(&mut order);
            order.into_iter().for_each(|at| round[at] = servers[at].turn());
            rounds.push(round);
        }
    }

    heading(&[
        "Server",
        "Requests a second",
        "Against off",
        "95% interval",
        "CPU us a request",
        "Added",
        "Target",
    ]);
    let names = ["Off", "**phasetime, `timing`**", "`tracing` with a busy-time layer", "hotpath"];
    for (at, name) in names.into_iter().enumerate() {
        let each = |figure: fn([f64; 2], [f64; 2]) -> f64| {
            Vec::from_iter(rounds.iter().map(|round| figure(round[at], round[0])))
        };
        let [change, low, high] =
            median_and_interval(each(|own, off| (own[0] / off[0] - 1.0) * 100.0));
        let unless_off = |cell: String| if at == 0 { String::new() } else { cell };
        row(&[
            name.to_owned(),
            format!("{:.0}", median(each(|own, _| own[0]))),
            unless_off(format!("{change:+.2}%")),
            unless_off(format!("{low:+.2}% to {high:+.2}%")),
            format!("{:.1}", median(each(|own, _| own[1]))),
            unless_off(format!("{:.2}", median(each(|own, off| own[1] - off[1])))),
            match at {
                1 if (low..high).contains(&-2.0) => "within 2%: **undecided**".to_owned(),
                1 => verdict("within 2%", change > -2.0),
                _ => String::new(),
            },
        ]);
    }
}
