//! The cost of one call, beside other profilers.

use crate::subject::{Figures, command, interleave};
use crate::{cores, heading, is_intel, row, verdict};

/// The program, the subject, what it is, and whether it keeps statistics.
pub const PROFILERS: &[(&str, &str, &str, bool)] = &[
    ("calls", "exact", "**phasetime, exact**", true),
    ("calls", "sampled", "**phasetime, sampled**", true),
    ("tracy", "tracy", "tracy-client, no viewer (events, not statistics)", false),
    ("peers", "fastrace", "fastrace (events, summed by a reporter)", false),
    ("peers", "puffin", "puffin (events, not statistics)", false),
    ("peers", "by-hand", "By hand: `Instant` and two `fetch_add`", true),
    ("peers", "coarse-prof", "coarse-prof", true),
    ("peers", "metered", "metered (2 threads at most)", true),
    ("peers", "hotpath", "hotpath", true),
    ("peers", "tracing", "`tracing` with a busy-time layer", true),
];

/// metered spins on one lock, and on 16 threads it does not finish in a useful time.
fn threads_for(subject: &str, threads: usize) -> usize {
    if subject == "metered" { threads.min(2) } else { threads }
}

pub fn run() {
    let cores = cores::count();
    let mut counts = vec![1, 2.min(cores), cores];
    counts.dedup();
    let runs = PROFILERS.iter().flat_map(|&(program, subject, ..)| {
        counts.iter().map(move |&threads| {
            let mut command = command(program, &[subject]);
            command.arg(format!("threads={}", threads_for(subject, threads)));
            // The pauses between batches make a sampled section time every call of its first million or
            // so. It therefore gets as many calls on each of many threads as it does on one.
            command.args((subject == "sampled" && threads > 1).then_some("batches=100"));
            command
        })
    });
    let results = interleave(runs.collect());
    let results: Vec<&[Figures]> = results.chunks(counts.len()).collect();

    let threads = counts
        .iter()
        .map(|count| format!("ns, {count} thread{}", if *count == 1 { "" } else { "s" }));
    let columns: Vec<_> = ["Profiler".into()]
        .into_iter()
        .chain(threads)
        .chain(["Process CPU, ns a call".into(), "Peak MB".into()])
        .collect();
    heading(&columns.iter().map(String::as_str).collect::<Vec<_>>());
    let by_threads = |name: &str, runs: &[Figures], figure: &str| -> Vec<String> {
        [name.to_owned()]
            .into_iter()
            .chain(runs.iter().map(|run| format!("{:.1}", run[figure])))
            .collect()
    };
    row(&[by_threads("Floor", results[0], "floor"), vec![String::new(); 2]].concat());
    for ((_, _, name, _), runs) in PROFILERS.iter().zip(&results) {
        let cpu_ns = runs[0]["cpu"] * 1e9 / runs[0]["calls"] - runs[0]["baseline"];
        row(&[
            by_threads(name, runs, "added"),
            vec![format!("{cpu_ns:.0}"), format!("{:.0}", runs[0]["megabytes"])],
        ]
        .concat());
    }

    let cheapest = |statistics_only: bool| {
        let peers =
            PROFILERS.iter().zip(&results).skip(2).filter(|(peer, _)| peer.3 || !statistics_only);
        peers.map(|(_, runs)| runs[0]["x_floor"]).fold(f64::MAX, f64::min)
    };
    let (exact, sampled) = (results[0][0]["x_floor"], results[1][0]["x_floor"]);
    let lead = if is_intel() { 2.2 } else { 2.7 };
    heading(&["Ratio", "Result", "Target"]);
    let ratio =
        |name: &str, result: f64, target| row(&[name.to_owned(), format!("{result:.2}x"), target]);
    ratio(
        "Cheapest peer with statistics / exact",
        cheapest(true) / exact,
        verdict(format!("{lead}x"), cheapest(true) / exact >= lead),
    );
    ratio(
        "Cheapest peer / sampled",
        cheapest(false) / sampled,
        verdict("15x", cheapest(false) / sampled >= 15.0),
    );
}
