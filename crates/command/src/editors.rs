//! MCP servers as editors and other agents write them, restated in our own fields.

use std::path::Path;

use errand_text::tr;
use serde_json::{Map, Value};

use crate::catalogue_file::{Fault, fault, take};
use crate::variables::project_of;

/// Our fields, and the names that other programs have for them, in lower case and without `_`.
const NAMES: [(&str, &[&str]); 7] = [
    ("url", &["serverurl", "httpurl"]),
    ("headers", &["httpheaders"]),
    ("envFile", &["envfile"]),
    ("disabledTools", &["disabledtools", "excludetools"]),
    ("enabledTools", &["enabledtools", "includetools"]),
    ("startup_timeout_s", &["startuptimeoutsec"]),
    ("timeout_s", &["tooltimeoutsec"]),
];

/// The tables of servers under VS Code's and Zed's keys, taken out of the top of a file.
pub(crate) fn take_servers(fields: &mut Map<String, Value>, file: Option<&Path>) -> Vec<Value> {
    let in_settings = fields.get_mut("mcp").and_then(|mcp| mcp.get_mut("servers")).map(Value::take);
    let at_top = ["servers", "mcp.servers", "contextservers"].map(|key| take(fields, key));
    let mut tables: Vec<Value> =
        at_top.into_iter().chain([in_settings]).flatten().filter(Value::is_object).collect();
    // These editors start a project's servers in the project.
    if file.and_then(project_of).is_some() {
        let entries = tables.iter_mut().filter_map(Value::as_object_mut).flat_map(Map::values_mut);
        for entry in entries.filter_map(Value::as_object_mut) {
            entry.entry("cwd").or_insert("${workspaceFolder}".into());
        }
    }
    tables
}

/// Restates one server's entry.
pub(crate) fn restate(entry: &mut Value) -> Result<(), Fault> {
    let Some(fields) = entry.as_object_mut() else { return Ok(()) };
    fields.retain(|_, value| !value.is_null());
    for (ours, theirs) in NAMES {
        for value in theirs.iter().filter_map(|name| take(fields, name)).collect::<Vec<_>>() {
            match (fields.get_mut(ours), value) {
                (Some(Value::Array(names)), Value::Array(more)) => names.extend(more),
                (Some(_), _) => {}
                (None, value) => drop(fields.insert(ours.to_owned(), value)),
            }
        }
    }
    match take(fields, "enabled") {
        None | Some(Value::Bool(true)) => {}
        Some(Value::Bool(false)) => drop(fields.insert("disabled".into(), true.into())),
        Some(_) => return fault("enabled", tr!("expected true or false", "应为 true 或 false")),
    }
    if let Some(Value::Array(arguments)) = fields.get_mut("args") {
        arguments.iter_mut().for_each(make_text);
    }
    Ok(())
}

/// Makes text of a table's numbers and booleans, and drops what is `null`.
pub(crate) fn make_texts(table: &mut Value) {
    if let Value::Object(members) = table {
        members.retain(|_, value| !value.is_null());
        members.values_mut().for_each(make_text);
    }
}

fn make_text(value: &mut Value) {
    if value.is_number() || value.is_boolean() {
        *value = value.to_string().into();
    }
}
