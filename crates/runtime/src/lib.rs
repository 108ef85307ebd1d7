//! Approving and running commands. Internal to errand: no stability is promised.
//!
//! A [`Runner`] takes a decision and gives it back with `results`. Each call passes the validators,
//! then approval, and only then runs: as a built-in tool, a program, an HTTP request or a tool
//! of an MCP server. The runner decides nothing. It asks its [`Host`] for a remote model's next round, and a [`Frontend`]
//! for a person's answer.

mod agent;
mod approval;
mod arguments;
mod asynchronous;
mod audit;
mod builtin;
mod cancellation;
mod command_line;
mod credentials;
mod ending;
mod execution;
mod frontend;
mod given;
mod guess;
mod home;
mod host;
mod http;
mod mcp;
mod plan;
mod process;
mod program;
mod registry;
mod runner;
mod template;
mod terminal;
#[cfg(test)]
mod tests;
mod validators;

pub use agent::LOOP_RULES;
pub use approval::Consent;
pub use arguments::RunArguments;
pub use asynchronous::async_runtime;
pub use cancellation::Cancellation;
pub use command_line::shell_word;
pub use frontend::{Answer, Frontend, Nobody, Progress, Question};
pub use given::given_lines;
pub use guess::{Guess, confirmed, is_worth_asking};
pub use host::{Host, SessionState};
pub use mcp::{Listing, add_server_tools};
pub use plan::{Plan, plan_tool};
pub use program::check_programs;
pub use runner::{Runner, Scope};
pub use terminal::Terminal;
