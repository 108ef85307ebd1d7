//! One pass over a sentence, which keeps the longest reading at each place and those inside it.

use errand_language::lexicon::{dates, numbers};
use errand_language::{Class, Cursor, Tokens, is_among};
use jiff::ZonedDateTime;

use crate::calendar::{self, Clock, Moment};
use crate::cursor::CursorExt;
use crate::exact::Number;
use crate::literal::{self, Literal};
use crate::measure::{self, Measure};
use crate::number::{self, Numeral};
use crate::span::{cuts_any, overlaps_any};
use crate::unit::Unit;
use crate::{Span, neighbours};

/// Far more than any call holds.
const MAX_FOUND: usize = 500;

/// A stretch of the sentence, and what it states.
#[derive(Clone, Debug, Default)]
pub struct Found {
    pub span: Span,
    pub stated: Stated,
    pub is_weak: bool,
    /// It lies inside a mention, or is a second reading of one.
    pub is_inner: bool,
    /// It is a second reading, which only a slot of its own kind brings out.
    pub is_second: bool,
    pub bound: Option<Bound>,
    pub range: Option<RangeEnd>,
    /// The time that it is a rate in, and the words that say so.
    pub rate: Option<(Unit, Span)>,
    /// It is the 10 of "7 out of 10", which these words say.
    pub scale_top: Option<Span>,
}

impl Found {
    fn new(span: Span, stated: Stated) -> Self {
        Self { span, stated, ..Self::default() }
    }

    /// Which end of a range it is, or of which it is the bound.
    pub fn end(&self) -> Option<End> {
        self.range.as_ref().map(|range| range.end).or(self.bound.map(|bound| bound.end))
    }

    fn inner(self) -> Self {
        Self { is_inner: true, is_weak: true, ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub enum Stated {
    Number(Numeral),
    /// Number words that make no one number: "two fifty", "zero four seven".
    #[default]
    Unclear,
    Measure(Measure),
    Moment(Box<Tenses>),
    Literal(Literal),
    Quotation,
}

impl Stated {
    pub fn numeral(&self) -> Option<Numeral> {
        match self {
            Self::Number(numeral) => Some(*numeral),
            Self::Measure(measure) => Some(measure.numeral()),
            _ => None,
        }
    }

    pub fn measure(&self) -> Option<&Measure> {
        if let Self::Measure(measure) = self { Some(measure) } else { None }
    }

    pub fn unit(&self) -> Option<Unit> {
        self.measure().map(Measure::unit)
    }

    pub fn tenses(&self) -> Option<&Tenses> {
        if let Self::Moment(tenses) = self { Some(tenses) } else { None }
    }
}

/// A moment for a slot that looks forward, and for one that looks back.
#[derive(Clone, Debug)]
pub struct Tenses {
    pub coming: Moment,
    pub past: Moment,
    /// The sentence itself looks back: "since Monday".
    pub is_past: bool,
}

impl Tenses {
    fn make_unknown(&mut self) {
        self.coming.make_unknown();
        self.past.make_unknown();
    }
}

/// What a word such as "under" or "since" makes of a value.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub end: End,
    /// The day itself is not meant: "before March".
    pub is_exclusive: bool,
}

#[derive(Clone, Debug)]
pub struct RangeEnd {
    pub end: End,
    /// Both ends, and the words that make them a range.
    pub whole: Span,
    pub is_rising: bool,
    /// An amount with the scale and the unit that only the other end states.
    pub completed: Option<Stated>,
}

/// An end of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    First,
    Last,
}

struct Scanner<'a> {
    tokens: &'a Tokens,
    /// One looks forward, and the other back.
    clocks: [Clock<'a>; 2],
    is_past: bool,
    found: Vec<Found>,
    /// Where the last moment that is only a second reading ended.
    bare_end: usize,
}

pub fn all(tokens: &Tokens, now: &ZonedDateTime) -> Vec<Found> {
    let is_past = tokens.has(dates::PAST_TENSE);
    let clocks = [false, true].map(|is_past| Clock::new(now, is_past));
    let mut scanner = Scanner { tokens, clocks, is_past, found: Vec::new(), bare_end: 0 };
    let literals = literal::literals(tokens.text());
    // A value never runs into a path or an address. It may run through a code, as in "1h30m".
    let mut walls = literals.iter().filter(|(_, kind)| *kind != Literal::Code).peekable();
    let mut literals = literals.iter().peekable();
    let mut cursor = tokens.cursor();
    while !cursor.is_done() && scanner.found.len() < MAX_FOUND {
        let offset = cursor.offset();
        while literals.next_if(|(span, _)| span.start < offset).is_some() {}
        while walls.next_if(|(span, _)| span.start < offset).is_some() {}
        let bounded = walls.peek().map_or(cursor, |(span, _)| cursor.until(span.start));
        let count = scanner.found.len();
        let mut end = scanner.values(bounded).max(offset + 1);
        if let Some((span, kind)) = literals.next_if(|(span, _)| span.start == offset) {
            end = scanner.literal(span, *kind, count, end);
        }
        cursor = tokens.cursor_at(end);
    }
    let mut found = scanner.found;
    forget_adjacent_days(tokens, &mut found);
    neighbours::read(tokens, &mut found);
    with_quotations(tokens.text(), found)
}

impl Scanner<'_> {
    fn push(&mut self, span: Span, stated: Stated, is_weak: bool, is_second: bool) {
        let found = Found::new(span, stated);
        self.found.push(Found { is_weak, is_inner: is_second, is_second, ..found });
    }

