use serde_json::{Value, json};

use super::{Rig, dim, stderr};
use crate::remote::endpoint::Reply;
use crate::support::{Home, lines, repository};

fn case(input: &str, level: u32) -> String {
    json!({"input": input, "expect": [{"method": "dim", "params": {"level": [level]}}]}).to_string()
        + "\n"
}

#[test]
fn it_shows_each_miss_and_the_figures_of_each_tier_and_cut_with_no_cache() {
    let rig = Rig::with_remote("", [dim(70)]);
    rig.ask(&["--run", "sure"]);
    rig.home.write(
        "cases",
        [case("dim to 5", 5), case("sure", 30), case("unsure", 70), case("chatter", 1)].concat(),
    );
    let output = rig.run(&["replay", "cases", "--fit-cut", "0.9"]);
    let [miss, report]: [Value; 2] = lines(&output).try_into().unwrap();
    assert_eq!(
        (&miss["input"], &miss["got"]["commands"][0]["params"]),
        (&json!("chatter"), &json!({"level": 70}))
    );
    assert_eq!((&report["accuracy"], output.status.code()), (&json!(0.75), Some(0)));
    let tiers = report["tiers"].as_object().unwrap();
    let figures: Vec<_> =
        tiers.iter().map(|(tier, one)| json!([tier, one["share"], one["accuracy"]])).collect();
    assert_eq!(
        json!(figures),
        json!([["template", 0.25, 1.0], ["local", 0.25, 1.0], ["remote", 0.5, 0.5]])
    );
    assert_eq!(report["params"], json!({"dim.level": {"cases": 4, "right": 3, "accuracy": 0.75}}));
    assert_eq!(
        report["cuts"][0],
        json!({"cut": 0.0, "served": 2, "local_share": 0.5, "precision": 0.5})
    );
    assert_eq!(
        report["fitted_cut"],
        json!({"cut": 0.9, "served": 1, "local_share": 0.25, "precision": 1.0})
    );
    assert_eq!(rig.run(&["replay", "cases", "--min-accuracy", "0.75"]).status.code(), Some(0));
    assert_eq!(rig.run(&["replay", "cases", "--min-accuracy", "0.76"]).status.code(), Some(1));
}

#[test]
fn a_case_that_the_baseline_got_right_must_stay_right() {
    let rig = Rig::new("");
    rig.home.write("cases", case("dim to 5", 5) + &case("unsure", 10));
    assert!(rig.run(&["replay", "cases", "--save-baseline", "base"]).status.success());
    rig.home.write("cases", case("new", 1) + &case("dim to 5", 5) + &case("unsure", 10));
    assert!(rig.run(&["replay", "cases", "--baseline", "base"]).status.success());

    // One case is lost and another won, so the accuracy alone would not show it.
    let saved = rig.read("base");
    let swap = [
        "--tiers",
        "local",
        "--min-confidence",
        "0",
        "--baseline",
        "base",
        "--save-baseline",
        "base",
    ];
    let output = rig.run(&[&["replay", "cases"][..], &swap].concat());
    assert_eq!((output.status.code(), &lines(&output)[1]["regression"]), (Some(1), &json!(true)));
    assert_eq!(rig.read("base"), saved);
    assert_eq!(rig.run(&["replay", "cases", "--save-baseline", "cases"]).status.code(), Some(2));
}

#[test]
fn text_compares_exactly_unless_asked_otherwise() {
    let rig = Rig::new("");
    let tools = json!([{"name": "go", "parameters": {"properties": {"to": {}}}, "phrases": ["go to {to}"]}]);
    let case = json!({"input": "go to new-york", "tools": tools, "expect": [{"method": "go", "params": {"to": ["New York"]}}]});
    let right = |flags: &[&str]| {
        lines(&rig.pipe(&[&["replay", "-"], flags].concat(), case.to_string())).pop().unwrap()["right"].clone()
    };
    assert_eq!([right(&[]), right(&["--loose"])], [0, 1]);
}

#[test]
fn a_bad_case_stops_the_run_before_any_is_decided() {
    let rig = Rig::new("");
    for bad in [
        "plain text",
        r#"{"input": "x"}"#,
        r#"{"input": "x", "expect": [{"method": "a", "params": {"n": 1}}]}"#,
    ] {
        let output = rig.pipe(&["replay", "-"], case("sure", 30) + bad);
        assert_eq!(
            (output.status.code(), stderr(&output).contains("line 2")),
            (Some(2), true),
            "{}",
            stderr(&output)
        );
    }
    assert_eq!(rig.read("starts"), "");
}

#[test]
fn the_camera_examples_phrases_serve_their_cases_and_no_others() {
    let home = Home::new();
    let mut replay = home.process("agent-route");
    replay.current_dir(repository("examples/camera"));
    let output = replay
        .args(["--config", "errand.toml", "replay", "cases.jsonl", "--tiers", "fast,template"])
        .output()
        .unwrap();
    let report = lines(&output).pop().unwrap();
    assert_eq!(
        (&report["wrong_actions"], &report["tiers"]["template"]["right"]),
        (&json!(0), &json!(15))
    );
}

#[test]
fn cases_that_name_unknown_tools_get_one_warning() {
    let rig = Rig::new("");
    let cases = case("dim to 5", 5) + &case("dim to 6", 6).replace("\"dim\"", "\"dimm\"").repeat(2);
    let warning = stderr(&rig.pipe(&["replay", "-"], cases));
    assert!(
        warning.contains("not in the catalogue: `dimm` (2; did you mean `dim`?)."),
        "{warning}"
    );
    assert_eq!(stderr(&rig.pipe(&["replay", "-"], case("dim to 5", 5))), "");
}

#[test]
fn cases_are_scored_against_the_tools_that_a_client_sent() {
    let rig = Rig::with_remote("", [Reply::call("wave", json!({}))]);
    let tools = json!([{"name": "wave", "phrases": ["wave at them"]}]);
    rig.ask_line(&["--keep-lessons"], &json!({"input": "greet them", "tools": tools}));
    let set = lines(&rig.run(&["lessons", "export"]))[0]["set"].clone();
    let case = json!({"input": "wave at them", "expect": [{"method": "wave"}]}).to_string();
    let output = rig.pipe(&["replay", "-", "--set", set.as_str().unwrap()], case.clone());
    assert_eq!(stderr(&output), "");
    assert_eq!(lines(&output)[0]["tiers"]["template"]["right"], 1);
    assert_eq!(rig.pipe(&["replay", "-", "--set", "none"], case).status.code(), Some(2));
}
