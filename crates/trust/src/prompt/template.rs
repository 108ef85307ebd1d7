//! A prompt with gaps, where an app's prompts differ from one another.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::token::{Token, hash};
use crate::digest;

/// What may stand in a gap: at least one token, and nothing longer or of another kind than did.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Gap {
    pub longest: usize,
    pub kinds: u8,
}

impl Gap {
    /// Each place at which it could end.
    fn ends(self, tokens: &[Token], start: usize) -> RangeInclusive<usize> {
        let taken = tokens[start..].iter().take(self.longest);
        start + 1..=start + taken.take_while(|token| token.kind & self.kinds != 0).count()
    }
}

/// Some fixed tokens, known only by their number and one hash, and the gap after them.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Piece {
    length: usize,
    hash: u64,
    gap: Option<Gap>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Template(Vec<Piece>);

fn hash_of(tokens: &[Token]) -> u64 {
    hash(tokens.iter().map(|token| token.hash))
}

impl Template {
    /// The gaps are in order.
    pub fn new(tokens: &[Token], gaps: &[(Range<usize>, Gap)]) -> Self {
        let piece = |fixed: &[Token], gap| Piece { length: fixed.len(), hash: hash_of(fixed), gap };
        let (mut pieces, mut read) = (Vec::new(), 0);
        for (place, gap) in gaps {
            pieces.push(piece(&tokens[read..place.start], Some(*gap)));
            read = place.end;
        }
        pieces.push(piece(&tokens[read..], None));
        Self(pieces)
    }

    /// It stays the same when a gap is widened for longer names.
    pub fn id(&self) -> String {
        let parts = |piece: &Piece| [piece.hash, piece.gap.map_or(0, |gap| gap.kinds.into())];
        digest(self.0.iter().flat_map(parts).map(u64::to_le_bytes))
    }

    /// `other` has the same id.
    pub fn widen(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            if let (Some(own), Some(other)) = (&mut own.gap, other.gap) {
                own.longest = own.longest.max(other.longest);
            }
        }
    }

    pub fn matches(&self, tokens: &[Token]) -> bool {
        let mut places = BTreeSet::from([0]);
        for piece in &self.0 {
            let is_here = |at: &usize| {
                tokens.get(*at..at + piece.length).is_some_and(|own| hash_of(own) == piece.hash)
            };
            let ends = places.into_iter().filter(is_here).map(|at| at + piece.length);
            places = match piece.gap {
                None => ends.collect(),
                Some(gap) => ends.flat_map(|start| gap.ends(tokens, start)).collect(),
            };
        }
        places.contains(&tokens.len())
    }
}
