//! Functions that use a known amount of CPU time.

use std::hint::black_box;

pub fn thread_cpu_us() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as u64 * 1_000_000 + time.tv_nsec as u64 / 1000
}

/// Repeats some work of about 50 us until the thread has used this much more CPU time.
pub fn for_us(us: u64, work: fn()) {
    let end = thread_cpu_us() + us;
    while thread_cpu_us() < end {
        work();
    }
}

/// As `for_us`, but it seldom reads the clock. On a crowded machine each reading can end the thread's
/// turn between two ticks, which leaves few samples.
pub fn for_ms(ms: u64, work: fn()) {
    let end = thread_cpu_us() + ms * 1000;
    while thread_cpu_us() < end {
        (0..200).for_each(|_| work());
    }
}

// Each has a constant of its own, so that the compiler cannot merge them.
#[inline(never)]
pub fn alpha() {
    black_box((0..30_000).fold(black_box(1u64), |sum, n| sum.rotate_left(5).wrapping_mul(3) ^ n));
}

#[inline(never)]
pub fn beta() {
    black_box((0..30_000).fold(black_box(1u64), |sum, n| sum.rotate_left(7).wrapping_mul(3) ^ n));
}

#[inline(never)]
pub fn outer() {
    black_box(inlined(black_box(1)));
}

/// All of its instructions come from the standard library, which is inlined into it in turn.
#[inline(always)]
fn inlined(seed: u64) -> u64 {
    (0..30_000).fold(seed, |sum, n| sum.rotate_left(9).wrapping_mul(n).swap_bytes())
}
