//! Dates, times and durations for a slot, in its shape.

use errand_language::lexicon::{dates, params};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, ZonedDateTime};

use super::number::checked;
use crate::calendar::day::add_days;
use crate::calendar::{Clock, Day, Moment, PartOfDay};
use crate::cursor::CursorExt;
use crate::measure::Measure;
use crate::scan::{End, Found, Stated};
use crate::slot::{Component, Shape, Tense, Wants};
use crate::{Fit, Offer, Sentence, Slot, Span};

/// A moment, in the tense that one slot gives it.
struct Said<'a> {
    found: &'a Found,
    moment: &'a Moment,
    clock: Clock<'a>,
    /// No offer of it fits better.
    fit: Fit,
}

impl Said<'_> {
    fn end(&self) -> Option<End> {
        self.found.range.as_ref().map(|range| range.end).or(self.found.bound.map(|bound| bound.end))
    }

    fn own_day(&self) -> Option<Day> {
        self.moment.day.as_ref().map(|(day, _)| *day)
    }
}

struct Reader<'a> {
    slot: &'a Slot,
    slots: &'a [Slot],
    sentence: &'a Sentence,
    moments: Vec<Said<'a>>,
    end: Option<End>,
    has_both_ends: bool,
    /// The slot bounds a search, so a day stands for its start or its end.
    is_search: bool,
    /// Another param takes the time zone.
    has_zone_param: bool,
    /// The half of the day that the rest of the sentence suggests.
    hint: Option<PartOfDay>,
    /// The day of a time that has none: the only one that the sentence names. With several, it is unknown.
    day_elsewhere: Option<(Day, Span)>,
}

