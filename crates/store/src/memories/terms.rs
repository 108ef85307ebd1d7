//! The terms by which a request finds a memory. Those of a memory are stored, so a change to them needs a migration.
//!
//! Chinese has no spaces, so its terms are pairs of characters. One character alone is mostly half of some other word,
//! so it matches only where it stands alone in the memory or in the request, as 猫 does in 我养了一只猫.

use std::collections::HashSet;

use errand_language::lexicon::memory::{COMMON, EMPTY_WORDS, LIGHT, LIKING, PARTICLES, zh};
use errand_language::{Class, Tokens, fold, is_among, rank};
use errand_text::{composed, is_han};

const MOST_QUERY_TERMS: usize = 96;
/// A longer request is searched by this many characters from each of its ends.
const QUERY_END_CHARACTERS: usize = 400;

/// Words are judged before they are stemmed, which would take "evening" for "even" and "Sam" for "same".
fn is_empty_word(word: &str) -> bool {
    is_among(word, EMPTY_WORDS) || is_among(word.trim_end_matches('s'), LIKING)
}

/// The terms of the text outside Han.
fn words(text: &str) -> Vec<String> {
    rank::terms(&text.replace(is_han, " "))
}

/// The terms of a text's Han runs. A character gives a term with the mark `own` wherever it is, and one with the mark
/// `alone` where it stands alone. A memory and a request use the two marks the other way round.
fn han_terms(text: &str, own: char, alone: char) -> Vec<String> {
    let mut terms = Vec::new();
    if !text.contains(is_han) {
        return terms;
    }
    let text = zh::EMPTY_WORDS.split('|').fold(fold(text), |text, word| text.replace(word, " "));
    let is_weak = |character: &char| LIGHT.contains(*character) || COMMON.contains(*character);
    for run in text.split(|character| !is_han(character) || PARTICLES.contains(character)) {
        let characters: Vec<char> = run.chars().collect();
        let is_empty =
            |pair: &[char]| pair.iter().all(is_weak) && pair.iter().any(|one| LIGHT.contains(*one));
        terms.extend(characters.windows(2).filter(|pair| !is_empty(pair)).map(String::from_iter));
        for (at, character) in characters.iter().enumerate().filter(|(_, one)| !is_weak(one)) {
            let is_light = |at| characters.get(at).is_none_or(|one: &char| LIGHT.contains(*one));
            terms.push(format!("{character}{own}"));
            if is_light(at.wrapping_sub(1)) && is_light(at + 1) {
                terms.push(format!("{character}{alone}"));
            }
        }
    }
    terms
}

fn han_words_in(text: &str, list: &'static str) -> impl Iterator<Item = String> {
    let text = fold(text);
    list.split('|').filter(move |word| text.contains(word)).map(str::to_owned)
}

fn distinct(mut terms: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}

pub(super) fn of_memory(text: &str) -> Vec<String> {
    let empty_words = han_words_in(text, zh::EMPTY_WORDS).collect();
    distinct([words(text), han_terms(text, '0', '1'), empty_words].concat())
}

pub(super) fn of_query(text: &str, is_explicit: bool) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let (start, rest) = characters.split_at(characters.len().min(QUERY_END_CHARACTERS));
    let end = &rest[rest.len().saturating_sub(QUERY_END_CHARACTERS)..];
    let text: String = start.iter().chain(end).collect();

    let is_small_number =
        |word: &str| word.len() < 3 && word.bytes().all(|byte| byte.is_ascii_digit());
    let tokens = Tokens::new(&composed(&text));
    let said = tokens.cursors().filter(|token| token.is(Class::Word) || token.is(Class::Digits));
    let (weak, strong): (Vec<&str>, Vec<&str>) = said
        .map(|token| token.typed())
        .partition(|word| is_empty_word(&fold(word)) || is_small_number(word));
    let (weak, mut terms) = (words(&weak.join(" ")), words(&strong.join(" ")));
    terms.extend(han_terms(&text, '1', '0'));
    if is_explicit {
        let is_all_weak = terms.is_empty();
        terms.extend(weak.into_iter().filter(|word| is_all_weak || is_small_number(word)));
        terms.extend(han_words_in(&text, zh::EMPTY_WORDS).filter(|_| is_all_weak));
    } else if terms.is_empty() {
        let liking = words(LIKING);
        terms.extend(weak.into_iter().filter(|word| liking.contains(word)));
        terms.extend(han_words_in(&text, zh::LIKING));
    }
    let mut terms = distinct(terms);
    if terms.len() > MOST_QUERY_TERMS {
        terms.drain(MOST_QUERY_TERMS / 2..terms.len() - MOST_QUERY_TERMS / 2);
    }
    terms
}
