//! One pass over a sentence, which keeps the longest reading at each place and those inside it.

use jiff::ZonedDateTime;

use crate::Span;
use crate::calendar::{self, Clock, Moment};
use crate::exact::Number;
use crate::literal::{self, Literal};
use crate::measure::{self, Measure};
use crate::number::{self, Numeral, english};
use errand_language::{Class, Cursor, Tokens, is_among};

#[derive(Clone, Debug)]
pub struct Found {
    pub span: Span,
    pub reading: Reading,
    pub is_weak: bool,
    /// It lies inside a mention, or is a second reading of one.
    pub is_inner: bool,
    /// It is a second reading, which only a slot of its own kind brings out.
    pub is_second: bool,
}

#[derive(Clone, Debug)]
pub enum Reading {
    Number(Numeral),
    /// Digits said one by one.
    Digits(String),
    /// Number words that make no one number: "two fifty".
    Unclear,
    Measure(Measure),
    Moment(Box<Leanings>),
    Literal(Literal),
    Quotation,
}

/// A moment for a slot that looks forward, and for one that looks back.
#[derive(Clone, Debug)]
pub struct Leanings {
    pub coming: Moment,
    pub past: Moment,
    /// The sentence itself looks back: "since Monday".
    pub is_past: bool,
    pub end: Option<End>,
}

/// An end of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    First,
    Last,
}

struct Scanner<'a> {
    now: &'a ZonedDateTime,
    is_past: bool,
    found: Vec<Found>,
    /// Where the last moment that is only a second reading ended.
    bare_end: usize,
}

pub fn all(tokens: &Tokens, now: &ZonedDateTime) -> Vec<Found> {
    let is_past = tokens.has("was|were|did|happened|spent");
    let mut scanner = Scanner { now, is_past, found: Vec::new(), bare_end: 0 };
    let literals = literal::literals(tokens.text());
    // A value never runs into a path or an address. It may run through a code, as in "1h30m".
    let mut walls = literals.iter().filter(|(_, kind)| *kind != Literal::Code).peekable();
    let mut literals = literals.iter().peekable();
    let mut cursor = tokens.cursor();
    while !cursor.is_done() {
        let offset = cursor.offset();
        while literals.next_if(|(span, _)| span.start < offset).is_some() {}
        while walls.next_if(|(span, _)| span.start < offset).is_some() {}
        let bounded = walls.peek().map_or(cursor, |(span, _)| cursor.until(span.start));
        let count = scanner.found.len();
        let mut end = scanner.values(bounded).max(offset + 1);
        if let Some((span, kind)) = literals.next_if(|(span, _)| span.start == offset) {
            end = scanner.literal(tokens.text(), span, *kind, count, end);
        }
        cursor = tokens.cursor_at(end);
    }
    let mut found = scanner.found;
    spoil_neighbours(tokens, &mut found);
    with_quotations(tokens.text(), found)
}

