//! Every level that this processor has, against plain arithmetic and against the portable level.

use super::*;

fn levels() -> impl Iterator<Item = Kernels> {
    let wide = Kernels::new(Level::Portable, 3).map(|kernels| Kernels { is_wide: true, ..kernels });
    Level::ALL.into_iter().filter_map(|level| Kernels::new(level, 3)).chain(wide)
}

fn random(seed: u64, count: usize) -> Vec<f32> {
    let mut generator = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| generator.f32() * 2.0 - 1.0).collect()
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], share: f32, kernels: &Kernels) {
    assert_eq!(found.len(), expected.len());
    let tolerance = share * expected.iter().fold(0.0, |peak, value| value.abs().max(peak));
    for (found, expected) in found.iter().zip(expected) {
        assert!(
            (found - expected).abs() <= tolerance,
            "{:?}: {found} is not {expected}",
            kernels.level()
        );
    }
}

#[test]
fn the_best_level_is_the_first_that_the_processor_has() {
    assert_eq!(Level::best(), levels().next().unwrap().level());
}

#[test]
fn products_of_every_shape() {
    let portable = Kernels::new(Level::Portable, 1).unwrap();
    for (rows, columns, tokens) in
        (1..=13).map(|tokens| (64, 128, tokens)).chain([(1, 1, 1), (70, 200, 7), (32, 64, 101)])
    {
        let (weights, input) = (random(1, rows * columns), random(2, tokens * columns));
        let blocks = quantize(&weights, columns);
        let projection = Projection::new(Matrix::new(&blocks, rows, columns).unwrap());
        let exact: Vec<f32> = input
            .chunks(columns)
            .flat_map(|token| weights.chunks(columns).map(|row| dot(row, token)))
            .collect();
        for kernels in levels() {
            let found = kernels.project(&projection, &input);
            assert_close(&found, &exact, 0.03, &kernels);
            assert_close(&found, &portable.project(&projection, &input), 1e-6, &kernels);
            assert_eq!(
                kernels.project(&projection, &input[..columns]),
                found[..rows],
                "neighbours must not matter"
            );
            assert_eq!(
                kernels.project_rows(&projection, &input[..columns], &[rows as u32 - 1, 0]),
                [found[rows - 1], found[0]]
            );
            assert_close(
                &projection.matrix.row(rows - 1),
                &weights[(rows - 1) * columns..],
                0.03,
                &kernels,
            );
        }
    }
}

/// A row times itself meets the bound of the Cauchy-Schwarz inequality, so a 16-bit sum would overflow here first.
#[test]
fn sums_do_not_overflow_in_the_worst_case() {
    for filled in 1..=64 {
        let row: Vec<f32> = (0..64).map(|index| if index < filled { 1.0 } else { 0.0 }).collect();
        let weights: Vec<f32> = row.iter().copied().chain(row.iter().map(|value| -value)).collect();
        let blocks = quantize(&weights, 64);
        let size = filled as f32;
        for kernels in levels() {
            let found =
                kernels.project(&Projection::new(Matrix::new(&blocks, 2, 64).unwrap()), &weights);
            assert_close(&found, &[size, -size, -size, size], 0.04, &kernels);
        }
    }
}

#[test]
fn fused_steps() {
    let (gate, up, input, norm) =
        (random(1, 48 * 64), random(2, 48 * 64), random(3, 64), random(4, 64));
    let (bias, residual) = (random(5, 48), random(6, 48));
    let factor = 1.0 / (dot(&input, &input) / 64.0 + 1e-5).sqrt();
    let normed: Vec<f32> =
        input.iter().zip(&norm).map(|(value, weight)| value * weight * factor).collect();
    let (gated_blocks, plain_blocks) =
        (quantize(&interleave_gate(&gate, &up, 64), 64), quantize(&gate, 64));
    let gated = Projection {
        norm: Some((&norm, 1e-5)),
        activation: Activation::Gated,
        scale: 0.5,
        residual: Some(&residual),
        ..Projection::new(Matrix::new(&gated_blocks, 96, 64).unwrap())
    };
    let plain = Projection::new(Matrix::new(&plain_blocks, 48, 64).unwrap());
    let gelu = Projection { bias: Some(&bias), activation: Activation::Gelu, ..plain };
    let (mut due_gated, mut due_gelu) = (Vec::new(), Vec::new());
    for row in 0..48 {
        let opening = dot(&gate[row * 64..], &normed);
        due_gated.push(
            residual[row]
                + 0.5 * opening / (1.0 + (-opening).exp()) * dot(&up[row * 64..], &normed),
        );
        let value = dot(&gate[row * 64..], &input) + bias[row];
        due_gelu
            .push(0.5 * value * (1.0 + (0.797_884_6 * (value + 0.044_715 * value.powi(3))).tanh()));
    }
    for kernels in levels() {
        assert_close(&kernels.project(&gated, &input), &due_gated, 0.03, &kernels);
        assert_close(&kernels.project(&gelu, &input), &due_gelu, 0.03, &kernels);
    }
}

