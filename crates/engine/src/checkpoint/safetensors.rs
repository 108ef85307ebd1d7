//! Models in the layout of `transformers`: `config.json`, `tokenizer.json` and safetensors.

use std::collections::BTreeSet;
use std::f32::consts::TAU;
use std::path::PathBuf;

use candle_core::safetensors::SliceSafetensors;
use candle_core::{Device, Tensor};
use errand_text::{read_text, tr};
use memmap2::Mmap;
use serde_json::Value;

use super::{Checkpoint, Shape, Tensors, expect, frequencies};
use crate::hub::Repository;
use crate::tokenizer::Vocabulary;
use crate::{Error, Result, prepared};

const ARCHITECTURES: [&str; 5] = ["granite", "granitemoehybrid", "llama", "qwen2", "qwen3"];
const MAX_JSON_BYTES: u64 = 256 << 20;

/// Where a model's files are.
pub(crate) enum Files {
    Folder(PathBuf),
    Hub(Repository),
}

impl Files {
    fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        match self {
            Self::Folder(folder) => Ok(Some(folder.join(name)).filter(|path| path.is_file())),
            Self::Hub(repository) => repository.file(name),
        }
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        self.find(name)?.ok_or_else(|| lacks(name))
    }

    pub(crate) fn json(&self, name: &str) -> Result<Value> {
        let path = self.path(name)?;
        serde_json::from_str(&read_text(&path, MAX_JSON_BYTES).map_err(Error::file(&path))?)
            .map_err(Error::file(&path))
    }

    fn chat_template(&self) -> Option<String> {
        let own_file = || read_text(&self.path("chat_template.jinja").ok()?, MAX_JSON_BYTES).ok();
        let in_config =
            || Some(self.json("tokenizer_config.json").ok()?["chat_template"].as_str()?.to_owned());
        own_file().or_else(in_config)
    }
}

fn lacks(name: &str) -> Error {
    Error::Unsupported(tr!(
        "the model has no {name}; check its name, and that it has config.json, tokenizer.json and safetensors weights",
        "模型缺少 {name}；请检查名称，并确认它包含 config.json、tokenizer.json 和 safetensors 权重"
    ))
}

/// The weights of one model, in one file or several.
pub(crate) struct Safetensors(Vec<(PathBuf, Mmap)>);

impl Safetensors {
    pub(crate) fn open(files: &Files) -> Result<Self> {
        let paths = match files.find("model.safetensors") {
            Ok(Some(path)) => vec![path],
            single => {
                let index = files.json("model.safetensors.index.json");
                let index = index
                    .map_err(|_| single.err().unwrap_or_else(|| lacks("model.safetensors")))?;
                let shards =
                    index["weight_map"].as_object().into_iter().flat_map(|map| map.values());
                // The index comes from outside, so its names must not lead out of the model's folder.
                let names: BTreeSet<&str> = shards
                    .filter_map(Value::as_str)
                    .filter(|name| !name.contains(['/', '\\']))
                    .collect();
                names.into_iter().map(|name| files.path(name)).collect::<Result<_>>()?
            }
        };
        let map = |path: PathBuf| {
            let map = std::fs::File::open(&path).and_then(|file| prepared::map(&file));
            Ok((path.clone(), map.map_err(Error::file(&path))?))
        };
        paths.into_iter().map(map).collect::<Result<_>>().map(Self)
    }

    fn find(&self, name: &str) -> Result<Option<Tensor>> {
        for (path, map) in &self.0 {
            let shard = SliceSafetensors::new(map).map_err(Error::file(path))?;
            if shard.get(name).is_ok() {
                return shard.load(name, &Device::Cpu).map(Some).map_err(Error::file(path));
            }
        }
        Ok(None)
    }

    pub(crate) fn required(&self, name: &str, dimensions: &[usize]) -> Result<Tensor> {
        expect(name, self.find(name)?, dimensions)
    }
}

impl Tensors for Safetensors {
    /// Granite 4 calls its feed-forward layer `shared_mlp`, and fuses the gate and up matrices.
    fn get(&self, name: &str) -> Result<Option<Tensor>> {
        let found = self.find(name)?;
        let (None, Some((layer, part))) = (&found, name.split_once(".mlp.")) else {
            return Ok(found);
        };
        let shared = |name: &str| self.find(&format!("{layer}.shared_mlp.{name}.weight"));
        let half = |index: usize| {
            shared("input_linear")?.map(|both| Ok(both.chunk(2, 0)?.swap_remove(index))).transpose()
        };
        match part {
            "gate_proj.weight" => half(0),
            "up_proj.weight" => half(1),
            "down_proj.weight" => shared("output_linear"),
            _ => Ok(None),
        }
    }
}

