//! Number words, alone or mixed with digits.

use errand_language::lexicon::{numbers, units};
use errand_language::{Class, Cursor, is_among};

use crate::cursor::{CursorExt, Table};
use crate::exact::Number;
use crate::number::{self, Numeral, digits};
use crate::unit;

/// No number that people say has more scale words.
const MAX_SCALES: usize = 16;

fn look_up(table: Table, word: &str) -> Option<i32> {
    table.iter().find(|row| row.1 == word)?.0.parse().ok()
}

fn word_value(word: &str) -> Option<i32> {
    look_up(numbers::en::SMALL, word)
}

fn ordinal_value(word: &str) -> Option<i32> {
    look_up(numbers::en::ORDINALS, word).or_else(|| match word.strip_suffix("ieth") {
        Some(stem) => word_value(&format!("{stem}y")),
        None => word_value(word.strip_suffix("th")?),
    })
}

pub fn below_hundred(cursor: &mut Cursor) -> Option<i32> {
    let first = word_value(cursor.word())?;
    cursor.advance();
    let ones = cursor.attempt(|cursor| {
        cursor.skip_hyphen();
        word_value(cursor.advance()).filter(|ones| first >= 20 && (1..10).contains(ones))
    });
    Some(first + ones.unwrap_or(0))
}

/// "3rd", "twenty-first". With `ending`, the last word must end so: "fifths".
fn ordinal_ending(cursor: &mut Cursor, ending: &str) -> Option<i32> {
    cursor.attempt(|cursor| {
        if let Some(value) = cursor.digits(1..=9) {
            let suffix = cursor.is_glued().then(|| cursor.advance())?.strip_suffix(ending)?;
            return is_among(suffix, "st|nd|rd|th").then_some(value);
        }
        let tens = word_value(cursor.word()).filter(|tens| *tens >= 20);
        if tens.is_some() {
            cursor.advance();
            cursor.skip_hyphen();
        }
        let last = ordinal_value(cursor.advance().strip_suffix(ending)?)?;
        tens.map_or(Some(last), |tens| (last < 10).then_some(tens + last))
    })
}

pub fn ordinal(cursor: &mut Cursor) -> Option<i32> {
    ordinal_ending(cursor, "")
}

/// "1984" as "nineteen eighty-four", "twenty oh five" or "two thousand and five".
pub fn spelt_year(cursor: &mut Cursor) -> Option<i32> {
    cursor.attempt(|cursor| {
        if cursor.take("two thousand") {
            let rest = cursor.attempt(|cursor| {
                cursor.take("and");
                below_hundred(cursor)
            });
            return Some(2000 + rest.unwrap_or(0));
        }
        let century = cursor.pick(&[("eighteen", 1800), ("nineteen", 1900), ("twenty", 2000)])?;
        cursor.skip_hyphen();
        (!cursor.is_after_gap()).then_some(())?;
        let has_zero = cursor.take("oh|o");
        below_hundred(cursor).filter(|rest| has_zero == (*rest < 10)).map(|rest| century + rest)
    })
}

/// "half", "three quarters", "one twenty-fifth", "3/4".
fn fraction(cursor: &mut Cursor) -> Option<Number> {
    digits::slashed(cursor).or_else(|| {
        cursor.attempt(|cursor| {
            if let Some(below) = cursor.pick(&[("half", 2), ("quarter", 4)]) {
                return Some(Number::ratio(1, below));
            }
            let is_digits = cursor.is(Class::Digits);
            let above = if cursor.take("a|an") { 1 } else { number::small(cursor)? };
            cursor.skip_hyphen();
            let (named, ending): (&[_], _) = match above {
                1 => (&[("half", 2), ("quarter", 4)], ""),
                _ => (&[("halves", 2), ("quarters", 4)], "s"),
            };
            // "4 quarters" are of a year or a game.
            let named = cursor.pick(named).filter(|below| !is_digits || above < *below);
            let below = named.or_else(|| {
                let has_one = cursor.take("one");
                cursor.skip_hyphen();
                ordinal_ending(cursor, ending).filter(|below| *below > if has_one { 99 } else { 2 })
            })?;
            // "One thirty second timer" has no fraction.
            let is_time = cursor.follows("second|seconds");
            (!is_time).then(|| Number::ratio(above.into(), below.into()))
        })
    })
}

