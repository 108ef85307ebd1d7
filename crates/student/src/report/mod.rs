//! What teaching achieved and what would improve it.

mod note;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use errand_pipe::{Case, Compare};
use serde::Serialize;

pub use self::note::{Note, Why};
use crate::Dataset;
use crate::example::Intent;
use crate::syllabus::Syllabus;
use crate::validation::{Mark, Trial, is_clear_lead};

/// A tool with fewer cases than this is seldom learnt well.
const FEW_CASES: usize = 8;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// The case lines that were read.
    pub cases: usize,
    /// Those of them whose sentences a model wrote.
    pub model_written: usize,
    /// The sentences that came from `examples` and `phrases`.
    pub from_catalogue: usize,
    pub tools: usize,
    pub steps: usize,
    /// How many of the encoder's layers the student uses.
    pub layers: usize,
    pub private: bool,
    /// The precision that was asked for.
    pub target_precision: f64,
    pub cut: f64,
    /// The share of wrong labels that the cut allows for.
    pub wrong_labels: f64,
    /// Absent when there were too few cases to measure.
    pub set_aside: Option<Figures>,
    pub small_model: Option<SmallModel>,
    pub compared: Option<Comparison>,
    pub weakest_tools: Vec<Score>,
    pub weakest_params: Vec<Score>,
    /// The tools whose requests all fall through, for want of cases or of cases with params.
    pub untaught_tools: Vec<String>,
    pub unlearnable: Vec<Note>,
    pub suspects: Vec<Note>,
    pub advice: Vec<String>,
    #[serde(skip)]
    thin_tools: Vec<String>,
    #[serde(skip)]
    has_no_tool_cases: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figures {
    pub cases: usize,
    /// The share that is right with no cut.
    pub accuracy: f64,
    /// The share of the cases with commands that get the right ones at the cut.
    pub served: f64,
    /// The share of the commands at the cut that are right. Absent if there are none.
    pub precision: Option<f64>,
    /// Where the precision on such cases lies, with 95% confidence.
    pub precision_interval: Option<[f64; 2]>,
}

/// The small model on a sample of the cases set aside, which is how things stood before.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SmallModel {
    pub cases: usize,
    pub accuracy: f64,
    pub cut: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    pub former: Figures,
    pub new: Figures,
    /// The new student loses no more cases than it wins, give or take what another seed would change.
    pub is_no_worse: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Score {
    pub name: String,
    pub right: usize,
    pub cases: usize,
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| (part as f64 / whole as f64 * 1000.0).round() / 1000.0)
}

/// Wilson's score interval, at 95% confidence.
fn interval(right: usize, all: usize) -> Option<[f64; 2]> {
    const Z: f64 = 1.96;
    let (right, count) = (right as f64, all as f64);
    let spread = Z * (right * (count - right) / count + Z * Z / 4.0).sqrt();
    let bound = |spread: f64| (right + Z * Z / 2.0 + spread) / (count + Z * Z);
    (all > 0).then(|| [-spread, spread].map(|spread| (bound(spread) * 1000.0).round() / 1000.0))
}

impl Figures {
    pub fn new<'a>(marks: impl Iterator<Item = (&'a Case, Mark)> + Clone) -> Self {
        let count = |holds: fn(&Case, Mark) -> bool| {
            marks.clone().filter(|(case, mark)| holds(case, *mark)).count()
        };
        let served = count(|_, mark| mark.acts && mark.is_right);
        let cases = count(|_, _| true);
        Self {
            cases,
            accuracy: share(count(|_, mark| mark.is_right), cases).unwrap_or_default(),
            served: share(served, count(|case, _| !case.expect.is_empty())).unwrap_or_default(),
            precision: share(served, count(|_, mark| mark.acts)),
            precision_interval: interval(served, count(|_, mark| mark.acts)),
        }
    }
}

