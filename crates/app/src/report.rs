//! `agent-route report`.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use errand_pipe::{Exit, Fatal};
use errand_store::Sqlite;
use errand_text::{excerpt, tr};
use errand_trust::report::Report;

use crate::cache::failed;

fn examples() -> String {
    let commands = "  agent-route report
  agent-route report --html trust.html
  agent-route report | jq '.sets[].tools[] | {tool, state, waiting_for}'";
    tr!("Examples:\n{commands}", "示例：\n{commands}")
}

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = examples(), about = tr!(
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

pub(crate) fn run(all: &crate::Arguments, arguments: &Arguments) -> Result<Exit, Fatal> {
    let store = Sqlite::in_folder(&all.configure()?.folders.state);
    let report =
        Report::read(&store, arguments.set.as_deref().unwrap_or_default()).map_err(failed)?;
    if let Some(id) = arguments.set.as_deref().filter(|_| report.sets.is_empty()) {
        let id = excerpt(id, 40);
        let problem =
            tr!("no set with the id `{id}` has been checked", "编号为 `{id}` 的工具集没有核对记录");
        let hint =
            tr!("`agent-route report` shows every set", "`agent-route report` 可显示全部工具集");
        return Err(Fatal::usage(problem).hint(hint));
    }
    if let Some(file) = &arguments.html {
        write_page(file, &report.html()).map_err(|error| {
            Fatal::failed(tr!("cannot write {}: {error}", "无法写入 {}：{error}", file.display()))
        })?;
    }
    let output = all.common.output();
    if output.is_json() { output.json(&report) } else { output.text(&report.text()) }?;
    Ok(Exit::Success)
}

/// The page may quote users, so a new one is its owner's alone.
fn write_page(file: &Path, page: &str) -> std::io::Result<()> {
    let mut options = std::fs::File::options();
    options
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(file)?
        .write_all(page.as_bytes())
}
