//! Chinese numerals, everyday and financial, alone or mixed with digits.

use super::{Numeral, digits};
use crate::exact::Number;
use errand_language::{Class, Cursor};

const SCALES: &[(&str, i128)] =
    &[("十|拾", 10), ("百|佰", 100), ("千|仟", 1_000), ("万", 10_000), ("亿", 100_000_000)];
/// Units whose first character is also a scale.
const KILO_UNITS: &str = "千克|千米|千瓦|千卡|千焦|千帕|千赫|千字节|百分点|百帕";
/// The last characters of words after which a numeral surely states a value.
const SETTERS: &str = "到|为|成|至|是|第|高|低|加|减|乘|以|于|之|负|大|小";
const COUNTERS: &str = "个|位|人|名|次|遍|张|条|件|本|份|台|只|辆|间|层|楼|号|页|行|首|杯|瓶|盒|包|箱|档|级|倍|岁|颗|星|章|集|封|篇|项|套|双|家";
const MAX_CHARACTERS: usize = 48;

pub fn digit(word: &str) -> Option<i32> {
    Some(match word {
        "零" | "〇" => 0,
        "一" | "壹" => 1,
        "二" | "两" | "贰" => 2,
        "三" | "叁" => 3,
        "四" | "肆" => 4,
        "五" | "伍" => 5,
        "六" | "陆" => 6,
        "七" | "柒" => 7,
        "八" | "捌" => 8,
        "九" | "玖" => 9,
        _ => return None,
    })
}

/// One digit that is not the 两 of weight or of a count that follows.
pub fn last_digit(cursor: &mut Cursor) -> Option<i32> {
    cursor.attempt(|cursor| (cursor.word() != "两").then(|| digit(cursor.advance()))?)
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
    let mut last_scale = 0;
    let mut ceiling = 10_000;
    let mut end = *cursor;
    for _ in 0..MAX_CHARACTERS {
        let is_first = cursor.at == start.at;
        if cursor.sees(KILO_UNITS) && sums[1] == zero {
            break;
        }
        if let Some(size) = cursor.pick(SCALES) {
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
            last_scale = size;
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
            let next = digits::decimal(cursor)
                .or_else(|| Some(i128::from(digit(cursor.advance())?).into()));
            let is_scaled = { *cursor }.pick(SCALES).is_some();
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
    Some(Numeral { is_scaled: sums[0] + sums[1] != zero, ..value.into() })
}

/// 点五七九. In 八点二十, what follows the 点 is minutes.
fn decimals(cursor: &mut Cursor) -> Option<Number> {
    cursor.need("点")?;
    let mut digits = String::new();
    if cursor.is(Class::Digits) {
        digits.push_str(cursor.advance());
    } else {
        while let Some(next) = last_digit(cursor) {
            digits.push_str(&next.to_string());
        }
    }
    (!digits.is_empty() && !cursor.sees("十|刻")).then(|| Number::decimal("", &digits, 0))?
}

fn decimal(cursor: &mut Cursor) -> Option<Numeral> {
    let mut numeral = cursor.attempt(integer)?;
    if let Some(decimals) = cursor.attempt(decimals) {
        numeral.value = numeral.value + decimals;
        for scales in [&SCALES[1..3], &SCALES[3..4], &SCALES[4..]] {
            if !cursor.sees(KILO_UNITS)
                && let Some(size) = cursor.pick(scales)
            {
                numeral.value = numeral.value * size.into();
                numeral.is_scaled = true;
            }
        }
    }
    Some(numeral)
}

/// 三分之二, 千分之五.
fn fraction(cursor: &mut Cursor) -> Option<Number> {
    let below = decimal(cursor).map(|below| below.value);
    let below = below.or_else(|| cursor.pick(&SCALES[2..]).map(Number::from))?;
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
        let is_weak = !start.follows(SETTERS);
        return Some(Numeral {
            is_weak,
            is_share: below > 1,
            ..Number::ratio(above, below).into()
        });
    }
    if let Some(fraction) = cursor.attempt(fraction) {
        return Some(Numeral { is_share: fraction.float() < 1.0, ..fraction.into() });
    }
    let mut numeral = decimal(cursor)?;
    let is_one_character = cursor.at == start.at + 1 && start.is(Class::Han);
    if let Some(part) = cursor.attempt(|cursor| cursor.need("又").and_then(|()| fraction(cursor)))
    {
        return Some((numeral.value + part).into());
    }
    if cursor.sees("打") && (cursor.ahead(1).is_at_pause() || start.follows("买|要|来")) {
        cursor.advance();
        return Some((numeral.value * 12.into()).into());
    }
    if is_one_character {
        let is_one = start.word() == "一";
        let is_set = start.follows(SETTERS) && (!is_one || cursor.is_at_pause());
        let is_alone = start.at == 0 && cursor.is_at_pause();
        numeral.is_weak = !is_set && !is_alone && (is_one || !cursor.sees(COUNTERS));
        // These are far more often parts of names and other words, as in 大陆 and 队伍.
        if start.sees("陆|伍|拾|肆") && !(is_set && cursor.is_at_pause()) && !cursor.sees("元|圆")
        {
            return None;
        }
    }
    // 三四个 and 二十多 name no one number.
    let is_round = numeral.value.whole().is_some_and(|whole| whole % 10 == 0 && whole > 0);
    let is_rough = is_round && !cursor.sees("多少|多大|多久") && cursor.take("多|几|余");
    let is_pair = cursor.back(1).is(Class::Han)
        && digit(cursor.back(1).word())
            .zip(digit(cursor.word()))
            .is_some_and(|(low, high)| high == low + 1)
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
