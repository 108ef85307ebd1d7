//! Models in llama.cpp's GGUF format.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::{Device, Tensor};
use errand_text::tr;
use serde_json::json;

use super::{Checkpoint, Shape, Tensors, floats, frequencies};
use crate::tokenizer::{Kind, Vocabulary};
use crate::{Error, Result};

const ARCHITECTURES: [&str; 5] = ["granite", "granitehybrid", "llama", "qwen2", "qwen3"];
const NAMES: [(&str, &str); 15] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];
/// The token types of added tokens: control, and user-defined.
const ADDED: [f64; 2] = [3.0, 4.0];

struct Gguf {
    path: PathBuf,
    file: File,
    content: Content,
    /// The head size, in files whose queries and keys rotate neighbours instead of the two halves of a head.
    interleaved: Option<usize>,
}

/// A number of any width. A list stands for its members if they are all the same, as one for each layer are.
fn number(value: &Value) -> Option<f64> {
    match value {
        Value::F32(number) => Some(f64::from(*number)),
        Value::F64(number) => Some(*number),
        Value::I32(number) => Some(f64::from(*number)),
        Value::Array(list) => number(list.first()?)
            .filter(|first| list.iter().all(|other| number(other) == Some(*first))),
        other => other.to_u64().ok().map(|number| number as f64),
    }
}

impl Gguf {
    fn text(&self, key: &str) -> &str {
        let value = self.content.metadata.get(key);
        value.and_then(|value| value.to_string().ok()).map_or("", String::as_str)
    }

    fn list(&self, key: &str) -> &[Value] {
        let value = self.content.metadata.get(key);
        value.and_then(|value| value.to_vec().ok()).map_or(&[], Vec::as_slice)
    }

    fn shape(&self) -> Result<Shape> {
        let Content { metadata, tensor_infos, .. } = &self.content;
        let architecture = self.text("general.architecture");
        let get = |key: &str| metadata.get(&format!("{architecture}.{key}")).and_then(number);
        let size = |key: &str| get(key).map(|size| size as usize);
        let is_dense =
            !tensor_infos.keys().any(|name| name.contains(".ssm_") || name.contains("_exps"));
        if !ARCHITECTURES.contains(&architecture) || !is_dense {
            return Err(Error::unsupported(format!("`general.architecture` = {architecture}")));
        }
        let scaling = self.text(&format!("{architecture}.rope.scaling.type"));
        if !["", "none"].contains(&scaling) {
            return Err(Error::unsupported(format!("`rope.scaling.type` = {scaling}")));
        }
        let (width, query_heads) =
            (size("embedding_length").unwrap_or(0), size("attention.head_count").unwrap_or(0));
        let head_size =
            size("attention.key_length").or(width.checked_div(query_heads)).unwrap_or(0).min(1024);
        let mut frequencies = frequencies(get("rope.freq_base").unwrap_or(10_000.0), head_size);
        if let Some(divisors) = self.get("rope_freqs.weight")? {
            for (frequency, divisor) in frequencies.iter_mut().zip(floats(&divisors)?) {
                *frequency /= divisor;
            }
        }
        Ok(Shape {
            architecture: architecture.to_owned(),
            layers: size("block_count").unwrap_or(0),
            width,
            inner_width: size("feed_forward_length").unwrap_or(0),
            query_heads,
            key_heads: size("attention.head_count_kv").unwrap_or(query_heads),
            head_size,
            context: size("context_length").unwrap_or(2048),
            epsilon: get("attention.layer_norm_rms_epsilon").unwrap_or(1e-6) as f32,
            frequencies,
            embedding_scale: get("embedding_scale").unwrap_or(1.0) as f32,
            attention_scale: get("attention.scale").unwrap_or((head_size as f64).powf(-0.5)) as f32,
            residual_scale: get("residual_scale").unwrap_or(1.0) as f32,
            logit_scale: 1.0 / get("logit_scale").unwrap_or(1.0) as f32,
        })
    }

