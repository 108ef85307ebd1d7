//! Putting a reply together from its pieces, in any API.

use serde_json::{Map, Value};

use crate::fault::Fault;
use crate::reply::Reply;

pub(super) const MAX_CALLS: usize = 1024;

/// Builds a reply from a whole body, or from the events of a stream.
pub(super) trait Assembler: Send {
    fn push(&mut self, value: &Value) -> Result<(), Fault>;
    /// The text so far. It only ever grows.
    fn text(&self) -> &str;
    fn stage(&self) -> Stage;
    fn finish(self: Box<Self>) -> Result<Reply, Fault>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    #[default]
    Writing,
    /// The model has finished, though its usage may follow.
    Finished,
    /// Nothing more will come.
    Closed,
}

/// Arguments should be JSON in a string, but some servers send the JSON itself.
pub fn arguments_text(arguments: &Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A string that says something. Servers write an absent one as `null`, `""` or not at all.
pub(super) fn word(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Adds the next piece of a streamed field: text and lists grow, and anything else is replaced.
pub(super) fn grow(fields: &mut Map<String, Value>, key: &str, piece: &Value) {
    match (fields.get_mut(key), piece) {
        (_, Value::Null) => {}
        (Some(Value::String(text)), Value::String(more)) => text.push_str(more),
        (Some(Value::Array(items)), Value::Array(more)) => items.extend_from_slice(more),
        _ => drop(fields.insert(key.to_owned(), piece.clone())),
    }
}
