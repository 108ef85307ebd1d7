//! Many requests at once: a thread for each model, with bounded queues between them.

use std::collections::{HashMap, VecDeque};
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, OnceLock};

use errand_command::{Decision, Request, Tier};
use errand_pipe::{Earlier, Fatal, Lines, Requests};
use errand_text::tr;
use jiff::Timestamp;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::dependence::depends_on_clock;
use crate::routing::Routing;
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
    Settled(Box<Result<Decision, Fatal>>),
    Own(Box<Routing>, Option<Shared>),
    Twin(Box<Routing>, Shared),
}

#[derive(Default)]
struct RecentDecisions {
    /// Each with when it was asked for.
    decisions: HashMap<[u8; 32], (Shared, Timestamp)>,
    oldest_first: VecDeque<[u8; 32]>,
}

impl RecentDecisions {
    /// The place of this request's decision, and whether an earlier request will fill it.
    fn find(&mut self, routing: &Routing) -> (Shared, bool) {
        let mut request = routing.request.clone();
        request.id = None;
        let all = json!([request, routing.configured.digest, Arc::as_ptr(&routing.setup) as usize]);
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

/// Whether a request means what it did `then`: on the same day or, if it names a time, minute.
fn means_the_same(request: &Request, then: Timestamp) -> bool {
    let now = request.clock();
    let then = then.to_zoned_datetime(now.time_zone().clone());
    let shares = |period| then.strftime(period).to_string() == now.strftime(period).to_string();
    request.now.is_some() || shares("%F %R") || (shares("%F") && !depends_on_clock(&request.input))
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
                    (Some(answer), _) => Line::Settled(answer.into()),
                    (None, Err(refusal)) => Line::Settled(Ok(*refusal).into()),
                    (None, Ok(request)) => {
                        let mut routing = Box::new(router.try_cheap_tiers(request, &caller));
                        match routing.decision.is_none().then(|| recent.find(&routing)) {
                            Some((shared, true)) => Line::Twin(routing, shared),
                            found => {
                                router.prepare_models(&mut routing);
                                router.ask_ahead(&mut routing);
                                Line::Own(routing, found.map(|(shared, _)| shared))
                            }
                        }
                    }
                };
                if begun.send(line).is_err() {
                    return;
                }
            }
        });

        let to_escalate = self.step(to_go_on, Tier::Taught, LOCAL_READ_AHEAD);
        let room = LOCAL_READ_AHEAD + jobs * READ_AHEAD_PER_JOB;
        let to_finish = self.step(to_escalate, Tier::Local, room);
        let router = Arc::clone(self);
        to_finish.into_iter().map(move |line| {
            let decided = router.conclude(line);
            unanswered.fetch_sub(1, SeqCst);
            decided
        })
    }

    /// Hears one tier on each line and asks the next, on a thread that gets at most `room` lines ahead.
    fn step(self: &Arc<Self>, lines: Receiver<Line>, tier: Tier, room: usize) -> Receiver<Line> {
        let router = Arc::clone(self);
        let (sender, stepped) = sync_channel(room);
        std::thread::spawn(move || {
            lines.into_iter().all(|mut line| {
                if let Line::Own(routing, _) = &mut line {
                    router.descend(routing, tier);
                    // A line that skips a tier waits its turn, so each worker gets its lines in order.
                    if tier == Tier::Local || routing.next_tier() == Some(Tier::Local) {
                        router.ask_ahead(routing);
                    }
                }
                sender.send(line).is_ok()
            })
        });
        stepped
    }

    fn conclude(&self, line: Line) -> Result<Routed, Fatal> {
        let (mut routing, shared) = match line {
            Line::Settled(answer) => return Ok(Routed { request: None, decision: (*answer)? }),
            Line::Own(routing, shared) => (routing, shared),
            Line::Twin(mut routing, shared) => {
                // If the earlier request failed, this one may not.
                let twin =
                    shared.get().and_then(|twin| serde_json::from_str::<Decision>(twin).ok());
                if let Some(mut twin) = twin {
                    let why = tr!("the same as an earlier line", "与前面的某一行相同");
                    routing.note(twin.tier.unwrap_or(Tier::Remote), std::time::Duration::ZERO, why);
                    twin.usage = None;
                    routing.decision = Some(twin);
                }
                self.prepare_models(&mut routing);
                (routing, Some(shared))
            }
        };
        self.descend(&mut routing, Tier::Remote);
        let (request, decision) = self.finish(*routing);
        let is_sound = decision.error.is_none() && decision.remote_error.is_none();
        if let Some(shared) = shared.filter(|shared| is_sound && shared.get().is_none())
            && let Ok(line) = serde_json::to_string(&decision)
            && line.len() <= LARGEST_REMEMBERED
        {
            shared.set(line).ok();
        }
        Ok(Routed { request: Some(request), decision })
    }
}
