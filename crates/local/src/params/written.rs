//! The evidence on a param that the model wrote.

use errand_language::fold;
use errand_language::rank::terms;
use errand_mentions::{
    Fit, Kind, Offer, Side, Slot, Span, Support, Takes, Traced, contains, overlap,
};
use errand_review::Role;
use errand_text::is_han;

use super::{Meanings, WrittenCall, about};
use crate::menu::Origin;
use crate::scorer::{Evidence, few, flag, surprise};
use crate::transcript::Choice;

/// The model's choices in one call, by param.
pub struct Sureness {
    params: Vec<(String, Span, Vec<Choice>)>,
    /// The chance of the last, which added no more params.
    pub closing: f32,
}

impl Sureness {
    /// `text` is what follows the call's name.
    pub fn new(text: &str, choices: &[Choice]) -> Self {
        let next = |at: usize| {
            let key = errand_parser::read_at(text, at + 1).ok()?;
            let value = errand_parser::read_at(text, key.span.end + 1).ok()?;
            Some((at, key.value.as_str()?.to_owned(), value.span))
        };
        let first = text.find('{').and_then(next);
        let params = std::iter::successors(first, |(.., value)| next(value.end));
        let with_choices = |(start, name, value): (usize, String, Span)| {
            let whole = start..value.end;
            let own = choices.iter().filter(|one| overlap(&(one.start..one.end), &whole));
            (name, value, own.copied().collect())
        };
        let closing = choices.last().map_or(1.0, |choice| choice.probability);
        Self { params: params.map(with_choices).collect(), closing }
    }

    /// The choices that began the param, and those that made its value.
    fn of(&self, param: &str) -> (Vec<Choice>, Vec<Choice>) {
        let Some((_, value, choices)) = self.params.iter().find(|(name, ..)| name == param) else {
            return Default::default();
        };
        choices.iter().partition(|choice| choice.end <= value.start + 1)
    }
}

fn least(choices: &[Choice]) -> f32 {
    choices.iter().map(|choice| choice.probability).fold(1.0, f32::min)
}