impl<'a> Reader<'a> {
    fn new(slot: &'a Slot, slots: &'a [Slot], sentence: &'a Sentence) -> Self {
        let end = slot.end();
        let other_end = slots.iter().find(|other| {
            end.is_some() && other.is_dated() && other.end().is_some_and(|own| Some(own) != end)
        });
        let is_past = slot.tense == Tense::Past
            || (slot.tense != Tense::Future
                && other_end.is_some_and(|other| other.tense == Tense::Past));
        let said = |found: &'a Found| {
            let Stated::Moment(tenses) = &found.stated else { return None };
            let is_past = is_past || (tenses.is_past && slot.tense != Tense::Future);
            let moment = if is_past { &tenses.past } else { &tenses.coming };
            let mut clock = Clock::new(&sentence.now, is_past);
            if let Some(zone) = &moment.zone {
                clock.now = zone.time_zone.to_datetime(sentence.now.timestamp());
            }
            let is_unsure = slot.tense == Tense::Either && moment.day != tenses.past.day;
            let fit = if is_unsure {
                Fit::Ambiguous
            } else if found.is_weak {
                Fit::Possible
            } else {
                Fit::Meant
            };
            Some(Said { found, moment, clock, fit })
        };
        let mut moments: Vec<Said> = sentence.found.iter().filter_map(said).collect();
        let mut days = moments
            .iter()
            .filter(|said| !said.found.is_weak)
            .filter_map(|said| said.moment.day.as_ref());
        let day_elsewhere = days.next().map(|(first, span)| {
            (if days.all(|(day, _)| day == first) { *first } else { Day::Unknown }, span.clone())
        });
        let mut words = sentence.tokens.cursors().take_while(|_| !moments.is_empty());
        let hint = words.find_map(|mut cursor| cursor.key(dates::HINTS)).map(PartOfDay::named);
        // With no day, a range ends at the first such time after its start.
        for at in (1..moments.len()).filter(|_| day_elsewhere.is_none()) {
            let (first, last) = (&moments[at - 1], &moments[at]);
            if let Some(now) = first
                .moment
                .on(None, first.clock, hint)
                .filter(|_| last.found.range.is_some() && last.end() == Some(End::Last))
            {
                moments[at].clock = Clock { now, is_past: false, ..last.clock };
            }
        }
        let is_search = (is_past && end.is_some()) || slot.is_named(params::SEARCHES);
        let has_zone_param = slots.iter().any(Slot::takes_zone);
        Self {
            slot,
            slots,
            sentence,
            moments,
            end,
            has_both_ends: other_end.is_some(),
            is_search,
            has_zone_param,
            hint,
            day_elsewhere,
        }
    }

    fn day(&self, said: &Said) -> Option<Day> {
        said.own_day().or(self.day_elsewhere.as_ref().map(|(day, _)| *day))
    }

    /// The days that a day may be for this slot. `is_instant` is for the start or the end of that day.
    fn dates(&self, said: &Said, day: Day, is_instant: bool) -> Vec<(Date, Fit)> {
        if let Day::Either(first, second) = day {
            return vec![(first, Fit::Ambiguous), (second, Fit::Ambiguous)];
        }
        let Some((first, last)) = day.bounds() else { return Vec::new() };
        let is_stretch = day.date().is_none();
        let is_outside =
            said.found.bound.is_some_and(|bound| bound.is_exclusive) && !said.moment.has_time();
        // "Before March" ends with February, for a slot that takes in its own day.
        let is_inclusive = !is_instant
            && (self.slot.is_described(params::INCLUSIVE)
                || (is_stretch && !self.slot.is_named(params::EXCLUSIVE)));
        let date = match self.end {
            Some(End::First) if is_outside => add_days(last, is_inclusive.into()),
            Some(End::Last) if is_outside => add_days(first, -i64::from(is_inclusive)),
            _ if !is_stretch => Some(first),
            Some(End::First) => Some(first),
            // "Last week's" is not all that came before the end of that week.
            Some(End::Last) if self.has_both_ends || said.end().is_some() => Some(last),
            _ => None,
        };
        date.map(|date| (date, Fit::Meant)).into_iter().collect()
    }

    /// What a clock shows in the zone of the words.
    fn times(&self, said: &Said) -> Vec<(DateTime, Fit)> {
        let moment = said.moment;
        let Some(day) = self.day(said) else {
            return Vec::from_iter(
                moment.on(None, said.clock, self.hint).map(|time| (time, Fit::Meant)),
            );
        };
        let is_outside =
            self.end.is_some() && said.found.bound.is_some_and(|bound| bound.is_exclusive);
        let on = |(date, fit): (Date, Fit)| {
            if moment.has_time() {
                return Some((moment.on(Some(date), said.clock, self.hint)?, fit));
            }
            let is_bound = self.is_search || is_outside || matches!(day, Day::Stretch(..));
            let time = if (self.end == Some(End::Last)) != is_outside {
                Time::MAX
            } else {
                Time::midnight()
            };
            (is_bound && moment.day.is_some() && !moment.is_rough())
                .then(|| (date.to_datetime(time), fit))
        };
        self.dates(said, day, true).into_iter().filter_map(on).collect()
    }

    fn zoned(&self, said: &Said, time: DateTime) -> Option<(ZonedDateTime, Fit)> {
        let zone = said.moment.zone.as_ref();
        let time = time
            .to_zoned_datetime(
                zone.map_or(self.sentence.now.time_zone(), |zone| &zone.time_zone).clone(),
            )
            .ok()?;
        let is_unsure = zone.is_some_and(|zone| zone.is_out_of_season(&time));
        Some((time, if is_unsure { Fit::Ambiguous } else { said.fit }))
    }

    /// A time with no offset is in the request's zone, unless another param takes the zone that was said.
    fn local(&self, said: &Said, time: ZonedDateTime) -> ZonedDateTime {
        let keeps_zone = self.has_zone_param
            && said.moment.zone.as_ref().is_some_and(|zone| !zone.span.is_empty());
        if keeps_zone { time } else { time.with_time_zone(self.sentence.now.time_zone().clone()) }
    }

    fn offers(&self, said: &Said, shape: &Shape) -> Vec<Offer> {
        let (found, moment) = (said.found, said.moment);
        let Some((mut words, times)) = self.words_and_times(said, shape.wants) else {
            return Vec::new();
        };
        // A day that the slot does not take stays out of the words of the range.
        let is_whole = shape.wants == Wants::DateTime || moment.has_time() != moment.day.is_some();
        if let Some(range) = found.range.as_ref().filter(|_| self.has_both_ends && is_whole) {
            words.joint = Some((range.whole.clone(), 2));
        }
        let is_other_end = said.end().zip(self.end).is_some_and(|(said, own)| said != own);
        if !self.share_stretch(said, &mut words)
            && is_other_end
            && (self.has_both_ends || found.range.is_none())
        {
            return Vec::new();
        }
        // A time that names its zone is moved to any that the description names.
        let mut described = self
            .slot
            .described()
            .cursors()
            .take_while(|_| moment.zone.is_some() && !self.has_zone_param);
        let own_zone = described
            .find_map(|mut word| crate::zone::read(&mut word, self.sentence.now.time_zone()));
        let written = |(time, fit): (DateTime, Fit)| {
            let (zoned, least) = self.zoned(said, time)?;
            let zoned = match shape {
                Shape { is_utc: true, .. } => zoned.with_time_zone(TimeZone::UTC),
                Shape { has_offset: true, .. } => zoned,
                _ if let Some(own) = &own_zone => zoned.with_time_zone(own.time_zone.clone()),
                _ => self.local(said, zoned),
            };
            // The day in another mention is not moved with the time.
            let is_torn = shape.wants == Wants::Time
                && zoned.date() != time.date()
                && self.day(said).is_some()
                && (shape.is_utc || moment.day.is_none());
            let fit = if is_torn { Fit::Ambiguous } else { fit.max(least).max(words.fit) };
            Some(Offer { value: shape.write(&zoned)?.into(), fit, ..words.clone() })
        };
        let all: Vec<Offer> = times.into_iter().filter_map(written).collect();
        // What is typed in the slot's own shape is in the slot's own order.
        match all.iter().find(|offer| offer.value == self.sentence.text()[offer.span.clone()]) {
            Some(typed) if all.len() > 1 => vec![Offer { fit: said.fit, ..typed.clone() }],
            _ => all,
        }
    }

    /// An offer that lacks only its value, and the times for that.
    fn words_and_times(&self, said: &Said, wants: Wants) -> Option<(Offer, Vec<(DateTime, Fit)>)> {
        let (found, moment) = (said.found, said.moment);
        let words = |span: &Span| Offer::new(span.clone(), (), Fit::Meant);
        let zone =
            moment.zone.as_ref().map(|zone| zone.span.clone()).filter(|_| !self.has_zone_param);
        let borrowed_day = self
            .day_elsewhere
            .as_ref()
            .filter(|_| moment.day.is_none())
            .map(|(_, span)| span.clone());
        let whole = if self.has_zone_param {
            without_zone(self.sentence, found, moment)
        } else {
            found.span.clone()
        };
        match wants {
            Wants::Date => {
                let (day, span) = moment.day.as_ref().filter(|(_, span)| !span.is_empty())?;
                let mut words = words(span);
                // A date is only a part of "in 20 minutes".
                if moment.time_span().as_ref() == Some(span) && !found.is_weak {
                    words.applied.clear();
                }
                let dates = self.dates(said, *day, false).into_iter();
                let midnights = dates.map(|(date, fit)| (date.to_datetime(Time::midnight()), fit));
                // Beside its time, "Friday at midnight" is on Saturday.
                let takes_time = |slot: &Slot| {
                    slot.shape.as_ref().is_some_and(|shape| shape.wants == Wants::Time)
                };
                let is_timed = moment.zone.is_some()
                    || (moment.has_time() && !moment.is_bare && self.slots.iter().any(takes_time));
                Some((words, if is_timed { self.times(said) } else { midnights.collect() }))
            }
            Wants::Time => {
                let mut words = words(&moment.time_span()?);
                let date = self.day(said).and_then(Day::date);
                let time = moment.on(date, said.clock, self.hint)?;
                // An alarm with no day rings when the clock next shows its time.
                let is_next = (SignedDuration::ZERO..SignedDuration::from_hours(24))
                    .contains(&time.duration_since(said.clock.now));
                let has_date_param = self.slots.iter().any(|other| {
                    other.is_dated()
                        && other.shape.as_ref().is_none_or(|shape| shape.wants != Wants::Time)
                });
                if date.is_some()
                    && is_next
                    && (!has_date_param || date == Some(said.clock.now.date()))
                {
                    words.applied.extend(borrowed_day.into_iter().chain([whole]));
                }
                let part = moment.part.as_ref().map(|(_, span)| span.clone());
                words.applied.extend(
                    part.filter(|part| moment.day.as_ref().is_none_or(|day| day.1 != *part))
                        .into_iter()
                        .chain(zone),
                );
                Some((words, vec![(time, Fit::Meant)]))
            }
            _ => {
                let mut words = words(&whole);
                words.applied.extend(borrowed_day);
                Some((words, self.times(said)))
            }
        }
    }

    /// Gives each end of a range its own words of a stretch that fills both: "last month". Says whether it did.
    fn share_stretch(&self, said: &Said, words: &mut Offer) -> bool {
        let span = words.span.clone();
        let start = self.sentence.tokens.cursor_at(span.start);
        let is_from_it =
            said.found.range.is_none() && start.follows(dates::FROM) && self.moments.len() == 1;
        let last = match said.own_day().filter(|_| self.has_both_ends) {
            Some(Day::Stretch(_, last)) if said.end().is_none() || is_from_it => last,
            // What happened "on Monday" has a start and an end too.
            Some(Day::One(day) | Day::Weekly(day))
                if self.is_search
                    && said.end().is_none()
                    && self.moments.len() == 1
                    && !said.moment.has_time() =>
            {
                day
            }
            _ => return false,
        };
        let last_word = self.sentence.tokens.cursor_at(span.end).back(1).offset();
        let middle = if last_word > span.start {
            last_word
        } else {
            self.sentence.text().floor_char_boundary(span.end - 1)
        };
        // A search with no end runs up to today.
        let is_enough =
            self.end == Some(End::First) && self.is_search && last >= self.sentence.now.date();
        if !is_enough {
            *words = words.clone().among(span.clone(), 2);
        }
        words.span =
            if self.end == Some(End::First) { span.start..middle } else { middle..span.end };
        if self.end == Some(End::Last) && self.is_search && last >= self.sentence.now.date() {
            words.fit = Fit::Possible;
        }
        words.joint = Some((span, 2));
        true
    }

    fn component(&self, said: &Said, component: Component) -> Option<Offer> {
        let moment = said.moment;
        let (day, day_span) = moment.day.clone().unzip();
        let time = || {
            let (time, fit) =
                self.zoned(said, moment.on(day.and_then(Day::date), said.clock, self.hint)?)?;
            Some((self.local(said, time), fit))
        };
        let (values, place, span, fit) = match component {
            Component::Timestamp(parts) => {
                let (time, fit) = self.times(said).pop()?;
                let (time, least) = self.zoned(said, time)?;
                let value = i128::from(time.timestamp().as_second() * parts).into();
                return checked(self.slot, said.found.span.clone(), value, fit.max(least));
            }
            Component::Hour | Component::Minute => {
                let (time, fit) = time()?;
                let values =
                    vec![(time.hour().into(), true), (time.minute().into(), time.minute() != 0)];
                let (own, zone) =
                    (moment.time_span()?, moment.zone.as_ref().filter(|_| !self.has_zone_param));
                let span = zone
                    .filter(|zone| zone.span.start >= own.end)
                    .map_or(own.clone(), |zone| own.start..zone.span.end);
                (values, usize::from(component == Component::Minute), span, fit)
            }
            _ => {
                let (first, last) = day?.bounds()?;
                let parts = |date: Date| [date.year(), date.month().into(), date.day().into()];
                let shared = parts(first)
                    .into_iter()
                    .zip(parts(last))
                    .take_while(|(first, last)| first == last);
                let mut values: Vec<(i16, bool)> = shared.map(|(value, _)| (value, true)).collect();
                // A stretch that is no whole year or month has none of these parts.
                let is_whole = first == last
                    || (first.day() == 1
                        && last
                            == if values.len() == 1 {
                                last.last_of_year()
                            } else {
                                last.last_of_month()
                            }
                        && (values.len() == 2 || first.month() == 1));
                let has_year_param =
                    self.slots.iter().any(|slot| slot.amount.component == Some(Component::Year));
                let is_year_needed = values.len() == 1
                    || (first.year() != self.sentence.now.year()
                        && (has_year_param
                            || self.sentence.text()[day_span.clone()?]
                                .contains(&first.year().to_string())));
                values.first_mut().filter(|_| is_whole)?.1 = is_year_needed;
                let place = [Component::Year, Component::Month, Component::Day]
                    .iter()
                    .position(|own| *own == component)?;
                (values, place, day_span?, said.fit)
            }
        };
        // The parts of one date do not exclude each other, so each takes one of its characters.
        let (at, character) = self.sentence.text()[span.clone()]
            .char_indices()
            .nth(place)
            .filter(|_| !moment.is_bare)?;
        let own = span.start + at..span.start + at + character.len_utf8();
        let offer = checked(
            self.slot,
            own,
            i128::from(values.get(place)?.0).into(),
            fit.max(Fit::Possible),
        )?;
        Some(offer.among(span, values.iter().filter(|(_, is_needed)| *is_needed).count()))
    }
}

