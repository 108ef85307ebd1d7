//! Running commands, through the built binaries.

mod agent_loop;
mod approval;
mod bound;
mod editors;
pub mod harness;
mod http;
mod lines;
mod openapi;
mod plans;
mod programs;
pub mod published_servers;
mod servers;
mod validators;
