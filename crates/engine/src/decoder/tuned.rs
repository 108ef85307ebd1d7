//! The decoder over our own kernels and the prepared file.

use std::sync::Arc;

use candle_core::{Device, Tensor};
use errand_kernels::{
    Activation, Heads, Kernels, PAGE, Projection, Rotation, Run, interleave_gate,
};

use super::Step;
use crate::Result;
use crate::checkpoint::{Checkpoint, Shape, floats};
use crate::operations::{Project, row_wise};
use crate::prepared::{Prepared, Section, Writer};
use crate::progress::preparing;

struct Layer {
    attention_norm: Section,
    mixing: Section,
    mixing_bias: Option<Section>,
    head_norms: Option<(Section, Section)>,
    output: Section,
    feed_norm: Section,
    gate_and_up: Section,
    down: Section,
}

pub(super) struct Tuned {
    pub file: Arc<Prepared>,
    pub kernels: Arc<Kernels>,
    pub shape: Shape,
    heads: Heads,
    embeddings: Section,
    layers: Vec<Layer>,
    final_norm: Section,
    head: Section,
}

/// Quantizes a checkpoint, writing the weights in the order that a pass reads them.
pub(crate) fn prepare(
    checkpoint: &Checkpoint,
    writer: &mut Writer,
    name: &str,
    kernels: &Kernels,
) -> Result<()> {
    let shape = &checkpoint.shape;
    let bar = preparing(name, shape.layers);
    let matrix = |writer: &mut Writer, name: &str, tensor: &Tensor| {
        writer.matrix(name, &floats(tensor)?, tensor.dim(1)?, kernels)
    };
    for index in 0..shape.layers {
        let (layer, named) = (checkpoint.layer(index)?, |part: &str| format!("{index}.{part}"));
        let (query_norm, key_norm) = layer.head_norms.unzip();
        let vectors = [
            ("attention_norm", Some(layer.attention_norm)),
            ("mixing_bias", layer.mixing_bias),
            ("query_norm", query_norm),
            ("key_norm", key_norm),
            ("feed_norm", Some(layer.feed_norm)),
        ];
        for (part, vector) in vectors.into_iter().filter_map(|(part, vector)| Some((part, vector?)))
        {
            writer.slice(&named(part), &floats(&vector)?)?;
        }
        matrix(writer, &named("mixing"), &layer.mixing)?;
        matrix(writer, &named("output"), &layer.output)?;
        let gate_and_up = interleave_gate(&floats(&layer.gate)?, &floats(&layer.up)?, shape.width);
        writer.matrix(&named("gate_and_up"), &gate_and_up, shape.width, kernels)?;
        // Interleaving pads the inner width with units that are always zero.
        let padding = gate_and_up.len() / (2 * shape.width) - shape.inner_width;
        matrix(writer, &named("down"), &layer.down.pad_with_zeros(1, 0, padding)?)?;
        bar.inc(1);
    }
    writer.slice("final_norm", &floats(&checkpoint.final_norm()?)?)?;
    let embeddings = checkpoint.embeddings()?;
    let mut tokens = embeddings.dim(0)?;
    matrix(writer, "embeddings", &embeddings)?;
    if let Some(head) = checkpoint.head()? {
        tokens = tokens.min(head.dim(0)?);
        matrix(writer, "head", &head)?;
    }
    checkpoint.vocabulary.write(writer, tokens)?;
    bar.finish_and_clear();
    writer.json("shape", shape)
}

impl Tuned {
    pub(super) fn new(file: Arc<Prepared>, kernels: Arc<Kernels>) -> Result<Self> {
        let shape: Shape = file.json("shape")?;
        let layer = |index: usize| {
            let section = |part| file.section(&format!("{index}.{part}"));
            let find = |part| file.find(&format!("{index}.{part}"));
            Ok(Layer {
                attention_norm: section("attention_norm")?,
                mixing: section("mixing")?,
                mixing_bias: find("mixing_bias"),
                head_norms: find("query_norm").zip(find("key_norm")),
                output: section("output")?,
                feed_norm: section("feed_norm")?,
                gate_and_up: section("gate_and_up")?,
                down: section("down")?,
            })
        };
        let Shape { query_heads: queries, key_heads: keys, head_size: size, .. } = shape;
        Ok(Self {
            layers: (0..shape.layers).map(layer).collect::<Result<_>>()?,
            heads: Heads { queries, keys, size, scale: shape.attention_scale, is_causal: true },
            embeddings: file.section("embeddings")?,
            final_norm: file.section("final_norm")?,
            head: file.section("head").or_else(|_| file.section("embeddings"))?,
            file,
            kernels,
            shape,
        })
    }

    pub(super) fn page_length(&self) -> usize {
        self.layers.len() * self.heads.page_length()
    }

