//! Reading a small model's reply: `method`/`params` objects, in `<tool_call>` tags or bare.

use errand_command::{Call, Catalogue, Command, Decision, Failure};
use errand_parser::{Error, Found, find_all, strip_thinking};
use errand_text::tr;
use serde_json::{Value, json};

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";

/// The decision that a raw reply stands for.
pub fn decide(text: &str, catalogue: &Catalogue) -> Decision {
    let read = || {
        let text = strip_thinking(text).map_err(unreadable)?;
        let text = text.trim_end().trim_end_matches("<|end_of_text|>");
        let (calls, repairs) = calls(text)?;
        if calls.is_empty() {
            return words(text);
        }
        let commands: Vec<Command> =
            calls.into_iter().map(|call| catalogue.validate(call)).collect::<Result<_, _>>()?;
        let mut decision = Decision::ok(&commands);
        decision.repairs = repairs;
        Ok(decision)
    };
    read().unwrap_or_else(Decision::error)
}

fn words(text: &str) -> Result<Decision, Failure> {
    match text.trim() {
        "" => Err(Failure::new(
            "empty_reply",
            tr!("the model wrote nothing; reword the request", "模型没有输出任何内容；请换个说法"),
        )),
        "[]" => Ok(Decision::ok(&[])),
        words => Ok(Decision::reply(words)),
    }
}

fn unreadable(error: Error) -> Failure {
    let code = match error {
        Error::CutOff => "cut_off",
        Error::TooDeep => "too_deep",
        _ => "bad_reply",
    };
    let message = tr!(
        "the model's reply cannot be used: {error}; ask again",
        "无法使用模型的回复：{error}；请重试"
    );
    Failure::new(code, message)
}

fn not_a_call() -> Failure {
    let message = tr!(
        "the reply holds a call that is not {{\"method\", \"params\"}}; native tool_calls belong to agent-remote",
        "回复中的调用不是 {{\"method\", \"params\"}} 形式；原生 tool_calls 应交给 agent-remote"
    );
    Failure::new("bad_reply", message)
}

/// The calls in a reply that has no think block, and the codes of the repairs that reading them took.
pub fn calls(text: &str) -> Result<(Vec<Call>, Vec<String>), Failure> {
    let found = find_all(text).map_err(unreadable)?;
    let (mut calls, mut repairs) = (Vec::new(), Vec::new());
    // Only the text between values is searched for tags, so a tag inside a string is data.
    let (mut is_tagged, mut is_fenced, mut end) = (false, false, 0);
    let mut tags = 0;
    let mut pass_over = |between: &str| {
        let last_tag = between.rfind(OPEN).max(between.rfind(CLOSE));
        is_tagged = last_tag.map_or(is_tagged, |at| between[at..].starts_with(OPEN));
        is_fenced ^= between.matches("```").count() % 2 == 1;
        tags += between.matches(OPEN).count();
        (is_tagged, is_fenced)
    };
    for Found { value, span, repairs: mended, .. } in found {
        let (is_tagged, _) = pass_over(&text[end..span.start]);
        end = span.end;
        let objects = if let Value::Array(items) = value { items } else { vec![value] };
        if is_tagged || objects.iter().any(|object| object.get("method").is_some()) {
            let own: Option<Vec<Call>> = objects.into_iter().map(call).collect();
            calls.extend(own.ok_or_else(not_a_call)?);
            repairs.extend(mended.into_iter().map(|repair| repair.code().to_owned()));
        }
    }
    let rest = text[end..].trim_end();
    let (is_tagged, is_fenced) = pass_over(rest);
    let ends_in_a_tag = rest.rfind('<').is_some_and(|at| OPEN.starts_with(&rest[at..]));
    if is_tagged || ends_in_a_tag || (!calls.is_empty() && (is_fenced || rest == ",")) {
        return Err(unreadable(Error::CutOff));
    }
    if tags > calls.len() {
        return Err(not_a_call());
    }
    repairs.sort_unstable();
    repairs.dedup();
    Ok((calls, repairs))
}

/// An object with any other key, such as `arguments`, would lose it in silence, so it is no call.
fn call(value: Value) -> Option<Call> {
    let Value::Object(mut fields) = value else { return None };
    let (method, params) =
        (fields.remove("method")?, fields.remove("params").filter(|params| !params.is_null()));
    let is_bare = fields.keys().all(|key| key == "id" || key == "jsonrpc");
    is_bare.then_some(Call::new(method.as_str()?, params.unwrap_or(json!({}))))
}
