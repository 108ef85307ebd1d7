//! The command line of `agent-local`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use errand_command::{Decision, Failure, Tier};
use errand_config::{Config, Flags};
use errand_engine::{Error, Readiness};
use errand_pipe::{
    Catalogues, CommonArguments, Exit, Fatal, Output, probability, read_whole_stdin, requests,
};
use errand_text::tr;
use serde_json::json;

use crate::decider::Decider;
use crate::decision::Options;
use crate::intake::Lines;
use crate::taught::Taught;
use crate::{models, parser, serve, taught, teach};

#[derive(Debug, clap::Parser)]
#[command(name = "agent-local", version, disable_help_subcommand = true, long_about = None, about = tr!(
    "Turn sentences into validated commands with a small model on this machine. It runs nothing.",
    "用本机的小模型把句子变成经过校验的命令。它不执行任何命令。"
), after_help = tr!(
    "Examples:\n  agent-local \"what is 17 times 23?\"\n  agent-local --tools tools.json < requests.txt | jq .commands\n  agent-local --model ./my-model.gguf --min-confidence 0.8 \"turn the lamp on\"",
    "示例：\n  agent-local \"17 乘以 23 是多少？\"\n  agent-local --tools tools.json < requests.txt | jq .commands\n  agent-local --model ./my-model.gguf --min-confidence 0.8 \"把灯打开\""
))]
pub struct Arguments {
    #[arg(value_name = "WORD...", help = errand_pipe::request_help())]
    request: Option<String>,
    #[command(flatten)]
    common: CommonArguments,
    #[arg(long, global = true, value_name = "REPO|DIR|FILE.gguf", help = tr!(
        "A hub name, a folder or a GGUF file [default: {}]",
        "模型名、文件夹或 GGUF 文件 [默认：{}]",
        errand_config::local::DEFAULT_MODEL
    ))]
    model: Option<String>,
    #[arg(long, global = true, value_name = "N", help = tr!(
        "The most threads to use [default: the cores available, up to 8]",
        "最多使用的线程数 [默认：可用核心数，最多 8]"
    ))]
    threads: Option<NonZeroUsize>,
    #[arg(long, value_name = "P", value_parser = probability, help = tr!(
        "Decline commands whose confidence is lower [default: a student's own cuts, else {}]",
        "置信度低于此值的命令将被拒绝 [默认：学生模型自己的阈值，否则为 {}]",
        errand_config::local::DEFAULT_CUT
    ))]
    min_confidence: Option<f64>,
    #[arg(long, value_name = "STUDENT", help = tr!(
        "Answer with this student, which `teach` wrote, in place of the small model; may repeat",
        "用这个由 `teach` 生成的学生模型代替小模型作答；可重复"
    ))]
    student: Vec<PathBuf>,
    #[arg(long, value_name = "TIER", help = tr!(
        "Who answers: the student, or the small model at the cut that the student has for it",
        "由谁作答：学生模型，或采用学生模型所定阈值的小模型"
    ))]
    only: Option<Only>,
    /// For the router: take the catalogue from a line of stdin.
    #[arg(long, hide = true)]
    routed: bool,
    #[arg(long, help = tr!(
        "Always pick a tool, for catalogues that have a catch-all",
        "总是选择一个工具，适用于带有兜底工具的目录"
    ))]
    require_call: bool,
    #[arg(long, value_name = "N", help = tr!(
        "The most tokens that the model may write for a request [default: 512]",
        "模型为每个请求最多生成的 token 数 [默认：512]"
    ))]
    max_tokens: Option<NonZeroUsize>,
    #[arg(long, help = tr!(
        "Add the features behind each confidence, as `evidence`",
        "以 `evidence` 字段给出置信度所依据的特征"
    ))]
    evidence: bool,
    #[arg(long, help = tr!(
        "For a request with no tools, write the reply as event lines while it is made",
        "对没有工具的请求，在生成回复的同时以事件行输出"
    ))]
    events: bool,
    #[command(subcommand)]
    job: Option<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Only {
    Taught,
    Local,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    #[command(about = tr!("Train a student on a catalogue and its cases", "根据目录及其用例训练一个学生模型"), after_help = tr!(
        "Examples:\n  agent-local teach --tools tools.json --out my.student cases.jsonl\n  agent-local --tools tools.json --student my.student \"turn the lamp on\"",
        "示例：\n  agent-local teach --tools tools.json --out my.student cases.jsonl\n  agent-local --tools tools.json --student my.student \"把灯打开\""
    ))]
    Teach(teach::Arguments),
    #[command(about = tr!("Download, check and prepare the models now", "立即下载、校验并准备模型"))]
    Pull,
    #[command(about = tr!("Read one raw model reply on stdin, and print its decision", "从 stdin 读取一条模型原始回复，并输出其决策"))]
    Parse,
    #[command(about = tr!("Say whether the model is ready, and which kernels will run it", "显示模型是否就绪，以及将使用的内核"))]
    Status,
}

