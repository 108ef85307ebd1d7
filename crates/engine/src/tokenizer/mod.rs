//! Text to tokens and back.
//!
//! The `tokenizers` crate normalizes and splits the text. The vocabulary is looked up in sorted tables inside the
//! prepared file, because building that crate's own maps takes longer than a whole request.

mod vocabulary;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};
use tokenizers::normalizers::Precompiled;
use tokenizers::{
    Normalizer, NormalizerWrapper, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer,
    PreTokenizerWrapper,
};
pub(crate) use vocabulary::{Kind, Vocabulary};

use crate::Result;
use crate::prepared::{Prepared, Section};

/// Merging takes time by the square of a word's length, so a longer run of bytes is taken in parts.
const LONGEST_WORD: usize = 1024;
const MOST_REMEMBERED: usize = 4096;
/// The score of a character that the vocabulary lacks, below that of any that it has.
const UNKNOWN_SCORE: f32 = -100.0;

/// The left token, the right token, the merge's rank and the merged token.
type Merge = [u32; 4];

#[derive(Serialize, Deserialize)]
struct Rules {
    added: BTreeMap<String, u32>,
    prefers_whole_words: bool,
    /// Only a unigram model has one.
    unknown: Option<u32>,
}

pub struct Tokenizer {
    file: Arc<Prepared>,
    bytes: Section,
    offsets: Section,
    sorted: Section,
    /// The merges, or the unigram scores.
    model: Section,
    rules: Rules,
    /// A unigram model's is a large table, which is read only for a text that is not plain ASCII.
    normalizer: OnceLock<Option<NormalizerWrapper>>,
    splitter: Option<PreTokenizerWrapper>,
    /// The pieces of words that were lately seen. Finding them anew is a tenth of a student's time.
    pieces: Mutex<HashMap<String, Vec<u32>>>,
}

/// Byte-level vocabularies spell each byte as a printable character. This is the way back.
fn byte_of(character: char) -> Option<u8> {
    match u32::from(character) {
        code @ 0..=0xff => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121 + 0x7f) as u8),
        0x143 => Some(0xad),
        _ => None,
    }
}

impl Tokenizer {
    pub(crate) fn new(file: &Arc<Prepared>) -> Result<Self> {
        let rules: Rules = file.json("tokenizer.rules")?;
        let normalizer = match rules.unknown {
            Some(_) => OnceLock::new(),
            None => OnceLock::from(file.json::<Option<_>>("tokenizer.normalizer")?),
        };
        Ok(Self {
            file: Arc::clone(file),
            bytes: file.section("tokenizer.bytes")?,
            offsets: file.section("tokenizer.offsets")?,
            sorted: file.section("tokenizer.sorted")?,
            model: file.section("tokenizer.model")?,
            rules,
            normalizer,
            pieces: Mutex::default(),
            splitter: file.json("tokenizer.splitter")?,
        })
    }

    fn normalizer(&self) -> Option<&NormalizerWrapper> {
        let table = || Some(self.file.json::<Precompiled>("tokenizer.normalizer").ok()?.into());
        self.normalizer.get_or_init(table).as_ref()
    }

    /// The id of an added token, such as `<tool_call>`.
    pub fn added(&self, text: &str) -> Option<u32> {
        self.rules.added.get(text).copied()
    }

    /// The first added token in the text: where it starts, its spelling and its id.
    pub fn find_added(&self, text: &str) -> Option<(usize, &str, u32)> {
        let found = self
            .rules
            .added
            .iter()
            .filter_map(|(spelling, id)| Some((text.find(spelling)?, spelling.as_str(), *id)));
        found.min_by_key(|(at, spelling, _)| (*at, std::cmp::Reverse(spelling.len())))
    }

    /// The bytes of an ordinary token. An added token has none.
    pub fn bytes(&self, id: u32) -> &[u8] {
        match self.file.slice::<u32>(&self.offsets).get(id as usize..id as usize + 2) {
            Some(&[start, end]) => {
                self.file.slice(&self.bytes).get(start as usize..end as usize).unwrap_or_default()
            }
            _ => &[],
        }
    }

    /// The text of tokens, added ones included.
    pub fn decode(&self, tokens: &[u32]) -> String {
        let added = |id: u32| {
            self.rules
                .added
                .iter()
                .find(|(_, other)| **other == id)
                .map(|(text, _)| text.as_bytes())
        };
        let pieces: Vec<&[u8]> =
            tokens.iter().map(|id| added(*id).unwrap_or(self.bytes(*id))).collect();
        String::from_utf8_lossy(&pieces.concat()).into_owned()
    }

    /// The ordinary tokens in the order of their bytes, so that those with one prefix are a run.
    pub fn sorted(&self) -> &[u32] {
        self.file.slice(&self.sorted)
    }

