//! With the real local model, and the default cut.

use serde_json::json;

use super::{Rig, gist, gists};
use crate::remote::endpoint::{Endpoint, Reply};
use crate::support::{Home, lines, repository};

fn bare() -> Rig {
    Rig { home: Home::new(), endpoint: None }
}

#[test]
fn a_newcomer_with_no_config_sees_a_model_pick_a_tool_and_the_tool_answer() {
    let rig = bare();
    let first = rig.ask(&["--run", "what is 17 times 23?"]);
    assert_eq!(gist(&first), "local ok", "{first}");
    assert!(first["results"][0]["output"].to_string().contains("391"), "{first}");
    assert_eq!(gist(&rig.ask(&["What is 17 times 23"])), "cache ok");

    let found = lines(&rig.run(&["doctor"]));
    assert_eq!(
        json!([found[1]["check"], found[1]["status"], found[2]["check"]]),
        json!(["model", "ok", "kernels"])
    );
}

#[test]
fn what_no_tool_serves_goes_to_the_remote_model() {
    let rig = Rig { endpoint: Some(Endpoint::scripted([Reply::text("Roses are red.")])), ..bare() };
    let requests = "write a short poem about autumn\nwhat is 17 times 23?\n";
    let output = rig.pipe(&["--trust", "assumed"], requests);
    assert_eq!(
        (gists(&output), rig.sent().len()),
        (vec!["remote reply".into(), "local ok".into()], 1)
    );
    // By default the local model has yet to prove itself.
    assert_eq!(gists(&rig.pipe(&[], requests)), ["remote reply", "remote reply"]);
}

#[test]
fn the_model_adds_to_what_the_camera_examples_phrases_serve() {
    let path = |name: &str| repository("examples/camera").join(name).display().to_string();
    let report =
        lines(&bare().run(&["--config", &path("errand.toml"), "replay", &path("cases.jsonl")]))
            .pop()
            .unwrap();
    assert!(
        report["errors"] == 0 && report["tiers"]["local"]["right"].as_u64() >= Some(8),
        "{report}"
    );
}
