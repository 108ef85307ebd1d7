//! What every front end shares: one assistant, and a session for each party.

mod background;
mod host;
mod message;
mod missing;
mod session;
mod shared;

pub use background::{Background, now, router_options, session_name};
pub use message::{Commands, Decided, Message};
pub use session::Session;
pub use shared::{Assistant, Channel};
