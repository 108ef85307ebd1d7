//! A stand-in that speaks all three protocols, and refuses what the named provider refuses.
//!
//! It answers in words: `Re:` and the text of the last message or result.

use super::*;
use crate::remote::endpoint::Received;

pub fn provider(name: &'static str) -> Endpoint {
    Endpoint::answering(move |request| {
        let paths: &[&str] = match name {
            "openai" => &[CHAT, RESPONSES],
            "anthropic" => &[CHAT, MESSAGES],
            "any" => &[CHAT, RESPONSES, MESSAGES],
            _ => &[CHAT],
        };
        if !paths.contains(&&*request.path) {
            return Reply::error(404, "not_found", "no such path");
        }
        match objection(name, request) {
            Some(objection) => Reply::error(400, "invalid_request", objection),
            None => answer(request),
        }
    })
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn objection(provider: &str, request: &Received) -> Option<&'static str> {
    let body = &request.body;
    let (messages, input) = (list(&body["messages"]), list(&body["input"]));
    let calls: Vec<_> = messages.iter().flat_map(|message| list(&message["tool_calls"])).collect();
    let is_short = |id: &str| id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_unsigned =
        |call: &&Value| !call["extra_content"]["google"]["thought_signature"].is_string();
    let is_called = |id: &Value| {
        input.iter().any(|item| item["type"] == "function_call" && item["call_id"] == *id)
    };
    let rules = [
        (!body["previous_response_id"].is_null(), "previous response not found"),
        (
            input.iter().any(|item| item["id"].as_str().is_some_and(|id| id != "msg_1")),
            "item not found",
        ),
        (
            input
                .iter()
                .any(|item| item["type"] == "function_call_output" && !is_called(&item["call_id"])),
            "no call for this output",
        ),
        (
            body["thread"]["previous_message_id"].as_str().is_some_and(|id| id != "msg_1"),
            "thread not found",
        ),
        (
            request.path == MESSAGES && request.header("anthropic-version").is_none(),
            "anthropic-version is required",
        ),
        (
            body.to_string().matches("cache_control").count() > 4,
            "at most 4 blocks with cache_control",
        ),
        (
            provider == "mistral"
                && !calls.iter().all(|call| is_short(call["id"].as_str().unwrap())),
            "an id is nine letters or digits",
        ),
        (
            provider == "gemini" && calls.iter().any(is_unsigned),
            "a call is missing a thought_signature",
        ),
        (
            provider == "deepseek" && messages.iter().any(|message| message["role"] == "developer"),
            "unknown variant `developer`",
        ),
        // The real ones ignore it, which a test could not see.
        (
            ["deepseek", "ollama"].contains(&provider)
                && body.get("max_completion_tokens").is_some(),
            "max_completion_tokens is ignored",
        ),
        (provider == "openai" && body.get("max_tokens").is_some(), "use max_completion_tokens"),
    ];
    rules.into_iter().find(|(is_broken, _)| *is_broken).map(|(_, objection)| objection)
}

fn last_text(value: &Value) -> &str {
    let inner =
        ["messages", "input", "content", "output", "text"].iter().find_map(|name| value.get(name));
    value.as_str().or_else(|| inner.or(list(value).last()).map(last_text)).unwrap_or_default()
}

fn answer(request: &Received) -> Reply {
    let conversation = request.body.get("messages").unwrap_or(&request.body["input"]);
    let text = format!("Re: {}", last_text(conversation));
    let streams = request.body["stream"] == true;
    let (whole, events) = match &*request.path {
        CHAT if streams => {
            let reply = stream_of(&[json!({"role": "assistant", "content": text})], Some("stop"));
            let usage =
                json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}});
            let has_usage = request.body["stream_options"]["include_usage"] == true;
            let end = if has_usage {
                format!("data: {usage}\n\ndata: [DONE]")
            } else {
                "data: [DONE]".into()
            };
            return Reply::raw(
                200,
                String::from_utf8(reply.body).unwrap().replace("data: [DONE]", &end),
            );
        }
        CHAT => return Reply::text(&text),
        RESPONSES => response(&text),
        _ => message(&text),
    };
    let event =
        |data: &Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap());
    Reply::raw(200, if streams { events.iter().map(event).collect() } else { whole.to_string() })
}

fn response(text: &str) -> (Value, Vec<Value>) {
    let part = json!({"type": "output_text", "text": text, "annotations": []});
    let item = json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]});
    let usage = json!({
        "input_tokens": 100, "output_tokens": 10, "total_tokens": 110,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0},
    });
    let whole = json!({
        "id": "resp_1", "object": "response", "created_at": 1, "status": "completed", "model": "mock", "output": [item],
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], "usage": usage,
    });
    let empty = |value: &Value, list| with(value.clone(), list, json!([]));
    let events = [
        json!({"type": "response.created", "response": empty(&whole, "output")}),
        json!({"type": "response.output_item.added", "item": empty(&item, "content")}),
        json!({"type": "response.content_part.added", "part": with(part, "text", "".into())}),
        json!({"type": "response.output_text.delta", "delta": text, "logprobs": []}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": whole}),
    ];
    let placed = events.into_iter().enumerate().map(|(number, mut event)| {
        (event["output_index"], event["content_index"]) = (0.into(), 0.into());
        (event["item_id"], event["sequence_number"]) = ("msg_1".into(), number.into());
        event
    });
    (whole, placed.collect())
}

fn message(text: &str) -> (Value, Vec<Value>) {
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    let begun = json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage});
    let events = vec![
        json!({"type": "message_start", "message": begun}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let whole = with(begun, "content", json!([{"type": "text", "text": text}]));
    (with(whole, "stop_reason", "end_turn".into()), events)
}
