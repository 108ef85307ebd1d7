//! Sets of tools, to which lessons and students belong.

use std::path::PathBuf;

use errand_command::Catalogue;
use errand_store::StoredSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// A configured catalogue, or the tools that requests bring.
#[derive(Clone, Debug)]
pub struct ToolSet {
    pub id: String,
    pub catalogue: Catalogue,
    /// The files of a configured catalogue. The built-in tools are that of no files.
    pub files: Option<Vec<PathBuf>>,
}

/// What the store keeps of a set, so that it can be taught with no client at hand.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub names: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<PathBuf>>,
    /// The tools as they were last sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Value>,
}

impl Definition {
    pub fn of(set: &StoredSet) -> Self {
        serde_json::from_str(&set.definition).unwrap_or_default()
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn short_digest(value: &Value) -> String {
    hex(&Sha256::digest(value.to_string())[..6])
}

/// A configured catalogue is known by its files, so that it stays one set as they are edited.
pub(crate) fn id_of_files(files: &[PathBuf]) -> String {
    let mut names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    names.sort();
    short_digest(&json!({ "files": names }))
}

/// Tools that are sent are known by their names and their params' names, in any order. Clients
/// reword descriptions, and fill enums with whatever they have today.
pub(crate) fn id_of_tools(catalogue: &Catalogue) -> String {
    let mut outlines = Vec::new();
    for tool in catalogue.tools() {
        let properties = tool.parameters()["properties"].as_object().into_iter().flatten();
        let mut params: Vec<_> = properties.map(|(name, _)| name).collect();
        params.sort();
        outlines.push((&tool.name, params));
    }
    outlines.sort();
    short_digest(&json!(outlines))
}

impl ToolSet {
    pub fn sent(catalogue: Catalogue) -> Self {
        Self { id: id_of_tools(&catalogue), catalogue, files: None }
    }

    pub fn names(&self) -> Vec<String> {
        self.catalogue.tools().iter().map(|tool| tool.name.clone()).collect()
    }

    /// Changes when a tool is added, removed or renamed.
    pub fn choice(&self) -> String {
        let mut names = self.names();
        names.sort();
        short_digest(&json!(names))
    }

    pub fn stored(&self) -> StoredSet {
        let tools = self.files.is_none().then(|| self.described());
        let definition = Definition { names: self.names(), files: self.files.clone(), tools };
        let definition = serde_json::to_string(&definition).unwrap_or_default();
        StoredSet { id: self.id.clone(), definition }
    }

    /// The tools as a model is told of them, and their phrases: all that teaching needs.
    pub fn described(&self) -> Value {
        let describe = |tool: &std::sync::Arc<errand_command::Tool>| {
            let mut described = tool.describe();
            if !tool.phrases.is_empty() {
                described["phrases"] = json!(tool.phrases);
            }
            described
        };
        self.catalogue.tools().iter().map(describe).collect()
    }
}
