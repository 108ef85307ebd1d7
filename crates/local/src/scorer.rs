//! Every fitted weight, as linear models over named features. `cargo xtask calibrate` writes them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Named measurements. One that is absent counts as 0.
pub type Evidence = Vec<(&'static str, f32)>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Linear {
    pub bias: f32,
    pub weights: BTreeMap<String, f32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scorer {
    /// Changes with the meaning of a feature.
    pub version: u32,
    /// That a call is right which needed no model.
    pub direct: Linear,
    /// Logits over all tools, or the values of an enum, from their wording alone.
    pub closeness: Linear,
    /// Logits over the closest tools, from their wording, verbs and params.
    pub ranking: Linear,
    /// Logits over the candidates, from their rank and the model's own choice.
    pub method: Linear,
    /// That some tool fits a text, from its ranking.
    pub near: Linear,
    /// The same, with the model's odds of calling.
    pub worth_trying: Linear,
    /// That a param is right with the value at hand.
    pub keep: Linear,
    /// That a param is right when left out.
    pub omit: Linear,
    /// That some tool fits, once the calls are written.
    pub fits: Linear,
    /// That every command is right.
    pub right: Linear,
}

impl Scorer {
    pub fn shipped() -> Self {
        serde_json::from_str(include_str!("scorer.json")).expect("every test of the model reads it")
    }
}

impl Linear {
    pub fn logit(&self, evidence: &[(&str, f32)]) -> f32 {
        let terms =
            evidence.iter().filter_map(|(name, value)| Some(self.weights.get(*name)? * value));
        self.bias + terms.sum::<f32>()
    }

    pub fn chance(&self, evidence: &[(&str, f32)]) -> f32 {
        1.0 / (1.0 + (-self.logit(evidence)).exp())
    }
}

pub fn feature(evidence: &Evidence, name: &str) -> f32 {
    evidence.iter().find(|(own, _)| *own == name).map_or(0.0, |(_, value)| *value)
}

pub fn flag(is_so: bool) -> f32 {
    f32::from(is_so)
}

/// A count, of which the first few matter most.
pub fn few(count: usize) -> f32 {
    (count.min(6) as f32).ln_1p()
}

/// From 0 for what is certain to about 2 for what is all but impossible.
pub fn surprise(probability: f32) -> f32 {
    -probability.max(1e-3).ln() / 3.0
}
