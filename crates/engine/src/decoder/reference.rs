//! The decoder in stock candle, over the published weights as 32-bit floats. It is slow on a CPU and plain to read.

use std::ops::Range;

use candle_core::{D, Device, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::rope;

use super::{Sequence, Step};
use crate::Result;
use crate::checkpoint::{Checkpoint, LayerWeights, Shape, floats};

pub(super) struct Reference {
    device: Device,
    shape: Shape,
    embeddings: Tensor,
    layers: Vec<LayerWeights>,
    final_norm: Tensor,
    head: Tensor,
}

fn linear(input: &Tensor, weights: &Tensor) -> candle_core::Result<Tensor> {
    input.matmul(&weights.t()?)
}

impl Reference {
    pub(super) fn new(mut checkpoint: Checkpoint) -> Result<Self> {
        checkpoint.device = if cfg!(feature = "metal") {
            Device::new_metal(0)?
        } else {
            Device::cuda_if_available(0)?
        };
        let embeddings = checkpoint.embeddings()?;
        let layers = (0..checkpoint.shape.layers).map(|index| checkpoint.layer(index));
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            final_norm: checkpoint.final_norm()?,
            head: checkpoint.head()?.unwrap_or_else(|| embeddings.clone()),
            embeddings,
            shape: checkpoint.shape,
            device: checkpoint.device,
        })
    }

    pub(super) fn forward(&self, steps: &mut [Step]) -> Result<Vec<Vec<f32>>> {
        let mut states = Vec::new();
        for step in steps {
            let hidden = self.read(step)?.to_vec2()?;
            states.extend(hidden.into_iter().skip(step.tokens.len() - step.wanted));
        }
        Ok(states)
    }

    /// The cosines and sines that turn a head by each of these numbers of positions.
    fn rotations(&self, positions: &Tensor) -> candle_core::Result<(Tensor, Tensor)> {
        let frequencies = Tensor::new(self.shape.frequencies.as_slice(), &self.device)?;
        let angles = positions.unsqueeze(1)?.broadcast_mul(&frequencies.unsqueeze(0)?)?;
        Ok((angles.cos()?, angles.sin()?))
    }

    /// Adds the keys and values of some `positions` of `source`, as if they stood `moved` further on.
    pub(super) fn append(
        &self,
        joined: &mut Sequence,
        source: &Sequence,
        positions: &Range<usize>,
        moved: f32,
    ) -> Result<()> {
        let (cosines, sines) =
            self.rotations(&Tensor::full(moved, positions.len(), &self.device)?)?;
        let part = |all: &Tensor| all.narrow(2, positions.start, positions.len())?.contiguous();
        for (layer, (keys, values)) in source.tensors.iter().enumerate() {
            let (keys, values) = (rope(&part(keys)?, &cosines, &sines)?, part(values)?);
            match joined.tensors.get_mut(layer) {
                Some(own) => {
                    *own = (Tensor::cat(&[&own.0, &keys], 2)?, Tensor::cat(&[&own.1, &values], 2)?);
                }
                None => joined.tensors.push((keys, values)),
            }
        }
        Ok(())
    }

    fn read(&self, step: &mut Step) -> candle_core::Result<Tensor> {
        let Shape { query_heads, key_heads, head_size, epsilon, .. } = self.shape;
        let (start, count) = (step.sequence.tokens.len(), step.tokens.len());
        let (cosines, sines) =
            self.rotations(&Tensor::arange(start as f32, (start + count) as f32, &self.device)?)?;
        let hides = |row: usize| {
            (0..start + count).map(move |column| if column > start + row { f32::MIN } else { 0.0 })
        };
        let mask = Tensor::from_iter((0..count).flat_map(hides), &self.device)?
            .reshape((count, start + count))?;

        let residual_scale = f64::from(self.shape.residual_scale);
        let embedded = self.embeddings.index_select(&Tensor::new(step.tokens, &self.device)?, 0)?;
        let mut hidden = (embedded * f64::from(self.shape.embedding_scale))?;
        let earlier = std::mem::take(&mut step.sequence.tensors);
        for (index, layer) in self.layers.iter().enumerate() {
            let mut mixed =
                linear(&rms_norm(&hidden, &layer.attention_norm, epsilon)?, &layer.mixing)?;
            if let Some(bias) = &layer.mixing_bias {
                mixed = mixed.broadcast_add(bias)?;
            }
            let mixed = mixed.reshape((1, count, (), head_size))?.transpose(1, 2)?;
            let mut queries = mixed.narrow(1, 0, query_heads)?.contiguous()?;
            let mut keys = mixed.narrow(1, query_heads, key_heads)?.contiguous()?;
            let mut values = mixed.narrow(1, query_heads + key_heads, key_heads)?.contiguous()?;
            if let Some((query_norm, key_norm)) = &layer.head_norms {
                (queries, keys) =
                    (rms_norm(&queries, query_norm, epsilon)?, rms_norm(&keys, key_norm, epsilon)?);
            }
            (queries, keys) = (rope(&queries, &cosines, &sines)?, rope(&keys, &cosines, &sines)?);
            if let Some((earlier_keys, earlier_values)) = earlier.get(index).filter(|_| start > 0) {
                let after = |earlier: &Tensor, new: &Tensor| {
                    Tensor::cat(&[&earlier.narrow(2, 0, start)?, new], 2)?.contiguous()
                };
                (keys, values) = (after(earlier_keys, &keys)?, after(earlier_values, &values)?);
            }

            // The query heads that share a key head are rows of one product.
            let scores = queries.reshape((1, key_heads, (), head_size))?.matmul(&keys.t()?)?;
            let scores = (scores * f64::from(self.shape.attention_scale))?;
            let scores = scores.reshape((query_heads, count, ()))?.broadcast_add(&mask)?;
            let weights = softmax_last_dim(&scores)?.reshape((1, key_heads, (), start + count))?;
            let attended = weights.matmul(&values)?.reshape((query_heads, count, head_size))?;
            let attended = attended.transpose(0, 1)?.contiguous()?.flatten_from(D::Minus2)?;
            step.sequence.tensors.push((keys, values));
            hidden = (hidden + (linear(&attended, &layer.output)? * residual_scale)?)?;

            let normed = rms_norm(&hidden, &layer.feed_norm, epsilon)?;
            let inner = (linear(&normed, &layer.gate)?.silu()? * linear(&normed, &layer.up)?)?;
            hidden = (hidden + (linear(&inner, &layer.down)? * residual_scale)?)?;
        }
        Ok(hidden)
    }

    pub(super) fn logits(&self, states: &[&[f32]], only: Option<&[u32]>) -> Result<Vec<f32>> {
        let states =
            Tensor::from_vec(states.concat(), (states.len(), self.shape.width), &self.device)?;
        let head = match only {
            Some(tokens) => self.head.index_select(&Tensor::new(tokens, &self.device)?, 0)?,
            None => self.head.clone(),
        };
        let logits = linear(&rms_norm(&states, &self.final_norm, self.shape.epsilon)?, &head)?;
        floats(&(logits * f64::from(self.shape.logit_scale))?)
    }
}