impl WrittenCall<'_> {
    /// A param that holds several scalars has the most of each feature that any of them has.
    pub(super) fn of_written(&self, name: &str, meanings: &Meanings) -> Evidence {
        let (key, value) = self.sureness.of(name);
        let scalars: Vec<&Traced> =
            self.call.values.iter().filter(|one| one.param == name).collect();
        let is_optional = !self.profile.form.requires(name);
        let is_composed = scalars.iter().any(|one| one.span.is_none());
        let mut evidence = vec![
            ("written", 1.0),
            ("sureness", least(&value)),
            ("surprise", surprise(value.iter().map(|choice| choice.probability).product())),
            ("composed_doubt", flag(is_composed) * (1.0 - least(&value))),
            ("composed_optional", flag(is_composed && is_optional)),
            ("key_doubt", flag(is_optional) * (1.0 - least(&key))),
            ("masked", value.iter().map(|choice| choice.masked).fold(0.0, f32::max)),
            ("scalars", (scalars.len().clamp(1, 8) as f32).ln()),
        ];
        for (name, value) in scalars.iter().flat_map(|one| self.of_scalar(one, meanings)) {
            match evidence.iter_mut().find(|(known, _)| *known == name) {
                Some((_, most)) => *most = most.max(value),
                None => evidence.push((name, value)),
            }
        }
        evidence
    }

    fn of_scalar(&self, traced: &Traced, meanings: &Meanings) -> Evidence {
        let Some(index) = traced.slot else {
            return vec![(if traced.span.is_some() { "loose_copy" } else { "loose" }, 1.0)];
        };
        let slot = &self.profile.form.slots()[index];
        let spans: Vec<Span> = self.call.spans().cloned().collect();
        let hints = few(self.hints(slot, &spans));
        let is_choice = slot.choices().contains(&traced.value);
        match (traced.support, &traced.span, self.menu.origin(index, &traced.value)) {
            _ if traced.value.is_boolean() => vec![
                ("boolean", 1.0),
                ("boolean_named", flag(traced.span.is_some())),
                ("boolean_default", flag(slot.default.as_ref() == Some(&traced.value))),
                ("boolean_true", flag(traced.value == true)),
                ("boolean_hinted", hints * flag(traced.value == true)),
            ],
            (Support::Offered(fit), Some(span), _) => self.of_offered(index, fit, span, is_choice),
            (Support::Copied, Some(span), _) => {
                [self.of_text(slot, traced, meanings), self.of_copy(slot, traced, span)].concat()
            }
            (_, _, Some(Origin::Example)) => vec![("from_example", 1.0)],
            (_, _, Some(Origin::Context)) => vec![
                ("from_context", 1.0),
                ("from_context_optional", flag(!slot.is_required)),
                ("from_context_in_a_short_sentence", 2.0 / (1.0 + self.input.words.len() as f32)),
            ],
            (Support::Default, ..) => vec![("default", 1.0)],
            _ if is_choice => {
                let [whole, word, lead] = self.implication(slot, &traced.value, meanings);
                let text = traced.value.to_string();
                let is_own = terms(&text).iter().any(|term| self.input.terms.contains(term));
                vec![
                    ("implied_choice", 1.0),
                    ("implied_by_the_whole", whole),
                    ("implied_by_a_word", word),
                    ("implied_lead", lead),
                    ("implied_partly_said", flag(is_own)),
                    ("implied_by_no_words", flag(self.menu.spare.is_empty())),
                    ("implied_across_languages", flag(self.is_translated(&text))),
                ]
            }
            _ if traced.value.is_number() => vec![
                ("composed_number", 1.0),
                ("composed_number_hinted", hints),
                ("composed_zero_or_one", flag(traced.value == 0 || traced.value == 1)),
                ("composed_beside_an_offer", flag(self.has_offer(index))),
            ],
            _ => {
                [self.of_text(slot, traced, meanings), self.of_composed_text(slot, traced)].concat()
            }
        }
    }

    fn of_offered(&self, index: usize, fit: Fit, span: &Span, is_choice: bool) -> Evidence {
        let slots = self.profile.form.slots();
        let slot = &slots[index];
        let offers = &self.call.offers;
        let is_free = |span: &Span| !self.call.takes(span) && !self.is_used_elsewhere(span);
        let others_for_slot =
            offers.iter().filter(|offer| offer.slot == index && offer.span != *span);
        let rivals =
            || offers.iter().filter(|offer| offer.slot != index && overlap(&offer.span, span));
        let is_unused =
            |slot: usize| self.call.values.iter().all(|traced| traced.slot != Some(slot));
        let open_rivals = || rivals().filter(|offer| is_unused(offer.slot) && offer.fit <= fit);
        let is_named = self.is_named_at(slot, span);
        let is_rival_named = || rivals().any(|offer| self.is_named_at(&slots[offer.slot], span));
        let own = offers.iter().filter(|offer| offer.slot == index && offer.span == *span);
        let kind = match (fit, is_choice, slot.takes.contains(&Takes::Text)) {
            (Fit::Meant, true, _) => "meant_choice",
            (Fit::Meant, _, true) => "meant_text",
            (Fit::Meant, ..) => "meant_value",
            (_, true, _) => "possible_choice",
            (_, _, true) => "possible_text",
            _ => "possible_value",
        };
        let is_inside_another = |other: &Span| other != span && contains(other, span);
        vec![
            (kind, 1.0),
            ("possible_optional", flag(fit != Fit::Meant && !slot.is_required)),
            ("weak", flag(own.clone().all(|offer| self.input.is_weak(&offer.span)))),
            ("several_readings", flag(own.count() > 1)),
            ("unused_offers", few(others_for_slot.filter(|offer| is_free(&offer.span)).count())),
            ("rival_params", few(open_rivals().count())),
            ("earlier_rival", flag(open_rivals().any(|offer| offer.slot < index))),
            ("better_rival", flag(rivals().any(|offer| offer.fit < fit))),
            ("named_beside", flag(is_named)),
            ("rival_named_beside", flag(!is_named && is_rival_named())),
            ("inside_another_value", flag(self.call.spans().any(is_inside_another))),
        ]
    }

    /// For any free text.
    fn of_text(&self, slot: &Slot, traced: &Traced, meanings: &Meanings) -> Evidence {
        let text = traced.value.as_str().unwrap_or_default();
        let own = terms(text);
        let named = self.own_terms(slot, false);
        let echoed = own
            .iter()
            .filter(|term| self.profile.own_terms.contains(*term) || named.contains(*term));
        let echo = if own.is_empty() { 1.0 } else { echoed.count() as f32 / own.len() as f32 };
        let mut evidence = vec![
            ("text_optional", flag(!slot.is_required)),
            ("text_echoes_the_tool", echo),
            ("text_is_only_an_echo", flag(echo == 1.0)),
            ("text_unlike_its_examples", flag(slot.is_like_its_examples(text) == Some(false))),
            ("text_like_its_examples", flag(slot.is_like_its_examples(text) == Some(true))),
            ("text_length", (own.len().clamp(1, 12) as f32).ln()),
            ("text_is_prose", flag(slot.is_prose())),
        ];
        if let Some(meaning) = meanings.get(text) {
            let about = meanings.get(&about(slot)).map_or(0.0, |about| meaning.cosine(about));
            let object = self.object.map_or(0.0, |object| meaning.cosine(object));
            evidence.extend([
                ("text_near_the_request", 2.0 * meaning.cosine(self.request_meaning)),
                ("text_near_the_tool", 2.0 * meaning.cosine(self.tool_meaning)),
                ("text_is_the_object", 2.0 * object),
                ("text_near_the_param", 2.0 * about),
            ]);
        }
        evidence
    }

    fn of_copy(&self, slot: &Slot, traced: &Traced, span: &Span) -> Evidence {
        let (input, text) = (self.input, self.input.text());
        let others = || self.call.values.iter().filter(|other| !std::ptr::eq(*other, traced));
        let other_spans = || others().filter_map(|other| other.span.as_ref());
        let is_spare = |word: &&Span| !self.call.takes(word);
        let touches = |word: &&Span| {
            let between = text.get(word.end..span.start).or_else(|| text.get(span.end..word.start));
            between.is_some_and(|between| between.trim().is_empty())
        };
        let beside = self.menu.spare.iter().filter(is_spare).filter(touches).count();
        let is_time =
            |kind| matches!(kind, Kind::Date | Kind::Time | Kind::DateTime | Kind::Duration);
        let holds_a_time = input
            .strong_mentions()
            .any(|mention| is_time(mention.kind) && overlap(&mention.span, span));
        let is_meant = |offer: &&Offer| offer.fit == Fit::Meant && Some(offer.slot) != traced.slot;
        let meant = || self.call.offers.iter().filter(is_meant);
        let inside = || input.words.iter().filter(|word| overlap(&word.span, span));
        let holds_a_cue = inside().any(|word| {
            word.is_any(&[Role::Question, Role::Negation, Role::Condition, Role::Polite])
        });
        let starts_with_a_verb =
            span.start == 0 && inside().next().is_some_and(|word| word.is_verb());
        let copy = &text[span.clone()];
        let stops_short =
            if copy.contains(is_han) { "copy_stops_short_in_chinese" } else { "copy_stops_short" };
        let different_spans = || other_spans().filter(|other| *other != span);
        let is_on_its_side = slot.side().is_some() && slot.side() == Side::before(text, span);
        let follows_its_like = traced.slot.is_some_and(|index| self.follows_its_like(index));
        vec![
            ("copy", 1.0),
            (
                "copy_is_all_that_is_left",
                flag(
                    !self.menu.spare.is_empty()
                        && self.menu.spare.iter().all(|word| overlap(word, span)),
                ),
            ),
            ("copy_share", span.len() as f32 / text.len() as f32),
            ("copy_has_the_verb", flag(starts_with_a_verb)),
            ("copy_is_a_name", flag(span.start > 0 && copy.starts_with(char::is_uppercase))),
            (stops_short, beside as f32),
            ("copy_repeats_a_value", flag(other_spans().any(|other| other == span))),
            ("copy_inside_a_value", flag(different_spans().any(|other| contains(other, span)))),
            ("copy_holds_a_value", flag(different_spans().any(|other| overlap(other, span)))),
            ("copy_holds_anothers_mention", flag(meant().any(|offer| overlap(&offer.span, span)))),
            ("copy_is_anothers_mention", flag(meant().any(|offer| contains(&offer.span, span)))),
            ("copy_holds_a_time", flag(holds_a_time && !slot.is_prose())),
            ("copy_holds_a_cue", flag(holds_a_cue && !slot.is_prose())),
            ("copy_on_its_side", flag(is_on_its_side)),
            ("copy_named_beside", flag(self.is_named_at(slot, span))),
            ("copy_after_its_like", flag(follows_its_like)),
        ]
    }

    /// Whether an earlier optional text param of the tool was written too.
    fn follows_its_like(&self, index: usize) -> bool {
        let slots = self.profile.form.slots();
        let written = self.call.values.iter().filter_map(|traced| traced.slot);
        !slots[index].is_required
            && written
                .filter(|other| *other < index)
                .any(|other| !slots[other].is_required && slots[other].takes == [Takes::Text])
    }

    fn of_composed_text(&self, slot: &Slot, traced: &Traced) -> Evidence {
        let text = traced.value.as_str().unwrap_or_default();
        let own = terms(text);
        let said = own.iter().filter(|term| self.input.terms.contains(*term)).count();
        vec![
            (
                if self.input.is_in_context(text) { "text_from_context" } else { "composed_text" },
                1.0,
            ),
            ("composed_share_said", said as f32 / own.len().max(1) as f32),
            ("composed_translation", flag(self.is_translated(text))),
            ("composed_code", flag(text.len() <= 5 || !text.contains(char::is_lowercase))),
            ("composed_from_the_description", flag(fold(&slot.description).contains(&fold(text)))),
            ("composed_with_no_words", flag(self.menu.spare.is_empty())),
        ]
    }
}
