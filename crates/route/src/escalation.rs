//! Reading a model's line, and choosing between two tiers' lines.

use errand_command::{Cause, Decision, Failure, Reason, Status, Tier};
use errand_language::fold;
use errand_privacy::Terms;
use errand_review::Words;
use errand_text::tr;

/// Under this confidence, words serve a person better than the guess.
const HOPELESS_GUESS: f64 = 0.25;

/// A model is trusted with neither the validity of its commands nor any claim that they have run.
pub(crate) fn validated(mut said: Decision, tier: Tier, terms: &Terms) -> Decision {
    let mut named =
        said.calls().iter().chain(&said.guess).filter_map(|call| terms.offered.get(&call.method));
    let is_private = terms.is_private || said.private || named.any(|tool| tool.private);
    let mut line = match (said.status, said.commands(&terms.offered)) {
        (_, Err(invalid)) => Decision::error(invalid),
        (status, Ok(commands)) if (status == Status::Ok) == commands.is_empty() => {
            let message = tr!(
                "the worker's `{status}` decision has {} commands; only `ok` has any, and it has at least one",
                "工作进程的 `{status}` 决策带有 {} 条命令；只有 `ok` 才带命令，且至少一条",
                commands.len()
            );
            Decision::error(Failure::new("worker_protocol", message))
        }
        (_, Ok(commands)) => {
            // The model knows nothing of the bound params.
            commands.iter().enumerate().for_each(|(at, command)| said.set_command(at, command));
            said.results.clear();
            said.confirmed = false;
            said
        }
    };
    line.tier = Some(tier);
    line.private = is_private;
    line.held_back.extend(terms.held_back.iter().map(ToString::to_string));
    line
}

/// What `--explain` says of a line. `cut` is given if its commands passed the review and met one.
pub(crate) fn explained(line: &Decision, cut: Option<f64>) -> String {
    let confidence = line.confidence.unwrap_or(0.0);
    let cause = line.cause().map(Cause::as_str).or(line.reason.map(Reason::as_str));
    match (line.status, cut, &line.error, cause) {
        (Status::Ok, Some(cut), ..) => tr!(
            "confidence {confidence:.3} reaches the cut of {cut}",
            "置信度 {confidence:.3} 达到阈值 {cut}"
        ),
        (_, Some(cut), ..) => tr!(
            "confidence {confidence:.3} is below the cut of {cut}",
            "置信度 {confidence:.3} 低于阈值 {cut}"
        ),
        (Status::Ok, ..) if line.confidence.is_some() => {
            tr!("confidence {confidence:.3} reaches its cut", "置信度 {confidence:.3} 达到其阈值")
        }
        (_, _, Some(failure), _) => failure.message.clone(),
        (Status::Declined, _, _, Some(cause)) => {
            let rule =
                line.rule.iter().map(|rule| tr!(", by the rule `{rule}`", "，依据规则 `{rule}`"));
            let words = (!line.unexplained.is_empty())
                .then(|| format!(" ({})", line.unexplained.join(", ")));
            tr!("declined: {cause}{}", "已放弃：{cause}{}", rule.chain(words).collect::<String>())
        }
        _ if matches!(line.tier, Some(Tier::Taught | Tier::Local)) => {
            tr!("words, and no command", "只有文字，没有命令")
        }
        _ => tr!("answered", "已回答"),
    }
}

/// Whether the line says why an order was not followed, and not only that none was found.
fn has_objection(line: &Decision) -> bool {
    let is_plain =
        |cause| matches!(cause, Cause::Unrelated | Cause::Question | Cause::LowConfidence);
    line.cause().is_some_and(|cause| !is_plain(cause))
}

/// Whether the request is a question of which the guess explains nothing, or for which it made a value up.
fn is_about_something_else(line: &Decision) -> bool {
    let (words, unexplained) = (Words::new(&line.input, &[]), fold(&line.unexplained.join(" ")));
    let is_missed = match line.cause() {
        Some(Cause::Unexplained) => {
            words.iter().all(|word| !word.is_content() || unexplained.contains(&word.text))
        }
        Some(Cause::Unstated) => line.reason == Some(Reason::Unsure) && !unexplained.is_empty(),
        _ => false,
    };
    is_missed && words.is_question()
}

/// Whether a person would rather have the small model's own words than this line.
pub(crate) fn calls_for_words(line: &Decision) -> bool {
    let is_hopeless =
        line.guess.is_empty() || line.confidence.is_some_and(|chance| chance < HOPELESS_GUESS);
    match line.status {
        Status::Declined if is_about_something_else(line) => true,
        Status::Declined => {
            is_hopeless && !has_objection(line) && line.reason != Some(Reason::MissingParam)
        }
        status => status == Status::Reply,
    }
}

/// The remote side has the last word, unless it failed and an earlier tier had something to say.
pub(crate) fn last_word(mut hosted: Decision, earlier: Option<Decision>) -> Decision {
    let Some(mut earlier) = earlier else { return hosted };
    if let Some(prompt) = earlier.prompt.take() {
        hosted.local_prompt = Some(prompt);
        hosted.private |= earlier.private;
    }
    let has_guess = !earlier.guess.is_empty() || !earlier.missing.is_empty();
    if hosted.status == Status::Error && (has_guess || has_objection(&earlier)) {
        earlier.remote_error = hosted.error;
        return earlier;
    }
    let is_finer =
        |cause: &Cause| hosted.cause().is_none() && hosted.reason == Some(cause.reason());
    if let Some(cause) = earlier.cause().filter(is_finer) {
        hosted = hosted.decline_for(cause);
    }
    if let Some(usage) = earlier.usage.filter(|_| earlier.tier == Some(Tier::Remote)) {
        *hosted.usage.get_or_insert_default() += usage;
    }
    hosted
}
