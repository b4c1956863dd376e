//! Device time for wgpu 31, from timestamp queries.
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

#[path = "mod.rs"]
mod back_end;

use ::wgpu;
pub use back_end::*;

/// What [`wgpu::Queue::submit`] gives.
pub type Submitted = Option<wgpu::SubmissionIndex>;
