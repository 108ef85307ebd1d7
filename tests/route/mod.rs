//! agent-route's cascade, through the built binaries.
