//! A tool's params as slots, and the values that a sentence offers for each.

use std::sync::{Arc, OnceLock};

use errand_command::Tool;
use serde_json::Value;

use crate::choice::Index;
use crate::offer::{calendar, number, text, unit};
use crate::{Sentence, Slot, Span, Takes, slot};

/// Words around a value that add nothing to it, when it is the whole of an answer.
const PADDING: &str = "the|at|on|for|to|in|of|about|around|please|thanks|number|no.|it's|make it|.|,|!|?|#|\"|'|。|吧|啊|在|大约|大概|左右|个|号|次|位";

/// How well a mention suits a slot, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The mention is of the slot's own kind: a duration for `seconds`, an enum's value or alias, a
    /// path for `path`, date words for a `when` with no format. It should not go unused.
    Meant,
    /// It is of a usable type and no more: a bare number, an inflected or partial name, a literal
    /// for any text, a weak mention.
    Possible,
    /// One of several readings that nothing settles: "3/4" as a date.
    Ambiguous,
    /// The slot's schema refuses the value: its bounds, or a fraction for an integer.
    OutOfRange,
}

/// A value for one slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    /// An index of [`Form::slots`].
    pub slot: usize,
    /// Offers whose spans overlap exclude each other within a call.
    pub span: Span,
    pub value: Value,
    pub fit: Fit,
}

#[derive(Clone, Debug)]
pub struct Form {
    tool: Arc<Tool>,
    slots: Vec<Slot>,
    /// Made when a sentence is first read.
    choices: OnceLock<Index>,
}

impl Form {
    pub fn new(tool: &Arc<Tool>) -> Self {
        let slots = slot::slots(tool.standard_schema());
        Self { tool: Arc::clone(tool), slots, choices: OnceLock::new() }
    }

    pub fn tool(&self) -> &Arc<Tool> {
        &self.tool
    }

    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The index of the slot at the end of these member names.
    pub fn slot_at(&self, path: &[&str]) -> Option<usize> {
        self.slots.iter().position(|slot| slot.path == path)
    }

    /// Whether a top-level param needs a value. One that is required and may be null does not.
    pub fn requires(&self, param: &str) -> bool {
        slot::requires(self.tool.standard_schema(), param)
    }

    /// Gives `null` to each param, at any depth, that is absent, required and nullable.
    pub fn fill_nulls(&self, params: &mut Value) {
        let root = self.tool.standard_schema();
        slot::fill_nulls(root, &[root], params);
    }

    /// Every value that the sentence states for any slot, by slot and then in the sentence's order.
    pub fn offers(&self, sentence: &Sentence) -> Vec<Offer> {
        let index = self.choices.get_or_init(|| Index::new(&self.tool, &self.slots));
        let mut offers = index.offers(&self.slots, sentence);
        // None of these lies within another, so they are in the order of their ends too.
        let names = offers.iter().filter(|offer| offer.fit == Fit::Meant);
        let names: Vec<Span> = names.map(|offer| offer.span.clone()).collect();
        let is_in_name = |span: &Span| {
            let name = names.get(names.partition_point(|name| name.end < span.end));
            name.is_some_and(|name| name.start <= span.start && name != span)
        };
        for (at, slot) in self.slots.iter().enumerate() {
            let mut all = Vec::new();
            if slot.takes.contains(&Takes::Number) || slot.choices().iter().any(Value::is_number) {
                all.extend(number::offers(slot, &self.slots, sentence));
            }
            if let Some(shape) = &slot.shape {
                all.extend(calendar::offers(slot, shape, &self.slots, sentence));
            }
            if !offers.iter().any(|offer| offer.slot == at && offer.fit == Fit::Meant) {
                all.extend(unit::offers(slot, sentence));
            }
            all.retain(|(span, ..)| !is_in_name(span));
            if slot.takes.contains(&Takes::Text) {
                all.extend(text::offers(slot, &self.slots, sentence));
            }
            if slot.takes.contains(&Takes::Boolean) {
                all.extend(text::flags(slot, sentence));
            }
            offers.extend(all.into_iter().map(|(span, value, fit)| Offer {
                slot: at,
                span,
                value,
                fit,
            }));
        }
        offers.sort_by_key(|offer| (offer.slot, offer.span.start, offer.span.end, offer.fit));
        offers.dedup_by(|next, kept| {
            (next.slot, &next.span, &next.value) == (kept.slot, &kept.span, &kept.value)
        });
        offers
    }

    /// The one value that the whole of a sentence states for a slot, as a template's slot or the
    /// answer to a question does. Text is not read here.
    pub fn read_whole(&self, slot: usize, sentence: &Sentence) -> Option<Value> {
        let takes = &self.slots.get(slot)?.takes;
        if takes.contains(&Takes::Boolean)
            && let Some(flag) = text::whole_flag(sentence.tokens.cursor())
        {
            return Some(flag.into());
        }
        let is_padding = |span: Span| {
            let mut cursor = sentence.tokens.cursor_at(span.start).until(span.end);
            while cursor.take(PADDING) {}
            cursor.is_done()
        };
        let is_text = |value: &Value| {
            value.is_string()
                && takes.contains(&Takes::Text)
                && !self.slots[slot].choices().contains(value)
        };
        let mut offers = self.offers(sentence);
        offers.retain(|offer| offer.slot == slot && !is_text(&offer.value));
        // The whole is among the first, and a long text has very many.
        offers.truncate(16);
        offers.retain(|offer| {
            is_padding(0..offer.span.start) && is_padding(offer.span.end..sentence.text().len())
        });
        let best =
            offers.iter().min_by_key(|offer| offer.fit).filter(|best| best.fit <= Fit::Possible)?;
        let is_alone = offers.iter().all(|offer| offer.fit > best.fit || offer.value == best.value);
        is_alone.then(|| best.value.clone())
    }
}
