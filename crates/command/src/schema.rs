//! JSON Schema as tools really have it: older drafts and OpenAPI's dialect, restated once as draft 2020-12.

use std::collections::HashSet;

use errand_text::{excerpt, tr};
use jsonschema::{Draft, Validator};
use serde_json::{Map, Value, json};

/// Keywords whose keys are names that the user chose, each with a schema.
pub(crate) const MAPS: [&str; 5] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas"];
const LISTS: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const CHOICES: [&str; 2] = ["anyOf", "oneOf"];
const SINGLES: [&str; 8] =
    ["items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else"];

/// The subschema of `root` that a `$ref` within the document points to.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer =
        percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    root.pointer(&pointer)
}

/// The schema and all that describe the same value through references, combinations and conditions.
pub fn facets<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    reachable(root, schema, |facet| {
        let lists = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| facet[key].as_array());
        let conditional = ["then", "else"].into_iter().filter_map(|key| facet.get(key));
        let dependent = facet["dependentSchemas"].as_object().into_iter().flat_map(Map::values);
        lists.flatten().chain(conditional).chain(dependent)
    })
}

/// The schema and all that `$ref` and `inner` lead to from it, each once and the nearest first.
pub(crate) fn reachable<'a, I: Iterator<Item = &'a Value>>(
    root: &'a Value,
    schema: &'a Value,
    inner: impl Fn(&'a Value) -> I,
) -> Vec<&'a Value> {
    let mut all = vec![schema];
    let mut seen = HashSet::from([std::ptr::from_ref(schema)]);
    let mut next = 0;
    while let Some(&one) = all.get(next) {
        next += 1;
        let target = one["$ref"].as_str().and_then(|reference| resolve(root, reference));
        all.extend(target.into_iter().chain(inner(one)).filter(|found| seen.insert(*found)));
    }
    all
}

/// Visits each direct subschema with the keyword that holds it.
pub fn for_each_subschema(schema: &mut Value, mut visit: impl FnMut(&str, &mut Value)) {
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match value {
            Value::Object(map) if MAPS.contains(&key.as_str()) => {
                map.values_mut().for_each(|one| visit(key, one))
            }
            Value::Array(list) if LISTS.contains(&key.as_str()) => {
                list.iter_mut().for_each(|one| visit(key, one))
            }
            Value::Object(_) if SINGLES.contains(&key.as_str()) => visit(key, value),
            _ => {}
        }
    }
}

pub(crate) fn standardize(schema: &Value) -> Value {
    let mut schema = schema.clone();
    restate(&mut schema);
    schema
}

fn restate(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    fields.shift_remove("$schema");
    if fields.get("items").is_some_and(Value::is_array) {
        rename(fields, "items", "prefixItems");
        rename(fields, "additionalItems", "items");
    }
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(&Value::Bool(is_exclusive)) = fields.get(exclusive) {
            fields.shift_remove(exclusive);
            if is_exclusive {
                rename(fields, bound, exclusive);
            }
        }
    }
    if let Some(Value::Object(dependencies)) = fields.shift_remove("dependencies") {
        for (name, needs) in dependencies {
            let keyword = if needs.is_array() { "dependentRequired" } else { "dependentSchemas" };
            if let Value::Object(entries) = fields.entry(keyword).or_insert(json!({})) {
                entries.insert(name, needs);
            }
        }
    }
    // A tuple's members have moved, and references to them move too.
    if let Some(Value::String(reference)) = fields.get_mut("$ref") {
        let mut steps: Vec<&str> = reference.split('/').collect();
        for at in 2..steps.len() {
            if steps[at - 1] == "items" && steps[at].parse::<usize>().is_ok() {
                steps[at - 1] = "prefixItems";
            }
        }
        *reference = steps.join("/");
    }
    if fields.shift_remove("nullable") == Some(Value::Bool(true)) {
        allow_null(fields);
    }
    // OpenAI's strict tools make an enum optional by its `type` alone.
    let types = fields.get("type").and_then(Value::as_array);
    if types.is_some_and(|types| types.contains(&json!("null")))
        && let Some(Value::Array(options)) = fields.get_mut("enum")
        && !options.contains(&Value::Null)
    {
        options.push(Value::Null);
    }
    for_each_subschema(schema, |_, inner| restate(inner));
}

