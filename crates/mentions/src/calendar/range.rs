//! Ranges, whose ends complete each other: "March 3 to 5", "from 3 to 5 pm".

use super::day::{Day, add_months, day_of};
use super::{Clock, Moment, english, time};
use crate::{Span, unit};
use errand_language::{Class, Cursor};

const LINKS: &str = "to|until|till|through|thru|-|~|—|到|至";
/// No first end is longer.
const MAX_TOKENS: usize = 24;

/// Both ends of a range, each with its words.
pub fn range(cursor: &mut Cursor, clock: Clock) -> Option<[(Moment, Span); 2]> {
    // Looking for a link costs far less than reading the first end.
    (1..=MAX_TOKENS)
        .find(|count| cursor.ahead(*count).sees(LINKS) || cursor.ahead(*count).sees("and"))?;
    cursor.longest(&[&of_moments, &of_days_in_month], clock)
}

fn link(cursor: &mut Cursor, start: Cursor) -> Option<()> {
    (cursor.take(LINKS) || (start.follows("between") && cursor.take("and"))).then_some(())
}

fn on_day(day: Day, span: Span) -> (Moment, Span) {
    (Moment { day: Some((day, span.clone())), ..Moment::default() }, span)
}

fn bare_time(cursor: &mut Cursor) -> Option<Moment> {
    let start = *cursor;
    let time = time::read(cursor)?;
    Some(Moment {
        time: Some((time, cursor.since(start))),
        is_bare: time.is_bare,
        ..Moment::default()
    })
}

fn first_date(moment: &Moment) -> Option<jiff::civil::Date> {
    Some(moment.day.as_ref()?.0.bounds()?.0)
}

fn of_moments(cursor: &mut Cursor, clock: Clock) -> Option<[(Moment, Span); 2]> {
    let start = *cursor;
    let mut first = Moment::read(cursor, clock).or_else(|| bare_time(cursor))?;
    // In "tomorrow from 3 to 5 pm", the 3 is a time only because of what follows it.
    if !first.has_time() && cursor.take("from|between") {
        first.time = bare_time(cursor)?.time;
        cursor.take("and").then_some(()).or_else(|| link(cursor, start))?;
    } else {
        link(cursor, start)?;
    }
    let second_start = *cursor;
    let first_span = second_start.back(1).since(start);
    let onward =
        Clock { anchor: first_date(&first).unwrap_or(clock.anchor), is_past: false, ..clock };
    let mut second = cursor.longest(&[&Moment::read, &|cursor, _| bare_time(cursor)], onward);
    if !first.has_time()
        && second.as_ref().is_none_or(|second| second.is_bare && second.day.is_none())
    {
        // "March 3 to 5, 2027".
        *cursor = second_start;
        let day = english::day_number(cursor).filter(|_| unit::read(&mut { *cursor }).is_none())?;
        let year = english::year(cursor, clock);
        let mut from = first.day.as_ref()?.0.date()?;
        (second_start.back(2).is(Class::Digits) || second_start.back(3).is(Class::Digits))
            .then_some(())?;
        if let Some(year) = year {
            from = super::day::date(year, from.month().into(), from.day().into())?;
            first = on_day(Day::One(from), first_span.clone()).0;
        }
        let month = add_months(from.first_of_month(), (day < from.day().into()).into())?;
        second = Some(on_day(day_of(month, day).into(), cursor.since(second_start)).0);
    }
    let mut second = second.filter(|second| !(first.is_bare && second.is_bare))?;
    if (first.is_bare || second.is_bare) && first.has_time() != second.has_time() {
        return None;
    }
    // A year that only the end states is also the start's.
    let backward = Clock { is_past: true, ..onward };
    let is_fixed = Moment::read(&mut { second_start }, backward).as_ref().and_then(first_date)
        == first_date(&second);
    if let Some(anchor) = first_date(&second).filter(|_| is_fixed && first.day.is_some()) {
        first.day = Moment::read(&mut { start }, Clock { anchor, ..backward })?.day;
    }
    share_times(&mut first, &mut second);
    Some(
        [(first, first_span), (second, cursor.since(second_start))]
            .map(|(moment, span)| (Moment { is_bare: false, ..moment }, span)),
    )
}

/// Gives each end the day and the half of the day that only the other states.
fn share_times(first: &mut Moment, second: &mut Moment) {
    let (Some((from, _)), Some((to, _))) = (&mut first.time, &mut second.time) else { return };
    for (time, part) in [(&mut *from, &first.part), (&mut *to, &second.part)] {
        *time = time.within(part.as_ref().map(|(part, _)| *part)).unwrap_or(*time);
    }
    if first.day.is_none() || second.day.is_none() {
        *from = from.before(*to);
        *to = to.after(*from);
    }
    // The borrowed day has no words of its own, so it is not offered a second time.
    let borrowed = |day: &Option<(Day, Span)>| day.as_ref().map(|(day, _)| (*day, 0..0));
    first.day = first.day.take().or_else(|| borrowed(&second.day));
    second.day = second.day.take().or_else(|| borrowed(&first.day));
}

/// "3 to 5 March".
fn of_days_in_month(cursor: &mut Cursor, clock: Clock) -> Option<[(Moment, Span); 2]> {
    let start = *cursor;
    cursor.take("the");
    let day = english::day_number(cursor)?;
    let first_span = cursor.since(start);
    let is_led = start.follows("from|between") || cursor.is_glued();
    link(cursor, start).filter(|()| is_led)?;
    let second_start = *cursor;
    cursor.take("the");
    english::day_number(&mut { *cursor })?;
    let to = english::day(cursor, clock)?.date().filter(|to| day < to.day().into())?;
    Some([
        on_day(day_of(to, day).into(), first_span),
        on_day(Day::One(to), cursor.since(second_start)),
    ])
}
