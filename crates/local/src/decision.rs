//! From a finished generation to a decision.

use errand_command::{Call, Cause, Command, Decision, Failure, Reason};
use errand_mentions::{Aligned, Sentence};
use errand_review::{Proposal, Rule, Tools, Verdict, review};
use errand_student::{declined, declined_as_invalid};
use errand_text::tr;
use serde_json::Value;

use crate::generation::{Ending, Generation};
use crate::judgement::{Judgement, judge};
use crate::ranking::Judges;
use crate::scorer::feature;

/// Below this chance that any tool fits, calls that leave words unexplained are not worth showing as a guess.
const WORTH_A_GUESS: f32 = 0.25;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub must_call: bool,
    pub shows_evidence: bool,
}

pub fn too_late() -> Failure {
    let message = tr!("the deadline has passed; allow more time", "已超过截止时间；请放宽时限");
    Failure::new("deadline_passed", message)
}

/// The review of calls that were settled apart from one another, or without the model.
pub fn review_calls(
    sentence: &Sentence,
    tools: &Tools,
    calls: &[Call],
    context: &[Value],
) -> Verdict {
    let align = |call: &Call| Some(Aligned::new(tools.form(&call.method)?, sentence, &call.params));
    let calls: Vec<Aligned> = calls.iter().filter_map(align).collect();
    review(sentence, tools, &Proposal { context, ..Proposal::of(&calls) })
}

pub fn decide(generation: &Generation, judges: Judges, options: Options) -> Decision {
    let selection = &generation.selection;
    match &generation.ending {
        Some(Ending::Calls) => judge(selection, &generation.transcript, judges, options.must_call)
            .map_or_else(Decision::error, |judgement| conclude(judgement, judges, options)),
        Some(Ending::Words(words)) => Decision::reply(words),
        Some(Ending::Unasked(prompt)) => {
            let mut decision = Decision::reply(prompt);
            decision.prompt = Some(Box::new(prompt.as_str().into()));
            decision
        }
        Some(Ending::Nothing) => {
            review_calls(&selection.input.sentence, &judges.toolset.tools, &[], &[])
                .apply(declined(Cause::Unrelated))
        }
        Some(Ending::Stuck) | None => declined(Cause::LowConfidence),
        Some(Ending::Late) => Decision::error(too_late()),
        Some(Ending::TooLong) => {
            let cap = generation.limits.tokens;
            let message = tr!(
                "the model's output passed the cap of {cap} tokens; ask for less, or raise --max-tokens",
                "模型输出超过 {cap} 个 token 的上限；请减少要求，或调大 --max-tokens"
            );
            Decision::error(Failure::new("output_too_long", message))
        }
    }
}

fn conclude(judgement: Judgement, judges: Judges, options: Options) -> Decision {
    let missing = judgement.missing();
    let Judgement { calls, verdict, evidence, .. } = judgement;
    let catalogue = &judges.toolset.catalogue;
    let commands: Result<Vec<Command>, _> =
        calls.iter().map(|call| catalogue.validate(call.clone())).collect();
    let is_no_order = verdict.cause().is_some_and(|cause| cause.reason() == Reason::NoTool);
    let is_doubtful = !verdict.unexplained.is_empty() || !verdict.stands() || commands.is_err();
    let has = |name| feature(&evidence, name) != 0.0;
    let is_invented = has("composed_values") && !has("own_words") && !has("stated_values");
    let is_unrelated = is_doubtful
        && !options.must_call
        && (is_invented || judges.scorer.fits.chance(&evidence) < WORTH_A_GUESS);
    let mut decision = match commands {
        _ if is_unrelated && !is_no_order && verdict.rule != Some(Rule::OtherVerb) => {
            declined(Cause::Unrelated)
        }
        Ok(commands) => {
            let mut decision = verdict.apply(Decision::ok(&commands));
            // The scorer has weighed the overlooked words already.
            decision.confidence =
                decision.rule.is_none().then(|| f64::from(judges.scorer.right.chance(&evidence)));
            decision
        }
        Err(_) => declined_as_invalid(calls, missing, verdict, catalogue),
    };
    if options.shows_evidence {
        let named = evidence.into_iter().map(|(name, value)| (name.to_owned(), Value::from(value)));
        decision.other.insert("evidence".into(), Value::Object(named.collect()));
    }
    decision
}
