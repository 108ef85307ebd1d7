//! Days, and stretches of days.

use errand_language::lexicon::dates;
use errand_language::{Class, Cursor, Reader};
use jiff::civil::{Date, Weekday};

use super::numbers::{ordinal, spelt_year};
use crate::calendar::day::{self, Day, Period, add_days, date, day_of, in_week};
use crate::calendar::{Clock, holiday_date};
use crate::cursor::CursorExt;
use crate::{Span, number, unit};

fn step(cursor: &mut Cursor) -> Option<i64> {
    cursor.number(dates::en::STEPS)
}

fn period(cursor: &mut Cursor) -> Option<Period> {
    Some(match cursor.advance() {
        "week" => Period::Week,
        "weekend" => Period::Weekend,
        "month" => Period::Month,
        "quarter" => Period::Quarter,
        "year" => Period::Year,
        _ => return None,
    })
}

pub fn day(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let rules: &[Reader<Clock, Day>] = &[
        &named,
        &dated,
        &by_weekday,
        &weekday_and_date,
        &within_stretch,
        &offset,
        &stretch,
        &holiday,
    ];
    cursor.longest(rules, clock)
}

fn named(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    cursor.number(dates::en::NAMED_DAYS).map(|days| add_days(clock.today(), days).into())
}

fn month(cursor: &mut Cursor) -> Option<i32> {
    cursor.number(dates::en::MONTHS)
}

fn weekday(cursor: &mut Cursor) -> Option<Weekday> {
    day::weekday(cursor.number(dates::en::WEEKDAYS)?)
}

fn day_number(cursor: &mut Cursor) -> Option<i32> {
    cursor.attempt(|cursor| {
        let day = ordinal(cursor).or_else(|| number::small(cursor))?;
        let is_time = cursor.goes_on(":") || cursor.sees(dates::en::AFTER_NO_DAY);
        ((1..=31).contains(&day) && !is_time).then_some(day)
    })
}

/// The year that follows a day or a month: ", 2027", "of next year", "'27".
fn year(cursor: &mut Cursor, clock: Clock) -> Option<i32> {
    cursor.attempt(|cursor| {
        let is_joined = cursor.take_joint("-|/");
        cursor.take(",|.");
        cursor.take("of|in|of the year|in the year");
        if let Some(steps) = step(cursor) {
            return cursor.need("year").map(|()| clock.year() + steps as i32);
        }
        if (cursor.take("'") || is_joined)
            && let Some(short) = cursor.digits(2..=2)
        {
            return Some(day::full_year(short, clock));
        }
        let year = cursor.digits(4..=4).or_else(|| spelt_year(cursor))?;
        let is_amount = unit::is_next(*cursor) || cursor.sees("am|pm");
        ((1000..2200).contains(&year) && !is_amount).then_some(year)
    })
}

/// "March 4", "the 4th of March, 2027", "2027 March 4", "next March 4".
fn dated(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let steps = step(cursor);
    let leading_year = cursor.digits(4..=4).filter(|year| (1000..2200).contains(year));
    if leading_year.is_some() {
        cursor.take(",|-|/");
    }
    let (month, day) = if let Some(month) = month(cursor) {
        cursor.take(".|-|/");
        cursor.take("the");
        let day = day_number(cursor)?;
        // "May 5 people join?"
        (!unit::is_next(*cursor)).then_some((month, day))?
    } else {
        cursor.take("the");
        let day = day_number(cursor)?;
        cursor.take("of|day of|-|/|.");
        let is_verb = cursor.sees(dates::en::NOT_MONTHS);
        (month(cursor).filter(|_| !is_verb)?, day)
    };
    let year = leading_year.or_else(|| year(cursor, clock));
    Some(stepped(clock, steps, year, |year| date(year, month, day)).into())
}

fn holiday(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let steps = step(cursor);
    let holiday = cursor.key(dates::en::HOLIDAYS)?;
    cursor.take("day");
    Some(stepped(clock, steps, year(cursor, clock), |year| holiday_date(holiday, year)).into())
}

/// A yearly day after "this", "next" or "last".
fn stepped(
    clock: Clock,
    steps: Option<i64>,
    year: Option<i32>,
    in_year: impl Fn(i32) -> Option<Date>,
) -> Option<Date> {
    match steps {
        None => clock.yearly(year, in_year),
        Some(0) => in_year(year.unwrap_or(clock.year())),
        Some(steps) => {
            Clock { anchor: add_days(clock.today(), steps)?, is_past: steps < 0, ..clock }
                .yearly(year, in_year)
        }
    }
}

/// "next week", "the week after next", in weeks from this one.
fn period_steps(cursor: &mut Cursor) -> Option<(Period, i64)> {
    cursor.attempt(|cursor| {
        if let Some(steps) = step(cursor) {
            return Some((period(cursor)?, steps));
        }
        cursor.take("the");
        let period = period(cursor)?;
        let steps = cursor.pick(&[("after next", 2), ("before last", -2)]);
        Some((period, steps.or((period == Period::Weekend).then_some(0))?))
    })
}

