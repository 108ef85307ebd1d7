//! Amounts with their units.

use errand_language::lexicon::units;
use errand_language::{Class, Cursor};

use super::numbers::below_hundred;
use crate::exact::Number;
use crate::measure::Part;
use crate::number::{self, Numeral};
use crate::unit::{self, Unit};

/// The number before a unit.
fn amount(cursor: &mut Cursor) -> Option<Numeral> {
    let said = cursor.attempt(|cursor| number::unsigned(cursor).filter(|said| !said.is_ordinal));
    let Some(numeral) = said else {
        // "Thirty second" is also an ordinal, but not before a noun such as "timer".
        let tens = below_hundred(cursor).filter(|_| !cursor.sees("-"))?;
        return Some(Number::from(tens).into());
    };
    if numeral.value.float() < 1.0 || cursor.follows("couple") {
        cursor.skip_hyphen();
        cursor.take("a|an|of a|of an|of");
    }
    Some(numeral)
}

/// "5 kg", "half an hour", "a day".
pub fn part(cursor: &mut Cursor, larger: Option<Unit>) -> Option<Part> {
    let start = *cursor;
    let said = cursor.attempt(amount);
    let numeral = said.or_else(|| {
        let articles = [("a|an|another|a whole|a full", false), ("a few|few|several", true)];
        Some(Numeral { is_vague: cursor.pick(&articles)?, ..Number::from(1).into() })
    })?;
    let amount_span = cursor.since(start);
    let is_digits = cursor.back(1).is(Class::Digits);
    cursor.skip_hyphen();
    cursor.take(units::en::BEFORE_NAME);
    let name = *cursor;
    let is_set_off =
        || name.is_glued() || name.ahead(1).is_at_pause() || name.ahead(1).sees("to|in|into");
    let short = match name.word() {
        "'" if name.is_glued() && is_digits && name.ahead(1).is(Class::Digits) => Some(unit::FOOT),
        "\"" | "in" if larger == Some(unit::FOOT) && is_set_off() => Some(unit::INCH),
        "c" | "f" if is_digits && is_set_off() => unit::named(name.word()),
        // "1080p" is a picture's height.
        "p" if name.is_glued() && name.back(1).word().len() <= 2 => unit::named("pence"),
        _ => None,
    };
    cursor.at += usize::from(short.is_some());
    let unit = short.or_else(|| unit::read(cursor))?;
    let is_letter = name.is(Class::Word) && name.word().len() == 1 && cursor.at == name.at + 1;
    let needs_number = (name.word().len() < 3 || name.is(Class::Sign))
        || (unit == unit::SECOND && !cursor.is_at_pause());
    let is_misread = name.is(Class::Han)
        || name.typed() == "D"
        // In "two $50 cards", the sign is the next amount's.
        || (name.sees(units::CURRENCY_SIGNS) && !name.is_glued() && cursor.is_glued() && cursor.is(Class::Digits))
        || (is_letter && !is_digits)
        || (said.is_none() && needs_number);
    (!is_misread).then(|| Part::new(numeral, amount_span, unit, name, *cursor))
}
