//! Days and times, read against a clock.

pub mod day;
mod holiday;
mod range;
mod time;

use errand_language::lexicon::dates;
use errand_language::{Class, Cursor};
use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, ZonedDateTime};

pub use day::Day;
pub use holiday::holiday_date;
pub use range::range;
pub use time::{PartOfDay, Time};

use crate::cursor::CursorExt;
use crate::zone::{self, Zone};
use crate::{Kind, Span, measure, overlap};

/// What words are read against.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    pub instant: &'a ZonedDateTime,
    /// What a clock shows in the zone of the words.
    pub now: DateTime,
    /// The day near which one with no year or week is looked for. It is today, except in a range.
    pub anchor: Date,
    /// Such a day is the last one, and not the coming one.
    pub is_past: bool,
    /// How many expressions this one lies within: "the day after the day after …".
    pub depth: u8,
}

impl<'a> Clock<'a> {
    pub fn new(now: &'a ZonedDateTime, is_past: bool) -> Self {
        Self { instant: now, now: now.datetime(), anchor: now.date(), is_past, depth: 0 }
    }

    pub fn today(self) -> Date {
        self.now.date()
    }

    pub fn year(self) -> i32 {
        self.now.year().into()
    }

    pub fn deeper(self) -> Option<Self> {
        (self.depth < 2).then_some(Self { depth: self.depth + 1, ..self })
    }
}

/// A day, a time of day, or both.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    pub day: Option<(Day, Span)>,
    time: Option<(Time, Span)>,
    pub part: Option<(PartOfDay, Span)>,
    pub zone: Option<Zone>,
    /// The words are first of all a number: "3/4", "the 5th", "for 7".
    pub is_bare: bool,
}

impl Moment {
    pub fn read(cursor: &mut Cursor, clock: Clock) -> Option<Self> {
        cursor.longest(&[&from_now, &pieces], clock)
    }

    pub fn day_span(&self) -> Option<Span> {
        self.day.as_ref().map(|(_, span)| span.clone())
    }

    pub fn kind(&self) -> Kind {
        match (&self.day, &self.time) {
            (Some(_), Some(_)) => Kind::DateTime,
            (Some((_, span)), None) if self.part.as_ref().is_none_or(|part| part.1 != *span) => {
                Kind::Date
            }
            _ => Kind::Time,
        }
    }

    pub fn has_time(&self) -> bool {
        self.time.is_some()
    }

    /// It names a part of the day, and no time in it.
    pub fn is_rough(&self) -> bool {
        self.time.is_none() && self.part.is_some()
    }

    /// The words of the time with those of the part of the day, less any that name the day.
    pub fn time_span(&self) -> Option<Span> {
        let (_, time) = self.time.as_ref()?;
        let Some((_, part)) = &self.part else { return Some(time.clone()) };
        let both = time.start.min(part.start)..time.end.max(part.end);
        let has_day = self.day_span().is_some_and(|day| overlap(&day, &both));
        Some(if has_day { time.clone() } else { both })
    }

    /// Keeps the mention, and takes away its value.
    pub fn make_unknown(&mut self) {
        match &mut self.day {
            Some((day, _)) => *day = Day::Unknown,
            None => self.time = None,
        }
    }

    /// The time on a given day, or else the nearest such time. `hint` is the half of the day that the
    /// rest of the sentence suggests.
    pub fn on(
        &self,
        date: Option<Date>,
        clock: Clock,
        hint: Option<PartOfDay>,
    ) -> Option<DateTime> {
        let (time, _) = self.time.as_ref()?;
        let part = self.part.as_ref().map(|(part, _)| *part);
        let time = time.within(part.or(hint.filter(|_| time.is_open)))?;
        let found = time.nearest(date, clock)?;
        // "Friday at 9", said at noon on a Friday, is a week away.
        let is_weekly = matches!(self.day, Some((Day::Weekly(_), _)));
        if is_weekly && !clock.is_past && found < clock.now {
            return day::add_days(found.date(), 7).map(|date| date.to_datetime(found.time()));
        }
        Some(found)
    }
}

/// "in 20 minutes", "two hours ago", 半小时后, "now".
fn from_now(cursor: &mut Cursor, clock: Clock) -> Option<Moment> {
    let start = *cursor;
    let seconds = if cursor.take(dates::NOW) {
        Some(0)
    } else {
        let has_lead = cursor.take(dates::BEFORE_LENGTH);
        let length = measure::duration(cursor)?;
        (!length.parts.last()?.unit.is_days()).then_some(())?;
        let sign: i64 = cursor.number(dates::DIRECTIONS).or(has_lead.then_some(1))?;
        let whole = length.months_and_seconds().filter(|(months, _)| *months == 0);
        whole.map(|(_, seconds)| sign * seconds)
    };
    let span = cursor.since(start);
    let then = seconds.map(SignedDuration::from_secs);
    let then = then.and_then(|length| clock.instant.checked_add(length).ok());
    Some(Moment {
        day: Some((then.as_ref().map(ZonedDateTime::date).into(), span.clone())),
        time: then.map(|then| (Time::exact(then.time()), span)),
        ..Moment::default()
    })
}

