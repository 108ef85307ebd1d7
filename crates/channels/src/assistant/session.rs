//! The one turn, which every front end calls.

use std::sync::Arc;

use errand_command::{Catalogue, Decision, Failure, RESERVED_PREFIX, Reason, Request, Status};
use errand_context::history;
use errand_context::summary::summarise_results;
use errand_privacy::{Gate, Outbound, Outlet, Place};
use errand_route::Caller;
use errand_runtime::{Consent, Frontend, Host, Scope, SessionState, confirmed, is_worth_asking};
use errand_store::StoreError;
use errand_text::tr;
use serde_json::json;

use super::background::{LATEST_TURNS, now};
use super::host::{PromptAdditions, TurnHost};
use super::message::{Commands, Decided, Message};
use super::missing;
use super::shared::Assistant;
use crate::asking;

/// No turn costs fewer tokens, so no more turns than the budget over this need be read.
const LEAST_TURN_TOKENS: usize = 16;

/// One party's turns, one after another. With a name, they are stored and join later requests.
///
/// A turn's scene is the request's own, or else the one that was entered or chosen here, or else
/// the one that the stored session was left in, or else the configured one.
pub struct Session {
    assistant: Arc<Assistant>,
    name: Option<String>,
    state: SessionState,
    /// The scene was chosen here, so even none at all outranks the stored one.
    is_scene_chosen: bool,
}

impl Session {
    pub fn new(assistant: &Arc<Assistant>, name: Option<&str>) -> Self {
        Self {
            assistant: Arc::clone(assistant),
            name: name.map(str::to_owned),
            state: SessionState::default(),
            is_scene_chosen: false,
        }
    }

    /// The scene that the session has entered, if any.
    pub fn scene(&self) -> Option<String> {
        if self.is_scene_chosen || self.state.scene.is_some() {
            return self.state.scene.clone();
        }
        self.assistant.store().turns(self.name.as_ref()?, 1).ok()?.pop()?.scene
    }

    /// Moves the session into a scene, or back to the configured one.
    pub fn set_scene(&mut self, scene: Option<String>) {
        self.state.scene = scene;
        self.is_scene_chosen = true;
    }

