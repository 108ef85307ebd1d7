//! Times of day.

use errand_language::lexicon::dates;
use errand_language::{Class, Cursor};

use super::numbers::below_hundred;
use crate::calendar::Time;
use crate::cursor::CursorExt;
use crate::{number, unit};

pub fn time(cursor: &mut Cursor) -> Option<Time> {
    cursor.longest(&[&relative_to_hour, &|cursor, ()| on_clock(cursor)], ())
}

/// The hours that "am" or "pm" adds.
fn meridiem(cursor: &mut Cursor) -> Option<i32> {
    cursor.attempt(|cursor| {
        let is_letter = matches!(cursor.typed(), "a" | "p") && cursor.is_glued();
        let goes_on = || cursor.ahead(1).sees(".m|m") || cursor.ahead(1).is(Class::Digits);
        if is_letter && cursor.back(1).is(Class::Digits) && !goes_on() {
            return cursor.pick(&[("a", 0), ("p", 12)]);
        }
        cursor.take_joint(".");
        cursor.pick(&[("am|a.m|a.m.|a m", 0), ("pm|p.m|p.m.|p m", 12)])
    })
}

/// Spoken minutes: "thirty", "oh five".
fn spoken_minutes(cursor: &mut Cursor) -> Option<i32> {
    cursor.skip_hyphen();
    // "Ten, uh, eleven" corrects the hour.
    let step = if cursor.is_after_gap() { 15 } else { 1 };
    let has_zero = cursor.take("oh|o|zero");
    cursor.skip_hyphen();
    below_hundred(cursor)
        .filter(|minutes| has_zero == (*minutes < 10) && *minutes < 60 && minutes % step == 0)
}

/// The 30 of "7 30 pm".
fn spaced_minutes(cursor: &mut Cursor) -> Option<i32> {
    let minutes = cursor.digits(2..=2).filter(|minutes| *minutes < 60)?;
    let is_last = cursor.is_at_pause() || cursor.sees("in the");
    (is_last || meridiem(&mut { *cursor }).is_some()).then_some(minutes)
}

fn sixtieths(cursor: &mut Cursor, separator: &str) -> Option<i32> {
    cursor.attempt(|cursor| {
        (cursor.take_joint(separator) || (separator == ":" && cursor.take(":"))).then_some(())?;
        cursor.digits(2..=2).filter(|count| *count < 60)
    })
}

/// "19:30", "7.30 pm", "seven thirty", "noon".
fn on_clock(cursor: &mut Cursor) -> Option<Time> {
    let named = [("noon|midday|mid day|noontime", 12), ("midnight|mid night", 24)];
    if let Some(hour) = cursor.pick(&named) {
        return Some(Time { is_open: false, ..Time::new(hour, 0) });
    }
    let start = *cursor;
    (!(cursor.follows(":") && cursor.back(2).is(Class::Digits))).then_some(())?;
    let mut is_bare = true;
    let mut time = if let Some(both) = cursor.digits(3..=4) {
        (both % 100 < 60).then(|| Time::new(both / 100, both % 100 * 60))?
    } else {
        let hour = cursor.digits(1..=2).or_else(|| below_hundred(cursor))?;
        if let Some(minutes) = sixtieths(cursor, ":") {
            is_bare = false;
            let seconds = sixtieths(cursor, ":");
            if seconds.is_some() {
                cursor.attempt(|cursor| cursor.take_joint(".").then(|| cursor.digits(1..=9))?);
            }
            let time = Time::new(hour, minutes * 60 + seconds.unwrap_or(0));
            Time { is_open: time.is_open && seconds.is_none() && !start.follows("t"), ..time }
        } else {
            let minutes = sixtieths(cursor, ".")
                .or_else(|| cursor.attempt(spoken_minutes))
                .or_else(|| cursor.attempt(spaced_minutes));
            Time::new(hour, minutes.unwrap_or(0) * 60)
        }
    };
    time.is_open &= !start.word().starts_with('0');
    is_bare &= !cursor.take("o'clock|oclock|o clock|ish");
    if let Some(added) = cursor.attempt(|cursor| {
        meridiem(cursor).or_else(|| (time.hour == 12).then(|| cursor.pick(&named))?)
    }) {
        // "13:00 pm" says the same twice, and "13 am" nothing.
        (time.hour <= 12 || added == 12).then_some(())?;
        time = Time { hour: time.hour % 12 + added, is_open: false, ..time };
        is_bare = false;
    }
    let is_amount = cursor.goes_on(".|,|/|:")
        || unit::is_next(*cursor)
        || (cursor.is_glued() && cursor.is(Class::Word));
    let is_year = start.word().len() == 4
        && (1900..2100).contains(&(time.hour * 100 + time.seconds / 60))
        && !start.follows("at");
    let is_in_day = time.hour < 24 || (time.hour == 24 && time.seconds == 0);
    (is_in_day && !(is_bare && (is_amount || is_year))).then_some(Time { is_bare, ..time })
}

/// "half past seven", "half six", "a quarter to 8", "ten minutes after noon".
fn relative_to_hour(cursor: &mut Cursor, (): ()) -> Option<Time> {
    let start = *cursor;
    let named = cursor.pick(&[("half", 30), ("quarter|a quarter", 15), ("three quarters", 45)]);
    let minutes =
        named.or_else(|| number::small(cursor)).filter(|minutes| (1..60).contains(minutes))?;
    let is_marked = cursor.take("minutes|minute|mins|min") || named.is_some();
    cursor.skip_hyphen();
    let is_past = cursor.sees("past");
    let sign = cursor.pick(&[("past|after", 1), ("to|till|til|before", -1)]);
    // In English, "half six" is half past.
    let sign = sign.or((start.word() == "half").then_some(1))?;
    cursor.skip_hyphen();
    let hour = on_clock(cursor).filter(|hour| hour.seconds == 0)?;
    // "From 10 to 5" is a range, and "add 5 minutes to 3 timers" neither.
    let is_usual = minutes % 5 == 0
        && minutes < 30
        && (start.at == 0 || start.follows(dates::en::BEFORE_MINUTES_TO));
    let is_last =
        !hour.is_bare || !cursor.is(Class::Word) || cursor.sees(dates::en::AFTER_MINUTES_TO);
    let is_bare = !is_past && !is_marked && hour.is_bare;
    let time = Time { seconds: sign * minutes * 60, is_bare, ..hour };
    (is_past || ((is_marked || is_usual) && is_last)).then_some(time)
}
