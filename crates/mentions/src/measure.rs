//! Quantities and durations: amounts with their units, in one part or several.

use errand_language::lexicon::{numbers, units};
use errand_language::{Class, Cursor};

use crate::exact::Number;
use crate::number::{self, Numeral};
use crate::unit::{self, Dimension, Unit};
use crate::{Span, rules};

const MAX_PARTS: usize = 6;

/// "1 hour" or "20 minutes" in "1 hour 20 minutes".
#[derive(Clone, Debug)]
pub struct Part {
    pub numeral: Numeral,
    pub unit: Unit,
    /// What else the unit's name means: minutes for "m".
    other_unit: Option<Unit>,
    pub span: Span,
    /// The words of the amount alone. Those of the unit follow, unless it is a sign before them.
    pub amount_span: Span,
    pub unit_span: Span,
}

impl Part {
    /// The unit's words are from `name` to `end`.
    pub fn new(numeral: Numeral, amount_span: Span, unit: Unit, name: Cursor, end: Cursor) -> Self {
        let other_unit =
            unit::pick(&mut { name }, units::OTHER_MEANINGS).filter(|_| end.at == name.at + 1);
        let unit_span = end.since(name);
        let span = amount_span.start.min(unit_span.start)..amount_span.end.max(end.passed());
        Self { numeral, unit, other_unit, span, amount_span, unit_span }
    }

    /// A number that has its unit from other words.
    pub fn bare(numeral: Numeral, unit: Unit, span: Span) -> Self {
        let unit_span = span.end..span.end;
        Self { numeral, unit, other_unit: None, amount_span: span.clone(), span, unit_span }
    }

    /// Takes the meaning of the unit's name that has this dimension, if there is one.
    pub fn prefer(&mut self, dimension: Dimension) {
        self.unit =
            self.other_unit.filter(|unit| unit.dimension() == dimension).unwrap_or(self.unit);
    }

    pub fn amount_in(&self, unit: Unit) -> Option<Number> {
        self.unit.convert(self.numeral.value, unit)
    }
}

#[derive(Clone, Debug)]
pub struct Measure {
    /// At least one, from the largest unit down.
    pub parts: Vec<Part>,
}

impl Measure {
    pub fn unit(&self) -> Unit {
        self.parts[0].unit
    }

    pub fn numeral(&self) -> Numeral {
        self.parts[0].numeral
    }

    pub fn is_duration(&self) -> bool {
        self.unit().dimension() == Dimension::Time
    }

    /// The whole of it in one unit.
    pub fn total(&self, unit: Unit) -> Option<Number> {
        // Degrees start at different zeros, so the parts are summed before they are converted.
        let own = if self.is_duration() { unit } else { self.unit() };
        let add = |sum: Number, part: &Part| Some(sum + part.amount_in(own)?);
        own.convert(self.parts.iter().try_fold(0.into(), add)?, unit)
    }

    /// A duration as whole months and seconds. Half a month is fifteen days.
    pub fn months_and_seconds(&self) -> Option<(i64, i64)> {
        let mut months = Number::from(0);
        let mut seconds = Number::from(0);
        for part in &self.parts {
            match part.unit.is_calendar() {
                true => months = months + part.amount_in(unit::MONTH)?,
                false => seconds = seconds + part.amount_in(unit::SECOND)?,
            }
        }
        seconds = seconds + (months - months.truncated()) * unit::MONTH.size();
        let whole =
            |number: Number| i64::try_from(number.whole()?).ok().filter(|whole| *whole >= 0);
        whole(months.truncated()).zip(whole(seconds)).filter(|_| !self.numeral().is_vague)
    }
}

pub fn duration(cursor: &mut Cursor) -> Option<Measure> {
    cursor.attempt(|cursor| read(cursor).filter(Measure::is_duration))
}

