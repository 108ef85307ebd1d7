//! `agent-local`: a small model that writes `method`/`params`. Internal to errand: no stability is promised.
//!
//! For each request, `selection` ranks the tools with a sentence encoder, `prompt` builds the tokens in the model's
//! own `frame`, and `generation` decodes under a `grammar`, several tokens a pass. Then `verdict` parses and
//! validates the calls, and `confidence` says how likely they are to be right. `task` puts the
//! parts of a sentence with several requests through the same steps.

mod clauses;
pub mod cli;
mod confidence;
mod cursor;
mod decider;
mod disk;
mod draft;
mod evidence;
mod frame;
mod generation;
mod grammar;
mod grounding;
mod index;
mod json;
mod leaning;
mod meaning;
mod models;
mod notes;
#[cfg(test)]
mod parity;
pub mod parser;
mod prefixes;
mod prompt;
mod selection;
mod serve;
mod task;
mod toolset;
mod verdict;
mod view;

/// The whole program.
pub fn main() -> std::process::ExitCode {
    errand_pipe::finish(cli::run(errand_pipe::parse_arguments()))
}
