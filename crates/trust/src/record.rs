//! One local model's checks, and what they prove.

use std::collections::BTreeMap;
use std::fmt;

use errand_command::Call;
use errand_text::tr;
use serde::{Deserialize, Serialize};

use crate::bound::Tally;
use crate::proposal::{Effect, Proposal};

/// The confidences that are tried as cuts, in this order. Elsewhere a cut is its place in this list.
pub(crate) const CUTS: [f64; 14] =
    [0.98, 0.97, 0.96, 0.95, 0.94, 0.93, 0.92, 0.9, 0.88, 0.85, 0.8, 0.75, 0.7, 0.5];
const LOOSEST: usize = CUTS.len() - 1;
/// The sequence's start is fixed when there have been this many proposals.
const PROPOSALS_TO_START: u32 = 40;
/// It starts at the strictest cut that this share of them passed. A stricter one could never gather
/// enough checks, and would stop the sequence.
const SHARE_TO_START: f64 = 0.55;
/// What a looser cut adds must have been seen this often, and have agreed this well. Otherwise the
/// sure proposals would carry any others with them.
const ADDED_BY_A_CUT: (u32, f64) = (10, 0.8);
/// The checks that a tool needs of its own, if it changes something.
const OWN_CHECKS: u32 = 30;
/// Those checks look for a policy of the hosted model's, so this many may be an earlier local model's.
const MOST_INHERITED: u32 = 20;
pub(crate) const DANGEROUS_PRECISION: f64 = 0.99;
/// A model's trial ends after this many requests of the sample.
const TRIAL_REQUESTS: u32 = 1500;

/// For each cut, the checks of the proposals that reached it.
type ByCut = [Tally; CUTS.len()];

fn cuts_reached(confidence: f64) -> impl Iterator<Item = usize> {
    (0..CUTS.len()).filter(move |cut| confidence >= CUTS[*cut])
}

/// Why a proposal is not trusted.
#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    NoProposal,
    /// The model has proved nothing, or less than another has.
    Model,
    Shadow,
    Confidence {
        cut: f64,
    },
    Tool {
        tool: String,
    },
    Amount {
        tool: String,
        param: String,
    },
}

impl fmt::Display for Wait {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&match self {
            Self::NoProposal => tr!("it proposed no command", "它没有提出命令"),
            Self::Model => tr!("this model has not proved itself yet", "该模型尚未通过验证"),
            Self::Shadow => tr!("--shadow only measures", "--shadow 只做测量"),
            Self::Confidence { cut } => {
                tr!(
                    "it is proved only from a confidence of {cut}",
                    "仅置信度不低于 {cut} 的部分已通过验证"
                )
            }
            Self::Tool { tool } => {
                tr!("`{tool}` has no good record of its own yet", "`{tool}` 自身还没有良好的记录")
            }
            Self::Amount { tool, param } => tr!(
                "`{param}` of `{tool}` is outside the range that the hosted model has agreed to",
                "`{tool}` 的 `{param}` 超出了托管模型认可过的范围"
            ),
        })
    }
}

/// A CUSUM test of audits: the log of how much likelier the latest ones are if misses have become
/// some times as common as they may be.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Alarm(f64);

impl Alarm {
    /// At 0.95, six misses close together ring it, and so does a long run at 0.9.
    const POOLED: (f64, f64) = (2.4, 5.0);
    /// Three misses close together ring it.
    const OF_A_TOOL: (f64, f64) = (5.0, 4.5);

