//! What has been proved, checked and saved: as data, as text, as a page and as metrics.

pub mod chart;
mod html;
mod layout;
mod metrics;
mod standing;

use std::collections::BTreeMap;

use errand_command::Call;
use errand_store::{Lesson, LessonCounts, Store, StoreError};
use errand_text::tr;
use serde::{Deserialize, Serialize};

pub use self::standing::{ModelReport, ProofReport, State, ToolReport, Turn};
use crate::bound::Tally;
use crate::ledger::{PROOF, TOTALS, parse};
use crate::proof::Proof;
use crate::teacher::lessons_to_go;
use crate::totals::{Period, Totals};

const MOST_DISAGREEMENTS: usize = 10;

/// Every set of tools that has had a request which needed proof, the last used first.
#[derive(Debug, Serialize)]
pub struct Report {
    pub sets: Vec<SetReport>,
    /// What the figures do not mean.
    pub note: String,
}

#[derive(Debug, Serialize)]
pub struct SetReport {
    pub set: String,
    /// That of its first proof.
    pub state: State,
    pub requests: u64,
    #[serde(flatten)]
    pub saved: Saved,
    /// The share that had a trusted proposal, whether it was served, audited or only shadowed.
    pub trusted_share: f64,
    /// Of the proposals that were trusted at the time.
    pub audits: Agreement,
    /// The proofs in force: for first messages, and for later turns.
    pub proofs: Vec<ProofReport>,
    pub tools: Vec<ToolReport>,
    pub lessons: usize,
    /// How many more lessons would make teaching worth while, if any are kept.
    pub lessons_until_teaching: Option<usize>,
    /// The latest first.
    pub disagreements: Vec<Disagreement>,
    pub history: Vec<Stretch>,
}

/// Who answered, and what that saved at the mean price of the hosted answers.
#[derive(Debug, Serialize)]
pub struct Saved {
    pub local: u64,
    pub hosted: u64,
    pub local_share: f64,
    pub hosted_calls_saved: u64,
    pub tokens_saved: Option<u64>,
    pub cost_saved: Option<f64>,
}

impl Saved {
    fn new(local: u64, hosted: u64, totals: &Totals) -> Self {
        Self {
            local,
            hosted,
            local_share: local as f64 / (local + hosted).max(1) as f64,
            hosted_calls_saved: local,
            tokens_saved: totals.tokens.times(local).map(|tokens| tokens as u64),
            cost_saved: totals.cost.times(local),
        }
    }
}

/// Some comparisons with the hosted model.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Agreement {
    pub checks: u32,
    pub agreed: u32,
    pub agreement: Option<f64>,
    /// The agreement is at least this, with 95% confidence.
    pub bound: Option<f64>,
}

impl From<Tally> for Agreement {
    fn from(tally: Tally) -> Self {
        let bound = (tally.checks > 0).then(|| (tally.bound() * 1e4).floor() / 1e4);
        Self { checks: tally.checks, agreed: tally.agreed(), agreement: tally.agreement(), bound }
    }
}

/// A lesson for which a local model proposed something else.
#[derive(Debug, Serialize)]
pub struct Disagreement {
    pub lesson: i64,
    pub time: String,
    pub input: String,
    pub hosted: Vec<Call>,
    pub local: Vec<Call>,
    pub model: String,
    pub confidence: f64,
}

impl Disagreement {
    fn of(lesson: Lesson) -> Option<Self> {
        #[derive(Deserialize)]
        struct Proposed {
            model: String,
            confidence: f64,
            commands: Vec<Call>,
        }
        let Proposed { model, confidence, commands } =
            serde_json::from_str(&lesson.proposal?).ok()?;
        Some(Self {
            lesson: lesson.id,
            time: time(lesson.unix_seconds),
            input: lesson.input,
            hosted: serde_json::from_str(&lesson.commands).ok()?,
            local: commands,
            model,
            confidence,
        })
    }
}

/// Some requests in a row.
#[derive(Debug, Serialize)]
pub struct Stretch {
    pub until: String,
    pub requests: u64,
    pub local: u64,
    pub checks: u32,
    pub agreed: u32,
    pub audits: u32,
    pub audits_agreed: u32,
}

impl From<&Period> for Stretch {
    fn from(period: &Period) -> Self {
        Self {
            until: time(period.unix_seconds),
            requests: period.requests,
            local: period.local,
            checks: period.checks.checks,
            agreed: period.checks.agreed(),
            audits: period.audits.checks,
            audits_agreed: period.audits.agreed(),
        }
    }
}

fn time(unix_seconds: i64) -> String {
    jiff::Timestamp::from_second(unix_seconds).unwrap_or_default().to_string()
}

impl SetReport {
    fn new(
        set: &str,
        totals: &Totals,
        all: &BTreeMap<&str, Proof>,
        lessons: Option<&LessonCounts>,
    ) -> Self {
        let (mut proofs, mut tools) = (Vec::new(), Vec::new());
        for (turn, key) in [Turn::First, Turn::Later].into_iter().zip(&totals.latest) {
            let Some(proof) = key.as_deref().and_then(|key| all.get(key)) else { continue };
            proofs.push(ProofReport::new(turn, proof, all.values()));
            tools.extend(ToolReport::all(turn, proof, totals));
        }
        let Period { requests, local, audits, .. } = totals.all();
        Self {
            set: set.to_owned(),
            state: proofs.first().map_or(State::Proving, |proof| proof.state),
            requests,
            saved: Saved::new(local, requests - local, totals),
            trusted_share: (local + u64::from(audits.checks)) as f64 / requests.max(1) as f64,
            audits: audits.into(),
            proofs,
            tools,
            lessons: lessons.map_or(0, |counts| counts.taught + counts.waiting),
            lessons_until_teaching: lessons.map(lessons_to_go),
            disagreements: Vec::new(),
            history: totals.periods.iter().map(Stretch::from).collect(),
        }
    }
}

impl Report {
    /// The counts alone, with no sentence.
    pub fn counts(store: &dyn Store) -> Result<Self, StoreError> {
        let (records, lessons) = (store.proofs()?, store.lesson_counts()?);
        let proofs = records.iter().filter(|(key, _)| key.starts_with(PROOF));
        let proofs = proofs.map(|(key, record)| (key.as_str(), parse(Some(record)))).collect();
        let of_set = |(key, record): &(String, String)| {
            let set = key.strip_prefix(TOTALS)?;
            let lessons = lessons.iter().find(|counts| counts.set == set);
            Some(SetReport::new(set, &parse(Some(record)), &proofs, lessons))
        };
        let note = tr!(
            "Agreeing with the hosted model is not being right: a local answer shares its mistakes.",
            "与托管模型一致并不等于正确：它的错误，本地回答同样会犯。"
        );
        Ok(Self { sets: records.iter().filter_map(of_set).collect(), note })
    }

    /// The report of the sets whose ids start so, with their latest disagreements.
    pub fn read(store: &dyn Store, start: &str) -> Result<Self, StoreError> {
        let mut report = Self::counts(store)?;
        report.sets.retain(|set| set.set.starts_with(start));
        for set in &mut report.sets {
            let latest_first = store.lessons(Some(&set.set))?.into_iter().rev();
            set.disagreements =
                latest_first.filter_map(Disagreement::of).take(MOST_DISAGREEMENTS).collect();
        }
        Ok(report)
    }
}
