//! Long values that a line carries and errand never reads. Parsed, one can take a hundred times its size.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// A value of more bytes than this is long.
const LONG: usize = 64 << 10;

/// A long `meta`, as the JSON text that it came in. Clones share the text.
#[derive(Clone, Debug)]
pub struct LongMeta(Arc<RawValue>);

impl PartialEq for LongMeta {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

impl Serialize for LongMeta {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

pub(crate) fn members(object: &str) -> HashMap<String, &RawValue> {
    serde_json::from_str(object).unwrap_or_default()
}

/// A line's long `meta`, and the line with `null` in the place of all that need not be parsed: that
/// `meta`, those of its earlier lines, and each long member that is not `needed`.
pub(crate) fn set_aside(line: &str, needed: fn(&str) -> bool) -> (Option<LongMeta>, Cow<'_, str>) {
    if line.len() <= LONG {
        return (None, line.into());
    }
    let mut members = members(line);
    let history = members.get("history").and_then(|lines| serde_json::from_str(lines.get()).ok());
    let earlier: Vec<&RawValue> = history.unwrap_or_default();
    let earlier = earlier.into_iter().chain(members.get("so_far").copied());
    let mut unread: Vec<&RawValue> =
        earlier.filter_map(|line| self::members(line.get()).remove("meta")).collect();
    members.retain(|name, value| value.get().len() > LONG && !needed(name));
    unread.extend(members.values());

    let start = |value: &RawValue| value.get().as_ptr() as usize - line.as_ptr() as usize;
    unread.sort_by_key(|value| start(value));
    let (mut rest, mut at) = (String::new(), 0);
    for value in unread {
        rest.extend([&line[at..start(value)], "null"]);
        at = start(value) + value.get().len();
    }
    // JSON can break a line only between its tokens, and the echo must be one line.
    let echo = |meta: &&RawValue| RawValue::from_string(meta.get().replace(['\n', '\r'], " ")).ok();
    let meta = members.get("meta").and_then(echo).map(|meta| LongMeta(meta.into()));
    (meta, (rest + &line[at..]).into())
}
