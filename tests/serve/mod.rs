//! `agent-route serve`, on loopback.

mod chat;
mod clients;
mod guards;
mod lines;
mod load;
mod passing;
mod plain;
mod protocols;
mod provider;
mod secrets;
mod spending;
mod trust;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{ChildStderr, Command, Stdio};

use serde_json::{Value, json};

use crate::remote::endpoint::{Endpoint, Reply};
use crate::run::harness::{wait_until, with};
use crate::run::published_servers::Running;
use crate::support::Home;

pub const CHAT: &str = "/v1/chat/completions";
pub const RESPONSES: &str = "/v1/responses";
pub const MESSAGES: &str = "/v1/messages";
const PROTOCOLS: [&str; 3] = [CHAT, RESPONSES, MESSAGES];

/// A local worker whose answer depends on the input's first word. `wait` lasts until there is a file `go`.
const WORKER: &str = r#"
dim='{"method":"dim","params":{"level":30}}'
ok() { printf '{"status":"ok","commands":[%s],"confidence":%s}\n' "$@"; }
while read -r line; do
  printf '%s\n' "$line" >> local.jsonl
  input=${line#*\"input\":\"}
  case "$input" in
    sure*) ok "$dim" 0.99 ;;
    twice*) ok "$dim,$dim" 0.99 ;;
    unsure*) ok "$dim" 0.1 ;;
    wait*) until [ -e go ]; do sleep 0.01; done; ok "$dim" 0.99 ;;
    *) echo '{"status":"declined","reason":"no_tool"}' ;;
  esac
done
"#;
pub const SCRIPTED: &str =
    "route.local_worker = { command = ['sh', 'worker.sh'], on_machine = true }";
const TRUSTED: &str = "route.trust = 'assumed'";

fn level() -> Value {
    json!({"type": "object", "properties": {"level": {"type": "integer"}}, "required": ["level"]})
}

/// The server's own tools.
fn catalogue() -> Value {
    json!([
        {"name": "dim", "permission": "safe", "parameters": level(), "phrases": ["dim to {level}"],
         "run": ["echo", "dimmed {level}"]},
        {"name": "wipe", "phrases": ["wipe"], "run": ["touch", "wiped"]},
        {"name": "surroundings", "permission": "safe", "phrases": ["surroundings"], "run": ["env"]},
        {"name": "linger", "permission": "safe", "phrases": ["linger"],
         "run": ["sh", "-c", "echo $$ > lingering; sleep 600"]},
        {"name": "diary", "permission": "safe", "private": true, "phrases": ["diary"], "run": ["echo", "DEAR"]},
    ])
}

/// A client's tools.
pub fn functions() -> Value {
    let dim = json!({"name": "dim", "description": "Dim the lamp.", "parameters": level()});
    let ring = json!({"name": "ring", "description": "Ring the bell."});
    json!([{"type": "function", "function": dim}, {"type": "function", "function": ring}])
}

pub fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

pub fn asking(text: &str) -> Value {
    json!({"model": "gpt-4o", "messages": [user(text)], "tools": functions()})
}

/// The same request, in the protocol of this path.
fn asking_in(path: &str, text: &str) -> Value {
    let functions = functions();
    let functions = functions.as_array().unwrap().iter().map(|tool| tool["function"].clone());
    let tool = |mut tool: Value| match path {
        RESPONSES => with(tool, "type", "function".into()),
        _ => {
            let schema = tool.as_object_mut().unwrap().remove("parameters");
            with(
                tool,
                "input_schema",
                schema.unwrap_or(json!({"type": "object", "properties": {}})),
            )
        }
    };
    let tools: Value = functions.map(tool).collect();
    match path {
        RESPONSES => json!({"model": "gpt-4o", "input": text, "tools": tools}),
        MESSAGES => {
            json!({"model": "claude", "max_tokens": 9, "messages": [user(text)], "tools": tools})
        }
        _ => asking(text),
    }
}

