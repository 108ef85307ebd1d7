//! One request's dealings with the ledger.

use std::sync::Arc;

use errand_command::{Call, Decision, Reason, Status, Usage};

use crate::ledger::Ledger;
use crate::proof::{Check, Proof, Subject};
use crate::proposal::Proposal;
use crate::record::Wait;

/// The share of requests on which a model that seems hopeless is still checked. The small model is
/// dear to ask.
const SECOND_CHANCE: f64 = 0.01;

/// What is to become of a proposal.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Trusted,
    /// It is trusted, but the hosted model answers this time. If that fails, the proposal stands.
    Audit,
    Unproven(Wait),
}

/// What is decided for one request, from the proof as it was when the request came.
pub(crate) struct Plan {
    proof: Arc<Proof>,
    pub models: Vec<String>,
    champion: Option<String>,
    is_shadow: bool,
    /// Drawn before anything is known of the request. Under a share, the request is in that share.
    lot: f64,
    pub is_sampled: bool,
    pub checks: Vec<Check>,
}

impl Plan {
    pub fn new(proof: Arc<Proof>, models: Vec<String>, is_shadow: bool, lot: f64) -> Self {
        let champion = proof.champion(&models).map(|(model, _)| model.to_owned());
        let is_sampled = is_shadow || lot < proof.sample_share(&models);
        Self { proof, models, champion, is_shadow, lot, is_sampled, checks: Vec::new() }
    }

    pub fn judge(&mut self, model: &str, proposal: Option<Proposal>) -> Standing {
        let proposal = proposal.filter(|proposal| !proposal.commands.is_empty());
        let record =
            self.proof.models.get(model).filter(|_| self.champion.as_deref() == Some(model));
        let standing = match (&proposal, record) {
            (None, _) => Standing::Unproven(Wait::NoProposal),
            (Some(_), None) => Standing::Unproven(Wait::Model),
            (Some(proposal), Some(record)) => match self.proof.wait(record, proposal) {
                Some(wait) => Standing::Unproven(wait),
                None if self.is_sampled || self.lot < self.proof.audit_share(record, proposal) => {
                    Standing::Audit
                }
                None => Standing::Trusted,
            },
        };
        let is_audit = !matches!(standing, Standing::Unproven(_));
        self.checks.retain(|check| check.model != model);
        self.checks.push(Check { model: model.to_owned(), proposal, is_audit });
        if is_audit && self.is_shadow { Standing::Unproven(Wait::Shadow) } else { standing }
    }

    pub fn to_shadow(&self) -> Vec<String> {
        let is_second_chance = self.lot < SECOND_CHANCE;
        let is_wanted = |model: &&String| {
            self.checks.iter().all(|check| check.model != **model)
                && (is_second_chance || self.proof.is_worth_checking(model, &self.models))
        };
        self.models.iter().filter(is_wanted).cloned().collect()
    }
}

/// A request that has been answered, on its way to the store.
pub(crate) struct Entry {
    pub subject: Subject,
    /// A system prompt that matched none that is known.
    pub new_prompt: Option<String>,
    pub models: Vec<String>,
    pub is_sampled: bool,
    pub checks: Vec<Check>,
    /// With none, a local model answered.
    pub hosted: Option<Hosted>,
    pub unix_seconds: i64,
}

pub(crate) struct Hosted {
    pub input: String,
    pub calls: Vec<Call>,
    pub usage: Usage,
}

/// One request's place in the ledger. A ticket that is dropped counts nothing.
pub struct Ticket {
    pub(crate) ledger: Ledger,
    pub(crate) subject: Subject,
    pub(crate) new_prompt: Option<String>,
    pub(crate) plan: Plan,
}

impl Ticket {
    /// The one model that may answer. The others need not be waited for.
    pub fn trusted(&self) -> Option<&str> {
        self.plan.champion.as_deref().filter(|_| !self.plan.is_shadow)
    }

    /// The model that has proved most, even if it may not answer now.
    pub fn proven(&self) -> Option<&str> {
        self.plan.champion.as_deref()
    }

    /// Takes what a model proposed, with no cut applied, or none if nothing passed the review.
    pub fn judge(&mut self, model: &str, proposal: Option<Proposal>) -> Standing {
        self.plan.judge(model, proposal)
    }

    /// The models that have not been judged, and are worth asking while the hosted model answers.
    pub fn to_shadow(&self) -> Vec<String> {
        self.plan.to_shadow()
    }

    pub fn answered_locally(self) {
        self.close(None);
    }

    /// Compares each proposal with the hosted model's first round. A failure counts neither way.
    pub fn answered_by_hosted(self, decision: &Decision) {
        if decision.status == Status::Error || decision.reason == Some(Reason::Privacy) {
            return;
        }
        self.close(Some(Hosted {
            input: decision.input.clone(),
            calls: decision.calls().to_vec(),
            usage: decision.usage.unwrap_or_default(),
        }));
    }

    fn close(mut self, hosted: Option<Hosted>) {
        let entry = Entry {
            subject: std::mem::take(&mut self.subject),
            new_prompt: self.new_prompt.take(),
            models: std::mem::take(&mut self.plan.models),
            is_sampled: self.plan.is_sampled,
            checks: std::mem::take(&mut self.plan.checks),
            hosted,
            unix_seconds: jiff::Timestamp::now().as_second(),
        };
        self.ledger.enter(entry);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.ledger.ticket_closed();
    }
}
