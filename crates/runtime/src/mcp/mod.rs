//! The MCP client.

use errand_command::Catalogue;
use errand_config::Config;

/// How far [`add_server_tools`] goes for a server's list of tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Start nothing. A server that was never asked has no tools.
    CachedOnly,
    /// Ask only the servers that have no cached list.
    AskIfMissing,
    /// Ask every server again.
    Fresh,
}

/// Adds the tools of the catalogue's `mcpServers`, and gives a message for each server or tool that was left out.
pub fn add_server_tools(catalogue: &mut Catalogue, _: &Config, _: Listing) -> Vec<String> {
    let left_out = |name| errand_text::tr!("MCP server `{name}` was not asked", "未询问 MCP 服务器 `{name}`");
    catalogue.servers().keys().map(left_out).collect()
}
