//! Requests of OpenAI's Responses API. Nothing is stored there: each request carries the whole conversation.

use std::collections::HashSet;

use errand_hosted::KEPT_ITEMS;
use serde_json::{Map, Value, json};

use crate::conversation::{Conversation, Message};
use crate::offer::Described;

pub(super) fn fields(conversation: &Conversation) -> Map<String, Value> {
    let mut fields = Map::new();
    fields.insert("instructions".into(), conversation.system().into());
    fields.insert("input".into(), input(conversation).into());
    if !conversation.offer.tools.is_empty() {
        fields.insert("tools".into(), conversation.offer.tools.iter().map(tool).collect());
    }
    fields.insert("store".into(), false.into());
    fields.insert("include".into(), json!(["reasoning.encrypted_content"]));
    fields
}

/// Left to itself the API makes a tool strict, and then the model fills in every optional param.
fn tool(tool: &Described) -> Value {
    let mut tool = json!(tool);
    tool["type"] = "function".into();
    tool["strict"] = false.into();
    tool
}

fn input(conversation: &Conversation) -> Vec<Value> {
    let mut input = Vec::new();
    let mut ids = HashSet::new();
    for message in &conversation.messages {
        let (text, calls, kept) = match message {
            Message::User(text) => {
                input.push(json!({"role": "user", "content": text}));
                continue;
            }
            Message::Assistant { text, calls, kept } => (text, calls, kept),
        };
        let (mut uses, mut results) = (Vec::new(), Vec::new());
        for call in calls {
            // A result finds its call by this id, anywhere in the conversation.
            let id = if ids.insert(&call.tag.id) {
                call.tag.id.clone()
            } else {
                format!("c{}_{}", input.len(), uses.len())
            };
            let arguments = conversation.offer.wire_params(&call.params).to_string();
            uses.push(json!({"type": "function_call", "call_id": id, "name": call.name, "arguments": arguments}));
            results.push(
                json!({"type": "function_call_output", "call_id": id, "output": call.result}),
            );
        }
        let mut uses = uses.into_iter();
        match kept.get(KEPT_ITEMS).and_then(Value::as_array) {
            Some(items) => input.extend(items.iter().filter_map(|item| restore(item, &mut uses))),
            None if text.is_empty() => {}
            None => input.push(json!({"role": "assistant", "content": text})),
        }
        input.extend(uses.chain(results));
    }
    input
}

/// Kept items come from a request line, so only those that a model writes are sent.
fn restore(item: &Value, calls: &mut impl Iterator<Item = Value>) -> Option<Value> {
    match item["type"].as_str()? {
        "reasoning" => Some(item.clone()),
        "message" if item["role"] == "assistant" => Some(item.clone()),
        "function_call" => {
            let mut call = calls.next()?;
            // The item's own id ties it to the reasoning before it.
            if item["id"].is_string() {
                call["id"] = item["id"].clone();
            }
            Some(call)
        }
        _ => None,
    }
}
