//! Days, and stretches of days.

use errand_language::lexicon::dates;
use errand_language::{Class, Cursor};
use jiff::civil::Weekday;

use super::numbers::{below_hundred, digit_run};
use crate::calendar::day::{self, Day, Period, add_days, date, day_of, in_week};
use crate::calendar::{Clock, holiday_date};
use crate::cursor::CursorExt;
use crate::{Span, number, unit};

pub fn day(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let mut day = cursor.longest(&[&named, &dated, &by_week, &reach, &lunar], clock)?;
    if let Some(weekday) = cursor.attempt(|cursor| {
        let has_bracket = cursor.take("(");
        cursor.take(",");
        cursor.need(dates::zh::WEEK)?;
        weekday(cursor).filter(|_| !has_bracket || cursor.take(")"))
    }) {
        day = day.on_weekday(day, weekday);
    }
    Some(cursor.attempt(|cursor| offset(cursor, day)).unwrap_or(day))
}

/// What counts from a day: 的前一天, 之后三天, 的三天后.
fn offset(cursor: &mut Cursor, from: Day) -> Option<Day> {
    cursor.take("的");
    let signs = [("后|之后|以后|往后|过后", 1), ("前|之前|以前|往前", -1)];
    let leading = cursor.pick(&signs);
    cursor.take("的");
    cursor.take("第");
    let length = day::whole_days(cursor)?;
    let sign = leading.or_else(|| cursor.pick(&signs))?;
    Some(from.date().and_then(|from| day::shift(from, &length, sign)).into())
}

fn named(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let start = *cursor;
    let days = cursor.number(dates::zh::NAMED_DAYS)?;
    // In 以后天气 and 目前天气, the characters belong to other words.
    let is_split = start.sees("后天气|前天气")
        || (start.sees("后|前") && start.follows(dates::zh::BEFORE_NO_DAY));
    (!is_split).then(|| add_days(clock.today(), days).into())
}

fn weekday(cursor: &mut Cursor) -> Option<Weekday> {
    let is_count = cursor.sees(dates::zh::NOT_WEEKDAYS);
    let index = cursor.number(dates::zh::AFTER_WEEK);
    day::weekday(index.filter(|_| !is_count)?)
}

fn steps(cursor: &mut Cursor) -> Option<i64> {
    // The 下 of 一下 and the 上 of 晚上 step nowhere.
    let is_split = match cursor.word() {
        "下" => cursor.follows("一") && !cursor.back(1).follows("周|期|拜"),
        "上" => cursor.follows("早|晚|马|加"),
        _ => false,
    };
    let steps = (!is_split).then(|| cursor.number(dates::zh::STEPS))??;
    cursor.take("个");
    Some(steps)
}

/// 周五, 下下周二, 这个周末, 上季度.
fn by_week(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let steps = steps(cursor);
    if cursor.take("季度") {
        return Some(clock.period(Period::Quarter, steps?));
    }
    cursor.need(dates::zh::WEEK)?;
    if cursor.take("末") {
        return Some(clock.period(Period::Weekend, steps.unwrap_or(0)));
    }
    let weekday = cursor.attempt(|cursor| {
        cursor.take("的周|的星期|的礼拜|周|星期|礼拜");
        weekday(cursor)
    });
    Some(match (steps, weekday) {
        (Some(steps), Some(weekday)) => in_week(clock.today(), steps, weekday).into(),
        (None, Some(weekday)) => clock.weekly(weekday),
        (steps, None) => clock.period(Period::Week, steps?),
    })
}

/// 过去十天, 未来两周.
fn reach(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let sign = cursor.pick(&[("过去|最近|近", -1), ("未来|接下来|今后", 1)])?;
    cursor.take("的");
    day::whole_days(cursor).map(|length| clock.reach(&length, sign))
}

/// A year, or `Some(None)` for one of a reign, which is not worked out.
fn year(cursor: &mut Cursor, clock: Clock) -> Option<Option<i32>> {
    if let Some(steps) = cursor.number::<i32>(dates::zh::NAMED_YEARS) {
        return Some(Some(clock.year() + steps));
    }
    cursor.attempt(|cursor| {
        let start = *cursor;
        let digits = digit_run(cursor, 4);
        if !cursor.take("年") {
            *cursor = start;
            let said = number::unsigned(cursor)?.value.within(1..=2200)?;
            return cursor.need("年").map(|()| (said >= 1000).then_some(said));
        }
        let said = digits.parse().ok()?;
        Some(match digits.len() {
            4 => Some(said),
            2 if !start.follows("国") => Some(day::full_year(said, clock)),
            _ => None,
        })
    })
}

