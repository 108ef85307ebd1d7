//! `remote.max_cost`, over all of a server's ways to the hosted model.

use super::provider::provider;
use super::*;
use crate::remote::endpoint::Ending;

/// Each reply of the stand-ins costs 1.
const CAP_OF_THREE: &str =
    "remote.max_cost = 3.0\nremote.prices.mock = { input = 0, output = 100000 }";

#[test]
fn passed_requests_and_request_lines_share_one_cap() {
    let endpoint = provider("any");
    let server = Plan::new(CAP_OF_THREE).hosted(&endpoint).start();
    let streamed = server.post(CHAT, with(asking("unsure"), "stream", true.into()));
    assert!(
        streamed.text.ends_with("[DONE]\n\n") && !streamed.text.contains("usage"),
        "{streamed:?}"
    );
    assert_eq!(server.post("/v1/decide", "hello").gist(), "200 remote");
    assert_eq!(server.post(MESSAGES, asking_in(MESSAGES, "unsure")).gist(), "200 remote");
    for path in PROTOCOLS {
        let answer = server.post(path, asking_in(path, "unsure"));
        assert_eq!(
            (&*answer.gist(), answer.header("x-should-retry")),
            ("429 spending_cap", "false")
        );
    }
    assert_eq!(server.post("/v1/decide", "hello again").gist(), "200 spending_cap");
    assert_eq!(server.post(CHAT, asking("sure")).gist(), "200 local");
    assert_eq!(endpoint.received().len(), 3);
}

#[test]
fn many_requests_at_once_stop_at_the_cap() {
    let endpoint = provider("any");
    let server = Plan::new(CAP_OF_THREE).hosted(&endpoint).start();
    let waiting: Vec<_> =
        (0..12).map(|_| server.begin(CHAT, json!({"messages": [user("hi")]}))).collect();
    let answered = waiting.into_iter().map(Answer::read).filter(|answer| answer.status == 200);
    assert_eq!((answered.count(), endpoint.received().len()), (3, 3));
}

fn stuck_on_request() -> Endpoint {
    Endpoint::answering(|request| match request.last_text() {
        "stuck" => Reply::raw(200, "").ending(Ending::Silent),
        text => Reply::text(text),
    })
}

#[test]
fn hanging_up_resets_no_cap_and_is_paid_for() {
    let endpoint = stuck_on_request();
    let server = Plan::new(CAP_OF_THREE).hosted(&endpoint).start();
    assert_eq!(server.post("/v1/decide", "hello").gist(), "200 remote");
    for (sent, path, body) in
        [(2, "/v1/decide", json!({"input": "stuck"})), (3, CHAT, asking("stuck"))]
    {
        let leaving = server.begin(path, body);
        wait_until(|| endpoint.received().len() == sent);
        drop(leaving);
        server.wait_for_metric("errand_deciding 0");
    }
    assert_eq!(server.post("/v1/decide", "hello again").gist(), "200 spending_cap");
}

#[test]
fn a_stuck_request_delays_no_other_and_is_not_sent_again_once_abandoned() {
    let endpoint = stuck_on_request();
    let server = Plan::new("remote.jobs = 2").hosted(&endpoint).start();
    let stuck = |sent| {
        let waiting = server.begin("/v1/decide", "stuck");
        wait_until(|| endpoint.received().len() == sent);
        waiting
    };
    let _first = stuck(1);
    assert_eq!(server.post("/v1/decide", "one").json()["reply"], "one");
    // Both jobs are taken until this one is cancelled.
    drop(stuck(3));
    assert_eq!(server.post("/v1/decide", "two").json()["reply"], "two");
    assert_eq!(endpoint.received().len(), 4);
}
