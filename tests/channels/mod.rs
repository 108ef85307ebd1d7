//! The Feishu bot and the MCP server, through the built binary.

mod approval;
mod bot;
mod delivery;
mod gateway;
mod mcp;
mod official;
mod pairing;
pub mod secrets;

use serde_json::{Value, json};

use crate::run::harness::{Setup, note, script, with};

const DIARY: &str = "dear-diary-4711";

/// Tools that phrases reach, so that no test needs a model. `jot`, `ask` and `wipe` add their text to `notes`.
fn setup() -> Setup {
    let noting = |name, permission| {
        with(note(name, permission), "phrases", json!([format!("{name} {{text}}")]))
    };
    let scripted = |name, line| with(script(name, line), "phrases", json!([name]));
    let diary = with(scripted("diary", "cat diary"), "private", Value::Bool(true));
    let setup = Setup::new(json!([
        noting("jot", "safe"),
        noting("ask", "needs_confirm"),
        noting("wipe", "dangerous"),
        scripted("print", "cat printed"),
        scripted("surroundings", "env"),
        scripted("linger", "echo $$ > lingering; sleep 600"),
        diary,
    ]));
    setup.home.write("diary", DIARY);
    setup.configure(NO_LOCAL_MODEL);
    setup
}

const NO_LOCAL_MODEL: &str = "route.tiers = ['fast', 'template', 'remote']\n";
