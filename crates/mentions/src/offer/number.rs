//! Numbers for a slot, in its unit.

use serde_json::Value;

use super::Candidate;
use crate::exact::Number;
use crate::measure::Measure;
use crate::number::Numeral;
use crate::review::is_a_scale;
use crate::scan::{Found, Reading};
use crate::slot::{Amount, Percent};
use crate::unit::{self, Dimension, Unit};
use crate::{Fit, Sentence, Slot, Span, Takes};

const ABOUT_TIME: &str =
    "time|duration|period|term|length|timeout|delay|interval|horizon|span|时间|时长|期限";

pub fn offers(slot: &Slot, slots: &[Slot], sentence: &Sentence) -> Vec<Candidate> {
    let amount = &slot.amount;
    let group = siblings(slot, slots);
    let has_unit_slot =
        (amount.unit.is_none() || amount.is_unit_unsure) && slots.iter().any(Slot::is_source_unit);
    let mut all: Vec<(Span, Number, Fit)> = Vec::new();
    let is_only_number =
        slots.iter().filter(|slot| slot.takes.contains(&Takes::Number)).count() == 1;
    for found in &sentence.found {
        let span = &found.span;
        if is_only_number && is_a_scale(sentence.text(), span) {
            continue;
        }
        let values = match &found.reading {
            Reading::Number(numeral) if !numeral.is_vague && !found.is_second => {
                plain(amount, *numeral)
            }
            Reading::Measure(measure) if measure.numeral.is_vague => continue,
            Reading::Measure(measure) if measure.is_duration() && group.len() > 1 => {
                let own = shares(measure, &group)
                    .into_iter()
                    .filter(|share| Some(share.0) == amount.unit);
                all.extend(own.map(|(_, span, value)| {
                    (span, value, if found.is_weak { Fit::Possible } else { Fit::Meant })
                }));
                continue;
            }
            // Another slot takes the unit, so this one takes the amount in that unit.
            Reading::Measure(measure)
                if has_unit_slot && !found.is_second && measure.unit() != unit::PERCENT =>
            {
                let span = measure.parts[0].amount_span.clone();
                all.extend(measure.total(measure.unit()).map(|value| (span, value, Fit::Possible)));
                continue;
            }
            Reading::Measure(measure) => measured(slot, measure, found, sentence),
            _ => continue,
        };
        // "300K" is no 300,000 for a slot in kelvins.
        if found.is_second && !values.is_empty() {
            all.pop_if(|(last, ..)| last == span);
        }
        let fit = |fit: Fit| if found.is_weak { fit.max(Fit::Possible) } else { fit };
        all.extend(values.into_iter().map(|(value, meant)| (span.clone(), value, fit(meant))));
    }
    all.extend(bounds(amount, sentence));
    all.extend(super::calendar::components(slot, sentence));
    all.into_iter()
        .filter_map(|(span, value, fit)| {
            checked(slot, value, fit).map(|(value, fit)| (span, value, fit))
        })
        .collect()
}

fn checked(slot: &Slot, value: Number, fit: Fit) -> Option<(Value, Fit)> {
    if let Some(choice) =
        slot.choices().iter().find(|choice| Number::from_json(choice) == Some(value))
    {
        return Some((choice.clone(), fit));
    }
    let is_allowed = slot.takes.contains(&Takes::Number) && slot.amount.allows(value);
    Some((value.to_json()?, if is_allowed { fit } else { Fit::OutOfRange }))
}

/// A number with no unit.
fn plain(amount: &Amount, numeral: Numeral) -> Vec<(Number, Fit)> {
    let value = numeral.value;
    let is_percentage = amount.unit == Some(unit::PERCENT) || amount.maximum == Some(100.into());
    match amount.scale {
        Some(scale) if numeral.is_scaled => vec![(value / scale, Fit::Meant)],
        Some(scale) if value.float() >= scale.float() => {
            vec![(value / scale, Fit::Possible), (value, Fit::Possible)]
        }
        _ if is_percentage && amount.percent == Percent::Five && numeral.is_share => {
            vec![(value * 100.into(), Fit::Possible)]
        }
        _ => vec![(value, Fit::Possible)],
    }
}

