//! errand at a shell prompt.

mod doctor;
#[cfg(feature = "local")]
mod guide;
mod init;
mod keys;
mod print;
mod raw;
mod words;

use std::process::Output;

use serde_json::{Value, json};

use crate::run::harness::{Setup, tool, with};

/// A local worker that guesses at a sentence that says "maybe", and declines the rest.
const WORKER: &str = r#"
guess='"guess":[{"method":"say","params":{"text":"a b"}}]'
while read -r line; do
  case "$line" in
    *'"input":"maybe'*) echo '{"status":"declined","reason":"unsure","cause":"unexplained","unexplained":["maybe"],'"$guess}" ;;
    *'"input":"never'*) echo '{"status":"declined","reason":"no_tool","cause":"prohibition",'"$guess}" ;;
    *) echo '{"status":"declined","reason":"no_tool"}' ;;
  esac
done
"#;

/// A safe tool with one param, `text`, that the phrase "NAME {text}" calls.
fn text_tool(name: &str, run: Value) -> Value {
    let tool = tool(name, "safe", json!({"text": {"type": "string"}}), run);
    with(tool, "phrases", json!([format!("{name} {{text}}")]))
}

/// A home with these tools, `say`, and no real model.
fn setup(tools: &[Value]) -> Setup {
    // fish has a `printf` of its own, which does not know `--`.
    let say = text_tool("say", json!(["env", "printf", "--", "[%s]", "{text}"]));
    let setup = Setup::new([tools, &[say]].concat().into());
    let worker = setup.home.write("worker.sh", WORKER);
    setup.configure(&format!(
        "route.local_worker = {{ command = ['sh', {worker:?}], on_machine = true }}"
    ));
    setup
}

/// The exit status, stdout and stderr.
fn seen(output: Output) -> (i32, String, String) {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code().unwrap(), text(&output.stdout), text(&output.stderr))
}

/// Runs `agent-route` with the words of a line.
fn route(setup: &Setup, line: &str) -> (i32, String, String) {
    seen(setup.route(&line.split(' ').collect::<Vec<_>>(), ""))
}
