//! What a front end hands to a session.

use errand_command::{Decision, Failure, Request};
use errand_route::{OnText, Relay};
use errand_runtime::Cancellation;

/// What becomes of the commands that are decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commands {
    Propose,
    /// They run, with the usual approval.
    Run,
    /// They run while `route.takeover` is on, and are only proposed while it is off. errand's own
    /// controls always run. A person is talking, so they are asked for what is missing, and the
    /// local model answers in words where it finds no tool.
    RunOnTakeover,
}

/// A decision that was made before its turn.
pub enum Decided {
    /// By this session's router, which was reading ahead, or by the person among its proposals.
    Here(Decision),
    /// By the person, who typed the command. That approves it, and it joins no history.
    Typed(Decision),
    /// Declined in an earlier turn, with a guess that the person has now told us to run.
    Confirmed(Decision),
    /// By another process. The line grants itself nothing, and no model carries on after it.
    Elsewhere(Decision),
}

/// Is given a decision before any of its commands runs. If it fails, none does.
type BeforeRunning<'a> = &'a mut dyn FnMut(&Decision) -> Result<(), Failure>;

/// Something that a person or a program said.
#[non_exhaustive]
pub struct Message<'a> {
    pub request: Request,
    pub commands: Commands,
    /// Without one, the router decides.
    pub decided: Option<Decided>,
    pub cancellation: Cancellation,
    pub on_text: Option<OnText>,
    pub before_running: Option<BeforeRunning<'a>>,
    /// The message is from another program's own conversation, which this carries to the remote
    /// model. It gets no fast path, memories or skills.
    pub relay: Option<Relay>,
}

impl Message<'_> {
    pub fn new(request: Request, commands: Commands) -> Self {
        Self {
            request,
            commands,
            decided: None,
            cancellation: Cancellation::default(),
            on_text: None,
            before_running: None,
            relay: None,
        }
    }

    /// A line to run. Its own scene is not taken up.
    pub fn given(line: Decision) -> Self {
        let mut request = Request::new(&line.input);
        request.id.clone_from(&line.id);
        request.meta.clone_from(&line.meta);
        request.long_meta.clone_from(&line.long_meta);
        request.deadline.clone_from(&line.deadline);
        Self { decided: Some(Decided::Elsewhere(line)), ..Self::new(request, Commands::Run) }
    }
}
