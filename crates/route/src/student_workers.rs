//! A worker for each student in use. None loads the small model, or waits behind it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use errand_command::{Failure, Request};
use errand_config::Config;
use errand_privacy::Outbound;

use crate::decider::{Decider, Deciders, Heard, Wait, cancelled};
use crate::launch::Launch;
use crate::lock;
use crate::students::Students;
use crate::worker::Worker;

/// Past this many, the one that was asked longest ago ends. They share the encoder's memory.
const MOST_WORKERS: usize = 16;
/// The error code of a student whose file cannot be opened.
pub(crate) const UNUSABLE: &str = "student_unusable";

pub(crate) struct StudentWorkers {
    deciders: Deciders,
    is_closed: AtomicBool,
    /// The last used is last. A file that is replaced gets a new worker, so that no student answers
    /// under another's proof.
    running: Mutex<Vec<Running>>,
}

struct Running {
    file: PathBuf,
    identity: Option<String>,
    decider: Arc<dyn Decider>,
}

/// Takes the place of a worker that failed for good.
struct Failing(Failure);

impl Decider for Failing {
    fn send(&self, _: Outbound<Request>) -> Wait {
        let said = Err(self.0.clone());
        Box::new(|_, _| Ok(Heard { said, time: Duration::ZERO }))
    }
}

impl StudentWorkers {
    pub fn new(deciders: Deciders) -> Self {
        Self { deciders, is_closed: AtomicBool::default(), running: Mutex::default() }
    }

    pub fn are_possible(&self) -> bool {
        self.deciders.in_process.is_none() || self.deciders.student_in_process.is_some()
    }

    pub fn get(&self, config: &Config, file: &Path) -> Arc<dyn Decider> {
        let identity = Students::identity(file);
        let mut running = lock(&self.running);
        let earlier = running.iter().position(|one| one.file == file).map(|at| running.remove(at));
        let decider = match (&earlier, self.deciders.student_in_process) {
            (Some(earlier), _) if earlier.identity == identity => Arc::clone(&earlier.decider),
            _ if self.is_closed.load(Relaxed) => Arc::new(Failing(cancelled())),
            (_, Some(make)) => make(config, file),
            (_, None) => Arc::new(Worker::new(Launch::student(config, file).under(self.deciders))),
        };
        running.push(Running { file: file.to_owned(), identity, decider: Arc::clone(&decider) });
        let _ended = (running.len() > MOST_WORKERS).then(|| running.remove(0));
        // A worker takes a moment to end, and others must not wait for that.
        drop(running);
        decider
    }

    /// A worker's failure or, if it died of its student's file, what is wrong with that. Such a file
    /// is tried again once it changes.
    pub fn examine(&self, config: &Config, file: &Path, failure: Failure) -> Failure {
        let has_died = failure.code == "worker_died" && self.deciders.student_in_process.is_none();
        let Some(Err(fault)) = has_died.then(|| Launch::check_student(config, file)) else {
            return failure;
        };
        let failure = Failure::new(UNUSABLE, fault);
        for one in lock(&self.running).iter_mut().filter(|one| one.file == file) {
            one.decider = Arc::new(Failing(failure.clone()));
        }
        failure
    }

    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
        lock(&self.running).iter().for_each(|one| one.decider.close());
    }
}
