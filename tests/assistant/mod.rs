//! Chat, sessions, memory, skills and languages, through the built binaries.

mod asking_back;
mod chat;
mod correcting;
pub mod guesses;
mod languages;
mod memory;
#[cfg(feature = "local")]
mod model;
mod sessions;
mod skills;
mod small_model;

use std::process::Output;

use serde_json::{Value, json};

use crate::remote::endpoint::{Endpoint, Reply};
use crate::run::harness::*;
use crate::support::{line, lines};

fn tools() -> Value {
    let phrased = |tool, phrase: &str| with(tool, "phrases", json!([phrase]));
    json!([
        phrased(script("lamp_on", "echo lit"), "turn the lamp on"),
        phrased(note("note", "needs_confirm"), "jot down {text}"),
        phrased(with(script("diary", "echo DEAR DIARY"), "private", json!(true)), "open my diary"),
        phrased(script("flash", r"printf 'a\033[2Jb'"), "flash"),
        phrased(script("nap", "sleep 60"), "take a nap"),
        {"name": "enter", "permission": "safe", "enters_scene": "lab", "phrases": ["enter the lab"]},
        with(phrased(script("mix", "echo mixed"), "mix it"), "scenes", json!(["lab"])),
    ])
}

/// A home with [`tools`], in which only a scripted endpoint serves as a model.
struct Rig {
    setup: Setup,
    endpoint: Endpoint,
}

impl Rig {
    fn new() -> Self {
        Self::replying([Reply::text("Fine.")])
    }

    fn replying(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut rig = Self { setup: Setup::new(tools()), endpoint: Endpoint::scripted(replies) };
        rig.setup.variables = rig.endpoint.variables().into();
        rig.configure("");
        rig
    }

    fn configure(&self, settings: &str) {
        self.setup.configure(&format!("route.mode = 'remote'\n{settings}"));
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.setup.route(arguments, "")
    }

    #[track_caller]
    fn ask(&self, arguments: &[&str]) -> Value {
        line(&self.run(arguments))
    }

    /// One field of each line of the output.
    fn each(&self, arguments: &[&str], field: &str) -> Vec<Value> {
        lines(&self.run(arguments)).into_iter().map(|mut line| line[field].take()).collect()
    }

    /// The body of the last request that left.
    fn sent(&self) -> String {
        self.endpoint.received().last().unwrap().body.to_string()
    }

    /// What leaves for this request.
    #[track_caller]
    fn sends(&self, arguments: &[&str]) -> String {
        assert_eq!(self.ask(arguments)["tier"], "remote");
        self.sent()
    }
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
