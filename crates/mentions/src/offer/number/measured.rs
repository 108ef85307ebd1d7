//! Amounts with a unit, in the slot's own unit.

use errand_language::is_among;
use errand_language::lexicon::{params, units};

use super::{Candidate, Reader};
use crate::exact::Number;
use crate::measure::Measure;
use crate::scan::Found;
use crate::slot::Role;
use crate::unit::{self, Dimension, Unit};
use crate::{Fit, Slot, Span};

impl Reader<'_> {
    fn percentage(&self, found: &Found, points: Number) -> Vec<(Number, Fit)> {
        let amount = self.amount;
        let share = points / 100.into();
        // 八折 is what is left to pay, and a discount may be that or what is taken off.
        let is_discount = self.sentence.around(&found.span).1.follows(units::LEFT_TO_PAY)
            && self.slot.is_about(params::DISCOUNTS);
        let is_sum = || amount.role == Role::Money && !self.slot.is_about(params::PERCENTAGES);
        let mut values = match amount.full {
            Some(full) => vec![(amount.share_of(full, share), Fit::Meant)],
            None if amount.role == Role::Count => Vec::new(),
            None if amount.top.is_some() || is_sum() => vec![(points, Fit::Ambiguous)],
            None if amount.is_integer => vec![(points, Fit::Possible)],
            None => vec![(points, Fit::Possible), (share, Fit::Possible)],
        };
        values.iter_mut().filter(|_| is_discount).for_each(|(_, fit)| *fit = Fit::Ambiguous);
        values
    }

    pub(super) fn measured(&self, found: &Found, mut measure: Measure) -> Vec<Candidate> {
        let amount = self.amount;
        let has_currency_param = self.slots.iter().any(|slot| slot.is_currency);
        let is_about_money = amount.role == Role::Money || has_currency_param;
        let wanted =
            amount.sure_unit().map(Unit::dimension).or(is_about_money.then_some(Dimension::Money));
        wanted.into_iter().for_each(|dimension| measure.parts[0].prefer(dimension));
        let said = measure.unit();
        let Some(own) = measure.total(said) else { return Vec::new() };
        let whole = |(value, fit)| Candidate::new(&found.span, value, fit);
        if measure.is_duration()
            && let units @ [_, _, ..] = &shared_units(self.slot, self.slots)[..]
        {
            let own = shares(&measure, units).into_iter().filter(|one| Some(one.0) == amount.unit);
            return own.map(|(_, span, value)| Candidate::new(&span, value, Fit::Meant)).collect();
        }
        // The amount with the first unit left for another param, or for the review, to account for.
        let first = &measure.parts[0];
        let without_unit = |value, span: &Span| Candidate {
            applied: vec![first.amount_span.clone(), first.span.end..found.span.end],
            ..Candidate::new(span, value, Fit::Possible)
        };
        if said == unit::PERCENT && amount.sure_unit().is_none_or(|unit| unit == said) {
            // "Raise the stock by 5%" adds no five items.
            let is_share = amount.full.is_some()
                || amount.role == Role::Level
                || self.slot.is_about(params::PERCENTAGES);
            let candidate = |one: (Number, Fit)| match is_share || one.1 == Fit::Ambiguous {
                true => whole(one),
                false => without_unit(one.0, &found.span),
            };
            return self.percentage(found, own).into_iter().map(candidate).collect();
        }
        if said.dimension() == Dimension::Money {
            let Some((value, fit)) = self.money(&measure) else { return Vec::new() };
            let is_default = |slot: &Slot| {
                let code = slot.default.as_ref().and_then(|code| code.as_str()).unwrap_or_default();
                slot.is_currency
                    && said.likeliest().currencies().any(|own| own.eq_ignore_ascii_case(code))
            };
            let is_left = amount.has_unit_param && has_currency_param && said.is_main_currency();
            // "5 dollars" are not 5 `credits`.
            let is_sum = is_about_money
                || !amount.is_integer
                || amount.scale.is_some()
                || self.slot.is_about(params::SUMS);
            let mut candidate = match (is_left, is_sum) {
                (true, _) => without_unit(value, &first.amount_span),
                (_, true) => whole((value, fit)),
                _ => without_unit(value, &found.span),
            };
            candidate.applied.extend(self.slots.iter().any(is_default).then(|| found.span.clone()));
            return vec![candidate];
        }
        if amount.has_unit_param && !found.is_second {
            return vec![without_unit(own, &first.amount_span)];
        }
        let mut all: Vec<Candidate> = self.converted(&measure).into_iter().map(whole).collect();
        let is_one_number =
            measure.parts.iter().all(|part| part.unit == said) || !measure.is_duration();
        let is_wanted =
            !found.is_second || (measure.is_duration() && self.slot.is_about(params::TIMES));
        if (amount.sure_unit().is_none() || said == unit::UNKNOWN) && is_one_number && is_wanted {
            let words = self.sentence.typed(&first.unit_span);
            let says_nothing = said == unit::DEGREE
                || (amount.role == Role::Level && is_among(words, units::POINTS));
            all.push(match says_nothing {
                true => whole((own, Fit::Possible)),
                false => without_unit(own, &found.span),
            });
        }
        all
    }

    /// An amount of money in the slot's unit. Currencies are not converted.
    fn money(&self, measure: &Measure) -> Option<(Number, Fit)> {
        let amount = self.amount;
        let unit = match amount.sure_unit() {
            // Beside a currency param, "cents" are those of any currency.
            Some(unit) if amount.has_unit_param && unit.size() == unit::MINOR_MONEY.size() => {
                unit::MINOR_MONEY
            }
            Some(unit) if !amount.has_unit_param || !unit.is_main_currency() => unit,
            _ if amount.role == Role::Count || amount.role == Role::Position => return None,
            _ => unit::MONEY,
        };
        let fit = Fit::meant_if(amount.sure_unit().is_some() || amount.scale.is_some());
        Some((measure.total(unit)? / amount.scale.unwrap_or(1.into()), fit))
    }

    fn converted(&self, measure: &Measure) -> Vec<(Number, Fit)> {
        let (amount, said) = (self.amount, measure.unit());
        let Some(unit) = amount.unit else { return Vec::new() };
        let Some(mut value) = measure.total(unit) else { return Vec::new() };
        // A step of 9 °F is one of 5 °C.
        if said.dimension() == Dimension::Temperature && self.slot.is_step() {
            value = value - said.convert(0.into(), unit).unwrap_or(0.into());
        }
        let binary = (said.dimension() == Dimension::Data)
            .then(|| measure.numeral().value * said.binary_size() / unit.binary_size());
        let binary = binary.filter(|binary| *binary != value);
        let is_rough = measure.is_duration() && said.is_calendar() != unit.is_calendar();
        let fit = Fit::meant_if(!amount.is_unit_unsure && binary.is_none() && !is_rough);
        let scale = amount.scale.unwrap_or(1.into());
        [value].into_iter().chain(binary).map(|value| (value / scale, fit)).collect()
    }
}

/// The units of the slots that share a duration with this one, largest first, itself included.
fn shared_units(slot: &Slot, slots: &[Slot]) -> Vec<Unit> {
    let group = &slot.amount.group;
    let is_kin =
        |other: &&Slot| group.is_some() && other.amount.group == *group && other.is_beside(slot);
    let mut units: Vec<Unit> =
        slots.iter().filter(is_kin).filter_map(|other| other.amount.unit).collect();
    units.retain(|unit| unit.dimension() == Dimension::Time);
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
        let Some(value) = part.amount_in(units[at]) else { continue };
        let whole = value.truncated();
        let smaller = units.get(at + 1).copied();
        let rest = smaller.and_then(|unit| Some((unit, units[at].convert(value - whole, unit)?)));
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
