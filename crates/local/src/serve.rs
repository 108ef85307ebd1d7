//! Answering a stream of requests in order. Those already waiting share passes; none waits for another to arrive.

use std::collections::VecDeque;
use std::sync::mpsc;

use errand_command::{Decision, Failure, Request};
use errand_engine::Error;
use errand_pipe::{Catalogues, Fatal, Incoming, Output};
use errand_text::tr;

use crate::decider::{Decider, Job, failure};

/// The most requests in a pass. With this many, arithmetic and not memory sets the pace.
const MOST_JOBS: usize = 8;
/// How far answers may run ahead of one that is slow.
const MOST_WAITING: usize = 64;

enum Slot {
    Working(Box<Job>),
    Answered(Box<Decision>),
}

/// The models are loaded for the first request that needs them. If they cannot be had, each line says so.
pub fn serve(
    requests: impl Iterator<Item = Incoming> + Send + 'static,
    catalogues: &Catalogues,
    load: impl Fn() -> Result<Decider, Error>,
    output: &mut Output,
) -> Result<(), Fatal> {
    let (sender, receiver) = mpsc::sync_channel(MOST_JOBS);
    std::thread::spawn(move || requests.into_iter().try_for_each(|request| sender.send(request).ok()));
    let (mut slots, mut loaded) = (VecDeque::new(), None);
    loop {
        let working = slots.iter().filter(|slot| matches!(slot, Slot::Working(_))).count();
        let has_room = working < MOST_JOBS && slots.len() < MOST_WAITING;
        let next =
            if slots.is_empty() { receiver.recv().ok() } else { has_room.then(|| receiver.try_recv().ok()).flatten() };
        match (next, &mut loaded) {
            (Some(Err(refusal)), _) => slots.push_back(Slot::Answered(refusal)),
            (Some(Ok(request)), loaded) => match loaded.get_or_insert_with(&load) {
                Ok(decider) => slots.push_back(admit(decider, catalogues, &request)),
                Err(Error::Unsupported(message)) => return Err(Fatal::usage(message.as_str())),
                Err(error) => slots
                    .push_back(Slot::Answered(Box::new(Decision::error(failure(error.clone())).answering(&request)))),
            },
            (None, Some(Ok(decider))) if working > 0 => pass(decider, &mut slots)?,
            (None, _) if slots.is_empty() => return Ok(()),
            (None, _) => {}
        }
        while let Some(Slot::Answered(decision)) = slots.front() {
            output.decision(decision)?;
            slots.pop_front();
        }
    }
}

fn admit(decider: &mut Decider, catalogues: &Catalogues, request: &Request) -> Slot {
    let started = if request.time_left().is_some_and(|left| left.is_zero()) {
        Err(Failure::new(
            "deadline_passed",
            tr!("the deadline has passed; allow more time", "已超过截止时间；请放宽时限"),
        ))
    } else {
        catalogues.for_request(request).and_then(|catalogue| decider.start(request, catalogue))
    };
    match started {
        Ok(job) if job.is_done() => Slot::Answered(Box::new(decider.finish(&job))),
        Ok(job) => Slot::Working(Box::new(job)),
        Err(failure) => Slot::Answered(Box::new(decider.label(Decision::error(failure), request))),
    }
}

fn pass(decider: &Decider, slots: &mut VecDeque<Slot>) -> Result<(), Fatal> {
    let working =
        slots.iter_mut().filter_map(|slot| if let Slot::Working(job) = slot { Some(&mut **job) } else { None });
    decider.pass(&mut working.collect::<Vec<_>>()).map_err(|error| Fatal::failed(error.to_string()))?;
    for slot in slots {
        if let Slot::Working(job) = slot
            && job.is_done()
        {
            *slot = Slot::Answered(Box::new(decider.finish(job)));
        }
    }
    Ok(())
}
