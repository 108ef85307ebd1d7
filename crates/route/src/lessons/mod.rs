//! Lessons: what a hosted model or a person decided, kept for the set of tools that it was for.

mod context;
mod typed;

use errand_command::{
    Call, Catalogue, Cause, Command, Decision, Invalid, Reason, Request, Status, Tier,
};
use errand_mentions::{Support, Takes};
use errand_store::{Lesson, StoreError, StoredSet};
use errand_text::tr;
use serde_json::json;
pub use typed::read_calls;

use crate::cache::{self, MAX_COMMANDS_BYTES};
use crate::caller::Caller;
use crate::job::Job;
use crate::router::Router;
use crate::sentence::Sentence;
use crate::sets::ToolSet;
use crate::shortlist::nearest;
use crate::toolbox::Toolbox;

/// The tools that a request brings are stored with its lessons, up to this size.
const MAX_SET_BYTES: usize = 1 << 20;

/// Who says what a sentence means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Teacher {
    Model,
    Person,
}

/// Why something was not kept as a lesson.
#[derive(Debug, thiserror::Error)]
pub enum NotKept {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{}", tr!(
        "a lesson is a sentence of up to 4 KiB, with 8 KiB of commands and 1 MiB of tools",
        "一条经验的句子不能为空且最多 4 KiB，命令最多 8 KiB，工具最多 1 MiB"
    ))]
    Size,
    #[error("{}", tr!(
        "it holds a secret, and no lesson may; say it without",
        "其中含有机密，而经验不能含有机密；请去掉后再试"
    ))]
    Secret,
    #[error("{}", tr!(
        "the sentence may lean on the conversation; if it means the same anywhere, use `agent-route lessons add`",
        "这句话可能依赖之前的对话；如果它在任何情况下含义都相同，请使用 `agent-route lessons add`"
    ))]
    Context,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub fn calls_of(lesson: &Lesson) -> Vec<Call> {
    serde_json::from_str(&lesson.commands).unwrap_or_default()
}

fn request_of(lesson: &Lesson) -> Request {
    let mut request = Request::new(&lesson.input);
    request.now.clone_from(&lesson.now);
    request
}

/// Whether the lesson still says something true of these tools. A model's "no tool" may not, once
/// there are others.
pub fn is_current(lesson: &Lesson, set: &ToolSet) -> bool {
    let calls = calls_of(lesson);
    let is_outdated = calls.is_empty() && !lesson.is_correction && lesson.choice != set.choice();
    !is_outdated && calls.into_iter().all(|call| set.catalogue.validate(call).is_ok())
}

/// Why commands that a model wrote for a sentence are not to be believed. Only a choice may be implied.
pub fn doubt(request: &Request, commands: &[Command]) -> Option<Cause> {
    let is_made_up = cache::with_aligned(request, commands, |_, calls| {
        calls.iter().any(|call| {
            let composed = call.values.iter().filter(|value| value.support == Support::Composed);
            let mut slots = composed.map(|value| value.slot.map(|slot| &call.form.slots()[slot]));
            let is_closed = |takes: &Takes| matches!(takes, Takes::Choice | Takes::Boolean);
            slots.any(|slot| slot.is_none_or(|slot| !slot.takes.iter().any(is_closed)))
        })
    });
    let fault = || cache::fault(request, commands).or(is_made_up.then_some(Cause::Unstated));
    (!commands.is_empty()).then(fault).flatten()
}

/// Whether a sentence reads most like a tool that a model was not told of, so that its "no tool"
/// says nothing.
pub fn may_be_for_another(sentence: &str, all: &Catalogue, offered: &Catalogue) -> bool {
    let is_hidden = |name: &str| offered.get(name).is_none();
    all.tools().iter().any(|tool| is_hidden(&tool.name))
        && nearest(all, sentence).is_some_and(|tool| is_hidden(&tool.name))
}

impl Router {
    /// A lesson that may be kept, with no bound params.
    pub fn lesson(
        &self,
        set: &ToolSet,
        request: &Request,
        calls: &[Call],
        teacher: Teacher,
    ) -> Result<Lesson, NotKept> {
        let validate = |call: &Call| set.catalogue.validate(call.clone());
        let commands: Vec<Command> = calls.iter().map(validate).collect::<Result<_, _>>()?;
        let mut calls: Vec<Call> = commands.iter().map(Command::to_call).collect();
        calls.iter_mut().for_each(|call| set.catalogue.hide_bound(call));
        let written = json!(calls).to_string();
        let sentence =
            Sentence::new(&request.input).filter(|_| written.len() <= MAX_COMMANDS_BYTES);
        let sentence = sentence.ok_or(NotKept::Size)?;
        if self.gate().holds_secret(&json!([request.input, request.scene, calls])) {
            return Err(NotKept::Secret);
        }
        if context::leans_on_history(request, &commands, teacher) {
            return Err(NotKept::Context);
        }
        let is_timely =
            cache::leans_on_clock(&request.input) || cache::is_dated(request, &commands);
        Ok(Lesson {
            set: set.id.clone(),
            sentence: sentence.key(),
            scene: request.scene.as_deref().map(str::to_ascii_lowercase),
            input: request.input.clone(),
            now: is_timely.then(|| request.clock().strftime("%FT%T%:z").to_string()),
            commands: written,
            choice: set.choice(),
            is_correction: teacher == Teacher::Person,
            is_private: request.private || commands.iter().any(|command| command.tool().private),
            unix_seconds: jiff::Timestamp::now().as_second(),
            ..Lesson::default()
        })
    }

