//! Rows of floats times a quantized matrix, with the steps before and after it fused in.

use crate::adapter::{Narrow, TOKENS, Thin};
use crate::disjoint::{Disjoint, Unfilled};
use crate::matrix::{GROUP, InputBlock, padded};
use crate::panel::Panel;
use crate::simd::{Kernel, LANES, Simd};
use crate::{Adapter, Kernels, Matrix, PANEL, RANK};

/// What is applied to a product's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    None,
    Gelu,
    /// SiLU of the gate times the up projection, for a matrix from [`crate::interleave_gate`]. It halves the width.
    Gated,
}

/// `residual + scale * activation(matrix * norm(input) + adapter * input + bias)`.
#[derive(Clone, Copy)]
pub struct Projection<'a> {
    pub matrix: Matrix<'a>,
    /// The weights and epsilon of an RMS norm.
    pub norm: Option<(&'a [f32], f32)>,
    pub adapter: Option<Adapter<'a>>,
    pub bias: Option<&'a [f32]>,
    pub activation: Activation,
    pub scale: f32,
    pub residual: Option<&'a [f32]>,
}

impl<'a> Projection<'a> {
    /// The bare product.
    pub fn new(matrix: Matrix<'a>) -> Self {
        Self {
            matrix,
            norm: None,
            adapter: None,
            bias: None,
            activation: Activation::None,
            scale: 1.0,
            residual: None,
        }
    }

    /// The length of each row of the result.
    fn width(&self) -> usize {
        if self.activation == Activation::Gated { self.matrix.rows / 2 } else { self.matrix.rows }
    }
}

/// The rows of an input, as a panel reads them.
pub(crate) struct Input {
    /// Group by group, so that those of a tile's tokens are side by side.
    pub blocks: Vec<InputBlock>,
    /// Empty without an adapter.
    pub thin: Vec<Thin>,
}

impl Kernels {
    fn prepare_input(&self, projection: &Projection, input: &[f32]) -> Input {
        let (columns, groups) = (projection.matrix.columns, projection.matrix.groups());
        assert_eq!(input.len() % columns, 0, "the input is not rows of {columns}");
        let tokens = input.len() / columns;
        let narrowed = projection.adapter.map_or(0, |_| tokens.next_multiple_of(TOKENS));
        let mut thin = vec![[0.0; RANK]; narrowed];
        let thin_rows = Disjoint::new(&mut thin);
        let fill = |blocks: &Unfilled<InputBlock>| {
            self.pool.run(tokens.div_ceil(TOKENS), &|chunk| {
                let first = chunk * TOKENS;
                let rows = &input[first * columns..tokens.min(first + TOKENS) * columns];
                for (token, row) in (first..).zip(rows.chunks(columns)) {
                    // SAFETY: Each token belongs to one task.
                    let emit = |group: usize, block| unsafe {
                        blocks.write(group * tokens + token, &[block])
                    };
                    self.dispatch(Quantize { row, norm: projection.norm, emit });
                }
                if let Some(adapter) = projection.adapter {
                    // SAFETY: As above.
                    let own = unsafe { thin_rows.slice(first..first + TOKENS) };
                    own.copy_from_slice(&self.dispatch(Narrow(adapter, rows)));
                }
            });
        };
        // SAFETY: Every group of every token is written.
        let blocks = unsafe { Unfilled::fill(tokens * groups, fill) };
        Input { blocks, thin }
    }

    /// Projects each row of `input`.
    pub fn project(&self, projection: &Projection, input: &[f32]) -> Vec<f32> {
        let (tokens, width) = (input.len() / projection.matrix.columns, projection.width());
        let input = &self.prepare_input(projection, input);
        let step = if projection.activation == Activation::Gated { LANES } else { PANEL };
        let fill = |output: &Unfilled<f32>| {
            self.pool.run(width.div_ceil(step), &|panel| {
                let (first, count) = (panel * step, step.min(width - panel * step));
                let emit = |token: usize, mut values: [f32; PANEL]| {
                    let at = token * width + first;
                    let earlier =
                        projection.residual.map_or(&[][..], |residual| &residual[at..at + count]);
                    values.iter_mut().zip(earlier).for_each(|(value, earlier)| *value += earlier);
                    // SAFETY: These columns are this panel's alone, and each panel is one task.
                    unsafe {
                        // Lengths that are known here become a few moves instead of a call.
                        match count {
                            PANEL => output.write(at, &values),
                            LANES => output.write(at, &values[..LANES]),
                            _ => output.write(at, &values[..count]),
                        }
                    }
                };
                self.dispatch(Panel { projection, panel, input, looks_ahead: true, emit });
            });
        };
        // SAFETY: The panels cover the width, and each emits every token.
        unsafe { Unfilled::fill(tokens * width, fill) }
    }

    /// Only these `rows` of the projection of one token, with the same bits as in the whole.
    pub fn project_rows(&self, projection: &Projection, input: &[f32], rows: &[u32]) -> Vec<f32> {
        let input = &self.prepare_input(projection, input);
        let mut panels: Vec<usize> = rows.iter().map(|row| *row as usize / PANEL).collect();
        panels.sort_unstable();
        panels.dedup();
        let results = self.map(&panels, |&panel| {
            let mut result = [0.0; PANEL];
            let emit = |_, values| result = values;
            self.dispatch(Panel { projection, panel, input, looks_ahead: false, emit });
            result
        });
        let find =
            |row: usize| results[panels.partition_point(|panel| *panel < row / PANEL)][row % PANEL];
        rows.iter().map(|row| find(*row as usize)).collect()
    }
}

struct Quantize<'a, Emit> {
    row: &'a [f32],
    norm: Option<(&'a [f32], f32)>,
    emit: Emit,
}

impl<Emit: Fn(usize, InputBlock)> Kernel for Quantize<'_, Emit> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let mut factor = 1.0;
        if let Some((_, epsilon)) = self.norm {
            let (chunks, rest) = self.row.as_chunks();
            let mut squares = simd.splat(0.0);
            for chunk in chunks {
                squares = simd.multiply_add(simd.load(chunk), simd.load(chunk), squares);
            }
            let total: f32 =
                simd.store(squares).into_iter().chain(rest.iter().map(|value| value * value)).sum();
            factor = 1.0 / (total / self.row.len() as f32 + epsilon).sqrt();
        }
        for group in 0..self.row.len().div_ceil(GROUP) {
            let mut values = padded(&self.row[group * GROUP..]);
            if let Some((weights, _)) = self.norm {
                let weights = padded(&weights[group * GROUP..]);
                for index in 0..GROUP {
                    values[index] *= weights[index] * factor;
                }
            }
            (self.emit)(group, InputBlock::new(&values));
        }
    }
}
