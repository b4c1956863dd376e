//! Device time through the public API. With profiling off, each test runs its work and checks that
//! nothing was recorded.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(all(feature = "cupti", target_os = "linux"))]
mod cupti;
mod support;
mod timeline;
#[cfg(feature = "wgpu")]
#[path = "wgpu/v31.rs"]
mod wgpu;
#[cfg(feature = "wgpu-30")]
#[path = "wgpu/v30.rs"]
mod wgpu_30;
