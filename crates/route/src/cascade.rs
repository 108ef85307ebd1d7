//! One request's way down the tiers.
//!
//! It goes in four steps, and each but the last ends by sending to a worker without waiting. One after another
//! they decide a request; on four threads they overlap many, and every worker still gets them in order.

use std::sync::Arc;
use std::time::{Duration, Instant};

use errand_command::{Catalogue, Decision, Failure, Reason, Request, Tier};
use errand_context::Reader;
use errand_text::{Language, tr};

use crate::caller::Caller;
use crate::decider::too_late;
use crate::fast;
use crate::job::{Job, Sent, Stage};
use crate::launch::Side;
use crate::router::Router;
use crate::sentence::Sentence;
use crate::taught::{Next, hear_student};
use crate::toolbox::Toolbox;
use crate::verdict::{Judged, Verdict};

fn by(tier: Tier, mut decision: Decision) -> Decision {
    decision.tier = Some(tier);
    decision
}

impl Router {
    /// The decision of the cheapest tier that can be trusted.
    pub fn decide(&self, request: Request, caller: &Caller) -> Decision {
        let job = self.ask_models(self.try_cheap_tiers(request, caller), caller);
        self.finish(self.fall_back_on_words(job, caller), caller).1
    }

    /// Asks the remote side to carry on after the request's `so_far`. It gives the new round alone.
    pub fn next_round(
        &self,
        mut request: Request,
        corrections_left: u64,
        caller: &Caller,
    ) -> Decision {
        if let Some(so_far) = &mut request.so_far {
            so_far.corrections_left = Some(corrections_left);
        }
        self.decide(request, caller)
    }

    /// Whether there is a remote side, and privacy lets the request go there.
    pub fn may_ask_remote(&self, request: &Request, caller: &Caller) -> bool {
        Job::new(request.clone(), self.setup(), self.watch.current()).can_escalate(caller)
    }

    /// What the fast path alone makes of a sentence.
    pub fn fast_answer(&self, text: &str, caller: &Caller) -> Option<Decision> {
        fast::answer(self, &self.setup(), caller, &Sentence::new(text)?)
    }

    /// What the request makes of the last turn of its `history`, with no model.
    pub fn follow_up(&self, request: &Request, caller: &Caller) -> Option<Decision> {
        let job = Job::new(request.clone(), self.setup(), self.watch.current());
        Some(by(Tier::Fast, job.follow_up(&*job.toolbox().ok()?, caller)?).answering(request))
    }

    /// Tries the tiers that need no model.
    pub(crate) fn try_cheap_tiers(&self, request: Request, caller: &Caller) -> Job {
        let mut job = Job::new(request, self.setup(), self.watch.refreshed());
        if job.request.time_left().is_some_and(|left| left.is_zero()) {
            job.stage = Stage::done(Decision::error(too_late()));
            return job;
        }
        let try_them = |job: &mut Job| match job.toolbox() {
            Ok(toolbox) => self.cheap_answer(job, &toolbox, caller),
            Err(failure) => Some(Decision::error(failure)),
        };
        let mut answer = try_them(&mut job);
        let has_model = job.uses(Tier::Taught) || job.uses(Tier::Local) || job.remote().is_some();
        if answer.is_none() && has_model {
            // A server's tools may have phrases, and are part of what the cache's entries depend on.
            let earlier = std::mem::replace(&mut job.configured, self.watch.for_models());
            if earlier.digest != job.configured.digest {
                job.attempts.clear();
                answer = try_them(&mut job);
            }
        }
        job.stage = answer.map_or(Stage::Open, Stage::done);
        job
    }

    fn about_errand(&self, job: &Job, sentence: &Sentence, caller: &Caller) -> Option<Decision> {
        (!caller.is_embedded).then(|| fast::answer(self, &job.setup, caller, sentence))?
    }

