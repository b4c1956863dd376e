//! How much longer a token takes while it is recorded: `cargo bench --features timing`.
//!
//! Two processes differ by far more than the effect. So one process decodes pairs of tokens, and
//! records one of each pair, chosen at random.

#![allow(dead_code, reason = "the modules are the program's, which uses more of them")]

#[path = "../src/download.rs"]
mod download;
#[path = "../src/model.rs"]
mod model;

use std::time::Instant;

use anyhow::Result;
use candle_core::{Device, quantized::GgmlDType};
use phasetime::{Config, profile_sections, time};

use crate::model::Gpt2;

#[profile_sections]
enum Phase {
    Download,
    Decode,
}

const SEQUENCES: usize = 10;
const PAIRS_A_SEQUENCE: usize = 100;

fn main() -> Result<()> {
    phasetime::configure(Config::new().out("none"));
    let mut slowdowns = Device::Cpu.with_context(slowdowns)?;
    slowdowns.sort_by(f64::total_cmp);
    // The median's rank is binomial, with a standard deviation of half the root of the count.
    let (middle, reach) = (slowdowns.len() / 2, (0.98 * (slowdowns.len() as f64).sqrt()) as usize);
    let [low, median, high] =
        [middle - reach, middle, middle + reach].map(|at| slowdowns[at] * 100.0);
    println!(
        "{} pairs: median {median:+.2}%, 95% interval {low:+.2}% to {high:+.2}%",
        slowdowns.len()
    );
    Ok(())
}

fn slowdowns() -> Result<Vec<f64>> {
    let folder = download::folder("distilbert/distilgpt2")?;
    let mut slowdowns = Vec::new();
    for _ in 0..SEQUENCES {
        let mut model = Gpt2::load(&folder, GgmlDType::F32)?;
        for _ in 0..PAIRS_A_SEQUENCE {
            let (mut seconds, first) = ([0.0; 2], fastrand::bool());
            for is_recorded in [first, !first] {
                phasetime::set_enabled(is_recorded);
                let start = Instant::now();
                let step = phasetime::step();
                time!(Phase::Decode, items = 1, model.forward(&[fastrand::u32(..1000)])?);
                drop(step);
                seconds[usize::from(is_recorded)] = start.elapsed().as_secs_f64();
            }
            slowdowns.push(seconds[1] / seconds[0] - 1.0);
        }
    }
    let recorded = phasetime::snapshot().section(Phase::Decode).calls;
    anyhow::ensure!(recorded == slowdowns.len() as u64, "{recorded} tokens were recorded");
    Ok(slowdowns)
}
