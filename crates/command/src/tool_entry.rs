//! One entry of a catalogue's `tools`, read leniently where no guard can be lost by it.

use errand_text::{closest, tr};
use serde_json::{Map, Value, json};

use crate::catalogue_file::{Fault, Origin, fault, take, typed};
use crate::http::Method;
use crate::misplaced::{self, Misplaced};
use crate::{CatalogueError, Permission, RESERVED_PREFIX, Tool, editors};

const FIELDS: [&str; 21] = [
    "name",
    "description",
    "parameters",
    "inputSchema",
    "input_schema",
    "permission",
    "run",
    "env",
    "cwd",
    "phrases",
    "examples",
    "aliases",
    "scenes",
    "enters_scene",
    "private",
    "timeout_s",
    "exit_codes",
    "expand_home",
    "bind",
    "http",
    "read_only",
];

pub(crate) fn is_reserved(name: &str) -> bool {
    name.to_ascii_lowercase().starts_with(RESERVED_PREFIX)
}

/// Why no tool can have this name.
pub(crate) fn name_fault(name: &str) -> Option<String> {
    if name.trim().is_empty() || name.chars().any(char::is_control) {
        Some(tr!("a tool is an object with a name in plain text", "工具应是带有纯文本名称的对象"))
    } else {
        is_reserved(name).then(|| {
            tr!("`errand.*` is reserved; rename the tool", "`errand.*` 是保留名称；请重命名该工具")
        })
    }
}

pub(crate) fn read(value: Value, index: usize, origin: Origin) -> Result<Tool, CatalogueError> {
    let mut given = if let Value::Object(fields) = value { fields } else { Map::new() };
    let mut twice = None;
    if let Some(Value::Object(function)) = take(&mut given, "function") {
        let differs =
            |(key, value): &(&String, &Value)| given.get(*key).is_some_and(|outer| outer != *value);
        twice = function.iter().find(differs).map(|(key, _)| key.clone());
        given.extend(function);
    }
    let name = take(&mut given, "name").unwrap_or_default();
    let name = name.as_str().unwrap_or_default();
    let tool = match (name_fault(name), twice) {
        (Some(problem), _) => fault("name", problem),
        (_, Some(field)) => given_twice(&field),
        _ => read_fields(name, given, origin.file.is_some()),
    };
    let label = if name.is_empty() { format!("#{}", index + 1) } else { name.to_owned() };
    tool.map_err(|fault| origin.error(Some(&label), fault))
}

fn given_twice<T>(field: &str) -> Result<T, Fault> {
    fault(field, tr!("it is given twice; keep one", "它出现了两次；请只保留一个"))
}

fn read_fields(name: &str, given: Map<String, Value>, is_in_file: bool) -> Result<Tool, Fault> {
    // The keys of these tables are params and enum values, which may have any name.
    let has_free_keys = |key: &str| ["aliases", "bind"].contains(&key.to_lowercase().as_str());
    let tables = given.iter().filter(|(key, _)| !has_free_keys(key));
    let mut slips: Vec<_> = tables.flat_map(|(key, value)| misplaced::within(key, value)).collect();
    let builtin = given.get_key_value("builtin");
    slips.extend(builtin.map(|(key, value)| Misplaced { path: key.clone(), key, value }));
    // Tools from elsewhere are not the user's to mend, so they get the stricter reading instead.
    if let Some(slip) = slips.first().filter(|_| is_in_file) {
        return fault(&slip.path, slip.problem());
    }
    let least_permission = slips.iter().filter_map(Misplaced::permission).max();
    let is_private = slips.iter().any(Misplaced::is_private);

    let mut fields = Map::from_iter([("name".to_owned(), name.into())]);
    for (key, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        // Other formats bring fields of their own, which are ignored. A slip in `private` must not be.
        match FIELDS.into_iter().find(|field| field.eq_ignore_ascii_case(&key)) {
            Some(field) if fields.contains_key(field) => return given_twice(field),
            Some(field) => drop(fields.insert(field.to_owned(), tidy(field, value))),
            None => refuse_slip(&key, &value)?,
        }
    }
    if fields.get("run").is_some_and(|run| run.as_array().is_none_or(Vec::is_empty)) {
        let problem = tr!(
            "expected a list of arguments such as [\"echo\", \"{{text}}\"], never a shell line",
            "应为参数列表，如 [\"echo\", \"{{text}}\"]，而不是 shell 命令行"
        );
        return fault("run", problem);
    }
    let has_permission = fields.contains_key("permission");
    let mut tool: Tool = typed(Value::Object(fields))?;
    if let Some(http) = &tool.http {
        if !tool.run.is_empty() {
            return fault(
                "http",
                tr!("give either `run` or `http`", "请给出 `run` 或 `http` 之一"),
            );
        }
        if let Method::Other(_) = http.method {
            let known = "GET, HEAD, OPTIONS, POST, PUT, PATCH, DELETE, QUERY";
            return fault("http.method", tr!("expected one of {known}", "应为 {known} 之一"));
        }
        tool.read_only |= http.method.only_reads();
        if http.method == Method::Delete && !has_permission {
            tool.permission = Permission::Dangerous;
        }
    }
    tool.permission = tool.permission.max(least_permission.unwrap_or(Permission::Safe));
    tool.private |= is_private;
    if !tool.parameters().is_object() {
        return fault("parameters", tr!("expected a JSON Schema object", "应为 JSON Schema 对象"));
    }
    Ok(tool)
}

/// Refuses an unknown field that is close to one of ours.
fn refuse_slip(key: &str, value: &Value) -> Result<(), Fault> {
    let could_be_meant = |field: &&str| match *field {
        "bind" | "http" => value.is_object(),
        field => field != "read_only",
    };
    let Some(meant) = closest(key, FIELDS.into_iter().filter(could_be_meant)) else {
        return Ok(());
    };
    fault(key, tr!("unknown field; did you mean `{meant}`?", "未知字段；是否想写 `{meant}`？"))
}

/// Accepts the short and differently cased forms that have one reading.
pub(crate) fn tidy(field: &str, value: Value) -> Value {
    match (field, value) {
        ("permission", word) => Permission::read(&word).map_or(word, |known| json!(known)),
        ("phrases" | "scenes" | "expand_home", Value::String(one)) => json!([one]),
        ("http", mut http) => {
            if let Some(Value::String(method)) = http.get_mut("method") {
                method.make_ascii_uppercase();
            }
            http.get_mut("headers").into_iter().for_each(editors::make_texts);
            http
        }
        ("examples", Value::Array(examples)) => examples
            .into_iter()
            .map(|one| if one.is_string() { json!({ "input": one }) } else { one })
            .collect(),
        (_, value) => value,
    }
}
