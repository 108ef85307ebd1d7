//! One tool of a catalogue.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::decision::words;
use crate::http::Http;
use crate::openapi::Unabridged;
use crate::server::seconds;
use crate::{CatalogueError, Invalid, bind, is_false, schema};

words! {
    /// What it takes for a tool to run.
    #[derive(Default)]
    Permission { Safe = "safe", #[default] NeedsConfirm = "needs_confirm", Dangerous = "dangerous" }
}

impl Permission {
    /// Reads the word in any letter case, and with a hyphen or a space for its underscore.
    pub(crate) fn read(value: &Value) -> Option<Self> {
        Self::named(&value.as_str()?.trim().to_lowercase().replace(['-', ' '], "_"))
    }
}

/// Something that a command can ask for. Only `name` is required.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Tool {
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// A JSON Schema for the params.
    #[serde(default = "no_parameters", alias = "inputSchema", alias = "input_schema")]
    parameters: Value,
    /// Params with fixed values. No tier sees them, and a line that gives another value is invalid.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    bind: Map<String, Value>,
    #[serde(default)]
    pub permission: Permission,
    /// A sign that the tool changes nothing, so that a question may call it. It grants nothing.
    #[serde(default, skip_serializing_if = "is_false")]
    pub read_only: bool,
    /// The request that carries it out, in the place of a program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub http: Option<Http>,
    /// The program and its arguments, never a shell line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub run: Vec<Argument>,
    /// Variables for the program.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// The program's working folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The program's exit statuses that mean success, besides 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exit_codes: Vec<u8>,
    /// The params in which a leading `~` becomes the home folder when the tool runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expand_home: Vec<String>,
    /// Sentence templates: `(a|b)` chooses, `[a]` is optional and `{param}` is a typed slot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub phrases: Vec<String>,
    /// Sentences that this tool serves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
    /// Spoken names for enum values: a param's name, then a value, then what people call it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub aliases: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    /// The scenes in which the tool is offered. With none, it is always offered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scenes: Vec<String>,
    /// The scene that holds once the tool has run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enters_scene: Option<String>,
    /// Keeps the tool and its results from remote models.
    #[serde(default, skip_serializing_if = "is_false")]
    pub private: bool,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "seconds")]
    pub timeout_s: Option<f64>,
    /// Where the tool came from. No file or request can set it.
    #[serde(skip)]
    pub source: Source,
    /// What params are held to, where `parameters` had to leave some nested schemas out.
    #[serde(skip)]
    pub(crate) unabridged: Option<Arc<Unabridged>>,
    #[serde(skip)]
    standard: OnceLock<Value>,
    /// `parameters` and `standard`, less the bound params.
    #[serde(skip)]
    unbound: OnceLock<[Value; 2]>,
    #[serde(skip)]
    validator: OnceLock<Result<Validator, String>>,
    #[serde(skip)]
    explainer: OnceLock<Option<Validator>>,
}

/// An element of `run`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a string, or a list of strings")]
pub enum Argument {
    One(String),
    /// Arguments that vanish together when their param is absent or false, and repeat for an array.
    Group(Vec<String>),
}

impl Argument {
    pub fn templates(&self) -> &[String] {
        match self {
            Self::One(template) => std::slice::from_ref(template),
            Self::Group(templates) => templates,
        }
    }
}

/// A sentence and the params that it means. A bare string is a sentence whose params are not given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Example {
    pub input: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<Value>,
}

/// Where a tool came from, and so what runs it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// Given in a request or built by a program.
    #[default]
    Described,
    Builtin,
    File(PathBuf),
    /// Offered by an MCP server, under that server's own name for it.
    Server {
        server: String,
        tool: String,
    },
}

impl Source {
    /// The catalogue file that defines the tool, if one does.
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}

fn no_parameters() -> Value {
    json!({"type": "object", "properties": {}})
}

