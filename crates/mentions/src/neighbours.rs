//! What the words around an amount make of it: a bound, an end of a range, a rate, or the top of a scale.

use errand_language::lexicon::{dates, numbers};
use errand_language::{Class, Cursor, Tokens, dictionary};

use crate::cursor::CursorExt;
use crate::measure::{Measure, Part};
use crate::number::Numeral;
use crate::scan::{End, Found, RangeEnd, Stated};
use crate::unit::{self, Unit};
use crate::{Span, contains};

pub fn read(tokens: &Tokens, found: &mut Vec<Found>) {
    let is_amount = |at: &usize| !found[*at].is_inner && found[*at].stated.numeral().is_some();
    let amounts: Vec<usize> = (0..found.len()).filter(is_amount).collect();
    for at in &amounts {
        let one = &mut found[*at];
        let (start, after) = (tokens.cursor_at(one.span.start), tokens.cursor_at(one.span.end));
        one.rate = rate(start, after);
        one.scale_top = scale_top(start, after);
    }
    for pair in amounts.windows(2) {
        if let Some([first, last]) = range(tokens, &found[pair[0]], &found[pair[1]]) {
            found[pair[1]].range = Some(last);
            found[pair[0]].range = Some(first);
            // In "5 to 10 per hour", both are rates.
            found[pair[0]].rate = found[pair[0]].rate.take().or(found[pair[1]].rate.clone());
        }
    }
    // The "a night" of "$90 a night" is no length of time.
    let rates: Vec<Span> = found.iter().filter_map(|one| Some(one.rate.clone()?.1)).collect();
    found.retain(|one| !rates.iter().any(|rate| contains(rate, &one.span)));
}

/// "Under" before an amount, or "or more" after it. The words are given if grammar has no role for them: "not over", "<".
pub fn bound(start: Cursor, after: Cursor) -> Option<(End, Option<Span>)> {
    let end_of = |key| match key {
        "least" => Some(End::First),
        "most" => Some(End::Last),
        _ => None,
    };
    let role = |mut cursor: Cursor, count: usize| {
        dictionary::look_up(&cursor.phrase(count)).find_map(|(_, role)| end_of(role))
    };
    let by_role = |count| Some((role(start.back(count), count)?, start.back(count), false));
    let by_list = |(key, phrases): &(_, &str)| Some((end_of(*key)?, start.before(phrases)?, true));
    let leading = numbers::BOUNDS
        .iter()
        .find_map(by_list)
        .or_else(|| (1..=start.at.min(3)).rev().find_map(by_role));
    if let Some((end, from, is_own)) = leading {
        let opposite = if end == End::First { End::Last } else { End::First };
        return Some(match from.before(numbers::BEFORE_OPPOSITE) {
            Some(negation) => (opposite, Some(start.since(negation))),
            None => (end, is_own.then(|| start.since(from))),
        });
    }
    let mut last = after;
    match last.key(numbers::LATE_BOUNDS).filter(|_| !last.is(Class::Digits)) {
        Some(key) => Some((end_of(key)?, Some(last.since(after)))),
        None => Some((role(after, 2).filter(|_| after.sees(numbers::BEFORE_LATE_BOUND))?, None)),
    }
}

/// "Per hour" after an amount and what it counts, or 每小时 before it.
fn rate(start: Cursor, after: Cursor) -> Option<(Unit, Span)> {
    let period = |from: Cursor| {
        let mut cursor = from;
        cursor.take(numbers::TIMES);
        Some((unit::period(&mut cursor)?, cursor.since(from)))
    };
    let has_noun = after.is(Class::Word) && !after.sees(numbers::NOT_NOUNS);
    let nouns = if after.is(Class::Han) { 3 } else { usize::from(has_noun) };
    let leading =
        (2..=start.at.min(4)).map(|count| start.back(count)).filter(|from| from.is(Class::Han));
    leading
        .filter_map(period)
        .find(|(_, span)| span.end == start.passed())
        .or_else(|| (0..=nouns).find_map(|count| period(after.ahead(count))))
}

/// The words of "out of 10", if the amount is that 10.
fn scale_top(start: Cursor, mut after: Cursor) -> Option<Span> {
    let lead = start.before(numbers::OUT_OF);
    let is_top = lead.is_some()
        || (after.take(numbers::AFTER_TOP) && crate::number::small(&mut { after }).is_some());
    is_top.then(|| after.since(lead.unwrap_or(start)))
}

/// Whether only the link of a range stands between two spans, with any noun that both have: "row 3 to row 5", 3页到5页.
pub fn are_linked(tokens: &Tokens, first: &Span, last: &Span) -> bool {
    let (start, after) = (tokens.cursor_at(first.start), tokens.cursor_at(last.end));
    let is_between = start.follows(dates::BETWEEN) || after.sees(numbers::AFTER_RANGE);
    let mut cursor = tokens.cursor_at(first.end);
    let has_noun = cursor.is(Class::Han) && cursor.word() == after.word();
    cursor.at += usize::from(has_noun && !cursor.sees(dates::RANGE_LINKS));
    let has_link = cursor.take(dates::RANGE_LINKS) || (is_between && cursor.take(dates::AND));
    cursor.at += usize::from(cursor.offset() < last.start && cursor.word() == start.back(1).word());
    has_link && cursor.offset() == last.start
}

/// Both ends of a range with the words that open and close it.
pub fn whole_range(tokens: &Tokens, first: &Span, last: &Span) -> Span {
    let (start, mut after) = (tokens.cursor_at(first.start), tokens.cursor_at(last.end));
    after.take(numbers::AFTER_RANGE);
    let is_led = start.follows(dates::BETWEEN) || start.follows(dates::FROM);
    after.since(start.back(is_led.into()))
}

fn range(tokens: &Tokens, first: &Found, last: &Found) -> Option<[RangeEnd; 2]> {
    are_linked(tokens, &first.span, &last.span).then_some(())?;
    let (mut low, high) = (first.stated.numeral()?, last.stated.numeral()?);
    // "80 to 120k" starts at 80,000, and "500 to 2k" at 500.
    if let (None, Some(scale)) = (low.scale, high.scale)
        && low.value.float() * (scale as f64) < high.value.float()
    {
        low = Numeral { value: low.value * scale.into(), other: None, scale: high.scale, ..low };
    }
    let units = [first.stated.unit(), last.stated.unit()];
    let completed = |own: &Found, numeral: Numeral| match (&own.stated, units[0].or(units[1])) {
        (Stated::Measure(measure), _) => {
            let mut measure = measure.clone();
            measure.parts[0].numeral = numeral;
            Stated::Measure(measure)
        }
        (_, Some(unit)) => {
            Stated::Measure(Measure { parts: vec![Part::bare(numeral, unit, own.span.clone())] })
        }
        (_, None) => Stated::Number(numeral),
    };
    let in_last_unit =
        units[0].zip(units[1]).and_then(|(own, other)| own.convert(low.value, other));
    let is_rising = in_last_unit.unwrap_or(low.value).float() <= high.value.float();
    let whole = whole_range(tokens, &first.span, &last.span);
    Some([(End::First, first, low), (End::Last, last, high)].map(|(end, own, numeral)| RangeEnd {
        end,
        whole: whole.clone(),
        is_rising,
        completed: Some(completed(own, numeral)),
    }))
}
