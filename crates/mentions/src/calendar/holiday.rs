//! Days by their names. Where countries differ, a name has its date in the United States.

use jiff::civil::{Date, Weekday};

use super::day::{Day, add_days, date};
use super::{Clock, english};
use errand_language::Cursor;

#[derive(Clone, Copy)]
enum Rule {
    /// The month and the day.
    Fixed(i32, i32),
    /// A weekday of a month, counted from its start or its end, and days after that.
    Nth(i32, i8, Weekday, i64),
    /// Days after Western Easter.
    Easter(i64),
    /// It follows the moon or the sun's terms.
    Unknown,
}

use Rule::*;

const ENGLISH: &[(&str, Rule)] = &[
    ("new year|new year's|new years", Fixed(1, 1)),
    ("new year's eve|new years eve|new year eve", Fixed(12, 31)),
    (
        "mlk day|martin luther king day|martin luther king jr. day|martin luther king jr day",
        Nth(1, 3, Weekday::Monday, 0),
    ),
    ("groundhog day", Fixed(2, 2)),
    ("valentine's|valentines|valentine day|st valentine's", Fixed(2, 14)),
    ("presidents day|presidents'day|president's day", Nth(2, 3, Weekday::Monday, 0)),
    ("women's day|womens day|international women's day", Fixed(3, 8)),
    ("st patrick's|st. patrick's|saint patrick's|st patricks|st patrick day", Fixed(3, 17)),
    ("april fools|april fool's|april fools'", Fixed(4, 1)),
    ("earth day", Fixed(4, 22)),
    ("mardi gras|shrove tuesday", Easter(-47)),
    ("ash wednesday", Easter(-46)),
    ("palm sunday", Easter(-7)),
    ("maundy thursday", Easter(-3)),
    ("good friday", Easter(-2)),
    ("easter|easter sunday", Easter(0)),
    ("easter monday", Easter(1)),
    ("pentecost|whit sunday", Easter(49)),
    ("may day|international workers'day|international workers day", Fixed(5, 1)),
    ("cinco de mayo", Fixed(5, 5)),
    ("mother's day|mothers day|mothers'day", Nth(5, 2, Weekday::Sunday, 0)),
    ("memorial day", Nth(5, -1, Weekday::Monday, 0)),
    ("father's day|fathers day|fathers'day", Nth(6, 3, Weekday::Sunday, 0)),
    ("juneteenth", Fixed(6, 19)),
    ("canada day", Fixed(7, 1)),
    ("independence day", Fixed(7, 4)),
    ("bastille day", Fixed(7, 14)),
    ("labor day", Nth(9, 1, Weekday::Monday, 0)),
    ("columbus day", Nth(10, 2, Weekday::Monday, 0)),
    ("halloween", Fixed(10, 31)),
    ("all saints day|all saints'day", Fixed(11, 1)),
    ("veterans day|veteran's day|remembrance day|singles day", Fixed(11, 11)),
    ("thanksgiving", Nth(11, 4, Weekday::Thursday, 0)),
    ("black friday", Nth(11, 4, Weekday::Thursday, 1)),
    ("cyber monday", Nth(11, 4, Weekday::Thursday, 4)),
    ("christmas eve|xmas eve", Fixed(12, 24)),
    ("christmas|xmas", Fixed(12, 25)),
    ("boxing day", Fixed(12, 26)),
    (
        "chinese new year|lunar new year|spring festival|mid autumn festival|diwali|ramadan|eid|hanukkah|passover|orthodox easter",
        Unknown,
    ),
];

const CHINESE: &[(&str, Rule)] = &[
    ("元旦|元旦节", Fixed(1, 1)),
    ("情人节", Fixed(2, 14)),
    ("妇女节|三八节|三八妇女节", Fixed(3, 8)),
    ("植树节", Fixed(3, 12)),
    ("愚人节", Fixed(4, 1)),
    ("复活节", Easter(0)),
    ("劳动节|五一|五一节|五一劳动节", Fixed(5, 1)),
    ("青年节|五四青年节", Fixed(5, 4)),
    ("母亲节", Nth(5, 2, Weekday::Sunday, 0)),
    ("儿童节|六一儿童节", Fixed(6, 1)),
    ("父亲节", Nth(6, 3, Weekday::Sunday, 0)),
    ("建军节", Fixed(8, 1)),
    ("教师节", Fixed(9, 10)),
    ("国庆|国庆节|十一国庆节", Fixed(10, 1)),
    ("双十一|光棍节", Fixed(11, 11)),
    ("感恩节", Nth(11, 4, Weekday::Thursday, 0)),
    ("平安夜", Fixed(12, 24)),
    ("圣诞节|圣诞", Fixed(12, 25)),
    ("春节|除夕|元宵节|清明|清明节|端午|端午节|七夕|中秋|中秋节|重阳节|腊八|冬至", Unknown),
];

impl Rule {
    fn in_year(self, year: i32) -> Option<Date> {
        match self {
            Fixed(month, day) => date(year, month, day),
            Nth(month, nth, weekday, days) => {
                add_days(date(year, month, 1)?.nth_weekday_of_month(nth, weekday).ok()?, days)
            }
            Easter(days) => add_days(easter(year)?, days),
            Unknown => None,
        }
    }
}

/// The Sunday after the Gregorian calendar's first full moon of spring.
fn easter(year: i32) -> Option<Date> {
    let golden = year % 19;
    let century = year / 100;
    let moon = (century - century / 4 - (8 * century + 13) / 25 + 19 * golden + 15) % 30;
    let moon = moon - i32::from(moon == 29 || (moon == 28 && golden > 10));
    add_days(date(year, 3, 21)?, moon.into())?.nth_weekday(1, Weekday::Sunday).ok()
}

pub fn english(cursor: &mut Cursor, clock: Clock) -> Option<Day> {
    let steps = cursor.pick(english::STEPS);
    let rule = cursor.pick(ENGLISH)?;
    cursor.take("day");
    let year = english::year(cursor, clock);
    Some(english::stepped(clock, steps, year, |year| rule.in_year(year)).into())
}

pub fn chinese(cursor: &mut Cursor, clock: Clock, year: Option<i32>) -> Option<Day> {
    let rule = cursor.pick(CHINESE)?;
    cursor.take("那天|当天");
    Some(clock.yearly(year, |year| rule.in_year(year)).into())
}