fn rename(fields: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = fields.shift_remove(from) {
        fields.insert(to.to_owned(), value);
    }
}

/// OpenAPI 3.0's `nullable`.
fn allow_null(fields: &mut Map<String, Value>) {
    let combined = ["$ref", "allOf", "anyOf", "oneOf", "const"];
    if combined.iter().any(|key| fields.contains_key(*key)) {
        let moved =
            combined.iter().chain(&["type"]).filter_map(|key| fields.shift_remove_entry(*key));
        let whole = Value::Object(moved.collect());
        fields.insert("anyOf".into(), json!([whole, {"type": "null"}]));
    }
    for (key, null) in [("type", json!("null")), ("enum", Value::Null)] {
        match fields.get_mut(key) {
            Some(Value::Array(options)) if !options.contains(&null) => options.push(null),
            Some(one @ Value::String(_)) if *one != null => {
                *one = Value::Array(vec![one.take(), null])
            }
            _ => {}
        }
    }
}

/// Refuses unnamed params wherever a schema names some and does not speak of others.
///
/// `is_whole` says that `schema` is all that describes its value, unlike one branch of a combination.
fn close(root: &Value, schema: &mut Value, is_whole: bool, is_root: bool) {
    for_each_subschema(schema, |keyword, inner| match keyword {
        "properties" | "patternProperties" | "additionalProperties" | "items" | "prefixItems" => {
            close(root, inner, true, false);
        }
        "$defs" | "definitions" | "allOf" | "anyOf" | "oneOf" => close(root, inner, false, false),
        _ => {}
    });
    let others = ["additionalProperties", "unevaluatedProperties"];
    if !is_whole || others.iter().any(|key| schema.get(key).is_some()) {
        return;
    }
    let names_some =
        |facet: &Value| facet["properties"].as_object().is_some_and(|names| !names.is_empty());
    let is_free_form = |branch: &Value| {
        let facets = facets(root, branch);
        facets.iter().any(|facet| facet["type"] == "object") && !facets.into_iter().any(names_some)
    };
    let all = facets(root, schema);
    let choices = all.iter().flat_map(|facet| CHOICES.map(|key| facet[key].as_array())).flatten();
    let may_be_free_form = choices.flatten().any(is_free_form);
    if !is_root && (!all.iter().copied().any(names_some) || may_be_free_form) {
        return;
    }
    let keyword = if all.len() == 1 { "additionalProperties" } else { "unevaluatedProperties" };
    let is_defined = |name: &str| all.iter().any(|facet| facet["properties"].get(name).is_some());
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let only_required: Vec<String> =
        required.filter(|name| !is_defined(name)).map(str::to_owned).collect();
    let Some(fields) = schema.as_object_mut() else { return };
    if let Value::Object(properties) = fields.entry("properties").or_insert(json!({})) {
        properties.extend(only_required.into_iter().map(|name| (name, Value::Bool(true))));
    }
    fields.insert(keyword.into(), false.into());
}

/// Makes each branch of a choice report one plain failure. Left alone, the validator explains every
/// failed branch of every nested choice, which is exponential in the depth of the value.
fn silence_branches(schema: &mut Value) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref") {
        let mut steps: Vec<&str> = reference.split('/').collect();
        for at in (2..steps.len()).rev() {
            if CHOICES.contains(&steps[at - 1]) && steps[at].parse::<usize>().is_ok() {
                steps.insert(at + 1, "if");
            }
        }
        *reference = steps.join("/");
    }
    for_each_subschema(schema, |keyword, inner| {
        silence_branches(inner);
        if CHOICES.contains(&keyword) {
            let branch = [("if", inner.take()), ("else", false.into())];
            *inner = branch.into_iter().collect();
        }
    });
}

/// A validator that accepts what [`compile`]'s does, and is quick to say why it does not.
pub(crate) fn compile_explainer(standard: &Value) -> Result<Validator, String> {
    let mut schema = closed(standard);
    silence_branches(&mut schema);
    build(&schema)
}

