//! Ranking short texts by the words that they share with a query.

use std::collections::HashMap;

use crate::lexicon::search::STOP_WORDS;
use crate::{Class, Tokens, is_among, stem, words_of_name};

const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;

/// The searchable terms of a text: stemmed words, the parts of `snake_case` and `camelCase` names, and each Han
/// character alone and with its neighbour.
pub fn terms(text: &str) -> Vec<String> {
    let tokens = Tokens::new(&words_of_name(&errand_text::composed(text)));
    let mut terms = Vec::new();
    for cursor in tokens.cursors().filter(|cursor| !is_among(cursor.word(), STOP_WORDS)) {
        terms.push(stem(cursor.word()).to_owned());
        let next = cursor.ahead(1);
        if cursor.is(Class::Han) && next.is(Class::Han) && next.is_glued() {
            terms.push([cursor.word(), next.word()].concat());
        }
    }
    terms
}

/// An Okapi BM25 index.
#[derive(Debug, Default)]
pub struct Bm25 {
    /// For each term, the documents that hold it and how often.
    postings: HashMap<String, Vec<(usize, f32)>>,
    /// Each document's length as a share of the mean.
    lengths: Vec<f32>,
}

impl Bm25 {
    pub fn new(documents: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut index = Self::default();
        for (document, text) in documents.into_iter().enumerate() {
            let terms = terms(text.as_ref());
            index.lengths.push(terms.len() as f32);
            for term in terms {
                let postings = index.postings.entry(term).or_default();
                match postings.last_mut() {
                    Some((last, count)) if *last == document => *count += 1.0,
                    _ => postings.push((document, 1.0)),
                }
            }
        }
        let mean = (index.lengths.iter().sum::<f32>() / index.lengths.len() as f32).max(1.0);
        index.lengths.iter_mut().for_each(|length| *length /= mean);
        index
    }

    /// Each document's score, in the order given. One that shares no term with the query scores 0.
    pub fn scores(&self, query: &str) -> Vec<f32> {
        let mut scores = vec![0.0; self.lengths.len()];
        let mut terms = terms(query);
        terms.sort_unstable();
        terms.dedup();
        for postings in terms.iter().filter_map(|term| self.postings.get(term)) {
            let holders = postings.len() as f32;
            let rarity = ((scores.len() as f32 - holders + 0.5) / (holders + 0.5)).ln_1p();
            for &(document, count) in postings {
                let damping =
                    SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * self.lengths[document]);
                scores[document] += rarity * count * (SATURATION + 1.0) / (count + damping);
            }
        }
        scores
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_endings_and_chinese_words_match() {
        let index = Bm25::new(["getExchangeRate", "list_files", "打开厨房的灯"]);
        for (query, best) in [("current rates", 0), ("which file", 1), ("厨房太暗", 2)] {
            let matches: Vec<bool> = index.scores(query).iter().map(|score| *score > 0.0).collect();
            assert_eq!(matches, [0, 1, 2].map(|document| document == best), "{query}");
        }
    }
}
