//! What a runner is lent for one line.

use std::collections::BTreeSet;
use std::sync::Arc;

use errand_command::{Command, Decision, Request, Tool};
use serde_json::Value;

/// What the runner needs from the part of the program that decides.
pub trait Host {
    /// Asks the remote model to carry on after `request.so_far`, if that may leave the machine.
    ///
    /// The request is the one that was run, in the scene that now holds, and its results are whole.
    /// The answer is the new round alone.
    fn next_round(&mut self, request: Request, corrections_left: u64) -> Decision;

    /// Whether the remote model may use `private` tools.
    fn offers_private_tools(&self) -> bool;

    /// One of the host's own tools. A remote model may use those that are not `errand.*` controls.
    fn tool(&self, method: &str) -> Option<Arc<Tool>>;

    /// Carries out an approved command of the host's own, and gives its output or what went wrong.
    fn run(&mut self, command: &Command) -> Result<Value, String>;

    /// Told of a decision whose one round of commands ran unedited, and all succeeded. It has no
    /// results on it.
    fn succeeded(&mut self, request: &Request, decision: &Decision);

    /// Told of the commands that a person said the request meant, when they edited one or
    /// confirmed a guess.
    fn corrected(&mut self, request: &Request, meant: &Decision);
}

/// What one person's earlier lines left behind.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SessionState {
    /// The scene that a tool entered.
    pub scene: Option<String>,
    /// The tools that were answered with "always".
    pub always: BTreeSet<String>,
}
