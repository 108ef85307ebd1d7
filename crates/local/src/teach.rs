//! `agent-local teach`.

use std::io::{IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use errand_command::{Catalogue, Request};
use errand_config::Config;
use errand_engine::{Error, Library};
use errand_pipe::{Catalogues, Compare, Fatal, Output, PlacedCase, probability};
use errand_student::{Dataset, Settings, SmallModel, Stage, Student, Trained, refit_cut};
use errand_text::tr;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use crate::cli::fatal;
use crate::{Model, models, taught};

/// How many cases that cannot be learnt are named before training. The report has them all.
const MOST_WARNINGS: usize = 5;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[arg(value_name = "CASES.jsonl", help = tr!(
        "Files of case lines, or - for stdin; the tools' `examples` and `phrases` are learnt too",
        "用例文件，- 表示 stdin；工具的 `examples` 和 `phrases` 也会被学习"
    ))]
    cases: Vec<PathBuf>,
    #[arg(long, value_name = "STUDENT", help = tr!("The file to write", "要写入的文件"))]
    out: PathBuf,
    #[arg(long, value_name = "P", default_value = "0.95", value_parser = probability, help = tr!(
        "The share of the student's commands that must be right",
        "学生模型给出的命令中应当正确的比例"
    ))]
    precision: f64,
    #[arg(long, value_name = "P", value_parser = probability, help = tr!(
        "The share of the labels that are wrong [default: estimated from the cases]",
        "错误标注所占的比例 [默认：根据用例估计]"
    ))]
    wrong_labels: Option<f64>,
    #[arg(long, value_name = "STUDENT", help = tr!(
        "Also score this student on the cases set aside",
        "同时在留出用例上评估这个学生模型"
    ))]
    compare: Option<PathBuf>,
    #[arg(long, help = tr!(
        "Mark the student, its decisions and the students that replace it as private",
        "将学生模型、其决策以及之后取代它的学生模型标记为私密"
    ))]
    private: bool,
    #[arg(long, conflicts_with = "private", help = tr!(
        "Drop the mark of an earlier --private",
        "去掉之前 --private 留下的标记"
    ))]
    no_private: bool,
    #[arg(long, value_name = "N", default_value = "0", help = tr!(
        "The same seed and cases give the same student",
        "相同的种子和用例会得到相同的学生模型"
    ))]
    seed: u64,
    #[arg(long, value_name = "N", help = tr!(
        "How long to train [default: by the number of cases]",
        "训练的步数 [默认：由用例数量决定]"
    ))]
    steps: Option<NonZeroUsize>,
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=12), help = tr!(
        "How many of the encoder's 12 layers to use [default: 6, or all if the cases need them]",
        "使用编码器 12 层中的多少层 [默认：6；用例需要时为全部]"
    ))]
    layers: Option<u8>,
    #[arg(long, value_name = "N", default_value = "40", help = tr!(
        "The most cases on which the small model is scored and its cut refitted; 0 leaves it out",
        "用于评估小模型并重新拟合其阈值的最多用例数；0 表示跳过"
    ))]
    small_model_cases: usize,
    #[arg(long, help = tr!(
        "Write progress as event lines before the report",
        "在报告之前以事件行输出进度"
    ))]
    events: bool,
    /// The process id of `agent-route teach`, with which this one ends. A case's `id` is then its
    /// place, and the JSON report has its words as `text`.
    #[arg(long, hide = true)]
    parent: Option<u32>,
}

fn read_cases(path: &Path) -> Result<Vec<PlacedCase>, Fatal> {
    let name = path.display();
    errand_pipe::read_cases(path).map_err(|why| Fatal::usage(tr!("{name}: {why}", "{name}：{why}")))
}

fn unwritable(path: &Path, why: impl std::fmt::Display) -> String {
    let name = path.display();
    tr!("cannot write the student {name}: {why}", "无法写入学生模型 {name}：{why}")
}

/// Finds out before the minutes of training, and keeps a slip from replacing a file of cases.
fn check_out(path: &Path) -> Result<(), Fatal> {
    if path.metadata().is_ok_and(|about| about.len() > 0 || !about.is_file())
        && !Student::is_at(path)
    {
        let why =
            tr!("something else has that name; choose another", "该名称已被其他文件占用；请换一个");
        return Err(Fatal::usage(unwritable(path, why)));
    }
    let folder = std::path::absolute(path).map(|path| path.with_file_name(""));
    folder
        .and_then(tempfile::tempfile_in)
        .map_err(|error| Fatal::usage(unwritable(path, error)))?;
    Ok(())
}

/// Event lines if they were asked for, a bar on a terminal, and otherwise a line for each tenth.
struct Progress<'a> {
    events: Option<&'a Output>,
    bar: ProgressBar,
}

impl<'a> Progress<'a> {
    fn new(events: Option<&'a Output>) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        Self { events, bar: ProgressBar::no_length().with_style(style) }
    }

