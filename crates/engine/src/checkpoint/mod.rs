//! A model as it was published, whichever format it came in.

mod gguf;
mod safetensors;

use std::path::PathBuf;

use candle_core::{DType, Device, Tensor};
use errand_text::tr;
pub(crate) use safetensors::{Files, Safetensors};
use serde::{Deserialize, Serialize};

use crate::tokenizer::Vocabulary;
use crate::{Error, Result};

/// The sizes and constants of a decoder. Granite, Llama and Qwen differ only in these and in optional weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub architecture: String,
    pub layers: usize,
    pub width: usize,
    pub inner_width: usize,
    pub query_heads: usize,
    pub key_heads: usize,
    pub head_size: usize,
    pub context: usize,
    pub epsilon: f32,
    /// The rotation per position of each pair of a head's dimensions.
    pub frequencies: Vec<f32>,
    pub embedding_scale: f32,
    pub attention_scale: f32,
    pub residual_scale: f32,
    pub logit_scale: f32,
}

pub(crate) fn frequencies(theta: f64, head_size: usize) -> Vec<f32> {
    (0..head_size / 2)
        .map(|pair| theta.powf(-2.0 * pair as f64 / head_size as f64) as f32)
        .collect()
}

/// The variants of Qwen3 that never think have the think tokens all the same. A prompt's frame is chosen by a model's
/// added tokens, so these count only if its chat template can open a reply with them, or if it has no template.
fn drop_unused_think_tokens(
    vocabulary: &mut Vocabulary,
    template: impl FnOnce() -> Option<String>,
) {
    let never_thinks = |template: String| {
        let opening = template.rsplit_once("add_generation_prompt");
        opening.is_some_and(|(_, opening)| !opening.contains("<think>"))
    };
    let is_qwen3 =
        ["<|im_start|>", "<think>"].iter().all(|token| vocabulary.added.contains_key(*token));
    if is_qwen3 && template().is_some_and(never_thinks) {
        vocabulary.added.retain(|token, _| !["<think>", "</think>"].contains(&token.as_str()));
    }
}

/// Weights by the names that `transformers` gives a Llama's.
trait Tensors {
    fn get(&self, name: &str) -> Result<Option<Tensor>>;
}

pub(crate) enum Source {
    Files(Files),
    Gguf(PathBuf),
}

pub(crate) struct Checkpoint {
    pub shape: Shape,
    pub vocabulary: Vocabulary,
    /// Where its weights are put as they are read.
    pub device: Device,
    tensors: Box<dyn Tensors>,
}

/// One layer's weights as 32-bit floats. Queries, keys and values are one matrix.
pub(crate) struct LayerWeights {
    pub attention_norm: Tensor,
    pub mixing: Tensor,
    pub mixing_bias: Option<Tensor>,
    /// Norms of each query head and each key head.
    pub head_norms: Option<(Tensor, Tensor)>,
    pub output: Tensor,
    pub feed_norm: Tensor,
    pub gate: Tensor,
    pub up: Tensor,
    pub down: Tensor,
}

/// Checks a tensor's shape, where 0 stands for any size, and makes it 32-bit.
fn expect(name: &str, tensor: Option<Tensor>, dimensions: &[usize]) -> Result<Tensor> {
    let tensor = tensor.ok_or_else(|| {
        Error::unsupported(tr!("it lacks the weights `{name}`", "缺少权重 `{name}`"))
    })?;
    let found = tensor.dims();
    let fits = |(found, due): (&usize, &usize)| *found > 0 && (found == due || *due == 0);
    if found.len() != dimensions.len() || !found.iter().zip(dimensions).all(fits) {
        return Err(Error::unsupported(tr!(
            "`{name}` has the shape {found:?}, where its config means {dimensions:?}",
            "`{name}` 的形状是 {found:?}，而配置要求 {dimensions:?}"
        )));
    }
    if !tensor.dtype().is_float() || tensor.dtype().size_in_bytes() < 2 {
        return Err(Error::unsupported(tr!("`{name}` is already quantized", "`{name}` 已被量化")));
    }
    Ok(tensor.to_dtype(DType::F32)?)
}

