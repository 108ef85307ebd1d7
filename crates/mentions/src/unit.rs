//! Units of measure by their names, and conversion between them.

use crate::exact::Number;
use errand_language::{Class, Cursor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Time,
    Length,
    Area,
    Volume,
    Mass,
    Speed,
    Data,
    Temperature,
    /// Of an angle, or of a temperature whose scale is not said.
    Degrees,
    Power,
    Energy,
    Frequency,
    Voltage,
    Current,
    Pressure,
    Money,
    Percent,
    /// A compound that is not converted: m/s².
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    pub dimension: Dimension,
    /// In the dimension's base unit, as a ratio.
    size: (i64, i64),
    /// What its zero is in hundredths of itself, for a temperature.
    zero: i32,
}

const fn unit(dimension: Dimension, above: i64, below: i64) -> Unit {
    Unit { dimension, size: (above, below), zero: 0 }
}

use Dimension::*;

pub const SECOND: Unit = unit(Time, 1, 1);
pub const MINUTE: Unit = unit(Time, 60, 1);
pub const HOUR: Unit = unit(Time, 3600, 1);
pub const DAY: Unit = unit(Time, 86_400, 1);
pub const WEEK: Unit = unit(Time, 7 * 86_400, 1);
pub const MONTH: Unit = unit(Time, 30 * 86_400, 1);
pub const YEAR: Unit = unit(Time, 365 * 86_400, 1);
pub const METRE: Unit = unit(Length, 1, 1);
pub const INCH: Unit = unit(Length, 254, 10_000);
pub const FOOT: Unit = unit(Length, 3048, 10_000);
pub const POUND: Unit = unit(Mass, 45_359_237, 100_000);
pub const PERCENT: Unit = unit(Percent, 1, 1);
pub const MONEY: Unit = unit(Money, 1, 1);
pub const DEGREE: Unit = unit(Degrees, 1, 1);
pub const CELSIUS: Unit = Unit { zero: 27_315, ..unit(Temperature, 1, 1) };
pub const FAHRENHEIT: Unit = Unit { zero: 45_967, ..unit(Temperature, 5, 9) };

/// What may stand before an amount of money.
pub const CURRENCY_SIGNS: &str = "$|€|£|¥|₹|usd|eur|gbp|cny|rmb|jpy|inr|cad|aud|hkd|chf";

