//! Numerals, everyday and financial, alone or mixed with digits.

use errand_language::lexicon::numbers;
use errand_language::{Class, Cursor};

use crate::cursor::CursorExt;
use crate::exact::Number;
use crate::number::{self, Numeral, digits};

const MAX_CHARACTERS: usize = 48;

pub fn digit(word: &str) -> Option<i32> {
    let character = word.chars().next().filter(|first| !first.is_ascii())?;
    numbers::zh::SMALL.iter().find(|row| row.1.contains(character))?.0.parse().ok()
}

fn scale(cursor: &mut Cursor) -> Option<i128> {
    cursor.number(numbers::zh::SCALES)
}

/// One digit that is not the 两 of weight or of a count that follows.
pub fn last_digit(cursor: &mut Cursor) -> Option<i32> {
    cursor.attempt(|cursor| (cursor.word() != "两").then(|| digit(cursor.advance()))?)
}

/// At most `limit` digits, in figures or said one by one.
pub fn digit_run(cursor: &mut Cursor, limit: usize) -> String {
    let has_figures = cursor.is(Class::Digits) && cursor.word().len() <= limit;
    let figures = if has_figures { cursor.advance() } else { "" };
    let said = std::iter::from_fn(|| last_digit(cursor)).take(limit - figures.len());
    said.fold(figures.to_owned(), |digits, digit| digits + &digit.to_string())
}

pub fn below_hundred(cursor: &mut Cursor) -> Option<i32> {
    let tens = cursor.pick(&[("十|拾", 10), ("廿", 20), ("卅", 30)]).or_else(|| {
        cursor.attempt(|cursor| {
            let tens = digit(cursor.advance()).filter(|tens| *tens > 0)?;
            cursor.need("十|拾").map(|()| tens * 10)
        })
    });
    let ones = match tens {
        Some(_) => cursor.attempt(|cursor| last_digit(cursor).filter(|ones| *ones > 0)),
        None => Some(cursor.attempt(|cursor| digit(cursor.advance()))?),
    };
    Some(tens.unwrap_or(0) + ones.unwrap_or(0))
}

/// Digits with their scales. A last digit with no 零 before it is of the next scale down: 一万二.
fn integer(cursor: &mut Cursor) -> Option<Numeral> {
    let start = *cursor;
    let zero = Number::from(0);
    // The sums of what is counted in 亿, in 万, and below.
    let mut sums = [zero; 3];
    let mut open: Option<Number> = None;
    let mut is_open_short = false;
    let (mut last_scale, mut largest) = (0, 0);
    let mut ceiling = 10_000;
    let mut end = *cursor;
    for _ in 0..MAX_CHARACTERS {
        let is_first = cursor.at == start.at;
        if cursor.sees(numbers::zh::KILO_UNITS) && sums[1] == zero {
            break;
        }
        if let Some(size) = scale(cursor) {
            let count = sums[2] + open.unwrap_or(zero);
            match size {
                10_000 if sums[1] == zero && count != zero => {
                    sums = [sums[0], count * size.into(), zero]
                }
                100_000_000 if sums[0] == zero && sums[1] + count != zero => {
                    sums = [(sums[1] + count) * size.into(), zero, zero];
                }
                _ if size < ceiling && (open.is_some() || is_first || size == 10) => {
                    sums[2] = sums[2] + open.unwrap_or(1.into()) * size.into();
                }
                _ => break,
            }
            ceiling = size.min(10_000);
            (last_scale, largest) = (size, largest.max(size));
            open = None;
        } else if open.is_some() {
            break;
        } else if !is_first && cursor.take("零|〇") {
            last_scale = 0;
            continue;
        } else if let Some(tens) = cursor.pick(&[("廿", 20), ("卅", 30)]) {
            sums[2] = sums[2] + tens.into();
            ceiling = 10;
            last_scale = 10;
        } else {
            let is_spaced_digits = !is_first && cursor.is(Class::Digits) && !cursor.is_glued();
            let is_two = cursor.word() == "两";
            is_open_short = cursor.word().chars().count() == 1;
            let next =
                digits::decimal(cursor).or_else(|| digit(cursor.advance()).map(Number::from));
            let is_scaled = scale(&mut { *cursor }).is_some();
            let fits = |next: &Number| is_first || next.float() < ceiling as f64;
            let is_apart =
                !is_first && !is_scaled && (is_spaced_digits || (is_two && last_scale > 0));
            open = next.filter(|next| fits(next) && !is_apart);
            if open.is_none() {
                break;
            }
        }
        end = *cursor;
    }
    *cursor = end;
    let starts_with_scale = start.sees("百|佰|千|仟");
    let is_idiom = starts_with_scale && (cursor.at == start.at + 1 || start.sees("千万"));
    if cursor.at == start.at || is_idiom {
        return None;
    }
    let place = if is_open_short && last_scale >= 100 { last_scale / 10 } else { 1 };
    let value = sums[0] + sums[1] + sums[2] + open.unwrap_or(zero) * place.into();
    let scale = Some(largest).filter(|size| *size >= 100);
    Some(Numeral { scale, ..value.into() })
}

