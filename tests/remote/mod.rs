//! `agent-remote`, against endpoints on loopback.

pub mod endpoint;
