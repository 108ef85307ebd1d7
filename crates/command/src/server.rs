//! An entry of a catalogue's `mcpServers`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use errand_text::{closest, tr};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::catalogue_file::Fault;
use crate::{Example, Permission, Tool, bind};

/// An MCP server: a program to start, or an address to reach. `${VAR}` in its texts comes from the environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Server {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// A file of `NAME=value` lines with more variables for the program. `env` outranks it.
    #[serde(rename = "envFile")]
    pub env_file: Option<String>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// The server is neither started nor listed.
    pub disabled: bool,
    /// Tools that are left out, by the server's own names for them.
    #[serde(rename = "disabledTools")]
    pub disabled_tools: Vec<String>,
    /// If given, all other tools are left out.
    #[serde(rename = "enabledTools")]
    pub enabled_tools: Option<Vec<String>>,
    /// Fixed values, for every tool that has a param of that name.
    pub bind: Map<String, Value>,
    /// The permission of all its tools. By default, `needs_confirm`.
    pub permission: Option<Permission>,
    /// Makes `safe` each tool that the server itself marks as read-only.
    pub trust_read_only_hints: bool,
    /// Keeps all its tools and their results from remote models.
    pub private: bool,
    /// The scenes in which its tools are offered.
    pub scenes: Vec<String>,
    /// The time limit of a call.
    #[serde(deserialize_with = "seconds")]
    pub timeout_s: Option<f64>,
    /// The time that it may take to start and list its tools.
    #[serde(deserialize_with = "seconds")]
    pub startup_timeout_s: Option<f64>,
    /// Settings for single tools, by the server's own names for them.
    pub overrides: BTreeMap<String, Override>,
    /// The catalogue file that names the server.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    #[serde(flatten, deserialize_with = "refuse_slips", skip_serializing)]
    #[schemars(skip)]
    foreign_fields: ForeignFields,
}

/// What the user says of one tool of a server or a document. It outranks what is said of the whole server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Override {
    pub disabled: bool,
    pub description: Option<String>,
    pub permission: Option<Permission>,
    pub private: Option<bool>,
    pub bind: Map<String, Value>,
    pub phrases: Vec<String>,
    pub examples: Vec<Example>,
    pub aliases: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    pub expand_home: Vec<String>,
    pub scenes: Option<Vec<String>>,
    pub enters_scene: Option<String>,
    #[serde(deserialize_with = "seconds")]
    pub timeout_s: Option<f64>,
}

pub(crate) fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match Option::<f64>::deserialize(deserializer)? {
        Some(seconds) if !(seconds > 0.0 && seconds <= 1e7) => {
            Err(D::Error::custom(tr!("expected a positive number of seconds", "应为正的秒数")))
        }
        seconds => Ok(seconds),
    }
}

/// Other programs keep fields of their own in a server's entry, which are ignored.
#[derive(Clone, Debug, Default, PartialEq)]
struct ForeignFields;

/// A slip in a field that guards something must not pass for a foreign one.
fn refuse_slips<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ForeignFields, D::Error> {
    let guards = [
        "disabled",
        "enabled",
        "disabledTools",
        "enabledTools",
        "permission",
        "trust_read_only_hints",
        "private",
        "scenes",
        "overrides",
    ];
    for (key, value) in &Map::deserialize(deserializer)? {
        // Another program's `kind` is no slip.
        let bind = value.is_object().then_some("bind");
        if let Some(meant) = closest(key, guards.into_iter().chain(bind)) {
            let message = tr!(
                "unknown field `{key}`; did you mean `{meant}`?",
                "未知字段 `{key}`；是否想写 `{meant}`？"
            );
            return Err(D::Error::custom(message));
        }
    }
    Ok(ForeignFields)
}

impl Server {
    /// Applies the user's settings to the tool that the server calls `own_name`. A disabled one gives `None`.
    pub fn govern(
        &self,
        mut tool: Tool,
        own_name: &str,
        is_hinted_read_only: bool,
    ) -> Option<Tool> {
        let own = self.overrides.get(own_name).cloned().unwrap_or_default();
        let is_in = |names: &Vec<String>| names.iter().any(|name| name == own_name);
        if own.disabled
            || self.disabled_tools.iter().any(|name| name.trim().eq_ignore_ascii_case(own_name))
            || !self.enabled_tools.as_ref().is_none_or(is_in)
        {
            return None;
        }
        let hinted =
            (self.trust_read_only_hints && is_hinted_read_only).then_some(Permission::Safe);
        tool.permission = hinted.or(self.permission).unwrap_or_default();
        tool.read_only = is_hinted_read_only;
        tool.private = self.private;
        tool.scenes.clone_from(&self.scenes);
        tool.timeout_s = self.timeout_s;
        Some(own.apply(tool, &self.bind))
    }

    /// A message if its `bind` names a param that none of these, its tools, has.
    pub fn unused_binds(&self, tools: &[Tool]) -> Option<String> {
        unused_binds(&self.bind, tools)
    }
}

/// Fills in the variables of a server's or a document's `bind`, and of each of its overrides'.
pub(crate) fn expand_binds(
    shared: &mut Map<String, Value>,
    overrides: &mut BTreeMap<String, Override>,
    file: Option<&Path>,
) -> Result<(), Fault> {
    let own = overrides.values_mut().map(|own| &mut own.bind);
    own.chain([shared]).try_for_each(|bound| bind::expand(bound, file))
}

pub(crate) fn unused_binds<'a>(
    bind: &Map<String, Value>,
    tools: impl IntoIterator<Item = &'a Tool>,
) -> Option<String> {
    let tools: Vec<&Tool> = tools.into_iter().collect();
    let name = bind.keys().find(|name| tools.iter().all(|tool| tool.property(name).is_none()))?;
    Some(tr!(
        "none of its tools has the param `{name}`; check its `bind`",
        "它的工具都没有参数 `{name}`；请检查它的 `bind`"
    ))
}

impl Override {
    /// Puts these settings on a tool that has its server's. `shared` is the server's own `bind`.
    pub(crate) fn apply(self, mut tool: Tool, shared: &Map<String, Value>) -> Tool {
        tool.permission = self.permission.unwrap_or(tool.permission);
        tool.private = self.private.unwrap_or(tool.private);
        tool.scenes = self.scenes.unwrap_or(tool.scenes);
        tool.timeout_s = self.timeout_s.or(tool.timeout_s);
        tool.description = self.description.unwrap_or(tool.description);
        tool.enters_scene = self.enters_scene;
        tool.phrases = self.phrases;
        tool.examples = self.examples;
        tool.aliases = self.aliases;
        tool.expand_home = self.expand_home;
        let mut bound = shared.clone();
        bound.retain(|name, _| tool.property(name).is_some());
        bound.extend(self.bind);
        tool.bind(bound);
        tool
    }
}
