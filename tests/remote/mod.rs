//! agent-remote, through the built binaries.
