//! The planted secrets of `channels::secrets`, for the sources and sinks that only the server has.

use super::provider::provider;
use super::*;
use crate::channels::secrets::{HARMLESS, SETTINGS, assert_clean, plantings};

/// A text file that holds the planted key, in base64.
const ATTACHED_KEY: &str = "a2V5OiBzay1acTgxTG0wWHY3VGIzTmM5Unc1WWQySGs=";

/// A call and its result, as each protocol has them.
fn round(path: &str, params: Value, result: &str) -> [Value; 2] {
    let arguments = params.to_string();
    match path {
        RESPONSES => [
            json!({"type": "function_call", "call_id": "c", "name": "ring", "arguments": arguments}),
            json!({"type": "function_call_output", "call_id": "c", "output": result}),
        ],
        MESSAGES => [
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "ring", "input": params}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": result}]}),
        ],
        _ => {
            let call = json!({"id": "c", "type": "function", "function": {"name": "ring", "arguments": arguments}});
            [
                json!({"role": "assistant", "tool_calls": [call]}),
                json!({"role": "tool", "tool_call_id": "c", "content": result}),
            ]
        }
    }
}

fn attaching_the_key(path: &str) -> Value {
    let url = format!("data:text/plain;base64,{ATTACHED_KEY}");
    let part = match path {
        RESPONSES => json!({"type": "input_file", "file_data": url}),
        MESSAGES => json!({"type": "document", "source": {"type": "base64", "data": ATTACHED_KEY}}),
        _ => json!({"type": "file", "file": {"file_data": url}}),
    };
    json!({"role": "user", "content": [part]})
}

#[test]
fn no_secret_in_a_clients_request_reaches_the_provider() {
    let endpoint = provider("any");
    let server = Plan::new(SETTINGS).hosted(&endpoint).start();
    for path in PROTOCOLS {
        let field = if path == RESPONSES { "input" } else { "messages" };
        let ask =
            |messages: Value| server.post(path, with(asking_in(path, ""), field, messages)).gist();
        // Nothing is cut here, so the long plantings would show no more than the short ones.
        for text in plantings().iter().filter(|text| text.len() < 1000) {
            assert_eq!(ask(json!([user(text)])), "403 privacy", "{text}");
            let [call, result] = round(path, json!({ "text": text }), text);
            assert_eq!(ask(json!([user(text), user(HARMLESS), call, result])), "200 remote");
        }
        assert_eq!(ask(json!([attaching_the_key(path)])), "403 privacy");
        assert_eq!(ask(json!([attaching_the_key(path), user(HARMLESS)])), "200 remote");
    }
    let bodies: Value = endpoint.received().into_iter().map(|request| request.body).collect();
    assert_clean("the provider", &bodies.to_string());
    assert!(!bodies.to_string().contains(&ATTACHED_KEY[8..24]));
}

#[test]
fn a_private_turn_a_private_lesson_and_a_memory_reach_only_a_client_on_the_machine() {
    let endpoint = provider("any");
    for flags in [&[][..], &["--on-machine"]] {
        let plan = Plan::new("").hosted(&endpoint).flags(flags);
        let route = |arguments: &[&str], input: Value| {
            let mut command = plan.home.command("agent-route");
            command.args(arguments).write_stdin(input.to_string()).assert().success();
        };
        let properties = json!({"text": {"type": "string"}, "level": {"type": "integer"}});
        let tool = json!({"name": "label", "parameters": {"properties": properties}, "phrases": ["label {text} at {level}"]});
        // The lesson stays private when its tool no longer is.
        plan.home
            .write("tools.json", json!([with(tool.clone(), "private", true.into())]).to_string());
        route(&["lessons", "add", "the usual", "label", &format!("text={HARMLESS}")], Value::Null);
        plan.home.write("tools.json", json!([tool]).to_string());
        route(
            &["--session", "s"],
            json!({"input": format!("label {HARMLESS} at 3"), "private": true}),
        );
        route(&["memory", "add", &format!("my locker: {HARMLESS}")], Value::Null);

        let server = plan.start();
        for request in [
            json!({"input": "no, I meant 50", "session": "s"}),
            json!({"input": "the usual"}),
            json!({"input": "the usual", "private": true}),
            json!({"input": "my locker?", "show_prompt": true, "remote_only": true}),
        ] {
            let answer = server.post("/v1/decide", &request);
            assert_eq!(answer.text.contains(HARMLESS), !flags.is_empty(), "{request}: {answer:?}");
        }
    }
}
