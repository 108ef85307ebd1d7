//! Card numbers and Chinese resident IDs.
//!
//! One long number in ten has a valid check digit by chance, so its surroundings decide too.

use std::collections::HashMap;
use std::ops::Range;

use super::names::{Name, name_before, names_an_identifier, speaks_of_a_card};
use super::plain::{after, before, leading, span_of, trailing};
use super::tables::{Cell, heading};
use super::{Finding, Kind};

/// How cards are printed, besides in one piece.
const GROUPINGS: [&[usize]; 6] =
    [&[4, 4, 4, 4], &[4, 4, 4, 4, 3], &[4, 6, 5], &[4, 6, 4], &[4, 4, 4, 3], &[6, 13]];

/// Groups of digits that follow one another.
#[derive(Default)]
struct Number<'a> {
    span: Range<usize>,
    digits: Vec<u8>,
    groups: Vec<usize>,
    /// What stands between the groups.
    gaps: Vec<&'a str>,
}

/// Numbers of one length and grouping under one name, such as those of a list or a column.
#[derive(Default)]
struct Peers {
    valid: Vec<Range<usize>>,
    invalid: usize,
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

fn is_gap(character: char) -> bool {
    character.is_whitespace() || matches!(character, '-' | '.')
}

impl<'a> Number<'a> {
    fn restart(&mut self, at: usize) {
        self.span = at..at;
        self.digits.clear();
        self.groups.clear();
        self.gaps.clear();
    }

    /// Takes in the next group, if there is one and the number can still be a card or an ID.
    fn grow(&mut self, text: &'a str) -> bool {
        let gap = leading(after(text, self.span.end, 3), is_gap);
        let start = self.span.end + gap.len();
        let group = leading(after(text, start, 20), is_digit);
        // Short groups are a list of small numbers, unless they end the number.
        let has_ended = self.groups.last().is_some_and(|last| *last < 3);
        if group.is_empty() || has_ended || self.digits.len() + group.len() > 19 {
            return false;
        }
        self.gaps.extend((!self.groups.is_empty()).then_some(gap));
        self.groups.push(group.len());
        self.digits.extend(group.bytes());
        self.span.end = start + group.len();
        true
    }

    fn is_grouped_as_a_card(&self) -> bool {
        self.gaps.is_empty()
            || (GROUPINGS.contains(&&self.groups[..])
                && self.gaps.iter().all(|gap| *gap == self.gaps[0]))
    }

    /// Whether it is no part of a longer token, a fraction, a phone number or a row of such groups.
    fn stands_alone(&self, text: &str) -> bool {
        let (before, after) = (before(text, self.span.start, 16), after(text, self.span.end, 16));
        let is_glue = |one: char| one.is_ascii_alphanumeric() || matches!(one, '_' | '-' | '+');
        let is_glued = before.ends_with(is_glue)
            || before.strip_suffix('.').is_some_and(|rest| rest.ends_with(is_digit))
            || after.trim_start_matches('-').starts_with(|one: char| one.is_ascii_alphanumeric())
            || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_digit));
        let has_neighbour = self.gaps.first().is_some_and(|gap| {
            let before = before.strip_suffix(gap).unwrap_or_default();
            let previous = trailing(before, is_digit);
            let next = leading(after.strip_prefix(gap).unwrap_or_default(), is_digit);
            // An IBAN or a phone number begins so.
            let has_code =
                !previous.is_empty() && before.trim_end_matches(is_digit).ends_with(is_glue);
            previous.len() >= 4 || next.len() >= 4 || has_code
        });
        !is_glued && !has_neighbour
    }

    /// Where the resident ID ends, if this is one. Its check character may be an `X`.
    fn resident_id_end(&self, text: &str) -> Option<usize> {
        let has_letter = self.digits.len() == 17 && text[self.span.end..].starts_with(['x', 'X']);
        let (digits, check) = match has_letter {
            true => (&self.digits[..], b'x'),
            false => (self.digits.get(..self.digits.len() - 1)?, *self.digits.last()?),
        };
        let is_grouped =
            matches!(self.groups[..], [6, ..] | [17 | 18] | [4, 4, 4, 4, _] | [3, 3, 8, _]);
        (is_grouped && is_resident_id(digits, check))
            .then(|| self.span.end + usize::from(has_letter))
    }
}

