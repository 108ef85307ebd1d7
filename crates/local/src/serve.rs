//! Answering a stream of requests in order. Those already waiting share passes; none waits for another to arrive.

use std::collections::VecDeque;

use errand_command::{Decision, Event, Id};
use errand_config::local::DEFAULT_CUT;
use errand_engine::Error;
use errand_pipe::{Fatal, Output};

use crate::decider::Decider;
use crate::intake::Lines;
use crate::models::failure;
use crate::task::{Progress, Task};

/// The most requests in a pass. With this many, arithmetic and not memory sets the pace.
const MOST_JOBS: usize = 8;
/// How far answers may run ahead of one that is slow.
const MOST_WAITING: usize = 64;

/// The models are loaded for the first request. If they cannot be had, each line that was waiting says
/// so, and the next to arrive tries again. `fitted` is the cut that a student has for this model.
pub fn serve(
    lines: Lines,
    load: impl Fn() -> Result<Decider, Error>,
    min_confidence: Option<f64>,
    fitted: Option<f64>,
    streams: bool,
    output: &mut Output,
) -> Result<(), Fatal> {
    let cut = min_confidence.or(fitted).unwrap_or(DEFAULT_CUT);
    let mut slots = VecDeque::<Progress>::new();
    let mut loaded = None;
    let mut told = 0;
    loop {
        let working = slots.iter().filter(|slot| matches!(slot, Progress::Working(_))).count();
        let has_room = working < MOST_JOBS && slots.len() < MOST_WAITING;
        let mut next = has_room.then(|| lines.take()).flatten();
        if next.is_none() && slots.is_empty() {
            loaded.take_if(|loaded: &mut Result<_, _>| loaded.is_err());
            next = lines.wait();
        }
        match (next, &mut loaded) {
            (Some(Err(refusal)), _) => slots.push_back(Progress::Answered(refusal)),
            (Some(Ok((request, tools))), loaded) => {
                slots.push_back(match loaded.get_or_insert_with(&load) {
                    Ok(decider) => Task::start(decider, &request, tools),
                    Err(Error::Unsupported(message)) => return Err(Fatal::usage(message.as_str())),
                    Err(error) => {
                        let decision = Decision::error(failure(error.clone())).answering(&request);
                        Progress::Answered(Box::new(decision))
                    }
                });
            }
            (None, Some(Ok(decider))) if working > 0 => pass(decider, &mut slots)?,
            (None, _) if slots.is_empty() => return Ok(()),
            (None, _) => {}
        }
        while let Some(Progress::Answered(decision)) = slots.front() {
            if told > 0
                && let Some(reply) = &decision.reply
            {
                tell(output, &decision.id, reply, &mut told)?;
            }
            let mut line = errand_review::cut(Decision::clone(decision), cut);
            line.cut = fitted;
            output.decision(&line)?;
            slots.pop_front();
            told = 0;
        }
        if streams && let Some(Progress::Working(task)) = slots.front() {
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

fn pass(decider: &mut Decider, slots: &mut VecDeque<Progress>) -> Result<(), Fatal> {
    let working = slots.iter_mut().filter_map(|slot| {
        if let Progress::Working(task) = slot { Some(&mut task.job) } else { None }
    });
    decider.pass(&mut working.collect::<Vec<_>>()).map_err(Fatal::failed)?;
    let go_on = |slot| if let Progress::Working(task) = slot { task.go_on(decider) } else { slot };
    *slots = std::mem::take(slots).into_iter().map(go_on).collect();
    Ok(())
}
