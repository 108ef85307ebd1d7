//! The gate on a client's own request, in each protocol.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use errand_command::Catalogue;
use errand_privacy::{Gate, Kind, Place, is_marked_private};
use serde_json::{Value, json};

const KEY: &str = "sk-a1B2c3D4a1B2c3D4a1B2c3D4";
const CARD: u64 = 4111_1111_1111_1111;

fn relayed(body: &Value) -> Result<Value, Vec<Kind>> {
    let configured = json!([{"name": "diary", "private": true}]);
    let configured = Catalogue::from_value(&configured, "test").unwrap();
    let cleared = Gate::default().relayed(body.clone(), &configured, Place::Elsewhere);
    cleared.map(|body| body.into_inner()).map_err(Vec::from_iter)
}

fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

fn chat(messages: &[Value]) -> Value {
    json!({ "messages": messages })
}

/// A text file as each protocol attaches it.
fn attachments(text: &str) -> [Value; 5] {
    let encoded = STANDARD.encode(text);
    let url = format!("data:text/plain;base64,{encoded}");
    [
        json!({"type": "file", "file": {"filename": "a.env", "file_data": url}}),
        json!({"type": "file", "file": {"file_data": encoded}}),
        json!({"type": "input_file", "file_data": url}),
        json!({"type": "document", "source": {"type": "base64", "data": encoded}}),
        json!({"type": "document", "source": {"type": "text", "data": text}}),
    ]
}

/// A whole tool loop in each protocol, with `text` and `number` wherever the history has data.
fn histories(text: &str, number: Value) -> [Value; 3] {
    let params = json!({"note": text, "pay": number});
    let arguments = params.to_string();
    let first = user([&attachments(text)[..], &[json!({"type": "text", "text": text})]].concat());
    [
        json!({"messages": [first,
            {"role": "assistant", "reasoning_content": text, "tool_calls": [{"function": {"arguments": arguments}}]},
            {"role": "tool", "content": text}]}),
        json!({"input": [first,
            {"type": "reasoning", "summary": [{"text": text}]},
            {"type": "function_call", "arguments": arguments},
            {"type": "function_call_output", "output": text}, user("go on")]}),
        json!({"messages": [first,
            {"role": "assistant", "content": [{"type": "tool_use", "input": {"id": text, "signature": text, "pay": number}}]},
            user(json!([{"type": "tool_result", "content": [{"type": "text", "text": text}]}]))]}),
    ]
}

#[test]
fn a_secret_in_the_history_is_masked_and_the_rest_goes() {
    let sent = histories(&format!("use {KEY} now"), CARD.into());
    let expected = histories("use [withheld] now", "[withheld]".into());
    for (body, expected) in sent.iter().zip(expected) {
        assert_eq!(relayed(body), Ok(expected));
    }
    let after_a_refusal = chat(&[user(KEY), user("never mind")]);
    assert_eq!(relayed(&after_a_refusal), Ok(chat(&[user("[withheld]"), user("never mind")])));
}

#[test]
fn a_secret_that_the_client_can_still_take_out_is_refused() {
    let image = json!({"image_url": {"url": format!("https://a.invalid/?key={KEY}")}});
    let mut bodies = vec![
        chat(&[json!({"role": "system", "content": KEY}), user("hi")]),
        chat(&[user(json!([image]))]),
        json!({ "input": KEY }),
        json!({"instructions": KEY, "input": [user("hi")]}),
        json!({"system": [{"type": "text", "text": KEY}]}),
        json!({"tools": [{"function": {"name": "a", "description": KEY}}]}),
        json!({"metadata": {"id": KEY}}),
        json!({ "prompt_cache_key": KEY }),
    ];
    bodies.extend(attachments(KEY).map(|part| chat(&[user(json!([part]))])));
    for body in bodies {
        assert_eq!(relayed(&body), Err(vec![Kind::ApiKey]), "{body}");
    }
}

#[test]
fn ids_ciphertext_and_binary_media_go_unchanged() {
    let image = json!({"image_url": {"url": format!("data:image/png;base64,AA/{KEY}")}});
    let call = json!({"id": KEY, "extra_content": {"google": {"thought_signature": KEY}}});
    let thinking =
        json!([{"type": "thinking", "signature": KEY}, {"type": "redacted_thinking", "data": KEY}]);
    for body in [
        chat(&[user(json!([image]))]),
        chat(&[
            json!({"role": "assistant", "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": KEY}),
        ]),
        chat(&[json!({"role": "assistant", "content": thinking})]),
        json!({"previous_response_id": KEY, "input": [{"type": "reasoning", "encrypted_content": KEY}, {"call_id": KEY}]}),
        json!({"prompt_cache_key": "3f786850e387550fdab836ed7e6dc881"}),
        json!({"messages": ["no object", {"content": [7]}]}),
    ] {
        assert_eq!(relayed(&body).as_ref(), Ok(&body));
    }
}

#[test]
fn a_private_tool_keeps_the_whole_request() {
    let call = json!({"function": {"name": "diary"}});
    for body in [
        json!({"tools": [call]}),
        json!({"tools": [{"name": "diary", "input_schema": {}}]}),
        json!({"tools": [{"function": {"name": "own", "Private": "true"}}]}),
        chat(&[json!({"role": "assistant", "tool_calls": [call]})]),
        chat(&[json!({"role": "assistant", "content": [{"type": "tool_use", "name": "diary"}]})]),
        json!({"input": [{"type": "function_call", "name": "diary"}]}),
    ] {
        assert_eq!(relayed(&body), Err(vec![Kind::PrivateTool]), "{body}");
    }
}

#[test]
fn a_mark_holds_however_it_is_written_and_an_earlier_one_keeps_only_its_turn() {
    let marked = json!({"role": "user", "content": "my rash", "private": true});
    let reply = json!({"role": "assistant", "content": "about your rash"});
    for body in [
        json!({"Private": true}),
        json!({"private": "true"}),
        json!({"metadata": {"PRIVATE": "yes"}}),
        chat(&[user("hi"), marked.clone(), reply.clone()]),
        chat(&[user(json!([{"type": "text", "text": "my rash", "private": 1}]))]),
        chat(&[json!({"role": "system", "private": true}), user("hi")]),
    ] {
        assert!(is_marked_private(&body));
        assert_eq!(relayed(&body), Err(vec![Kind::MarkedPrivate]), "{body}");
    }
    let unmarked = json!({"role": "user", "content": "thanks", "private": false});
    assert_eq!(relayed(&chat(&[marked, reply, unmarked])), Ok(chat(&[user("thanks")])));
}
