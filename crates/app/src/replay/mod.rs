//! `agent-route replay`.

mod baseline;
mod show;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use baseline::Baseline;
use errand_command::{Catalogue, RESERVED_PREFIX};
use errand_config::{Flags, Origin};
use errand_pipe::{Fatal, probability};
use errand_route::replay::{Case, Compare, Report, fit_cut};
use errand_route::{Caller, Definition};
use errand_runtime::Listing;
use errand_text::{closest, excerpt, tr, visible_line};

use crate::{Cli, cases, display, sets};

const EXAMPLES: &str = "  agent-route replay cases.jsonl --tools camera.toml --min-accuracy 0.9
  agent-route replay cases.jsonl --tools camera.toml --save-baseline baseline.json
  agent-route replay cases.jsonl --tools camera.toml --baseline baseline.json
  agent-route replay cases.jsonl --tools camera.toml --mode local --fit-cut 0.95";

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = display::examples(EXAMPLES), next_help_heading = tr!("Scoring", "评分"))]
pub(crate) struct Arguments {
    #[arg(value_name = "CASES.jsonl", help = tr!(
        "Request lines with `expect`, or - for stdin",
        "带有 `expect` 的请求行；- 表示 stdin"
    ))]
    cases: PathBuf,
    #[arg(long, help = tr!("Compare text without case, spaces and ,./-_*^", "比较文本时忽略大小写、空格和 ,./-_*^"))]
    loose: bool,
    #[arg(long, value_name = "P", value_parser = probability, help = tr!(
        "Fail if the accuracy is below this",
        "准确率低于此值则失败"
    ))]
    min_accuracy: Option<f64>,
    #[arg(long, value_name = "FILE", help = tr!(
        "Fail on any miss that this saved baseline got right",
        "只要有此基线中答对的用例被答错，就失败"
    ))]
    baseline: Option<PathBuf>,
    #[arg(long, value_name = "FILE", help = tr!("Save which cases were right, unless the run fails", "保存哪些用例答对了（本次失败则不保存）"))]
    save_baseline: Option<PathBuf>,
    #[arg(long, value_name = "PRECISION", value_parser = probability, help = tr!(
        "Find the --min-confidence that serves the most cases locally at this precision",
        "找出在此精确率下能让本地处理最多用例的 --min-confidence"
    ))]
    fit_cut: Option<f64>,
    #[arg(long, value_name = "ID", help = tr!(
        "Score against a set of tools that `lessons` lists, and its student [default: the configured catalogue]",
        "针对 `lessons` 列出的某个工具集及其学生模型评分 [默认：已配置的工具目录]"
    ))]
    set: Option<String>,
}

/// Every case is read before any is decided, so that a slip in the last line costs no time or money.
fn read_cases(file: &Path) -> Result<Vec<Case>, Fatal> {
    let cases: Vec<Case> = cases::read(file)?.into_iter().map(|placed| placed.case).collect();
    if cases.is_empty() {
        let name = file.display();
        return Err(Fatal::usage(tr!("{name}: there are no cases", "{name}: 没有任何用例")));
    }
    Ok(cases)
}

/// A case that names a tool which is not on offer can only be missed, and most often the catalogue is the wrong one.
fn warn_of_unknown_tools(cases: &[Case], catalogue: &Catalogue) {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for case in cases.iter().filter(|case| !case.expect.is_empty()) {
        let own =
            case.request.tools.as_ref().and_then(|tools| Catalogue::from_value(tools, "").ok());
        let offered = own.as_ref().unwrap_or(catalogue);
        for method in BTreeSet::from_iter(case.expect.iter().map(|one| one.method.as_str())) {
            if offered.get(method).is_none() && !method.starts_with(RESERVED_PREFIX) {
                *counts.entry(method).or_default() += 1;
            }
        }
    }
    if counts.is_empty() {
        return;
    }
    let names = || catalogue.tools().iter().map(|tool| tool.name.as_str());
    let named = counts.iter().map(|(method, count)| {
        let name = visible_line(&excerpt(method, 80));
        match closest(method, names()) {
            Some(meant) => tr!(
                "`{name}` ({count}; did you mean `{meant}`?)",
                "`{name}`（{count}；是否想写 `{meant}`？）"
            ),
            None => format!("`{name}` ({count})"),
        }
    });
    let named = excerpt(&named.collect::<Vec<_>>().join(", "), 600);
    errand_pipe::warn(&tr!(
        "cases expect tools that are not in the catalogue: {named}. Name their catalogue with --tools or --set",
        "有用例期望的工具不在目录中：{named}。请用 --tools 或 --set 指定它们的目录"
    ));
}

