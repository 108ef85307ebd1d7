//! The licences of the crates that are linked into the binaries, which have to travel with them.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::Result;
use crate::workspace::ask_cargo;

/// Each licence text once, under the names of the crates that carry it.
pub fn text(target: &str) -> Result<String> {
    let tree = ask_cargo(&format!(
        "tree --package errand --edges normal,no-proc-macro --prefix none --target {target}"
    ))?;
    let linked: HashSet<_> =
        tree.lines().map(|line| line.split(" (").next().unwrap_or(line)).collect();
    let metadata = ask_cargo(&format!("metadata --format-version 1 --filter-platform {target}"))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let mut carriers: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if package["source"].is_null() || !linked.contains(name.as_str()) {
            continue;
        }
        let folder = Path::new(field("manifest_path")).parent().ok_or("a manifest has a folder")?;
        let mut texts = licence_files(folder)?;
        if texts.is_empty() {
            texts.push(format!("Licensed under {}; see {}", field("license"), field("repository")));
        }
        texts.into_iter().for_each(|text| carriers.entry(text).or_default().push(name.clone()));
    }
    let section = |(text, names): (String, Vec<String>)| {
        format!("{:=<80}\n{}\n\n{text}\n\n", "", names.join("\n"))
    };
    Ok(carriers.into_iter().map(section).collect())
}

fn licence_files(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if entry.path().is_file()
            && ["licen", "copying", "notice"].iter().any(|start| name.starts_with(start))
        {
            texts.push(String::from_utf8_lossy(&fs::read(entry.path())?).trim().to_owned());
        }
    }
    Ok(texts)
}
