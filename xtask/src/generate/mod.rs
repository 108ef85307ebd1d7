//! The files that follow from the code: JSON Schemas, and the reference of flags and settings.

mod flags;
mod schemas;
mod settings;

use std::fs;

use crate::Result;
use crate::workspace::root;

const NOTICE: &str =
    "<!-- Written by `cargo xtask generate`. Change the code that it describes, not this page. -->";

#[derive(clap::Args)]
pub struct Arguments {
    /// Write nothing, and fail if any file is out of date
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let pages = [("flags", flags::page()), ("settings", settings::page(&schemas::config()))];
    let mut files = Vec::new();
    for (name, page) in pages {
        files.push((format!("docs/reference-{name}.md"), format!("{NOTICE}\n{page}")));
    }
    for (name, schema) in schemas::all() {
        files.push((format!("schemas/{name}.schema.json"), format!("{schema:#}\n")));
    }
    files.retain(|(path, text)| {
        !fs::read_to_string(root().join(path)).is_ok_and(|found| found == *text)
    });
    if arguments.check && !files.is_empty() {
        let paths = Vec::from_iter(files.into_iter().map(|(path, _)| path)).join(", ");
        return Err(format!("out of date: {paths}\nhint: run `cargo xtask generate`").into());
    }
    fs::create_dir_all(root().join("schemas"))?;
    for (path, text) in files {
        fs::write(root().join(&path), text)?;
        eprintln!("wrote {path}");
    }
    Ok(())
}

/// A Markdown table, or nothing if it has no rows.
fn table<const COLUMNS: usize>(headings: [&str; COLUMNS], rows: &[[String; COLUMNS]]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let line = |row: &[String; COLUMNS]| {
        let cells = row.each_ref().map(|cell| cell.replace('|', "\\|").replace('\n', " "));
        format!("| {} |\n", cells.join(" | "))
    };
    let body: String = rows.iter().map(line).collect();
    format!("\n{}{}|\n{body}", line(&headings.map(str::to_owned)), "|---".repeat(COLUMNS))
}

fn code_list(words: impl Iterator<Item = impl std::fmt::Display>) -> String {
    words.map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}
