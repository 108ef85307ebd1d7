//! Reading a catalogue in each of the forms that people have.

use std::path::Path;
use std::sync::Arc;

use errand_text::{closest, tr};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::http::Method;
use crate::misplaced::{self, Misplaced};
use crate::openapi::{self, Service};
use crate::{
    Catalogue, CatalogueError, Permission, RESERVED_PREFIX, Server, Source, Tool, bind, editors,
    syntax,
};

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

pub(crate) fn add_file(catalogue: &mut Catalogue, path: &Path) -> Result<(), CatalogueError> {
    let origin = path.display().to_string();
    let value = syntax::read_file(path).map_err(|problem| CatalogueError::new(&origin, problem))?;
    add_value(catalogue, value, &origin, Some(path))
}

pub(crate) fn add_value(
    catalogue: &mut Catalogue,
    value: Value,
    origin: &str,
    file: Option<&Path>,
) -> Result<(), CatalogueError> {
    let shape = || {
        let problem = tr!(
            "expected a list of tools, an OpenAPI document, or an object with a `tools` list, `mcpServers` or `openapi`",
            "应为工具列表、OpenAPI 文档，或带有 `tools` 列表、`mcpServers` 或 `openapi` 的对象"
        );
        CatalogueError::new(origin, problem)
    };
    if openapi::is_document(&value) && value.get("tools").is_none() {
        return openapi::add_document(catalogue, &value, origin, file);
    }
    let mut fields = match value {
        Value::Array(_) => Map::from_iter([("tools".to_owned(), value)]),
        Value::Object(fields) => fields,
        _ => return Err(shape()),
    };
    let builtin = take(&mut fields, "builtin").or_else(|| take(&mut fields, "builtins"));
    add_builtin(catalogue, builtin.as_ref(), origin)?;
    let mut tools = take(&mut fields, "tools");
    let mut servers = editors::take_servers(&mut fields, file);
    servers.extend(take(&mut fields, "mcpServers"));
    let services = take(&mut fields, "openapi").filter(Value::is_object);
    let has_parts = tools.is_some() || !servers.is_empty() || services.is_some();
    if !has_parts && (fields.contains_key("name") || fields.contains_key("function")) {
        tools = Some(json!([fields]));
    } else if has_parts || builtin.is_some() {
        refuse_loose_guards(&fields, origin)?;
    } else {
        return Err(shape());
    }
    let Value::Array(tools) = tools.unwrap_or(json!([])) else { return Err(shape()) };
    for (index, value) in tools.into_iter().enumerate() {
        let mut tool = read_tool(value, index, origin, file.is_some())?;
        let mut bound = tool.bound().clone();
        bind::expand(&mut bound, file)
            .map_err(|problem| CatalogueError::new(origin, problem).at(&tool.name, "bind"))?;
        catalogue.reads_more_than_its_files |= json!(tool.bound()).to_string().contains("${");
        tool.bind(bound);
        tool.source = file.map_or(Source::Described, |file| Source::File(file.to_owned()));
        catalogue
            .add(tool)
            .map_err(|error| CatalogueError { origin: origin.to_owned(), ..error })?;
    }
    for table in servers {
        let Value::Object(table) = table else { return Err(shape()) };
        for (name, entry) in table {
            add_server(catalogue, &name, entry, file).map_err(|(field, problem)| {
                CatalogueError::new(origin, problem).at(&name, &field)
            })?;
        }
    }
    for (name, entry) in services.iter().filter_map(Value::as_object).flatten() {
        let service: Service = read_entry(entry.clone())
            .map_err(|(field, problem)| CatalogueError::new(origin, problem).at(name, &field))?;
        service.add(catalogue, name, origin, file)?;
    }
    Ok(())
}

/// The field at fault, and the problem.
type Fault = (String, String);

/// Reads a server's or a document's entry.
fn read_entry<T: DeserializeOwned>(mut entry: Value) -> Result<T, Fault> {
    for table in ["env", "headers"] {
        if let Some(slip) = misplaced::within(table, &entry[table]).first() {
            return Err((slip.path.clone(), slip.problem()));
        }
        entry.get_mut(table).into_iter().for_each(editors::make_texts);
    }
    let overrides = entry.get_mut("overrides").and_then(Value::as_object_mut);
    for own in overrides.into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
        own.iter_mut().for_each(|(field, value)| *value = tidy(field, value.take()));
    }
    typed(entry)
}

