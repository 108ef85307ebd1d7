//! A tool's params as slots, and the values that a sentence offers for each.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use errand_command::Tool;
use errand_language::Class;
use errand_language::lexicon::params;
use serde_json::Value;

use crate::choice::Index;
use crate::literal::Literal;
use crate::neighbours::are_linked;
use crate::offer::{calendar, number, spelling, text};
use crate::sentence::PAUSES;
use crate::slot::Wants;
use crate::{Fit, Offer, Sentence, Slot, Span, Takes, overlap, slot};

#[derive(Clone, Debug)]
pub struct Form {
    tool: Arc<Tool>,
    slots: Vec<Slot>,
    /// Made when a sentence is first read.
    choices: OnceLock<Index>,
}

impl Form {
    pub fn new(tool: &Arc<Tool>) -> Self {
        let slots = slot::slots(tool);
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
            let mut all = self.read_offers(slot, sentence);
            // "Monday" is one of the days of "Monday to Friday".
            if slot.takes == [Takes::Choice] {
                for (range, _) in all.iter().filter_map(|offer| offer.joint.as_ref()) {
                    offers.retain(|offer| offer.slot != at || !overlap(range, &offer.span));
                }
            }
            if !offers.iter().any(|offer| offer.slot == at && offer.fit == Fit::Meant) {
                all.extend(spelling::units(slot, sentence));
            }
            all.retain(|offer| !is_in_name(&offer.span));
            if slot.takes.contains(&Takes::Text) {
                all.extend(text::offers(slot, &self.slots, sentence));
            }
            if slot.takes.contains(&Takes::Boolean) {
                all.extend(text::flags(slot, sentence));
            }
            offers.extend(all.into_iter().map(|offer| Offer { slot: at, ..offer }));
        }
        offers.sort_by_key(|offer| (offer.slot, offer.span.start, offer.span.end, offer.fit));
        offers.dedup_by(|next, kept| {
            (next.slot, &next.span, &next.value) == (kept.slot, &kept.span, &kept.value)
        });
        self.doubt_halves(&mut offers, sentence);
        offers
    }

    /// The values that are worked out from words, and are not those words themselves.
    fn read_offers(&self, slot: &Slot, sentence: &Sentence) -> Vec<Offer> {
        let slots = &self.slots;
        let mut all = spelling::weekdays(slot, sentence);
        if slot.has_numbers() {
            all.extend(number::offers(slot, slots, sentence));
        }
        if slot.amount.component.is_some() || slot.is_dated() {
            all.extend(calendar::offers(slot, slots, sentence));
        }
        if slot.wants() == Some(Wants::Duration) {
            all.extend(spelling::iso_durations(sentence));
        }
        if slot.is_currency {
            all.extend(spelling::currencies(slot, slots, sentence));
        }
        all.extend(spelling::zones(slot, sentence));
        all
    }

    /// "Tickets 3 to 6" are not tickets 3 and 6, nor is "twelve fifty" two amounts. So where only one slot could take
    /// both, the first is ambiguous.
    fn doubt_halves(&self, offers: &mut [Offer], sentence: &Sentence) {
        let mut takers: HashMap<usize, Option<usize>> = HashMap::new();
        for offer in offers.iter().filter(|offer| offer.fit <= Fit::Possible) {
            let only = takers.entry(offer.span.start).or_insert(Some(offer.slot));
            *only = only.filter(|slot| *slot == offer.slot);
        }
        let has_text = self.slots.iter().any(|slot| slot.takes == [Takes::Text]);
        for at in 1..offers.len() {
            let (first, last) = (&offers[at - 1], &offers[at]);
            let slot = &self.slots[first.slot];
            let is_one_text = || {
                slot.takes == [Takes::Text]
                    && !(slot.is_repeated && slot.literals() == [Literal::Code])
            };
            if first.slot != last.slot || is_one_text() {
                continue;
            }
            let has_rival = [first, last].iter().any(|offer| {
                takers.get(&offer.span.start).is_some_and(|only| *only != Some(offer.slot))
            });
            let (start, mut next) = sentence.around(&first.span);
            let is_half = if are_linked(&sentence.tokens, &first.span, &last.span) {
                // In "send 20 to 5550123", the second is no amount.
                let both = first.value.as_f64().zip(last.value.as_f64());
                let is_far = both.is_some_and(|(low, high)| high - low > 10_000.0 && low < 1000.0);
                // In "order 61 to 9 Harbour Road", it starts a text.
                let after = sentence.tokens.cursor_at(last.span.end);
                let goes_on = after.is(Class::Word) && !after.is_at_pause();
                let starts_text = has_text && goes_on && !start.back(1).word().ends_with('s');
                slot.is_repeated || !(is_far || starts_text || has_rival)
            } else {
                // A pause may break a number that is said in words: "twenty, five".
                let is_round = first.value.as_i64().is_some_and(|whole| whole % 10 == 0);
                if is_round && !start.is(Class::Digits) {
                    next.take(PAUSES);
                }
                let is_adjacent = first.value.is_number() && next.offset() == last.span.start;
                is_adjacent && !slot.is_repeated && !has_rival
            };
            if is_half {
                offers[at - 1].fit = first.fit.max(Fit::Ambiguous);
            }
        }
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
            while cursor.take(params::PADDING) {}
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
