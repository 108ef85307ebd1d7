use serde_json::json;

use super::{Rig, dim, gist, gists};
use crate::remote::endpoint::Reply;
use crate::support::lines;

const EACH_KIND: &str = "which model are you\ndim to five\nsure\nunsure\nchatter\n";

#[test]
fn each_mode_uses_its_models_and_all_use_the_cheap_tiers() {
    let table = [
        ("auto", ["local ok", "remote ok", "remote ok"], 2),
        ("local", ["local ok", "local declined unsure", "local reply"], 0),
        ("remote", ["remote ok", "remote ok", "remote ok"], 3),
    ];
    for (mode, expected, requests) in table {
        let rig = Rig::with_remote("", [dim(70)]);
        let output = rig.pipe(&["--mode", mode], EACH_KIND);
        assert_eq!(gists(&output), [&["fast reply", "template ok"][..], &expected].concat());
        assert_eq!((output.status.code(), rig.sent().len()), (Some(0), requests));
        assert_eq!(rig.read("starts").lines().count(), usize::from(mode != "remote"));
    }
}

#[test]
fn the_cheap_tiers_start_no_worker_and_tiers_picks_among_them() {
    let rig = Rig::with_remote("", [dim(70)]);
    let output = rig.pipe(&["--tiers", "template,cache"], EACH_KIND);
    let passed = "declined no_tool";
    assert_eq!(gists(&output), [passed, "template ok", passed, passed, passed]);
    assert_eq!((rig.read("starts"), rig.sent().len()), (String::new(), 0));
    assert_eq!(gist(&rig.ask(&["--tiers", "remote", "dim to five"])), "remote ok");
}

#[test]
fn a_command_stands_at_the_cut_and_is_only_a_guess_below_it() {
    let rig = Rig::new("");
    assert_eq!(gist(&rig.ask(&["--min-confidence", "0.4", "unsure"])), "local ok");
    let below = rig.ask(&["--run", "--min-confidence", "0.41", "unsure"]);
    assert_eq!((gist(&below), &below["commands"]), ("local declined unsure".into(), &json!([])));
    assert_eq!(below["guess"], json!([{"method": "dim", "params": {"level": 10}}]));
    assert!(below.get("results").is_none());
}

#[test]
fn prose_is_cut_short_only_when_the_request_will_escalate() {
    let rig = Rig::with_remote("", [Reply::text("remote words")]);
    assert_eq!(rig.ask(&["chatter"])["reply"], "remote words");
    assert_eq!(rig.ask(&["--privacy", "strict", "chatter"])["reply"], "local words");
    assert_eq!(Rig::new("").ask(&["chatter"])["reply"], "local words");
}

#[test]
fn with_the_remote_side_down_a_guess_is_declined_with_the_cause() {
    let rig = Rig::with_remote("", [Reply::error(500, "oops", "broken")]);
    let output = rig.pipe(&[], "unsure\nchatter\n");
    assert_eq!(gists(&output), ["local declined unsure", "remote error server_error"]);
    assert_eq!(lines(&output)[0]["remote_error"]["code"], "server_error");
    assert_eq!(gist(&Rig::new("").ask(&["--mode", "remote", "chatter"])), "error not_configured");
}

#[test]
fn explain_shows_each_tier_and_why_it_passed() {
    let rig = Rig::with_remote("", [dim(70)]);
    assert!(rig.ask(&["unsure"]).get("explain").is_none());
    let steps = rig.ask(&["--explain", "unsure"])["explain"].as_array().unwrap().clone();
    assert_eq!(
        steps.iter().map(|step| &step["tier"]).collect::<Vec<_>>(),
        ["fast", "cache", "template", "local", "remote"]
    );
    assert!(
        steps[3]["why"].as_str().unwrap().contains("0.400 is below the cut")
            && steps[4]["ms"].as_f64() > Some(0.0)
    );
    assert!(
        rig.ask(&["--explain", "dim to 900"])["explain"][2]["why"]
            .as_str()
            .unwrap()
            .contains("maximum of 100")
    );
}

