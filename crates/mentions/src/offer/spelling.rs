//! Values that have many spellings: units, amounts, durations, currencies, weekdays and time zones.

use errand_language::lexicon::{dates, params, units};
use errand_language::{Cursor, Tokens};
use serde_json::Value;

use crate::cursor::CursorExt;
use crate::measure::{self, Measure, Part};
use crate::scan::Found;
use crate::unit::{self, Dimension, Unit};
use crate::{Fit, Offer, Sentence, Side, Slot, Takes, contains};

/// A longer enum is a list of names.
const MAX_CHOICES: usize = 32;

fn names(slot: &Slot) -> impl Iterator<Item = (&Value, &str)> {
    slot.choices().iter().filter_map(|choice| Some((choice, choice.as_str()?)))
}

/// "1 hour" for "sixty mins", and "lb" for "pounds".
pub fn units(slot: &Slot, sentence: &Sentence) -> Vec<Offer> {
    let measures = sentence.found.iter().filter(|found| !found.is_second && !found.is_weak);
    let mut all = Vec::new();
    for found in measures.filter(|_| slot.choices().len() <= MAX_CHOICES) {
        let Some(said) = found.stated.measure() else { continue };
        for (choice, name) in names(slot).filter(|_| said.unit().dimension() != Dimension::Money) {
            if is_amount(name, said) {
                all.push(Offer::new(found.span.clone(), choice.clone(), Fit::Meant));
            } else if slot.is_source_unit && unit::named(name) == Some(said.unit()) {
                all.push(Offer::new(said.parts[0].unit_span.clone(), choice.clone(), Fit::Meant));
            }
        }
    }
    all
}

fn is_amount(name: &str, said: &Measure) -> bool {
    let tokens = Tokens::new(name);
    let mut cursor = tokens.cursor();
    let own = measure::read(&mut cursor).filter(|_| cursor.is_done());
    own.and_then(|own| own.total(said.unit()))
        .is_some_and(|own| Some(own) == said.total(said.unit()))
}

/// "PT1H30M" for "an hour and a half".
pub fn iso_durations(sentence: &Sentence) -> impl Iterator<Item = Offer> {
    sentence.found.iter().filter_map(|found| {
        let length = found.stated.measure().filter(|measure| measure.is_duration())?;
        Some(Offer::new(found.span.clone(), iso_duration(length)?, Fit::Meant))
    })
}

fn iso_duration(measure: &Measure) -> Option<String> {
    let (months, seconds) = measure.months_and_seconds()?;
    let days = if measure.unit().is_days() { seconds / 86_400 } else { 0 };
    let seconds = seconds - days * 86_400;
    // RFC 3339 allows no gap between the first unit and the last.
    let written = |counts: [i64; 3], letters: [char; 3]| {
        let first = counts.iter().position(|count| *count > 0).unwrap_or(3);
        let last = counts.iter().rposition(|count| *count > 0).unwrap_or(0);
        (first..=last).map(|at| format!("{}{}", counts[at], letters[at])).collect::<String>()
    };
    let date = written([months / 12, months % 12, days], ['Y', 'M', 'D']);
    let time = written([seconds / 3600, seconds / 60 % 60, seconds % 60], ['H', 'M', 'S']);
    Some(match (date.is_empty(), time.is_empty()) {
        (true, true) => "PT0S".to_owned(),
        (_, true) => format!("P{date}"),
        _ => format!("P{date}T{time}"),
    })
}

