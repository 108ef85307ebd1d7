//! Guessing the model's next tokens, so that one pass can check several.
//!
//! A guess changes only the time taken: each token is still chosen from the model's own logits. A right
//! one may save a pass, and a wrong one wastes the arithmetic of all that follows it.

use errand_mentions::Span;

use crate::cursor::{Cursor, Phase, Syntax};
use crate::grammar::{Place, State};
use crate::menu::{Menu, Origin};
use crate::selection::Selection;

/// The most bytes of the request that are copied in one guess.
const LONGEST_COPY: usize = 48;

/// How often each kind of guess is right, roughly. Where any other string starts is too hard to guess.
const KEY_OR_REST_OF_A_WORD: f32 = 0.9;
const AFTER_A_WORD: f32 = 0.65;
const OFFER_OR_NAME: f32 = 0.5;

/// The likeliest next token, and about how often such a guess is right.
pub fn guess(cursor: &Cursor, syntax: Syntax, selection: &Selection) -> Option<(u32, f32)> {
    match &cursor.phase {
        Phase::Opening => Some((*syntax.marks.open.first()?, selection.chance_of_a_call())),
        Phase::Method { left, depth } => {
            let preferences = selection.preferences();
            let best = left
                .iter()
                .max_by(|one, other| preferences[**one].total_cmp(&preferences[**other]))?;
            let next = |candidate: &usize| syntax.candidates[*candidate].name.get(*depth);
            let rivals = left.iter().filter(|other| next(other) != next(best));
            let odds = rivals.map(|rival| (preferences[*rival] - preferences[*best]).exp());
            Some((*next(best)?, 1.0 / (1.0 + odds.sum::<f32>())))
        }
        Phase::Params(state) => {
            let (text, chance) = guess_text(cursor, syntax, state, selection.input.text())?;
            let first = text.utf8_chunks().next().filter(|chunk| !chunk.valid().is_empty());
            // In the middle of a character there is no text to encode.
            let token = first.map_or_else(
                || syntax.tokenizer.prefixes(&text[..text.len().min(1)]).last(),
                |chunk| syntax.tokenizer.encode(chunk.valid()).first().copied(),
            );
            Some((token?, chance))
        }
        Phase::Next | Phase::Done => None,
    }
}

fn guess_text(
    cursor: &Cursor,
    syntax: Syntax,
    state: &State,
    input: &str,
) -> Option<(Vec<u8>, f32)> {
    let ((candidate, written), earlier) = cursor.calls.split_last()?;
    let menu = &syntax.candidates[*candidate].menu;
    let then_likely = |text: &[u8]| Some([text, &state.advance(text)?.likely()].concat());
    let likely = state.likely();
    match state.place() {
        Place::Structure => Some((likely, KEY_OR_REST_OF_A_WORD)),
        _ if !likely.is_empty() => Some((likely, OFFER_OR_NAME)),
        Place::String { written: 0, .. } => {
            let is_unwritten_name = |word: &&Span| {
                let text = &input[(*word).clone()];
                word.start > 0
                    && text.starts_with(char::is_uppercase)
                    && after(written, text.as_bytes()).is_none()
            };
            let name = clause(input, menu.spare.iter().find(is_unwritten_name)?.start, menu);
            Some((then_likely(&[name, b"\""].concat())?, OFFER_OR_NAME))
        }
        Place::String { written: length, .. } => {
            let value = &written[written.len() - length..];
            let opened = &written[written.len() - length - 1..];
            let repeated = earlier.iter().rev().find_map(|(_, text)| after(text, opened));
            let rest = match repeated {
                Some(rest) => rest.split(|byte| *byte == b'"').next()?,
                None => clause(input, input.len() - after(input.as_bytes(), value)?.len(), menu),
            };
            let is_in_a_word = rest.first().is_some_and(|next| *next != b' ');
            let chance = if is_in_a_word { KEY_OR_REST_OF_A_WORD } else { AFTER_A_WORD };
            Some((then_likely(&[rest, b"\""].concat())?, chance))
        }
        Place::Number { .. } => None,
    }
}

/// What follows the first place where `part` stands in `text`, in either letter case.
fn after<'a>(text: &'a [u8], part: &[u8]) -> Option<&'a [u8]> {
    let at = text.windows(part.len()).position(|window| window.eq_ignore_ascii_case(part))?;
    Some(&text[at + part.len()..])
}

/// The request from `start` to where a copied value most likely ends.
fn clause<'a>(input: &'a str, start: usize, menu: &Menu) -> &'a [u8] {
    const ENDS: [&str; 18] = [
        " in ", " on ", " at ", " to ", " for ", " from ", " with ", " and ", ", ", ". ", " .",
        "?", "!", "\"", "'", "，", "。", "？",
    ];
    let offered = menu.slots.iter().flat_map(|slot| &slot.items);
    let others = offered.filter_map(|item| match &item.origin {
        Origin::Sentence(span) if span.start >= start => Some(span.start),
        _ => None,
    });
    let text = input.as_bytes()[start..others.min().unwrap_or(input.len())].trim_ascii_end();
    let is_end = |at: &usize| {
        &text[*at..] == b"." || ENDS.iter().any(|end| text[*at..].starts_with(end.as_bytes()))
    };
    let longest = text.len().min(LONGEST_COPY);
    &text[..(0..longest).find(is_end).unwrap_or(longest)]
}
