//! From a student's prediction to a decision, which says whether the request goes on to the next tier.

use errand_command::{Call, Cause, Command, Decision, Invalid, Reason, Request, Status, Tier};
use errand_engine::{Encoder, Result};

use crate::Predictor;
use crate::predictor::Prediction;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// It replaces the student's own cut.
    pub min_confidence: Option<f64>,
    pub must_call: bool,
}

fn declined(cause: Cause) -> Decision {
    Decision::declined(cause.reason()).decline_for(cause)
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
                let mut decision = self.validated(calls, chance(evidence));
                decision.missing.retain(|_| verdict.stands());
                let decision = errand_review::cut(verdict.clone().apply(decision), cut);
                let is_final = decision.status == Status::Ok;
                (decision, is_final)
            }
        };
        decision.confidence.take_if(|_| decision.reason == Some(Reason::NoTool));
        decision.passed = !is_final;
        decision
    }

    fn validated(&self, calls: &[Call], confidence: f64) -> Decision {
        let commands: std::result::Result<Vec<Command>, _> =
            calls.iter().map(|call| self.catalogue.validate(call.clone())).collect();
        let missing = match commands {
            Ok(commands) => {
                let mut decision = Decision::ok(&commands);
                decision.confidence = Some(confidence);
                return decision;
            }
            Err(Invalid::Params { missing, .. }) => missing,
            Err(_) => Vec::new(),
        };
        let mut decision =
            declined(if missing.is_empty() { Cause::OutOfRange } else { Cause::Unstated });
        let mut tools = calls.iter().filter_map(|call| self.catalogue.get(&call.method));
        decision.private = tools.any(|tool| tool.private);
        (decision.guess, decision.missing) = (calls.to_vec(), missing);
        decision
    }
}
