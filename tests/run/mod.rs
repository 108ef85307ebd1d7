//! Running commands, through the built binaries.

mod agent_loop;
mod approval;
mod harness;
mod lines;
mod plans;
mod programs;
mod published_servers;
mod servers;
mod validators;
