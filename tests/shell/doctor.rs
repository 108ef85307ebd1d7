//! What `doctor` says of a weak catalogue.

use serde_json::json;

use super::setup;
use crate::run::harness::{Setup, tool};
use crate::support::lines;

/// The messages of one check. A weakness is a note, so it never fails the run.
fn notes(setup: &Setup, check: &str, files: &[&str]) -> Vec<String> {
    let findings = lines(&setup.route(&[&["doctor"], files].concat(), ""));
    let findings = findings.iter().filter(|finding| finding["check"] == check);
    findings
        .inspect(|finding| assert_eq!(finding["status"], "note"))
        .map(|finding| finding["message"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn assert_notes(notes: &[String], parts: &[&str]) {
    let holds = notes.len() == parts.len()
        && notes.iter().zip(parts).all(|(note, part)| note.contains(part));
    assert!(holds, "{notes:#?}");
}

#[test]
fn tools_that_fit_the_same_sentences_are_named_unless_they_never_meet() {
    let tool = |name, description, scenes: &[&str]| json!({"name": name, "description": description, "scenes": scenes});
    let setup = setup(&[
        tool("delete_note", "Delete a note.", &[]),
        tool("erase_note", "Erase a note.", &[]),
        tool("open_gate", "Open the gate.", &["garden"]),
        tool("gate_open", "Open the gate.", &["garage"]),
        tool("frobnicate", "", &[]),
    ]);
    let parts = ["`delete_note` and `erase_note` fit the same", "`frobnicate` has only its name"];
    assert_notes(&notes(&setup, "tools", &[]), &parts);
}

#[test]
fn params_with_no_unit_or_no_description_are_named() {
    let number = |description| json!({"type": "integer", "description": description});
    let properties = json!({
        "duration": number("How long"),
        "delay": number("How long to wait first, in seconds"),
        "count": number(""),
    });
    let setup = setup(&[tool("ring_bell", "safe", properties, json!(["no-such-bell"]))]);
    let parts = [
        "`ring_bell` has no unit for `duration`, so",
        "`ring_bell` does not describe `count`;",
        "`say` does not describe `text`;",
    ];
    assert_notes(&notes(&setup, "params", &[]), &parts);
    assert_notes(&notes(&setup, "programs", &[]), &["PATH: `no-such-bell`;"]);
}

#[test]
fn a_phrase_that_contradicts_an_example_a_case_or_a_correction_is_named() {
    let setup = setup(&[json!({"name": "greet", "examples": ["say hello", "wave"]})]);
    let cases = [
        json!({"input": "say cheese", "expect": []}),
        json!({"input": "say yes", "expect": [{"method": "say", "params": {"text": ["yes"]}}]}),
    ];
    setup.home.write("cases.jsonl", cases.map(|case| format!("{case}\n")).concat());
    assert!(setup.route(&["lessons", "add", "say goodbye", "greet"], "").status.success());
    let parts = [
        "reads \"say cheese\" as say(text: \"cheese\"), but cases.jsonl:1 expects no command",
        "but an example of `greet` expects greet",
        "but lesson 1 expects greet()",
    ];
    assert_notes(&notes(&setup, "phrases", &["cases.jsonl"]), &parts);
}

#[test]
fn the_starting_catalogue_has_no_weakness() {
    let findings = lines(&super::init::started().route(&["doctor"], ""));
    let checks = ["tools", "params", "phrases"];
    let weak: Vec<_> = findings
        .iter()
        .filter(|finding| checks.iter().any(|check| finding["check"] == *check))
        .collect();
    assert!(weak.is_empty() && findings[0]["status"] == "ok", "{findings:#?}");
}
