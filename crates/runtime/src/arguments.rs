//! The flags of everything that runs commands.

use std::num::NonZeroU32;

use errand_text::tr;

/// Flatten these once, at the top level. They hold on either side of a subcommand, so `--dry-run` is never lost.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct RunArguments {
    #[arg(short, long, global = true, help = tr!(
        "When running, approve `needs_confirm` tools without asking",
        "运行时不经询问即批准 `needs_confirm` 工具"
    ))]
    pub yes: bool,
    #[arg(long, global = true, value_name = "NAME", help = tr!(
        "When running, approve this tool without asking, even a `dangerous` one; may repeat",
        "运行时不经询问即批准此工具（包括 `dangerous` 工具），可重复"
    ))]
    pub allow: Vec<String>,
    #[arg(long, global = true, help = tr!("Show what would run, and run no tool", "只显示将要运行的内容，不运行任何工具"))]
    pub dry_run: bool,
    #[arg(long, global = true, value_name = "N", help = tr!(
        "When running, the most replies of a remote model for one request [default: 10]",
        "运行时，远程模型对一个请求的最多回复轮数 [默认：10]"
    ))]
    pub max_rounds: Option<NonZeroU32>,
}
