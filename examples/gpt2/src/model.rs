//! GPT-2 for one sequence, with a KV cache. Activations have a row for each token.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use candle_core::{
    DType, Device, Module, Tensor,
    quantized::{GgmlDType, QMatMul, QTensor},
};
use candle_nn::{LayerNorm, VarBuilder, kv_cache::KvCache, layer_norm, ops::softmax_last_dim};
use phasetime::{profile_sections, scope, time, timed};

#[profile_sections]
#[derive(Clone, Copy)]
enum Op {
    Embed,
    Layer,
    Norm,
    #[section(label = "attn.qkv", category = "gemm")]
    Qkv,
    /// Appending to the KV cache, and attending to it.
    #[section(label = "attn.mix")]
    Mix,
    #[section(label = "attn.out", category = "gemm")]
    Out,
    #[section(label = "mlp.up", category = "gemm")]
    Up,
    #[section(label = "mlp.gelu")]
    Gelu,
    #[section(label = "mlp.down", category = "gemm")]
    Down,
    /// From the last hidden state to a logit for each token of the vocabulary.
    #[section(category = "gemm")]
    Head,
}

#[derive(serde::Deserialize)]
pub struct Config {
    pub n_positions: usize,
    pub eos_token_id: u32,
    vocab_size: usize,
    n_embd: usize,
    n_head: usize,
    n_layer: usize,
    layer_norm_epsilon: f64,
}

pub struct Gpt2 {
    pub config: Config,
    token_embeddings: Tensor,
    position_embeddings: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
    head: Linear,
    position: usize,
}

impl Gpt2 {
    pub fn load(folder: &Path, format: GgmlDType) -> Result<Self> {
        let read =
            |name| fs::read(folder.join(name)).context(folder.join(name).display().to_string());
        let config: Config =
            serde_json::from_slice(&read("config.json")?).context("config.json")?;
        let file = read("model.safetensors")?;
        let mut vars = VarBuilder::from_buffered_safetensors(file, DType::F32, &Device::Cpu)?;
        // Some checkpoints have this prefix, and some do not.
        if vars.contains_tensor("transformer.wte.weight") {
            vars = vars.pp("transformer");
        }
        let layer = |index| Layer::load(vars.pp("h").pp(index), &config, format);
        let token_embeddings = vars.get((config.vocab_size, config.n_embd), "wte.weight")?;
        Ok(Self {
            position_embeddings: vars.get((config.n_positions, config.n_embd), "wpe.weight")?,
            layers: (0..config.n_layer).map(layer).collect::<Result<_>>()?,
            norm: layer_norm(config.n_embd, config.layer_norm_epsilon, vars.pp("ln_f"))?,
            head: Linear::new(Op::Head, token_embeddings.clone(), None, format)?,
            token_embeddings,
            position: 0,
            config,
        })
    }

    /// Appends `tokens` to the sequence, and returns the logits of the token after them.
    pub fn forward(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let mut x = time!(Op::Embed, {
            let positions = self.position_embeddings.narrow(0, self.position, tokens.len())?;
            (self.token_embeddings.embedding(&Tensor::new(tokens, &Device::Cpu)?)? + positions)?
        });
        self.position += tokens.len();
        for (index, layer) in self.layers.iter_mut().enumerate() {
            x = time!(Op::Layer, key = index, layer.forward(&x)?);
        }
        let last = time!(Op::Norm, self.norm.forward(&x.narrow(0, tokens.len() - 1, 1)?)?);
        Ok(self.head.forward(&last)?.squeeze(0)?.to_vec1()?)
    }
}

struct Layer {
    attn_norm: LayerNorm,
    qkv: Linear,
    out: Linear,
    mlp_norm: LayerNorm,
    up: Linear,
    down: Linear,
    heads: usize,
    cache: KvCache,
}

impl Layer {
    fn load(vars: VarBuilder, config: &Config, format: GgmlDType) -> Result<Self> {
        let width = config.n_embd;
        let norm = |name| layer_norm(width, config.layer_norm_epsilon, vars.pp(name));
        let linear = |op, name, inputs: usize, outputs: usize| {
            let weight = vars.pp(name).get((inputs, outputs), "weight")?.t()?;
            Linear::new(op, weight, Some(vars.pp(name).get(outputs, "bias")?), format)
        };
        Ok(Self {
            attn_norm: norm("ln_1")?,
            qkv: linear(Op::Qkv, "attn.c_attn", width, 3 * width)?,
            out: linear(Op::Out, "attn.c_proj", width, width)?,
            mlp_norm: norm("ln_2")?,
            up: linear(Op::Up, "mlp.c_fc", width, 4 * width)?,
            down: linear(Op::Down, "mlp.c_proj", 4 * width, width)?,
            heads: config.n_head,
            cache: KvCache::new(1, config.n_positions),
        })
    }

    fn forward(&mut self, x: &Tensor) -> Result<Tensor> {
        let qkv = self.qkv.forward(&time!(Op::Norm, self.attn_norm.forward(x)?))?;
        let mixed = self.attend(&qkv)?;
        let x = (x + self.out.forward(&mixed)?)?;
        let hidden = self.up.forward(&time!(Op::Norm, self.mlp_norm.forward(&x)?))?;
        Ok((x + self.down.forward(&time!(Op::Gelu, hidden.gelu()?))?)?)
    }

    #[timed(Op::Mix)]
    fn attend(&mut self, qkv: &Tensor) -> Result<Tensor> {
        let (tokens, past) = (qkv.dim(0)?, self.cache.current_seq_len());
        let qkv = qkv.reshape((tokens, 3, self.heads, ()))?.permute((1, 2, 0, 3))?.contiguous()?;
        let (keys, values) = self.cache.append(&qkv.get(1)?, &qkv.get(2)?)?;
        let mut scores = (qkv.get(0)?.matmul(&keys.t()?)? / (qkv.dim(3)? as f64).sqrt())?;
        if tokens > 1 {
            let row =
                |i| (0..past + tokens).map(move |j| if j > past + i { f32::MIN } else { 0.0 });
            let mask = Tensor::from_iter((0..tokens).flat_map(row), &Device::Cpu)?;
            scores = scores.broadcast_add(&mask.reshape((tokens, ()))?)?;
        }
        Ok(softmax_last_dim(&scores)?.matmul(&values)?.transpose(0, 1)?.reshape((tokens, ()))?)
    }
}

struct Linear {
    op: Op,
    weight: QMatMul,
    bias: Option<Tensor>,
    outputs: usize,
    weight_bytes: usize,
}

impl Linear {
    /// `weight` has a row for each output.
    fn new(op: Op, weight: Tensor, bias: Option<Tensor>, format: GgmlDType) -> Result<Self> {
        let outputs = weight.dim(0)?;
        let weight_bytes = weight.elem_count() / format.block_size() * format.type_size();
        let weight = match format {
            GgmlDType::F32 => QMatMul::Tensor(weight),
            _ => QMatMul::from_qtensor(QTensor::quantize(&weight, format)?)?,
        };
        Ok(Self { op, weight, bias, outputs, weight_bytes })
    }

    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let ((m, k), n) = (x.dims2()?, self.outputs);
        scope!(
            self.op,
            key = [m, n, k],
            flops = (2 * m * n * k) as u64,
            bytes = (self.weight_bytes + 4 * m * (k + n)) as u64
        );
        let y = self.weight.forward(x)?;
        Ok(match &self.bias {
            Some(bias) => y.broadcast_add(bias)?,
            None => y,
        })
    }
}
