//! The tools that may serve a request.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use errand_text::tr;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::catalogue_file::Origin;
use crate::http::Http;
use crate::{Call, Command, Invalid, Server, Source, Tool, syntax};

/// Tools with distinct names, in the order given. Cloning shares the tools.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    tools: Vec<Arc<Tool>>,
    positions: HashMap<String, usize>,
    pub(crate) servers: BTreeMap<String, Server>,
    pub(crate) warnings: Vec<String>,
    /// It has read other files or variables, or a copy of its tools would lose part of a schema.
    pub(crate) reads_more_than_its_files: bool,
}

/// A fault in a catalogue, with where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CatalogueError {
    /// The file, or whatever else held the catalogue.
    pub origin: String,
    pub tool: Option<String>,
    pub field: Option<String>,
    pub problem: String,
}

impl CatalogueError {
    pub fn new(origin: &str, problem: impl Into<String>) -> Self {
        Self { origin: origin.to_owned(), tool: None, field: None, problem: problem.into() }
    }

    /// A fault in one field of a tool.
    pub fn in_tool(tool: &Tool, field: &str, problem: impl Into<String>) -> Self {
        let origin = match &tool.source {
            Source::File(path) => path.display().to_string(),
            Source::Server { server, .. } => server.clone(),
            _ => "tools".to_owned(),
        };
        Self {
            tool: Some(tool.name.clone()),
            field: Some(field.to_owned()),
            ..Self::new(&origin, problem)
        }
    }
}

impl fmt::Display for CatalogueError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tool = self.tool.as_ref().map(|tool| tr!(", tool `{tool}`", "，工具 `{tool}`"));
        let field = self.field.as_ref().map(|field| tr!(", field `{field}`", "，字段 `{field}`"));
        let place: String = tool.into_iter().chain(field).collect();
        write!(formatter, "{}{place}: {}", self.origin, self.problem)
    }
}

impl std::error::Error for CatalogueError {}

