//! Kernels that spin for a known time, on the first CUDA device.
#![allow(unsafe_code, reason = "launching a kernel is unsafe")]

#[cfg(feature = "cupti")]
mod cupti;
mod graphs;
mod streams;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg, sys};
use cudarc::nvrtc::Ptx;
use phasetime::{Profile, launch};
use phasetime_gpu::Options;
use phasetime_gpu::cuda::StreamTimer;

use crate::support::{Op, recorded, skip};

/// Spins until the device's nanosecond clock has advanced by the argument.
const SPIN: &str = "
    .version 7.0
    .target sm_52
    .address_size 64
    .visible .entry spin(.param .u64 length) {
        .reg .u64 until, now;
        .reg .pred early;
        ld.param.u64 until, [length];
        mov.u64 now, %globaltimer;
        add.u64 until, until, now;
    again:
        mov.u64 now, %globaltimer;
        setp.lt.u64 early, now, until;
        @early bra again;
        ret;
    }
";

fn context() -> Option<Arc<CudaContext>> {
    static CONTEXT: LazyLock<Option<Arc<CudaContext>>> = LazyLock::new(|| {
        // SAFETY: this only tries to load NVIDIA's driver. Without it, cudarc would panic.
        unsafe { sys::is_culib_present() }.then(|| CudaContext::new(0).ok()).flatten()
    });
    let context = CONTEXT.clone();
    if context.is_none() {
        skip("PHASETIME_REQUIRE_CUDA", "there is no CUDA device");
    }
    context
}

/// A stream and its timer.
struct Rig {
    stream: Arc<CudaStream>,
    timer: StreamTimer,
    spin: CudaFunction,
}

/// The profile of some work on a new stream, unless there is no device or profiling is off.
fn measured(options: Options, work: impl FnOnce(&Rig)) -> Option<Profile> {
    let context = context()?;
    recorded(|| work(&Rig::new(context.new_stream().unwrap(), options)))
}

impl Rig {
    fn new(stream: Arc<CudaStream>, options: Options) -> Self {
        let module = stream.context().load_module(Ptx::from_src(SPIN)).unwrap();
        let timer = StreamTimer::with_options(&stream, options);
        let rig = Self { spin: module.load_function("spin").unwrap(), stream, timer };
        // The first launch loads the kernel.
        rig.spin(1);
        rig.stream.synchronize().unwrap();
        rig
    }

    fn twin(&self) -> Self {
        Self::new(self.stream.context().new_stream().unwrap(), Options::new())
    }

    fn spin(&self, us: u64) {
        let grid = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: the kernel takes one `u64`, and touches no memory.
        unsafe { self.stream.launch_builder(&self.spin).arg(&(us * 1_000)).launch(grid) }.unwrap();
    }

    /// Times a spin, whose length is also its key.
    fn timed_spin(&self, us: u64) {
        self.timer.time(launch!(Op::Kernel, key = us), || self.spin(us));
    }

    /// Keeps the stream busy, so that no interval that follows waits for the host.
    fn hold(&self) {
        self.spin(20_000);
    }
}

/// Checks that there were so many spins of this length, and that they read within 1% plus 5 us.
fn assert_spins(profile: &Profile, us: u64, calls: u64) {
    let spins = profile.query().section(Op::Kernel).key(us).stats().device;
    println!("{us} us reads {:?} to {:?}, {:?} on average", spins.min, spins.max, spins.mean);
    assert_eq!(spins.calls, calls);
    let length = Duration::from_micros(us);
    let error = spins.min.abs_diff(length).max(spins.mean.abs_diff(length));
    assert!(error <= length / 100 + Duration::from_micros(5), "{us} us is off by {error:?}");
}
