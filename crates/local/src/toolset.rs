//! What is worked out once for a catalogue: how each tool is shown, and how close each is to a request.

use std::cell::OnceCell;
use std::io::{Read, Write};
use std::rc::Rc;
use std::sync::Arc;

use errand_command::{Catalogue, Tool};
use errand_engine::{Encoder, Result};
use errand_text::rank::Bm25;
use serde_json::Value;

use crate::disk::{DiskCache, key};
use crate::grammar::Grammar;
use crate::view::{View, spoken};

/// Fewer texts than this are embedded sooner than a file is checked.
const WORTH_A_FILE: usize = 6;
const TEXTS_AT_ONCE: usize = 64;

/// Texts that can be ranked against a request by meaning and by words.
pub struct Index {
    /// For each item, the embedding of each of its texts.
    embeddings: Vec<Vec<Vec<f32>>>,
    words: Bm25,
}

/// How close one item is to a request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Closeness {
    pub cosine: f32,
    /// Which of the item's texts has that cosine.
    pub text: usize,
    /// Its BM25 score.
    pub words: f32,
}

/// The encoder, and where its results are kept if they will be wanted again.
#[derive(Clone, Copy)]
pub struct Embedder<'a> {
    pub encoder: &'a Encoder,
    pub disk: Option<&'a DiskCache>,
}

impl Embedder<'_> {
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let Some(disk) = self.disk.filter(|_| texts.len() >= WORTH_A_FILE) else { return self.encoder.embed(texts) };
        let identity = self.encoder.identity();
        let key =
            key("embeddings", &[identity.as_str()].iter().chain(texts).map(|text| text.as_bytes()).collect::<Vec<_>>());
        let mut bytes = Vec::new();
        disk.open(&key).and_then(|mut file| file.read_to_end(&mut bytes).ok());
        let floats: Vec<f32> = bytes.as_chunks().0.iter().map(|float| f32::from_le_bytes(*float)).collect();
        let saved: Vec<Vec<f32>> = floats.chunks((floats.len() / texts.len()).max(1)).map(<[f32]>::to_vec).collect();
        // Every embedding has length 1, which a damaged one would not.
        if saved.len() == texts.len() && saved.iter().all(|vector| (dot(vector, vector) - 1.0).abs() < 1e-4) {
            return Ok(saved);
        }
        let bar = indicatif::ProgressBar::new(texts.len() as u64);
        let mut embeddings = Vec::new();
        for texts in texts.chunks(TEXTS_AT_ONCE) {
            embeddings.extend(self.encoder.embed(texts)?);
            if texts.len() == TEXTS_AT_ONCE {
                bar.inc(texts.len() as u64);
            }
        }
        bar.finish_and_clear();
        disk.store(&key, |output| {
            embeddings.iter().flatten().try_for_each(|float| output.write_all(&float.to_le_bytes()))
        });
        Ok(embeddings)
    }
}

pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

impl Index {
    /// Each item has texts to embed, and one text of all its words.
    pub fn new(items: &[(Vec<String>, String)], embedder: Embedder) -> Result<Self> {
        let texts: Vec<&str> = items.iter().flat_map(|(texts, _)| texts).map(String::as_str).collect();
        let mut embedded = embedder.embed(&texts)?.into_iter();
        let embeddings = items.iter().map(|(texts, _)| embedded.by_ref().take(texts.len()).collect()).collect();
        Ok(Self { embeddings, words: Bm25::new(items.iter().map(|(_, words)| words)) })
    }

    /// Each item's closeness to a text with this embedding.
    pub fn closeness(&self, text: &str, embedding: &[f32]) -> Vec<Closeness> {
        let mut all: Vec<Closeness> =
            self.words.scores(text).into_iter().map(|words| Closeness { cosine: -1.0, text: 0, words }).collect();
        for (closeness, known) in all.iter_mut().zip(&self.embeddings) {
            for (text, cosine) in known.iter().map(|known| dot(known, embedding)).enumerate() {
                if cosine > closeness.cosine {
                    (closeness.cosine, closeness.text) = (cosine, text);
                }
            }
        }
        all
    }

    /// The embedding of an item's first text.
    pub fn embedding(&self, item: usize) -> &[f32] {
        &self.embeddings[item][0]
    }
}

/// One tool, with what has been worked out about it so far.
#[derive(Default)]
pub struct Entry {
    pub view: OnceCell<View>,
    pub name: OnceCell<Vec<u32>>,
    /// Absent for a tool whose enums are shortlisted for each request.
    pub grammar: OnceCell<Rc<Grammar>>,
    /// For each long enum, an index of its values.
    pub long_enums: OnceCell<Vec<Index>>,
}

pub struct Toolset {
    pub catalogue: Arc<Catalogue>,
    pub entries: Vec<Entry>,
    pub index: Index,
    /// The tools will be wanted by later processes too.
    pub is_lasting: bool,
    /// The system turn with every tool and no system text, if the model can take them all.
    pub whole_prefix: OnceCell<Option<Vec<u32>>>,
}

impl Toolset {
    pub fn new(catalogue: Arc<Catalogue>, is_lasting: bool, embedder: Embedder) -> Result<Self> {
        let items: Vec<_> = catalogue.tools().iter().map(|tool| texts_of(tool)).collect();
        Ok(Self {
            entries: items.iter().map(|_| Entry::default()).collect(),
            index: Index::new(&items, embedder)?,
            catalogue,
            is_lasting,
            whole_prefix: OnceCell::new(),
        })
    }

    pub fn view(&self, tool: usize) -> &View {
        self.entries[tool].view.get_or_init(|| View::new(&self.catalogue.tools()[tool]))
    }
}

fn texts_of(tool: &Tool) -> (Vec<String>, String) {
    let summary = format!("{}: {}", spoken(&tool.name), tool.description);
    ([summary].into_iter().chain(tool.examples.iter().map(|example| example.input.clone())).collect(), words_of(tool))
}

/// Every word that the catalogue has for a tool.
pub fn words_of(tool: &Tool) -> String {
    let mut words = vec![tool.name.as_str(), &tool.description];
    words.extend(tool.examples.iter().map(|example| example.input.as_str()));
    words.extend(tool.aliases.values().flat_map(|aliases| aliases.values().flatten().map(String::as_str)));
    for (name, schema) in tool.parameters()["properties"].as_object().into_iter().flatten() {
        words.push(name);
        words.extend(
            schema["enum"].as_array().into_iter().flatten().chain([&schema["description"]]).filter_map(Value::as_str),
        );
    }
    words.join(" ")
}
