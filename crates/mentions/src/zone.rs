//! Time zones by their names, their offsets and the places that are in them.

use std::collections::HashMap;
use std::sync::LazyLock;

use errand_language::lexicon::zones;
use errand_language::{Class, Cursor, Tokens, fold};
use jiff::ZonedDateTime;
use jiff::tz::{Offset, TimeZone};

use crate::Span;
use crate::cursor::CursorExt;

/// No place has more tokens.
const MAX_TOKENS: usize = 4;

#[derive(Clone, Debug)]
pub struct Zone {
    pub time_zone: TimeZone,
    /// It is empty for an offset that is part of a timestamp.
    pub span: Span,
    /// It names summer or winter time: "EST".
    abbreviation: Option<String>,
}

impl Zone {
    /// Whether it was called by the name of the other season, as in "3 pm EST" in July.
    pub fn is_out_of_season(&self, time: &ZonedDateTime) -> bool {
        let info = self.time_zone.to_offset_info(time.timestamp());
        self.abbreviation
            .as_ref()
            .is_some_and(|said| !said.eq_ignore_ascii_case(info.abbreviation()))
    }
}

/// The zone of a place, an offset or an IANA name, from the system's time zone database.
pub fn time_zone(name: &str) -> Option<TimeZone> {
    static BY_CITY: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
        let mut names: Vec<String> =
            jiff::tz::db().available().map(|name| name.to_string()).collect();
        names.sort_by(|left, right| right.cmp(left));
        let keys = |name: &str| [name, name.rsplit('/').next().unwrap_or(name)].map(plain);
        names.iter().flat_map(|name| keys(name).map(|key| (key, name.clone()))).collect()
    });
    fn plain(name: &str) -> String {
        fold(name).replace('_', " ")
    }
    let name = plain(name);
    let tokens = Tokens::new(&name);
    let mut cursor = tokens.cursor();
    cursor.take(zones::UTC);
    if let Some(offset) = offset(&mut cursor).filter(|_| cursor.is_done()) {
        return Some(TimeZone::fixed(offset));
    }
    let listed = [zones::PLACES, zones::REGIONS, zones::SEASONAL].into_iter().find_map(|table| {
        let mut cursor = tokens.cursor();
        cursor.key(table).filter(|_| cursor.is_done())
    });
    TimeZone::get(listed.or_else(|| BY_CITY.get(&name).map(String::as_str))?).ok()
}

/// "UTC+8", "EST", "Pacific time", "Europe/Paris", 北京时间.
pub fn read(cursor: &mut Cursor, local: &TimeZone) -> Option<Zone> {
    cursor.attempt(|cursor| {
        let has_bracket = cursor.take("(");
        let start = *cursor;
        let mut abbreviation = None;
        let time_zone = if cursor.take(zones::UTC) {
            cursor.attempt(offset).map_or(TimeZone::UTC, TimeZone::fixed)
        } else if cursor.take(zones::LOCAL) {
            local.clone()
        } else if let Some(name) = cursor.key(zones::SEASONAL) {
            abbreviation = Some(start.word().to_owned());
            TimeZone::get(name).ok()?
        } else {
            cursor.longest(&[&of_place, &of_region, &of_iana_name], ())?
        };
        cursor.take(zones::TIME);
        let span = cursor.since(start);
        (!has_bracket || cursor.take(")")).then_some(Zone { time_zone, span, abbreviation })
    })
}

fn of_place(cursor: &mut Cursor, (): ()) -> Option<TimeZone> {
    let count = (1..=MAX_TOKENS).find(|count| cursor.ahead(*count).sees(zones::TIME))?;
    time_zone(&cursor.phrase(count))
}

/// "Central" is no zone in "Central Park".
fn of_region(cursor: &mut Cursor, (): ()) -> Option<TimeZone> {
    let name = cursor.key(zones::REGIONS)?;
    let is_last =
        !cursor.is(Class::Word) || cursor.is_at_pause() || cursor.sees(zones::AFTER_REGION);
    is_last.then(|| TimeZone::get(name).ok())?
}

fn of_iana_name(cursor: &mut Cursor, (): ()) -> Option<TimeZone> {
    (cursor.is(Class::Word) && cursor.ahead(1).word() == "/").then_some(())?;
    let mut name = cursor.advance().to_owned();
    while name.len() < 40 && cursor.take_joint("/|_|-") {
        name = name + cursor.back(1).word() + cursor.advance();
    }
    time_zone(&name)
}

/// What ends a timestamp: "Z" or "+02:00".
pub fn of_timestamp(cursor: &mut Cursor) -> Option<Zone> {
    (cursor.is_glued() && cursor.back(1).is(Class::Digits)).then_some(())?;
    // In "9:00-10:00", the second time is no offset.
    let has_seconds = cursor.back(2).word() == ":" && cursor.back(4).word() == ":";
    let time_zone = match cursor.take("z") {
        true => TimeZone::UTC,
        false => TimeZone::fixed((has_seconds || cursor.word() == "+").then(|| offset(cursor))??),
    };
    Some(Zone { time_zone, span: cursor.passed()..cursor.passed(), abbreviation: None })
}

fn offset(cursor: &mut Cursor) -> Option<Offset> {
    let sign = cursor.pick(&[("+", 1), ("-", -1)])?;
    let minutes = match cursor.digits(4..=4) {
        Some(both) => both / 100 * 60 + both % 100,
        None => {
            let hours = cursor.digits(1..=2)?;
            hours * 60 + if cursor.take_joint(":") { cursor.digits(2..=2)? } else { 0 }
        }
    };
    (minutes <= 14 * 60 && !cursor.sees(":"))
        .then(|| Offset::from_seconds(sign * minutes * 60).ok())?
}
