//! Trains a small network with candle on the first CUDA device. `docs/cuda.md` walks through it.

use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::{Activation, AdamW, Optimizer, VarBuilder, VarMap, linear, loss::mse, seq};
use phasetime::{Config, profile_sections, time};

#[profile_sections]
enum Phase {
    Batch,
    Forward,
    Backward,
    Update,
    Loss,
}

const WIDTH: usize = 1024;
const LAYERS: usize = 4;

fn main() -> Result<()> {
    if let Err(error) = phasetime_gpu::cupti::start() {
        eprintln!("The report will have no GPU time: {error}");
    }
    // The first steps load kernels and wake the GPU.
    phasetime::configure(Config::new().skip(3));
    let rows: usize = std::env::args().nth(1).map_or(Ok(16_384), |rows| rows.parse())?;

    let (device, weights) = (Device::new_cuda(0)?, VarMap::new());
    let builder = VarBuilder::from_varmap(&weights, DType::F32, &device);
    let mut network = seq();
    for layer in 0..LAYERS {
        network = network.add(linear(WIDTH, WIDTH, builder.pp(layer))?).add(Activation::Relu);
    }
    let mut optimizer = AdamW::new_lr(weights.all_vars(), 1e-3)?;

    let mut last_loss = 0_f32;
    for _ in 0..53 {
        let _step = phasetime::step();
        let input = time!(Phase::Batch, Tensor::rand(0_f32, 1.0, (rows, WIDTH), &device)?);
        let loss = time!(Phase::Forward, mse(&network.forward(&input)?, &input)?);
        let gradients = time!(Phase::Backward, loss.backward()?);
        time!(Phase::Update, optimizer.step(&gradients)?);
        last_loss = time!(Phase::Loss, loss.to_scalar()?);
    }
    println!("The loss is {last_loss:.3}.");
    Ok(())
}
