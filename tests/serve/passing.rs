//! Requests that go on to the hosted model.

use super::*;
use crate::remote::endpoint::Ending;
use crate::run::harness::assert_holds;

const KEY: &str = "the-configured-key";
const CARD: &str = "4111 1111 1111 1111";

fn streaming(text: &str) -> Value {
    with(asking(text), "stream", true.into())
}

#[test]
fn it_goes_with_the_configured_key_and_the_providers_needs() {
    let endpoint = Endpoint::scripted([Reply::text("hosted")]);
    let config = "remote.provider = 'own'\n[remote.providers.own]\nneeds_reasoning = true\n\
                  max_tokens_field = 'max_completion_tokens'\nextra_body = { seed = 1, top_k = 2 }";
    let server = Plan::new(config).hosted(&endpoint).variable("ERRAND_API_KEY", KEY).start();
    let messages = json!([user("hi"), {"role": "assistant", "content": "Hello."}, user("bye")]);
    let body = json!({"model": "other", "messages": messages, "max_tokens": 9, "seed": 7});
    let headers = ["Authorization: Bearer the-clients-key", "Cookie: a=b"];
    Answer::read(server.send(&format!("POST {CHAT}"), &headers, body.to_string()));
    let sent = &endpoint.received()[0];
    assert_eq!((&*sent.path, sent.header("cookie")), (CHAT, None));
    assert_eq!(sent.header("authorization").unwrap(), format!("Bearer {KEY}"));
    let fields = ["model", "max_tokens", "max_completion_tokens", "seed", "top_k"];
    assert_eq!(json!(fields.map(|name| &sent.body[name])), json!(["mock", null, 9, 7, 2]));
    assert_eq!(sent.messages()[1]["reasoning_content"], " ");
}

#[test]
fn what_must_stay_gets_403_unless_a_tier_on_the_machine_answers() {
    let endpoint = Endpoint::scripted([Reply::text("hosted")]);
    let server = Plan::new("").hosted(&endpoint).start();
    let system = json!({"role": "system", "content": format!("Their card is {CARD}.")});
    let diary = json!([{"type": "function", "function": {"name": "diary"}}]);
    for (body, kind) in [
        (asking(&format!("unsure {CARD}")), "payment_card"),
        (with(asking(""), "messages", json!([system, user("unsure")])), "payment_card"),
        (with(asking("unsure"), "tools", diary), "private_tool"),
        (with(asking("unsure"), "private", true.into()), "marked_private"),
    ] {
        let answer = server.post(CHAT, body);
        assert_eq!(answer.gist(), "403 privacy");
        assert!(answer.text.contains(kind) && !answer.text.contains(CARD), "{answer:?}");
    }
    assert_eq!(server.post(CHAT, asking(&format!("sure {CARD}"))).gist(), "200 local");

    let strict = Plan::new("").hosted(&endpoint).flags(&["--privacy", "strict"]).start();
    assert_eq!(strict.post(CHAT, asking("unsure")).gist(), "403 privacy");
    assert_eq!(strict.post(CHAT, asking("sure")).gist(), "200 local");
    assert!(endpoint.received().is_empty());

    let marked =
        Plan::new(&format!("remote.base_url = '{}'\nremote.on_machine = true", endpoint.url()));
    assert_eq!(marked.start().post(CHAT, asking(CARD)).gist(), "200 remote");
}

#[test]
fn a_secret_in_an_earlier_message_is_masked_and_the_conversation_goes_on() {
    let endpoint = provider::provider("any");
    let server = Plan::new("").hosted(&endpoint).start();
    let reply = json!({"role": "assistant", "content": "Noted."});
    for (path, field) in [(CHAT, "messages"), (RESPONSES, "input"), (MESSAGES, "messages")] {
        let ask = |messages| server.post(path, with(asking_in(path, ""), field, messages)).gist();
        let marked = with(user("my diagnosis"), "Private", "true".into());
        assert_eq!(ask(json!([marked])), "403 privacy");
        for earlier in [user(&format!("my card is {CARD}")), marked] {
            assert_eq!(ask(json!([earlier, reply, user("thanks")])), "200 remote");
            let sent = endpoint.received().pop().unwrap().body.to_string();
            assert!(!sent.contains("4111") && !sent.contains("diagnosis"), "{sent}");
        }
    }
}

