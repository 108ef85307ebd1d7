//! Days and stretches of days, and the arithmetic that all languages share.

use errand_language::lexicon::dates;
use errand_language::{Class, Cursor};
use jiff::civil::{Date, Weekday};

use super::Clock;
use crate::cursor::CursorExt;
use crate::measure::{self, Measure};
use crate::rules;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Day {
    One(Date),
    /// A weekday with no week.
    Weekly(Date),
    /// Nothing settles which is meant. Both are the same if the words contradict themselves.
    Either(Date, Date),
    /// The first day and the last.
    Stretch(Date, Date),
    /// A day that does not exist, or that cannot be worked out, such as a lunar one.
    Unknown,
}

impl From<Option<Date>> for Day {
    fn from(date: Option<Date>) -> Self {
        date.map_or(Self::Unknown, Self::One)
    }
}

impl Day {
    pub fn date(self) -> Option<Date> {
        match self {
            Self::One(date) | Self::Weekly(date) => Some(date),
            _ => None,
        }
    }

    pub fn bounds(self) -> Option<(Date, Date)> {
        match self {
            Self::Stretch(first, last) => Some((first, last)),
            _ => self.date().map(|date| (date, date)),
        }
    }

    pub fn stretch(bounds: Option<(Date, Date)>) -> Self {
        bounds.map_or(Self::Unknown, |(first, last)| Self::Stretch(first, last))
    }

    /// From one day to another, whichever is the earlier.
    pub fn between(one: Date, other: Option<Date>) -> Self {
        Self::stretch(other.map(|other| (other.min(one), other.max(one))))
    }

    pub fn whole_year(year: i32) -> Self {
        Self::stretch(date(year, 1, 1).zip(date(year, 12, 31)))
    }

