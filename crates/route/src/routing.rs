//! One request on its way down the tiers, and what they have made of it so far.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use errand_command::{Attempt, Catalogue, Command, Decision, Failure, Reason, Request, Tier};
use errand_context::{Reader, Sources};
use errand_privacy::{Kind, Kinds, Outbound, Place, Surroundings, Terms};
use errand_text::tr;

use crate::caller::Caller;
use crate::decider::Wait;
use crate::launch::chosen_cut;
use crate::setup::{Model, Setup};
use crate::shortlist::shortlist;
use crate::toolbox::Toolbox;
use crate::trial::Trial;

pub(crate) struct Routing {
    pub request: Request,
    pub caller: Caller,
    pub setup: Arc<Setup>,
    pub configured: Arc<Toolbox>,
    /// The tools that decide this request: its own, or else the configured ones.
    pub toolbox: Arc<Toolbox>,
    /// The tiers that have not had their turn.
    pub tiers: VecDeque<Tier>,
    /// What the first of them answered, if it was asked ahead of its turn.
    pub asked: Option<Asked>,
    /// Once there is one, no further tier is asked.
    pub decision: Option<Decision>,
    /// The last answer that did not settle the request.
    pub fallback: Option<Decision>,
    /// The remote side's answer.
    pub hosted: Option<Decision>,
    /// Trusted commands that the hosted model is checking. They stand if it fails.
    pub audited: Option<Decision>,
    /// The student of the request's tools, and the cut that was fitted with it for the small model.
    pub student: Option<PathBuf>,
    pub fitted_cut: Option<f64>,
    /// It is there if a local model needs proof.
    pub trial: Option<Arc<Trial>>,
    /// The tiers that were passed over for want of proof.
    pub shadowed: Vec<Tier>,
    /// The last local model's commands and confidence, whether or not they stood.
    pub local_commands: Option<(Vec<Command>, f64)>,
    /// The tools that the last model to answer was told of.
    pub offered: Option<Catalogue>,
    pub attempts: Vec<Attempt>,
    sources: OnceLock<Option<Sources>>,
    can_escalate: OnceLock<bool>,
}

/// What a tier does with a request.
pub(crate) enum Asked {
    /// It is turned off, or does not exist.
    Off,
    /// It has nothing to say, for this reason.
    Passed(String),
    /// Privacy keeps the request from it.
    HeldBack(Kinds),
    /// Its answer stands only if it has commands.
    Proposed(Box<Decision>),
    /// Its answer stands, whatever it is.
    Settled(Box<Decision>),
    /// Its answer stands unless the remote side has one. No local model is asked.
    ForRemote(Box<Decision>),
    /// Its model is working on it.
    Sent(Sent),
}

pub(crate) struct Sent {
    /// That of the model, which for `route.fast_model` is not the tier that asked it.
    pub tier: Tier,
    pub terms: Terms,
    pub wait: Wait,
}

impl Routing {
    pub fn new(
        mut request: Request,
        caller: &Caller,
        setup: Arc<Setup>,
        tools: Arc<Toolbox>,
    ) -> Self {
        request.scene = request.scene.or_else(|| setup.config.settings.scene.clone());
        let own = tools.for_own_tools(&request);
        Self {
            request,
            caller: caller.clone(),
            setup,
            decision: own.as_ref().err().map(|failure| Decision::error(failure.clone())),
            toolbox: own.ok().flatten().unwrap_or_else(|| Arc::clone(&tools)),
            configured: tools,
            tiers: Tier::ALL.iter().copied().collect(),
            asked: None,
            fallback: None,
            hosted: None,
            audited: None,
            student: None,
            fitted_cut: None,
            trial: None,
            shadowed: Vec::new(),
            local_commands: None,
            offered: None,
            attempts: Vec::new(),
            sources: OnceLock::new(),
            can_escalate: OnceLock::new(),
        }
    }

    pub fn next_tier(&self) -> Option<Tier> {
        self.tiers.front().copied().filter(|_| self.decision.is_none())
    }

    /// Leaves the request to the remote side alone.
    pub fn skip_to_remote(&mut self) {
        self.tiers.retain(|tier| *tier == Tier::Remote);
    }

    pub fn is_for_remote_alone(&self) -> bool {
        self.request.so_far.is_some() || self.request.remote_only
    }

    pub fn uses(&self, tier: Tier) -> bool {
        self.setup.config.settings.route.uses(tier)
            && (tier == Tier::Remote || !self.is_for_remote_alone())
    }

