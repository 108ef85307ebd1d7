//! How close in wording each tool, or each value of an enum, is to a request.

use std::rc::Rc;

use errand_engine::Result;
use errand_language::rank::Bm25;

use crate::disk::DiskCache;
use crate::embedder::Embedder;
use crate::meaning::{Meaning, Overlap};
use crate::scorer::Linear;

/// Only this many of the closest items are compared word by word, so the time does not grow with
/// the catalogue.
const MOST_COMPARED: usize = 32;

/// Texts that can be ranked against a request by meaning and by words.
pub struct Index {
    /// For each item, the meaning of each of its texts.
    meanings: Vec<Vec<Rc<Meaning>>>,
    words: Bm25,
}

/// How close one item is to a request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Closeness {
    /// Which of the item's texts is the closest.
    pub text: usize,
    pub cosine: f32,
    pub overlap: Overlap,
    /// Its BM25 score.
    pub words: f32,
    /// A logit among the items.
    pub score: f32,
}

impl Closeness {
    pub fn evidence(&self) -> [(&'static str, f32); 4] {
        [
            ("cosine", self.cosine),
            ("tool_overlap", 2.0 * self.overlap.of_item),
            ("request_overlap", 2.0 * self.overlap.of_request),
            ("rare_words", self.words / 8.0),
        ]
    }
}

/// The positions of the scores, from the highest.
pub fn best_first(scores: impl IntoIterator<Item = f32>) -> Vec<usize> {
    let scores: Vec<f32> = scores.into_iter().collect();
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|left, right| scores[*right].total_cmp(&scores[*left]));
    order
}

impl Index {
    /// Each item has texts to embed, and one text of all its words.
    pub fn new(
        items: &[(Vec<String>, String)],
        embedder: &Embedder,
        disk: Option<&DiskCache>,
    ) -> Result<Self> {
        let texts: Vec<&str> =
            items.iter().flat_map(|(texts, _)| texts).map(String::as_str).collect();
        let mut all = embedder.catalogue(&texts, disk)?.into_iter();
        let meanings =
            items.iter().map(|(texts, _)| all.by_ref().take(texts.len()).collect()).collect();
        Ok(Self { meanings, words: Bm25::new(items.iter().map(|(_, words)| words)) })
    }

    /// Each item's closeness to a text with this meaning.
    pub fn closeness(&self, text: &str, meaning: &Meaning, weights: &Linear) -> Vec<Closeness> {
        let words = self.words.scores(text);
        let closest = |item: usize, by_word: bool| {
            let texts = self.meanings[item].iter().enumerate().map(|(text, known)| {
                let overlap = if by_word { known.overlap(meaning) } else { Overlap::default() };
                let cosine = known.cosine(meaning);
                let close = Closeness { text, cosine, overlap, words: words[item], score: 0.0 };
                Closeness { score: weights.logit(&close.evidence()), ..close }
            });
            texts.max_by(|left, right| left.score.total_cmp(&right.score)).unwrap_or_default()
        };
        let mut all: Vec<Closeness> = (0..words.len()).map(|item| closest(item, false)).collect();
        for item in best_first(all.iter().map(|close| close.score)).into_iter().take(MOST_COMPARED)
        {
            all[item] = closest(item, true);
        }
        all
    }

    /// The meaning of one of an item's texts.
    pub fn meaning(&self, item: usize, text: usize) -> &Meaning {
        &self.meanings[item][text]
    }
}