/// 点五七九. In 八点二十, what follows the 点 is minutes.
fn decimals(cursor: &mut Cursor) -> Option<Number> {
    cursor.need("点")?;
    number::decimals(cursor, last_digit).filter(|_| !cursor.sees("十|刻"))
}

fn decimal(cursor: &mut Cursor) -> Option<Numeral> {
    let mut numeral = cursor.attempt(integer)?;
    if let Some(decimals) = cursor.attempt(decimals) {
        numeral.value = numeral.value + decimals;
        // 三点五万, 一点二千万.
        while !cursor.sees(numbers::zh::KILO_UNITS)
            && let Some(size) = cursor
                .attempt(|cursor| scale(cursor).filter(|size| *size > numeral.scale.unwrap_or(10)))
        {
            numeral.value = numeral.value * size.into();
            numeral.scale = Some(size);
        }
    }
    Some(numeral)
}

/// 三分之二, 千分之五. `below` is the number just read, if there was one.
fn fraction(cursor: &mut Cursor, below: Option<Numeral>) -> Option<Number> {
    let below = below.map(|below| below.value);
    let below = below.or_else(|| scale(cursor).filter(|size| *size >= 1000).map(Number::from))?;
    cursor.need("分之")?;
    let sign = if cursor.take("负|-") { -1 } else { 1 };
    (below.float() > 0.0).then_some(decimal(cursor)?.value * sign.into() / below)
}

pub fn numeral(cursor: &mut Cursor) -> Option<Numeral> {
    let start = *cursor;
    if cursor.take("第") {
        return decimal(cursor).map(|numeral| Numeral { is_ordinal: true, ..numeral });
    }
    if let Some((above, below)) = cursor.pick(&[("一半", (1, 2)), ("俩", (2, 1)), ("仨", (3, 1))])
    {
        let is_weak = !start.follows(numbers::zh::SETTERS);
        let value = Number::ratio(above, below);
        return Some(Numeral { is_weak, is_share: below > 1, ..value.into() });
    }
    let said = decimal(cursor);
    if let Some(fraction) = cursor.attempt(|cursor| fraction(cursor, said)) {
        return Some(Numeral { is_share: fraction.float() < 1.0, ..fraction.into() });
    }
    let mut numeral = said?;
    let is_one_character = cursor.at == start.at + 1 && start.is(Class::Han);
    if let Some(part) = cursor.attempt(|cursor| {
        let below = cursor.take("又").then(|| decimal(cursor))?;
        fraction(cursor, below)
    }) {
        return Some((numeral.value + part).into());
    }
    if cursor.sees("打") && (cursor.ahead(1).is_at_pause() || start.follows("买|要|来")) {
        cursor.advance();
        return Some((numeral.value * 12.into()).into());
    }
    if is_one_character {
        let is_one = start.word() == "一";
        let is_set = start.follows(numbers::zh::SETTERS) && (!is_one || cursor.is_at_pause());
        let is_alone = start.at == 0 && cursor.is_at_pause();
        numeral.is_weak = !is_set && !is_alone && (is_one || !cursor.sees(numbers::zh::COUNTERS));
        // These are far more often parts of names and other words, as in 大陆 and 队伍.
        if start.sees("陆|伍|拾|肆") && !(is_set && cursor.is_at_pause()) && !cursor.sees("元|圆")
        {
            return None;
        }
    }
    // 三四个 and 二十多 name no one number.
    let is_round = numeral.value.whole().is_some_and(|whole| whole % 10 == 0 && whole > 0);
    let is_rough = is_round && !cursor.sees("多少|多大|多久") && cursor.take("多|几|余");
    let pair = digit(cursor.back(1).word()).zip(digit(cursor.word()));
    let is_pair = cursor.back(1).is(Class::Han)
        && pair.is_some_and(|(low, high)| high == low + 1)
        && !cursor.sees("二两");
    if is_pair {
        integer(cursor);
    }
    if is_rough || is_pair {
        cursor.take("万|亿");
    }
    numeral.is_vague = is_rough || is_pair || (start.follows("几|数") && start.sees("十|百|千"));
    Some(numeral)
}
