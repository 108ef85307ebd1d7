//! Who asks the router, and what they add to a request.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use errand_command::{Call, Catalogue, Decision, Request};
use errand_context::Sources;
use errand_privacy::Place;

/// Takes the next piece of a request's reply.
pub type OnText = Arc<dyn Fn(&Request, &str) + Send + Sync>;

/// A request in a front end's own form, which that front end clears with the gate and sends to the
/// hosted model itself.
pub trait Relayed: Send + Sync {
    /// Whether the gate lets the whole request go to the hosted model.
    fn may_leave(&self) -> bool;
    /// The model that will be asked, if that may not be the configured one.
    fn model(&self) -> Option<String>;
    /// Whether the client could be given these calls for this message.
    fn can_take(&self, input: &str, calls: &[Call]) -> bool;
    /// Sends it, and gives what the model decided once the client has had the reply. If an audit
    /// fails, the client has had nothing, and is still waiting.
    fn ask(&self, is_audit: bool) -> Decision;
}

pub type Relay = Arc<dyn Relayed>;

/// What a front end adds to a request for a model. It passes the gate with the rest.
pub trait Additions: Send + Sync {
    /// The rules, skills and memories for this request. The fast path never asks for them.
    fn sources(&self, request: &Request) -> Sources;
    /// The tools for a remote model: these, and any more.
    fn tools(&self, request: &Request, offered: Catalogue) -> Catalogue;
}

/// Who asks, and how they want to be answered.
#[derive(Clone)]
#[non_exhaustive]
pub struct Caller {
    /// Such as `agent-route` or `chat`, for when a person asks how errand is running.
    pub front_end: String,
    /// Where the answer goes. If it leaves the machine, no model may draw on anything private.
    pub place: Place,
    /// errand is part of another program, whose users are not talking to errand itself.
    pub is_embedded: bool,
    pub runs_commands: bool,
    /// Fill in each decision's `explain`.
    pub explain: bool,
    pub on_text: Option<OnText>,
    /// Set it from any thread to end the wait for a model. The decision is then the error
    /// `cancelled`.
    pub cancelled: Arc<AtomicBool>,
    pub additions: Option<Arc<dyn Additions>>,
    /// The session that the request belongs to.
    pub session: Option<String>,
    /// The session's latest turns as they were stored, where the request's `history` has only those
    /// that a model should get.
    pub latest_turns: Vec<Decision>,
    /// A person is talking, so where the local model finds no tool and has the last word, it is
    /// asked for words.
    pub wants_words: bool,
    /// Takes the place of the remote side's worker.
    pub relay: Option<Relay>,
}

impl Caller {
    /// One on this machine, which only wants decisions.
    pub fn new(front_end: &str) -> Self {
        Self {
            front_end: front_end.to_owned(),
            place: Place::OnMachine,
            is_embedded: false,
            runs_commands: false,
            explain: false,
            on_text: None,
            cancelled: Arc::default(),
            additions: None,
            session: None,
            latest_turns: Vec::new(),
            wants_words: false,
            relay: None,
        }
    }

    pub(crate) fn is_off_machine(&self) -> bool {
        self.place == Place::Elsewhere
    }
}