    /// Decides the message, runs its commands if it says so, and stores the turn.
    ///
    /// `frontend` is asked for approval. All that it is shown has passed the gate, as the answer has.
    pub fn turn(&mut self, message: Message, frontend: &mut dyn Frontend) -> Outbound<Decision> {
        let assistant = Arc::clone(&self.assistant);
        let channel = &assistant.channel;
        let router = assistant.router();
        let gate = router.gate();
        let mut caller = self.caller(&message);
        let Message { mut request, commands, decided, cancellation, before_running, .. } = message;
        request.show_prompt |= channel.shows_prompts && decided.is_none();
        request.scene = request.scene.or_else(|| self.scene()).or_else(|| router.scene());

        let is_given = matches!(decided, Some(Decided::Elsewhere(_)));
        let mut consent = Consent::Usual;
        let (mut line, may_store) = match decided {
            Some(Decided::Elsewhere(line)) => (line, true),
            Some(Decided::Here(line)) => (line.answering(&request), true),
            Some(Decided::Confirmed(line)) => {
                consent = Consent::Confirmed { is_approved: false };
                (self.accept(line, &request, &caller), true)
            }
            Some(Decided::Typed(line)) => {
                consent = Consent::Typed;
                (line.answering(&request), false)
            }
            None => match self.prepared(request.clone(), &mut caller, &gate) {
                Ok(prepared) => {
                    request = prepared;
                    (router.decide(request.clone(), &caller), true)
                }
                Err(refusal) => (*refusal, false),
            },
        };

        let is_conversation = commands == Commands::RunOnTakeover;
        if is_conversation && line.reason == Some(Reason::MissingParam) {
            line.reply = asking::question(&line, &router.catalogue()).or(line.reply);
        }
        // Otherwise nothing could turn takeover back on from here.
        let is_control = line.status == Status::Ok
            && line.calls().iter().all(|call| call.method.starts_with(RESERVED_PREFIX));
        let may_run =
            (self.runs(commands) || (is_conversation && is_control)) && !request.show_prompt;
        let may_ask = may_run
            && line.status == Status::Declined
            && !channel.flags.dry_run
            && frontend.reaches_person();
        // A big catalogue is read only as far as a cheap answer needs it.
        let needs_tools =
            may_ask || (may_run && line.status == Status::Ok) || channel.place == Place::Elsewhere;
        let catalogue = if needs_tools { router.catalogue() } else { Catalogue::default() };
        let mut host =
            TurnHost { assistant: &assistant, caller: &caller, is_private: line.private };

        // Values that were asked for are not in the sentence, so it cannot be a lesson for them.
        let was_whole = line.reason != Some(Reason::MissingParam);
        if may_ask {
            line = missing::ask(line, &request, &host, frontend, &cancellation);
        }
        let offers_guess = may_ask && is_worth_asking(&line);
        let teaches = offers_guess && was_whole && host.would_learn(&request, &line);

        let outlet_for =
            |line: &Decision| Outlet::for_turn(&gate, &catalogue, channel.place, &request, line);
        let mut outlet = outlet_for(&line);
        let mut scope = Scope {
            catalogue: &catalogue,
            request: &request,
            state: &mut self.state,
            host: &mut host,
            frontend,
            outlet: &mut outlet,
            cancellation: &cancellation,
            consent,
        };
        if offers_guess {
            // The question borrows the scope, with an outlet of its own.
            let outlet = &mut outlet_for(&line);
            let lent = Scope {
                state: scope.state,
                host: scope.host,
                frontend: scope.frontend,
                outlet,
                ..scope
            };
            if let Some(accepted) =
                assistant.with_runner(|runner| runner.confirm(lent, &line, teaches))
            {
                line = accepted;
                *scope.outlet = outlet_for(&line);
                scope.consent = Consent::Confirmed { is_approved: true };
            }
        }
        if may_run && line.status == Status::Ok {
            if let Some(Err(failure)) = before_running.map(|tell| tell(&line)) {
                return outlet.decision(Decision::error(failure).answering(&request));
            }
            // After a guess no model carries on, and the lesson has the place of a cache entry.
            let runs_alone = is_given || matches!(scope.consent, Consent::Confirmed { .. });
            line = assistant.with_runner(|runner| match runs_alone {
                true => runner.run_given(scope, line),
                false => runner.run(scope, line),
            });
        }
        let may_store = may_store && (!is_given || line.status == Status::Ok);
        if may_store && !channel.flags.dry_run && !request.show_prompt {
            self.store(&mut line, &gate);
        }
        if commands == Commands::Propose { outlet.proposal(line) } else { outlet.decision(line) }
    }

    /// The line with its guess as its commands. That is kept as a lesson, if a question about it
    /// would have been.
    fn accept(&self, line: Decision, request: &Request, caller: &Caller) -> Decision {
        let assistant = &*self.assistant;
        let teaches = is_worth_asking(&line) && !assistant.channel.flags.dry_run;
        let catalogue = assistant.router().catalogue();
        let commands = line.guess.iter().map(|call| catalogue.validate(call.clone()));
        let accepted = commands.collect::<Result<Vec<_>, _>>().map(|all| confirmed(line, &all));
        let line = accepted.unwrap_or_else(Decision::error).answering(request);
        if teaches && line.status == Status::Ok {
            TurnHost { assistant, caller, is_private: line.private }.corrected(request, &line);
        }
        line
    }

    fn runs(&self, commands: Commands) -> bool {
        match commands {
            Commands::Propose => false,
            Commands::Run => true,
            Commands::RunOnTakeover => self.assistant.router().config().settings.route.takeover,
        }
    }

