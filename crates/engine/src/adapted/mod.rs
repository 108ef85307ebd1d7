//! Training low-rank adapters (LoRA) for the encoder, which [`Encoder::read`] then applies.
//!
//! Each of the encoder's matrices stays as it is, on the integer kernels, and gains the product of two
//! thin matrices of floats. Only those are trained, so a step costs about two integer passes, and what
//! is learnt is a few megabytes that do not depend on how the kernels lay out their weights.

mod adam;
mod attention;
mod layer;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use errand_kernels::{Kernels, Matrix, Projection, RANK, Strided, WeightBlock, quantize};

pub use self::adam::Adam;
use self::layer::{Dropout, Frozen, Layer, LayerTape, Pass};
use crate::{Encoder, Error, Result};

/// One of the encoder's own matrices.
struct Quantized<'a> {
    matrix: Matrix<'a>,
    bias: &'a [f32],
    inputs: usize,
    /// Only training needs it.
    transposed: OnceLock<Vec<WeightBlock>>,
}

impl Frozen for Quantized<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.inputs, self.matrix.rows())
    }

    fn forward(&self, kernels: &Kernels, input: &[f32]) -> Vec<f32> {
        let projection = Projection { bias: Some(self.bias), ..Projection::new(self.matrix) };
        kernels.project(&projection, input)
    }

    fn backward(&self, kernels: &Kernels, slopes: &[f32]) -> Vec<f32> {
        let (inputs, outputs) = self.shape();
        let blocks = self.transposed.get_or_init(|| {
            let values: Vec<f32> = (0..outputs).flat_map(|row| self.matrix.row(row)).collect();
            let columns = Strided::rows(&values, inputs).transposed();
            quantize(&columns.packed(inputs, outputs, outputs), outputs)
        });
        let matrix = Matrix::new(blocks, inputs, outputs).expect("it was made in this shape");
        kernels.project(&Projection::new(matrix), slopes)
    }
}

/// An encoder, ready to train adapters. Their weights are one slice of floats that the caller keeps.
pub struct Adapted<'a> {
    encoder: &'a Encoder,
    layers: Vec<Layer<'a, Quantized<'a>>>,
}

/// What a forward pass leaves for the backward one.
pub struct Tape {
    lengths: Vec<usize>,
    layers: Vec<LayerTape>,
}

impl<'a> Adapted<'a> {
    /// Only the lowest `layers` are used, which must be one or more.
    pub fn new(encoder: &'a Encoder, layers: usize) -> Result<Self> {
        let shape = &encoder.shape;
        if !shape.hidden_size.is_multiple_of(shape.num_attention_heads * Kernels::BAND) {
            return Err(Error::unsupported("hidden_size"));
        }
        let layer = |index: usize| {
            let frozen = |name: &str, inputs: usize| {
                let (matrix, bias) = encoder.matrix(&format!("{index}.{name}"))?;
                Ok::<_, Error>(Quantized { matrix, bias, inputs, transposed: OnceLock::new() })
            };
            let norm = |name: &str| encoder.norm(&format!("{index}.{name}"));
            let width = shape.hidden_size;
            let up = frozen("up", width)?;
            let down = frozen("down", up.matrix.rows())?;
            Ok(Layer {
                matrices: [frozen("mixing", width)?, frozen("output", width)?, up, down],
                norms: [norm("output_norm")?, norm("down_norm")?],
                heads: shape.num_attention_heads,
            })
        };
        let layers = (0..layers.min(shape.num_hidden_layers)).map(layer).collect::<Result<_>>()?;
        Ok(Self { encoder, layers })
    }

    /// How many weights the adapters have.
    pub fn size(&self) -> usize {
        self.layers.iter().map(Layer::size).sum()
    }

    /// Adapters that change nothing yet.
    pub fn start(&self, random: &mut fastrand::Rng) -> Vec<f32> {
        let mut weights = Vec::new();
        for matrix in self.layers.iter().flat_map(|layer| &layer.matrices) {
            let (inputs, outputs) = matrix.shape();
            let bound = (inputs as f32).powf(-0.5);
            weights.extend((0..inputs * RANK).map(|_| (2.0 * random.f32() - 1.0) * bound));
            weights.resize(weights.len() + RANK * outputs, 0.0);
        }
        weights
    }

    /// Works on each part of a batch: on a thread each or, if there are more threads than that, on one part
    /// at a time with all of them. The results are the same.
    pub fn map<T: Send, U: Send>(
        &self,
        parts: &mut [T],
        work: impl Fn(&mut T) -> U + Sync,
    ) -> Vec<U> {
        let kernels = &self.encoder.kernels;
        if kernels.threads() > parts.len() {
            return parts.iter_mut().map(work).collect();
        }
        kernels.map(parts, work)
    }

    /// What [`Encoder::read`] gives, with a share of each layer's work dropped at random.
    pub fn forward(
        &self,
        weights: &[f32],
        texts: &[&[u32]],
        dropout: f32,
        random: &mut fastrand::Rng,
    ) -> Result<(Vec<f32>, Tape)> {
        assert_eq!(weights.len(), self.size(), "the adapters are not of this encoder");
        let lengths: Vec<usize> = texts.iter().map(|text| text.len()).collect();
        let pass = Pass { kernels: &self.encoder.kernels, lengths: &lengths };
        let mut dropout = Dropout { share: dropout, random };
        let mut hidden = self.encoder.embed(texts)?;
        let mut layers = Vec::new();
        let own = weights.chunks(self.size() / self.layers.len());
        for (layer, weights) in self.layers.iter().zip(own) {
            let (output, tape) = layer.forward(pass, weights, hidden, &mut dropout);
            hidden = output;
            layers.push(tape);
        }
        Ok((hidden, Tape { lengths, layers }))
    }

    /// From the slopes of a loss by the states, adds its slopes by the weights to `gradient`.
    pub fn backward(
        &self,
        weights: &[f32],
        tape: Tape,
        mut slopes: Vec<f32>,
        gradient: &mut [f32],
    ) {
        let pass = Pass { kernels: &self.encoder.kernels, lengths: &tape.lengths };
        let size = self.size() / self.layers.len();
        let own = weights.chunks(size).zip(gradient.chunks_mut(size));
        for ((layer, tape), (weights, gradient)) in
            self.layers.iter().zip(tape.layers).zip(own).rev()
        {
            slopes = layer.backward(pass, weights, &tape, slopes, gradient);
        }
    }
}