pub(crate) fn compile(standard: &Value) -> Result<Validator, String> {
    if standard.get("type").and_then(Value::as_str).is_some_and(|kind| kind != "object") {
        return Err(tr!(
            "the schema's `type` must be `object`",
            "schema 的 `type` 必须是 `object`"
        ));
    }
    build(&closed(standard))
}

fn closed(standard: &Value) -> Value {
    let mut closed = standard.clone();
    close(standard, &mut closed, true, true);
    closed
}

fn build(schema: &Value) -> Result<Validator, String> {
    jsonschema::options()
        .with_draft(Draft::Draft202012)
        .should_validate_formats(true)
        // The libraries that emit these two formats also accept times without an offset.
        .with_format("date-time", |text: &str| {
            text.len() > 10
                && text.as_bytes()[4] == b'-'
                && jiff::fmt::temporal::Pieces::parse(text).is_ok()
        })
        .with_format("time", |text: &str| {
            text.contains(':')
                && jiff::fmt::temporal::Pieces::parse(&format!("2000-01-01T{text}")).is_ok()
        })
        .build(schema)
        .map_err(|error| {
            let (place, problem) =
                (error.instance_path().to_string(), excerpt(&error.to_string(), 300));
            tr!(
                "not a valid JSON Schema at `#{place}`: {problem}",
                "`#{place}` 处不是有效的 JSON Schema：{problem}"
            )
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(schema: Value, valid: &[Value], invalid: &[Value]) {
        let validator = compile(&standardize(&schema)).unwrap();
        valid.iter().for_each(|value| assert!(validator.is_valid(value), "refused {value}"));
        invalid.iter().for_each(|value| assert!(!validator.is_valid(value), "accepted {value}"));
    }

    #[test]
    fn unnamed_params_are_invalid_unless_allowed_in_so_many_words() {
        check(json!({}), &[json!({})], &[json!({"x": 1})]);
        check(json!({"additionalProperties": true}), &[json!({"x": 1})], &[]);
        check(json!({"required": ["x"]}), &[json!({"x": 1})], &[json!({"x": 1, "y": 1})]);
        check(
            json!({"properties": {"free": {"type": "object"}, "rows": {"items": {"properties": {"a": {}}}}}}),
            &[json!({"free": {"x": 1}, "rows": [{"a": 1}]})],
            &[json!({"rows": [{"b": 1}]})],
        );
    }

    #[test]
    fn names_count_through_references_and_combinations() {
        let kind =
            |name: &str| json!({"type": "object", "properties": {name: {}}, "required": [name]});
        check(
            json!({"$defs": {"A": kind("a")}, "properties": {
                "both": {"allOf": [{"$ref": "#/$defs/A"}, kind("b")]},
                "maybe": {"anyOf": [{"$ref": "#/$defs/A"}, {"type": "null"}]},
                "loose": {"anyOf": [{"$ref": "#/$defs/A"}, {"type": "object"}]},
                "again": {"$ref": "#"},
            }}),
            &[
                json!({"both": {"a": 1, "b": 1}, "maybe": null, "loose": {"z": 1}, "again": {"maybe": {"a": 1}}}),
            ],
            &[
                json!({"both": {"a": 1, "b": 1, "c": 1}}),
                json!({"maybe": {"a": 1, "b": 1}}),
                json!({"again": {"z": 1}}),
            ],
        );
    }

    #[test]
    fn older_dialects() {
        check(
            json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": {
                "pair": {"items": [{"type": "integer"}, {"$ref": "#/properties/pair/items/0"}], "additionalItems": false},
                "size": {"type": "number", "minimum": 0, "exclusiveMinimum": true, "nullable": true},
                "at": {"type": "string", "format": "date-time"},
                "path": {"type": "string", "format": "path"},
                "unit": {"type": ["string", "null"], "enum": ["c", "f"]},
            }}),
            &[
                json!({"pair": [1, 2], "size": null, "at": "2026-03-01T08:00:00", "path": "a", "unit": null}),
            ],
            &[
                json!({"pair": [1, "2"]}),
                json!({"pair": [1, 2, 3]}),
                json!({"size": 0}),
                json!({"at": "tomorrow"}),
            ],
        );
    }
}
