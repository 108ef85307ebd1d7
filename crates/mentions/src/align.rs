//! Tracing each value of a call back to the sentence.

use errand_language::lexicon::numbers;
use errand_language::{Tokens, fold_character, words_of_name};
use serde_json::Value;

use crate::offer::text::is_no_value;
use crate::{Fit, Form, Kind, Offer, Sentence, Span, Takes, contains, overlap};

/// No sentence states more. Any later values of a call count as composed.
const MAX_TRACED: usize = 256;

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
    /// The words that it uses up.
    pub span: Option<Span>,
    /// The words whose meaning is in it: with its zone or rate, and without a unit that the slot does not name.
    pub applied: Vec<Span>,
}

/// One call, with where each of its values came from.
#[derive(Clone, Debug)]
pub struct Aligned<'a> {
    pub form: &'a Form,
    pub params: Value,
    pub offers: Vec<Offer>,
    pub values: Vec<Traced>,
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
        Value::Object(members) => {
            let mut all = Vec::new();
            for (name, member) in members {
                let mut inner = scalars(member);
                inner.iter_mut().for_each(|(path, _)| path.insert(0, name.as_str()));
                all.extend(inner);
            }
            all
        }
        scalar => vec![(Vec::new(), scalar)],
    }
}

/// A text without spaces, case, width or script, and the span that each of its bytes stands for.
fn plain(text: &str) -> (String, Vec<Span>) {
    let mut plain = String::new();
    let mut spans = Vec::new();
    for (at, character) in text.char_indices().filter(|(_, character)| !character.is_whitespace()) {
        plain.push(fold_character(character));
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
    copies_in(text, &plain(text), words)
}

fn copies_in(text: &str, (plain, spans): &(String, Vec<Span>), words: &str) -> Vec<Span> {
    let (sought, _) = self::plain(words);
    if sought.is_empty() {
        return Vec::new();
    }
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
    if !offers.iter().any(is_signed) {
        return offers;
    }
    let tokens = &sentence.tokens;
    let said = tokens.cursors().find_map(|start| {
        let mut end = start;
        end.take(numbers::LESS).then(|| end.since(start))
    });
    let name = Tokens::new(&words_of_name(&form.tool().name));
    // A tool that only lowers takes how much, with no sign.
    let Some(said) = said.filter(|_| {
        !tokens.has(numbers::MORE) && (name.has(numbers::MORE) || !name.has(numbers::LESS))
    }) else {
        return offers;
    };
    let is_relative = name.has(numbers::MORE) || name.has(numbers::STEPWISE);
    for offer in offers.iter_mut().filter(|offer| is_signed(offer)) {
        if is_relative || form.slots()[offer.slot].is_step() {
            offer.value = format!("-{}", offer.value).parse().unwrap_or_default();
            offer.applied.push(said.clone());
        }
    }
    offers
}

/// Of several places that state a value, each takes one that no earlier value took.
fn trace(form: &Form, sentence: &Sentence, offers: &[Offer], params: &Value) -> Vec<Traced> {
    let text = sentence.text();
    let plain = std::cell::LazyCell::new(|| plain(text));
    let mut is_taken = vec![false; text.len()];
    let mut values: Vec<Traced> = Vec::new();
    let mut joints = Vec::new();
    for (path, value) in scalars(params).into_iter().filter(|(_, value)| !value.is_null()) {
        let slot = form.slot_at(&path);
        let described = slot.map(|slot| &form.slots()[slot]);
        let param = path.first().copied().unwrap_or_default().to_owned();
        let is_default =
            described.and_then(|slot| slot.default.as_ref()).is_some_and(|own| is_same(own, value));
        let support = if is_default { Support::Default } else { Support::Composed };
        let mut traced =
            Traced { param, slot, value: value.clone(), support, span: None, applied: Vec::new() };
        let is_traced = values.len() < MAX_TRACED;
        let is_own = |offer: &&Offer| Some(offer.slot) == slot;
        let own: Vec<&Offer> = offers.iter().take_while(|_| is_traced).filter(is_own).collect();
        let is_used = |span: &Span| is_taken[span.clone()].contains(&true);
        let offered = own.iter().filter(|offer| is_same(&offer.value, value));
        let is_text = is_traced && described.is_none_or(|slot| slot.takes.contains(&Takes::Text));
        if let Some(offer) = offered.min_by_key(|offer| (is_used(&offer.span), offer.fit)) {
            (traced.support, traced.span) = (Support::Offered(offer.fit), Some(offer.span.clone()));
            traced.applied.clone_from(&offer.applied);
            joints.extend(offer.joint.as_ref().map(|joint| (values.len(), joint)));
        } else if let Some(words) = value.as_str().filter(|_| is_text)
            && let Some(span) = copies_in(text, &plain, words).into_iter().min_by_key(is_used)
        {
            let is_refused = described.is_some_and(|slot| is_no_value(slot, &own, sentence, &span));
            traced.support =
                if is_refused { Support::Offered(Fit::Ambiguous) } else { Support::Copied };
            (traced.applied, traced.span) = (vec![span.clone()], Some(span));
        }
        traced.span.iter().for_each(|span| is_taken[span.clone()].fill(true));
        values.push(traced);
    }
    // Words that several values state together count once the call has them all.
    for (at, (whole, count)) in &joints {
        let members = joints.iter().filter(|(_, other)| other.0 == *whole);
        let mut members: Vec<&Traced> = members.map(|(at, _)| &values[*at]).collect();
        members.sort_by_cached_key(|one| (one.slot, one.value.to_string()));
        members.dedup_by_key(|one| (one.slot, &one.value));
        if members.len() >= *count {
            values[*at].applied.push(whole.clone());
        } else if values[*at].applied.is_empty() {
            values[*at].support = Support::Offered(Fit::Ambiguous);
        }
    }
    values.iter_mut().for_each(|traced| traced.applied.retain(|span| !span.is_empty()));
    values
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
        let values = trace(form, sentence, &offers, params);
        Self { form, params: params.clone(), offers, values }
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
        let cut = wholes.filter(|one| overlap(&one.span, span) && is_its_own(&one.span));
        // A hesitation at either end is no part of it.
        let (first, end) = sentence.around(span);
        let words = end.since(first);
        let span = if !words.is_empty() && contains(span, &words) { &words } else { span };
        cut.fold(span.clone(), |span, one| {
            span.start.min(one.span.start)..span.end.max(one.span.end)
        })
    }

    /// The items of the range that a value is the call's only item of. A model can take a range's words just once.
    fn range_of(&self, traced: &Traced) -> Option<Vec<Value>> {
        let place = (traced.slot?, traced.span.as_ref()?);
        let is_here = |one: &&Traced| one.slot.zip(one.span.as_ref()) == Some(place);
        let items = self.offers.iter().filter(|offer| {
            (offer.slot, &offer.span) == place && offer.joint.is_some() && offer.fit == Fit::Meant
        });
        let items: Vec<Value> = items.map(|offer| offer.value.clone()).collect();
        (items.len() > 1 && self.values.iter().filter(is_here).count() == 1).then_some(items)
    }

    /// The call's params with each copied text as the sentence has it, byte for byte, and each range whole.
    pub fn as_typed(&self, sentence: &Sentence, changes: bool) -> Value {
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
            let is_part = changes && slot.is_some_and(|slot| slot.takes == [Takes::Text]);
            let is_as_said =
                traced.span.clone().is_some_and(|span| traced.value == sentence.text()[span]);
            traced.support == Support::Copied || (is_part && is_as_said)
        };
        for traced in self.values.iter().filter(is_copy) {
            if let (Some(span), Some(param)) = (&traced.span, params.get_mut(&traced.param)) {
                replace(param, &traced.value, &sentence.text()[self.widened(sentence, span)]);
            }
        }
        for traced in &self.values {
            if let Some(range) = self.range_of(traced)
                && let Some(Value::Array(items)) = params.get_mut(&traced.param)
                && let Some(at) = items.iter().position(|item| *item == traced.value)
            {
                items.splice(at..=at, range);
            }
        }
        params
    }
}
