//! Exponentials of long rows.

use crate::Kernels;
use crate::simd::{Kernel, LANES, Simd};

/// The largest of the values.
#[inline(always)]
pub(crate) fn peak<S: Simd>(simd: S, values: &[[f32; LANES]]) -> f32 {
    let mut peaks = simd.splat(f32::MIN);
    for chunk in values {
        peaks = simd.max(peaks, simd.load(chunk));
    }
    simd.store(peaks).into_iter().fold(f32::MIN, f32::max)
}

/// Replaces each value with its exponential relative to the largest, and gives their sum.
#[inline(always)]
pub(crate) fn exponentiate<S: Simd>(simd: S, values: &mut [[f32; LANES]]) -> f32 {
    let shift = simd.splat(-peak(simd, values));
    let mut sums = simd.splat(0.0);
    for chunk in values {
        let powers = simd.exp(simd.add(simd.load(chunk), shift));
        sums = simd.add(sums, powers);
        *chunk = simd.store(powers);
    }
    simd.store(sums).iter().sum()
}

struct LogSumExp<'a>(&'a [f32]);

impl Kernel for LogSumExp<'_> {
    type Output = f32;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f32 {
        let (chunks, rest) = self.0.as_chunks();
        let peak = rest.iter().copied().fold(peak(simd, chunks), f32::max);
        let mut sums = simd.splat(0.0);
        for chunk in chunks {
            sums = simd.add(sums, simd.exp(simd.add(simd.load(chunk), simd.splat(-peak))));
        }
        let rest: f32 = rest.iter().map(|value| (value - peak).exp()).sum();
        peak + (simd.store(sums).iter().sum::<f32>() + rest).ln()
    }
}

impl Kernels {
    /// What to take from each logit to get its log probability.
    pub fn log_sum_exp(&self, logits: &[f32]) -> f32 {
        self.dispatch(LogSumExp(logits))
    }
}