#[test]
fn nothing_is_decided_or_run_after_the_deadline() {
    let rig = Rig::new("");
    let late =
        rig.ask_line(&["--run"], &json!({"input": "dim to 5", "deadline": "2020-01-01T00:00:00Z"}));
    assert_eq!((gist(&late), late.get("results")), ("error deadline_passed".into(), None));
    let soon = std::process::Command::new("date")
        .args(["-u", "-d", "2 seconds", "+%FT%TZ"])
        .output()
        .unwrap()
        .stdout;
    let request = json!({"input": "hang", "deadline": String::from_utf8(soon).unwrap().trim()});
    assert_eq!(gist(&rig.ask_line(&[], &request)), "error deadline_passed");
}

#[test]
fn run_gives_a_remote_model_its_results_and_a_cheaper_tier_none() {
    let rig = Rig::with_remote("", [dim(70), Reply::text("It is dim.")]);
    assert_eq!(rig.ask(&["--run", "sure"])["results"][0]["output"], "dimmed 30");
    let line = rig.ask(&["--run", "chatter"]);
    assert_eq!(
        (&line["results"][0]["output"], &line["reply"]),
        (&json!("dimmed 70"), &json!("It is dim."))
    );
    assert!(rig.sent().len() == 2 && rig.sent()[1].contains("dimmed 70"));
}

#[test]
fn text_streams_through_as_events_under_the_requests_own_id() {
    let piece =
        |text: &str| format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}}]}));
    let end = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";
    let rig = Rig::with_remote("", [Reply::raw(200, piece("Hel") + &piece("lo") + end)]);
    let mut all = lines(&rig.pipe(&["--events"], r#"{"id": "a", "input": "chatter"}"#));
    assert_eq!(all.pop().unwrap()["reply"], "Hello");
    assert!(all.iter().all(|event| event["id"] == "a"));
    assert_eq!(all.iter().filter_map(|event| event["text"].as_str()).collect::<String>(), "Hello");
}

#[test]
fn a_bad_line_costs_only_itself() {
    let deep = format!(r#"{{"input": "x", "a": {}{}}}"#, "[".repeat(99), "]".repeat(99));
    let bad = [
        b"{nope".into(),
        b"caf\xe9".into(),
        deep.into_bytes(),
        vec![b'x'; (1 << 20) + 1],
        br#"{"input":"x","tools":[1]}"#.into(),
    ];
    let output = Rig::new("").pipe(&[], [&bad[..], &[b"sure".into()]].concat().join(&b'\n'));
    let codes = ["bad_request", "bad_encoding", "too_deep", "input_too_large", "bad_tools"]
        .map(|code| format!("error {code}"));
    assert_eq!(
        (gists(&output), output.status.code()),
        ([&codes[..], &["local ok".into()]].concat(), Some(1))
    );
}

#[test]
fn after_two_dashes_a_subcommands_name_is_a_request() {
    assert_eq!(Rig::new("").ask(&["--", "tools"])["input"], "tools");
}

#[test]
fn a_cause_is_kept_through_the_cascade() {
    let alone = Rig::new("");
    let table = [
        ("unsure", "local declined unsure", "low_confidence"),
        ("leftover", "local declined unsure", "leftover"),
        ("do not", "local declined no_tool", "prohibition"),
    ];
    let failing = Rig::with_remote("", [Reply::error(500, "down", "down")]);
    let strict = Rig::with_remote("route.privacy = 'strict'", [dim(1)]);
    for (input, expected, cause) in table {
        for rig in [&alone, &failing] {
            let decision = rig.ask(&[input]);
            assert_eq!((gist(&decision).as_str(), &decision["cause"]), (expected, &json!(cause)));
        }
        assert_eq!(strict.ask(&[input])["cause"], cause);
    }
    assert_eq!(gist(&alone.ask(&["--min-confidence", "0", "leftover"])), "local declined unsure");
}
