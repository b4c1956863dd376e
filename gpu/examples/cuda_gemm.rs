//! Times the matrix products of a two-layer network on the first CUDA device. It needs the driver
//! and NVRTC.
//!
//! ```sh
//! cargo run --release --example cuda_gemm --features cuda,phasetime/timing
//! ```
//!
//! A number after `--` times one step in that many.
#![allow(unsafe_code, reason = "launching a kernel is unsafe")]

use std::error::Error;

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg, sys};
use cudarc::nvrtc;
use phasetime::{enter, launch, profile_sections, switch};
use phasetime_gpu::Options;
use phasetime_gpu::cuda::StreamTimer;

#[profile_sections]
enum Phase {
    Upload,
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
const BATCH: u64 = 1024;
const WIDTHS: [u64; 3] = [1024, 4096, 512];

const KERNELS: &str = r#"
    extern "C" __global__ void gemm(const float* x, const float* w, float* y, size_t n, size_t k) {
        size_t at = blockIdx.x * blockDim.x + threadIdx.x, row = at / n, column = at % n;
        float sum = 0;
        for (size_t i = 0; i < k; i++) sum += x[row * k + i] * w[i * n + column];
        y[at] = sum;
    }

    extern "C" __global__ void relu(float* y) {
        size_t at = blockIdx.x * blockDim.x + threadIdx.x;
        y[at] = fmaxf(y[at], 0);
    }
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let one_step_in = std::env::args().nth(1).map_or(Ok(1), |steps| steps.parse())?;
    // The first steps load kernels and wake the device.
    phasetime::configure(phasetime::Config::new().skip(2));

    // SAFETY: these only try to load NVIDIA's libraries. Without them, cudarc would panic.
    if !unsafe { sys::is_culib_present() && nvrtc::sys::is_culib_present() } {
        return Err("this example needs the CUDA driver and NVRTC".into());
    }
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let timer = StreamTimer::with_options(&stream, Options::new().one_step_in(one_step_in));

    let module = context.load_module(nvrtc::compile_ptx(KERNELS)?)?;
    let (gemm, relu) = (module.load_function("gemm")?, module.load_function("relu")?);
    let filled = |len: u64, value: f32| stream.clone_htod(&vec![value; len as usize]);
    let batch = vec![1_f32; (BATCH * WIDTHS[0]) as usize];
    let mut input = stream.alloc_zeros::<f32>(batch.len())?;
    let mut layers = Vec::new();
    for (&k, &n) in WIDTHS.iter().zip(&WIDTHS[1..]) {
        layers.push((n, k, filled(k * n, 1.0 / k as f32)?, filled(BATCH * n, 0.0)?));
    }

    let mut output = Vec::new();
    for _ in 0..STEPS {
        let _step = phasetime::step();
        let mut phase = enter!(Phase::Upload);
        let upload = launch!(Kernel::Copy, key = "to device", bytes = 4 * batch.len() as u64);
        timer.time(upload, || stream.memcpy_htod(&batch, &mut input))?;

        switch!(phase, Phase::Forward);
        let (mut kernels, mut x) = (timer.sequence(), &input);
        for (n, k, w, y) in &mut layers {
            let (m, n, k) = (BATCH, *n, *k);
            let grid = LaunchConfig::for_num_elems((m * n) as u32);
            let (flops, bytes) = (2 * m * n * k, 4 * (m * k + k * n + m * n));
            kernels.time(
                launch!(Kernel::Gemm, key = [m, n, k], flops = flops, bytes = bytes),
                || {
                    let mut call = stream.launch_builder(&gemm);
                    // SAFETY: the arguments are the kernel's, and there is one thread for each of `y`.
                    unsafe { call.arg(x).arg(&*w).arg(&mut *y).arg(&n).arg(&k).launch(grid) }
                },
            )?;
            kernels.time(launch!(Kernel::Relu, bytes = 8 * m * n), || {
                // SAFETY: as above.
                unsafe { stream.launch_builder(&relu).arg(&mut *y).launch(grid) }
            })?;
            x = y;
        }

        switch!(phase, Phase::Readback);
        // A copy to ordinary memory waits for the stream, which would count as submitting.
        timer.synchronize()?;
        let download = launch!(Kernel::Copy, key = "to host", bytes = x.num_bytes() as u64);
        output = timer.time(download, || stream.clone_dtoh(x))?;
    }
    println!("{STEPS} steps on {}; the first output is {}.", context.name()?, output[0]);
    Ok(())
}