    /// Holds a literal against the values from `count` on, which start with it. Returns the end.
    fn literal(&mut self, span: &Span, kind: Literal, count: usize, end: usize) -> usize {
        let typed = &self.tokens.text()[span.clone()];
        let is_padded = typed.bytes().all(|byte| byte.is_ascii_digit());
        if self.found.len() > count && (end > span.end || (end == span.end && !is_padded)) {
            if end == span.end {
                self.push(span.clone(), Stated::Literal(kind), true, true);
            }
            return end;
        }
        // The 5 of "5V" and the 7 of "007" may still be what a slot wants.
        let mut inner = self.found.split_off(count);
        inner.retain(|found| {
            (typed.len() <= 4 && matches!(found.stated, Stated::Number(_)))
                || (is_padded && found.span == *span)
        });
        let has_digit = typed.bytes().any(|byte| byte.is_ascii_digit());
        let is_weak = kind == Literal::Code && !is_padded && (!has_digit || typed.len() <= 4);
        self.push(span.clone(), Stated::Literal(kind), is_weak, false);
        self.found.extend(inner.into_iter().map(Found::inner));
        span.end
    }

    /// Reads what starts at a cursor, and returns where it ends.
    fn values(&mut self, start: Cursor) -> usize {
        if start.is_done() {
            return 0;
        }
        let (number, number_end) = read(start, number::signed);
        let (measure, measure_end) = read(start, |cursor| {
            let measure = measure::read(cursor)?;
            // In 一个晚上九点的闹钟, the unit is the start of a time.
            let mut unit = cursor.back(1);
            let is_time = unit.sees(dates::UNITS_OR_PARTS)
                && Moment::read(&mut unit, self.clocks[0]).is_some();
            (!is_time).then_some(measure)
        });
        let (digits, digits_end) = read(start, number::spelt_digits);
        let amount_end = number_end.max(measure_end).max(digits_end);
        if let Some(end) = self.moments(start, amount_end, measure_end) {
            return end;
        }
        let span = start.offset()..amount_end;
        if let Some(digits) = digits.filter(|_| digits_end == amount_end) {
            self.push(span.clone(), Stated::Unclear, false, false);
            let value = Number::decimal(&digits, "", 0);
            self.found
                .extend(value.map(|value| Found::new(span, Stated::Number(value.into())).inner()));
            return amount_end;
        }
        // "Thirty second" is more often a length of time, and "10k" a number.
        let is_number = number.is_some_and(|number| {
            number_end == amount_end && (!number.is_ordinal || measure_end < amount_end)
        });
        if let Some(number) = number.filter(|_| number_end == amount_end) {
            if let Some(end) = run_on(start).filter(|_| is_number) {
                self.push(span.start..end, Stated::Unclear, false, false);
                return end;
            }
            self.push(span.clone(), Stated::Number(number), number.is_weak, !is_number);
        }
        if let Some(measure) = measure.filter(|_| measure_end == amount_end) {
            let is_weak = measure.numeral().is_weak;
            self.push(span, Stated::Measure(measure), is_weak, is_number);
        }
        amount_end
    }

