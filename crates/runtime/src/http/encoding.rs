//! Writing a param so that it stays within its path segment or its query value.

use errand_command::http::Style;
use errand_text::tr;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::ending::{Code, Stop};
use crate::template::as_text;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn pair(name: &str, value: &Value) -> String {
    format!("{}={}", escape(name), escape(&as_text(value)))
}

/// The items of an array, the names and values of an object, or else the value.
pub(super) fn parts(value: &Value, style: Style) -> Vec<String> {
    match value {
        _ if style == Style::Json => vec![value.to_string()],
        Value::Array(items) => items.iter().map(as_text).collect(),
        Value::Object(members) if style == Style::Exploded => {
            members.iter().map(|(name, value)| format!("{name}={}", as_text(value))).collect()
        }
        Value::Object(members) => {
            members.iter().flat_map(|(name, value)| [name.clone(), as_text(value)]).collect()
        }
        one => vec![as_text(one)],
    }
}

/// The value as one escaped piece of an address.
pub(super) fn joined(value: &Value, style: Style) -> String {
    let separator = match (value, style) {
        (Value::Object(members), Style::Exploded) => {
            return members.iter().map(|(name, one)| pair(name, one)).collect::<Vec<_>>().join(",");
        }
        (_, Style::Joined(other)) if other != ',' => escape(&other.to_string()),
        _ => ",".to_owned(),
    };
    parts(value, style).iter().map(|part| escape(part)).collect::<Vec<_>>().join(&separator)
}

/// Escaping does not save `..`: clients and proxies resolve it, and some after they have decoded `/`.
pub(super) fn segment(name: &str, value: &Value, style: Style) -> Result<String, Stop> {
    let text = parts(value, style).join(",");
    if text.is_empty() || text.split(['/', '\\', ';']).any(|step| matches!(step, "." | "..")) {
        return Err(leaves_its_segment(name));
    }
    Ok(joined(value, style))
}

fn leaves_its_segment(name: &str) -> Stop {
    let message = tr!(
        "`{name}` is part of the address, and this value could lead to another; give one with no `..` or `/`",
        "`{name}` 是地址的一部分，而这个值可能指向其他地址；请给出不含 `..` 或 `/` 的非空值"
    );
    Stop::new(Code::InvalidParams, message)
}

/// The escaped `name=value` pairs of a query or a form.
pub(super) fn pairs(name: &str, value: &Value, style: Style) -> Vec<String> {
    match (value, style) {
        (Value::Null, _) => Vec::new(),
        (Value::Array(items), Style::Repeated | Style::FormField) => {
            items.iter().map(|one| pair(name, one)).collect()
        }
        (_, Style::FormField) => vec![pair(name, value)],
        (Value::Array(items), Style::Bracketed) => {
            // With no index, nothing would tell where one item's members end.
            let is_nested = items.iter().any(|one| one.is_object() || one.is_array());
            let item = |at| if is_nested { format!("{name}[{at}]") } else { format!("{name}[]") };
            items.iter().enumerate().flat_map(|(at, one)| pairs(&item(at), one, style)).collect()
        }
        (Value::Object(members), Style::Bracketed) => members
            .iter()
            .flat_map(|(key, one)| pairs(&format!("{name}[{key}]"), one, style))
            .collect(),
        (Value::Object(members), Style::Repeated) => {
            members.iter().flat_map(|(key, one)| pairs(key, one, style)).collect()
        }
        _ => vec![format!("{}={}", escape(name), joined(value, style))],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_style_keeps_values_apart_from_its_own_marks() {
        let list = json!(["a,b", "c&d=e"]);
        let table = json!({"min": 1.0, "tags": ["x"]});
        for (value, style, expected) in [
            (&list, Style::Repeated, "q=a%2Cb&q=c%26d%3De"),
            (&list, Style::Joined(','), "q=a%2Cb,c%26d%3De"),
            (&list, Style::Joined('|'), "q=a%2Cb%7Cc%26d%3De"),
            (&table, Style::Repeated, "min=1&tags=x"),
            (&table, Style::Bracketed, "q%5Bmin%5D=1&q%5Btags%5D%5B%5D=x"),
            (&json!({"a": 1}), Style::Json, "q=%7B%22a%22%3A1%7D"),
        ] {
            assert_eq!(pairs("q", value, style).join("&"), expected);
        }
    }
}
