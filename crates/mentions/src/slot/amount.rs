//! What a number slot says of its unit, its range and what it counts.

use errand_language::lexicon::{dates, numbers, params, units};
use errand_language::{Class, Cursor, Tokens, is_among};
use serde_json::Value;

use super::{Slot, has_type, keyword};
use crate::cursor::CursorExt;
use crate::exact::Number;
use crate::number::digits::decimal;
use crate::unit::{self, Dimension, Unit};

/// What a number stands for, where that changes which words can state it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It names a thing, and is neither a position nor an amount.
    Identifier,
    /// A place in an order: a page, a floor.
    Position,
    Count,
    Money,
    /// A setting or a score on a scale of its own.
    Level,
    #[default]
    Other,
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
    /// Another param takes the unit, or the currency.
    pub has_unit_param: bool,
    /// The name without its unit, if it has one there. Slots that share it share a duration.
    pub group: Option<String>,
    /// It counts in thousands or millions.
    pub scale: Option<Number>,
    /// It is a rate in this time.
    pub period: Option<Unit>,
    pub role: Role,
    /// The highest value, by the schema or else by the description.
    pub top: Option<Number>,
    /// The value that is 100%, if that is known.
    pub full: Option<Number>,
    pub component: Option<Component>,
    pub is_integer: bool,
    pub minimum: Option<Number>,
    maximum: Option<Number>,
    excluded: Vec<Number>,
    step: Option<Number>,
}

impl Amount {
    /// `all` are the slot's schemas, and `tool` has the tool's name and description.
    pub fn of(slot: &Slot, all: &[&Value], tool: &Tokens) -> Self {
        let bounds = |keys: [&'static str; 2]| {
            all.iter().flat_map(move |one| keys.map(|key| &one[key])).filter_map(Number::from_json)
        };
        let by_size = |left: &Number, right: &Number| left.float().total_cmp(&right.float());
        let (name, description) = (&Tokens::new(&slot.name), slot.described());
        let said = keyword(all, "unit").or(keyword(all, "x-unit")).and_then(Value::as_str);
        let keyword_words = &Tokens::new(said.unwrap_or_default());
        let words = || [keyword_words, name, description].into_iter().flat_map(Tokens::cursors);
        let mut amount = Self {
            is_integer: all.iter().any(|facet| has_type(facet, "integer"))
                && !all.iter().any(|facet| has_type(facet, "number")),
            minimum: bounds(["minimum", "exclusiveMinimum"]).min_by(by_size),
            maximum: bounds(["maximum", "exclusiveMaximum"]).max_by(by_size),
            excluded: bounds(["exclusiveMinimum", "exclusiveMaximum"]).collect(),
            step: keyword(all, "multipleOf").and_then(Number::from_json),
            scale: words().find_map(|mut cursor| Number::parse(cursor.key(params::SCALES)?)),
            period: words()
                .filter(|cursor| !cursor.sees(params::NOT_RATES))
                .find_map(|mut cursor| unit::period(&mut cursor)),
            role: role(slot, tool),
            component: component(name, description),
            ..Self::default()
        };
        let named = amount.unit_in_name(name);
        let by_keyword = || unit_at(&mut keyword_words.cursor(), amount.role);
        amount.unit = said.and_then(|said| unit::named(said).or_else(by_keyword)).or(named);
        if amount.unit.is_none() {
            (amount.unit, amount.is_unit_unsure) = unit_in_description(description, amount.role);
        }
        // "Amounts are in cents", in the tool's own description.
        if amount.unit.is_none() && amount.role == Role::Money {
            let (unit, is_unsure) = unit_in_description(tool, amount.role);
            amount.unit = unit.filter(|unit| !is_unsure && unit.dimension() == Dimension::Money);
        }
        let is_timestamp = matches!(amount.component, Some(Component::Timestamp(_)));
        amount.unit = amount.unit.filter(|_| !is_timestamp).map(Unit::likeliest);
        amount.role = match amount.sure_unit().map(Unit::dimension) {
            Some(Dimension::Money) => Role::Money,
            Some(dimension) if dimension != Dimension::Percent => Role::Other,
            _ => amount.role,
        };
        // A level's description names its ends: "1 (slow) to 5 (fast)".
        let levels = || {
            let digits =
                description.cursors().filter(|cursor| !cursor.follows(".|-") || !cursor.is_glued());
            digits.filter_map(|mut cursor| decimal(&mut cursor))
        };
        let has_ends = amount.role == Role::Level
            && levels().any(|low| low.float() <= 1.0)
            && levels().count() > 1;
        amount.top = (amount.maximum.or_else(|| description.cursors().find_map(described_top)))
            .or_else(|| levels().filter(|top| has_ends && top.float() >= 1.0).max_by(by_size));
        amount.full = amount.full_value(slot);
        amount
    }

