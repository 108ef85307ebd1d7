//! Numbers written in digits, with separators of either convention.

use errand_language::lexicon::numbers;
use errand_language::{Class, Cursor};

use crate::cursor::CursorExt;
use crate::exact::Number;

/// More groups than this are a list.
const MAX_GROUPS: usize = 12;

/// "1,250.40", "1.250,40", "21,5", ".5", "2e5", "1.3x10^6".
pub fn decimal(cursor: &mut Cursor) -> Option<Number> {
    cursor.attempt(|cursor| {
        let (whole, fraction) = if cursor.is(Class::Digits) {
            let (whole, separator) = grouped(cursor);
            (whole, cursor.attempt(|cursor| fraction(cursor, separator)).unwrap_or_default())
        } else {
            let is_stop =
                cursor.is_glued() && (cursor.back(1).is(Class::Word) || cursor.follows(".|)"));
            (!is_stop && cursor.take(".") && cursor.is_glued() && cursor.is(Class::Digits))
                .then_some(())?;
            (String::new(), cursor.advance())
        };
        Number::decimal(&whole, fraction, cursor.attempt(exponent).unwrap_or(0))
    })
}

/// What "1.250" is if its dot groups thousands. `start` and `end` are those of a number.
pub fn if_grouped(mut start: Cursor, end: Cursor) -> Option<Number> {
    (end.at == start.at + 3 && !start.word().starts_with('0')).then_some(())?;
    let thousands = start.digits(1..=3).filter(|_| start.take("."))?;
    Some((thousands * 1000 + start.digits(3..=3)?).into())
}

/// The digits before the point, and what separated their groups.
fn grouped<'a>(cursor: &mut Cursor<'a>) -> (String, &'a str) {
    let is_in_list = cursor.follows("[|(|{")
        || (cursor.follows(",") && cursor.is_glued() && cursor.back(2).is(Class::Digits));
    let first = cursor.advance();
    let separator = if cursor.is(Class::Digits) { " " } else { cursor.word() };
    if first.len() > 3 || first.starts_with('0') || !matches!(separator, "," | "." | "'" | " ") {
        return (first.to_owned(), "");
    }
    let mut end = *cursor;
    let mut groups = Vec::new();
    while groups.len() < MAX_GROUPS {
        let mut next = end;
        if !((separator == " " || next.take_joint(separator)) && next.is(Class::Digits)) {
            break;
        }
        groups.push(next.advance());
        end = next;
    }
    let Some((last, middle)) = groups.split_last() else { return (first.to_owned(), "") };
    let are_all = |length| middle.iter().all(|group| group.len() == length);
    let is_round = groups.iter().any(|group| group.starts_with('0'));
    let has_decimal_comma =
        end.word() == "," && end.ahead(1).is_glued() && end.ahead(1).is(Class::Digits);
    let is_grouped = last.len() == 3
        && match separator {
            // Lakhs and crores are written in pairs.
            "," => (are_all(3) || (are_all(2) && first.len() < 3)) && (!is_in_list || is_round),
            // Four groups are an IP address.
            "." => are_all(3) && (groups.len() == 2 || has_decimal_comma),
            " " => are_all(3) && (is_round || (groups.len() > 1 && first.len() < 3)),
            _ => are_all(3),
        };
    if !is_grouped {
        return (first.to_owned(), if is_in_list { "," } else { "" });
    }
    *cursor = end;
    (first.to_owned() + &groups.concat(), separator)
}

/// The digits after the point. The sign that separated groups or items is no point.
fn fraction<'a>(cursor: &mut Cursor<'a>, separator: &str) -> Option<&'a str> {
    let point = cursor.word();
    let is_plain_comma = cursor.typed() == ",";
    (point != separator && cursor.take_joint(".|,") && cursor.is(Class::Digits)).then_some(())?;
    let digits = cursor.advance();
    let is_list = !is_plain_comma
        || cursor.goes_on(".|,")
        || (digits.len() > 2 && separator.is_empty() && cursor.back(3).word() != "0");
    (point == "." || !is_list).then_some(digits)
}

fn exponent(cursor: &mut Cursor) -> Option<i32> {
    if !cursor.take_joint("e") {
        cursor.need("x10^|×10^|*10^|x10**|*10**")?;
    }
    let sign = cursor.pick(&[("-", -1), ("+", 1)]).unwrap_or(1);
    let power = cursor.digits(1..=3)?;
    (!(cursor.is_glued() && cursor.is(Class::Word))).then_some(sign * power)
}

/// "3/4" or "¾".
pub fn slashed(cursor: &mut Cursor) -> Option<Number> {
    cursor.attempt(|cursor| {
        if cursor.is(Class::Sign) {
            return Number::parse(cursor.key(numbers::FRACTION_SIGNS)?);
        }
        (!cursor.follows("/")).then_some(())?;
        let above = cursor.digits(1..=9)?;
        cursor.take_joint("/").then_some(())?;
        let below = cursor.digits(1..=9).filter(|below| *below > 0)?;
        (!cursor.goes_on("/|.")).then(|| Number::ratio(above.into(), below.into()))
    })
}
