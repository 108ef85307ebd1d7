//! The answer to a question about missing params.

use errand_command::{Call, Cause, Command, Decision, Reason, Request};
use errand_language::is_among;
use errand_language::lexicon::follow_ups::REFUSALS;
use errand_mentions::{Aligned, Fit, Form, Offer, Sentence, Takes, overlap};
use errand_review::{Role, Rule, Verdict, Words, changes};
use serde_json::Value;

use super::correction::replacement;
use super::value::{Given, ValueReader, bare, is_filler, rank};
use crate::normalised::{Normalised, key};
use crate::review::decided_before;
use crate::template::text_kind::TextKind;
use crate::toolbox::Toolbox;

pub(super) fn read(request: &Request, turns: &[Decision], toolbox: &Toolbox) -> Option<Decision> {
    let last = turns.last().filter(|last| last.reason == Some(Reason::MissingParam))?;
    let tool_of = |call: &Call| toolbox.in_scene(&call.method, request);
    let forms: Vec<Form> =
        last.guess.iter().map(|call| tool_of(call).map(Form::new)).collect::<Option<_>>()?;
    let mut calls = last.guess.clone();
    let asked = (0..calls.len()).find(|at| !lacking(&forms[*at], &calls[*at], last).is_empty())?;
    let form = &forms[asked];
    let slots = lacking(form, &calls[asked], last);

    let is_message = |slot: &usize| {
        form.slots()[*slot].takes == [Takes::Text] && TextKind::of(form, *slot) == TextKind::Message
    };
    let corrected = replacement(&request.input).filter(|_| !slots.iter().any(is_message));
    let text = corrected.unwrap_or(&request.input);
    let reader = ValueReader { form, request, toolbox };
    let typed = reader.read_alone(&slots, text);
    if typed.is_none() && is_taken_back(&request.input) {
        return Some(Decision::default().decline_for(Cause::Retracted));
    }
    let params = &mut calls[asked].params;
    for (slot, value) in typed.or_else(|| reader.read_values(&slots, text))? {
        if params.is_null() {
            *params = Value::Object(Default::default());
        }
        reader.set(params.as_object_mut()?, slot, value);
    }

    let still_lacking = forms.iter().zip(&calls).flat_map(|(form, call)| {
        lacking(form, call, last).into_iter().map(|slot| form.slots()[slot].path[0].clone())
    });
    let missing: Vec<String> = still_lacking.collect();
    let validate = |(form, call): (&Form, &Call)| {
        let mut params = call.params.clone();
        form.fill_nulls(&mut params);
        Command::validate(form.tool(), params)
    };
    let cause = match forms.iter().zip(&calls).map(validate).collect::<Result<Vec<_>, _>>() {
        _ if !missing.is_empty() => Cause::Unstated,
        Ok(commands) => {
            return Some(review_order(request, turns, &forms).apply(Decision::ok(&commands)));
        }
        Err(_) => Cause::OutOfRange,
    };
    let mut decision = Decision::default().decline_for(cause);
    decision.private = forms.iter().any(|form| form.tool().private);
    decision.missing = missing;
    decision.guess = calls;
    Some(decision)
}

/// The slots of the params that were asked for, and that the call does not have.
fn lacking(form: &Form, call: &Call, question: &Decision) -> Vec<usize> {
    let absent = question.missing.iter().filter(|name| call.params.get(name).is_none());
    let mut slots: Vec<usize> = absent.filter_map(|name| form.slot_at(&[name])).collect();
    slots.sort_unstable();
    slots.dedup();
    slots
}

/// "Never mind" inside a message is part of the message, so it must be all that is said.
fn is_taken_back(text: &str) -> bool {
    let words = Words::new(text, &[]);
    let mut opening = words.iter().filter(|word| !word.is(Role::Pause)).take(2);
    is_among(&key(text), REFUSALS) || opening.any(|word| word.is(Role::Retraction))
}

