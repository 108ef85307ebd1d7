//! The cascade: a request is answered by the cheapest tier that can be trusted with it. Internal to errand: no
//! stability is promised.
//!
//! A front end makes one [`Router`] and calls [`Router::decide`] with each request and a [`Caller`]. The router tries
//! the fast path, the cache and the templates itself, then asks the models, each of which is a [`Decider`]. It
//! runs nothing: whoever runs a decision reports back through [`Router::learn`] and [`Router::switch`].
//!
//! Read `cascade` first: it is the one loop over the tiers. `routing` is the state that the loop carries, `models`
//! asks and hears each model, and `proof` says whether a local model's commands are trusted.
//!
//! ```no_run
//! use errand_command::Request;
//! use errand_config::{Config, Flags};
//! use errand_route::{Caller, Options, Router};
//!
//! let router = Router::new(Config::load(None, &Flags::default())?, Options::default())?;
//! let decision = router.decide(Request::new("which model are you?"), &Caller::new("chat"));
//! # Ok::<(), errand_pipe::Fatal>(())
//! ```

mod bulk;
pub mod cache;
mod caller;
mod cascade;
mod control;
mod decider;
mod dependence;
mod escalation;
mod fast;
mod follow_up;
mod health;
mod index;
mod launch;
pub mod lessons;
mod models;
mod names;
mod normalised;
mod proof;
pub mod replay;
mod review;
mod router;
mod routing;
mod sets;
mod setup;
mod shadows;
mod shortlist;
mod student_workers;
mod students;
mod switch;
mod template;
mod toolbox;
mod trial;
mod watch;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use caller::{Additions, Caller, OnText, Relay, Relayed};
pub use control::{CLEAN_UP, FORGET, REMEMBER, control_tool};
pub use decider::{Decider, Deciders, Heard, Side, Wait, too_late};
pub use launch::Launch;
pub use router::{Options, Router, StartError};
pub use sets::{Definition, ToolSet};
pub use students::{Course, Draft, Students};

/// No value behind these locks is left half-changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
