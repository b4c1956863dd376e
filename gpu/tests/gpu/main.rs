//! Device time through the public API. With profiling off, each test runs its work and checks that
//! nothing was recorded.

#[cfg(feature = "cuda")]
mod cuda;
mod support;
mod timeline;
#[cfg(feature = "wgpu")]
mod wgpu;
