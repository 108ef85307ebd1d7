//! Asking the student, the small model and the hosted model, and hearing what they say.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use errand_command::{Catalogue, Decision, Failure, Reason, Request, Status, Tier};
use errand_context::Reader;
use errand_privacy::{Kind, Kinds, Place, Terms};
use errand_text::{Language, tr};

use crate::decider::{Decider, Heard, Side};
use crate::escalation::{calls_for_words, explained, validated};
use crate::router::Router;
use crate::routing::{Asked, Routing, Sent};
use crate::setup::{Model, Setup};
use crate::student_workers::UNUSABLE;
use crate::toolbox::Toolbox;

fn without_tools(request: &Request) -> Request {
    let mut request = request.clone();
    request.tools = None;
    request
}

impl Routing {
    fn send(
        &self,
        model: &Model,
        request: &Request,
        tools: &Catalogue,
        reader: Reader,
        commands_only: bool,
    ) -> Asked {
        let tier = if model.launch.side == Side::Local { Tier::Local } else { Tier::Remote };
        match self.clear(request, tools, model.launch.place, reader, commands_only) {
            Ok((request, terms)) => {
                Asked::Sent(Sent { tier, terms, wait: model.decider.send(request) })
            }
            Err(kinds) => Asked::HeldBack(kinds),
        }
    }

    /// Asks a student or the small model. One that keeps the configured tools is not sent them again.
    fn send_locally(
        &self,
        decider: &dyn Decider,
        tier: Tier,
        request: &Request,
        commands_only: bool,
    ) -> Asked {
        // It starts up while the tools are read and the request's context is gathered.
        let is_starting = decider.wake();
        let (tools, none) = (self.tools(), Catalogue::default());
        let are_kept = request.tools.is_none()
            && decider.keep_tools(&self.configured.digest, self.configured.catalogue());
        let place =
            if tier == Tier::Taught { Place::OnMachine } else { self.setup.local.launch.place };
        let sent_tools = if are_kept { &none } else { &*tools };
        let (mut request, mut terms) =
            match self.clear(request, sent_tools, place, Reader::LocalWithTools, commands_only) {
                Ok(cleared) => cleared,
                Err(kinds) => return Asked::HeldBack(kinds),
            };
        if are_kept {
            request = request.map(without_tools);
            terms.offered = Catalogue::clone(&tools);
        }
        let wait = decider.send(request);
        // The answer will be validated, and the first schema to be compiled takes far the longest.
        if is_starting && let Some(tool) = tools.tools().first() {
            tool.check().ok();
        }
        Asked::Sent(Sent { tier, terms, wait })
    }

    pub(crate) fn ask_student(&self, file: &Path) -> Asked {
        let student = self.setup.student_workers.get(&self.setup.config, file);
        // Its line is then private only if the student or the tool is.
        let mut request = self.request.clone();
        request.private = false;
        match self.send_locally(&*student, Tier::Taught, &request, true) {
            Asked::Sent(Sent { tier, terms, wait }) => {
                // The worker must outlast the request, even if its file is replaced meanwhile.
                let wait =
                    Box::new(move |request: &_, caller: &_| (wait(request, caller), student).0);
                Asked::Sent(Sent { tier, terms, wait })
            }
            other => other,
        }
    }

    pub(crate) fn ask_small_model(&self, commands_only: bool) -> Asked {
        // It could not obey another app's prompt, and one that changes would defeat its KV cache.
        let mut request = self.request.clone();
        request.system.take_if(|_| self.caller.relay.is_some());
        self.send_locally(&*self.setup.local.decider, Tier::Local, &request, commands_only)
    }

    /// The hosted model that `route.fast_model` puts in the small one's place, if this request gets it.
    pub(crate) fn hosted_fast(&self) -> Option<&Model> {
        let model = self.setup.hosted_fast.as_ref();
        model.filter(|_| self.caller.relay.is_none() && self.can_escalate())
    }

    fn ask_remote(&self, model: &Model) -> Asked {
        let Some(relay) = self.caller.relay.clone() else {
            return self.send(model, &self.request, &self.tools(), Reader::Remote, false);
        };
        if !self.can_escalate() {
            let kinds = self.setup.gate.in_request(&self.request);
            let kinds = if kinds.is_empty() { Kinds::from([Kind::Strict]) } else { kinds };
            return Asked::HeldBack(kinds);
        }
        let is_audit = self.audited.is_some();
        let is_private = self.request.history.iter().any(|turn| turn.private);
        let terms =
            Terms { offered: Catalogue::clone(&self.tools()), held_back: Kinds::new(), is_private };
        let wait = Box::new(move |_: &_, _: &_| {
            let start = Instant::now();
            Ok(Heard { said: Ok(relay.ask(is_audit)), time: start.elapsed() })
        });
        Asked::Sent(Sent { tier: Tier::Remote, terms, wait })
    }

    /// Requests are served without an adopted student that fails, but not without one that was asked for.
    fn go_without_student(&mut self, failure: Failure, time: Duration) {
        let Some(file) = self.student.take() else { return };
        let failure = self.setup.student_workers.examine(&self.setup.config, &file, failure);
        self.note(Tier::Taught, time, failure.message.clone());
        let is_named = self.setup.named_student == Some(file);
        if (is_named && failure.code == UNUSABLE)
            || (!self.uses(Tier::Local) && self.remote().is_none())
        {
            let mut line = Decision::error(failure);
            line.tier = Some(Tier::Taught);
            self.decision = Some(line);
            return;
        }
        let message = failure.message;
        errand_pipe::warn_once(&tr!(
            "going on without the student: {message}",
            "不使用学生模型继续：{message}"
        ));
    }