    /// Keeps all or none, and gives their ids. The cache forgets each sentence that is corrected.
    pub fn keep_lessons(&self, sets: &[&ToolSet], lessons: &[Lesson]) -> Result<Vec<i64>, NotKept> {
        let setup = self.setup();
        if sets.iter().any(|set| set.files.is_none() && setup.gate.holds_secret(&set.described())) {
            return Err(NotKept::Secret);
        }
        let sets: Vec<StoredSet> = sets.iter().map(|set| set.stored()).collect();
        if sets.iter().any(|set| set.definition.len() > MAX_SET_BYTES) {
            return Err(NotKept::Size);
        }
        let capacity = setup.config.settings.route.max_lessons.get();
        let ids = self.store.keep_lessons(&sets, lessons, capacity)?;
        for correction in lessons.iter().filter(|lesson| lesson.is_correction) {
            self.scratch.forget(&correction.sentence)?;
        }
        Ok(ids)
    }

    /// Keeps a person's word that the request meant these calls. It says whether that holds from now
    /// on, which it cannot where the sentence means something else on another day.
    pub fn correct(&self, request: &Request, calls: &[Call]) -> Result<bool, NotKept> {
        let job = Job::new(request.clone(), self.setup(), self.watch.for_models());
        let set = self.set_of(&job).unwrap_or_else(|_| ToolSet::sent(Catalogue::default()));
        let kept = self.lesson(&set, &job.request, calls, Teacher::Person).and_then(|lesson| {
            self.keep_lessons(&[&set], std::slice::from_ref(&lesson))?;
            Ok(holds_at_once(&lesson, &set))
        });
        if kept.is_err() {
            // Whatever else, the wrong answer must not be served again.
            self.scratch.forget(&cache::normalise(&request.input))?;
        }
        kept
    }

    /// The same, for a request of this caller's.
    pub fn keep_correction(
        &self,
        _: &Caller,
        request: &Request,
        calls: &[Call],
    ) -> Result<bool, NotKept> {
        self.correct(request, calls)
    }

    pub(crate) fn correction_of(&self, job: &Job, sentence: &Sentence) -> Option<Lesson> {
        let scene = job.request.scene.as_deref().map(str::to_ascii_lowercase);
        let set = self.set_id(job)?;
        self.stored(self.store.correction(&set, &sentence.key(), scene.as_deref())).flatten()
    }

    /// What a person said that this sentence means, if that still holds.
    pub(crate) fn recall_correction(
        &self,
        job: &Job,
        sentence: &Sentence,
        toolbox: &Toolbox,
    ) -> Option<Decision> {
        let lesson = self.correction_of(job, sentence)?;
        let commands = cache::valid_commands(&lesson.commands, toolbox, &job.request)?;
        let corrected = request_of(&lesson);
        // The person outranks the review, but only of their own words: "fan on?" is not "fan on".
        let fault = cache::fault(&job.request, &commands);
        let is_another_order = fault.is_some() && fault != cache::fault(&corrected, &commands);
        if !commands.is_empty() && (is_another_order || cache::is_dated(&corrected, &commands)) {
            return None;
        }
        let mut decision = Decision::ok(&commands);
        decision.private |= lesson.is_private;
        Some(decision)
    }

    /// Keeps a hosted model's first answer to a request, if the settings ask for that.
    pub(crate) fn keep_answer(&self, job: &Job, decision: &Decision, caller: &Caller) {
        let request = &job.request;
        let finds_no_tool =
            decision.status == Status::Reply || decision.reason == Some(Reason::NoTool);
        let is_wanted = job.setup.config.settings.route.keep_lessons
            && decision.tier == Some(Tier::Remote)
            && (decision.status == Status::Ok || finds_no_tool)
            && request.so_far.is_none()
            && !request.show_prompt;
        let Some(set) = is_wanted.then(|| self.set_of(job).ok()).flatten() else { return };
        let is_uninformed = || {
            let offered = job.offered.as_ref().filter(|offered| !offered.tools().is_empty());
            offered
                .is_none_or(|offered| may_be_for_another(&request.input, &set.catalogue, offered))
        };
        let Ok(commands) = decision.commands(&set.catalogue) else { return };
        if set.catalogue.tools().is_empty()
            || (finds_no_tool && is_uninformed())
            || context::draws_on_situation(request, job.sources(caller), &commands)
        {
            return;
        }
        let kept =
            self.lesson(&set, request, decision.calls(), Teacher::Model).and_then(|mut lesson| {
                lesson.is_private |= decision.private;
                self.keep_lessons(&[&set], &[lesson])
            });
        match kept {
            Err(NotKept::Store(error)) => errand_pipe::warn_once(&error.to_string()),
            Err(other) => tracing::debug!("no lesson was kept: {other}"),
            Ok(_) => {}
        }
    }
}

/// Whether a correction answers its sentence from now on, and does not only wait for `teach`.
pub fn holds_at_once(lesson: &Lesson, set: &ToolSet) -> bool {
    let commands =
        calls_of(lesson).into_iter().filter_map(|call| set.catalogue.validate(call).ok());
    let commands: Vec<Command> = commands.collect();
    commands.is_empty() || !cache::is_dated(&request_of(lesson), &commands)
}
