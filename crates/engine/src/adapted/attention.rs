//! Attention within one text, in floats, forward and backward.

use errand_kernels::{Kernels, Strided};

use crate::dot;

#[derive(Clone, Copy)]
pub(super) struct Attention<'a> {
    pub kernels: &'a Kernels,
    pub heads: usize,
    pub width: usize,
    /// Each token's queries, keys and values.
    pub mixed: &'a [f32],
}

const QUERIES: usize = 0;
const KEYS: usize = 1;
const VALUES: usize = 2;

impl Attention<'_> {
    fn tokens(&self) -> usize {
        self.mixed.len() / (3 * self.width)
    }

    fn size(&self) -> usize {
        self.width / self.heads
    }

    /// The length of a row that has a number for each token.
    fn padded(&self) -> usize {
        self.tokens().next_multiple_of(Kernels::BAND)
    }

    fn part(&self, part: usize, head: usize) -> Strided<'_> {
        Strided::rows(&self.mixed[part * self.width + head * self.size()..], 3 * self.width)
    }

    /// The dot product of each token's row of `left` with each token's row of `right`.
    fn pairs(&self, left: Strided, right: Strided) -> Vec<f32> {
        let right = right.transposed().packed(self.size(), self.tokens(), self.padded());
        let mut pairs = vec![0.0; self.tokens() * self.padded()];
        let factors = [left, Strided::rows(&right, self.padded())];
        self.kernels.accumulate(&mut pairs, self.padded(), factors, self.size());
        pairs
    }

    /// Mixes one head's rows by `shares`, into the columns from `first` on of each row of `output`.
    fn mix(&self, shares: Strided, rows: Strided, output: &mut [f32], first: usize) {
        let size = self.size();
        let mut own = vec![0.0; self.tokens() * size];
        self.kernels.accumulate(&mut own, size, [shares, rows], self.tokens());
        let stride = output.len() / self.tokens();
        for (row, own) in output.chunks_mut(stride).zip(own.chunks(size)) {
            row[first..first + size].copy_from_slice(own);
        }
    }

    /// The result, and for each head the share that each token gives to each.
    pub fn forward(&self) -> (Vec<f32>, Vec<Vec<f32>>) {
        let scale = (self.size() as f32).powf(-0.5);
        let mut output = vec![0.0; self.tokens() * self.width];
        let attend = |head: usize| {
            let mut shares = self.pairs(self.part(QUERIES, head), self.part(KEYS, head));
            for row in shares.chunks_mut(self.padded()) {
                let row = &mut row[..self.tokens()];
                let peak = row.iter().copied().fold(f32::MIN, f32::max);
                // The floor keeps later products out of the slow subnormal range.
                row.iter_mut().for_each(|one| *one = ((*one - peak) * scale).max(-30.0).exp());
                let inverse = 1.0 / row.iter().sum::<f32>();
                row.iter_mut().for_each(|one| *one *= inverse);
            }
            let rows = Strided::rows(&shares, self.padded());
            self.mix(rows, self.part(VALUES, head), &mut output, head * self.size());
            shares
        };
        let shares = (0..self.heads).map(attend).collect();
        (output, shares)
    }

    /// The slopes by the queries, keys and values.
    pub fn backward(&self, shares: &[Vec<f32>], slopes: &[f32]) -> Vec<f32> {
        let scale = (self.size() as f32).powf(-0.5);
        let padded = self.padded();
        let mut output = vec![0.0; self.mixed.len()];
        for (head, shares) in shares.iter().enumerate() {
            let first = |part: usize| part * self.width + head * self.size();
            let slopes = Strided::rows(&slopes[head * self.size()..], self.width);
            let given = Strided::rows(shares, padded).transposed();
            self.mix(given, slopes, &mut output, first(VALUES));
            let mut scores = self.pairs(slopes, self.part(VALUES, head));
            for (scores, shares) in scores.chunks_mut(padded).zip(shares.chunks(padded)) {
                let mean = dot(scores, shares);
                for (score, share) in scores.iter_mut().zip(shares) {
                    *score = (*score - mean) * share * scale;
                }
            }
            let scores = Strided::rows(&scores, padded);
            self.mix(scores, self.part(KEYS, head), &mut output, first(QUERIES));
            self.mix(scores.transposed(), self.part(QUERIES, head), &mut output, first(KEYS));
        }
        output
    }
}
