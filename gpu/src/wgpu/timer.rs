//! The timer for a queue, and what its clones and encoders share.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};

use phasetime::{COMPILED_IN, Launch, scope};

use super::readback::Readback;
use super::wgpu::{self, Features, PollError, PollStatus, PollType};
use super::{Commands, Encoder, Interval, Submitted, drain};
use crate::lane::TimerLane;
use crate::{Gpu, Options, PATIENCE};

/// Gives the features to add to `required_features`. They are the timestamp features that this
/// adapter has, or none when profiling is not compiled in.
pub fn features(adapter: &wgpu::Adapter) -> Features {
    let timestamps = Features::TIMESTAMP_QUERY
        | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | Features::TIMESTAMP_QUERY_INSIDE_PASSES;
    if COMPILED_IN { adapter.features() & timestamps } else { Features::empty() }
}

/// Times the work on one queue. Clones share it, and may encode on several threads at once.
///
/// Results are picked up as they arrive, without waiting. The last ones are waited for when the
/// timer is dropped or the process exits.
#[derive(Clone)]
pub struct QueueTimer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    state: Option<Arc<QueueState>>,
}

/// What a timer has only when profiling is compiled in.
pub(super) struct QueueState {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The features of the device that the timer may use.
    pub features: Features,
    pub lane: Arc<TimerLane>,
    /// This is `None` for a device without timestamps, which is drained instead.
    pub readback: Option<Readback>,
}

impl QueueTimer {
    /// Makes a timer with the default [`Options`].
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self::with_options(device, queue, Options::new())
    }

    /// Makes a timer that uses whichever timestamp [`features`] the device was created with.
    pub fn with_options(device: &wgpu::Device, queue: &wgpu::Queue, options: Options) -> Self {
        let features = device.features();
        let method = match features.contains(Features::TIMESTAMP_QUERY_INSIDE_PASSES) {
            _ if !features.contains(Features::TIMESTAMP_QUERY) => drain::METHOD,
            true => "timestamps",
            false => "pass timestamps",
        };
        Self::with_method(device, queue, options, features, method)
    }

    /// Makes a timer that uses only `features`, and whose `method` is named in reports.
    pub(super) fn with_method(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: Options,
        features: Features,
        method: &'static str,
    ) -> Self {
        let state = COMPILED_IN.then(|| {
            let lane = TimerLane::new(&options, device.adapter_info().name, method);
            let has_timestamps = features.contains(Features::TIMESTAMP_QUERY);
            let readback = has_timestamps.then(|| Readback::new(device, queue, &lane, &options));
            let (device, queue) = (device.clone(), queue.clone());
            let state = Arc::new(QueueState { device, queue, features, lane, readback });
            let weak = Arc::downgrade(&state);
            phasetime::at_exit(move || weak.upgrade().into_iter().for_each(close_on_new_thread));
            state
        });
        Self { device: device.clone(), queue: queue.clone(), state }
    }

    /// The test of the constant lets the compiler remove all timing from a build without profiling.
    #[inline]
    pub(super) fn state(&self) -> Option<&Arc<QueueState>> {
        self.state.as_ref().filter(|_| COMPILED_IN)
    }

    fn readback(&self) -> Option<&Readback> {
        self.state()?.readback.as_ref()
    }

    /// Like [`wgpu::Device::create_command_encoder`], for an encoder whose work can be timed.
    pub fn create_command_encoder(&self, descriptor: &wgpu::CommandEncoderDescriptor) -> Encoder {
        Encoder::new(&self.device, descriptor, self.state())
    }

    /// Marks the start of some work in an encoder that is not the timer's, such as one that an
    /// engine lends. [`Interval::end`] marks its end, in the same encoder or a later one.
    ///
    /// The engine may finish and submit the encoders as it always does. If it submits the two apart,
    /// the interval includes any time that the device waits for the second. Work that is timed after
    /// this call reaches the profile only once this interval has.
    ///
    /// No pass may be open on either encoder, even one that [`wgpu::RenderPass::forget_lifetime`] has
    /// detached from it.
    ///
    /// On a device without timestamps inside encoders, the launch counts as lost.
    #[inline]
    pub fn begin(&self, launch: Launch, encoder: &mut wgpu::CommandEncoder) -> Interval {
        Interval::begin(self.state(), launch, encoder)
    }

    /// Like [`wgpu::Queue::submit`], with the host's time recorded as [`Gpu::Submit`].
    ///
    /// It takes what [`Encoder::finish`] gives, or plain command buffers. On a device without
    /// timestamps it submits each phase apart, and waits for it.
    pub fn submit(&self, commands: impl IntoIterator<Item = impl Into<Commands>>) -> Submitted {
        // The iterator may do the encoding, which is not part of submitting.
        let commands: Vec<Commands> = commands.into_iter().map(Into::into).collect();
        match self.state() {
            Some(state) if commands.iter().any(Commands::needs_draining) => {
                drain::submit(self, &state.lane, commands)
            }
            _ => self.submit_buffers(commands.into_iter().flatten()),
        }
    }

    pub(super) fn submit_buffers(
        &self,
        buffers: impl IntoIterator<Item = wgpu::CommandBuffer>,
    ) -> Submitted {
        let index = phasetime::time!(Gpu::Submit, self.queue.submit(buffers));
        self.collect();
        index
    }

    /// Like [`wgpu::Device::poll`], with the host's time recorded as [`Gpu::Wait`].
    pub fn poll(&self, poll_type: PollType) -> Result<PollStatus, PollError> {
        let status = {
            scope!(Gpu::Wait);
            self.device.poll(poll_type)
        };
        self.readback().map(Readback::resolve_completed);
        self.collect();
        status
    }

    /// Waits for all submitted work, as [`Gpu::Wait`]. Its intervals are then in the profile.
    pub fn wait(&self) -> Result<PollStatus, PollError> {
        let status = self.poll(PollType::wait_indefinitely());
        if let Some(state) = self.state() {
            state.wait_for_late_resolve();
            self.collect();
            state.lane.report_losses();
        }
        status
    }

    pub(super) fn collect(&self) {
        self.readback().map(Readback::collect);
    }
}