    pub fn sure_unit(&self) -> Option<Unit> {
        self.unit.filter(|_| !self.is_unit_unsure)
    }

    pub fn is_duration(&self) -> bool {
        self.unit.is_some_and(|unit| unit.dimension() == Dimension::Time)
    }

    fn full_value(&self, slot: &Slot) -> Option<Number> {
        let top = self.top.map(Number::float);
        let is_decimal = || self.role != Role::Money && slot.is_about(params::DECIMAL);
        if !self.is_integer && (top == Some(1.0) || is_decimal()) {
            return Some(1.into());
        }
        let is_percentage = top.is_some() && slot.is_about(params::PERCENTAGES);
        if self.unit == Some(unit::PERCENT) || top == Some(100.0) || is_percentage {
            return Some(100.into());
        }
        // A volume that goes to 150 or 200 may well be in per cent.
        let is_own_scale = |top: f64| {
            [254.0, 255.0, 1023.0, 65_535.0].contains(&top)
                || (self.role == Role::Level && !(top > 100.0 && top <= 500.0 && top % 50.0 == 0.0))
        };
        let starts_low = self.minimum.is_none_or(|least| (0.0..=1.0).contains(&least.float()));
        self.top.filter(|top| self.sure_unit().is_none() && starts_low && is_own_scale(top.float()))
    }

    fn unit_in_name(&mut self, name: &Tokens) -> Option<Unit> {
        name.cursors().find_map(|start| {
            let mut cursor = start;
            let unit = unit_at(&mut cursor, self.role)?;
            let is_letter = start.is(Class::Word) && start.word().len() == 1;
            let is_character = start.is(Class::Han) && cursor.at == start.at + 1;
            let is_glued = start.is_glued() || cursor.is_glued();
            // "price_min" is a least price, and "d_time" no number of days.
            let is_other = start.follows(units::PER)
                || (start.word() == "min" && !start.follows(params::BEFORE_MINUTES))
                || (is_letter && (start.at == 0 || !start.sees(params::UNIT_LETTERS)))
                // The 度 of 亮度 is a part of its word.
                || (is_character && is_glued && !cursor.sees(params::AFTER_UNIT))
                || (start.sees(params::UNITS_ONLY_LAST) && !cursor.is_done());
            (!is_other).then_some(())?;
            self.group =
                Some(name.text()[..start.offset()].to_owned() + &name.text()[cursor.passed()..]);
            Some(unit)
        })
    }