/// A day, a part of the day, a time and its zone, in any order.
fn pieces(cursor: &mut Cursor, clock: Clock) -> Option<Moment> {
    let start = *cursor;
    let mut moment = Moment::default();
    let mut is_sure = false;
    for index in 0..=3 {
        // In Chinese the zone comes first, and in English it follows the time.
        if moment.zone.is_none() && (moment.has_time() || cursor.is(Class::Han)) {
            moment.zone = cursor.attempt(|cursor| {
                cursor.at += usize::from(moment.has_time() && cursor.word() == ",");
                zone::read(cursor, clock.instant.time_zone())
            });
            is_sure |= moment.zone.is_some();
        }
        let mut next = *cursor;
        if index > 0 && !next.take_joint("t") {
            (0..3).for_each(|_| _ = next.take(dates::FILLERS));
        }
        let Some(is_piece_sure) = piece(&mut next, clock, &mut moment) else { break };
        // In "a table for 4 tonight", only a slot can tell that the 4 is no time.
        let is_led_by_number = index > 0
            && !is_sure
            && moment.time.as_ref().is_some_and(|(_, span)| span.start == start.offset());
        let is_settled = start.follows(dates::AT) || cursor.sees(dates::AFTER_HOUR);
        is_sure |= is_piece_sure && (!is_led_by_number || is_settled);
        *cursor = next;
    }
    moment.is_bare = !is_sure;
    (cursor.at > start.at && (moment.zone.is_none() || moment.has_time())).then_some(moment)
}

/// Adds the next piece that the moment lacks, and says whether its words can only be of the calendar.
fn piece(cursor: &mut Cursor, clock: Clock, moment: &mut Moment) -> Option<bool> {
    let start = *cursor;
    let is_first = moment.day.is_none() && moment.time.is_none() && moment.part.is_none();
    let mut after_day = start;
    let day = moment.day.is_none().then(|| day::read(&mut after_day, clock)).flatten();
    // A day that is only a number does not follow a time, unless it is "on" it.
    let is_on = || start.follows(dates::BEFORE_DAY_NUMBER) || start.sees(dates::ARTICLE);
    let day = day.filter(|(_, is_bare)| !is_bare || is_first || is_on());
    let mut after_time = start;
    let time = moment.time.is_none().then(|| time::read(&mut after_time)).flatten();
    let time = time.filter(|time| {
        let is_led = start.follows(dates::BEFORE_HOUR)
            || (is_first && (start.at == 0 || start.follows(dates::BEFORE_FIRST_HOUR)));
        let is_in_part = moment.part.is_some() && !start.follows(",");
        let is_followed =
            after_time.sees(dates::AFTER_HOUR) || after_time.sees(dates::DAYS_AFTER_HOUR);
        let is_spelt_out = after_time.at > start.at + 1 && start.is(Class::Word);
        !time.is_bare || is_led || is_in_part || is_spelt_out || (is_first && is_followed)
    });
    let mut after_part = start;
    let part = moment.part.is_none().then(|| time::part_of_day(&mut after_part)).flatten();
    let part = part.filter(|(_, days)| days.is_none() || moment.day.is_none());
    let ends =
        [day.map(|_| after_day.at), time.map(|_| after_time.at), part.map(|_| after_part.at)];
    let end = ends.into_iter().flatten().max()?;
    cursor.at = end;
    let span = cursor.since(start);
    // "At 7.30" is a time, and "7.30" alone may be a day.
    let prefers_time = ends[1] == Some(end) && (day.is_none_or(|(_, is_bare)| is_bare));
    if let Some(time) = time.filter(|_| prefers_time) {
        moment.time = Some((time, span));
        moment.zone = cursor.attempt(zone::of_timestamp).or(moment.zone.take());
        Some(!time.is_bare)
    } else if let Some((day, is_bare)) = day.filter(|_| ends[0] == Some(end)) {
        moment.day = Some((day, span));
        Some(!is_bare)
    } else {
        let (part, days) = part?;
        if let Some(days) = days {
            moment.day = Some((day::add_days(clock.today(), days).into(), span.clone()));
        }
        moment.part = Some((part, span));
        Some(true)
    }
}
