//! The threads on which models that are on trial are checked, while the hosted model answers.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use crate::lock;

/// How many checks may wait for one kind of model. Any more are dropped.
const MOST_WAITING: usize = 128;
/// Enough for a student to start and answer, and for the hosted model's worker to start and send. The
/// small model, which takes every core as it loads, is not started before that.
const MOMENT: Duration = Duration::from_millis(50);

type Check = Box<dyn FnOnce() + Send>;

/// Students have a thread of their own, so as not to wait for the small model.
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
    pub fn start(&self, checks: Vec<(bool, Check)>) {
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
