//! A BERT sentence encoder over the tuned kernels.

use std::sync::Arc;

use candle_core::Tensor;
use errand_kernels::{Activation, Adapter, Heads, Kernels, Matrix, PAGE, Projection, Run};
use half::f16;
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Files, Safetensors, floats};
use crate::prepared::{Prepared, Section, Writer};
use crate::progress::preparing;
use crate::tokenizer::Vocabulary;
use crate::vectors::Norm;
use crate::{Error, Result, Tokenizer};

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
    pub(crate) kernels: Arc<Kernels>,
    pub(crate) shape: Shape,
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
    let vocabulary = Vocabulary::from_json(files.json("tokenizer.json")?)?;
    let tensors = Safetensors::open(files)?;
    let (layers, width) = (shape.num_hidden_layers, shape.hidden_size);
    let bar = preparing(name, layers);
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
        let mixing = ["attention.self.query", "attention.self.key", "attention.self.value"];
        let parts: [(&str, &[&str], &[usize]); 6] = [
            ("mixing", &mixing, &[width, width]),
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
    let positions = table("position")?.narrow(0, 0, Encoder::MAX_TOKENS)?;
    let positions = positions.broadcast_add(&table("token_type")?.get(0)?)?;
    writer.slice("positions", &floats(&positions)?)?;
    let words = table("word")?;
    vocabulary.write(writer, words.dim(0)?)?;
    writer.json("shape", &shape)?;
    writer.matrix("words", &floats(&words)?, width, kernels)?;
    bar.finish_and_clear();
    Ok(())
}

impl Encoder {
    /// The length that the encoder was trained on. It reads no further into a text.
    pub const MAX_TOKENS: usize = 128;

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
        self.file.identity(self.kernels.level())
    }

    /// The tokens that the encoder reads of a text.
    pub fn tokens(&self, text: &str) -> Vec<u32> {
        let start = &text[..text.floor_char_boundary(16 * Self::MAX_TOKENS)];
        let tokens = self.tokenizer.encode(start).into_iter().take(Self::MAX_TOKENS - 2);
        let [opening, closing] = ["<s>", "</s>"].map(|mark| self.tokenizer.added(mark));
        opening.into_iter().chain(tokens).chain(closing).collect()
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
        let pass = |texts| self.forward(texts, adapters);
        // A thread with passes of its own never waits for another.
        let states = if passes.len() >= 2 * self.kernels.threads() {
            self.kernels.map(passes, pass)
        } else {
            passes.into_iter().map(pass).collect()
        };
        Ok(states.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// Shares other work on texts among the encoder's threads, which would else wait for it.
    pub fn map<T: Send, U: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> U + Sync,
    ) -> Vec<U> {
        self.kernels.map(items, work)
    }

    /// A matrix and its bias.
    pub(crate) fn matrix(&self, name: &str) -> Result<(Matrix<'_>, &[f32])> {
        Ok((self.file.matrix(&self.file.section(name)?)?, self.vector(&format!("{name}.bias"))?))
    }

    fn vector(&self, name: &str) -> Result<&[f32]> {
        Ok(self.file.slice(&self.file.section(name)?))
    }

    pub(crate) fn norm(&self, name: &str) -> Result<Norm<'_>> {
        let (weights, biases) = (self.vector(name)?, self.vector(&format!("{name}.bias"))?);
        Ok(Norm { weights, biases, epsilon: self.shape.layer_norm_eps })
    }

    /// What the first layer reads.
    pub(crate) fn embed(&self, texts: &[impl AsRef<[u32]>]) -> Result<Vec<f32>> {
        let positions = self.vector("positions")?;
        let mut embedded = Vec::new();
        for tokens in texts {
            for (token, position) in tokens.as_ref().iter().zip(positions.chunks(self.width())) {
                let word = self.file.read_row(&self.words, *token as usize)?;
                embedded.extend(word.iter().zip(position).map(|(word, position)| word + position));
            }
        }
        self.norm("first_norm")?.apply(&mut embedded);
        Ok(embedded)
    }

    fn forward(&self, texts: &[Vec<u32>], mut adapters: Option<&[f16]>) -> Result<Vec<f32>> {
        let Shape { hidden_size: width, num_attention_heads: count, .. } = self.shape;
        let size = width / count;
        let scale = (size as f32).powf(-0.5);
        let heads = Heads { queries: count, keys: count, size, scale, is_causal: false };
        let page_length = heads.page_length();
        let empty_pages = |tokens: &Vec<u32>| vec![0; tokens.len().div_ceil(PAGE) * page_length];
        let mut pages: Vec<Vec<u16>> = texts.iter().map(empty_pages).collect();
        let mut attend = |mixed: &[f32]| {
            let (mut rows, mut runs) = (mixed.chunks(3 * width), Vec::new());
            for (tokens, pages) in texts.iter().zip(&mut pages) {
                for (position, row) in rows.by_ref().take(tokens.len()).enumerate() {
                    let page = &mut pages[position / PAGE * page_length..][..page_length];
                    heads.store(page, position % PAGE, &row[width..], &row[2 * width..]);
                }
                let pages: Vec<&[u16]> = pages.chunks(page_length).collect();
                runs.push(Run::new(&pages, 0..tokens.len(), tokens.len()));
            }
            self.kernels.attend(&heads, &runs, mixed, 3 * width)
        };
        let mut hidden = self.embed(texts)?;
        for index in 0..self.layers() {
            if adapters.is_some_and(<[f16]>::is_empty) {
                break;
            }
            // Each matrix takes its adapter from the start of those that are left.
            let mut project = |name: &str, input: &[f32], activation, residual: Option<&[f32]>| {
                let (matrix, bias) = self.matrix(&format!("{index}.{name}"))?;
                let take =
                    |all| Adapter::take(all, matrix).ok_or_else(|| Error::unsupported("adapters"));
                let adapter = adapters.as_mut().map(take).transpose()?;
                let bare = Projection::new(matrix);
                let projection =
                    Projection { adapter, bias: Some(bias), activation, residual, ..bare };
                Ok::<_, Error>(self.kernels.project(&projection, input))
            };
            let attended = attend(&project("mixing", &hidden, Activation::None, None)?);
            hidden = project("output", &attended, Activation::None, Some(&hidden))?;
            self.norm(&format!("{index}.output_norm"))?.apply(&mut hidden);
            let wide = project("up", &hidden, Activation::Gelu, None)?;
            hidden = project("down", &wide, Activation::None, Some(&hidden))?;
            self.norm(&format!("{index}.down_norm"))?.apply(&mut hidden);
        }
        Ok(hidden)
    }
}
