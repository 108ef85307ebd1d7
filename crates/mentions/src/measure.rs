//! Quantities and durations: amounts with their units, in one part or several.

use crate::Span;
use crate::exact::Number;
use crate::number::{self, Numeral, chinese, english};
use crate::unit::{self, Dimension, Unit};
use errand_language::{Class, Cursor};

const MAX_PARTS: usize = 6;

/// "1 hour" or "20 minutes" in "1 hour 20 minutes".
#[derive(Clone, Debug)]
pub struct Part {
    pub amount: Number,
    pub unit: Unit,
    pub span: Span,
    /// The words of the amount alone. Those of the unit follow, unless it is a sign before them.
    pub amount_span: Span,
}

#[derive(Clone, Debug)]
pub struct Measure {
    /// At least one, from the largest unit down.
    pub parts: Vec<Part>,
    /// The first amount.
    pub numeral: Numeral,
}

impl Measure {
    pub fn unit(&self) -> Unit {
        self.parts[0].unit
    }

    /// The words of the first unit, in the text that was read.
    pub fn unit_span(&self, text: &str) -> Span {
        let Part { span, amount_span, .. } = &self.parts[0];
        let is_before = span.start < amount_span.start;
        let side =
            if is_before { span.start..amount_span.start } else { amount_span.end..span.end };
        let words = text[side.clone()].trim_start_matches([' ', '-', '个']);
        let start = side.end - words.len();
        start..start + words.trim_end().len()
    }

    pub fn is_duration(&self) -> bool {
        self.unit().dimension == Dimension::Time
    }

    /// The whole of it in one unit.
    pub fn total(&self, unit: Unit) -> Option<Number> {
        // Degrees start at different zeros, so the parts are summed before they are converted.
        let own = if self.is_duration() { unit } else { self.unit() };
        let add = |sum: Number, part: &Part| Some(sum + part.unit.convert(part.amount, own)?);
        own.convert(self.parts.iter().try_fold(0.into(), add)?, unit)
    }

    /// A duration as whole months and seconds. Half a month is fifteen days.
    pub fn months_and_seconds(&self) -> Option<(i64, i64)> {
        let mut months = Number::from(0);
        let mut seconds = Number::from(0);
        for part in &self.parts {
            match part.unit.is_calendar() {
                true => months = months + part.unit.convert(part.amount, unit::MONTH)?,
                false => seconds = seconds + part.unit.convert(part.amount, unit::SECOND)?,
            }
        }
        seconds = seconds + (months - months.truncated()) * unit::MONTH.size();
        let whole =
            |number: Number| i64::try_from(number.whole()?).ok().filter(|whole| *whole >= 0);
        whole(months.truncated()).zip(whole(seconds)).filter(|_| !self.numeral.is_vague)
    }
}

pub fn duration(cursor: &mut Cursor) -> Option<Measure> {
    cursor.attempt(|cursor| read(cursor).filter(Measure::is_duration))
}

pub fn read(cursor: &mut Cursor) -> Option<Measure> {
    cursor.attempt(|cursor| {
        let start = *cursor;
        let mut is_negative = number::take_minus(cursor);
        let (numeral, mut first) = cursor.longest(
            &[&unit_first, &discount, &|cursor: &mut Cursor, ()| unit_last(cursor, None)],
            (),
        )?;
        if first.span.start == first.amount_span.start {
            first.amount_span.start = start.offset();
        }
        first.span.start = start.offset();
        let mut parts = vec![first];
        while let Some(last) = parts.last().filter(|_| parts.len() < MAX_PARTS)
            && let Some(next) = cursor.longest(&[&smaller_part, &remainder], last)
        {
            parts.push(next);
        }
        is_negative |= cursor.take(number::BELOW_ZERO);
        if is_negative {
            parts.iter_mut().for_each(|part| part.amount = -part.amount);
        }
        let is_idiom = start.sees(
            "十分|一度|一块|一分|一日|一晚|一两|一毛|一角|a second|a sec|a minute|a day|a night",
        );
        let is_asked = start.follows("for|in|by|到|为|成|时|高|低");
        let is_rate =
            start.sees("a|an") && !is_asked && start.follows("times|once|twice|hours|days|dollars");
        let is_weak = (is_idiom && cursor.at == start.at + 2 && !is_asked) || is_rate;
        Some(Measure { parts, numeral: Numeral { is_weak, ..numeral } })
    })
}