fn add_server(
    catalogue: &mut Catalogue,
    name: &str,
    mut entry: Value,
    file: Option<&Path>,
) -> Result<(), Fault> {
    editors::restate(&mut entry)?;
    let mut server: Server = read_entry(entry)?;
    server.file = file.map(Path::to_owned);
    // An editor may turn off a server that is defined elsewhere.
    if !server.disabled {
        if server.command.is_some() == server.url.is_some() {
            let problem = tr!("give either `command` or `url`", "请给出 `command` 或 `url` 之一");
            return Err(("command".into(), problem));
        }
        let overrides = server.overrides.values_mut().map(|own| &mut own.bind);
        for bound in overrides.chain([&mut server.bind]) {
            bind::expand(bound, file).map_err(|problem| ("bind".to_owned(), problem))?;
        }
    }
    if is_reserved(&format!("{name}.")) || catalogue.servers.insert(name.into(), server).is_some() {
        let problem =
            tr!("this server name is taken; choose another", "此服务器名已被占用；请换一个");
        return Err(("mcpServers".into(), problem));
    }
    Ok(())
}

/// Adds the built-in tools that `builtin` asks for. Several files may ask for the same one.
fn add_builtin(
    catalogue: &mut Catalogue,
    wanted: Option<&Value>,
    origin: &str,
) -> Result<(), CatalogueError> {
    let names = match wanted {
        None | Some(Value::Null | Value::Bool(false)) => return Ok(()),
        Some(Value::Bool(true)) => None,
        Some(Value::Array(names)) => Some(names.as_slice()),
        Some(name) => Some(std::slice::from_ref(name)),
    };
    let all = Catalogue::builtin();
    let find = |name: &Value| {
        name.as_str().and_then(|name| all.get(name)).ok_or_else(|| {
            let known: Vec<&str> = all.tools().iter().map(|tool| tool.name.as_str()).collect();
            let known = known.join(", ");
            let problem = tr!(
                "{name} is not a built-in tool; write `true`, or a list of some of: {known}",
                "{name} 不是内置工具；请写 `true`，或列出其中的一些：{known}"
            );
            CatalogueError { field: Some("builtin".into()), ..CatalogueError::new(origin, problem) }
        })
    };
    let tools: Vec<_> = match names {
        None => all.tools().iter().collect(),
        Some(names) => names.iter().map(find).collect::<Result<_, _>>()?,
    };
    for tool in tools {
        if catalogue.get(&tool.name).is_none_or(|other| other.source != Source::Builtin) {
            catalogue.add(Arc::clone(tool))?;
        }
    }
    Ok(())
}

/// A guard at the top of a catalogue would seem to cover every tool, and covers none.
fn refuse_loose_guards(fields: &Map<String, Value>, origin: &str) -> Result<(), CatalogueError> {
    let mut members = fields.iter().map(|(key, value)| Misplaced { path: key.clone(), key, value });
    let is_guard =
        |one: &Misplaced| one.is_private() || one.permission().is_some() || one.key == "bind";
    let Some(guard) = members.find(is_guard) else {
        return Ok(());
    };
    let problem = tr!(
        "it has no effect on a whole catalogue; give it to each tool or server",
        "它对整个工具目录不起作用；请分别写在各个工具或服务器上"
    );
    Err(CatalogueError { field: Some(guard.path), ..CatalogueError::new(origin, problem) })
}

pub(crate) fn take(fields: &mut Map<String, Value>, name: &str) -> Option<Value> {
    let key = fields.keys().find(|key| key.replace('_', "").eq_ignore_ascii_case(name))?.clone();
    fields.shift_remove(&key)
}

fn is_reserved(name: &str) -> bool {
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

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| (error.path().to_string(), error.into_inner().to_string()))
}

