//! A perceptron that predicts a byte from the ones before it. Matrices are row-major.

use phasetime::{time, timed};

use crate::Op;

pub const BATCH: usize = 32;
pub const CONTEXT: usize = 8;
const BYTES: usize = 256;
const EMBEDDING: usize = 16;
const WIDTHS: [usize; 5] = [CONTEXT * EMBEDDING, 128, 128, 128, BYTES];

/// A matrix with its gradient and Adam's two running means.
struct Weights {
    values: Vec<f32>,
    gradient: Vec<f32>,
    moments: Vec<(f32, f32)>,
}

impl Weights {
    fn new(len: usize, scale: f32, random: &mut fastrand::Rng) -> Self {
        let values = (0..len).map(|_| (random.f32() * 2.0 - 1.0) * scale).collect();
        Self { values, gradient: vec![0.0; len], moments: vec![(0.0, 0.0); len] }
    }
}

pub struct Model {
    embedding: Weights,
    layers: Vec<Weights>,
}

impl Model {
    pub fn new(random: &mut fastrand::Rng) -> Self {
        let embedding = Weights::new(BYTES * EMBEDDING, 0.5, random);
        let layer = |w: &[usize]| Weights::new(w[0] * w[1], (6.0 / w[0] as f32).sqrt(), random);
        Self { embedding, layers: WIDTHS.windows(2).map(layer).collect() }
    }

    pub fn parameters(&self) -> u64 {
        self.layers.iter().chain([&self.embedding]).map(|w| w.values.len() as u64).sum()
    }

    pub fn embed(&self, windows: &[&[u8]]) -> Vec<f32> {
        rows(windows).flat_map(|row| &self.embedding.values[row..][..EMBEDDING]).copied().collect()
    }

    /// The input of each layer, and then the logits.
    pub fn forward(&self, input: Vec<f32>) -> Vec<Vec<f32>> {
        let mut activations = vec![input];
        for index in 0..self.layers.len() {
            activations.push(self.forward_layer(index, &activations[index]));
        }
        activations
    }

    #[timed(Op::Layer, key = index)]
    fn forward_layer(&self, index: usize, input: &[f32]) -> Vec<f32> {
        let mut output = matmul(input, &self.layers[index].values, BATCH, WIDTHS[index + 1]);
        if index + 1 < self.layers.len() {
            time!(Op::Relu, output.iter_mut().for_each(|x| *x = x.max(0.0)));
        }
        output
    }

    pub fn backward(&mut self, inputs: &[Vec<f32>], mut gradient: Vec<f32>, windows: &[&[u8]]) {
        for (index, input) in inputs.iter().enumerate().rev() {
            gradient = self.backward_layer(index, input, &gradient);
        }
        self.embedding.gradient.fill(0.0);
        for (row, gradient) in rows(windows).zip(gradient.chunks(EMBEDDING)) {
            add_scaled(&mut self.embedding.gradient[row..], gradient, 1.0);
        }
    }

    #[timed(Op::Layer, key = index)]
    fn backward_layer(&mut self, index: usize, input: &[f32], gradient: &[f32]) -> Vec<f32> {
        let (layer, from, to) = (&mut self.layers[index], WIDTHS[index], WIDTHS[index + 1]);
        layer.gradient = matmul(&transpose(input, from), gradient, from, to);
        let mut below = matmul(gradient, &transpose(&layer.values, to), BATCH, from);
        if index > 0 {
            let cut = |(g, x): (&mut f32, &f32)| *g = if *x > 0.0 { *g } else { 0.0 };
            time!(Op::Relu, below.iter_mut().zip(input).for_each(cut));
        }
        below
    }

    pub fn update(&mut self) {
        for weights in self.layers.iter_mut().chain([&mut self.embedding]) {
            let pairs = weights.values.iter_mut().zip(&weights.gradient);
            for ((value, gradient), (mean, square)) in pairs.zip(&mut weights.moments) {
                // The tiny terms keep unused weights' moments from decaying into slow subnormals.
                *mean = 0.9 * *mean + 0.1 * gradient + 1e-20;
                *square = 0.99 * *square + 0.01 * gradient * gradient + 1e-20;
                *value -= 0.002 * *mean / (square.sqrt() + 1e-8);
            }
        }
    }
}

/// Returns the mean loss, and turns `logits` into its gradient.
pub fn cross_entropy(logits: &mut [f32], windows: &[&[u8]]) -> f32 {
    let mut loss = 0.0;
    for (row, window) in logits.chunks_mut(BYTES).zip(windows) {
        let (max, target) =
            (row.iter().copied().fold(f32::MIN, f32::max), window[CONTEXT] as usize);
        row.iter_mut().for_each(|x| *x = (*x - max).max(-30.0).exp());
        let sum: f32 = row.iter().sum();
        loss -= (row[target] / sum).ln();
        row[target] -= sum;
        row.iter_mut().for_each(|x| *x /= sum * BATCH as f32);
    }
    loss / BATCH as f32
}

/// Multiplies `a`, which has `m` rows, by `b`, which has `n` columns.
#[timed(
    Op::Matmul,
    key = [m, n, a.len() / m],
    flops = (2 * a.len() * n) as u64,
    bytes = (4 * (a.len() + b.len() + m * n)) as u64
)]
fn matmul(a: &[f32], b: &[f32], m: usize, n: usize) -> Vec<f32> {
    let mut product = vec![0.0; m * n];
    for (row, factors) in product.chunks_mut(n).zip(a.chunks(a.len() / m)) {
        for (factor, b_row) in factors.iter().zip(b.chunks(n)) {
            add_scaled(row, b_row, *factor);
        }
    }
    product
}

fn add_scaled(sum: &mut [f32], terms: &[f32], factor: f32) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

#[timed(Op::Transpose, bytes = 8 * matrix.len() as u64)]
fn transpose(matrix: &[f32], columns: usize) -> Vec<f32> {
    let mut transposed = Vec::with_capacity(matrix.len());
    (0..columns).for_each(|at| transposed.extend(matrix.chunks(columns).map(|row| row[at])));
    transposed
}

/// Where each context byte's vector starts in the embedding.
fn rows(windows: &[&[u8]]) -> impl Iterator<Item = usize> {
    windows.iter().flat_map(|window| &window[..CONTEXT]).map(|&byte| byte as usize * EMBEDDING)
}
