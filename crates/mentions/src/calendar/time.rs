//! Times of day, and the half of the day that one without it means.

use errand_language::lexicon::dates;
use errand_language::{Class, Cursor};
use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime};

use super::Clock;
use super::day::add_days;
use crate::cursor::CursorExt;
use crate::rules;

const HOUR: i32 = 3600;
/// The hours in which a time with no half of the day is looked for.
const WAKING: std::ops::Range<i8> = 6..22;
/// A time this near is meant at any hour.
const SOON: SignedDuration = SignedDuration::from_hours(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartOfDay {
    Morning,
    Noon,
    Afternoon,
    Evening,
}

impl PartOfDay {
    /// By its key in a lexicon.
    pub fn named(key: &str) -> Self {
        match key {
            "morning" => Self::Morning,
            "noon" => Self::Noon,
            "afternoon" => Self::Afternoon,
            _ => Self::Evening,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Time {
    /// 24 and above are in the night that follows the day.
    pub hour: i32,
    /// Negative in "ten to five".
    pub seconds: i32,
    /// Nothing has said which half of the day it is in.
    pub is_open: bool,
    /// The words are first of all a number.
    pub is_bare: bool,
}

impl Time {
    pub fn new(hour: i32, seconds: i32) -> Self {
        Self { hour, seconds, is_open: (1..=12).contains(&hour), is_bare: false }
    }

    pub fn exact(time: civil::Time) -> Self {
        let seconds = i32::from(time.minute()) * 60 + i32::from(time.second());
        Self { is_open: false, ..Self::new(time.hour().into(), seconds) }
    }

    /// The start of a range, in the half of the day that its end makes likely: "from 11 to 1 pm".
    pub fn before(self, end: Self) -> Self {
        if !self.is_open || end.is_open {
            return self;
        }
        let later = self.hour % 12 + 12;
        let is_later = later * HOUR + self.seconds < end.hour * HOUR + end.seconds;
        let hour = if is_later { later } else { self.hour };
        Self { hour, is_open: false, is_bare: false, ..self }
    }

    /// The end of a range, as the first such time after its start.
    pub fn after(self, start: Self) -> Self {
        if start.is_open {
            return self;
        }
        let step = if self.is_open { 12 } else { 24 };
        let is_after = |hour: &i32| hour * HOUR + self.seconds > start.hour * HOUR + start.seconds;
        let hour = (0..4).map(|steps| self.hour % step + steps * step).find(is_after);
        Self { hour: hour.unwrap_or(self.hour), is_open: false, is_bare: false, ..self }
    }

    /// The time in a part of the day. There is none if they contradict each other.
    pub fn within(self, part: Option<PartOfDay>) -> Option<Self> {
        let Some(part) = part else { return Some(self) };
        let hour = match (part, self.hour) {
            (PartOfDay::Morning, 12) if self.is_open => 0,
            (PartOfDay::Morning, 13..=23) => return None,
            (PartOfDay::Noon, 1..=3) | (PartOfDay::Afternoon, 1..=11) => self.hour + 12,
            (PartOfDay::Evening, 0..=4) => self.hour + 24,
            (PartOfDay::Evening, 5..=12) => self.hour + 12,
            _ => self.hour,
        };
        Some(Self { hour, is_open: false, ..self })
    }

    /// This time on a day, or with none the next such time, or the last.
    pub fn nearest(self, date: Option<Date>, clock: Clock) -> Option<DateTime> {
        let now = clock.now;
        let at = |date: Date, hour: i32| {
            let length = SignedDuration::from_secs((hour * HOUR + self.seconds).into());
            date.to_datetime(civil::Time::midnight()).checked_add(length).ok()
        };
        // On another day, 7 to 11 are in the morning and the rest after noon.
        let usual = if self.is_open && self.hour < 7 { self.hour + 12 } else { self.hour };
        if let Some(date) = date.filter(|date| !self.is_open || *date != now.date()) {
            return at(date, usual);
        }
        let hours =
            if self.is_open { [self.hour % 12, self.hour % 12 + 12] } else { [self.hour; 2] };
        let days = if date.is_some() { 0..=0 } else { -2..=1 };
        let all = days.flat_map(|days| hours.map(|hour| at(add_days(now.date(), days)?, hour)));
        let mut sensible = all.flatten().filter(|time| {
            !self.is_open
                || WAKING.contains(&time.hour())
                || time.duration_since(now).abs() <= SOON
                || (time.hour() >= WAKING.end && date.is_some())
        });
        let found = match clock.is_past {
            true => sensible.rfind(|time| *time <= now),
            false => sensible.find(|time| *time >= now),
        };
        found.or_else(|| at(date?, usual))
    }
}

/// A part of the day, and the day that its word names, in days from today.
pub fn part_of_day(cursor: &mut Cursor) -> Option<(PartOfDay, Option<i64>)> {
    let start = *cursor;
    let key = cursor.key(dates::PARTS).or_else(|| {
        let key = cursor.key(dates::SHORT_PARTS)?;
        read(&mut { *cursor }).filter(|time| !time.is_bare).map(|_| key)
    })?;
    let is_other = start.follows(dates::GREETINGS)
        || start.sees(dates::NOT_PARTS)
        || (start.is(Class::Word) && start.ahead(1).sees(dates::AFTER_NO_PART));
    let (name, days) = key.split_once(' ').unwrap_or((key, ""));
    (!is_other).then(|| (PartOfDay::named(name), days.parse().ok()))
}

pub fn read(cursor: &mut Cursor) -> Option<Time> {
    rules::read(cursor, |rules, cursor| (rules.time)(cursor))
}