/// The words of a moment on the side of its zone that has the time.
pub fn without_zone(sentence: &Sentence, found: &Found, moment: &Moment) -> Span {
    let zone = moment
        .zone
        .as_ref()
        .map(|zone| &zone.span)
        .filter(|zone| !zone.is_empty() && crate::contains(&found.span, zone));
    match zone.zip(moment.time_span()) {
        Some((zone, time)) if zone.start >= time.end => {
            found.span.start..sentence.tokens.cursor_at(zone.start).passed()
        }
        Some((zone, _)) => sentence.tokens.cursor_at(zone.end).offset()..found.span.end,
        None => found.span.clone(),
    }
}

pub fn offers(slot: &Slot, shape: &Shape, slots: &[Slot], sentence: &Sentence) -> Vec<Offer> {
    if shape.wants == Wants::Duration {
        let length = |found: &Found| match &found.stated {
            Stated::Measure(measure) if measure.is_duration() => {
                Some(Offer::new(found.span.clone(), iso_duration(measure)?, Fit::Meant))
            }
            _ => None,
        };
        return sentence.found.iter().filter_map(length).collect();
    }
    let reader = Reader::new(slot, slots, sentence);
    let has_sure_time = reader.moments.iter().any(|Said { moment, .. }| {
        moment.has_time()
            && !moment.is_bare
            && moment.time_span() != moment.day.as_ref().map(|day| day.1.clone())
    });
    let is_outdone = |said: &&Said| said.moment.is_bare && said.moment.has_time() && has_sure_time;
    reader
        .moments
        .iter()
        .filter(|said| !is_outdone(said))
        .flat_map(|said| reader.offers(said, shape))
        .collect()
}

/// The parts of dates and times, for a number slot that is named for one.
pub fn components(
    slot: &Slot,
    component: Component,
    slots: &[Slot],
    sentence: &Sentence,
) -> Vec<Offer> {
    let reader = Reader::new(slot, slots, sentence);
    let is_other_end =
        |said: &&Said| said.end().zip(reader.end).is_some_and(|(said, own)| said != own);
    reader
        .moments
        .iter()
        .filter(|said| !is_other_end(said))
        .filter_map(|said| reader.component(said, component))
        .collect()
}

fn iso_duration(measure: &Measure) -> Option<String> {
    let (months, seconds) = measure.months_and_seconds()?;
    let has_days = measure.unit().size().float() >= 86_400.0;
    let days = if has_days { seconds / 86_400 } else { 0 };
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
