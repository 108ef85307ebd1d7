//! Times of day, and the half of the day that one without it means.

use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime};
use jiff::tz::Offset;

use super::Clock;
use super::day::add_days;
use crate::number::{self, chinese, english};
use crate::unit;
use errand_language::{Class, Cursor};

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

#[derive(Clone, Copy, Debug)]
pub struct Time {
    /// 24 and above are in the night that follows the day.
    hour: i32,
    /// Negative in "ten to five".
    seconds: i32,
    /// Nothing has said which half of the day it is in.
    is_open: bool,
    /// The words are first of all a number.
    pub is_bare: bool,
}

impl Time {
    fn new(hour: i32, seconds: i32) -> Self {
        Self { hour, seconds, is_open: (1..=12).contains(&hour), is_bare: false }
    }

    pub fn exact(time: civil::Time) -> Self {
        let seconds = i32::from(time.minute()) * 60 + i32::from(time.second());
        Self { is_open: false, ..Self::new(time.hour().into(), seconds) }
    }

    pub fn is_open(self) -> bool {
        self.is_open
    }

    /// The start of a range, in the half of the day that its end makes likely: "from 11 to 1 pm".
    pub fn before(self, end: Self) -> Self {
        if !self.is_open || end.is_open {
            return self;
        }
        let later = self.hour % 12 + 12;
        let is_later = later * HOUR + self.seconds < end.hour * HOUR + end.seconds;
        Self {
            hour: if is_later { later } else { self.hour },
            is_open: false,
            is_bare: false,
            ..self
        }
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
        let now = clock.now.datetime();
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
    use PartOfDay::*;
    // "Good morning" is a greeting, and a "night light" a thing.
    let is_alone = cursor.sees("morning|afternoon|evening|night");
    let is_greeting = cursor.follows("good") || cursor.sees("早上好|下午好|晚上好|中午好");
    if is_greeting || (is_alone && cursor.ahead(1).sees("light|lights|mode|stand|scene|routine")) {
        return None;
    }
    cursor
        .pick(&[
            ("morning|early morning|早上|早晨|上午|清晨|凌晨|一早|清早", (Morning, None)),
            ("中午|正午|午间", (Noon, None)),
            ("afternoon|late afternoon|下午|午后|傍晚|黄昏", (Afternoon, None)),
            ("evening|night|晚上|晚间|夜里|夜间|夜晚|深夜|半夜|午夜", (Evening, None)),
            ("this morning|今早|今晨", (Morning, Some(0))),
            ("this afternoon", (Afternoon, Some(0))),
            ("this evening|tonight|tonite|今晚|今夜|今晚上", (Evening, Some(0))),
            ("明早|明晨", (Morning, Some(1))),
            ("明晚|明晚上", (Evening, Some(1))),
            ("last night|昨晚|昨夜|昨晚上", (Evening, Some(-1))),
        ])
        .or_else(|| {
            // 早八点, 晚7点.
            let mut hour = cursor.ahead(1);
            (number::small(&mut hour).is_some() && hour.sees("点|时|:")).then_some(())?;
            cursor.pick(&[("早", (Morning, None)), ("晚", (Evening, None))])
        })
}

pub fn read(cursor: &mut Cursor) -> Option<Time> {
    if cursor.is(Class::Han) {
        return cursor.attempt(|cursor| in_chinese(cursor, ()));
    }
    cursor.longest(&[&in_chinese, &relative_to_hour, &|cursor, ()| in_english(cursor)], ())
}

/// The hours that "am" or "pm" adds.
fn meridiem(cursor: &mut Cursor) -> Option<i32> {
    cursor.attempt(|cursor| {
        if cursor.is_glued()
            && cursor.back(1).is(Class::Digits)
            && !cursor.ahead(1).sees(".m|m")
            && matches!(cursor.typed(), "a" | "p")
            && !cursor.ahead(1).is(Class::Digits)
        {
            return cursor.pick(&[("a", 0), ("p", 12)]);
        }
        cursor.take_joint(".");
        cursor.pick(&[("am|a.m|a.m.|a m", 0), ("pm|p.m|p.m.|p m", 12)])
    })
}

/// Spoken minutes: "thirty", "oh five".
fn spoken_minutes(cursor: &mut Cursor) -> Option<i32> {
    cursor.skip_hyphen();
    let has_zero = cursor.take("oh|o|zero");
    cursor.skip_hyphen();
    english::below_hundred(cursor).filter(|minutes| has_zero == (*minutes < 10) && *minutes < 60)
}

fn sixtieths(cursor: &mut Cursor, separator: &str) -> Option<i32> {
    cursor.attempt(|cursor| {
        (cursor.take_joint(separator) || (separator == ":" && cursor.take(":"))).then_some(())?;
        cursor.digits(2..=2).filter(|count| *count < 60)
    })
}

/// "19:30", "7.30 pm", "seven thirty", "noon".
fn in_english(cursor: &mut Cursor) -> Option<Time> {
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
        let hour = cursor.digits(1..=2).or_else(|| english::below_hundred(cursor))?;
        if let Some(minutes) = sixtieths(cursor, ":") {
            is_bare = false;
            let seconds = sixtieths(cursor, ":");
            if seconds.is_some() {
                cursor.attempt(|cursor| cursor.take_joint(".").then(|| cursor.digits(1..=9))?);
            }
            let time = Time::new(hour, minutes * 60 + seconds.unwrap_or(0));
            Time { is_open: time.is_open && seconds.is_none() && !start.follows("t"), ..time }
        } else {
            let spaced = |cursor: &mut Cursor| {
                let minutes = cursor.digits(2..=2).filter(|minutes| *minutes < 60)?;
                (cursor.is_at_pause()
                    || meridiem(&mut { *cursor }).is_some()
                    || cursor.sees("in the"))
                .then_some(minutes)
            };
            let minutes = sixtieths(cursor, ".")
                .or_else(|| cursor.attempt(spoken_minutes))
                .or_else(|| cursor.attempt(spaced));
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
    let mut after = *cursor;
    let goes_on = after.take_joint(".|,|/|:") && after.is(Class::Digits);
    let is_amount = goes_on
        || unit::read(&mut { *cursor }).is_some()
        || (cursor.is_glued() && cursor.is(Class::Word));
    let is_year = start.word().len() == 4
        && (1900..2100).contains(&(time.hour * 100 + time.seconds / 60))
        && !start.follows("at");
    let is_in_day = time.hour < 24 || (time.hour == 24 && time.seconds == 0);
    (is_in_day && !(is_bare && (is_amount || is_year))).then_some(Time { is_bare, ..time })
}

/// "half past seven", "a quarter to 8", "ten minutes after noon".
fn relative_to_hour(cursor: &mut Cursor, (): ()) -> Option<Time> {
    let start = *cursor;
    let named = cursor.pick(&[("half", 30), ("quarter|a quarter", 15), ("three quarters", 45)]);
    let minutes =
        named.or_else(|| number::small(cursor)).filter(|minutes| (1..60).contains(minutes))?;
    let is_marked = cursor.take("minutes|minute|mins|min") || named.is_some();
    cursor.skip_hyphen();
    let is_past = cursor.sees("past");
    let sign = cursor.pick(&[("past|after", 1), ("to|till|til|before", -1)])?;
    cursor.skip_hyphen();
    let hour = in_english(cursor).filter(|hour| hour.seconds == 0)?;
    // "From 10 to 5" is a range, and "add 5 minutes to 3 timers" neither.
    let is_usual = minutes % 5 == 0
        && minutes < 30
        && (start.at == 0 || start.follows("at|for|is|s|around|by"));
    let is_last = !hour.is_bare
        || !cursor.is(Class::Word)
        || cursor.sees("in|on|at|this|tomorrow|tonight|today|please");
    let is_bare = !is_past && !is_marked && hour.is_bare;
    (is_past || ((is_marked || is_usual) && is_last)).then_some(Time {
        seconds: sign * minutes * 60,
        is_bare,
        ..hour
    })
}

/// 三点半, 16时40分50秒, 九点一刻, 差五分八点, 八点差十分.
fn in_chinese(cursor: &mut Cursor, (): ()) -> Option<Time> {
    let start = *cursor;
    let short_of =
        |cursor: &mut Cursor| cursor.need("差").and_then(|()| chinese_minutes(cursor, true));
    let leading = cursor.attempt(short_of);
    let hour = number::small(cursor).filter(|hour| *hour <= 24)?;
    let is_formal = cursor.word() == "时";
    (!cursor.sees("时间|时候|时区|时速|点点|点儿")).then_some(())?;
    cursor.need("点|时|点钟")?;
    let is_plain = cursor.at == start.at + 2;
    let short = leading.or_else(|| cursor.attempt(short_of));
    let minutes = short.map(|minutes| -minutes).or_else(|| {
        cursor.attempt(|cursor| {
            let has_lead = cursor.take("过");
            cursor
                .pick(&[("半|半钟", 30), ("整|正", 0)])
                .or_else(|| chinese_minutes(cursor, has_lead))
        })
    });
    let seconds = cursor.attempt(|cursor| {
        let seconds = number::small(cursor).filter(|seconds| *seconds < 60)?;
        cursor.need("秒").map(|()| seconds)
    });
    // 亮一点 is "a little brighter".
    let is_little = start.word() == "一" && is_plain && minutes.is_none();
    if is_little && !start.follows("午|晨|上|夜|晚|天|到|在|日|号") && !cursor.sees("的闹钟")
    {
        return None;
    }
    let time = Time::new(hour, minutes.unwrap_or(0) * 60 + seconds.unwrap_or(0));
    let is_padded = start.word().starts_with('0');
    Some(Time { is_open: time.is_open && !is_formal && !is_padded, ..time })
}

/// One digit with no 分 is a decimal, unless a word before it has said otherwise.
fn chinese_minutes(cursor: &mut Cursor, is_led: bool) -> Option<i32> {
    let is_padded = cursor.word().len() == 2
        || (cursor.sees("零|〇")
            && chinese::digit(cursor.ahead(1).word()).is_some()
            && cursor.take("零|〇"));
    let count = number::small(cursor).filter(|count| *count < 60)?;
    if cursor.take("刻|刻钟") {
        return (count < 4).then_some(count * 15);
    }
    (cursor.take("分|分钟") || (is_led || is_padded || count >= 10) && !cursor.sees("个|人|位|秒"))
        .then_some(count)
}

/// The zone after a time: "Z", "+02:00", "UTC+8", "EST".
pub fn offset(cursor: &mut Cursor) -> Option<Offset> {
    let is_after_seconds =
        cursor.is_glued() && cursor.back(2).word() == ":" && cursor.back(4).word() == ":";
    let is_iso = cursor.is_glued() && cursor.back(1).is(Class::Digits);
    cursor.take(",|(");
    let zones = [
        ("utc|gmt", 0),
        ("cet", 1),
        ("cest", 2),
        ("jst|kst", 9),
        ("edt", -4),
        ("est|cdt", -5),
        ("mdt", -6),
        ("mst|pdt", -7),
        ("pst", -8),
    ];
    let base = cursor.pick(&zones).or_else(|| (is_iso && cursor.take("z")).then_some(0));
    let added = cursor.attempt(|cursor| {
        (base == Some(0) || is_after_seconds || (is_iso && cursor.word() == "+")).then_some(())?;
        let sign = cursor.pick(&[("+", 1), ("-", -1)])?;
        let both = cursor.digits(4..=4).map(|both| both / 100 * 60 + both % 100);
        let minutes = both
            .or_else(|| Some(cursor.digits(1..=2)? * 60 + sixtieths(cursor, ":").unwrap_or(0)))?;
        (minutes <= 14 * 60 && !cursor.sees(":")).then_some(sign * minutes * 60)
    });
    Offset::from_seconds(added.or(base.map(|hours| hours * HOUR))?).ok()
}
