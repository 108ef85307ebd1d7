//! One operation as a tool: its parameters and its body's members become params, side by side.

use std::sync::Arc;

use errand_text::{excerpt, tr};
use serde_json::{Map, Value, json};

use super::Service;
use super::body::is_form;
use super::linked::Linked;
use super::schemas::{Definitions, flag, follow};
use crate::Tool;
use crate::http::{Field, Http, Method, Operation, Place, Style};
use crate::schema::compile;
use crate::tool_entry::name_fault;

const METHODS: [&str; 9] =
    ["get", "head", "options", "post", "put", "patch", "delete", "query", "trace"];
/// Headers that frame, address or authorise a request, which no param may set.
const OUR_HEADERS: [&str; 9] = [
    "accept",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "proxy-authorization",
    "transfer-encoding",
];

/// An operation, where the document has it.
pub(super) struct Entry<'a> {
    pub id: String,
    pub method: Method,
    pub document: &'a Value,
    path: &'a str,
    item: &'a Value,
    pub operation: &'a Value,
}

/// The document's operations, and each path that cannot be read with the reason.
pub(super) fn entries(document: &Value) -> (Vec<Entry<'_>>, Vec<(String, String)>) {
    let mut entries = Vec::new();
    let mut faults = Vec::new();
    for (path, item) in document["paths"].as_object().into_iter().flatten() {
        let item = match follow(document, item) {
            _ if path.starts_with("x-") => continue,
            Ok(item) => item,
            Err(why) => {
                faults.push((path.clone(), why));
                continue;
            }
        };
        let usual = item.as_object().into_iter().flatten();
        let usual = usual.filter(|(key, _)| METHODS.contains(&key.to_lowercase().as_str()));
        let additional = item["additionalOperations"].as_object().into_iter().flatten();
        for (key, operation) in usual.chain(additional) {
            let method = serde_json::from_value(key.to_uppercase().into()).unwrap_or_default();
            let id = operation["operationId"].as_str().map(str::trim).filter(|id| !id.is_empty());
            let id = id.map_or_else(|| made_up_id(&key.to_lowercase(), path), str::to_owned);
            entries.push(Entry { id, method, document, path, item, operation });
        }
    }
    (entries, faults)
}

/// `get_pets_id` for `GET /pets/{id}`.
fn made_up_id(method: &str, path: &str) -> String {
    let words = path.split(|character: char| !character.is_alphanumeric());
    let words = [method].into_iter().chain(words.filter(|word| !word.is_empty()));
    words.collect::<Vec<_>>().join("_")
}

/// How a parameter, or a form's member with this `encoding`, is written.
pub(super) fn style_of(parameter: &Value, place: Place) -> Result<Style, String> {
    let explodes = flag(parameter, "explode")?;
    Ok(match (parameter["style"].as_str(), place) {
        _ if parameter.get("content").is_some() => Style::Json,
        (None | Some("form"), Place::Query) if explodes != Some(false) => Style::Repeated,
        (Some("spaceDelimited" | "pipeDelimited"), _) if explodes == Some(true) => Style::Repeated,
        (None | Some("simple"), _) if explodes == Some(true) => Style::Exploded,
        (None | Some("form" | "simple"), _) => Style::Joined(','),
        (Some("spaceDelimited"), _) => Style::Joined(' '),
        (Some("pipeDelimited"), _) => Style::Joined('|'),
        (Some("deepObject"), Place::Query) => Style::Bracketed,
        (Some(other), _) => {
            let other = excerpt(other, 40);
            return Err(tr!(
                "the style `{other}` is not supported",
                "不支持 `{other}` 这种参数样式"
            ));
        }
    })
}

/// An operation whose schema still refers to the document's.
pub(super) struct Draft {
    pub schema: Value,
    pub operation: Operation,
}

impl Draft {
    /// The tool, with about `budget` bytes of the schemas that it refers to.
    pub fn into_tool(
        self,
        name: String,
        entry: &Entry,
        service: &Service,
        linked: &Arc<Linked>,
        budget: usize,
    ) -> Result<Tool, String> {
        name_fault(&name).map_or(Ok(()), Err)?;
        let (schema, unabridged) = linked.abridge(self.schema, budget)?;
        let mut tool = Tool::new(name, entry.description(), schema);
        match unabridged {
            Some(_) => _ = compile(tool.whole_schema())?,
            None => _ = tool.validator()?,
        }
        tool.unabridged = unabridged.map(Arc::new);
        tool.read_only = entry.method.only_reads();
        tool.http = Some(Http {
            method: entry.method.clone(),
            url: service.base_url.clone().unwrap_or_default(),
            headers: service.headers.clone(),
            form: self.operation.media_type.as_deref().is_some_and(is_form),
            operation: Some(Arc::new(self.operation)),
            neighbours: Arc::default(),
        });
        Ok(tool)
    }
}

/// A tool's params, as they are gathered.
pub(super) struct Params<'a, 'document> {
    properties: Map<String, Value>,
    required: Vec<String>,
    definitions: &'a mut Definitions<'document>,
    pub operation: Operation,
}

