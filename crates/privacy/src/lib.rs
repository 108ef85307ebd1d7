//! The one gate for whatever leaves the machine. Internal to errand: no stability is promised.
//!
//! Every sink takes an [`Outbound`], and only this crate makes one. [`Gate::request`] clears a
//! request for a model, and an [`Outlet`] clears the questions and the answer of one turn for a
//! front end. Both read whole values, before anything is cut or written as JSON.

mod attachments;
mod ciphertext;
mod gate;
mod outbound;
mod outlet;
mod relayed;
mod request;
mod secrets;

pub use gate::Gate;
pub use outbound::{Outbound, Place};
pub use outlet::Outlet;
pub use relayed::is_marked_private;
pub use request::{Surroundings, Terms};
pub use secrets::{CUT_MARGIN, Kind, Kinds, holds_secret, mask_known, names_a_secret};
