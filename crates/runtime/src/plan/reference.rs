//! Params that use earlier results. A reference is an object, so no text is ever mistaken for one.

use errand_command::Tool;
use errand_text::tr;
use serde_json::{Map, Value};

use crate::template::as_text;

enum Reference<'a> {
    /// `{"$from": "weather.days.0.high"}`
    From(&'a str),
    /// `{"$join": ["High: ", {"$from": "weather.high"}]}`
    Join(&'a [Value]),
}

fn reference(fields: &Map<String, Value>) -> Result<Option<Reference<'_>>, String> {
    match (fields.get("$from"), fields.get("$join")) {
        (None, None) => Ok(None),
        (Some(Value::String(source)), None) if fields.len() == 1 => {
            Ok(Some(Reference::From(source)))
        }
        (None, Some(Value::Array(parts))) if fields.len() == 1 => Ok(Some(Reference::Join(parts))),
        _ => Err(tr!(
            "write a reference as {{\"$from\": \"ID.path\"}} or {{\"$join\": […]}}, with no other key",
            "引用应写成 {{\"$from\": \"ID.path\"}} 或 {{\"$join\": […]}}，且不带其他键"
        )),
    }
}

fn is_reference(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| !matches!(reference(fields), Ok(None)))
}

/// The value with each reference replaced. What `lookup` gives is data, and is not searched for references.
pub(super) fn resolve<E: From<String>>(
    value: &Value,
    lookup: &mut dyn FnMut(&str) -> Result<Value, E>,
) -> Result<Value, E> {
    match value {
        Value::Array(items) => items.iter().map(|item| resolve(item, lookup)).collect(),
        Value::Object(fields) => match reference(fields)? {
            Some(Reference::From(source)) => lookup(source),
            Some(Reference::Join(parts)) => {
                let parts =
                    parts.iter().map(|part| resolve(part, lookup).map(|part| as_text(&part)));
                parts.collect::<Result<String, E>>().map(Value::from)
            }
            None => fields
                .iter()
                .map(|(name, value)| Ok((name.clone(), resolve(value, lookup)?)))
                .collect(),
        },
        other => Ok(other.clone()),
    }
}

/// Every `$from` in the value.
pub(super) fn sources(value: &Value) -> Result<Vec<String>, String> {
    let mut sources = Vec::new();
    resolve::<String>(value, &mut |source| {
        sources.push(source.to_owned());
        Ok(Value::Null)
    })?;
    Ok(sources)
}

/// The JSON Pointer of each reference in the value, below `place`.
pub(super) fn places(value: &Value, place: &str) -> Vec<String> {
    let below = |name: &str, value| {
        places(value, &format!("{place}/{}", name.replace('~', "~0").replace('/', "~1")))
    };
    match value {
        _ if is_reference(value) => vec![place.to_owned()],
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, item)| below(&at.to_string(), item)).collect()
        }
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, value)| below(name, value)).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn step_of(source: &str) -> &str {
    source.split('.').next().unwrap_or_default()
}

/// The part of a step's output that a source names.
pub(super) fn follow<'a>(output: &'a Value, source: &str) -> Option<&'a Value> {
    source.split('.').skip(1).try_fold(output, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        other => other.get(key),
    })
}

/// Programs print text, so a result takes the type that its param asks for, if it has exactly that reading.
pub(super) fn fit_types(tool: &Tool, written: &Value, resolved: &mut Value) {
    let params = resolved.as_object_mut().into_iter().flatten();
    for (name, value) in params.filter(|(name, _)| is_reference(&written[name])) {
        let read =
            value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(Value::Null);
        match tool.property(name).and_then(|schema| schema["type"].as_str()) {
            Some("string") if !value.is_null() => *value = as_text(value).into(),
            Some("number" | "integer") if read.is_number() => *value = read,
            Some("boolean") if read.is_boolean() => *value = read,
            _ => {}
        }
    }
}
