//! Real dispatches, on whichever adapter wgpu finds. Mesa's software Vulkan is enough.
//!
//! `v30.rs` and `v31.rs` each compile these tests, and supply their own `wgpu` and `timers`.

mod engines;
mod fallbacks;
mod losses;
mod timestamps;

use std::sync::LazyLock;

use phasetime::{Profile, launch, scope};
use phasetime_gpu::Options;

use super::RENDER_TARGET;
use super::timers::{self, Encoder, QueueTimer};
use super::wgpu::{self, BufferUsages, ComputePass, Features};
use crate::support::{Op, Phase, recorded, skip};

const PASSES: Features = Features::TIMESTAMP_QUERY;
const ENCODERS: Features = PASSES.union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
const ALL: Features = ENCODERS.union(Features::TIMESTAMP_QUERY_INSIDE_PASSES);

/// Each dispatch counts itself in `state[0]`, and takes a time in proportion to `rounds`.
const SHADER: &str = "
    override rounds: u32;
    @group(0) @binding(0) var<storage, read_write> state: array<u32, 65>;

    @compute @workgroup_size(64)
    fn spin(@builtin(local_invocation_index) lane: u32) {
        var x = state[lane + 1] + lane;
        for (var i = 0u; i < rounds; i++) {
            x = (x ^ (x >> 7u)) * 2654435761u + i;
            x = (x ^ (x >> 11u)) * 2246822519u;
        }
        state[lane + 1] = x;
        if lane == 0 { state[0] += 1u; }
    }
";

fn adapter(features: Features) -> Option<&'static wgpu::Adapter> {
    static ADAPTER: LazyLock<Option<wgpu::Adapter>> = LazyLock::new(|| {
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&Default::default()))
            .ok()
    });
    let adapter = ADAPTER.as_ref().filter(|adapter| adapter.features().contains(features));
    if adapter.is_none() {
        skip("PHASETIME_REQUIRE_TOOLS", "wgpu found no adapter with the features that it needs");
    }
    adapter
}

/// A device with some timestamp features, and its timer.
struct Rig {
    device: wgpu::Device,
    queue: wgpu::Queue,
    timer: QueueTimer,
    state: wgpu::Buffer,
    /// Each kernel does as many units of work as its index. They are compiled at their first use.
    kernels: Vec<LazyLock<Kernel, Box<dyn FnOnce() -> Kernel + Send>>>,
}

type Kernel = (wgpu::ComputePipeline, wgpu::BindGroup);

/// The profile of some work on a new device, unless there is no adapter or profiling is off.
fn measured(features: Features, options: Options, work: impl FnOnce(&Rig)) -> Option<Profile> {
    let adapter = adapter(features)?;
    recorded(|| work(&Rig::new(adapter, features, options)))
}

/// The options for both ways in which timestamps are read back. Apple's systems use the second.
fn both_readbacks() -> [Options; 2] {
    [false, true].map(|is_late| Options::new().resolve_late(is_late))
}

fn buffer(device: &wgpu::Device, usage: BufferUsages) -> wgpu::Buffer {
    let size = 65 * 4;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

fn compile(device: &wgpu::Device, state: &wgpu::Buffer, units: u32) -> Kernel {
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions {
            // Mesa's software Vulkan ends a loop after 65,535 rounds.
            constants: &[("rounds", f64::from(units * 15_000))],
            ..Default::default()
        },
        cache: None,
    });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource: state.as_entire_binding() }],
    });
    (pipeline, group)
}

impl Rig {
    fn new(adapter: &wgpu::Adapter, required_features: Features, options: Options) -> Self {
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let state = buffer(&device, usage);
        let kernel = |units| {
            let (device, state) = (device.clone(), state.clone());
            LazyLock::new(Box::new(move || compile(&device, &state, units)) as Box<_>)
        };
        let kernels = (0..=4).map(kernel).collect();
        let timer = QueueTimer::with_options(&device, &queue, options);
        Self { device, queue, timer, state, kernels }
    }

    fn encoder(&self) -> Encoder {
        self.timer.create_command_encoder(&Default::default())
    }

    fn spin(&self, pass: &mut ComputePass, units: usize) {
        let (pipeline, group) = &*self.kernels[units];
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// Adds a pass with a timed dispatch for each amount of work, which is also its key.
    fn pass(&self, encoder: &mut Encoder, work: &[usize]) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for &units in work {
            pass.time(launch!(Op::Kernel, key = units), |pass| self.spin(pass, units));
        }
    }

    fn encoded(&self, work: &[usize]) -> Encoder {
        let mut encoder = self.encoder();
        self.pass(&mut encoder, work);
        encoder
    }

    /// Submits a step of one encoder, with a pass in each phase.
    fn step(&self, forward: &[usize], backward: &[usize]) {
        let _step = phasetime::step();
        let mut encoder = self.encoder();
        for (phase, work) in [(Phase::Forward, forward), (Phase::Backward, backward)] {
            scope!(phase);
            self.pass(&mut encoder, work);
        }
        self.timer.submit([encoder.finish()]);
    }

    /// How many dispatches have run.
    fn dispatches(&self) -> u32 {
        let copy = buffer(&self.device, BufferUsages::COPY_DST | BufferUsages::MAP_READ);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.state, 0, &copy, 0, None);
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., Result::unwrap);
        self.timer.submit([encoder.finish()]);
        self.timer.wait().unwrap();
        u32::from_le_bytes(copy.get_mapped_range(..4).unwrap()[..].try_into().unwrap())
    }
}