/// "and a half", "and 3/4".
pub fn added_fraction(cursor: &mut Cursor) -> Option<Number> {
    cursor.attempt(|cursor| {
        cursor.skip_hyphen();
        cursor.need("and|&")?;
        cursor.skip_hyphen();
        let found = cursor.pick(&[("a half", 2), ("a quarter", 4)]);
        let found = found.map(|below| Number::ratio(1, below)).or_else(|| fraction(cursor));
        found.filter(|fraction| fraction.float() < 1.0)
    })
}

/// "point two five".
fn decimals(cursor: &mut Cursor) -> Option<Number> {
    cursor.attempt(|cursor| {
        cursor.need("point|dot")?;
        number::decimals(cursor, |cursor| {
            below_hundred(cursor).or_else(|| cursor.pick(&[("oh|o", 0)]))
        })
    })
}

/// What stands between scale words.
fn group(cursor: &mut Cursor) -> Option<Number> {
    if let Some(fraction) = fraction(cursor) {
        cursor.attempt(|cursor| {
            cursor.need("a|of a")?;
            scale(&mut { *cursor })
        });
        return Some(fraction);
    }
    let whole = digits::decimal(cursor).or_else(|| {
        below_hundred(cursor).or_else(|| cursor.pick(&[("nought|naught", 0)])).map(Number::from)
    });
    // "A point 3 metres away" has no decimal.
    let is_noun = cursor.follows("a|the|at|from") || cursor.ahead(1).is(Class::Digits);
    let Some(whole) = whole else { return if is_noun { None } else { decimals(cursor) } };
    let mixed = |cursor: &mut Cursor| digits::slashed(cursor).filter(|part| part.float() < 1.0);
    let part = whole.whole().and_then(|_| {
        decimals(cursor).or_else(|| added_fraction(cursor)).or_else(|| cursor.attempt(mixed))
    });
    Some(part.map_or(whole, |part| whole + part))
}

fn scale(cursor: &mut Cursor) -> Option<i128> {
    cursor.attempt(|cursor| {
        cursor.skip_hyphen();
        cursor.number(numbers::en::SCALES)
    })
}

/// The letter of "10k" or "$5m". Without a currency, a small m is metres.
fn scale_letter(cursor: &mut Cursor, value: Number, is_money: bool) -> Option<i128> {
    let is_glued = cursor.is_glued();
    let is_round = value.within(0..=999).is_some_and(|whole| whole % 50 == 0);
    let size = match cursor.typed() {
        // "2700K" is a colour of light, and "298K" a temperature.
        "k" if value.float() < 1000.0 => 1_000,
        "K" if is_money || (is_glued && (value.float() <= 200.0 || is_round)) => 1_000,
        "M" if is_glued || is_money => 1_000_000,
        "m" | "mm" | "MM" if is_money => 1_000_000,
        "b" | "B" if is_money => 1_000_000_000,
        _ => return None,
    };
    cursor.advance();
    Some(size)
}

/// Groups and their scale words: "two million three hundred thousand and five".
fn cardinal(cursor: &mut Cursor) -> Option<Numeral> {
    let start = *cursor;
    let first = group(cursor).or_else(|| {
        let count = cursor.pick(&[("a", 1), ("a couple|a couple of|couple", 2)]).unwrap_or(1);
        let is_scale = cursor.sees(numbers::en::WHOLE_SCALES);
        is_scale.then(|| count.into())
    })?;
    if start.is(Class::Digits)
        && let Some(size) = scale_letter(cursor, first, start.follows(units::CURRENCY_SIGNS))
    {
        return Some(Numeral { scale: Some(size), ..(first * size.into()).into() });
    }
    let mut terms: Vec<(Number, i128)> = Vec::new();
    let mut open = Some(first);
    // Where the number ends if what follows proves to be another: "500 thousand and 2 million".
    let mut sure = (*cursor, first);
    let sum =
        |terms: &[(Number, i128)]| terms.iter().fold(0.into(), |sum: Number, term| sum + term.0);
    let largest =
        |terms: &[(Number, i128)]| terms.first().map(|term| term.1).filter(|size| *size >= 1000);
    for _ in 0..MAX_SCALES {
        let Some(size) = scale(cursor) else { break };
        let lower = terms.pop_if(|(_, last)| *last < size && (*last == 100 || open.is_none()));
        let count = open.unwrap_or(0.into()) + lower.map_or(0.into(), |(value, _)| value);
        if terms.last().is_some_and(|(_, last)| *last <= size) || count.float() == 0.0 {
            *cursor = sure.0;
            return Some(Numeral { scale: largest(&terms), ..sure.1.into() });
        }
        terms.push((count * size.into(), size));
        if size != 100 || terms.len() == 1 {
            sure = (*cursor, sum(&terms));
        }
        open = cursor.attempt(|cursor| next_group(cursor, size));
    }
    let value = sum(&terms) + open.unwrap_or(0.into());
    Some(Numeral { scale: largest(&terms), ..value.into() })
}

