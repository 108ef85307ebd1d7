//! An OpenAPI 3 document as tools: given as a catalogue, or named in one with the user's settings.

mod body;
mod linked;
mod operation;
mod schemas;
mod security;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use errand_text::{closest, excerpt, tr};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

pub(crate) use self::linked::Unabridged;
use self::operation::Entry;
use self::schemas::Definitions;
use crate::catalogue_file::{Fault, Origin, fault};
use crate::http::Method;
use crate::server::{Override, expand_binds, seconds, unused_binds};
use crate::variables::Variables;
use crate::{Catalogue, CatalogueError, Permission, Tool, syntax};

/// An entry of a catalogue's `openapi`: a document, and how to call the service that it describes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// The document's file, in JSON or YAML, relative to the catalogue.
    document: String,
    /// Takes the place of the document's `servers`. It may hold `${VAR}`.
    base_url: Option<String>,
    /// Sent with every call, to `base_url` alone. They may hold `${VAR}`.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// The operations to offer, by id or by tag. By default, all.
    operations: Option<Vec<String>>,
    /// Makes each GET, HEAD and QUERY `safe`.
    #[serde(default)]
    trust_gets: bool,
    /// The permission of its operations, except that a DELETE is `dangerous`. By default, `needs_confirm`.
    permission: Option<Permission>,
    /// Keeps all its tools and their results from remote models.
    #[serde(default)]
    private: bool,
    /// The scenes in which its tools are offered.
    #[serde(default)]
    scenes: Vec<String>,
    /// The time limit of a call.
    #[serde(default, deserialize_with = "seconds")]
    timeout_s: Option<f64>,
    /// Fixed values, for every operation that has a param of that name.
    #[serde(default)]
    bind: Map<String, Value>,
    /// Settings for single operations, by id.
    #[serde(default)]
    overrides: BTreeMap<String, Override>,
    /// The document is left out.
    #[serde(default)]
    disabled: bool,
}

/// Whether the top of a file is a document's. In a catalogue, `openapi` is a table.
pub(crate) fn is_document(top: &Value) -> bool {
    ["openapi", "swagger"].iter().any(|key| top[key].is_string() || top[key].is_number())
}

impl Service {
    /// The document that this entry of the catalogue `file` names, unless it is disabled.
    pub(crate) fn read_document(&mut self, file: Option<&Path>) -> Result<Option<Value>, Fault> {
        if self.disabled {
            return Ok(None);
        }
        let Some(folder) = file.and_then(Path::parent) else {
            let problem =
                tr!("only a catalogue file can name a document", "只有工具目录文件才能引用文档");
            return fault("document", problem);
        };
        if self.document.starts_with("http://") || self.document.starts_with("https://") {
            let problem = tr!(
                "a document is not fetched; save it, as with `curl -o openapi.json URL`, and name the file",
                "文档不会被自动下载；请先保存（如 `curl -o openapi.json URL`），再写出文件名"
            );
            return fault("document", problem);
        }
        if self.base_url.is_none() && !self.headers.is_empty() {
            let problem = tr!(
                "`headers` go only to an address that you give, never to one from the document; add `base_url`",
                "`headers` 只会发往你指定的地址，而不是文档中的地址；请添加 `base_url`"
            );
            return fault("base_url", problem);
        }
        expand_binds(&mut self.bind, &mut self.overrides, file)?;
        let path = Variables::of(file).expand(&self.document);
        let path = folder.join(path.or_else(|problem| fault("document", problem))?);
        let document = syntax::read_file(&path).map(Some);
        document.or_else(|problem| fault("document", format!("{}: {problem}", path.display())))
    }

