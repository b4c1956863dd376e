//! Device time for wgpu 30, from timestamp queries. Start with [`QueueTimer`].
//!
//! This module has the same items as the one for wgpu 31, and is built from the same source.

#[allow(clippy::duplicate_mod, reason = "the back end is compiled once for each version of wgpu")]
#[path = "mod.rs"]
mod back_end;

use ::wgpu_30 as wgpu;
pub use back_end::*;

/// What [`wgpu::Queue::submit`] gives.
pub type Submitted = wgpu::SubmissionIndex;
