//! The grammar of numbers, amounts, days and times, in a folder for each language. Their words are in the lexicons.

mod en;
mod zh;

use errand_language::{Class, Cursor};

use crate::Span;
use crate::calendar::{Clock, Day, Time};
use crate::exact::Number;
use crate::measure::Part;
use crate::number::Numeral;
use crate::unit::Unit;

const LANGUAGES: [Rules; 2] = [en::RULES, zh::RULES];

type Rule<T> = fn(&mut Cursor) -> Option<T>;
type DatedRule<T> = fn(&mut Cursor, Clock) -> Option<T>;

/// One language's readers. Each may leave its cursor anywhere if it fails.
pub struct Rules {
    /// None of them starts with a token of this class.
    foreign: Class,
    pub numeral: Rule<Numeral>,
    pub below_hundred: Rule<i32>,
    /// An ordinal that can be nothing else.
    pub ordinal: Rule<i32>,
    /// An amount and its unit, given the unit of any larger part before it.
    pub part: fn(&mut Cursor, Option<Unit>) -> Option<Part>,
    /// A share of the unit before: "and a half".
    pub remainder: Rule<Number>,
    pub day: DatedRule<Day>,
    /// A day whose words are first of all a number: "the 5th".
    pub bare_day: DatedRule<Day>,
    /// A range of days that names its month once.
    pub day_range: DatedRule<[(Day, Span); 2]>,
    pub time: Rule<Time>,
}

/// Runs a rule of every language, and follows the one that gets furthest. The first of equals wins.
pub fn read<T>(cursor: &mut Cursor, rule: impl Fn(&Rules, &mut Cursor) -> Option<T>) -> Option<T> {
    let start = *cursor;
    let mut longest = None;
    for rules in LANGUAGES.iter().filter(|rules| !start.is(rules.foreign)) {
        let mut trial = start;
        if let Some(found) = rule(rules, &mut trial).filter(|_| trial.at > cursor.at) {
            (*cursor, longest) = (trial, Some(found));
        }
    }
    longest
}
