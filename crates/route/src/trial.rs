//! One request's part in the proof of the local models.

use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use errand_command::{Catalogue, Cause, Command, Decision, Permission, Status, Tier};
use errand_trust::{Effect, Proposal, Standing, Ticket};

use crate::lock;

/// How many checks may wait for one kind of model. Any more are dropped.
const MOST_WAITING: usize = 128;
/// Enough for a student to start and answer, and for the hosted model's worker to start and send. The
/// small model, which takes every core as it loads, is not started before that.
const MOMENT: Duration = Duration::from_millis(50);

/// A local model that needs proof.
#[derive(Clone)]
pub(crate) struct Candidate {
    /// Its name in the ledger.
    pub id: String,
    /// With none, it is the small model.
    pub student: Option<PathBuf>,
}

/// The request and its shadow checks share this, and the last of them to end has it counted.
pub(crate) struct Trial {
    pub candidates: Vec<Candidate>,
    /// The one model that may answer, if any.
    pub trusted: Option<String>,
    ticket: Mutex<Option<Ticket>>,
    hosted: OnceLock<Decision>,
}

/// A local model's commands and confidence, if they passed the review. They may be below its cut.
pub(crate) fn proposed(line: &Decision, tools: &Catalogue) -> Option<(Vec<Command>, f64)> {
    let calls = if line.cause() == Some(Cause::LowConfidence) { &line.guess } else { line.calls() };
    let commands: Vec<_> =
        calls.iter().map(|call| tools.validate(call.clone()).ok()).collect::<Option<_>>()?;
    (!commands.is_empty()).then(|| (commands, line.confidence.unwrap_or(0.0)))
}

impl Trial {
    pub fn new(ticket: Ticket, candidates: Vec<Candidate>) -> Arc<Self> {
        let trusted = ticket.trusted().map(str::to_owned);
        Arc::new(Self {
            candidates,
            trusted,
            ticket: Mutex::new(Some(ticket)),
            hosted: OnceLock::new(),
        })
    }

    pub fn judge(
        &self,
        model: &Candidate,
        proposed: Option<&(Vec<Command>, f64)>,
    ) -> Option<Standing> {
        let effect = |tool: &errand_command::Tool| match tool.permission {
            Permission::Dangerous => Effect::Dangerous,
            _ if errand_review::changes(tool) => Effect::Changes,
            _ => Effect::Reads,
        };
        let proposal =
            proposed.map(|(commands, confidence)| Proposal::new(*confidence, commands, effect));
        Some(lock(&self.ticket).as_mut()?.judge(&model.id, proposal))
    }

    /// The models that are worth asking while the hosted model answers.
    pub fn to_shadow(&self) -> Vec<Candidate> {
        let ids = lock(&self.ticket).as_ref().map(Ticket::to_shadow).unwrap_or_default();
        self.candidates.iter().filter(|model| ids.contains(&model.id)).cloned().collect()
    }

    pub fn conclude(&self, decision: &Decision) {
        match decision.tier {
            Some(Tier::Remote) => drop(self.hosted.set(decision.clone())),
            Some(Tier::Taught | Tier::Local) if decision.status == Status::Ok => {
                lock(&self.ticket).take().into_iter().for_each(Ticket::answered_locally);
            }
            _ => {}
        }
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        if let Some((ticket, hosted)) = lock(&self.ticket).take().zip(self.hosted.get()) {
            ticket.answered_by_hosted(hosted);
        }
    }
}

type Check = Box<dyn FnOnce() + Send>;

/// The threads of the shadow checks. Students have their own, so as not to wait for the small model.
#[derive(Default)]
pub(crate) struct Shadows {
    /// The small model's, and the students'.
    queues: [OnceLock<SyncSender<Check>>; 2],
    progress: Arc<(Mutex<Progress>, Condvar)>,
}

#[derive(Default)]
struct Progress {
    requests: u32,
    /// For each queue, the checks that have not ended.
    unfinished: [usize; 2],
    is_closed: bool,
}

impl Shadows {
    /// Runs one request's checks in the background, or drops those that there is no room for.
    pub fn start(&self, checks: impl Iterator<Item = (bool, Check)>) {
        let checks: Vec<_> = checks.collect();
        let mut progress = lock(&self.progress.0);
        progress.requests = progress.requests.saturating_add(1);
        for (is_student, check) in checks {
            let at = usize::from(is_student);
            let queue = self.queues[at].get_or_init(|| self.new_queue(at));
            progress.unfinished[at] += usize::from(queue.try_send(check).is_ok());
        }
    }

    fn new_queue(&self, at: usize) -> SyncSender<Check> {
        let (queue, checks) = sync_channel::<Check>(MOST_WAITING);
        let shared = Arc::clone(&self.progress);
        std::thread::spawn(move || {
            let (progress, changed) = &*shared;
            if at == 0 {
                drop(changed.wait_timeout_while(lock(progress), MOMENT, |now| !now.is_closed));
            }
            for check in checks {
                let is_closed = lock(progress).is_closed;
                if is_closed {
                    drop(check)
                } else {
                    check()
                }
                lock(progress).unfinished[at] -= 1;
                changed.notify_all();
            }
        });
        queue
    }

    fn wait_while(&self, longest: Duration, is_busy: fn(&mut Progress) -> bool) {
        drop(self.progress.1.wait_timeout_while(lock(&self.progress.0), longest, is_busy));
    }

    /// Lets the checks catch up as a process ends: a little for each request but the first, so that
    /// a file is not left unchecked and a single request is not slowed. Then it starts no more.
    pub fn linger(&self) {
        let later_requests = std::mem::take(&mut lock(&self.progress.0).requests).saturating_sub(1);
        self.wait_while(MOMENT * later_requests.min(100), |now| now.unfinished != [0, 0]);
        self.wait_while(MOMENT, |now| now.unfinished[1] > 0);
        lock(&self.progress.0).is_closed = true;
        self.progress.1.notify_all();
    }

    /// Once the workers are closed, the checks that are left fail at once.
    pub fn drain(&self) {
        self.wait_while(MOMENT, |now| now.unfinished != [0, 0]);
    }
}
