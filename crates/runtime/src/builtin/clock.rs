//! `current_time`: the date and time, here or in a named place.

use errand_language::lexicon::builtins::{AFTER_PLACE, CITY, NO_PLACE};
use errand_language::{fold, is_among};
use errand_mentions::time_zone;
use errand_text::{Language, excerpt, language, tr};
use jiff::ZonedDateTime;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::without_endings;
use crate::ending::Stop;

fn zone(name: &str) -> Option<TimeZone> {
    // A model may add a country, or guess the region: "Lisbon, Portugal", "Asia/Beijing".
    let city =
        name.split(',').next().and_then(|place| place.rsplit('/').next()).unwrap_or(name).trim();
    [name, city, without_endings(city, CITY)].into_iter().find_map(time_zone)
}

/// The same instant in a named place.
pub(super) fn at(now: &ZonedDateTime, place: &str) -> Result<ZonedDateTime, Stop> {
    let folded = fold(place.trim());
    let name = without_endings(&folded, AFTER_PLACE);
    let unknown = || {
        let place = excerpt(place, 60);
        Stop::tool_error(tr!(
            "no time zone is known for `{place}`; name a large city, or a zone such as Europe/Lisbon",
            "不知道 `{place}` 的时区；请给出大城市的名称，或 Asia/Shanghai 这样的时区名"
        ))
    };
    if name.is_empty() || is_among(name, NO_PLACE) {
        return Ok(now.clone());
    }
    Ok(now.with_time_zone(zone(name).ok_or_else(unknown)?))
}

pub(super) fn weekday(date: Date) -> String {
    let chinese = ["一", "二", "三", "四", "五", "六", "日"];
    match language() {
        Language::English => date.strftime("%A").to_string(),
        Language::Chinese => {
            format!("星期{}", chinese[date.weekday().to_monday_zero_offset() as usize])
        }
    }
}

pub(super) fn written(time: &ZonedDateTime) -> String {
    let zone = time.time_zone().iana_name().map(|name| format!(" ({name})")).unwrap_or_default();
    format!("{} {}{zone}", weekday(time.date()), time.strftime("%Y-%m-%d %H:%M:%S %:z"))
}
