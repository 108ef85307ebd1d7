//! `agent-route mcp`.

use errand_pipe::{Exit, Fatal};
use errand_text::tr;

use crate::Arguments;

#[derive(Debug, clap::Args)]
#[command(about = tr!("Serve other agents over MCP, on stdio", "通过 stdio 上的 MCP 为其他智能体服务"))]
pub(crate) struct Args {}

pub(crate) fn run(_arguments: &Arguments, _args: &Args) -> Result<Exit, Fatal> {
    Err(Fatal::usage(tr!("this build has no `mcp`", "此版本没有 `mcp`")))
}
