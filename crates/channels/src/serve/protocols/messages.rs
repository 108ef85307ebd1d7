//! Anthropic's Messages.

use axum::http::StatusCode;
use errand_command::{Call, Decision};
use errand_config::remote::Api;
use errand_text::tr;
use serde_json::{Value, json};

use super::{
    Names, Protocol, about, call_id, check_messages, event, functions, items, random_letters, said,
    sets_any, text, tokens,
};
use crate::serve::conversation::{Conversation, Entry};
use crate::serve::refusal::Refusal;

const HOSTED_FEATURES: [&str; 3] = ["container", "mcp_servers", "output_format"];
const MESSAGE_PREFIX: &str = "msg_errand_";

pub(in crate::serve) struct Messages;

impl Protocol for Messages {
    fn names(&self) -> &'static Names {
        &Names {
            api: Api::Messages,
            route: "messages",
            not_spoken: "not_messages",
            reply_list: "content",
            frame: "/message",
            headers: &["anthropic-version", "anthropic-beta"],
        }
    }

    fn receive(&self, body: &mut Value) -> Result<(), Refusal> {
        let previous = body["thread"]["previous_message_id"].as_str().unwrap_or_default();
        if !previous.starts_with(MESSAGE_PREFIX) {
            return check_messages(body);
        }
        // At this error, Anthropic's client sends the whole conversation again by itself.
        let start = r#"`thread: {"type": "create"}`"#;
        let message = tr!(
            "errand gave that reply, so the hosted model has no such thread; send the whole conversation with {start}",
            "该回复由 errand 给出，托管模型没有这个 thread；请带上 {start} 发送完整的对话"
        );
        Err(Refusal::new(StatusCode::NOT_FOUND, "thread_not_found", message))
    }

    fn read(&self, body: &Value) -> Option<Conversation> {
        // With thinking enabled, the next request must bring the signed thinking that led to a call.
        if sets_any(body, &HOSTED_FEATURES)
            || sets_any(&body["output_config"], &["format"])
            || !(body["thread"].is_null() || body["thread"]["type"] == "create")
            || body["thinking"]["type"] == "enabled"
        {
            return None;
        }
        let choice = &body["tool_choice"];
        let is_free = choice.is_null() || choice["type"] == "auto" || choice["type"] == "any";
        let chosen = if is_free { None } else { Some(choice["name"].as_str()?) };
        // A tool that Anthropic defines or runs has no schema.
        let tools =
            functions(body, chosen, |tool| tool.get("input_schema").and(tool["name"].as_str()))?;
        let mut entries = vec![Entry::System(text(&body["system"])?)];
        for message in items(&body["messages"]) {
            read_message(message, &mut entries)?;
        }
        let allows_several_calls = choice["disable_parallel_tool_use"] != true;
        Some(Conversation { entries, tools, allows_several_calls })
    }

    fn reply(&self, _: &Value, line: &Decision) -> Value {
        let block = |call: &Call| json!({"type": "tool_use", "id": call_id(), "name": call.method, "input": call.params});
        let (read, written) = tokens(line);
        json!({
            "id": format!("{MESSAGE_PREFIX}{}", random_letters(24)),
            "type": "message",
            "role": "assistant",
            "model": "errand",
            "errand": about(line),
            "content": line.calls().iter().map(block).collect::<Value>(),
            "stop_reason": "tool_use",
            "stop_sequence": null,
            "usage": {"input_tokens": read, "output_tokens": written},
        })
    }

    fn events(&self, _: &Value, mut reply: Value) -> String {
        let blocks = std::mem::replace(&mut reply["content"], json!([]));
        let ending = json!({"stop_reason": reply["stop_reason"].take(), "stop_sequence": null});
        let mut events = vec![json!({"type": "message_start", "message": reply})];
        for (index, mut block) in items(&blocks).iter().cloned().enumerate() {
            let input = std::mem::replace(&mut block["input"], json!({}));
            let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
            events.extend([
                json!({"type": "content_block_start", "index": index, "content_block": block}),
                json!({"type": "content_block_delta", "index": index, "delta": delta}),
                json!({"type": "content_block_stop", "index": index}),
            ]);
        }
        events.push(json!({"type": "message_delta", "delta": ending, "usage": reply["usage"]}));
        events.push(json!({"type": "message_stop"}));
        events.iter().map(event).collect()
    }
}

/// A message holds calls or results among its texts.
fn read_message(message: &Value, entries: &mut Vec<Entry>) -> Option<()> {
    let mut texts = Vec::from_iter(message["content"].as_str());
    let (mut calls, mut results) = (Vec::new(), Vec::new());
    for block in items(&message["content"]) {
        match block["type"].as_str()? {
            "text" => texts.push(block["text"].as_str()?),
            "thinking" | "redacted_thinking" => {}
            "tool_use" => {
                let call = Call::new(block["name"].as_str()?, block["input"].clone());
                calls.push(Entry::Call { id: block["id"].clone(), call });
            }
            "tool_result" => {
                let output = text(&block["content"])?;
                results.push(Entry::Result { id: block["tool_use_id"].clone(), output });
            }
            _ => return None,
        }
    }
    // Text beside a result is a note from the app as often as the user's next order.
    if results.is_empty() {
        entries.push(said(&message["role"], texts.join("\n"))?);
    } else if !texts.is_empty() {
        return None;
    }
    entries.extend(calls.into_iter().chain(results));
    Some(())
}
