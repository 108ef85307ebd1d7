//! Chinese, in either script.

mod amounts;
mod days;
mod numbers;
mod times;

use errand_language::Class;

use super::Rules;

pub const RULES: Rules = Rules {
    foreign: Class::Word,
    numeral: numbers::numeral,
    below_hundred: numbers::below_hundred,
    ordinal: |_| None,
    part: amounts::part,
    remainder: amounts::remainder,
    day: days::day,
    bare_day: days::bare_day,
    day_range: days::range,
    time: times::time,
};
