//! The built-in tools. `errand-command` describes them; a small model writes their params, so each reads generously.

mod arithmetic;
mod clock;
mod dates;
mod files;
mod units;

use errand_command::Command;
use errand_privacy::Gate;
use serde_json::Value;

use crate::ending::{Done, Ending};
use crate::process::Limits;
use crate::registry;
use files::Folder;

pub(crate) fn run(
    command: &Command,
    now: &dyn Fn() -> jiff::ZonedDateTime,
    gate: &Gate,
    limits: &mut Limits,
) -> Ending {
    let text = |name| command.params().get(name).and_then(Value::as_str).unwrap_or_default();
    match command.method() {
        "calculate" => arithmetic::calculate(text("expression"), &now(), limits).map(Done::new),
        "convert_units" => {
            units::convert(&command.params()["value"], text("from"), text("to"), limits)
                .map(Done::new)
        }
        "current_time" => {
            clock::at(&now(), text("timezone")).map(|time| Done::new(clock::written(&time)))
        }
        "find_date" => dates::find(&now(), text("date")).map(Done::new),
        "count_days" => dates::count(&now(), text("since"), text("until")).map(Done::new),
        "convert_time" => {
            dates::convert(&now(), text("when"), text("from"), text("to")).map(Done::new)
        }
        "list_files" => Folder::current()?.list(text("path")),
        "find_files" => Folder::current()?.find(text("pattern"), limits),
        "read_file" => Folder::current()?.read(text("path"), limits.output_bytes, gate),
        other => Err(registry::unknown(other)),
    }
}

/// The text without each of a list's words in turn, where it ends in that word.
fn without_endings<'a>(text: &'a str, endings: &str) -> &'a str {
    endings.split('|').fold(text, |text, ending| {
        let is_cut = |rest: &&str| {
            ending.is_ascii() && rest.ends_with(|last: char| last.is_ascii_alphabetic())
        };
        let rest = text.strip_suffix(ending).filter(|rest| !is_cut(rest));
        rest.unwrap_or(text).trim_end_matches([' ', '_'])
    })
}

#[cfg(test)]
mod tests;
