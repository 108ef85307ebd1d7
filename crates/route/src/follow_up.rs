//! A sentence that carries on from the last turn: the answer to a question, or a correction.

mod answer;
mod correction;
#[cfg(test)]
mod tests;
mod value;

use errand_command::{Corrected, Decision, OutcomeStatus, Permission, Request, Status};

use crate::toolbox::Toolbox;

/// What a request makes of the last turn of its `history`, with no model: `ok` with validated
/// commands; or declined as `missing_param` with what is still `missing`, as `retracted`, or as
/// `out_of_range`. Only the last turn counts, so a question waits for one turn.
pub(crate) fn follow_up(request: &Request, toolbox: &Toolbox) -> Option<Decision> {
    let last = request.history.last()?;
    let mut decision = match last.status {
        Status::Declined => answer::read(request, last, toolbox)?,
        Status::Ok => correction::read(request, last, toolbox)?,
        _ => return None,
    };
    decision.private |= last.private;
    Some(decision)
}

/// What the sentence corrects, whichever tier goes on to read it. With `is_handed_on`, a line
/// may have run although it has no results.
pub(crate) fn corrected_by(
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