    /// Reads a moment or a range, and returns its end if no amount has a better claim to the words.
    fn moments(&mut self, start: Cursor, amount_end: usize, measure_end: usize) -> Option<usize> {
        let clocks = self.clocks;
        let (moment, end) = read(start, |cursor| Moment::read(cursor, clocks[0]));
        if let Some(end) = self.range(start, end.max(amount_end)) {
            return Some(end);
        }
        let coming = moment.filter(|_| end >= amount_end)?;
        // "Ten minutes" is never ten o'clock, but 2027年 is a year.
        let is_bare = coming.is_bare;
        let is_amount = measure_end == end && coming.day.is_none();
        if is_bare && (start.offset() < self.bare_end || is_amount) {
            return None;
        }
        let mut after = start;
        let past = Moment::read(&mut after, clocks[1]).unwrap_or_else(|| coming.clone());
        let is_since = start.before(dates::SINCE).is_some() || after.sees(dates::SINCE_AFTER);
        let mut tenses = Tenses { coming, past, is_past: self.is_past || is_since };
        if is_part_of_more(start, after) {
            tenses.make_unknown();
        }
        let span = after.since(start);
        let is_now = start.sees(dates::NOW);
        let is_weak = is_bare || is_now || (after.at == start.at + 1 && start.sees(dates::WEAK));
        let is_one_number = amount_end == end && measure_end < end;
        self.push(span.clone(), Stated::Moment(Box::new(tenses)), is_weak, is_bare);
        let since = Bound { end: End::First, is_exclusive: false };
        self.found.last_mut()?.bound = if is_since { Some(since) } else { bound(start, after) };
        if is_bare {
            self.bare_end = end;
            return None;
        }
        if let Some(number) = number::signed(&mut { start }).filter(|_| is_one_number) {
            self.found.push(Found::new(span, Stated::Number(number)).inner());
        }
        self.length_within(start, after);
        Some(end)
    }

    /// Reads a range of moments that goes on past the value which ends at `first_end`, and returns its end.
    fn range(&mut self, start: Cursor, first_end: usize) -> Option<usize> {
        // Looking for a link costs far less than reading the first end again.
        let reach =
            if first_end == 0 { 0 } else { self.tokens.cursor_at(first_end).at + 6 - start.at };
        (1..reach)
            .map(|count| start.ahead(count))
            .find(|next| next.sees(dates::RANGE_LINKS) || next.sees(dates::AND))?;
        let range = |clock| calendar::range(&mut { start }, clock);
        let coming = range(self.clocks[0]).filter(|[_, (_, last)]| last.end > first_end)?;
        let past = range(self.clocks[1]).unwrap_or_else(|| coming.clone());
        let whole = neighbours::whole_range(self.tokens, &coming[0].1, &coming[1].1);
        for (((coming, span), (past, _)), end) in
            coming.into_iter().zip(past).zip([End::First, End::Last])
        {
            let tenses = Box::new(Tenses { coming, past, is_past: self.is_past });
            let range =
                Some(RangeEnd { end, whole: whole.clone(), is_rising: true, completed: None });
            self.found.push(Found { range, ..Found::new(span, Stated::Moment(tenses)) });
        }
        self.found.last().map(|last| last.span.end)
    }

    /// The "20 minutes" of "in 20 minutes", and the "5 days" of "the next 5 days".
    fn length_within(&mut self, start: Cursor, after: Cursor) {
        let mut cursor = start;
        cursor.take(dates::ARTICLE);
        cursor.take(dates::BEFORE_LENGTH);
        cursor.take(dates::BEFORE_STRETCH);
        cursor.take(dates::OF);
        let from = cursor;
        if let Some(length) = measure::duration(&mut cursor)
            && (cursor.at == after.at || { cursor }.key(dates::DIRECTIONS).is_some())
            && length.numeral().value.float() < 1000.0
        {
            self.push(cursor.since(from), Stated::Measure(length), false, true);
        }
    }
}

