//! The cost of one call after other work has swept the caches, and the report's estimate of it.

use crate::peers::PROFILERS;
use crate::subject::{Figures, command, interleave};
use crate::{heading, row, verdict};

const SWEEPS: [(&str, usize); 3] = [("64 kB", 64 << 10), ("2 MB", 2 << 20), ("64 MB", 64 << 20)];

pub fn run() {
    let exact = PROFILERS[0];
    let unsplit = (exact.0, exact.1, "**phasetime, exact**, with `PHASETIME_SPLIT=off`", true);
    let profilers = [&[exact, unsplit], &PROFILERS[2..]].concat();
    let runs = profilers.iter().flat_map(|profiler @ &(program, subject, ..)| {
        SWEEPS.map(|(_, bytes)| {
            let mut command = command(program, &[subject, &format!("sweep={bytes}")]);
            command.env("PHASETIME_SPLIT", if *profiler == unsplit { "off" } else { "on" });
            command
        })
    });
    let results = interleave(runs.collect());
    let results: Vec<&[Figures]> = results.chunks(SWEEPS.len()).collect();
    let by_sweep = |name: &str, cell: &dyn Fn(usize) -> String| {
        row(&[name.to_owned(), cell(0), cell(1), cell(2)]);
    };

    heading(&["Mean ns added, after a sweep of", SWEEPS[0].0, SWEEPS[1].0, SWEEPS[2].0]);
    for ((_, _, name, _), runs) in profilers.iter().zip(&results) {
        by_sweep(name, &|at| format!("{:.0}", runs[at]["added"]));
    }
    let best_peer =
        |at: usize| results[2..].iter().map(|runs| runs[at]["added"]).fold(f64::MAX, f64::min);
    for (name, ours) in
        [("Cheapest peer / exact", results[0]), ("The same, without the split", results[1])]
    {
        by_sweep(name, &|at| {
            let lead = best_peer(at) / ours[at]["added"];
            format!("{lead:.2}x; {}", verdict("2.5x", lead >= 2.5))
        });
    }
    by_sweep("The report's estimate / exact", &|at| {
        let run = &results[0][at];
        let ratio = run["estimated_overhead"] / run["calls"] / run["added"];
        format!("{ratio:.2}x; {}", verdict("within 2x", (0.5..=2.0).contains(&ratio)))
    });
}
