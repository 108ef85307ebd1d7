//! `agent-route serve`.

use errand_channels::Assistant;
use errand_config::{Flags, Origin};
use errand_pipe::Fatal;
use errand_privacy::Place;
use errand_text::tr;

use crate::{Arguments, teacher};

/// A filter asks the remote model one thing at a time. A server's clients should not queue so.
const REMOTE_JOBS: u16 = 32;

fn examples() -> String {
    let lines = "  agent-route serve --provider openai --keep-lessons
  OPENAI_BASE_URL=http://127.0.0.1:8737/v1 python app.py
  ANTHROPIC_BASE_URL=http://127.0.0.1:8737 python app.py
  curl -d 'what is 17 times 23?' http://127.0.0.1:8737/v1/decide
  ERRAND_SERVE_TOKEN=... agent-route serve --listen 0.0.0.0:8737";
    tr!(
        "Examples:\n{lines}\n\nThe hosted model answers until a local one has proved that it agrees. `agent-route report` \
         shows how far that has come.",
        "示例：\n{lines}\n\n在本地模型证明自己与托管模型一致之前，均由托管模型作答。可用 `agent-route report` 查看进展。"
    )
}

#[derive(Debug, clap::Args)]
#[command(after_help = examples(), about = tr!(
    "Stand in front of a hosted model, and serve decisions, over HTTP",
    "通过 HTTP 代理托管模型并提供决策"
))]
pub(crate) struct Args {
    #[arg(long, value_name = "HOST:PORT", help = tr!(
        "The address. One off loopback needs a token in ERRAND_SERVE_TOKEN [default: 127.0.0.1:8737]",
        "监听地址。非回环地址需要在 ERRAND_SERVE_TOKEN 中设置令牌 [默认：127.0.0.1:8737]"
    ))]
    listen: Option<String>,
    #[arg(long, help = tr!(
        "Also serve /v1/run. Only `safe` tools, --yes and --allow approve a command",
        "同时提供 /v1/run。只有 `safe` 工具、--yes 和 --allow 能批准命令"
    ))]
    run: bool,
    #[arg(long, help = tr!(
        "The clients keep everything on this machine, so they may see private things",
        "客户端不会外传任何内容，因此可以看到私密内容"
    ))]
    on_machine: bool,
}

pub(crate) fn run(arguments: &Arguments, args: &Args) -> Result<(), Fatal> {
    if arguments.show_prompt {
        let message = tr!("a server takes no --show-prompt", "服务器不接受 --show-prompt");
        return Err(Fatal::usage(message).hint(tr!(
            "start it with --on-machine, and put \"show_prompt\": true in a request line",
            "请以 --on-machine 启动，并在请求行中加入 \"show_prompt\": true"
        )));
    }
    let config = arguments.configure()?;
    let has_no_jobs = config.origin("remote.jobs") == Origin::Default;
    let flags = Flags::default()
        .with("serve.listen", args.listen.as_ref())
        .with("serve.on_machine", args.on_machine.then_some(true))
        .with("remote.jobs", has_no_jobs.then_some(REMOTE_JOBS));
    let config = config.under(flags)?;
    let place = Place::new(config.settings.serve.on_machine);
    let mut channel = arguments.channel("agent-route serve", place);
    channel.runs = args.run || arguments.run;
    channel.deciders.outlast_interrupts = true;
    let teacher = |assistant: &Assistant| teacher::start(&config, assistant.router().ledger());
    errand_channels::serve::serve(config.clone(), channel, teacher)
}
