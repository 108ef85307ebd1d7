//! Params that the user has fixed: no tier sees them, and validation fills them in.

use std::collections::HashSet;
use std::path::Path;

use errand_text::tr;
use serde_json::{Map, Value};

use crate::catalogue_file::{Fault, fault};
use crate::variables::Variables;
use crate::{Call, Catalogue, Decision, Problem, ProblemKind, Tool, schema};

/// The schema less the bound params, wherever it describes the params themselves.
pub(crate) fn hide(whole: &Value, bound: &Map<String, Value>) -> Value {
    let mut hidden = whole.clone();
    let facets: HashSet<_> =
        schema::facets(whole, whole).into_iter().map(std::ptr::from_ref).collect();
    hide_within(whole, &mut hidden, &facets, bound);
    hidden
}

/// Walks the schema and its copy together, since facets are known by their addresses.
fn hide_within(
    original: &Value,
    copy: &mut Value,
    facets: &HashSet<*const Value>,
    bound: &Map<String, Value>,
) {
    let pairs: Vec<(&Value, &mut Value)> = match (original, &mut *copy) {
        (Value::Object(from), Value::Object(to)) => from.values().zip(to.values_mut()).collect(),
        (Value::Array(from), Value::Array(to)) => from.iter().zip(to).collect(),
        _ => return,
    };
    pairs.into_iter().for_each(|(from, to)| hide_within(from, to, facets, bound));
    if !facets.contains(&std::ptr::from_ref(original)) {
        return;
    }
    if let Some(Value::Object(properties)) = copy.get_mut("properties") {
        properties.retain(|name, _| !bound.contains_key(name));
    }
    if let Some(Value::Array(required)) = copy.get_mut("required") {
        required.retain(|name| name.as_str().is_none_or(|name| !bound.contains_key(name)));
    }
}

/// Fills in the variables of bound texts. Only a file may read the environment, never a request.
pub(crate) fn expand(bound: &mut Map<String, Value>, file: Option<&Path>) -> Result<(), Fault> {
    if file.is_none() || bound.is_empty() {
        return Ok(());
    }
    let variables = Variables::of(file);
    let expanded = bound.values_mut().try_for_each(|value| expand_value(value, &variables));
    expanded.or_else(|problem| fault("bind", problem))
}

fn expand_value(value: &mut Value, variables: &Variables) -> Result<(), String> {
    match value {
        Value::String(text) => variables.expand(text).map(|expanded| *text = expanded),
        Value::Array(items) => items.iter_mut().try_for_each(|item| expand_value(item, variables)),
        Value::Object(members) => {
            members.values_mut().try_for_each(|member| expand_value(member, variables))
        }
        _ => Ok(()),
    }
}

pub(crate) fn is_same(left: &Value, right: &Value) -> bool {
    left == right || ((left.is_f64() || right.is_f64()) && left.as_f64() == right.as_f64())
}

impl Tool {
    /// Adds the bound params, and gives a problem for each that already had another value.
    pub(crate) fn fill(&self, params: &mut Map<String, Value>) -> Vec<Problem> {
        let fill_one = |(name, value): (&String, &Value)| {
            let given = params.insert(name.clone(), value.clone())?;
            (!is_same(&given, value)).then(|| Problem {
                place: format!("/{name}"),
                kind: ProblemKind::Value,
                message: tr!(
                    "params/{name}: the catalogue's `bind` fixes it; leave it out",
                    "params/{name}：它已由工具目录中的 `bind` 固定；请不要给出"
                ),
            })
        };
        self.bound().iter().filter_map(fill_one).collect()
    }

    /// Takes the bound params out, which leaves what a tier decides.
    pub fn hide_bound(&self, params: &mut Value) {
        if let Value::Object(params) = params {
            params.retain(|name, _| !self.bound().contains_key(name));
        }
    }

    /// What is wrong with the bound values themselves.
    pub(crate) fn bind_fault(&self) -> Option<String> {
        if self.bound().is_empty() {
            return None;
        }
        let problems = self.problems(&Value::Object(Map::new()));
        problems.into_iter().find_map(|problem| match problem.kind {
            ProblemKind::Unexpected(names) if problem.place.is_empty() => {
                // In a combination, a missing param makes the known ones look unexpected too.
                let unknown = names.iter().find(|name| self.property(name).is_none())?;
                Some(no_such_param(unknown))
            }
            _ => (!problem.place.is_empty()).then_some(problem.message),
        })
    }
}

pub(crate) fn no_such_param(name: &str) -> String {
    tr!("`{name}` is not one of the tool's params", "`{name}` 不是该工具的参数")
}

impl Catalogue {
    /// Takes the bound params out of a call, before a tier sees it or learns from it.
    pub fn hide_bound(&self, call: &mut Call) {
        if let Some(tool) = self.get(&call.method) {
            tool.hide_bound(&mut call.params);
        }
    }

    /// The same, for the commands and the guess of an earlier turn.
    pub fn hide_bound_in(&self, turn: &mut Decision) {
        turn.commands.iter_mut().chain(&mut turn.guess).for_each(|call| self.hide_bound(call));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn bound(parameters: Value, bind: Value) -> Result<Catalogue, String> {
        let examples = json!([{"input": "go", "params": {"repo": "/work", "n": 1}}]);
        let tool =
            json!({"name": "t", "parameters": parameters, "bind": bind, "examples": examples});
        Catalogue::from_value(&tool, "test").map_err(|error| error.to_string())
    }

    fn flat() -> Value {
        let properties = json!({"repo": {"type": "string"}, "n": {"type": "integer"}});
        json!({"properties": properties, "required": ["repo", "n"]})
    }

    #[test]
    fn a_bound_param_is_hidden_filled_in_and_takes_no_other_value() {
        let schemas = [
            flat(),
            json!({"allOf": [flat()]}),
            json!({"$ref": "#/$defs/P", "$defs": {"P": flat()}}),
        ];
        for schema in schemas {
            let catalogue = bound(schema, json!({"repo": "/work"})).unwrap();
            let shown = json!([catalogue.describe(), catalogue.tools()[0].standard_schema()]);
            assert!(!shown.to_string().contains("repo"), "{shown}");
            let validate = |params| catalogue.validate(Call::new("t", params));
            for params in [json!({"n": 1}), json!({"n": 1, "repo": "/work"})] {
                let command = validate(params).unwrap();
                assert_eq!(command.to_call().params, json!({"n": 1, "repo": "/work"}));
            }
            for other in [json!("/etc"), json!(null)] {
                let invalid = validate(json!({"n": 1, "repo": other})).unwrap_err();
                assert!(invalid.to_string().contains("`bind` fixes it"));
            }
        }
    }

    #[test]
    fn a_slip_in_bind_is_an_error() {
        let fault = |bind| bound(flat(), bind).unwrap_err();
        assert!(fault(json!({"rep": "/work"})).contains("field `bind`: `rep` is not one of"));
        assert!(fault(json!({"repo": 7})).contains("field `bind`: params/repo"));
        assert!(fault(json!({"repo": "/other"})).contains("field `examples`"));
    }

    #[test]
    fn a_request_cannot_read_the_environment_through_bind() {
        let tool = json!({"name": "t", "parameters": flat(), "bind": {"repo": "${PATH}"}});
        let catalogue = Catalogue::from_value(&tool, "request").unwrap();
        assert_eq!(catalogue.tools()[0].bound()["repo"], "${PATH}");
    }
}
