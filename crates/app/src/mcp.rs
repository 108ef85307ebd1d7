//! `agent-route mcp`.

use std::io::IsTerminal;

use errand_pipe::Fatal;
use errand_privacy::Place;
use errand_text::tr;

use crate::Cli;

fn examples() -> String {
    let entry = r#"  {"mcpServers": {"errand": {"command": "agent-route", "args": ["mcp", "--tools", "/path/to/home.toml"]}}}"#;
    let running = "  agent-route mcp --run --allow set_volume";
    tr!(
        "Examples:\nIn an MCP client's settings:\n{entry}\nTo let it run safe tools and one more:\n{running}",
        "示例：\n在 MCP 客户端的设置中：\n{entry}\n允许它运行 safe 工具以及另一个工具：\n{running}"
    )
}

#[derive(Debug, clap::Args)]
#[command(after_help = examples(), about = tr!(
    "Serve other agents over MCP, on stdio",
    "通过 stdio 上的 MCP 为其他智能体服务"
))]
pub(crate) struct Args {
    #[arg(long, help = tr!(
        "Also offer the tool `run`. Only `safe` tools, --yes and --allow approve a command",
        "同时提供 `run` 工具。只有 `safe` 工具、--yes 和 --allow 能批准命令"
    ))]
    run: bool,
    #[arg(long, help = tr!(
        "The client and its model keep everything on this machine, so it may see private things",
        "客户端及其模型不会外传任何内容，因此可以看到私密内容"
    ))]
    on_machine: bool,
}

pub(crate) fn run(Cli { arguments, config, .. }: Cli, args: &Args) -> Result<(), Fatal> {
    if std::io::stdin().is_terminal() {
        errand_pipe::warn(&tr!(
            "this server waits for an MCP client on stdin; see `agent-route mcp --help`",
            "此服务器正在 stdin 上等待 MCP 客户端；请参阅 `agent-route mcp --help`"
        ));
    }
    let channel = arguments.channel("mcp", Place::new(args.on_machine));
    errand_channels::mcp::serve(config, channel, args.run || arguments.run)
}
