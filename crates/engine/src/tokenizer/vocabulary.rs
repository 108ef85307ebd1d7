//! A tokenizer as it was published, and its conversion to tables that can be used in place.

use std::collections::{BTreeMap, HashMap};

use errand_text::tr;
use serde_json::Value;

use super::{Merge, Rules, byte_of};
use crate::prepared::Writer;
use crate::{Error, Result};

/// No published vocabulary comes near this.
const MAX_TOKENS: u64 = 1 << 22;

pub(crate) enum Kind {
    /// Byte-level byte-pair encoding.
    Merges {
        merges: Vec<(String, String)>,
        prefers_whole_words: bool,
    },
    Unigram {
        scores: Vec<f32>,
        unknown: u32,
    },
}

pub(crate) struct Vocabulary {
    /// By id.
    pub pieces: Vec<String>,
    /// Tokens that no ordinary text gives.
    pub added: BTreeMap<String, u32>,
    pub kind: Kind,
    pub normalizer: Value,
    pub splitter: Value,
}

impl Vocabulary {
    pub(crate) fn split_merge(pair: &str) -> Option<(String, String)> {
        pair.split_once(' ').map(|(left, right)| (left.to_owned(), right.to_owned()))
    }

    /// Reads a `tokenizer.json`.
    pub(crate) fn from_json(mut json: Value) -> Result<Self> {
        let (model, text) = (&json["model"], |value: &Value| value.as_str().map(str::to_owned));
        let id = |value: &Value| value.as_u64().filter(|id| *id < MAX_TOKENS).map(|id| id as u32);
        let mut pieces = Vec::new();
        let kind = match (&model["vocab"], &model["merges"]) {
            (Value::Array(entries), _) => {
                pieces.extend(entries.iter().map(|entry| text(&entry[0]).unwrap_or_default()));
                let scores = entries.iter().map(|entry| entry[1].as_f64().unwrap_or(0.0) as f32);
                let unknown = id(&model["unk_id"]).unwrap_or(0);
                Kind::Unigram { scores: scores.collect(), unknown }
            }
            (Value::Object(entries), Value::Array(merges)) => {
                for (piece, id) in
                    entries.iter().filter_map(|(piece, value)| Some((piece, id(value)? as usize)))
                {
                    pieces.resize(pieces.len().max(id + 1), String::new());
                    pieces[id].clone_from(piece);
                }
                let pair = |merge: &Value| match merge {
                    Value::String(pair) => Self::split_merge(pair),
                    _ => text(&merge[0]).zip(text(&merge[1])),
                };
                let merges = merges.iter().filter_map(pair).collect();
                Kind::Merges { merges, prefers_whole_words: model["ignore_merges"] == true }
            }
            _ => {
                let fault = tr!("its tokenizer is {}", "其分词器是 {}", model["type"]);
                return Err(Error::unsupported(fault));
            }
        };
        let added = json["added_tokens"].as_array().into_iter().flatten();
        let added =
            added.filter_map(|token| text(&token["content"]).zip(id(&token["id"]))).collect();
        let (normalizer, splitter) = (json["normalizer"].take(), json["pre_tokenizer"].take());
        Ok(Self { pieces, added, kind, normalizer, splitter })
    }

    /// The grammar works on bytes, so a language model's tokens must be runs of bytes.
    pub(crate) fn byte_level(self) -> Result<Self> {
        if matches!(self.kind, Kind::Merges { .. })
            && self.splitter.to_string().contains("ByteLevel")
        {
            return Ok(self);
        }
        let fault = tr!("its tokenizer is not byte-level BPE", "其分词器不是字节级 BPE");
        Err(Error::unsupported(fault))
    }

    /// Writes the tables for a model with `count` rows of embeddings.
    pub(crate) fn write(&self, writer: &mut Writer, count: usize) -> Result<()> {
        let is_byte_level = matches!(self.kind, Kind::Merges { .. });
        let decode = |piece: &String| -> Vec<u8> {
            if is_byte_level {
                piece.chars().filter_map(byte_of).collect()
            } else {
                piece.clone().into_bytes()
            }
        };
        let mut bytes: Vec<Vec<u8>> = self.pieces.iter().map(decode).collect();
        bytes.resize(count, Vec::new());
        let added: BTreeMap<String, u32> =
            self.added.clone().into_iter().filter(|(_, id)| (*id as usize) < count).collect();
        added.values().for_each(|id| bytes[*id as usize].clear());
        let mut sorted: Vec<u32> =
            (0..count as u32).filter(|id| !bytes[*id as usize].is_empty()).collect();
        sorted.sort_by_key(|id| &bytes[*id as usize]);
        let ends = bytes.iter().scan(0, |end, piece| {
            *end += piece.len() as u32;
            Some(*end)
        });
        writer.slice("tokenizer.offsets", &[0].into_iter().chain(ends).collect::<Vec<u32>>())?;
        writer.slice("tokenizer.bytes", &bytes.concat())?;
        writer.slice("tokenizer.sorted", &sorted)?;

        let mut rules = Rules { added, prefers_whole_words: false, unknown: None };
        match &self.kind {
            Kind::Merges { merges, prefers_whole_words } => {
                let ids: HashMap<&str, u32> =
                    sorted.iter().map(|id| (self.pieces[*id as usize].as_str(), *id)).collect();
                let merge = |((left, right), rank): (&(String, String), u32)| {
                    let merged = *ids.get(format!("{left}{right}").as_str())?;
                    Some([*ids.get(left.as_str())?, *ids.get(right.as_str())?, rank, merged])
                };
                let mut merges: Vec<Merge> = merges.iter().zip(0..).filter_map(merge).collect();
                merges.sort_unstable();
                writer.slice("tokenizer.model", &merges)?;
                rules.prefers_whole_words = *prefers_whole_words;
            }
            Kind::Unigram { scores, unknown } => {
                writer.slice("tokenizer.model", scores)?;
                rules.unknown = Some(*unknown);
            }
        }
        writer.json("tokenizer.normalizer", &self.normalizer)?;
        writer.json("tokenizer.splitter", &self.splitter)?;
        writer.json("tokenizer.rules", &rules)
    }
}
