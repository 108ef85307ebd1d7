//! Every assertion here is on what the endpoint received.

use serde_json::json;

use super::{Rig, dim, gist};
use crate::remote::endpoint::{Endpoint, Reply};

const CARD: &str = "4111 1111 1111 1111";

#[test]
fn strict_lets_nothing_leave() {
    let rig = Rig::with_remote("route.privacy = 'strict'", [dim(1)]);
    let unsure = rig.ask(&["unsure"]);
    assert_eq!(
        (gist(&unsure), &unsure["held_back"]),
        ("local declined privacy".into(), &json!(["strict"]))
    );
    assert_eq!(unsure["guess"][0]["method"], "dim");
    assert_eq!(gist(&rig.ask(&["--mode", "remote", "hello"])), "declined privacy");
    rig.run(&["doctor"]);
    assert_eq!(rig.sent().len(), 0);
}

#[test]
fn guarded_holds_each_kind_of_secret_and_open_lets_it_go() {
    let rig = Rig::with_remote(r"route.private_patterns = ['case-\d+']", [dim(1)]);
    let table = [
        (json!({"input": format!("pay {CARD}")}), "payment_card"),
        (json!({"input": "我的身份证是11010519491231002X"}), "resident_id"),
        (json!({"input": "hi", "system": format!("key: sk-{}", "a1".repeat(12))}), "api_key"),
        (json!({"input": "-----BEGIN RSA PRIVATE KEY-----\nabc"}), "private_key"),
        (json!({"input": "close CASE-77"}), "pattern"),
        (json!({"input": "hi", "tools": [{"name": "dim", "description": CARD}]}), "payment_card"),
    ];
    for (request, kind) in &table {
        let decision = rig.ask_line(&["--mode", "remote"], request);
        assert_eq!(
            (gist(&decision), &decision["held_back"]),
            ("declined privacy".into(), &json!([kind]))
        );
        assert_eq!(decision["private"], true);
    }
    assert_eq!(rig.sent().len(), 0);
    rig.ask_line(&["--privacy", "open"], &table[0].0);
    assert!(rig.sent()[0].contains(CARD) && !rig.sent()[0].contains("diary"));
}

#[test]
fn a_pattern_that_double_quotes_have_spoilt_is_an_error() {
    let output = Rig::new(r#"route.private_patterns = ["\bpatient\b"]"#).run(&["sure"]);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && stderr.contains("in single quotes"), "{stderr}");
}

#[test]
fn private_turns_are_left_out_of_the_history() {
    let rig = Rig::with_remote("", [dim(1)]);
    let mut diary = rig.ask(&["--run", "open my diary"]);
    let derived =
        rig.ask_line(&["--mode", "local"], &json!({"input": "summarise", "history": [diary]}));
    assert_eq!((&diary["private"], &derived["private"]), (&json!(true), &json!(true)));
    // The catalogue makes a turn private even when its line no longer says so.
    diary["private"] = false.into();
    let history = [
        diary,
        derived,
        json!({"input": CARD, "status": "reply"}),
        rig.ask(&["--run", "dim to 42"]),
    ];
    let decision = rig.ask_line(&[], &json!({"input": "and now?", "history": history}));
    assert_eq!(decision["held_back"], json!(["marked_private", "payment_card", "private_tool"]));
    let sent = rig.sent().concat();
    assert!(sent.contains("dimmed 42"));
    assert!(
        ["diary", "DIARY", "summarise", CARD].iter().all(|secret| !sent.contains(secret)),
        "{sent}"
    );
}

#[test]
fn a_request_cannot_describe_a_private_tool_as_public() {
    let rig = Rig::with_remote("", [Reply::text("ok")]);
    rig.ask_line(
        &["--privacy", "open"],
        &json!({"input": "hi", "tools": [{"name": "diary", "private": false}, {"name": "other"}]}),
    );
    assert_eq!(rig.endpoint.unwrap().received()[0].tool_names(), ["other"]);
}

#[test]
fn a_secret_in_a_result_ends_the_loop() {
    let rig = Rig::with_remote("", [Reply::call("wallet", json!({})), Reply::text("seen")]);
    let line = rig.ask(&["--run", "what is in my wallet"]);
    assert_eq!((&line["held_back"], &line["private"]), (&json!(["payment_card"]), &json!(true)));
    assert!(line["results"][0]["output"].as_str().unwrap().contains(CARD));
    assert_eq!(rig.sent().len(), 1);
}

#[test]
fn an_endpoint_on_the_machine_sees_everything_but_its_mark_does_not_travel() {
    let own = Endpoint::scripted([Reply::call("diary", json!({})), Reply::text("read")]);
    let config = format!(
        "route.privacy = 'strict'\nremote.base_url = '{}'\nremote.model = 'm'\nremote.on_machine = true",
        own.url()
    );
    let mut rig = Rig::new(&config);
    let line = rig.ask(&["--run", CARD]);
    assert_eq!((&line["reply"], &line["private"]), (&json!("read"), &json!(true)));
    assert!(own.received()[1].body.to_string().contains("DEAR DIARY"));
    rig.endpoint = Some(Endpoint::scripted([dim(1)]));
    assert_eq!(
        (gist(&rig.ask(&["--mode", "remote", "hi"])), rig.sent().len()),
        ("declined privacy".into(), 0)
    );
}

#[test]
fn a_mark_does_not_pass_to_an_endpoint_that_the_file_names_later() {
    let (own, hosted) = (Endpoint::scripted([dim(1)]), Endpoint::scripted([dim(1)]));
    let rig = Rig::new(&format!(
        "remote.base_url = '{}'\nremote.model = 'm'\nremote.on_machine = true",
        own.url()
    ));
    let mut router = rig.start(&["--mode", "remote"]);
    router.ask("dim to 5");
    rig.home
        .write("errand.toml", format!("remote = {{ base_url = '{}', model = 'm' }}", hosted.url()));
    assert_eq!(
        (gist(&router.ask(CARD)), hosted.received().len()),
        ("remote error config_changed".into(), 0)
    );
}

#[test]
fn a_custom_worker_is_off_the_machine_unless_marked() {
    let rig = Rig::new("");
    rig.home.write("errand.toml", rig.read("errand.toml").replace(", on_machine = true", ""));
    assert_eq!(gist(&rig.ask(&[&format!("sure {CARD}")])), "declined privacy");
    assert_eq!(gist(&rig.ask(&["sure"])), "local ok");
    let sent = rig.read("local.jsonl");
    assert!(!sent.contains(CARD) && !sent.contains("diary"), "{sent}");
}
