//! What kind of free text a param takes, which says how much of a sentence may be taken for it.

use errand_language::lexicon::templates::{MESSAGES, NAMES, QUERIES, TITLES};
use errand_language::{Tokens, words_of_name};
use errand_mentions::{Form, Takes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextKind {
    /// Somebody's own words. They may say anything, "please" included.
    Message,
    /// Something to look for. It may say anything too, but a "please" after it is no part of it.
    Query,
    /// It may read like a question or a prohibition, but does not go on to say when.
    Title,
    /// A thing, a person or a place.
    Name,
}

impl TextKind {
    /// By the param's name, then by how its description begins, then by the tool's name.
    pub fn of(form: &Form, slot: usize) -> Self {
        let slot = &form.slots()[slot];
        let opening: String = slot.description.chars().take(24).collect();
        let texts = form.slots().iter().filter(|slot| slot.takes.contains(&Takes::Text));
        let tool_name = if texts.count() == 1 { form.tool().name.as_str() } else { "" };
        let name = slot.path.last().map_or("", String::as_str);
        [name, &opening, tool_name].into_iter().find_map(Self::named_in).unwrap_or(Self::Name)
    }

    fn named_in(text: &str) -> Option<Self> {
        let words = Tokens::new(&words_of_name(text));
        // `note_id` and "who gets the message" name something.
        let kinds = [
            (NAMES, Self::Name),
            (TITLES, Self::Title),
            (MESSAGES, Self::Message),
            (QUERIES, Self::Query),
        ];
        kinds.into_iter().find_map(|(list, kind)| words.has(list).then_some(kind))
    }
}
