//! A rayon pipeline: rows of an image are rendered and compressed on all cores.
//!
//! ```sh
//! cargo run --release --example pipeline --features timing
//! ```

use phasetime::{context, profile_sections, timed};
use rayon::prelude::*;

const SIDE: usize = 512;

#[profile_sections]
enum Phase {
    Frame,
    Row,
    /// Tiny and very hot, so every call is counted and only some are timed.
    #[section(sampled)]
    Pixel,
    Compress,
}

#[timed(Phase::Pixel)]
fn pixel(real: f64, imaginary: f64) -> u8 {
    let orbit = std::iter::successors(Some((0.0, 0.0)), |&(x, y): &(f64, f64)| {
        (x * x + y * y < 4.0).then_some((x * x - y * y + real, 2.0 * x * y + imaginary))
    });
    orbit.take(100).count() as u8
}

#[timed(Phase::Row, items = SIDE as u64)]
fn render_row(row: usize, zoom: f64) -> Vec<u8> {
    let position = |at: usize| (at as f64 / SIDE as f64 - 0.5) * 3.0 / zoom;
    (0..SIDE).map(|column| pixel(position(column) - 0.75, position(row))).collect()
}

#[timed(Phase::Compress, bytes = row.len() as u64)]
fn run_lengths(row: &[u8]) -> Vec<(u8, usize)> {
    row.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect()
}

#[timed(Phase::Frame)]
fn frame(zoom: f64) -> usize {
    let parent = context();
    let row = |row| {
        // Puts this job under `frame`, whichever thread runs it.
        let _in = parent.attach();
        run_lengths(&render_row(row, zoom)).len()
    };
    (0..SIDE).into_par_iter().map(row).sum()
}

fn main() {
    let mut runs = 0;
    for zoom in 1..=20 {
        let _step = phasetime::step();
        runs += frame(f64::from(zoom).sqrt());
    }
    println!("{runs} runs of equal pixels");
}
