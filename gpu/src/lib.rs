//! Device time for phasetime, from wgpu timestamps and CUDA events.
//!
//! A host timer around an asynchronous launch measures the launch. The timers here put marks
//! around the work on the device's own timeline, read them back later without waiting, and file
//! each interval under the section and step that launched it.
//!
//! | Feature | Timer |
//! |---|---|
//! | `wgpu` | `wgpu::QueueTimer`, for a queue of wgpu 31 |
//! | `wgpu-30` | `wgpu_30::QueueTimer`, for a queue of wgpu 30 |
//! | `cupti` | `cupti::start()`, for all CUDA work of the process, with no launch wrapped |
//! | `cuda` | `cuda::StreamTimer`, for a stream of cudarc |
//!
//! Without phasetime's feature `timing` or `on-demand`, they only pass the work on.
// With one back end or none, some of what the two share has no user.
#![cfg_attr(not(all(feature = "wgpu", feature = "cuda", feature = "cupti")), allow(dead_code))]

mod batch;
#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(feature = "cupti")]
pub mod cupti;
mod lane;
mod options;
mod pool;
#[cfg(any(feature = "wgpu", feature = "wgpu-30"))]
mod reply;
mod sink;
#[cfg(any(feature = "wgpu", feature = "wgpu-30"))]
mod ticks;
#[cfg(feature = "wgpu")]
#[path = "wgpu/v31.rs"]
pub mod wgpu;
#[cfg(feature = "wgpu-30")]
#[path = "wgpu/v30.rs"]
pub mod wgpu_30;
mod wrapping;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use options::Options;

/// The sections that the timers record by themselves.
#[phasetime::profile_sections]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpu {
    /// The host hands work to a device.
    #[section(label = "gpu.submit", category = "submit")]
    Submit,
    /// The host waits for a device.
    #[section(label = "gpu.wait", category = "wait")]
    Wait,
    /// Device work without a name: a pass or phase whose parts cannot be timed, or kernels past a limit.
    #[section(label = "gpu.work")]
    Work,
}

/// How long the last readings are waited for, so that a hung device cannot keep a process alive.
const PATIENCE: Duration = Duration::from_secs(10);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Shares a timer's state. `process::exit` runs no destructors, so it calls `close` instead.
fn closed_at_exit<T: Send + Sync + 'static>(state: T, close: fn(&T)) -> Arc<T> {
    let state = Arc::new(state);
    let weak = Arc::downgrade(&state);
    phasetime::at_exit(move || weak.upgrade().iter().for_each(|state| close(state)));
    state
}

#[cfg(all(doctest, feature = "wgpu"))]
#[doc = include_str!("../../docs/gpu.md")]
struct Manual;

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../../docs/cuda.md")]
struct CudaManual;