    fn cheap_answer(&self, job: &mut Job, toolbox: &Toolbox, caller: &Caller) -> Option<Decision> {
        let input = job.request.input.clone();
        let sentence = Sentence::new(&input)?;
        let templates = |job: &Job| {
            toolbox.match_templates(&sentence, &job.request).map(|one| Decision::ok(&[one]))
        };
        for tier in [Tier::Fast, Tier::Cache, Tier::Template] {
            if !job.uses(tier) {
                continue;
            }
            let start = Instant::now();
            let answer = match tier {
                Tier::Fast => match self
                    .about_errand(job, &sentence, caller)
                    .or_else(|| job.follow_up(toolbox, caller))
                {
                    None => Err(tr!("not about errand itself", "与 errand 自身无关")),
                    Some(_) if job.uses(Tier::Template) && templates(job).is_ok() => {
                        Err(tr!("a phrase of the catalogue comes first", "工具目录中的短语优先"))
                    }
                    Some(decision) => Ok(decision),
                },
                Tier::Cache => self.recall(job, &sentence, toolbox, caller),
                _ => templates(job),
            };
            job.note(
                tier,
                start.elapsed(),
                answer.as_ref().err().cloned().unwrap_or_else(answered),
            );
            if let Ok(decision) = answer {
                return Some(by(tier, decision));
            }
        }
        None
    }

    /// The first three steps, one after another.
    pub(crate) fn ask_models(&self, job: Job, caller: &Caller) -> Job {
        self.escalate(self.send_first(self.send_to_student(job, caller), caller), caller)
    }

    /// The second step: the student's answer stands, or the request goes off to the fast model.
    pub(crate) fn send_first(&self, mut job: Job, caller: &Caller) -> Job {
        let next = hear_student(&mut job, caller);
        if job.is_done() || next != Next::SmallModel || !job.uses(Tier::Local) {
            return job;
        }
        let setup = Arc::clone(&job.setup);
        let will_escalate = job.can_escalate(caller);
        let (model, reader) = match &setup.hosted_fast {
            Some(hosted) if will_escalate && caller.relay.is_none() => (hosted, Reader::Remote),
            _ => (&setup.local, Reader::LocalWithTools),
        };
        let tools = job.configured.for_request(&job.request);
        let commands_only = will_escalate || job.is_arithmetic();
        match tools.map(|tools| job.send(model, reader, &tools, commands_only, caller)) {
            Ok(Ok(sent)) => job.stage = Stage::First(sent),
            Ok(Err(kinds)) => job.hold_back(Tier::Local, &kinds),
            Err(failure) => job.stage = Stage::done(Decision::error(failure)),
        }
        job
    }

    /// The third step: the fast model's answer stands, or the request goes off to the remote side.
    pub(crate) fn escalate(&self, mut job: Job, caller: &Caller) -> Job {
        job.stage = match std::mem::take(&mut job.stage) {
            Stage::First(sent) => self.judge_first(&mut job, sent, caller),
            other => other,
        };
        job.keep_for_remote();
        let (Stage::Open, Some(remote)) = (&job.stage, job.remote()) else { return job };
        let tools = job.configured.for_request(&job.request);
        match tools.map(|tools| job.send(remote, Reader::Remote, &tools, false, caller)) {
            Ok(Ok(sent)) => job.stage = Stage::Second(sent),
            Ok(Err(kinds)) => job.hold_back(Tier::Remote, &kinds),
            Err(failure) => job.stage = Stage::done(Decision::error(failure)),
        }
        job
    }

