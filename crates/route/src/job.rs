//! One request, and what the tiers have made of it so far.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use errand_command::{
    Attempt, Call, Catalogue, Corrected, Decision, Failure, Reason, Request, Tier,
};
use errand_context::{Reader, Sources};
use errand_privacy::{Kind, Kinds, Outbound, Place, Surroundings, Terms};
use errand_text::tr;

use crate::caller::Caller;
use crate::decider::{Heard, Wait};
use crate::follow_up::{corrected_by, follow_up};
use crate::launch::{Side, chosen_cut};
use crate::setup::{Model, Setup};
use crate::shortlist::shortlist;
use crate::toolbox::Toolbox;
use crate::verdict::{Judged, Verdict};

/// A request on its way.
pub(crate) struct Job {
    pub request: Request,
    pub setup: Arc<Setup>,
    pub configured: Arc<Toolbox>,
    pub attempts: Vec<Attempt>,
    pub stage: Stage,
    /// The fast model's verdict, where that did not settle the request.
    pub earlier: Option<Judged>,
    /// The local model's commands and confidence, whether or not they reached the cut.
    pub local_commands: Option<(Vec<Call>, f64)>,
    /// The cut that the request's student has for the small model.
    pub fitted_cut: Option<f64>,
    /// The tools that the last model to answer was told of.
    pub offered: Option<Catalogue>,
    sources: OnceLock<Option<Sources>>,
}

#[derive(Default)]
pub(crate) enum Stage {
    /// No tier has it.
    #[default]
    Open,
    /// This student has it.
    Taught(Sent, PathBuf),
    /// The fast model has it.
    First(Sent),
    /// The remote model has it.
    Second(Sent),
    Done(Box<Decision>),
}

/// A request that a model is working on.
pub(crate) struct Sent {
    pub side: Side,
    pub terms: Terms,
    pub wait: Wait,
}

impl Stage {
    pub fn done(decision: Decision) -> Self {
        Self::Done(Box::new(decision))
    }
}

impl Job {
    pub fn new(mut request: Request, setup: Arc<Setup>, configured: Arc<Toolbox>) -> Self {
        request.scene = request.scene.or_else(|| setup.config.settings.scene.clone());
        Self {
            request,
            setup,
            configured,
            attempts: Vec::new(),
            stage: Stage::Open,
            earlier: None,
            local_commands: None,
            fitted_cut: None,
            offered: None,
            sources: OnceLock::new(),
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done(_))
    }

    pub fn uses(&self, tier: Tier) -> bool {
        self.setup.config.settings.route.uses(tier)
            && (tier == Tier::Remote
                || !(self.request.so_far.is_some() || self.request.remote_only))
    }

    /// Takes back a cheaper tier's commands if one is for a tool of `route.remote_only`.
    pub fn keep_for_remote(&mut self) {
        let Stage::Done(decision) = &self.stage else { return };
        let reserved = &self.setup.config.settings.route.remote_only;
        let is_reserved = |call: &&Call| reserved.contains(&call.method);
        if let Some(call) = decision.calls().iter().find(is_reserved)
            && let Some(tier) = decision.tier.filter(|tier| *tier != Tier::Remote)
        {
            let method = &call.method;
            let why = tr!(
                "`{method}` is in `route.remote_only`",
                "`{method}` 已列入 `route.remote_only`"
            );
            let mut line = decision.clone().decline(Reason::Unsure);
            line.guess.clear();
            self.note(tier, Duration::ZERO, why);
            let verdict = Verdict::Declined { reason: line.reason, cause: None };
            self.earlier = Some(Judged { verdict, line });
            self.stage = Stage::Open;
        }
    }

    /// The confidence from which the small model's commands stand.
    pub fn cut(&self) -> f64 {
        let config = &self.setup.config;
        chosen_cut(config).or(self.fitted_cut).unwrap_or(config.settings.route.min_confidence)
    }

    pub fn note(&mut self, tier: Tier, time: Duration, why: String) {
        tracing::debug!("{tier}: {} µs", time.as_micros());
        self.attempts.push(Attempt::new(tier, time, why));
    }

    /// The tools that decide this request: its own, or else the configured ones.
    pub fn toolbox(&self) -> Result<Arc<Toolbox>, Failure> {
        if self.request.tools.is_none() {
            return Ok(Arc::clone(&self.configured));
        }
        let described = Catalogue::clone(&*self.configured.for_request(&self.request)?);
        Toolbox::new(described)
            .map(Arc::new)
            .map_err(|error| Failure::new("bad_tools", error.to_string()))
    }

