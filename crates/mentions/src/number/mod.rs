//! Numbers in digits or in the words of any language.

pub mod digits;

use errand_language::lexicon::numbers;
use errand_language::{Class, Cursor, is_among};

use crate::cursor::CursorExt;
use crate::exact::Number;
use crate::rules;

/// A number, and how it was said.
#[derive(Clone, Copy, Debug)]
pub struct Numeral {
    pub value: Number,
    /// What else the words may mean: 1250 for "1.250", and 19.99 for "nineteen ninety-nine".
    pub other: Option<Number>,
    /// The size of its largest word such as "million" or 万.
    pub scale: Option<i128>,
    pub is_ordinal: bool,
    /// It is a proper fraction: "half", "3/4".
    pub is_share: bool,
    /// See [`crate::Mention::is_weak`].
    pub is_weak: bool,
    /// It names no one value: 二十多, "a few".
    pub is_vague: bool,
}

impl From<Number> for Numeral {
    fn from(value: Number) -> Self {
        let [is_ordinal, is_share, is_weak, is_vague] = [false; 4];
        Self { value, other: None, scale: None, is_ordinal, is_share, is_weak, is_vague }
    }
}

impl Numeral {
    pub fn negated(self) -> Self {
        Self { value: -self.value, other: self.other.map(|other| -other), is_weak: false, ..self }
    }

    /// It is written as "1.250" is, with a last zero that a decimal does not need.
    pub fn may_be_grouped(self) -> bool {
        self.other
            .and_then(Number::whole)
            .is_some_and(|other| other % 10 == 0 && other.abs() >= 1000)
    }
}

/// A number with its sign.
pub fn signed(cursor: &mut Cursor) -> Option<Numeral> {
    cursor.attempt(|cursor| {
        let is_negative = take_minus(cursor);
        let numeral = unsigned(cursor)?;
        let is_negative = is_negative || cursor.take(numbers::BELOW_ZERO);
        Some(if is_negative { numeral.negated() } else { numeral })
    })
}

/// Steps over a minus that is a sign, and neither a hyphen nor a subtraction.
pub fn take_minus(cursor: &mut Cursor) -> bool {
    let before = cursor.back(1);
    let is_after_number =
        || before.is(Class::Digits) || before.sees(")|%") || is_number_word(before.word());
    if cursor.word() == "-" {
        let is_hyphen = cursor.is_glued() && (before.is(Class::Word) || is_after_number());
        return !is_hyphen && cursor.ahead(1).is_glued() && cursor.take("-");
    }
    cursor.take(numbers::NEGATIVE)
        || (cursor.sees(numbers::MINUS) && !is_after_number() && cursor.take(numbers::MINUS))
}

pub fn is_number_word(word: &str) -> bool {
    numbers::SMALL.iter().chain(numbers::en::SCALES).any(|(_, words)| is_among(word, words))
}

pub fn unsigned(cursor: &mut Cursor) -> Option<Numeral> {
    rules::read(cursor, |rules, cursor| (rules.numeral)(cursor))
}

pub fn ordinal(cursor: &mut Cursor) -> Option<i32> {
    rules::read(cursor, |rules, cursor| (rules.ordinal)(cursor))
}

/// A whole number below 100, in words.
pub fn spelt(cursor: &mut Cursor) -> Option<i32> {
    rules::read(cursor, |rules, cursor| (rules.below_hundred)(cursor))
}

/// A whole number below 100 in any notation, as the parts of dates and times are.
pub fn small(cursor: &mut Cursor) -> Option<i32> {
    if cursor.is(Class::Digits) { cursor.digits(1..=2) } else { spelt(cursor) }
}

/// What follows the word for a decimal point: digits, or words that `spelt` reads.
pub fn decimals(cursor: &mut Cursor, spelt: fn(&mut Cursor) -> Option<i32>) -> Option<Number> {
    let digits: String = match cursor.is(Class::Digits) {
        true => cursor.advance().to_owned(),
        false => std::iter::from_fn(|| spelt(cursor)).map(|group| group.to_string()).collect(),
    };
    Number::decimal("", &digits, 0).filter(|_| !digits.is_empty())
}

/// One group of a number that is read out: "seven", "forty two", "double five", 幺.
pub fn spelt_group(cursor: &mut Cursor, is_first: bool) -> Option<String> {
    cursor.attempt(|cursor| {
        let count = cursor.number(numbers::REPEATS).unwrap_or(1);
        let digit = cursor.number(numbers::DICTATED);
        let is_exclamation = digit == Some(0) && is_first && count == 1;
        (!is_exclamation && !cursor.sees(numbers::NEVER_DICTATED)).then_some(())?;
        let value = digit.or_else(|| spelt(cursor)).filter(|value| *value < 10 || count == 1)?;
        Some(value.to_string().repeat(count))
    })
}

/// Three or more digits said one by one: "zero four seven", 幺三八.
pub fn spelt_digits(cursor: &mut Cursor) -> Option<String> {
    let mut digits = String::new();
    let mut next = *cursor;
    while spelt(&mut { next }).is_none_or(|value| value < 10)
        && let Some(group) = spelt_group(&mut next, digits.is_empty())
    {
        digits += &group;
        *cursor = next;
        next.skip_hyphen();
    }
    (digits.len() >= 3).then_some(digits)
}
