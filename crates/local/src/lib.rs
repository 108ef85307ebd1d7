//! `agent-local`: a small model that writes `method`/`params`. Internal to errand: no stability is promised.
//!
//! If the catalogue's words settle a request, `direct` answers it. Any other goes through four steps. **Rank**: `input`
//! finds its words and values, `ranking` orders the tools, and `menu` lists what each candidate's params may be.
//! **Generate**: `prompt` builds the tokens in the model's own `frame`, and `generation` decodes under a `grammar`,
//! several tokens a pass. **Align**: `judgement` traces each value to the sentence, `params` keeps, drops or fills it,
//! and the review holds the calls against every word. **Score**: `evidence` describes the result to the `scorer`, and
//! `decision` writes the line. `task` puts the parts of a sentence with several requests through the same steps.

mod clauses;
pub mod cli;
mod copying;
mod cursor;
mod decider;
mod decision;
mod direct;
mod disk;
mod draft;
mod embedder;
mod evidence;
pub mod fitting;
mod frame;
mod generation;
mod grammar;
mod index;
mod input;
mod intake;
mod json;
mod judgement;
mod meaning;
mod menu;
mod model;
mod models;
mod params;
#[cfg(test)]
mod parity;
pub mod parser;
mod preamble;
mod prefixes;
mod prompt;
mod ranking;
mod scorer;
mod selection;
mod serve;
mod task;
mod taught;
mod teach;
mod toolset;
mod transcript;
mod view;

pub use model::Model;
pub use taught::Taught;

/// The whole program.
pub fn main() -> std::process::ExitCode {
    errand_pipe::finish(cli::run(errand_pipe::parse_arguments()))
}
