//! `agent-route feishu`.

use errand_pipe::{Exit, Fatal};
use errand_text::tr;

use crate::Arguments;

#[derive(Debug, clap::Args)]
#[command(about = tr!("Serve paired people in Feishu or Lark", "在飞书或 Lark 中为已配对的用户服务"))]
pub(crate) struct Args {}

pub(crate) fn run(_arguments: &Arguments, _args: &Args) -> Result<Exit, Fatal> {
    Err(Fatal::usage(tr!("this build has no `feishu`", "此版本没有 `feishu`")))
}
