//! One BERT layer with adapters, forward and backward. A slope is that of the loss.

use std::ops::Range;

use errand_kernels::{Kernels, RANK, Strided};

use super::attention::Attention;
use crate::vectors::{Norm, dot, mean};

// Stored adapters depend on `RANK`, and on the order of their weights: for each of these matrices of
// each layer, `inputs` rows of `RANK`, and then `RANK` rows of `outputs`.
const MIXING: usize = 0;
const OUTPUT: usize = 1;
const UP: usize = 2;
const DOWN: usize = 3;

/// A matrix and a bias that training leaves alone.
pub(super) trait Frozen: Sync {
    /// The widths of its input and of its output.
    fn shape(&self) -> (usize, usize);
    fn forward(&self, kernels: &Kernels, input: &[f32]) -> Vec<f32>;
    fn backward(&self, kernels: &Kernels, slopes: &[f32]) -> Vec<f32>;
}

pub(super) struct Dropout<'a> {
    pub share: f32,
    pub random: &'a mut fastrand::Rng,
}

pub(super) struct Layer<'a, M> {
    pub matrices: [M; 4],
    pub norms: [Norm<'a>; 2],
    pub heads: usize,
}

/// The texts of a batch lie one after another, with no padding.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub kernels: &'a Kernels,
    pub lengths: &'a [usize],
}

struct ProductTape {
    input: Vec<f32>,
    thin: Vec<f32>,
}

struct NormTape {
    /// The factor that dropout gave each value.
    mask: Vec<f32>,
    standard: Vec<f32>,
    factors: Vec<f32>,
}

pub(super) struct LayerTape {
    products: [ProductTape; 4],
    norms: [NormTape; 2],
    mixed: Vec<f32>,
    shares: Vec<Vec<Vec<f32>>>,
    gelu_slopes: Vec<f32>,
}

fn multiply(values: &mut [f32], factors: &[f32]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}

fn add(values: &mut [f32], terms: &[f32]) {
    values.iter_mut().zip(terms).for_each(|(value, term)| *value += term);
}

impl Dropout<'_> {
    fn mask(&mut self, length: usize) -> Vec<f32> {
        let mut bytes = vec![0; length];
        self.random.fill(&mut bytes);
        let dropped = (self.share * 256.0) as u8;
        let factor = 256.0 / (256.0 - f32::from(dropped));
        bytes.into_iter().map(|byte| f32::from(u8::from(byte >= dropped)) * factor).collect()
    }
}

impl Norm<'_> {
    /// The norm of `residual + dropout(values)`.
    fn forward(
        &self,
        mut values: Vec<f32>,
        residual: &[f32],
        dropout: &mut Dropout,
    ) -> (Vec<f32>, NormTape) {
        let mask = dropout.mask(values.len());
        multiply(&mut values, &mask);
        add(&mut values, residual);
        let mut output = Vec::with_capacity(values.len());
        let mut factors = Vec::new();
        for row in values.chunks_mut(self.weights.len()) {
            let (center, factor) = self.center_and_factor(row);
            row.iter_mut().for_each(|value| *value = (*value - center) * factor);
            let terms = row.iter().zip(self.weights).zip(self.biases);
            output.extend(terms.map(|((value, weight), bias)| value * weight + bias));
            factors.push(factor);
        }
        (output, NormTape { mask, standard: values, factors })
    }

    /// Turns `slopes` into those by the residual, and gives those by the values.
    fn backward(&self, tape: &NormTape, slopes: &mut [f32]) -> Vec<f32> {
        let width = self.weights.len();
        let rows = slopes.chunks_mut(width).zip(tape.standard.chunks(width));
        for ((row, standard), factor) in rows.zip(&tape.factors) {
            multiply(row, self.weights);
            let center = mean(row, |slope| slope);
            let along = dot(row, standard) / width as f32;
            for (slope, standard) in row.iter_mut().zip(standard) {
                *slope = (*slope - center - standard * along) * factor;
            }
        }
        let mut own = slopes.to_vec();
        multiply(&mut own, &tape.mask);
        own
    }
}

impl Pass<'_> {
    /// Each text's rows.
    fn texts(&self) -> impl Iterator<Item = Range<usize>> {
        self.lengths.iter().scan(0, |end, length| {
            *end += length;
            Some(*end - length..*end)
        })
    }
}