impl Checkpoint {
    pub(crate) fn open(source: &Source) -> Result<Self> {
        let checkpoint = match source {
            Source::Files(files) => safetensors::open(files)?,
            Source::Gguf(path) => gguf::open(path)?,
        };
        let shape @ Shape { query_heads, key_heads, head_size, .. } = &checkpoint.shape;
        let sizes = [shape.layers, shape.width, shape.inner_width, shape.context];
        if sizes.iter().chain([query_heads, key_heads, head_size]).any(|size| *size == 0)
            || query_heads % key_heads != 0
            || *head_size != 2 * shape.frequencies.len()
        {
            let fault = tr!("its sizes are absent or do not agree", "其尺寸参数缺失或不一致");
            return Err(Error::unsupported(fault));
        }
        Ok(checkpoint)
    }

    fn required(&self, name: &str, dimensions: &[usize]) -> Result<Tensor> {
        Ok(expect(name, self.tensors.get(name)?, dimensions)?.to_device(&self.device)?)
    }

    fn optional(&self, name: &str, dimensions: &[usize]) -> Result<Option<Tensor>> {
        let Some(tensor) = self.tensors.get(name)? else { return Ok(None) };
        Ok(Some(expect(name, Some(tensor), dimensions)?.to_device(&self.device)?))
    }

    pub(crate) fn embeddings(&self) -> Result<Tensor> {
        self.required("model.embed_tokens.weight", &[0, self.shape.width])
    }

    /// `None` when the embeddings serve as the head.
    pub(crate) fn head(&self) -> Result<Option<Tensor>> {
        self.optional("lm_head.weight", &[0, self.shape.width])
    }

    pub(crate) fn final_norm(&self) -> Result<Tensor> {
        self.required("model.norm.weight", &[self.shape.width])
    }

    pub(crate) fn layer(&self, index: usize) -> Result<LayerWeights> {
        let Shape { width, inner_width, query_heads, key_heads, head_size, .. } = self.shape;
        let weight = |name: &str, dimensions: &[usize]| {
            self.required(&format!("model.layers.{index}.{name}.weight"), dimensions)
        };
        let optional = |name: &str, size: usize| {
            self.optional(&format!("model.layers.{index}.{name}"), &[size])
        };
        if optional("self_attn.o_proj.bias", 0)?.or(optional("mlp.down_proj.bias", 0)?).is_some() {
            let fault = tr!("its output projections have biases", "其输出投影带有偏置");
            return Err(Error::unsupported(fault));
        }
        let (mut matrices, mut biases) = (Vec::new(), Vec::new());
        for (part, heads) in [("q", query_heads), ("k", key_heads), ("v", key_heads)] {
            matrices.push(weight(&format!("self_attn.{part}_proj"), &[heads * head_size, width])?);
            biases.extend(optional(&format!("self_attn.{part}_proj.bias"), heads * head_size)?);
        }
        Ok(LayerWeights {
            attention_norm: weight("input_layernorm", &[width])?,
            mixing: Tensor::cat(&matrices, 0)?,
            mixing_bias: (biases.len() == 3).then(|| Tensor::cat(&biases, 0)).transpose()?,
            head_norms: optional("self_attn.q_norm.weight", head_size)?
                .zip(optional("self_attn.k_norm.weight", head_size)?),
            output: weight("self_attn.o_proj", &[width, query_heads * head_size])?,
            feed_norm: weight("post_attention_layernorm", &[width])?,
            gate: weight("mlp.gate_proj", &[inner_width, width])?,
            up: weight("mlp.up_proj", &[inner_width, width])?,
            down: weight("mlp.down_proj", &[width, inner_width])?,
        })
    }
}

/// A tensor's values in row order.
pub(crate) fn floats(tensor: &Tensor) -> Result<Vec<f32>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}
