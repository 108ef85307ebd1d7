//! The template tier: a tool's `phrases`, matched against the whole request.

mod free_text;
mod generalise;
mod input;
pub(crate) mod phrase;
#[cfg(test)]
mod tests;
pub(crate) mod text_kind;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use errand_command::{CatalogueError, Command, Tool, schema};
use errand_mentions::{Form, Takes};
use errand_text::{closest, excerpt, tr};
use free_text::FreeText;
pub(crate) use generalise::phrase_for;
pub(crate) use input::Input;
use phrase::{Layout, Phrase};
use serde_json::{Map, Value, json};

use crate::normalised::is_pause;

/// A sentence that a tool's phrases fit in more ways than this has no one meaning.
const MAX_CHECKED: usize = 256;

/// One tool's phrases, ready to match.
#[derive(Debug)]
pub(crate) struct Templates {
    tool: Arc<Tool>,
    phrases: Vec<Phrase>,
    /// Made when a phrase first gets as far as a slot.
    form: OnceLock<Form>,
    /// The params that every match has besides those of its slots.
    pub fixed: Map<String, Value>,
}

/// What one tool's phrases make of a sentence.
pub(crate) enum Match {
    None,
    /// The words fit, but not the tool's schema.
    Refused(String),
    /// The sentence fits in two ways that give different params.
    Ambiguous,
    /// It is whole if no courtesy was left out to make it fit.
    One {
        command: Command,
        is_whole: bool,
    },
}

/// The params of one layout.
struct Filled {
    /// How many characters went into free text, and then how many were left out. Less is closer.
    distance: (usize, usize),
    params: Value,
}

/// The typed value, if any, that a slot makes of some characters.
type Typed<'a> = &'a dyn Fn(usize, Range<usize>) -> Option<Value>;

impl Templates {
    pub fn new(tool: &Arc<Tool>, texts: &[String]) -> Result<Self, CatalogueError> {
        let parse = |text: &String| {
            let fault = |problem| {
                let problem = format!("`{}`: {problem}", excerpt(text, 200));
                CatalogueError::in_tool(tool, "phrases", problem)
            };
            let phrase = Phrase::parse(text).map_err(fault)?;
            match phrase.slot_names().into_iter().find(|name| !has_param(tool, name)) {
                Some(name) => Err(fault(no_param(tool, name))),
                None => Ok(phrase),
            }
        };
        let phrases = texts.iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Self { tool: Arc::clone(tool), phrases, form: OnceLock::new(), fixed: Map::new() })
    }

    fn form(&self) -> &Form {
        self.form.get_or_init(|| Form::new(&self.tool))
    }

    /// The phrases' clues, compactly: a line for each phrase, a space between clues and a tab between options.
    pub fn clues(&self) -> String {
        let line = |phrase: &Phrase| {
            phrase.clues().iter().map(|one| one.join("\t") + " ").collect::<String>() + "\n"
        };
        self.phrases.iter().map(line).collect()
    }

    /// Of several layouts, the one that leaves least to free text wins: "play {song} by {artist}" over "play {song}".
    pub fn apply(&self, input: &Input) -> Match {
        let known = RefCell::new(HashMap::new());
        let typed = |slot: usize, range: Range<usize>| {
            let read = || input.typed(self.form(), slot, range.clone());
            known.borrow_mut().entry((slot, range.clone())).or_insert_with(read).clone()
        };
        let fits = |name: &str, range: Range<usize>| {
            let form = self.form();
            let Some(slot) = form.slot_at(&[name]) else { return false };
            !is_pause(input.sentence.characters[range.end - 1])
                && (form.slots()[slot].takes.contains(&Takes::Text) || typed(slot, range).is_some())
        };
        let layouts = self.phrases.iter().flat_map(|phrase| {
            phrase.layouts_between(input.sentence, input.starts(), input.ends(), &fits)
        });
        let mut best = Match::None;
        let mut found = Vec::new();
        for (count, layout) in layouts.enumerate() {
            if count == MAX_CHECKED {
                return Match::Ambiguous;
            }
            found.extend(self.fill(input, &layout, &typed));
        }
        let least = found.iter().map(|filled| filled.distance).min();
        for filled in found.into_iter().filter(|filled| Some(filled.distance) == least) {
            best = match (best, Command::validate(&self.tool, filled.params)) {
                (Match::One { command, .. }, Ok(second)) if command.params() != second.params() => {
                    return Match::Ambiguous;
                }
                (first @ Match::One { .. }, _) => first,
                (_, Ok(command)) => Match::One { command, is_whole: filled.distance.1 == 0 },
                (_, Err(invalid)) => Match::Refused(invalid.to_string()),
            };
        }
        best
    }

    fn fill(&self, input: &Input, layout: &Layout, typed: Typed) -> Option<Filled> {
        let characters = &input.sentence.characters;
        let mut params = Map::new();
        let mut free_text = 0;
        for (name, range) in layout.slots() {
            let form = self.form();
            let slot = form.slot_at(&[name])?;
            let mut value = match typed(slot, range.clone()) {
                Some(value) => value,
                None => {
                    // Gaps do not count, or a comma would decide where one text ends and the next begins.
                    let is_letter = |one: &&char| **one != ' ' && !is_pause(**one);
                    free_text += characters[range.clone()].iter().filter(is_letter).count();
                    FreeText { input, form, slot, layout, range }.value()?.into()
                }
            };
            if form.slots()[slot].is_repeated {
                value = json!([value]);
            }
            match (params.get_mut(name), value) {
                (None, value) => drop(params.insert(name.to_owned(), value)),
                (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
                (Some(earlier), value) if *earlier == value => {}
                (Some(_), _) => return None,
            }
        }
        let left_out = layout.start + characters.len() - layout.end;
        let mut params = Value::Object(self.fixed.clone().into_iter().chain(params).collect());
        self.form().fill_nulls(&mut params);
        Some(Filled { distance: (free_text, left_out), params })
    }
}

fn has_param(tool: &Tool, name: &str) -> bool {
    let root = tool.standard_schema();
    schema::facets(root, root).iter().any(|facet| facet["properties"].get(name).is_some())
}

fn no_param(tool: &Tool, name: &str) -> String {
    let params = tool.parameters()["properties"].as_object().into_iter().flat_map(Map::keys);
    match closest(name, params.map(String::as_str)) {
        Some(meant) => tr!(
            "no param is named `{name}`; did you mean `{meant}`?",
            "没有名为 `{name}` 的参数；是否想写 `{meant}`？"
        ),
        None => tr!(
            "no param is named `{name}`; add it to `parameters`",
            "没有名为 `{name}` 的参数；请把它加入 `parameters`"
        ),
    }
}
