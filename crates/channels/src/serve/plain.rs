//! Which messages can be read without the conversation around them.
//!
//! The local tiers read one sentence as an order. Each test here errs towards the hosted model, which
//! costs only a request. The word lists are in each language's `conversation.txt`.

use errand_command::Call;
use errand_language::lexicon::conversation as words;
use errand_language::{Class, Tokens, fold};
use serde_json::Value;

/// A longer message carries documents, and the small model would only delay it.
const LONGEST_MESSAGE: usize = 2000;
/// Of a longer reply, only this much of the end is read.
const LONGEST_REPLY: usize = 4000;
const QUOTES: [(char, char); 6] =
    [('"', '"'), ('\'', '\''), ('`', '`'), ('「', '」'), ('『', '』'), ('«', '»')];

/// Whether the message is one line of a person's own words, with no markup that an app may have
/// wrapped other text in.
pub(super) fn is_plain(message: &str) -> bool {
    if message.len() > LONGEST_MESSAGE {
        return false;
    }
    let message = fold(&message.trim().replace(['\n', '\r', '\u{2028}', '\u{2029}'], "\0"));
    let is_hidden = |sign: char| {
        sign.is_control()
            || matches!(sign, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..)
    };
    // "< 5" and "<= 5" compare.
    let opens_tag =
        |rest: &str| rest.starts_with(|next: char| next.is_alphabetic() || "/!?|<".contains(next));
    !(message.contains(is_hidden)
        || message.contains(['[', '{', '【'])
        || message.split('<').skip(1).any(opens_tag)
        || message.starts_with(['>', '#', '('])
        || ["```", "**", "---", "===", "###"].iter().any(|mark| message.contains(mark)))
}

/// Whether all that the message quotes went into the calls as values. Otherwise they may be obeying it.
pub(super) fn takes_quotes_as_values(message: &str, calls: &[Call]) -> bool {
    let is_value = |quoted: &str| {
        let quoted = quoted.trim_matches(|sign: char| !sign.is_alphanumeric());
        calls.iter().any(|call| holds(&call.params, quoted))
    };
    quotations(&fold(message)).into_iter().all(is_value)
}

fn holds(params: &Value, text: &str) -> bool {
    match params {
        Value::Object(members) => members.values().any(|member| holds(member, text)),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::String(value) => fold(value).contains(text),
        other => other.to_string().contains(text),
    }
}

/// What stands between quotation marks, or after a colon.
fn quotations(message: &str) -> Vec<&str> {
    let is_in_word = |sign: Option<char>| sign.is_some_and(|sign| sign.is_ascii_alphanumeric());
    let (mut found, mut read) = (Vec::new(), 0);
    for (at, sign) in message.char_indices() {
        let (before, rest) = (message[..at].chars().next_back(), &message[at + sign.len_utf8()..]);
        let closing = QUOTES.iter().find(|(opening, _)| *opening == sign).map(|pair| pair.1);
        // An apostrophe, the sign for inches, and the colon of a time or an address quote nothing.
        let is_in_time = before.is_some_and(|sign| sign.is_ascii_digit())
            && rest.starts_with(|next: char| next.is_ascii_digit());
        if at < read {
            continue;
        } else if let Some(closing) = closing.filter(|_| !is_in_word(before)) {
            let mut ends = rest.match_indices(closing).map(|(end, _)| end);
            let end =
                ends.find(|end| !is_in_word(rest[*end..].chars().nth(1))).unwrap_or(rest.len());
            found.push(&rest[..end]);
            read = message.len() - rest.len() + end + 1;
        } else if sign == ':' && !is_in_time && !rest.starts_with(['/', '\\']) {
            found.push(rest);
            break;
        }
    }
    found
}

/// Whether the assistant's words ask for something, so that the next message may be an answer or
/// dictation. An offer of more help does not count.
pub(super) fn awaits_answer(reply: &str) -> bool {
    let reply =
        fold(reply[reply.ceil_char_boundary(reply.len().saturating_sub(LONGEST_REPLY))..].trim());
    let asks = |sentence: Tokens| {
        let is_offer = sentence.has(words::OFFERS)
            && has_only(&sentence, &[words::OFFERS, words::AROUND_OFFERS]);
        !is_offer && (sentence.has("?") || sentence.has(words::ASKING))
    };
    reply.ends_with([':', '…']) || reply.ends_with("...") || sentences(&reply).any(asks)
}

/// Whether an earlier message of the user's may bear on later requests, as a rule or a fact about
/// them does. It does not if it was one order that led to calls, or one question.
pub(super) fn may_instruct(message: &str, led_to_calls: bool) -> bool {
    if !is_plain(message) {
        return true;
    }
    let message = fold(message);
    let mut said = sentences(&message).filter(|sentence| !has_only(sentence, &[words::COURTESIES]));
    let Some(sentence) = said.next() else { return false };
    let mut opening = sentence.cursor();
    while opening.take(words::COURTESIES) || opening.take(",") {}
    let is_question = opening.sees(words::QUESTION_OPENINGS) || sentence.has(words::QUESTION_WORDS);
    said.next().is_some() || sentence.has(words::STANDING) || !(led_to_calls || is_question)
}

/// The sentences of a folded text.
fn sentences(text: &str) -> impl Iterator<Item = Tokens> {
    let pieces = text.split_inclusive(['?', '!', ';', '。']);
    pieces.flat_map(|piece| piece.split_inclusive(". ")).map(Tokens::new)
}

/// Whether the sentence has no words but phrases of these lists.
fn has_only(sentence: &Tokens, lists: &[&str]) -> bool {
    let mut cursor = sentence.cursor();
    while cursor.pick_index(lists).is_some()
        || (cursor.is(Class::Sign) && !cursor.advance().is_empty())
    {}
    cursor.is_done()
}
