//! A kernel so small that a dispatch is all overhead.

use wgpu::*;

const SHADER: &str = "
    @group(0) @binding(0) var<storage, read_write> values: array<u32, 64>;

    @compute @workgroup_size(64)
    fn add(@builtin(local_invocation_index) at: u32) { values[at] += 1u; }
";

pub struct Workload {
    pub device: Device,
    pub queue: Queue,
    pipeline: ComputePipeline,
    group: BindGroup,
}

impl Workload {
    pub fn new() -> Self {
        let instance = Instance::new(InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()));
        let required_features = Features::TIMESTAMP_QUERY
            | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
            | Features::TIMESTAMP_QUERY_INSIDE_PASSES;
        let wanted = DeviceDescriptor { required_features, ..Default::default() };
        let request = adapter.expect("an adapter").request_device(&wanted);
        let (device, queue) = pollster::block_on(request).expect("timestamp queries");

        let source = ShaderSource::Wgsl(SHADER.into());
        let module = ShaderModuleDescriptor { label: None, source };
        let pipeline = device.create_compute_pipeline(&ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(module),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let values = device.create_buffer(&BufferDescriptor {
            label: None,
            size: 64 * 4,
            usage: BufferUsages::STORAGE,
            mapped_at_creation: false,
        });
        let entry = BindGroupEntry { binding: 0, resource: values.as_entire_binding() };
        let group = device.create_bind_group(&BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[entry],
        });
        Self { device, queue, pipeline, group }
    }

    pub fn bind(&self, pass: &mut ComputePass) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
    }

    pub fn wait(&self) {
        self.device.poll(PollType::wait_indefinitely()).unwrap();
    }

    pub fn untimed(&self) -> crate::Cost {
        let submit = || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            self.bind(&mut pass);
            (0..crate::DISPATCHES).for_each(|_| pass.dispatch_workgroups(1, 1, 1));
            drop(pass);
            self.queue.submit([encoder.finish()]);
        };
        crate::measure(submit, || self.wait(), || ())
    }
}
