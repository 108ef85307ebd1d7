//! Attention over pages of 16-bit keys and values.

use std::cell::RefCell;
use std::ops::Range;

use half::f16;
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

use crate::Kernels;
use crate::disjoint::Disjoint;
use crate::simd::{Kernel, LANES, Simd};
use crate::softmax::exponentiate;

/// The positions in one page.
pub const PAGE: usize = 64;
/// The queries in one tile.
const QUERIES: usize = 4;
/// The tokens in one task, which share each page while it is in the nearest cache.
const TOKENS: usize = 4;

/// The shape of one layer's attention.
///
/// A page holds, for each key head, its keys as `size` rows of [`PAGE`] positions, then its values as [`PAGE`] rows
/// padded to a multiple of 64. Both products then have the same form: scalars times rows.
#[derive(Clone, Copy, Debug)]
pub struct Heads {
    pub queries: usize,
    pub keys: usize,
    pub size: usize,
    pub scale: f32,
    /// A token sees only itself and those before it.
    pub is_causal: bool,
}

/// Rotary embedding: it gives a head its position, or moves it by some positions.
#[derive(Clone, Debug)]
pub struct Rotation {
    sines: Vec<f32>,
    cosines: Vec<f32>,
}

impl Rotation {
    pub fn new(frequencies: &[f32], positions: f32) -> Self {
        let (sines, cosines) = frequencies.iter().map(|one| (positions * one).sin_cos()).unzip();
        Self { sines, cosines }
    }

    #[inline(always)]
    pub fn apply(&self, head: &mut [f32]) {
        let (firsts, seconds) = head.split_at_mut(head.len() / 2);
        let angles = self.sines.iter().zip(&self.cosines);
        for ((first, second), (sine, cosine)) in firsts.iter_mut().zip(seconds).zip(angles) {
            (*first, *second) =
                (*first * cosine - *second * sine, *second * cosine + *first * sine);
        }
    }
}

/// Some positions of one page.
struct Span<'a> {
    page: &'a [u16],
    positions: Range<usize>,
    /// For keys that were made for another position, what takes a query back there.
    rotation: Option<&'a Rotation>,
}

fn spans<'a>(
    pages: &[&'a [u16]],
    range: Range<usize>,
    rotation: Option<&'a Rotation>,
) -> impl Iterator<Item = Span<'a>> {
    (range.start / PAGE..range.end.div_ceil(PAGE)).map(move |page| {
        let first = page * PAGE;
        let positions = range.start.saturating_sub(first)..PAGE.min(range.end - first);
        Span { page: pages[page], positions, rotation }
    })
}

/// The last `count` tokens of one sequence, whose own keys and values are already in its pages.
pub struct Run<'a> {
    /// All that they may see, in order.
    spans: Vec<Span<'a>>,
    count: usize,
}

