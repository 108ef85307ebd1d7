//! Earned trust: which local models need proof, whether their commands stand, and checking them in shadow.

use std::sync::Arc;

use errand_command::{Cause, Command, Decision, Status, Tier};
use errand_config::Origin;
use errand_config::route::Trust;
use errand_text::tr;
use errand_trust::{Scope, Standing};

use crate::escalation::{explained, validated};
use crate::launch::chosen_cut;
use crate::router::Router;
use crate::routing::{Asked, Routing};
use crate::students::Students;
use crate::trial::{Candidate, Trial, proposed};

impl Routing {
    /// Whether the user's own choice of a cut or a student does not count as their trust in it.
    fn insists_on_proof(&self) -> bool {
        let config = &self.setup.config;
        config.settings.route.shadow
            || (config.settings.route.trust == Trust::Earned
                && config.origin("route.trust") != Origin::Default)
    }

    /// Whether there is a hosted model against which a local one must prove itself.
    pub(crate) fn needs_proof(&self) -> bool {
        let config = &self.setup.config;
        let is_earned =
            config.settings.route.trust == Trust::Earned && chosen_cut(config).is_none();
        (is_earned || self.insists_on_proof())
            && self.remote().is_some()
            && !self.request.show_prompt
    }

    /// Whether the line would change something under a system prompt, which may forbid that.
    pub(crate) fn may_break_a_policy(&self, line: &Decision) -> bool {
        let mut tools = line.calls().iter().filter_map(|call| self.toolbox.get(&call.method));
        self.system_prompt().is_some() && tools.any(|tool| errand_review::changes(tool))
    }

    /// Commands that a front end would pass over must not be counted as a local answer.
    fn client_can_take(&self, commands: &[Command]) -> bool {
        let calls: Vec<_> = commands.iter().map(Command::to_call).collect();
        self.caller.relay.as_ref().is_none_or(|relay| relay.can_take(&self.request.input, &calls))
    }

    /// The trial, if the model of this tier is in it.
    fn on_trial(&self, tier: Tier) -> Option<(&Arc<Trial>, &Candidate)> {
        let student = match tier {
            Tier::Taught => Some(self.student.as_ref()?),
            Tier::Local => None,
            _ => return None,
        };
        let trial = self.trial.as_ref()?;
        Some((trial, trial.candidates.iter().find(|model| model.student.as_ref() == student)?))
    }

    /// Why the tier's model is not waited for, if nothing that it says could stand.
    pub(crate) fn wants_proof(&self, tier: Tier) -> Option<String> {
        let (trial, model) = self.on_trial(tier)?;
        let is_passed_over = trial.trusted.as_ref() != Some(&model.id)
            && self.can_escalate()
            && self.hosted.is_none();
        is_passed_over.then(|| {
            tr!(
                "unproven, so it is only checked against the hosted model; see `agent-route report`",
                "尚未通过验证，因此只与托管模型比对；见 `agent-route report`"
            )
        })
    }

    /// Asks a model on trial, for the record alone.
    fn check(mut self, trial: &Trial, model: &Candidate) {
        self.caller.on_text = None;
        self.caller.cancelled = Arc::default();
        self.request.deadline = None;
        let asked = match &model.student {
            Some(file) => self.ask_student(file),
            None => self.ask_small_model(true),
        };
        if let Asked::Sent(sent) = asked
            && let Ok(heard) = (sent.wait)(&self.request, &self.caller)
            && let Some(said) = heard.said.ok().filter(|said| said.status != Status::Error)
        {
            let line = validated(said, sent.tier, &sent.terms);
            trial.judge(model, proposed(&line, &sent.terms.offered).as_ref());
        }
    }
}

impl Router {
    /// Finds the request's student, and opens a trial if any local model needs proof.
    pub(crate) fn prepare_models(&self, routing: &mut Routing) {
        if routing.decision.is_none() {
            self.find_student(routing);
            self.open_trial(routing);
        }
    }

    pub(crate) fn find_student(&self, routing: &mut Routing) {
        let is_wanted = routing.uses(Tier::Taught) && !routing.request.show_prompt;
        if is_wanted && routing.setup.student_workers.are_possible() && !routing.toolbox.is_empty()
        {
            let (set, is_sent) = (self.set_id(routing), routing.request.tools.is_some());
            routing.student = self.choose_student(&routing.setup, set, &routing.toolbox, is_sent);
        }
    }

    /// The request's student, the one that last proved itself for the set, and the small model.
    fn candidates(&self, routing: &Routing) -> Vec<Candidate> {
        let is_chosen =
            routing.student == routing.setup.named_student && !routing.insists_on_proof();
        let student = routing.student.clone().filter(|_| !is_chosen);
        let proven = student.as_ref().and_then(|_| self.students.proven(self.set_id(routing)));
        let mut candidates = Vec::<Candidate>::new();
        for file in student.into_iter().chain(proven) {
            let id = format!("taught:{}", Students::identity(&file).unwrap_or_default());
            if candidates.iter().all(|model| model.id != id) {
                candidates.push(Candidate { id, student: Some(file) });
            }
        }
        if routing.uses(Tier::Local) && routing.hosted_fast().is_none() {
            let id = format!("local:{}", routing.setup.local_name());
            candidates.push(Candidate { id, student: None });
        }
        candidates
    }