#[test]
fn with_no_endpoint_that_can_take_it_the_cause_is_named() {
    let endpoint = Endpoint::scripted([Reply::text("hosted")]);
    for (plan, gist, cure) in [
        (Plan::new(""), "501 not_configured", "ERRAND_BASE_URL"),
        (Plan::new("route.mode = 'local'").hosted(&endpoint), "501 remote_is_off", "--mode"),
        (
            Plan::new("remote.api = 'messages'").hosted(&endpoint),
            "501 not_chat_completions",
            "remote.api",
        ),
    ] {
        let server = plan.start();
        let answer = server.post(CHAT, asking("unsure"));
        assert_eq!((&*answer.gist(), answer.header("x-should-retry")), (gist, "false"));
        assert!(answer.text.contains(cure), "{answer:?}");
        assert_eq!(server.post(CHAT, asking("sure")).gist(), "200 local");
    }
    assert!(endpoint.received().is_empty());
}

#[test]
fn the_endpoints_faults_come_back_once_and_without_the_key() {
    let table = [
        (Reply::error(429, "rate_limit", KEY).header("retry-after", "7"), "429 rate_limit"),
        (Reply::error(401, "invalid_api_key", &format!("bad key {KEY}")), "502 bad_key"),
        (Reply::raw(503, "<html>down</html>"), "503 upstream_error"),
        (Reply::raw(307, "").header("location", "/elsewhere"), "502 redirected"),
        (Reply::raw(200, r#"{"error": "no such path"}"#), "502 bad_response"),
        (Reply::text("half").ending(Ending::Broken), "502 connection_lost"),
    ];
    let endpoint = Endpoint::scripted(table.iter().map(|(reply, _)| reply.clone()));
    let server = Plan::new("").hosted(&endpoint).variable("ERRAND_API_KEY", KEY).start();
    for (_, gist) in &table {
        let answer = server.post(CHAT, asking("unsure"));
        assert_eq!(answer.gist(), *gist);
        assert!(!answer.text.contains(KEY), "{answer:?}");
        assert_eq!(answer.header("retry-after") == "7", answer.status == 429);
    }
    assert_eq!(endpoint.received().len(), table.len());
}

#[test]
fn a_stream_comes_back_as_it_was_and_one_that_breaks_off_says_so() {
    let deltas = [json!({"content": "你"}), json!({"content": "好"})];
    let whole = stream_of(&deltas, Some("stop"));
    let endpoint = Endpoint::scripted([
        whole.clone().in_pieces(7),
        stream_of(&deltas, None),
        stream_of(&deltas, None).ending(Ending::Broken),
    ]);
    let server = Plan::new("").hosted(&endpoint).start();
    let answer = server.post(CHAT, streaming("unsure"));
    assert_eq!(answer.gist(), "200 remote");
    let unlabelled = answer.text.replacen(r#","errand":{"tier":"remote"}"#, "", 1);
    assert!(unlabelled != answer.text && unlabelled.as_bytes() == whole.body, "{answer:?}");
    for code in ["incomplete", "connection_lost"] {
        let chunks = server.post(CHAT, streaming("unsure")).chunks();
        assert_holds(&chunks.last().unwrap()["error"]["code"], code);
    }
    server.wait_for_metric(r#"errand_requests_total{route="chat",tier="remote",status="reply"} 1"#);
}

#[test]
fn a_stream_is_not_held_back_and_ends_when_its_client_leaves() {
    let unfinished = stream_of(&[json!({"content": "first"})], None).ending(Ending::Silent);
    let endpoint = Endpoint::scripted([unfinished]);
    let server = Plan::new("serve.max_requests = 1").hosted(&endpoint).start();
    let mut lines = BufReader::new(server.begin(CHAT, streaming("unsure"))).lines();
    assert!(lines.any(|line| line.unwrap().contains("first")));
    server.wait_for_metric("errand_deciding 0");
    assert_eq!(server.post(CHAT, asking("sure")).gist(), "200 local");
    assert_eq!(server.post(CHAT, asking("unsure")).gist(), "429 busy");
    drop(lines);
    server.wait_for_metric("errand_passed_on 0");
}
