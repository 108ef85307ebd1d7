//! The evidence on a param that the model left out, and the value that the request most likely gives it.

use errand_mentions::{Fit, Offer, Side, Span, Takes, overlap};
use serde_json::Value;

use super::{Meanings, WrittenCall};
use crate::menu::Origin;
use crate::scorer::{Evidence, few, flag};

/// A value, and the words that it would use up.
type Proposal = (Value, Option<Span>);

impl WrittenCall<'_> {
    /// `taken` has the spans of the values that stand.
    pub(super) fn of_unwritten(
        &self,
        name: &str,
        taken: &[Span],
        meanings: &Meanings,
    ) -> (Option<Proposal>, Evidence) {
        let slots = self.profile.form.slots();
        let Some(index) = slots.iter().position(|slot| slot.path[0] == name) else {
            return (None, vec![("unwritten", 1.0)]);
        };
        let slot = &slots[index];
        let is_free = |span: &Span| !taken.iter().any(|taken| overlap(taken, span));
        let is_unused = |span: &Span| is_free(span) && !self.is_used_elsewhere(span);
        let spare = self.menu.spare.iter().filter(|word| is_unused(word)).count();
        let mut evidence =
            vec![("unwritten", 1.0), ("unwritten_hinted", few(self.hints(slot, taken)))];
        let usable = |offer: &&Offer| {
            offer.slot == index && offer.fit <= Fit::Possible && is_free(&offer.span)
        };
        let offers: Vec<&Offer> = self.call.offers.iter().filter(usable).collect();
        let whole = |value: &Value| {
            let value =
                if slot.is_repeated { Value::Array(vec![value.clone()]) } else { value.clone() };
            (slot.path.len() == 1).then_some(value)
        };

        if let Some(best) = offers.iter().min_by_key(|offer| (!is_unused(&offer.span), offer.fit)) {
            let kind = match (best.fit, slot.takes.first()) {
                (_, Some(Takes::Boolean)) => "unused_flag",
                (Fit::Meant, Some(Takes::Choice)) => "unused_meant_choice",
                (Fit::Meant, _) => "unused_meant_value",
                (_, Some(Takes::Choice)) => "unused_possible_choice",
                (_, Some(Takes::Text)) => "unused_possible_text",
                _ => "unused_possible_value",
            };
            let has_rival = offers.iter().any(|offer| offer.value != best.value);
            evidence.extend([
                (kind, 1.0),
                ("unused_weak", flag(self.input.is_weak(&best.span))),
                ("unused_here_alone", flag(!is_unused(&best.span))),
                ("unused_among_several", flag(has_rival)),
                ("unused_named_beside", flag(self.is_named_at(slot, &best.span))),
            ]);
            return (whole(&best.value).map(|value| (value, Some(best.span.clone()))), evidence);
        }

        let implied = self.implied(slot, meanings).into_iter();
        let likeliest = implied
            .max_by(|left, right| left.1.iter().sum::<f32>().total_cmp(&right.1.iter().sum()));
        if let Some((value, _)) = likeliest.filter(|_| spare > 0) {
            let [by_the_whole, by_a_word, lead] = self.implication(slot, value, meanings);
            evidence.extend([
                ("unsaid_choice", 1.0),
                ("unsaid_by_the_whole", by_the_whole),
                ("unsaid_by_a_word", by_a_word),
                ("unsaid_lead", lead),
                ("unsaid_across_languages", flag(self.is_translated(&value.to_string()))),
                ("unsaid_in_a_bare_call", flag(taken.is_empty())),
            ]);
            return (whole(value).map(|value| (value, None)), evidence);
        }
        let earlier =
            self.menu.slots[index].items.iter().any(|item| item.origin == Origin::Context);
        let takes_text = slot.takes.contains(&Takes::Text);
        let has_side = |side: Side| {
            let mut spare = self.menu.spare.iter().filter(|word| is_unused(word));
            spare.any(|word| Side::before(self.input.text(), word) == Some(side))
        };
        let words_left = if self.input.is_chinese { spare / 2 } else { spare };
        evidence.extend([
            ("unwritten_but_given_before", flag(earlier)),
            ("unwritten_flag", flag(slot.takes.contains(&Takes::Boolean))),
            ("unwritten_text", flag(takes_text)),
            ("unwritten_text_and_closing_doubt", flag(takes_text) * (1.0 - self.sureness.closing)),
            ("unwritten_text_in_a_bare_call", flag(takes_text && taken.is_empty() && spare > 0)),
            ("unwritten_time", flag(slot.is_occasion())),
            ("unwritten_side_is_said", flag(slot.side().is_some_and(has_side))),
            ("unwritten_text_and_words_left", flag(takes_text) * few(words_left)),
        ]);
        (None, evidence)
    }
}
