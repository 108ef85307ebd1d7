//! What a person's word, and a request's context, may teach.

use serde_json::{Value, json};

use super::{Rig, gist};
use crate::remote::endpoint::Reply;
use crate::support::lines;

fn with_tools(rig: Rig) -> Rig {
    let text = json!({"type": "string"});
    let tools = json!([
        {"name": "extract", "description": "Extract an archive.",
         "parameters": {"properties": {"archive": text, "level": {"type": "integer"}, "keep": {"type": "boolean"}}}},
        {"name": "kill_port", "phrases": ["kill [process] {port}"], "parameters": {"properties": {"port": {"type": "integer"}}}},
        {"name": "orders", "description": "List orders.",
         "parameters": {"properties": {"account": text, "status": {"enum": ["open", "shipped"]}}}},
    ]);
    rig.home.write("tools.json", tools.to_string());
    rig
}

#[test]
fn a_confirmed_wording_serves_other_values_in_the_next_process() {
    let rig = with_tools(Rig::new(""));
    rig.ask(&[
        "lessons",
        "add",
        "Please untar a.tgz, 2 deep",
        "extract",
        "archive=a.tgz",
        "level=2",
        "keep=true",
    ]);
    let params =
        |input| rig.ask(&["--tiers", "cache,template", input])["commands"][0]["params"].clone();
    assert_eq!(
        params("untar logs/b.tar, five deep, thanks"),
        json!({"archive": "logs/b.tar", "level": 5, "keep": true})
    );
    for other in [
        "don't untar b.tar, 2 deep",
        "untar b.tar, 2 deep?",
        "untar nothing, 2 deep",
        "untar b.tar",
    ] {
        assert_eq!(params(other), Value::Null, "{other}");
    }
    rig.ask(&["lessons", "forget", "--all"]);
    assert_eq!(params("untar b.tar, 5 deep"), Value::Null);
}

#[test]
fn in_a_conversation_a_wording_serves_unless_it_points_back_outside_its_message() {
    let rig = Rig::new("");
    let text = json!({"type": "string"});
    let tools = json!([{"name": "send", "parameters": {"properties": {"to": text, "body": text}}}]);
    rig.home.write("tools.json", tools.to_string());
    rig.ask(&[
        "lessons",
        "add",
        "ping Bo that lunch is ready",
        "send",
        "to=Bo",
        "body=lunch is ready",
    ]);
    let history = json!([{"input": "hello", "status": "reply", "reply": "Hi."}]);
    for (input, status) in [("ping Ana that it is here", "ok"), ("ping Ana that again", "declined")]
    {
        let request = json!({"input": input, "history": history});
        assert_eq!(rig.ask_line(&["--tiers", "template"], &request)["status"], status, "{input}");
    }
}

#[test]
fn a_taught_no_command_holds_in_every_tier() {
    let rig = with_tools(Rig::with_remote("", [Reply::call("kill_port", json!({"port": 4242}))]));
    rig.ask(&["lessons", "add", "kill process 4242", "--no-tool"]);
    for flags in [&[][..], &["--no-cache"], &["--tiers", "template"], &["--tiers", "local,remote"]]
    {
        assert_eq!(
            gist(&rig.ask(&[flags, &["Kill process 4242!"]].concat())),
            "cache declined no_tool"
        );
    }
    assert_eq!(gist(&rig.ask(&["kill process 80"])), "template ok");
}

#[test]
fn a_value_that_the_sentence_does_not_state_is_not_learnt_from_a_request_with_context() {
    let reply = Reply::call("orders", json!({"account": "C-7731", "status": "open"}));
    let rig =
        with_tools(Rig::with_remote("route.keep_lessons = true\nroute.mode = 'remote'", [reply]));
    let history = json!([{"input": "hello", "status": "reply", "reply": "Hi."}]);
    for request in [
        json!({"input": "show my orders", "system": "The customer is C-7731."}),
        json!({"input": "list my orders", "system": "The customer is c 7731, with a dash."}),
        json!({"input": "find my orders", "history": history}),
        json!({"input": "show pending orders of C-7731", "system": "Be brief."}),
    ] {
        assert_eq!(gist(&rig.ask_line(&[], &request)), "remote ok");
    }
    let kept: Vec<Value> = lines(&rig.run(&["lessons", "export"]))
        .into_iter()
        .map(|mut one| one["input"].take())
        .collect();
    assert_eq!(kept, ["show pending orders of C-7731"]);
}

#[test]
fn nor_does_the_cache_keep_such_a_value() {
    let rig = Rig::new("");
    for input in ["sure, as usual", "sure, to 30"] {
        let request = json!({"input": input, "system": "The customer likes it at half of 60."});
        assert_eq!(rig.ask_line(&["--run"], &request)["results"][0]["status"], "done");
    }
    assert_eq!(rig.ask(&["cache"])["input"], "sure, to 30");
}

#[test]
fn a_follow_up_is_as_private_as_the_turn_before_it() {
    let rig = Rig::new("");
    let last = json!({"input": "dim to 5 for card 4111 1111 1111 1111", "status": "ok",
        "commands": [{"method": "dim", "params": {"level": 5}}]});
    let decision = rig.ask_line(&[], &json!({"input": "no, I meant 50", "history": [last]}));
    assert_eq!((gist(&decision).as_str(), &decision["private"]), ("fast ok", &json!(true)));
}

#[test]
fn a_phrase_that_fails_the_review_names_the_rule() {
    let decision = Rig::new("").ask(&["--tiers", "template", "--explain", "dim to 5?"]);
    assert_eq!(
        (gist(&decision).as_str(), &decision["rule"]),
        ("template declined no_tool", &json!("question"))
    );
    assert!(decision["explain"][0]["why"].as_str().unwrap().contains("the rule `question`"));
}
