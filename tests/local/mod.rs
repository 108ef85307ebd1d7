//! agent-local, through the built binaries.
