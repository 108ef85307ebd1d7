//! The arithmetic that a sentence states, as a plain expression.

use errand_language::lexicon::operations;
use errand_language::{Class, Cursor};

use crate::cursor::{CursorExt, row};
use crate::exact::Number;
use crate::{Sentence, Span, measure, number, unit};

/// Brackets and roots within each other, and terms in a row, beyond which nothing is read.
const MAX_DEPTH: u8 = 8;
const MAX_TERMS: usize = 64;

struct Term {
    text: String,
    /// It has an operation in it, and is no mere number.
    is_worked: bool,
    /// It needs brackets to be an operand.
    is_loose: bool,
    is_percentage: bool,
}

impl Term {
    fn new(text: String, is_loose: bool) -> Self {
        Self { text, is_worked: true, is_loose, is_percentage: false }
    }

    /// This term, an operator and what follows that.
    fn with(&self, operator: &str, right: &str) -> Self {
        Self::new(format!("{} {operator} {right}", self.operand()), true)
    }

    /// Whether "of" can follow it: "15%", "0.8", "1/3".
    fn is_share(&self) -> bool {
        self.is_percentage || self.text.starts_with("0.") || self.text.contains('/')
    }

    /// This term in the place of a pattern's `_`.
    fn within(&self, pattern: &str) -> Self {
        let is_function = pattern.ends_with(')');
        let inner = if is_function { self.text.clone() } else { self.operand() };
        Self::new(pattern.replace('_', &inner), !is_function)
    }

    fn operand(&self) -> String {
        if self.is_loose { format!("({})", self.text) } else { self.text.clone() }
    }
}

/// The one calculation of a sentence, as in "17 * 23". There is none if a number is left outside it.
pub fn arithmetic(sentence: &Sentence) -> Option<(Span, String)> {
    let first = sentence.mentions().iter().find(|mention| !mention.is_weak)?.span.start;
    let last = sentence.mentions().iter().rfind(|mention| !mention.is_weak)?.span.end;
    // What leads up to the first number is short: "the square root of the sum of".
    let first = sentence.tokens.cursor_at(first);
    (0..=first.at.min(12)).rev().find_map(|back| {
        let start = first.back(back);
        let mut cursor = start;
        let term =
            expression(&mut cursor, 0).filter(|term| term.is_worked && cursor.passed() >= last)?;
        let is_cut = |edge: Cursor| {
            { edge }.key(operations::OPERATORS).is_some() || edge.sees("(|)|√|²|³|%")
        };
        let goes_on =
            cursor.is_glued() && cursor.is(Class::Word) || cursor.sees(operations::AFTER_PART);
        let is_within = is_cut(start.back(1)) || start.follows(operations::BEFORE_PART);
        (!is_cut(cursor) && !goes_on && !is_within).then(|| (cursor.since(start), term.text))
    })
}

fn expression(cursor: &mut Cursor, depth: u8) -> Option<Term> {
    let mut all = term(cursor, depth)?;
    for index in 0..MAX_TERMS {
        let mut next = *cursor;
        let is_pause = next.take(operations::THEN);
        let is_onward = is_pause || next.sees(operations::ONWARD);
        let Some(operator) = next.key(operations::OPERATORS) else { break };
        let Some(right) = term(&mut next, depth) else { break };
        *cursor = next;
        all = if right.is_percentage && !all.is_percentage && matches!(operator, "+" | "-") {
            // As on a pocket calculator, 80 plus 15% adds 15% of 80.
            all.with("*", &format!("(1 {operator} {})", right.text))
        } else {
            all.is_loose &= is_onward || index == 0;
            all.with(operator, &right.operand())
        };
    }
    Some(all)
}

fn term(cursor: &mut Cursor, depth: u8) -> Option<Term> {
    (depth < MAX_DEPTH).then_some(())?;
    let mut term = cursor
        .attempt(|cursor| worded(cursor, depth + 1))
        .or_else(|| cursor.attempt(|cursor| operand(cursor, depth + 1)))?;
    for _ in 0..MAX_DEPTH {
        let Some(next) = cursor.attempt(|cursor| suffixed(cursor, &term, depth + 1)) else { break };
        term = next;
    }
    Some(term)
}

