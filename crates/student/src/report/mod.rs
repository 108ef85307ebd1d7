//! What teaching achieved and what would improve it, as data and in words.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use errand_pipe::{Case, Compare, PlacedCase};
use errand_text::{excerpt, tr, visible_line};
use serde::Serialize;

use crate::example::Meaning;
use crate::syllabus::Syllabus;
use crate::validation::{Mark, Trial, is_clear_lead};
use crate::{Dataset, Student};

/// How many of each list a person is shown.
const SHOWN: usize = 5;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    History,
    Invalid,
    TooLong,
    Unstated,
    Refused,
    Overruled,
    Disputed,
    Resisted,
}

/// Something about one case.
#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub place: String,
    pub input: String,
    pub why: Why,
    pub message: String,
}

impl Note {
    pub fn new(placed: &PlacedCase, why: Why, detail: impl Display) -> Self {
        let message = match why {
            Why::History => tr!(
                "it has earlier turns, which a student does not read",
                "它带有之前的对话，而学生模型不读取这些"
            ),
            Why::Invalid => detail.to_string(),
            Why::TooLong => {
                tr!("it is longer than a student reads", "它超出了学生模型能读取的长度")
            }
            Why::Unstated => {
                tr!("the sentence does not state its `{detail}`", "句子没有说出它的 `{detail}`")
            }
            Why::Refused => tr!("the review declines it ({detail})", "它通不过审查（{detail}）"),
            Why::Overruled => tr!(
                "{detail} labels the same sentence otherwise, and counts",
                "{detail} 对同一句话的标注不同，以后者为准"
            ),
            Why::Disputed => tr!("the student is sure of {detail}", "学生模型确信应为 {detail}"),
            Why::Resisted => {
                tr!("its tool is not that of the cases most like it", "它的工具与最相似的用例不同")
            }
        };
        Self {
            place: placed.place.clone(),
            input: excerpt(&placed.case.request.input, 200),
            why,
            message,
        }
    }
}

impl Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&visible_line(&format!(
            "{}: \"{}\": {}",
            self.place,
            excerpt(&self.input, 60),
            self.message
        )))
    }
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

