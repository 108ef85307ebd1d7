//! Amounts with their units.

use errand_language::lexicon::units;
use errand_language::{Class, Cursor};

use super::numbers::{digit, digit_run, last_digit};
use crate::exact::Number;
use crate::measure::Part;
use crate::number::{self, Numeral};
use crate::unit::{self, Dimension, Unit};

pub fn part(cursor: &mut Cursor, larger: Option<Unit>) -> Option<Part> {
    cursor.longest(&[&tenths, &with_unit], larger)
}

/// 八折 and 八五折 are the shares that are left to pay. 三成 and 三成五 are tenths.
fn tenths(cursor: &mut Cursor, _: Option<Unit>) -> Option<Part> {
    let start = *cursor;
    let pair = cursor.attempt(|cursor| Some(last_digit(cursor)? * 10 + last_digit(cursor)?));
    let said = pair.map(Number::from).or_else(|| Some(number::unsigned(cursor)?.value))?;
    let name = *cursor;
    let mut amount = if said.float() <= 10.0 { said * 10.into() } else { said };
    if !cursor.take("折") {
        (said.float() <= 10.0 && !cursor.sees(units::zh::NOT_UNITS) && cursor.take("成"))
            .then_some(())?;
        let more = cursor.pick(&[("半", 5)]).or_else(|| last_digit(cursor));
        amount = amount + more.unwrap_or(0).into();
    }
    let part = Part::new(amount.into(), name.since(start), unit::PERCENT, name, *cursor);
    (amount.float() <= 100.0).then_some(part)
}

/// 五公斤, 一个半小时, 半天.
fn with_unit(cursor: &mut Cursor, larger: Option<Unit>) -> Option<Part> {
    let start = *cursor;
    let said = cursor.attempt(|cursor| number::unsigned(cursor).filter(|said| !said.is_ordinal));
    let mut numeral = said.or_else(|| {
        let (below, is_vague) = cursor.pick(&[("半", (2, false)), ("几|好几", (1, true))])?;
        Some(Numeral { is_vague, ..Number::ratio(1, below).into() })
    })?;
    if cursor.take("个半") {
        numeral.value = numeral.value + Number::ratio(1, 2);
    }
    numeral.is_vague |= cursor.take("个多");
    let amount_span = cursor.since(start);
    let is_digits = cursor.back(1).is(Class::Digits);
    let is_counted = cursor.follows("半") || (!cursor.sees("个月|个百分点") && cursor.take("个"));
    let name = *cursor;
    (name.is(Class::Han)
        || (start.is(Class::Han) && !(name.is(Class::Word) && name.word().len() == 1)))
        .then_some(())?;
    let unit = if is_counted && cursor.take("月") { unit::MONTH } else { unit::read(cursor)? };
    let is_weekday =
        cursor.follows("周") && digit(cursor.word()).is_some() && cursor.ahead(1).word() != "天";
    let is_two = name.word() == "两"
        && larger.is_none()
        && !is_digits
        && !cursor.is_at_pause()
        && !cursor.sees("是|等于");
    let is_countable = [Dimension::Time, Dimension::Percent].contains(&unit.dimension());
    let is_other = (name.follows("个") && !is_countable) || name.sees(units::zh::NOT_UNITS);
    let is_misread = is_weekday || is_two || is_other;
    (!is_misread).then(|| Part::new(numeral, amount_span, unit, name, *cursor))
}

/// The 半 of 两斤半, and the 五 of 三块五.
pub fn remainder(cursor: &mut Cursor) -> Option<Number> {
    if cursor.take("半") {
        return Some(Number::ratio(1, 2));
    }
    cursor.follows(units::zh::BEFORE_DECIMALS).then_some(())?;
    (cursor.is_glued() || !cursor.is(Class::Digits)).then_some(())?;
    let digits = digit_run(cursor, 2);
    let is_other = cursor.sees(units::zh::AFTER_OTHER_NUMBER);
    Number::decimal("", &digits, 0).filter(|_| !digits.is_empty() && !is_other)
}