fn read_tool(
    value: Value,
    index: usize,
    origin: &str,
    is_in_file: bool,
) -> Result<Tool, CatalogueError> {
    let mut given = if let Value::Object(fields) = value { fields } else { Map::new() };
    let mut twice = None;
    if let Some(Value::Object(function)) = take(&mut given, "function") {
        let differs =
            |(key, value): &(&String, &Value)| given.get(*key).is_some_and(|outer| outer != *value);
        twice = function.iter().find(differs).map(|(key, _)| key.clone());
        given.extend(function);
    }
    let name = take(&mut given, "name")
        .and_then(|name| name.as_str().map(str::to_owned))
        .unwrap_or_default();
    let label = if name.is_empty() { format!("#{}", index + 1) } else { name.clone() };
    let fail =
        |field: &str, problem: String| CatalogueError::new(origin, problem).at(&label, field);
    if let Some(problem) = name_fault(&name) {
        return Err(fail("name", problem));
    }
    let given_twice =
        |field: &str| fail(field, tr!("it is given twice; keep one", "它出现了两次；请只保留一个"));
    if let Some(field) = twice {
        return Err(given_twice(&field));
    }

    // The keys of these tables are params and enum values, which may have any name.
    let has_free_keys = |key: &str| ["aliases", "bind"].contains(&key.to_lowercase().as_str());
    let tables = given.iter().filter(|(key, _)| !has_free_keys(key));
    let mut slips: Vec<_> = tables.flat_map(|(key, value)| misplaced::within(key, value)).collect();
    slips.extend(given.get("builtin").map(|value| Misplaced {
        path: "builtin".into(),
        key: "builtin",
        value,
    }));
    // Tools from elsewhere are not the user's to mend, so they get the stricter reading instead.
    if let Some(slip) = slips.first().filter(|_| is_in_file) {
        return Err(fail(&slip.path, slip.problem()));
    }
    let least_permission = slips.iter().filter_map(Misplaced::permission).max();
    let is_private = slips.iter().any(Misplaced::is_private);

    let mut fields = Map::from_iter([("name".to_owned(), name.into())]);
    for (key, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        // Other formats bring fields of their own, which are ignored. A slip in `private` must not be.
        match FIELDS.into_iter().find(|field| field.eq_ignore_ascii_case(&key)) {
            Some(field) if fields.contains_key(field) => return Err(given_twice(field)),
            Some(field) => drop(fields.insert(field.to_owned(), tidy(field, value))),
            None => {
                let could_be_meant = |field: &&str| match *field {
                    "bind" | "http" => value.is_object(),
                    field => field != "read_only",
                };
                if let Some(meant) = closest(&key, FIELDS.into_iter().filter(could_be_meant)) {
                    return Err(fail(
                        &key,
                        tr!(
                            "unknown field; did you mean `{meant}`?",
                            "未知字段；是否想写 `{meant}`？"
                        ),
                    ));
                }
            }
        }
    }
    if fields.get("run").is_some_and(|run| run.as_array().is_none_or(Vec::is_empty)) {
        let problem = tr!(
            "expected a list of arguments such as [\"echo\", \"{{text}}\"], never a shell line",
            "应为参数列表，如 [\"echo\", \"{{text}}\"]，而不是 shell 命令行"
        );
        return Err(fail("run", problem));
    }
    let has_permission = fields.contains_key("permission");
    let mut tool: Tool =
        typed(Value::Object(fields)).map_err(|(field, problem)| fail(&field, problem))?;
    if let Some(http) = &tool.http {
        if !tool.run.is_empty() {
            return Err(fail(
                "http",
                tr!("give either `run` or `http`", "请给出 `run` 或 `http` 之一"),
            ));
        }
        if let Method::Other(_) = http.method {
            let known = "GET, HEAD, OPTIONS, POST, PUT, PATCH, DELETE, QUERY";
            return Err(fail("http.method", tr!("expected one of {known}", "应为 {known} 之一")));
        }
        tool.read_only |= http.method.only_reads();
        if http.method == Method::Delete && !has_permission {
            tool.permission = Permission::Dangerous;
        }
    }
    tool.permission = tool.permission.max(least_permission.unwrap_or(Permission::Safe));
    tool.private |= is_private;
    if !tool.parameters().is_object() {
        return Err(fail(
            "parameters",
            tr!("expected a JSON Schema object", "应为 JSON Schema 对象"),
        ));
    }
    if tool.timeout_s.is_some_and(|seconds| !(seconds > 0.0 && seconds <= 1e7)) {
        return Err(fail(
            "timeout_s",
            tr!("expected a positive number of seconds", "应为正的秒数"),
        ));
    }
    Ok(tool)
}