/// What names its operation first: "the square root of 81", "subtract 3 from 10".
fn worded(cursor: &mut Cursor, depth: u8) -> Option<Term> {
    cursor.take(operations::ARTICLE);
    if let Some(pattern) = cursor.key(operations::PREFIXES) {
        return Some(operand(cursor, depth)?.within(pattern));
    }
    let operator = cursor.key(operations::VERBS)?;
    let links = row(operations::VERB_LINKS, operator);
    let mut operands = vec![operand(cursor, depth)?];
    while operands.len() < MAX_TERMS
        && let Some(next) = cursor.attempt(|cursor| {
            cursor.need(links)?;
            operand(cursor, depth)
        })
    {
        operands.push(next);
    }
    if operator == "-" {
        operands.reverse();
    }
    let texts: Vec<String> = operands.iter().map(Term::operand).collect();
    let is_plain = operands.len() > 1 && !operands.iter().any(|operand| operand.is_percentage);
    is_plain.then(|| Term::new(texts.join(&format!(" {operator} ")), true))
}

fn written(value: Number) -> Option<Term> {
    let (text, is_loose) = value.to_plain()?;
    Some(Term { is_worked: false, ..Term::new(text, is_loose) })
}

fn operand(cursor: &mut Cursor, depth: u8) -> Option<Term> {
    if cursor.take("(") {
        let inner = expression(cursor, depth)?;
        return cursor.need(")").map(|()| Term { is_loose: true, ..inner });
    }
    // In "8/2^2", the slash is an operator like any other.
    if cursor.ahead(1).word() == "/" && cursor.is(Class::Digits) {
        return written(Number::decimal(cursor.advance(), "", 0)?);
    }
    let is_counted = |measure: &measure::Measure| {
        measure.unit() == unit::PERCENT || measure.unit().is_main_currency()
    };
    if let Some(measure) = cursor.attempt(|cursor| measure::read(cursor).filter(is_counted)) {
        let is_percentage = measure.unit() == unit::PERCENT;
        let value = measure.total(measure.unit()).filter(|_| !measure.numeral().is_vague)?;
        let value = if is_percentage { value / 100.into() } else { value };
        return Some(Term { is_percentage, ..written(value)? });
    }
    if cursor.take(operations::PI) {
        return Some(Term { is_worked: false, ..Term::new("pi".to_owned(), false) });
    }
    written(number::signed(cursor).filter(|said| !said.is_vague && !said.is_ordinal)?.value)
}

/// What follows an operand and binds to it: "squared", 的平方根, "of 240", 打八折.
fn suffixed(cursor: &mut Cursor, left: &Term, depth: u8) -> Option<Term> {
    if let Some(pattern) = cursor.key(operations::SUFFIXES) {
        return Some(left.within(pattern));
    }
    if left.is_percentage && cursor.take(operations::OFF) {
        return Some(operand(cursor, depth)?.with("*", &format!("(1 - {})", left.operand())));
    }
    if cursor.take(operations::BEFORE_POWER) {
        let power = number::ordinal(cursor)?;
        cursor.take(operations::AFTER_ORDINAL_POWER);
        return Some(left.with("^", &power.to_string()));
    }
    if cursor.take(operations::OF) || (left.is_percentage && cursor.take(operations::PERCENT_OF)) {
        return Some(
            left.with("*", &operand(cursor, depth).filter(|_| left.is_share())?.operand()),
        );
    }
    cursor.need(operations::BEFORE_SHARE)?;
    let right = operand(cursor, depth)?;
    if cursor.take(operations::AFTER_POWER) {
        return Some(left.with("^", &right.operand()));
    }
    let is_multiple = !right.is_percentage && cursor.take(operations::AFTER_MULTIPLE);
    (is_multiple || right.is_share()).then(|| left.with("*", &right.operand()))
}
