//! The back end for wgpu. `v30.rs` and `v31.rs` each compile it as a module of their own.
//!
//! They supply `wgpu`, and whatever else differs between the versions. So every file here imports
//! `wgpu` from its parent, and none names the crate directly.

mod drain;
mod encoder;
mod engine;
mod pass;
mod queries;
mod readback;
mod timer;

pub use encoder::{Commands, Encoder};
pub use engine::{Interval, SubmissionTimer};
pub use pass::Pass;
pub use timer::{QueueTimer, features};

use super::{Submitted, wgpu};
