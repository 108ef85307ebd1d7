//! The cache tier: decisions that ran and succeeded, for the same sentence in the same surroundings.

mod check;
mod leaning;
mod suggest;

pub use check::fault_of;
pub(crate) use check::{fault, with_aligned};
use errand_command::{Call, Command, Decision, Request, Tier};
use errand_context::{Reader, Sources};
use errand_store::Learnt;
use errand_text::tr;
pub(crate) use leaning::{leans_on_clock, may_lean_on_history};
use serde_json::json;
use sha2::{Digest, Sha256};
pub use suggest::{Suggestion, suggest};

use crate::job::Job;
use crate::sentence::Sentence;
use crate::toolbox::{Toolbox, hex};
use crate::{Caller, Router};

/// Larger decisions are not kept, so that the number of entries bounds the file.
pub(crate) const MAX_COMMANDS_BYTES: usize = 8 << 10;

/// A sentence in the form under which the cache keeps it.
pub fn normalise(text: &str) -> String {
    crate::sentence::key(text)
}

/// A decision may lean on a memory or a skill, so it holds only while the request would get the same ones.
fn context(job: &Job, toolbox: &Toolbox, caller: &Caller) -> String {
    let request = &job.request;
    let scene = request.scene.as_deref().map(str::to_ascii_lowercase);
    let built = job.sources(caller).map(|sources| sources.build(request, Reader::Remote).situation);
    let mut all = vec![json!(toolbox.digest), json!(scene), json!(request.system)];
    all.extend(built.unwrap_or_else(|| request.situation.clone()).map(Into::into));
    hex(&Sha256::digest(json!(all).to_string())[..16])
}

/// Whether the commands would be wrong for the same sentence on another day.
pub(crate) fn is_dated(request: &Request, commands: &[Command]) -> bool {
    with_aligned(request, commands, leaning::leans_on_date)
}

/// Stored calls as commands, if all are valid for the request today.
pub(crate) fn valid_commands(
    stored: &str,
    toolbox: &Toolbox,
    request: &Request,
) -> Option<Vec<Command>> {
    let validate = |call: Call| {
        let tool =
            toolbox.get(&call.method).filter(|tool| tool.is_in_scene(request.scene.as_deref()))?;
        Command::validate(tool, call.params).ok()
    };
    serde_json::from_str::<Vec<Call>>(stored).ok()?.into_iter().map(validate).collect()
}

impl Router {
    /// The learnt decision for this request, or why there is none.
    pub(crate) fn recall(
        &self,
        job: &Job,
        sentence: &Sentence,
        toolbox: &Toolbox,
        caller: &Caller,
    ) -> Result<Decision, String> {
        let request = &job.request;
        if !request.history.is_empty() && leaning::may_lean_on_history(&request.input) {
            return Err(tr!("it may lean on the history", "它可能依赖之前的对话"));
        }
        if let Some(corrected) = self.recall_correction(job, sentence, toolbox) {
            return Ok(corrected);
        }
        let learnt = self
            .stored(self.scratch.recall(&sentence.key(), &context(job, toolbox, caller)))
            .flatten();
        let commands = learnt.and_then(|learnt| valid_commands(&learnt.commands, toolbox, request));
        let commands = commands.filter(|commands| !commands.is_empty());
        let commands = commands.ok_or_else(|| tr!("not learnt", "尚未学到"))?;
        match check::fault(request, &commands) {
            Some(cause) => {
                Err(tr!("learnt, but not served: {cause}", "已学到，但不予采用：{cause}"))
            }
            None => Ok(Decision::ok(&commands)),
        }
    }

    /// Offers the cache and the lessons a decision of this router whose one round of commands ran unedited and all succeeded.
    pub fn learn(&self, caller: &Caller, request: &Request, decision: &Decision) {
        let job = Job::new(request.clone(), self.setup(), self.watch.current());
        self.keep_answer(&job, decision, caller);
        let (request, route) = (&job.request, &job.setup.config.settings.route);
        let commands = json!(decision.calls()).to_string();
        let has_any =
            |sources: &Sources| !sources.memories.is_empty() || !sources.loaded.is_empty();
        let may_be_kept = route.uses(Tier::Cache)
            && match decision.tier {
                Some(Tier::Cache | Tier::Local | Tier::Remote) => true,
                // A recalled line would not know that its student was private.
                Some(Tier::Taught) => !decision.private,
                _ => false,
            }
            && request.history.is_empty()
            && request.so_far.is_none()
            // A recalled line would not know that it was derived from a private memory.
            && !(decision.private && (request.situation.is_some() || job.sources(caller).is_some_and(has_any)))
            && commands.len() <= MAX_COMMANDS_BYTES
            && !job.setup.gate.holds_secret(&json!([request.input, decision.calls()]));
        if may_be_kept
            && let (Some(sentence), Ok(toolbox)) = (Sentence::new(&request.input), job.toolbox())
            && let Ok(valid) = decision.commands(toolbox.catalogue())
            && !valid.is_empty()
            && !is_dated(request, &valid)
            && self.correction_of(&job, &sentence).is_none()
        {
            let (input, scene) = (request.input.clone(), request.scene.clone());
            let entry = Learnt {
                sentence: sentence.key(),
                context: context(&job, &toolbox, caller),
                input,
                scene,
                commands,
                session: None,
            };
            self.stored(self.scratch.learn(&[entry], route.cache_entries));
        }
    }
}
