//! The labelled material in `fixtures/calibration`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use errand_command::{Call, Catalogue};
use errand_pipe::Lines;
use errand_route::replay::{Case, Compare};
use serde_json::{Value, json};

use crate::Result;
use crate::workspace::root;

pub struct Labelled {
    /// The name of its file.
    pub set: String,
    pub case: Case,
    pub catalogue: Arc<Catalogue>,
    line: Value,
}

fn folder() -> PathBuf {
    root().join("fixtures/calibration")
}

/// Every case, in the order of the files' names, with catalogues that no model has seen yet.
pub fn load() -> Result<Vec<Labelled>> {
    let mut files: Vec<PathBuf> =
        fs::read_dir(folder())?.flatten().map(|entry| entry.path()).collect();
    files.retain(|path| path.extension().is_some_and(|ending| ending == "jsonl"));
    files.sort();
    let mut all: Vec<Labelled> = Vec::new();
    for path in files {
        let set = path.file_stem().unwrap_or_default().display().to_string();
        let tools = path.with_extension("tools.json");
        let shared = tools.exists().then(|| Catalogue::load(&[tools])).transpose()?.map(Arc::new);
        for line in Lines::new(File::open(&path)?) {
            let fields = serde_json::from_str(line.text.as_deref().unwrap_or_default())?;
            let mut case = Case::from_line(line)?;
            case.request.now.get_or_insert_with(|| "2026-05-13T09:30:00+08:00".into());
            let catalogue = match (&case.request.tools, &shared) {
                (Some(tools), _) => Arc::new(Catalogue::from_value(tools, &set)?),
                (None, shared) => {
                    shared.clone().ok_or(format!("{set} has a case with no tools"))?
                }
            };
            all.push(Labelled { set: set.clone(), case, catalogue, line: fields });
        }
    }
    Ok(all)
}

impl Labelled {
    fn expected(&self) -> &[Value] {
        self.line["expect"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn is_answerable(&self) -> bool {
        !self.expected().is_empty()
    }

    /// Whether a tool fits, though the request may lack a value for it.
    pub fn fits(&self) -> bool {
        self.is_answerable() || self.line["missing"].is_array()
    }

    /// A case that lacks a value is for the tool that requires it.
    pub fn expects(&self, method: &str) -> bool {
        let requires = |name: &Value| {
            let required = self
                .catalogue
                .get(method)
                .and_then(|tool| tool.parameters()["required"].as_array());
            required.is_some_and(|names| names.contains(name))
        };
        self.expected().iter().any(|call| call["method"] == method)
            || self.line["missing"].as_array().is_some_and(|names| names.iter().all(requires))
    }

    pub fn is_met_by(&self, calls: &[Call]) -> bool {
        self.case.is_met_by_calls(calls, Compare::Loosely)
    }

    /// Whether one param of a call is right with this value, and whether it is when left out. `None`
    /// where the labels do not say.
    pub fn verdict_on(
        &self,
        call: &Call,
        param: &str,
        value: Option<&Value>,
    ) -> Option<(bool, bool)> {
        if self.line["missing"].as_array().is_some_and(|missing| missing.contains(&json!(param))) {
            return Some((false, true));
        }
        let allows = |expected: &Value, name: &str, value: &Value| {
            let mut allowed = expected["params"][name].as_array().into_iter().flatten();
            allowed.any(|one| Compare::Loosely.is_same(one, value))
        };
        let agreement = |expected: &&Value| {
            let given = call.params.as_object().into_iter().flatten();
            given.filter(|(name, value)| allows(expected, name, value)).count()
        };
        let alike = self.expected().iter().filter(|expected| expected["method"] == call.method);
        let expected =
            alike.max_by_key(agreement).filter(|expected| expected["params"].is_object())?;
        let is_optional =
            expected["optional"].as_array().is_some_and(|names| names.contains(&json!(param)));
        let may_be_left_out = is_optional || expected["params"].get(param).is_none();
        Some((value.is_some_and(|value| allows(expected, param, value)), may_be_left_out))
    }
}
