//! `find_date`, `count_days` and `convert_time`. Their params are a person's words, which code reads.

use std::str::FromStr;
use std::sync::Arc;

use errand_command::Tool;
use errand_mentions::{Form, Sentence};
use errand_text::{excerpt, tr};
use jiff::civil::Date;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::json;

use super::clock;
use crate::ending::Stop;

/// What the whole of some words would give a param of this name and format.
fn read<T: FromStr>(words: &str, name: &str, format: &str, now: &ZonedDateTime) -> Option<T> {
    let schema = json!({"properties": {name: {"type": "string", "format": format}}});
    let form = Form::new(&Arc::new(Tool::new("read", "", schema)));
    form.read_whole(0, &Sentence::read(words, now))?.as_str()?.parse().ok()
}

/// A param named `since` takes the last such day, and any other the coming one.
fn day(words: &str, name: &str, now: &ZonedDateTime) -> Result<Date, Stop> {
    if words.trim().is_empty() {
        return Ok(now.date());
    }
    read(words, name, "date", now).ok_or_else(|| {
        let words = excerpt(words, 60);
        Stop::tool_error(tr!(
            "`{words}` is not one day of the Gregorian calendar; write it as 2027-03-04 or as \"10 days after Friday\"",
            "`{words}` 不是公历中确定的一天；请写成 2027-03-04 或“十天后”"
        ))
    })
}

pub(super) fn find(now: &ZonedDateTime, words: &str) -> Result<String, Stop> {
    let date = day(words, "date", now)?;
    Ok(format!("{} {date}", clock::weekday(date)))
}

pub(super) fn count(now: &ZonedDateTime, since: &str, until: &str) -> Result<String, Stop> {
    // With both ends named, the first is in the year that leads up to the second.
    let last = day(until, "date", now)?;
    let coming = day(since, "date", now)?;
    let first = if coming <= last { coming } else { day(since, "since", now)? };
    let days = last.duration_since(first).as_hours() / 24;
    let unit = if days.abs() == 1 { "day" } else { "days" };
    Ok(tr!("{days} {unit} ({first} to {last})", "{days} 天（{first} 至 {last}）"))
}

pub(super) fn convert(
    now: &ZonedDateTime,
    words: &str,
    from: &str,
    to: &str,
) -> Result<String, Stop> {
    let there = clock::at(now, from)?;
    let instant: Timestamp = read(words, "when", "date-time", &there).ok_or_else(|| {
        let words = excerpt(words, 60);
        Stop::tool_error(tr!(
            "`{words}` is not one time; write it as 15:00 or as \"Friday at 3 pm\"",
            "`{words}` 不是确定的时刻；请写成 15:00 或“周五下午三点”"
        ))
    })?;
    let source = ZonedDateTime::new(instant, there.time_zone().clone());
    let target = source.with_time_zone(clock::at(now, to)?.time_zone().clone());
    Ok(format!("{} = {}", clock::written(&source), clock::written(&target)))
}