impl Comparison {
    /// Each row has the former student's mark, and then the new one's.
    pub fn new(rows: &[(&Case, Mark, Mark)]) -> Self {
        let lost = rows.iter().filter(|(_, former, new)| former.is_right && !new.is_right).count();
        let won = rows.iter().filter(|(_, former, new)| new.is_right && !former.is_right).count();
        Self {
            former: Figures::new(rows.iter().map(|(case, former, _)| (*case, *former))),
            new: Figures::new(rows.iter().map(|(case, _, new)| (*case, *new))),
            is_no_worse: !is_clear_lead(lost, won),
        }
    }
}

fn weakest(outcomes: Vec<(String, bool)>) -> Vec<Score> {
    let mut scores = BTreeMap::new();
    for (name, is_right) in outcomes {
        let score = scores.entry(name.clone()).or_insert(Score { name, right: 0, cases: 0 });
        score.cases += 1;
        score.right += usize::from(is_right);
    }
    let mut scores: Vec<Score> =
        scores.into_values().filter(|score| score.right < score.cases).collect();
    scores.sort_by_key(|score| std::cmp::Reverse(score.cases - score.right));
    scores
}

impl Report {
    pub(crate) fn new(
        dataset: &Dataset,
        syllabus: &Syllabus,
        steps: usize,
        target_precision: f64,
    ) -> Self {
        let Dataset { catalogue, cases, examples, .. } = dataset;
        let writable = syllabus.tools.iter().enumerate().filter(|(_, tool)| tool.is_writable);
        let taught: BTreeSet<&str> = writable.clone().map(|(_, tool)| tool.name.as_str()).collect();
        let is_thin = |tool: usize| {
            examples.iter().filter(|example| example.tool() == Some(tool)).count() < FEW_CASES
        };
        let thin = writable.filter(|(tool, _)| is_thin(*tool));
        let all = catalogue.tools().iter().map(|tool| tool.name.clone());
        Self {
            cases: cases.len(),
            model_written: cases.iter().filter(|placed| placed.case.is_model_written).count(),
            from_catalogue: examples.iter().filter(|example| example.case.is_none()).count(),
            tools: taught.len(),
            steps,
            target_precision,
            untaught_tools: all.filter(|name| !taught.contains(name.as_str())).collect(),
            thin_tools: thin.map(|(_, tool)| tool.name.clone()).collect(),
            has_no_tool_cases: examples.iter().any(|one| matches!(one.intent, Intent::Nothing)),
            ..Self::default()
        }
    }

    pub(crate) fn is_mostly_model_written(&self) -> bool {
        2 * self.model_written > self.cases
    }

    /// A param is judged only where the tool was right.
    pub(crate) fn find_weakest(&mut self, trials: &[Trial]) {
        let mut tools = Vec::new();
        let mut params = Vec::new();
        for trial in trials {
            let methods = trial.case.expect.iter().map(|expected| expected.method.clone());
            tools.extend(methods.map(|method| (method, trial.is_right())));
            let ([expected], [call]) = (&trial.case.expect[..], &trial.calls[..]) else { continue };
            let Some(labelled) =
                expected.params.as_ref().filter(|_| expected.method == call.method)
            else {
                continue;
            };
            let given = call.params.as_object().into_iter().flat_map(|given| given.keys());
            let wanted = labelled.keys().filter(|name| !expected.optional.contains(name));
            for name in wanted.chain(given).collect::<BTreeSet<_>>() {
                let mut values =
                    labelled.get(name).and_then(|values| values.as_array()).into_iter().flatten();
                let is_right =
                    values.any(|value| Compare::Loosely.is_same(value, &call.params[name]));
                params.push((format!("{}.{name}", call.method), is_right));
            }
        }
        self.weakest_tools = weakest(tools);
        self.weakest_params = weakest(params);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        assert_eq!(interval(95, 100), Some([0.888, 0.978]));
        assert_eq!(interval(20, 20), Some([0.839, 1.0]));
        assert_eq!(interval(0, 0), None);
    }
}
