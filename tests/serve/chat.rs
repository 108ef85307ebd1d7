//! Which chat requests a cheaper tier answers, and what it gets of them.

use super::*;

fn with_hosted(config: &str) -> (Server, Endpoint) {
    let endpoint = Endpoint::scripted([Reply::text("hosted")]);
    (Plan::new(config).hosted(&endpoint).start(), endpoint)
}

fn earlier_call(reply: &str) -> [Value; 4] {
    let function = json!({"name": "dim", "arguments": "{\"level\": 5}"});
    [
        user("dim it to 5"),
        json!({"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]}),
        json!({"role": "tool", "tool_call_id": "c", "content": "dimmed"}),
        json!({"role": "assistant", "content": reply}),
    ]
}

fn after(earlier: &[Value], text: &str) -> Value {
    with(asking(""), "messages", json!([earlier, &[user(text)]].concat()))
}

#[test]
fn a_sure_tier_answers_with_calls_whole_or_streamed_and_nothing_leaves_or_runs() {
    let (server, endpoint) = with_hosted("");
    let function = json!({"name": "dim", "arguments": "{\"level\":30}"});
    let whole = server.post(CHAT, asking("sure"));
    assert_eq!(whole.gist(), "200 local");
    let whole = whole.json();
    assert_eq!(whole["errand"], json!({"tier": "local", "confidence": 0.99}));
    assert_eq!(whole["choices"][0]["finish_reason"], "tool_calls");
    assert_eq!(whole["choices"][0]["message"]["tool_calls"][0]["function"], function);

    let streamed = server.post(CHAT, with(asking("twice"), "stream", true.into()));
    assert_eq!(streamed.header("content-type"), "text/event-stream");
    assert!(streamed.text.ends_with("data: [DONE]\n\n"));
    let chunks = streamed.chunks();
    let [first, second] = [0, 1].map(|at| &chunks[at]["choices"][0]["delta"]["tool_calls"]);
    assert_eq!((&second[0]["index"], &second[0]["function"]), (&json!(1), &function));
    assert!(first[0]["id"] != second[0]["id"] && first[1].is_null() && second[1].is_null());

    assert!(endpoint.received().is_empty() && server.read("audit.jsonl").is_empty());
    server.wait_for_metric(r#"errand_requests_total{route="chat",tier="local",status="ok"} 2"#);
    server.wait_for_metric(r#"errand_request_seconds_bucket{tier="local",le="+Inf"} 2"#);
}

#[test]
fn a_cheaper_tier_gets_the_same_request_whatever_the_system_prompt() {
    let (server, _endpoint) = with_hosted("");
    server.post("/v1/decide", "dim to 1");
    for prompt in ["It is 9:00.", "It is 9:01."] {
        let earlier = [json!({"role": "system", "content": prompt})];
        assert_eq!(server.post(CHAT, after(&earlier, "sure")).gist(), "200 local");
    }
    let mut asked = server.asked_locally();
    asked.iter_mut().for_each(|request| request["id"] = Value::Null);
    assert_eq!(asked[0], asked[1]);
    assert_eq!((&asked[0]["system"], &asked[0]["lasting_tools"]), (&Value::Null, &json!(true)));
}

#[test]
fn earlier_turns_the_clock_and_the_chosen_tool_reach_it() {
    let (server, _endpoint) = with_hosted("");
    let choice = json!({"type": "function", "function": {"name": "dim"}});
    let body = with(after(&earlier_call("Done. Anything else?"), "sure"), "tool_choice", choice);
    let clock = ["X-Errand-Now: 2026-03-01T22:00:00+08:00"];
    let answer = Answer::read(server.send(&format!("POST {CHAT}"), &clock, body.to_string()));
    assert_eq!(answer.gist(), "200 local");
    let asked = &server.asked_locally()[0];
    assert_eq!(asked["now"], "2026-03-01T22:00:00+08:00");
    assert_eq!(asked["tools"].as_array().unwrap().len(), 1);
    assert_eq!(asked["history"][0]["commands"][0]["params"]["level"], 5);
    assert_eq!(asked["history"][0]["results"][0]["output"], "dimmed");
}

#[test]
fn all_else_goes_to_the_hosted_model_whole() {
    let (server, endpoint) = with_hosted("");
    let sure = |field, value| with(asking("sure"), field, value);
    let image = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}});
    let with_image =
        json!([{"role": "user", "content": [{"type": "text", "text": "sure"}, image]}]);
    let question = [user("write a note"), json!({"role": "assistant", "content": "Saying what?"})];
    let bodies = [
        asking("unsure"),
        asking("which model are you?"),
        asking(&"sure ".repeat(500)),
        json!({"model": "gpt-4o", "messages": [user("sure")], "temperature": 0.3, "new_field": [1]}),
        sure("tool_choice", json!("none")),
        sure("tool_choice", json!({"type": "function", "function": {"name": "ring"}})),
        sure("response_format", json!({"type": "json_object"})),
        sure("n", json!(2)),
        sure("model", json!("errand-remote")),
        sure("messages", with_image),
        sure("messages", json!(earlier_call("")[..3])),
        sure("tools", json!([functions()[0], {"type": "custom", "custom": {"name": "code"}}])),
        sure("tools", json!([functions()[0], functions()[0]])),
        with(asking("twice"), "parallel_tool_calls", false.into()),
        after(&question, "sure"),
        after(&[user("Here is a letter.")], "sure"),
        after(&earlier_call("Done."), "no, I meant 50"),
    ];
    for (number, body) in bodies.into_iter().enumerate() {
        let answer = server.post(CHAT, &body);
        assert_eq!(answer.gist(), "200 remote", "{body}");
        assert_eq!(answer.json()["errand"]["tier"], "remote");
        assert_eq!(endpoint.received()[number].body, with(body, "model", "mock".into()));
    }
}

#[test]
fn a_request_or_the_config_can_insist_on_the_hosted_model() {
    let (server, _endpoint) = with_hosted("");
    let insisting = |header| {
        Answer::read(server.send(&format!("POST {CHAT}"), &[header], asking("sure").to_string()))
    };
    assert_eq!(insisting("X-Errand-Tier: remote").gist(), "200 remote");
    assert_eq!(insisting("X-Errand-Tier: hosted").gist(), "400 bad_request");
    let line = json!({"input": "dim to 3", "remote_only": true});
    assert_eq!(server.post("/v1/decide", line).gist(), "200 remote");
    assert!(server.asked_locally().is_empty());

    let (server, _endpoint) = with_hosted("route.remote_only = ['dim']");
    assert_eq!(server.post(CHAT, asking("sure")).gist(), "200 remote");
    assert_eq!(server.post("/v1/decide", "dim to 3").gist(), "200 remote");
    assert_eq!(server.post("/v1/decide", "wipe").gist(), "200 template");

    let alone = Plan::new("route.remote_only = ['dim']").start();
    assert_eq!(alone.post(CHAT, asking("sure")).gist(), "501 not_configured");
    assert_eq!(alone.post("/v1/decide", "dim to 3").json()["status"], "declined");
}

#[test]
fn a_bad_body_is_refused_in_openais_shape() {
    let (server, endpoint) = with_hosted("");
    let deep = "[".repeat(100_000);
    for body in ["", "hello", "[]", "{}", r#"{"messages": []}"#, r#"{"messages": [3]}"#, &deep] {
        let answer = server.post(CHAT, body);
        assert_eq!(answer.gist(), "400 bad_request");
        assert_eq!(answer.json()["error"]["type"], "invalid_request_error");
    }
    assert_eq!(server.post("/chat/completions", asking("sure")).gist(), "404 not_found");
    assert_eq!(server.get(CHAT, &[]).gist(), "405 wrong_method");
    assert!(endpoint.received().is_empty());
    server.wait_for_metric(r#"errand_refusals_total{code="bad_request"} 7"#);
}
