//! Samples on Linux: each thread has a timer on its own CPU clock, which sends it SIGURG.
//!
//! That signal is ignored by default, so a stray one ends no process, and SIGPROF stays free for
//! other profilers. The kernel sends it as the thread returns to its own code, so it interrupts no call.

#[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
mod births;
mod clocks;
#[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
mod closing;
mod debug_info;
mod handler;
mod images;
#[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
mod next;
mod symbols;
mod timers;
mod unloaded;

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::SeqCst};

use phasetime_report::model::Obstacle;

pub use clocks::period_ns;
pub use symbols::Symbols;
pub use timers::enrol_this_thread;

use super::Sink;
use crate::os::{background, field, is_in_library};

pub const SIGNAL: libc::c_int = libc::SIGURG;

/// The number of the current round, or zero while no samples are taken. A round lasts from a start
/// of sampling to its stop. A new number tells a thread that what it remembers is out of date.
static ROUND: AtomicU64 = AtomicU64::new(0);
static ROUNDS: AtomicU64 = AtomicU64::new(0);
/// Whether samples are wanted, even if an obstacle keeps them from being taken.
static IS_WANTED: AtomicBool = AtomicBool::new(false);
/// The program's CPU time in the opposite state of `IS_WANTED`. All the rest of its CPU time was
/// spent in the present state.
static OTHER_CPU_NS: AtomicU64 = AtomicU64::new(0);
/// The time of the scheduler ticks that samples stand for.
static SAMPLED_NS: AtomicU64 = AtomicU64::new(0);
/// The CPU time of exited threads that no sample stands for yet.
static LEFT_OVER_NS: AtomicU64 = AtomicU64::new(0);

const OBSTACLES: [Obstacle; 5] = [
    Obstacle::SignalsOff,
    Obstacle::InLibrary,
    Obstacle::OldKernel,
    Obstacle::SignalTaken,
    Obstacle::NoTimer,
];
/// A bit for each of the `OBSTACLES` that has been met.
static OBSTACLES_MET: AtomicU8 = AtomicU8::new(0);

fn note_obstacle(obstacle: Obstacle) {
    let position = OBSTACLES.iter().position(|&known| known == obstacle);
    OBSTACLES_MET.fetch_or(position.map_or(0, |position| 1 << position), SeqCst);
}

pub fn obstacles() -> Vec<Obstacle> {
    if ROUND.load(SeqCst) != 0 && !handler::is_installed() {
        note_obstacle(Obstacle::SignalTaken);
    }
    let met = OBSTACLES_MET.load(SeqCst);
    (0..OBSTACLES.len()).filter(|at| met & 1 << at != 0).map(|at| OBSTACLES[at]).collect()
}

/// Samples every thread from now on. `signals_setting` is `PHASETIME_SIGNALS`, if it is given.
///
/// Calls of this and of `stop` must not overlap.
pub fn start(sink: Sink, signals_setting: Option<bool>) {
    set_wanted(true);
    let obstacle = match signals_setting {
        Some(false) => Some(Obstacle::SignalsOff),
        None if is_in_library() => Some(Obstacle::InLibrary),
        None if !timers::never_interrupt_system_calls() => Some(Obstacle::OldKernel),
        _ => (!handler::install(sink)).then_some(Obstacle::SignalTaken),
    };
    if let Some(obstacle) = obstacle {
        note_obstacle(obstacle);
        end_round();
    } else if ROUND.load(SeqCst) == 0 {
        #[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
        {
            births::link();
            closing::link();
        }
        OBSTACLES_MET.store(0, SeqCst);
        timers::prepare();
        begin_round();
        enrol_other_threads();
    }
}

pub fn stop() {
    set_wanted(false);
    end_round();
}

/// Makes way for the program, which is about to set its own action for the signal.
#[cfg(target_env = "gnu")]
pub fn give_way() {
    if ROUND.load(SeqCst) != 0 {
        note_obstacle(Obstacle::SignalTaken);
        end_round();
    }
}

#[cfg(target_env = "gnu")]
pub use handler::is_ours;

/// A forked child has no timers, and its CPU clock starts from zero. This neither allocates nor locks.
pub fn restart_in_child() {
    OTHER_CPU_NS.store(0, SeqCst);
    SAMPLED_NS.store(0, SeqCst);
    LEFT_OVER_NS.store(0, SeqCst);
    timers::forget_all();
    if ROUND.load(SeqCst) != 0 {
        begin_round();
    }
}

fn begin_round() {
    ROUND.store(ROUNDS.fetch_add(1, SeqCst) + 1, SeqCst);
    enrol_this_thread();
}

/// Deletes the timers. The handler stays installed, since a signal may be on its way.
fn end_round() {
    if ROUND.swap(0, SeqCst) != 0 {
        timers::delete_all();
    }
}

/// Gives timers to the threads that were started before this round.
fn enrol_other_threads() {
    for entry in std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten() {
        let Some(id) = entry.file_name().to_str().and_then(|id| id.parse().ok()) else { continue };
        // A thread's name is in the file, and need not be UTF-8.
        let status = std::fs::read(entry.path().join("status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let blocked = field(&status, "SigBlk").and_then(|mask| u64::from_str_radix(mask, 16).ok());
        if blocked.is_some_and(|mask| mask & 1 << (SIGNAL - 1) == 0) {
            timers::enrol_other_thread(id);
        }
    }
}

fn set_wanted(is_wanted: bool) {
    if IS_WANTED.load(SeqCst) != is_wanted {
        OTHER_CPU_NS.store(program_cpu_ns().saturating_sub(OTHER_CPU_NS.load(SeqCst)), SeqCst);
        IS_WANTED.store(is_wanted, SeqCst);
    }
}

/// The CPU time that no sample stands for although samples were wanted: the scheduler ticks that
/// led to no sample, and what exited threads left. It falls when a later sample takes over the
/// latter.
pub fn unsampled_ns() -> i64 {
    let other = OTHER_CPU_NS.load(SeqCst);
    let watched =
        if IS_WANTED.load(SeqCst) { program_cpu_ns().saturating_sub(other) } else { other };
    (watched + LEFT_OVER_NS.load(SeqCst)) as i64 - SAMPLED_NS.load(SeqCst) as i64
}

fn program_cpu_ns() -> u64 {
    let reporter = background::is_running().then(background::cpu_ns).flatten();
    clocks::read(clocks::PROCESS).saturating_sub(reporter.unwrap_or(0))
}
