//! A confidence that means something, and the cut that gives a precision.
//!
//! A few dozen cases cannot place a cut by counting, since one of them moves it far. So a logistic
//! curve is fitted to them, held near a prior, and the cut is read from the curve.

use serde::{Deserialize, Serialize};

/// One, the log odds of the heads' own chance, and the log of how far they agree.
pub type Evidence = [f64; 3];

/// Trained heads are too sure of themselves.
const PRIOR: Evidence = [-0.5, 0.6, 0.3];
const PRIOR_SPREAD: Evidence = [1.0, 0.25, 0.3];
/// The heads' log odds mean nothing past this.
const MOST_ODDS: f64 = 9.0;
/// No command stands that is likelier wrong than right, whatever the rest would make up for.
const LOWEST_CUT: f64 = 0.5;
const MOST_WRONG_LABELS: f64 = 0.1;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Curve(Evidence);

impl Default for Curve {
    fn default() -> Self {
        Self(PRIOR)
    }
}

pub fn evidence(chance: f64, agreement: f64) -> Evidence {
    let odds = (chance / (1.0 - chance).max(1e-9)).max(1e-9).ln();
    [1.0, odds.min(MOST_ODDS), agreement.clamp(1e-9, 1.0).ln()]
}

impl Curve {
    pub fn chance(&self, evidence: &Evidence) -> f64 {
        let sum: f64 = self.0.iter().zip(evidence).map(|(weight, value)| weight * value).sum();
        1.0 / (1.0 + (-sum).exp())
    }

    /// Each trial says whether an answer agreed with its label. A share of the right ones did not,
    /// because their labels are wrong.
    #[must_use]
    pub fn fitted(self, trials: &[(Evidence, bool)], wrong_labels: f64) -> Self {
        let mut curve = self;
        for feature in (0..self.0.len()).cycle().take(600) {
            let mut bend = PRIOR_SPREAD[feature].powi(-2);
            let mut slope = (self.0[feature] - curve.0[feature]) * bend;
            for (evidence, agrees) in trials {
                let chance = curve.chance(evidence);
                let right = if *agrees {
                    1.0
                } else {
                    chance * wrong_labels / (1.0 - chance * (1.0 - wrong_labels)).max(1e-12)
                };
                slope += (right - chance) * evidence[feature];
                bend += (chance * (1.0 - chance) + 0.02) * evidence[feature].powi(2);
            }
            curve.0[feature] += slope / bend;
        }
        curve
    }
}

/// The least share of wrong labels that the trials show. The surest answers are all but always
/// right, so what disagrees among them is mostly the labels.
pub fn wrong_labels(trials: &[(Evidence, bool)]) -> f64 {
    const OWN_FAULTS: f64 = 0.01;
    let mut surest = trials.to_vec();
    surest.sort_by(|left, right| right.0[1].total_cmp(&left.0[1]));
    surest.truncate(trials.len() / 2);
    let count = surest.len().max(1) as f64;
    let wrong = surest.iter().filter(|(_, agrees)| !agrees).count() as f64;
    ((wrong - wrong.sqrt()) / count - OWN_FAULTS).clamp(0.0, MOST_WRONG_LABELS)
}

/// The lowest confidence at which those that pass are right this often, even if they are one standard
/// error worse than they seem.
pub fn cut(confidences: &[f64], precision: f64) -> f64 {
    /// A higher cut passes fewer cases, whose standard error is larger and so asks for a higher cut still.
    /// The margin therefore stops where the least sure command is this many times as doubtful as is allowed.
    const MARGIN_ENDS: f64 = 2.5;
    // With too few that pass, each must be half as often wrong as is allowed.
    let highest = (500.0 * (1.0 + precision)).round();
    let lowest_with = |errors: f64| {
        let holds = |cut: &f64| {
            let passing = confidences.iter().filter(|confidence| *confidence >= cut);
            let count = passing.clone().count().max(1) as f64;
            let mean = passing.sum::<f64>() / count;
            mean - errors * (mean * (1.0 - mean) / count).sqrt() >= precision
        };
        let cuts = (1000.0 * LOWEST_CUT.min(precision)) as u32..highest as u32;
        cuts.map(|step| f64::from(step) / 1000.0).find(holds).unwrap_or(highest / 1000.0)
    };
    let end = (1000.0 * (1.0 - MARGIN_ENDS * (1.0 - precision))).round() / 1000.0;
    lowest_with(1.0).min(end).max(lowest_with(0.0))
}

/// People's sentences are harder than those that a model writes, and go wrong about three times as often
/// as such cases show. So a command may be only a third as doubtful.
pub fn for_written_cases(cut: f64) -> f64 {
    (1000.0 * (1.0 - (1.0 - cut) / 3.0)).round() / 1000.0
}

/// A cut for another model, in its own confidences. `trials` has those, whether each answer was
/// right, and whether it is of the kind that the cut will meet. At 1, next to nothing stands.
pub fn refit_cut(trials: &[(f64, bool, bool)], precision: f64, wrong_labels: f64) -> f64 {
    let judged: Vec<_> = trials
        .iter()
        .map(|(confidence, is_right, _)| (evidence(*confidence, 1.0), *is_right))
        .collect();
    let curve = Curve([0.0, 1.0, 0.0]).fitted(&judged, wrong_labels);
    let true_chance = |confidence: f64| curve.chance(&evidence(confidence, 1.0));
    let met = trials
        .iter()
        .filter(|(.., is_met)| *is_met)
        .map(|(confidence, ..)| true_chance(*confidence));
    let least = cut(&met.collect::<Vec<_>>(), precision);
    let mut steps = (0..1000).map(|step| f64::from(step) / 1000.0);
    steps.find(|confidence| true_chance(*confidence) >= least).unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Answers that are right as often as they say, each with whether its label agrees.
    fn trials(count: usize, wrong_labels: f64, seed: u64) -> Vec<(Evidence, bool)> {
        let mut random = fastrand::Rng::with_seed(seed);
        let trial = |_| {
            let chance = 1.0 - random.f64().powi(5);
            (evidence(chance, 1.0), random.f64() < chance && random.f64() >= wrong_labels)
        };
        (0..count).map(trial).collect()
    }

    #[test]
    fn the_cut_gives_its_precision_on_new_answers_even_through_wrong_labels() {
        for noise in [0.0, 0.05] {
            let known = trials(400, noise, 1);
            let curve = Curve::default().fitted(&known, wrong_labels(&known));
            let confidences: Vec<_> = known.iter().map(|(one, _)| curve.chance(one)).collect();
            let cut = cut(&confidences, 0.95);
            let mut served = trials(5000, 0.0, 2);
            served.retain(|(evidence, _)| curve.chance(evidence) >= cut);
            let right = served.iter().filter(|(_, is_right)| *is_right).count();
            assert!(
                served.len() > 3000 && right as f64 > 0.94 * served.len() as f64,
                "{right} of {}",
                served.len()
            );
        }
    }

    #[test]
    fn a_model_that_is_sure_and_wrong_gets_a_high_cut() {
        let trials = |wrong: usize| {
            (0..40)
                .map(|index| (0.9 + index as f64 / 500.0, index % 4 >= wrong, true))
                .collect::<Vec<_>>()
        };
        assert!(refit_cut(&trials(0), 0.95, 0.0) <= 0.9);
        assert!(refit_cut(&trials(2), 0.95, 0.0) > 0.99);
    }
}
