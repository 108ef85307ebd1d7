//! A sentence that carries on from the last turn: the answer to a question, or a correction.

mod answer;
mod correction;
#[cfg(test)]
mod tests;
mod value;

use errand_command::{Corrected, Decision, OutcomeStatus, Permission, Request, Status};

use crate::normalised::Normalised;
use crate::routing::Routing;
use crate::toolbox::Toolbox;

impl Routing {
    /// The answer to a question, or the correction, that the request is. It is as private as the last turn.
    pub(crate) fn follow_up(&self) -> Option<Decision> {
        let mut line = follow_up(&self.request, self.latest_turns(), &self.toolbox)?;
        let is_private = self.is_private(self.latest_turns().last()?);
        line.private |= is_private;
        (!(is_private && self.caller.is_off_machine())).then_some(line)
    }

    /// Says on the line which command the request corrects too late, if any.
    pub(crate) fn mark_correction(&self, line: &mut Decision) {
        let Some(last) = self.latest_turns().last().filter(|_| self.request.so_far.is_none())
        else {
            return;
        };
        // A filter that only decides never hears whether its lines were run.
        let caller = &self.caller;
        let is_handed_on =
            !caller.latest_turns.is_empty() && !caller.runs_commands && !caller.wants_words;
        let by = |tools: &Toolbox| corrected_by(&self.request.input, last, tools, is_handed_on);
        // A client's tool may share its name with one of ours that is `safe`.
        if let Some(corrected) = by(&self.configured).or_else(|| by(&self.toolbox)) {
            line.corrects = Some(corrected);
            line.private |= self.is_private(last);
        }
    }
}

/// What a request makes of the last of the `turns`, with no model: `ok` with validated
/// commands; or declined as `missing_param` with what is still `missing`, as `retracted`, or as
/// `out_of_range`. Only the last turn counts, so a question waits for one turn.
fn follow_up(request: &Request, turns: &[Decision], toolbox: &Toolbox) -> Option<Decision> {
    let last = turns.last()?;
    // Longer text is left to the models.
    Normalised::new(&request.input)?;
    let mut decision = match last.status {
        Status::Declined => answer::read(request, turns, toolbox)?,
        Status::Ok => correction::read(request, last, toolbox)?,
        _ => return None,
    };
    decision.private |= last.private;
    Some(decision)
}

/// What the sentence corrects, whichever tier goes on to read it. With `is_handed_on`, a line
/// may have run although it has no results.
fn corrected_by(
    sentence: &str,
    last: &Decision,
    toolbox: &Toolbox,
    is_handed_on: bool,
) -> Option<Corrected> {
    correction::replacement(sentence)?;
    let corrected = last.calls().iter().enumerate().rev().find_map(|(index, call)| {
        let tool = toolbox.get(&call.method);
        let is_safe = tool.is_some_and(|tool| tool.permission == Permission::Safe);
        let status = last.results.get(index).map(|result| result.status);
        // A command that failed may have done part of its work.
        let has_run = matches!(status, Some(OutcomeStatus::Done | OutcomeStatus::Failed));
        (!is_safe && (has_run || (status.is_none() && is_handed_on)))
            .then(|| Corrected { method: call.method.clone(), has_run })
    });
    // A correction that did not run leaves the first command standing.
    corrected.or_else(|| last.corrects.clone())
}
