//! Products of floats, and GELU with its slope: what adapters and their training need.

use crate::Kernels;
use crate::simd::{Kernel, LANES, Simd};

/// The rows that are summed together. Their sums fill half of AVX2's registers.
const TILE: usize = 4;
/// The multiplications that are worth another thread's while.
const TASK: usize = 1 << 16;

/// A matrix within a slice, given by the distances between its rows and between its columns.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    values: &'a [f32],
    row: usize,
    column: usize,
}

impl<'a> Strided<'a> {
    /// Rows that start `stride` apart.
    pub fn rows(values: &'a [f32], stride: usize) -> Self {
        Self { values, row: stride, column: 1 }
    }

    #[must_use]
    pub fn transposed(self) -> Self {
        Self { values: self.values, row: self.column, column: self.row }
    }

    /// A copy of the first rows and columns, with each row padded by zeros to `stride`.
    pub fn packed(self, rows: usize, columns: usize, stride: usize) -> Vec<f32> {
        let mut packed = vec![0.0; rows * stride];
        for (row, values) in packed.chunks_mut(stride).enumerate() {
            for column in 0..columns {
                values[column] = self.values[row * self.row + column * self.column];
            }
        }
        packed
    }

    fn holds(self, rows: usize, columns: usize) -> bool {
        (rows - 1) * self.row + (columns - 1) * self.column < self.values.len()
    }
}

struct Accumulate<'a> {
    output: &'a mut [f32],
    width: usize,
    left: Strided<'a>,
    right: Strided<'a>,
    depth: usize,
}

impl Kernel for Accumulate<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { output, width, left, right, depth } = self;
        let rows = output.len() / width;
        assert!(left.holds(rows, depth) && right.holds(depth, width) && right.column == 1);
        for first in (0..rows).step_by(TILE) {
            // A last tile that is short repeats its last row.
            let starts = [0, 1, 2, 3].map(|row| (first + row).min(rows - 1) * left.row);
            for band in 0..width / LANES {
                let mut sums = [simd.splat(0.0); TILE];
                for step in 0..depth {
                    // SAFETY: It is asserted above that both matrices hold every row and column
                    // that these loops reach, and an array of floats is aligned as one float is.
                    unsafe {
                        let lanes = right.values.as_ptr().add(step * right.row + band * LANES);
                        let lanes = simd.load(&*lanes.cast());
                        for row in 0..TILE {
                            let factor =
                                left.values.get_unchecked(starts[row] + step * left.column);
                            sums[row] = simd.multiply_add(simd.splat(*factor), lanes, sums[row]);
                        }
                    }
                }
                for row in 0..TILE {
                    if first + row < rows {
                        let place = &mut output[(first + row) * width..].as_chunks_mut().0[band];
                        *place = simd.store(simd.add(simd.load(place), sums[row]));
                    }
                }
            }
        }
    }
}

struct Gelu<'a>(&'a mut [f32], &'a mut [f32]);

impl Kernel for Gelu<'_> {
    type Output = ();

    /// The same form as the products fuse in: `x * sigmoid(x * (LINEAR + CUBIC * x * x))`.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        const LINEAR: f32 = 1.595_769;
        const CUBIC: f32 = 0.071_354_81;
        let values = self.0.as_chunks_mut::<LANES>().0;
        let slopes = self.1.as_chunks_mut::<LANES>().0;
        let one = simd.splat(1.0);
        for index in 0..values.len() {
            let input = simd.load(&values[index]);
            let square = simd.multiply(input, input);
            let inner = simd.multiply_add(square, simd.splat(CUBIC), simd.splat(LINEAR));
            let inner = simd.max(simd.multiply(input, inner), simd.splat(-30.0));
            let power = simd.exp(simd.multiply(inner, simd.splat(-1.0)));
            let gate = simd.divide(one, simd.add(one, power));
            let output = simd.multiply(input, gate);
            let rise = simd.multiply_add(square, simd.splat(3.0 * CUBIC), simd.splat(LINEAR));
            let spread = simd.multiply(output, simd.multiply(power, gate));
            values[index] = simd.store(output);
            slopes[index] = simd.store(simd.multiply_add(spread, rise, gate));
        }
    }
}

impl Kernels {
    /// What the width of a product of floats must be a multiple of.
    pub const BAND: usize = LANES;

    /// Adds `left * right` to the rows of `output`, where `left` has `depth` columns. The columns of
    /// `right` must be side by side.
    pub fn accumulate(
        &self,
        output: &mut [f32],
        width: usize,
        [left, right]: [Strided; 2],
        depth: usize,
    ) {
        assert!(depth > 0 && width.is_multiple_of(LANES) && output.len().is_multiple_of(width));
        let rows = TASK.div_ceil(width * depth).next_multiple_of(TILE);
        self.pool.for_each_chunk(output, rows * width, |index, output| {
            let left = Strided { values: &left.values[index * rows * left.row..], ..left };
            self.dispatch(Accumulate { output, width, left, right, depth });
        });
    }

    /// Replaces each value with its GELU, and gives the slopes there.
    pub fn gelu(&self, values: &mut [f32]) -> Vec<f32> {
        assert!(values.len().is_multiple_of(LANES));
        let mut slopes = vec![0.0; values.len()];
        let pairs = values.chunks_mut(TASK / 8).zip(slopes.chunks_mut(TASK / 8));
        self.map(pairs, |(values, slopes)| self.dispatch(Gelu(values, slopes)));
        slopes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Level;

    #[test]
    fn every_level_gives_the_plain_product() {
        let values: Vec<f32> =
            (0..9000).map(|index| (index * 37 % 101 - 50) as f32 / 50.0).collect();
        for kernels in Level::ALL.into_iter().filter_map(|level| Kernels::new(level, 2)) {
            for (rows, depth, width) in [(1, 1, 16), (7, 33, 48), (70, 120, 64)] {
                let left = Strided::rows(&values, rows).transposed();
                let mut output = vec![1.0; rows * width];
                kernels.accumulate(&mut output, width, [left, Strided::rows(&values, 70)], depth);
                for (at, got) in output.iter().enumerate() {
                    let term =
                        |step| values[step * rows + at / width] * values[step * 70 + at % width];
                    let due = 1.0 + (0..depth).map(term).sum::<f32>();
                    assert!((got - due).abs() < 1e-3, "{:?}: {got} for {due}", kernels.level());
                }
            }
        }
    }
}
