//! Calls that a server left in the text, as tool_calls-shaped JSON or as ReAct.
//!
//! The small models' protocol is never read here: neither method and params, nor anything with its tags.

use errand_hosted::{RawCall, arguments_text};
use errand_parser::Error;
use serde_json::Value;

const ACTION: &str = "Action:";
const INPUT: &str = "Action Input:";

/// The calls in the text, or none if it is only words.
pub(crate) fn recover(text: &str) -> Result<Vec<RawCall>, Error> {
    let lower = text.to_lowercase();
    if ["<tool_call", "</tool_call", "<|tool_call"].iter().any(|tag| lower.contains(tag)) {
        return Ok(Vec::new());
    }
    let calls = react(text)?;
    if !calls.is_empty() || !(text.contains("arguments") || text.contains("tool_calls")) {
        return Ok(calls);
    }
    let found = errand_parser::find_all(text)?;
    Ok(found.iter().filter_map(|found| shaped(&found.value)).flatten().collect())
}

/// A message with `tool_calls`, a list of calls, or one call.
fn shaped(value: &Value) -> Option<Vec<RawCall>> {
    let call = |value: &Value| {
        let function = value.get("function").unwrap_or(value);
        let arguments = arguments_text(function.get("arguments")?);
        Some(RawCall::new(None, function["name"].as_str()?, arguments))
    };
    match value.get("tool_calls").unwrap_or(value) {
        Value::Array(calls) => calls.iter().map(call).collect(),
        one => call(one).map(|call| vec![call]),
    }
}

/// Each `Action:` line and the `Action Input:` after it, up to any `Observation:`, which the model made up.
fn react(text: &str) -> Result<Vec<RawCall>, Error> {
    let (mut calls, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        rest = after;
        if line.trim_start().starts_with("Observation:") && !calls.is_empty() {
            break;
        }
        let Some(name) = line.trim_start().strip_prefix(ACTION) else { continue };
        let Some(input) = rest.trim_start().strip_prefix(INPUT) else {
            if !calls.is_empty() && INPUT.starts_with(rest.trim()) {
                return Err(Error::CutOff);
            }
            continue;
        };
        let input = input.trim_start();
        let input = input
            .strip_prefix("```")
            .map_or(input, |fenced| fenced.trim_start_matches(char::is_alphabetic));
        let span = errand_parser::read_at(input, 0)?.span;

        rest = &input[span.end..];
        calls.push(RawCall::new(None, name.trim().trim_matches('`'), input[span].to_owned()));
    }
    Ok(calls)
}