impl fmt::Debug for QueueTimer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueueTimer").finish_non_exhaustive()
    }
}

impl QueueState {
    /// If timestamps are resolved after their work, they need a second wait once that has completed.
    fn wait_for_late_resolve(&self) {
        let Some(readback) = &self.readback else { return };
        readback.resolve_completed();
        if readback.awaits_late_resolve() {
            self.wait_patiently();
        }
    }

    fn wait_patiently(&self) {
        let _ =
            self.device.poll(PollType::Wait { submission_index: None, timeout: Some(PATIENCE) });
    }

    fn close(&self) {
        if let Some(readback) = self.readback.as_ref().filter(|readback| !readback.is_empty()) {
            // wgpu panics if it finds the device lost, which must not escape from a destructor.
            let _ = catch_unwind(AssertUnwindSafe(|| {
                self.wait_patiently();
                self.wait_for_late_resolve();
            }));
            readback.abandon();
        }
        self.lane.report_losses();
    }
}

/// `process::exit` runs no destructors, so this stands in for the timer's. By then the exiting thread
/// has lost its thread-locals, without which a debug build of wgpu 30 panics.
fn close_on_new_thread(state: Arc<QueueState>) {
    if state.readback.as_ref().is_none_or(Readback::is_empty) {
        return state.lane.report_losses();
    }
    let (closed, has_closed) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || {
        state.close();
        let _ = closed.send(());
    });
    // Closing may wait for the device twice. A join could hang, if the system starts no more threads.
    let _ = has_closed.recv_timeout(3 * PATIENCE);
}

impl Drop for QueueState {
    fn drop(&mut self) {
        self.close();
    }
}
