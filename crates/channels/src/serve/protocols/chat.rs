//! OpenAI's Chat Completions.

use errand_command::{Call, Decision};
use errand_config::remote::Api;
use serde_json::{Value, json};

use super::{
    Names, Protocol, about, call_id, called, check_messages, event, functions, items,
    random_letters, said, sets_any, text, tokens,
};
use crate::serve::conversation::{Conversation, Entry};
use crate::serve::refusal::Refusal;

const HOSTED_FEATURES: [&str; 6] =
    ["audio", "functions", "logprobs", "moderation", "prediction", "web_search_options"];

pub(in crate::serve) struct ChatCompletions;

impl Protocol for ChatCompletions {
    fn names(&self) -> &'static Names {
        &Names {
            api: Api::ChatCompletions,
            route: "chat",
            not_spoken: "not_chat_completions",
            reply_list: "choices",
            frame: "",
            headers: &[],
        }
    }

    fn receive(&self, body: &mut Value) -> Result<(), Refusal> {
        check_messages(body)
    }

    fn read(&self, body: &Value) -> Option<Conversation> {
        let format = &body["response_format"];
        if sets_any(body, &HOSTED_FEATURES)
            || !(format.is_null() || format["type"] == "text")
            || !(body["n"].is_null() || body["n"] == 1)
        {
            return None;
        }
        let choice = &body["tool_choice"];
        let is_free = choice.is_null() || choice == "auto" || choice == "required";
        let chosen = if is_free { None } else { Some(choice["function"]["name"].as_str()?) };
        let tools = functions(body, chosen, |tool| tool["function"]["name"].as_str())?;
        let mut entries = Vec::new();
        for message in items(&body["messages"]) {
            let text = text(&message["content"])?;
            entries.push(match message["role"] == "tool" {
                true => Entry::Result { id: message["tool_call_id"].clone(), output: text },
                false => said(&message["role"], text)?,
            });
            for call in items(&message["tool_calls"]) {
                entries.push(called(&call["id"], &call["function"])?);
            }
        }
        let allows_several_calls = body["parallel_tool_calls"] != false;
        Some(Conversation { entries, tools, allows_several_calls })
    }

    fn reply(&self, _: &Value, line: &Decision) -> Value {
        let call = |call: &Call| {
            let function = json!({"name": call.method, "arguments": call.params.to_string()});
            json!({"id": call_id(), "type": "function", "function": function})
        };
        let calls: Value = line.calls().iter().map(call).collect();
        let message = json!({"role": "assistant", "content": null, "tool_calls": calls});
        let (read, written) = tokens(line);
        json!({
            "id": format!("chatcmpl-{}", random_letters(24)),
            "object": "chat.completion",
            "created": crate::now(),
            "model": "errand",
            "errand": about(line),
            "choices": choices("message", message, Some("tool_calls")),
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        })
    }

    fn events(&self, body: &Value, mut reply: Value) -> String {
        let calls = reply["choices"][0]["message"]["tool_calls"].take();
        let usage = reply["usage"].take();
        reply["object"] = "chat.completion.chunk".into();
        let mut chunk = |choices: Value, usage: Value| {
            (reply["choices"], reply["usage"]) = (choices, usage);
            event(&reply)
        };
        let mut events = String::new();
        // Some clients read only the first call of a chunk.
        for (index, call) in items(&calls).iter().enumerate() {
            let mut delta = json!({"tool_calls": [call]});
            delta["tool_calls"][0]["index"] = index.into();
            if index == 0 {
                (delta["role"], delta["content"]) = ("assistant".into(), Value::Null);
            }
            events += &chunk(choices("delta", delta, None), Value::Null);
        }
        events += &chunk(choices("delta", json!({}), Some("tool_calls")), Value::Null);
        if body["stream_options"]["include_usage"] == true {
            events += &chunk(json!([]), usage);
        }
        events + "data: [DONE]\n\n"
    }
}

fn choices(field: &str, said: Value, ending: Option<&str>) -> Value {
    json!([{"index": 0, field: said, "logprobs": null, "finish_reason": ending}])
}
