//! The MCP client, against a server that misbehaves on request.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::harness::*;
use crate::remote::endpoint::{Endpoint, Reply};
use crate::support::{line, lines, repository};

fn serving(mode: &str, settings: Value) -> Setup {
    let mut server = json!({"command": "python3", "args": [repository("tests/run/unruly_server.py"), mode], "type": "stdio"});
    server.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    Setup::new(json!({"mcpServers": {"s": server}, "tools": [note("note", "safe")]}))
}

fn each(setup: &Setup, flags: &[&str], methods: &[&str]) -> Vec<Value> {
    let input: String = methods.iter().map(|method| decided(&[say(method, "hi")])).collect();
    lines(&setup.route(&[&["exec"], flags].concat(), input))
        .into_iter()
        .map(|mut line| line["results"][0].take())
        .collect()
}

fn starts(setup: &Setup) -> usize {
    setup.read("ids").lines().count()
}

#[test]
fn every_kind_of_result_in_the_oldest_and_newest_revisions() {
    for (mode, expected_starts) in [("old", 1), ("new", 2)] {
        let setup = serving(mode, json!({}));
        let results = each(
            &setup,
            &["--yes"],
            &["s.echo", "s.refuse", "s.structured", "s.picture", "s.big", "s.broken"],
        );
        assert_eq!(
            statuses(&json!(results)),
            "done failed done done done failed",
            "{}",
            results[0]
        );
        assert_eq!(
            json!([results[0]["output"], results[1]["output"], results[2]["output"]]),
            json!(["hi", "no such row", {"rows": [1, 2]}])
        );
        assert_eq!(
            (&results[3]["output"][0]["data"], &results[4]["truncated"]),
            (&json!("AAAA"), &json!(true))
        );
        assert_eq!(starts(&setup), expected_starts);
        setup.assert_ended("ids");
    }
}

#[test]
fn a_server_grants_itself_nothing() {
    let table = [
        (json!({}), "denied denied"),
        (json!({"trust_read_only_hints": true}), "denied done"),
        (json!({"permission": "safe"}), "done done"),
        (
            json!({"permission": "safe", "overrides": {"peek": {"permission": "dangerous"}}}),
            "done denied",
        ),
        (json!({"permission": "safe", "overrides": {"echo": {"disabled": true}}}), "failed done"),
        (json!({"permission": "safe", "scenes": ["lab"]}), "denied denied"),
        (json!({"permission": "safe", "disabled": true}), "failed failed"),
    ];
    for (settings, expected) in table {
        assert_eq!(
            statuses(&json!(each(&serving("old", settings.clone()), &[], &["s.echo", "s.peek"]))),
            expected,
            "{settings}"
        );
    }
    let output = serving("old", json!({"privat": true})).route(&["exec"], "");
    assert!(
        output.status.code() == Some(2)
            && String::from_utf8_lossy(&output.stderr).contains("did you mean `private`")
    );
}

#[test]
fn a_hint_that_was_withdrawn_since_the_list_was_cached_does_not_count() {
    let setup = serving("old", json!({"trust_read_only_hints": true}));
    assert_eq!(setup.result(&[], say("s.peek", "x"))["status"], "done");
    setup.home.write("changed", "");
    assert_eq!(setup.result(&[], say("s.peek", "x"))["code"], "server_changed");
    assert_eq!(setup.result(&[], say("s.peek", "x"))["code"], "needs_approval");
}

#[test]
fn tools_are_listed_and_then_the_cheap_tiers_start_no_server() {
    let setup = serving("old", json!({"overrides": {"echo": {"phrases": ["repeat {text}"]}}}));
    let listed = setup.route(&["tools"], "");
    assert!(
        ["s.echo", "s.refuse", "s.endless"]
            .iter()
            .all(|name| String::from_utf8_lossy(&listed.stdout).contains(name))
    );
    assert!(String::from_utf8_lossy(&listed.stderr).contains("s.broken"));
    let decision = line(&setup.route(&["repeat after me"], ""));
    assert_eq!(
        (&decision["tier"], &decision["commands"]),
        (&json!("template"), &json!([say("s.echo", "after me")]))
    );
    assert_eq!(statuses(&json!(each(&setup, &[], &["note", "s.echo"]))), "done denied");
    assert_eq!(starts(&setup), 1);
    assert_eq!(
        line(&setup.route(&["--run", "--yes", "repeat after me"], ""))["results"][0]["output"],
        "after me"
    );
}