/// "$5", 百分之五, 华氏七十度.
fn unit_first(cursor: &mut Cursor, (): ()) -> Option<(Numeral, Part)> {
    let start = *cursor;
    let unit = cursor.pick(&[
        (unit::CURRENCY_SIGNS, unit::MONEY),
        ("us$|hk$|人民币", unit::MONEY),
        ("百分之", unit::PERCENT),
        ("摄氏", unit::CELSIUS),
        ("华氏", unit::FAHRENHEIT),
    ])?;
    let amount_start = *cursor;
    let numeral = number::signed(cursor).or_else(|| {
        (unit == unit::PERCENT && cursor.take("百")).then(|| Number::from(100).into())
    })?;
    let amount_span = cursor.since(amount_start);
    cursor.attempt(|cursor| {
        unit::read(cursor).filter(|again| *again == unit || *again == unit::DEGREE)
    });
    Some((numeral, Part { amount: numeral.value, unit, span: cursor.since(start), amount_span }))
}

/// 八折 and 八五折 are the shares that are left to pay. 三成 and 三成五 are tenths.
fn discount(cursor: &mut Cursor, (): ()) -> Option<(Numeral, Part)> {
    let start = *cursor;
    let pair = cursor.attempt(|cursor| {
        let pair = chinese::last_digit(cursor)? * 10 + chinese::last_digit(cursor)?;
        Some(Number::from(i128::from(pair)))
    });
    let said = pair.or_else(|| number::unsigned(cursor).map(|numeral| numeral.value))?;
    let amount_span = cursor.since(start);
    let mut amount = if said.float() <= 10.0 { said * 10.into() } else { said };
    if !cursor.take("折") {
        (said.float() <= 10.0 && !cursor.sees("成人|成员|成功|成绩|成本") && cursor.take("成"))
            .then_some(())?;
        let more = cursor.pick(&[("半", 5)]).or_else(|| chinese::last_digit(cursor));
        amount = amount + i128::from(more.unwrap_or(0)).into();
    }
    let part = Part { amount, unit: unit::PERCENT, span: cursor.since(start), amount_span };
    (amount.float() <= 100.0).then_some((amount.into(), part))
}

/// The amount before a unit, which may be a word that is no number by itself.
fn amount(cursor: &mut Cursor) -> Option<(Numeral, bool)> {
    if let Some(mut numeral) =
        cursor.attempt(|cursor| number::unsigned(cursor).filter(|numeral| !numeral.is_ordinal))
    {
        if cursor.take("个半") {
            numeral.value = numeral.value + Number::ratio(1, 2);
        }
        numeral.is_vague |= cursor.take("个多");
        if numeral.value.float() < 1.0 || cursor.follows("couple") {
            cursor.skip_hyphen();
            cursor.take("a|an|of a|of an|of");
        }
        return Some((numeral, false));
    }
    if cursor.take("半") {
        return Some((Number::ratio(1, 2).into(), false));
    }
    // "Thirty second" is also an ordinal, but not before a noun such as "timer".
    if let Some(tens) = english::below_hundred(cursor) {
        return (!cursor.sees("-")).then(|| (Number::from(i128::from(tens)).into(), false));
    }
    let is_vague = cursor
        .pick(&[("a|an|another|a whole|a full", false), ("a few|few|several|几|好几", true)])?;
    Some((Numeral { is_vague, ..Number::from(1).into() }, true))
}

