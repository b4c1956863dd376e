//! The slowdown of one whole program.

use phasetime_benches::median;

use crate::subject::{beside, cargo_in, command, repository, run_once};
use crate::{heading, row, verdict};

const PAIRS: usize = 31;

pub fn run() {
    let text = repository().join("LICENSE-APACHE").display().to_string();
    let mut builds = [("train-off", ""), ("train-on", "timing")].map(|(name, features)| {
        cargo_in(
            repository(),
            &["build", "--release", "--example", "train", "--features", features],
        );
        std::fs::copy(beside("examples/train"), beside(name)).expect("it was built");
        command(name, &[&text, "--steps", "500"])
    });
    let mut slowdowns: Vec<_> = (0..PAIRS)
        .map(|_| {
            let [off, on] = builds.each_mut().map(|build| run_once(build)["wall"]);
            (on / off - 1.0) * 100.0
        })
        .collect();
    slowdowns.sort_by(f64::total_cmp);
    let quartiles = format!("{:+.2}% to {:+.2}%", slowdowns[PAIRS / 4], slowdowns[PAIRS * 3 / 4]);
    let slowdown = median(slowdowns);
    heading(&["Whole program", "Median slowdown", "Quartiles", "Target"]);
    row(&[
        "`train`, `timing` against off",
        &format!("{slowdown:+.2}%"),
        &quartiles,
        &verdict("1%", slowdown < 1.0),
    ]);
}
