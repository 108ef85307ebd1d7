//! The amounts that the hosted model has agreed to, for the tools that change something.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::proposal::{Effect, Proposal};

/// The keys of an object may be anything, so there is a limit.
const MOST_PARAMS: usize = 64;
/// A number whose name ends so says which, and not how much. The next one is always a new one, and
/// it is no count to be kept.
const IDENTIFIERS: [&str; 13] = [
    "id", "ids", "pid", "uid", "code", "pin", "key", "token", "phone", "zip", "postcode", "number",
    "no",
];

/// The two lowest and the two highest amounts. The inner ones are the range, so that one exception
/// does not widen it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Extremes(Vec<f64>);

impl Extremes {
    fn range(&self) -> Option<[f64; 2]> {
        let [_, low, high, _] = self.0[..] else { return None };
        Some([low, high])
    }

    fn add(&mut self, amount: f64) {
        self.0.insert(self.0.partition_point(|other| *other < amount), amount);
        if self.0.len() > 4 {
            self.0.remove(2);
        }
    }
}

/// By tool, and then by param.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Amounts(BTreeMap<String, BTreeMap<String, Extremes>>);

impl Amounts {
    pub fn add(&mut self, agreed: &Proposal) {
        for (tool, param, amount) in amounts_in(agreed) {
            let params = self.0.entry(tool.to_owned()).or_default();
            if params.len() < MOST_PARAMS || params.contains_key(&param) {
                params.entry(param).or_default().add(amount);
            }
        }
    }

    /// The first tool and param whose amount is outside its range.
    pub fn beyond(&self, proposal: &Proposal) -> Option<(String, String)> {
        amounts_in(proposal).into_iter().find_map(|(tool, param, amount)| {
            let range = self.0.get(tool).and_then(|params| params.get(&param)?.range());
            let is_within = range.is_some_and(|[low, high]| (low..=high).contains(&amount));
            (!is_within).then(|| (tool.to_owned(), param))
        })
    }

    pub fn ranges(&self, tool: &str) -> BTreeMap<String, [f64; 2]> {
        let params = self.0.get(tool).into_iter().flatten();
        params.filter_map(|(param, extremes)| Some((param.clone(), extremes.range()?))).collect()
    }

    pub fn forget(&mut self, tool: &str) {
        self.0.remove(tool);
    }
}

fn amounts_in(proposal: &Proposal) -> Vec<(&str, String, f64)> {
    let mut all = Vec::new();
    for command in &proposal.commands {
        let mut found = Vec::new();
        for (name, value) in command.params() {
            if !command.tool().bound().contains_key(name) {
                find(name, value, &mut found);
            }
        }
        if proposal.effects[command.method()] != Effect::Reads {
            all.extend(found.into_iter().map(|(param, amount)| (command.method(), param, amount)));
        }
    }
    all
}

fn find(param: &str, value: &Value, found: &mut Vec<(String, f64)>) {
    let amount = match value {
        Value::Array(items) => return items.iter().for_each(|item| find(param, item, found)),
        Value::Object(fields) => {
            let find_in = |(name, one)| find(&format!("{param}.{name}"), one, found);
            return fields.iter().for_each(find_in);
        }
        Value::String(text) => written_amount(text),
        other => other.as_f64(),
    };
    found.extend(amount.filter(|_| !is_identifier(param)).map(|amount| (param.to_owned(), amount)));
}

/// Many APIs take money as text: "49.90", "$1,200" or "50 EUR".
fn written_amount(text: &str) -> Option<f64> {
    let text = text.trim();
    let without_code = text.rsplit_once(' ').filter(|(_, code)| {
        code.len() == 3 && code.bytes().all(|letter| letter.is_ascii_uppercase())
    });
    let digits = without_code.map_or(text, |(digits, _)| digits);
    let digits = digits.trim_matches(['$', '€', '£', '¥', '￥', '元', '%', ' ']).replace(',', "");
    let is_plain = digits.len() <= 12 && !digits.contains(char::is_alphabetic);
    digits.parse().ok().filter(|_| is_plain)
}

fn is_identifier(param: &str) -> bool {
    let is_last_word = |word: &&str| {
        let Some((before, last)) = param.split_at_checked(param.len().wrapping_sub(word.len()))
        else {
            return false;
        };
        let starts_word = !before.ends_with(char::is_alphabetic)
            || (before.ends_with(char::is_lowercase) && last.starts_with(char::is_uppercase));
        last.eq_ignore_ascii_case(word) && starts_word
    };
    // A bare `number` may well be how many.
    param != "number" && IDENTIFIERS.iter().any(is_last_word)
}