#[test]
fn an_adapter_adds_its_own_product() {
    let (rows, columns) = (96, 70);
    let blocks = quantize(&random(1, rows * columns), columns);
    let plain = Projection::new(Matrix::new(&blocks, rows, columns).unwrap());
    let stored: Vec<_> =
        random(2, RANK * (rows + columns)).into_iter().map(half::f16::from_f32).collect();
    assert!(Adapter::take(&mut &stored[1..], plain.matrix).is_none());
    let adapted = Projection { adapter: Adapter::take(&mut &stored[..], plain.matrix), ..plain };
    let weight = |column: usize, row: usize| -> f32 {
        let widening = |inner: usize| stored[RANK * columns + inner * rows + row].to_f32();
        (0..RANK).map(|inner| stored[column * RANK + inner].to_f32() * widening(inner)).sum()
    };
    let whole: Vec<f32> =
        (0..rows * columns).map(|at| weight(at % columns, at / columns)).collect();
    for tokens in [1, 4, 51] {
        let input = random(3, tokens * columns);
        for kernels in levels() {
            let mut due = kernels.project(&plain, &input);
            for (at, sum) in due.iter_mut().enumerate() {
                *sum +=
                    dot(&whole[at % rows * columns..][..columns], &input[at / rows * columns..]);
            }
            let found = kernels.project(&adapted, &input);
            assert_close(&found, &due, 1e-5, &kernels);
            assert_eq!(kernels.project(&adapted, &input[..columns]), found[..rows]);
        }
    }
}

#[test]
fn attention() {
    const HIDDEN: std::ops::Range<usize> = 21..75;
    for (queries, keys, size, is_causal) in [(8, 2, 64, true), (3, 1, 24, true), (2, 2, 128, false)]
    {
        let (heads, length, count) = (Heads { queries, keys, size, scale: 0.4, is_causal }, 134, 9);
        let (all_keys, all_values) =
            (random(1, length * keys * size), random(2, length * keys * size));
        let input = random(3, count * queries * size);
        let mut pages = vec![vec![0; heads.page_length()]; 3];
        for position in 0..length {
            let at = position * keys * size;
            heads.store(
                &mut pages[position / PAGE],
                position % PAGE,
                &all_keys[at..],
                &all_values[at..],
            );
        }
        let rotation = crate::Rotation::new(&random(4, size / 2), 5.0);
        let mut exact = Vec::new();
        for (index, query) in input.chunks(size).enumerate() {
            let sees = if is_causal { length - count + index / queries + 1 } else { length };
            let at =
                |position: usize| (position * keys + index % queries / (queries / keys)) * size;
            let mut rotated = query.to_vec();
            rotation.apply(&mut rotated);
            let power = |position| {
                let query = if position < HIDDEN.start { &rotated } else { query };
                (0.4 * dot(query, &all_keys[at(position)..])).exp()
            };
            let powers: Vec<f32> =
                (0..sees).map(|at| if HIDDEN.contains(&at) { 0.0 } else { power(at) }).collect();
            let mix = |column: usize| {
                (0..sees)
                    .map(|position| powers[position] * all_values[at(position) + column])
                    .sum::<f32>()
            };
            exact.extend((0..size).map(|column| mix(column) / powers.iter().sum::<f32>()));
        }
        let pages: Vec<&[u16]> = pages.iter().map(Vec::as_slice).collect();
        let run = |count| {
            let own = Run::new(&pages, HIDDEN.end..length - 9 + count, count);
            [own.after(&pages, 0..HIDDEN.start, &rotation)]
        };
        for kernels in levels() {
            let found = kernels.attend(&heads, &run(count), &input, queries * size);
            assert_close(&found, &exact, 0.003, &kernels);
            if is_causal {
                assert_eq!(
                    kernels.attend(&heads, &run(1), &input, queries * size),
                    found[..queries * size]
                );
            }
        }
    }
}

#[test]
fn log_sum_exp() {
    let logits: Vec<f32> = random(1, 1003).iter().map(|value| value * 50.0).collect();
    let exact = logits.iter().map(|logit| f64::from(*logit).exp()).sum::<f64>().ln() as f32;
    levels().for_each(|kernels| {
        assert_close(&[kernels.log_sum_exp(&logits)], &[exact], 1e-6, &kernels)
    });
}

#[test]
fn the_pool_does_each_task_once_and_passes_on_a_panic() {
    let kernels = Kernels::new(Level::Portable, 4).unwrap();
    for count in 0..300 {
        let items: Vec<usize> = (0..count).collect();
        assert_eq!(kernels.map(&items, |item| item + 1), (1..=count).collect::<Vec<_>>());
    }
    let failing =
        std::panic::AssertUnwindSafe(|| kernels.map(&[1, 2, 3, 4], |item| assert_ne!(*item, 3)));
    assert!(std::panic::catch_unwind(failing).is_err());
}
