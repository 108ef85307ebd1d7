//! The report in words, and its advice.

use std::fmt::{self, Display};

use errand_text::tr;

use super::{Comparison, FEW_CASES, Figures, Note, Report, Score, SmallModel};
use crate::Student;

/// How many of each list a person is shown.
const SHOWN: usize = 5;

fn names(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    let more = if names.len() > SHOWN { ", …" } else { "" };
    names[..names.len().min(SHOWN)].join(", ") + more
}

impl Report {
    pub(crate) fn conclude(&mut self, student: &Student) {
        self.cut = student.cut;
        self.layers = student.layers;
        self.private = student.private;
        let untaught = names(&self.untaught_tools);
        let thin = names(&self.thin_tools);
        let weak = names(self.weakest_tools.iter().take(3).map(|score| &score.name));
        if self.set_aside.is_none() {
            self.advice.push(tr!(
                "Give 100 cases or more, as people really say them, so that the student can be measured and its cut fitted.",
                "请提供至少 100 条贴近真实说法的用例，以便评估学生模型并拟合阈值。"
            ));
        }
        if self.is_mostly_model_written() {
            self.advice.push(tr!(
                "Add sentences that people said: label them with --label, or gather them with --keep-lessons.",
                "请添加真人说过的句子：可用 --label 标注，或用 --keep-lessons 积累。"
            ));
        }
        if !untaught.is_empty() {
            self.advice.push(tr!(
                "Add cases with params for {untaught}; until then their requests fall through.",
                "请为 {untaught} 添加带参数的用例；在此之前它们的请求会交给下一层。"
            ));
        }
        if !thin.is_empty() {
            self.advice.push(tr!(
                "Add cases for {thin}: each has fewer than {FEW_CASES}.",
                "请为 {thin} 添加用例：每个都不足 {FEW_CASES} 条。"
            ));
        }
        if !weak.is_empty() {
            self.advice.push(tr!(
                "Add varied cases for {weak}, where most was missed.",
                "请为出错最多的 {weak} 添加多样的用例。"
            ));
        }
        if !self.has_no_tool_cases {
            self.advice.push(tr!(
                "Add requests that come near your tools and that none serves, with `\"expect\": []`: about one case in ten.",
                "请添加与工具相近但没有工具能处理的请求（`\"expect\": []`），约占十分之一。"
            ));
        }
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
        let score = |Score { name, right, cases }: &Score| {
            tr!("{name}: {right} of {cases} right", "{name}：{cases} 条中答对 {right} 条")
        };
        let scores = |scores: &[Score]| scores.iter().map(score).collect::<Vec<_>>();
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
                let rest =
                    tr!("and {more} more, which --json lists", "另有 {more} 条，可用 --json 查看");
                write!(formatter, "\n  {rest}")?;
            }
        }
        Ok(())
    }
}
