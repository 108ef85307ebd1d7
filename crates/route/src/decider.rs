//! What the router needs of a model, wherever that runs.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use errand_command::{Catalogue, Decision, Failure, Request};
use errand_config::Config;
use errand_privacy::{Outbound, Place};
use errand_text::tr;

use crate::caller::Caller;

/// One of the two workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Local,
    Remote,
}

impl Side {
    pub fn binary(self) -> &'static str {
        match self {
            Self::Local => "agent-local",
            Self::Remote => "agent-remote",
        }
    }
}

/// Makes one side's model in this process. It must not load anything yet.
pub type InProcess = fn(&Config, Side, Place) -> Arc<dyn Decider>;

/// Makes the model of a student's file in this process. It must not load anything yet.
pub type StudentInProcess = fn(&Config, &Path) -> Arc<dyn Decider>;

/// How the models are reached, whatever the settings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deciders {
    /// Replies stream, for callers that take text as it comes.
    pub stream: bool,
    /// The workers write diagnostic logs.
    pub verbose: bool,
    /// The front end catches Ctrl-C and carries on, so the workers must not die of it.
    pub outlast_interrupts: bool,
    /// Takes the place of `agent-local` and `agent-remote`. A worker of the user's own stays one.
    pub in_process: Option<InProcess>,
    pub student_in_process: Option<StudentInProcess>,
}

/// A model, in a worker process or in this one. Nothing that it says is trusted.
///
/// It takes only what has passed the gate:
///
/// ```
/// # use errand_command::Request;
/// # use errand_privacy::Outbound;
/// fn ask(model: &dyn errand_route::Decider, request: Outbound<Request>) {
///     drop(model.send(request));
/// }
/// ```
///
/// ```compile_fail,E0308
/// # use errand_command::Request;
/// fn ask(model: &dyn errand_route::Decider, request: Request) {
///     drop(model.send(request));
/// }
/// ```
pub trait Decider: Send + Sync {
    /// Hands over a request, whose `tools` are those on offer, without waiting for the answer.
    fn send(&self, request: Outbound<Request>) -> Wait;

    /// Starts up ahead of a request, and says whether it did. If that fails, the request will say why.
    fn wake(&self) -> bool {
        false
    }

    /// Takes the configured tools, for later requests that have none, and says whether it can.
    /// The digest changes whenever they do.
    fn keep_tools(&self, _digest: &str, _tools: &Catalogue) -> bool {
        false
    }

    /// Ends any work now, and for good.
    fn close(&self) {}
}

/// Waits for one answer. It is an error only if the caller or the request's deadline gave up.
pub type Wait = Box<dyn FnOnce(&Request, &Caller) -> Result<Heard, Failure> + Send>;

/// What came back for one request.
pub struct Heard {
    /// What the model said, not yet validated, or why it said nothing.
    pub said: Result<Decision, Failure>,
    /// Without the time spent behind other requests.
    pub time: Duration,
}

pub(crate) fn cancelled() -> Failure {
    Failure::new("cancelled", tr!("the request was cancelled", "请求已取消"))
}

/// The error of a wait that the deadline ended.
pub fn too_late() -> Failure {
    let message = tr!(
        "the deadline passed before the request was decided; give it a later one",
        "请求尚未得出决策就已过了截止时间；请给出更晚的截止时间"
    );
    Failure::new("deadline_passed", message)
}
