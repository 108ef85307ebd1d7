//! Requests with no quotes.

use serde_json::json;

use super::{route, seen, setup};
use crate::remote::endpoint::{Endpoint, Reply};
use crate::support::{Home, line};

#[test]
fn words_make_one_request_whatever_they_begin_with() {
    let setup = setup(&[]);
    let table = [
        ("kill port 8080", "kill port 8080"),
        ("--json kill port 8080 --explain --scene hall", "kill port 8080"),
        ("list my tools", "list my tools"),
        ("tools in the shed", "tools in the shed"),
        ("help me find report.pdf", "help me find report.pdf"),
        ("teach me to cook", "teach me to cook"),
        ("replay the last song", "replay the last song"),
        ("memory usage of chrome", "memory usage of chrome"),
        ("--run memory usage", "memory usage"),
        ("what", "what"),
        ("cat notes.txt", "cat notes.txt"),
        ("reply to Ann", "reply to Ann"),
        ("--run doctr", "doctr"),
        ("set it to -5", "set it to -5"),
        ("-5 plus 3 - 1", "-5 plus 3 - 1"),
        ("run ls -la", "run ls -la"),
        ("what does df -h show", "what does df -h show"),
        ("git push --force", "git push --force"),
        ("-- tools --json", "tools --json"),
        ("install it -- --yes please", "install it --yes please"),
    ];
    for (typed, input) in table {
        let (_, stdout, stderr) = route(&setup, typed);
        assert!(
            stdout.contains(&format!("\"input\":{}", json!(input))),
            "{typed}: {stdout}{stderr}"
        );
    }
}

#[test]
fn what_was_quoted_for_the_shell_stays_one_value() {
    let decision = line(&setup(&[]).route(&["say", "good  morning"], ""));
    assert_eq!(decision["input"], "say \"good  morning\"");
    assert_eq!(decision["commands"][0]["params"], json!({"text": "good  morning"}));
}

#[test]
fn a_slip_gets_a_hint_and_is_never_decided() {
    let setup = setup(&[]);
    let table = [
        ("doctr", "`agent-route doctor`"),
        ("confg set scene hall", "`agent-route config`"),
        ("repaly cases.jsonl", "`agent-route replay`"),
        ("serv --keep-lessons", "`agent-route serve`"),
        ("memory lsit it all", "'list'"),
        ("tools list", "put `--` before it"),
        ("replay a.jsonl b.jsonl", "'b.jsonl'"),
        ("--run say it --dry-rn", "'--dry-run'"),
        ("--run say --dry-run it", "`--dry-run` is in the middle"),
        ("--run say --yes to it", "`--yes` is in the middle"),
        ("hello --bogus", "'--bogus'"),
    ];
    for (typed, hint) in table {
        let (status, stdout, stderr) = route(&setup, typed);
        assert_eq!(
            (status, stdout.as_str(), stderr.contains(hint)),
            (2, "", true),
            "{typed}: {stderr}"
        );
    }
}

#[test]
fn the_other_two_programs_take_words_too() {
    let home = Home::new();
    let endpoint = Endpoint::scripted([Reply::call("current_time", json!({}))]);
    let mut remote = home.command("agent-remote");
    let output = remote.envs(endpoint.variables()).args(["parse", "the", "time"]).output().unwrap();
    assert_eq!(line(&output)["input"], "parse the time");
    if cfg!(feature = "local") {
        let local = |words: &[&str]| home.command("agent-local").args(words).output().unwrap();
        assert_eq!(line(&local(&["what", "time", "is", "it"]))["input"], "what time is it");
        assert!(seen(local(&["stauts"])).2.contains("`agent-local status`"));
    }
}

#[test]
fn a_declined_request_has_status_4_only_if_it_was_to_be_run_or_printed() {
    let setup = setup(&[]);
    let table = [
        ("--run fly away", 4),
        ("--run --raw fly away", 4),
        ("--run --yes maybe that", 4),
        ("--print fly away", 4),
        ("fly away", 0),
        ("--run say it", 0),
        ("--run what model are you", 0),
    ];
    for (typed, status) in table {
        assert_eq!(route(&setup, typed).0, status, "{typed}");
    }
    for flag in ["--run", "--print"] {
        assert_eq!(seen(setup.route(&[flag], "fly away\n")).0, 0);
    }
}
