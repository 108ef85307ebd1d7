//! Limits, clients that are slow or leave, and stopping.

use nix::sys::signal::Signal;

use super::*;
use crate::remote::endpoint::Ending;
use crate::run::harness::signal;

#[test]
fn a_body_over_the_limit_is_refused_whether_or_not_it_gives_its_length() {
    let server = Plan::new("serve.max_body_mb = 1").start();
    let large = "x".repeat(8 << 20);
    assert_eq!(server.post(CHAT, &large).gist(), "413 body_too_large");
    let mut unsent = server.connect();
    write!(unsent, "POST {CHAT} HTTP/1.0\r\ncontent-length: 9999999999\r\n\r\n").unwrap();
    assert_eq!(Answer::read(unsent).gist(), "413 body_too_large");
    let mut chunked = server.connect();
    let head = "HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n";
    write!(chunked, "POST /v1/decide {head}{:x}\r\n{large}\r\n0\r\n\r\n", large.len()).unwrap();
    assert_eq!(Answer::read(chunked).gist(), "413 body_too_large");
}

#[test]
fn a_body_of_too_many_values_is_refused_unless_they_are_its_meta() {
    let server = Plan::new("").start();
    let many = format!("[{}0]", "0,".repeat(300_000));
    let line =
        |field| format!(r#"{{"input": "wipe", "messages": [{}], "{field}": {many}}}"#, user("hi"));
    assert_eq!(server.post(CHAT, line("metadata")).gist(), "413 body_too_large");
    assert_eq!(server.post("/v1/decide", line("history")).gist(), "413 body_too_large");
    let answer = server.post("/v1/decide", line("meta"));
    assert!(answer.status == 200 && answer.text.contains(&many));
}

#[test]
fn small_bodies_of_many_values_count_as_large_ones() {
    let server = Plan::new("serve.max_body_mb = 1").start();
    let body = with(asking("wait"), "numbers", vec![0; 20_000].into());
    let waiting: Vec<_> = (0..8).map(|_| server.begin(CHAT, &body)).collect();
    server.wait_for_metric(r#"errand_refusals_total{code="busy"} 1"#);
    server.home.write("go", "");
    let answered = waiting.into_iter().map(Answer::read).filter(|answer| answer.status == 200);
    assert_eq!(answered.count(), 7);
}

#[test]
fn a_full_queue_refuses_at_once_and_answers_what_it_took() {
    let server = Plan::new("serve.max_requests = 2").start();
    let waiting = [server.begin("/v1/decide", "wait"), server.begin(CHAT, asking("wait"))];
    server.wait_for_metric("errand_deciding 2");
    let refused = server.post(CHAT, asking("sure"));
    assert_eq!((&*refused.gist(), refused.header("retry-after")), ("429 busy", "1"));
    server.home.write("go", "");
    assert_eq!(waiting.map(|stream| Answer::read(stream).gist()), ["200 local"; 2]);
}

#[test]
fn connections_past_the_limit_are_told_so() {
    let server = Plan::new("serve.max_connections = 2").start();
    let idle = [server.connect(), server.connect()];
    assert_eq!(server.get("/healthz", &[]).gist(), "429 busy");
    drop(idle);
    wait_until(|| server.get("/healthz", &[]).status == 200);
}

#[test]
fn slow_clients_hold_up_nobody_and_are_dropped() {
    let endless = format!(": {}\n", "x".repeat(1 << 20)).into_bytes();
    let endpoint = Endpoint::scripted([Reply::raw(200, ": hi\n").ending(Ending::Endless(endless))]);
    let server = Plan::new("serve.client_timeout_s = 1").hosted(&endpoint).start();
    let mut in_headers = server.connect();
    write!(in_headers, "POST /v1/decide HTTP/1.1\r\nhost: local").unwrap();
    let mut in_body = server.connect();
    write!(in_body, "POST /v1/decide HTTP/1.0\r\ncontent-length: 9\r\n\r\ndim").unwrap();
    let _never_reads = server.begin(CHAT, with(asking("unsure"), "stream", true.into()));
    wait_until(|| !endpoint.received().is_empty());
    assert_eq!(server.post("/v1/decide", "dim to 3").gist(), "200 template");
    assert_eq!(Answer::read(in_body).gist(), "408 too_slow");
    in_headers.read_to_end(&mut Vec::new()).unwrap();
    server.wait_for_metric("errand_passed_on 0");
}

#[test]
fn a_client_that_leaves_ends_its_wait_and_its_tool() {
    let endpoint = Endpoint::scripted([Reply::text("hosted")]);
    let server = Plan::new("").flags(&["--run"]).hosted(&endpoint).start();
    let leaving = [server.begin(CHAT, asking("wait")), server.begin("/v1/run", "linger")];
    wait_until(|| {
        server.read("lingering").ends_with('\n') && !server.read("local.jsonl").is_empty()
    });
    drop(leaving);
    server.wait_for_metric("errand_deciding 0");
    let tool = format!("/proc/{}", server.read("lingering").trim());
    wait_until(|| !std::path::Path::new(&tool).exists());
    assert_eq!(server.post(CHAT, asking("sure")).gist(), "200 local");
    assert!(endpoint.received().is_empty());
}

#[test]
fn sigterm_finishes_what_was_accepted_and_takes_no_more() {
    let mut server = Plan::new("").start();
    let _idle = server.connect();
    let accepted = server.begin(CHAT, asking("wait"));
    server.wait_for_metric("errand_deciding 1");
    signal(&server.process.0, Signal::SIGTERM);
    server.says("finishing");
    // A worker that is just being started holds a copy of the socket until its program runs.
    wait_until(|| TcpStream::connect(&server.address).is_err());
    server.home.write("go", "");
    assert_eq!(Answer::read(accepted).gist(), "200 local");
    assert!(server.process.0.wait().unwrap().success());
}

#[test]
fn a_second_signal_stops_at_once() {
    let mut server = Plan::new("").start();
    let _accepted = server.begin(CHAT, asking("wait"));
    wait_until(|| !server.read("local.jsonl").is_empty());
    signal(&server.process.0, Signal::SIGINT);
    server.says("finishing");
    signal(&server.process.0, Signal::SIGINT);
    assert_eq!(server.process.0.wait().unwrap().code(), Some(1));
}

#[test]
fn concurrent_clients_each_get_their_own_answer() {
    let server = Plan::new("").start();
    let ask = |level| server.begin("/v1/decide", format!("dim to {level}"));
    for (level, stream) in (0..32).map(ask).collect::<Vec<_>>().into_iter().enumerate() {
        assert_eq!(Answer::read(stream).json()["commands"][0]["params"]["level"], level);
    }
}
