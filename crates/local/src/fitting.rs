//! Each step's evidence, by the code that decides, for whoever fits the scorer.

use std::rc::Rc;
use std::sync::Arc;

use errand_command::{Call, Catalogue, Failure, Request};
use errand_config::Config;
use errand_engine::Error;

use crate::decider::{Decider, Decoding};
use crate::decision::Options;
use crate::generation::{Ending, method_evidence};
use crate::input::Input;
pub use crate::judgement::Judgement;
use crate::judgement::judge;
use crate::models::failure;
use crate::ranking::{Ranking, nearness};
pub use crate::scorer::{Evidence, Linear, Scorer};
use crate::selection::Selection;
use crate::toolset::Toolset;
pub use crate::transcript::Transcript;

pub struct Fitting(Decider);

/// One tool against one request.
pub struct Rival {
    pub name: String,
    pub closeness: Evidence,
    pub ranking: Evidence,
}

/// A request up to the point where the model writes.
pub struct Prepared {
    request: Request,
    toolset: Rc<Toolset>,
    selection: Selection,
}

impl Prepared {
    /// All that the model's output depends on, but for the ranking's exact logits.
    pub fn fingerprint(&self) -> String {
        let Selection { candidates, notes, example, .. } = &self.selection;
        let menus: Vec<_> = candidates.iter().map(|one| (one.tool, &one.menu.slots)).collect();
        let digest = self.toolset.catalogue.digest();
        format!("{:?} {digest:?} {menus:?} {notes:?} {example:?}", self.request)
    }

    pub fn opening_evidence(&self, transcript: &Transcript) -> Evidence {
        self.selection.opening_evidence(transcript.calling)
    }

    /// For each way that the first method's name could go, the tools that lie that way and what speaks for it.
    pub fn first_fork(&self, transcript: &Transcript) -> Vec<(Vec<&str>, Evidence)> {
        let preferences = self.selection.preferences();
        let name = |candidate: &usize| {
            self.toolset.tool(self.selection.candidates[*candidate].tool).name.as_str()
        };
        let way = |(logit, under): &(f32, Vec<usize>)| {
            let evidence = method_evidence(*logit, under, &preferences);
            (under.iter().map(name).collect(), evidence.to_vec())
        };
        transcript.first_fork.iter().map(way).collect()
    }
}

impl Fitting {
    pub fn load(config: &Config) -> Result<Self, Error> {
        let mut decider = Decider::open(config, Options { must_call: true, ..Options::default() })?;
        decider.embedder.keeps_all = true;
        Ok(Self(decider))
    }

    /// A catalogue's tools are read again once its `Arc` is a new one.
    pub fn use_scorer(&mut self, scorer: &Scorer) {
        self.0.scorer = Rc::new(scorer.clone());
    }

    /// The call of a request that needs no model.
    pub fn direct(&mut self, request: &Request, catalogue: &Arc<Catalogue>) -> Option<Call> {
        crate::direct::call(request, &self.0.tools(catalogue))
    }

    /// The closest tools against the whole request, and what shows whether any of them fits.
    pub fn rank(
        &mut self,
        request: &Request,
        catalogue: Arc<Catalogue>,
    ) -> Result<(Vec<Rival>, Evidence), Error> {
        let toolset = self.0.toolset(request, catalogue)?;
        let ranking = Ranking::new(request, &Input::new(request), self.0.judges(&toolset))?;
        let rivals = ranking.tools.iter().zip(&ranking.whole).map(|(tool, ranked)| Rival {
            name: toolset.tool(*tool).name.clone(),
            closeness: ranked.closeness.evidence().to_vec(),
            ranking: ranked.evidence.clone(),
        });
        Ok((rivals.collect(), nearness(&ranking.whole)))
    }

    pub fn prepare(
        &mut self,
        request: &Request,
        catalogue: Arc<Catalogue>,
    ) -> Result<Prepared, Error> {
        let toolset = self.0.toolset(request, catalogue)?;
        let selection = self.0.select(request, &toolset)?;
        Ok(Prepared { request: request.clone(), toolset, selection })
    }

    /// What the model writes for each, in shared passes. One that it does not finish has no calls.
    pub fn write(&mut self, requests: &[&Prepared]) -> Result<Vec<Transcript>, Failure> {
        let start = |one: &&Prepared| self.0.start_with(&one.request, Rc::clone(&one.toolset));
        let mut jobs: Vec<Decoding> = requests.iter().map(start).collect::<Result<_, _>>()?;
        while jobs.iter().any(|job| !job.is_done()) {
            let mut working: Vec<&mut Decoding> =
                jobs.iter_mut().filter(|job| !job.is_done()).collect();
            self.0.pass(&mut working).map_err(failure)?;
        }
        let transcript = |job: Decoding| match job.generation.ending {
            Some(Ending::Calls) => job.generation.transcript,
            _ => Transcript { calls: Vec::new(), ..job.generation.transcript },
        };
        Ok(jobs.into_iter().map(transcript).collect())
    }

    pub fn judge(
        &self,
        prepared: &Prepared,
        transcript: &Transcript,
    ) -> Result<Judgement, Failure> {
        judge(&prepared.selection, transcript, self.0.judges(&prepared.toolset), false)
    }
}
