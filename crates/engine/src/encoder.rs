//! A BERT sentence encoder over the tuned kernels.

use std::sync::Arc;

use candle_core::{Device, Tensor};
use errand_kernels::{Activation, Adapter, Heads, Kernels, Matrix, PAGE, Projection, Run};
use errand_text::tr;
use half::f16;
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Files, Safetensors, floats};
use crate::hub::progress;
use crate::operations::{Project, row_wise};
use crate::prepared::{Prepared, Section, Writer};
use crate::tokenizer::Vocabulary;
use crate::{Error, Result, Tokenizer};

/// The length that the encoder was trained on. It reads no further into a text.
const MAX_TOKENS: usize = 128;
/// Texts share a pass up to about this many tokens.
const PASS_TOKENS: usize = 40;

#[derive(Serialize, Deserialize)]
pub(crate) struct Shape {
    pub num_hidden_layers: usize,
    pub hidden_size: usize,
    pub num_attention_heads: usize,
    pub layer_norm_eps: f32,
}

/// A text's tokens, with the last layer's state at each. The mean of those is the text's embedding.
pub type States = Vec<(u32, Vec<f32>)>;

pub struct Encoder {
    file: Arc<Prepared>,
    kernels: Arc<Kernels>,
    shape: Shape,
    tokenizer: Tokenizer,
    words: Section,
}

pub(crate) fn prepare(
    files: &Files,
    writer: &mut Writer,
    name: &str,
    kernels: &Kernels,
) -> Result<()> {
    let shape: Shape =
        serde_json::from_value(files.json("config.json")?).map_err(Error::unsupported)?;
    let (vocabulary, tensors) =
        (Vocabulary::from_json(files.json("tokenizer.json")?)?, Safetensors::open(files)?);
    let (layers, width) = (shape.num_hidden_layers, shape.hidden_size);
    let bar = progress(
        tr!("Preparing {name}, once", "正在准备 {name}（仅一次）"),
        layers as u64 + 1,
        "{percent}%",
    );
    // Joins the published parts, which are matrices or norms, into one weight and one bias.
    let mut put = |name: String, parts: &[String], dimensions: &[usize]| -> Result<()> {
        let join = |ending: &str, dimensions: &[usize]| {
            let parts =
                parts.iter().map(|part| tensors.required(&format!("{part}.{ending}"), dimensions));
            Ok::<_, Error>(Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 0)?)
        };
        let weights = join("weight", dimensions)?;
        match weights.dims() {
            [_, columns] => writer.matrix(&name, &floats(&weights)?, *columns, kernels)?,
            _ => writer.slice(&name, &floats(&weights)?)?,
        }
        writer.slice(&format!("{name}.bias"), &floats(&join("bias", &[0])?)?)
    };
    put("first_norm".into(), &["embeddings.LayerNorm".into()], &[width])?;
    for index in 0..layers {
        let parts: [(&str, &[&str], &[usize]); 6] = [
            (
                "mixing",
                &["attention.self.query", "attention.self.key", "attention.self.value"],
                &[width, width],
            ),
            ("output", &["attention.output.dense"], &[width, width]),
            ("output_norm", &["attention.output.LayerNorm"], &[width]),
            ("up", &["intermediate.dense"], &[0, width]),
            ("down", &["output.dense"], &[width, 0]),
            ("down_norm", &["output.LayerNorm"], &[width]),
        ];
        for (name, published, dimensions) in parts {
            let published: Vec<String> =
                published.iter().map(|part| format!("encoder.layer.{index}.{part}")).collect();
            put(format!("{index}.{name}"), &published, dimensions)?;
        }
        bar.inc(1);
    }
    let table =
        |name: &str| tensors.required(&format!("embeddings.{name}_embeddings.weight"), &[0, width]);
    let positions = table("position")?
        .narrow(0, 0, MAX_TOKENS)?
        .broadcast_add(&table("token_type")?.get(0)?)?;
    writer.slice("positions", &floats(&positions)?)?;
    let words = table("word")?;
    vocabulary.write(writer, words.dim(0)?)?;
    writer.json("shape", &shape)?;
    writer.matrix("words", &floats(&words)?, width, kernels)?;
    bar.finish_and_clear();
    Ok(())
}

impl Encoder {
    pub const MAX_TOKENS: usize = MAX_TOKENS;

