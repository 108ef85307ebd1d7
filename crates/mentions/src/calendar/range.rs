//! Ranges, whose ends complete each other: "March 3 to 5", "from 3 to 5 pm".

use errand_language::Cursor;
use errand_language::lexicon::dates;

use super::day::{Day, range_link};
use super::{Clock, Moment, time};
use crate::{Span, rules};

/// Both ends of a range, each with its words.
pub fn range(cursor: &mut Cursor, clock: Clock) -> Option<[(Moment, Span); 2]> {
    let of_days = |cursor: &mut Cursor, clock: Clock| {
        let ends = rules::read(cursor, |rules, cursor| (rules.day_range)(cursor, clock))?;
        let of_day = |day| Moment { day: Some(day), ..Moment::default() };
        Some(ends.map(|(day, span)| (of_day((day, span.clone())), span)))
    };
    cursor.longest(&[&of_days, &of_moments], clock)
}

fn bare_time(cursor: &mut Cursor) -> Option<Moment> {
    let start = *cursor;
    let time = time::read(cursor)?;
    let span = cursor.since(start);
    Some(Moment { time: Some((time, span)), is_bare: time.is_bare, ..Moment::default() })
}

fn first_date(moment: &Moment) -> Option<jiff::civil::Date> {
    Some(moment.day.as_ref()?.0.bounds()?.0)
}

fn of_moments(cursor: &mut Cursor, clock: Clock) -> Option<[(Moment, Span); 2]> {
    let start = *cursor;
    let mut first = Moment::read(cursor, clock).or_else(|| bare_time(cursor))?;
    // In "tomorrow from 3 to 5 pm", the 3 is a time only because of what follows it.
    if !first.has_time() && (cursor.take(dates::FROM) || cursor.take(dates::BETWEEN)) {
        first.time = bare_time(cursor)?.time;
        cursor.need(dates::AND).or_else(|| range_link(cursor, start))?;
    } else {
        range_link(cursor, start)?;
    }
    let second_start = *cursor;
    let first_span = second_start.back(1).since(start);
    let onward =
        Clock { anchor: first_date(&first).unwrap_or(clock.anchor), is_past: false, ..clock };
    let second = cursor.longest(&[&Moment::read, &|cursor, _| bare_time(cursor)], onward);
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
    (first.is_bare, second.is_bare) = (false, false);
    Some([(first, first_span), (second, cursor.since(second_start))])
}

/// Gives each end the day, the half of the day and the zone that only the other states.
fn share_times(first: &mut Moment, second: &mut Moment) {
    let (Some((from, _)), Some((to, _))) = (&mut first.time, &mut second.time) else { return };
    for (time, part) in [(&mut *from, &first.part), (&mut *to, &second.part)] {
        *time = time.within(part.as_ref().map(|(part, _)| *part)).unwrap_or(*time);
    }
    if first.day.is_none() || second.day.is_none() {
        *from = from.before(*to);
        *to = to.after(*from);
    }
    first.zone = first.zone.take().or_else(|| second.zone.clone());
    second.zone = second.zone.take().or_else(|| first.zone.clone());
    // The borrowed day has no words of its own, so it is not offered a second time.
    let borrowed = |day: &Option<(Day, Span)>| day.as_ref().map(|(day, _)| (*day, 0..0));
    first.day = first.day.take().or_else(|| borrowed(&second.day));
    second.day = second.day.take().or_else(|| borrowed(&first.day));
}