pub fn read(cursor: &mut Cursor) -> Option<Measure> {
    cursor.attempt(|cursor| {
        let start = *cursor;
        let mut is_negative = number::take_minus(cursor);
        let mut first = cursor.longest(&[&unit_first, &unit_last], None)?;
        if first.span.start == first.amount_span.start {
            first.amount_span.start = start.offset();
        }
        first.span.start = start.offset();
        // Where euros are spent, a dot groups thousands, and no price has a third decimal of 0.
        if first.numeral.may_be_grouped() && first.unit.currencies().eq(["eur"]) {
            first.numeral.value = first.numeral.other.take()?;
        }
        let mut parts = vec![first];
        while let Some(last) = parts.last().filter(|_| parts.len() < MAX_PARTS)
            && let Some(next) = cursor.longest(&[&smaller_part, &share, &unnamed_part], last)
        {
            parts.push(next);
        }
        is_negative |= cursor.take(numbers::BELOW_ZERO);
        if is_negative {
            parts.iter_mut().for_each(|part| part.numeral = part.numeral.negated());
        }
        parts[0].numeral.is_weak = cursor.at == start.at + 2
            && start.sees(units::IDIOMS)
            && !start.follows(units::BEFORE_AMOUNT);
        Some(Measure { parts })
    })
}

/// "$5", "$5 CAD", 百分之五, 华氏七十度.
fn unit_first(cursor: &mut Cursor, _: Option<Unit>) -> Option<Part> {
    let name = *cursor;
    let unit = match cursor.sees(units::CURRENCY_SIGNS) {
        true => unit::read(cursor)?,
        false => unit::pick(cursor, units::PREFIXES)?,
    };
    let start = *cursor;
    let whole = |cursor: &mut Cursor| {
        (unit == unit::PERCENT && cursor.take(units::ALL_PERCENT)).then(|| Number::from(100).into())
    };
    let numeral = number::signed(cursor).or_else(|| whole(cursor))?;
    let mut part = Part::new(numeral, cursor.since(start), unit, name, start);
    let is_same = |again: &Unit| {
        *again == unit::DEGREE
            || (again.size() == unit.size() && again.convert(1.into(), unit).is_some())
    };
    let second_name = *cursor;
    if let Some(again) = cursor.attempt(|cursor| unit::read(cursor).filter(is_same))
        && again.currencies().count() == 1
    {
        (part.unit, part.unit_span) = (again, cursor.since(second_name));
    }
    Some(Part { span: cursor.since(name), ..part })
}

fn unit_last(cursor: &mut Cursor, larger: Option<Unit>) -> Option<Part> {
    rules::read(cursor, |rules, cursor| (rules.part)(cursor, larger))
}

/// "20 minutes" after "1 hour".
fn smaller_part(cursor: &mut Cursor, last: &Part) -> Option<Part> {
    let has_comma = cursor.take(",");
    let has_and = cursor.take(units::AND);
    let dimension = last.unit.dimension();
    let may_join = match dimension {
        Dimension::Time => true,
        Dimension::Money => !has_comma,
        // "5 kg and 300 g" may be two things, where "an hour and ten minutes" is one.
        Dimension::Length | Dimension::Mass => !has_comma && !has_and,
        _ => false,
    };
    let mut part = may_join.then(|| unit_last(cursor, Some(last.unit)))??;
    part.prefer(dimension);
    let is_within =
        part.amount_in(last.unit)?.float() < 1.0 || (dimension == Dimension::Time && !has_comma);
    (part.unit.size().float() < last.unit.size().float() && is_within).then_some(part)
}

/// "And a half" after a unit.
fn share(cursor: &mut Cursor, last: &Part) -> Option<Part> {
    let start = *cursor;
    let amount = rules::read(cursor, |rules, cursor| (rules.remainder)(cursor))?;
    (!unit::is_next(*cursor)).then(|| Part::bare(amount.into(), last.unit, cursor.since(start)))
}

/// The 11 of "5 foot 11", and the 50 of "20 dollars 50".
fn unnamed_part(cursor: &mut Cursor, last: &Part) -> Option<Part> {
    let start = *cursor;
    let (unit, bounds) = match last.unit {
        unit::FOOT => (unit::INCH, 0.0..12.0),
        unit::HOUR => (unit::MINUTE, 0.0..60.0),
        unit::MINUTE => (unit::SECOND, 0.0..60.0),
        money if money.is_main_currency() && cursor.back(1).is(Class::Word) => {
            (unit::MINOR_MONEY, 10.0..100.0)
        }
        _ => return None,
    };
    let numeral = number::unsigned(cursor).filter(|said| !said.is_weak && !said.is_ordinal)?;
    let is_last = cursor.is_at_pause() || cursor.sees(units::AFTER_AMOUNT);
    (is_last && bounds.contains(&numeral.value.float()))
        .then(|| Part::bare(numeral, unit, cursor.since(start)))
}
