//! Sentences that a tool's `phrases` match, with varied values in their slots.

use std::collections::BTreeMap;
use std::str::Chars;

use errand_mentions::{Form, Sentence, Takes};
use errand_text::is_han;
use fastrand::Rng;
use serde_json::{Map, Value};

use super::{choice_names, filler, pick, text_for};

const SENTENCES_A_PHRASE: usize = 16;
const MOST_SENTENCES: usize = 160;
const MOST_DEPTH: usize = 16;
const TRIES: usize = 20;

#[derive(Clone)]
enum Part {
    Character(char),
    Slot(String),
}

/// One way through `(a|b)`, `[a]` and `{slot}`, up to `closer`. `None` if the phrase is malformed.
fn walk(
    rest: &mut Chars,
    closer: Option<char>,
    depth: usize,
    random: &mut Rng,
) -> Option<Vec<Part>> {
    let mut options = vec![Vec::new()];
    loop {
        let parts = match rest.next() {
            next if next == closer => break,
            Some('|') => {
                options.push(Vec::new());
                continue;
            }
            Some('(') if depth < MOST_DEPTH => walk(rest, Some(')'), depth + 1, random)?,
            Some('[') if depth < MOST_DEPTH => Some(walk(rest, Some(']'), depth + 1, random)?)
                .filter(|_| random.bool())
                .unwrap_or_default(),
            Some('{') => vec![Part::Slot(rest.by_ref().take_while(|one| *one != '}').collect())],
            Some('\\') => vec![Part::Character(rest.next()?)],
            None | Some('(' | '[' | ')' | ']' | '}') => return None,
            Some(character) => vec![Part::Character(character)],
        };
        options.last_mut()?.extend(parts);
    }
    pick(&options, random).cloned()
}

/// Words for a slot, and the value that they state.
fn fill(
    form: &Form,
    slot: usize,
    is_chinese: bool,
    now: &jiff::ZonedDateTime,
    random: &mut Rng,
) -> Option<(Value, String)> {
    let described = &form.slots()[slot];
    let words = match pick(&described.takes, random)? {
        Takes::Choice => return choice_names(form, described, is_chinese, random),
        Takes::Text => {
            let words = text_for(described, is_chinese, random);
            return Some((words.into(), words.to_owned()));
        }
        Takes::Calendar => filler("time", is_chinese, random).to_owned(),
        Takes::Boolean => {
            (*pick(if is_chinese { &["开", "关"] } else { &["on", "off"] }, random)?).to_owned()
        }
        Takes::Number if random.f32() < 0.4 => filler("number", is_chinese, random).to_owned(),
        Takes::Number => {
            let most = *pick(&[10, 10, 100, 100, 5000], random)?;
            random.u32(1..=most).to_string()
        }
    };
    Some((form.read_whole(slot, &Sentence::read(&words, now))?, words))
}

fn sentence(
    form: &Form,
    phrase: &str,
    now: &jiff::ZonedDateTime,
    random: &mut Rng,
) -> Option<(String, Value)> {
    let mut text = String::new();
    let mut params = Map::new();
    let parts = walk(&mut phrase.chars(), None, 0, random)?;
    let is_chinese = parts.iter().any(|part| matches!(part, Part::Character(one) if is_han(*one)));
    for part in parts {
        match part {
            Part::Character(character) => text.push(character),
            Part::Slot(name) => {
                let slot = form.slot_at(&[name.trim()])?;
                let (value, words) = fill(form, slot, is_chinese, now, random)?;
                text.push_str(&words);
                match params.entry(name.trim()).or_insert(Value::Array(Vec::new())) {
                    Value::Array(items) if form.slots()[slot].is_repeated => items.push(value),
                    place => *place = value,
                }
            }
        }
    }
    let params = Value::Object(params);
    errand_command::Command::validate(form.tool(), params.clone()).ok()?;
    Some((text.split_whitespace().collect::<Vec<_>>().join(" "), params))
}

pub fn sentences(
    form: &Form,
    now: &jiff::ZonedDateTime,
    random: &mut Rng,
) -> BTreeMap<String, Value> {
    let phrases = &form.tool().phrases;
    let each = SENTENCES_A_PHRASE.min(MOST_SENTENCES.div_ceil(phrases.len().max(1)));
    let mut sentences = BTreeMap::new();
    for phrase in phrases {
        let tries = (0..each * TRIES).filter_map(|_| sentence(form, phrase, now, random));
        sentences.extend(tries.take(each));
    }
    sentences
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use errand_command::Tool;
    use serde_json::json;

    use super::*;

    #[test]
    fn phrases_give_varied_sentences_with_valid_values() {
        let mut tool = Tool::new(
            "brew",
            "",
            json!({"properties": {"cups": {"type": "integer", "maximum": 12}}}),
        );
        tool.phrases =
            ["(brew|make) [me] {cups} cups", "煮{cups}杯", "bad (phrase", "no {such} slot"]
                .map(String::from)
                .into();
        let now = "2026-05-13T09:30:00+08:00[+08:00]".parse().unwrap();
        let sentences = sentences(&Form::new(&Arc::new(tool)), &now, &mut Rng::with_seed(1));
        for start in ["brew me ", "make ", "煮"] {
            assert!(sentences.keys().any(|text| text.starts_with(start)), "{start}");
        }
        assert!(sentences.len() > 16);
        assert!(
            sentences.iter().all(|(text, params)| text.ends_with(['s', '杯'])
                && params["cups"].as_u64().unwrap() <= 12)
        );
    }
}