/// "EUR" for "€" or "euros". The currency of an amount is not the one that it is converted to.
pub fn currencies(slot: &Slot, slots: &[Slot], sentence: &Sentence) -> Vec<Offer> {
    let is_pair = slots.iter().filter(|other| other.is_currency).count() > 1;
    let mut all = Vec::new();
    let mut cursor = sentence.tokens.cursor();
    while !cursor.is_done() {
        let start = cursor;
        let named = unit::read(&mut cursor)
            .map(|unit| unit::pick(&mut { start }, units::OTHER_MEANINGS).unwrap_or(unit));
        cursor.at = cursor.at.max(start.at + 1);
        let Some(unit) = named.filter(|unit| unit.is_main_currency()) else { continue };
        let span = cursor.since(start);
        let mut outer = sentence.found.iter().filter(|found| contains(&found.span, &span));
        let amount = outer.find_map(|found| found.stated.measure());
        // 块 and 元 are parts of many words.
        let is_alone = amount.is_none() && span.len() <= 3 && !start.word().is_ascii();
        if is_alone || (is_pair && amount.is_some() && slot.side() == Some(Side::To)) {
            continue;
        }
        for (value, fit) in codes(slot, unit) {
            let mut offer = Offer::new(span.clone(), value, fit);
            // In "$20 dollars", either word says it all.
            if let Some(Part { span: whole, amount_span, unit: own, .. }) =
                amount.map(|all| &all.parts[0])
            {
                offer.applied = vec![whole.start..amount_span.start, amount_span.end..whole.end];
                if own.is_main_currency() && unit.likeliest() != own.likeliest() {
                    offer.fit = Fit::Ambiguous;
                }
            }
            all.push(offer);
        }
    }
    all
}

fn codes(slot: &Slot, unit: Unit) -> Vec<(Value, Fit)> {
    let among = |unit: Unit| -> Vec<Value> {
        if slot.takes.contains(&Takes::Text) {
            let default = slot.default.as_ref().and_then(Value::as_str).unwrap_or_default();
            let is_lower =
                default.starts_with(char::is_lowercase) || slot.is_described(params::LOWER_CASE);
            let cased =
                |code: &str| if is_lower { code.into() } else { code.to_uppercase().into() };
            return unit.currencies().map(cased).collect();
        }
        let is_it = |name: &str| unit.currencies().any(|code| code.eq_ignore_ascii_case(name));
        names(slot).filter(|(_, name)| is_it(name)).map(|(choice, _)| choice.clone()).collect()
    };
    let all =
        Some(among(unit.likeliest())).filter(|all| !all.is_empty()).unwrap_or_else(|| among(unit));
    let fit = if all.len() == 1 { Fit::Meant } else { Fit::Ambiguous };
    all.into_iter().map(|code| (code, fit)).collect()
}

/// For an enum of weekdays: "mon" for "Monday", and in an array each day of "Monday to Friday" or "weekends".
pub fn weekdays(slot: &Slot, sentence: &Sentence) -> Vec<Offer> {
    if !(5..=7).contains(&slot.choices().len()) {
        return Vec::new();
    }
    let weekday = |cursor: &mut Cursor| cursor.number::<u8>(dates::WEEKDAYS);
    let days: Option<Vec<(u8, &Value)>> = names(slot)
        .map(|(choice, name)| Some((weekday(&mut Tokens::new(name).cursor())?, choice)))
        .collect();
    let mut all = Vec::new();
    let mut cursor = sentence.tokens.cursor();
    while let Some(days) = days.as_ref().filter(|_| !cursor.is_done()) {
        let start = cursor;
        let range = cursor.attempt(|cursor| {
            slot.is_repeated.then_some(())?;
            let set = cursor.number::<u8>(dates::WEEKDAY_SETS).map(|both| (both / 10, both % 10));
            set.or_else(|| {
                weekday(cursor).filter(|_| cursor.take(dates::RANGE_LINKS)).zip(weekday(cursor))
            })
        });
        let Some((first, last)) = range.or_else(|| weekday(&mut cursor).map(|day| (day, day)))
        else {
            cursor.at += 1;
            continue;
        };
        let steps = |day: u8| (day + 7 - first) % 7;
        let offer = |(_, choice): &(u8, &Value)| {
            Offer::new(cursor.since(start), (*choice).clone(), Fit::Meant)
                .among(cursor.since(start), usize::from(steps(last)) + 1)
        };
        all.extend(days.iter().filter(|(day, _)| steps(*day) <= steps(last)).map(offer));
    }
    all
}

/// The IANA name of the zone that a time was said in.
pub fn zones(slot: &Slot, sentence: &Sentence) -> Vec<Offer> {
    let offer = |found: &Found| {
        let zone =
            found.stated.tenses()?.coming.zone.as_ref().filter(|zone| !zone.span.is_empty())?;
        let name = Value::from(zone.time_zone.iana_name()?);
        (slot.is_zone() && (slot.takes.contains(&Takes::Text) || slot.choices().contains(&name)))
            .then(|| Offer::new(zone.span.clone(), name, Fit::Meant))
    };
    sentence.found.iter().filter_map(offer).collect()
}