/// What a reader finds at a cursor, and the byte at which it ends.
fn read<T>(mut cursor: Cursor, rule: impl FnOnce(&mut Cursor) -> Option<T>) -> (Option<T>, usize) {
    let found = rule(&mut cursor);
    let end = if found.is_some() { cursor.passed() } else { 0 };
    (found, end)
}

/// What the words on either side of a moment make it a bound of.
fn bound(start: Cursor, mut after: Cursor) -> Option<Bound> {
    let start = start.before(dates::ARTICLE).unwrap_or(start);
    let leading = dates::BOUNDS.iter();
    let leading = leading.filter_map(|(key, words)| Some((start.before(words)?.at, *key))).min();
    let key = after.key(dates::LATE_BOUNDS).or(leading.map(|(_, key)| key))?;
    let end = if matches!(key, "from" | "after") { End::First } else { End::Last };
    Some(Bound { end, is_exclusive: matches!(key, "after" | "before") })
}

/// The end of two spelt numbers with nothing between, as in "two fifty".
fn run_on(mut cursor: Cursor) -> Option<usize> {
    let is_name = cursor.back(1).is(Class::Word) && !cursor.follows(numbers::BEFORE_VALUE);
    let first = number::signed(&mut cursor)?;
    let is_spelt = number::is_number_word(cursor.back(1).word());
    (!is_name && !first.is_ordinal && is_spelt).then_some(())?;
    cursor.skip_hyphen();
    cursor.key(numbers::DICTATED);
    let is_spelt = cursor.is(Class::Word) && number::is_number_word(cursor.word());
    (is_spelt && measure::duration(&mut { cursor }).is_none()).then_some(())?;
    number::unsigned(&mut cursor).map(|_| cursor.passed())
}

/// Whether words around a moment count from it in a way that was not read: "3 working days after".
fn is_part_of_more(start: Cursor, after: Cursor) -> bool {
    let link = start.before(dates::ARTICLE).unwrap_or(start).back(1);
    let counted = link.back(1).word();
    let is_period = is_among(counted.strip_suffix('s').unwrap_or(counted), dates::PERIODS);
    (is_period && link.sees(dates::COUNTED_FROM))
        || (is_period && link.sees(dates::FROM) && link.back(1).follows(dates::UNCOUNTABLE))
        || (link.sees(dates::OF) && is_among(counted, dates::SHARES))
        || start.follows(dates::BEFORE_UNKNOWN)
        || after.sees(dates::AFTER_UNKNOWN)
}

/// Two days with nothing between them are one that was not read: "Friday next month".
fn forget_adjacent_days(tokens: &Tokens, found: &mut [Found]) {
    let has_day = |found: &Found| found.stated.tenses().is_some_and(|one| one.coming.day.is_some());
    let days: Vec<usize> =
        (0..found.len()).filter(|at| !found[*at].is_weak && has_day(&found[*at])).collect();
    for pair in days.windows(2) {
        let mut between = tokens.cursor_at(found[pair[0]].span.end);
        between.take(dates::OF);
        if between.offset() != found[pair[1]].span.start {
            continue;
        }
        for at in pair {
            if let Stated::Moment(moment) = &mut found[*at].stated {
                moment.make_unknown();
            }
        }
    }
}

/// Adds the quotations, and marks what lies inside them. One that cuts a mention is no quotation.
fn with_quotations(text: &str, mut found: Vec<Found>) -> Vec<Found> {
    let mut quotations = literal::quotations(text);
    let outer = found.iter().filter(|found| !found.is_inner);
    let outer: Vec<Span> = outer.map(|found| found.span.clone()).collect();
    quotations.retain(|span| !cuts_any(&outer, span));
    for one in &mut found {
        one.is_inner |= overlaps_any(&quotations, &(one.span.start..one.span.start + 1));
    }
    found.splice(..0, quotations.into_iter().map(|span| Found::new(span, Stated::Quotation)));
    found.sort_by_key(|found| found.span.start);
    found
}