impl ValueReader<'_> {
    /// The typed value that a text is, when one param was asked for.
    fn read_alone(&self, slots: &[usize], text: &str) -> Option<Given> {
        let [slot] = *slots else { return None };
        let read = |text: &str| self.form.read_whole(slot, &self.sentence(text));
        let sentence = Normalised::new(text)?;
        let whole = sentence.original(0..sentence.characters.len());
        Some(vec![(slot, read(whole).or_else(|| read(bare(text)))?)])
    }

    /// Typed values go to the slots that they suit, and what is left to one that takes text.
    fn read_values(&self, slots: &[usize], text: &str) -> Option<Given> {
        let (texts, typed): (Vec<usize>, Vec<usize>) =
            slots.iter().partition(|slot| self.form.slots()[**slot].takes.contains(&Takes::Text));
        let mut offers = self.form.offers(&self.sentence(text));
        offers.retain(|offer| typed.contains(&offer.slot));
        let taken = assign(offers)?;
        let mut rest = Vec::new();
        let mut at = 0;
        for offer in &taken {
            rest.push(&text[at..offer.span.start]);
            at = offer.span.end;
        }
        rest.push(&text[at..]);
        let mut given: Given = taken.into_iter().map(|offer| (offer.slot, offer.value)).collect();
        if !given.is_empty() {
            rest.retain(|piece| !is_filler(piece));
        }
        match rest[..] {
            [] => {}
            [piece] => given.push(self.read_text(&texts, piece)?),
            _ => return None,
        }
        Some(given)
    }

    /// Of several slots that take text, a name goes to the only one that takes a name.
    fn read_text(&self, slots: &[usize], text: &str) -> Option<(usize, Value)> {
        let kind = |slot: usize| TextKind::of(self.form, slot);
        let names: Vec<usize> =
            slots.iter().copied().filter(|slot| kind(*slot) == TextKind::Name).collect();
        let ((&[slot], _) | (_, &[slot])) = (slots, &names[..]) else { return None };
        let name = bare(text);
        let value = match kind(slot) {
            TextKind::Message => text.trim(),
            TextKind::Title => name,
            TextKind::Query | TextKind::Name => {
                // With a message missing too, only "to Ana" or "Ana" is surely not the message.
                let is_plain = slots.len() == 1
                    || !name.contains(' ') && name.chars().count() <= 3
                    || name.split(' ').all(|word| word.starts_with(char::is_uppercase))
                    || !text.trim_start().starts_with(name);
                (is_plain && self.is_name(name)).then_some(name)?
            }
        };
        (!value.is_empty()).then(|| (slot, self.unquoted(value).into()))
    }
}

/// The best offer for each slot, in the sentence's order, unless something is in doubt.
fn assign(mut offers: Vec<Offer>) -> Option<Vec<Offer>> {
    offers.sort_by_key(rank);
    let mut taken: Vec<Offer> = Vec::new();
    for offer in &offers {
        let is_free = |offer: &Offer| {
            taken.iter().all(|one| one.slot != offer.slot && !overlap(&one.span, &offer.span))
        };
        if !is_free(offer) {
            continue;
        }
        let is_rival = |other: &Offer| {
            other != offer && other.span == offer.span && other.fit == offer.fit && is_free(other)
        };
        if offer.fit == Fit::Ambiguous || offers.iter().any(is_rival) {
            return None;
        }
        taken.push(offer.clone());
    }
    taken.sort_by_key(|offer| offer.span.start);
    Some(taken)
}

/// "Start a timer when I get home" does not lose its condition by being given a length.
fn review_order(request: &Request, turns: &[Decision], forms: &[Form]) -> Verdict {
    let is_same_order = |turn: &Decision| {
        let methods = turn.guess.iter().map(|call| &call.method);
        turn.reason == Some(Reason::MissingParam)
            && methods.eq(forms.iter().map(|form| &form.tool().name))
    };
    // An order that was said again starts afresh, and lacks no less than the turn before it.
    let mut first = turns.len() - 1;
    while first > 0
        && is_same_order(&turns[first - 1])
        && turns[first - 1].missing.len() > turns[first].missing.len()
    {
        first -= 1;
    }
    let order = &turns[first];
    let sentence = Sentence::read(&order.input, &request.clock());
    let calls = forms.iter().zip(&order.guess);
    let aligned = calls.map(|(form, call)| Aligned::new(form, &sentence, &call.params));
    let verdict = decided_before(&sentence, &aligned.collect::<Vec<_>>());
    // The tier that asked knows best which words it could not explain.
    let is_a_change = || forms.iter().any(|form| changes(form.tool()));
    if verdict.stands() && !order.unexplained.is_empty() && is_a_change() {
        return Verdict { rule: Some(Rule::UnknownWord), unexplained: order.unexplained.clone() };
    }
    verdict
}
