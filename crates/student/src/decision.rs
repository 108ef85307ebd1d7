//! From a student's prediction to a decision, which says whether the request goes on to the next tier.

use errand_command::{Call, Catalogue, Cause, Decision, Invalid, Reason, Request, Status, Tier};
use errand_engine::{Encoder, Result};
use errand_review::Verdict;

use crate::Predictor;
use crate::predictor::Prediction;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// It replaces the student's own cut.
    pub min_confidence: Option<f64>,
    pub must_call: bool,
}

pub fn declined(cause: Cause) -> Decision {
    Decision::default().decline_for(cause)
}

/// Calls that fail validation are kept as a guess. What they lack is asked for only if they pass the review.
pub fn declined_as_invalid(
    calls: Vec<Call>,
    missing: Vec<String>,
    verdict: Verdict,
    catalogue: &Catalogue,
) -> Decision {
    let mut decision =
        declined(if missing.is_empty() { Cause::OutOfRange } else { Cause::Unstated });
    let mut tools = calls.iter().filter_map(|call| catalogue.get(&call.method));
    decision.private = tools.any(|tool| tool.private);
    decision.missing = if verdict.stands() { missing } else { Vec::new() };
    decision.guess = calls;
    verdict.apply(decision)
}

impl Predictor {
    /// A decision for each request, marked as `passed` unless it is final. Many at once take less time each.
    pub fn decide(
        &self,
        encoder: &Encoder,
        requests: &[&Request],
        options: Options,
    ) -> Result<Vec<Decision>> {
        let cut = options.min_confidence.unwrap_or(self.student.cut);
        let decide = |(request, prediction): (&&Request, Prediction)| {
            let mut decision = self.decision(&prediction, cut).answering(request);
            decision.tier = Some(Tier::Taught);
            decision.private |=
                self.student.private || request.history.iter().any(|turn| turn.private);
            decision
        };
        let predictions = self.predict(encoder, requests, options.must_call)?;
        Ok(requests.iter().zip(predictions).map(decide).collect())
    }

    pub(crate) fn decision(&self, prediction: &Prediction, cut: f64) -> Decision {
        let chance = |evidence| self.student.curve.chance(evidence);
        let (mut decision, is_final) = match prediction {
            Prediction::Beyond => (declined(Cause::LowConfidence), false),
            Prediction::TaughtAsNothing(cause) => (declined(*cause), true),
            Prediction::Nothing(evidence, cause) => {
                // Only a student that has met real requests knows that something is not among them.
                let knows = self.student.is_measured && self.knows_every_tool();
                (declined(*cause), knows && chance(evidence) >= cut.max(self.student.cut))
            }
            Prediction::Calls { calls, evidence, verdict } => {
                let decision = self.validated(calls, chance(evidence), verdict.clone());
                let decision = errand_review::cut(decision, cut);
                let is_final = decision.status == Status::Ok;
                (decision, is_final)
            }
        };
        decision.confidence.take_if(|_| decision.reason == Some(Reason::NoTool));
        decision.passed = !is_final;
        decision
    }

    fn validated(&self, calls: &[Call], confidence: f64, verdict: Verdict) -> Decision {
        let commands = calls.iter().map(|call| self.catalogue.validate(call.clone()));
        let missing = match commands.collect::<std::result::Result<Vec<_>, _>>() {
            Ok(commands) => {
                let mut decision = Decision::ok(&commands);
                decision.confidence = Some(confidence);
                return verdict.apply(decision);
            }
            Err(Invalid::Params { missing, .. }) => missing,
            Err(_) => Vec::new(),
        };
        declined_as_invalid(calls.to_vec(), missing, verdict, &self.catalogue)
    }
}
