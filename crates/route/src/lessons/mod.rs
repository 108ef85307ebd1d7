//! Lessons: what a hosted model or a person decided, kept for the set of tools that it was for.

mod serving;
mod typed;

use errand_command::{
    Call, Catalogue, Cause, Command, Decision, Invalid, Reason, Request, Status, Tier,
};
use errand_store::{Lesson, StoreError, StoredSet};
use errand_text::tr;
use serde_json::json;
pub use serving::wording_of;
pub use typed::read_calls;

use crate::caller::Caller;
use crate::dependence::{
    depends_on_clock, depends_on_date, has_unstated_value, is_elliptical, is_from_context,
    may_have_new_verb, may_point_back, unstated,
};
use crate::normalised::{Normalised, key};
use crate::review::{decided_before, validate_all, with_aligned};
use crate::router::Router;
use crate::routing::Routing;
use crate::sets::ToolSet;
use crate::shortlist::nearest;

/// Larger decisions are not kept, here or in the cache, so that the number of entries bounds the file.
pub(crate) const MAX_COMMANDS_BYTES: usize = 8 << 10;
/// The tools that a request brings are stored with its lessons, up to this size.
const MAX_SET_BYTES: usize = 1 << 20;

/// Who says what a sentence means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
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
        "the sentence may lean on the conversation or the system prompt; if it means the same anywhere, use `agent-route lessons add`",
        "这句话可能依赖之前的对话或系统提示；如果它在任何情况下含义都相同，请使用 `agent-route lessons add`"
    ))]
    Context,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub fn calls_of(lesson: &Lesson) -> Vec<Call> {
    serde_json::from_str(&lesson.commands).unwrap_or_default()
}

/// A scene is the same in any letter case.
pub(crate) fn stored_scene(request: &Request) -> Option<String> {
    request.scene.as_deref().map(str::to_ascii_lowercase)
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
    !is_outdated && validate_all(&calls, &set.catalogue).is_ok()
}

/// Why commands that a model wrote for a sentence are not to be believed. Only a choice may be implied.
pub fn doubt(request: &Request, commands: &[Command]) -> Option<Cause> {
    if commands.is_empty() {
        return None;
    }
    let cause = with_aligned(request, commands, decided_before).cause();
    cause.or_else(|| has_unstated_value(request, commands).then_some(Cause::Unstated))
}

fn has_context(request: &Request) -> bool {
    request.system.is_some() || !request.history.is_empty()
}

/// Whether the commands came from around the sentence, so that alone it would be a false lesson, and
/// could give one person's data to another.
fn draws_on_context(
    request: &Request,
    commands: &[Command],
    author: Author,
    memories: &[String],
) -> bool {
    let is_model = author == Author::Model;
    let last_calls =
        request.history.last().into_iter().flat_map(|last| last.calls().iter().chain(&last.guess));
    let repeats_tool =
        || last_calls.clone().any(|call| commands.iter().any(|one| one.method() == call.method));
    // A model may have worked a value out from its context, and a system prompt may say who a person is.
    let is_for_someone = request.system.is_some() || (is_model && has_context(request));
    let is_suspect = |(value, is_closed): &(_, bool)| {
        (is_for_someone && !is_closed) || is_from_context(value, request, memories)
    };
    may_point_back(request, commands)
        || (is_elliptical(request)
            && (is_model || (repeats_tool() && !may_have_new_verb(request, commands))))
        || unstated(request, commands).iter().any(is_suspect)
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
        author: Author,
    ) -> Result<Lesson, NotKept> {
        let commands = validate_all(calls, &set.catalogue)?;
        let mut calls: Vec<Call> = commands.iter().map(Command::to_call).collect();
        calls.iter_mut().for_each(|call| set.catalogue.hide_bound(call));
        let written = json!(calls).to_string();
        let sentence =
            Normalised::new(&request.input).filter(|_| written.len() <= MAX_COMMANDS_BYTES);
        let sentence = sentence.ok_or(NotKept::Size)?;
        if self.gate().holds_secret(&json!([request.input, request.scene, calls])) {
            return Err(NotKept::Secret);
        }
        if draws_on_context(request, &commands, author, &[]) {
            return Err(NotKept::Context);
        }
        let is_timely = depends_on_clock(&request.input) || depends_on_date(request, &commands);
        Ok(Lesson {
            set: set.id.clone(),
            sentence: sentence.key(),
            scene: stored_scene(request),
            input: request.input.clone(),
            now: is_timely.then(|| request.clock().strftime("%FT%T%:z").to_string()),
            commands: written,
            choice: set.choice(),
            is_correction: author == Author::Person,
            is_private: request.private || commands.iter().any(|command| command.tool().private),
            has_context: has_context(request),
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

    /// Keeps a person's word that the request meant these calls: a correction, or a yes to a guess. It
    /// says whether that holds from now on, which it may not where the sentence names a day.
    pub fn keep_correction(
        &self,
        caller: &Caller,
        request: &Request,
        calls: &[Call],
    ) -> Result<bool, NotKept> {
        let routing = Routing::new(request.clone(), caller, self.setup(), self.watch.for_models());
        let set = self.set_of(&routing);
        let lesson = self.lesson(&set, &routing.request, calls, Author::Person);
        let kept = lesson.and_then(|mut lesson| {
            lesson.session.clone_from(&caller.session);
            lesson.wording = wording_of(&lesson, &set);
            self.keep_lessons(&[&set], std::slice::from_ref(&lesson))?;
            Ok(holds_at_once(&lesson, &set))
        });
        if kept.is_err() {
            // Whatever else, the wrong answer must not be served again.
            self.scratch.forget(&key(&request.input))?;
        }
        kept
    }

    /// Keeps a hosted model's first answer to a request, if the settings ask for that.
    pub(crate) fn keep_answer(&self, routing: &Routing, decision: &Decision) {
        let request = &routing.request;
        let finds_no_tool =
            decision.status == Status::Reply || decision.reason == Some(Reason::NoTool);
        let is_wanted = routing.setup.config.settings.route.keep_lessons
            && decision.tier == Some(Tier::Remote)
            && (decision.status == Status::Ok || finds_no_tool)
            && request.so_far.is_none()
            && !request.show_prompt;
        let Some(set) = is_wanted.then(|| self.set_of(routing)) else { return };
        let is_uninformed = || {
            let offered = routing.offered.as_ref().filter(|offered| !offered.tools().is_empty());
            offered
                .is_none_or(|offered| may_be_for_another(&request.input, &set.catalogue, offered))
        };
        let Ok(commands) = decision.commands(&set.catalogue) else { return };
        let memories = routing.sources().into_iter().flat_map(|sources| &sources.memories);
        let memories: Vec<String> = memories.map(|memory| memory.text.clone()).collect();
        if set.catalogue.tools().is_empty()
            || (finds_no_tool && is_uninformed())
            || (!memories.is_empty()
                && draws_on_context(request, &commands, Author::Model, &memories))
        {
            return;
        }
        let lesson = self.lesson(&set, request, decision.calls(), Author::Model);
        let kept = lesson.and_then(|mut lesson| {
            lesson.is_private |= decision.private;
            lesson.session.clone_from(&routing.caller.session);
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
    lesson.wording.is_some() || !depends_on_date(&request_of(lesson), &commands)
}
