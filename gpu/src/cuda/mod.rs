//! Device time for CUDA through cudarc, from events.
//!
//! ```no_run
//! use cudarc::driver::CudaContext;
//! use phasetime::launch;
//! use phasetime_gpu::cuda::StreamTimer;
//!
//! #[phasetime::profile_sections]
//! enum Op { Upload }
//!
//! let stream = CudaContext::new(0)?.default_stream();
//! let timer = StreamTimer::new(&stream);
//! let input = vec![0_f32; 1 << 20];
//! let on_device = timer.time(launch!(Op::Upload, bytes = 4 << 20), || stream.clone_htod(&input))?;
//! timer.synchronize()?;
//! # Ok::<(), cudarc::driver::DriverError>(())
//! ```

mod driver;
mod events;
mod graph;
mod lanes;
mod stream_lane;

use std::fmt;
use std::sync::Arc;

use cudarc::driver::{CudaStream, DriverError};
use phasetime::{COMPILED_IN, Launch};

pub use graph::Graph;

use crate::wrapping::{cupti_runs, wrap};
use crate::{Gpu, Options};
use lanes::Lanes;
use stream_lane::{Begun, StreamLane};

/// Times the work on one stream. Clones share it.
///
/// Results are picked up as they arrive, without waiting. The last ones are waited for when the
/// timer is dropped or the process exits.
///
/// It is safe to use while any stream is captured. Work that goes into a graph is timed only if
/// [`capture`](Self::capture) makes the graph; else time the graph's launch as a whole.
///
/// After `cupti::start()` it records no events. CUPTI then measures the work, and files what
/// [`time`](Self::time) wraps under the name that it was given.
#[derive(Clone)]
pub struct StreamTimer {
    stream: Arc<CudaStream>,
    lanes: Option<Lanes>,
}

impl StreamTimer {
    /// A timer with the default [`Options`].
    pub fn new(stream: &Arc<CudaStream>) -> Self {
        Self::with_options(stream, Options::new())
    }

    /// A timer for a stream. It makes no driver call until there is work to time.
    ///
    /// The per-thread default stream is reported as one stream for each thread that uses it.
    pub fn with_options(stream: &Arc<CudaStream>, options: Options) -> Self {
        Self { stream: Arc::clone(stream), lanes: COMPILED_IN.then(|| Lanes::new(stream, options)) }
    }

    /// The lane of the stream that the calling thread's work goes to.
    #[inline]
    fn lane(&self) -> Option<Arc<StreamLane>> {
        self.lanes.as_ref().filter(|_| COMPILED_IN)?.here()
    }

    /// The same, if new work is to be timed with events.
    #[inline]
    fn timing_lane(&self) -> Option<Arc<StreamLane>> {
        (COMPILED_IN && !cupti_runs()).then(|| self.lane())?
    }

    /// Times the kernels or copies that `body` puts on the stream, and gives its value. The host's
    /// time is recorded as [`Gpu::Submit`].
    #[inline]
    pub fn time<R>(&self, launch: Launch, body: impl FnOnce() -> R) -> R {
        self.sequence().time(launch, body)
    }

    /// Times all that is put on the stream until the guard is dropped, such as a whole phase.
    #[inline]
    pub fn start(&self, launch: Launch) -> Interval<'_> {
        let begun = self.timing_lane().and_then(|lane| lane.begin(launch, false, None));
        Interval { timer: self, begun }
    }

    /// Starts a run of launches with no other work between them, which need fewer events.
    #[inline]
    pub fn sequence(&self) -> Sequence<'_> {
        Sequence { timer: self, last_lane: None }
    }

    /// Waits for the stream, as [`Gpu::Wait`]. Its intervals are then in the profile.
    pub fn synchronize(&self) -> Result<(), DriverError> {
        let status = on_host(Gpu::Wait, || self.stream.synchronize());
        self.lanes.iter().filter(|_| COMPILED_IN).for_each(Lanes::collect);
        status
    }
}

/// Times a call of the driver, unless CUPTI does.
#[inline]
fn on_host<R>(section: Gpu, call: impl FnOnce() -> R) -> R {
    let _timed = (COMPILED_IN && !cupti_runs()).then(|| phasetime::enter!(section));
    call()
}

/// Launches that follow one another on a stream, from [`StreamTimer::sequence`].
///
/// While the stream is busy, the event that ends one starts the next. Anything else that is put on
/// the stream between two of them may therefore count as part of the second.
#[must_use]
pub struct Sequence<'a> {
    timer: &'a StreamTimer,
    /// The address of the lane that timed the last launch, if one did.
    last_lane: Option<usize>,
}

impl Sequence<'_> {
    /// Like [`StreamTimer::time`].
    #[inline]
    pub fn time<R>(&mut self, launch: Launch, body: impl FnOnce() -> R) -> R {
        if COMPILED_IN && cupti_runs() {
            return wrap(launch, body);
        }
        let Some(lane) = self.timer.lane() else { return body() };
        let (address, mut submit) = (Arc::as_ptr(&lane).addr(), None);
        let begun = lane.begin(launch, self.last_lane == Some(address), Some(&mut submit));
        self.last_lane = begun.is_some().then_some(address);
        let _interval = Interval { timer: self.timer, begun };
        body()
    }
}

/// An interval from [`StreamTimer::start`]. On the per-thread default stream, it is lost if another
/// thread ends it.
#[must_use = "the interval ends when the guard is dropped"]
pub struct Interval<'a> {
    timer: &'a StreamTimer,
    begun: Option<Begun>,
}

impl Interval<'_> {
    /// Ends the interval.
    #[inline]
    pub fn finish(self) {}
}

impl Drop for Interval<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(begun) = self.begun.take() {
            let is_here = self.timer.lane().is_some_and(|lane| Arc::ptr_eq(&lane, &begun.lane));
            begun.end(is_here);
        }
    }
}

macro_rules! opaque_debug {
    ($($name:ty),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque_debug!(StreamTimer, Sequence<'_>, Interval<'_>);
