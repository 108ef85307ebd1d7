//! The published schemas accept what errand reads, and refuse the usual mistakes.

use std::path::{Path, PathBuf};

use errand_command::{Catalogue, Decision, Request};
use serde_json::{Value, json};

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn read(path: &str) -> Value {
    let text = std::fs::read_to_string(repository(path)).unwrap();
    if path.ends_with(".toml") {
        toml::from_str(&text).unwrap()
    } else {
        serde_json::from_str(&text).unwrap()
    }
}

/// Both the schema and the reader must accept each good value and refuse each bad one.
#[track_caller]
fn check(name: &str, good: &[Value], bad: &[Value], reads: impl Fn(&Value) -> bool) {
    let schema = jsonschema::validator_for(&read(&format!("schemas/{name}.schema.json"))).unwrap();
    for (value, is_good) in
        good.iter().map(|value| (value, true)).chain(bad.iter().map(|value| (value, false)))
    {
        assert_eq!(reads(value), is_good, "the reader, on {value}");
        assert_eq!(schema.is_valid(value), is_good, "the schema, on {value}");
    }
}

#[test]
fn catalogues() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let good = [
        json!([]),
        json!({"name": "t"}),
        json!([{"name": "t", "parameters": schema, "run": ["echo", ["-n", "{n}"]], "timeout_s": 0.5}]),
        json!({"$schema": "catalogue.schema.json", "tools": [{"name": "t", "inputSchema": schema, "annotations": {}}]}),
        json!({"Tools": [{"NAME": "t", "input_schema": schema, "Private": true}]}),
        json!([{"type": "function", "function": {"name": "t", "parameters": schema, "strict": true}}]),
        json!([{"type": "function", "Function": {"Name": "t"}, "permission": "safe"}]),
        json!([{"name": "t", "permission": " Needs-Confirm", "phrases": "go", "scenes": "home"}]),
        json!([{"name": "t", "examples": ["go", {"input": "go on", "params": {}}]}]),
        json!([{"name": "t", "description": null, "parameters": null, "permission": null, "run": null, "scenes": null}]),
        json!({"mcp_servers": {"s": {"command": "s", "type": "stdio"}}}),
        json!({"tools": [], "mcpServers": {"s": {"url": "${URL}", "command": null, "overrides": {"t": {"private": true}}}}}),
        read("crates/command/src/builtin.json"),
        read("examples/camera/camera.toml"),
        read("examples/mcp/files.toml"),
        read("examples/mcp/git.toml"),
        read("examples/mcp/time.json"),
        json!({"servers": {"s": {"command": "s", "args": [1], "env": {"PORT": 80}}}}),
        json!({"openapi": "3.1.0", "paths": {"/notes": {"get": {"operationId": "list_notes"}}}}),
        json!([{"name": "t", "parameters": schema, "bind": {"n": 1}, "http": {"url": "${URL}"}}]),
    ];
    let bad = [
        json!({}),
        json!(["t"]),
        json!({"tools": {"name": "t"}}),
        json!([{"description": "nameless"}]),
        json!([{"function": {"description": "nameless"}}]),
        json!([{"function": {"name": "t", "private": "yes"}}]),
        json!([{"name": "t", "permission": "sure"}]),
        json!([{"name": "t", "parameters": "none"}]),
        json!([{"name": "t", "run": "ls -l"}]),
        json!([{"name": "t", "run": []}]),
        json!([{"name": "t", "timeout_s": 0}]),
        json!({"mcpServers": {"s": {"args": []}}}),
        json!({"mcpServers": {"s": {"command": "s", "url": "${URL}"}}}),
    ];
    check("catalogue", &good, &bad, |value| Catalogue::from_value(value, "test").is_ok());
}

#[test]
fn requests() {
    let good = [
        json!({"input": "hi", "expect": []}),
        json!({"id": 7, "input": "hi", "history": [{"status": "reply", "reply": "hello"}], "tools": []}),
        json!({"id": null, "input": "hi", "history": null, "private": null, "so_far": null, "tools": null}),
    ];
    let bad = [
        json!({}),
        json!({"input": null}),
        json!({"id": [], "input": "hi"}),
        json!({"input": "hi", "history": [{}]}),
    ];
    check("request", &good, &bad, |value| Request::from_line(&value.to_string(), 1).is_ok());
}

#[test]
fn decisions() {
    let results = json!([{"method": "t", "status": "done", "output": 1}]);
    let good = [
        json!({"status": "ok", "commands": [{"method": "t"}], "results": results, "note": "kept"}),
        json!(Decision::ok(&[])),
        json!(Request::from_line("{", 1).unwrap_err()),
    ];
    let bad = [
        json!({}),
        json!({"status": "fine"}),
        json!({"status": "ok", "commands": [{"params": {}}]}),
    ];
    check("decision", &good, &bad, |value| {
        serde_json::from_value::<Decision>(value.clone()).is_ok()
    });
}

#[test]
fn plans() {
    let step = json!({"id": "b", "method": "t", "when": {"$from": "1", "above": 2}, "fallback": {"method": "u"}});
    let good = [json!({"version": 1, "goal": "g", "steps": [{"method": "t"}, step]})];
    let bad = [json!({}), json!({"steps": [{}]}), json!({"steps": [{"method": "t", "delay": 1}]})];
    check("plan", &good, &bad, |value| {
        serde_json::from_value::<errand_runtime::Plan>(value.clone()).is_ok()
    });
}

#[test]
fn configs() {
    let nested = json!({"remote": {"prices": {"m": {"input": 1, "output": 2.5}}}, "run": {"validators": [{"run": ["v"]}]}});
    let good = [json!({}), nested, read("examples/camera/errand.toml")];
    let bad = [
        json!({"rout": {}}),
        json!({"route": {"privacy": "lax"}}),
        json!({"local": {"threads": 0}}),
    ];
    check("config", &good, &bad, |value| {
        serde_json::from_value::<errand_config::Settings>(value.clone()).is_ok()
    });
}
