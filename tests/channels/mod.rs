//! The Feishu bot and the MCP server, through the built binary.