impl<M: Frozen> Layer<'_, M> {
    fn weights_before(&self, matrix: usize) -> usize {
        let shapes = self.matrices[..matrix].iter().map(Frozen::shape);
        shapes.map(|(inputs, outputs)| RANK * (inputs + outputs)).sum()
    }

    pub fn size(&self) -> usize {
        self.weights_before(self.matrices.len())
    }

    /// Where the two halves of a matrix's adapter are among the layer's weights.
    fn halves(&self, matrix: usize) -> [Range<usize>; 2] {
        let start = self.weights_before(matrix);
        let middle = start + RANK * self.matrices[matrix].shape().0;
        [start..middle, middle..self.weights_before(matrix + 1)]
    }

    fn product(
        &self,
        pass: Pass,
        matrix: usize,
        weights: &[f32],
        input: Vec<f32>,
    ) -> (Vec<f32>, ProductTape) {
        let (inputs, outputs) = self.matrices[matrix].shape();
        let [narrowing, widening] = self.halves(matrix).map(|half| &weights[half]);
        let mut thin = vec![0.0; input.len() / inputs * RANK];
        let factors = [Strided::rows(&input, inputs), Strided::rows(narrowing, RANK)];
        pass.kernels.accumulate(&mut thin, RANK, factors, inputs);
        let mut output = self.matrices[matrix].forward(pass.kernels, &input);
        let factors = [Strided::rows(&thin, RANK), Strided::rows(widening, outputs)];
        pass.kernels.accumulate(&mut output, outputs, factors, RANK);
        (output, ProductTape { input, thin })
    }

    /// Attention within the text that has these rows.
    fn attention<'a>(
        &self,
        pass: Pass<'a>,
        mixed: &'a [f32],
        rows: &Range<usize>,
    ) -> Attention<'a> {
        let width = self.matrices[MIXING].shape().0;
        let mixed = &mixed[3 * width * rows.start..3 * width * rows.end];
        Attention { kernels: pass.kernels, heads: self.heads, width, mixed }
    }

    pub fn forward(
        &self,
        pass: Pass,
        weights: &[f32],
        hidden: Vec<f32>,
        dropout: &mut Dropout,
    ) -> (Vec<f32>, LayerTape) {
        let (mixed, mixing) = self.product(pass, MIXING, weights, hidden);
        let attended =
            pass.kernels.map(pass.texts(), |rows| self.attention(pass, &mixed, &rows).forward());
        let (attended, shares): (Vec<_>, Vec<_>) = attended.into_iter().unzip();
        let (values, output) = self.product(pass, OUTPUT, weights, attended.concat());
        let (hidden, first_norm) = self.norms[0].forward(values, &mixing.input, dropout);

        let (mut wide, up) = self.product(pass, UP, weights, hidden);
        let gelu_slopes = pass.kernels.gelu(&mut wide);
        let (values, down) = self.product(pass, DOWN, weights, wide);
        let (hidden, second_norm) = self.norms[1].forward(values, &up.input, dropout);
        let (products, norms) = ([mixing, output, up, down], [first_norm, second_norm]);
        (hidden, LayerTape { products, norms, mixed, shares, gelu_slopes })
    }

    /// Adds to `gradient`, and gives the slopes by the layer's input.
    pub fn backward(
        &self,
        pass: Pass,
        weights: &[f32],
        tape: &LayerTape,
        mut slopes: Vec<f32>,
        gradient: &mut [f32],
    ) -> Vec<f32> {
        let kernels = pass.kernels;
        let mut product = |matrix: usize, slopes: &[f32]| {
            let (inputs, outputs) = self.matrices[matrix].shape();
            let [narrowing, widening] = self.halves(matrix);
            let ProductTape { input, thin } = &tape.products[matrix];
            let tokens = input.len() / inputs;
            let by_output = Strided::rows(slopes, outputs);

            let back = Strided::rows(&weights[widening.clone()], outputs).transposed();
            let back = back.packed(outputs, RANK, RANK);
            let mut by_thin = vec![0.0; thin.len()];
            let factors = [by_output, Strided::rows(&back, RANK)];
            kernels.accumulate(&mut by_thin, RANK, factors, outputs);
            let by_thin = Strided::rows(&by_thin, RANK);

            let back = Strided::rows(&weights[narrowing.clone()], RANK).transposed();
            let back = back.packed(RANK, inputs, inputs);
            let mut by_input = self.matrices[matrix].backward(kernels, slopes);
            let factors = [by_thin, Strided::rows(&back, inputs)];
            kernels.accumulate(&mut by_input, inputs, factors, RANK);

            let factors = [Strided::rows(thin, RANK).transposed(), by_output];
            kernels.accumulate(&mut gradient[widening], outputs, factors, tokens);
            let factors = [Strided::rows(input, inputs).transposed(), by_thin];
            kernels.accumulate(&mut gradient[narrowing], RANK, factors, tokens);
            by_input
        };
        let mut wide = product(DOWN, &self.norms[1].backward(&tape.norms[1], &mut slopes));
        multiply(&mut wide, &tape.gelu_slopes);
        add(&mut slopes, &product(UP, &wide));

        let attended = product(OUTPUT, &self.norms[0].backward(&tape.norms[0], &mut slopes));
        let mixed = kernels.map(pass.texts().zip(&tape.shares), |(rows, shares)| {
            let attention = self.attention(pass, &tape.mixed, &rows);
            attention.backward(shares, &attended[rows.start * attention.width..])
        });
        add(&mut slopes, &product(MIXING, &mixed.concat()));
        slopes
    }
}
