//! Days by their names. Where countries differ, a name has its date in the United States.

use jiff::civil::{Date, Weekday};

use super::day::{add_days, date, weekday};

/// The date of a holiday, by its key in `dates.txt`.
pub fn holiday_date(key: &str, year: i32) -> Option<Date> {
    let (rule, numbers) = key.split_once(' ')?;
    let numbers: Vec<i8> = numbers.split(' ').filter_map(|one| one.parse().ok()).collect();
    match (rule, &numbers[..]) {
        ("date", &[month, day]) => date(year, month.into(), day.into()),
        ("easter", &[days]) => add_days(easter(year)?, days.into()),
        ("weekday", &[month, nth, day, days]) => {
            let first = date(year, month.into(), 1)?;
            add_days(first.nth_weekday_of_month(nth, weekday(day)?).ok()?, days.into())
        }
        _ => None,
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
