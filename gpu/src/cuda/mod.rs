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

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cudarc::driver::{CudaStream, DriverError};
use phasetime::{COMPILED_IN, Guard, Launch};

pub use graph::Graph;

use crate::batch::Open;
use crate::lane::TimerLane;
use crate::{Gpu, Options, PATIENCE, closed_at_exit, lock};
use driver::Bound;
use events::Events;
use graph::Capture;

/// Times the work on one stream. Clones share it.
///
/// Results are picked up as they arrive, without waiting. The last ones are waited for when the
/// timer is dropped or the process exits.
///
/// It is safe to use while any stream is captured. Work that goes into a graph is timed only if
/// [`capture`](Self::capture) makes the graph; else time the graph's launch as a whole.
#[derive(Clone)]
pub struct StreamTimer {
    stream: Arc<CudaStream>,
    shared: Option<Arc<Shared>>,
}

struct Shared {
    stream: Arc<CudaStream>,
    lane: Arc<TimerLane>,
    state: Mutex<State>,
}

struct State {
    events: Events,
    capture: Option<Capture>,
}

impl StreamTimer {
    /// A timer with the default [`Options`].
    pub fn new(stream: &Arc<CudaStream>) -> Self {
        Self::with_options(stream, Options::new())
    }

    /// A timer for a stream. It makes no driver call until there is work to time.
    pub fn with_options(stream: &Arc<CudaStream>, options: Options) -> Self {
        let shared = COMPILED_IN.then(|| {
            let name = format!("cuda:{} stream", stream.context().ordinal());
            let lane = TimerLane::new(&options, name, "events");
            let events = Events::new(stream, &lane, options.batches);
            let state = Mutex::new(State { events, capture: None });
            closed_at_exit(Shared { stream: Arc::clone(stream), lane, state }, Shared::close)
        });
        Self { stream: Arc::clone(stream), shared }
    }

    #[inline]
    fn shared(&self) -> Option<&Shared> {
        self.shared.as_deref().filter(|_| COMPILED_IN)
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
        let interval = self.shared().and_then(|shared| shared.begin(launch, false, None));
        Interval(interval)
    }

    /// Starts a run of launches with no other work between them, which need fewer events.
    #[inline]
    pub fn sequence(&self) -> Sequence<'_> {
        Sequence { timer: self, follows: false }
    }

    /// Waits for the stream, as [`Gpu::Wait`]. Its intervals are then in the profile.
    pub fn synchronize(&self) -> Result<(), DriverError> {
        let status = phasetime::time!(Gpu::Wait, self.stream.synchronize());
        if let Some(shared) = self.shared() {
            let events = &mut lock(&shared.state).events;
            events.seal();
            events.collect(&Bound::new(self.stream.context()));
            shared.lane.report_losses();
        }
        status
    }
}

/// Launches that follow one another on a stream, from [`StreamTimer::sequence`].
///
/// While the stream is busy, the event that ends one starts the next. Anything else that is put on
/// the stream between two of them may therefore count as part of the second.
#[must_use]
pub struct Sequence<'a> {
    timer: &'a StreamTimer,
    follows: bool,
}

impl Sequence<'_> {
    /// Like [`StreamTimer::time`].
    #[inline]
    pub fn time<R>(&mut self, launch: Launch, body: impl FnOnce() -> R) -> R {
        let Some(shared) = self.timer.shared() else { return body() };
        let mut submit = None;
        let interval = Interval(shared.begin(launch, self.follows, Some(&mut submit)));
        self.follows = interval.0.is_some();
        body()
    }
}

/// An interval from [`StreamTimer::start`].
#[must_use = "the interval ends when the guard is dropped"]
pub struct Interval<'a>(Option<Begun<'a>>);

struct Begun<'a> {
    shared: &'a Shared,
    open: Open,
    in_graph: bool,
}

impl Interval<'_> {
    /// Ends the interval.
    #[inline]
    pub fn finish(self) {}
}

impl Drop for Interval<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(Begun { shared, open, in_graph }) = self.0.take() {
            shared.end(open, in_graph);
        }
    }
}

impl Shared {
    /// Starts an interval, and the host's section in `submit`. That is left out in a capture, where
    /// nothing is submitted, and where a device-sync hook at its start would do harm.
    fn begin(
        &self,
        launch: Launch,
        follows: bool,
        submit: Option<&mut Option<Guard>>,
    ) -> Option<Begun<'_>> {
        if !phasetime::is_enabled() {
            self.lane.pass_over();
            return None;
        }
        let driver = Bound::new(self.stream.context());
        let in_graph = driver.is_capturing(&self.stream) != Ok(false);
        let open = if in_graph {
            let mut state = lock(&self.state);
            let capture = state.capture.as_mut().filter(|_| launch.is_recorded())?;
            capture.begin(&driver, &self.stream, launch, follows)
        } else {
            if let Some(submit) = submit {
                *submit = Some(phasetime::enter!(Gpu::Submit));
            }
            let ticket = self.lane.admit(launch)?;
            lock(&self.state).events.begin(&driver, ticket, follows)
        };
        Some(Begun { shared: self, open: open?, in_graph })
    }

    fn end(&self, open: Open, in_graph: bool) {
        let driver = Bound::new(self.stream.context());
        let State { events, capture } = &mut *lock(&self.state);
        match capture {
            _ if !in_graph => events.end(&driver, open),
            Some(capture) => capture.end(&driver, &self.stream, open),
            None => {}
        }
    }

    fn close(&self) {
        let events = &mut lock(&self.state).events;
        events.seal_for_good();
        let start = Instant::now();
        while events.are_awaited() && start.elapsed() < PATIENCE {
            events.collect(&Bound::new(self.stream.context()));
            if events.are_awaited() {
                std::thread::sleep(Duration::from_micros(200));
            }
        }
        events.abandon();
        self.lane.report_losses();
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.close();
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
