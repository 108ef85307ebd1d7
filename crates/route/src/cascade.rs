//! The cascade: one loop over the tiers, cheapest first, until one's answer stands.
//!
//! A tier can be asked ahead of its turn and heard later, which is how many requests overlap.

use std::time::{Duration, Instant};

use errand_command::{Decision, Failure, Reason, Request, Status, Tier};
use errand_text::tr;

use crate::caller::Caller;
use crate::decider::too_late;
use crate::escalation::{explained, last_word};
use crate::fast;
use crate::normalised::Normalised;
use crate::router::Router;
use crate::routing::{Asked, Routing};

impl Router {
    /// The decision of the cheapest tier that can be trusted.
    pub fn decide(&self, request: Request, caller: &Caller) -> Decision {
        let mut routing = self.try_cheap_tiers(request, caller);
        self.prepare_models(&mut routing);
        self.descend(&mut routing, Tier::Remote);
        self.fall_back_on_words(&mut routing);
        self.finish(routing).1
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
        self.routing(request, caller).can_escalate()
    }

    /// What the fast path alone makes of a sentence.
    pub fn fast_answer(&self, text: &str, caller: &Caller) -> Option<Decision> {
        fast::answer(self, &self.routing(&Request::new(text), caller), &Normalised::new(text)?)
    }

    /// What the request makes of the last turn of its `history`, with no model.
    pub fn follow_up(&self, request: &Request, caller: &Caller) -> Option<Decision> {
        let mut line = self.routing(request, caller).follow_up()?.answering(request);
        line.tier = Some(Tier::Fast);
        Some(line)
    }

    /// Takes the request down the tiers that need no model.
    pub(crate) fn try_cheap_tiers(&self, request: Request, caller: &Caller) -> Routing {
        let mut routing = Routing::new(request, caller, self.setup(), self.watch.refreshed());
        if routing.request.time_left().is_some_and(|left| left.is_zero()) {
            routing.fail(too_late());
        }
        self.descend(&mut routing, Tier::Template);
        let has_model =
            routing.uses(Tier::Taught) || routing.uses(Tier::Local) || routing.remote().is_some();
        if routing.decision.is_none() && has_model {
            // A server's tools may have phrases, and are part of what the cache's entries depend on.
            let complete = self.watch.for_models();
            if complete.digest != routing.configured.digest {
                routing = Routing::new(routing.request, caller, routing.setup, complete);
                self.descend(&mut routing, Tier::Template);
            }
        }
        routing
    }

    /// Gives each tier its turn, down to the `last`.
    pub(crate) fn descend(&self, routing: &mut Routing, last: Tier) {
        while let Some(tier) = routing.next_tier().filter(|tier| *tier <= last) {
            let start = Instant::now();
            let asked = routing.asked.take().unwrap_or_else(|| self.ask(tier, routing));
            routing.tiers.pop_front();
            let is_settled = matches!(asked, Asked::Settled(_));
            if matches!(asked, Asked::ForRemote(_)) {
                routing.skip_to_remote();
            }
            match asked {
                Asked::Off => {}
                Asked::Passed(why) => routing.note(tier, start.elapsed(), why),
                Asked::HeldBack(kinds) => routing.hold_back(tier, &kinds),
                Asked::Proposed(mut line)
                | Asked::Settled(mut line)
                | Asked::ForRemote(mut line) => {
                    line.tier = Some(tier);
                    routing.note(tier, start.elapsed(), explained(&line, None));
                    take(routing, *line, is_settled);
                }
                Asked::Sent(sent) => {
                    if let Some((line, time)) = self.hear(routing, sent) {
                        self.weigh(routing, tier, line, time);
                    }
                }
            }
        }
    }

    /// Hands the request to the next tier, and does not wait for its model.
    pub(crate) fn ask_ahead(&self, routing: &mut Routing) {
        if let Some(tier) = routing.next_tier().filter(|_| routing.asked.is_none()) {
            routing.asked = Some(self.ask(tier, routing));
        }
    }

    fn ask(&self, tier: Tier, routing: &mut Routing) -> Asked {
        if tier > Tier::Template {
            return self.ask_model(tier, routing);
        }
        let sentence = Normalised::new(&routing.request.input);
        let Some(sentence) = sentence.filter(|_| !routing.is_for_remote_alone()) else {
            return Asked::Off;
        };
        let only_watches = routing.setup.config.settings.route.shadow && routing.can_escalate();
        match tier {
            Tier::Fast if routing.uses(tier) => {
                self.ask_fast_path(routing, &sentence, only_watches)
            }
            _ if only_watches => Asked::Off,
            // A person's "no command" holds even with the cache turned off.
            Tier::Cache => self.ask_cache(routing, &sentence),
            Tier::Template if routing.uses(tier) => self.ask_templates(routing, &sentence),
            _ => Asked::Off,
        }
    }

