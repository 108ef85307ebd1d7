//! What a model made of a request, once its line has been read and validated.

use errand_command::{Cause, Decision, Failure, Reason, Status, Tier};
use errand_privacy::Terms;
use errand_text::tr;

/// Under this confidence, words serve a person better than the guess.
const HOPELESS_GUESS: f64 = 0.25;

/// What the cascade goes by. The line only carries it to the edge.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// Valid commands that stand.
    Commands,
    /// Valid commands of the local model, under the cut.
    Unsure(Cause),
    Words,
    Declined {
        reason: Option<Reason>,
        cause: Option<Cause>,
    },
    Failed(Failure),
}

/// A verdict, and the line that says it.
#[derive(Clone, Debug)]
pub(crate) struct Judged {
    pub verdict: Verdict,
    pub line: Decision,
}

/// A model is trusted with neither the validity of its commands nor any claim that they have run.
fn validated(mut said: Decision, terms: &Terms) -> Decision {
    let mut named =
        said.calls().iter().chain(&said.guess).filter_map(|call| terms.offered.get(&call.method));
    let is_private = terms.is_private || said.private || named.any(|tool| tool.private);
    let mut line = match (said.status, said.commands(&terms.offered)) {
        (_, Err(invalid)) => Decision::error(invalid),
        (status, Ok(commands)) if (status == Status::Ok) == commands.is_empty() => {
            let message = tr!(
                "the worker's `{status}` decision has {} commands; only `ok` has any, and it has at least one",
                "工作进程的 `{status}` 决策带有 {} 条命令；只有 `ok` 才带命令，且至少一条",
                commands.len()
            );
            Decision::error(Failure::new("worker_protocol", message))
        }
        (_, Ok(commands)) => {
            // The model knows nothing of the bound params.
            commands.iter().enumerate().for_each(|(at, command)| said.set_command(at, command));
            said.results.clear();
            said
        }
    };
    line.private = is_private;
    line.held_back.extend(terms.held_back.iter().map(ToString::to_string));
    line
}

impl Judged {
    /// Reads a model's line. `cut` is the confidence from which the local model's commands stand.
    pub fn new(said: Decision, tier: Tier, terms: &Terms, cut: f64) -> Self {
        let mut line = validated(said, terms);
        line.tier = Some(tier);
        let doubt = line.take_doubt();
        let verdict = match (line.status, &line.error) {
            (Status::Ok, _) if tier == Tier::Local && line.confidence.unwrap_or(0.0) < cut => {
                let cause = doubt.unwrap_or(Cause::LowConfidence);
                line = line.decline_for(cause);
                if cause == Cause::Unstated && line.missing.is_empty() {
                    // With no param to name, there is nothing to ask for.
                    line.reason = Some(Reason::Unsure);
                }
                Verdict::Unsure(cause)
            }
            (Status::Ok, _) => Verdict::Commands,
            (_, Some(failure)) => Verdict::Failed(failure.clone()),
            (Status::Reply, _) => Verdict::Words,
            _ => Verdict::Declined { reason: line.reason, cause: line.cause() },
        };
        Self { verdict, line }
    }

    /// Declined, for a model that replied in words where it may not.
    pub fn without_words(self) -> Self {
        let mut line = self.line.decline(Reason::NoTool);
        line.reply = None;
        Self { verdict: Verdict::Declined { reason: line.reason, cause: None }, line }
    }

    /// For `--explain`.
    pub fn why(&self, cut: f64) -> String {
        let confidence = self.line.confidence.unwrap_or(0.0);
        match &self.verdict {
            Verdict::Commands if self.line.tier == Some(Tier::Remote) => tr!("answered", "已回答"),
            Verdict::Commands => tr!(
                "confidence {confidence:.3} reaches the cut of {cut}",
                "置信度 {confidence:.3} 达到阈值 {cut}"
            ),
            Verdict::Unsure(_) => tr!(
                "confidence {confidence:.3} is below the cut of {cut}",
                "置信度 {confidence:.3} 低于阈值 {cut}"
            ),
            Verdict::Failed(failure) => failure.message.clone(),
            Verdict::Declined { cause: Some(cause), .. } => {
                tr!("declined: {cause}", "已放弃：{cause}")
            }
            Verdict::Declined { reason: Some(reason), .. } => {
                tr!("declined: {reason}", "已放弃：{reason}")
            }
            _ => tr!("words, and no command", "只有文字，没有命令"),
        }
    }

    /// The cause, if it says why an order was not followed and not only that none was found.
    fn objection(&self) -> Option<Cause> {
        let (Verdict::Unsure(cause) | Verdict::Declined { cause: Some(cause), .. }) = self.verdict
        else {
            return None;
        };
        let is_plain = matches!(cause, Cause::Unrelated | Cause::Question | Cause::LowConfidence);
        (!is_plain).then_some(cause)
    }

    /// Whether a person would rather have the small model's own words than this.
    pub fn calls_for_words(&self) -> bool {
        let is_hopeless = self.line.guess.is_empty()
            || self.line.confidence.is_some_and(|chance| chance < HOPELESS_GUESS);
        match self.verdict {
            Verdict::Words => true,
            Verdict::Declined { reason: Some(Reason::MissingParam), .. } => false,
            Verdict::Unsure(_) | Verdict::Declined { .. } => {
                is_hopeless && self.objection().is_none()
            }
            Verdict::Commands | Verdict::Failed(_) => false,
        }
    }

    /// The remote side has the last word, unless it failed and the fast model had something to say.
    pub fn after(self, earlier: Option<Self>) -> Decision {
        let Self { verdict, mut line } = self;
        let Some(mut earlier) = earlier else { return line };
        if let Some(prompt) = earlier.line.prompt.take() {
            line.local_prompt = Some(prompt);
            line.private |= earlier.line.private;
        }
        let has_guess = !earlier.line.guess.is_empty() || !earlier.line.missing.is_empty();
        match (verdict, earlier.line.cause()) {
            (Verdict::Failed(failure), _) if has_guess || earlier.objection().is_some() => {
                earlier.line.remote_error = Some(failure);
                return earlier.line;
            }
            (Verdict::Declined { reason, cause: None }, Some(cause))
                if reason == Some(cause.reason()) =>
            {
                line = line.decline_for(cause);
            }
            _ => {}
        }
        if let Some(usage) = earlier.line.usage.filter(|_| earlier.line.tier == Some(Tier::Remote))
        {
            *line.usage.get_or_insert_default() += usage;
        }
        line
    }
}
