//! Turning what the cache has learnt into phrases.

use std::collections::BTreeMap;

use errand_command::{Call, Catalogue, Request};
use errand_store::Learnt;
use serde::Serialize;

use crate::template::phrase_for;

/// Phrases that a tool does not have yet, the most used first.
#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub tool: String,
    pub phrases: Vec<String>,
}

/// The phrases for learnt sentences that hold all their own values. Each gives back the command that it came from.
pub fn suggest(entries: &[Learnt], catalogue: &Catalogue) -> Vec<Suggestion> {
    let mut uses: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
    for entry in entries {
        if let Ok([call]) = serde_json::from_str::<[Call; 1]>(&entry.commands)
            && let Ok(command) = catalogue.validate(call)
            && let Some((phrase, fixed)) = phrase_for(&Request::new(&entry.input), &command)
            && fixed.is_empty()
        {
            *uses.entry(command.method().to_owned()).or_default().entry(phrase).or_default() += 1;
        }
    }
    let suggestion = |(tool, uses): (String, BTreeMap<String, usize>)| {
        let mut phrases: Vec<String> = uses.keys().cloned().collect();
        phrases.sort_by_key(|phrase| std::cmp::Reverse(uses[phrase]));
        Suggestion { tool, phrases }
    };
    uses.into_iter().map(suggestion).collect()
}
