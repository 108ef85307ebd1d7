//! Numbers with no unit: ids, positions, counts and plain amounts.

use errand_language::lexicon::{dates, literals, numbers, params};
use errand_language::{Class, Cursor, stem};

use super::{Candidate, Reader};
use crate::exact::Number;
use crate::number::{self, Numeral};
use crate::scan::{Found, Stated};
use crate::slot::Role;
use crate::{Fit, Span};

impl Reader<'_> {
    /// Whether "101,102" may be two numbers.
    fn may_be_list(&self, span: &Span) -> bool {
        let typed = self.sentence.typed(span);
        (self.slot.is_repeated || self.amount.role == Role::Identifier)
            && typed.contains(',')
            && !typed.contains(",000")
    }

    fn is_noun(&self, word: Cursor) -> bool {
        word.word().len() > 2
            && self.slot.nouns.split(' ').any(|noun| stem(noun) == stem(word.word()))
    }

    /// Whether a number says how many there are of the slot's things: "3 rows", "those two", 三个.
    fn is_count(&self, found: &Found) -> bool {
        let (start, after) = self.sentence.around(&found.span);
        let is_counted = after.sees(numbers::CLASSIFIERS) || after.sees(numbers::COUNTED_PLACES);
        (is_counted && found.range.is_none() && !start.follows(dates::RANGE_LINKS))
            || is_pointed_at(start)
            || (self.is_noun(after) && (found.is_weak || after.word().ends_with('s')))
    }

    /// A position, a count and "that one" name nothing.
    pub(super) fn id(&self, found: &Found, stated: &Stated) -> Option<Candidate> {
        let Stated::Number(numeral) = stated else { return None };
        let (start, after) = self.sentence.around(&found.span);
        let is_labelled = start.follows(numbers::BEFORE_ID) || after.sees(numbers::AFTER_ID);
        let is_named = is_labelled || self.is_noun(start.back(1));
        let is_worked_out = start.is(Class::Digits)
            && self.sentence.typed(&found.span).contains(char::is_alphabetic);
        let is_pronoun = numeral.is_weak && !is_named && numeral.value.float() <= 1.0;
        let is_id = is_labelled
            || !(numeral.is_ordinal || is_pronoun || (self.is_count(found) && !is_named));
        let fit = if self.may_be_list(&found.span) { Fit::Ambiguous } else { Fit::Possible };
        (is_id && !is_worked_out && !found.is_second)
            .then(|| Candidate::new(&found.span, numeral.value, fit))
    }

    /// Whether a number points at something, or counts what the slot only places.
    fn states_nothing(&self, found: &Found, numeral: Numeral) -> bool {
        let (role, (start, after)) = (self.amount.role, self.sentence.around(&found.span));
        let points =
            || start.follows(numbers::POINTERS) || number::ordinal(&mut start.back(1)).is_some();
        // "Half" is of something that only the person knows.
        let is_unknown_share = numeral.is_share && role == Role::Money;
        if found.is_weak && (is_unknown_share || (start.sees(numbers::ONE) && points())) {
            return true;
        }
        if !numeral.is_ordinal {
            // One number that is named `pages` is itself a count.
            let is_a_place = self.slot.is_repeated || !self.slot.name.ends_with('s');
            return role == Role::Position && is_a_place && self.is_count(found);
        }
        match after.sees(numbers::ONE) {
            true => role != Role::Position,
            // "The first 3" are not the first.
            false => {
                number::small(&mut { after }).is_some()
                    || !matches!(role, Role::Position | Role::Other)
            }
        }
    }

    /// A number with no unit.
    pub(super) fn plain(&self, found: &Found, numeral: Numeral) -> Vec<Candidate> {
        let (amount, value) = (self.amount, numeral.value);
        let (start, mut after) = self.sentence.around(&found.span);
        if self.states_nothing(found, numeral) {
            return Vec::new();
        }
        let minor = amount.sure_unit().filter(|unit| !unit.is_main_currency());
        let is_fraction =
            amount.full.is_some_and(|full| full.float() == 1.0) && amount.top == amount.full;
        let values = match (amount.scale, amount.full) {
            _ if numeral.is_ordinal && amount.role == Role::Position => {
                after.take(numbers::ONE);
                vec![self.position(value)]
            }
            _ if self.may_be_list(&found.span) => vec![(value, Fit::Ambiguous)],
            // "To 30" is no 30 on a scale that ends at 1, though the schema allows it.
            _ if is_fraction && value.float() > 1.0 => vec![(value, Fit::Ambiguous)],
            // "Refund 20" may be in dollars or in cents, and "refund 19.99" is in dollars.
            _ if let Some(unit) = minor.filter(|_| amount.role == Role::Money) => {
                match self.sentence.typed(&found.span).contains('.') {
                    true => vec![(value / unit.size(), Fit::Possible)],
                    false => vec![(value, Fit::Ambiguous)],
                }
            }
            (Some(scale), _) if numeral.scale.is_some() => vec![(value / scale, Fit::Meant)],
            (Some(scale), _) if value.float() >= scale.float() => {
                vec![(value / scale, Fit::Possible), (value, Fit::Possible)]
            }
            (_, Some(full)) if numeral.is_share => {
                vec![(amount.share_of(full, value), Fit::Possible)]
            }
            _ => vec![(value, Fit::Possible)],
        };
        after.take(numbers::CLASSIFIERS);
        let candidate = |(value, fit)| Candidate {
            applied: vec![after.since(start)],
            ..Candidate::new(&found.span, value, fit)
        };
        values.into_iter().map(candidate).collect()
    }

    /// "The third" is 2 if counting starts at 0, and an index may start at either.
    fn position(&self, nth: Number) -> (Number, Fit) {
        let is_known = !self.slot.is_named(params::INDEXES)
            || self.slot.is_described(params::FROM_ONE)
            || self.amount.minimum == Some(1.into());
        match self.slot.is_described(params::FROM_ZERO) {
            true => (nth - 1.into(), Fit::Possible),
            false => (nth, if is_known { Fit::Possible } else { Fit::Ambiguous }),
        }
    }
}

/// "Those two", which are no number 2.
pub fn is_pointed_at(mut cursor: Cursor) -> bool {
    cursor.follows(literals::POINTERS)
        && number::small(&mut cursor).is_some_and(|count| count <= 20)
        && cursor.is_at_pause()
}
