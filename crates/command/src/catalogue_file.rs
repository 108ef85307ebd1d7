//! Reading a catalogue in each of the forms that people have.

use std::path::Path;
use std::sync::Arc;

use errand_text::tr;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::misplaced::{self, Misplaced};
use crate::openapi::{self, Service};
use crate::server::expand_binds;
use crate::tool_entry::{self, is_reserved, tidy};
use crate::{Catalogue, CatalogueError, Server, Source, Tool, bind, editors};

/// The field at fault, and the problem.
pub(crate) type Fault = (String, String);

pub(crate) fn fault<T>(field: &str, problem: String) -> Result<T, Fault> {
    Err((field.to_owned(), problem))
}

/// Where a catalogue is being read from.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    /// What errors call it.
    pub name: &'a str,
    pub file: Option<&'a Path>,
}

impl Origin<'_> {
    /// The error for a fault in the named tool, server or document, or else at the top.
    pub fn error(self, entry: Option<&str>, (field, problem): Fault) -> CatalogueError {
        let tool = entry.map(str::to_owned);
        CatalogueError { origin: self.name.to_owned(), tool, field: Some(field), problem }
    }

    pub fn source(self) -> Source {
        self.file.map_or(Source::Described, |file| Source::File(file.to_owned()))
    }
}

impl Catalogue {
    /// Adds the tools, servers and documents of one file or value.
    pub(crate) fn read(&mut self, value: Value, origin: Origin) -> Result<(), CatalogueError> {
        let shape = || {
            let problem = tr!(
                "expected a list of tools, an OpenAPI document, or an object with a `tools` list, `mcpServers` or `openapi`",
                "应为工具列表、OpenAPI 文档，或带有 `tools` 列表、`mcpServers` 或 `openapi` 的对象"
            );
            CatalogueError::new(origin.name, problem)
        };
        if openapi::is_document(&value) && value.get("tools").is_none() {
            return Service::default().add_tools(self, &value, None, origin);
        }
        let mut fields = match value {
            Value::Array(_) => Map::from_iter([("tools".to_owned(), value)]),
            Value::Object(fields) => fields,
            _ => return Err(shape()),
        };
        let builtin = take(&mut fields, "builtin").or_else(|| take(&mut fields, "builtins"));
        for tool in builtin_tools(builtin.as_ref()).map_err(|fault| origin.error(None, fault))? {
            // Several files may ask for the same one.
            if self.get(&tool.name).is_none_or(|other| other.source != Source::Builtin) {
                self.add(tool)?;
            }
        }
        let mut tools = take(&mut fields, "tools");
        let mut servers = editors::take_servers(&mut fields, origin.file);
        servers.extend(take(&mut fields, "mcpServers"));
        let services = take(&mut fields, "openapi").filter(Value::is_object);
        let has_parts = tools.is_some() || !servers.is_empty() || services.is_some();
        if !has_parts && (fields.contains_key("name") || fields.contains_key("function")) {
            tools = Some(json!([fields]));
        } else if has_parts || builtin.is_some() {
            refuse_loose_guards(&fields).map_err(|fault| origin.error(None, fault))?;
        } else {
            return Err(shape());
        }
        let Value::Array(tools) = tools.unwrap_or(json!([])) else { return Err(shape()) };
        for (index, value) in tools.into_iter().enumerate() {
            let mut tool = tool_entry::read(value, index, origin)?;
            let mut bound = tool.bound().clone();
            bind::expand(&mut bound, origin.file)
                .map_err(|fault| origin.error(Some(&tool.name), fault))?;
            self.reads_more_than_its_files |= json!(tool.bound()).to_string().contains("${");
            tool.bind(bound);
            tool.source = origin.source();
            self.add(tool)
                .map_err(|error| CatalogueError { origin: origin.name.into(), ..error })?;
        }
        for table in servers {
            let Value::Object(table) = table else { return Err(shape()) };
            for (name, entry) in table {
                let added = self.add_server(&name, entry, origin.file);
                added.map_err(|fault| origin.error(Some(&name), fault))?;
            }
        }
        for (name, entry) in services.iter().filter_map(Value::as_object).flatten() {
            let error = |fault| origin.error(Some(name), fault);
            let mut service: Service = read_entry(entry.clone()).map_err(error)?;
            if let Some(document) = service.read_document(origin.file).map_err(error)? {
                self.reads_more_than_its_files = true;
                service.add_tools(self, &document, Some(name), origin)?;
            }
        }
        Ok(())
    }

    fn add_server(
        &mut self,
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
                let problem =
                    tr!("give either `command` or `url`", "请给出 `command` 或 `url` 之一");
                return fault("command", problem);
            }
            expand_binds(&mut server.bind, &mut server.overrides, file)?;
        }
        if is_reserved(&format!("{name}.")) || self.servers.insert(name.into(), server).is_some() {
            let problem =
                tr!("this server name is taken; choose another", "此服务器名已被占用；请换一个");
            return fault("mcpServers", problem);
        }
        Ok(())
    }
}

/// Reads a server's or a document's entry.
fn read_entry<T: DeserializeOwned>(mut entry: Value) -> Result<T, Fault> {
    for table in ["env", "headers"] {
        if let Some(slip) = misplaced::within(table, &entry[table]).first() {
            return fault(&slip.path, slip.problem());
        }
        entry.get_mut(table).into_iter().for_each(editors::make_texts);
    }
    let overrides = entry.get_mut("overrides").and_then(Value::as_object_mut);
    for own in overrides.into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
        own.iter_mut().for_each(|(field, value)| *value = tidy(field, value.take()));
    }
    typed(entry)
}

/// The built-in tools that `builtin` asks for.
fn builtin_tools(wanted: Option<&Value>) -> Result<Vec<Arc<Tool>>, Fault> {
    let names = match wanted {
        None | Some(Value::Null | Value::Bool(false)) => return Ok(Vec::new()),
        Some(Value::Bool(true)) => return Ok(Catalogue::builtin().tools().to_vec()),
        Some(Value::Array(names)) => names.as_slice(),
        Some(name) => std::slice::from_ref(name),
    };
    let all = Catalogue::builtin();
    let known = all.tools().iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(", ");
    let find = |name: &Value| match name.as_str().and_then(|name| all.get(name)) {
        Some(tool) => Ok(Arc::clone(tool)),
        None => fault(
            "builtin",
            tr!(
                "{name} is not a built-in tool; write `true`, or a list of some of: {known}",
                "{name} 不是内置工具；请写 `true`，或列出其中的一些：{known}"
            ),
        ),
    };
    names.iter().map(find).collect()
}

/// A guard at the top of a catalogue would seem to cover every tool, and covers none.
fn refuse_loose_guards(fields: &Map<String, Value>) -> Result<(), Fault> {
    let mut members = fields.iter().map(|(key, value)| Misplaced { path: key.clone(), key, value });
    let is_guard =
        |one: &Misplaced| one.is_private() || one.permission().is_some() || one.key == "bind";
    let Some(guard) = members.find(is_guard) else { return Ok(()) };
    let problem = tr!(
        "it has no effect on a whole catalogue; give it to each tool or server",
        "它对整个工具目录不起作用；请分别写在各个工具或服务器上"
    );
    fault(&guard.path, problem)
}

pub(crate) fn take(fields: &mut Map<String, Value>, name: &str) -> Option<Value> {
    let key = fields.keys().find(|key| key.replace('_', "").eq_ignore_ascii_case(name))?.clone();
    fields.shift_remove(&key)
}

pub(crate) fn typed<T: DeserializeOwned>(value: Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| (error.path().to_string(), error.into_inner().to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Call, Permission};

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