fn names(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    let more = if names.len() > SHOWN { ", …" } else { "" };
    names[..names.len().min(SHOWN)].join(", ") + more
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
        let all = catalogue.tools().iter().map(|tool| tool.name.clone());
        Self {
            cases: cases.len(),
            model_written: cases.iter().filter(|placed| placed.case.is_model_written).count(),
            from_catalogue: examples.iter().filter(|example| example.case.is_none()).count(),
            tools: taught.len(),
            steps,
            target_precision,
            untaught_tools: all.filter(|name| !taught.contains(name.as_str())).collect(),
            thin_tools: writable
                .filter(|(tool, _)| is_thin(*tool))
                .map(|(_, tool)| tool.name.clone())
                .collect(),
            has_no_tool_cases: examples
                .iter()
                .any(|example| matches!(example.meaning, Meaning::Nothing)),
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
            tools.extend(
                trial
                    .case
                    .expect
                    .iter()
                    .map(|expected| (expected.method.clone(), trial.is_right())),
            );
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

    pub(crate) fn conclude(&mut self, student: &Student) {
        self.cut = student.cut;
        self.layers = student.layers;
        self.private = student.private;
        let untaught = names(&self.untaught_tools);
        let thin = names(&self.thin_tools);
        let weak = names(self.weakest_tools.iter().take(3).map(|score| &score.name));
        let advice = [
            (
                self.set_aside.is_none(),
                tr!(
                    "Give 100 cases or more, as people really say them, so that the student can be measured and its cut fitted.",
                    "请提供至少 100 条贴近真实说法的用例，以便评估学生模型并拟合阈值。"
                ),
            ),
            (
                self.is_mostly_model_written(),
                tr!(
                    "Add sentences that people said: label them with --label, or gather them with --keep-lessons.",
                    "请添加真人说过的句子：可用 --label 标注，或用 --keep-lessons 积累。"
                ),
            ),
            (
                !untaught.is_empty(),
                tr!(
                    "Add cases with params for {untaught}; until then their requests fall through.",
                    "请为 {untaught} 添加带参数的用例；在此之前它们的请求会交给下一层。"
                ),
            ),
            (
                !thin.is_empty(),
                tr!(
                    "Add cases for {thin}: each has fewer than {FEW_CASES}.",
                    "请为 {thin} 添加用例：每个都不足 {FEW_CASES} 条。"
                ),
            ),
            (
                !weak.is_empty(),
                tr!(
                    "Add varied cases for {weak}, where most was missed.",
                    "请为出错最多的 {weak} 添加多样的用例。"
                ),
            ),
            (
                !self.has_no_tool_cases,
                tr!(
                    "Add requests that come near your tools and that none serves, with `\"expect\": []`: about one case in ten.",
                    "请添加与工具相近但没有工具能处理的请求（`\"expect\": []`），约占十分之一。"
                ),
            ),
        ];
        self.advice =
            advice.into_iter().filter(|(holds, _)| *holds).map(|(_, advice)| advice).collect();
    }

    fn headline(&self) -> Vec<String> {
        let Self { cases, from_catalogue, tools, cut, .. } = self;
        let percent = |share: f64| format!("{:.0}%", 100.0 * share);
        let mut lines = vec![tr!(
            "Taught {tools} tools from {cases} cases, and {from_catalogue} sentences from the catalogue.",
            "已用 {cases} 条用例和目录中的 {from_catalogue} 个句子训练了 {tools} 个工具。"
        )];
        if self.is_mostly_model_written() {
            let written = self.model_written;
            lines.push(tr!(
                "A model wrote {written} of the cases. People's sentences are harder, so expect lower figures from them. The cut is higher for that reason.",
                "其中 {written} 条用例由模型编写。真人的句子更难，实际指标会更低，因此阈值已相应提高。"
            ));
        }
        let Some(Figures { cases, accuracy, served, precision, precision_interval }) =
            self.set_aside
        else {
            lines.push(tr!(
                "There are too few cases to measure it, so it answers only at a confidence of {cut} or more.",
                "用例太少，无法评估，因此它只在置信度不低于 {cut} 时作答。"
            ));
            return lines;
        };
        let [accuracy, served] = [accuracy, served].map(percent);
        let precision =
            precision.zip(precision_interval).map_or("-".to_owned(), |(precision, [low, high])| {
                let [precision, low, high] = [precision, low, high].map(percent);
                tr!(
                    "{precision} (95% interval: {low} to {high})",
                    "{precision}（95% 置信区间：{low} 至 {high}）"
                )
            });
        if let Some(SmallModel { cases, accuracy, cut }) = self.small_model {
            let accuracy = percent(accuracy);
            lines.push(tr!(
                "Before: the small model gets {accuracy} of {cases} cases set aside right. Its cut is now {cut}.",
                "训练前：小模型在 {cases} 条留出用例上的准确率为 {accuracy}。它的阈值现为 {cut}。"
            ));
        }
        lines.push(tr!(
            "After: the student gets {accuracy} of {cases} cases set aside right. At its cut of {cut} it serves {served}, with a precision of {precision}.",
            "训练后：学生模型在 {cases} 条留出用例上的准确率为 {accuracy}。在阈值 {cut} 下它处理 {served} 的请求，精确率为 {precision}。"
        ));
        if self.wrong_labels >= 0.005 {
            let wrong = percent(self.wrong_labels);
            lines.push(tr!(
                "The cut allows for {wrong} of wrong labels.",
                "该阈值已考虑 {wrong} 的错误标注。"
            ));
        }
        if let Some(Comparison { former, new, .. }) = self.compared {
            let [before, after] = [former.accuracy, new.accuracy].map(percent);
            let cases = new.cases;
            lines.push(tr!(
                "On {cases} of them the former student gets {before} right, and this one {after}.",
                "在其中 {cases} 条上，原学生模型的准确率为 {before}，新的为 {after}。"
            ));
        }
        lines
    }
}

impl Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scores = |scores: &[Score]| -> Vec<String> {
            scores
                .iter()
                .map(|Score { name, right, cases }| {
                    tr!("{name}: {right} of {cases} right", "{name}：{cases} 条中答对 {right} 条")
                })
                .collect()
        };
        let notes = |notes: &[Note]| notes.iter().map(Note::to_string).collect();
        let sections = [
            (tr!("Weakest tools", "最薄弱的工具"), scores(&self.weakest_tools)),
            (tr!("Weakest params", "最薄弱的参数"), scores(&self.weakest_params)),
            (tr!("Cases that it could not learn", "无法学习的用例"), notes(&self.unlearnable)),
            (tr!("Cases that may be mislabelled", "可能标注有误的用例"), notes(&self.suspects)),
            (tr!("What to add", "建议补充"), self.advice.clone()),
        ];
        formatter.write_str(&self.headline().join("\n"))?;
        for (title, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            write!(formatter, "\n\n{title}")?;
            lines.iter().take(SHOWN).try_for_each(|line| write!(formatter, "\n  {line}"))?;
            if let more @ 1.. = lines.len().saturating_sub(SHOWN) {
                write!(
                    formatter,
                    "\n  {}",
                    tr!("and {more} more, which --json lists", "另有 {more} 条，可用 --json 查看")
                )?;
            }
        }
        Ok(())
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