    fn rings(&mut self, agrees: bool, precision: f64, (times, limit): (f64, f64)) -> bool {
        let allowed = 1.0 - precision;
        let feared = (allowed * times).min(0.9);
        let ratio = if agrees { (1.0 - feared) / precision } else { feared / allowed };
        self.0 = (self.0 + ratio.ln()).max(0.0);
        self.0 >= limit
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ToolRecord {
    pub effect: Effect,
    pub checks: ByCut,
    /// Whether the hosted model called the tool at all, when it was proposed with any confidence.
    calls: Tally,
    /// How many checks earlier models passed with it.
    inherited: u32,
    alarm: Alarm,
    /// Its audits went bad, so it needs a full record even if it only reads.
    pub was_withdrawn: bool,
}

/// Whether misses are twice as common as they may be.
fn is_poor(tally: Tally, precision: f64) -> bool {
    tally.misses >= 2 && !tally.reaches(1, 2.0 * precision - 1.0)
}

impl ToolRecord {
    pub fn withdraw(&mut self) {
        *self = Self { effect: self.effect, was_withdrawn: true, ..Self::default() };
    }

    pub fn checks_needed(&self) -> u32 {
        OWN_CHECKS - self.inherited.min(MOST_INHERITED)
    }

    fn has_own_record(&self, cut: usize, precision: f64) -> bool {
        self.checks[cut].reaches(self.checks_needed(), precision)
    }

    /// The checks that it has passed, unless the hosted model has often refused the tool.
    fn passed(&self, precision: f64) -> u32 {
        let is_suspect = self.was_withdrawn || is_poor(self.calls, precision);
        let good = self.checks.iter().filter(|tally| tally.reaches(1, precision) && !is_suspect);
        good.map(|tally| tally.checks + self.inherited).max().unwrap_or(0)
    }

    pub fn is_bad(&self, cut: usize, precision: f64) -> bool {
        // A student is seldom sure of a tool that is often refused, so the checks at a cut are too
        // few to show a hidden policy.
        let is_suspect = self.was_withdrawn || is_poor(self.calls, precision);
        is_poor(self.checks[cut], precision) || (is_suspect && !self.has_own_record(cut, precision))
    }

    /// The loosest cut from which the tool is served, if its model is proved down to `proven`.
    pub fn cut(&self, effect: Effect, proven: usize, precision: f64) -> Option<usize> {
        match effect {
            Effect::Reads if !self.is_bad(proven, precision) => Some(proven),
            Effect::Dangerous => {
                self.checks[proven].proves(precision.max(DANGEROUS_PRECISION)).then_some(proven)
            }
            // A record that takes in less sure proposals too is no weaker for that.
            _ => (0..CUTS.len())
                .rfind(|cut| self.has_own_record(*cut, precision))
                .map(|cut| cut.min(proven)),
        }
    }
}

/// What an audit's result calls for.
#[derive(Default)]
pub(crate) struct Withdrawal {
    pub of_all: bool,
    pub of_tools: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// The requests of the random sample since the model came.
    pub sampled: u32,
    /// Those of them that it answered. Under load, or if it is broken, they are fewer.
    pub asked: u32,
    /// How many of its proposals for them reached each cut.
    proposed: [u32; CUTS.len()],
    /// Their checks, less those of a tool whose record was bad at the time.
    pub pool: ByCut,
    pub first_cut: Option<usize>,
    /// The last cut of the sequence whose test has passed.
    passed: Option<usize>,
    /// The loosest cut that is trusted.
    pub proven: Option<usize>,
    alarm: Alarm,
    pub tools: BTreeMap<String, ToolRecord>,
    /// The proof's count of requests when the model was last there to ask.
    pub last_present: u64,
}

impl Record {
    /// A new model's. Its pool is empty, and only its tools start with what earlier models have shown.
    pub fn after<'a>(earlier: impl Iterator<Item = &'a Self>, precision: f64) -> Self {
        let mut record = Self::default();
        for (tool, theirs) in earlier.flat_map(|model| &model.tools) {
            let own = record.tools.entry(tool.clone()).or_default();
            (own.effect, own.inherited) =
                (theirs.effect, own.inherited.max(theirs.passed(precision)));
        }
        record
    }

    pub fn proven_checks(&self) -> u32 {
        self.proven.map_or(0, |cut| self.pool[cut].checks)
    }

    /// Why the proposal may not stand, as far as this record goes.
    pub fn wait(&self, proposal: &Proposal, precision: f64) -> Option<Wait> {
        let Some(proven) = self.proven else { return Some(Wait::Model) };
        let unseen = ToolRecord::default();
        proposal.effects.iter().find_map(|(tool, effect)| {
            match self.tools.get(tool).unwrap_or(&unseen).cut(*effect, proven, precision) {
                Some(cut) if proposal.confidence >= CUTS[cut] => None,
                Some(cut) => Some(Wait::Confidence { cut: CUTS[cut] }),
                None => Some(Wait::Tool { tool: tool.clone() }),
            }
        })
    }

    /// Whether a tool of the proposal is served on the strength of the others.
    pub fn has_new_tool(&self, proposal: &Proposal) -> bool {
        let is_new = |own: &ToolRecord| own.checks[LOOSEST].checks < own.checks_needed();
        proposal.effects.keys().any(|tool| self.tools.get(tool).is_none_or(is_new))
    }

    /// Counts a check. Only those of the random sample are pooled: the rest are mostly the hard
    /// requests, which no model served.
    pub fn count(
        &mut self,
        proposal: &Proposal,
        hosted: &[Call],
        is_sampled: bool,
        precision: f64,
    ) {
        let agrees = proposal.agrees_with(hosted);
        for cut in cuts_reached(proposal.confidence) {
            // A tool is left out for its record before this check. To leave out, afterwards, the
            // tools that did worst would flatter the rest.
            let mut is_pooled = is_sampled;
            for (tool, effect) in &proposal.effects {
                let own = self.tools.entry(tool.clone()).or_default();
                is_pooled &= !own.is_bad(cut, precision);
                own.effect = *effect;
                own.checks[cut].count(agrees);
                if cut == LOOSEST {
                    own.calls.count(hosted.iter().any(|call| call.method == *tool));
                }
            }
            self.proposed[cut] += u32::from(is_sampled);
            if is_pooled {
                self.pool[cut].count(agrees);
            }
        }
        self.test(precision);
    }

    /// Fixed-sequence testing: a cut is tried only once all before it have passed, so that together
    /// they risk no more than one does. Where it starts depends on confidences, never on results.
    fn test(&mut self, precision: f64) {
        let all = self.proposed[LOOSEST];
        if self.first_cut.is_none() && all >= PROPOSALS_TO_START {
            let is_enough = |count: &u32| f64::from(*count) >= SHARE_TO_START * f64::from(all);
            self.first_cut = self.proposed.iter().position(is_enough);
        }
        let Some(first) = self.first_cut else { return };
        let untried = self.passed.map_or(first, |cut| cut + 1)..CUTS.len();
        self.passed =
            untried.take_while(|cut| self.pool[*cut].proves(precision)).last().or(self.passed);
        let Some(passed) = self.passed else { return };
        let mut proven = self.proven.unwrap_or(first);
        for cut in proven + 1..=passed {
            let added = self.pool[cut].without(self.pool[proven]);
            if added.reaches(ADDED_BY_A_CUT.0, ADDED_BY_A_CUT.1.min(precision))
                && self.proposed[cut] > self.proposed[cut - 1]
            {
                proven = cut;
            }
        }
        self.proven = Some(proven);
    }

    /// Counts a check of a proposal that would have stood.
    pub fn audit(&mut self, proposal: &Proposal, agrees: bool, precision: f64) -> Withdrawal {
        let mut rings = |(tool, effect): &(&String, &Effect)| {
            let least = if **effect == Effect::Dangerous { DANGEROUS_PRECISION } else { 0.0 };
            let own = self.tools.entry((*tool).clone()).or_default();
            own.alarm.rings(agrees, precision.max(least), Alarm::OF_A_TOOL)
        };
        Withdrawal {
            of_tools: proposal
                .effects
                .iter()
                .filter(&mut rings)
                .map(|(tool, _)| tool.clone())
                .collect(),
            of_all: self.alarm.rings(agrees, precision, Alarm::POOLED),
        }
    }

    pub fn share_at(&self, cut: usize) -> f64 {
        f64::from(self.pool[cut].checks) / f64::from(self.asked.max(1))
    }

    /// The share of all requests that its proof covers.
    pub fn share(&self) -> f64 {
        self.proven.map_or(0.0, |cut| self.share_at(cut))
    }

    /// The share that its proof seems likely to cover by the end of its trial.
    pub fn promise(&self, precision: f64) -> f64 {
        let Some(first) = self.first_cut else {
            return if self.sampled < 4 * PROPOSALS_TO_START { 1.0 } else { 0.0 };
        };
        let growth = f64::from(TRIAL_REQUESTS) / f64::from(self.sampled.max(1));
        let will_pass = |cut: &usize| {
            let Tally { checks, misses } = self.pool[*cut];
            // As if there had been some earlier checks, with half the misses that are allowed.
            let rate = f64::from(misses + 2) / (f64::from(checks) + 4.0 / (1.0 - precision));
            let more = f64::from(checks) * (growth - 1.0).max(0.0);
            (self.pool[*cut] + [more as u32, (more * rate) as u32].into()).proves(precision)
        };
        let untried = self.passed.map_or(first, |cut| cut + 1)..CUTS.len();
        untried.take_while(will_pass).last().map_or(0.0, |cut| self.share_at(cut))
    }

    /// Whether it has shown that it will not cover more than this share.
    pub fn is_hopeless(&self, to_beat: f64, precision: f64) -> bool {
        let is_open = |cut| self.share_at(cut) > to_beat && !self.pool[cut].disproves(precision);
        self.asked >= 100 && !(self.first_cut.unwrap_or(0)..CUTS.len()).any(is_open)
    }
}