/// "Friday", "next Friday", "Friday of next week", "next week on Friday".
fn by_weekday(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let week = |cursor: &mut Cursor| {
        period_steps(cursor).filter(|(period, _)| matches!(period, Period::Week | Period::Weekend))
    };
    let today = clock.today();
    if let Some((_, weeks)) = cursor.attempt(week) {
        cursor.take("on|,|'s");
        return Some(in_week(today, weeks, weekday(cursor)?).into());
    }
    let start = *cursor;
    let steps = step(cursor);
    let weekday = weekday(cursor)?;
    if start.sees(dates::en::UNSURE_WEEKDAYS) && !start.follows(dates::en::BEFORE_WEEKDAY) {
        return None;
    }
    let weeks = cursor.attempt(|cursor| {
        cursor.take("of|in|,");
        week(cursor).map(|(_, weeks)| weeks)
    });
    let weeks = weeks.or_else(|| cursor.pick(&[("after next", 2), ("before last", -2)]));
    let weeks = weeks.or_else(|| {
        cursor.attempt(|cursor| {
            let has_lead = cursor.take("in");
            let length = day::whole_days(cursor).filter(|length| length.unit() == unit::WEEK)?;
            let sign: i64 = cursor.number(dates::DIRECTIONS).or(has_lead.then_some(1))?;
            Some(sign * i64::from(length.total(unit::WEEK)?.within(0..=999)?))
        })
    });
    let is_nearest = start.sees(dates::en::NEAREST_STEPS);
    Some(match (weeks, steps) {
        (Some(weeks), _) => in_week(today, weeks, weekday).into(),
        (None, Some(steps)) if is_nearest => today.nth_weekday(steps as i32, weekday).ok().into(),
        (None, Some(0)) if clock.is_past => in_week(today, 0, weekday).into(),
        (None, Some(0) | None) => clock.weekly(weekday),
        (None, Some(steps)) => in_week(today, steps, weekday).into(),
    })
}

/// "Friday, March 15", "Monday the 24th", "tomorrow, March 15", "March 15, Friday".
fn weekday_and_date(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let start = *cursor;
    let relative = cursor.longest(&[&named, &by_weekday], clock);
    let mut first = start;
    let leading = weekday(&mut first);
    if relative.is_none() && leading.is_some() {
        *cursor = first;
    }
    let is_plain = cursor.at == first.at;
    if cursor.at > start.at {
        cursor.take(",|.|(");
    }
    let read = |cursor: &mut Cursor, clock| match cursor.at > start.at {
        true => cursor.longest(&[&dated, &day::numeric, &day::bare], clock),
        false => cursor.longest(&[&dated, &day::numeric], clock),
    };
    let mut again = *cursor;
    let day = read(cursor, clock)?;
    let is_time = cursor.sees("am|pm|a.m|p.m") || again.back(1).word() == "(" && !cursor.take(")");
    let other = read(&mut again, clock.reversed()).filter(|_| !is_time)?;
    if let Some(relative) = relative.and_then(Day::date).filter(|_| !is_plain) {
        let agrees = |day| {
            matches!(day, Day::Either(a, b) if a == relative || b == relative)
                || day.date() == Some(relative)
        };
        return Some(if agrees(day) || agrees(other) { Day::One(relative) } else { Day::Unknown });
    }
    let weekday = leading.or_else(|| {
        let has_bracket = cursor.word() == "(";
        cursor.take(",|(");
        weekday(cursor).filter(|_| !has_bracket || cursor.take(")"))
    })?;
    Some(day.on_weekday(other, weekday))
}

/// "next month", "the past 10 days", "March 2027".
fn stretch(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let start = *cursor;
    if let Some((period, steps)) = period_steps(cursor) {
        let is_reach = start.sees(dates::en::ROLLING_STEPS);
        let today = clock.today();
        let other = match period {
            Period::Week if is_reach => add_days(today, steps * 7),
            Period::Month if is_reach => day::add_months(today, steps),
            Period::Year if is_reach => day::add_months(today, steps * 12),
            _ => return Some(clock.period(period, steps)),
        };
        return Some(Day::between(today, other));
    }
    let steps = step(cursor);
    if let Some(sign) = steps.filter(|steps| *steps != 0)
        && let Some(length) = day::whole_days(cursor)
    {
        return Some(clock.reach(&length, sign));
    }
    let month = month(cursor)?;
    let is_also_a_word = start.sees(dates::en::UNSURE_MONTHS) || start.word().len() <= 3;
    let year = year(cursor, clock);
    let is_led = start.follows(dates::en::BEFORE_MONTH);
    if is_also_a_word && year.is_none() && steps.is_none() && !is_led {
        return None;
    }
    let year = year.or_else(|| {
        let steps = steps?;
        let anchor = day::add_months(clock.today().first_of_month(), steps)?;
        let year = (steps == 0).then(|| clock.year());
        let clock = Clock { anchor, is_past: steps < 0, ..clock };
        clock.yearly(year, |year| date(year, month, 1)).map(|first| first.year().into())
    });
    Some(clock.month(year, month))
}