pub(super) fn find(text: &str, cells: &[Cell]) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut peers: HashMap<(&str, usize, usize), Peers> = HashMap::new();
    let mut number = Number::default();
    // The items of a list have the name of its first.
    let mut last: Option<(usize, Name)> = None;
    for group in text.split(|one| !is_digit(one)).filter(|group| group.len() >= 3) {
        let start = span_of(text, group).start;
        number.restart(start);
        while number.grow(text) {
            if number.digits.len() < 13 {
                continue;
            }
            found.extend(number.resident_id_end(text).map(|end| (Kind::ResidentId, start..end)));
            let is_valid = is_card(&number.digits);
            if !is_valid && !number.is_grouped_as_a_card() {
                continue;
            }
            let listed = last.filter(|(at, _)| !text[*at..start].contains(char::is_alphabetic));
            let column = heading(cells, start).map(|text| Name { text, is_field: true });
            let name =
                column.or(listed.map(|(_, name)| name)).unwrap_or_else(|| name_before(text, start));
            last = Some((start, name));

            let is_identifier =
                || names_an_identifier(name.text) && (name.is_field || number.gaps.is_empty());
            let words_before = trailing(before(text, start, 40), |one| !is_digit(one));
            let is_called_a_card = || {
                (name.is_field && speaks_of_a_card(name.text))
                    || (!is_identifier() && speaks_of_a_card(words_before))
            };
            if is_valid && is_called_a_card() {
                found.push((Kind::PaymentCard, number.span.clone()));
            } else if number.is_grouped_as_a_card() {
                let field = if name.is_field { name.text } else { "" };
                let peers =
                    peers.entry((field, number.digits.len(), number.groups.len())).or_default();
                if !is_valid {
                    peers.invalid += 1;
                } else if number.stands_alone(text) && !is_identifier() {
                    peers.valid.push(number.span.clone());
                }
            }
        }
    }
    let cards = peers.into_values().filter(|peers| peers.invalid < peers.valid.len().max(2));
    found.extend(cards.flat_map(|peers| peers.valid).map(|span| (Kind::PaymentCard, span)));
    found
}

fn is_card(digits: &[u8]) -> bool {
    let has_issuer = matches!(
        (digits, digits.len()),
        ([b'4', ..], 13 | 16 | 19)
            | ([b'3', b'4' | b'7', ..], 15)
            | ([b'3', b'0' | b'6' | b'8' | b'9', ..], 14 | 16)
            | ([b'3', b'5', ..] | [b'5' | b'6', ..], 16..=19)
            | ([b'2', b'2'..=b'7', ..], 16)
    );
    let luhn = |(place, digit): (usize, &u8)| {
        let value = u32::from(digit - b'0') << (place % 2);
        value / 10 + value % 10
    };
    has_issuer && digits.iter().rev().enumerate().map(luhn).sum::<u32>() % 10 == 0
}

/// GB 11643: a region, a date of birth and a serial number, and their check character.
fn is_resident_id(digits: &[u8], check: u8) -> bool {
    let [b'1'..=b'8', _, _, _, _, _, date @ .., _, _, _] = digits else { return false };
    let ([b'1', b'9', _, _, month @ .., b'0'..=b'3', _]
    | [b'2', b'0', _, _, month @ .., b'0'..=b'3', _]) = date
    else {
        return false;
    };
    let sum = digits.iter().fold(0, |sum, digit| (sum + usize::from(digit - b'0')) * 2 % 11);
    matches!(month, [b'0', b'1'..=b'9'] | [b'1', b'0'..=b'2']) && b"10x98765432"[sum] == check
}
