//! The slowdown of one whole program.

use crate::subject::{beside, cargo_in, command, repository, run_once};
use crate::{heading, median_and_interval, row, verdict};

const PAIRS: usize = 101;

pub fn run() {
    let text = repository().join("LICENSE-APACHE").display().to_string();
    let mut builds = [("train-off", ""), ("train-on", "timing")].map(|(name, features)| {
        cargo_in(
            repository(),
            &["build", "--release", "--example", "train", "--features", features],
        );
        std::fs::copy(beside("examples/train"), beside(name)).expect("it was built");
        command(name, &[&text, "--steps", "400"])
    });
    let slowdowns: Vec<_> = (0..PAIRS)
        .map(|pair| {
            let mut wall = [0.0; 2];
            // The builds take turns to go first, so that neither gains from its place.
            for at in [pair % 2, 1 - pair % 2] {
                wall[at] = run_once(&mut builds[at])["wall"];
            }
            (wall[1] / wall[0] - 1.0) * 100.0
        })
        .collect();
    let [slowdown, low, high] = median_and_interval(slowdowns);
    heading(&["Whole program", "Median slowdown", "95% interval", "Target"]);
    row(&[
        "`train`, `timing` against off",
        &format!("{slowdown:+.2}%"),
        &format!("{low:+.2}% to {high:+.2}%"),
        &verdict("0.5%", slowdown < 0.5),
    ]);
}