    /// How the router should treat the message, and any that it reads ahead in its likeness.
    pub fn caller(&self, message: &Message) -> Caller {
        let channel = &self.assistant.channel;
        let runs = self.runs(message.commands);
        let mut caller = Caller::new(&channel.name);
        caller.place = channel.place;
        caller.is_embedded = channel.is_embedded;
        caller.session.clone_from(&self.name);
        caller.cancelled = message.cancellation.flag();
        caller.explain = channel.explains;
        caller.wants_words = message.commands == Commands::RunOnTakeover;
        caller.runs_commands = runs && !channel.flags.dry_run;
        caller.additions = Some(Arc::new(PromptAdditions {
            background: Arc::clone(&self.assistant.background),
            session: self.name.clone(),
            runs,
            saves_memories: !channel.is_embedded,
        }));
        if let Some(relay) = &message.relay {
            caller.relay = Some(Arc::clone(relay));
            caller.is_embedded = true;
            caller.additions = None;
        }
        // A secret cannot be recognised piece by piece, and a model on the machine may be quoting
        // one from a tool's result.
        let may_stream = channel.place == Place::OnMachine
            || self.assistant.router().remote_place() == Place::Elsewhere;
        caller.on_text = message.on_text.clone().filter(|_| may_stream);
        caller
    }

    /// The smaller of the budgets of the remote models in use. The local model trims further, by
    /// its own tokens.
    fn history_budget(&self) -> usize {
        let router = self.assistant.router();
        let context = &self.assistant.background.settings;
        let budget = |model: String| {
            *context.history_tokens_by_model.get(&model).unwrap_or(&context.history_tokens)
        };
        let models = router.current_model().into_iter();
        let models = models.chain(router.config().settings.route.fast_model);
        models.map(budget).min().unwrap_or(context.history_tokens)
    }

    /// The request within its limits, with the session's turns before its own history.
    fn prepared(
        &self,
        request: Request,
        caller: &mut Caller,
        gate: &Gate,
    ) -> Result<Request, Box<Decision>> {
        let mut request = request.checked(1)?;
        let Some(name) = &self.name else { return Ok(request) };
        let budget = self.history_budget();
        let unreadable = |error: StoreError| {
            let failure = Failure::new(error.code(), error.to_string());
            Box::new(Decision::error(failure).answering(&request))
        };
        let most = budget / LEAST_TURN_TOKENS + LATEST_TURNS;
        let lines = self.assistant.background.turns(name, most).map_err(unreadable)?;
        if request.history.is_empty() {
            caller.latest_turns = lines[lines.len().saturating_sub(LATEST_TURNS)..].to_vec();
        }
        let fitted = history::fit(lines, budget, |line| gate.must_stay(line));
        request.history.splice(..0, fitted);
        Ok(request)
    }

    /// Adds the line to the session before it is shown: if it cannot be kept, it gains an error.
    fn store(&self, line: &mut Decision, gate: &Gate) {
        let Some(name) = &self.name else { return };
        let mut kept = line.clone();
        summarise_results(&mut kept);
        // Half of a secret would no longer be recognised.
        kept.private |= kept.results != line.results && gate.line_holds_secret(line);
        kept.explain.clear();
        kept.long_meta = None;
        let line_kept = json!(kept).to_string();
        let turn = errand_store::Turn { unix_seconds: now(), scene: self.scene(), line: line_kept };
        if let Err(error) = self.assistant.store().add_turn(name, &turn) {
            let message = tr!("this turn was not saved: {error}", "本轮未能保存：{error}");
            if line.results.is_empty() {
                // A line that is not `ok` has no commands, so they become its guess.
                *line = line.clone().decline(Reason::Unsure);
                line.status = Status::Error;
                line.reason = None;
            }
            line.error = Some(Failure::new(error.code(), message));
        }
    }
}