    /// What the front end has to add, looked up at most once.
    pub fn sources(&self, caller: &Caller) -> Option<&Sources> {
        self.sources
            .get_or_init(|| Some(caller.additions.as_ref()?.sources(&self.request)))
            .as_ref()
    }

    /// The answer to a question, or the correction, that the request is.
    pub fn follow_up(&self, toolbox: &Toolbox, caller: &Caller) -> Option<Decision> {
        if caller.latest_turns.is_empty() {
            return follow_up(&self.request, toolbox);
        }
        let mut request = self.request.clone();
        request.history.clone_from(&caller.latest_turns);
        follow_up(&request, toolbox)
    }

    /// The command that the request corrects too late.
    pub fn corrected(&self, caller: &Caller) -> Option<Corrected> {
        let stored = caller.latest_turns.last();
        let last =
            stored.or(self.request.history.last()).filter(|_| self.request.so_far.is_none())?;
        // A filter that only decides never hears whether its lines were run.
        let is_handed_on = stored.is_some() && !caller.runs_commands && !caller.wants_words;
        let by = |tools: &Toolbox| corrected_by(&self.request.input, last, tools, is_handed_on);
        // A client's tool may share its name with one of ours that is `safe`.
        by(&self.configured).or_else(|| by(&*self.toolbox().ok()?))
    }

    /// Whether the request is a calculation, which the small model would get wrong in its own words.
    pub fn is_arithmetic(&self) -> bool {
        let sentence = errand_mentions::Sentence::read(&self.request.input, &self.request.clock());
        errand_mentions::arithmetic(&sentence).is_some()
    }

    pub fn remote(&self) -> Option<&Model> {
        self.setup.remote.as_ref().filter(|_| self.uses(Tier::Remote))
    }

    /// Whether the remote side could be asked, if the fast model leaves the request.
    pub fn can_escalate(&self, caller: &Caller) -> bool {
        let none = Catalogue::default();
        self.remote().is_some_and(|to| {
            self.clear(to.launch.place, Reader::Remote, &none, false, caller).is_ok()
        })
    }

    /// The request as a model at `place` may see it.
    pub fn clear(
        &self,
        place: Place,
        reader: Reader,
        tools: &Catalogue,
        commands_only: bool,
        caller: &Caller,
    ) -> Result<(Outbound<Request>, Terms), Kinds> {
        let choose_tools = |allowed: Catalogue| {
            if reader != Reader::Remote {
                return allowed;
            }
            let limit = self.setup.config.settings.route.max_remote_tools.get();
            let chosen = shortlist(&allowed, &self.request, limit);
            match &caller.additions {
                Some(additions) => additions.tools(&self.request, chosen),
                None => chosen,
            }
        };
        let around = Surroundings {
            tools,
            configured: self.configured.catalogue(),
            choose_tools: &choose_tools,
            sources: self.sources(caller),
            reader,
            commands_only,
            front_end: caller.place,
        };
        self.setup.gate.request(&self.request, &around, place)
    }

    /// Hands the request to a model, or says what keeps it from there.
    pub fn send(
        &self,
        model: &Model,
        reader: Reader,
        tools: &Catalogue,
        commands_only: bool,
        caller: &Caller,
    ) -> Result<Sent, Kinds> {
        let (request, terms) =
            self.clear(model.launch.place, reader, tools, commands_only, caller)?;
        let side = model.launch.side;
        let wait: Wait = match caller.relay.clone().filter(|_| side == Side::Remote) {
            Some(relay) => {
                Box::new(move |_, _| Ok(Heard { said: Ok(relay.ask(false)), time: Duration::ZERO }))
            }
            None => model.decider.send(request),
        };
        Ok(Sent { side, terms, wait })
    }

    /// Notes that privacy kept the request from a tier, on whatever the fast model made of it.
    pub fn hold_back(&mut self, tier: Tier, kinds: &Kinds) {
        let names: Vec<String> = kinds.iter().map(Kind::to_string).collect();
        let why = tr!("kept on this machine: {}", "未离开本机：{}", names.join(", "));
        self.note(tier, Duration::ZERO, why);
        let Judged { line, .. } = self.earlier.get_or_insert_with(|| Judged {
            verdict: Verdict::Declined { reason: Some(Reason::Privacy), cause: None },
            line: Decision::declined(Reason::Privacy),
        });
        if matches!(line.reason, Some(Reason::Unsure | Reason::NoTool)) {
            line.reason = Some(Reason::Privacy);
        }
        line.private |= kinds.iter().any(|kind| *kind != Kind::Strict);
        line.held_back = names;
    }
}
