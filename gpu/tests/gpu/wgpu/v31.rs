//! The tests of the wgpu back end, on wgpu 31.

#[path = "mod.rs"]
mod tests;

use ::wgpu;
use phasetime_gpu::wgpu as timers;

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
    texture_binding_view_dimension: None,
};
