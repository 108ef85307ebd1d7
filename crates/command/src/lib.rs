//! The formats of errand, and the one way to a runnable command: validation against a tool's JSON Schema.
//!
//! A [`Request`] is a sentence. A [`Catalogue`] lists the [`Tool`]s that may serve it. What a model or a file asks
//! for is a [`Call`]; [`Catalogue::validate`] alone turns it into a [`Command`]. A [`Decision`] is the answer.
//! This crate knows no model and no network.
//!
//! ```
//! use errand_command::{Call, Catalogue};
//! use serde_json::json;
//!
//! let catalogue = Catalogue::from_value(&json!([{
//!     "name": "set_volume",
//!     "parameters": {"type": "object", "properties": {"level": {"type": "integer", "maximum": 100}}},
//! }]), "example")?;
//! assert!(catalogue.validate(Call::new("set_volume", json!({"level": 30}))).is_ok());
//! assert!(catalogue.validate(Call::new("set_volume", json!({"level": 300}))).is_err());
//! # Ok::<(), errand_command::CatalogueError>(())
//! ```

mod bind;
mod builtin;
mod catalogue;
mod catalogue_file;
mod cause;
mod command;
mod decision;
mod editors;
pub mod http;
mod meta;
mod misplaced;
mod openapi;
mod problem;
mod request;
pub mod schema;
mod server;
mod syntax;
mod tool;
mod tool_entry;
mod unique_keys;
#[doc(hidden)]
pub mod variables;
mod yaml;

pub use catalogue::{Catalogue, CatalogueError};
pub use cause::Cause;
pub use command::{Call, Command, Invalid};
pub use decision::{
    Attempt, Corrected, Decision, Event, Exchange, Failure, Outcome, OutcomeStatus, Reason, Status,
    Tier, Usage,
};
pub use openapi::Service;
pub use problem::{Problem, ProblemKind};
pub use request::{Id, MAX_INPUT_BYTES, MAX_LINE_BYTES, Request};
pub use server::Server;
pub use tool::{Argument, Example, Permission, Source, Tool};

/// Methods that start with this are the toolkit's own controls. No catalogue may define one.
pub const RESERVED_PREFIX: &str = "errand.";

fn is_false(flag: &bool) -> bool {
    !flag
}
