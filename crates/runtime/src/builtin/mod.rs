//! The built-in tools. `errand-command` describes them; a small model writes their params, so each reads generously.

mod arithmetic;
mod clock;
mod dates;
mod files;
mod units;

use errand_command::Command;
use errand_privacy::Gate;
use jiff::ZonedDateTime;
use serde_json::Value;

use crate::ending::{Done, Ending, Stop};
use crate::process::Limits;
use files::Folder;

pub(crate) fn run(
    command: &Command,
    now: &ZonedDateTime,
    gate: &Gate,
    limits: &mut Limits,
) -> Ending {
    let params = command.params();
    let text = |name| params.get(name).and_then(Value::as_str).unwrap_or_default();
    Ok(Done::new(match command.method() {
        "calculate" => arithmetic::calculate(text("expression"), now, limits)?,
        "convert_units" => units::convert(&params["value"], text("from"), text("to"), limits)?,
        "current_time" => clock::written(&clock::at(now, text("timezone"))?),
        "find_date" => dates::find(now, text("date"))?,
        "count_days" => dates::count(now, text("since"), text("until"))?,
        "convert_time" => dates::convert(now, text("when"), text("from"), text("to"))?,
        "list_files" => return Folder::current()?.list(text("path")),
        "find_files" => return Folder::current()?.find(text("pattern"), limits),
        "read_file" => return Folder::current()?.read(text("path"), limits.output_bytes, gate),
        other => return Err(Stop::unknown_method(other)),
    }))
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
