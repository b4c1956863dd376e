//! Measuring what this machine can attain.

use std::{
    hint::black_box,
    sync::Barrier,
    thread,
    time::{Duration, Instant},
};

/// The sides of the square matrices tried. Each thread multiplies its own.
const SIDES: [usize; 3] = [192, 480, 960];

/// Each measurement is the best of this many rounds, since interference only ever slows one.
const ROUNDS: u32 = 4;

/// Single-precision FLOP/s over all `threads`, at the best size, in about `time`.
pub fn flops_per_second(threads: usize, time: Duration) -> f64 {
    let time = time / SIDES.len() as u32;
    let rate_at = |side: usize| {
        best_rate(threads, time, || {
            let (a, b) = (vec![0.5; side * side], vec![0.25; side * side]);
            let mut product = vec![0.0; side * side];
            move || {
                multiply(side, &a, &b, black_box(&mut product));
                2 * side.pow(3)
            }
        })
    };
    SIDES[1..].iter().fold(rate_at(SIDES[0]), |best, &side| {
        let is_quick_enough = (2 * side.pow(3)) as f64 * threads as f64 / best < time.as_secs_f64();
        if is_quick_enough { best.max(rate_at(side)) } else { best }
    })
}

/// Bytes read and written a second over all `threads`, which stream through `memory` bytes.
pub fn bytes_per_second(threads: usize, memory: usize, time: Duration) -> f64 {
    let length = memory / threads / 2 / size_of::<f32>();
    best_rate(threads, time, || {
        let (x, mut y) = (vec![0.5f32; length], vec![0.25f32; length]);
        // Updating in place makes the traffic known: a plain copy may or may not read its target.
        move || {
            black_box(&mut y).iter_mut().zip(&x).for_each(|(y, x)| *y += x);
            3 * size_of_val(&x[..])
        }
    })
}

/// Runs a kernel on every thread at once. `prepare` makes it, and it returns the work it did.
fn best_rate<Kernel: FnMut() -> usize>(
    threads: usize,
    time: Duration,
    prepare: impl Fn() -> Kernel + Sync,
) -> f64 {
    let barrier = Barrier::new(threads);
    let rounds = || {
        let mut kernel = prepare();
        [(); ROUNDS as usize].map(|()| {
            barrier.wait();
            let start = Instant::now();
            let mut work = kernel() as f64;
            while start.elapsed() < time / ROUNDS {
                work += kernel() as f64;
            }
            (work, start, Instant::now())
        })
    };
    let by_thread: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(rounds)).collect();
        workers.into_iter().map(|worker| worker.join().expect("kernels do not panic")).collect()
    });
    // All threads' work is divided by one span of time. Summing each thread's own rate would count
    // a shared core twice.
    let rate_in = |round: usize| {
        let shares = by_thread.iter().map(|rounds| rounds[round]);
        let (work, start, end) = shares.reduce(|a, b| (a.0 + b.0, a.1.min(b.1), a.2.max(b.2)))?;
        Some(work / (end - start).as_secs_f64())
    };
    (0..ROUNDS as usize).filter_map(rate_in).fold(0.0, f64::max)
}

#[expect(unsafe_code)]
fn multiply(side: usize, a: &[f32], b: &[f32], product: &mut [f32]) {
    assert!([a.len(), b.len(), product.len()] == [side * side; 3]);
    let (a, b, product, row) = (a.as_ptr(), b.as_ptr(), product.as_mut_ptr(), side as isize);
    // SAFETY: each slice holds `side` rows of `side` elements, which is all that these strides
    // reach, and `product` is borrowed exclusively.
    unsafe {
        matrixmultiply::sgemm(side, side, side, 1.0, a, row, 1, b, row, 1, 0.0, product, row, 1)
    }
}
