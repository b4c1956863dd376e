//! Measures single calls, each after other work has swept the processor's caches.

use std::hint::black_box;
use std::sync::atomic::{Ordering::SeqCst, fence};

use crate::{floor, plain, print, read_counter, seconds};

/// All the sweeps of one function together write about this many bytes.
const BYTES_IN_ALL: usize = 11 << 30;
const MOST_ROUNDS: usize = 10_000;
const ROUNDS_PER_FRAME: usize = 60;
/// A call that takes this long has lost its core.
const PREEMPTED_NS: f64 = 100_000.0;

type Function<'a> = &'a dyn Fn(u64) -> u64;

/// Prints the mean that the floor and `timed` add to one call after `bytes` have been written.
///
/// It is a mean because a profiler may do extra work in a few of its calls.
pub fn measure(bytes: usize, frame: &dyn Fn(&mut dyn FnMut()), timed: Function) {
    let mut lines = vec![[1u8; 64]; bytes / 64];
    let mut run = |function: Function| {
        lines.iter_mut().for_each(|line| line[0] = line[0].wrapping_add(1));
        black_box(&mut lines);
        ticks_of(function)
    };
    let functions: [Function; 3] = [&plain, &floor, timed];
    let frames = (BYTES_IN_ALL / bytes).min(MOST_ROUNDS).div_ceil(ROUNDS_PER_FRAME);
    // The first calls set the profiler up, which is not what is being measured.
    frame(&mut || (0..3).for_each(|_| _ = run(timed)));
    let (mut rounds, start) = (Vec::new(), read_counter());
    let elapsed = seconds(|| {
        for _ in 0..frames {
            frame(&mut || {
                rounds.extend((0..ROUNDS_PER_FRAME).map(|_| functions.map(&mut run)));
            });
        }
    });
    let ns_per_tick = elapsed * 1e9 / (read_counter() - start) as f64;
    let ns = |at: usize| rounds.iter().map(move |round| round[at] as f64 * ns_per_tick);
    let mean = |at: usize| {
        let whole: Vec<_> = ns(at).filter(|&ns| ns < PREEMPTED_NS).collect();
        whole.iter().sum::<f64>() / whole.len() as f64
    };
    print("floor", mean(1) - mean(0));
    print("added", mean(2) - mean(0));
    print("calls", rounds.len() as f64 + 3.0);
}

/// The fences keep the sweep's stores out of the time, and the call's own stores in it.
#[inline(never)]
fn ticks_of(function: Function) -> u64 {
    let settled_reading = || {
        fence(SeqCst);
        wait_for_earlier_instructions();
        let ticks = read_counter();
        wait_for_earlier_instructions();
        ticks
    };
    let start = settled_reading();
    black_box(function(start));
    settled_reading() - start
}

#[inline(always)]
fn wait_for_earlier_instructions() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: `lfence` is part of SSE2, which x86-64 includes.
    unsafe {
        std::arch::x86_64::_mm_lfence()
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: `isb` is unprivileged and only orders instructions.
    unsafe {
        std::arch::asm!("isb", options(nostack))
    };
}
