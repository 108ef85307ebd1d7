//! What a local model has proved against the hosted one. Internal to errand: no stability is
//! promised.
//!
//! Each request that needs proof opens a [`Ticket`] in the [`Ledger`]. The ticket says which local
//! model may answer, if any, and whether its [`Proposal`] stands. When the hosted model answers
//! instead, the ticket compares the two, and the ledger counts the result in the store.
//!
//! ```text
//! let mut ticket = ledger.open(&scope, &["taught:1f3a", "local:granite"]);
//! if let Some(model) = ticket.trusted() && ticket.judge(model, ask(model)) == Standing::Trusted {
//!     return ticket.answered_locally();
//! }
//! for model in ticket.to_shadow() { ticket.judge(&model, ask(&model)); }
//! ticket.answered_by_hosted(&decision);
//! ```
//!
//! `docs/trust.md` describes the method. It is all in `bound`, `record` and `proof`, which do no I/O.

mod amounts;
mod bound;
mod ledger;
mod prompt;
mod proof;
mod proposal;
mod record;
pub mod report;
mod teacher;
#[cfg(test)]
mod tests;
mod ticket;
mod totals;
mod writer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use ledger::{Ledger, Scope};
pub use proposal::{Effect, Proposal};
pub use record::Wait;
pub use teacher::{Teacher, lessons_to_go};
pub use ticket::{Standing, Ticket};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A short SHA-256 of some texts, in hexadecimal.
fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    use sha2::Digest;
    let mut hasher = sha2::Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}
