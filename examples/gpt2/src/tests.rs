//! Checks on the real model, which they download. Run them with `cargo test --release`.

use std::{path::PathBuf, sync::LazyLock};

use super::*;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| download::folder(MODEL).unwrap());

fn encode(text: &str) -> Vec<u32> {
    let tokenizer = Tokenizer::from_file(FOLDER.join("tokenizer.json")).unwrap();
    tokenizer.encode(text, false).unwrap().get_ids().to_vec()
}

#[test]
fn logits_match_a_reference_however_the_prompt_is_split() {
    // The likeliest tokens by a separate NumPy implementation, in f64 and without a cache.
    let expected = [(262, -52.991), (257, -53.133), (607, -54.9), (326, -54.957)];
    let tokens = encode(PROMPT);
    for chunk in [tokens.len(), 4, 1] {
        let mut model = Gpt2::load(&FOLDER, GgmlDType::F32).unwrap();
        let logits =
            tokens.chunks(chunk).fold(Vec::new(), |_, chunk| model.forward(chunk).unwrap());
        for (token, logit) in expected {
            assert!((logits[token] - logit).abs() < 0.01, "{} is not {logit}", logits[token]);
        }
    }
}

#[test]
fn eight_bit_weights_predict_text_nearly_as_well() {
    let text: Vec<_> = include_str!("../../../LICENSE-APACHE").split_whitespace().collect();
    let tokens = &encode(&text.join(" "))[..=400];
    let [full, small] = [GgmlDType::F32, GgmlDType::Q8_0].map(|format| {
        let mut model = Gpt2::load(&FOLDER, format).unwrap();
        let losses = tokens.windows(2).map(|pair| {
            let logits = model.forward(&pair[..1]).unwrap();
            let actual = logits[pair[1] as usize];
            logits.iter().map(|logit| f64::from(logit - actual).exp()).sum::<f64>().ln()
        });
        (losses.sum::<f64>() / (tokens.len() - 1) as f64).exp()
    });
    println!("perplexity {full:.2} in 32 bits, {small:.2} in 8");
    assert!(small < 1.05 * full);
}
