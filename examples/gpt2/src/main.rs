//! GPT-2 inference on candle, annotated with phasetime. `docs/tutorial.md` walks through it.

mod download;
mod model;
#[cfg(test)]
mod tests;

use std::io::{Write, stdout};

use anyhow::{Context, Error, Result, ensure};
use candle_core::{Device, quantized::GgmlDType};
use phasetime::{profile_sections, time};
use tokenizers::Tokenizer;

use crate::model::Gpt2;

#[profile_sections]
enum Phase {
    Download,
    Load,
    Tokenizer,
    Weights,
    /// The whole prompt in one pass, which fills the KV cache.
    Prefill,
    /// One new token through the model.
    Decode,
    Sample,
    Print,
}

const USAGE: &str = "\
Usage: gpt2 [OPTIONS]

  --prompt TEXT  The text to continue
  --tokens N     The most tokens to add [default: 100]
  --seed N       The seed for sampling [default: 1]
  --q8           Keep the weight matrices in 8 bits instead of 32
  --model NAME   A GPT-2 on Hugging Face, or a folder with config.json, tokenizer.json and
                 model.safetensors [default: distilbert/distilgpt2]";
const MODEL: &str = "distilbert/distilgpt2";
const PROMPT: &str = "The lighthouse keeper climbed the stairs, looked out over the sea, and saw";
const TOP_K: usize = 40;
const TEMPERATURE: f32 = 0.8;

fn main() -> Result<()> {
    // Outside candle's pool, each softmax and norm would wait for another thread to wake.
    Device::Cpu.with_context(run)
}

fn run() -> Result<()> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(());
    }
    let prompt: String = args.opt_value_from_str("--prompt")?.unwrap_or(PROMPT.into());
    let name: String = args.opt_value_from_str("--model")?.unwrap_or(MODEL.into());
    let new_tokens: usize = args.opt_value_from_str("--tokens")?.unwrap_or(100);
    let mut rng = fastrand::Rng::with_seed(args.opt_value_from_str("--seed")?.unwrap_or(1));
    let format = if args.contains("--q8") { GgmlDType::Q8_0 } else { GgmlDType::F32 };
    let unknown = args.finish();
    ensure!(unknown.is_empty(), "unexpected arguments {unknown:?}\n\n{USAGE}");
    phasetime::metadata("model", &name);
    phasetime::metadata("weights", format_args!("{format:?}"));

    let folder = download::folder(&name)?;
    let (tokenizer, mut model) = time!(Phase::Load, {
        let file = folder.join("tokenizer.json");
        let tokenizer = time!(Phase::Tokenizer, Tokenizer::from_file(&file));
        let tokenizer = tokenizer.map_err(Error::msg).context(file.display().to_string())?;
        (tokenizer, time!(Phase::Weights, Gpt2::load(&folder, format)?))
    });

    let encoding = tokenizer.encode(&*prompt, false).map_err(Error::msg)?;
    let (tokens, limit) = (encoding.get_ids(), model.config.n_positions);
    ensure!(!tokens.is_empty(), "the prompt is empty");
    ensure!(
        tokens.len().saturating_add(new_tokens) <= limit,
        "the prompt's {} tokens and {new_tokens} more do not fit the model's {limit} positions",
        tokens.len()
    );

    print!("{prompt}");
    let mut text = tokenizer.decode_stream(true);
    let mut logits = time!(Phase::Prefill, items = tokens.len() as u64, model.forward(tokens)?);
    for _ in 0..new_tokens {
        let _step = phasetime::step();
        let token = time!(Phase::Sample, sample(&logits, &mut rng));
        time!(Phase::Print, {
            write!(stdout(), "{}", text.step(token).map_err(Error::msg)?.unwrap_or_default())?;
            stdout().flush()?;
        });
        logits = time!(Phase::Decode, items = 1, model.forward(&[token])?);
        if token == model.config.eos_token_id {
            break;
        }
    }
    println!();
    Ok(())
}

/// Draws one of the likeliest tokens: adding Gumbel noise and taking the best samples the softmax.
fn sample(logits: &[f32], rng: &mut fastrand::Rng) -> u32 {
    let mut best: Vec<(u32, f32)> = (0..).zip(logits.iter().copied()).collect();
    let (best, ..) = best.select_nth_unstable_by(TOP_K, |a, b| b.1.total_cmp(&a.1));
    for (_, logit) in best.iter_mut() {
        *logit = *logit / TEMPERATURE - (-rng.f32().ln()).ln();
    }
    best.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("TOP_K is not zero").0
}