    /// The file only names its way of splitting text. A guess at an unknown one would give wrong tokens in silence.
    fn vocabulary(&self) -> Result<Vocabulary> {
        let bytes = |use_regex: bool| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": use_regex});
        let split = |digits: &str| {
            let words = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+";
            let pattern =
                format!(r"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+");
            json!([{"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false}, bytes(false)])
        };
        let name = self.text("tokenizer.ggml.pre");
        let is_llama = ["llama3", "llama-v3", "llama-bpe"].contains(&name);
        let steps = match (self.text("tokenizer.ggml.model"), name) {
            ("gpt2", _) if is_llama || name == "dbrx" => split(r"\p{N}{1,3}"),
            ("gpt2", "qwen2") => split(r"\p{N}"),
            ("gpt2", "smollm" | "refact" | "starcoder") => {
                json!([{"type": "Digits", "individual_digits": true}, bytes(true)])
            }
            ("gpt2", "gpt-2" | "granite-docling") => json!([bytes(true)]),
            (model, _) => {
                let fault = tr!("its tokenizer is {model}/{name}", "其分词器是 {model}/{name}");
                return Err(Error::unsupported(fault));
            }
        };
        let texts = |key: &str| {
            self.list(key).iter().map(|value| value.to_string().cloned().unwrap_or_default())
        };
        let pieces: Vec<String> = texts("tokenizer.ggml.tokens").collect();
        let kinds = self
            .list("tokenizer.ggml.token_type")
            .iter()
            .map(|kind| number(kind).unwrap_or_default());
        let added = pieces.iter().zip(kinds).zip(0..).filter(|((_, kind), _)| ADDED.contains(kind));
        let merges =
            texts("tokenizer.ggml.merges").filter_map(|pair| Vocabulary::split_merge(&pair));
        Ok(Vocabulary {
            added: added.map(|((text, _), id)| (text.clone(), id)).collect(),
            pieces,
            kind: Kind::Merges { merges: merges.collect(), prefers_whole_words: is_llama },
            normalizer: if name == "qwen2" { json!({"type": "NFC"}) } else { json!(null) },
            splitter: json!({"type": "Sequence", "pretokenizers": steps}),
        })
    }
}

impl Tensors for Gguf {
    fn get(&self, name: &str) -> Result<Option<Tensor>> {
        let name =
            NAMES.iter().fold(name.to_owned(), |name, (ours, theirs)| name.replace(ours, theirs));
        if !self.content.tensor_infos.contains_key(&name) {
            return Ok(None);
        }
        let stored = self.content.tensor(&mut &self.file, &name, &Device::Cpu);
        let tensor = stored.map_err(Error::file(&self.path))?.dequantize(&Device::Cpu)?;
        match self.interleaved.filter(|_| name.contains(".attn_q.") || name.contains(".attn_k.")) {
            Some(size) => {
                let pairs = tensor.reshape((tensor.dim(0)? / size.max(1), size / 2, 2, ()))?;
                Ok(Some(pairs.transpose(1, 2)?.reshape(tensor.shape())?))
            }
            None => Ok(Some(tensor)),
        }
    }
}

pub(super) fn open(path: &Path) -> Result<Checkpoint> {
    let file = File::open(path).map_err(Error::file(path))?;
    let content = Content::read(&mut BufReader::new(&file)).map_err(|error| {
        let (path, error) = (path.display(), Error::from(error));
        if error.to_string().contains("unknown dtype") {
            return Error::Unsupported(tr!(
                "{path} is quantized in a way that cannot be read here, such as IQ, TQ or MXFP4, which files named Q2_K or Q3_K may also hold; get the same model as Q8_0 or F16",
                "{path} 使用了此处无法读取的量化方式（如 IQ、TQ 或 MXFP4，名为 Q2_K 或 Q3_K 的文件也可能含有它们）；请改用同一模型的 Q8_0 或 F16 版本"
            ));
        }
        Error::Unsupported(tr!(
            "{path} is not a GGUF file that can be read ({error}); give a whole GGUF file, or a model's folder",
            "{path} 不是可读取的 GGUF 文件（{error}）；请给出完整的 GGUF 文件或模型文件夹"
        ))
    })?;
    let mut gguf = Gguf { path: path.to_owned(), file, content, interleaved: None };
    let shape = gguf.shape()?;
    let mut vocabulary = gguf.vocabulary()?;
    super::drop_unused_think_tokens(&mut vocabulary, || {
        Some(gguf.text("tokenizer.chat_template").to_owned())
    });
    gguf.interleaved = (!shape.architecture.starts_with("qwen")).then_some(shape.head_size);
    Ok(Checkpoint { shape, vocabulary, device: Device::Cpu, tensors: Box::new(gguf) })
}
