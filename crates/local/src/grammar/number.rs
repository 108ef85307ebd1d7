//! JSON numbers within bounds.

/// Enough for any 64-bit integer or float, and short enough to stop a model that repeats a digit.
const LONGEST: usize = 24;

#[derive(Clone, Copy, Debug)]
pub(super) struct NumberRule {
    pub is_integer: bool,
    /// Inclusive.
    pub lowest: f64,
    pub highest: f64,
}

impl NumberRule {
    pub(super) const ANY: Self =
        Self { is_integer: false, lowest: f64::NEG_INFINITY, highest: f64::INFINITY };

    /// Whether the number may end here.
    pub(super) fn accepts(&self, written: &str) -> bool {
        let is_within =
            |value: f64| value.is_finite() && (self.lowest..=self.highest).contains(&value);
        written.ends_with(|last: char| last.is_ascii_digit())
            && written.parse().is_ok_and(is_within)
    }

    /// The text with one more byte, if it can still become a number within the bounds.
    pub(super) fn step(&self, written: &str, byte: u8) -> Option<String> {
        let after_digit = written.ends_with(|last: char| last.is_ascii_digit());
        let exponent =
            written.split_once('e').map(|(_, exponent)| exponent.trim_start_matches(['+', '-']));
        let may_leave_digits = !self.is_integer && after_digit && written.len() + 3 < LONGEST;
        let fits = match byte {
            b'0'..=b'9' => {
                written.len() < LONGEST
                    && !matches!(written, "0" | "-0")
                    && exponent.is_none_or(|digits| digits.len() < 2)
            }
            b'-' => (written.is_empty() && self.lowest < 0.0) || written.ends_with('e'),
            b'+' => written.ends_with('e'),
            b'.' => may_leave_digits && !written.contains(['.', 'e']),
            b'e' => may_leave_digits && exponent.is_none() && self.highest.is_infinite(),
            _ => false,
        };
        fits.then(|| format!("{written}{}", char::from(byte)))
            .filter(|longer| self.can_reach_bounds(longer))
    }

    fn can_reach_bounds(&self, written: &str) -> bool {
        let (digits, lowest, highest) = match written.strip_prefix('-') {
            Some(digits) => (digits, -self.highest, -self.lowest),
            None => (written, self.lowest, self.highest),
        };
        let Some(size) = digits.parse::<f64>().ok().filter(|_| !digits.contains('e')) else {
            return true;
        };
        let overlaps = |from: f64, below: f64| from <= highest && below > lowest;
        match digits.split_once('.') {
            Some((_, fraction)) => overlaps(size, size + 0.1f64.powi(fraction.len() as i32)),
            None if size == 0.0 => overlaps(0.0, 1.0),
            None => (0..20)
                .map(|places| 10f64.powi(places))
                .any(|scale| overlaps(size * scale, (size + 1.0) * scale)),
        }
    }
}