    fn ask_fast_path(&self, routing: &Routing, sentence: &Normalised, only_watches: bool) -> Asked {
        let is_ours = !routing.caller.is_embedded;
        let about_errand = is_ours.then(|| fast::answer(self, routing, sentence)).flatten();
        let follow_up = || {
            let line = routing.follow_up().filter(|_| !only_watches)?;
            // No proof covers a follow-up, and only the hosted model reads a system prompt.
            (!(routing.needs_proof() && routing.may_break_a_policy(&line))).then_some(line)
        };
        let Some(line) = about_errand.or_else(follow_up) else {
            return Asked::Passed(tr!("not about errand itself", "与 errand 自身无关"));
        };
        let has_phrase = || {
            let line = routing.toolbox.match_phrases(sentence, &routing.request);
            line.is_ok_and(|line| line.status == Status::Ok)
        };
        if routing.uses(Tier::Template) && has_phrase() {
            let why = tr!("a phrase of the catalogue comes first", "工具目录中的短语优先");
            return Asked::Passed(why);
        }
        // A follow-up that fails the review is only a guess, which the hosted model may better.
        if line.rule.is_some() {
            Asked::ForRemote(line.into())
        } else {
            Asked::Settled(line.into())
        }
    }

    /// The catalogue's phrases, and then the wordings that a person has confirmed.
    fn ask_templates(&self, routing: &Routing, sentence: &Normalised) -> Asked {
        let line = routing.toolbox.match_phrases(sentence, &routing.request);
        match line.or_else(|why| self.match_wordings(routing, sentence).ok_or(why)) {
            Ok(line) => Asked::Proposed(line.into()),
            Err(why) => Asked::Passed(why),
        }
    }

    /// Settles what a model's line comes to, for the tier that asked it.
    fn weigh(&self, routing: &mut Routing, tier: Tier, line: Decision, time: Duration) {
        if line.tier != Some(Tier::Remote) {
            let (line, why) = self.judge(routing, line);
            routing.note(tier, time, why);
            return take(routing, line, false);
        }
        routing.note(Tier::Remote, time, explained(&line, None));
        if tier != Tier::Remote {
            return take(routing, line, false);
        }
        // With no hosted answer, a person is still owed the guess of a model that was passed over.
        if line.status == Status::Error
            && routing.caller.relay.is_none()
            && routing.audited.is_none()
        {
            routing.tiers.extend(&routing.shadowed);
        }
        routing.hosted = Some(line);
    }

    /// The decision, once every tier that is needed has had its turn.
    pub(crate) fn finish(&self, mut routing: Routing) -> (Request, Decision) {
        let decision = match (routing.decision.take(), routing.hosted.take()) {
            (Some(decision), _) => decision,
            (None, Some(hosted)) => match routing.audited.take() {
                Some(audited) if hosted.status == Status::Error => audited,
                _ => last_word(hosted, routing.fallback.take()),
            },
            (None, None) => routing.audited.take().unwrap_or_else(|| unsettled(&mut routing)),
        };
        let mut decision = decision.answering(&routing.request);
        routing.mark_correction(&mut decision);
        decision.private |= !routing.setup.gate.in_request(&routing.request).is_empty();
        // Commands that are about to run may only explore, or be denied: `learn` hears how they went.
        if routing.offered.is_some()
            && (!routing.caller.runs_commands || decision.calls().is_empty())
        {
            self.keep_answer(&routing, &decision);
        }
        if let Some(trial) = routing.trial.take() {
            trial.conclude(&decision);
        }
        decision.usage.get_or_insert_default().ms =
            routing.attempts.iter().map(|attempt| attempt.ms).sum::<f64>() as u64;
        decision.explain = if routing.caller.explain { routing.attempts } else { Vec::new() };
        (routing.request, decision)
    }
}

/// Lets a line stand, or else keeps it in case no later tier does better.
fn take(routing: &mut Routing, mut line: Decision, is_settled: bool) {
    if let Some(tier) = line.tier.filter(|tier| *tier != Tier::Remote)
        && let Some(method) = routing.reserved_tool(&line)
    {
        let why =
            tr!("`{method}` is in `route.remote_only`", "`{method}` 已列入 `route.remote_only`");
        routing.note(tier, Duration::ZERO, why);
        routing.skip_to_remote();
        line = line.decline(Reason::Unsure);
        line.guess.clear();
    } else if is_settled || line.status == Status::Ok {
        routing.decision = Some(line);
        return;
    }
    routing.fallback = Some(line);
}

/// The decision of a request that the remote side was not asked about.
fn unsettled(routing: &mut Routing) -> Decision {
    let fallback = routing.fallback.take();
    if !routing.uses(Tier::Remote) || routing.setup.remote.is_some() {
        return fallback.unwrap_or_else(|| Decision::declined(Reason::NoTool));
    }
    let message = tr!(
        "no remote endpoint is configured; set ERRAND_BASE_URL and ERRAND_REMOTE_MODEL, or `remote.provider` in the config",
        "尚未配置远程端点；请设置 ERRAND_BASE_URL 和 ERRAND_REMOTE_MODEL，或在配置中设置 `remote.provider`"
    );
    routing.note(Tier::Remote, Duration::ZERO, message.clone());
    fallback.unwrap_or_else(|| Decision::error(Failure::new("not_configured", message)))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::Ordering;

    use errand_config::{Config, Flags};
    use errand_store::Sqlite;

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
        let options = Options { store: Some(Arc::new(Sqlite::in_memory())), ..Options::default() };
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
