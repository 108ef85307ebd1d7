//! Telling a bare value from a sentence of its own.

use std::cmp::Reverse;
use std::sync::Arc;

use errand_command::{Request, Tool};
use errand_language::Tokens;
use errand_language::lexicon::follow_ups::{LEAD_INS, NO_NAMES, WEAK_LEAD_INS};
use errand_language::lexicon::templates::{CLOSINGS, THANKS};
use errand_mentions::{Fit, Form, Kind, Offer, Sentence};
use errand_review::{Agreement, Role, Tools, Word, Words};
use errand_text::is_han;
use serde_json::{Map, Value, json};

use crate::normalised::Normalised;
use crate::toolbox::Toolbox;

/// A reply with such a word is a sentence of its own.
const NOT_IN_A_NAME: [Role; 11] = {
    use Role::*;
    [
        Negation,
        Question,
        QuestionMark,
        Explanation,
        Condition,
        Exception,
        Deferral,
        Repetition,
        Retraction,
        Choice,
        Hedge,
    ]
};
const MAX_NAME_WORDS: usize = 6;
const MAX_NAME_HAN: usize = 16;

fn between<'a>(text: &'a str, openings: &str, closings: &str) -> &'a str {
    let Some(sentence) = Normalised::new(text) else { return "" };
    let start = sentence.after_gap(sentence.starts(openings).pop().unwrap_or_default());
    let end = sentence.ends(closings).pop().unwrap_or_default();
    if start < end { sentence.original(start..end) } else { "" }
}

/// A name or a title without the words around it. "On the Road" keeps its capitalised first word.
pub(super) fn bare(text: &str) -> &str {
    let whole = between(text, "", THANKS);
    let is_title = whole.split(' ').count() > 2
        && whole.starts_with(char::is_uppercase)
        && whole.rsplit(' ').next().is_some_and(|last| last.starts_with(char::is_uppercase))
        && !whole.to_lowercase().starts_with("to ");
    let name = if is_title { whole } else { between(text, LEAD_INS, THANKS) };
    name.strip_prefix("the ").unwrap_or(name)
}

/// Whether the text is only the words that stand around values.
pub(super) fn is_filler(text: &str) -> bool {
    between(text, &format!("{LEAD_INS}|{WEAK_LEAD_INS}"), CLOSINGS).is_empty()
}

/// The offer of the most words comes first, and then the one that fits best.
pub(super) fn rank(offer: &Offer) -> (Reverse<usize>, Fit) {
    (Reverse(offer.span.len()), offer.fit)
}

/// Slots, and the value for each.
pub(super) type Given = Vec<(usize, Value)>;

/// Reads values for one tool out of a request that follows a turn about that tool.
pub(super) struct ValueReader<'a> {
    pub form: &'a Form,
    pub request: &'a Request,
    pub toolbox: &'a Toolbox,
}

impl ValueReader<'_> {
    pub fn sentence(&self, text: &str) -> Sentence {
        Sentence::read(text, &self.request.clock())
    }

    /// The inside of the quotation that a text is, or else the text.
    pub fn unquoted<'t>(&self, text: &'t str) -> &'t str {
        let sentence = self.sentence(text);
        let [one] = sentence.mentions() else { return text };
        let inside = &text[one.span.clone()];
        let is_whole = text.chars().count() == inside.chars().count() + 2;
        if one.kind == Kind::Quotation && is_whole { inside } else { text }
    }

    /// Whether the whole text is a path, an address or the like.
    pub fn is_literal(&self, text: &str) -> bool {
        matches!(self.sentence(text).mentions(), [one] if one.kind == Kind::Literal && one.span.len() == text.len())
    }

    /// Gives a slot's param this value, and says whether that changes it.
    pub fn set(&self, params: &mut Map<String, Value>, slot: usize, value: Value) -> bool {
        let slot = &self.form.slots()[slot];
        let value = if slot.is_repeated { json!([value]) } else { value };
        params.insert(slot.path[0].clone(), value.clone()) != Some(value)
    }

    /// Whether a text could be the name of something, and is no order or question of its own.
    pub fn is_name(&self, text: &str) -> bool {
        let Self { form, request, toolbox } = *self;
        if self.is_literal(text) || self.unquoted(text) != text {
            return true;
        }
        let words = Words::new(text, &[]);
        let han = text.chars().filter(|one| is_han(*one)).count();
        // "Mark Li" and 开封 begin like verbs.
        let looks_proper = match han {
            0 => text.split(' ').all(|word| word.starts_with(char::is_uppercase)),
            _ => han <= 3,
        };
        // One Han character is often part of a name, as 别 is of 别墅.
        let is_marked = |word: &Word| {
            word.is_any(&NOT_IN_A_NAME) && !(word.is_han && word.text.chars().count() == 1)
        };
        let tools = Tools::new(toolbox.catalogue());
        let is_for_another = |tool: &Arc<Tool>| {
            let name = Words::of_name(&tool.name);
            let has = |word: &Word| name.iter().any(|own| own.stem == word.stem);
            tool.name != form.tool().name
                && tool.is_in_scene(request.scene.as_deref())
                && words.len() > 1
                && (has(&words[0]) || tools.agreement(tool, &words) == Agreement::Same)
        };
        let matches_phrase = Normalised::new(&request.input)
            .is_some_and(|sentence| toolbox.match_phrases(&sentence, request).is_ok());
        let is_short = match han {
            0 => (1..=MAX_NAME_WORDS).contains(&words.len()),
            _ => han <= MAX_NAME_HAN,
        };
        is_short
            && !Tokens::new(text).has(NO_NAMES)
            && !words.iter().any(is_marked)
            && (looks_proper || !words.has_verb())
            && !matches_phrase
            && !toolbox.catalogue().tools().iter().any(is_for_another)
    }
}