/// The group after a scale word, if it belongs to the same number.
fn next_group(cursor: &mut Cursor, size: i128) -> Option<Number> {
    cursor.skip_hyphen();
    let has_comma = cursor.take(",");
    let has_and = cursor.take("and");
    let is_digits = cursor.is(Class::Digits);
    let is_point = cursor.sees("point");
    let value = group(cursor).filter(|value| value.float() < size as f64)?;
    if scale(&mut { *cursor }).is_some() {
        return Some(value);
    }
    if value.float() < 1.0 && has_and && size != 100 {
        return Some(value * size.into());
    }
    (size != 12 && !has_comma && (has_and || !is_digits) && (is_point || value.float() > 0.0))
        .then_some(value)
}

/// "one over 20". With a unit after it, "over" says for how long.
fn divisor(cursor: &mut Cursor, above: Number) -> Option<Number> {
    cursor.need("over")?;
    let is_spelt = !cursor.is(Class::Digits);
    let below = cardinal(cursor)?.value;
    let is_proper = above.whole()? < below.whole()?;
    ((is_proper || is_spelt) && below.float() > 0.0 && cursor.is_at_pause()).then_some(below)
}

pub fn numeral(cursor: &mut Cursor) -> Option<Numeral> {
    let start = *cursor;
    if let Some(value) = ordinal(cursor) {
        let is_weak = start.is(Class::Word) && cursor.at == start.at + 1;
        return Some(Numeral { is_ordinal: true, is_weak, ..Number::from(value).into() });
    }
    if !start.sees("two thousand")
        && let Some(year) = spelt_year(cursor)
    {
        // "Nineteen ninety-nine" is also a price, and before a unit it is no year.
        let other = Some(Number::ratio(year.into(), 100));
        let is_vague = unit::is_next(*cursor);
        return Some(Numeral { other, is_vague, ..Number::from(year).into() });
    }
    let Some(mut numeral) = cursor.attempt(cardinal) else {
        let count: i128 = cursor.number(numbers::en::COUNTS)?;
        return Some(Numeral { is_weak: true, ..Number::from(count).into() });
    };
    if cursor.follows("hundred|thousand")
        && let Some(last) = cursor.attempt(|cursor| {
            cursor.take("and");
            ordinal(cursor).filter(|last| *last < 100 && !cursor.follows("second"))
        })
    {
        numeral.value = numeral.value + last.into();
        numeral.is_ordinal = true;
    } else if let Some(below) = cursor.attempt(|cursor| divisor(cursor, numeral.value)) {
        numeral.value = numeral.value / below;
    }
    let is_one_word = cursor.at == start.at + 1 && start.sees("one|half|quarter");
    let is_a_share = cursor.at == start.at + 2 && start.sees("a|an") && numeral.value.float() < 1.0;
    let is_set = start.follows(numbers::en::BEFORE_SURE_ONE);
    numeral.is_weak = (is_one_word || is_a_share) && !is_set;
    numeral.is_share = numeral.value.float() < 1.0 && fraction(&mut { start }).is_some();
    numeral.other = digits::if_grouped(start, *cursor);
    numeral.is_vague = start.follows("few|several") || start.sees("dozens|hundreds");
    Some(numeral)
}