pub(super) fn open(files: &Files) -> Result<Checkpoint> {
    // The config comes first, so that an unsupported model costs no long download.
    let shape = read_shape(&files.json("config.json")?)?;
    let mut vocabulary = Vocabulary::from_json(files.json("tokenizer.json")?)?.byte_level()?;
    super::drop_unused_think_tokens(&mut vocabulary, || files.chat_template());
    let tensors = Box::new(Safetensors::open(files)?);
    Ok(Checkpoint { shape, vocabulary, device: Device::Cpu, tensors })
}

fn read_shape(config: &Value) -> Result<Shape> {
    let architecture = config["model_type"].as_str().unwrap_or_default();
    let size = |key: &str| config[key].as_u64().map(|size| size as usize);
    let number =
        |key: &str, default: f32| config[key].as_f64().map_or(default, |number| number as f32);
    let is_attention = |kind: &Value| kind == "attention" || kind == "full_attention";
    let mut layer_types = config["layer_types"].as_array().into_iter().flatten();
    let lacks_rope =
        architecture == "granitemoehybrid" && config["position_embedding_type"] != "rope";
    let refusals = [
        (!ARCHITECTURES.contains(&architecture), "model_type"),
        (!layer_types.all(is_attention), "layer_types"),
        (size("num_local_experts").unwrap_or(0) > 0, "num_local_experts"),
        (config["use_sliding_window"] == true, "use_sliding_window"),
        (config["hidden_act"].as_str().is_some_and(|name| name != "silu"), "hidden_act"),
        (lacks_rope, "position_embedding_type"),
        (config["quantization_config"].is_object(), "quantization_config"),
    ];
    if let Some((_, key)) = refusals.into_iter().find(|(is_refused, _)| *is_refused) {
        let value = errand_text::excerpt(&config[key].to_string(), 80);
        return Err(Error::unsupported(format!("`{key}` = {value}")));
    }

    let (width, query_heads) =
        (size("hidden_size").unwrap_or(0), size("num_attention_heads").unwrap_or(0));
    let head_size = size("head_dim").or(width.checked_div(query_heads)).unwrap_or(0).min(1024);
    let rope = Some(&config["rope_parameters"]).filter(|rope| rope.is_object());
    let rope = rope.unwrap_or(&config["rope_scaling"]);
    let theta = rope["rope_theta"].as_f64().or(config["rope_theta"].as_f64()).unwrap_or(10_000.0);
    let is_granite = architecture.starts_with("granite");
    let usual_scale = if is_granite { 1.0 } else { (head_size as f32).powf(-0.5) };
    Ok(Shape {
        architecture: architecture.to_owned(),
        layers: size("num_hidden_layers").unwrap_or(0),
        width,
        inner_width: size("shared_intermediate_size").or(size("intermediate_size")).unwrap_or(0),
        query_heads,
        key_heads: size("num_key_value_heads").unwrap_or(query_heads),
        head_size,
        context: size("max_position_embeddings").unwrap_or(2048),
        epsilon: number("rms_norm_eps", 1e-6),
        frequencies: stretch(frequencies(theta, head_size), rope)?,
        embedding_scale: number("embedding_multiplier", 1.0),
        attention_scale: number("attention_multiplier", usual_scale),
        residual_scale: number("residual_multiplier", 1.0),
        logit_scale: 1.0 / number("logits_scaling", 1.0),
    })
}

/// Llama 3 slows its long waves, keeps its short ones, and blends those between.
fn stretch(frequencies: Vec<f32>, rope: &Value) -> Result<Vec<f32>> {
    let number = |key: &str| rope[key].as_f64().unwrap_or(1.0) as f32;
    match rope["rope_type"].as_str().or(rope["type"].as_str()).unwrap_or("default") {
        "default" => Ok(frequencies),
        "llama3" => {
            let (low, high) = (number("low_freq_factor"), number("high_freq_factor"));
            let blend = |frequency: f32| {
                let turns = number("original_max_position_embeddings") * frequency / TAU;
                let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                frequency * (kept + (1.0 - kept) / number("factor"))
            };
            Ok(frequencies.into_iter().map(blend).collect())
        }
        other => Err(Error::unsupported(format!("`rope_type` = {other}"))),
    }
}