    /// Adds each operation as `NAME.ID`, or as `ID` if the document was itself given as a catalogue.
    pub(crate) fn add_tools(
        &self,
        catalogue: &mut Catalogue,
        document: &Value,
        name: Option<&str>,
        origin: Origin,
    ) -> Result<(), CatalogueError> {
        let (entries, faults) = operation::entries(document);
        self.check(document, &entries, &faults).map_err(|fault| origin.error(name, fault))?;
        let mut left_out = if self.operations.is_none() { faults } else { Vec::new() };
        let all_paths: Arc<[String]> =
            document["paths"].as_object().into_iter().flat_map(Map::keys).cloned().collect();

        let mut definitions = Definitions::new(document);
        let mut ids = HashSet::new();
        let mut drafts = Vec::new();
        for entry in entries.iter().filter(|entry| self.offers(entry)) {
            let draft = match ids.insert(&entry.id) {
                true => entry.draft(self, &mut definitions),
                false => Err(tr!("another has the same id", "它的 id 与另一个操作相同")),
            };
            drafts.push((entry, draft));
        }
        let linked = Arc::new(definitions.finish());
        let budget =
            linked.budget(drafts.iter().flat_map(|(_, draft)| draft).map(|draft| &draft.schema));
        let mut levels = entries.iter().map(|entry| entry.operation).chain([document]);
        let says_which = levels.any(|level| level.get("security").is_some());

        let mut tools = Vec::new();
        for (entry, draft) in drafts {
            let made = draft.and_then(|mut draft| {
                draft.operation.all_paths = Arc::clone(&all_paths);
                draft.operation.missing_credential =
                    security::hint(entry, &draft.operation, self, name, says_which);
                let method = name.map_or(entry.id.clone(), |name| format!("{name}.{}", entry.id));
                draft.into_tool(method, entry, self, &linked, budget)
            });
            match made {
                Ok(mut tool) => {
                    tool.source = origin.source();
                    catalogue.reads_more_than_its_files |= tool.unabridged.is_some();
                    let tool = Arc::new(self.govern(tool, entry));
                    catalogue.add(Arc::clone(&tool))?;
                    tools.push(tool);
                }
                Err(why) => left_out.push((entry.id.clone(), why)),
            }
        }
        if let Some(problem) = unused_binds(&self.bind, tools.iter().map(Arc::as_ref)) {
            return Err(origin.error(name, ("bind".into(), problem)));
        }
        catalogue.warnings.extend(left_out.into_iter().map(|(id, why)| {
            let (origin, id) = (origin.name, excerpt(&id, 200));
            tr!(
                "{origin}: left out the operation `{id}`: {why}",
                "{origin}：已忽略操作 `{id}`：{why}"
            )
        }));
        Ok(())
    }

    /// Refuses a document that gives no tool, and settings for operations that it does not have.
    fn check(
        &self,
        document: &Value,
        entries: &[Entry],
        faults: &[(String, String)],
    ) -> Result<(), Fault> {
        check_version(document).or_else(|problem| fault("openapi", problem))?;
        if entries.is_empty() {
            let why =
                faults.first().map(|(path, why)| format!(" (`{}`: {why})", excerpt(path, 200)));
            let why = why.unwrap_or_default();
            return fault(
                "paths",
                tr!("the document has no operation{why}", "文档中没有任何操作{why}"),
            );
        }
        // A slip in an id would lose an operation, or the guard that its override has.
        let ids = || entries.iter().map(|entry| entry.id.as_str());
        let is_chosen = |name: &&String| entries.iter().any(|entry| entry.answers_to(name));
        let unchosen = self.operations.iter().flatten().find(|name| !is_chosen(name));
        let unknown = self.overrides.keys().find(|name| ids().all(|id| id != *name));
        let (field, name) = match (unchosen, unknown) {
            (Some(name), _) => ("operations", name),
            (_, Some(name)) => ("overrides", name),
            _ => return Ok(()),
        };
        let cure = match closest(name, ids()) {
            Some(meant) => tr!("did you mean `{meant}`?", "是否想写 `{meant}`？"),
            None => tr!(
                "`agent-route --tools DOCUMENT tools` lists them",
                "可用 `agent-route --tools 文档 tools` 列出全部操作"
            ),
        };
        let problem = tr!(
            "the document has no operation `{name}`; {cure}",
            "文档中没有操作 `{name}`；{cure}"
        );
        fault(field, problem)
    }

    fn offers(&self, entry: &Entry) -> bool {
        let is_chosen = |names: &Vec<String>| names.iter().any(|name| entry.answers_to(name));
        self.operations.as_ref().is_none_or(is_chosen)
            && self.overrides.get(&entry.id).is_none_or(|own| !own.disabled)
    }

    fn govern(&self, mut tool: Tool, entry: &Entry) -> Tool {
        tool.permission = match &entry.method {
            Method::Delete => Permission::Dangerous,
            method if self.trust_gets && method.only_reads() => Permission::Safe,
            _ => self.permission.unwrap_or_default(),
        };
        tool.private = self.private;
        tool.scenes.clone_from(&self.scenes);
        tool.timeout_s = self.timeout_s;
        self.overrides.get(&entry.id).cloned().unwrap_or_default().apply(tool, &self.bind)
    }
}

fn check_version(document: &Value) -> Result<(), String> {
    let version = document["openapi"].to_string();
    if version.trim_start_matches('"').starts_with('3') {
        Ok(())
    } else if document.get("swagger").is_some() {
        Err(tr!(
            "this is Swagger 2; convert it to OpenAPI 3, as with `npx swagger2openapi`",
            "这是 Swagger 2 文档；请先转换为 OpenAPI 3，如使用 `npx swagger2openapi`"
        ))
    } else {
        Err(tr!("expected an OpenAPI 3 document", "应为 OpenAPI 3 文档"))
    }
}
