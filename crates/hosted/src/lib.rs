//! The one client of a hosted model. Internal to errand: no stability is promised.
//!
//! `agent-remote` writes its own request bodies, and `serve` passes its clients' on. Both do the rest
//! here: [`adapt`] gives a body what the provider demands, the [`Meter`] keeps the rate limit and the
//! spending cap, the [`Client`] posts, and a [`Reader`] turns the response, in any of the three
//! protocols, into a [`Reply`].

mod client;
mod dialect;
mod fault;
mod meter;
mod reading;
mod refusal;
mod reply;
mod settings;

pub use client::Client;
pub use dialect::{adapt, extra_fields};
pub use fault::Fault;
pub use meter::{Claim, Meter};
pub use reading::{
    KEPT_BLOCKS, KEPT_IN_CALL, KEPT_IN_MESSAGE, KEPT_ITEMS, Listener, Reader, arguments_text,
    items, join_reasoning_details,
};
pub use refusal::Refusal;
pub use reply::{Binding, Opaque, RawCall, Reply, Tag, Tokens};
pub use settings::{Settings, seconds};
