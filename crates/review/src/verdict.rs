//! What the review found, and what that does to a decision.

use errand_command::{Cause, Decision, Reason, Status};
use serde::Serialize;

use crate::words::{Role, Words};

/// A tool that only reads may leave this many words unexplained, and each leaves this share of the odds.
const MOST_OVERLOOKED: usize = 3;
const ODDS_FOR_A_WORD: f64 = 0.6;

/// Why a command does not stand, gravest first. `docs/review.md` has an example of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Retraction,
    Negation,
    Question,
    Exception,
    Condition,
    Deferral,
    OtherVerb,
    StepOrLevel,
    OutOfRange,
    TwoReadings,
    UnusedValue,
    Link,
    HiddenWords,
    /// The last that a tool which only reads must keep. It may overlook a few of the rest.
    UnstatedValue,
    Tense,
    UnknownWord,
    OtherObject,
    NoVerb,
    TwoTools,
}

impl Rule {
    pub fn cause(self) -> Cause {
        match self {
            Self::Retraction => Cause::Retracted,
            Self::Negation => Cause::Prohibition,
            Self::Question => Cause::Question,
            Self::Exception => Cause::Exception,
            Self::Condition => Cause::Condition,
            Self::Deferral => Cause::Deferred,
            Self::OtherVerb => Cause::OtherAction,
            Self::StepOrLevel => Cause::Relative,
            Self::OutOfRange => Cause::OutOfRange,
            Self::TwoReadings | Self::TwoTools | Self::NoVerb => Cause::Ambiguous,
            Self::UnusedValue => Cause::Leftover,
            Self::UnstatedValue => Cause::Unstated,
            Self::Link
            | Self::HiddenWords
            | Self::Tense
            | Self::UnknownWord
            | Self::OtherObject => Cause::Unexplained,
        }
    }

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// The gravest rule that the proposal breaks.
    pub rule: Option<Rule>,
    /// The words that it does not account for, as they were typed.
    pub unexplained: Vec<String>,
}

impl Verdict {
    /// Each fault is a rule, and the word that breaks it if one does.
    pub(crate) fn of(words: &Words, faults: Vec<(Rule, Option<usize>)>, only_reads: bool) -> Self {
        let mut places: Vec<usize> = faults.iter().filter_map(|(_, at)| *at).collect();
        places.sort_unstable();
        places.dedup();
        let unexplained = words.typed(&places);
        let explained = words
            .iter()
            .filter(|word| word.is_value || word.is_content())
            .count()
            .saturating_sub(places.len());
        let may_overlook = only_reads && unexplained.len() <= MOST_OVERLOOKED.min(explained);
        let gravest = faults.iter().map(|(rule, _)| *rule).min();
        Self {
            rule: gravest.filter(|rule| !may_overlook || *rule <= Rule::UnstatedValue),
            unexplained,
        }
    }

    pub(crate) fn of_no_call(words: &Words) -> Self {
        let forbids =
            (0..words.len()).any(|at| words[at].is(Role::Negation) && words.is_opening(at));
        let rule = words.has(Role::Retraction).then_some(Rule::Retraction);
        Self { rule: rule.or(forbids.then_some(Rule::Negation)), unexplained: Vec::new() }
    }

    pub fn stands(&self) -> bool {
        self.rule.is_none()
    }

    pub fn cause(&self) -> Option<Cause> {
        self.rule.map(Rule::cause)
    }

    /// A confidence, less what the overlooked words take from it.
    pub fn discount(&self, confidence: f64) -> f64 {
        let kept = confidence * ODDS_FOR_A_WORD.powi(self.unexplained.len() as i32);
        kept / (kept + 1.0 - confidence)
    }

    /// Withdraws the decision's commands unless they stand. They stay as its guess, unless the sentence is no order.
    #[must_use]
    pub fn apply(self, mut decision: Decision) -> Decision {
        if let Some(rule) = self.rule {
            decision = decision.decline_for(rule.cause());
            decision.rule = Some(rule.name());
        }
        match decision.reason {
            Some(Reason::NoTool) => decision.guess.clear(),
            // With no param to name, there is nothing to ask for.
            Some(Reason::MissingParam) if decision.missing.is_empty() => {
                decision.reason = Some(Reason::Unsure)
            }
            _ => {}
        }
        let rounded = |confidence| (self.discount(confidence) * 1000.0).round() / 1000.0;
        decision.confidence = decision.confidence.map(rounded);
        decision.unexplained = self.unexplained;
        decision
    }
}

/// Withdraws commands whose confidence is below the cut, and keeps them as the guess.
pub fn cut(decision: Decision, cut: f64) -> Decision {
    if decision.status != Status::Ok || decision.confidence.unwrap_or(0.0) >= cut {
        return decision;
    }
    let cause =
        if decision.unexplained.is_empty() { Cause::LowConfidence } else { Cause::Unexplained };
    decision.decline_for(cause)
}