/// "the end of the month", "the second Friday of March", "the 5th of next month".
fn within_stretch(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    cursor.take("the");
    let nth = cursor.pick(&[("end|last|last day", -1), ("start|beginning", 1)]);
    let nth = nth.or_else(|| ordinal(cursor))?;
    let is_only_last = cursor.follows("last");
    let weekday = weekday(cursor);
    cursor.take("day");
    let has_of = cursor.take("of|in");
    (has_of || (cursor.sees("next month|this month|last month") && !is_only_last)).then_some(())?;
    let present = cursor.attempt(|cursor| {
        cursor.take("the");
        period(cursor).filter(|_| !cursor.sees("after|before|of"))
    });
    let may_be_year = nth.abs() == 1 || weekday.is_some();
    let whole = present
        .map(|period| clock.period(period, 0))
        .or_else(|| cursor.attempt(|cursor| stretch(cursor, clock)))
        .or_else(|| cursor.digits(4..=4).filter(|_| may_be_year).map(Day::whole_year));
    let Some((first, last)) = whole?.bounds() else { return Some(Day::Unknown) };
    let found = match (weekday, nth) {
        (None, -1) => Some(last),
        (None, nth) if first.day() == 1 && last == first.last_of_month() => day_of(first, nth),
        (None, nth) => add_days(first, i64::from(nth) - 1),
        (Some(weekday), nth) => {
            let outside = if nth == -1 { add_days(last, 1) } else { add_days(first, -1) };
            outside.and_then(|outside| outside.nth_weekday(nth, weekday).ok())
        }
    };
    Some(found.filter(|date| *date <= last).into())
}

/// "two weeks before Christmas", "the Monday after the 5th", "a week on Friday".
fn offset(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let inner = clock.deeper()?;
    let has_lead = cursor.take("in");
    let length = day::whole_days(cursor);
    let mut on = None;
    if length.is_none() {
        (!has_lead).then_some(())?;
        cursor.take("the");
        on = weekday(cursor);
        (on.is_some() || cursor.take("day")).then_some(())?;
    }
    let is_week =
        length.as_ref().is_some_and(|length| length.unit() == unit::WEEK) && cursor.follows("week");
    let sign = cursor.pick(&[("after|from|following", 1), ("before|prior to|ahead of", -1)]);
    let sign = sign.or_else(|| (is_week && cursor.take("on")).then_some(1))?;
    let Some(base) = day::read(cursor, inner)?.0.date() else { return Some(Day::Unknown) };
    Some(Day::from(match (length, on) {
        (Some(length), _) => day::shift(base, &length, sign),
        (None, Some(weekday)) => base.nth_weekday(sign as i32, weekday).ok(),
        (None, None) => add_days(base, sign),
    }))
}

/// "March 3 to 5, 2027", "3 to 5 March".
pub fn range(cursor: &mut Cursor, clock: Clock) -> Option<[(Day, Span); 2]> {
    let start = *cursor;
    let mut from = cursor.attempt(|cursor| dated(cursor, clock)?.date());
    let first = match from {
        Some(from) => from.day().into(),
        None => {
            cursor.take("the");
            day_number(cursor).filter(|_| start.follows("from|between") || cursor.is_glued())?
        }
    };
    let first_span = cursor.since(start);
    day::range_link(cursor, start)?;
    let second = *cursor;
    cursor.take("the");
    let to = if let Some(from) = &mut from {
        let last = day_number(cursor).filter(|_| !unit::is_next(*cursor))?;
        if let Some(year) = year(cursor, clock) {
            *from = date(year, from.month().into(), first)?;
        }
        day::on_or_after(*from, last)?
    } else {
        day_number(&mut { *cursor })?;
        day(cursor, clock)?.date().filter(|to| first < to.day().into())?
    };
    let from = from.or_else(|| day_of(to, first));
    Some([(from.into(), first_span), (Day::One(to), cursor.since(second))])
}

/// "the 5th".
pub fn bare_day(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let start = *cursor;
    let has_article = cursor.take("the");
    let is_digits = cursor.is(Class::Digits);
    let is_marked = || has_article || weekday(&mut start.back(1)).is_some();
    let day = ordinal(cursor).or_else(|| {
        let day = cursor.digits(1..=2).filter(|_| is_marked())?;
        ((cursor.is_at_pause() || cursor.sees("at")) && !cursor.ahead(1).is_glued()).then_some(day)
    })?;
    // Before a noun, it counts that: "the second floor".
    let is_last = !cursor.is(Class::Word)
        || cursor.sees(dates::en::AFTER_BARE_DAY)
        || number::small(&mut { *cursor }).is_some();
    let is_led = start.follows(dates::en::BEFORE_BARE_DAY) || start.at == 0;
    let is_day = (is_marked() || (is_digits && is_led)) && is_last && (1..=31).contains(&day);
    is_day.then(|| clock.monthly(day).into())
}