/// A stream with these deltas, and then this reason for ending.
fn stream_of(deltas: &[Value], ending: Option<&str>) -> Reply {
    let event = |delta: &Value, ending: Option<&str>| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": ending});
        let chunk = json!({"id": "r", "object": "chat.completion.chunk", "created": 1, "model": "mock", "choices": [choice]});
        format!("data: {chunk}\n\n")
    };
    let mut body: String = deltas.iter().map(|delta| event(delta, None)).collect();
    body.extend(ending.map(|ending| event(&json!({}), Some(ending)) + "data: [DONE]\n\n"));
    Reply::raw(200, body)
}

/// A server that is yet to start.
pub struct Plan {
    pub home: Home,
    command: Command,
}

pub struct Server {
    pub process: Running,
    messages: BufReader<ChildStderr>,
    pub address: String,
    pub home: Home,
}

impl Plan {
    /// With [`catalogue`] and the scripted worker, which need not earn its trust.
    pub fn new(config: &str) -> Self {
        Self::with_real_model(&format!("{SCRIPTED}\n{TRUSTED}\n{config}"))
    }

    pub fn with_real_model(config: &str) -> Self {
        let home = Home::new();
        home.write("worker.sh", WORKER);
        home.write("tools.json", catalogue().to_string());
        home.write("errand.toml", format!("tools = ['tools.json']\n{config}"));
        let mut command = home.process("agent-route");
        command.args(["serve", "--listen", "127.0.0.1:0"]);
        Self { home, command }
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.command.args(flags);
        self
    }

    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn hosted(mut self, endpoint: &Endpoint) -> Self {
        self.command.envs(endpoint.variables());
        self
    }

    pub fn start(mut self) -> Server {
        let mut process = Running(self.command.stderr(Stdio::piped()).spawn().unwrap());
        let messages = BufReader::new(process.0.stderr.take().unwrap());
        let mut server = Server { process, messages, address: String::new(), home: self.home };
        server.address = server.says("listening on http://");
        server
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    head: String,
    pub text: String,
}

impl Answer {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut whole = String::new();
        stream.read_to_string(&mut whole).unwrap();
        let (head, text) = whole.split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.into(), text: text.into() }
    }

    pub fn header(&self, name: &str) -> &str {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(known, _)| *known == name).map_or("", |(_, value)| value)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub fn chunks(&self) -> Vec<Value> {
        let data = self.text.lines().filter_map(|line| line.strip_prefix("data: "));
        data.filter_map(|data| serde_json::from_str(data).ok()).collect()
    }

    /// The status, and the error's code or else the tier.
    pub fn gist(&self) -> String {
        let body: Value = serde_json::from_str(&self.text).unwrap_or_default();
        let word = body["error"]["code"].as_str().unwrap_or(self.header("x-errand-tier"));
        format!("{} {word}", self.status).trim().to_owned()
    }
}

impl Server {
    /// Waits for a line on stderr that starts so, and gives the rest of it.
    pub fn says(&mut self, start: &str) -> String {
        let mut earlier = String::new();
        for line in self.messages.by_ref().lines().map(Result::unwrap) {
            match line.strip_prefix(start) {
                Some(rest) => return rest.to_owned(),
                None => earlier += &line,
            }
        }
        panic!("the server ended after: {earlier}");
    }

    pub fn connect(&self) -> TcpStream {
        TcpStream::connect(&self.address).unwrap()
    }

    /// Sends a request in HTTP/1.0, whose reply is never chunked and ends with the connection.
    pub fn send(&self, target: &str, headers: &[&str], body: impl AsRef<[u8]>) -> TcpStream {
        let body = body.as_ref();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let head = format!("{target} HTTP/1.0\r\n{headers}content-length: {}\r\n\r\n", body.len());
        let mut stream = self.connect();
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream
    }

    pub fn get(&self, path: &str, headers: &[&str]) -> Answer {
        Answer::read(self.send(&format!("GET {path}"), headers, ""))
    }

    pub fn begin(&self, path: &str, body: impl ToString) -> TcpStream {
        self.send(&format!("POST {path}"), &[], body.to_string())
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Answer {
        Answer::read(self.begin(path, body))
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.home.path().join(name)).unwrap_or_default()
    }

    /// The requests that the scripted worker has read.
    pub fn asked_locally(&self) -> Vec<Value> {
        self.read("local.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn wait_for_metric(&self, line: &str) {
        wait_until(|| self.get("/metrics", &[]).text.lines().any(|known| known == line));
    }
}
