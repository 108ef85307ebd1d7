//! What the sentence encoder makes of a text: one vector for the whole, and one for each word.
//!
//! The whole is ruled by the text's subject, so "remind me to pay the rent" is far from "create a reminder". Words
//! compared one by one bring the two together again, and do so across languages.

use bytemuck::cast_slice;
use errand_engine::{Encoder, Result, States};
use errand_language::rank::terms;

/// Later words of a long text are left to the whole.
const MOST_WORDS: usize = 64;
/// A word's vector has this length, and is kept in bytes. No component comes near a third of it.
const WORD_LENGTH: f32 = 384.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meaning {
    /// Of length 1, so that a dot product is a cosine.
    pub whole: Vec<f32>,
    /// A row for each token that is no stop word or punctuation: how it differs from the mean of the text.
    words: Vec<i8>,
}

/// For each word of one text, the cosine of the closest word in the other, as a mean.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overlap {
    /// Over the words of the item, such as a tool's description.
    pub of_item: f32,
    pub of_request: f32,
}

fn scaled(vector: &[f32], length: f32) -> impl Iterator<Item = f32> {
    let factor = length / vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-9);
    vector.iter().map(move |value| value * factor)
}

fn product(left: &[i8], right: &[i8]) -> i32 {
    left.iter().zip(right).map(|(left, right)| i32::from(*left) * i32::from(*right)).sum()
}

impl Meaning {
    pub fn of_all(encoder: &Encoder, texts: &[&str]) -> Result<Vec<Self>> {
        let meaning = |tokens: States| {
            let mut mean = vec![0.0; tokens[0].1.len()];
            for (_, state) in &tokens {
                for (mean, value) in mean.iter_mut().zip(state) {
                    *mean += value / tokens.len() as f32;
                }
            }
            let is_word = |token: u32| {
                !terms(&String::from_utf8_lossy(encoder.tokenizer().bytes(token))).is_empty()
            };
            let mut words = Vec::new();
            for (_, state) in tokens.iter().filter(|(token, _)| is_word(*token)).take(MOST_WORDS) {
                let own: Vec<f32> =
                    state.iter().zip(&mean).map(|(value, mean)| value - mean).collect();
                words.extend(scaled(&own, WORD_LENGTH).map(|value| value.round() as i8));
            }
            Self { whole: scaled(&mean, 1.0).collect(), words }
        };
        Ok(encoder.states(texts)?.into_iter().map(meaning).collect())
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        self.whole.iter().zip(&other.whole).map(|(left, right)| left * right).sum()
    }

    pub fn overlap(&self, request: &Self) -> Overlap {
        let width = self.whole.len();
        let mut of_item = vec![0; self.words.len() / width];
        let mut of_request = vec![0; request.words.len() / width];
        for (word, best) in self.words.chunks(width).zip(&mut of_item) {
            for (said, best_for_said) in request.words.chunks(width).zip(&mut of_request) {
                let product = product(word, said);
                (*best, *best_for_said) =
                    (i32::max(*best, product), i32::max(*best_for_said, product));
            }
        }
        let mean = |best: &[i32]| {
            best.iter().map(|best| *best as f32).sum::<f32>()
                / best.len().max(1) as f32
                / WORD_LENGTH.powi(2)
        };
        Overlap { of_item: mean(&of_item), of_request: mean(&of_request) }
    }

    /// How far the word of this text that points most at another text does so, from 0 to 1.
    pub fn pointing_at(&self, other: &Self) -> f32 {
        let along = |word: &[i8]| {
            word.iter().zip(&other.whole).map(|(left, right)| f32::from(*left) * right).sum::<f32>()
        };
        self.words.chunks(self.whole.len()).map(along).fold(0.0, f32::max) / WORD_LENGTH
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let sizes = [self.whole.len() as u32, self.words.len() as u32];
        [cast_slice(&sizes), cast_slice(&self.whole), cast_slice(&self.words)].concat()
    }

    /// Reads one from the front of the bytes. `None` if they are cut short or damaged.
    pub fn take(bytes: &mut &[u8]) -> Option<Self> {
        let [width, words]: [u32; 2] = bytemuck::pod_read_unaligned(bytes.split_off(..8)?);
        let whole = bytes.split_off(..4 * width as usize)?.as_chunks().0;
        let meaning = Self {
            whole: whole.iter().map(|float| f32::from_ne_bytes(*float)).collect(),
            words: cast_slice(bytes.split_off(..words as usize)?).to_vec(),
        };
        ((meaning.cosine(&meaning) - 1.0).abs() < 1e-4 && words.is_multiple_of(width))
            .then_some(meaning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_survives_the_disk_and_no_cut_or_zeroed_copy_is_read() {
        let meaning = Meaning { whole: vec![0.6, -0.8], words: vec![1, -2, 3, 4] };
        let bytes = meaning.to_bytes();
        assert_eq!(Meaning::take(&mut bytes.as_slice()), Some(meaning));
        assert!((0..bytes.len()).all(|end| Meaning::take(&mut &bytes[..end]).is_none()));
        assert_eq!(Meaning::take(&mut [0; 64].as_slice()), None);
    }
}
