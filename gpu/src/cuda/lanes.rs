//! Finds the lane that a thread's work goes to.
//!
//! CUDA's per-thread default stream is one handle that names a different stream on each thread. Events
//! from two threads say nothing about each other, so a timer for it has a lane for each.

use std::sync::{Arc, Mutex, Weak};

use cudarc::driver::CudaStream;

use super::driver::Bound;
use super::stream_lane::StreamLane;
use crate::{Options, lock};

/// The value of the handle `CU_STREAM_PER_THREAD`.
const PER_THREAD_HANDLE: usize = 2;

thread_local! {
    /// Its address tells the thread from others, and a weak reference tells when it has exited.
    static THREAD: Arc<()> = Arc::new(());
}

#[derive(Clone)]
pub enum Lanes {
    One(Arc<StreamLane>),
    PerThread(Arc<PerThread>),
}

pub struct PerThread {
    stream: Arc<CudaStream>,
    options: Options,
    lanes: Mutex<Vec<(Weak<()>, Arc<StreamLane>)>>,
}

impl Lanes {
    pub fn new(stream: &Arc<CudaStream>, options: Options) -> Self {
        if stream.cu_stream().addr() != PER_THREAD_HANDLE {
            return Self::One(StreamLane::new(stream, &options));
        }
        let (stream, lanes) = (Arc::clone(stream), Mutex::default());
        Self::PerThread(Arc::new(PerThread { stream, options, lanes }))
    }

    /// The calling thread's lane. A thread that is exiting may have none.
    #[inline]
    pub fn here(&self) -> Option<Arc<StreamLane>> {
        match self {
            Self::One(lane) => Some(Arc::clone(lane)),
            Self::PerThread(lanes) => THREAD.try_with(|thread| lanes.of(thread)).ok(),
        }
    }

    /// Records the intervals that have ended, on every lane.
    pub fn collect(&self) {
        match self {
            Self::One(lane) => lane.collect(),
            Self::PerThread(all) => lock(&all.lanes).iter().for_each(|(_, lane)| lane.collect()),
        }
    }
}

impl PerThread {
    /// A new thread takes over the lane of one that has exited, so that they do not add up.
    fn of(&self, thread: &Arc<()>) -> Arc<StreamLane> {
        let lanes = &mut *lock(&self.lanes);
        if let Some((_, lane)) = lanes.iter().find(|(of, _)| of.as_ptr() == Arc::as_ptr(thread)) {
            return Arc::clone(lane);
        }
        let driver = Bound::new(self.stream.context());
        let vacant =
            lanes.iter().position(|(of, lane)| of.strong_count() == 0 && lane.vacate(&driver));
        let lane = match vacant {
            Some(position) => lanes.remove(position).1,
            None => StreamLane::new(&self.stream, &self.options),
        };
        lanes.push((Arc::downgrade(thread), Arc::clone(&lane)));
        lane
    }
}
