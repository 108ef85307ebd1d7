//! Teaching in the background, as lessons gather.

use std::collections::HashMap;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use errand_store::{LessonCounts, Store};
use errand_text::tr;

use crate::ledger::Ledger;
use crate::lock;

/// From about this many lessons, a first student can be measured.
const FIRST_LESSONS: usize = 100;
/// A new student must prove itself from the start, so it must be worth that: it waits for this many
/// new lessons for each old one.
const GROWTH: f64 = 1.5;
/// A full set drops a lesson for each that it gains.
const MOST_AWAITED: usize = 4000;
/// A correction is of something that the student gets wrong, so it counts as this many.
const CORRECTION_WORTH: usize = 10;

/// How many more lessons a set needs before it is worth teaching.
pub fn lessons_to_go(counts: &LessonCounts) -> usize {
    let awaited = ((counts.taught as f64 * GROWTH) as usize).clamp(FIRST_LESSONS, MOST_AWAITED);
    awaited.saturating_sub(counts.waiting + (CORRECTION_WORTH - 1) * counts.waiting_corrections)
}

/// What the teacher's thread shares with those who ask about it.
pub(crate) struct Timetable {
    store: Arc<dyn Store>,
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    /// The set that is being taught.
    current: Option<String>,
    /// For each set whose teaching failed: when, and how long it then rests.
    failures: HashMap<String, (Instant, Duration)>,
    is_ending: bool,
}

impl Timetable {
    /// The sets that are due, the one with most new lessons first.
    fn due(&self) -> Vec<String> {
        let mut sets = self.store.lesson_counts().unwrap_or_default();
        let state = lock(&self.state);
        let is_resting =
            |set| state.failures.get(set).is_some_and(|(at, rest)| at.elapsed() < *rest);
        sets.sort_by_key(|counts| std::cmp::Reverse(counts.waiting));
        let due = sets.iter().filter(|one| lessons_to_go(one) == 0 && !is_resting(&one.set));
        due.map(|counts| counts.set.clone()).collect()
    }

    /// The teachings that are due or under way.
    pub fn work(&self) -> usize {
        let due = self.due();
        let state = lock(&self.state);
        if !due.is_empty() && state.current.is_none() {
            self.wake.notify_all();
        }
        due.len() + usize::from(state.current.as_ref().is_some_and(|set| !due.contains(set)))
    }

    /// Waits, and says whether to go on.
    fn pause(&self, time: Duration) -> bool {
        let state = lock(&self.state);
        !state.is_ending
            && !self
                .wake
                .wait_timeout(state, time)
                .unwrap_or_else(PoisonError::into_inner)
                .0
                .is_ending
    }

    fn teach_until_told(&self, command: impl Fn(&str) -> Command) {
        while self.pause(Duration::from_secs(2)) {
            let Some(set) = self.due().into_iter().next() else { continue };
            lock(&self.state).current = Some(set.clone());
            errand_pipe::note(&tr!(
                "teaching the set {set} in the background",
                "正在后台训练工具集 {set}"
            ));
            // It holds the other end of its stdin, by which it can tell if this process is killed.
            let child = command(&set).stdin(Stdio::piped()).stdout(Stdio::null()).spawn();
            let fault =
                child.and_then(|child| self.attend(child)).err().map(|error| error.to_string());
            let is_still_due = self.due().contains(&set);
            let mut state = lock(&self.state);
            state.current = None;
            let earlier = state.failures.remove(&set);
            if state.is_ending || (fault.is_none() && !is_still_due) {
                continue;
            }
            let seconds = earlier.map_or(5, |(_, rest)| rest.as_secs() * 4).min(6 * 3600);
            if let Some(fault) = fault {
                errand_pipe::warn(&tr!(
                    "teaching the set {set} failed ({fault}); no lesson is lost, and it is tried again in {seconds} s",
                    "训练工具集 {set} 失败（{fault}）；经验没有丢失，{seconds} 秒后重试"
                ));
            }
            state.failures.insert(set, (Instant::now(), Duration::from_secs(seconds)));
        }
    }

    fn attend(&self, mut child: Child) -> std::io::Result<()> {
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if !self.pause(Duration::from_millis(100)) {
                child.kill()?;
                break child.wait()?;
            }
        };
        if status.success() { Ok(()) } else { Err(std::io::Error::other(status.to_string())) }
    }
}

/// Teaches one set at a time, for as long as it is kept. Dropping it ends a teaching that is under
/// way, whose lessons then still wait.
pub struct Teacher {
    timetable: Arc<Timetable>,
    thread: Option<JoinHandle<()>>,
}

impl Ledger {
    /// `command` gives the program that teaches a set, and marks its lessons as taught.
    pub fn teach_in_background(
        &self,
        command: impl Fn(&str) -> Command + Send + 'static,
    ) -> Teacher {
        let store = Arc::clone(&self.0.store);
        let timetable =
            Arc::new(Timetable { store, state: Mutex::default(), wake: Condvar::new() });
        *lock(&self.0.timetable) = Arc::downgrade(&timetable);
        let shared = Arc::clone(&timetable);
        Teacher {
            timetable,
            thread: Some(std::thread::spawn(move || shared.teach_until_told(command))),
        }
    }
}

impl Drop for Teacher {
    fn drop(&mut self) {
        lock(&self.timetable.state).is_ending = true;
        self.timetable.wake.notify_all();
        self.thread.take().map(JoinHandle::join);
    }
}
