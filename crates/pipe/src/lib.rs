//! Request lines in, decision lines out. Internal to errand: no stability is promised.
//!
//! A binary's `run` calls [`parse_arguments`], then [`CommonArguments::configure`], reads [`requests`], gives each
//! decision to [`Output`], and hands the result to [`finish`]. This is the only crate that writes to stdout.

mod arguments;
mod bulk;
mod case;
mod catalogues;
mod comments;
pub mod completions;
mod exit;
mod help;
mod lines;
mod output;
pub mod raw;
pub mod readable;
mod requests;
mod words;

pub use arguments::{
    CommonArguments, language_rule, parse_arguments, positive, probability, request_help,
};
pub use bulk::{Batch, BulkArguments, Earlier};
pub use case::{Case, Compare, Expected, PlacedCase, read_cases};
pub use catalogues::{Catalogues, warned};
pub use comments::{Comments, file_lines};
pub use exit::{Exit, Fatal, finish, is_quiet, note, report, stay_quiet, warn, warn_once};
pub use lines::{Line, Lines, read_whole_stdin};
pub use output::Output;
pub use requests::{Incoming, Requests, requests};
