//! Values that a sentence states only to take them back, or to leave them out.

use errand_language::Span;
use errand_mentions::{Fit, is_same, overlap};

use crate::account::Account;
use crate::words::{Role, Word};

impl<'a> Account<'a> {
    /// Whether a word leads to a value that replaces an earlier one: "40, sorry, I mean 14".
    pub fn corrects(&self, at: usize) -> bool {
        self.words[at].is(Role::Correction) && self.replaced_before(at).next().is_some()
    }

    /// Whether a word is part of a value that a correction replaces, or a noun that goes with it.
    pub fn is_corrected(&self, at: usize) -> bool {
        let mut markers =
            (at + 1..self.words.len()).filter(|marker| self.words[*marker].is(Role::Correction));
        markers.next().is_some_and(|marker| {
            self.replaced_before(marker).any(|span| overlap(span, &self.words[at].span))
        })
    }

    /// The spans before a marker that state another value for the param whose value follows it.
    fn replaced_before(&self, marker: usize) -> impl Iterator<Item = &'a Span> {
        let is_between = |at: &usize| {
            let word = &self.words[*at];
            self.value_at(*at).is_none()
                && (word.is_filler()
                    || word.is_any(&[Role::Correction, Role::Determiner, Role::Link, Role::To]))
        };
        let next = (marker..self.words.len()).find(|at| !is_between(at));
        let value =
            next.and_then(|at| self.value_at(at)).filter(|_| self.proposal.calls.len() == 1);
        let end = self.words[marker].span.start;
        let offers = self
            .call
            .offers
            .iter()
            .filter(move |offer| offer.span.end <= end && !self.call.takes(&offer.span));
        offers
            .filter(move |offer| value.is_some_and(|value| value.slot == Some(offer.slot)))
            .map(|offer| &offer.span)
    }

    /// Whether the calls heed an exception whose object starts at this word: a flag that is off, a param for what to
    /// leave out, or a call for each of the other choices.
    pub fn is_spared(&self, at: usize) -> bool {
        let is_between =
            |word: &Word| !word.is_value && word.is_any(&[Role::Determiner, Role::Link]);
        let Some(first) = (at..self.words.len()).find(|at| !is_between(&self.words[*at])) else {
            return false;
        };
        if let Some(value) = self.value_at(first) {
            return value.value == false
                || self.slot(value).is_some_and(|(slot, _)| slot.is_exclusion());
        }
        let is_excepted = self.words[..first].iter().rev().find(|word| !is_between(word));
        let mut offers = self.call.offers.iter().filter(|offer| offer.fit == Fit::Meant);
        let excepted = offers.find(|offer| overlap(&offer.span, &self.words[first].span));
        excepted
            .filter(|_| {
                is_excepted.is_some_and(|word| word.is(Role::Exception))
                    && self.words.has(Role::All)
            })
            .is_some_and(|offer| {
                let values = || self.proposal.calls.iter().flat_map(|call| &call.values);
                let choices = self.call.form.slots()[offer.slot].choices();
                let is_settled = |choice| {
                    is_same(choice, &offer.value) != values().any(|one| is_same(choice, &one.value))
                };
                !choices.is_empty() && choices.iter().all(is_settled)
            })
    }
}
