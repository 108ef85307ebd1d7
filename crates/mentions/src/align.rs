//! Tracing each value of a call back to the sentence.

use errand_text::fold;
use serde_json::Value;

use crate::{Action, Fit, Form, Kind, Offer, Sentence, Span, Takes};
use errand_language::simplify;

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// It is what a mention offers for its slot.
    Offered(Fit),
    /// It is a span of the sentence.
    Copied,
    /// It is the schema's default, and the sentence does not state it.
    Default,
    /// Whoever wrote it worked it out, or made it up.
    Composed,
}

/// One scalar of a call.
#[derive(Clone, Debug)]
pub struct Traced {
    /// The top-level param that it is, or is in.
    pub param: String,
    pub slot: Option<usize>,
    pub value: Value,
    pub support: Support,
    pub span: Option<Span>,
}

/// One call, with where each of its values came from.
#[derive(Clone, Debug)]
pub struct Aligned<'a> {
    pub form: &'a Form,
    pub params: Value,
    pub offers: Vec<Offer>,
    pub values: Vec<Traced>,
    pub action: Action,
    /// The tool changes something. Its verb tells this, unless the caller knows better.
    pub changes: bool,
}

pub fn overlap(left: &Span, right: &Span) -> bool {
    left.start < right.end && right.start < left.end
}

