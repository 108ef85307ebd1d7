//! Scoring decisions against cases.

mod params;

use std::collections::BTreeMap;

use errand_command::{Call, Command, Decision, Request, Status, Tier};
pub use errand_pipe::{Case, Compare};
pub use params::ParamFigures;
use serde::Serialize;

use crate::caller::Caller;
use crate::router::Router;

/// The cuts that the table always shows.
const CUTS: [f64; 8] = [0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];

/// A case, and what the router made of it.
#[derive(Debug)]
pub struct Scored {
    pub case: Case,
    pub decision: Decision,
    pub is_right: bool,
    /// The confidence of the local model's commands, whether or not they stood, and whether they were right.
    local: Option<(f64, bool)>,
    /// Each `tool.param` of the commands whose tool was right, and whether it was too.
    params: Vec<(String, bool)>,
}

impl Router {
    /// Decides a case, and scores both the decision and the local model's part in it.
    pub fn score(&self, case: Case, caller: &Caller, compare: Compare) -> Scored {
        // A replay measures the local models as they are, so it neither needs proof nor adds to it.
        let mut routing = self.try_cheap_tiers(Request::clone(&case.request), caller);
        self.find_student(&mut routing);
        self.descend(&mut routing, Tier::Remote);
        let (local, tools) = (routing.local_commands.as_ref(), routing.tools());
        // A case may give the bound params, or leave them out.
        let is_met_by = |calls: &[Call]| {
            let mut unbound = calls.to_vec();
            unbound.iter_mut().for_each(|call| tools.hide_bound(call));
            case.is_met_by_calls(calls, compare) || case.is_met_by_calls(&unbound, compare)
        };
        let calls = |commands: &[Command]| Vec::from_iter(commands.iter().map(Command::to_call));
        let local = local.map(|(commands, chance)| (*chance, is_met_by(&calls(commands))));
        let decision = self.finish(routing).1;
        let is_right = decision.status != Status::Error && is_met_by(decision.calls());
        let params = params::score(&case, decision.calls(), &tools, compare);
        Scored { is_right, case, decision, local, params }
    }
}

/// How one part of the cases went.
#[derive(Debug, Serialize)]
pub struct Figures {
    pub cases: usize,
    /// Of all cases.
    pub share: f64,
    pub right: usize,
    pub accuracy: f64,
    pub median_ms: u64,
}

/// What the local model would serve at one cut.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Cut {
    pub cut: f64,
    /// The cases whose local commands would stand.
    pub served: usize,
    /// Of all cases.
    pub local_share: f64,
    /// How many of those served are right. It is absent if none is served.
    pub precision: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub cases: usize,
    pub right: usize,
    pub accuracy: f64,
    /// Cases that got commands, and the wrong ones.
    pub wrong_actions: usize,
    pub errors: usize,
    pub groups: BTreeMap<String, Figures>,
    pub tiers: BTreeMap<Tier, Figures>,
    /// By `tool.param`, over the commands whose tool was right.
    pub params: BTreeMap<String, ParamFigures>,
    /// Empty if the local model gave no command.
    pub cuts: Vec<Cut>,
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn figures_by<K: Ord>(all: &[Scored], key: impl Fn(&Scored) -> Option<K>) -> BTreeMap<K, Figures> {
    let mut parts: BTreeMap<K, Vec<&Scored>> = BTreeMap::new();
    all.iter()
        .filter_map(|one| Some((key(one)?, one)))
        .for_each(|(key, one)| parts.entry(key).or_default().push(one));
    let figures = |part: Vec<&Scored>| {
        let (cases, right) = (part.len(), part.iter().filter(|one| one.is_right).count());
        let mut times: Vec<u64> =
            part.iter().map(|one| one.decision.usage.unwrap_or_default().ms).collect();
        times.sort_unstable();
        let (share, accuracy) = (ratio(cases, all.len()), ratio(right, cases));
        Figures { cases, share, right, accuracy, median_ms: times[cases / 2] }
    };
    parts.into_iter().map(|(key, part)| (key, figures(part))).collect()
}

fn at_cut(all: &[Scored], cut: f64) -> Cut {
    let standing =
        || all.iter().filter_map(|one| one.local).filter(|(confidence, _)| *confidence >= cut);
    let (served, right) =
        (standing().count(), standing().filter(|(_, is_right)| *is_right).count());
    let precision = (served > 0).then(|| ratio(right, served));
    Cut { cut, served, local_share: ratio(served, all.len()), precision }
}

/// The cut that serves the most cases rightly at this precision or better, if any reaches it.
pub fn fit_cut(all: &[Scored], precision: f64) -> Option<Cut> {
    // Only a right command's confidence is worth trying: any lower cut adds nothing but a wrong one.
    let right = all.iter().filter_map(|one| one.local).filter(|(_, is_right)| *is_right);
    let cuts = right.map(|(cut, _)| at_cut(all, cut));
    cuts.filter(|cut| cut.precision >= Some(precision)).max_by_key(|cut| cut.served)
}

impl Report {
    /// `cut` is the one in force, which the table includes.
    pub fn new(all: &[Scored], cut: f64) -> Self {
        let count = |test: &dyn Fn(&Scored) -> bool| all.iter().filter(|one| test(one)).count();
        let mut cuts = [&CUTS[..], &[cut]].concat();
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        cuts.retain(|_| all.iter().any(|one| one.local.is_some()));
        let right = count(&|one| one.is_right);
        Self {
            cases: all.len(),
            right,
            accuracy: ratio(right, all.len()),
            wrong_actions: count(&|one| !one.is_right && !one.decision.calls().is_empty()),
            errors: count(&|one| one.decision.status == Status::Error),
            groups: figures_by(all, |one| one.case.group.clone()),
            tiers: figures_by(all, |one| one.decision.tier),
            params: params::figures(all.iter().flat_map(|one| &one.params)),
            cuts: cuts.into_iter().map(|cut| at_cut(all, cut)).collect(),
        }
    }
}