    pub fn remote(&self) -> Option<&Model> {
        self.setup.remote.as_ref().filter(|_| self.uses(Tier::Remote))
    }

    /// Whether there is a remote side, and privacy lets the request go there.
    pub fn can_escalate(&self) -> bool {
        let may_go = |to: &Model| match &self.caller.relay {
            Some(relay) => relay.may_leave(),
            None => {
                let none = Catalogue::default();
                self.clear(&self.request, &none, to.launch.place, Reader::Remote, false).is_ok()
            }
        };
        *self.can_escalate.get_or_init(|| self.remote().is_some_and(may_go))
    }

    /// The confidence from which the small model's commands stand, where it needs no proof.
    pub fn cut(&self) -> f64 {
        let config = &self.setup.config;
        chosen_cut(config).or(self.fitted_cut).unwrap_or(config.settings.route.min_confidence)
    }

    /// Whether the request is a calculation, which the small model would get wrong in its own words.
    pub fn is_arithmetic(&self) -> bool {
        let sentence = errand_mentions::Sentence::read(&self.request.input, &self.request.clock());
        errand_mentions::arithmetic(&sentence).is_some()
    }

    pub fn system_prompt(&self) -> Option<&str> {
        self.request.system.as_deref().filter(|prompt| !prompt.trim().is_empty())
    }

    /// A tool of the line that `route.remote_only` keeps for the remote side.
    pub fn reserved_tool(&self, line: &Decision) -> Option<&String> {
        let is_called = |method: &&String| line.calls().iter().any(|call| call.method == **method);
        self.setup.config.settings.route.remote_only.iter().find(is_called)
    }

    /// The latest turns: the session's as they were stored, or else the request's own.
    pub fn latest_turns(&self) -> &[Decision] {
        match &self.caller.latest_turns[..] {
            [] => &self.request.history,
            stored => stored,
        }
    }

    /// Whether an earlier turn must stay on the machine.
    pub fn is_private(&self, turn: &Decision) -> bool {
        let mut tools = turn.calls().iter().chain(&turn.guess);
        self.setup.gate.must_stay(turn)
            || tools.any(|call| self.configured.get(&call.method).is_some_and(|tool| tool.private))
    }

    /// What the front end has to add, looked up at most once.
    pub fn sources(&self) -> Option<&Sources> {
        let look_up = || Some(self.caller.additions.as_ref()?.sources(&self.request));
        self.sources.get_or_init(look_up).as_ref()
    }

    /// The tools of the request's scene.
    pub fn tools(&self) -> Arc<Catalogue> {
        self.configured.for_request(&self.request).unwrap_or_default()
    }

    /// A form of the request as a model at `place` may see it.
    pub fn clear(
        &self,
        request: &Request,
        tools: &Catalogue,
        place: Place,
        reader: Reader,
        commands_only: bool,
    ) -> Result<(Outbound<Request>, Terms), Kinds> {
        let choose_tools = |allowed: Catalogue| {
            if reader != Reader::Remote {
                return allowed;
            }
            let limit = self.setup.config.settings.route.max_remote_tools.get();
            let chosen = shortlist(&allowed, request, limit);
            match &self.caller.additions {
                Some(additions) => additions.tools(request, chosen),
                None => chosen,
            }
        };
        let around = Surroundings {
            tools,
            configured: self.configured.catalogue(),
            choose_tools: &choose_tools,
            sources: self.sources(),
            reader,
            commands_only,
            front_end: self.caller.place,
        };
        self.setup.gate.request(request, &around, place)
    }

    /// Adds a line to `--explain`.
    pub fn note(&mut self, tier: Tier, time: Duration, why: String) {
        tracing::debug!("{tier}: {} µs", time.as_micros());
        self.attempts.push(Attempt::new(tier, time, why));
    }

    pub fn fail(&mut self, failure: Failure) {
        self.decision = Some(Decision::error(failure));
    }

    /// Notes that privacy kept the request from a tier, on whatever an earlier one made of it.
    pub fn hold_back(&mut self, tier: Tier, kinds: &Kinds) {
        let names: Vec<String> = kinds.iter().map(Kind::to_string).collect();
        let why = tr!("kept on this machine: {}", "未离开本机：{}", names.join(", "));
        self.note(tier, Duration::ZERO, why);
        let line = self.fallback.get_or_insert_with(|| Decision::declined(Reason::Privacy));
        if matches!(line.reason, Some(Reason::Unsure | Reason::NoTool)) {
            line.reason = Some(Reason::Privacy);
        }
        line.private |= kinds.iter().any(|kind| *kind != Kind::Strict);
        line.held_back = names;
    }
}
