//! All that is known in one scope: which model serves, what stands, and what is audited.

use std::collections::BTreeMap;

use errand_command::Call;
use serde::{Deserialize, Serialize};

use crate::amounts::Amounts;
use crate::proposal::Proposal;
use crate::record::{Record, Wait};

/// The share of requests that go to the hosted model, whatever is proved.
const AUDIT_SHARE: f64 = 0.1;
/// That share once the proof rests on this many checks.
const LONG_RECORD: (u32, f64) = (300, 0.05);
/// That share while a new model or a looser cut is on trial, and for a tool with few checks.
const TRIAL_SHARE: f64 = 0.5;
/// A trial must promise this much more of all requests.
const WORTHWHILE_GAIN: f64 = 0.08;
/// After an audit that fails, everything is audited until this many in a row agree.
const RECHECKS: u8 = 4;
const MOST_MODELS: usize = 6;

/// What a proof belongs to. If any of it changes, there is another proof.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Subject {
    pub set: String,
    /// A digest of the tools.
    pub tools: String,
    pub hosted: String,
    /// A digest of the fixed part of the system prompt.
    pub prompt: Option<String>,
    pub is_later_turn: bool,
    pub precision: f64,
}

/// What one model made of a request.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub model: String,
    pub proposal: Option<Proposal>,
    /// It would have stood, had the request not been kept for the hosted model.
    pub is_audit: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Proof {
    pub subject: Subject,
    /// Those that the hosted model has answered.
    pub requests: u64,
    /// The models that the last of them had.
    pub present: Vec<String>,
    pub models: BTreeMap<String, Record>,
    pub amounts: Amounts,
    /// How many audits must still agree.
    rechecks: u8,
    /// How often the audits have withdrawn all trust.
    pub withdrawals: u32,
}

impl Proof {
    fn records<'a>(&'a self, models: &'a [String]) -> impl Iterator<Item = (&'a str, &'a Record)> {
        models.iter().filter_map(|model| Some((model.as_str(), self.models.get(model)?)))
    }

    /// The model whose proof covers most. Only one serves: what a second one added would be its
    /// hardest requests, of which its proof says nothing.
    pub fn champion<'a>(&'a self, models: &'a [String]) -> Option<(&'a str, &'a Record)> {
        let proven = self.records(models).filter(|(_, record)| record.proven.is_some());
        proven.reduce(|best, next| if next.1.share() > best.1.share() { next } else { best })
    }

    /// The chance that a request is in the random sample, which goes to the hosted model whatever
    /// is proposed for it.
    pub fn sample_share(&self, models: &[String]) -> f64 {
        let Some((_, champion)) = self.champion(models) else { return 1.0 };
        let promise = |model| {
            self.models.get(model).map_or(1.0, |record| record.promise(self.subject.precision))
        };
        let is_on_trial = |model| promise(model) >= champion.share() + WORTHWHILE_GAIN;
        if models.iter().any(is_on_trial) {
            TRIAL_SHARE
        } else if champion.proven_checks() >= LONG_RECORD.0 {
            LONG_RECORD.1
        } else {
            AUDIT_SHARE
        }
    }

    /// The chance that a proposal of the champion's is audited for its own sake, whatever the sample takes.
    pub fn audit_share(&self, champion: &Record, proposal: &Proposal) -> f64 {
        match (self.rechecks, champion.has_new_tool(proposal)) {
            (1.., _) => 1.0,
            (0, true) => TRIAL_SHARE,
            (0, false) => 0.0,
        }
    }

    /// Why a proposal of the champion's may not stand.
    pub fn wait(&self, champion: &Record, proposal: &Proposal) -> Option<Wait> {
        let beyond =
            || self.amounts.beyond(proposal).map(|(tool, param)| Wait::Amount { tool, param });
        champion.wait(proposal, self.subject.precision).or_else(beyond)
    }

    /// Whether a model's checks could still lead anywhere.
    pub fn is_worth_checking(&self, model: &str, models: &[String]) -> bool {
        let champion = self.champion(models);
        let to_beat = champion.map_or(0.0, |(_, record)| record.share()).max(0.03);
        champion.is_some_and(|(name, _)| name == model)
            || !self
                .models
                .get(model)
                .is_some_and(|own| own.is_hopeless(to_beat, self.subject.precision))
    }

    /// Compares what the models proposed for one request with the hosted model's calls.
    pub fn count(&mut self, checks: &[Check], hosted: &[Call], is_sampled: bool) {
        let precision = self.subject.precision;
        self.requests += 1;
        for model in &self.present {
            if !self.models.contains_key(model) {
                let successor = Record::after(self.models.values(), precision);
                self.models.insert(model.clone(), successor);
            }
            let record = self.models.entry(model.clone()).or_default();
            record.sampled += u32::from(is_sampled);
            record.last_present = self.requests;
        }
        let mut agreed = None;
        let mut audit = None;
        for check in checks {
            let record = self.models.entry(check.model.clone()).or_default();
            record.asked += u32::from(is_sampled);
            let Some(proposal) = &check.proposal else { continue };
            let agrees = proposal.agrees_with(hosted);
            record.count(proposal, hosted, is_sampled, precision);
            agreed = agreed.or(agrees.then_some(proposal));
            if check.is_audit && record.proven.is_some() {
                audit = Some((agrees, record.audit(proposal, agrees, precision)));
            }
        }
        if let Some(proposal) = agreed {
            self.amounts.add(proposal);
        }
        if let Some((agrees, withdrawal)) = audit {
            self.rechecks = if agrees { self.rechecks.saturating_sub(1) } else { RECHECKS };
            withdrawal.of_tools.iter().for_each(|tool| self.withdraw_tool(tool));
            if withdrawal.of_all {
                self.withdraw_all();
            }
        }
        while self.models.len() > MOST_MODELS {
            let stalest = self.models.iter().min_by_key(|(_, record)| record.last_present);
            let stalest = stalest.map(|(model, _)| model.clone()).unwrap_or_default();
            self.models.remove(&stalest);
        }
    }

    /// What has changed is the hosted model or the requests, so no other model's record holds either.
    fn withdraw_tool(&mut self, tool: &str) {
        self.amounts.forget(tool);
        for record in self.models.values_mut() {
            record.tools.entry(tool.to_owned()).or_default().withdraw();
        }
    }

    fn withdraw_all(&mut self) {
        self.models.clear();
        self.amounts = Amounts::default();
        self.rechecks = 0;
        self.withdrawals += 1;
    }
}