    /// A scale with more than 100 steps is finer than a percentage, so it takes the nearest.
    pub fn share_of(&self, full: Number, share: Number) -> Number {
        let is_fine = self.is_integer && full.float() > 100.0 && share.float() >= 0.0;
        if is_fine { (full * share + Number::ratio(1, 2)).truncated() } else { full * share }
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

fn role(slot: &Slot, tool: &Tokens) -> Role {
    let last = slot.last_word();
    let mut opening = slot.described().cursors().take(4);
    let is_numbered = is_among(last, params::NUMBER);
    if slot.is_named(params::COUNTS) || slot.name.starts_with("num ") {
        Role::Count
    } else if is_among(last, params::IDS) || is_among(&slot.name, params::RECORDS) {
        Role::Identifier
    } else if slot.is_named(params::POSITIONS) {
        Role::Position
    } else if (is_numbered && (slot.name != last || tool.has(params::RECORDS)))
        || opening.any(|word| word.sees(params::DESCRIBED_IDS))
    {
        Role::Identifier
    } else if slot.is_about(params::MONEY) || (last == "amount" && tool.has(params::MONEY)) {
        Role::Money
    } else if slot.is_about(params::LEVELS) {
        Role::Level
    } else {
        Role::Other
    }
}

fn component(name: &Tokens, description: &Tokens) -> Option<Component> {
    if description.has(params::TIMESTAMPS) {
        let parts = if description.has(params::MILLISECONDS) { 1000 } else { 1 };
        return Some(Component::Timestamp(parts));
    }
    let mut words = name.cursors().filter(|cursor| !cursor.follows(units::PER));
    Some(match words.find_map(|mut cursor| cursor.key(params::COMPONENTS))? {
        "year" => Component::Year,
        "month" => Component::Month,
        "day" => Component::Day,
        "hour" => Component::Hour,
        _ => Component::Minute,
    })
}

/// The end of "0-255", "from 1 to 5", "between 0.0 and 1.0" or "out of 10".
fn described_top(mut cursor: Cursor) -> Option<Number> {
    let is_after_lowest = cursor.is(Class::Digits)
        && !cursor.follows(".|-")
        && decimal(&mut cursor).is_some_and(|low| low.within(0..=1).is_some())
        && (cursor.take(dates::RANGE_LINKS) || cursor.take(dates::AND));
    let is_top = is_after_lowest || cursor.take(numbers::OUT_OF) || cursor.sees("255|1023|65535");
    is_top.then(|| decimal(&mut cursor))?
}

/// The unit that a description names, and whether it only speaks of it in passing.
fn unit_in_description(description: &Tokens, role: Role) -> (Option<Unit>, bool) {
    let mut sure = Vec::new();
    let mut passing = None;
    let mut cursor = description.cursor();
    while !cursor.is_done() {
        let start = cursor;
        let Some(unit) = cursor.attempt(|cursor| unit_at(cursor, role)) else {
            cursor.advance();
            continue;
        };
        if unit == unit::MINOR_MONEY {
            return (Some(unit), false);
        }
        let is_example =
            start.back(1).is(Class::Digits) || (cursor.is(Class::Digits) && start.is(Class::Sign));
        if is_example && unit.is_main_currency() && shows_cents(description, start) {
            return (Some(unit::MINOR_MONEY), false);
        }
        let is_divided = cursor.sees(params::DIVIDED_BY) && unit::period(&mut { cursor }).is_none();
        if is_example || is_divided || start.follows(params::BEFORE_NO_UNIT) {
            continue;
        }
        let is_plural = start.word().len() > 3 && start.word().ends_with('s');
        let is_sure = start.before(params::BEFORE_UNIT).is_some()
            || cursor.sees(params::AFTER_UNIT)
            || (start.at == 0 && is_plural)
            || unit.dimension() == Dimension::Percent
            // The 角 of 角度 is no coin.
            || (unit.dimension() == Dimension::Money && (role == Role::Money || !start.is(Class::Han) || cursor.at > start.at + 1))
            || (start.follows(params::OR) && !sure.is_empty());
        if is_sure {
            sure.push(unit);
        } else if is_plural
            || cursor.at > start.at + 1
            || (unit.dimension() == Dimension::Temperature && start.word().len() > 1)
        {
            passing.get_or_insert(unit);
        }
    }
    // "In cents (USD)" is one unit.
    let minor =
        sure.iter().find(|unit| unit.dimension() == Dimension::Money && !unit.is_main_currency());
    if let Some(minor) = minor {
        return (Some(*minor), false);
    }
    sure.dedup_by_key(|unit| unit.likeliest());
    let unit = sure.first().copied().or(passing).filter(|unit| *unit != unit::UNKNOWN);
    (unit, unit.is_some() && sure.len() != 1)
}

/// Whether a description has a hundred times the amount that follows a currency sign: "1000 for $10.00".
fn shows_cents(description: &Tokens, sign: Cursor) -> bool {
    let number = |mut cursor: Cursor| decimal(&mut cursor);
    let cents =
        number(sign.ahead(1)).filter(|main| main.float() > 0.0).map(|main| main * 100.into());
    let mut bare = description.cursors().filter(|cursor| {
        !cursor.follows(units::CURRENCY_SIGNS) && !cursor.follows(".|,") || !cursor.is_glued()
    });
    bare.any(|cursor| cents.is_some() && number(cursor) == cents)
}

fn unit_at(cursor: &mut Cursor, role: Role) -> Option<Unit> {
    let start = *cursor;
    let unit = unit::pick(cursor, units::IN_PARAMS).or_else(|| unit::read(cursor))?;
    // A price is not in pounds of weight.
    let of_money = unit::pick(&mut { start }, units::OTHER_MEANINGS).filter(|other| {
        role == Role::Money && cursor.at == start.at + 1 && other.dimension() == Dimension::Money
    });
    of_money.or(Some(unit))
}
