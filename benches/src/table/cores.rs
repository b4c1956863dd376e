//! How the cost of each operation grows when every core does it at once.

use crate::subject::{Figures, command, interleave};
use crate::{heading, row, verdict};

/// It shares nothing, so it shows what the machine alone does to ordinary code on all its cores.
const CONTROL: &str = "control";

const OPERATIONS: [(&str, &str); 7] = [
    (CONTROL, "Hashing a text, without phasetime"),
    ("exact", "A section"),
    ("step", "`step()`"),
    ("as-step", "`as_step()`"),
    ("attach", "`attach()`"),
    ("intern", "`intern`"),
    ("thread", "A thread with one section"),
];

pub fn count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// An operation's cost in multiples of its floor. That of a thread is a thread with no section.
fn cost(subject: &str, figures: &Figures) -> f64 {
    match subject {
        "thread" => 1.0 + figures["added"] / figures["plain"],
        _ => figures["added"] / figures["floor"],
    }
}

pub fn run() {
    let (threads, many) = (format!("threads={}", count()), format!("{} threads", count()));
    // One thread runs the long batches of several, whose median holds more of any periodic work.
    let settings: [&[&str]; 3] = [&["batches=100"], &[&threads], &[&threads, "reader=1"]];
    let runs = OPERATIONS.iter().flat_map(|&(subject, _)| {
        settings.map(|setting| command("calls", &[&[subject], setting].concat()))
    });
    let results = interleave(runs.collect());
    heading(&[
        "Operation, x floor",
        "1 thread",
        &many,
        "With a reader",
        "Worst / 1 thread",
        "Target",
    ]);
    for ((subject, name), runs) in OPERATIONS.iter().zip(results.chunks(settings.len())) {
        let [one, all, read] = [0, 1, 2].map(|at| cost(subject, &runs[at]));
        let growth = all.max(read) / one;
        let [one, all, read, worst] = [one, all, read, growth].map(|ratio| format!("{ratio:.2}"));
        let target = if *subject == CONTROL { String::new() } else { verdict(1.1, growth <= 1.1) };
        row(&[name.to_string(), one, all, read, worst, target]);
    }
}
