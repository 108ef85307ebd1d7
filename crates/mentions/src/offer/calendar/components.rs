//! The numbers that stand for a part of a date or a time, or for all of one.

use jiff::civil::Date;

use super::{Reader, Said};
use crate::calendar::Day;
use crate::offer::number::checked;
use crate::slot::{Component, Slot};
use crate::{Fit, Offer, Span};

/// A date or a time as numbers, from the largest unit down.
struct Parts {
    values: Vec<i16>,
    /// How many of them a call must have.
    needed: usize,
    span: Span,
    fit: Fit,
}

impl Reader<'_> {
    pub(super) fn component(&self, said: &Said, component: Component) -> Option<Offer> {
        let (parts, place) = match component {
            Component::Timestamp(per_second) => {
                let (time, fit) = self.times(said).pop()?;
                let (time, least) = self.zoned(said, time)?;
                let value = i128::from(time.timestamp().as_second() * per_second).into();
                return checked(self.slot, said.found.span.clone(), value, fit.max(least));
            }
            _ if said.moment.is_bare => return None,
            Component::Year => (self.date_parts(said)?, 0),
            Component::Month => (self.date_parts(said)?, 1),
            Component::Day => (self.date_parts(said)?, 2),
            Component::Hour => (self.time_parts(said)?, 0),
            Component::Minute => (self.time_parts(said)?, 1),
        };
        // The parts of one date do not exclude each other, so each takes one of its characters.
        let (at, character) = self.sentence.typed(&parts.span).char_indices().nth(place)?;
        let own = parts.span.start + at..parts.span.start + at + character.len_utf8();
        let value = i32::from(*parts.values.get(place)?).into();
        let offer = checked(self.slot, own, value, parts.fit.max(Fit::Possible))?;
        Some(offer.among(parts.span, parts.needed))
    }

    fn time_parts(&self, said: &Said) -> Option<Parts> {
        let time = said.moment.on(said.own_day().and_then(Day::date), said.clock, self.hint)?;
        let (time, fit) = self.zoned(said, time)?;
        let time = self.local(said, time);
        let mut span = said.moment.time_span()?;
        let zone = said.moment.zone.as_ref().filter(|zone| zone.span.start >= span.end);
        span.end = zone.filter(|_| !self.has_zone_param).map_or(span.end, |zone| zone.span.end);
        let values = vec![time.hour().into(), time.minute().into()];
        Some(Parts { values, needed: 1 + usize::from(time.minute() != 0), span, fit })
    }

    fn date_parts(&self, said: &Said) -> Option<Parts> {
        let (day, span) = said.moment.day.clone()?;
        let (first, last) = day.bounds()?;
        let is_from_to = |start: Date, end: Date| first == start && last == end;
        // A stretch that is no whole year or month has none of these parts.
        let count = match first == last {
            true => 3,
            _ if is_from_to(first.first_of_month(), first.last_of_month()) => 2,
            _ if is_from_to(first.first_of_year(), first.last_of_year()) => 1,
            _ => return None,
        };
        let values = [first.year(), first.month().into(), first.day().into()][..count].to_vec();
        let takes_year = |slot: &Slot| slot.amount.component == Some(Component::Year);
        let is_year_said = self.sentence.typed(&span).contains(&first.year().to_string());
        let is_other_year = first.year() != self.sentence.now.year();
        let is_year_needed =
            count == 1 || (is_other_year && (is_year_said || self.slots.iter().any(takes_year)));
        Some(Parts { values, needed: count - usize::from(!is_year_needed), span, fit: said.fit })
    }
}
