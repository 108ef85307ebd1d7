//! Numbers for a slot, in its unit and on its scale.

use errand_language::lexicon::{dates, literals, numbers, params, units};
use errand_language::{Class, Cursor, stem};

use crate::cursor::CursorExt;
use crate::dictation::Dictation;
use crate::exact::Number;
use crate::measure::Measure;
use crate::number::Numeral;
use crate::scan::{End, Found, RangeEnd, Stated};
use crate::slot::{Amount, Role};
use crate::unit::{self, Dimension, Unit};
use crate::{Fit, Offer, Sentence, Slot, Span, Takes, neighbours, overlap};

/// A longer range is not written out as a list.
const MAX_ITEMS: i128 = 100;
const MAX_RANGES: usize = 16;

/// An offer whose number is still exact.
struct Candidate {
    value: Number,
    fit: Fit,
    span: Span,
    applied: Vec<Span>,
}

impl Candidate {
    fn new(span: &Span, value: Number, fit: Fit) -> Self {
        Self { value, fit, span: span.clone(), applied: vec![span.clone()] }
    }
}

struct Reader<'a> {
    slot: &'a Slot,
    amount: &'a Amount,
    slots: &'a [Slot],
    sentence: &'a Sentence,
    /// Whether the slot is the least or the most that something may be.
    limit: Option<End>,
    /// Which end of a range the slot takes.
    end: Option<End>,
    /// The "out of 10" of a sentence, for a tool's only number.
    scale_top: Option<&'a Found>,
    /// The units of the slots that share a duration with this one, largest first, itself included.
    shared_units: Vec<Unit>,
}

pub fn offers(slot: &Slot, slots: &[Slot], sentence: &Sentence) -> Vec<Offer> {
    let is_only_number =
        slots.iter().filter(|slot| slot.takes.contains(&Takes::Number)).count() == 1;
    let mut tops = sentence.found.iter().filter(|found| found.scale_top.is_some());
    let reader = Reader {
        slot,
        amount: &slot.amount,
        slots,
        sentence,
        limit: slot.limit().or_else(|| slot.named_end(params::AGES)),
        end: slot.limit().or(slot.end().filter(|_| slots.iter().any(|other| slot.is_twin(other)))),
        scale_top: tops.next().filter(|_| is_only_number || slot.amount.role == Role::Level),
        shared_units: shared_units(slot, slots),
    };
    let mut all: Vec<Offer> = Vec::new();
    for found in &sentence.found {
        let offers = reader.offers(found);
        // "300K" is no 300,000 for a slot in kelvins.
        if found.is_second && !offers.is_empty() {
            all.pop_if(|last| last.span == found.span);
        }
        all.extend(offers);
    }
    for whole in reader.lists().into_iter().chain(reader.dictated_ids()) {
        all.retain(|offer| !overlap(&offer.span, &whole[0].span));
        all.extend(whole);
    }
    all.extend(reader.extremes());
    all
}

/// A number as an offer, held against the slot's schema.
pub fn checked(slot: &Slot, span: Span, value: Number, fit: Fit) -> Option<Offer> {
    let choice = slot.choices().iter().find(|choice| Number::from_json(choice) == Some(value));
    let is_allowed =
        choice.is_some() || (slot.takes.contains(&Takes::Number) && slot.amount.allows(value));
    let value = choice.cloned().or_else(|| value.to_json())?;
    Some(Offer::new(span, value, if is_allowed { fit } else { Fit::OutOfRange }))
}