impl Params<'_, '_> {
    /// A name that is taken gets its place in front, as in `body_id`.
    pub fn add(
        &mut self,
        field: Field,
        schema: &Value,
        description: &Value,
        is_required: bool,
    ) -> Result<(), String> {
        let is_required = is_required || self.definitions.is_marked_required(schema);
        let mut schema = self.definitions.param(schema)?;
        if schema.is_object() && description.is_string() {
            schema["description"] = description.clone();
        }
        let fields = &mut self.operation.fields;
        let is_same = |other: &Field| (&other.name, other.place) == (&field.name, field.place);
        if let Some((name, _)) = fields.iter().find(|(_, other)| is_same(other)) {
            // Several parts of an `allOf` describe this member.
            self.properties[name] = json!({"allOf": [self.properties[name].take(), schema]});
            return Ok(());
        }
        let place = match field.place {
            Place::Path | Place::Query => "query",
            Place::Header => "header",
            Place::Body | Place::WholeBody => "body",
        };
        let mut name = field.name.clone();
        while fields.contains_key(&name) {
            name = format!("{place}_{name}");
        }
        self.required.extend(is_required.then(|| name.clone()));
        self.properties.insert(name.clone(), schema);
        fields.insert(name, field);
        Ok(())
    }
}

impl<'a> Entry<'a> {
    /// Whether this is its id or one of its tags.
    pub fn answers_to(&self, name: &str) -> bool {
        self.id == name
            || self.operation["tags"].as_array().is_some_and(|tags| tags.contains(&name.into()))
    }

    /// Its params and where they go, or why it cannot be called.
    pub fn draft(&self, service: &Service, definitions: &mut Definitions) -> Result<Draft, String> {
        let method = self.method.as_str();
        if method.is_empty()
            || !method.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-')
        {
            return Err(tr!("its method is not a word", "它的方法名不是一个单词"));
        }
        let operation = Operation {
            server: self.server(),
            // Some documents tell two operations on one path apart by a fragment.
            path: self.path.split('#').next().unwrap_or_default().to_owned(),
            ..Operation::default()
        };
        let mut params =
            Params { properties: Map::new(), required: Vec::new(), definitions, operation };
        self.add_parameters(&mut params, service)?;
        self.add_body(&mut params)?;
        let mut schema = json!({"type": "object", "properties": params.properties});
        if !params.required.is_empty() {
            schema["required"] = params.required.into();
        }
        Ok(Draft { schema, operation: params.operation })
    }

    fn description(&self) -> String {
        let text = |key: &str| {
            self.operation[key].as_str().or(self.item[key].as_str()).unwrap_or_default().trim()
        };
        match (text("summary"), text("description")) {
            ("", "") => format!("{} {}", self.method, self.path),
            (summary, "") => summary.to_owned(),
            (summary, description) if description.starts_with(summary) => description.to_owned(),
            (summary, description) => {
                format!("{}. {description}", summary.trim_end_matches(['.', '。']))
            }
        }
    }

    /// The first server's address, with the defaults of its variables.
    fn server(&self) -> Option<String> {
        let levels = [self.operation, self.item, self.document];
        let server = levels.into_iter().find_map(|level| level["servers"].get(0))?;
        let mut url = server["url"].as_str()?.to_owned();
        for (name, variable) in server["variables"].as_object().into_iter().flatten() {
            let default = &variable["default"];
            let text = default.as_str().map_or_else(|| default.to_string(), str::to_owned);
            url = url.replace(&format!("{{{name}}}"), &text);
        }
        url.contains("://").then_some(url)
    }

    /// The operation's own parameters, and those of its path that it does not replace.
    fn parameters(&self) -> Result<Vec<&'a Value>, String> {
        let mut all: Vec<&Value> = Vec::new();
        let lists = [self.item, self.operation].map(|level| level["parameters"].as_array());
        for parameter in lists.into_iter().flatten().flatten() {
            let parameter = follow(self.document, parameter)?;
            all.retain(|other| {
                other["name"] != parameter["name"] || other["in"] != parameter["in"]
            });
            all.push(parameter);
        }
        // A path parameter keeps its name if another has the same.
        all.sort_by_key(|parameter| parameter["in"] != "path");
        Ok(all)
    }

    fn add_parameters(&self, params: &mut Params, service: &Service) -> Result<(), String> {
        let is_configured =
            |name: &str| service.headers.keys().any(|header| header.eq_ignore_ascii_case(name));
        let mut undescribed = params.operation.path.clone();
        for parameter in self.parameters()? {
            let name = parameter["name"].as_str().unwrap_or_default();
            let placeholder = format!("{{{name}}}");
            let is_required =
                flag(parameter, "required")? == Some(true) || parameter["in"] == "path";
            let place = match parameter["in"].as_str().unwrap_or_default() {
                "path" if undescribed.contains(&placeholder) => Place::Path,
                "path" => continue,
                "query" => Place::Query,
                "header" if OUR_HEADERS.contains(&name.to_lowercase().as_str()) => continue,
                "header" if is_configured(name) => continue,
                "header" => Place::Header,
                "cookie" if !is_required || is_configured("cookie") => continue,
                other => {
                    let (name, other) = (excerpt(name, 80), excerpt(other, 40));
                    return Err(tr!(
                        "its parameter `{name}` is in `{other}`, which is not supported",
                        "它的参数 `{name}` 位于 `{other}` 中，暂不支持"
                    ));
                }
            };
            if place == Place::Path {
                undescribed = undescribed.replace(&placeholder, "");
            }
            let content = parameter["content"].as_object().and_then(|types| types.values().next());
            let text = json!({"type": "string"});
            let schema = content.unwrap_or(parameter).get("schema").unwrap_or(&text);
            let field = Field::new(name, place, style_of(parameter, place)?);
            params.add(field, schema, &parameter["description"], is_required)?;
        }
        if undescribed.contains(['{', '}']) || !self.path.starts_with('/') {
            return Err(tr!(
                "its path does not start with `/`, or has a parameter that is not described",
                "它的路径不以 `/` 开头，或含有未说明的参数"
            ));
        }
        Ok(())
    }
}
