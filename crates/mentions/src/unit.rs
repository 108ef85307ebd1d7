//! Units of measure and currencies, and conversion between them.

use errand_language::lexicon::units;
use errand_language::{Class, Cursor, Tokens, is_among};

use crate::cursor::{CursorExt, Table};
use crate::exact::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Time,
    Length,
    Mass,
    Data,
    Temperature,
    Money,
    Percent,
    /// Any other, by its base unit.
    Other(&'static str),
}

/// A unit, by its key in `units.txt`: a size, a base unit, and for money the currencies that it may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit(&'static str);

pub const SECOND: Unit = Unit("1 second");
pub const MINUTE: Unit = Unit("60 second");
pub const HOUR: Unit = Unit("3600 second");
pub const WEEK: Unit = Unit("604800 second");
pub const MONTH: Unit = Unit("1 month");
pub const INCH: Unit = Unit("0.0254 m");
pub const FOOT: Unit = Unit("0.3048 m");
pub const PERCENT: Unit = Unit("1 percent");
/// The main unit of any currency.
pub const MONEY: Unit = Unit("1 money");
/// The smallest unit of any currency.
pub const MINOR_MONEY: Unit = Unit("1/100 money");
/// Of an angle, or of a temperature whose scale is not said.
pub const DEGREE: Unit = Unit("1 degree");
const KELVIN: Unit = Unit("1 kelvin");
/// A compound that is not converted: m/s².
pub const UNKNOWN: Unit = Unit("1 unknown");

/// Currencies that have no smaller unit.
const UNDIVIDED: &str = "jpy|krw|vnd";

pub fn pick(cursor: &mut Cursor, table: Table) -> Option<Unit> {
    if cursor.is(Class::Digits) || cursor.is_done() { None } else { cursor.key(table).map(Unit) }
}

/// A unit by its name in a sentence. One that goes on, as "m/s^2" and "kg/m3" do, is [`UNKNOWN`].
pub fn read(cursor: &mut Cursor) -> Option<Unit> {
    let known = pick(cursor, units::NAMES)?;
    let goes_on = |cursor: &mut Cursor| {
        if cursor.take(units::POWERS) {
            return Some(());
        }
        let is_ratio = !matches!(known.dimension(), Dimension::Money | Dimension::Percent)
            && period(&mut { *cursor }).is_none()
            && cursor.take_joint("/|·");
        ((is_ratio && cursor.is(Class::Word))
            || (cursor.take_joint("^") && cursor.is(Class::Digits)))
        .then(|| cursor.at += 1)
    };
    let more = (0..4).take_while(|_| cursor.attempt(goes_on).is_some()).count();
    Some(if more > 0 { UNKNOWN } else { known })
}

/// Whether a unit follows, so that the number before it is an amount.
pub fn is_next(mut cursor: Cursor) -> bool {
    read(&mut cursor).is_some()
}

/// The time that a rate is counted in: "per hour", "/s", "monthly".
pub fn period(cursor: &mut Cursor) -> Option<Unit> {
    pick(cursor, units::PERIODS).or_else(|| {
        cursor.attempt(|cursor| {
            cursor.need(units::PER)?;
            pick(cursor, units::NAMES).filter(|unit| unit.dimension() == Dimension::Time)
        })
    })
}

/// The unit that the whole of a text names.
pub fn named(name: &str) -> Option<Unit> {
    let tokens = Tokens::new(name);
    [units::NAMES, units::NAMES_ALONE].into_iter().find_map(|table| {
        let mut cursor = tokens.cursor();
        pick(&mut cursor, table).filter(|_| cursor.is_done())
    })
}

/// What a unit is, as a size and a base unit: `("0.0254", "m")` for "inches".
pub fn unit_definition(name: &str) -> Option<(&'static str, &'static str)> {
    named(name).map(Unit::definition)
}

impl Unit {
    fn definition(self) -> (&'static str, &'static str) {
        let mut words = self.0.split(' ');
        (words.next().unwrap_or_default(), words.next().unwrap_or_default())
    }

    pub fn dimension(self) -> Dimension {
        match self.definition().1 {
            "second" | "month" => Dimension::Time,
            "m" => Dimension::Length,
            "gram" => Dimension::Mass,
            "byte" => Dimension::Data,
            "celsius" | "fahrenheit" | "kelvin" => Dimension::Temperature,
            "money" => Dimension::Money,
            "percent" => Dimension::Percent,
            other => Dimension::Other(other),
        }
    }

    fn count(self) -> Number {
        Number::parse(self.definition().0).expect("a test reads every unit")
    }

    /// In the base unit of its dimension. A month is 30 days, and a year 365.
    pub fn size(self) -> Number {
        match self.definition().1 {
            "month" if self.count().float() < 12.0 => self.count() * (30 * 86_400).into(),
            "month" => self.count() * Number::ratio(365 * 86_400, 12),
            "fahrenheit" => Number::ratio(5, 9),
            _ => self.count(),
        }
    }

    /// Whether a unit of time is a day or longer.
    pub fn is_days(self) -> bool {
        self.size().float() >= 86_400.0
    }

    /// Months and years, which are no fixed number of days.
    pub fn is_calendar(self) -> bool {
        self.definition().1 == "month"
    }

    /// The size of a unit of data when it is counted in 1024s, as memory is.
    pub fn binary_size(self) -> Number {
        let thousands = self.size().whole().filter(|size| size % 1000 == 0);
        thousands.map_or(self.size(), |size| 1024_i128.pow(size.ilog10() / 3).into())
    }

    /// The codes of the currencies that it may be. With none, it may be any.
    pub fn currencies(self) -> impl Iterator<Item = &'static str> + Clone {
        self.0.split(' ').skip(2).filter(|code| *code != "or")
    }

    /// The likeliest of its currencies alone, if one is likeliest: US dollars for "dollars".
    pub fn likeliest(self) -> Self {
        let end = self.0.match_indices(' ').nth(2).map(|(at, _)| at);
        end.filter(|_| self.is_main_currency() && !self.0.contains(" or "))
            .map_or(self, |end| Self(&self.0[..end]))
    }

    /// Dollars, and not cents.
    pub fn is_main_currency(self) -> bool {
        self.definition() == MONEY.definition()
    }

    /// An amount of this unit in another, if they measure the same thing.
    pub fn convert(self, amount: Number, to: Self) -> Option<Number> {
        let dimensions = [self.dimension(), to.dimension()];
        // Degrees with no scale may be of any that is said in degrees, which kelvins are not.
        let is_in_degrees = self == DEGREE || (to == DEGREE && self != KELVIN);
        if self == to || (dimensions.contains(&Dimension::Temperature) && is_in_degrees) {
            return Some(amount);
        }
        let (own, wanted) = (self.currencies(), to.currencies());
        let may_be_same = own.clone().count() == 0
            || wanted.clone().count() == 0
            || own.clone().any(|code| wanted.clone().any(|other| other == code));
        if dimensions[0] != dimensions[1] || !may_be_same {
            return None;
        }
        if to == MINOR_MONEY && own.clone().any(|code| is_among(code, UNDIVIDED)) {
            return (own.count() == 1).then_some(amount);
        }
        if self.is_calendar() && to.is_calendar() {
            return Some(amount * self.count() / to.count());
        }
        let zero = |unit: Self| match unit.definition().1 {
            "celsius" => Number::ratio(27_315, 100),
            "fahrenheit" => Number::ratio(45_967, 100),
            _ => 0.into(),
        };
        Some((amount + zero(self)) * self.size() / to.size() - zero(to))
    }
}
