//! How a proof, each of its models and each of its tools stand, and what they wait for.

use std::collections::{BTreeMap, BTreeSet};

use errand_text::tr;
use serde::Serialize;

use super::{Agreement, Saved};
use crate::bound::Tally;
use crate::proof::{Proof, Subject};
use crate::proposal::Effect;
use crate::record::{CUTS, DANGEROUS_PRECISION, Record, ToolRecord};
use crate::totals::Totals;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It is answered locally.
    Trusted,
    /// Its checks are too few, so far.
    Proving,
    /// Its checks are too bad.
    Disagrees,
    /// It was proved for other tools, another hosted model or another system prompt.
    Suspended,
    /// Its audits went bad, and it has not been proved since.
    Withdrawn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    First,
    Later,
}

#[derive(Debug, Serialize)]
pub struct ProofReport {
    pub turn: Turn,
    pub state: State,
    pub hosted_model: String,
    /// What must be proved.
    pub precision: f64,
    /// The share of trusted proposals that go to the hosted model now.
    pub audit_share: Option<f64>,
    pub withdrawals: u32,
    pub waiting_for: Option<String>,
    /// The one that serves, or is nearest to it, is first.
    pub models: Vec<ModelReport>,
}

#[derive(Debug, Serialize)]
pub struct ModelReport {
    pub model: String,
    pub state: State,
    /// The confidence from which it is proved, or else is being tested.
    pub cut: f64,
    #[serde(flatten)]
    pub checks: Agreement,
    /// The share of requests whose proposals reach that cut.
    pub coverage: f64,
}

#[derive(Debug, Serialize)]
pub struct ToolReport {
    pub tool: String,
    pub turn: Turn,
    pub effect: Option<Effect>,
    pub state: State,
    #[serde(flatten)]
    pub checks: Agreement,
    #[serde(flatten)]
    pub saved: Saved,
    /// The lowest and the highest amount that is served, by param.
    pub amounts: BTreeMap<String, [f64; 2]>,
    pub waiting_for: Option<String>,
}

/// The cut at which a model is judged now.
fn cut_of(record: &Record) -> usize {
    record.proven.or(record.first_cut).unwrap_or(CUTS.len() - 1)
}

/// The proof's present models: the one that serves, and then the nearest to a proof.
fn ranked(proof: &Proof) -> Vec<(&String, &Record)> {
    let champion = proof.champion(&proof.present).map(|(model, _)| model);
    let mut all =
        Vec::from_iter(proof.models.iter().filter(|(model, _)| proof.present.contains(model)));
    all.sort_by_cached_key(|(model, record)| {
        let bound = (record.pool[cut_of(record)].bound() * 1e6) as u32;
        std::cmp::Reverse((champion == Some(model.as_str()), bound))
    });
    all
}

fn more_checks(count: u32) -> String {
    match count {
        1 => tr!("one more check", "还需 1 次核对"),
        _ => tr!("about {count} more checks", "大约还需 {count} 次核对"),
    }
}

/// What differs between a proof and the most like it that is trusted.
fn change_since<'a>(own: &Subject, all: impl Iterator<Item = &'a Proof>) -> Option<String> {
    let is_sibling = |other: &&Proof| {
        (&other.subject.set, other.subject.is_later_turn) == (&own.set, own.is_later_turn)
            && other.champion(&other.present).is_some()
    };
    let changes = |Proof { subject: other, .. }: &Proof| {
        let all = [
            (other.tools != own.tools).then(|| tr!("the tools", "工具")),
            (other.hosted != own.hosted).then(|| tr!("the hosted model", "托管模型")),
            (other.prompt != own.prompt).then(|| tr!("the system prompt", "系统提示词")),
            (other.precision != own.precision).then(|| tr!("the precision", "精确率要求")),
        ];
        Vec::from_iter(all.into_iter().flatten())
    };
    Some(all.filter(is_sibling).map(changes).min_by_key(Vec::len)?.join(&tr!(" and ", "和")))
}

