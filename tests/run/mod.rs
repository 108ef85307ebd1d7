//! Running commands, through the built binaries.

mod agent_loop;
mod approval;
pub mod harness;
mod lines;
mod plans;
mod programs;
pub mod published_servers;
mod servers;
mod validators;
