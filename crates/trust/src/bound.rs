//! The exact binomial bound, at levels that let it be looked at after every check.

use serde::{Deserialize, Serialize};

/// How many proposals were compared with the hosted model's answers, and how many differed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u32; 2]", into = "[u32; 2]")]
pub(crate) struct Tally {
    pub checks: u32,
    pub misses: u32,
}

impl From<[u32; 2]> for Tally {
    fn from([checks, misses]: [u32; 2]) -> Self {
        Self { checks, misses: misses.min(checks) }
    }
}

impl From<Tally> for [u32; 2] {
    fn from(tally: Tally) -> Self {
        [tally.checks, tally.misses]
    }
}

impl std::ops::Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        [self.checks.saturating_add(other.checks), self.misses.saturating_add(other.misses)].into()
    }
}

impl Tally {
    pub fn count(&mut self, agrees: bool) {
        *self = *self + Self { checks: 1, misses: u32::from(!agrees) };
    }

    pub fn without(self, part: Self) -> Self {
        [self.checks.saturating_sub(part.checks), self.misses.saturating_sub(part.misses)].into()
    }

    pub fn agreed(self) -> u32 {
        self.checks - self.misses
    }

    pub fn agreement(self) -> Option<f64> {
        (self.checks > 0).then(|| f64::from(self.agreed()) / f64::from(self.checks))
    }

    /// Whether there are this many checks, and this share of them agreed.
    pub fn reaches(self, checks: u32, share: f64) -> bool {
        self.checks >= checks && self.agreement().is_some_and(|own| own >= share - 1e-9)
    }

    /// The level of one look. A proof can only come just before some miss, so there is one look that
    /// matters for each number of misses. Over all of them, for ever, a model that is no better than
    /// the target passes with a chance of 4.7%, which a test works out exactly.
    fn level(self) -> f64 {
        0.01 / (1.0 + f64::from(self.misses) / 40.0).powi(2)
    }

    /// Whether the precision is above this one, with 95% confidence.
    pub fn proves(self, precision: f64) -> bool {
        self.reaches(1, precision) && self.chance_of_so_few_misses(precision) <= self.level()
    }

    /// Whether the precision is clearly below this one.
    pub fn disproves(self, precision: f64) -> bool {
        let reversed = Self { misses: self.agreed(), ..self };
        !self.reaches(1, precision) && reversed.chance_of_so_few_misses(1.0 - precision) <= 0.01
    }

    /// The highest precision that these checks prove.
    pub fn bound(self) -> f64 {
        let (mut proved, mut unproved) = (0.0, 1.0);
        for _ in 0..20 {
            let middle = f64::midpoint(proved, unproved);
            *(if self.proves(middle) { &mut proved } else { &mut unproved }) = middle;
        }
        proved
    }

    /// About how many more checks would prove the precision, if misses go on coming as they have.
    pub fn checks_to_go(self, precision: f64) -> Option<u32> {
        let rate = 1.0 - self.agreement().unwrap_or(1.0);
        let after = |more: u32| self + [more, (f64::from(more) * rate).round() as u32].into();
        let steps = std::iter::successors(Some(1), |more| Some(more + 1 + more / 16));
        steps.take_while(|more| *more < 20_000).find(|more| after(*more).proves(precision))
    }

    /// The binomial's lower tail. It is only asked for at or below the mean, where the terms shrink
    /// from the last one down.
    fn chance_of_so_few_misses(self, precision: f64) -> f64 {
        let (checks, misses) = (f64::from(self.checks), f64::from(self.misses));
        let ways =
            ln_factorial(self.checks) - ln_factorial(self.misses) - ln_factorial(self.agreed());
        let mut term =
            (ways + misses * (1.0 - precision).ln() + (checks - misses) * precision.ln()).exp();
        let mut sum = term;
        for fewer in (1..=self.misses).rev().map(f64::from) {
            term *= fewer / (checks - fewer + 1.0) * precision / (1.0 - precision);
            sum += term;
            if term <= sum * 1e-12 {
                break;
            }
        }
        sum
    }
}

/// From 16 on, Stirling's series is right to nine places.
fn ln_factorial(number: u32) -> f64 {
    let n = f64::from(number);
    if number < 16 {
        return (2..=number).map(f64::from).product::<f64>().ln();
    }
    n * n.ln() - n + (std::f64::consts::TAU * n).ln() / 2.0 + 1.0 / (12.0 * n)
        - 1.0 / (360.0 * n.powi(3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_is_the_exact_binomial_one() {
        assert!((Tally::from([90, 0]).bound() - 0.01_f64.powf(1.0 / 90.0)).abs() < 1e-5);
        let least = |misses| (misses..).find(|checks| Tally::from([*checks, misses]).proves(0.95));
        assert_eq!([0, 1, 5, 48].map(least), [90, 132, 266, 1418].map(Some));
        assert_eq!(
            [[20, 5], [20, 3], [0, 0]].map(|tally| Tally::from(tally).disproves(0.95)),
            [true, false, false]
        );
    }

    /// Follows every stream at once: `alive[k]` is the chance of k misses and no proof so far.
    #[test]
    fn looking_after_every_check_for_ever_spends_under_five_percent() {
        for precision in [0.8, 0.95, 0.99] {
            let (mut alive, mut spent, mut next_to_pass) = (vec![0.0; 300], 0.0, 0);
            alive[0] = 1.0;
            for checks in 1..=(250.0 / (1.0 - precision)) as u32 {
                for misses in (next_to_pass..alive.len()).rev() {
                    let before = if misses > 0 { alive[misses - 1] } else { 0.0 };
                    alive[misses] = alive[misses] * precision + before * (1.0 - precision);
                }
                while Tally::from([checks, next_to_pass as u32]).proves(precision) {
                    spent += std::mem::take(&mut alive[next_to_pass]);
                    next_to_pass += 1;
                }
            }
            assert!((0.04..0.048).contains(&spent), "{precision}: {spent}");
        }
    }
}