const UNITS: &[(&str, Unit)] = &[
    ("ms|msec|millis|millisecond|milliseconds|毫秒", unit(Time, 1, 1000)),
    ("s|sec|secs|second|seconds|秒|秒钟", SECOND),
    ("min|mins|minute|minutes|分|分钟", MINUTE),
    ("刻钟", unit(Time, 900, 1)),
    ("h|hr|hrs|hour|hours|小时|钟头", HOUR),
    ("d|day|days|night|nights|天|日|晚", DAY),
    ("wk|wks|week|weeks|周|星期|礼拜", WEEK),
    ("fortnight|fortnights", unit(Time, 14 * 86_400, 1)),
    ("mo|month|months|个月", MONTH),
    ("yr|yrs|year|years|年", YEAR),
    ("decade|decades", unit(Time, 3650 * 86_400, 1)),
    ("nm|nanometer|nanometers|nanometre|nanometres|纳米", unit(Length, 1, 1_000_000_000)),
    ("mm|millimeter|millimeters|millimetre|millimetres|毫米", unit(Length, 1, 1000)),
    ("cm|centimeter|centimeters|centimetre|centimetres|厘米|公分", unit(Length, 1, 100)),
    ("m|meter|meters|metre|metres|米|公尺", METRE),
    ("km|kms|kilometer|kilometers|kilometre|kilometres|公里|千米", unit(Length, 1000, 1)),
    ("inch|inches|英寸|吋", INCH),
    ("ft|foot|feet|英尺|呎", FOOT),
    ("yd|yard|yards", unit(Length, 9144, 10_000)),
    ("mi|mile|miles|英里", unit(Length, 1_609_344, 1000)),
    (
        "m2|m²|m^2|sqm|sq m|square meter|square meters|square metre|square metres|平方米|平米",
        unit(Area, 1, 1),
    ),
    (
        "km2|km²|km^2|square kilometers|square kilometres|平方公里|平方千米",
        unit(Area, 1_000_000, 1),
    ),
    (
        "ft2|ft²|sqft|sq ft|sq.ft|square foot|square feet|平方英尺",
        unit(Area, 9_290_304, 100_000_000),
    ),
    ("acre|acres|英亩", unit(Area, 40_468_564_224, 10_000_000)),
    ("hectare|hectares|公顷", unit(Area, 10_000, 1)),
    ("亩", unit(Area, 2000, 3)),
    ("ml|milliliter|milliliters|millilitre|millilitres|毫升", unit(Volume, 1, 1000)),
    ("l|liter|liters|litre|litres|升|公升", unit(Volume, 1, 1)),
    ("m3|m³|m^3|cubic meter|cubic meters|cubic metre|cubic metres|立方米", unit(Volume, 1000, 1)),
    ("gal|gallon|gallons|加仑", unit(Volume, 3_785_411_784, 1_000_000_000)),
    ("fl oz|fluid ounce|fluid ounces", unit(Volume, 3_785_411_784, 128_000_000_000)),
    ("mg|milligram|milligrams|毫克", unit(Mass, 1, 1000)),
    ("g|gram|grams|gramme|grammes|克", unit(Mass, 1, 1)),
    ("kg|kgs|kilo|kilos|kilogram|kilograms|公斤|千克", unit(Mass, 1000, 1)),
    ("tonne|tonnes|metric ton|metric tons|吨", unit(Mass, 1_000_000, 1)),
    ("斤", unit(Mass, 500, 1)),
    ("两", unit(Mass, 50, 1)),
    ("oz|ounce|ounces|盎司", unit(Mass, 45_359_237, 1_600_000)),
    ("lb|lbs|pound|pounds|磅", POUND),
    ("stone", unit(Mass, 14 * 45_359_237, 100_000)),
    (
        "m/s|mps|meter per second|meters per second|metres per second|meters/second|米每秒|米/秒",
        unit(Speed, 1, 1),
    ),
    (
        "km/h|km/hr|kph|kmh|kmph|km per hour|kilometers per hour|kilometres per hour|kilometers an hour|公里每小时|公里/小时|千米每小时",
        unit(Speed, 10, 36),
    ),
    ("mph|miles per hour|miles an hour|miles/hour|英里每小时", unit(Speed, 44_704, 100_000)),
    ("byte|bytes|字节", unit(Data, 1, 1)),
    ("kb|kilobyte|kilobytes|千字节", unit(Data, 1000, 1)),
    ("mb|megabyte|megabytes|兆|兆字节", unit(Data, 1_000_000, 1)),
    ("gb|gig|gigs|gigabyte|gigabytes", unit(Data, 1_000_000_000, 1)),
    ("tb|terabyte|terabytes", unit(Data, 1_000_000_000_000, 1)),
    ("kib", unit(Data, 1 << 10, 1)),
    ("mib", unit(Data, 1 << 20, 1)),
    ("gib", unit(Data, 1 << 30, 1)),
    ("tib", unit(Data, 1 << 40, 1)),
    ("°|deg|degree|degrees|度", DEGREE),
    ("rad|radian|radians|弧度", unit(Degrees, 5_729_577_951_308_232, 100_000_000_000_000)),
    (
        "℃|°c|celsius|centigrade|°celsius|degrees c|deg c|degree celsius|degrees celsius|degrees centigrade|摄氏度",
        CELSIUS,
    ),
    (
        "℉|°f|fahrenheit|°fahrenheit|degrees f|deg f|degree fahrenheit|degrees fahrenheit|华氏度",
        FAHRENHEIT,
    ),
    ("k|kelvin|kelvins|degrees kelvin|开尔文", unit(Temperature, 1, 1)),
    ("w|watt|watts|瓦", unit(Power, 1, 1)),
    ("kw|kilowatt|kilowatts|千瓦", unit(Power, 1000, 1)),
    ("joule|joules|焦耳", unit(Energy, 1, 1)),
    ("kj|kilojoule|kilojoules|千焦", unit(Energy, 1000, 1)),
    ("kwh|kilowatt hour|kilowatt hours|千瓦时", unit(Energy, 3_600_000, 1)),
    ("hz|hertz|赫兹", unit(Frequency, 1, 1)),
    ("khz|kilohertz|千赫", unit(Frequency, 1000, 1)),
    ("mhz|megahertz|兆赫", unit(Frequency, 1_000_000, 1)),
    ("ghz|gigahertz", unit(Frequency, 1_000_000_000, 1)),
    ("v|volt|volts|伏|伏特", unit(Voltage, 1, 1)),
    ("kv|kilovolt|kilovolts", unit(Voltage, 1000, 1)),
    ("amp|amps|ampere|amperes|安培", unit(Current, 1, 1)),
    ("milliamp|milliamps|毫安", unit(Current, 1, 1000)),
    ("pa|pascal|pascals", unit(Pressure, 1, 1)),
    ("kpa|kilopascal|kilopascals|千帕", unit(Pressure, 1000, 1)),
    ("atm|atmosphere|atmospheres", unit(Pressure, 101_325, 1)),
    ("%|percent|per cent|pct|percentage points|个百分点", PERCENT),
    (CURRENCY_SIGNS, MONEY),
    ("dollar|dollars|us dollars|buck|bucks|euro|euros|quid|yuan|yen|rupee|rupees", MONEY),
    ("元|圆|块|块钱|元钱|美元|美金|欧元|英镑|日元|港币|港元|人民币", MONEY),
    ("毛|角|毛钱", unit(Money, 1, 10)),
    ("cent|cents|pence|分钱|美分", unit(Money, 1, 100)),
];

