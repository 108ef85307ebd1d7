//! Runs each language's `src/rules/*/corpus.txt`, whose lines are of three kinds:
//!
//! ```text
//! {"n": {"type": "number"}} name: Description.    the params of the cases below, and optionally their tool
//! add 3 litres => 3                               the offers: `?` marks an ambiguous one, and `!` one out of range
//! add 3 litres <= {"n": 3} => add _ litres        a call, and the sentence less the words that its values applied
//! ```

use errand_command::Tool;
use errand_mentions::{Aligned, Fit, Form, Support};
use serde_json::{Value, json};

use crate::{offered, sentence};

fn form(line: &str) -> Form {
    let (properties, tool) = line.split_at(line.rfind('}').unwrap() + 1);
    let properties: Value = serde_json::from_str(properties).unwrap();
    let (name, description) = tool.trim().split_once(": ").unwrap_or(("t", ""));
    Form::new(&Tool::new(name, description, json!({"properties": properties})).into())
}

fn unapplied(form: &Form, text: &str, params: &str) -> String {
    let values = Aligned::new(form, &sentence(text), &params.parse().unwrap()).values;
    let has = |support| values.iter().any(|value| value.support == support);
    if has(Support::Offered(Fit::Ambiguous)) {
        return "ambiguous".to_owned();
    } else if has(Support::Composed) {
        return "unstated".to_owned();
    }
    let mut rest = String::new();
    for (at, character) in text.char_indices() {
        if !values.iter().flat_map(|value| &value.applied).any(|span| span.contains(&at)) {
            rest.push(character);
        } else if rest.trim_end().ends_with('_') {
            rest.truncate(rest.trim_end().len());
        } else {
            rest.push('_');
        }
    }
    rest
}

#[test]
fn every_language_reads_its_corpus() {
    let rules = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/rules")).unwrap();
    let mut wrong = Vec::new();
    for folder in rules.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let corpus = std::fs::read_to_string(folder.join("corpus.txt")).unwrap();
        let mut current = form("{}");
        for line in corpus.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
            if line.starts_with('{') {
                current = form(line);
                continue;
            }
            let (case, expected) = line.split_once(" =>").expect(line);
            let found = match case.split_once(" <= ") {
                Some((text, params)) => unapplied(&current, text, params),
                None => offered(&current, case),
            };
            if found != expected.trim() {
                wrong.push(format!("{line}\n    found {found}"));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