pub(crate) fn fatal(error: Error) -> Fatal {
    match error {
        Error::Unsupported(message) => Fatal::usage(message),
        other => Fatal::failed(other),
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<Exit, Fatal> {
    let flags = Flags::default()
        .with("local.model", arguments.model)
        .with("local.threads", arguments.threads);
    let config =
        arguments.common.configure(flags.with("local.max_tokens", arguments.max_tokens))?;
    let mut output = arguments.common.output();
    let backend = models::backend(&config).map_err(fatal)?;
    let library = models::library(&config, backend).map_err(fatal)?;
    let options = Options { must_call: arguments.require_call, shows_evidence: arguments.evidence };
    let load = || Decider::load(&library, &config, options);
    let names = [config.settings.local.model.as_str(), models::ENCODER];
    match arguments.job {
        None => {
            let catalogues = Catalogues::load(&config.settings)?;
            if !catalogues.configured().servers().is_empty() {
                errand_pipe::warn(&tr!(
                    "only agent-route asks `mcpServers` for their tools",
                    "只有 agent-route 会向 `mcpServers` 获取工具"
                ));
            }
            let streams = arguments.events && output.is_json();
            let lines = match arguments.routed {
                true => Lines::from_router(),
                false => Lines::read(requests(arguments.request), catalogues),
            };
            let Arguments { student, min_confidence, require_call, only, .. } = arguments;
            if only.map_or(!student.is_empty(), |only| only == Only::Taught) {
                let taught =
                    Taught::new(student, library.clone(), &config, min_confidence, require_call);
                taught.map_err(Fatal::usage)?.serve(lines, &mut output)?;
            } else {
                let student = student.first().map(|file| taught::open(file).map_err(Fatal::usage));
                let student = student.transpose()?;
                let fitted = student.and_then(|student| student.cut_for(names[0]));
                let min_confidence = min_confidence.or(require_call.then_some(0.0));
                serve::serve(lines, load, min_confidence, fitted, streams, &mut output)?;
            }
        }
        Some(Action::Teach(arguments)) => teach::run(arguments, &config, &library, &output)?,
        Some(Action::Parse) => output.decision(&parse(&config)?)?,
        Some(job) => {
            if matches!(job, Action::Pull) {
                names.iter().try_for_each(|name| library.remove_if_damaged(name)).map_err(fatal)?;
                load().map_err(fatal)?;
            }
            let [model, encoder] = names.map(|name| library.readiness(name));
            report(&config, model.max(encoder), backend.name(), &output)?;
        }
    }
    Ok(output.exit())
}

fn parse(config: &Config) -> Result<Decision, Fatal> {
    let request = errand_command::Request::default();
    let catalogue = Catalogues::load(&config.settings)?.for_request(&request);
    let text = read_whole_stdin()?.and_then(|bytes| {
        errand_text::decode(&bytes).map_err(|message| Failure::new("bad_encoding", message))
    });
    let mut decision = text
        .and_then(|text| Ok(parser::decide(&text, &*catalogue?)))
        .unwrap_or_else(Decision::error);
    (decision.id, decision.tier) = (Some(1.into()), Some(Tier::Local));
    Ok(decision)
}

fn report(
    config: &Config,
    readiness: Readiness,
    kernels: &str,
    output: &Output,
) -> Result<(), Fatal> {
    let (model, threads) = (&config.settings.local.model, models::threads(config));
    let status = json!({
        "model": model,
        "ready": readiness == Readiness::Ready,
        "damaged": readiness == Readiness::Damaged,
        "kernels": kernels,
        "threads": threads,
    });
    let state = match readiness {
        Readiness::Ready => tr!("ready", "已就绪"),
        Readiness::Absent => {
            tr!("not ready; run `agent-local pull`", "未就绪；请运行 `agent-local pull`")
        }
        Readiness::Damaged => {
            tr!("damaged; run `agent-local pull`", "已损坏；请运行 `agent-local pull`")
        }
    };
    let text = tr!(
        "{model}: {state} ({kernels} kernels, {threads} threads)",
        "{model}：{state}（{kernels} 内核，{threads} 个线程）"
    );
    output.show(&status, &text)
}