    /// The same day, said together with its weekday.
    pub fn on_weekday(self, other: Self, weekday: Weekday) -> Self {
        let readings = [self, other].into_iter().flat_map(|day| match day {
            Self::Either(first, second) => [Some(first), Some(second)],
            _ => [day.date(), None],
        });
        let agreed = readings.flatten().find(|date| date.weekday() == weekday).map(Self::One);
        agreed.unwrap_or(self.date().map_or(self, |date| Self::Either(date, date)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Period {
    Week,
    Weekend,
    Month,
    Quarter,
    Year,
}

/// A day, and whether its words are first of all a number.
pub fn read(cursor: &mut Cursor, clock: Clock) -> Option<(Day, bool)> {
    let mut after_bare = *cursor;
    let in_words = |cursor: &mut Cursor, clock: Clock| {
        rules::read(cursor, |rules, cursor| (rules.day)(cursor, clock))
    };
    let sure = cursor.longest(&[&numeric, &in_words, &counted], clock);
    let bare = bare(&mut after_bare, clock).filter(|_| after_bare.at > cursor.at);
    let Some(day) = bare else { return Some((sure?, false)) };
    *cursor = after_bare;
    Some((day, true))
}

pub fn bare(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let in_words = |cursor: &mut Cursor, clock: Clock| {
        rules::read(cursor, |rules, cursor| (rules.bare_day)(cursor, clock))
    };
    cursor.longest(&[&short_numeric, &in_words], clock)
}

pub fn date(year: i32, month: i32, day: i32) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

pub fn add_days(date: Date, days: i64) -> Option<Date> {
    date.checked_add(jiff::Span::new().try_days(days).ok()?).ok()
}

pub fn add_months(date: Date, months: i64) -> Option<Date> {
    date.checked_add(jiff::Span::new().try_months(months).ok()?).ok()
}

/// The day that a length of whole days lies before or after another.
pub fn shift(date: Date, length: &Measure, sign: i64) -> Option<Date> {
    let (months, seconds) =
        length.months_and_seconds().filter(|(_, seconds)| seconds % 86_400 == 0)?;
    add_days(add_months(date, sign * months)?, sign * seconds / 86_400)
}

pub fn whole_days(cursor: &mut Cursor) -> Option<Measure> {
    let is_days = |length: &Measure| length.parts.iter().all(|part| part.unit.is_days());
    cursor.attempt(|cursor| measure::duration(cursor).filter(is_days))
}

/// A two-digit year is within the next 20 or the last 80.
pub fn full_year(short: i32, clock: Clock) -> i32 {
    let latest = clock.year() + 20;
    latest - (latest - short).rem_euclid(100)
}

impl Clock<'_> {
    /// The nearest of a series of days on the side that the clock leans to. Step 0 is the anchor's own.
    pub fn nearest(self, nth: impl Fn(i32) -> Option<Date>) -> Option<Date> {
        // A 29 February can be eight years away.
        match self.is_past {
            true => (0..=8).filter_map(|step| nth(-step)).find(|date| *date <= self.anchor),
            false => (0..=8).filter_map(nth).find(|date| *date >= self.anchor),
        }
    }

    pub fn yearly(self, year: Option<i32>, in_year: impl Fn(i32) -> Option<Date>) -> Option<Date> {
        match year {
            Some(year) => in_year(year),
            None => self.nearest(|step| in_year(i32::from(self.anchor.year()) + step)),
        }
    }

    pub fn monthly(self, day: i32) -> Option<Date> {
        self.nearest(|step| day_of(add_months(self.anchor.first_of_month(), step.into())?, day))
    }

    pub fn weekly(self, weekday: Weekday) -> Day {
        let date = self.nearest(|step| in_week(self.anchor, step.into(), weekday));
        date.map_or(Day::Unknown, Day::Weekly)
    }

    /// A month by its number. The one that we are in is the nearest on either side.
    pub fn month(self, year: Option<i32>, month: i32) -> Day {
        let clock = Self { anchor: self.anchor.first_of_month(), ..self };
        let first = clock.yearly(year, |year| date(year, month, 1));
        Day::stretch(first.map(|first| (first, first.last_of_month())))
    }

    /// The period that is some steps from the present one.
    pub fn period(self, period: Period, steps: i64) -> Day {
        let today = self.today();
        let months = |count: i64| {
            let into = i64::from(today.month() - 1) % count;
            let first = add_months(today.first_of_month(), steps * count - into)?;
            Some((first, add_months(first, count - 1)?.last_of_month()))
        };
        let until_sunday =
            |first| in_week(today, steps, first).zip(in_week(today, steps, Weekday::Sunday));
        Day::stretch(match period {
            Period::Week => until_sunday(Weekday::Monday),
            Period::Weekend => until_sunday(Weekday::Saturday),
            Period::Month => months(1),
            Period::Quarter => months(3),
            Period::Year => months(12),
        })
    }

    /// "The past 10 days", "the next two weeks".
    pub fn reach(self, length: &Measure, sign: i64) -> Day {
        Day::between(self.today(), shift(self.today(), length, sign))
    }

    pub fn reversed(self) -> Self {
        Self { is_past: !self.is_past, ..self }
    }
}

pub fn day_of(month: Date, day: i32) -> Option<Date> {
    date(month.year().into(), month.month().into(), day)
}

/// A weekday, some weeks from the week of a day. Weeks start on Monday.
pub fn in_week(date: Date, weeks: i64, weekday: Weekday) -> Option<Date> {
    let days = weekday.to_monday_zero_offset() - date.weekday().to_monday_zero_offset();
    add_days(date, weeks * 7 + i64::from(days))
}

/// Monday is 1.
pub fn weekday(number: i8) -> Option<Weekday> {
    Weekday::from_monday_one_offset(number).ok()
}

/// The first day with this number that is not before a date.
pub fn on_or_after(date: Date, day: i32) -> Option<Date> {
    day_of(add_months(date.first_of_month(), (day < date.day().into()).into())?, day)
}

/// Steps over the link of a range whose first end is at `start`.
pub fn range_link(cursor: &mut Cursor, start: Cursor) -> Option<()> {
    let is_between = start.follows(dates::BETWEEN);
    (cursor.take(dates::RANGE_LINKS) || (is_between && cursor.take(dates::AND))).then_some(())
}

/// "in two weeks", "3 days ago", 五天后.
fn counted(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let has_lead = cursor.take(dates::BEFORE_LENGTH);
    let is_year = cursor.is(Class::Digits) && cursor.word().len() == 4;
    let length = whole_days(cursor).filter(|_| !is_year && !cursor.follows(dates::DATE_MARKS))?;
    let sign = cursor.number(dates::DIRECTIONS).or(has_lead.then_some(1))?;
    cursor.take(dates::AFTER_DIRECTION);
    Some(shift(clock.today(), &length, sign).into())
}

fn either(first: Option<Date>, second: Option<Date>) -> Option<Day> {
    match (first, second) {
        (Some(first), Some(second)) if first != second => Some(Day::Either(first, second)),
        _ => first.or(second).map(Day::One),
    }
}

/// "2027-03-04", "4.3.2027", "3/4/27".
pub fn numeric(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let is_year_first = cursor.word().len() == 4;
    let first = cursor.digits(1..=4)?;
    let separator = cursor.word();
    cursor.need("-|/|.|\\")?;
    let second = cursor.digits(1..=2)?;
    cursor.need(separator)?;
    let length = cursor.word().len();
    let third = cursor.digits(1..=4).filter(|_| !cursor.goes_on(separator))?;
    if is_year_first {
        return (length <= 2 && first >= 1000).then(|| date(first, second, third).into());
    }
    // With a short year, dots are those of a version.
    let year = match length {
        4 => third,
        2 if separator != "." && cursor.back(1).is_glued() => full_year(third, clock),
        _ => return None,
    };
    let found = either(date(year, first, second), date(year, second, first));
    found.or((length == 4 && first <= 31).then_some(Day::Unknown))
}

/// "3/4", "7.6", "20270304".
fn short_numeric(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    if let Some(all) = cursor.digits(8..=8) {
        let date = date(all / 10_000, all / 100 % 100, all % 100)?;
        return (1900..2200).contains(&date.year()).then_some(Day::One(date));
    }
    let is_chinese = cursor.back(1).is(Class::Han);
    let first = cursor.digits(1..=2)?;
    let separator = cursor.word();
    cursor.take_joint("/|.|-").then_some(())?;
    let second = cursor.digits(1..=2).filter(|_| !cursor.goes_on(separator))?;
    let on = |month, day| clock.yearly(None, |year| date(year, month, day));
    // Chinese always puts the month first.
    let is_month_first = cursor.take(dates::AFTER_DAY_NUMBER) || is_chinese;
    either(on(first, second), on(second, first).filter(|_| !is_month_first))
}
