//! `agent-remote`: a hosted model with native tool calls. Internal to errand: no stability is promised.
//!
//! A request passes the privacy gate and becomes a `Conversation`, which knows no wire format. `wire` writes that as a
//! body, and the `Sender` gets a `Reply` for it through `errand_hosted`, with retries. The `Agent` validates the reply's
//! calls, and lets the model correct them.

mod agent;
mod batch;
mod cli;
mod conversation;
mod cut_prompt;
mod deciding;
mod leaked;
mod model;
mod offer;
mod param_names;
mod plain_schema;
mod recording;
mod repair;
mod sender;
mod wire;
mod worker;

pub use cli::Arguments;
pub use model::Model;

/// The whole program.
pub fn main() -> std::process::ExitCode {
    errand_pipe::finish(cli::run(errand_pipe::parse_arguments()))
}
