//! Asking a person for the params that their order left out.

use errand_command::{Call, Catalogue, Decision, Reason};
use errand_pipe::readable;
use errand_text::{excerpt, tr};
use serde_json::Value;

const MOST_CHOICES: usize = 8;

/// What the schema says that would help a person to give the value.
fn hint(schema: &Value) -> Option<String> {
    match schema["enum"].as_array().filter(|choices| choices.len() <= MOST_CHOICES) {
        Some(choices) => Some(Vec::from_iter(choices.iter().map(readable::value)).join(" / ")),
        None => {
            let description = schema["description"].as_str()?.lines().next()?;
            Some(excerpt(description.trim_end_matches(['.', '。']), 100))
        }
    }
}

/// A question for each missing param, one to a line.
pub(crate) fn question(line: &Decision, catalogue: &Catalogue) -> Option<String> {
    let tools = line.guess.iter().filter_map(|guess| catalogue.get(&guess.method));
    let ask = |name: &String| {
        // The question may leave the machine, and a private tool's description must not.
        let public = tools.clone().filter(|tool| !tool.private);
        let mut hints = public.filter_map(|tool| hint(&tool.standard_schema()["properties"][name]));
        let hint = hints.next().map(|hint| tr!(" ({hint})", "（{hint}）")).unwrap_or_default();
        tr!("What should `{name}` be{hint}?", "请问 `{name}`{hint}是什么？")
    };
    let questions: Vec<String> = line.missing.iter().map(ask).collect();
    (line.reason == Some(Reason::MissingParam) && !questions.is_empty())
        .then(|| questions.join("\n"))
}

/// The calls on one line, as a person reads them.
pub(crate) fn listed(calls: &[Call]) -> String {
    Vec::from_iter(calls.iter().map(readable::call)).join("; ")
}

/// The line without what a question has already said: its own, or one about its guess.
pub(crate) fn as_asked(line: &Decision, was_asked: bool) -> Decision {
    let mut line = line.clone();
    let is_question = line.reason == Some(Reason::MissingParam) && line.reply.is_some();
    if is_question || was_asked {
        line.reason = None;
        line.guess.clear();
    }
    line
}
