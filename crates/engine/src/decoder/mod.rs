//! A language model, on the tuned path or the reference path.

mod pages;
mod reference;
mod tuned;

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use errand_kernels::{Kernels, Level, Rotation};
use pages::Pages;
use reference::Reference;
use tuned::Tuned;
pub(crate) use tuned::prepare;

use crate::checkpoint::Checkpoint;
use crate::prepared::Prepared;
use crate::{Result, Tokenizer};

/// The most tokens in one pass. Longer prompts take several, which keeps the activations in the caches.
const PASS_TOKENS: usize = 120;

/// How a decoder computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Our own kernels over the quantized weights.
    Tuned(Level),
    /// Stock candle over the published weights, on a GPU if the build has one.
    Reference,
}

impl Backend {
    pub fn all() -> impl Iterator<Item = Self> {
        Level::ALL.into_iter().map(Self::Tuned).chain([Self::Reference])
    }

    /// A build for a GPU uses it. Any other uses this processor's best kernels.
    pub fn best() -> Self {
        if cfg!(any(feature = "cuda", feature = "metal")) {
            Self::Reference
        } else {
            Self::Tuned(Level::best())
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Tuned(level) => level.name(),
            Self::Reference => "reference",
        }
    }
}

/// Tokens that the model has read, with their keys and values. A clone shares them until it differs.
#[derive(Clone, Default)]
pub struct Sequence {
    tokens: Vec<u32>,
    /// The tuned path's keys and values: for the first tokens those of other sequences, then its own.
    borrowed: Vec<Borrowed>,
    pages: Pages,
    /// The reference path's, for each layer.
    tensors: Vec<(candle_core::Tensor, candle_core::Tensor)>,
}

/// Positions of another sequence's pages.
#[derive(Clone)]
struct Borrowed {
    pages: Pages,
    positions: Range<usize>,
    /// Takes a query back by as far as these keys were moved on.
    rotation: Rotation,
}

impl Sequence {
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// How many tokens its own pages hold.
    fn own_length(&self) -> usize {
        self.tokens.len() - self.borrowed.iter().map(|one| one.positions.len()).sum::<usize>()
    }

    /// Forgets all but the first `length` tokens, which must include those that were joined.
    pub fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
        self.pages.truncate(self.own_length());
    }
}

/// More tokens for one sequence.
pub struct Step<'a> {
    pub sequence: &'a mut Sequence,
    pub tokens: &'a [u32],
    /// How many of the last tokens' states are wanted.
    pub wanted: usize,
}

pub struct Decoder {
    tokenizer: Tokenizer,
    tuned: Tuned,
    reference: Option<Reference>,
}

impl Decoder {
    pub(crate) fn new(
        file: Arc<Prepared>,
        reference: Option<Checkpoint>,
        kernels: Arc<Kernels>,
    ) -> Result<Self> {
        Ok(Self {
            tokenizer: Tokenizer::new(&file)?,
            tuned: Tuned::new(file, kernels)?,
            reference: reference.map(Reference::new).transpose()?,
        })
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// The most tokens that a sequence may have.
    pub fn context(&self) -> usize {
        self.tuned.shape.context
    }

    /// Names all that keys and values depend on but the tokens. `None` on the reference path, which saves nothing.
    pub fn identity(&self) -> Option<String> {
        let Tuned { file, kernels, .. } = &self.tuned;
        self.reference.is_none().then(|| file.identity(kernels.level()))
    }

    /// Stretches of sequences that were read apart, as one. Nothing is read again: each token keeps
    /// what it made of its own sequence, and moves to its new position.
    pub fn join(&self, stretches: &[(&Sequence, Range<usize>)]) -> Result<Sequence> {
        let mut joined = Sequence::default();
        for (source, positions) in stretches.iter().filter(|(_, positions)| !positions.is_empty()) {
            assert!(source.borrowed.is_empty(), "a joined sequence cannot be joined again");
            let moved = joined.tokens.len() as f32 - positions.start as f32;
            match &self.reference {
                Some(reference) => reference.append(&mut joined, source, positions, moved)?,
                None => joined.borrowed.push(Borrowed {
                    pages: source.pages.clone(),
                    positions: positions.clone(),
                    rotation: Rotation::new(&self.tuned.shape.frequencies, -moved),
                }),
            }
            joined.tokens.extend(&source.tokens[positions.clone()]);
        }
        Ok(joined)
    }

    /// Reads every step's tokens, sharing passes over the weights, and gives each step's wanted states.
    pub fn forward(&self, steps: &mut [Step]) -> Result<Vec<Vec<Vec<f32>>>> {
        let mut states = vec![Vec::new(); steps.len()];
        while steps.iter().any(|step| !step.tokens.is_empty()) {
            let left: usize = steps.iter().map(|step| step.tokens.len()).sum();
            let mut room = left.div_ceil(left.div_ceil(PASS_TOKENS));
            let (mut pass, mut owners) = (Vec::new(), Vec::new());
            for (owner, step) in steps.iter_mut().enumerate() {
                let (tokens, rest) = step.tokens.split_at(step.tokens.len().min(room));
                (step.tokens, room) = (rest, room - tokens.len());
                if !tokens.is_empty() {
                    let wanted = step.wanted.saturating_sub(rest.len()).min(tokens.len());
                    owners.extend(std::iter::repeat_n(owner, wanted));
                    pass.push(Step { sequence: step.sequence, tokens, wanted });
                }
            }
            let found = match &self.reference {
                Some(reference) => reference.forward(&mut pass)?,
                None => self.tuned.forward(&mut pass)?,
            };
            pass.into_iter().for_each(|step| step.sequence.tokens.extend(step.tokens));
            owners.into_iter().zip(found).for_each(|(owner, state)| states[owner].push(state));
        }
        Ok(states)
    }

    /// The logits of every token after each state, one row after another. This reads the whole head, so ask for all
    /// states at once.
    pub fn logits(&self, states: &[&[f32]]) -> Result<Vec<f32>> {
        match &self.reference {
            Some(reference) => reference.logits(states, None),
            None => self.tuned.logits(states),
        }
    }

    /// The logits of only these tokens.
    pub fn logits_of(&self, state: &[f32], tokens: &[u32]) -> Result<Vec<f32>> {
        match &self.reference {
            Some(reference) => reference.logits(&[state], Some(tokens)),
            None => self.tuned.logits_of(state, tokens),
        }
    }

    /// What to take from each logit to get its log probability.
    pub fn log_sum_exp(&self, logits: &[f32]) -> f32 {
        self.tuned.kernels.log_sum_exp(logits)
    }

    /// Writes the keys and values of a sequence that was not joined, for [`Decoder::restore`].
    pub fn save(&self, sequence: &Sequence, output: &mut impl Write) -> io::Result<()> {
        sequence.pages.save(&sequence.tokens, output)
    }

    /// Maps what [`Decoder::save`] wrote for these tokens under the same identity. `None` if it is anything else.
    /// The file must only ever be replaced by renaming.
    pub fn restore(&self, file: &File, tokens: &[u32]) -> Option<Sequence> {
        let pages = Pages::restore(file, tokens, self.tuned.page_length())?;
        Some(Sequence { tokens: tokens.to_vec(), pages, ..Sequence::default() })
    }
}
