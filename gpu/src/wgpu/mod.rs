//! Device time for wgpu, from timestamp queries.
//!
//! ```no_run
//! use phasetime::launch;
//! use phasetime_gpu::wgpu::{QueueTimer, features};
//!
//! #[phasetime::profile_sections]
//! enum Kernel { Blur }
//!
//! # async fn run(adapter: wgpu::Adapter, blur: wgpu::ComputePipeline) {
//! let wanted = wgpu::DeviceDescriptor { required_features: features(&adapter), ..Default::default() };
//! let (device, queue) = adapter.request_device(&wanted).await.unwrap();
//! let timer = QueueTimer::new(&device, &queue);
//!
//! let mut encoder = timer.create_command_encoder(&Default::default());
//! let mut pass = encoder.begin_compute_pass(&Default::default());
//! pass.time(launch!(Kernel::Blur), |pass| {
//!     pass.set_pipeline(&blur);
//!     pass.dispatch_workgroups(64, 64, 1);
//! });
//! drop(pass);
//! timer.submit([encoder.finish()]);
//! # }
//! ```

mod drain;
mod encoder;
mod pass;
mod queries;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use phasetime::{COMPILED_IN, scope};
use wgpu::{Features, PollError, PollStatus, PollType, SubmissionIndex};

pub use encoder::{Commands, Encoder};
pub use pass::Pass;

use crate::lane::TimerLane;
use crate::{Gpu, Options, PATIENCE, closed_at_exit};
use queries::Queries;

/// The features to add to `required_features`: the timestamp features that this adapter has, or
/// none when profiling is not compiled in.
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
    shared: Option<Arc<Shared>>,
}

struct Shared {
    device: wgpu::Device,
    features: Features,
    lane: Arc<TimerLane>,
    /// A device without timestamps has none, and is drained instead.
    queries: Option<Queries>,
}

impl QueueTimer {
    /// A timer with the default [`Options`].
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self::with_options(device, queue, Options::new())
    }

    /// A timer that uses whichever timestamp [`features`] the device was created with.
    pub fn with_options(device: &wgpu::Device, queue: &wgpu::Queue, options: Options) -> Self {
        let shared = COMPILED_IN.then(|| {
            let features = device.features();
            let has_timestamps = features.contains(Features::TIMESTAMP_QUERY);
            let method = match features.contains(Features::TIMESTAMP_QUERY_INSIDE_PASSES) {
                _ if !has_timestamps => "drain",
                true => "timestamps",
                false => "pass timestamps",
            };
            let lane = TimerLane::new(&options, device.adapter_info().name, method);
            let queries = has_timestamps.then(|| Queries::new(device, queue, &lane, &options));
            let shared = Shared { device: device.clone(), features, lane, queries };
            closed_at_exit(shared, Shared::close)
        });
        Self { device: device.clone(), queue: queue.clone(), shared }
    }

    #[inline]
    fn shared(&self) -> Option<&Arc<Shared>> {
        self.shared.as_ref().filter(|_| COMPILED_IN)
    }

    /// Like [`wgpu::Device::create_command_encoder`], for an encoder whose work can be timed.
    pub fn create_command_encoder(&self, descriptor: &wgpu::CommandEncoderDescriptor) -> Encoder {
        Encoder::new(&self.device, descriptor, self.shared())
    }

    /// Like [`wgpu::Queue::submit`], with the host's time recorded as [`Gpu::Submit`].
    ///
    /// It takes what [`Encoder::finish`] gives, or plain command buffers. On a device without
    /// timestamps it submits each phase apart, and waits for it.
    pub fn submit(
        &self,
        commands: impl IntoIterator<Item = impl Into<Commands>>,
    ) -> Option<SubmissionIndex> {
        // The iterator may do the encoding, which is not part of submitting.
        let commands: Vec<Commands> = commands.into_iter().map(Into::into).collect();
        match self.shared() {
            Some(shared) if commands.iter().any(Commands::needs_draining) => {
                drain::submit(self, &shared.lane, commands)
            }
            _ => self.submit_buffers(commands.into_iter().flatten()),
        }
    }

    fn submit_buffers(
        &self,
        buffers: impl IntoIterator<Item = wgpu::CommandBuffer>,
    ) -> Option<SubmissionIndex> {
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
        self.collect();
        status
    }

    /// Waits for all submitted work, as [`Gpu::Wait`]. Its intervals are then in the profile.
    pub fn wait(&self) -> Result<PollStatus, PollError> {
        let status = self.poll(PollType::wait_indefinitely());
        self.shared().inspect(|shared| shared.lane.report_losses());
        status
    }

    fn collect(&self) {
        self.shared().and_then(|shared| shared.queries.as_ref()).map(Queries::collect);
    }
}

impl fmt::Debug for QueueTimer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueueTimer").finish_non_exhaustive()
    }
}

impl Shared {
    fn close(&self) {
        if let Some(queries) = self.queries.as_ref().filter(|queries| queries.are_awaited()) {
            let wait = PollType::Wait { submission_index: None, timeout: Some(PATIENCE) };
            // wgpu panics if it finds the device lost, which must not escape from a destructor.
            let _ = catch_unwind(AssertUnwindSafe(|| self.device.poll(wait)));
            queries.collect();
            queries.abandon();
        }
        self.lane.report_losses();
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.close();
    }
}
