mod ledger;
mod prompts;
mod simulation;

use std::sync::Arc;

use errand_command::{Call, Command, Tool};
use serde_json::{Value, json};

use crate::{Effect, Proposal};

/// A tool's effect is in its name.
fn proposal(confidence: f64, method: &str, params: Value) -> Proposal {
    thread_local! {
        static TOOLS: std::cell::RefCell<std::collections::HashMap<String, Arc<Tool>>> = Default::default();
    }
    let schema = || json!({"type": "object", "properties": {"unit": {"default": "kg"}}, "additionalProperties": true});
    let tool = TOOLS.with_borrow_mut(|tools| {
        let new = || Arc::new(Tool::new(method, "", schema()));
        Arc::clone(tools.entry(method.to_owned()).or_insert_with(new))
    });
    let effect = |tool: &Tool| match tool.name.split('_').next() {
        Some("get") => Effect::Reads,
        Some("wipe") => Effect::Dangerous,
        _ => Effect::Changes,
    };
    Proposal::new(confidence, &[Command::validate(&tool, params).unwrap()], effect)
}

#[test]
fn calls_agree_only_if_they_would_do_the_same() {
    let own = proposal(1.0, "weigh", json!({"n": 5, "name": "Ann", "unit": "kg"}));
    let table = [
        (json!({"name": "Ann ", "n": 5.0, "note": null}), true),
        (json!({"name": "ann", "n": 5}), false),
        (json!({"name": "Ann", "n": "5"}), false),
        (json!({"name": "Ann", "n": 5, "unit": "g"}), false),
        (json!({"name": "Ann"}), false),
    ];
    for (params, agrees) in table {
        let call = Call::new("weigh", params);
        assert_eq!(own.agrees_with(std::slice::from_ref(&call)), agrees, "{call:?}");
        assert!(!own.agrees_with(&[call.clone(), call]));
    }
    assert!(!own.agrees_with(&[]));

    let texts =
        [("see you", "."), ("明天见", "。"), ("notes", "."), ("my files/.", "."), ("is it", "?")];
    let is_same = texts.map(|(text, end)| {
        let call = Call::new("say", json!({"text": format!("{text}{end}")}));
        proposal(1.0, "say", json!({ "text": text })).agrees_with(&[call])
    });
    assert_eq!(is_same, [true, true, false, false, false]);
}
