//! OpenAI's Responses.

use errand_command::{Call, Decision};
use errand_config::remote::Api;
use errand_text::tr;
use serde_json::{Value, json};

use super::stored_responses::{Ids, StoredResponses};
use super::{
    Names, ONE_MESSAGE, Protocol, about, call_id, called, event, functions, items, said, sets_any,
    text, tokens,
};
use crate::serve::conversation::{Conversation, Entry};
use crate::serve::refusal::Refusal;

/// With the first three, part of the conversation is at the provider, where we cannot read it.
const HOSTED_FEATURES: [&str; 6] =
    ["conversation", "previous_response_id", "prompt", "background", "moderation", "top_logprobs"];

#[derive(Default)]
pub(in crate::serve) struct Responses {
    stored: StoredResponses,
}

impl Protocol for Responses {
    fn names(&self) -> &'static Names {
        &Names {
            api: Api::Responses,
            route: "responses",
            not_spoken: "not_responses",
            reply_list: "output",
            frame: "/response",
            headers: &[],
        }
    }

    fn receive(&self, body: &mut Value) -> Result<(), Refusal> {
        let has_input = match &body["input"] {
            Value::String(_) => true,
            Value::Array(input) if !input.is_empty() => input.iter().all(Value::is_object),
            Value::Array(_) | Value::Null => sets_any(body, &HOSTED_FEATURES[..3]),
            _ => false,
        };
        if !has_input {
            return Err(Refusal::bad_request(tr!(
                "`input` must be a text, or a list such as {ONE_MESSAGE}",
                "`input` 应为文本或列表，例如 {ONE_MESSAGE}"
            )));
        }
        self.stored.spell_out(body)
    }

    fn read(&self, body: &Value) -> Option<Conversation> {
        let format = &body["text"]["format"];
        if sets_any(body, &HOSTED_FEATURES) || !(format.is_null() || format["type"] == "text") {
            return None;
        }
        let choice = &body["tool_choice"];
        let is_free = choice.is_null() || choice == "auto" || choice == "required";
        let chosen = if is_free { None } else { Some(choice["name"].as_str()?) };
        let tools = functions(body, chosen, |tool| {
            tool["name"].as_str().filter(|_| tool["type"] == "function")
        })?;
        let mut entries = vec![Entry::System(text(&body["instructions"])?)];
        entries.extend(body["input"].as_str().map(|text| Entry::User(text.to_owned())));
        for item in items(&body["input"]) {
            entries.push(match item["type"].as_str().unwrap_or("message") {
                "message" => said(&item["role"], text(&item["content"])?)?,
                "function_call" => called(&item["call_id"], item)?,
                "function_call_output" => {
                    Entry::Result { id: item["call_id"].clone(), output: text(&item["output"])? }
                }
                "reasoning" => continue,
                _ => return None,
            });
        }
        let allows_several_calls = body["parallel_tool_calls"] != false;
        Some(Conversation { entries, tools, allows_several_calls })
    }

    fn reply(&self, body: &Value, line: &Decision) -> Value {
        let ids = Ids::new();
        let item = |(index, call): (usize, &Call)| {
            json!({
                "type": "function_call",
                "id": ids.item(index),
                "call_id": call_id(),
                "name": call.method,
                "arguments": call.params.to_string(),
                "status": "completed",
            })
        };
        let output: Vec<Value> = line.calls().iter().enumerate().map(item).collect();
        if body["store"] != false {
            self.stored.keep(&ids, body, &output);
        }
        let (read, written) = tokens(line);
        json!({
            "id": ids.response(),
            "object": "response",
            "created_at": crate::now(),
            "status": "completed",
            "model": "errand",
            "errand": about(line),
            "output": output,
            "error": null,
            "incomplete_details": null,
            "instructions": body["instructions"],
            "parallel_tool_calls": body["parallel_tool_calls"] != false,
            "tool_choice": Some(&body["tool_choice"]).filter(|choice| !choice.is_null()).unwrap_or(&json!("auto")),
            "tools": body["tools"],
            "usage": {
                "input_tokens": read,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": written,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": read + written,
            },
        })
    }

    fn events(&self, _: &Value, reply: Value) -> String {
        let mut begun = reply.clone();
        (begun["status"], begun["output"], begun["usage"]) =
            ("in_progress".into(), json!([]), Value::Null);
        let mut events = vec![
            json!({"type": "response.created", "response": begun}),
            json!({"type": "response.in_progress", "response": begun}),
        ];
        for (index, item) in items(&reply["output"]).iter().enumerate() {
            let mut begun = item.clone();
            (begun["status"], begun["arguments"]) = ("in_progress".into(), "".into());
            let (id, arguments) = (&item["id"], &item["arguments"]);
            let steps = [
                json!({"type": "response.output_item.added", "item": begun}),
                json!({"type": "response.function_call_arguments.delta", "item_id": id, "delta": arguments}),
                json!({"type": "response.function_call_arguments.done", "item_id": id, "name": item["name"], "arguments": arguments}),
                json!({"type": "response.output_item.done", "item": item}),
            ];
            for mut step in steps {
                step["output_index"] = index.into();
                events.push(step);
            }
        }
        events.push(json!({"type": "response.completed", "response": reply}));
        let numbered = events.into_iter().enumerate().map(|(number, mut data)| {
            data["sequence_number"] = number.into();
            event(&data)
        });
        numbered.collect()
    }
}
