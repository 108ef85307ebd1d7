//! What the proxy adds to earned trust. The method has its own tests.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::*;

fn agreeing() -> Reply {
    Reply::call("dim", json!({"level": 30}))
}

fn on_trial(endpoint: &Endpoint) -> Server {
    Plan::with_real_model(SCRIPTED).hosted(endpoint).start()
}

fn sample(server: &Server, metric: &str) -> String {
    let metrics = server.get("/metrics", &[]).text;
    let line = metrics.lines().find(|line| line.starts_with(metric));
    line.and_then(|line| line.rsplit(' ').next()).unwrap_or_default().to_owned()
}

#[test]
fn a_reply_does_not_wait_for_its_check_and_the_gauge_does() {
    let function = json!({"name": "dim", "arguments": "{\"level\": 30}"});
    let delta = json!({"tool_calls": [{"index": 0, "id": "c", "function": function}]});
    let endpoint = Endpoint::scripted([stream_of(&[delta], Some("tool_calls"))]);
    let server = on_trial(&endpoint);
    let answer = server.post(CHAT, with(asking("wait"), "stream", true.into()));
    assert_eq!(answer.gist(), "200 remote");
    assert!(sample(&server, "errand_teaching ").parse::<u32>().unwrap() > 0);
    server.home.write("go", "");
    server.wait_for_metric("errand_teaching 0");
    assert_eq!(sample(&server, "errand_trust_agreed{"), "1");
}

#[test]
fn a_proof_covers_like_requests_in_any_protocol_and_a_failed_audit_gives_the_local_answer() {
    let is_down = Arc::new(AtomicBool::new(false));
    let fails = Arc::clone(&is_down);
    let endpoint = Endpoint::answering(move |_| match fails.load(SeqCst) {
        true => Reply::error(503, "down", ""),
        false => agreeing(),
    });
    let server = on_trial(&endpoint);
    let ask = |body: Value| server.post(CHAT, body).gist();
    assert!((0..50).all(|number| ask(asking(&format!("sure {number}"))) == "200 remote"));
    assert!((50..1000).any(|number| ask(asking(&format!("sure {number}"))) == "200 local"));

    is_down.store(true, SeqCst);
    let before = endpoint.received().len();
    let is_audited = |number: usize| {
        let path = PROTOCOLS[number % 3];
        let body = with(asking_in(path, "sure"), "stream", number.is_multiple_of(2).into());
        assert_eq!(server.post(path, body).gist(), "200 local");
        endpoint.received().len() >= before + 6
    };
    assert!((0..1000).any(is_audited));

    let greeted = json!([user("hi"), {"role": "assistant", "content": "Hello."}, user("sure")]);
    let instructed = json!([{"role": "system", "content": "Never dim the lamp."}, user("sure")]);
    for messages in [greeted, instructed] {
        assert_eq!(ask(with(asking(""), "messages", messages)), "503 down");
    }
}