    /// Of a run of [`Tokenizer::sorted`] whose first `depth` bytes agree, those whose next is `byte`.
    pub fn narrow<'a>(&self, run: &'a [u32], depth: usize, byte: u8) -> &'a [u32] {
        let run = &run[run.partition_point(|id| self.bytes(*id).get(depth) < Some(&byte))..];
        &run[..run.partition_point(|id| self.bytes(*id).get(depth) == Some(&byte))]
    }

    /// The tokens that `text` starts with, shortest first.
    pub fn prefixes<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = u32> + 'a {
        let runs = text.iter().enumerate().scan(self.sorted(), |run, (depth, byte)| {
            *run = self.narrow(run, depth, *byte);
            run.first().map(|first| (*first, depth + 1))
        });
        runs.filter(|(id, length)| self.bytes(*id).len() == *length).map(|(id, _)| id)
    }

    fn whole(&self, word: &[u8]) -> Option<u32> {
        self.sorted()
            .binary_search_by(|id| self.bytes(*id).cmp(word))
            .ok()
            .map(|at| self.sorted()[at])
    }

    /// The tokens of plain text. It never gives an added token, so text cannot pose as a role or a call.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        let mut split = PreTokenizedString::from(text);
        let is_normal =
            self.rules.unknown.is_some() && text.bytes().all(|byte| byte.is_ascii_graphic());
        // These fail only when a pattern runs out of steps, and text that is left whole still encodes.
        if !is_normal && let Some(normalizer) = self.normalizer() {
            split.normalize(|text| normalizer.normalize(text)).ok();
        }
        if let Some(splitter) = &self.splitter {
            splitter.pre_tokenize(&mut split).ok();
        }
        let mut tokens = Vec::new();
        for (word, ..) in split.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match self.rules.unknown {
                Some(unknown) => tokens.extend(self.pieces(word, unknown)),
                None => {
                    let bytes: Vec<u8> = word.chars().filter_map(byte_of).collect();
                    tokens.extend(bytes.chunks(LONGEST_WORD).flat_map(|word| self.merge(word)));
                }
            }
        }
        tokens
    }

    fn merge(&self, word: &[u8]) -> Vec<u32> {
        if let Some(id) = self.rules.prefers_whole_words.then(|| self.whole(word)).flatten() {
            return vec![id];
        }
        let merges: &[Merge] = self.file.slice(&self.model);
        let find = |pair: &[u32]| {
            merges
                .binary_search_by(|merge| merge[..2].cmp(pair))
                .ok()
                .map(|at| (merges[at][2], merges[at][3]))
        };
        let mut tokens: Vec<u32> = word.iter().filter_map(|byte| self.whole(&[*byte])).collect();
        let mut candidates: Vec<Option<(u32, u32)>> = tokens.windows(2).map(find).collect();
        while let Some((_, at, merged)) = candidates
            .iter()
            .enumerate()
            .filter_map(|(at, found)| found.map(|(rank, id)| (rank, at, id)))
            .min()
        {
            tokens.splice(at..at + 2, [merged]);
            candidates.remove(at);
            for pair in at.saturating_sub(1)..candidates.len().min(at + 1) {
                candidates[pair] = find(&tokens[pair..pair + 2]);
            }
        }
        tokens
    }

    fn pieces(&self, word: &str, unknown: u32) -> Vec<u32> {
        let mut known = self.pieces.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.entry(word.to_owned()).or_insert_with(|| self.likeliest_pieces(word, unknown)).clone()
    }

    /// The Viterbi path through a unigram model.
    fn likeliest_pieces(&self, word: &str, unknown: u32) -> Vec<u32> {
        let scores: &[f32] = self.file.slice(&self.model);
        // For each end: the best score up to it, where its last piece starts, and that piece.
        let mut best = vec![(f32::MIN, 0, unknown); word.len() + 1];
        best[0].0 = 0.0;
        for (start, character) in word.char_indices() {
            let score = |id: u32| scores.get(id as usize).copied().unwrap_or(UNKNOWN_SCORE);
            let known = self
                .prefixes(&word.as_bytes()[start..])
                .map(|id| (self.bytes(id).len(), score(id), id));
            for (length, score, id) in known.chain([(character.len_utf8(), UNKNOWN_SCORE, unknown)])
            {
                if best[start].0 + score > best[start + length].0 {
                    best[start + length] = (best[start].0 + score, start, id);
                }
            }
        }
        let ends = std::iter::successors(Some(word.len()), |end| Some(best[*end].1))
            .take_while(|end| *end > 0);
        let mut tokens: Vec<u32> = ends.map(|end| best[end].2).collect();
        tokens.reverse();
        tokens.dedup_by(|next, previous| *next == unknown && *previous == unknown);
        tokens
    }
}
