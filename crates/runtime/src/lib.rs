//! Approving and running commands. Internal to errand: no stability is promised.
//!
//! A [`Runner`] takes a decision and gives it back with `results`. Each call passes the validators, then approval,
//! and only then runs: as a built-in tool, a program or a tool of an MCP server. The runner decides nothing. It asks
//! its [`Host`] for a remote model's next round, and a [`Frontend`] for a person's answer.
//!
//! ```no_run
//! # use errand_command::{Catalogue, Decision, Request};
//! # use errand_runtime::{Host, Listing, RemoteExtras, RunArguments, Runner, add_server_tools};
//! # fn decide(_: &Request, _: &RemoteExtras) -> Decision { unimplemented!() }
//! # fn example(config: &errand_config::Config, host: &mut dyn Host) -> Result<(), errand_pipe::Fatal> {
//! let mut catalogue = Catalogue::load(&config.settings.tools)?;
//! add_server_tools(&mut catalogue, config, Listing::AskIfMissing);
//! let mut runner = Runner::new(config, &RunArguments::default());
//!
//! let mut request = Request::new("tidy the downloads folder");
//! let extras = runner.prepare(&mut request);
//! let first = decide(&request, &extras);
//! let line = runner.run(&catalogue, &request, first, host);
//! errand_pipe::Output::new(true).decision(&line)?;
//! runner.exit_if_interrupted();
//! # Ok(())
//! # }
//! ```

mod agent;
mod approval;
mod arguments;
mod audit;
mod builtin;
mod cancellation;
mod ending;
mod exec;
mod mcp;
mod plan;
mod process;
mod program;
mod registry;
mod runner;
mod summary;
mod template;
mod terminal;
#[cfg(test)]
mod tests;
mod turn;
mod validators;

pub use agent::{RemoteExtras, summarised};
pub use approval::{Answer, Frontend, Progress, Question};
pub use arguments::RunArguments;
pub use cancellation::Cancellation;
pub use mcp::{Listing, add_server_tools};
pub use plan::Plan;
pub use program::check_programs;
pub use runner::{Conversation, Host, Runner};
pub use terminal::Terminal;