impl<'a> Run<'a> {
    /// A run that sees these positions of a sequence's pages.
    pub fn new(pages: &[&'a [u16]], positions: Range<usize>, count: usize) -> Self {
        Self { spans: spans(pages, positions, None).collect(), count }
    }

    /// The run with these positions of other pages before all that it sees. Its queries meet their
    /// keys after the `rotation`.
    pub fn after(
        mut self,
        pages: &[&'a [u16]],
        positions: Range<usize>,
        rotation: &'a Rotation,
    ) -> Self {
        self.spans.splice(..0, spans(pages, positions, Some(rotation)));
        self
    }
}

impl Heads {
    fn value_width(&self) -> usize {
        self.size.next_multiple_of(64)
    }

    fn head_length(&self) -> usize {
        PAGE * (self.size + self.value_width())
    }

    /// The numbers in one layer's page.
    pub fn page_length(&self) -> usize {
        self.keys * self.head_length()
    }

    /// Writes one token's keys and values, for all heads, at a position within a page.
    pub fn store(&self, page: &mut [u16], slot: usize, keys: &[f32], values: &[f32]) {
        for (head, part) in page.chunks_exact_mut(self.head_length()).enumerate() {
            let (key_rows, value_rows) = part.split_at_mut(PAGE * self.size);
            let row = &mut value_rows[slot * self.value_width()..][..self.size];
            // The value's row serves to convert the key first.
            row.reinterpret_cast_mut::<f16>()
                .convert_from_f32_slice(&keys[head * self.size..][..self.size]);
            key_rows[slot..]
                .iter_mut()
                .step_by(PAGE)
                .zip(&*row)
                .for_each(|(target, bits)| *target = *bits);
            row.reinterpret_cast_mut::<f16>()
                .convert_from_f32_slice(&values[head * self.size..][..self.size]);
        }
    }
}

impl Kernels {
    /// Attends for every token of every run. Each token's queries begin a row of `input`, `stride` apart.
    pub fn attend(&self, heads: &Heads, runs: &[Run], input: &[f32], stride: usize) -> Vec<f32> {
        let (width, group) = (heads.queries * heads.size, heads.queries / heads.keys);
        let mut tasks = Vec::new();
        for head in 0..heads.keys {
            let mut row = 0;
            for run in runs {
                tasks.extend(
                    (0..run.count).step_by(TOKENS).map(|token| (head, run, token, row + token)),
                );
                row += run.count;
            }
        }
        let mut result = vec![0.0; runs.iter().map(|run| run.count).sum::<usize>() * width];
        let output = Disjoint::new(&mut result);
        self.pool.run(tasks.len(), &|task| {
            let (head, run, first, row) = tasks[task];
            let part = head * group * heads.size..(head + 1) * group * heads.size;
            let visible: usize = run.spans.iter().map(|span| span.positions.len()).sum();
            let mut queries = Vec::with_capacity(TOKENS * group);
            for token in 0..TOKENS.min(run.count - first) {
                let sees =
                    if heads.is_causal { visible + first + token + 1 - run.count } else { visible };
                let at = (row + token) * width;
                // SAFETY: These heads of these tokens belong to this task alone.
                let targets =
                    unsafe { output.slice(at + part.start..at + part.end) }.chunks_mut(heads.size);
                let vectors = input[(row + token) * stride..][part.clone()].chunks(heads.size);
                queries.extend(vectors.zip(targets).map(|(vector, target)| Query {
                    vector,
                    sees,
                    target,
                }));
            }
            SCRATCH.with_borrow_mut(|scratch| {
                self.dispatch(Attend { heads, spans: &run.spans, head, queries, scratch })
            });
        });
        result
    }
}

thread_local! {
    static SCRATCH: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

struct Query<'a> {
    vector: &'a [f32],
    /// How many positions it attends to.
    sees: usize,
    target: &'a mut [f32],
}

/// Queries that share a key head, in order of position.
struct Attend<'a> {
    heads: &'a Heads,
    spans: &'a [Span<'a>],
    head: usize,
    queries: Vec<Query<'a>>,
    scratch: &'a mut Vec<f32>,
}

impl Kernel for Attend<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        if S::IS_WIDE {
            self.run_with_width::<S, 4>(simd)
        } else {
            self.run_with_width::<S, 1>(simd)
        }
    }
}

