//! Requests of OpenAI's Chat Completions API.

use errand_hosted::{KEPT_IN_CALL, KEPT_IN_MESSAGE, join_reasoning_details};
use serde_json::{Map, Value, json};

use crate::conversation::{Answered, Conversation, Message};
use crate::offer::Offer;

pub(super) fn fields(conversation: &Conversation, streams: bool) -> Map<String, Value> {
    let mut messages = vec![json!({"role": "system", "content": conversation.system()})];
    for message in &conversation.messages {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Assistant { text, calls, kept } => {
                let mut message = json!({"role": "assistant", "content": Some(text).filter(|text| !text.is_empty())});
                if !calls.is_empty() {
                    message["tool_calls"] =
                        calls.iter().map(|call| tool_call(call, &conversation.offer)).collect();
                }
                let mut kept = kept.clone();
                // An earlier release stored them as they were streamed.
                join_reasoning_details(&mut kept);
                messages.push(with_kept(message, &kept, &KEPT_IN_MESSAGE));
                let result = |call: &Answered| json!({"role": "tool", "tool_call_id": call.tag.id, "content": call.result});
                messages.extend(calls.iter().map(result));
            }
        }
    }
    let mut fields = Map::from_iter([("messages".to_owned(), messages.into())]);
    if !conversation.offer.tools.is_empty() {
        let tool = |tool| json!({"type": "function", "function": tool});
        fields.insert("tools".into(), conversation.offer.tools.iter().map(tool).collect());
    }
    if streams {
        fields.insert("stream_options".into(), json!({"include_usage": true}));
    }
    fields
}

fn tool_call(call: &Answered, offer: &Offer) -> Value {
    let function =
        json!({"name": call.name, "arguments": offer.wire_params(&call.params).to_string()});
    let entry = json!({"id": call.tag.id, "type": "function", "function": function});
    with_kept(entry, &call.tag.kept, &KEPT_IN_CALL)
}

/// Opaque data adds only this API's own fields. It comes from a request line, and may be from the provider's other API.
fn with_kept(mut object: Value, kept: &Map<String, Value>, keys: &[&str]) -> Value {
    for (key, value) in kept.iter().filter(|(key, _)| keys.contains(&key.as_str())) {
        object[key] = value.clone();
    }
    object
}