#[test]
fn variables_reach_the_server_and_our_keys_do_not() {
    let mut setup =
        serving("old", json!({"env": {"TOKEN": "${OUTER}", "LEVEL": "${UNSET_HERE:-low}"}}));
    assert_holds(
        &setup.result(&["--yes"], say("s.environment", ""))["output"],
        "`OUTER` is not set",
    );
    setup.variables =
        vec![("OUTER", "hush-hush-1".into()), ("ERRAND_API_KEY", "key-of-ours".into())];
    let results = each(&setup, &["--yes"], &["s.environment", "s.die"]);
    let seen = ["TOKEN", "LEVEL", "ERRAND_API_KEY"].map(|name| &results[0]["output"][name]);
    assert_eq!(json!(seen), json!(["hush-hush-1", "low", null]));
    assert_holds(&results[1]["output"], "the database refused ***");
}

const FAULTS: [(&str, &str); 4] = [
    ("hang", "timed out"),
    ("die", "exit status: 1"),
    ("flood", "flooded"),
    ("endless", "over 16 MiB"),
];

#[test]
fn a_fault_in_a_call_costs_one_clear_error() {
    for (fault, cause) in FAULTS {
        let setup = serving("old", json!({"overrides": {"hang": {"timeout_s": 0.5}}}));
        let results = each(&setup, &["--yes"], &[&format!("s.{fault}"), "s.echo"]);
        assert_eq!(statuses(&json!(results)), "failed done");
        assert_holds(&results[0]["output"], "the MCP server `s` failed");
        assert_holds(&results[0]["output"], cause);
        setup.assert_ended("ids");
    }
}

#[test]
fn a_fault_at_the_start_costs_one_start_and_no_other_tool() {
    for (fault, cause) in FAULTS.into_iter().chain([("pages", "1000 pages")]) {
        let setup =
            serving(fault, json!({"startup_timeout_s": if fault == "hang" { 3 } else { 60 }}));
        let results = each(&setup, &["--yes"], &["s.echo", "note", "s.echo"]);
        assert_eq!(
            (statuses(&json!(results)), starts(&setup)),
            ("failed done failed".into(), 1 + usize::from(fault == "hang"))
        );
        assert_holds(&results[0]["output"], cause);
        setup.assert_ended("ids");
    }
    let absent = serving("old", json!({"command": "no-such-program-here"}));
    assert_holds(
        &absent.result(&["--yes"], say("s.echo", ""))["output"],
        "cannot start `no-such-program-here`",
    );
}

#[test]
fn no_server_outlives_errand() {
    for ending in [Signal::SIGINT, Signal::SIGKILL] {
        let setup = serving("old", json!({}));
        let child = setup.start(&["exec", "--yes"], decided(&[say("s.hang", "")]));
        wait_until(|| starts(&setup) == 2);
        signal(&child, ending);
        child.wait_with_output().unwrap();
        setup.assert_ended("ids");
    }
}

#[test]
fn a_server_that_hung_does_not_hold_up_the_next_process() {
    let setup = serving("hang", json!({"startup_timeout_s": 2}));
    setup.configure("route.mode = 'remote'\nroute.remote_worker.command = ['true']");
    let ask = || String::from_utf8(setup.route(&["something for a model"], "").stderr).unwrap();
    assert_holds(&ask().into(), "timed out after 2 s");
    let started = starts(&setup);
    assert_holds(&ask().into(), "timed out a moment ago");
    assert_eq!(starts(&setup), started);
}

#[test]
fn the_cheap_tiers_start_no_server_even_with_no_cached_list() {
    let mut setup = serving("old", json!({}));
    let endpoint = Endpoint::scripted([Reply::text("Hello.")]);
    setup.variables = endpoint.variables().into();
    let tier = |request| line(&setup.route(&["--mode", "remote", request], ""))["tier"].take();
    assert_eq!((tier("which model are you?"), starts(&setup)), (json!("fast"), 0));
    assert_eq!((tier("hello"), starts(&setup)), (json!("remote"), 1));
    assert!(endpoint.received()[0].tool_names().contains(&"s_echo"));
}