    /// Takes what a student says of the small model, and gives its line unless that is of no more use.
    fn hear_student(
        &mut self,
        mut line: Decision,
        is_private: bool,
        time: Duration,
    ) -> Option<Decision> {
        // It was fitted for the small model, and means nothing to a worker of the user's own.
        self.fitted_cut = line.cut.take().filter(|_| !self.setup.local.launch.is_custom());
        if is_private && self.caller.is_off_machine() {
            let why = tr!(
                "its answer is private, and would leave the machine",
                "它的回答是私密的，不能离开本机"
            );
            self.note(Tier::Taught, time, why);
            return None;
        }
        if !std::mem::take(&mut line.passed) && line.status == Status::Declined {
            // It is sure that no tool fits. No proof covers that, and a hosted model may have words.
            self.skip_to_remote();
            if self.request.commands_only && self.caller.relay.is_none() && self.trial.is_none() {
                self.tiers.clear();
            }
        }
        Some(line)
    }
}

impl Router {
    /// The student that answers for the configured tools, if there is one.
    pub fn student(&self) -> Option<PathBuf> {
        self.choose_student(&self.setup(), &self.configured_set().id, &self.watch.current(), false)
    }

    /// The one that the user named stands for the configured tools, and for sets with none.
    pub(crate) fn choose_student(
        &self,
        setup: &Setup,
        set: &str,
        tools: &Toolbox,
        is_sent: bool,
    ) -> Option<PathBuf> {
        let named = || setup.named_student.clone();
        let adopted =
            || self.students.adopted(set).or_else(|| self.students.nearest(tools.catalogue()));
        if is_sent { adopted().or_else(named) } else { named().or_else(adopted) }
    }

    pub(crate) fn ask_model(&self, tier: Tier, routing: &mut Routing) -> Asked {
        if !routing.uses(tier) || (tier == Tier::Taught && routing.student.is_none()) {
            return Asked::Off;
        }
        if let Some(why) = routing.wants_proof(tier) {
            routing.shadowed.push(tier);
            return Asked::Passed(why);
        }
        let asked = match (tier, &routing.student, routing.hosted_fast(), routing.remote()) {
            (Tier::Taught, Some(file), ..) => return routing.ask_student(file),
            (Tier::Local, _, None, _) => {
                return routing.ask_small_model(routing.can_escalate() || routing.is_arithmetic());
            }
            (Tier::Local, _, Some(fast), _) => {
                routing.send(fast, &routing.request, &routing.tools(), Reader::Remote, true)
            }
            (.., Some(remote)) => routing.ask_remote(remote),
            (.., None) => Asked::Off,
        };
        if matches!(asked, Asked::Sent(_)) {
            self.start_shadows(routing);
        }
        asked
    }

    /// A model's validated line, and its time. With none, the routing has been told why.
    pub(crate) fn hear(&self, routing: &mut Routing, sent: Sent) -> Option<(Decision, Duration)> {
        let Sent { tier, terms, wait } = sent;
        let heard = wait(&routing.request, &routing.caller);
        let Heard { said, time } = heard.map_err(|failure| routing.fail(failure)).ok()?;
        if tier == Tier::Taught {
            let said = said.map_err(|failure| routing.go_without_student(failure, time)).ok()?;
            let is_private = said.private;
            let line = routing.hear_student(validated(said, tier, &terms), is_private, time)?;
            return Some((line, time));
        }
        let side = if tier == Tier::Local { Side::Local } else { Side::Remote };
        self.stored(self.note_health(&routing.setup, side, &said));
        let mut line = validated(said.unwrap_or_else(Decision::error), tier, &terms);
        routing.offered = Some(terms.offered);
        let time = time.max(Duration::from_millis(line.usage.map_or(0, |usage| usage.ms)));
        if tier == Tier::Local
            && line.status == Status::Reply
            && !routing.request.show_prompt
            && routing.is_arithmetic()
        {
            line = line.decline(Reason::NoTool);
            line.reply = None;
        }
        Some((line, time))
    }

    /// Beside tools the small model writes only short replies, so for a person it is asked again
    /// with none.
    pub(crate) fn fall_back_on_words(&self, routing: &mut Routing) {
        let is_open = routing.decision.is_none() && routing.hosted.is_none();
        let is_wanted = is_open && routing.caller.wants_words && !routing.request.show_prompt;
        let is_local = |line: &&Decision| matches!(line.tier, Some(Tier::Taught | Tier::Local));
        let Some(first) = routing.fallback.as_ref().filter(is_local).filter(|_| is_wanted) else {
            return;
        };
        if !routing.uses(Tier::Local) || !calls_for_words(first) || routing.is_arithmetic() {
            return;
        }
        let (held_back, is_private) = (first.held_back.clone(), first.private);
        let setup = Arc::clone(&routing.setup);
        let today = routing.request.clock().strftime("%A, %Y-%m-%d").to_string();
        // The small model follows only the shortest of rules, and unasked it keeps to the user's
        // language.
        let language_rule = match (errand_text::language(), &setup.config.settings.language) {
            (Language::Chinese, _) => "请用中文回答。",
            (Language::English, Some(_)) => "Reply in English.",
            (Language::English, None) => "",
        };
        let reader = Reader::LocalInWords { language_rule, today: &today };
        let asked =
            routing.send(&setup.local, &routing.request, &Catalogue::default(), reader, false);
        let Asked::Sent(sent) = asked else { return };
        let Some((mut line, time)) = self.hear(routing, sent) else { return };
        if line.status != Status::Reply {
            return routing.note(Tier::Local, time, explained(&line, None));
        }
        line.held_back = held_back;
        line.private |= is_private;
        routing.fallback = Some(line);
        let why = tr!("asked again, for words alone", "再次询问，只要文字回答");
        routing.note(Tier::Local, time, why);
    }
}