    fn open_trial(&self, routing: &mut Routing) {
        // With no system prompt, what may not leave the machine has no better model to go to.
        if !routing.needs_proof()
            || routing.is_for_remote_alone()
            || routing.toolbox.is_empty()
            || (routing.system_prompt().is_none() && !routing.can_escalate())
        {
            return;
        }
        let candidates = self.candidates(routing);
        if candidates.is_empty() {
            return;
        }
        let (route, set) = (&routing.setup.config.settings.route, self.set_id(routing));
        let asked_for = routing.caller.relay.as_ref().and_then(|relay| relay.model());
        let scope = Scope {
            set,
            tools: routing.toolbox.described_digest(),
            hosted: &routing.setup.hosted_name(asked_for),
            prompt: routing.system_prompt(),
            is_later_turn: !routing.request.history.is_empty(),
            precision: route.precision,
            shadow: route.shadow && routing.can_escalate(),
        };
        let ids: Vec<&str> = candidates.iter().map(|model| model.id.as_str()).collect();
        let ticket = self.ledger.open(&scope, &ids);
        let proven = candidates.iter().find(|model| ticket.proven() == Some(&model.id));
        if let Some(Candidate { id, student: Some(file) }) = proven {
            // It serves on, whatever is taught after it, until a successor has proved more.
            let identity = id.trim_start_matches("taught:");
            let kept = self.students.proven(set).and_then(|kept| Students::identity(&kept));
            if kept.as_deref() != Some(identity)
                && let Err(error) = self.students.keep_proven(set, file, identity)
            {
                tracing::debug!("the proven student was not kept: {error}");
            }
            routing.student = Some(file.clone());
        }
        routing.trial = Some(Trial::new(ticket, candidates));
    }

    /// A local model's line once it has met the cut, or the proof that takes its place, and why it is so.
    pub(crate) fn judge(&self, routing: &mut Routing, mut line: Decision) -> (Decision, String) {
        let tier = line.tier.unwrap_or(Tier::Local);
        let proposed = proposed(&line, &routing.tools());
        routing.local_commands.clone_from(&proposed);
        // A student's worker has applied the student's own.
        let cut = (tier == Tier::Local && line.status == Status::Ok).then(|| routing.cut());
        if tier == Tier::Local {
            line.cut = routing.fitted_cut;
            line = errand_review::cut(line, routing.cut());
        }
        let why = explained(&line, cut);
        let is_open = routing.can_escalate() || routing.may_break_a_policy(&line);
        let on_trial = routing.on_trial(tier).filter(|_| is_open && line.status != Status::Error);
        let standing = on_trial.and_then(|(trial, model)| trial.judge(model, proposed.as_ref()));
        let Some((standing, (commands, confidence))) = standing.zip(proposed) else {
            return (line, why);
        };
        match standing {
            Standing::Unproven(wait) if line.status == Status::Ok => {
                (line.decline_for(Cause::Unproven), tr!("unproven: {wait}", "尚未通过验证：{wait}"))
            }
            Standing::Unproven(_) => (line, why),
            _ if !routing.client_can_take(&commands) => {
                routing.skip_to_remote();
                let why = tr!("the client cannot take these calls", "客户端无法接受这些调用");
                (line.decline_for(Cause::Unproven), why)
            }
            Standing::Audit if routing.can_escalate() && routing.hosted.is_none() => {
                let line = line.accept(&commands);
                routing.audited = routing.reserved_tool(&line).is_none().then(|| line.clone());
                routing.skip_to_remote();
                let why = tr!("proven, and drawn for an audit", "已通过验证，本次被抽中复核");
                (line.decline_for(Cause::Unproven), why)
            }
            Standing::Audit | Standing::Trusted => {
                let why = tr!(
                    "confidence {confidence:.3} reaches its proven cut",
                    "置信度 {confidence:.3} 达到其已验证的阈值"
                );
                (line.accept(&commands), why)
            }
        }
    }

    /// Has the models that were not waited for answer too, while the hosted model does.
    pub(crate) fn start_shadows(&self, routing: &Routing) {
        // The hosted model that stands in for the small one may have been asked already.
        let is_first = routing.offered.is_none() || routing.hosted_fast().is_none();
        let Some(trial) = routing.trial.as_ref().filter(|_| is_first) else { return };
        let check = |model: Candidate| {
            let (setup, tools) = (Arc::clone(&routing.setup), Arc::clone(&routing.configured));
            let copy = Routing::new(routing.request.clone(), &routing.caller, setup, tools);
            let trial = Arc::clone(trial);
            (model.student.is_some(), Box::new(move || copy.check(&trial, &model)) as Box<_>)
        };
        self.shadows.start(trial.to_shadow().into_iter().map(check).collect());
    }
}