    pub(crate) fn new(file: Arc<Prepared>, kernels: Arc<Kernels>) -> Result<Self> {
        Ok(Self {
            shape: file.json("shape")?,
            tokenizer: Tokenizer::new(&file)?,
            words: file.section("words")?,
            file,
            kernels,
        })
    }

    /// Names all that an embedding depends on but the text.
    pub fn identity(&self) -> String {
        format!("{}-{}", self.file.identity(), self.kernels.level().name())
    }

    /// The tokens that the encoder reads of a text.
    pub fn tokens(&self, text: &str) -> Vec<u32> {
        let mut tokens = self.tokenizer.encode(&text[..text.floor_char_boundary(16 * MAX_TOKENS)]);
        tokens.truncate(MAX_TOKENS - 2);
        self.tokenizer
            .added("<s>")
            .into_iter()
            .chain(tokens)
            .chain(self.tokenizer.added("</s>"))
            .collect()
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// The length of a token's state.
    pub fn width(&self) -> usize {
        self.shape.hidden_size
    }

    pub fn layers(&self) -> usize {
        self.shape.num_hidden_layers
    }

    pub fn states(&self, texts: &[&str]) -> Result<Vec<States>> {
        let texts: Vec<Vec<u32>> = texts.iter().map(|text| self.tokens(text)).collect();
        let states = self.read(&texts, None)?;
        let mut rows = states.chunks(self.width()).map(<[f32]>::to_vec);
        Ok(texts.into_iter().map(|tokens| tokens.into_iter().zip(&mut rows).collect()).collect())
    }

    /// The last state of each token of each text, one after another, with the `adapters` that
    /// [`Adapted`](crate::Adapted) has trained. Only the layers that have adapters are then run. A text
    /// has at most [`Encoder::MAX_TOKENS`], and its states do not depend on the others.
    pub fn read(&self, texts: &[Vec<u32>], adapters: Option<&[f16]>) -> Result<Vec<f32>> {
        let mut tokens = 0;
        let passes = texts.split_inclusive(|text| {
            tokens = text.len() + if tokens < PASS_TOKENS { tokens } else { 0 };
            tokens >= PASS_TOKENS
        });
        let passes: Vec<_> = passes.collect();
        let pass = |texts: &&[Vec<u32>]| Some(self.forward(texts, adapters));
        // A thread with passes of its own never waits for another.
        let states = if passes.len() >= 2 * self.kernels.threads() {
            self.kernels.map(&passes, pass)
        } else {
            passes.iter().map(pass).collect()
        };
        Ok(states.into_iter().flatten().collect::<Result<Vec<_>>>()?.concat())
    }

    pub(crate) fn shape(&self) -> &Shape {
        &self.shape
    }

    pub(crate) fn kernels(&self) -> &Kernels {
        &self.kernels
    }

    /// A matrix and its bias.
    pub(crate) fn matrix(&self, name: &str) -> Result<(Matrix<'_>, &[f32])> {
        Ok((self.file.matrix(&self.file.section(name)?)?, self.vector(&format!("{name}.bias"))?))
    }

    pub(crate) fn vector(&self, name: &str) -> Result<&[f32]> {
        Ok(self.file.slice(&self.file.section(name)?))
    }

    /// It takes its own from the start of the `adapters`.
    fn linear<'a>(
        &'a self,
        name: &str,
        activation: Activation,
        adapters: Option<&mut &'a [f16]>,
    ) -> Result<Project<'a>> {
        let (matrix, bias) = self.matrix(name)?;
        let take = |all: &mut &'a [f16]| {
            Adapter::take(all, matrix).ok_or_else(|| Error::unsupported("adapters"))
        };
        let adapter = adapters.map(take).transpose()?;
        Ok(Project(
            &self.kernels,
            Projection { adapter, bias: Some(bias), activation, ..Projection::new(matrix) },
        ))
    }

    fn layer_norm(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        let (weights, biases) = (self.vector(name)?, self.vector(&format!("{name}.bias"))?);
        let normalize = |rows: &[f32]| {
            let mut normed = Vec::with_capacity(rows.len());
            for row in rows.chunks(weights.len()) {
                let center = mean(row, |value| value);
                let factor = 1.0
                    / (mean(row, |value| (value - center).powi(2)) + self.shape.layer_norm_eps)
                        .sqrt();
                normed.extend(
                    row.iter()
                        .zip(weights)
                        .zip(biases)
                        .map(|((value, weight), bias)| (value - center) * factor * weight + bias),
                );
            }
            normed
        };
        Ok(row_wise("errand-layer-norm", input, normalize)?)
    }

    /// What the first layer reads.
    pub(crate) fn embed(&self, texts: &[impl AsRef<[u32]>]) -> Result<Tensor> {
        let width = self.shape.hidden_size;
        let mut embedded = Vec::new();
        for tokens in texts {
            for (token, position) in
                tokens.as_ref().iter().zip(self.vector("positions")?.chunks(width))
            {
                let word = self.file.read_row(&self.words, *token as usize)?;
                embedded.extend(word.iter().zip(position).map(|(word, position)| word + position));
            }
        }
        let shape = (embedded.len() / width, width);
        self.layer_norm("first_norm", &Tensor::from_vec(embedded, shape, &Device::Cpu)?)
    }

    fn forward<'a>(
        &'a self,
        texts: &[Vec<u32>],
        mut adapters: Option<&'a [f16]>,
    ) -> Result<Vec<f32>> {
        let Shape { hidden_size: width, num_attention_heads: count, .. } = self.shape;
        let size = width / count;
        let heads = Heads {
            queries: count,
            keys: count,
            size,
            scale: (size as f32).powf(-0.5),
            is_causal: false,
        };
        let mut hidden = self.embed(texts)?;
        let mut pages: Vec<Vec<u16>> = texts
            .iter()
            .map(|tokens| vec![0; tokens.len().div_ceil(PAGE) * heads.page_length()])
            .collect();
        let mut attend = |mixed: &[f32]| {
            let mut rows = mixed.chunks(3 * width);
            for (tokens, pages) in texts.iter().zip(&mut pages) {
                for (position, row) in rows.by_ref().take(tokens.len()).enumerate() {
                    let page =
                        &mut pages[position / PAGE * heads.page_length()..][..heads.page_length()];
                    heads.store(page, position % PAGE, &row[width..], &row[2 * width..]);
                }
            }
            let runs = texts.iter().zip(&pages).map(|(tokens, pages)| {
                Run::new(
                    &pages.chunks(heads.page_length()).collect::<Vec<_>>(),
                    0..tokens.len(),
                    tokens.len(),
                )
            });
            self.kernels.attend(&heads, &runs.collect::<Vec<_>>(), mixed, 3 * width)
        };
        for index in 0..self.shape.num_hidden_layers {
            if adapters.is_some_and(<[f16]>::is_empty) {
                break;
            }
            let mut linear = |name: &str, activation| {
                self.linear(&format!("{index}.{name}"), activation, adapters.as_mut())
            };
            let attended = row_wise(
                "errand-attend",
                &linear("mixing", Activation::None)?.apply(&hidden)?,
                &mut attend,
            )?;
            hidden = linear("output", Activation::None)?.add_to(&hidden, &attended)?;
            hidden = self.layer_norm(&format!("{index}.output_norm"), &hidden)?;
            let wide = linear("up", Activation::Gelu)?.apply(&hidden)?;
            hidden = linear("down", Activation::None)?.add_to(&hidden, &wide)?;
            hidden = self.layer_norm(&format!("{index}.down_norm"), &hidden)?;
        }
        Ok(hidden.flatten_all()?.to_vec1()?)
    }
}

/// Sums in eight lanes, which the compiler can keep in vectors.
pub(crate) fn mean(values: &[f32], function: impl Fn(f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<8>();
    let sums = chunks.iter().fold([0.0; 8], |sums, chunk| {
        std::array::from_fn(|lane| sums[lane] + function(chunk[lane]))
    });
    sums.into_iter().chain(rest.iter().map(|value| function(*value))).sum::<f32>()
        / values.len() as f32
}

/// The dot product, summed in lanes as `mean` is.
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (left, left_rest) = left.as_chunks::<16>();
    let (right, right_rest) = right.as_chunks::<16>();
    let sums = left.iter().zip(right).fold([0.0; 16], |sums, (left, right)| {
        std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane])
    });
    let rest = left_rest.iter().zip(right_rest).map(|(left, right)| left * right);
    sums.into_iter().chain(rest).sum()
}
