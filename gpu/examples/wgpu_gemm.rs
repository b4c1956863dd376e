//! Times the matrix products of a two-layer network on whichever adapter wgpu finds.
//!
//! ```sh
//! cargo run --release --example wgpu_gemm --features wgpu,phasetime/timing
//! ```
//!
//! A number after `--` times one step in that many.

use std::error::Error;

use phasetime::{launch, profile_sections, scope};
use phasetime_gpu::Options;
use phasetime_gpu::wgpu::{Encoder, QueueTimer};
use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages};

#[profile_sections]
enum Phase {
    Forward,
    Readback,
}

#[profile_sections]
enum Kernel {
    #[section(category = "gemm")]
    Gemm,
    #[section(category = "elementwise")]
    Relu,
    #[section(category = "transfer")]
    Copy,
}

const STEPS: usize = 20;
const BATCH: u64 = 64;
const WIDTHS: [u64; 3] = [128, 512, 64];

const SHADER: &str = "
    override n: u32;
    override k: u32;
    @group(0) @binding(0) var<storage> x: array<f32>;
    @group(0) @binding(1) var<storage> w: array<f32>;
    @group(0) @binding(2) var<storage, read_write> y: array<f32>;

    @compute @workgroup_size(8, 8)
    fn gemm(@builtin(global_invocation_id) at: vec3u) {
        var sum = 0.0;
        for (var i = 0u; i < k; i++) {
            sum += x[at.y * k + i] * w[i * n + at.x];
        }
        y[at.y * n + at.x] = sum;
    }

    @compute @workgroup_size(64)
    fn relu(@builtin(global_invocation_id) at: vec3u) {
        y[at.x] = max(y[at.x], 0.0);
    }
";

/// `y = relu(x w)`, where `x` is `BATCH` by `k` and `w` is `k` by `n`.
struct Layer {
    n: u64,
    k: u64,
    gemm: (wgpu::ComputePipeline, wgpu::BindGroup),
    relu: (wgpu::ComputePipeline, wgpu::BindGroup),
    y: Buffer,
}

fn filled(device: &wgpu::Device, len: u64, value: f32) -> Buffer {
    device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: &value.to_le_bytes().repeat(len as usize),
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC,
    })
}

impl Layer {
    fn new(device: &wgpu::Device, x: &Buffer, k: u64, n: u64) -> Self {
        let (w, y) = (filled(device, k * n, 1.0 / k as f32), filled(device, BATCH * n, 0.0));
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(SHADER.into()),
        });
        let kernel = |name, buffers: &[(u32, &Buffer)]| {
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: None,
                module: &module,
                entry_point: Some(name),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[("n", n as f64), ("k", k as f64)],
                    ..Default::default()
                },
                cache: None,
            });
            let entries = buffers.iter().map(|&(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &entries.collect::<Vec<_>>(),
            });
            (pipeline, group)
        };
        let (gemm, relu) =
            (kernel("gemm", &[(0, x), (1, &w), (2, &y)]), kernel("relu", &[(2, &y)]));
        Self { n, k, gemm, relu, y }
    }

    fn encode(&self, encoder: &mut Encoder) {
        let (m, n, k) = (BATCH, self.n, self.k);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        let (flops, bytes) = (2 * m * n * k, 4 * (m * k + k * n + m * n));
        pass.time(launch!(Kernel::Gemm, key = [m, n, k], flops = flops, bytes = bytes), |pass| {
            pass.set_pipeline(&self.gemm.0);
            pass.set_bind_group(0, &self.gemm.1, &[]);
            pass.dispatch_workgroups(n as u32 / 8, m as u32 / 8, 1);
        });
        pass.time(launch!(Kernel::Relu, bytes = 8 * m * n), |pass| {
            pass.set_pipeline(&self.relu.0);
            pass.set_bind_group(0, &self.relu.1, &[]);
            pass.dispatch_workgroups((m * n / 64) as u32, 1, 1);
        });
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let one_step_in = std::env::args().nth(1).map_or(Ok(1), |steps| steps.parse())?;
    // The first steps compile shaders and wake the device.
    phasetime::configure(phasetime::Config::new().skip(2));

    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: phasetime_gpu::wgpu::features(&adapter),
        ..Default::default()
    }))?;
    let timer = QueueTimer::with_options(&device, &queue, Options::new().one_step_in(one_step_in));

    let input = filled(&device, BATCH * WIDTHS[0], 1.0);
    let hidden = Layer::new(&device, &input, WIDTHS[0], WIDTHS[1]);
    let output = Layer::new(&device, &hidden.y, WIDTHS[1], WIDTHS[2]);
    let result = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: output.y.size(),
        usage: BufferUsages::COPY_DST | BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });

    let mut first_output = 0.0;
    for _ in 0..STEPS {
        let _step = phasetime::step();
        {
            scope!(Phase::Forward);
            let mut encoder = timer.create_command_encoder(&Default::default());
            hidden.encode(&mut encoder);
            output.encode(&mut encoder);
            timer.submit([encoder.finish()]);
        }
        scope!(Phase::Readback);
        let mut encoder = timer.create_command_encoder(&Default::default());
        encoder.time(launch!(Kernel::Copy, bytes = result.size()), |encoder| {
            encoder.copy_buffer_to_buffer(&output.y, 0, &result, 0, None);
        });
        encoder.map_buffer_on_submit(&result, wgpu::MapMode::Read, .., drop);
        timer.submit([encoder.finish()]);
        timer.wait()?;
        first_output = f32::from_le_bytes(result.get_mapped_range(..)?[..4].try_into()?);
        result.unmap();
    }
    println!("{STEPS} steps on {}; the first output is {first_output}.", adapter.get_info().name);
    Ok(())
}