    fn judge_first(&self, job: &mut Job, sent: Sent, caller: &Caller) -> Stage {
        let (mut judged, time) = match self.hear(job, sent, caller) {
            Ok(heard) => heard,
            Err(failure) => return Stage::done(Decision::error(failure)),
        };
        let is_own_words = judged.verdict == Verdict::Words && !job.request.show_prompt;
        if is_own_words && judged.line.tier == Some(Tier::Local) && job.is_arithmetic() {
            judged = judged.without_words();
        }
        if let (Some(cut), Some(Tier::Local)) = (job.fitted_cut, judged.line.tier) {
            judged.line.cut = Some(cut);
        }
        let Judged { verdict, line } = &judged;
        let tier = line.tier.unwrap_or(Tier::Local);
        job.note(tier, time, judged.why(job.cut()));
        let calls = match verdict {
            Verdict::Commands if tier == Tier::Local => Some(line.calls().to_vec()),
            Verdict::Unsure(_) => Some(line.guess.clone()),
            _ => None,
        };
        job.local_commands = calls.zip(line.confidence);
        if *verdict == Verdict::Commands {
            return Stage::done(judged.line);
        }
        job.earlier = Some(judged);
        Stage::Open
    }

    /// Beside tools the small model writes only short replies, so for a person it is asked again
    /// with none.
    fn fall_back_on_words(&self, mut job: Job, caller: &Caller) -> Job {
        let is_wanted = caller.wants_words && !job.request.show_prompt;
        let (Stage::Open, Some(first), true) = (&job.stage, &job.earlier, is_wanted) else {
            return job;
        };
        let is_local = matches!(first.line.tier, Some(Tier::Taught | Tier::Local));
        if !is_local || !job.uses(Tier::Local) || !first.calls_for_words() || job.is_arithmetic() {
            return job;
        }
        let held_back = first.line.held_back.clone();
        let is_private = first.line.private;
        let today = job.request.clock().strftime("%A, %Y-%m-%d").to_string();
        // The small model follows only the shortest of rules, and unasked it keeps to the user's
        // language.
        let language_rule = match (errand_text::language(), &job.setup.config.settings.language) {
            (Language::Chinese, _) => "请用中文回答。",
            (Language::English, Some(_)) => "Reply in English.",
            (Language::English, None) => "",
        };
        let reader = Reader::LocalInWords { language_rule, today: &today };
        let Ok(sent) = job.send(&job.setup.local, reader, &Catalogue::default(), false, caller)
        else {
            return job;
        };
        match self.hear(&mut job, sent, caller) {
            Ok((mut words, time)) if words.verdict == Verdict::Words => {
                words.line.held_back = held_back;
                words.line.private |= is_private;
                job.earlier = Some(words);
                let why = tr!("asked again, for words alone", "再次询问，只要文字回答");
                job.note(Tier::Local, time, why);
            }
            Ok((Judged { verdict: Verdict::Failed(failure), .. }, time)) => {
                job.note(Tier::Local, time, failure.message);
            }
            Ok((_, time)) => job.note(Tier::Local, time, tr!("no words either", "也没有文字回答")),
            Err(failure) => job.stage = Stage::done(Decision::error(failure)),
        }
        job
    }

    /// The last step: the remote side's answer, if it was asked.
    pub(crate) fn finish(&self, mut job: Job, caller: &Caller) -> (Request, Decision) {
        let decision = match std::mem::take(&mut job.stage) {
            Stage::Done(decision) => *decision,
            Stage::Open => unsettled(&mut job),
            Stage::Taught(sent, _) | Stage::First(sent) | Stage::Second(sent) => {
                match self.hear(&mut job, sent, caller) {
                    Ok((judged, time)) => {
                        let failure = judged.line.error.as_ref();
                        let why = failure.map_or_else(answered, |failure| failure.message.clone());
                        job.note(Tier::Remote, time, why);
                        judged.after(job.earlier.take())
                    }
                    Err(failure) => Decision::error(failure),
                }
            }
        };
        let mut decision = decision.answering(&job.request);
        if let Some(corrected) = job.corrected(caller) {
            decision.corrects = Some(corrected);
        }
        decision.private |= !job.setup.gate.in_request(&job.request).is_empty();
        // Commands that are about to run may only explore, or be denied: `learn` hears how they went.
        if job.offered.is_some() && (!caller.runs_commands || decision.calls().is_empty()) {
            self.keep_answer(&job, &decision, caller);
        }
        decision.usage.get_or_insert_default().ms =
            job.attempts.iter().map(|attempt| attempt.ms).sum::<f64>() as u64;
        decision.explain = if caller.explain { job.attempts } else { Vec::new() };
        (job.request, decision)
    }

