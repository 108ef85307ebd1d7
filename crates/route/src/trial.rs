//! One request's part in the proof of the local models.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use errand_command::{Catalogue, Cause, Command, Decision, Permission, Status, Tier};
use errand_trust::{Effect, Proposal, Standing, Ticket};

use crate::lock;
use crate::review::validate_all;

/// A local model that needs proof.
#[derive(Clone)]
pub(crate) struct Candidate {
    /// Its name in the ledger.
    pub id: String,
    /// With none, it is the small model.
    pub student: Option<PathBuf>,
}

/// The request and its shadow checks share this, and the last of them to end has it counted.
pub(crate) struct Trial {
    pub candidates: Vec<Candidate>,
    /// The one model that may answer, if any.
    pub trusted: Option<String>,
    ticket: Mutex<Option<Ticket>>,
    hosted: OnceLock<Decision>,
}

/// A local model's commands and confidence, if they passed the review. They may be below its cut.
pub(crate) fn proposed(line: &Decision, tools: &Catalogue) -> Option<(Vec<Command>, f64)> {
    let calls = if line.cause() == Some(Cause::LowConfidence) { &line.guess } else { line.calls() };
    let commands = validate_all(calls, tools).ok()?;
    (!commands.is_empty()).then(|| (commands, line.confidence.unwrap_or(0.0)))
}

impl Trial {
    pub fn new(ticket: Ticket, candidates: Vec<Candidate>) -> Arc<Self> {
        let trusted = ticket.trusted().map(str::to_owned);
        let ticket = Mutex::new(Some(ticket));
        Arc::new(Self { candidates, trusted, ticket, hosted: OnceLock::new() })
    }

    pub fn judge(
        &self,
        model: &Candidate,
        proposed: Option<&(Vec<Command>, f64)>,
    ) -> Option<Standing> {
        let effect = |tool: &errand_command::Tool| match tool.permission {
            Permission::Dangerous => Effect::Dangerous,
            _ if errand_review::changes(tool) => Effect::Changes,
            _ => Effect::Reads,
        };
        let proposal =
            proposed.map(|(commands, confidence)| Proposal::new(*confidence, commands, effect));
        Some(lock(&self.ticket).as_mut()?.judge(&model.id, proposal))
    }

    /// The models that are worth asking while the hosted model answers.
    pub fn to_shadow(&self) -> Vec<Candidate> {
        let ids = lock(&self.ticket).as_ref().map(Ticket::to_shadow).unwrap_or_default();
        self.candidates.iter().filter(|model| ids.contains(&model.id)).cloned().collect()
    }

    pub fn conclude(&self, decision: &Decision) {
        match decision.tier {
            Some(Tier::Remote) => drop(self.hosted.set(decision.clone())),
            Some(Tier::Taught | Tier::Local) if decision.status == Status::Ok => {
                lock(&self.ticket).take().into_iter().for_each(Ticket::answered_locally);
            }
            _ => {}
        }
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        if let Some((ticket, hosted)) = lock(&self.ticket).take().zip(self.hosted.get()) {
            ticket.answered_by_hosted(hosted);
        }
    }
}