impl Scanner<'_> {
    fn push(&mut self, span: Span, reading: Reading, is_weak: bool, is_second: bool) {
        self.found.push(Found { span, reading, is_weak, is_inner: is_second, is_second });
    }

    /// Holds a literal against the values from `count` on, which start with it. Returns the end.
    fn literal(
        &mut self,
        text: &str,
        span: &Span,
        kind: Literal,
        count: usize,
        end: usize,
    ) -> usize {
        let typed = &text[span.clone()];
        let is_padded = typed.bytes().all(|byte| byte.is_ascii_digit());
        if self.found.len() > count && (end > span.end || (end == span.end && !is_padded)) {
            if end == span.end {
                self.push(span.clone(), Reading::Literal(kind), true, true);
            }
            return end;
        }
        // The 5 of "5V" and the 7 of "007" may still be what a slot wants.
        let mut inner = self.found.split_off(count);
        inner.retain(|found| {
            (typed.len() <= 4 && matches!(found.reading, Reading::Number(_)))
                || (is_padded && found.span == *span)
        });
        let has_digit = typed.bytes().any(|byte| byte.is_ascii_digit());
        let is_weak = kind == Literal::Code && !is_padded && (!has_digit || typed.len() <= 4);
        self.push(span.clone(), Reading::Literal(kind), is_weak, false);
        self.found.extend(inner.into_iter().map(|found| Found {
            is_inner: true,
            is_weak: true,
            ..found
        }));
        span.end
    }

    /// Reads what starts at a cursor, and returns where it ends.
    fn values(&mut self, start: Cursor) -> usize {
        if start.is_done() {
            return 0;
        }
        let (number, number_end) = read(start, number::signed);
        let (measure, measure_end) = read(start, |cursor| {
            // In 一个晚上九点的闹钟, the unit is the start of a time.
            let clock = Clock::new(self.now, false);
            measure::read(cursor).filter(|_| {
                let mut unit = cursor.back(1);
                !(unit.sees("晚上") && Moment::read(&mut unit, clock).is_some())
            })
        });
        let (digits, digits_end) = read(start, number::spelt_digits);
        let amount_end = number_end.max(measure_end).max(digits_end);
        if let Some(end) = self.moments(start, amount_end, measure_end) {
            return end;
        }
        let span = start.offset()..amount_end;
        if let Some(digits) = digits.filter(|_| digits_end == amount_end) {
            let value = Number::decimal(&digits, "", 0);
            self.push(span.clone(), Reading::Digits(digits), false, false);
            if let Some(value) = value {
                self.found.push(Found {
                    span,
                    reading: Reading::Number(value.into()),
                    is_weak: true,
                    is_inner: true,
                    is_second: false,
                });
            }
            return amount_end;
        }
        // "Thirty second" is more often a length of time, and "10k" a number.
        let is_number = number.is_some_and(|number| {
            number_end == amount_end && (!number.is_ordinal || measure_end < amount_end)
        });
        if let Some(number) = number.filter(|_| number_end == amount_end) {
            if let Some(end) = run_on(start).filter(|_| is_number) {
                self.push(span.start..end, Reading::Unclear, false, false);
                return end;
            }
            self.push(span.clone(), Reading::Number(number), number.is_weak, !is_number);
        }
        if let Some(measure) = measure.filter(|_| measure_end == amount_end) {
            let is_weak = measure.numeral.is_weak;
            self.push(span, Reading::Measure(measure), is_weak, is_number);
        }
        amount_end
    }

    /// Reads a moment or a range, and returns its end if no amount has a better claim to the words.
    fn moments(&mut self, start: Cursor, amount_end: usize, measure_end: usize) -> Option<usize> {
        let clocks = [false, true].map(|is_past| Clock::new(self.now, is_past));
        let (moment, end) = read(start, |cursor| Moment::read(cursor, clocks[0]));
        let may_be_range = moment.is_some() || amount_end > 0;
        let range = |clock| calendar::range(&mut { start }, clock);
        if may_be_range
            && let Some(coming) =
                range(clocks[0]).filter(|[_, (_, last)]| last.end > end.max(amount_end))
        {
            let range_end = coming[1].1.end;
            let past = range(clocks[1]).unwrap_or_else(|| coming.clone());
            for (((coming, span), (past, _)), end) in
                coming.into_iter().zip(past).zip([End::First, End::Last])
            {
                let leanings = Leanings { coming, past, is_past: self.is_past, end: Some(end) };
                self.push(span, Reading::Moment(Box::new(leanings)), false, false);
            }
            return Some(range_end);
        }
        let coming = moment.filter(|_| end >= amount_end)?;
        // "Ten minutes" is never ten o'clock, but 2027年 is a year.
        let is_bare = coming.is_bare;
        if is_bare
            && (start.offset() < self.bare_end || (measure_end == end && coming.day.is_none()))
        {
            return None;
        }
        let mut after = start;
        let past = Moment::read(&mut after, clocks[1]).unwrap_or_else(|| coming.clone());
        let mut leanings = Leanings { coming, past, is_past: self.is_past, end: None };
        if start.follows("since|自")
            || (start.follows("从") && start.back(1).follows("自"))
            || after.sees("以来|至今")
        {
            leanings.is_past = true;
        }
        if leanings.is_past != self.is_past
            || start.follows("since|from|after|starting|从")
            || after.sees("以后|之后|开始")
        {
            leanings.end = Some(End::First);
        } else if start.follows("until|till|through|before|至") || after.sees("之前|以前|为止")
        {
            leanings.end = Some(End::Last);
        }
        if is_part_of_more(start, after) {
            leanings.coming.spoil();
            leanings.past.spoil();
        }
        let span = after.since(start);
        let is_now = start.sees("now|right now|现在|马上|立刻|立即");
        let is_weak = is_bare
            || is_now
            || (after.at == start.at + 1 && start.sees("may|night|morning|evening|weekend"));
        let is_one_number = amount_end == end && measure_end < end;
        self.push(span.clone(), Reading::Moment(Box::new(leanings)), is_weak, is_bare);
        if is_bare {
            self.bare_end = end;
            return None;
        }
        if let Some(number) = number::signed(&mut { start }).filter(|_| is_one_number) {
            self.found.push(Found {
                span,
                reading: Reading::Number(number),
                is_weak: true,
                is_inner: true,
                is_second: false,
            });
        }
        self.length_within(start, after);
        Some(end)
    }

    /// The "20 minutes" of "in 20 minutes", and the "5 days" of "the next 5 days".
    fn length_within(&mut self, start: Cursor, after: Cursor) {
        let mut cursor = start;
        cursor.take("the");
        cursor.take("in|in about|after|next|last|past|coming|upcoming|following|previous|过|再过|过去|最近|近|未来|接下来|今后");
        cursor.take("的");
        let from = cursor;
        if let Some(length) = measure::duration(&mut cursor)
            && (cursor.at == after.at
                || cursor.sees("from|later|ago|back|earlier|后|前|以后|之后|以前|之前"))
            && length.parts[0].amount.float() < 1000.0
        {
            self.push(cursor.since(from), Reading::Measure(length), false, true);
        }
    }
}

