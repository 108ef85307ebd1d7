//! The command line.

use std::path::PathBuf;
use std::sync::Arc;

use errand_command::{Decision, Failure, Tier};
use errand_config::remote::presets;
use errand_config::{Config, Flags};
use errand_hosted::Reader;
use errand_pipe::{
    Batch, BulkArguments, Catalogues, CommonArguments, Exit, Fatal, Output, positive,
};
use errand_text::tr;
use tokio::runtime::Builder;
use tokio::sync::Semaphore;

use crate::agent::Agent;
use crate::batch::Jobs;
use crate::deciding::decision_of;
use crate::offer::{Dialect, Offer};
use crate::{batch, worker};

/// The arguments of `agent-remote`.
#[derive(Debug, clap::Parser)]
#[command(override_usage = "agent-remote [OPTIONS] [WORD]...\n       agent-remote parse [OPTIONS]")]
#[command(name = "agent-remote", version, disable_help_subcommand = true, long_about = None)]
#[command(about = tr!(
    "Turn sentences into validated commands with a hosted model. It decides, and runs nothing.",
    "用托管模型把句子变成经过校验的命令。它只做决策，不运行任何东西。"
), after_help = tr!(
    "Examples:
  DEEPSEEK_API_KEY=... agent-remote --provider deepseek \"what is 17 times 23?\"
  agent-remote --base-url http://localhost:8080/v1 --tools tools.json < requests.txt
  agent-remote --jobs 16 --resume out.jsonl < requests.jsonl >> out.jsonl
  agent-remote parse --tools tools.json < response.sse

The key comes from ERRAND_API_KEY, the provider's usual variable, or `key_command` in the config.",
    "示例：
  DEEPSEEK_API_KEY=... agent-remote --provider deepseek \"17 乘以 23 等于多少？\"
  agent-remote --base-url http://localhost:8080/v1 --tools tools.json < requests.txt
  agent-remote --jobs 16 --resume out.jsonl < requests.jsonl >> out.jsonl
  agent-remote parse --tools tools.json < response.sse

密钥来自 ERRAND_API_KEY、服务商惯用的环境变量，或配置中的 `key_command`。"
))]
pub struct Arguments {
    #[arg(value_name = "WORD...", help = errand_pipe::request_help())]
    request: Option<String>,
    #[command(subcommand)]
    subcommand: Option<Subcommand>,
    #[arg(long, global = true, value_name = "NAME", help = tr!(
        "A provider from the config, or a preset: {}", "配置中的服务商，或预设：{}", presets().keys().cloned().collect::<Vec<_>>().join(", ")
    ))]
    provider: Option<String>,
    #[arg(long, value_name = "URL", help = tr!(
        "The endpoint's address [env: ERRAND_BASE_URL]", "端点地址 [环境变量：ERRAND_BASE_URL]"
    ))]
    base_url: Option<String>,
    #[arg(long, value_name = "NAME", help = tr!(
        "The model to ask [env: ERRAND_REMOTE_MODEL]", "要使用的模型 [环境变量：ERRAND_REMOTE_MODEL]"
    ))]
    model: Option<String>,
    #[arg(long, help = tr!("Ask for the reply in one piece", "要求一次性返回回复，不用流式传输"))]
    no_stream: bool,
    #[arg(long, help = tr!("Write the reply's text as events while it arrives", "在回复文本到达时以事件形式输出"))]
    events: bool,
    #[arg(long, global = true, help = tr!(
        "Take calls that the server leaked into the text, as tool_calls JSON or ReAct",
        "采用服务器泄漏到文本中的调用（tool_calls 形式的 JSON 或 ReAct）"
    ))]
    recover_calls: bool,
    #[arg(long, value_name = "N", help = tr!("The most tokens in one reply", "单次回复的最大 token 数"))]
    max_tokens: Option<u32>,
    #[arg(long, value_name = "T", help = tr!("The temperature; none is sent by default", "温度；默认不发送"))]
    temperature: Option<f64>,
    #[arg(long, value_name = "N", help = tr!(
        "How often to try again after a fault that may pass [default: 3]", "遇到暂时性故障时的重试次数 [默认：3]"
    ))]
    retries: Option<u8>,
    #[arg(long, value_name = "N", help = tr!(
        "How often the model may correct an invalid call, 3 at most [default: 3]",
        "模型可自行纠正无效调用的次数，最多 3 次 [默认：3]"
    ))]
    corrections: Option<u8>,
    #[arg(long, value_name = "SECONDS", value_parser = positive, help = tr!(
        "The time for one request, retries included [default: 300]", "单个请求的总时限，含重试 [默认：300]"
    ))]
    timeout: Option<f64>,
    #[arg(long, value_name = "SECONDS", value_parser = positive, help = tr!(
        "How long the endpoint may stay silent [default: 90]", "端点最长可沉默多久 [默认：90]"
    ))]
    idle_timeout: Option<f64>,
    #[arg(long, value_name = "SECONDS", value_parser = positive, help = tr!(
        "The time to make a connection [default: 10]", "建立连接的时限 [默认：10]"
    ))]
    connect_timeout: Option<f64>,
    #[arg(long, value_name = "FOLDER", conflicts_with = "playback", help = tr!(
        "Record each exchange, without keys [env: ERRAND_RECORD]", "录制每次交互，不含密钥 [环境变量：ERRAND_RECORD]"
    ))]
    record: Option<PathBuf>,
    #[arg(long, value_name = "FOLDER", help = tr!(
        "Answer from recorded exchanges, offline [env: ERRAND_PLAYBACK]",
        "用录制的交互离线作答 [环境变量：ERRAND_PLAYBACK]"
    ))]
    playback: Option<PathBuf>,
    #[arg(long, value_name = "LEVEL", value_parser = ["strict", "guarded", "open"], help = tr!(
        "What may leave the machine: nothing, no secrets or private tools, or all but private tools [default: guarded]",
        "哪些内容可以离开本机：都不可以、除机密和私密工具外、除私密工具外 [默认：guarded]"
    ))]
    privacy: Option<String>,
    /// For the router: the file in which its spending and its rate limit are counted.
    #[arg(long, hide = true)]
    meter: Option<PathBuf>,
    /// For the router: answer in any order, and take lines that cancel a request.
    #[arg(long, hide = true, conflicts_with = "resume")]
    unordered: bool,
    #[command(flatten)]
    bulk: BulkArguments,
    #[command(flatten)]
    common: CommonArguments,
}

