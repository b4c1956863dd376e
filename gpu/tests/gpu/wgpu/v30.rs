//! The tests of the wgpu back end, on wgpu 30.

#[allow(clippy::duplicate_mod, reason = "the tests are compiled once for each version of wgpu")]
#[path = "mod.rs"]
mod tests;

use ::wgpu_30 as wgpu;
use phasetime_gpu::wgpu_30 as timers;

/// The fields of this descriptor differ between the versions.
const RENDER_TARGET: wgpu::TextureDescriptor = wgpu::TextureDescriptor {
    label: None,
    size: wgpu::Extent3d { width: 64, height: 64, depth_or_array_layers: 1 },
    mip_level_count: 1,
    sample_count: 1,
    dimension: wgpu::TextureDimension::D2,
    format: wgpu::TextureFormat::Rgba8Unorm,
    usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
    view_formats: &[],
};