/// A unit by its name. One that goes on, as "m/s^2" and "kg/m3" do, is of no known dimension.
pub fn read(cursor: &mut Cursor) -> Option<Unit> {
    let known = cursor.pick(UNITS)?;
    let mut is_compound = false;
    for _ in 0..4 {
        let more = cursor.attempt(|cursor| {
            if cursor.take("²|³|squared|cubed") {
                return Some(());
            }
            let is_rate =
                !matches!(known.dimension, Money | Time | Percent) && cursor.take_joint("/|·");
            let goes_on = (is_rate && cursor.is(Class::Word))
                || (cursor.take_joint("^") && cursor.is(Class::Digits));
            goes_on.then(|| cursor.at += 1)
        });
        is_compound |= more.is_some();
    }
    Some(if is_compound { unit(Other, 1, 1) } else { known })
}

impl Unit {
    pub fn size(self) -> Number {
        Number::ratio(self.size.0.into(), self.size.1.into())
    }

    /// Months and years, which are no fixed number of days.
    pub fn is_calendar(self) -> bool {
        self.dimension == Time && self.size.0 >= MONTH.size.0
    }

    /// The same unit of data counted in 1024s, as memory is.
    pub fn binary(self) -> Self {
        let is_decimal = self.dimension == Data && self.size.0 % 1000 == 0;
        if is_decimal { unit(Data, 1024_i64.pow(self.size.0.ilog10() / 3), 1) } else { self }
    }

    /// An amount of this unit in another, if they measure the same thing.
    pub fn convert(self, amount: Number, to: Self) -> Option<Number> {
        let dimensions = [self.dimension, to.dimension];
        if self == to || (dimensions.contains(&Temperature) && [self, to].contains(&DEGREE)) {
            return Some(amount);
        }
        if self.dimension != to.dimension {
            return None;
        }
        if self.is_calendar() && to.is_calendar() {
            let months =
                |unit: Self| Number::from(i128::from((unit.size.0 * 12 / YEAR.size.0).max(1)));
            return Some(amount * months(self) / months(to));
        }
        let zero = |unit: Self| Number::ratio(unit.zero.into(), 100);
        Some((amount + zero(self)) * self.size() / to.size() - zero(to))
    }
}
