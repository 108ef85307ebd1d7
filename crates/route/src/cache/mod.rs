//! The cache tier: decisions that ran and succeeded, for the same sentence in the same surroundings.

mod suggest;

use errand_command::{Call, Catalogue, Cause, Decision, Request, Tier};
use errand_context::Reader;
use errand_store::Learnt;
use errand_text::tr;
use serde_json::json;
use sha2::{Digest, Sha256};
pub use suggest::{Suggestion, suggest};

use crate::caller::Caller;
use crate::dependence::{depends_on_date, has_unstated_value, may_point_back};
use crate::lessons::{MAX_COMMANDS_BYTES, stored_scene};
use crate::normalised::Normalised;
pub use crate::normalised::key as normalise;
use crate::review::{decided_before, validate_all, with_aligned};
use crate::router::Router;
use crate::routing::{Asked, Routing};
use crate::sets::hex;

/// A decision may lean on a prompt, a memory or a skill, so it holds only while the request would get the same ones.
fn context(routing: &Routing) -> String {
    let request = &routing.request;
    let scene = stored_scene(request);
    let built = routing.sources().map(|sources| sources.build(request, Reader::Remote).situation);
    let mut all = vec![json!(routing.toolbox.digest), json!(scene), json!(request.system)];
    all.extend(built.unwrap_or_else(|| request.situation.clone()).map(Into::into));
    hex(&Sha256::digest(json!(all).to_string())[..16])
}

/// Why an entry is not served, if the catalogue has its tools.
pub fn fault_of(entry: &Learnt, catalogue: &Catalogue) -> Option<Cause> {
    let calls: Vec<Call> = serde_json::from_str(&entry.commands).ok()?;
    let commands = validate_all(&calls, catalogue).ok()?;
    with_aligned(&Request::new(&entry.input), &commands, decided_before).cause()
}

impl Router {
    /// What a person said that the sentence means, or else what ran for it before.
    pub(crate) fn ask_cache(&self, routing: &Routing, sentence: &Normalised) -> Asked {
        let request = &routing.request;
        let points_back = may_point_back(request, &[]);
        match self.corrected_answer(routing, sentence) {
            Some(line)
                if line.guess.is_empty() && line.calls().is_empty() && line.rule.is_none() =>
            {
                // "Yes" may be no command alone, and still mean one to a model that reads the history.
                let answer = if points_back { Asked::ForRemote } else { Asked::Settled };
                return answer(line.into());
            }
            _ if !routing.uses(Tier::Cache) => return Asked::Off,
            _ if points_back => {
                return Asked::Passed(tr!("it may lean on the history", "它可能依赖之前的对话"));
            }
            Some(line) => return Asked::Proposed(line.into()),
            None => {}
        }
        let learnt = self.stored(self.scratch.recall(&sentence.key(), &context(routing))).flatten();
        let commands =
            learnt.and_then(|learnt| routing.toolbox.valid_commands(&learnt.commands, request));
        let Some(commands) = commands.filter(|commands| !commands.is_empty()) else {
            return Asked::Passed(tr!("not learnt", "尚未学到"));
        };
        let verdict = with_aligned(request, &commands, decided_before);
        Asked::Proposed(verdict.apply(Decision::ok(&commands)).into())
    }

    /// Offers the cache and the lessons a decision of this router whose one round of commands ran unedited and all succeeded.
    pub fn learn(&self, caller: &Caller, request: &Request, decision: &Decision) {
        let routing = self.routing(request, caller);
        self.keep_answer(&routing, decision);
        let (request, route) = (&routing.request, &routing.setup.config.settings.route);
        let written = json!(decision.calls()).to_string();
        let is_wanted = match decision.tier {
            Some(Tier::Cache | Tier::Remote) => true,
            // From the cache it would be served with no audit, and after its trust was withdrawn.
            Some(Tier::Taught | Tier::Local) => !routing.needs_proof(),
            _ => false,
        };
        if is_wanted
            && route.uses(Tier::Cache)
            && request.history.is_empty()
            && request.so_far.is_none()
            && written.len() <= MAX_COMMANDS_BYTES
            && let Some(sentence) = Normalised::new(&request.input)
            && let Some(commands) = routing.toolbox.valid_commands(&written, request)
            && !commands.is_empty()
            // An entry has no mark of its own, so it can be private only through its tools.
            && (!decision.private || Decision::ok(&commands).private)
            && !routing.setup.gate.holds_secret(&json!([request.input, decision.calls()]))
            && !depends_on_date(request, &commands)
            && (request.system.is_none() || !has_unstated_value(request, &commands))
            && self.correction_of(&routing, &sentence).is_none()
        {
            let entry = Learnt {
                sentence: sentence.key(),
                context: context(&routing),
                input: request.input.clone(),
                scene: request.scene.clone(),
                commands: written,
                session: caller.session.clone(),
            };
            self.stored(self.scratch.learn(&[entry], route.cache_entries));
        }
    }
}
