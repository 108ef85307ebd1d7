//! agent-local, through the built binary and with the real model.

mod corpus;
mod deciding;
mod hub;
mod meaning;
mod models;
mod replies;
mod stream;
mod teaching;

use serde_json::{Value, json};

use crate::support::{Home, lines, repository};

/// agent-local with a small catalogue: a lamp, notes and a door.
fn with_lamp(home: &Home) -> assert_cmd::Command {
    let mut command = home.command("agent-local");
    command.arg("--tools").arg(repository("fixtures/local/tools.json"));
    command
}

/// A Wednesday morning.
const NOW: &str = "2026-05-13T09:30:00+08:00";

/// A sentence or a request line, with the clock pinned.
fn pinned(request: impl ToString) -> String {
    let text = request.to_string();
    let mut line =
        serde_json::from_str(&text).ok().filter(Value::is_object).unwrap_or(json!({"input": text}));
    line["now"] = NOW.into();
    line.to_string()
}

/// The decision for each request, all from one process.
#[track_caller]
fn decide<const N: usize>(
    command: &mut assert_cmd::Command,
    requests: [impl ToString; N],
) -> [Value; N] {
    let output = command.write_stdin(requests.map(pinned).join("\n")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    lines(&output).try_into().unwrap_or_else(|lines| panic!("not {N} lines: {lines:?}\n{stderr}"))
}

fn methods(decision: &Value) -> Vec<&str> {
    decision["commands"]
        .as_array()
        .unwrap()
        .iter()
        .map(|command| command["method"].as_str().unwrap())
        .collect()
}

/// A home with a one-tool catalogue, and a folder `models` that has only the real sentence encoder.
fn home_with_only_the_encoder() -> Home {
    let home = Home::new();
    home.write("tools.json", r#"[{"name": "lock"}]"#);
    home.command("agent-local").arg("pull").assert().success();
    let shared = errand_config::Folders::from_environment().models;
    std::fs::create_dir(home.path().join("models")).unwrap();
    for entry in std::fs::read_dir(shared).unwrap().flatten() {
        if entry.file_name().to_string_lossy().starts_with("sentence-transformers") {
            std::os::unix::fs::symlink(
                entry.path(),
                home.path().join("models").join(entry.file_name()),
            )
            .unwrap();
        }
    }
    home
}
