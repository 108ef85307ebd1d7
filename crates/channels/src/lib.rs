//! The ways in which a person or an agent reaches the same loop. Internal to errand: no stability is promised.
//!
//! A front end describes itself as a [`Channel`], makes one [`Assistant`], and gives it each [`Message`]. The assistant
//! joins the router, which only decides, to the runtime, which only runs.

mod assistant;
pub mod feishu;
pub mod mcp;

pub use assistant::{Assistant, Channel, Commands, Message, OnText, RouterHost, router_options, with_extras};
