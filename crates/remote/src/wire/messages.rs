//! Requests of Anthropic's Messages API.

use std::collections::HashSet;

use errand_hosted::KEPT_BLOCKS;
use serde_json::{Map, Value, json};

use crate::conversation::{Conversation, Message};
use crate::offer::Described;

/// The API requires a limit, and every current model allows this one.
const DEFAULT_MAX_TOKENS: u32 = 8192;

pub(super) fn fields(conversation: &Conversation) -> Map<String, Value> {
    let mut fields = Map::new();
    fields.insert("max_tokens".into(), DEFAULT_MAX_TOKENS.into());
    fields.insert("system".into(), conversation.system().into());
    fields.insert("messages".into(), messages(conversation).into());
    let mut tools: Vec<Value> = conversation.offer.tools.iter().map(tool).collect();
    // Tools come first in the prompt, so this mark holds whatever the time and the memories are.
    if let Some(last) = tools.last_mut() {
        last["cache_control"] = json!({"type": "ephemeral"});
        fields.insert("tools".into(), tools.into());
    }
    fields
}

fn tool(tool: &Described) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
}

/// The API joins neighbouring messages of one role itself, so the user's text stays a message of its own.
fn messages(conversation: &Conversation) -> Vec<Value> {
    let (mut messages, mut ids) = (Vec::new(), HashSet::new());
    for message in &conversation.messages {
        let (text, calls, kept) = match message {
            Message::User(text) => {
                messages.push(json!({"role": "user", "content": text}));
                continue;
            }
            Message::Assistant { text, calls, kept } => (text, calls, kept),
        };
        let (mut uses, mut results) = (Vec::new(), Vec::new());
        for call in calls {
            // Here an id must be unique in the whole conversation.
            let id = if ids.insert(&call.tag.id) {
                call.tag.id.clone()
            } else {
                format!("c{}_{}", messages.len(), uses.len())
            };
            let input = conversation.offer.wire_params(&call.params);
            uses.push(json!({"type": "tool_use", "id": id, "name": call.name, "input": input}));
            results.push(
                json!({"type": "tool_result", "tool_use_id": id, "content": call.result, "is_error": call.is_error}),
            );
        }
        let mut uses = uses.into_iter();
        let mut content: Vec<Value> = match kept.get(KEPT_BLOCKS).and_then(Value::as_array) {
            Some(blocks) => {
                let restore = |block: &Value| {
                    if block["type"] == "tool_use" { uses.next() } else { Some(block.clone()) }
                };
                blocks.iter().filter_map(restore).collect()
            }
            None if text.trim().is_empty() => Vec::new(),
            None => vec![json!({"type": "text", "text": text})],
        };
        content.extend(uses);
        messages.push(json!({"role": "assistant", "content": content}));
        if !results.is_empty() {
            messages.push(json!({"role": "user", "content": results}));
        }
    }
    messages
}