impl Reader<'_> {
    fn offers(&self, found: &Found) -> Vec<Offer> {
        let range = found.range.as_ref().filter(|_| self.end.is_some());
        let stated = range.and_then(|range| range.completed.as_ref()).unwrap_or(&found.stated);
        let (start, after) = self.around(&found.span);
        let bound =
            self.limit.filter(|_| !found.is_second).and_then(|_| neighbours::bound(start, after));
        let (said_end, bound_words) = bound.unzip();
        let is_opposite = range.is_some_and(|range| Some(range.end) != self.end)
            || said_end.is_some_and(|said| Some(said) != self.limit);
        let is_top = self.scale_top.is_some_and(|top| top.span == found.span);
        let Some(numeral) =
            stated.numeral().filter(|said| !said.is_vague && !is_opposite && !is_top)
        else {
            return Vec::new();
        };
        let next = start.ahead(1);
        let is_part_of_word = next.is_glued()
            && next.is(Class::Word)
            && next.word() != "x"
            && numeral.scale.is_none();
        let candidates = match (stated, self.amount.role) {
            // The 3 of "3d" or "2fa" counts nothing.
            (_, Role::Count) if is_part_of_word => Vec::new(),
            (_, Role::Identifier) => self.id(found, stated).into_iter().collect(),
            (Stated::Measure(measure), _) => self.measured(found, measure.clone()),
            _ if found.is_second => Vec::new(),
            _ => self.plain(found, numeral),
        };
        let is_money = self.amount.role == Role::Money
            || stated.unit().is_some_and(|unit| unit.dimension() == Dimension::Money);
        // "Around 900" is neither the least nor the most.
        let is_rough = said_end.is_none()
            && (start.before(numbers::ROUGHLY).is_some() || after.sees(numbers::ROUGHLY));
        // Nor do we know which "tinier than 5" is.
        let is_compared = said_end.is_none()
            && start.follows(numbers::THAN)
            && !start.back(1).follows(numbers::OF_AGE);
        let is_no_span = |range: &RangeEnd| {
            let (start, after) = self.around(&range.whole);
            !range.is_rising
                || start.before(numbers::OUTSIDE).is_some()
                || after.sees(numbers::OUTSIDE)
        };
        let is_unsure = (numeral.other.is_some() && is_money)
            || numeral.may_be_grouped()
            // "Five a minute" is no length of time.
            || (found.rate.is_some() && self.amount.period.is_none() && self.amount.is_duration())
            || (self.limit.is_some() && range.map_or(is_rough || is_compared, is_no_span));
        let least = match found.is_weak && range.is_none() {
            _ if is_unsure => Fit::Ambiguous,
            true => Fit::Possible,
            false => Fit::Meant,
        };
        let every = start.before(numbers::EVERY).filter(|_| self.slot.is_about(params::INTERVALS));
        let every = every.map(|word| start.since(word));
        let offer = |mut one: Candidate| {
            self.apply_rate(found, stated, &mut one);
            self.apply_scale_top(&mut one);
            one.applied.extend(bound_words.iter().flatten().cloned().chain(every.clone()));
            let offer = checked(self.slot, one.span, one.value, one.fit.max(least))?;
            Some(Offer {
                applied: one.applied,
                joint: range.map(|range| (range.whole.clone(), 2)),
                ..offer
            })
        };
        candidates.into_iter().filter_map(offer).collect()
    }

    fn around(&self, span: &Span) -> (Cursor<'_>, Cursor<'_>) {
        (self.sentence.tokens.cursor_at(span.start), self.sentence.tokens.cursor_at(span.end))
    }

    /// Whether "101,102" may be two numbers.
    fn may_be_list(&self, span: &Span) -> bool {
        let typed = &self.sentence.text()[span.clone()];
        (self.slot.is_repeated || self.amount.role == Role::Identifier)
            && typed.contains(',')
            && !typed.contains(",000")
    }

    fn is_noun(&self, word: Cursor) -> bool {
        word.word().len() > 2
            && self.slot.nouns.split(' ').any(|noun| stem(noun) == stem(word.word()))
    }

    /// Whether a number says how many there are of the slot's things: "3 rows", "those two", 三个.
    fn is_count(&self, found: &Found) -> bool {
        let (start, after) = self.around(&found.span);
        let is_counted = after.sees(numbers::CLASSIFIERS) || after.sees(numbers::COUNTED_PLACES);
        (is_counted && found.range.is_none() && !start.follows(dates::RANGE_LINKS))
            || is_pointed_at(start)
            || (self.is_noun(after) && (found.is_weak || after.word().ends_with('s')))
    }

    /// A position, a count and "that one" name nothing.
    fn id(&self, found: &Found, stated: &Stated) -> Option<Candidate> {
        let Stated::Number(numeral) = stated else { return None };
        let (start, after) = self.around(&found.span);
        let is_labelled = start.follows(numbers::BEFORE_ID) || after.sees(numbers::AFTER_ID);
        let is_named = is_labelled || self.is_noun(start.back(1));
        let is_worked_out = start.is(Class::Digits)
            && self.sentence.text()[found.span.clone()].contains(char::is_alphabetic);
        let is_pronoun = numeral.is_weak && !is_named && numeral.value.float() <= 1.0;
        let is_id = is_labelled
            || !(numeral.is_ordinal || is_pronoun || (self.is_count(found) && !is_named));
        let fit = if self.may_be_list(&found.span) { Fit::Ambiguous } else { Fit::Possible };
        (is_id && !is_worked_out && !found.is_second)
            .then(|| Candidate::new(&found.span, numeral.value, fit))
    }

    /// A number with no unit.
    fn plain(&self, found: &Found, numeral: Numeral) -> Vec<Candidate> {
        let (amount, value) = (self.amount, numeral.value);
        let (start, mut after) = self.around(&found.span);
        let is_pronoun = |word: Cursor| word.sees(numbers::ONE);
        let points = start.follows(numbers::POINTERS)
            || crate::number::ordinal(&mut start.back(1)).is_some();
        let minor = amount
            .sure_unit()
            .filter(|unit| amount.role == Role::Money && !unit.is_main_currency());
        // One number that is named `pages` is itself a count.
        let is_a_place = amount.role == Role::Position
            && (self.slot.is_repeated || !self.slot.name.ends_with('s'));
        let values = match (amount.scale, amount.full) {
            _ if found.is_weak && is_pronoun(start) && points => return Vec::new(),
            // "The first 3" are not the first.
            _ if numeral.is_ordinal
                && crate::number::small(&mut { after }).is_some()
                && !after.sees(numbers::ONE) =>
            {
                return Vec::new();
            }
            // "Half" is of something that only the person knows.
            _ if numeral.is_share && found.is_weak && amount.role == Role::Money => {
                return Vec::new();
            }
            _ if numeral.is_ordinal && amount.role == Role::Position => {
                after.take(numbers::ONE);
                vec![self.position(value)]
            }
            _ if numeral.is_ordinal && (is_pronoun(after) || amount.role != Role::Other) => {
                return Vec::new();
            }
            _ if is_a_place && self.is_count(found) => return Vec::new(),
            _ if self.may_be_list(&found.span) => vec![(value, Fit::Ambiguous)],
            // "To 30" is no 30 on a scale that ends at 1, though the schema allows it.
            (_, Some(full))
                if full.float() == 1.0 && value.float() > 1.0 && amount.top == Some(full) =>
            {
                vec![(value, Fit::Ambiguous)]
            }
            // "Refund 20" may be in dollars or in cents, and "refund 19.99" is in dollars.
            _ if let Some(unit) = minor => {
                match self.sentence.text()[found.span.clone()].contains('.') {
                    true => vec![(value / unit.size(), Fit::Possible)],
                    false => vec![(value, Fit::Ambiguous)],
                }
            }
            (Some(scale), _) if numeral.scale.is_some() => vec![(value / scale, Fit::Meant)],
            (Some(scale), _) if value.float() >= scale.float() => {
                vec![(value / scale, Fit::Possible), (value, Fit::Possible)]
            }
            (_, Some(full)) if numeral.is_share => {
                vec![(self.share_of(full, value), Fit::Possible)]
            }
            _ => vec![(value, Fit::Possible)],
        };
        after.take(numbers::CLASSIFIERS);
        let candidate = |(value, fit)| Candidate {
            applied: vec![after.since(start)],
            ..Candidate::new(&found.span, value, fit)
        };
        values.into_iter().map(candidate).collect()
    }

    /// "The third" is 2 if counting starts at 0, and an index may start at either.
    fn position(&self, nth: Number) -> (Number, Fit) {
        let is_known = !self.slot.is_named("index")
            || self.slot.is_described(params::FROM_ONE)
            || self.amount.minimum == Some(1.into());
        match self.slot.is_described(params::FROM_ZERO) {
            true => (nth - 1.into(), Fit::Possible),
            false => (nth, if is_known { Fit::Possible } else { Fit::Ambiguous }),
        }
    }

    /// A scale with more than 100 steps is finer than a percentage, so it takes the nearest.
    fn share_of(&self, full: Number, share: Number) -> Number {
        let is_fine = self.amount.is_integer && full.float() > 100.0 && share.float() >= 0.0;
        if is_fine { (full * share + Number::ratio(1, 2)).truncated() } else { full * share }
    }

    fn percentage(&self, found: &Found, points: Number) -> Vec<(Number, Fit)> {
        let amount = self.amount;
        let share = points / 100.into();
        // 八折 is what is left to pay, and a discount may be that or what is taken off.
        let is_discount = self.around(&found.span).1.follows(units::LEFT_TO_PAY)
            && self.slot.is_about(params::DISCOUNTS);
        let values = match amount.full {
            Some(full) => vec![(self.share_of(full, share), Fit::Meant)],
            None if amount.role == Role::Count => Vec::new(),
            None if amount.top.is_some()
                || (amount.role == Role::Money && !self.slot.is_about(params::PERCENTAGES)) =>
            {
                vec![(points, Fit::Ambiguous)]
            }
            None if amount.is_integer => vec![(points, Fit::Possible)],
            None => vec![(points, Fit::Possible), (share, Fit::Possible)],
        };
        values
            .into_iter()
            .map(|(value, fit)| (value, if is_discount { Fit::Ambiguous } else { fit }))
            .collect()
    }

    fn measured(&self, found: &Found, mut measure: Measure) -> Vec<Candidate> {
        let amount = self.amount;
        let has_currency_param = self.slots.iter().any(Slot::is_currency);
        let is_about_money = amount.role == Role::Money || has_currency_param;
        let wanted =
            amount.sure_unit().map(Unit::dimension).or(is_about_money.then_some(Dimension::Money));
        wanted.into_iter().for_each(|dimension| measure.parts[0].prefer(dimension));
        let said = measure.unit();
        let Some(own) = measure.total(said) else { return Vec::new() };
        let whole = |(value, fit)| Candidate::new(&found.span, value, fit);
        if measure.is_duration() && self.shared_units.len() > 1 {
            let shares = shares(&measure, &self.shared_units)
                .into_iter()
                .filter(|share| Some(share.0) == amount.unit);
            return shares
                .map(|(_, span, value)| Candidate::new(&span, value, Fit::Meant))
                .collect();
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
                slot.is_currency()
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
            let words = &self.sentence.text()[first.unit_span.clone()];
            let says_nothing = said == unit::DEGREE
                || (amount.role == Role::Level && errand_language::is_among(words, units::POINTS));
            all.push(if says_nothing {
                whole((own, Fit::Possible))
            } else {
                without_unit(own, &found.span)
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
        let fit = if amount.sure_unit().is_some() || amount.scale.is_some() {
            Fit::Meant
        } else {
            Fit::Possible
        };
        Some((measure.total(unit)? / amount.scale.unwrap_or(1.into()), fit))
    }

    fn converted(&self, measure: &Measure) -> Vec<(Number, Fit)> {
        let (amount, said) = (self.amount, measure.unit());
        let Some((unit, mut value)) =
            amount.unit.and_then(|unit| Some((unit, measure.total(unit)?)))
        else {
            return Vec::new();
        };
        // A step of 9 °F is one of 5 °C.
        if said.dimension() == Dimension::Temperature && self.slot.is_step() {
            value = value - said.convert(0.into(), unit).unwrap_or(0.into());
        }
        let binary = (said.dimension() == Dimension::Data)
            .then(|| measure.numeral().value * said.binary_size() / unit.binary_size());
        let binary = binary.filter(|binary| *binary != value);
        let is_rough = measure.is_duration() && said.is_calendar() != unit.is_calendar();
        let fit = if amount.is_unit_unsure || binary.is_some() || is_rough {
            Fit::Possible
        } else {
            Fit::Meant
        };
        [value]
            .into_iter()
            .chain(binary)
            .map(|value| (value / amount.scale.unwrap_or(1.into()), fit))
            .collect()
    }

    /// Puts a rate into the slot's own time. An hourly wage gives no yearly one, nor a monthly interest rate.
    fn apply_rate(&self, found: &Found, stated: &Stated, candidate: &mut Candidate) {
        let (Some((said, words)), Some(wanted)) = (&found.rate, self.amount.period) else { return };
        let periods = [*said, wanted];
        let is_percentage = stated.unit() == Some(unit::PERCENT);
        let is_steady = periods.iter().all(|unit| unit.is_calendar())
            || periods.iter().all(|unit| unit.size().float() <= 3600.0);
        if *said != wanted && (is_percentage || !is_steady) {
            candidate.fit = Fit::Ambiguous;
        }
        candidate.value = candidate.value * wanted.convert(1.into(), *said).unwrap_or(1.into());
        candidate.applied.push(words.clone());
    }

    /// "7 out of 10" is 7, but not on a scale that ends at 5.
    fn apply_scale_top(&self, candidate: &mut Candidate) {
        let Some(top) = self.scale_top else { return };
        if self
            .amount
            .top
            .or(self.amount.full)
            .zip(top.stated.numeral())
            .is_some_and(|(own, said)| own != said.value)
        {
            candidate.fit = Fit::Ambiguous;
        }
        candidate.applied.extend(top.scale_top.clone());
    }

    /// The items of each range such as "3-6", for an array of integers.
    fn lists(&self) -> Vec<Vec<Offer>> {
        let is_list = self.slot.is_repeated && self.amount.is_integer && self.end.is_none();
        let ends: Vec<&Found> =
            self.sentence.found.iter().filter(|found| is_list && found.range.is_some()).collect();
        let items = |pair: &[&Found]| {
            let (Stated::Number(low), Stated::Number(high)) = (&pair[0].stated, &pair[1].stated)
            else {
                return None;
            };
            let whole =
                pair[1].range.as_ref().filter(|range| range.end == End::Last)?.whole.clone();
            let (low, high) = low
                .value
                .whole()
                .zip(high.value.whole())
                .filter(|_| !low.is_ordinal || self.amount.role != Role::Identifier)?;
            let count =
                high.checked_sub(low).filter(|steps| (1..MAX_ITEMS).contains(steps))? as usize + 1;
            let span = pair[0].span.start..pair[1].span.end;
            // "Between 4 and 7" may leave both out.
            let (start, after) = self.around(&span);
            (!start.follows(dates::BETWEEN) || after.sees(numbers::AFTER_RANGE)).then_some(())?;
            let item = |item: i128| {
                Some(
                    checked(self.slot, span.clone(), item.into(), Fit::Meant)?
                        .among(whole.clone(), count),
                )
            };
            (low..=high).map(item).collect()
        };
        ends.windows(2).filter_map(items).take(MAX_RANGES).collect()
    }

    /// "Ticket forty two seventeen". After "tickets", those may be two.
    fn dictated_ids(&self) -> Vec<Vec<Offer>> {
        if self.amount.role != Role::Identifier || self.slot.is_repeated {
            return Vec::new();
        }
        let id = |said: &Dictation| {
            let is_plural = self.around(&said.span).0.back(1).word().ends_with('s');
            let digits = said.text.parse::<u64>().ok().filter(|_| said.is_sure && !is_plural)?;
            Some(vec![checked(
                self.slot,
                said.span.clone(),
                i128::from(digits).into(),
                Fit::Meant,
            )?])
        };
        self.sentence.dictations().iter().filter_map(id).collect()
    }

    /// "Max" and "lowest", as the ends of the slot's range.
    fn extremes(&self) -> Vec<Offer> {
        let amount = self.amount;
        let top = amount.top.or(amount.full.filter(|_| amount.unit == Some(unit::PERCENT)));
        if amount.is_duration()
            || amount.role == Role::Identifier
            || top.or(amount.minimum).is_none()
        {
            return Vec::new();
        }
        let said = |start: Cursor| {
            let mut cursor = start;
            let value =
                match cursor.key(numbers::EXTREMES).filter(|_| !start.back(1).is(Class::Digits))? {
                    "highest" => top?,
                    "lowest" => amount.minimum?,
                    _ => self.share_of(
                        top.filter(|_| amount.minimum.is_none_or(|least| least.float() == 0.0))?,
                        Number::ratio(1, 2),
                    ),
                };
            checked(self.slot, cursor.since(start), value, Fit::Possible)
        };
        self.sentence.tokens.cursors().filter_map(said).collect()
    }
}

/// "Those two", which are no number 2.
pub fn is_pointed_at(mut number: Cursor) -> bool {
    number.follows(literals::POINTERS)
        && crate::number::small(&mut number).is_some_and(|count| count <= 20)
        && number.is_at_pause()
}

fn shared_units(slot: &Slot, slots: &[Slot]) -> Vec<Unit> {
    let is_kin = |other: &&Slot| {
        other.amount.group.is_some()
            && other.amount.group == slot.amount.group
            && other.is_beside(slot)
    };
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