fn measured(
    slot: &Slot,
    measure: &Measure,
    found: &Found,
    sentence: &Sentence,
) -> Vec<(Number, Fit)> {
    let amount = &slot.amount;
    let said = measure.unit();
    let Some(own) = measure.total(said) else { return Vec::new() };
    let sure = amount.unit.filter(|_| !amount.is_unit_unsure);
    if said == unit::PERCENT {
        let hundredths = own / 100.into();
        return match amount.percent {
            _ if sure.is_some_and(|unit| unit != unit::PERCENT) => Vec::new(),
            Percent::Hundredths => vec![(hundredths, Fit::Meant)],
            Percent::Five if sure.is_some() || amount.maximum == Some(100.into()) => {
                vec![(own, Fit::Meant)]
            }
            Percent::Five => vec![(own, Fit::Possible)],
            Percent::Unsaid => vec![(own, Fit::Possible), (hundredths, Fit::Possible)],
        };
    }
    // Some names mean other things to other slots: "5m" and "20 pounds".
    let is_letter_m = said == unit::METRE
        && sentence.text()[measure.parts[0].amount_span.end..found.span.end].trim() == "m";
    let wanted = sure.map(|unit| unit.dimension);
    let converted = amount.unit.and_then(|unit| match wanted {
        Some(Dimension::Time) if is_letter_m => unit::MINUTE.convert(own, unit),
        Some(Dimension::Money) if said == unit::POUND => unit::MONEY.convert(own, unit),
        _ => measure.total(unit),
    });
    if let (Some(scale), true) =
        (amount.scale, said.dimension == Dimension::Money || converted.is_some())
    {
        return vec![(converted.unwrap_or(own) / scale, Fit::Meant)];
    }
    let mut values = Vec::new();
    if let Some((value, unit)) = converted.zip(amount.unit) {
        let binary = said
            .binary()
            .convert(own, unit.binary())
            .filter(|binary| said.dimension == Dimension::Data && *binary != value);
        let is_rough = measure.is_duration() && said.is_calendar() != unit.is_calendar();
        let is_sure = sure.is_some() && binary.is_none() && !is_rough;
        values.push((value, if is_sure { Fit::Meant } else { Fit::Possible }));
        values.extend(binary.map(|binary| (binary, Fit::Possible)));
    }
    let is_about_time = || slot.is_named(ABOUT_TIME) || slot.is_described(ABOUT_TIME);
    let is_one_number =
        measure.parts.iter().all(|part| part.unit == said) || !measure.is_duration();
    let is_wanted = !found.is_second || (measure.is_duration() && is_about_time());
    if (sure.is_none() || said.dimension == Dimension::Other) && is_one_number && is_wanted {
        values.push((own, Fit::Possible));
    }
    values
}

/// The units of the slots that share a duration with this one, largest first, itself included.
fn siblings(slot: &Slot, slots: &[Slot]) -> Vec<Unit> {
    let is_kin = |other: &&Slot| {
        other.amount.group.is_some()
            && other.amount.group == slot.amount.group
            && other.path[..other.path.len() - 1] == slot.path[..slot.path.len() - 1]
    };
    let mut units: Vec<Unit> =
        slots.iter().filter(is_kin).filter_map(|other| other.amount.unit).collect();
    units.retain(|unit| unit.dimension == Dimension::Time);
    units.sort_by(|left, right| right.size().float().total_cmp(&left.size().float()));
    units.dedup();
    if slot.amount.unit.is_some_and(|unit| units.contains(&unit)) { units } else { Vec::new() }
}

/// A duration dealt out among units, each share with words of its own.
fn shares(measure: &Measure, units: &[Unit]) -> Vec<(Unit, Span, Number)> {
    let mut shares: Vec<(Unit, Span, Number)> = Vec::new();
    let mut add = |unit: Unit, span: Span, value: Number| match shares.last_mut() {
        Some(last) if last.0 == unit => *last = (unit, last.1.start..span.end, last.2 + value),
        _ => shares.push((unit, span, value)),
    };
    for part in &measure.parts {
        let fits = |unit: &Unit| unit.size().float() <= part.unit.size().float();
        let at = units.iter().position(fits).unwrap_or(units.len() - 1);
        let Some(value) = part.unit.convert(part.amount, units[at]) else { continue };
        let whole = value.truncated();
        let rest = units
            .get(at + 1)
            .and_then(|smaller| Some((*smaller, units[at].convert(value - whole, *smaller)?)));
        match rest.filter(|_| whole != value) {
            Some((smaller, rest)) if whole.float() == 0.0 => add(smaller, part.span.clone(), rest),
            Some((smaller, rest)) if part.amount_span.end < part.span.end => {
                add(units[at], part.span.start..part.amount_span.end, whole);
                add(smaller, part.amount_span.end..part.span.end, rest);
            }
            _ => add(units[at], part.span.clone(), value),
        }
    }
    shares
}

/// "Max" and "lowest", as the ends of the slot's range.
fn bounds(amount: &Amount, sentence: &Sentence) -> Vec<(Span, Number, Fit)> {
    let is_percentage = amount.unit == Some(unit::PERCENT) && amount.percent == Percent::Five;
    let maximum = amount.maximum.or(is_percentage.then(|| 100.into()));
    let is_duration = amount.unit.is_some_and(|unit| unit.dimension == Dimension::Time);
    if is_duration || (maximum.is_none() && amount.minimum.is_none()) {
        return Vec::new();
    }
    let words = [
        ("max|maximum|full|highest|brightest|loudest|fastest|最大|最高|最亮|最快|最强", maximum),
        ("min|minimum|lowest|dimmest|quietest|slowest|最小|最低|最暗|最慢|最弱", amount.minimum),
        (
            "halfway|half way",
            maximum
                .filter(|_| amount.minimum.is_none_or(|least| least.float() == 0.0))
                .map(|most| most / 2.into()),
        ),
    ];
    let said = sentence.tokens.cursors().filter_map(|start| {
        let mut cursor = start;
        let value = cursor.pick(&words)??;
        (!start.back(1).is(errand_language::Class::Digits))
            .then(|| (cursor.since(start), value, Fit::Possible))
    });
    said.collect()
}