/// What a reader finds at a cursor, and the byte at which it ends.
fn read<T>(
    mut cursor: Cursor,
    reader: impl FnOnce(&mut Cursor) -> Option<T>,
) -> (Option<T>, usize) {
    let found = reader(&mut cursor);
    let end = if found.is_some() { cursor.passed() } else { 0 };
    (found, end)
}

/// The end of two spelt numbers with nothing between, as in "two fifty".
fn run_on(mut cursor: Cursor) -> Option<usize> {
    let is_name = cursor.back(1).is(Class::Word) && !cursor.follows("to|for|at|by|is|of|send|pay");
    let first = number::signed(&mut cursor)?;
    (!is_name && !first.is_ordinal && english::is_number_word(cursor.back(1).word()))
        .then_some(())?;
    cursor.skip_hyphen();
    cursor.take("oh");
    (english::is_number_word(cursor.word()) && measure::duration(&mut { cursor }).is_none())
        .then_some(())?;
    number::unsigned(&mut cursor).map(|_| cursor.passed())
}

/// Whether words around a moment count from it in a way that was not read: "3 working days after".
fn is_part_of_more(start: Cursor, after: Cursor) -> bool {
    let link = if start.follows("the") { start.back(2) } else { start.back(1) };
    let counted = link.back(1).word();
    let units = "day|week|weekend|weekday|month|year|hour|minute|night|morning|evening|fortnight";
    let is_unit = is_among(counted.strip_suffix('s').unwrap_or(counted), units);
    (link.sees("before|after|following|preceding") && is_unit)
        || (link.sees("of")
            && is_among(counted, "end|middle|start|beginning|half|eve|week|weekend"))
        || (link.sees("from") && is_unit && link.back(1).follows("working|business|few"))
        || start.follows("every|each|每|mid|early|late")
        || after.sees("上旬|中旬|下旬|前夕")
}

/// Two days with nothing between them are one that was not read: "Friday next month".
fn spoil_neighbours(tokens: &Tokens, found: &mut [Found]) {
    let has_day = |found: &Found| matches!(&found.reading, Reading::Moment(moment) if moment.coming.day.is_some());
    let days: Vec<usize> =
        (0..found.len()).filter(|at| !found[*at].is_weak && has_day(&found[*at])).collect();
    for pair in days.windows(2) {
        let mut between = tokens.cursor_at(found[pair[0]].span.end);
        between.take("of|in|的");
        if between.offset() != found[pair[1]].span.start {
            continue;
        }
        for at in pair {
            if let Reading::Moment(moment) = &mut found[*at].reading {
                moment.coming.spoil();
                moment.past.spoil();
            }
        }
    }
}

/// Adds the quotations, and marks what lies inside them. One that cuts a mention is no quotation.
fn with_quotations(text: &str, found: Vec<Found>) -> Vec<Found> {
    let outer: Vec<Span> =
        found.iter().filter(|found| !found.is_inner).map(|found| found.span.clone()).collect();
    let cuts = |offset: usize| {
        outer
            .get(outer.partition_point(|span| span.end <= offset))
            .is_some_and(|span| span.start < offset)
    };
    let mut quotations = literal::quotations(text);
    quotations.retain(|span| !cuts(span.start) && !cuts(span.end));
    let is_quoted = |offset: usize| {
        quotations
            .get(quotations.partition_point(|span| span.end <= offset))
            .is_some_and(|span| span.start <= offset)
    };
    let quotation = |span: &Span| Found {
        span: span.clone(),
        reading: Reading::Quotation,
        is_weak: false,
        is_inner: false,
        is_second: false,
    };
    let marked = found
        .into_iter()
        .map(|found| Found { is_inner: found.is_inner || is_quoted(found.span.start), ..found });
    let mut all: Vec<Found> = quotations.iter().map(quotation).chain(marked).collect();
    all.sort_by_key(|found| found.span.start);
    all
}