impl ProofReport {
    pub(super) fn new<'a>(turn: Turn, proof: &Proof, all: impl Iterator<Item = &'a Proof>) -> Self {
        let precision = proof.subject.precision;
        let models = ranked(proof);
        let is_trusted = proof.champion(&proof.present).is_some();
        let is_hopeless = |record: &Record| record.is_hopeless(0.0, precision);
        let nearest = models.first().map(|(_, record)| *record).filter(|one| !is_hopeless(one));
        let to_go = nearest.and_then(|record| record.pool[cut_of(record)].checks_to_go(precision));
        let need = to_go.map(more_checks).unwrap_or_else(|| {
            tr!(
                "a local model that agrees more often: teach one, as `serve --keep-lessons` does by itself",
                "更常与之一致的本地模型：请训练一个，`serve --keep-lessons` 会自动训练"
            )
        });
        let (state, waiting_for) = match change_since(&proof.subject, all) {
            _ if is_trusted => (State::Trusted, None),
            _ if proof.withdrawals > 0 => (State::Withdrawn, Some(need)),
            Some(change) => {
                let words = tr!("{need}, after a change in {change}", "{need}（{change}已改变）");
                (State::Suspended, Some(words))
            }
            None => (State::Proving, Some(need)),
        };
        let of_model = |(model, record): (&String, &Record)| ModelReport {
            model: model.clone(),
            state: match record.proven {
                Some(_) => State::Trusted,
                None if is_hopeless(record) => State::Disagrees,
                None => State::Proving,
            },
            cut: CUTS[cut_of(record)],
            checks: record.pool[cut_of(record)].into(),
            coverage: record.share_at(cut_of(record)),
        };
        Self {
            turn,
            state,
            hosted_model: proof.subject.hosted.clone(),
            precision,
            audit_share: is_trusted.then(|| proof.sample_share(&proof.present)),
            withdrawals: proof.withdrawals,
            waiting_for,
            models: models.into_iter().map(of_model).collect(),
        }
    }
}

/// A tool's state, what it waits for, and the checks that this rests on.
fn stand(own: &ToolRecord, record: &Record, precision: f64) -> (State, Option<String>, Tally) {
    let cut = own.cut(own.effect, cut_of(record), precision);
    let tally = own.checks[cut.unwrap_or(cut_of(record))];
    let needed = match own.effect {
        Effect::Dangerous => tally.checks_to_go(precision.max(DANGEROUS_PRECISION)),
        _ if tally.misses >= 2 && own.is_bad(cut_of(record), precision) && !own.was_withdrawn => {
            None
        }
        _ => own.checks_needed().checked_sub(tally.checks).filter(|count| *count > 0),
    };
    let better = || tr!("better agreement", "更高的一致率");
    let (state, waiting_for) = match (cut, needed) {
        (Some(_), _) if record.proven.is_some() => (State::Trusted, None),
        (Some(_), _) => (State::Proving, Some(tr!("the model's proof", "模型整体通过验证"))),
        _ if own.was_withdrawn => (State::Withdrawn, Some(needed.map_or_else(better, more_checks))),
        (None, Some(count)) => (State::Proving, Some(more_checks(count))),
        (None, None) => (State::Disagrees, Some(better())),
    };
    (state, waiting_for, tally)
}

impl ToolReport {
    /// The tools that were proposed or called, the most used first.
    pub(super) fn all(turn: Turn, proof: &Proof, totals: &Totals) -> Vec<Self> {
        let record = ranked(proof).first().map(|(_, record)| *record);
        let answers = &totals.tools[usize::from(turn == Turn::Later)];
        let proposed = record.iter().flat_map(|record| record.tools.keys());
        let names: BTreeSet<&String> = answers.keys().chain(proposed).collect();
        let of_tool = |tool: &String| {
            let own = record.and_then(|record| Some((record.tools.get(tool)?, record)));
            let unseen =
                || (State::Proving, Some(tr!("a proposal", "本地模型提出命令")), Tally::default());
            let (state, waiting_for, tally) = own
                .map_or_else(unseen, |(own, record)| stand(own, record, proof.subject.precision));
            let answers = answers.get(tool).copied().unwrap_or_default();
            Self {
                tool: tool.clone(),
                turn,
                effect: own.map(|(own, _)| own.effect),
                state,
                checks: tally.into(),
                saved: Saved::new(answers.local, answers.hosted, totals),
                amounts: proof.amounts.ranges(tool),
                waiting_for,
            }
        };
        let mut tools: Vec<Self> = names.into_iter().map(of_tool).collect();
        tools.sort_by_key(|tool| std::cmp::Reverse(tool.saved.local + tool.saved.hosted));
        tools
    }
}