/// "5 kg", "half an hour", 一个半小时. `larger` is the unit of the part before.
fn unit_last(cursor: &mut Cursor, larger: Option<Unit>) -> Option<(Numeral, Part)> {
    let start = *cursor;
    let (numeral, is_article) = amount(cursor)?;
    let amount_span = cursor.since(start);
    let is_digits = cursor.back(1).is(Class::Digits);
    cursor.skip_hyphen();
    cursor.take("more|extra|full|whole");
    let is_counted = cursor.follows("半") || (!cursor.sees("个月|个百分点") && cursor.take("个"));
    let is_glued = cursor.is_glued();
    let name = *cursor;
    let is_after_time = larger.is_some_and(|larger| larger.dimension == Dimension::Time);
    let is_alone = cursor.ahead(1).is_at_pause() || cursor.ahead(1).sees("to|in|into");
    let local = match cursor.word() {
        "m" if is_after_time => Some(unit::MINUTE),
        "月" if is_counted => Some(unit::MONTH),
        "'" if is_glued && is_digits && cursor.ahead(1).is(Class::Digits) => Some(unit::FOOT),
        "\"" | "in" if larger == Some(unit::FOOT) && (is_glued || is_alone) => Some(unit::INCH),
        "c" if is_digits && (is_glued || is_alone) => Some(unit::CELSIUS),
        "f" if is_digits && (is_glued || is_alone) => Some(unit::FAHRENHEIT),
        _ => None,
    };
    cursor.at += usize::from(local.is_some());
    let unit = local.or_else(|| unit::read(cursor))?;
    let is_letter = name.is(Class::Word) && name.word().len() == 1 && cursor.at == name.at + 1;
    let is_misread = (is_letter && !is_digits)
        || (is_article && (name.word().len() < 3 && name.is(Class::Word) || name.is(Class::Sign)))
        || (is_article && unit == unit::SECOND && !cursor.is_at_pause())
        || (cursor.back(1).word() == "周"
            && chinese::digit(cursor.word()).is_some()
            && cursor.ahead(1).word() != "天")
        || (name.typed() == "D")
        || (name.word() == "两"
            && !cursor.is_at_pause()
            && larger.is_none()
            && !is_digits
            && !cursor.sees("是|等于"))
        || (name.follows("个") && unit.dimension != Dimension::Time)
        || name.sees("分之|年级|周年|周岁|天气|角形|元素");
    let part = Part { amount: numeral.value, unit, span: cursor.since(start), amount_span };
    (!is_misread).then_some((numeral, part))
}

/// "20 minutes" after "1 hour".
fn smaller_part(cursor: &mut Cursor, last: &Part) -> Option<Part> {
    let has_comma = cursor.take(",");
    let has_and = cursor.take("and|零|又");
    let dimension = last.unit.dimension;
    // "5 kg and 300 g" may be two things, where "an hour and ten minutes" is one.
    let may_join =
        dimension == Dimension::Time || (!has_comma && (!has_and || dimension == Dimension::Money));
    let (_, part) = unit_last(cursor, Some(last.unit))?;
    let share = part.unit.convert(part.amount, last.unit)?;
    let is_smaller = part.unit.size().float() < last.unit.size().float();
    let is_summed = matches!(
        dimension,
        Dimension::Time | Dimension::Length | Dimension::Mass | Dimension::Money
    );
    let is_within = share.float() < 1.0 || (dimension == Dimension::Time && !has_comma);
    (may_join && is_summed && is_smaller && is_within).then_some(part)
}

/// What follows a unit with none of its own: "and a half", 半, the 五 of 三块五, the 11 of "5 foot 11".
fn remainder(cursor: &mut Cursor, last: &Part) -> Option<Part> {
    let start = *cursor;
    let is_chinese = cursor.back(1).is(Class::Han);
    let (amount, unit) = if cursor.take("半") {
        (Number::ratio(1, 2), last.unit)
    } else if let Some(fraction) = english::added_fraction(cursor) {
        (!cursor.sees("a|an|of")).then_some((fraction, last.unit))?
    } else if is_chinese && cursor.follows("块|元|米|度|毛|斤") {
        let mut digits = String::new();
        if cursor.is_glued() && cursor.is(Class::Digits) && cursor.word().len() <= 2 {
            digits.push_str(cursor.advance());
        }
        while digits.len() < 2
            && let Some(digit) = chinese::last_digit(cursor)
        {
            digits.push_str(&digit.to_string());
        }
        let is_other = cursor.sees("十|百|千|万|个|点|次|份|斤|瓶|件|张|位|下|起|共|直|.|号|月");
        (!digits.is_empty() && !is_other)
            .then_some((Number::decimal("", &digits, 0)?, last.unit))?
    } else {
        let (unit, most) = match last.unit {
            unit::FOOT => (unit::INCH, 11),
            unit::HOUR => (unit::MINUTE, 59),
            unit::MINUTE => (unit::SECOND, 59),
            _ => return None,
        };
        let amount = number::unsigned(cursor)
            .filter(|numeral| !numeral.is_weak && !numeral.is_ordinal)?
            .value;
        let is_last =
            cursor.is_at_pause() || cursor.sees("in|to|into|tall|timer|from|ago|later|后|的");
        (is_last && amount.float() <= most.into()).then_some((amount, unit))?
    };
    let span = cursor.since(start);
    let has_own_unit = unit::read(&mut { *cursor }).is_some();
    (!has_own_unit).then(|| Part { amount, unit, amount_span: span.clone(), span })
}
