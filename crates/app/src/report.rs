//! `agent-route report`.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use errand_pipe::Fatal;
use errand_text::{excerpt, tr};
use errand_trust::report::Report;

use crate::{Cli, display};

const EXAMPLES: &str = "  agent-route report
  agent-route report --html trust.html
  agent-route report | jq '.sets[].tools[] | {tool, state, waiting_for}'";

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = display::examples(EXAMPLES), about = tr!(
    "Show what the local models have proved against the hosted one, and what that has saved",
    "显示本地模型对照托管模型已验证的内容，以及由此节省的开销"
))]
pub(crate) struct Arguments {
    #[arg(long, value_name = "ID", help = tr!(
        "One set of tools [default: every set]",
        "某一个工具集 [默认：全部工具集]"
    ))]
    set: Option<String>,
    #[arg(long, value_name = "FILE", help = tr!(
        "Also write the report as one page, with a chart",
        "同时把报告写成一个带图表的网页"
    ))]
    html: Option<PathBuf>,
}

pub(crate) fn run(cli: &Cli, arguments: &Arguments) -> Result<(), Fatal> {
    let id = arguments.set.as_deref();
    let report = Report::read(&cli.store(), id.unwrap_or_default()).map_err(Fatal::failed)?;
    if let Some(id) = id.filter(|_| report.sets.is_empty()) {
        let id = excerpt(id, 40);
        let problem =
            tr!("no set with the id `{id}` has been checked", "编号为 `{id}` 的工具集没有核对记录");
        let hint =
            tr!("`agent-route report` shows every set", "`agent-route report` 可显示全部工具集");
        return Err(Fatal::usage(problem).hint(hint));
    }
    if let Some(file) = &arguments.html {
        // The page may quote users, so a new one is its owner's alone.
        let page = File::options().write(true).create(true).truncate(true).mode(0o600).open(file);
        page.and_then(|mut page| page.write_all(report.html().as_bytes()))
            .map_err(|error| Fatal::cannot_write(file, error))?;
    }
    cli.output.show(&report, &report.text())
}