/// 2027年3月4日, 三月四号, 下个月底, 明年国庆节, 五月的第二个星期天.
fn dated(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let start = *cursor;
    cursor.take("公历|阳历|公元");
    let said_year = year(cursor, clock);
    let year = said_year.flatten();
    let after_year = *cursor;
    if said_year.is_some() {
        cursor.take("的");
    }
    let found = cursor
        .longest(&[&holiday, &in_month, &|cursor, (clock, _)| lunar(cursor, clock)], (clock, year));
    if let Some(found) = found {
        return Some(if said_year == Some(None) { Day::Unknown } else { found });
    }
    *cursor = after_year;
    if cursor.take("底|末|年底|年末") && (year.is_some() || start.sees("年")) {
        return Some(date(year.unwrap_or(clock.year()), 12, 31).into());
    }
    // Two digits alone are a length of time.
    let is_year = start.is(Class::Han)
        && cursor.at != start.at + 3
        && below_hundred(&mut { start }).is_none_or(|_| cursor.at == start.at + 5)
        || start.word().len() == 4;
    year.filter(|_| is_year).map(Day::whole_year)
}

fn holiday(cursor: &mut Cursor, (clock, year): (Clock, Option<i32>)) -> Option<Day> {
    let holiday = cursor.key(dates::zh::HOLIDAYS)?;
    cursor.take("那天|当天");
    Some(clock.yearly(year, |year| holiday_date(holiday, year)).into())
}

fn in_month(cursor: &mut Cursor, (clock, year): (Clock, Option<i32>)) -> Option<Day> {
    let steps = steps(cursor);
    let said = || number::small(cursor).or_else(|| cursor.pick(&[("元", 1)]));
    let number = steps.is_none().then(said).flatten();
    let is_named = number.is_some() || steps.is_some();
    cursor.need("月|月份")?;
    let month = match number {
        Some(month) => clock.month(year, month),
        None => clock.period(Period::Month, steps.unwrap_or(0)),
    };
    let Some((first, last)) = month.bounds() else { return number.map(|_| Day::Unknown) };
    let inside = cursor.attempt(|cursor| {
        cursor.take("的");
        if cursor.take("底|末|最后一天") {
            return Some(Day::One(last));
        }
        if cursor.take("初") {
            // 五月初五 is lunar, and 五月初 is no one day.
            number::small(cursor);
            return Some(Day::Unknown);
        }
        if let Some(nth) = cursor.pick(&[("最后一", -1)]).or_else(|| {
            cursor.attempt(|cursor| cursor.need("第").and_then(|()| number::small(cursor)))
        }) {
            if cursor.take("天") {
                return Some(day_of(first, nth).into());
            }
            cursor.take("个");
            cursor.need(dates::zh::WEEK)?;
            let found = weekday(cursor)
                .and_then(|weekday| first.nth_weekday_of_month(nth as i8, weekday).ok());
            return Some(found.into());
        }
        let day = day_number(cursor)?;
        let is_marked = cursor.take("日|号");
        let is_other = cursor.sees(dates::zh::AFTER_NO_DAY_NUMBER);
        let is_day = is_marked || (!is_other && !cursor.back(1).follows("的") && is_named);
        is_day.then(|| match number {
            Some(month) => clock.yearly(year, |year| date(year, month, day)).into(),
            None => day_of(first, day).into(),
        })
    });
    inside.or(is_named.then_some(month))
}

fn day_number(cursor: &mut Cursor) -> Option<i32> {
    number::small(cursor).filter(|day| *day > 0)
}

/// A day of the lunar calendar, which is a mention with no value.
fn lunar(cursor: &mut Cursor, _: Clock) -> Option<Day> {
    cursor.need(dates::zh::LUNAR)?;
    for _ in 0..12 {
        let has_word = cursor.take(dates::zh::LUNAR) || cursor.take("年|月|初|日|号|的");
        if !has_word && number::unsigned(cursor).is_none() {
            break;
        }
    }
    Some(Day::Unknown)
}

/// 4月3到5日, 四月三号至五号.
pub fn range(cursor: &mut Cursor, clock: Clock) -> Option<[(Day, Span); 2]> {
    let start = *cursor;
    let from = dated(cursor, clock)?.date()?;
    let first = (Day::One(from), cursor.since(start));
    day::range_link(cursor, start)?;
    let second = *cursor;
    let last = day_number(cursor).filter(|_| cursor.take("号|日") || !unit::is_next(*cursor))?;
    Some([first, (day::on_or_after(from, last).into(), cursor.since(second))])
}

/// 五号, which is also "number five".
pub fn bare_day(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let day = day_number(cursor).filter(|day| *day <= 31)?;
    cursor.need("号|日").map(|()| clock.monthly(day).into())
}
