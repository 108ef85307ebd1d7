//! Fitting a linear model to choices: a softmax over options, of which a yes or no is the case of two.

use std::collections::BTreeSet;

use errand_local::fitting::{Evidence, Linear};

const SWEEPS: usize = 300;
/// Fitting stops once no weight moves by more than this in a sweep.
const SETTLED: f64 = 2e-3;

/// One option of one sample.
#[derive(Clone, Default)]
pub struct Alternative {
    pub evidence: Evidence,
    pub is_right: bool,
}

#[derive(Clone, Copy)]
pub struct Penalty {
    /// The weight of the penalty on large coefficients, in samples.
    pub ridge: f64,
    /// Whether a feature may count against an option. Without that bound, features that rise together
    /// take opposite signs that no other cases bear out.
    pub may_be_negative: fn(&str) -> bool,
}

const BIAS: &str = "";

/// A model of the chance of yes.
pub fn logistic(samples: impl IntoIterator<Item = Alternative>, penalty: Penalty) -> Linear {
    let pair = |mut yes: Alternative| {
        yes.evidence.push((BIAS, 1.0));
        vec![Alternative { is_right: !yes.is_right, ..Alternative::default() }, yes]
    };
    softmax(&samples.into_iter().map(pair).collect::<Vec<_>>(), penalty)
}

/// A model of the logits of options. Samples that have not exactly one right option are passed over.
pub fn softmax(samples: &[Vec<Alternative>], penalty: Penalty) -> Linear {
    let has_an_answer =
        |options: &&Vec<Alternative>| options.iter().filter(|one| one.is_right).count() == 1;
    let samples: Vec<&Vec<Alternative>> = samples.iter().filter(has_an_answer).collect();
    let options = || samples.iter().copied().flatten();
    let names: BTreeSet<&str> =
        options().flat_map(|one| &one.evidence).map(|(name, _)| *name).collect();

    // For each coefficient, the samples in which it matters, with its feature's value for each option.
    let column = |value: &dyn Fn(&Alternative) -> f32| -> Vec<(usize, Vec<f64>)> {
        let values =
            |options: &&Vec<Alternative>| options.iter().map(value).map(f64::from).collect();
        let varies = |(_, values): &(_, Vec<f64>)| values.iter().any(|value| *value != values[0]);
        samples.iter().map(values).enumerate().filter(varies).collect()
    };
    let mut coefficients = Vec::new();
    for name in &names {
        let value = |one: &Alternative| {
            one.evidence.iter().filter(|own| own.0 == *name).map(|own| own.1).sum()
        };
        let is_free = *name == BIAS || (penalty.may_be_negative)(name);
        let ridge = if *name == BIAS { 1e-3 } else { penalty.ridge };
        coefficients.push((column(&value), ridge, if is_free { f64::MIN } else { 0.0 }));
    }

    let mut weights = vec![0.0; coefficients.len()];
    let mut odds: Vec<Vec<f64>> = samples.iter().map(|options| vec![1.0; options.len()]).collect();
    for _ in 0..SWEEPS {
        let mut largest: f64 = 0.0;
        for ((column, ridge, lowest), weight) in coefficients.iter().zip(&mut weights) {
            let mut slope = ridge * *weight;
            let mut curve = *ridge;
            for (sample, values) in column {
                let total: f64 = odds[*sample].iter().sum();
                let moment = |power| {
                    let weighted = values.iter().zip(&odds[*sample]);
                    weighted.map(|(value, odds)| value.powi(power) * odds).sum::<f64>() / total
                };
                let right = samples[*sample].iter().position(|one| one.is_right).unwrap_or(0);
                slope += moment(1) - values[right];
                curve += moment(2) - moment(1).powi(2);
            }
            // One coordinate's Newton step, kept short because the curvature changes along it.
            let step = (-slope / curve).clamp(-0.5, 0.5).max(lowest - *weight);
            *weight += step;
            largest = largest.max(step.abs());
            for (sample, values) in column.iter().filter(|_| step != 0.0) {
                for (odds, value) in odds[*sample].iter_mut().zip(values) {
                    *odds *= (step * value).exp();
                }
            }
        }
        if largest < SETTLED {
            break;
        }
    }

    let rounded = weights.into_iter().map(|weight| ((weight * 1e3).round() / 1e3) as f32);
    let mut model = Linear::default();
    model.weights = names.into_iter().map(str::to_owned).zip(rounded).collect();
    model.bias = model.weights.remove(BIAS).unwrap_or(0.0);
    model.weights.retain(|_, weight| *weight != 0.0);
    model
}