/// Accepts the short and differently cased forms that have one reading.
fn tidy(field: &str, value: Value) -> Value {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Call;

    fn load(name: &str, bytes: &[u8]) -> Result<Catalogue, CatalogueError> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
        Catalogue::load(&[folder.path().join(name)])
    }

    #[test]
    fn every_form_gives_the_same_tool() {
        let schema = r#"{"type": "object", "properties": {"n": {"type": "integer"}}}"#;
        let forms = [
            ("a.json", format!(r#"[{{"name": "t", "parameters": {schema}}}]"#)),
            ("a.json", format!(r#"{{"tools": [{{"name": "t", "inputSchema": {schema}, "annotations": {{}}}}]}}"#)),
            ("a.JSON", format!("\u{feff}[{{\"Name\": \"t\",\r\n\"input_schema\": {schema}}}]")),
            ("a", format!("// Mine\n[{{\"name\": \"t\", /* it's */ \"parameters\": {schema},}},]")),
            ("a", format!(r#"[{{"type": "function", "function": {{"name": "t", "parameters": {schema}}}}}]"#)),
            (
                "a",
                "[[tools]]\nname = 't'\npermission = 'Needs_Confirm'\nparameters.properties.n.type = 'integer'".into(),
            ),
        ];
        for (name, text) in forms {
            let catalogue = load(name, text.as_bytes()).unwrap();
            assert_eq!(catalogue.get("t").unwrap().permission, Permission::NeedsConfirm);
            assert!(catalogue.validate(Call::new("t", json!({"n": 1}))).is_ok(), "{text}");
            assert!(catalogue.validate(Call::new("t", json!({"n": "1"}))).is_err(), "{text}");
        }
    }

    #[test]
    fn a_field_below_one_of_the_tools_tables_is_refused() {
        let tables = [
            ("[tools.parameters]", "parameters"),
            ("[tools.parameters.properties]", "parameters.properties"),
            ("[tools.inputSchema.properties.n.items]", "inputSchema.properties.n.items"),
            ("[[tools.parameters.anyOf]]", "parameters.anyOf"),
            ("[[tools.examples]]\ninput = 'x'", "examples"),
            ("[tools.env]", "env"),
        ];
        let fields =
            ["permission = 'dangerous'", "Private = true", "scenes = ['car']", "builtin = true"];
        for (table, path) in tables {
            for field in fields {
                let text = format!("[[tools]]\nname = 't'\n{table}\n{field}");
                let error = load("a.toml", text.as_bytes()).unwrap_err();
                let key = field.split(' ').next().unwrap();
                assert_eq!(error.field, Some(format!("{path}.{key}")));
                assert!(error.problem.contains("move it"), "{error}");
            }
        }
        for text in [
            r#"{"name": "t", "parameters": {"properties": {}, "private": true}}"#,
            r#"{"tools": [{"name": "t"}], "permission": "dangerous"}"#,
            r#"{"mcpServers": {"s": {"command": "s", "env": {"permission": "dangerous"}}}}"#,
        ] {
            assert!(load("a.json", text.as_bytes()).unwrap_err().problem.contains("no effect"));
        }
    }

    #[test]
    fn params_may_have_the_names_of_fields_and_described_tools_get_the_stricter_reading() {
        let param = json!({"type": "object", "default": {"private": true}});
        let properties = json!({"private": param, "permission": param, "env": param, "run": param});
        let tool = json!({"name": "t", "parameters": {"properties": properties}});
        assert!(!load("a.json", tool.to_string().as_bytes()).unwrap().tools()[0].private);

        let tool = json!({"name": "t", "parameters": {"private": true, "permission": "dangerous"}});
        let catalogue = Catalogue::from_value(&tool, "request").unwrap();
        let tool = &catalogue.tools()[0];
        assert_eq!((tool.private, tool.permission), (true, Permission::Dangerous));
    }

    #[test]
    fn errors_name_the_file_the_tool_and_the_field() {
        let table = [
            (r#"[{"name": "t", "permission": "sure"}]"#, "t", "permission"),
            (r#"[{"name": "t", "privte": true}]"#, "t", "privte"),
            (r#"[{"name": "t", "run": "ls -l"}]"#, "t", "run"),
            (r#"[{"name": "t", "private": true, "Private": false}]"#, "t", "private"),
            (r#"[{"private": true, "function": {"name": "t", "private": false}}]"#, "t", "private"),
            (r#"[{"name": "t", "http": {"method": "psot", "url": "a"}}]"#, "t", "http.method"),
            (r#"[{"name": "t", "timeout_s": -1}]"#, "t", "timeout_s"),
            (
                r#"[{"name": "t", "parameters": {"properties": {"n": {"type": "count"}}}}]"#,
                "t",
                "parameters",
            ),
            (
                r#"[{"name": "t", "parameters": {"$ref": "file:///schema.json"}}]"#,
                "t",
                "parameters",
            ),
            (
                r#"[{"name": "t", "examples": [{"input": "x", "params": {"n": 1}}]}]"#,
                "t",
                "examples",
            ),
            (r#"[{"name": "t"}, {"name": "t"}]"#, "t", "name"),
            (r#"[{"name": "t"}, {"description": "x"}]"#, "#2", "name"),
            (r#"[{"name": "errand.x"}]"#, "errand.x", "name"),
            (r#"{"mcpServers": {"s": {"args": []}}}"#, "s", "command"),
        ];
        for (text, tool, field) in table {
            let message = load("bad.json", text.as_bytes()).unwrap_err().to_string();
            assert!(
                message.contains(&format!("bad.json, tool `{tool}`, field `{field}`: ")),
                "{message}"
            );
        }
    }
}