    fn show(&self, stage: Stage, done: usize, total: usize) {
        let begins_a_part = |parts: usize| done * parts / total > (done - 1) * parts / total;
        if let Some(output) = self.events {
            let event = json!({"event": "progress", "stage": stage, "done": done, "total": total});
            begins_a_part(100).then(|| output.json(&event));
        } else if std::io::stderr().is_terminal() {
            if done == 1 {
                self.bar.reset();
                self.bar.set_length(total as u64);
                self.bar.set_message(stage.to_string());
            }
            self.bar.set_position(done as u64);
            if done == total {
                self.bar.finish_and_clear();
            }
        } else if begins_a_part(10) {
            writeln!(std::io::stderr(), "{stage} {}%", done * 100 / total).ok();
        }
    }
}

/// Ends this process when its parent has ended, by whatever signal.
fn end_with(parent: u32) {
    std::thread::spawn(move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(Duration::from_millis(100));
        }
        std::process::exit(1);
    });
}

/// Half of the sample is any cases, which shows how things stood before. The rest are those that
/// get past the student, which are what the cut will meet.
fn try_small_model(
    trained: &Trained,
    config: &Config,
    catalogue: &Arc<Catalogue>,
    most: usize,
    progress: &Progress,
) -> Result<SmallModel, Error> {
    let Trained { set_aside, report, .. } = trained;
    let passed =
        set_aside.iter().skip(most.div_ceil(2)).filter(|(_, falls_through)| *falls_through).count();
    let (any, rest) = set_aside.split_at((most - passed.min(most / 2)).min(set_aside.len()));
    let rest = rest.iter().filter(|(_, falls_through)| *falls_through);
    let sample: Vec<_> = any.iter().chain(rest).take(most).collect();
    let mut model = Model::load(config)?;
    let mut right = 0;
    let mut trials = Vec::new();
    for (index, (case, falls_through)) in sample.iter().enumerate() {
        let mut request = Request::clone(&case.request);
        request.commands_only = true;
        request.deadline = None;
        let decision = model.decide(&request, Arc::clone(catalogue));
        let is_right = case.is_met_by(&decision, Compare::Loosely);
        right += usize::from(is_right && index < any.len());
        let confidence = decision.confidence.filter(|_| !decision.calls().is_empty());
        trials.extend(confidence.map(|confidence| (confidence, is_right, *falls_through)));
        progress.show(Stage::SmallModel, index + 1, sample.len());
    }
    let cut = refit_cut(&trials, report.target_precision, report.wrong_labels);
    Ok(SmallModel { cases: any.len(), accuracy: right as f64 / any.len() as f64, cut })
}

pub fn run(
    arguments: Arguments,
    config: &Config,
    library: &Library,
    output: &Output,
) -> Result<(), Fatal> {
    arguments.parent.into_iter().for_each(end_with);
    let catalogue = Arc::new(Catalogues::load(&config.settings)?.configured().clone());
    let mut cases = Vec::new();
    for path in &arguments.cases {
        cases.extend(read_cases(path)?);
    }
    for placed in cases.iter_mut().filter(|_| arguments.parent.is_some()) {
        placed.place = placed.case.request.id.as_ref().map(ToString::to_string).unwrap_or_default();
    }
    let dataset =
        Dataset::new(Arc::clone(&catalogue), &cases, arguments.seed).map_err(Fatal::usage)?;
    check_out(&arguments.out)?;
    let former =
        arguments.compare.as_deref().map(taught::open).transpose().map_err(Fatal::usage)?;
    let replaces_private = match arguments.parent {
        Some(_) => former.as_ref().is_some_and(|former| former.private),
        None => Student::open(&arguments.out).is_ok_and(|replaced| replaced.private),
    };
    let settings = Settings {
        encoder: models::pinned_encoder(),
        precision: arguments.precision,
        steps: arguments.steps.map(NonZeroUsize::get),
        layers: arguments.layers.map(usize::from),
        wrong_labels: arguments.wrong_labels,
        private: arguments.private || (replaces_private && !arguments.no_private),
        former,
    };
    for note in dataset.unlearnable.iter().take(MOST_WARNINGS) {
        errand_pipe::warn(&tr!("leaving out {note}", "已跳过 {note}"));
    }
    let encoder = library.encoder(models::ENCODER).map_err(fatal)?;
    let progress = Progress::new((arguments.events && output.is_json()).then_some(output));
    let show = |stage, done, total| progress.show(stage, done, total);
    let mut trained = errand_student::teach(&encoder, dataset, settings, &show).map_err(fatal)?;
    if arguments.small_model_cases > 0 && !trained.set_aside.is_empty() {
        match try_small_model(&trained, config, &catalogue, arguments.small_model_cases, &progress)
        {
            Ok(small) => {
                trained.student.local_cut = Some((config.settings.local.model.clone(), small.cut));
                trained.report.small_model = Some(small);
            }
            Err(error) => errand_pipe::warn(&tr!(
                "the small model keeps its cut: {error}",
                "小模型的阈值保持不变：{error}"
            )),
        }
    }
    let Trained { student, report, .. } = trained;
    let out = &arguments.out;
    student.save(out).map_err(|error| Fatal::failed(unwritable(out, error)))?;
    match arguments.parent {
        Some(_) => output.json(&json!({"report": report, "text": report.to_string()})),
        None => output.show(&report, &report.to_string()),
    }
}
