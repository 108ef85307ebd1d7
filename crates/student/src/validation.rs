//! How a student does on cases that it has not learnt.

use errand_command::{Call, Request, Status};
use errand_engine::{Encoder, Result};
use errand_pipe::{Case, Compare};
use serde::{Deserialize, Serialize};

use crate::Predictor;
use crate::cut::Evidence;
use crate::predictor::Prediction;
use crate::syllabus::hex_digest;

pub struct Trial<'a> {
    pub case: &'a Case,
    prediction: Prediction,
    /// The commands that would stand with no cut.
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mark {
    /// With no cut, it gives the expected commands, or rightly none.
    pub is_right: bool,
    /// It gives commands at its cut.
    pub acts: bool,
}

/// Tells a case from any with another sentence or other labels.
pub fn case_digest(case: &Case) -> String {
    hex_digest(&serde_json::json!([case.request.input, case.expect]).to_string())
}

/// Whether one side wins more cases than it loses, by more than another seed would change.
pub fn is_clear_lead(won: usize, lost: usize) -> bool {
    won as f64 - lost as f64 > ((won + lost) as f64).sqrt()
}

pub fn trials<'a>(
    predictor: &Predictor,
    encoder: &Encoder,
    cases: &[&'a Case],
) -> Result<Vec<Trial<'a>>> {
    let requests: Vec<&Request> = cases.iter().map(|case| &case.request).collect();
    let trial = |(case, prediction): (&&'a Case, Prediction)| {
        let calls = predictor.decision(&prediction, 0.0).calls().to_vec();
        Trial { case, prediction, calls }
    };
    Ok(cases.iter().zip(predictor.predict(encoder, &requests, false)?).map(trial).collect())
}

impl Trial<'_> {
    pub fn is_right(&self) -> bool {
        self.case.is_met_by_calls(&self.calls, Compare::Loosely)
    }

    /// It has the wrong tool or the wrong category, whatever the review made of that. Such a fault is
    /// one of meaning, which the encoder's upper layers know more of.
    pub fn is_misunderstood(&self, predictor: &Predictor, encoder: &Encoder) -> Result<bool> {
        let [expected] = &self.case.expect[..] else { return Ok(false) };
        if self.is_right() || predictor.is_classifier(&expected.method) {
            return Ok(!self.is_right());
        }
        let tool = predictor.likeliest_tool(encoder, &self.case.request.input)?;
        Ok(tool != Some(expected.method.as_str()))
    }

    /// What a cut would be applied to.
    pub fn evidence(&self) -> Option<Evidence> {
        match self.prediction {
            Prediction::Calls { evidence, .. } if !self.calls.is_empty() => Some(evidence),
            _ => None,
        }
    }

    /// That of its commands, once the review has had its say.
    pub fn confidence(&self, predictor: &Predictor) -> Option<f64> {
        self.evidence().and(predictor.decision(&self.prediction, 0.0).confidence)
    }

    pub fn mark(&self, predictor: &Predictor) -> Mark {
        let acts = predictor.decision(&self.prediction, predictor.student.cut).status == Status::Ok;
        Mark { is_right: self.is_right(), acts }
    }

    pub fn is_passed_on(&self, predictor: &Predictor) -> bool {
        predictor.decision(&self.prediction, predictor.student.cut).passed
    }
}
