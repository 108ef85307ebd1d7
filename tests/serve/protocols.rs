//! The three protocols, and what each provider needs after a local call.

use super::provider::provider;
use super::*;

const CARD: &str = "4111 1111 1111 1111";

/// A server whose provider is this preset, at the endpoint's address.
fn in_front_of(preset: &str, endpoint: &Endpoint) -> Server {
    let url = endpoint.url();
    let url = if preset == "anthropic" { url.trim_end_matches("/v1") } else { &url };
    Plan::new(&format!(
        "remote.provider = '{preset}'\nremote.model = 'mock'\nremote.base_url = '{url}'"
    ))
    .start()
}

#[test]
fn each_protocol_gets_the_same_tiers_and_the_same_gate() {
    let endpoint = provider("any");
    let server = Plan::new("").hosted(&endpoint).start();
    for (path, streams) in PROTOCOLS.into_iter().flat_map(|path| [(path, false), (path, true)]) {
        let ask = |text| server.post(path, with(asking_in(path, text), "stream", streams.into()));
        let local = ask("sure");
        assert!(local.gist() == "200 local" && local.text.contains("level"), "{local:?}");
        let hosted = ask("unsure");
        assert!(hosted.gist() == "200 remote" && hosted.text.contains("Re: unsure"), "{hosted:?}");
        assert!(hosted.text.contains(r#""errand":{"tier":"remote"}"#), "{hosted:?}");
        let sent = endpoint.received().pop().unwrap();
        let expected = with(asking_in(path, "unsure"), "stream", streams.into());
        assert_eq!((&*sent.path, sent.body), (path, with(expected, "model", "mock".into())));
        assert_eq!(ask(&format!("unsure {CARD}")).gist(), "403 privacy");
        assert_eq!(server.post(path, "{}").gist(), "400 bad_request");
    }
    let asked = server.asked_locally();
    assert!(asked.iter().all(|request| request["tools"] == asked[0]["tools"]));
    server.wait_for_metric(
        r#"errand_requests_total{route="messages",tier="remote",status="reply"} 2"#,
    );
}

#[test]
fn what_only_the_provider_can_do_goes_to_it() {
    let endpoint = Endpoint::scripted([Reply::error(400, "seen", "")]);
    let server = Plan::new("").hosted(&endpoint).start();
    let result = json!({"type": "tool_result", "tool_use_id": "c", "content": "done"});
    let beside_result =
        json!([{"role": "user", "content": [result, {"type": "text", "text": "sure"}]}]);
    for (path, field, value) in [
        (RESPONSES, "previous_response_id", json!("resp_theirs")),
        (RESPONSES, "conversation", json!("conv_1")),
        (RESPONSES, "prompt", json!({"id": "pmpt_1"})),
        (RESPONSES, "text", json!({"format": {"type": "json_object"}})),
        (RESPONSES, "tool_choice", json!("none")),
        (RESPONSES, "tools", json!([{"type": "function", "name": "dim"}, {"type": "web_search"}])),
        (RESPONSES, "input", json!([{"type": "item_reference", "id": "msg_1"}, user("sure")])),
        (MESSAGES, "thinking", json!({"type": "enabled", "budget_tokens": 1024})),
        (MESSAGES, "thread", json!({"type": "continue", "previous_message_id": "msg_theirs"})),
        (MESSAGES, "tool_choice", json!({"type": "none"})),
        (MESSAGES, "tools", json!([{"type": "web_search_20250305", "name": "web_search"}])),
        (MESSAGES, "messages", beside_result),
        (MESSAGES, "messages", json!([user("sure"), {"role": "assistant", "content": "I will"}])),
    ] {
        let body = with(asking_in(path, "sure"), field, value);
        assert_eq!(server.post(path, &body).gist(), "400 seen", "{body}");
    }
    assert!(server.asked_locally().is_empty());
}

#[test]
fn a_local_response_can_be_referred_to() {
    let endpoint = provider("openai");
    let server = Plan::new("").hosted(&endpoint).start();
    let results = |first: Value| {
        let first = server.post(RESPONSES, first).json();
        let call = &first["output"][0];
        let output =
            json!({"type": "function_call_output", "call_id": call["call_id"], "output": "dimmed"});
        let by_item = json!([user("sure"), {"type": "item_reference", "id": call["id"]}, output]);
        [
            json!({"previous_response_id": first["id"], "input": [output]}),
            json!({"input": by_item}),
            json!({"input": [user("sure"), call, output]}),
        ]
        .map(|next| server.post(RESPONSES, next).gist())
    };
    let sure = || asking_in(RESPONSES, "sure");
    assert_eq!(results(sure()), ["200 remote"; 3]);
    let sent = endpoint.received();
    assert!(sent[0].body["input"][0] == user("sure") && sent[0].body["input"][1]["name"] == "dim");
    assert!(sent.iter().all(|request| request.body == sent[0].body));
    assert_eq!(
        results(with(sure(), "store", false.into()))[..2],
        ["400 previous_response_not_found"; 2]
    );
    assert_eq!(results(with(sure(), "private", true.into()))[..2], ["403 privacy"; 2]);
}

#[test]
fn a_thread_that_began_locally_is_asked_for_again() {
    let server = Plan::new("").start();
    let ask = |thread| server.post(MESSAGES, with(asking_in(MESSAGES, "sure"), "thread", thread));
    let first = ask(json!({"type": "create"}));
    assert_eq!(first.gist(), "200 local");
    let next = ask(json!({"type": "continue", "previous_message_id": first.json()["id"]}));
    assert_eq!(next.status, 404);
    assert_eq!(next.json()["error"]["details"]["error_code"], "thread_not_found");
}

#[test]
fn a_protocol_that_the_provider_lacks_is_named_with_the_cure() {
    let endpoint = provider("deepseek");
    let known = in_front_of("deepseek", &endpoint);
    let unknown = Plan::new("").hosted(&endpoint).start();
    for (server, sent) in [(known, 0), (unknown, 2)] {
        for (path, gist, name) in [
            (RESPONSES, "501 not_responses", "Responses"),
            (MESSAGES, "501 not_messages", "Messages"),
        ] {
            let answer = server.post(path, asking_in(path, "unsure"));
            assert!(
                answer.text.contains(name) && answer.text.contains("Chat Completions"),
                "{answer:?}"
            );
            assert_eq!(answer.gist(), gist);
        }
        assert_eq!(endpoint.received().len(), sent);
    }
}

#[test]
fn each_provider_takes_the_request_after_a_local_call() {
    for (name, preset) in [
        ("mistral", "vllm"),
        ("gemini", "gemini"),
        ("deepseek", "deepseek"),
        ("ollama", "ollama"),
        ("openai", "openai"),
        ("anthropic", "anthropic"),
    ] {
        let endpoint = provider(name);
        let server = in_front_of(preset, &endpoint);
        let call = server.post(CHAT, asking("sure")).json()["choices"][0]["message"].take();
        let result = json!({"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": "dimmed"});
        let messages =
            json!([{"role": "developer", "content": "Be brief."}, user("sure"), call, result]);
        let limit = if name == "openai" { "max_tokens" } else { "max_completion_tokens" };
        let answer = server.post(CHAT, json!({"messages": messages, limit: 50}));
        assert_eq!(answer.gist(), "200 remote", "{name}: {answer:?}");
        let sent = &endpoint.received()[0].body;
        assert!(sent["max_tokens"] == 50 || sent["max_completion_tokens"] == 50, "{sent}");
        assert_eq!(sent["messages"][0]["role"] == "developer", name == "openai");
    }
}

#[test]
fn a_protocol_can_be_added_to_a_preset_and_is_adapted_too() {
    let endpoint = provider("any");
    let config = "remote.provider = 'deepseek'\nremote.apis = ['chat_completions', 'responses']";
    let server = Plan::new(&format!("{config}\nremote.base_url = '{}'", endpoint.url())).start();
    let input = json!([{"role": "developer", "content": "Be brief."}, user("hi")]);
    assert_eq!(server.post(RESPONSES, json!({"input": input})).gist(), "200 remote");
    assert_eq!(endpoint.received()[0].body["input"][0]["role"], "system");
}

#[test]
fn agent_remote_signs_another_tiers_call_for_gemini() {
    let (home, endpoint) = (Home::new(), provider("gemini"));
    let call = json!({"method": "dim", "params": {"level": 3}});
    let so_far = json!({"status": "ok", "commands": [call], "results": [{"method": "dim", "status": "done", "output": "dimmed"}]});
    let request = json!({"input": "dim to 3", "tools": functions(), "so_far": so_far});
    let mut command = home.command("agent-remote");
    command.args(["--provider=gemini", "--base-url", &endpoint.url()]);
    command.write_stdin(request.to_string());
    assert_eq!(crate::support::line(&command.output().unwrap())["reply"], "Re: dimmed");
}

#[test]
fn a_messages_request_keeps_its_own_betas_and_cache_marks() {
    let endpoint = provider("anthropic");
    let server = in_front_of("anthropic", &endpoint);
    let marked =
        json!({"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}});
    let body =
        with(asking_in(MESSAGES, "unsure"), "system", json!([marked, marked, marked, marked]));
    let headers = ["anthropic-beta: one", "x-api-key: the-clients-key"];
    let answer = Answer::read(server.send(
        &format!("POST {MESSAGES}?beta=true"),
        &headers,
        body.to_string(),
    ));
    assert_eq!(answer.gist(), "200 remote");
    let sent = &endpoint.received()[0];
    assert_eq!((sent.header("anthropic-beta"), sent.header("x-api-key")), (Some("one"), None));
}

#[test]
fn geminis_wait_becomes_retry_after() {
    let details =
        json!([{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"}]);
    let error = json!({"error": {"code": 429, "message": "Slow down.", "status": "RESOURCE_EXHAUSTED", "details": details}});
    let endpoint =
        Endpoint::scripted([json!([error]), error].map(|body| Reply::raw(429, body.to_string())));
    let server = in_front_of("gemini", &endpoint);
    for _ in 0..2 {
        let answer = server.post(CHAT, asking("unsure"));
        assert_eq!((answer.status, answer.header("retry-after")), (429, "41"));
    }
}