impl Catalogue {
    /// Reads and checks JSON, TOML or YAML files as one catalogue.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<Self, CatalogueError> {
        let catalogue = Self::load_unchecked(paths)?;
        catalogue.check()?;
        Ok(catalogue)
    }

    /// Like [`Catalogue::load`], but each schema is compiled only when a call needs it. A broken one accepts nothing.
    pub fn load_unchecked(paths: &[impl AsRef<Path>]) -> Result<Self, CatalogueError> {
        let mut catalogue = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            let name = &path.display().to_string();
            let value = syntax::read_file(path).map_err(|why| CatalogueError::new(name, why))?;
            catalogue.read(value, Origin { name, file: Some(path) })?;
        }
        catalogue.note_neighbours();
        Ok(catalogue)
    }

    /// Tells each HTTP tool the addresses of the others.
    fn note_neighbours(&mut self) {
        let all = self.tools.iter().filter_map(|tool| tool.http.as_ref()).map(Http::addresses);
        let mut all: Vec<_> = all.collect();
        all.dedup_by(|next, last| {
            Arc::ptr_eq(&next.paths, &last.paths) && next.server == last.server
        });
        let all: Arc<[_]> = all.into();
        for tool in self.tools.iter_mut().filter(|tool| tool.http.is_some()) {
            Arc::make_mut(tool).http.iter_mut().for_each(|http| http.neighbours = Arc::clone(&all));
        }
    }

    /// Reads and checks a catalogue in any of its JSON forms. `origin` names it in errors.
    pub fn from_value(value: &Value, origin: &str) -> Result<Self, CatalogueError> {
        let mut catalogue = Self::default();
        catalogue.read(value.clone(), Origin { name: origin, file: None })?;
        catalogue.note_neighbours();
        catalogue.check().map_err(|error| CatalogueError { origin: origin.to_owned(), ..error })?;
        Ok(catalogue)
    }

    /// Compiles every schema, and validates every example against its own.
    pub fn check(&self) -> Result<(), CatalogueError> {
        self.tools.iter().try_for_each(|tool| tool.check())
    }

    /// Adds a tool whose name is new.
    pub fn add(&mut self, tool: impl Into<Arc<Tool>>) -> Result<(), CatalogueError> {
        let tool = tool.into();
        if let Some(other) = self.get(&tool.name) {
            let pair = [&tool, other];
            if let Some(own) = pair.iter().find(|one| one.source != Source::Builtin)
                && pair.iter().any(|one| one.source == Source::Builtin)
            {
                let problem = tr!(
                    "a built-in tool has this name; rename yours, or list in `builtin` only the others",
                    "有一个内置工具也叫这个名字；请重命名你的工具，或在 `builtin` 中只列出其他内置工具"
                );
                return Err(CatalogueError::in_tool(own, "name", problem));
            }
            let problem = tr!(
                "another tool has this name; rename one",
                "另一个工具也用了这个名字；请重命名其中一个"
            );
            return Err(CatalogueError::in_tool(&tool, "name", problem));
        }
        self.positions.insert(tool.name.clone(), self.tools.len());
        self.tools.push(tool);
        Ok(())
    }

    pub fn tools(&self) -> &[Arc<Tool>] {
        &self.tools
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.positions.get(name).map(|position| &self.tools[*position])
    }

    /// The `mcpServers`, by name. Their tools are not in the catalogue until something has asked the servers.
    pub fn servers(&self) -> &BTreeMap<String, Server> {
        &self.servers
    }

    /// A message for each operation of an OpenAPI document that was left out.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What to set, for each credential that an OpenAPI document asks for and the catalogue does not give.
    pub fn missing_credentials(&self) -> Vec<&str> {
        let operations =
            self.tools.iter().filter_map(|tool| tool.http.as_ref()?.operation.as_ref());
        let hints = operations.filter_map(|operation| operation.missing_credential.as_deref());
        hints.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether the same files always give the same tools, so that a copy can stand for them.
    pub fn is_fixed_by_its_files(&self) -> bool {
        self.servers.is_empty() && !self.reads_more_than_its_files
    }

    /// Makes a command of a call, if its tool is here and its params are valid.
    pub fn validate(&self, call: Call) -> Result<Command, Invalid> {
        match self.get(&call.method) {
            Some(tool) => Command::validate(tool, call.params),
            None => Err(Invalid::UnknownMethod { method: errand_text::excerpt(&call.method, 200) }),
        }
    }

    /// The tools for which `keep` holds.
    #[must_use]
    pub fn filter(&self, keep: impl Fn(&Tool) -> bool) -> Self {
        self.tools.iter().filter(|tool| keep(tool)).cloned().collect()
    }

    /// This catalogue's descriptions under the privacy, permissions and scenes of the `configured` tools of the same names.
    #[must_use]
    pub fn governed_by(&self, configured: &Self) -> Self {
        let govern = |tool: &Arc<Tool>| match configured.get(&tool.name) {
            Some(own)
                if (own.private && !tool.private)
                    || own.permission > tool.permission
                    || own.scenes != tool.scenes =>
            {
                let mut tool = Tool::clone(tool);
                tool.private |= own.private;
                tool.permission = tool.permission.max(own.permission);
                tool.scenes.clone_from(&own.scenes);
                Arc::new(tool)
            }
            _ => Arc::clone(tool),
        };
        self.tools.iter().map(govern).collect()
    }

    /// The tools in the form of a request's `tools`.
    pub fn describe(&self) -> Value {
        self.tools.iter().map(|tool| tool.describe()).collect()
    }

    /// A hash that changes whenever any tool does.
    pub fn digest(&self) -> [u8; 32] {
        Sha256::digest(serde_json::to_vec(&self.tools).unwrap_or_default()).into()
    }
}

/// Of tools with one name, the first is kept.
impl FromIterator<Arc<Tool>> for Catalogue {
    fn from_iter<I: IntoIterator<Item = Arc<Tool>>>(tools: I) -> Self {
        let mut catalogue = Self::default();
        for tool in tools {
            catalogue.add(tool).ok();
        }
        catalogue
    }
}
