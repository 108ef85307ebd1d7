//! The taught tier: the student of the request's tools, asked before the small model.

use std::path::{Path, PathBuf};
use std::time::Duration;

use errand_command::{Catalogue, Cause, Decision, Failure, Tier};
use errand_context::Reader;
use errand_privacy::{Place, Terms};
use errand_text::tr;

use crate::caller::Caller;
use crate::decider::{Decider, Heard};
use crate::job::{Job, Sent, Stage};
use crate::launch::Side;
use crate::router::Router;
use crate::setup::Setup;
use crate::verdict::{Judged, Verdict};

/// What the cascade does with a request that the student has not settled.
#[derive(PartialEq, Eq)]
pub(crate) enum Next {
    SmallModel,
    /// The student is sure that no tool serves it.
    PastTheSmallModel,
}

impl Router {
    /// The student that answers for the configured tools, if there is one.
    pub fn student(&self) -> Option<PathBuf> {
        let set = self.configured_set();
        self.choose_student(&self.setup(), &set.id, &set.catalogue, false)
    }

    /// The one that the user named stands for the configured tools, and for sets with none.
    fn choose_student(
        &self,
        setup: &Setup,
        set: &str,
        tools: &Catalogue,
        is_sent: bool,
    ) -> Option<PathBuf> {
        let named = || setup.named_student.clone();
        let own = || self.students.adopted(set);
        let adopted = || own().or_else(|| self.students.nearest(tools));
        if is_sent { adopted().or_else(named) } else { named().or_else(adopted) }
    }

    /// Hands the request to its student, if it has one, without waiting.
    pub(crate) fn send_to_student(&self, mut job: Job, caller: &Caller) -> Job {
        let is_wanted =
            job.uses(Tier::Taught) && !job.request.show_prompt && job.setup.has_programs;
        if job.is_done() || !is_wanted {
            return job;
        }
        let set = self.set_of(&job).ok().filter(|set| !set.catalogue.tools().is_empty());
        let Some(set) = set else { return job };
        let is_sent = job.request.tools.is_some();
        if let Some(student) = self.choose_student(&job.setup, &set.id, &set.catalogue, is_sent) {
            match send(&job, &student, caller) {
                Ok(sent) => job.stage = Stage::Taught(sent, student),
                Err(failure) if failure.code == UNUSABLE => {
                    go_without(&mut job, &student, failure, Duration::ZERO);
                }
                Err(failure) => job.stage = Stage::done(Decision::error(failure)),
            }
        }
        job
    }
}

fn send(job: &Job, student: &Path, caller: &Caller) -> Result<Sent, Failure> {
    let worker = job.setup.student_workers.get(&job.setup.config, student).map_err(unusable)?;
    let tools = job.configured.for_request(&job.request)?;
    // It starts up while the request's context is gathered.
    let is_starting = worker.wake();
    let cleared = job.clear(Place::OnMachine, Reader::LocalWithTools, &tools, true, caller);
    let (request, terms) = cleared.expect("the gate holds back only what leaves the machine");
    let wait = worker.send(request);
    // The answer will be validated, and the first schema to be compiled takes far the longest.
    if is_starting && let Some(tool) = tools.tools().first() {
        tool.check().ok();
    }
    Ok(Sent { side: Side::Local, terms, wait })
}

/// Waits for the student that has the request, if one has. The small model gets only what is left.
pub(crate) fn hear_student(job: &mut Job, caller: &Caller) -> Next {
    let (sent, student) = match std::mem::take(&mut job.stage) {
        Stage::Taught(sent, student) => (sent, student),
        other => {
            job.stage = other;
            return Next::SmallModel;
        }
    };
    match (sent.wait)(&job.request, caller) {
        Ok(Heard { said: Ok(said), time }) => return weigh(job, said, &sent.terms, time, caller),
        Ok(Heard { said: Err(failure), time }) => {
            let fault = (failure.code == "worker_died")
                .then(|| job.setup.student_workers.examine(&job.setup.config, &student));
            go_without(job, &student, fault.flatten().map_or(failure, unusable), time);
        }
        Err(failure) => job.stage = Stage::done(Decision::error(failure)),
    }
    Next::SmallModel
}

const UNUSABLE: &str = "student_unusable";

fn unusable(fault: String) -> Failure {
    Failure::new(UNUSABLE, fault)
}

/// Requests are served without an adopted student that fails, but not without one that was asked for.
fn go_without(job: &mut Job, student: &Path, failure: Failure, time: Duration) {
    job.note(Tier::Taught, time, failure.message.clone());
    let is_named = job.setup.named_student.as_deref() == Some(student);
    let is_last = !job.uses(Tier::Local) && job.remote().is_none();
    if (is_named && failure.code == UNUSABLE) || is_last {
        let mut line = Decision::error(failure);
        line.tier = Some(Tier::Taught);
        job.stage = Stage::done(line);
        return;
    }
    let message = failure.message;
    errand_pipe::warn_once(&tr!(
        "going on without the student: {message}",
        "不使用学生模型继续：{message}"
    ));
}

fn weigh(
    job: &mut Job,
    mut said: Decision,
    terms: &Terms,
    time: Duration,
    caller: &Caller,
) -> Next {
    let has_passed = std::mem::take(&mut said.passed);
    let cut = said.cut.take();
    // It was fitted for the small model, and means nothing to a worker of the user's own.
    job.fitted_cut = cut.filter(|_| !job.setup.local.launch.is_custom());
    let judged = Judged::new(said, Tier::Taught, terms, 0.0);
    let Judged { verdict, line } = &judged;
    if line.private && !terms.is_private && caller.is_off_machine() {
        let why = tr!(
            "its answer is private, and would leave the machine",
            "它的回答是私密的，不能离开本机"
        );
        job.note(Tier::Taught, time, why);
        return Next::SmallModel;
    }
    let why = match (verdict, line.confidence) {
        (Verdict::Commands, Some(confidence)) => {
            tr!("confidence {confidence:.3} reaches its cut", "置信度 {confidence:.3} 达到其阈值")
        }
        _ => judged.why(0.0),
    };
    job.note(Tier::Taught, time, why);
    let calls = match verdict {
        Verdict::Commands => Some(line.calls().to_vec()),
        _ => (line.cause() == Some(Cause::LowConfidence)).then(|| line.guess.clone()),
    };
    job.local_commands = calls.zip(line.confidence);
    let is_sure_of_none = matches!(verdict, Verdict::Declined { .. }) && !has_passed;
    // Whoever can use words may still get them from a model that writes.
    if *verdict == Verdict::Commands || (is_sure_of_none && job.request.commands_only) {
        job.stage = Stage::done(judged.line);
    } else {
        job.earlier = Some(judged);
    }
    if is_sure_of_none { Next::PastTheSmallModel } else { Next::SmallModel }
}
