//! The three protocols in which a client may talk to its model. Each only reads and writes JSON.

mod chat;
mod messages;
mod responses;
mod stored_responses;

use errand_command::{Call, Decision};
use errand_config::remote::Api;
use errand_hosted::items;
use errand_text::tr;
use serde_json::{Value, json};

pub(super) use self::chat::ChatCompletions;
pub(super) use self::messages::Messages;
pub(super) use self::responses::Responses;
use super::conversation::{Conversation, Entry};
use super::refusal::Refusal;

const ONE_MESSAGE: &str = r#"[{"role": "user", "content": "…"}]"#;

pub(super) trait Protocol: Send + Sync {
    fn names(&self) -> &'static Names;

    /// Refuses a body that is no request at all, and makes it one that the hosted model could take.
    fn receive(&self, body: &mut Value) -> Result<(), Refusal>;

    /// `None` if the request holds or asks for more than text and function calls.
    fn read(&self, body: &Value) -> Option<Conversation>;

    /// A local tier's calls, as the whole reply to this request.
    fn reply(&self, body: &Value, line: &Decision) -> Value;

    /// That reply as the events of a stream.
    fn events(&self, body: &Value, reply: Value) -> String;
}

pub(super) struct Names {
    pub api: Api,
    /// The label in the metrics.
    pub route: &'static str,
    /// The error's code where the hosted model lacks this protocol.
    pub not_spoken: &'static str,
    /// The list that each whole reply has.
    pub reply_list: &'static str,
    /// A JSON pointer to the part of an event that describes the whole reply.
    pub frame: &'static str,
    /// The client's headers that say what its body means, and so go on with it.
    pub headers: &'static [&'static str],
}

/// An event as it is sent. One that has a `type` is named for it.
pub(super) fn event(data: &Value) -> String {
    let name = data["type"].as_str().map(|name| format!("event: {name}\n"));
    format!("{}data: {data}\n\n", name.unwrap_or_default())
}

fn check_messages(body: &Value) -> Result<(), Refusal> {
    let messages = items(&body["messages"]);
    if !messages.is_empty() && messages.iter().all(|message| message["role"].is_string()) {
        return Ok(());
    }

    Err(Refusal::bad_request(tr!(
        "`messages` must be a list such as {ONE_MESSAGE}",
        "`messages` 应为列表，例如 {ONE_MESSAGE}"
    )))
}

/// The text of a message's content, unless it has anything else.
fn text(content: &Value) -> Option<String> {
    match content {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        parts => {
            let texts = parts.as_array()?.iter().map(|part| part["text"].as_str());
            Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
        }
    }
}

fn said(role: &Value, text: String) -> Option<Entry> {
    match role.as_str()? {
        "system" | "developer" => Some(Entry::System(text)),
        "user" => Some(Entry::User(text)),
        "assistant" => Some(Entry::Assistant(text)),
        _ => None,
    }
}

/// A call whose `arguments` are JSON in a string, as OpenAI has them.
fn called(id: &Value, function: &Value) -> Option<Entry> {
    let params = serde_json::from_str(function["arguments"].as_str()?).ok()?;
    Some(Entry::Call { id: id.clone(), call: Call::new(function["name"].as_str()?, params) })
}

/// Whether the request turns on any of these fields.
fn sets_any(body: &Value, fields: &[&str]) -> bool {
    fields.iter().any(|name| !(body[name].is_null() || body[name] == false || body[name] == 0))
}

/// The tools that a choice leaves, if they are all functions. `name` gives a function's.
fn functions(
    body: &Value,
    chosen: Option<&str>,
    name: fn(&Value) -> Option<&str>,
) -> Option<Vec<Value>> {
    let is_left = |tool: &&Value| chosen.is_none() || name(tool) == chosen;
    let left = items(&body["tools"]).iter().filter(is_left);
    left.map(|tool| name(tool).map(|_| tool.clone())).collect()
}

/// Letters alone: an id comes back with the next request, where digits could pass for a card's.
fn random_letters(count: usize) -> String {
    std::iter::repeat_with(fastrand::alphabetic).take(count).collect()
}

/// Mistral takes no other length.
fn call_id() -> String {
    random_letters(9)
}

/// The field `errand` of a reply.
fn about(line: &Decision) -> Value {
    let mut about = json!({"tier": line.tier});
    if let Some(confidence) = line.confidence {
        about["confidence"] = confidence.into();
    }
    about
}

/// The tokens that were read and written.
fn tokens(line: &Decision) -> (u64, u64) {
    let usage = line.usage.unwrap_or_default();
    (usage.input_tokens.unwrap_or(0), usage.output_tokens.unwrap_or(0))
}
