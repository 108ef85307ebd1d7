//! `agent-route doctor`.

mod catalogue;
mod teaching;

use std::path::PathBuf;
use std::process::Stdio;

use errand_command::{Reason, Request};
use errand_config::{Config, Flags};
use errand_pipe::{Exit, Fatal};
use errand_route::{Caller, Launch, Options, Router, Side};
use errand_store::Store;
use errand_text::tr;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Cli, cases};

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(about = tr!(
    "Check the catalogue, the model, the endpoint and the store, and say how to mend each",
    "检查工具目录、模型、端点和存储，并给出修复方法"
))]
pub(crate) struct Arguments {
    #[arg(value_name = "CASES.jsonl", help = tr!(
        "Cases to hold the phrases against, besides the examples, your corrections and what was taught",
        "除示例、你的纠正和已教过的用例之外，还要用来核对短语的用例"
    ))]
    cases: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Ok,
    /// Nothing is broken, but there is something to know.
    Note,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: State,
    /// What was found, and how to mend it.
    message: String,
}

fn ok(check: &'static str, message: String) -> Finding {
    Finding { check, status: State::Ok, message }
}

fn note(check: &'static str, message: String) -> Finding {
    Finding { check, status: State::Note, message }
}

fn failed(check: &'static str, message: String) -> Finding {
    Finding { check, status: State::Failed, message }
}

pub(crate) fn run(cli: &Cli, arguments: &Arguments) -> Result<Exit, Fatal> {
    let config = &cli.config;
    Router::check_settings(config)?;
    let mut cases = Vec::new();
    for file in &arguments.cases {
        cases.extend(cases::read(file)?);
    }
    let checks: [&dyn Fn() -> Vec<Finding>; 5] = [
        &|| catalogue::findings(cli, &cases),
        &|| local(config).unwrap_or_else(|fault| vec![failed("model", fault)]),
        &|| vec![endpoint(config).unwrap_or_else(|fatal| failed("endpoint", fatal.message))],
        &|| vec![store(cli)],
        &|| teaching::findings(cli),
    ];
    let mut exit = Exit::Success;
    for finding in checks.iter().flat_map(|check| check()) {
        let mark = match finding.status {
            State::Ok => '✓',
            State::Note => '!',
            State::Failed => {
                exit = Exit::Failed;
                '✗'
            }
        };
        cli.output.show(&finding, &format!("{mark} {:<10} {}", finding.check, finding.message))?;
    }
    Ok(exit)
}

fn store(cli: &Cli) -> Finding {
    let store = cli.store();
    match store.check() {
        Ok(()) => ok("store", store.file().display().to_string()),
        Err(error) => failed("store", error.to_string()),
    }
}

fn local(config: &Config) -> Result<Vec<Finding>, String> {
    #[derive(Deserialize)]
    struct Status {
        model: String,
        ready: bool,
        #[serde(default)]
        damaged: bool,
        kernels: String,
        threads: usize,
    }
    let launch = Launch::new(config, Side::Local).map_err(|error| error.to_string())?;
    if launch.is_custom() {
        let name = launch.program().display().to_string();
        return Ok(vec![ask(config, "model", "local", &name).map_err(|fatal| fatal.message)?]);
    }
    let output = launch.command().args(["status", "--json"]).stdin(Stdio::null()).output();
    let output = output.map_err(|error| launch.cannot_start(&error))?;
    let Status { model, ready, damaged, kernels, threads } = serde_json::from_slice(&output.stdout)
        .map_err(|_| {
            let said = String::from_utf8_lossy(&output.stderr);
            tr!(
                "`agent-local status` failed: {}; check `local.model`",
                "`agent-local status` 失败：{}；请检查 `local.model`",
                said.trim()
            )
        })?;
    let model = if ready {
        ok("model", tr!("{model} is ready", "{model} 已就绪"))
    } else if damaged {
        let message = tr!(
            "the prepared copy of {model} or of its encoder is damaged; run `agent-local pull`",
            "{model} 或其编码器的预处理副本已损坏；请运行 `agent-local pull`"
        );
        failed("model", message)
    } else {
        let message = tr!(
            "{model} is not prepared yet; run `agent-local pull`",
            "{model} 尚未准备好；请运行 `agent-local pull`"
        );
        note("model", message)
    };
    let kernels = if kernels == "portable" {
        let message = tr!(
            "portable, threads: {threads}; this is the slowest level, so unset ERRAND_KERNELS, or use a CPU with AVX2 or NEON",
            "portable，{threads} 个线程；这是最慢的级别，请取消 ERRAND_KERNELS，或使用支持 AVX2 或 NEON 的 CPU"
        );
        note("kernels", message)
    } else {
        ok("kernels", tr!("{kernels}, threads: {threads}", "{kernels}，{threads} 个线程"))
    };
    Ok(vec![model, kernels])
}

fn endpoint(config: &Config) -> Result<Finding, Fatal> {
    let launch = Launch::new(config, Side::Remote)?;
    let name = match config.remote_endpoint()? {
        _ if launch.is_custom() => launch.program().display().to_string(),
        Some(endpoint) => endpoint.shown(),
        None => {
            let message = tr!(
                "none, so nothing leaves this machine; for one, set ERRAND_BASE_URL and ERRAND_REMOTE_MODEL, or `remote.provider`",
                "未配置，因此不会有内容离开本机；如需配置，请设置 ERRAND_BASE_URL 和 ERRAND_REMOTE_MODEL，或 `remote.provider`"
            );
            return Ok(note("endpoint", message));
        }
    };
    ask(config, "endpoint", "remote", &name)
}

/// Sends one side a small request the way that any other goes, so the privacy policy holds for it too.
fn ask(config: &Config, check: &'static str, side: &str, name: &str) -> Result<Finding, Fatal> {
    let flags = Flags::default().with("route.mode", Some(side)).with("route.tiers", Some([side]));
    let router =
        Router::new(config.under(flags.with("tools", Some([""; 0])))?, Options::default())?;
    let mut request = Request::new("Reply with the word OK.");
    request.tools = Some(json!([]));
    let decision = router.decide(request, &Caller::new("agent-route doctor"));
    let ms = decision.usage.unwrap_or_default().ms;
    if let Some(error) = decision.error {
        return Ok(failed(check, format!("{name}: {}", error.message)));
    }
    if decision.reason == Some(Reason::Privacy) {
        let message = tr!(
            "{name} was not asked: the privacy level forbids it",
            "未询问 {name}：隐私级别不允许"
        );
        return Ok(note(check, message));
    }
    Ok(ok(check, tr!("{name} answered in {ms} ms", "{name} 在 {ms} 毫秒内作答")))
}
