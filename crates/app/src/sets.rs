//! Finding the set of tools that `teach` and `lessons` work on.

use errand_command::Catalogue;
use errand_config::Flags;
use errand_pipe::Fatal;
use errand_route::{Definition, Options, Router, ToolSet};
use errand_runtime::Listing;
use errand_store::{Lessons, StoredSet};
use errand_text::{excerpt, tr};

use crate::Cli;

/// The stored set whose id starts like this.
pub(crate) fn find(cli: &Cli, start: &str) -> Result<StoredSet, Fatal> {
    let mut sets = cli.store().tool_sets().map_err(Fatal::failed)?;
    sets.retain(|set| !start.is_empty() && set.id.starts_with(start));
    let start = excerpt(start, 40);
    let problem = match <[StoredSet; 1]>::try_from(sets) {
        Ok([set]) => return Ok(set),
        Err(sets) if sets.is_empty() => {
            tr!("no set has the id `{start}`", "没有编号为 `{start}` 的工具集")
        }
        Err(_) => tr!(
            "the ids of several sets start with `{start}`",
            "有多个工具集的编号以 `{start}` 开头"
        ),
    };
    Err(Fatal::usage(problem)
        .hint(tr!("`agent-route lessons` lists the sets", "`agent-route lessons` 可列出工具集")))
}

/// The set with this id, or else the configured catalogue with the tools of its MCP servers.
pub(crate) fn open(cli: &Cli, id: Option<&str>) -> Result<ToolSet, Fatal> {
    let stored = id.map(|id| find(cli, id)).transpose()?;
    let Definition { files, tools, .. } = stored.as_ref().map(Definition::of).unwrap_or_default();
    let mut set = match tools {
        Some(tools) => ToolSet::sent(Catalogue::from_value(&tools, id.unwrap_or_default())?),
        None => {
            let flags = Flags::default().with("tools", files);
            cli.router(flags, Listing::AskIfMissing)?.configured_set()
        }
    };
    set.id = stored.map_or(set.id, |stored| stored.id);
    Ok(set)
}

/// A router for work on a set, which the configured catalogue may have nothing to do with.
pub(crate) fn router(cli: &Cli, flags: Flags, catalogue: Catalogue) -> Result<Router, Fatal> {
    cli.router_with(flags, |_| Options { catalogue: Some(catalogue), ..Options::default() })
}
