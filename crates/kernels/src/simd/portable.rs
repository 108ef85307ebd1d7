//! Plain, safe Rust: the level for any processor, and the twin that the others are tested against.

use std::array::from_fn;

use half::f16;
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

use super::{LANES, Simd};
use crate::matrix::InputBlock;

/// With `WIDE` it takes the tiles of AVX-512, so that any processor can test those.
#[derive(Clone, Copy)]
pub(crate) struct Portable<const WIDE: bool>;

type Floats = [f32; LANES];

impl<const WIDE: bool> Simd for Portable<WIDE> {
    const IS_WIDE: bool = WIDE;
    const TOKENS: usize = if WIDE { 6 } else { 2 };

    type Floats = Floats;
    /// One sum for each of a row's four weights. They wrap, and the totals fit: see the format's bounds.
    type Sums = [i16; 4 * LANES];
    type Weights = [i16; 4 * LANES];

    #[inline(always)]
    fn splat(self, value: f32) -> Floats {
        [value; LANES]
    }

    #[inline(always)]
    fn load_halves(self, bits: &[u16; LANES]) -> Floats {
        let mut values = [0.0; LANES];
        bits.reinterpret_cast::<f16>().convert_to_f32_slice(&mut values);
        values
    }

    #[inline(always)]
    fn load(self, values: &Floats) -> Floats {
        *values
    }

    #[inline(always)]
    fn store(self, values: Floats) -> Floats {
        values
    }

    #[inline(always)]
    fn add(self, left: Floats, right: Floats) -> Floats {
        from_fn(|lane| left[lane] + right[lane])
    }

    #[inline(always)]
    fn multiply(self, left: Floats, right: Floats) -> Floats {
        from_fn(|lane| left[lane] * right[lane])
    }

    #[inline(always)]
    fn divide(self, left: Floats, right: Floats) -> Floats {
        from_fn(|lane| left[lane] / right[lane])
    }

    #[inline(always)]
    fn max(self, left: Floats, right: Floats) -> Floats {
        from_fn(|lane| if left[lane] > right[lane] { left[lane] } else { right[lane] })
    }

    #[inline(always)]
    fn multiply_add(self, left: Floats, right: Floats, sum: Floats) -> Floats {
        from_fn(|lane| left[lane] * right[lane] + sum[lane])
    }

    #[inline(always)]
    fn shift_into_exponent(self, values: Floats) -> Floats {
        from_fn(|lane| f32::from_bits(values[lane].to_bits() << 23))
    }

    #[inline(always)]
    fn start(self, input: &InputBlock) -> Self::Sums {
        let [first, second] = input.half_offsets;
        bytemuck::cast([[first, 0, second, 0]; LANES])
    }

    #[inline(always)]
    fn load_weights(self, weights: &[u8; 4 * LANES]) -> Self::Weights {
        from_fn(|index| i16::from(weights[index]))
    }

    #[inline(always)]
    fn dot(self, mut sums: Self::Sums, weights: Self::Weights, input: i32) -> Self::Sums {
        let four = bytemuck::cast::<i32, [i8; 4]>(input).map(i16::from);
        let input: [i16; 4 * LANES] = bytemuck::cast([four; LANES]);
        for index in 0..4 * LANES {
            sums[index] = sums[index].wrapping_add(weights[index].wrapping_mul(input[index]));
        }
        sums
    }

    #[inline(always)]
    fn finish(self, sums: Self::Sums) -> Floats {
        let half = |at: usize| i32::from(sums[at].wrapping_add(sums[at + 1]));
        from_fn(|row| (half(4 * row) + half(4 * row + 2)) as f32)
    }
}
