//! English.

mod amounts;
mod days;
mod numbers;
mod times;

use errand_language::Class;

use super::Rules;

pub const RULES: Rules = Rules {
    foreign: Class::Han,
    numeral: numbers::numeral,
    below_hundred: numbers::below_hundred,
    ordinal: numbers::ordinal,
    part: amounts::part,
    remainder: |cursor| numbers::added_fraction(cursor).filter(|_| !cursor.sees("a|an|of")),
    day: days::day,
    bare_day: days::bare_day,
    day_range: days::range,
    time: times::time,
};
