//! What a number slot says of its unit and its range.

use serde_json::Value;

use super::{has_type, keyword};
use crate::exact::Number;
use crate::unit::{self, Dimension, Unit};
use errand_language::{Class, Cursor, Tokens};

/// How a slot wants five per cent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Percent {
    Five,
    Hundredths,
    #[default]
    Unsaid,
}

/// A number that is a part of a date or a time, or stands for all of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    /// A Unix time, in so many parts of a second.
    Timestamp(i64),
}

#[derive(Clone, Debug, Default)]
pub struct Amount {
    pub unit: Option<Unit>,
    /// The description only speaks of the unit in passing.
    pub is_unit_unsure: bool,
    /// The name without its unit, if it has one there. Slots that share it share a duration.
    pub group: Option<String>,
    /// It counts in thousands or millions.
    pub scale: Option<Number>,
    pub percent: Percent,
    pub component: Option<Component>,
    pub is_integer: bool,
    pub minimum: Option<Number>,
    pub maximum: Option<Number>,
    excluded: Vec<Number>,
    step: Option<Number>,
}

impl Amount {
    pub fn of(name: &str, description: &str, all: &[&Value]) -> Self {
        let bounds = |keys: [&'static str; 2]| {
            all.iter()
                .flat_map(move |facet| keys.map(|key| Number::from_json(&facet[key])))
                .flatten()
        };
        let by_size = |left: &Number, right: &Number| left.float().total_cmp(&right.float());
        let mut amount = Self {
            is_integer: all.iter().any(|facet| has_type(facet, "integer"))
                && !all.iter().any(|facet| has_type(facet, "number")),
            minimum: bounds(["minimum", "exclusiveMinimum"]).min_by(by_size),
            maximum: bounds(["maximum", "exclusiveMaximum"]).max_by(by_size),
            excluded: bounds(["exclusiveMinimum", "exclusiveMaximum"]).collect(),
            step: keyword(all, "multipleOf").and_then(Number::from_json),
            ..Self::default()
        };
        let words = Tokens::new(name);
        let described = Tokens::new(description);
        let said = keyword(all, "unit")
            .or(keyword(all, "x-unit"))
            .and_then(Value::as_str)
            .map(Tokens::new);
        amount.read_unit(said.as_ref(), &words, &described);
        let scales = [
            ("in thousands|in thousand|千元", 1_000),
            ("万元|单位:万|单位为万", 10_000),
            ("in millions|in million|百万元", 1_000_000),
            ("亿元", 100_000_000),
            ("in billions|in billion", 1_000_000_000),
        ];
        let texts = [Some(&words), Some(&described), said.as_ref()].into_iter().flatten();
        amount.scale = texts
            .flat_map(Tokens::cursors)
            .find_map(|mut cursor| cursor.pick(&scales))
            .map(Number::from);
        let maximum = amount.maximum.map(Number::float);
        let is_decimal = described.has("a decimal|in decimal|as decimal|decimal form|a fraction|between 0 and 1|0 to 1|0-1|0.0 to 1.0|between 0.0 and 1.0|小数");
        amount.percent = if !amount.is_integer && (is_decimal || maximum == Some(1.0)) {
            Percent::Hundredths
        } else if amount.unit == Some(unit::PERCENT) || maximum == Some(100.0) || amount.is_integer
        {
            Percent::Five
        } else {
            Percent::Unsaid
        };
        let components = [
            ("year|年份", Component::Year),
            ("month|月份", Component::Month),
            ("day", Component::Day),
            ("hour", Component::Hour),
            ("minute", Component::Minute),
        ];
        amount.component = words
            .cursors()
            .filter(|cursor| !cursor.follows("per"))
            .find_map(|mut cursor| cursor.pick(&components));
        if described.has("unix|epoch") {
            amount.component =
                Some(Component::Timestamp(if described.has("milliseconds|ms") { 1000 } else { 1 }));
            amount.unit = None;
        }
        amount
    }

    fn read_unit(&mut self, said: Option<&Tokens>, name: &Tokens, description: &Tokens) {
        let named = name.cursors().find_map(|start| {
            let mut cursor = start;
            let unit = unit_at(&mut cursor)?;
            // "price_min" is a least price, and "d_time" no number of days.
            let is_other = start.follows("per")
                || (start.word() == "min"
                    && !start.follows("duration|time|timeout|delay|interval"))
                || (start.is(Class::Word)
                    && start.word().len() == 1
                    && (start.at == 0 || !start.sees("s|m|g")))
                || (start.sees("second|night|stone") && !cursor.is_done());
            (!is_other).then(|| {
                (unit, [&name.text()[..start.offset()], &name.text()[cursor.passed()..]].concat())
            })
        });
        self.group = named.as_ref().map(|(_, rest)| rest.clone());
        self.unit =
            said.and_then(|said| unit_at(&mut said.cursor())).or(named.map(|(unit, _)| unit));
        if self.unit.is_some() {
            return;
        }
        let mut sure = Vec::new();
        let mut passing = None;
        let mut cursor = description.cursor();
        while !cursor.is_done() {
            let start = cursor;
            let Some(unit) = cursor.attempt(unit_at) else {
                cursor.advance();
                continue;
            };
            let is_led = start.follows("in|(|many|为|以|位|:")
                || (start.follows("of") && start.back(1).follows("number|unit|units"));
            let is_plural = start.word().len() > 3 && start.word().ends_with('s');
            let is_rate = cursor.sees("per|/");
            if is_rate
                || start.follows("per|a|an|each|the|每|/|'")
                || start.back(1).is(Class::Digits)
            {
                continue;
            }
            if is_led
                || cursor.sees("数")
                || (start.at == 0 && is_plural)
                || (unit == unit::PERCENT)
                || (start.follows("or") && !sure.is_empty())
            {
                sure.push(unit);
            } else if is_plural
                || cursor.at > start.at + 1
                || unit.dimension == Dimension::Temperature && start.word().len() > 1
            {
                passing.get_or_insert(unit);
            }
        }
        sure.dedup();
        self.is_unit_unsure = sure.len() != 1;
        self.unit =
            sure.first().copied().or(passing).filter(|unit| unit.dimension != Dimension::Other);
    }

    pub fn allows(&self, value: Number) -> bool {
        let is_on_step = |step: Number| {
            let steps = (value / step).float();
            (steps - steps.round()).abs() < 1e-9
        };
        (!self.is_integer || value.to_json().is_some_and(|json| !json.is_f64()))
            && self.minimum.is_none_or(|minimum| value.float() >= minimum.float())
            && self.maximum.is_none_or(|maximum| value.float() <= maximum.float())
            && !self.excluded.contains(&value)
            && self.step.is_none_or(is_on_step)
    }
}

fn unit_at(cursor: &mut Cursor) -> Option<Unit> {
    cursor
        .pick(&[("percentage|百分比", unit::PERCENT), ("摄氏", unit::CELSIUS)])
        .or_else(|| unit::read(cursor))
}
