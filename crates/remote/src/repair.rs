//! Mending a call's arguments where there is only one reading.

use errand_command::{Call, Catalogue, Command, Failure, schema};
use errand_parser::Error;
use serde_json::{Value, json};

/// Reads the text of a call's arguments, and adds the code of each repair to `repairs`.
pub(crate) fn read_arguments(text: &str, repairs: &mut Vec<&'static str>) -> Result<Value, Error> {
    let mut text = text.trim();
    if text.is_empty() || text == "null" {
        return Ok(json!({}));
    }
    if let Some(fenced) = text.strip_prefix("```") {
        let fenced = fenced.trim_start_matches(char::is_alphabetic);
        text = fenced.strip_suffix("```").ok_or(Error::CutOff)?;
        repairs.push("code_fence");
    }
    let found = errand_parser::parse(text)?;
    repairs.extend(found.repairs.iter().map(|repair| repair.code()));
    match found.value {
        Value::String(inner) if inner.trim_start().starts_with(['{', '"']) => {
            repairs.push("double_encoded");
            read_arguments(&inner, repairs)
        }
        value => Ok(value),
    }
}

/// Validates the call as it is, or failing that with quoted values unquoted.
pub(crate) fn validate(
    catalogue: &Catalogue,
    mut call: Call,
    repairs: &mut Vec<&'static str>,
) -> Result<Command, Failure> {
    let invalid = match catalogue.validate(call.clone()) {
        Ok(command) => return Ok(command),
        Err(invalid) => invalid,
    };
    let root = catalogue.get(&call.method).ok_or(invalid)?.standard_schema();
    unquote(root, &[root], &mut call.params, repairs);
    Ok(catalogue.validate(call)?)
}

/// Replaces each string that no schema for its place allows with the JSON that it spells, if one allows that.
fn unquote(root: &Value, schemas: &[&Value], value: &mut Value, repairs: &mut Vec<&'static str>) {
    let facets: Vec<&Value> =
        schemas.iter().flat_map(|schema| schema::facets(root, schema)).collect();
    if let Value::String(text) = value
        && !facets.iter().any(|facet| allows(facet, "string"))
        && let Ok(found) = errand_parser::parse(text)
        && found.repairs.is_empty()
        && !found.value.is_null()
        && facets.iter().any(|facet| allows(facet, type_of(&found.value)))
    {
        *value = found.value;
        let is_nested = value.is_array() || value.is_object();
        repairs.push(if is_nested { "double_encoded" } else { "quoted_value" });
    }
    let mut descend = |value: &mut Value, place: &dyn Fn(&Value) -> Option<&Value>| {
        let schemas: Vec<&Value> = facets.iter().filter_map(|facet| place(facet)).collect();
        if !schemas.is_empty() {
            unquote(root, &schemas, value, repairs);
        }
    };
    match value {
        Value::Object(members) => members.iter_mut().for_each(|(name, member)| {
            descend(member, &|facet| {
                facet["properties"].get(name).or(facet.get("additionalProperties"))
            });
        }),
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, item)| {
            descend(item, &|facet| facet["prefixItems"].get(index).or(facet.get("items")));
        }),
        _ => {}
    }
}

/// Whether the schema names this type, or lists a value of it. The validator tells integers from other numbers.
fn allows(facet: &Value, kind: &str) -> bool {
    let types =
        facet["type"].as_array().map_or(std::slice::from_ref(&facet["type"]), Vec::as_slice);
    let mut listed = facet["enum"].as_array().into_iter().flatten().chain(facet.get("const"));
    types.iter().any(|name| name == kind || (name == "integer" && kind == "number"))
        || listed.any(|value| type_of(value) == kind)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
