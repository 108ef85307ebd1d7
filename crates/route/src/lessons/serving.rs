//! Answering from what a person has said: a corrected sentence, and a confirmed wording with other values.

use errand_command::{Command, Decision, Status};
use errand_mentions::{Aligned, Kind, Sentence, Span, contains};
use errand_store::Lesson;

use super::{calls_of, request_of, stored_scene};
use crate::dependence::{depends_on_date, may_point_back, unstated};
use crate::normalised::Normalised;
use crate::review::{confirmed, with_aligned};
use crate::router::Router;
use crate::routing::Routing;
use crate::sets::ToolSet;
use crate::template::{Input, Match, Templates, phrase_for};

/// The phrase by which a person's lesson holds for other values, if it can.
pub fn wording_of(lesson: &Lesson, set: &ToolSet) -> Option<String> {
    let [call] = <[_; 1]>::try_from(calls_of(lesson)).ok()?;
    let (request, command) = (request_of(lesson), set.catalogue.validate(call).ok()?);
    let (phrase, fixed) = phrase_for(&request, &command)?;
    // A text or a number that has no slot may have been worked out from one that has, or from the day.
    let unstated = unstated(&request, &[command]);
    let is_safe = |value: &serde_json::Value| {
        value.is_null() || value.is_boolean() || unstated.contains(&(value.clone(), true))
    };
    fixed.values().all(is_safe).then_some(phrase)
}

/// The params whose value is a path, an address or the like.
fn literals(sentence: &Sentence, calls: &[Aligned]) -> Vec<String> {
    let is_literal = |span: &Span| {
        let mut around = sentence.mentions().iter().filter(|one| contains(&one.span, span));
        around.any(|one| matches!(one.kind, Kind::Literal | Kind::Quotation))
    };
    let values = calls.iter().flat_map(|call| &call.values).filter(|value| value.value.is_string());
    let values = values.filter(|value| value.span.as_ref().is_some_and(is_literal));
    values.map(|value| value.param.clone()).collect()
}

impl Routing {
    /// What a private lesson gives never reaches a caller off the machine.
    fn may_use(&self, lesson: &Lesson) -> bool {
        !(lesson.is_private && self.caller.is_off_machine())
    }

    fn match_wording(&self, lesson: &Lesson, input: &Input) -> Option<Decision> {
        let phrase = lesson.wording.as_ref()?;
        let [call] = <[_; 1]>::try_from(calls_of(lesson)).ok()?;
        let tool = self.toolbox.in_scene(&call.method, &self.request)?;
        let mut templates = Templates::new(tool, std::slice::from_ref(phrase)).ok()?;
        input.has_clues(&templates.clues()).then_some(())?;
        templates.fixed.clone_from(call.params.as_object()?);
        let Match::One { command, .. } = templates.apply(input) else { return None };
        let (commands, earlier) = ([command], request_of(lesson));
        let confirmed_commands = [Command::validate(tool, call.params).ok()?];
        // "Open notes.txt" says nothing of "open the window".
        let now = with_aligned(&self.request, &commands, literals);
        let then = with_aligned(&earlier, &confirmed_commands, literals);
        let is_alike = then.iter().all(|param| now.contains(param));
        let mut line = confirmed(&self.request, &commands, (&earlier, &confirmed_commands));
        line.private |= lesson.is_private;
        let holds = is_alike && self.may_use(lesson) && !may_point_back(&self.request, &commands);
        holds.then_some(line)
    }
}

impl Router {
    pub(crate) fn correction_of(&self, routing: &Routing, sentence: &Normalised) -> Option<Lesson> {
        let scene = stored_scene(&routing.request);
        self.stored(self.store.correction(self.set_id(routing), &sentence.key(), scene.as_deref()))?
    }

    /// What a person said that this sentence means, if that still holds.
    pub(crate) fn corrected_answer(
        &self,
        routing: &Routing,
        sentence: &Normalised,
    ) -> Option<Decision> {
        let lesson = self.correction_of(routing, sentence)?;
        let commands = routing.toolbox.valid_commands(&lesson.commands, &routing.request)?;
        let earlier = request_of(&lesson);
        if commands.is_empty() {
            return Some(Decision::ok(&[]));
        } else if !routing.may_use(&lesson) || depends_on_date(&earlier, &commands) {
            return None;
        }
        let mut line = confirmed(&routing.request, &commands, (&earlier, &commands));
        line.private |= lesson.is_private;
        Some(line)
    }

    /// What the confirmed wordings make of the sentence, unless they disagree.
    pub(crate) fn match_wordings(
        &self,
        routing: &Routing,
        sentence: &Normalised,
    ) -> Option<Decision> {
        let request = &routing.request;
        let lessons = self.stored(self.store.wordings(self.set_id(routing)))?;
        let scene = stored_scene(request);
        let input = Input::new(sentence, request);
        let here = lessons.iter().filter(|lesson| lesson.scene.is_none() || lesson.scene == scene);
        let lines = here.filter_map(|lesson| routing.match_wording(lesson, &input));
        let mut standing = lines.filter(|line| line.status == Status::Ok);
        let newest = standing.next()?;
        standing.all(|line| line.calls() == newest.calls()).then_some(newest)
    }
}
