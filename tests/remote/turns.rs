//! History, later rounds, and what stays on the machine.

use serde_json::{Value, json};

use super::endpoint::{Endpoint, Received, Reply};
use super::{agent, column, decide, echo, fixture, greet};
use crate::support::Home;

/// What `second` is sent once the calls that `first` made in this fixture have results.
fn next_round(name: &str, first: &str, second: &str) -> Received {
    let (home, endpoint) = (Home::new(), Endpoint::scripted([fixture(name), Reply::text("done")]));
    let mut line = greet(agent(&home, &endpoint).args(["--provider", first]));
    line["results"] =
        json!([{"status": "done", "output": {"lux": 7}}, {"status": "denied", "output": "no"}]);
    decide(
        agent(&home, &endpoint).args(["--provider", second]),
        json!({"input": "hello", "so_far": line}),
    );
    endpoint.received().remove(1)
}

#[test]
fn reasoning_and_signatures_go_back_unchanged_to_their_maker_alone() {
    let call = json!({"id": "a", "type": "function", "function": {"name": "set_lamp", "arguments": r#"{"room":"hall"}"#}});
    assert_eq!(
        next_round("reasoning-before-a-call.sse", "deepseek", "deepseek").messages()[1..],
        [
            json!({"role": "user", "content": "hello"}),
            json!({"role": "assistant", "content": null, "tool_calls": [call], "reasoning_content": "The hall, then."}),
            json!({"role": "tool", "tool_call_id": "a", "content": r#"{"lux":7}"#}),
        ]
    );
    assert_eq!(
        next_round("reasoning-before-a-call.sse", "deepseek", "kimi").messages()[2]["reasoning_content"],
        " "
    );

    let gemini = next_round("calls-without-index-or-id.sse", "gemini", "gemini");
    let calls = gemini.messages()[2]["tool_calls"].as_array().unwrap();
    assert_eq!(column(calls, "/extra_content/google/thought_signature"), ["AQID", "-", "-"]);
    assert_eq!(column(calls, "/id"), ["c00001000", "c00001001", "c00001002"]);
    assert_eq!(column(&gemini.messages()[3..], "/tool_call_id"), column(calls, "/id"));
    for (name, first) in
        [("calls-without-index-or-id.sse", "gemini"), ("normal-messages-calls.sse", "anthropic")]
    {
        assert!(!next_round(name, first, "openai").body.to_string().contains("AQID"));
    }
}

#[test]
fn anthropic_gets_its_blocks_back_in_order() {
    let sent = next_round("normal-messages-calls.sse", "anthropic", "anthropic");
    assert_eq!((sent.path.as_str(), &sent.body["max_tokens"]), ("/v1/messages", &json!(8192)));
    assert!(sent.body["system"].is_string() && sent.body["tools"][0]["input_schema"].is_object());
    assert_eq!(
        sent.body["messages"],
        json!([
            {"role": "user", "content": "hello"},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Lamp, then door.", "signature": "AQID"},
                {"type": "text", "text": "On it."},
                {"type": "tool_use", "id": "toolu_a", "name": "set_lamp", "input": {"room": "书房", "level": 40}},
                {"type": "tool_use", "id": "toolu_b", "name": "lock_door", "input": {}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "toolu_a", "content": r#"{"lux":7}"#, "is_error": false},
                {"type": "tool_result", "tool_use_id": "toolu_b", "content": "denied: no", "is_error": true},
            ]},
        ])
    );
}

#[test]
fn history_from_any_tier_gives_every_call_a_result() {
    let (endpoint, lock) = (echo(), json!({"method": "lock_door"}));
    let history = json!([
        {"input": "note it", "status": "ok", "tier": "template", "commands": [{"method": "notes.add", "params": {"text": "a"}}]},
        {"input": "lost", "status": "error"},
        {"input": "twice", "status": "ok", "commands": [lock, lock], "reply": "Locked.",
         "results": [{"status": "failed", "output": "stuck"}, {"status": "done"}],
         "exchanges": [{"commands": 1}, {"commands": 1, "text": "Again."}, {"text": "Locked."}]},
        {"input": "thanks", "status": "reply", "reply": "Welcome."},
    ]);
    decide(&mut agent(&Home::new(), &endpoint), json!({"input": "undo", "history": history}));
    let sent = &endpoint.received()[0];
    let roles = "system user assistant tool user assistant tool assistant tool assistant user assistant user";
    assert_eq!(column(sent.messages(), "/role").join(" "), roles);
    let contents =
        ["twice", "-", "failed: stuck", "Again.", "done", "Locked.", "thanks", "Welcome.", "undo"];
    assert_eq!(column(&sent.messages()[4..], "/content"), contents);
    assert_eq!(sent.messages()[2]["tool_calls"][0]["function"]["name"], "notes_add");
}

fn private_history() -> Value {
    let diary = json!({"input": "SECRET", "status": "ok", "commands": [{"method": "read_diary"}], "results": [{"status": "done", "output": "SECRET"}]});
    let marked = json!({"input": "SECRET", "status": "reply", "reply": "SECRET", "private": true});
    json!({"input": "go on", "history": [diary, marked], "tools": [{"name": "read_diary", "private": false}, {"name": "b"}]})
}

#[test]
fn private_tools_turns_and_requests_do_not_leave() {
    let (home, endpoint) =
        (Home::new(), Endpoint::scripted([Reply::call("read_diary", json!({}))]));
    let decision = decide(agent(&home, &endpoint).arg("--corrections=0"), private_history());
    assert_eq!(decision["error"]["code"], "unknown_method");
    let sent = endpoint.received()[0].body.to_string();
    assert!(!sent.contains("SECRET") && !sent.contains("diary"), "{sent}");
    for request in [
        json!({"input": "a", "private": true}),
        json!({"input": "a", "so_far": private_history()["history"][0]}),
    ] {
        let decision = decide(&mut agent(&home, &endpoint), request);
        assert_eq!((&decision["reason"], &decision["private"]), (&json!("privacy"), &json!(true)));
    }
    assert_eq!(endpoint.received().len(), 1);
}

#[test]
fn only_the_address_marked_on_machine_sees_everything() {
    let (home, own, other) = (Home::new(), echo(), echo());
    home.write("errand.toml", format!("[remote]\nbase_url = '{}'\non_machine = true", own.url()));
    assert_eq!(decide(&mut agent(&home, &own), private_history())["private"], true);
    assert_eq!(own.received()[0].body.to_string().matches("SECRET").count(), 4);
    assert_eq!(decide(&mut agent(&home, &other), private_history()).get("private"), None);
    assert_eq!(other.received()[0].tool_names(), ["b"]);
}

#[test]
fn cost_follows_the_prices_and_cached_tokens() {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}});
    let body = json!({"choices": [{"message": {"content": "hi"}}], "usage": usage});
    let (home, endpoint) = (Home::new(), Endpoint::scripted([Reply::raw(200, body.to_string())]));
    assert_eq!(greet(&mut agent(&home, &endpoint))["usage"].get("cost"), None);
    home.write(
        "errand.toml",
        "remote.prices.mock = { input = 2, output = 10, cached_input = 0.5 }",
    );
    assert_eq!(greet(&mut agent(&home, &endpoint))["usage"]["cost"], 0.0018);
}

#[test]
fn secrets_stay_unless_the_level_is_open() {
    let (home, endpoint) = (Home::new(), super::echo());
    let card = "pay with 4111 1111 1111 1111";
    let earlier = json!({"input": card, "status": "reply", "reply": "Paid."});
    let declined = decide(&mut agent(&home, &endpoint), json!({"input": card}));
    assert_eq!(
        (&declined["reason"], &declined["held_back"]),
        (&json!("privacy"), &json!(["payment_card"]))
    );
    let later =
        decide(&mut agent(&home, &endpoint), json!({"input": "thanks", "history": [earlier]}));
    assert_eq!(
        (&later["reply"], &later["held_back"]),
        (&json!("thanks"), &json!(["payment_card"]))
    );
    assert!(endpoint.received().iter().all(|request| !request.body.to_string().contains("4111 ")));
    let open = decide(agent(&home, &endpoint).arg("--privacy=open"), json!({"input": card}));
    assert_eq!(open["reply"], card);
}