    /// Ends a job with the decision that an identical request got.
    pub(crate) fn finish_like(
        &self,
        mut job: Job,
        mut twin: Decision,
        caller: &Caller,
    ) -> (Request, Decision) {
        let why = tr!("the same as an earlier line", "与前面的某一行相同");
        job.note(twin.tier.unwrap_or(Tier::Remote), Duration::ZERO, why);
        twin.usage = None;
        job.stage = Stage::done(twin);
        self.finish(job, caller)
    }

    /// A model's verdict, and its time. It is an error only if the wait was given up.
    fn hear(
        &self,
        job: &mut Job,
        sent: Sent,
        caller: &Caller,
    ) -> Result<(Judged, Duration), Failure> {
        let heard = (sent.wait)(&job.request, caller)?;
        self.stored(self.sightings.note(&*self.scratch, &job.setup, sent.side, &heard.said));
        let said = heard.said.unwrap_or_else(Decision::error);
        let time = heard.time.max(Duration::from_millis(said.usage.map_or(0, |usage| usage.ms)));
        let tier = if sent.side == Side::Local { Tier::Local } else { Tier::Remote };
        let judged = Judged::new(said, tier, &sent.terms, job.cut());
        job.offered = Some(sent.terms.offered);
        Ok((judged, time))
    }
}

fn answered() -> String {
    tr!("answered", "已回答")
}

/// The decision of a request that the remote side was not asked about.
fn unsettled(job: &mut Job) -> Decision {
    let earlier = job.earlier.take().map(|judged| judged.line);
    if !job.uses(Tier::Remote) || job.setup.remote.is_some() {
        return earlier.unwrap_or_else(|| Decision::declined(Reason::NoTool));
    }
    let message = tr!(
        "no remote endpoint is configured; set ERRAND_BASE_URL and ERRAND_REMOTE_MODEL, or `remote.provider` in the config",
        "尚未配置远程端点；请设置 ERRAND_BASE_URL 和 ERRAND_REMOTE_MODEL，或在配置中设置 `remote.provider`"
    );
    job.note(Tier::Remote, Duration::ZERO, message.clone());
    earlier.unwrap_or_else(|| Decision::error(Failure::new("not_configured", message)))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use errand_config::{Config, Flags};
    use errand_store::InMemory;

    use super::*;
    use crate::router::Options;

    #[test]
    fn a_caller_gets_text_as_it_comes_and_can_cancel_without_harming_the_next_request() {
        let config = r#"
            route.mode = "remote"
            route.remote_worker.command = ["sh", "-c", """
                read -r line
                case "$line" in *endless*) echo '{"event": "text", "text": "and"}'; read -r never ;; esac
                echo '{"status": "reply", "reply": "short"}'"""]
        "#;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, config).unwrap();
        let options = Options { store: Some(Arc::new(InMemory::default())), ..Options::default() };
        let router =
            Router::new(Config::load(Some(file.path()), &Flags::default()).unwrap(), options)
                .unwrap();

        let mut caller = Caller::new("test");
        let cancelled = Arc::clone(&caller.cancelled);
        caller.on_text =
            Some(Arc::new(move |_, text| cancelled.store(text == "and", Ordering::Relaxed)));
        assert_eq!(
            router.decide(Request::new("endless"), &caller).error.unwrap().code,
            "cancelled"
        );
        assert_eq!(
            router.decide(Request::new("brief"), &Caller::new("test")).reply.unwrap(),
            "short"
        );
    }
}