#[test]
fn a_server_hears_that_a_call_is_cancelled_at_its_time_limit() {
    let setup = serving("old", json!({"timeout_s": 0.2}));
    assert_eq!(setup.result(&["--yes"], say("s.echo", "take your time"))["code"], "timeout");
    assert_eq!(setup.read("cancelled"), "True\n");
}

#[test]
fn a_list_is_asked_for_again_once_it_is_stale() {
    for (ttl_ms, expected_starts) in [(0, 2), (3_600_000, 1)] {
        let setup = serving("old", json!({"env": {"TTL_MS": ttl_ms}}));
        setup.configure("route.mode = 'remote'\nroute.remote_worker.command = ['true']");
        for request in ["something for a model", "which model are you?", "and more for a model"] {
            setup.route(&[request], "");
        }
        assert_eq!(starts(&setup), expected_starts, "{ttl_ms}");
    }
}

#[test]
fn a_server_that_stays_up_is_asked_again_too() {
    let setup = serving("old", json!({"env": {"TTL_MS": 0}, "trust_read_only_hints": true}));
    let (line, _) = setup.exec(&[], &decided(&[say("s.peek", "change"), say("s.peek", "x")]));
    assert_eq!((&line["results"][1]["code"], starts(&setup)), (&json!("server_changed"), 1));
}

#[test]
fn a_tool_that_a_running_server_adds_can_be_called() {
    for settings in [json!({}), json!({"env": {"TTL_MS": "3600000"}})] {
        let setup = serving("old", settings);
        let calls = decided(&[say("s.echo", "add"), say("s.added", "hi")]);
        let (line, _) = setup.exec(&["--yes"], &calls);
        assert_eq!((statuses(&line["results"]), starts(&setup)), ("done done".into(), 1));
    }
}

#[test]
fn a_list_goes_stale_when_its_server_says_so_or_else_with_time() {
    let is_offered = |setup: &mut Setup| {
        let endpoint = Endpoint::scripted([Reply::text("Hello.")]);
        setup.variables = endpoint.variables().into();
        setup.route(&["--mode", "remote", "hello"], "");
        endpoint.received()[0].tool_names().contains(&"s_added")
    };
    let mut told = serving("old", json!({}));
    told.exec(&["--yes"], &decided(&[say("s.echo", "add and tell"), say("note", "later")]));
    assert!(is_offered(&mut told));

    let mut silent = serving("old", json!({}));
    silent.result(&["--yes"], say("s.echo", "add"));
    assert!(!is_offered(&mut silent));
    let file =
        silent.home.path().join("cache/mcp").read_dir().unwrap().next().unwrap().unwrap().path();
    let mut list: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let an_hour_earlier = list["stale_at_ms"].as_i64().unwrap() - 3_600_000;
    list["stale_at_ms"] = an_hour_earlier.into();
    std::fs::write(file, list.to_string()).unwrap();
    assert!(is_offered(&mut silent));
}

#[test]
fn overrides_bind_params_and_give_examples() {
    let overrides = json!({
        "echo": {"bind": {"text": "~/notes"}, "expand_home": "text", "examples": ["say it again"]},
        "peek": {"examples": [{"input": "peek", "params": {"txet": "x"}}]},
    });
    let mut setup = serving("old", json!({"permission": "safe", "overrides": overrides}));
    let home = std::env::home_dir().unwrap();
    let result = setup.result(&[], call("s.echo", json!({})));
    assert_eq!(result["output"], home.join("notes").to_str().unwrap());
    assert_eq!(setup.result(&[], say("s.echo", "other"))["code"], "invalid_params");

    let endpoint = Endpoint::scripted([Reply::text("Hello.")]);
    setup.variables = endpoint.variables().into();
    let output = setup.route(&["--mode", "remote", "hello"], "");
    assert_holds(&String::from_utf8_lossy(&output.stderr).into(), "`s.peek`, field `examples`");
    let sent = &endpoint.received()[0];
    assert!(sent.tool_names().contains(&"s_echo") && !sent.tool_names().contains(&"s_peek"));
}
