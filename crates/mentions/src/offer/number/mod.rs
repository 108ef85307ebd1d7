//! Numbers for a slot, in its unit and on its scale.

mod measured;
mod unitless;

use errand_language::lexicon::{dates, numbers, params};
use errand_language::{Class, Cursor};

pub use unitless::is_pointed_at;

use crate::cursor::CursorExt;
use crate::exact::Number;
use crate::scan::{End, Found, RangeEnd, Stated};
use crate::slot::{Amount, Role};
use crate::unit::{self, Dimension};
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
}

pub fn offers(slot: &Slot, slots: &[Slot], sentence: &Sentence) -> Vec<Offer> {
    let mut all = Vec::new();
    if sentence.found.iter().any(|found| found.stated.numeral().is_some()) {
        all = Reader::new(slot, slots, sentence).all_offers();
    }
    if slot.amount.role == Role::Identifier && !slot.is_repeated {
        for id in dictated_ids(slot, sentence) {
            all.retain(|offer| !overlap(&offer.span, &id.span));
            all.push(id);
        }
    }
    all.extend(extremes(slot, sentence));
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

impl<'a> Reader<'a> {
    fn new(slot: &'a Slot, slots: &'a [Slot], sentence: &'a Sentence) -> Self {
        let numbers = slots.iter().filter(|slot| slot.takes.contains(&Takes::Number));
        let may_have_top = numbers.count() == 1 || slot.amount.role == Role::Level;
        let has_twin = || slots.iter().any(|other| slot.is_twin(other));
        let limit = slot.limit();
        Self {
            slot,
            amount: &slot.amount,
            slots,
            sentence,
            limit: limit.or_else(|| slot.named_end(params::AGES)),
            end: limit.or_else(|| slot.end().filter(|_| has_twin())),
            scale_top: sentence.found.iter().find(|one| may_have_top && one.scale_top.is_some()),
        }
    }

    fn all_offers(&self) -> Vec<Offer> {
        let mut all: Vec<Offer> = Vec::new();
        for found in &self.sentence.found {
            let offers = self.offers(found);
            // "300K" is no 300,000 for a slot in kelvins.
            if found.is_second && !offers.is_empty() {
                all.pop_if(|last| last.span == found.span);
            }
            all.extend(offers);
        }
        if self.slot.is_repeated && self.amount.is_integer && self.end.is_none() {
            let ends = Vec::from_iter(self.sentence.found.iter().filter(|one| one.range.is_some()));
            let lists = ends.windows(2).filter_map(|pair| self.items(pair[0], pair[1]));
            for items in lists.take(MAX_RANGES) {
                all.retain(|offer| !overlap(&offer.span, &items[0].span));
                all.extend(items);
            }
        }
        all
    }
    fn offers(&self, found: &Found) -> Vec<Offer> {
        let range = found.range.as_ref().filter(|_| self.end.is_some());
        let stated = range.and_then(|range| range.completed.as_ref()).unwrap_or(&found.stated);
        let (start, after) = self.sentence.around(&found.span);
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
        let has_letters = next.is_glued() && next.is(Class::Word) && next.word() != "x";
        let candidates = match (stated, self.amount.role) {
            // The 3 of "3d" or "2fa" counts nothing.
            (_, Role::Count) if has_letters && numeral.scale.is_none() => Vec::new(),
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
            let (start, after) = self.sentence.around(&range.whole);
            !range.is_rising
                || start.before(numbers::OUTSIDE).is_some()
                || after.sees(numbers::OUTSIDE)
        };
        let is_unsure = (numeral.other.is_some() && is_money)
            || numeral.may_be_grouped()
            // "Five a minute" is no length of time.
            || (found.rate.is_some() && self.amount.period.is_none() && self.amount.is_duration())
            || (self.limit.is_some() && range.map_or(is_rough || is_compared, is_no_span));
        let is_weak = found.is_weak && range.is_none();
        let least = if is_unsure { Fit::Ambiguous } else { Fit::meant_if(!is_weak) };
        let every = start.before(numbers::EVERY).filter(|_| self.slot.is_about(params::INTERVALS));
        let every = every.map(|word| start.since(word));
        let offer = |mut one: Candidate| {
            self.apply_rate(found, stated, &mut one);
            self.apply_scale_top(&mut one);
            one.applied.extend(bound_words.iter().flatten().cloned().chain(every.clone()));
            let offer = checked(self.slot, one.span, one.value, one.fit.max(least))?;
            let joint = range.map(|range| (range.whole.clone(), 2));
            Some(Offer { applied: one.applied, joint, ..offer })
        };
        candidates.into_iter().filter_map(offer).collect()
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
        let own = self.amount.top.or(self.amount.full);
        if own.zip(top.stated.numeral()).is_some_and(|(own, said)| own != said.value) {
            candidate.fit = Fit::Ambiguous;
        }
        candidate.applied.extend(top.scale_top.clone());
    }

    /// The items of a range such as "3-6", for an array of integers.
    fn items(&self, first: &Found, last: &Found) -> Option<Vec<Offer>> {
        let (Stated::Number(low), Stated::Number(high)) = (&first.stated, &last.stated) else {
            return None;
        };
        let whole = &last.range.as_ref().filter(|range| range.end == End::Last)?.whole;
        (!low.is_ordinal || self.amount.role != Role::Identifier).then_some(())?;
        let (low, high) = (low.value.whole()?, high.value.whole()?);
        let steps = high.checked_sub(low).filter(|steps| (1..MAX_ITEMS).contains(steps))?;
        let span = first.span.start..last.span.end;
        // "Between 4 and 7" may leave both out.
        let (start, after) = self.sentence.around(&span);
        (!start.follows(dates::BETWEEN) || after.sees(numbers::AFTER_RANGE)).then_some(())?;
        let items =
            (low..=high).map(|item| checked(self.slot, span.clone(), item.into(), Fit::Meant));
        items.map(|item| Some(item?.among(whole.clone(), steps as usize + 1))).collect()
    }
}

/// "Ticket forty two seventeen". After "tickets", those may be two.
fn dictated_ids(slot: &Slot, sentence: &Sentence) -> impl Iterator<Item = Offer> {
    sentence.dictations().iter().filter_map(|said| {
        let is_plural = sentence.tokens.cursor_at(said.span.start).back(1).word().ends_with('s');
        let digits = said.text.parse::<u64>().ok().filter(|_| said.is_sure && !is_plural)?;
        checked(slot, said.span.clone(), i128::from(digits).into(), Fit::Meant)
    })
}

/// "Max" and "lowest", as the ends of the slot's range.
fn extremes(slot: &Slot, sentence: &Sentence) -> Vec<Offer> {
    let amount = &slot.amount;
    let top = amount.top.or(amount.full.filter(|_| amount.unit == Some(unit::PERCENT)));
    if amount.is_duration() || amount.role == Role::Identifier || top.or(amount.minimum).is_none() {
        return Vec::new();
    }
    let is_from_zero = amount.minimum.is_none_or(|least| least.float() == 0.0);
    let said = |start: Cursor| {
        let mut cursor = start;
        let key = cursor.key(numbers::EXTREMES).filter(|_| !start.back(1).is(Class::Digits))?;
        let value = match key {
            "highest" => top?,
            "lowest" => amount.minimum?,
            _ => amount.share_of(top.filter(|_| is_from_zero)?, Number::ratio(1, 2)),
        };
        checked(slot, cursor.since(start), value, Fit::Possible)
    };
    sentence.tokens.cursors().filter_map(said).collect()
}