/// The catalogue files of a stored set. Tools that clients sent go with each case, as they came.
fn use_set(cli: &Cli, id: &str, cases: &mut [Case]) -> Result<Vec<PathBuf>, Fatal> {
    let Definition { files, tools, .. } = Definition::of(&sets::find(cli, id)?);
    for case in cases.iter_mut().filter(|case| tools.is_some() && case.request.tools.is_none()) {
        case.request.tools.clone_from(&tools);
        case.request.lasting_tools = true;
    }
    Ok(files.unwrap_or_default())
}

pub(crate) fn run(cli: &Cli, arguments: &Arguments) -> Result<(), Fatal> {
    let mut cases = read_cases(&arguments.cases)?;
    let files = arguments.set.as_deref().map(|id| use_set(cli, id, &mut cases)).transpose()?;
    // A student that had learnt the cases could no longer be scored on them.
    let keeps_lessons = cli.config.origin("route.keep_lessons") == Origin::Flag;
    let flags = Flags::default()
        .with("route.keep_lessons", Some(keeps_lessons))
        .with("route.cache_entries", Some(0))
        .with("tools", files);
    let baseline = arguments.baseline.as_deref().map(Baseline::read).transpose()?;
    arguments.save_baseline.as_deref().map(Baseline::check_replaceable).transpose()?;
    let router = cli.router(flags, Listing::AskIfMissing)?;
    warn_of_unknown_tools(&cases, &router.catalogue());
    let mut caller = Caller::new("agent-route replay");
    caller.explain = cli.arguments.explain;
    let compare = if arguments.loose { Compare::Loosely } else { Compare::Exactly };

    let bar = indicatif::ProgressBar::new(cases.len() as u64);
    let mut scored = Vec::new();
    let mut regressions = 0;
    for case in cases {
        let one = router.score(case, &caller, compare);
        if !one.is_right {
            let is_regression =
                baseline.as_ref().is_some_and(|baseline| baseline.got_right(&one.case));
            regressions += usize::from(is_regression);
            bar.suspend(|| show::miss(&cli.output, &one, is_regression))?;
        }
        scored.push(one);
        bar.inc(1);
    }
    bar.finish_and_clear();

    let report = Report::new(&scored, cli.config.settings.route.min_confidence);
    let fitted = arguments.fit_cut.map(|precision| fit_cut(&scored, precision));
    show::report(&cli.output, &report, regressions, fitted)?;
    judge(arguments, &report, regressions)?;
    arguments.save_baseline.as_deref().map_or(Ok(()), |file| Baseline::of(&scored).write(file))
}

/// With no bar to clear, a run fails only as any other does: when some line is an error.
fn judge(arguments: &Arguments, report: &Report, regressions: usize) -> Result<(), Fatal> {
    let Report { accuracy, errors, .. } = *report;
    let fault = match (arguments.min_accuracy, &arguments.baseline) {
        (Some(least), _) if accuracy < least => tr!(
            "the accuracy, {accuracy:.3}, is below {least}",
            "准确率 {accuracy:.3} 低于 {least}"
        ),
        _ if regressions > 0 => tr!(
            "cases that the baseline got right are now wrong: {regressions}",
            "基线中答对而现在答错的用例：{regressions}"
        ),
        (None, None) if errors > 0 => {
            tr!("cases that ended in an error: {errors}", "以错误告终的用例：{errors}")
        }
        _ => return Ok(()),
    };
    Err(Fatal::failed(fault))
}
