//! `agent-route`, with a scripted local worker and a recording endpoint, and then with the real model.

mod bulk;
mod cache;
mod cascade;
mod config;
mod confirmed;
mod fast;
mod lessons;
#[cfg(feature = "local")]
mod model;
mod privacy;
mod proof;
mod replay;
mod scenes;
#[cfg(feature = "local")]
mod taught;
#[cfg(feature = "local")]
mod teaching;
mod workers;
mod writing_cases;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Output, Stdio};

use serde_json::{Value, json};

use crate::remote::endpoint::{Endpoint, Reply};
use crate::support::Home;

/// A local worker whose answer depends on the first word of the input. It keeps what it was sent, and when it started.
const WORKER: &str = r#"
echo started >> starts
ok() { printf '{"status":"ok","commands":[{"method":"%s","params":%s}],"confidence":%s}\n' "$@"; }
while read -r line; do
  printf '%s\n' "$line" >> local.jsonl
  case "$line" in
    *'"input":"sure'*) ok dim '{"level":30}' 0.9 ;;
    *'"input":"unsure'*) ok dim '{"level":10}' 0.4 ;;
    *'"input":"leftover'*) echo '{"status":"declined","reason":"unsure","cause":"leftover","guess":[{"method":"dim","params":{"level":1}}]}' ;;
    *'"input":"do not'*) echo '{"status":"declined","reason":"no_tool","cause":"prohibition"}' ;;
    *'"input":"slow'*) read -r never; read -r never ;;
    *'"input":"invalid'*) ok dim '{"level":900}' 1 ;;
    *'"input":"control'*) ok errand.set_takeover '{"on":false}' 1 ;;
    *'"input":"fail'*) ok fail '{}' 1 ;;
    *'"input":"ran'*) echo '{"status":"ok","commands":[{"method":"wipe"}],"confidence":1,"results":[{"status":"done"}]}' ;;
    *'"input":"crash'*) exit 7 ;;
    *'"input":"babble'*) echo 'hello there' ;;
    *'"input":"hang'*) read -r never ;;
    *'"commands_only":true'*) echo '{"status":"declined","reason":"no_tool"}' ;;
    *) echo '{"status":"reply","reply":"local words"}' ;;
  esac
done
"#;

/// Most tests are about what happens once a local model may answer.
const ASSUMED: &str = "route.trust = 'assumed'";

fn tools() -> Value {
    json!([
        {"name": "dim", "description": "Dim the lamp.", "permission": "safe", "run": ["echo", "dimmed {level}"],
         "parameters": {"properties": {"level": {"type": "integer", "maximum": 100}}, "required": ["level"]},
         "phrases": ["dim to {level}"]},
        {"name": "diary", "permission": "safe", "private": true, "run": ["echo", "DEAR DIARY"], "phrases": ["open my diary"]},
        {"name": "wallet", "permission": "safe", "run": ["echo", "card 4111 1111 1111 1111"]},
        {"name": "fail", "permission": "safe", "run": ["false"]},
        {"name": "wipe", "permission": "dangerous", "run": ["echo", "wiped"]},
    ])
}

/// A home with [`tools`], the scripted local worker, and perhaps an endpoint.
struct Rig {
    home: Home,
    endpoint: Option<Endpoint>,
}

impl Rig {
    fn new(config: &str) -> Self {
        let home = Home::new();
        home.write("worker.sh", WORKER);
        home.write("tools.json", tools().to_string());
        let worker = "route.local_worker = { command = ['sh', 'worker.sh'], on_machine = true }";
        home.write(
            "errand.toml",
            format!("tools = ['tools.json']\n{worker}\nremote.retries = 0\n{ASSUMED}\n{config}"),
        );
        Self { home, endpoint: None }
    }

    /// With an endpoint that gives these replies in turn.
    fn with_remote(config: &str, replies: impl IntoIterator<Item = Reply>) -> Self {
        Self { endpoint: Some(Endpoint::scripted(replies)), ..Self::new(config) }
    }

    /// With the default trust, which must be earned.
    fn unproven(self) -> Self {
        self.home.write("errand.toml", self.read("errand.toml").replace(ASSUMED, ""));
        self
    }

    fn process(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = self.home.process("agent-route");
        command.args(arguments).envs(self.endpoint.iter().flat_map(Endpoint::variables));
        command
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.pipe(arguments, "")
    }

    fn pipe(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> Output {
        assert_cmd::Command::from_std(self.process(arguments)).write_stdin(input).output().unwrap()
    }

    #[track_caller]
    fn ask(&self, arguments: &[&str]) -> Value {
        crate::support::line(&self.run(arguments))
    }

    #[track_caller]
    fn ask_line(&self, arguments: &[&str], request: &Value) -> Value {
        crate::support::line(&self.pipe(arguments, request.to_string()))
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.home.path().join(name)).unwrap_or_default()
    }

    /// The body of every request that left, as text.
    fn sent(&self) -> Vec<String> {
        self.endpoint
            .iter()
            .flat_map(Endpoint::received)
            .map(|request| request.body.to_string())
            .collect()
    }

    fn start(&self, arguments: &[&str]) -> CoProcess {
        let mut child =
            self.process(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        CoProcess { output: BufReader::new(child.stdout.take().unwrap()), child }
    }
}

struct CoProcess {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl CoProcess {
    fn ask(&mut self, request: &str) -> Value {
        writeln!(self.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

impl Drop for CoProcess {
    fn drop(&mut self) {
        self.child.wait().unwrap();
    }
}

/// A decision in a few words: its tier, its status, and its reason or error code.
fn gist(decision: &Value) -> String {
    let parts =
        [&decision["tier"], &decision["status"], &decision["reason"], &decision["error"]["code"]];
    parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

fn gists(output: &Output) -> Vec<String> {
    crate::support::lines(output).iter().map(gist).collect()
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn dim(level: u32) -> Reply {
    Reply::call("dim", json!({ "level": level }))
}
