//! Putting a reply together from its pieces, in any API.

use serde_json::{Map, Value};

use crate::fault::Fault;
use crate::reply::Reply;

pub(super) const MAX_CALLS: usize = 1024;

/// Builds a reply from a whole body, or from the events of a stream. It holds the pieces that only
/// its own API has, until `finish` adds them to the reply.
pub(super) trait Assembler: Send {
    fn push(&mut self, draft: &mut Draft, value: &Value) -> Result<(), Fault>;
    fn finish(self: Box<Self>, reply: Reply) -> Result<Reply, Fault>;
}

/// The reply so far. Its text only ever grows.
#[derive(Default)]
pub(super) struct Draft {
    pub reply: Reply,
    pub stage: Stage,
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

/// The items of a list, and none of anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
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
