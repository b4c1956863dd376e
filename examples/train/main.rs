//! Trains a small character model on a text file, as `docs/guides/training.md` describes.
//!
//! ```sh
//! cargo run --release --example train --features timing -- [FILE] [--steps N]
//! ```

mod model;

use std::error::Error;

use model::{BATCH, CONTEXT, Model};
use phasetime::{enter, profile_sections, switch, timed};

#[profile_sections]
enum Phase {
    /// Reads the text.
    Load,
    /// Picks windows of the text and looks up their bytes.
    Embed,
    Forward,
    /// Softmax and cross-entropy.
    Loss,
    Backward,
    /// Adam.
    Optimiser,
}

#[profile_sections]
enum Op {
    Layer,
    #[section(category = "gemm")]
    Matmul,
    #[section(category = "elementwise")]
    Relu,
    #[section(category = "memory")]
    Transpose,
}

#[timed(Phase::Load)]
fn load(path: &str) -> Result<Vec<u8>, String> {
    match std::fs::read(path) {
        Ok(text) if text.len() > CONTEXT => Ok(text),
        Ok(_) => Err(format!("{path} has fewer than {} bytes", CONTEXT + 1)),
        Err(cause) => Err(format!("cannot read {path}: {cause}")),
    }
}

fn train_step(model: &mut Model, text: &[u8], random: &mut fastrand::Rng) -> f32 {
    let _step = phasetime::step();

    let mut phase = enter!(Phase::Embed);
    let window = |_| &text[random.usize(..text.len() - CONTEXT)..][..=CONTEXT];
    let windows: Vec<_> = (0..BATCH).map(window).collect();
    let input = model.embed(&windows);

    switch!(phase, Phase::Forward, items = BATCH as u64);
    let mut activations = model.forward(input);

    switch!(phase, Phase::Loss);
    let mut gradient = activations.pop().expect("the model has layers");
    let loss = model::cross_entropy(&mut gradient, &windows);

    switch!(phase, Phase::Backward);
    model.backward(&activations, gradient, &windows);

    switch!(phase, Phase::Optimiser, bytes = 32 * model.parameters());
    model.update();
    loss
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut path, mut steps) = ("README.md".to_owned(), 2000u32);
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--steps" => steps = arguments.next().ok_or("--steps needs a number")?.parse()?,
            _ => path = argument,
        }
    }

    let text = load(&path)?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut model = Model::new(&mut random);
    phasetime::metadata("parameters", model.parameters());
    for step in 1..=steps {
        let loss = train_step(&mut model, &text, &mut random);
        if step == 1 || step % steps.div_ceil(4) == 0 {
            println!("step {step:>4}  loss {loss:.3}");
        }
    }
    Ok(())
}
