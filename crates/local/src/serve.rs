//! Answering a stream of requests in order. Those already waiting share passes; none waits for another to arrive.

use std::collections::VecDeque;

use errand_command::{Decision, Event, Id, Tier};
use errand_config::local::DEFAULT_CUT;
use errand_engine::Error;
use errand_pipe::{Fatal, Output};

use crate::decider::Decider;
use crate::intake::{Arrival, Intake};
use crate::models::failure;
use crate::task::{Progress, Task};
use crate::taught::LocalCut;

/// The most requests in a pass. With this many, arithmetic and not memory sets the pace.
const MOST_JOBS: usize = 8;
/// How far answers may run ahead of one that is slow.
const MOST_WAITING: usize = 64;

type Slot = (Progress, Option<LocalCut>);

/// The models are loaded for the first request that needs them. If they cannot be had, each line
/// that was waiting says so, and the next to arrive tries again.
pub fn serve(
    mut intake: Intake,
    load: impl Fn() -> Result<Decider, Error>,
    min_confidence: Option<f64>,
    streams: bool,
    output: &mut Output,
) -> Result<(), Fatal> {
    let mut slots = VecDeque::<Slot>::new();
    let mut loaded = None;
    let mut told = 0;
    loop {
        let working = slots.iter().filter(|(slot, _)| matches!(slot, Progress::Working(_))).count();
        let has_room = working < MOST_JOBS && slots.len() < MOST_WAITING;
        let next = if slots.is_empty() {
            intake.wait()
        } else {
            has_room.then(|| intake.take()).flatten()
        };
        match (next, &mut loaded) {
            (Some(Arrival::Answered(decision)), _) => {
                slots.push_back((Progress::Answered(decision), None));
            }
            (Some(Arrival::Passed(request, tools, cut)), loaded) => {
                slots.push_back(match loaded.get_or_insert_with(&load) {
                    Ok(decider) => (Task::start(decider, &request, tools), cut),
                    Err(Error::Unsupported(message)) => return Err(Fatal::usage(message.as_str())),
                    Err(error) => {
                        let decision = Decision::error(failure(error.clone())).answering(&request);
                        (Progress::Answered(Box::new(decision)), None)
                    }
                });
            }
            (None, Some(Ok(decider))) if working > 0 => pass(decider, &mut slots)?,
            (None, _) if slots.is_empty() => return Ok(()),
            (None, _) => {}
        }
        if matches!(loaded, Some(Err(_))) && !intake.is_waiting() {
            loaded = None;
        }
        while let Some((Progress::Answered(decision), cut)) = slots.front() {
            if told > 0
                && let Some(reply) = &decision.reply
            {
                tell(output, &decision.id, reply, &mut told)?;
            }
            // A student has applied its own cut, and may have one for the small model too.
            let is_default = cut.is_none() && decision.tier == Some(Tier::Local);
            let least = min_confidence.filter(|_| decision.tier == Some(Tier::Local));
            let line = errand_review::cut(
                Decision::clone(decision),
                least.unwrap_or(if is_default { DEFAULT_CUT } else { 0.0 }),
            );
            output.decision(&cut.iter().fold(line, |line, cut| cut.apply(line)))?;
            slots.pop_front();
            told = 0;
        }
        if streams && let Some((Progress::Working(task), _)) = slots.front() {
            tell(output, &task.job.request.id, task.job.generation.settled_words(), &mut told)?;
        }
    }
}

/// Writes an event for what a reply has gained since its first `told` bytes.
fn tell(output: &Output, id: &Option<Id>, reply: &str, told: &mut usize) -> Result<(), Fatal> {
    let Some(text) = reply.get(*told..).filter(|text| !text.is_empty()) else { return Ok(()) };
    *told = reply.len();
    output.json(&Event::Text { id: id.clone(), text: text.to_owned() })
}

fn pass(decider: &mut Decider, slots: &mut VecDeque<Slot>) -> Result<(), Fatal> {
    let working = slots.iter_mut().filter_map(|(slot, _)| {
        if let Progress::Working(task) = slot { Some(&mut task.job) } else { None }
    });
    decider
        .pass(&mut working.collect::<Vec<_>>())
        .map_err(|error| Fatal::failed(error.to_string()))?;
    let mut go_on =
        |slot| if let Progress::Working(task) = slot { task.go_on(decider) } else { slot };
    *slots = std::mem::take(slots).into_iter().map(|(slot, cut)| (go_on(slot), cut)).collect();
    Ok(())
}
