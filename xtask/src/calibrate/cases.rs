//! The labelled material in `fixtures/calibration`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use errand_command::{Call, Catalogue};
use errand_pipe::{Case, Compare, Expected, Lines};
use serde_json::Value;

use crate::Result;
use crate::workspace::root;

pub struct Labelled {
    /// The name of its file.
    pub set: String,
    pub case: Case,
    pub catalogue: Arc<Catalogue>,
    /// The params for which it lacks a value, if that is all that keeps it from a command.
    missing: Option<Vec<Value>>,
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
            let fields: Value = serde_json::from_str(line.text.as_deref().unwrap_or_default())?;
            let mut case = Case::from_line(line)?;
            case.request.now.get_or_insert_with(|| "2026-05-13T09:30:00+08:00".into());
            let catalogue = match (&case.request.tools, &shared) {
                (Some(tools), _) => Arc::new(Catalogue::from_value(tools, &set)?),
                (None, shared) => {
                    shared.clone().ok_or(format!("{set} has a case with no tools"))?
                }
            };
            let missing = fields["missing"].as_array().cloned();
            all.push(Labelled { set: set.clone(), case, catalogue, missing });
        }
    }
    Ok(all)
}

impl Labelled {
    pub fn is_answerable(&self) -> bool {
        !self.case.expect.is_empty()
    }

    /// Whether a tool fits, though the request may lack a value for it.
    pub fn fits(&self) -> bool {
        self.is_answerable() || self.missing.is_some()
    }

    /// A case that lacks a value is for the tool that requires it.
    pub fn expects(&self, method: &str) -> bool {
        let required =
            self.catalogue.get(method).and_then(|tool| tool.parameters()["required"].as_array());
        let requires = |name: &Value| required.is_some_and(|names| names.contains(name));
        self.case.expect.iter().any(|call| call.method == method)
            || self.missing.as_ref().is_some_and(|names| names.iter().all(requires))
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
        if self.missing.iter().flatten().any(|name| name == param) {
            return Some((false, true));
        }
        let allows = |expected: &Expected, name: &str, value: &Value| {
            let allowed = expected.params.as_ref().and_then(|params| params.get(name)?.as_array());
            allowed.into_iter().flatten().any(|one| Compare::Loosely.is_same(one, value))
        };
        let agreement = |expected: &&Expected| {
            let given = call.params.as_object().into_iter().flatten();
            given.filter(|(name, value)| allows(expected, name, value)).count()
        };
        let alike = self.case.expect.iter().filter(|expected| expected.method == call.method);
        let expected = alike.max_by_key(agreement)?;
        let may_be_left_out = !expected.params.as_ref()?.contains_key(param)
            || expected.optional.iter().any(|name| name == param);
        Some((value.is_some_and(|value| allows(expected, param, value)), may_be_left_out))
    }
}
