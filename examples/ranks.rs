//! A job of four processes in lockstep, one of which has a slow disk. `docs/guides/ranks.md`
//! follows it.
//!
//! ```sh
//! PHASETIME_OUT='ranks/{rank}.json' cargo run --release --example ranks --features timing
//! ```
//!
//! So that it needs no MPI, the program is its own launcher, and the ranks talk through pipes.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use phasetime::{profile_sections, timed};

const RANKS: u64 = 4;
const STEPS: u64 = 50;

#[profile_sections]
enum Phase {
    Load,
    Compute,
    AllReduce,
}

/// Stands in for reading a batch. Rank 2 has the slow disk.
#[timed(Phase::Load)]
fn load(rank: u64) -> Vec<u64> {
    std::thread::sleep(Duration::from_millis(if rank == 2 { 40 } else { 10 }));
    let mut random = fastrand::Rng::with_seed(rank);
    (0..50_000).map(|_| random.u64(..1 << 32)).collect()
}

#[timed(Phase::Compute)]
fn compute(mut batch: Vec<u64>) -> u64 {
    batch.sort();
    batch[batch.len() / 2]
}

/// Gives the sum of every rank's value, and so waits until the last rank has sent its own.
#[timed(Phase::AllReduce)]
fn all_reduce(value: u64) -> io::Result<u64> {
    send(io::stdout(), value)?;
    receive(io::stdin())
}

fn run_rank(rank: u64) -> io::Result<()> {
    for _ in 0..STEPS {
        let _step = phasetime::step();
        all_reduce(compute(load(rank)))?;
    }
    Ok(())
}

/// Starts the ranks with the variables that `torchrun` would set, and adds up their values.
fn launch() -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env("WORLD_SIZE", RANKS.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let start = |rank: u64| command.env("RANK", rank.to_string()).spawn();
    let mut ranks = (0..RANKS).map(start).collect::<io::Result<Vec<_>>>()?;
    for _ in 0..STEPS {
        let outputs = ranks.iter_mut().flat_map(|rank| &mut rank.stdout);
        let sum = outputs.map(receive).sum::<io::Result<u64>>()?;
        ranks.iter().flat_map(|rank| &rank.stdin).try_for_each(|input| send(input, sum))?;
    }
    ranks.iter_mut().try_for_each(|rank| rank.wait().map(drop))
}

fn send(mut pipe: impl Write, value: u64) -> io::Result<()> {
    pipe.write_all(&value.to_le_bytes())?;
    pipe.flush()
}

fn receive(mut pipe: impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    pipe.read_exact(&mut bytes)?;
    Ok(u64::from_le_bytes(bytes))
}

fn main() -> io::Result<()> {
    match std::env::var("RANK").ok().and_then(|rank| rank.parse().ok()) {
        Some(rank) => run_rank(rank),
        None => launch(),
    }
}
