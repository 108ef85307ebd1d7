//! YAML as OpenAPI restricts it: JSON's values, with every key a text. So `on` and `no` are words.

use std::collections::HashMap;

use errand_text::{excerpt, tr};
use granit_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

use crate::MAX_LINE_BYTES;
use crate::problem::is_deeper_than;

/// What each value counts for, besides its text, in the size of a document whose aliases multiply.
const NODE_BYTES: usize = 32;
const MAX_EXPANDED_BYTES: usize = 8 * MAX_LINE_BYTES;

/// A list or a table whose end has not come. A table's items are keys and values in turn.
#[derive(Default)]
struct Open {
    is_table: bool,
    items: Vec<Value>,
    anchor: usize,
    size_before: usize,
}

/// The one document in the text.
pub(crate) fn read(text: &str) -> Result<Value, String> {
    let mut open = vec![Open::default()];
    let mut anchors: HashMap<usize, (Value, usize)> = HashMap::new();
    let mut size = 0;
    let mut size_of_anchors = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| error.to_string())?;
        let at_line =
            |problem: String| tr!("line {}: {problem}", "第 {} 行：{problem}", span.start.line());
        let is_key = open.last().is_some_and(|last| last.is_table && last.items.len() % 2 == 0);
        let is_table = matches!(event, Event::MappingStart { .. });
        let mut size_before = size;
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                size += value.len();
                let is_text = is_key
                    || !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.core_suffix() == Some("str"));
                (if is_text { value.into() } else { plain(&value) }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let circle = || at_line(tr!("an alias holds itself", "别名包含了它自己"));
                let (value, bytes) = anchors.get(&anchor_id).ok_or_else(circle)?;
                size += bytes;
                let room = errand_parser::MAX_DEPTH.checked_sub(open.len());
                if room.is_none_or(|levels| is_deeper_than(value, levels)) {
                    return Err(errand_parser::Error::TooDeep.to_string());
                }
                (value.clone(), 0)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(Open { is_table, items: Vec::new(), anchor: anchor_id, size_before });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let ended = open.pop().unwrap_or_default();
                size_before = ended.size_before;
                let value = match ended.is_table {
                    true => table(ended.items).map_err(at_line)?,
                    false => ended.items.into(),
                };
                (value, ended.anchor)
            }
            _ => continue,
        };
        size += NODE_BYTES;
        if anchor != 0 {
            size_of_anchors += size - size_before;
            anchors.insert(anchor, (value.clone(), size - size_before));
        }
        if size + size_of_anchors > MAX_EXPANDED_BYTES {
            return Err(at_line(tr!("its aliases make it too large", "别名展开后内容过大")));
        }
        if let Some(last) = open.last_mut() {
            last.items.push(value);
        }
    }
    let mut documents = open.into_iter().flat_map(|top| top.items).filter(|one| !one.is_null());
    match (documents.next(), documents.next()) {
        (first, None) => Ok(first.unwrap_or_default()),
        _ => Err(tr!("it holds several documents; keep one", "文件中有多个文档；请只保留一个")),
    }
}

/// What JSON would not take for a number, such as `007` or `12:30`, stays text.
fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => text.parse().map_or_else(|_| text.into(), Value::Number),
    }
}

fn table(items: Vec<Value>) -> Result<Value, String> {
    let mut members = Map::new();
    let mut merged = Vec::new();
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
        match value {
            Value::Array(tables) if key == "<<" => merged.extend(tables),
            value if key == "<<" => merged.push(value),
            _ if members.contains_key(&key) => {
                let key = excerpt(&key, 80);
                return Err(tr!(
                    "the table that ends here has `{key}` twice",
                    "在此结束的表中 `{key}` 出现了两次"
                ));
            }
            value => drop(members.insert(key, value)),
        }
    }
    for (key, value) in merged.iter().filter_map(Value::as_object).flatten() {
        members.entry(key).or_insert_with(|| value.clone());
    }
    Ok(members.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_jsons_and_merges_yield_to_a_tables_own_keys() {
        let text = "---\r\na: &a {200: on, b: 1.5}\r\nc:\r\n  <<: *a\r\n  b: [007, '1', ~, 1e30]\r\n---\r\n";
        let merged = json!({"b": ["007", "1", null, 1e30], "200": "on"});
        assert_eq!(read(text).unwrap(), json!({"a": {"200": "on", "b": 1.5}, "c": merged}));
    }

    #[test]
    fn what_has_no_one_reading_or_no_end_is_refused() {
        let level = |at: usize| format!("k{at}: &k{at} [{}]\n", format!("*k{},", at - 1).repeat(9));
        let first = format!("k0: &k0 {}\n", "x".repeat(1000));
        let multiplying = first + &(1..12).map(level).collect::<String>();
        for (text, part) in [
            ("a: 1\na: 2", "`a` twice"),
            ("a: 1\n---\nb: 2", "several documents"),
            ("a: &a [*a]", "holds itself"),
            (&multiplying, "too large"),
            (&"[".repeat(100_000), "line 1"),
        ] {
            assert!(read(text).unwrap_err().contains(part), "{part}");
        }
    }
}
