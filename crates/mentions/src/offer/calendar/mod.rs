//! Dates and times for a slot, in its shape.

mod components;

use errand_language::lexicon::{dates, params};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, ZonedDateTime};

use crate::calendar::day::add_days;
use crate::calendar::{Clock, Day, Moment, PartOfDay};
use crate::cursor::CursorExt;
use crate::scan::{End, Found};
use crate::slot::{Shape, Tense, Wants};
use crate::{Fit, Offer, Sentence, Slot, Span, contains, zone};

/// A moment, in the tense that one slot gives it.
struct Said<'a> {
    found: &'a Found,
    moment: &'a Moment,
    clock: Clock<'a>,
    /// No offer of it fits better.
    fit: Fit,
}

impl Said<'_> {
    /// The day itself is not meant: "before March".
    fn is_exclusive(&self) -> bool {
        self.found.bound.is_some_and(|bound| bound.is_exclusive)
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

/// The parts of dates and times for a number slot that is named for one, and the whole for a slot with a shape.
pub fn offers(slot: &Slot, slots: &[Slot], sentence: &Sentence) -> Vec<Offer> {
    let mut all = Vec::new();
    if sentence.found.iter().all(|found| found.stated.tenses().is_none()) {
        return all;
    }
    let reader = Reader::new(slot, slots, sentence);
    if let Some(component) = slot.amount.component {
        let own = reader.moments.iter().filter(|said| !reader.is_other_end(said));
        all.extend(own.filter_map(|said| reader.component(said, component)));
    }
    if let Some(shape) = slot.shape.as_ref().filter(|shape| shape.wants != Wants::Duration) {
        let has_sure_time = reader.moments.iter().any(|Said { moment, .. }| {
            moment.has_time() && !moment.is_bare && moment.time_span() != moment.day_span()
        });
        let is_outdone = |moment: &Moment| moment.is_bare && moment.has_time() && has_sure_time;
        let own = reader.moments.iter().filter(|said| !is_outdone(said.moment));
        all.extend(own.flat_map(|said| reader.offers(said, shape)));
    }
    all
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
            let tenses = found.stated.tenses()?;
            let is_past = is_past || (tenses.is_past && slot.tense != Tense::Future);
            let moment = if is_past { &tenses.past } else { &tenses.coming };
            let mut clock = Clock::new(&sentence.now, is_past);
            if let Some(zone) = &moment.zone {
                clock.now = zone.time_zone.to_datetime(sentence.now.timestamp());
            }
            let is_unsure = slot.tense == Tense::Either && moment.day != tenses.past.day;
            let fit = if is_unsure { Fit::Ambiguous } else { Fit::meant_if(!found.is_weak) };
            Some(Said { found, moment, clock, fit })
        };
        let mut moments: Vec<Said> = sentence.found.iter().filter_map(said).collect();
        let sure = moments.iter().filter(|said| !said.found.is_weak);
        let mut days = sure.filter_map(|said| said.moment.day.as_ref());
        let day_elsewhere = days.next().map(|(first, span)| {
            (if days.all(|(day, _)| day == first) { *first } else { Day::Unknown }, span.clone())
        });
        let hint = sentence.tokens.cursors().find_map(|mut cursor| cursor.key(dates::HINTS));
        let hint = hint.map(PartOfDay::named);
        // With no day, a range ends at the first such time after its start.
        for at in (1..moments.len()).filter(|_| day_elsewhere.is_none()) {
            let (first, last) = (&moments[at - 1], &moments[at]);
            let is_last = last.found.range.as_ref().is_some_and(|range| range.end == End::Last);
            if is_last && let Some(now) = first.moment.on(None, first.clock, hint) {
                moments[at].clock = Clock { now, is_past: false, ..last.clock };
            }
        }
        Self {
            slot,
            slots,
            sentence,
            moments,
            end,
            has_both_ends: other_end.is_some(),
            is_search: (is_past && end.is_some()) || slot.is_named(params::SEARCHES),
            has_zone_param: slots.iter().any(Slot::takes_zone),
            hint,
            day_elsewhere,
        }
    }

    fn is_other_end(&self, said: &Said) -> bool {
        said.found.end().zip(self.end).is_some_and(|(said, own)| said != own)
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
        let is_outside = said.is_exclusive() && !said.moment.has_time();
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
            Some(End::Last) if self.has_both_ends || said.found.end().is_some() => Some(last),
            _ => None,
        };
        date.map(|date| (date, Fit::Meant)).into_iter().collect()
    }

    /// What a clock shows in the zone of the words.
    fn times(&self, said: &Said) -> Vec<(DateTime, Fit)> {
        let moment = said.moment;
        let Some(day) = self.day(said) else {
            let time = moment.on(None, said.clock, self.hint);
            return Vec::from_iter(time.map(|time| (time, Fit::Meant)));
        };
        let is_outside = self.end.is_some() && said.is_exclusive();
        let on = |(date, fit): (Date, Fit)| {
            if moment.has_time() {
                return Some((moment.on(Some(date), said.clock, self.hint)?, fit));
            }
            let is_bound = self.is_search || is_outside || matches!(day, Day::Stretch(..));
            let is_end = (self.end == Some(End::Last)) != is_outside;
            let time = if is_end { Time::MAX } else { Time::midnight() };
            (is_bound && moment.day.is_some() && !moment.is_rough())
                .then(|| (date.to_datetime(time), fit))
        };
        self.dates(said, day, true).into_iter().filter_map(on).collect()
    }

    fn zoned(&self, said: &Said, time: DateTime) -> Option<(ZonedDateTime, Fit)> {
        let zone = said.moment.zone.as_ref();
        let time_zone = zone.map_or(self.sentence.now.time_zone(), |zone| &zone.time_zone);
        let time = time.to_zoned_datetime(time_zone.clone()).ok()?;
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
        let is_anothers = self.is_other_end(said) && (self.has_both_ends || found.range.is_none());
        if !self.share_stretch(said, &mut words) && is_anothers {
            return Vec::new();
        }
        // A time that names its zone is moved to any that the description names.
        let may_move = moment.zone.is_some() && !self.has_zone_param;
        let mut described = self.slot.described().cursors().take_while(|_| may_move);
        let own_zone =
            described.find_map(|mut word| zone::read(&mut word, self.sentence.now.time_zone()));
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
            let is_unsure = is_torn || self.may_be_as_typed(said, time);
            let fit = if is_unsure { Fit::Ambiguous } else { fit.max(least).max(words.fit) };
            Some(Offer { value: shape.write(&zoned)?.into(), fit, ..words.clone() })
        };
        let all: Vec<Offer> = times.into_iter().filter_map(written).collect();
        // What is typed in the slot's own shape is in the slot's own order.
        match all.iter().find(|offer| offer.value == self.sentence.typed(&offer.span)) {
            Some(typed) if all.len() > 1 => vec![Offer { fit: said.fit, ..typed.clone() }],
            _ => all,
        }
    }

    /// "10:30", said at nine in the evening, is the next such time to some, and a 24-hour time to others.
    fn may_be_as_typed(&self, said: &Said, time: DateTime) -> bool {
        let is_by_the_clock =
            self.day(said).is_none() && said.moment.part.is_none() && self.hint.is_none();
        let typed = said.moment.time_span().map(|span| self.sentence.typed(&span));
        let typed = typed.filter(|text| text.contains(':')).map(str::parse::<Time>);
        is_by_the_clock && matches!(typed, Some(Ok(typed)) if typed.hour() != time.hour())
    }

    /// An offer that lacks only its value, and the times for that.
    fn words_and_times(&self, said: &Said, wants: Wants) -> Option<(Offer, Vec<(DateTime, Fit)>)> {
        let (found, moment) = (said.found, said.moment);
        let words = |span: &Span| Offer::new(span.clone(), (), Fit::Meant);
        let zone =
            moment.zone.as_ref().map(|zone| zone.span.clone()).filter(|_| !self.has_zone_param);
        let borrowed_day = self.day_elsewhere.clone().filter(|_| moment.day.is_none());
        let borrowed_day = borrowed_day.map(|(_, span)| span);
        let whole = without_zone(self.sentence, found, moment).filter(|_| self.has_zone_param);
        let whole = whole.unwrap_or(found.span.clone());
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
                let takes_time = |slot: &Slot| slot.wants() == Some(Wants::Time);
                let is_timed = moment.zone.is_some()
                    || (moment.has_time() && !moment.is_bare && self.slots.iter().any(takes_time));
                Some((words, if is_timed { self.times(said) } else { midnights.collect() }))
            }
            Wants::Time => {
                let mut words = words(&moment.time_span()?);
                let date = self.day(said).and_then(Day::date);
                // Among several days, what the clock now shows says nothing of the half of the day.
                let other_day = self.day(said).and_then(|_| add_days(said.clock.today(), 1));
                let time = moment.on(date.or(other_day), said.clock, self.hint)?;
                // An alarm with no day rings when the clock next shows its time.
                let is_next = (SignedDuration::ZERO..SignedDuration::from_hours(24))
                    .contains(&time.duration_since(said.clock.now));
                let takes_date = |slot: &Slot| slot.is_dated() && slot.wants() != Some(Wants::Time);
                let is_today = date == Some(said.clock.now.date());
                if date.is_some() && is_next && (is_today || !self.slots.iter().any(takes_date)) {
                    words.applied.extend(borrowed_day.into_iter().chain([whole]));
                }
                let part = moment.part.as_ref().map(|(_, span)| span.clone());
                words.applied.extend(part.filter(|part| moment.day_span().as_ref() != Some(part)));
                words.applied.extend(zone);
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
        let (is_alone, is_no_end) = (self.moments.len() == 1, said.found.end().is_none());
        let is_from_it = said.found.range.is_none() && start.follows(dates::FROM) && is_alone;
        // What happened "on Monday" has a start and an end too.
        let is_all_day = self.is_search && is_no_end && is_alone && !said.moment.has_time();
        let last = match said.own_day().filter(|_| self.has_both_ends) {
            Some(Day::Stretch(_, last)) if is_no_end || is_from_it => last,
            Some(Day::One(day) | Day::Weekly(day)) if is_all_day => day,
            _ => return false,
        };
        let last_word = self.sentence.tokens.cursor_at(span.end).back(1).offset();
        let middle = if last_word > span.start {
            last_word
        } else {
            self.sentence.text().floor_char_boundary(span.end - 1)
        };
        // A search with no end runs up to today.
        let is_open = self.is_search && last >= self.sentence.now.date();
        let is_first = self.end == Some(End::First);
        if !(is_open && is_first) {
            words.applied.clear();
        }
        if is_open && !is_first {
            words.fit = Fit::Possible;
        }
        words.span = if is_first { span.start..middle } else { middle..span.end };
        words.joint = Some((span, 2));
        true
    }
}

/// The words of a moment on the side of its zone that has the time, if they name a zone.
pub fn without_zone(sentence: &Sentence, found: &Found, moment: &Moment) -> Option<Span> {
    let (zone, time) = (&moment.zone.as_ref()?.span, moment.time_span()?);
    let (before, after) = sentence.around(zone);
    (!zone.is_empty() && contains(&found.span, zone)).then(|| match zone.start >= time.end {
        true => found.span.start..before.passed(),
        false => after.offset()..found.span.end,
    })
}
