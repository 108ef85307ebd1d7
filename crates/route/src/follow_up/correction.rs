//! "No, I meant …": one value of the last command is replaced.

use errand_command::{Call, Cause, Command, Decision, Request};
use errand_language::lexicon::follow_ups::{CORRECTIONS, HESITATIONS};
use errand_language::{Cursor, Tokens};
use errand_mentions::{Fit, Form, Kind, Mention, Takes};
use serde_json::Value;

use super::value::{Given, ValueReader, bare, is_filler, rank};
use crate::normalised::Normalised;
use crate::toolbox::Toolbox;

/// A full stop is none, since a path may begin with one.
const PAUSES: &str = ",|:|!|;|。|、|…|—";
/// A correction opens within this many tokens.
const LATEST_OPENING: usize = 6;

/// What follows the words with which a correction opens.
pub(super) fn replacement(text: &str) -> Option<&str> {
    let tokens = Tokens::new(text);
    let opening = |cursor: &mut Cursor| {
        let is_sure = cursor.take(CORRECTIONS)
            || (cursor.take(HESITATIONS)
                && (cursor.sees(PAUSES)
                    || (!cursor.ahead(1).is_glued() && cursor.take("."))
                    || cursor.sees(CORRECTIONS)));
        while cursor.take(PAUSES) {}
        is_sure.then_some(())
    };
    let mut starts = tokens.cursors().take(LATEST_OPENING);
    let start = starts.find(|start| opening(&mut start.clone()).is_some())?;
    let mut cursor = start;
    while cursor.attempt(opening).is_some() {}
    let rest = &text[cursor.offset()..];
    (is_filler(&text[..start.offset()]) && !is_filler(rest)).then_some(rest)
}

pub(super) fn read(request: &Request, last: &Decision, toolbox: &Toolbox) -> Option<Decision> {
    let [call] = last.calls() else { return None };
    let text = replacement(&request.input)?;
    let tool = toolbox.in_scene(&call.method, request)?;
    let form = Form::new(tool);
    let mut params = call.params.as_object()?.clone();
    // Of a list, it would be unclear which item is replaced.
    let held: Vec<(usize, &Value)> = params
        .iter()
        .filter(|(_, value)| value.as_array().is_none_or(|items| items.len() == 1))
        .filter_map(|(name, value)| Some((form.slot_at(&[name])?, value.get(0).unwrap_or(value))))
        .collect();
    let reader = ValueReader { form: &form, request, toolbox };
    let mut found = reader.typed(&held, text, &last.input);
    if found.is_empty() {
        found = reader.worded(&held, text, &last.input);
    }
    let [(slot, value)] = <[_; 1]>::try_from(found).ok()?;
    if !reader.set(&mut params, slot, value) {
        return None;
    }

    let params = Value::Object(params);
    let Ok(command) = Command::validate(tool, params.clone()) else {
        let mut decision = Decision::default().decline_for(Cause::OutOfRange);
        decision.guess = vec![Call::new(&call.method, params)];
        decision.private = tool.private;
        return Some(decision);
    };
    Some(Decision::ok(&[command]))
}

impl ValueReader<'_> {
    /// The slots for which the text is a typed value, of those that it suits best. It may repeat the
    /// words that stood after the old value: "no, the hall light".
    fn typed(&self, held: &[(usize, &Value)], text: &str, earlier: &str) -> Given {
        let mut offers = self.form.offers(&self.sentence(text));
        let earlier = earlier.to_lowercase();
        offers.retain(|offer| {
            let after = bare(&text[offer.span.end..]);
            let is_free_text = self.form.slots()[offer.slot].takes == [Takes::Text];
            held.iter().any(|(slot, _)| *slot == offer.slot)
                && (!is_free_text || offer.fit == Fit::Meant)
                && is_filler(&text[..offer.span.start])
                && (is_filler(after) || earlier.contains(&after.to_lowercase()))
        });
        let best = offers.iter().map(rank).min();
        offers.retain(|offer| Some(rank(offer)) == best);
        if offers.iter().any(|offer| offer.fit == Fit::Ambiguous) {
            return Vec::new();
        }
        offers.into_iter().map(|offer| (offer.slot, offer.value)).collect()
    }

    /// The slots for which the text is a name. A path replaces only a path, and a number no name.
    fn worded(&self, held: &[(usize, &Value)], text: &str, earlier: &str) -> Given {
        let said = bare(text);
        let is_typed =
            |one: &Mention| !one.is_weak && !matches!(one.kind, Kind::Literal | Kind::Quotation);
        if self.sentence(said).mentions().iter().any(is_typed) || !self.is_name(said) {
            return Vec::new();
        }
        let texts =
            held.iter().filter(|(slot, _)| self.form.slots()[*slot].takes.contains(&Takes::Text));
        let replace = |(slot, old): &(usize, &Value)| {
            let old = old.as_str()?;
            let new = self.unquoted(without_echo(said, old, earlier));
            (self.is_literal(old) == self.is_literal(new)).then(|| (*slot, new.into()))
        };
        texts.filter_map(replace).collect()
    }
}

/// The text without an ending that repeats what followed the old value in the earlier sentence.
fn without_echo<'a>(text: &'a str, old: &str, earlier: &str) -> &'a str {
    let earlier = earlier.to_lowercase();
    let following = earlier.split_once(&old.to_lowercase()).map_or("", |(_, following)| following);
    let Some(sentence) = Normalised::new(text) else { return text };
    let length = sentence.characters.len();
    let echo = (1..length)
        .filter(|at| sentence.is_edge(*at))
        .find(|at| following.starts_with(&sentence.original(*at..length).to_lowercase()));
    echo.map_or(text, |at| sentence.original(0..at))
}
