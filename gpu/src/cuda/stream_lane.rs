//! The state of a timer for one real stream.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cudarc::driver::CudaStream;
use phasetime::{Guard, Launch};

use super::driver::Bound;
use super::events::Events;
use super::graph::Capture;
use crate::batch::Open;
use crate::lane::TimerLane;
use crate::{Gpu, Options, PATIENCE, closed_at_exit, lock};

pub struct StreamLane {
    pub stream: Arc<CudaStream>,
    pub lane: Arc<TimerLane>,
    pub state: Mutex<State>,
}

pub struct State {
    pub events: Events,
    pub capture: Option<Capture>,
}

/// An interval that has yet to end.
pub struct Begun {
    pub lane: Arc<StreamLane>,
    open: Open,
    in_graph: bool,
}

impl StreamLane {
    pub fn new(stream: &Arc<CudaStream>, options: &Options) -> Arc<Self> {
        let name = format!("cuda:{} stream", stream.context().ordinal());
        let lane = TimerLane::new(options, name, "events");
        let events = Events::new(stream, &lane, options.batches);
        let state = Mutex::new(State { events, capture: None });
        closed_at_exit(Self { stream: Arc::clone(stream), lane, state }, Self::close)
    }

    /// Starts an interval, and the host's section in `submit`. That is left out in a capture, where
    /// nothing is submitted, and where a device-sync hook at its start would do harm.
    pub fn begin(
        self: Arc<Self>,
        launch: Launch,
        follows: bool,
        submit: Option<&mut Option<Guard>>,
    ) -> Option<Begun> {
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
        drop(driver);
        Some(Begun { lane: self, open: open?, in_graph })
    }

    /// Records the intervals that the stream has passed.
    pub fn collect(&self) {
        let events = &mut lock(&self.state).events;
        events.seal();
        events.collect(&Bound::new(self.stream.context()));
        self.lane.report_losses();
    }

    /// Readies the lane for another stream, unless some work of this one has yet to be read.
    pub fn vacate(&self, driver: &Bound) -> bool {
        let events = &mut lock(&self.state).events;
        let is_sealed = events.seal();
        events.collect(driver);
        self.lane.pass_over();
        is_sealed && !events.are_awaited()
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

impl Drop for StreamLane {
    fn drop(&mut self) {
        self.close();
    }
}

impl Begun {
    /// Ends the interval. It is lost unless the calling thread reaches the stream that it began on.
    pub fn end(self, reaches_stream: bool) {
        let Self { lane, open, in_graph } = self;
        let driver = Bound::new(lane.stream.context());
        let State { events, capture } = &mut *lock(&lane.state);
        match capture {
            _ if !in_graph => events.end(&driver, reaches_stream.then_some(open)),
            Some(capture) if reaches_stream => capture.end(&driver, &lane.stream, open),
            _ => {}
        }
    }
}
