//! Numbers in digits, English words and Chinese numerals.

pub mod chinese;
mod digits;
pub mod english;

use crate::exact::Number;
use errand_language::{Class, Cursor};

/// A number, and how it was said.
#[derive(Clone, Copy, Debug)]
pub struct Numeral {
    pub value: Number,
    pub is_ordinal: bool,
    /// It has a word such as "million" or 万.
    pub is_scaled: bool,
    /// It is a proper fraction in words: "half".
    pub is_share: bool,
    /// See [`crate::Mention::is_weak`].
    pub is_weak: bool,
    /// It names no one value: 二十多, "a few".
    pub is_vague: bool,
}

impl From<Number> for Numeral {
    fn from(value: Number) -> Self {
        Self {
            value,
            is_ordinal: false,
            is_scaled: false,
            is_share: false,
            is_weak: false,
            is_vague: false,
        }
    }
}

/// A number with its sign.
pub fn signed(cursor: &mut Cursor) -> Option<Numeral> {
    cursor.attempt(|cursor| {
        let is_negative = take_minus(cursor);
        let mut numeral = unsigned(cursor)?;
        if is_negative || cursor.take(BELOW_ZERO) {
            numeral.value = -numeral.value;
            numeral.is_weak = false;
        }
        Some(numeral)
    })
}

pub const BELOW_ZERO: &str = "below zero|below 0|under zero|below freezing";

/// Steps over a minus that is a sign, and neither a hyphen nor a subtraction.
pub fn take_minus(cursor: &mut Cursor) -> bool {
    if !cursor.sees("-|minus|negative|负|零下") {
        return false;
    }
    let before = cursor.back(1);
    let is_after_number = before.is(Class::Digits)
        || cursor.follows(")|%")
        || english::is_number_word(before.word())
        || chinese::digit(before.word()).is_some();
    if cursor.word() == "-" {
        let is_hyphen = cursor.is_glued() && (is_after_number || before.is(Class::Word));
        let is_sign = !is_hyphen && cursor.ahead(1).is_glued();
        return is_sign && cursor.take("-");
    }
    cursor.take("negative|负|零下") || (!is_after_number && cursor.take("minus"))
}

pub fn unsigned(cursor: &mut Cursor) -> Option<Numeral> {
    if cursor.is(Class::Word) {
        return cursor.attempt(english::numeral);
    }
    if cursor.is(Class::Han) {
        return cursor.attempt(chinese::numeral);
    }
    cursor.longest(
        &[&|cursor, ()| english::numeral(cursor), &|cursor, ()| chinese::numeral(cursor)],
        (),
    )
}

/// A whole number below 100 in any notation, as the parts of dates and times are.
pub fn small(cursor: &mut Cursor) -> Option<i32> {
    cursor
        .digits(1..=2)
        .or_else(|| english::below_hundred(cursor))
        .or_else(|| chinese::below_hundred(cursor))
}

/// Digits said one by one: "zero four seven", 幺三八.
pub fn spelt_digits(cursor: &mut Cursor) -> Option<String> {
    cursor.attempt(|cursor| {
        let mut digits = String::new();
        let mut end = *cursor;
        loop {
            let count = cursor.pick(&[("double", 2), ("triple", 3)]).unwrap_or(1);
            let word = cursor.advance();
            let digit = match word {
                "oh" | "o" if !digits.is_empty() || count > 1 => Some(0),
                "幺" => Some(1),
                "两" => None,
                _ => english::digit(word).or_else(|| chinese::digit(word)),
            };
            let Some(digit) = digit else { break };
            digits.push_str(&digit.to_string().repeat(count));
            end = *cursor;
            cursor.skip_hyphen();
        }
        *cursor = end;
        (digits.len() >= 3).then_some(digits)
    })
}