pub fn contains(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Whether two scalars are equal, with 5 as 5.0.
pub fn is_same(left: &Value, right: &Value) -> bool {
    let is_float = left.is_f64() || right.is_f64();
    left == right || (is_float && left.as_f64() == right.as_f64())
}

/// Each scalar in a value, with the names of the members that lead to it.
pub fn scalars(value: &Value) -> Vec<(Vec<&str>, &Value)> {
    match value {
        Value::Array(items) => items.iter().flat_map(scalars).collect(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(name, member)| {
                scalars(member).into_iter().map(|(mut path, scalar)| {
                    path.insert(0, name.as_str());
                    (path, scalar)
                })
            })
            .collect(),
        scalar => vec![(Vec::new(), scalar)],
    }
}

/// A text without spaces, case, width or script, and the span that each of its bytes stands for.
fn plain(text: &str) -> (String, Vec<Span>) {
    let mut plain = String::new();
    let mut spans = Vec::new();
    for (at, character) in text.char_indices().filter(|(_, character)| !character.is_whitespace()) {
        match character {
            '’' | '‘' => plain.push('\''),
            '“' | '”' => plain.push('"'),
            ascii if ascii.is_ascii() => plain.push(ascii.to_ascii_lowercase()),
            other => plain.push_str(&fold(simplify(other).encode_utf8(&mut [0; 4]))),
        }
        spans.resize(plain.len(), at..at + character.len_utf8());
    }
    (plain, spans)
}

/// Whether a value may start or end at this offset: anywhere but inside a word or a number.
pub fn is_word_edge(text: &str, at: usize) -> bool {
    let is_letter =
        |character: char| character.is_alphanumeric() && !errand_text::is_han(character);
    text.is_char_boundary(at)
        && !(text[..at].ends_with(is_letter) && text[at..].starts_with(is_letter))
}

/// The places where a text has these whole words, in any spacing, case, width or script.
pub fn copies(text: &str, words: &str) -> Vec<Span> {
    let (sought, _) = plain(words);
    if sought.is_empty() {
        return Vec::new();
    }
    let (plain, spans) = plain(text);
    let found = plain.match_indices(&sought);
    found
        .map(|(at, _)| spans[at].start..spans[at + sought.len() - 1].end)
        .filter(|span| is_word_edge(text, span.start) && is_word_edge(text, span.end))
        .collect()
}

/// A form's offers, with "down by 5" as -5 for a step that may go either way.
pub fn signed_offers(form: &Form, sentence: &Sentence) -> Vec<Offer> {
    let mut offers = form.offers(sentence);
    let is_signed =
        |offer: &Offer| offer.value.as_f64() > Some(0.0) && form.slots()[offer.slot].is_signed();
    if !offers.iter().any(is_signed) || !Action::asks_for_less(sentence.text()) {
        return offers;
    }
    let action = Action::of_tool(form.tool());
    for offer in offers.iter_mut().filter(|offer| is_signed(offer) && !action.only_lowers()) {
        if action.is_relative() || form.slots()[offer.slot].is_step() {
            offer.value = format!("-{}", offer.value).parse().unwrap_or_default();
        }
    }
    offers
}

impl<'a> Aligned<'a> {
    pub fn new(form: &'a Form, sentence: &Sentence, params: &Value) -> Self {
        Self::with_offers(form, sentence, signed_offers(form, sentence), params)
    }

    /// For a caller that has the form's offers already.
    pub fn with_offers(
        form: &'a Form,
        sentence: &Sentence,
        offers: Vec<Offer>,
        params: &Value,
    ) -> Self {
        let action = Action::of_tool(form.tool());
        let mut aligned = Self {
            form,
            params: params.clone(),
            offers,
            values: Vec::new(),
            action,
            changes: action.changes(),
        };
        for (path, value) in scalars(params).into_iter().filter(|(_, value)| !value.is_null()) {
            let traced = aligned.trace(sentence, &path, value);
            aligned.values.push(traced);
        }
        aligned
    }

    /// Of several places that state a value, it takes one that no earlier value took.
    fn trace(&self, sentence: &Sentence, path: &[&str], value: &Value) -> Traced {
        let slot = self.form.slot_at(path);
        let described = slot.map(|slot| &self.form.slots()[slot]);
        let offered = self
            .offers
            .iter()
            .filter(|offer| Some(offer.slot) == slot && is_same(&offer.value, value))
            .min_by_key(|offer| (self.takes(&offer.span), offer.fit))
            .map(|offer| (Support::Offered(offer.fit), offer.span.clone()));
        let copied = || {
            let is_text = described.is_none_or(|slot| slot.takes.contains(&Takes::Text));
            let spans = copies(sentence.text(), value.as_str().filter(|_| is_text)?);
            Some((Support::Copied, spans.into_iter().min_by_key(|span| self.takes(span))?))
        };
        let default = described.and_then(|slot| slot.default.as_ref());
        let (support, span) = match offered.or_else(copied) {
            Some((support, span)) => (support, Some(span)),
            None if default.is_some_and(|default| is_same(default, value)) => {
                (Support::Default, None)
            }
            None => (Support::Composed, None),
        };
        let param = path.first().copied().unwrap_or_default().to_owned();
        Traced { param, slot, value: value.clone(), support, span }
    }

    /// Whether a value of the call stands on any of this span.
    pub fn takes(&self, span: &Span) -> bool {
        self.spans().any(|own| overlap(own, span))
    }

    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        self.values.iter().filter_map(|traced| traced.span.as_ref())
    }

    /// A text's span, with the rest of any time or literal that it has a part of and no other value has.
    fn widened(&self, sentence: &Sentence, span: &Span) -> Span {
        let kinds = [Kind::Date, Kind::Time, Kind::DateTime, Kind::Duration, Kind::Literal];
        let wholes =
            sentence.mentions().iter().filter(|one| !one.is_weak && kinds.contains(&one.kind));
        let is_its_own =
            |whole: &Span| self.spans().all(|own| overlap(own, whole) == (own == span));
        let cut = wholes.filter(|one| is_its_own(&one.span));
        cut.fold(span.clone(), |span, one| {
            span.start.min(one.span.start)..span.end.max(one.span.end)
        })
    }

    /// The call's params with each copied text as the sentence has it, byte for byte.
    pub fn as_typed(&self, sentence: &Sentence) -> Value {
        fn replace(value: &mut Value, written: &Value, typed: &str) {
            match value {
                Value::Array(items) => {
                    items.iter_mut().for_each(|one| replace(one, written, typed))
                }
                Value::Object(all) => all.values_mut().for_each(|one| replace(one, written, typed)),
                scalar if scalar == written => *scalar = typed.into(),
                _ => {}
            }
        }
        let mut params = self.params.clone();
        let is_copy = |traced: &&Traced| {
            let slot = traced.slot.map(|slot| &self.form.slots()[slot]);
            // A tool that only reads may do with a part of a time.
            let is_part = self.changes && slot.is_some_and(|slot| slot.takes == [Takes::Text]);
            let is_as_said =
                traced.span.clone().is_some_and(|span| traced.value == sentence.text()[span]);
            traced.support == Support::Copied || (is_part && is_as_said)
        };
        for traced in self.values.iter().filter(is_copy) {
            if let (Some(span), Some(param)) = (&traced.span, params.get_mut(&traced.param)) {
                replace(param, &traced.value, &sentence.text()[self.widened(sentence, span)]);
            }
        }
        params
    }
}