impl Tool {
    /// A tool that needs confirmation and has nothing to run.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters, ..Self::default() }
    }

    /// The schema as its author wrote it, less any bound params.
    pub fn parameters(&self) -> &Value {
        if self.bind.is_empty() { &self.parameters } else { &self.unbound()[0] }
    }

    /// The same, restated in draft 2020-12, whatever dialect it was written in.
    pub fn standard_schema(&self) -> &Value {
        if self.bind.is_empty() { self.whole_schema() } else { &self.unbound()[1] }
    }

    /// The schema in draft 2020-12 with its bound params, which is what a command satisfies.
    pub fn whole_schema(&self) -> &Value {
        self.standard.get_or_init(|| schema::standardize(&self.parameters))
    }

    fn unbound(&self) -> &[Value; 2] {
        let hide = |schema| bind::hide(schema, &self.bind);
        self.unbound.get_or_init(|| [&self.parameters, self.whole_schema()].map(hide))
    }

    /// The schema of one param, bound or not, if the tool names it.
    pub fn property(&self, name: &str) -> Option<&Value> {
        let root = self.whole_schema();
        schema::facets(root, root).into_iter().find_map(|facet| facet["properties"].get(name))
    }

    /// The params that have fixed values.
    pub fn bound(&self) -> &Map<String, Value> {
        &self.bind
    }

    /// Fixes these params, in the place of any that were fixed, and takes them out of the examples
    /// and aliases.
    pub fn bind(&mut self, params: Map<String, Value>) {
        let is_bound = |name: &String, value: &Value| {
            params.get(name).is_some_and(|bound| bind::is_same(bound, value))
        };
        for example in &mut self.examples {
            if let Some(Value::Object(given)) = &mut example.params {
                given.retain(|name, value| !is_bound(name, value));
            }
        }
        self.aliases.retain(|name, _| !params.contains_key(name));
        self.bind = params;
        self.unbound = OnceLock::new();
    }

    /// Compiles the schema, and holds the tool's other fields to it.
    pub fn check(&self) -> Result<(), CatalogueError> {
        let fail = |field: &str, problem: String| CatalogueError::in_tool(self, field, problem);
        // An abridged schema was checked as it was made, and no call is validated against it.
        if self.unabridged.is_none() {
            self.validator().map_err(|problem| fail("parameters", problem.to_owned()))?;
        }
        if let Some(problem) = self.bind_fault() {
            return Err(fail("bind", problem));
        }
        if let Some(name) = self.expand_home.iter().find(|name| self.property(name).is_none()) {
            return Err(fail("expand_home", bind::no_such_param(name)));
        }
        for params in self.examples.iter().filter_map(|example| example.params.as_ref()) {
            let problems = self.problems(params);
            if !problems.is_empty() {
                return Err(fail("examples", Invalid::params(self, problems).to_string()));
            }
        }
        Ok(())
    }

    /// Whether the catalogue gives a sign that the tool changes nothing.
    pub fn only_reads(&self) -> bool {
        self.read_only || self.permission == Permission::Safe
    }

    /// The compiled schema, or what is wrong with it. It is compiled on first use.
    pub(crate) fn validator(&self) -> Result<&Validator, &str> {
        let compiled = self.validator.get_or_init(|| schema::compile(self.whole_schema()));
        compiled.as_ref().map_err(String::as_str)
    }

    /// The schema compiled to say what is wrong with params, which few calls need.
    pub(crate) fn explainer(&self) -> Option<&Validator> {
        self.explainer.get_or_init(|| schema::compile_explainer(self.whole_schema()).ok()).as_ref()
    }

    /// Whether the tool is offered in this scene.
    pub fn is_in_scene(&self, scene: Option<&str>) -> bool {
        let is_current =
            |name: &String| scene.is_some_and(|scene| scene.eq_ignore_ascii_case(name));
        self.scenes.is_empty() || self.scenes.iter().any(is_current)
    }

    /// What a model may be told of the tool, in the form of a request's `tools`: nothing about running it.
    ///
    /// `safe` is told as a sign that the tool only reads. A description grants nothing.
    pub fn describe(&self) -> Value {
        let mut described = json!({"name": self.name, "description": self.description, "parameters": self.parameters()});
        if !self.examples.is_empty() {
            described["examples"] = json!(self.examples);
        }
        if !self.aliases.is_empty() {
            described["aliases"] = json!(self.aliases);
        }
        if self.permission == Permission::Safe {
            described["permission"] = json!(self.permission);
        }
        if self.read_only {
            described["read_only"] = true.into();
        }
        if self.private {
            described["private"] = true.into();
        }
        described
    }

    /// That, with what a model on this machine needs to review its own calls.
    pub fn describe_for_review(&self) -> Value {
        let mut described = self.describe();
        if self.permission == Permission::Dangerous {
            described["permission"] = json!(self.permission);
        }
        if !self.phrases.is_empty() {
            described["phrases"] = json!(self.phrases);
        }
        described
    }
}
