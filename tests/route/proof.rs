//! Earned trust in the cascade. The statistics have their own tests.

use serde_json::{Value, json};

use super::{Rig, dim, gist, gists};
use crate::remote::endpoint::Reply;

/// The worker gives `dim 30` for each, at 0.9.
fn sure(number: usize) -> String {
    format!("sure {number}")
}

/// The tiers that answer these requests, each asked once the one before is answered.
fn tiers(rig: &Rig, arguments: &[&str], requests: impl Iterator<Item = String>) -> Vec<Value> {
    let mut router = rig.start(arguments);
    requests.map(|request| router.ask(&request)["tier"].take()).collect()
}

fn local_count(tiers: &[Value]) -> usize {
    tiers.iter().filter(|tier| *tier == "local").count()
}

#[test]
fn a_model_that_agrees_takes_over_is_audited_and_stays_proved_in_the_next_process() {
    let rig = Rig::with_remote("", [dim(30)]).unproven();
    assert_eq!(local_count(&tiers(&rig, &[], (0..50).map(sure))), 0);
    tiers(&rig, &[], (50..300).map(sure));
    let before = rig.sent().len();
    let served = local_count(&tiers(&rig, &[], (0..200).map(sure)));
    assert!((100..200).contains(&served), "{served}");
    assert_eq!(rig.sent().len() - before, 200 - served);

    assert_eq!(local_count(&tiers(&rig, &["--shadow"], (0..20).map(sure))), 0);
    let history = json!([{"input": "hello", "status": "reply", "reply": "Hi."}]);
    for other in [json!({"system": "Never dim the lamp."}), json!({"history": history})] {
        let mut request = other;
        request["input"] = "sure".into();
        assert_eq!(rig.ask_line(&[], &request)["tier"], "remote");
    }
}

#[test]
fn a_model_that_disagrees_never_answers() {
    let rig = Rig::with_remote("", [dim(31)]).unproven();
    assert_eq!(local_count(&tiers(&rig, &[], (0..200).map(sure))), 0);
}

#[test]
fn an_unproven_command_is_only_a_guess_when_the_hosted_model_is_down() {
    let rig = Rig::with_remote("", [Reply::error(500, "down", "down")]).unproven();
    let decision = rig.ask(&["--run", "sure"]);
    assert_eq!(
        (gist(&decision).as_str(), &decision["cause"]),
        ("local declined unsure", &json!("unproven"))
    );
    assert_eq!(decision["guess"][0]["method"], "dim");
    assert_eq!(decision["remote_error"]["code"], "server_error");
}

#[test]
fn a_shadow_check_that_hangs_delays_no_answer() {
    let rig = Rig::with_remote("", [dim(30)]).unproven();
    assert_eq!(gists(&rig.pipe(&[], "hang\nsure\n")), ["remote ok", "remote ok"]);
}

#[test]
fn what_needs_no_proof() {
    let rig = Rig::with_remote("", [dim(70)]).unproven();
    let private = json!({"input": "sure", "private": true});
    let table = [
        ("", json!({"input": "sure"}), "remote ok"),
        ("", json!({"input": "dim to 5", "system": "Be brief."}), "template ok"),
        ("--shadow", json!({"input": "dim to 5"}), "remote ok"),
        ("--mode local", json!({"input": "sure"}), "local ok"),
        ("--trust assumed", json!({"input": "sure"}), "local ok"),
        ("--min-confidence 0.8", json!({"input": "sure"}), "local ok"),
        ("--min-confidence 0.8 --trust earned", json!({"input": "sure"}), "remote ok"),
        ("", private.clone(), "local ok"),
        ("--shadow", private, "local ok"),
        (
            "",
            json!({"input": "sure", "private": true, "system": "Never dim."}),
            "local declined privacy",
        ),
    ];
    for (flags, request, expected) in table {
        let arguments: Vec<_> = flags.split_whitespace().collect();
        assert_eq!(gist(&rig.ask_line(&arguments, &request)), expected, "{flags} {request}");
    }
}

#[cfg(feature = "local")]
#[test]
fn a_student_that_the_user_names_is_trusted() {
    use super::taught::{VENT, greenhouse};
    let rig = greenhouse(Rig::with_remote("", [Reply::text("hosted words")]).unproven());
    let named = ["--student", "stored", "--tiers", "taught,remote", "open the north vent"];
    assert_eq!(gist(&rig.ask(&named)), "taught ok");
    assert_eq!(gist(&rig.ask(&["--student", "stored", "--shadow", VENT])), "remote reply");
}

#[test]
fn a_correction_under_a_system_prompt_is_left_to_the_hosted_model() {
    let rig = Rig::with_remote("", [Reply::text("Not over 50.")]).unproven();
    let last = json!({"input": "dim to 5", "status": "ok", "commands": [{"method": "dim", "params": {"level": 5}}]});
    let mut request = json!({"input": "no, I meant 90", "history": [last]});
    assert_eq!(gist(&rig.ask_line(&[], &request)), "fast ok");
    request["system"] = "Never dim to over 50.".into();
    assert_eq!(gist(&rig.ask_line(&[], &request)), "remote reply");
}
