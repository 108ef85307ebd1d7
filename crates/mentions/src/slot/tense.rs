//! Whether a slot's days lie ahead or behind.

use errand_language::lexicon::params;
use errand_language::{Cursor, Tokens};
use serde_json::Value;

use super::{Slot, keyword};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tense {
    /// Ahead, unless the sentence looks back.
    #[default]
    Unsaid,
    Past,
    Future,
    /// It bounds a search, and nothing says in which time.
    Either,
}

impl Tense {
    /// `all` are the slot's schemas, and `tool` has the tool's name and description.
    pub fn of(slot: &Slot, all: &[&Value], tool: &Tokens) -> Self {
        match keyword(all, "tense").or(keyword(all, "x-tense")).and_then(Value::as_str) {
            Some("past") => return Self::Past,
            Some("future") => return Self::Future,
            _ => {}
        }
        let named = slot.described().cursors().find_map(|cursor| {
            let is_past = cursor.sees(params::PAST);
            (is_past || cursor.sees(params::FUTURE)).then(|| is_past != is_denied(cursor))
        });
        if let Some(is_past) = named {
            return if is_past { Self::Past } else { Self::Future };
        }
        let says_past = |words: &dyn Fn(&str) -> bool| {
            let is_past =
                words(params::BEHIND) || (slot.end().is_some() && words(params::ARCHIVES));
            if words(params::AHEAD) { Some(false) } else { is_past.then_some(true) }
        };
        match says_past(&|list| slot.is_about(list)).or_else(|| says_past(&|list| tool.has(list))) {
            _ if slot.is_named(params::SEARCHES) => Self::Past,
            Some(true) => Self::Past,
            None if slot.is_named(params::EXCLUSIVE) => Self::Either,
            _ => Self::Unsaid,
        }
    }
}

/// Whether a negation stands a few words earlier in the clause: "must not be in the past".
fn is_denied(word: Cursor) -> bool {
    let mut before =
        (1..=6).map(|count| word.back(count)).take_while(|cursor| !cursor.is_at_pause());
    before.any(|cursor| cursor.sees(params::NOT))
}