impl Attend<'_> {
    #[inline(always)]
    fn run_with_width<S: Simd, const W: usize>(mut self, simd: S) {
        let (size, value_width) = (self.heads.size, self.heads.value_width());
        let rows = self.queries.len().next_multiple_of(QUERIES);
        let seen = self.queries.last().map_or(0, |query| query.sees);
        // A row of scores has room for a last tile that runs over, and one vector more so that rows do not fall on
        // the same cache sets.
        let span = seen.next_multiple_of(PAGE) + PAGE + LANES;
        self.scratch.resize(self.scratch.len().max(rows * (2 * size + value_width + span)), 0.0);
        let (vectors, rest) = self.scratch.split_at_mut(rows * size);
        let (rotated, rest) = rest.split_at_mut(rows * size);
        let (mixed, scores) = rest.split_at_mut(rows * value_width);
        vectors.fill(0.0);
        mixed.fill(0.0);
        for (query, scaled) in self.queries.iter().zip(vectors.chunks_mut(size)) {
            scaled
                .iter_mut()
                .zip(query.vector)
                .for_each(|(scaled, value)| *scaled = value * self.heads.scale);
        }
        let (mut parts, mut score) = (Vec::with_capacity(self.spans.len()), 0);
        for Span { page, positions, rotation } in self.spans {
            let count = positions.len().min(seen - score);
            let own = &page[self.head * self.heads.head_length()..][..self.heads.head_length()];
            let values = &own[PAGE * size + positions.start * value_width..][..count * value_width];
            parts.extend((count > 0).then(|| Part {
                keys: &own[positions.start..],
                values,
                count,
                score,
                rotation: *rotation,
            }));
            score += count;
        }

        for (index, part) in parts.iter().enumerate() {
            let mut ahead =
                parts.get(index + 1).map_or(parts[0].values, |next| &next.keys[..PAGE * size]);
            rotated.copy_from_slice(vectors);
            if let Some(rotation) = part.rotation {
                rotated.chunks_mut(size).for_each(|query| rotation.apply(query));
            }
            for row in (0..rows).step_by(QUERIES) {
                // Scores past the part's end are overwritten by the next part's, or masked.
                for column in (0..part.count).step_by(W * LANES) {
                    let mut sums = [[simd.splat(0.0); W]; QUERIES];
                    let scalars = Rows { values: &rotated[row * size..], stride: size };
                    let keys = Rows { values: &part.keys[column..], stride: PAGE };
                    accumulate(simd, &mut sums, scalars, keys, size, &mut ahead);
                    store(simd, &sums, &mut scores[row * span + part.score + column..], span);
                }
            }
        }

        let mut totals = Vec::with_capacity(rows);
        for (query, scores) in self.queries.iter().zip(scores.chunks_mut(span)) {
            let own = query.sees.next_multiple_of(LANES);
            scores[query.sees..own].fill(f32::MIN);
            totals.push(exponentiate(simd, scores[..own].as_chunks_mut().0));
            scores[query.sees..].fill(0.0);
        }

        for (index, part) in parts.iter().enumerate() {
            let mut ahead = parts.get(index + 1).map_or(&[][..], |next| next.values);
            for row in (0..rows).step_by(QUERIES) {
                for column in (0..size).step_by(W * LANES) {
                    let mixed = &mut mixed[row * value_width + column..];
                    let mut sums = [[simd.splat(0.0); W]; QUERIES];
                    for query in 0..QUERIES {
                        for vector in 0..W {
                            sums[query][vector] =
                                simd.load(&mixed[query * value_width..].as_chunks().0[vector]);
                        }
                    }
                    let scalars = Rows { values: &scores[row * span + part.score..], stride: span };
                    let values = Rows { values: &part.values[column..], stride: value_width };
                    accumulate(simd, &mut sums, scalars, values, part.count, &mut ahead);
                    store(simd, &sums, mixed, value_width);
                }
            }
        }
        for ((query, mixed), total) in
            self.queries.iter_mut().zip(mixed.chunks(value_width)).zip(totals)
        {
            query.target.iter_mut().zip(mixed).for_each(|(target, value)| *target = value / total);
        }
    }
}

/// One head's share of a span.
struct Part<'a> {
    keys: &'a [u16],
    values: &'a [u16],
    count: usize,
    /// Where its first position falls in a row of scores.
    score: usize,
    rotation: Option<&'a Rotation>,
}

struct Rows<'a, T> {
    values: &'a [T],
    stride: usize,
}

/// Adds to each query's sums its first `count` scalars times the first `count` rows of `halves`.
#[inline(always)]
fn accumulate<S: Simd, const W: usize>(
    simd: S,
    sums: &mut [[S::Floats; W]; QUERIES],
    scalars: Rows<f32>,
    halves: Rows<u16>,
    count: usize,
    ahead: &mut &[u16],
) {
    let (now, later) = ahead.split_at(ahead.len().min(W * LANES * PAGE));
    *ahead = later;
    for line in now.as_chunks::<32>().0 {
        simd.prefetch(line);
    }
    assert!(count > 0 && halves.values.len() >= (count - 1) * halves.stride + W * LANES);
    let mut factors = [&scalars.values[..count]; QUERIES];
    for query in 1..QUERIES {
        factors[query] = &scalars.values[query * scalars.stride..][..count];
    }
    for index in 0..count {
        // SAFETY: The assertion covers the last row, and an array of `u16` needs no more alignment than one.
        let row = unsafe {
            &*halves.values.as_ptr().add(index * halves.stride).cast::<[[u16; LANES]; W]>()
        };
        for vector in 0..W {
            let loaded = simd.load_halves(&row[vector]);
            for query in 0..QUERIES {
                sums[query][vector] = simd.multiply_add(
                    simd.splat(factors[query][index]),
                    loaded,
                    sums[query][vector],
                );
            }
        }
    }
}

#[inline(always)]
fn store<S: Simd, const W: usize>(
    simd: S,
    sums: &[[S::Floats; W]; QUERIES],
    target: &mut [f32],
    stride: usize,
) {
    for query in 0..QUERIES {
        for vector in 0..W {
            target[query * stride..].as_chunks_mut().0[vector] = simd.store(sums[query][vector]);
        }
    }
}