    fn normed(&self, matrix: &Section, norm: &Section) -> Result<Projection<'_>> {
        let norm = Some((self.file.slice(norm), self.shape.epsilon));
        Ok(Projection { norm, ..Projection::new(self.file.matrix(matrix)?) })
    }

    fn for_residual(&self, matrix: &Section) -> Result<Project<'_>> {
        let bare = Projection::new(self.file.matrix(matrix)?);
        Ok(Project(&self.kernels, Projection { scale: self.shape.residual_scale, ..bare }))
    }

    /// One pass. It gives the wanted states of all steps in order.
    pub(super) fn forward(&self, steps: &mut [Step]) -> Result<Vec<Vec<f32>>> {
        let table = self.file.matrix(&self.embeddings)?;
        let (mut embedded, mut rotations, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
        for step in steps.iter() {
            for (token, position) in step.tokens.iter().zip(step.sequence.tokens.len()..) {
                let row = table.row(*token as usize);
                embedded.extend(row.iter().map(|value| value * self.shape.embedding_scale));
                rotations.push(Rotation::new(&self.shape.frequencies, position as f32));
            }
            wanted.extend((rotations.len() - step.wanted..rotations.len()).map(|row| row as u32));
        }

        let mut hidden =
            Tensor::from_vec(embedded, (rotations.len(), self.shape.width), &Device::Cpu)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let bias = layer.mixing_bias.as_ref().map(|bias| self.file.slice(bias));
            let mixing = Projection { bias, ..self.normed(&layer.mixing, &layer.attention_norm)? };
            let mixed = Project(&self.kernels, mixing).apply(&hidden)?;
            let mut attended = row_wise("errand-attend", &mixed, |mixed| {
                self.attend(index, steps, mixed, &rotations)
            })?;
            if index + 1 == self.layers.len() {
                // Later tokens need only this layer's keys and values, so the rest is done for wanted rows alone.
                if wanted.is_empty() {
                    return Ok(Vec::new());
                }
                let rows = Tensor::new(wanted.as_slice(), &Device::Cpu)?;
                (hidden, attended) =
                    (hidden.index_select(&rows, 0)?, attended.index_select(&rows, 0)?);
            }
            hidden = self.for_residual(&layer.output)?.add_to(&hidden, &attended)?;
            let widening = self.normed(&layer.gate_and_up, &layer.feed_norm)?;
            let widening = Projection { activation: Activation::Gated, ..widening };
            let wide = Project(&self.kernels, widening).apply(&hidden)?;
            hidden = self.for_residual(&layer.down)?.add_to(&hidden, &wide)?;
        }
        Ok(hidden.to_vec2()?)
    }

    /// Turns each token's queries and keys to its position, stores its keys and values, and attends.
    fn attend(
        &self,
        layer: usize,
        steps: &mut [Step],
        mixed: &[f32],
        rotations: &[Rotation],
    ) -> Vec<f32> {
        let Heads { queries, keys, size, .. } = self.heads;
        let (stride, part_length) = ((queries + 2 * keys) * size, self.heads.page_length());
        let part = layer * part_length..(layer + 1) * part_length;
        let mut mixed = mixed.to_vec();
        let mut rows = mixed.chunks_mut(stride).zip(rotations);
        for step in steps.iter_mut() {
            let start = step.sequence.own_length();
            for (position, (row, rotation)) in (start..start + step.tokens.len()).zip(rows.by_ref())
            {
                for (index, head) in row.chunks_mut(size).take(queries + keys).enumerate() {
                    if let Some((query_norm, key_norm)) = &self.layers[layer].head_norms {
                        let norm = if index < queries { query_norm } else { key_norm };
                        normalize(head, self.file.slice(norm), self.shape.epsilon);
                    }
                    rotation.apply(head);
                }
                let page = step.sequence.pages.writable(position, self.page_length());
                let (key, value) = (&row[queries * size..], &row[(queries + keys) * size..]);
                self.heads.store(&mut page[part.clone()], position % PAGE, key, value);
            }
        }
        let runs = steps.iter().map(|Step { sequence, tokens, .. }| {
            let own = 0..sequence.own_length() + tokens.len();
            let own = Run::new(&sequence.pages.parts(&part), own, tokens.len());
            sequence.borrowed.iter().rfold(own, |run, earlier| {
                run.after(&earlier.pages.parts(&part), earlier.positions.clone(), &earlier.rotation)
            })
        });
        self.kernels.attend(&self.heads, &runs.collect::<Vec<_>>(), &mixed, stride)
    }

    fn head(&self) -> Result<Projection<'_>> {
        let normed = self.normed(&self.head, &self.final_norm)?;
        Ok(Projection { scale: self.shape.logit_scale, ..normed })
    }

    pub(super) fn logits(&self, states: &[&[f32]]) -> Result<Vec<f32>> {
        Ok(self.kernels.project(&self.head()?, &states.concat()))
    }

    pub(super) fn logits_of(&self, state: &[f32], tokens: &[u32]) -> Result<Vec<f32>> {
        Ok(self.kernels.project_rows(&self.head()?, state, tokens))
    }
}

fn normalize(values: &mut [f32], weights: &[f32], epsilon: f32) {
    let squares: f32 = values.iter().map(|value| value * value).sum();
    let factor = 1.0 / (squares / values.len() as f32 + epsilon).sqrt();
    values.iter_mut().zip(weights).for_each(|(value, weight)| *value *= factor * weight);
}