#[derive(Debug, clap::Subcommand)]
enum Subcommand {
    #[command(about = tr!(
        "Read one raw response body, JSON or SSE, from stdin and write its decision",
        "从 stdin 读取一份原始响应（JSON 或 SSE），输出对应的决策"
    ))]
    Parse,
}

impl Arguments {
    fn flags(&self) -> Flags {
        self.bulk
            .settings(Flags::default())
            .with("remote.provider", self.provider.as_ref())
            .with("remote.base_url", self.base_url.as_ref())
            .with("remote.model", self.model.as_ref())
            .with("remote.stream", self.no_stream.then_some(false))
            .with("remote.recover_calls", self.recover_calls.then_some(true))
            .with("remote.max_tokens", self.max_tokens)
            .with("remote.temperature", self.temperature)
            .with("remote.retries", self.retries)
            .with("remote.corrections", self.corrections)
            .with("remote.timeout_s", self.timeout)
            .with("remote.idle_timeout_s", self.idle_timeout)
            .with("remote.connect_timeout_s", self.connect_timeout)
            .with("remote.record", self.record.as_ref())
            .with("remote.playback", self.playback.as_ref())
            .with("route.privacy", self.privacy.as_ref())
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<Exit, Fatal> {
    let config = arguments.common.configure(arguments.flags())?;
    let catalogues = Catalogues::load(&config.settings)?;
    let output = arguments.common.output();
    if let Some(Subcommand::Parse) = arguments.subcommand {
        return parse(&config, &catalogues, output);
    }
    let agent = Agent::new(&config, catalogues, arguments.meter.as_deref())?;
    let (batch, earlier) = Batch::start(&arguments.bulk, output, arguments.request.is_none())?;
    let count = usize::from(config.settings.remote.jobs.get());
    let runtime = Builder::new_multi_thread().worker_threads(count.min(2)).enable_all().build();
    let runtime = runtime.map_err(|error| Fatal::failed(error.to_string()))?;
    let jobs = Arc::new(Jobs {
        agent,
        runtime: runtime.handle().clone(),
        count,
        free: Arc::new(Semaphore::new(count)),
        has_events: arguments.events,
        can_resume: arguments.bulk.resume.is_some(),
    });
    let exit = if arguments.unordered {
        worker::run(jobs, batch)
    } else {
        batch::run(jobs, errand_pipe::requests(arguments.request), earlier, batch)
    };
    runtime.shutdown_background();
    exit
}

fn parse(config: &Config, catalogues: &Catalogues, mut output: Output) -> Result<Exit, Fatal> {
    let preset = config.remote_endpoint()?.and_then(|endpoint| endpoint.provider.preset);
    let decide = |body: Vec<u8>| -> Result<Decision, Failure> {
        let offer =
            Offer::new(catalogues.for_request(&Default::default())?, true, Dialect::default());
        let reply = Reader::read_whole(&body)?;
        let decision =
            decision_of(&reply, &offer, config.settings.remote.recover_calls, preset.as_deref());
        let mut decision = decision.unwrap_or_else(Decision::error);
        decision.model.clone_from(&reply.model);
        decision.usage = reply.tokens.map(|tokens| tokens.usage(None));
        Ok(decision)
    };
    let mut decision =
        errand_pipe::read_whole_stdin()?.and_then(decide).unwrap_or_else(Decision::error);
    (decision.id, decision.tier) = (Some(1.into()), Some(Tier::Remote));
    output.decision(&decision)?;
    Ok(output.exit())
}
