//! Many requests at once: a thread for each step of the cascade, with bounded queues between them.

use std::collections::{HashMap, VecDeque};
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, OnceLock};

use errand_command::{Decision, Request};
use errand_pipe::{Earlier, Fatal, Lines, Requests};
use jiff::Timestamp;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::cache::leans_on_clock;
use crate::job::Job;
use crate::{Caller, Router};

/// How many lines may wait for a student, which takes half as many at once.
const STUDENT_READ_AHEAD: usize = 64;
/// How many lines may wait for the fast model.
const LOCAL_READ_AHEAD: usize = 16;
/// How many lines may wait for the remote side, for each of its jobs.
const READ_AHEAD_PER_JOB: usize = 4;
/// How many distinct requests are remembered, and the size in bytes of the largest decision that is.
const REMEMBERED: usize = 10_000;
const LARGEST_REMEMBERED: usize = 16 << 10;

/// One line's decision.
pub struct Routed {
    /// Absent if the line was bad, or was answered by the run that this one resumes.
    pub request: Option<Request>,
    pub decision: Decision,
}

/// Where a decision is left for later identical requests, as JSON, which is far smaller than the value.
type Shared = Arc<OnceLock<String>>;

enum Line {
    Settled(Result<Decision, Fatal>),
    Own(Job, Option<Shared>),
    Twin(Job, Shared),
}

#[derive(Default)]
struct RecentDecisions {
    /// Each with when it was asked for.
    decisions: HashMap<[u8; 32], (Shared, Timestamp)>,
    oldest_first: VecDeque<[u8; 32]>,
}

impl RecentDecisions {
    /// The place of this request's decision, and whether an earlier request will fill it.
    fn find(&mut self, job: &Job) -> (Shared, bool) {
        let mut request = job.request.clone();
        request.id = None;
        let all = json!([request, job.configured.digest, Arc::as_ptr(&job.setup) as usize]);
        let key = Sha256::digest(all.to_string()).into();
        match self.decisions.get(&key) {
            Some((shared, then)) if means_the_same(&request, *then) => {
                return (Arc::clone(shared), true);
            }
            Some(_) => {}
            None => self.oldest_first.push_back(key),
        }
        if self.oldest_first.len() > REMEMBERED {
            self.oldest_first.pop_front().and_then(|oldest| self.decisions.remove(&oldest));
        }
        let shared = Shared::default();
        self.decisions.insert(key, (Arc::clone(&shared), Timestamp::now()));
        (shared, false)
    }
}

/// Whether a request means what it did `then`: on the same day or, if it leans on the clock, minute.
fn means_the_same(request: &Request, then: Timestamp) -> bool {
    let now = request.clock();
    let then = then.to_zoned_datetime(now.time_zone().clone());
    let shares = |period| then.strftime(period).to_string() == now.strftime(period).to_string();
    request.now.is_some() || shares("%F %R") || (shares("%F") && !leans_on_clock(&request.input))
}

impl Router {
    /// Decides the lines in order, working on later ones while earlier ones wait for a model.
    ///
    /// Each decision is given as soon as its turn comes, so the lines may come from a co-process.
    pub fn decide_all(
        self: &Arc<Self>,
        lines: Lines<impl Read + Send + 'static>,
        mut earlier: Earlier,
        caller: Caller,
    ) -> impl Iterator<Item = Result<Routed, Fatal>> {
        let jobs = usize::from(self.setup().config.settings.remote.jobs.get());
        let (begun, to_go_on) = sync_channel(STUDENT_READ_AHEAD);
        let unanswered = Arc::new(AtomicUsize::new(0));

        let router = Arc::clone(self);
        let asker = caller.clone();
        let open = Arc::clone(&unanswered);
        std::thread::spawn(move || {
            let mut recent = RecentDecisions::default();
            let mut requests = Requests::new(lines);
            while let (was_waiting, Some(incoming)) = (requests.has_buffered(), requests.next()) {
                // Whoever waits for each answer before asking again is holding a conversation, and wants a new one.
                if open.fetch_add(1, SeqCst) == 0 && !was_waiting {
                    recent = RecentDecisions::default();
                }
                let line = match (earlier.answer(&incoming).transpose(), incoming) {
                    (Some(answer), _) => Line::Settled(answer),
                    (None, Err(refusal)) => Line::Settled(Ok(*refusal)),
                    (None, Ok(request)) => {
                        let job = router.try_cheap_tiers(request, &asker);
                        match (!job.is_done()).then(|| recent.find(&job)) {
                            Some((shared, true)) => Line::Twin(job, shared),
                            found => Line::Own(
                                router.send_to_student(job, &asker),
                                found.map(|(shared, _)| shared),
                            ),
                        }
                    }
                };
                if begun.send(line).is_err() {
                    return;
                }
            }
        });

        let to_escalate = self.step(to_go_on, Self::send_first, &caller, LOCAL_READ_AHEAD);
        let room = LOCAL_READ_AHEAD + jobs * READ_AHEAD_PER_JOB;
        let to_finish = self.step(to_escalate, Self::escalate, &caller, room);
        let router = Arc::clone(self);
        to_finish.into_iter().map(move |line| {
            let decided = router.conclude(line, &caller);
            unanswered.fetch_sub(1, SeqCst);
            decided
        })
    }

    /// Takes one step with each line, on a thread of its own, which gets at most `room` lines ahead.
    fn step(
        self: &Arc<Self>,
        lines: Receiver<Line>,
        step: fn(&Self, Job, &Caller) -> Job,
        caller: &Caller,
        room: usize,
    ) -> Receiver<Line> {
        let (router, caller) = (Arc::clone(self), caller.clone());
        let (sender, stepped) = sync_channel(room);
        std::thread::spawn(move || {
            let step = |line| match line {
                Line::Own(job, shared) => Line::Own(step(&router, job, &caller), shared),
                other => other,
            };
            lines.into_iter().all(|line| sender.send(step(line)).is_ok())
        });
        stepped
    }

    fn conclude(&self, line: Line, caller: &Caller) -> Result<Routed, Fatal> {
        let (job, shared) = match line {
            Line::Settled(answer) => return Ok(Routed { request: None, decision: answer? }),
            Line::Own(job, shared) => (job, shared),
            Line::Twin(job, shared) => {
                match shared.get().and_then(|twin| serde_json::from_str(twin).ok()) {
                    Some(twin) => {
                        let (request, decision) = self.finish_like(job, twin, caller);
                        return Ok(Routed { request: Some(request), decision });
                    }
                    // The earlier request failed, and this one may not.
                    None => (self.ask_models(job, caller), Some(shared)),
                }
            }
        };
        let (request, decision) = self.finish(job, caller);
        if let Some(shared) =
            shared.filter(|_| decision.error.is_none() && decision.remote_error.is_none())
            && let Some(line) = serde_json::to_string(&decision)
                .ok()
                .filter(|line| line.len() <= LARGEST_REMEMBERED)
        {
            shared.set(line).ok();
        }
        Ok(Routed { request: Some(request), decision })
    }
}
