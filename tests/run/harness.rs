//! A home with a catalogue, and `agent-route` in a session of its own, away from the developer's terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use serde_json::{Value, json};

use crate::support::Home;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Setup {
    pub home: Home,
    pub variables: Vec<(&'static str, String)>,
}

/// A tool whose params are `properties`, none required.
pub fn tool(name: &str, permission: &str, properties: Value, run: Value) -> Value {
    json!({"name": name, "permission": permission, "parameters": {"type": "object", "properties": properties}, "run": run})
}

/// A tool that adds its `text` to the file `notes`, and prints it.
pub fn note(name: &str, permission: &str) -> Value {
    let run = json!(["sh", "-c", "printf '%s\\n' \"$1\" | tee -a notes", "sh", "{text}"]);
    let mut tool =
        tool(name, permission, json!({"text": {"type": "string", "maxLength": 40}}), run);
    tool["parameters"]["required"] = json!(["text"]);
    tool
}

/// A safe tool with no params that is a line of shell.
pub fn script(name: &str, line: &str) -> Value {
    tool(name, "safe", json!({}), json!(["sh", "-c", line.replace('{', "{{").replace('}', "}}")]))
}

pub fn with(mut object: Value, field: &str, value: Value) -> Value {
    object[field] = value;
    object
}

pub fn call(method: &str, params: Value) -> Value {
    json!({"method": method, "params": params})
}

pub fn say(method: &str, text: &str) -> Value {
    call(method, json!({ "text": text }))
}

pub fn decided(commands: &[Value]) -> String {
    format!("{}\n", json!({"status": "ok", "commands": commands}))
}

/// The statuses in a list of results, with spaces between.
pub fn statuses(results: &Value) -> String {
    let results = results.as_array().unwrap_or_else(|| panic!("no results: {results}"));
    results.iter().map(|result| result["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_holds(value: &Value, part: &str) {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    assert!(text.contains(part), "no `{part}` in: {}", text.chars().take(2000).collect::<String>());
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(child: &Child, signal: nix::sys::signal::Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(child.id() as i32), signal).unwrap();
}

impl Setup {
    pub fn new(catalogue: Value) -> Self {
        let setup = Self { home: Home::new(), variables: Vec::new() };
        setup.home.write("tools.json", catalogue.to_string());
        setup.configure("");
        setup
    }

    pub fn configure(&self, settings: &str) {
        self.home.write("errand.toml", format!("tools = ['tools.json']\n{settings}"));
    }

    /// A file in the home, or nothing if it is not there.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.home.path().join(name)).unwrap_or_default()
    }

    /// `program` under `setsid`, in the environment that the binaries get.
    pub fn detached(&self, options: &[&str], program: impl AsRef<std::ffi::OsStr>) -> Command {
        let model = self.home.process("agent-route");
        let mut command = Command::new("setsid");
        command.args(options).arg(program).current_dir(self.home.path());
        for (name, value) in model.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.envs(self.variables.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Child {
        let mut child =
            self.detached(&[], env!("CARGO_BIN_EXE_agent-route")).args(arguments).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        child
    }

    pub fn route(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        self.start(arguments, input).wait_with_output().unwrap()
    }

    /// The one line that `exec` writes, and its exit status.
    #[track_caller]
    pub fn exec(&self, flags: &[&str], input: &str) -> (Value, i32) {
        let output = self.route(&[&["exec"], flags].concat(), input);
        (crate::support::line(&output), output.status.code().unwrap())
    }

    #[track_caller]
    pub fn result(&self, flags: &[&str], call: Value) -> Value {
        self.exec(flags, &decided(&[call])).0["results"][0].take()
    }

    /// Waits until every process whose id is in the file has gone.
    #[track_caller]
    pub fn assert_ended(&self, file: &str) {
        let ids = self.read(file);
        assert!(!ids.trim().is_empty(), "nothing started");
        let is_alive = |id: &str| {
            std::fs::read_to_string(format!("/proc/{id}/stat"))
                .is_ok_and(|stat| !stat.contains(") Z "))
        };
        wait_until(|| !ids.split_whitespace().any(is_alive));
    }

    /// `exec` in the middle of a pipe, with a pseudo-terminal as its controlling terminal.
    pub fn on_terminal(&self, input: &str) -> Screen {
        self.home.write("input", input);
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut command = self.detached(&["--ctty"], "sh");
        command.args(["-c", "exec \"$0\" exec < input", env!("CARGO_BIN_EXE_agent-route")]);
        let child = command.stdin(terminal.slave.try_clone().unwrap()).spawn().unwrap();
        Screen {
            child,
            master: terminal.master.into(),
            _slave: terminal.slave.into(),
            unread: Vec::new(),
        }
    }

    /// `agent-route` with a pseudo-terminal for all three of its streams.
    pub fn in_terminal(&self, arguments: &[&str]) -> Screen {
        self.program_in_terminal(env!("CARGO_BIN_EXE_agent-route"), arguments)
    }

    pub fn program_in_terminal(&self, program: &str, arguments: &[&str]) -> Screen {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let slave = || terminal.slave.try_clone().unwrap();
        let mut command = self.detached(&["--ctty"], program);
        command.args(arguments).env("TERM", "xterm").stdin(slave()).stdout(slave()).stderr(slave());
        let child = command.spawn().unwrap();
        Screen {
            child,
            master: terminal.master.into(),
            _slave: terminal.slave.into(),
            unread: Vec::new(),
        }
    }
}

pub struct Screen {
    child: Child,
    master: File,
    _slave: File,
    unread: Vec<u8>,
}

impl Screen {
    /// All that was shown since the last call, up to and with `text`.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> String {
        loop {
            if let Some(at) =
                self.unread.windows(text.len()).position(|window| window == text.as_bytes())
            {
                return String::from_utf8(self.unread.drain(..at + text.len()).collect()).unwrap();
            }
            let ready = poll(
                &mut [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)],
                PATIENCE.as_millis() as u16,
            );
            assert_ne!(
                ready,
                Ok(0),
                "no `{text}` after: {}",
                String::from_utf8_lossy(&self.unread)
            );
            let mut buffer = [0; 4096];
            let count = if ready.is_ok() { self.master.read(&mut buffer).unwrap() } else { 0 };
            self.unread.extend(&buffer[..count]);
        }
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for a question, answers it, and gives what was shown.
    #[track_caller]
    pub fn answer(&mut self, keys: &str) -> String {
        let shown = self.until("[e]dit: ");
        self.press(keys);
        shown
    }

    pub fn finish(mut self) -> Output {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        self.child.wait_with_output().unwrap()
    }
}
