//! The ways in which a person or a program reaches the same turn. Internal to errand: no stability
//! is promised.
//!
//! A front end describes itself as a [`Channel`], makes one [`Assistant`], opens a [`Session`] for
//! each party that it serves, and gives each [`Message`] to [`Session::turn`]. That joins the
//! router, which only decides, to the runtime, which only runs. What comes back has passed the
//! privacy gate.

mod asking;
mod assistant;
pub mod chat;
pub mod feishu;
pub mod mcp;
pub mod python;
pub mod serve;

use std::sync::{Mutex, MutexGuard, PoisonError};

use errand_pipe::Fatal;

pub use assistant::{
    Assistant, Background, Channel, Commands, Decided, Message, Session, now, router_options,
    session_name,
};

/// For an error whose own words say enough.
fn fatal(error: impl ToString) -> Fatal {
    Fatal::failed(error.to_string())
}

/// No value behind these locks is left half-changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
