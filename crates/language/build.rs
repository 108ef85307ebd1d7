//! Turns the lexicon files of each language into constants, so that no process reads or parses them as it starts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::path::Path;

#[path = "src/stem.rs"]
mod stem;

/// Each is a folder beside this file. Of all but the first two, we know only how they say "not".
const LANGUAGES: &[&str] = &["en", "zh", "de", "es", "fr", "it", "ja", "ko", "nl", "pt", "ru"];
/// The files whose tables are looked up by phrase, and are no constants.
const DICTIONARY: [&str; 2] = ["grammar", "meanings"];

/// The rows of a list or table, as keys and phrases. A list has one row, with an empty key.
type Rows = Vec<(String, Vec<String>)>;

fn add(rows: &mut Rows, key: &str, phrases: impl IntoIterator<Item = String>) {
    let at = rows.iter().position(|(known, _)| known == key).unwrap_or_else(|| {
        rows.push((key.to_owned(), Vec::new()));
        rows.len() - 1
    });
    rows[at].1.extend(phrases);
}

/// The lists and tables of a file. A table's name ends in a colon.
fn read(path: &Path) -> BTreeMap<String, Rows> {
    let mut sections = BTreeMap::<String, Rows>::new();
    let (mut name, mut key) = ("", "");
    let text = std::fs::read_to_string(path).expect("a lexicon is UTF-8");
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("# ")) {
        if let Some(heading) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            (name, key) = (heading, "");
            continue;
        }
        assert!(!name.is_empty(), "{}: `{line}` is under no [heading]", path.display());
        let mut phrases = line;
        if name.ends_with(':') && !line.starts_with(' ') {
            let row = line.split_once(": ");
            (key, phrases) =
                row.unwrap_or_else(|| panic!("{}: `{line}` has no key", path.display()));
        }
        let phrases = phrases.split('|').map(str::trim).filter(|phrase| !phrase.is_empty());
        add(sections.entry(name.to_owned()).or_default(), key, phrases.map(str::to_owned));
    }
    sections
}

fn constants(sections: &BTreeMap<String, Rows>) -> String {
    let mut code = String::new();
    for (name, rows) in sections {
        let rows: Vec<_> = rows.iter().map(|(key, phrases)| (key, phrases.join("|"))).collect();
        let _ = match name.to_uppercase().strip_suffix(':') {
            Some(name) => writeln!(code, "pub static {name}: &[(&str, &str)] = &{rows:?};"),
            None => writeln!(code, "pub static {}: &str = {:?};", name.to_uppercase(), rows[0].1),
        };
    }
    code
}

/// A line for each phrase of each table. A meaning is also found by the stems of its phrase, after a tilde.
fn entries(sections: &BTreeMap<String, Rows>, has_stems: bool) -> Vec<String> {
    let mut entries = Vec::new();
    for (table, rows) in sections {
        for (key, phrase) in
            rows.iter().flat_map(|(key, all)| all.iter().map(move |one| (key, one)))
        {
            entries.push(format!("{phrase}\t{table}{key}\n"));
            if has_stems && phrase.is_ascii() {
                let stems: Vec<&str> = phrase.split(' ').map(stem::stem).collect();
                entries.push(format!("~{}\t{table}{key}\n", stems.join(" ")));
            }
        }
    }
    entries
}

fn main() {
    // For each file name: the sections of all languages together, and the code of each alone.
    let mut files = BTreeMap::<String, (BTreeMap<String, Rows>, String)>::new();
    let mut dictionary = BTreeSet::new();
    for language in LANGUAGES {
        println!("cargo::rerun-if-changed={language}");
        for entry in std::fs::read_dir(language).expect("a language has a folder") {
            let path = entry.expect("its folder can be read").path();
            let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".txt"));
            let Some(name) = name else { continue };
            let sections = read(&path);
            if DICTIONARY.contains(&name) {
                dictionary.extend(entries(&sections, name == "meanings"));
                continue;
            }
            let (together, alone) = files.entry(name.to_owned()).or_default();
            let _ = writeln!(alone, "pub mod {language} {{\n{}}}", constants(&sections));
            for (section, rows) in sections {
                for (key, phrases) in rows {
                    add(together.entry(section.clone()).or_default(), &key, phrases);
                }
            }
        }
    }
    let module = |(name, (together, alone)): (&String, &(_, String))| {
        format!("pub mod {name} {{\n{}{alone}}}\n", constants(together))
    };
    let folder = std::env::var("OUT_DIR").expect("Cargo sets it");
    let write = |name, text: String| {
        std::fs::write(Path::new(&folder).join(name), text).expect("it is ours")
    };
    write("lexicon.rs", files.iter().map(module).collect());
    write("dictionary.txt", dictionary.into_iter().collect());
}
