//! Numbers that stay exact for as long as they can, so that ids and money are never rounded.

use std::ops::{Add, Div, Mul, Neg, Sub};

use serde_json::Value;

/// A numerator and a denominator.
type Ratio = (i128, i128);

#[derive(Clone, Copy, Debug)]
pub struct Number {
    float: f64,
    /// In lowest terms, with a positive denominator.
    ratio: Option<Ratio>,
}

impl Number {
    pub fn ratio(numerator: i128, denominator: i128) -> Self {
        Self::new(Some((numerator, denominator)), numerator as f64 / denominator as f64)
    }

    fn new(ratio: Option<Ratio>, float: f64) -> Self {
        let ratio = ratio.filter(|(above, below)| *below > 0 && *above != i128::MIN);
        let Some((above, below)) = ratio else { return Self { float, ratio: None } };
        let mut pair = (above.abs(), below);
        while pair.1 != 0 {
            pair = (pair.1, pair.0 % pair.1);
        }
        let (above, below) = (above / pair.0, below / pair.0);
        // Only then are both parts exact as floats, and their quotient rightly rounded.
        let is_small = above.abs().max(below) < 1 << 53;
        let float = if is_small { above as f64 / below as f64 } else { float };
        Self { float, ratio: Some((above, below)) }
    }

    /// From the digits on each side of the point, and a power of ten.
    pub fn decimal(whole: &str, fraction: &str, exponent: i32) -> Option<Self> {
        let float: f64 = format!("0{whole}.{fraction}0e{exponent}").parse().ok()?;
        let ratio = || {
            let digits: i128 = format!("0{whole}{fraction}").parse().ok()?;
            let shift = exponent.checked_sub(fraction.len().try_into().ok()?)?;
            let power = 10_i128.checked_pow(shift.unsigned_abs())?;
            Some(if shift < 0 { (digits, power) } else { (digits.checked_mul(power)?, 1) })
        };
        Some(Self::new(ratio(), float))
    }

    /// From "0.25" or "2000/3".
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(whole) = text.parse::<i128>() {
            return Some(whole.into());
        }
        match (text.split_once('/'), text.split_once('.')) {
            (Some((above, below)), _) => Some(Self::parse(above)? / Self::parse(below)?),
            (_, both) => both.and_then(|(whole, fraction)| Self::decimal(whole, fraction, 0)),
        }
    }

    pub fn from_json(value: &Value) -> Option<Self> {
        match value.as_number()?.as_i128() {
            Some(whole) => Some(whole.into()),
            None => value.as_f64().map(|float| {
                let is_whole = float.fract() == 0.0 && float.abs() < 1e15;
                Self::new(is_whole.then_some((float as i128, 1)), float)
            }),
        }
    }

    pub fn float(self) -> f64 {
        self.float
    }

    pub fn whole(self) -> Option<i128> {
        self.ratio.filter(|(_, below)| *below == 1).map(|(above, _)| above)
    }

    /// The value, if it is a whole one within bounds.
    pub fn within(self, bounds: std::ops::RangeInclusive<i32>) -> Option<i32> {
        self.whole()?.try_into().ok().filter(|whole| bounds.contains(whole))
    }

    pub fn truncated(self) -> Self {
        Self::new(self.ratio.map(|(above, below)| (above / below, 1)), self.float.trunc())
    }

    /// A whole value is a JSON integer if it fits one. There is none for what no float can hold.
    pub fn to_json(self) -> Option<Value> {
        let whole = self.whole().and_then(serde_json::Number::from_i128);
        whole.or_else(|| serde_json::Number::from_f64(self.float)).map(Value::Number)
    }

    /// As exact text, and whether that needs brackets in an expression: "0.8", "1/3", "-2".
    pub fn to_plain(self) -> Option<(String, bool)> {
        let (above, below) = self.ratio?;
        let is_decimal = 1_000_000_000_000 % below == 0 && above.abs() < 1 << 40;
        Some(match below {
            1 => (above.to_string(), above < 0),
            _ if is_decimal => (self.float.to_string(), above < 0),
            _ => (format!("{above}/{below}"), true),
        })
    }

    fn combine(self, other: Self, float: f64, exact: fn([i128; 4]) -> Option<Ratio>) -> Self {
        let both = self.ratio.zip(other.ratio);
        Self::new(both.and_then(|((a, b), (c, d))| exact([a, b, c, d])), float)
    }
}

impl From<i128> for Number {
    fn from(whole: i128) -> Self {
        Self::ratio(whole, 1)
    }
}

impl From<i32> for Number {
    fn from(whole: i32) -> Self {
        i128::from(whole).into()
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.ratio.zip(other.ratio).map_or(self.float == other.float, |(left, right)| left == right)
    }
}

impl Add for Number {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, self.float + other.float, |[a, b, c, d]| {
            Some((a.checked_mul(d)?.checked_add(c.checked_mul(b)?)?, b.checked_mul(d)?))
        })
    }
}

impl Sub for Number {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for Number {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.combine(other, self.float * other.float, |[a, b, c, d]| {
            Some((a.checked_mul(c)?, b.checked_mul(d)?))
        })
    }
}

impl Div for Number {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        self.combine(other, self.float / other.float, |[a, b, c, d]| {
            Some((a.checked_mul(d)?.checked_mul(c.signum())?, b.checked_mul(c.abs())?))
        })
    }
}

impl Neg for Number {
    type Output = Self;

    fn neg(self) -> Self {
        Self { float: -self.float, ratio: self.ratio.map(|(above, below)| (-above, below)) }
    }
}
