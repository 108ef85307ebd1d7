//! Values that have many spellings: units, amounts, currencies, weekdays and time zones.

use errand_language::lexicon::{dates, units};
use errand_language::{Cursor, Tokens};
use serde_json::Value;

use crate::cursor::CursorExt;
use crate::measure::{self, Measure};
use crate::scan::Stated;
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
        let Stated::Measure(said) = &found.stated else { continue };
        for (choice, name) in names(slot).filter(|_| said.unit().dimension() != Dimension::Money) {
            if is_amount(name, said) {
                all.push(Offer::new(found.span.clone(), choice.clone(), Fit::Meant));
            } else if slot.is_source_unit() && unit::named(name) == Some(said.unit()) {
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

/// "EUR" for "€" or "euros". The currency of an amount is not the one that it is converted to.
pub fn currencies(slot: &Slot, slots: &[Slot], sentence: &Sentence) -> Vec<Offer> {
    let is_pair = slots.iter().filter(|other| other.is_currency()).count() > 1;
    let mut all = Vec::new();
    let mut cursor = sentence.tokens.cursor();
    while !cursor.is_done() {
        let start = cursor;
        let named = unit::read(&mut cursor)
            .map(|unit| unit::pick(&mut { start }, units::OTHER_MEANINGS).unwrap_or(unit));
        cursor.at = cursor.at.max(start.at + 1);
        let Some(unit) = named.filter(|unit| unit.is_main_currency()) else { continue };
        let span = cursor.since(start);
        let amount = sentence
            .found
            .iter()
            .find(|found| found.stated.unit().is_some() && contains(&found.span, &span));
        // 块 and 元 are parts of many words.
        let is_alone = amount.is_none() && span.len() <= 3 && !start.word().is_ascii();
        if is_alone || (is_pair && amount.is_some() && slot.side() == Some(Side::To)) {
            continue;
        }
        for (value, fit) in codes(slot, unit) {
            let mut offer = Offer::new(span.clone(), value, fit);
            // In "$20 dollars", either word says it all.
            if let Some(Stated::Measure(measure)) = amount.map(|found| &found.stated) {
                let part = &measure.parts[0];
                offer.applied = vec![
                    part.span.start..part.amount_span.start,
                    part.amount_span.end..part.span.end,
                ];
                offer.fit =
                    if unit.likeliest() == part.unit.likeliest() || !part.unit.is_main_currency() {
                        fit
                    } else {
                        Fit::Ambiguous
                    };
            }
            all.push(offer);
        }
    }
    all
}

fn codes(slot: &Slot, unit: Unit) -> Vec<(Value, Fit)> {
    let among = |unit: Unit| -> Vec<Value> {
        if slot.takes.contains(&Takes::Text) {
            let is_lower = slot.is_described("lowercase|lower case")
                || slot
                    .default
                    .as_ref()
                    .and_then(Value::as_str)
                    .is_some_and(|code| code.starts_with(char::is_lowercase));
            return unit
                .currencies()
                .map(|code| if is_lower { code.into() } else { code.to_uppercase().into() })
                .collect();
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
                Some((
                    weekday(cursor).filter(|_| cursor.take(dates::RANGE_LINKS))?,
                    weekday(cursor)?,
                ))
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
    let zones = sentence.found.iter().filter_map(|found| match &found.stated {
        Stated::Moment(tenses) => tenses.coming.zone.as_ref().filter(|zone| !zone.span.is_empty()),
        _ => None,
    });
    let offer = |zone: &crate::zone::Zone| {
        let name = Value::from(zone.time_zone.iana_name()?);
        (slot.takes.contains(&Takes::Text) || slot.choices().contains(&name))
            .then(|| Offer::new(zone.span.clone(), name, Fit::Meant))
    };
    zones.filter_map(offer).collect()
}
