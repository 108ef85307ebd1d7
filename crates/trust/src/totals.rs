//! Who answered a set's requests, in all and over time.

use std::collections::BTreeMap;

use errand_command::Usage;
use serde::{Deserialize, Serialize};

use crate::bound::Tally;
use crate::ticket::Entry;

/// With more periods than this, each two become one.
const MOST_PERIODS: usize = 120;
const FIRST_PERIOD_REQUESTS: u64 = 25;
/// A hosted model can call anything.
const MOST_TOOLS: usize = 4096;

/// The counts of some requests in a row.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Period {
    /// When the last of them was answered.
    pub unix_seconds: i64,
    pub requests: u64,
    pub local: u64,
    /// One proposal for each request that had any, trusted or not.
    pub checks: Tally,
    /// The proposals that would have stood.
    pub audits: Tally,
}

impl std::ops::Add for Period {
    type Output = Self;

    fn add(self, later: Self) -> Self {
        Self {
            unix_seconds: self.unix_seconds.max(later.unix_seconds),
            requests: self.requests + later.requests,
            local: self.local + later.local,
            checks: self.checks + later.checks,
            audits: self.audits + later.audits,
        }
    }
}

/// A sum over the hosted answers that gave a figure.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Mean {
    sum: f64,
    count: u64,
}

impl Mean {
    fn add(&mut self, value: Option<f64>) {
        if let Some(value) = value.filter(|value| value.is_finite()) {
            *self = Self { sum: self.sum + value, count: self.count + 1 };
        }
    }

    pub fn times(self, count: u64) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64 * count as f64)
    }
}

/// How many requests got a call of one tool from each side.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Answers {
    pub local: u64,
    pub hosted: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Totals {
    pub periods: Vec<Period>,
    /// For first messages, and for later turns.
    pub tools: [BTreeMap<String, Answers>; 2],
    pub cost: Mean,
    pub tokens: Mean,
    /// The keys of the proofs that the last first message and the last later turn had.
    pub latest: [Option<String>; 2],
}

impl Totals {
    pub fn all(&self) -> Period {
        self.periods.iter().fold(Period::default(), |sum, period| sum + *period)
    }

    pub fn count(&mut self, entry: &Entry) {
        let mut new = Period { unix_seconds: entry.unix_seconds, requests: 1, ..Period::default() };
        let audit = entry.checks.iter().find(|check| check.is_audit);
        let audit = audit.and_then(|check| check.proposal.as_ref());
        let mut tools: Vec<&String> = Vec::new();
        if let Some(hosted) = &entry.hosted {
            let any = || entry.checks.iter().find_map(|check| check.proposal.as_ref());
            if let Some(proposal) = audit.or_else(any) {
                new.checks.count(proposal.agrees_with(&hosted.calls));
                new.audits = if audit.is_some() { new.checks } else { Tally::default() };
            }
            let Usage { cost, input_tokens, output_tokens, .. } = hosted.usage;
            self.cost.add(cost);
            self.tokens.add(input_tokens.map(|n| n as f64 + output_tokens.unwrap_or(0) as f64));
            tools.extend(hosted.calls.iter().map(|call| &call.method));
            tools.sort();
            tools.dedup();
        } else {
            new.local = 1;
            tools.extend(audit.iter().flat_map(|proposal| proposal.effects.keys()));
        }
        let turn = usize::from(entry.subject.is_later_turn);
        for tool in tools.into_iter().filter(|tool| tool.len() <= 256) {
            if self.tools[turn].len() < MOST_TOOLS || self.tools[turn].contains_key(tool) {
                let answers = self.tools[turn].entry(tool.clone()).or_default();
                answers.local += new.local;
                answers.hosted += 1 - new.local;
            }
        }
        self.latest[turn] = Some(entry.subject.key());
        self.append(new);
    }

    fn append(&mut self, new: Period) {
        let size =
            self.periods.first().map_or(0, |first| first.requests).max(FIRST_PERIOD_REQUESTS);
        if let Some(last) = self.periods.last_mut().filter(|last| last.requests < size) {
            *last = *last + new;
            return;
        }
        if self.periods.len() == MOST_PERIODS {
            self.periods = self.periods.chunks(2).map(|pair| pair[0] + pair[1]).collect();
        }
        self.periods.push(new);
    }
}
