//! What is wrong with a call's params, as data.

use errand_text::{excerpt, tr};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use crate::Tool;

const MOST_PROBLEMS: usize = 64;
/// Overlapping schemas each report a problem again at every level, so deeper params get only their first.
const DEEPEST_WITH_ALL_PROBLEMS: usize = 6;

/// One way in which params break their tool's schema.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// A JSON pointer to the value at fault: empty for the params themselves, else like `/rows/0`.
    pub place: String,
    pub kind: ProblemKind,
    /// For people, with the place.
    pub message: String,
}

/// What a [`Problem`] is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProblemKind {
    /// The object lacks this required member.
    Missing(String),
    /// The object has these members, which the schema does not name.
    Unexpected(Vec<String>),
    /// The value breaks some other rule.
    Value,
    /// The schema itself is not valid, and accepts nothing.
    Schema,
}

impl Problem {
    fn whole(kind: ProblemKind, message: String) -> Self {
        Self { place: String::new(), kind, message }
    }

    fn of(error: ValidationError) -> Self {
        let kind = match error.kind() {
            ValidationErrorKind::Required { property: Value::String(name) } => {
                ProblemKind::Missing(name.clone())
            }
            ValidationErrorKind::AdditionalProperties { unexpected }
            | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
                ProblemKind::Unexpected(unexpected.clone())
            }
            _ => ProblemKind::Value,
        };
        let place = error.instance_path().to_string();
        let message = format!("params{place}: {}", excerpt(&error.to_string(), 300));
        Self { place, kind, message }
    }
}

impl Tool {
    /// What is wrong with these params. It is empty exactly when they are valid, and may not be all.
    pub fn problems(&self, params: &Value) -> Vec<Problem> {
        let Some(given) = params.as_object() else {
            let message = tr!("params must be an object", "params 必须是对象");
            return vec![Problem::whole(ProblemKind::Value, message)];
        };
        if self.bound().is_empty() {
            return self.problems_with_all(params);
        }
        let mut all = given.clone();
        let mut problems = self.fill(&mut all);
        problems.extend(self.problems_with_all(&Value::Object(all)));
        problems
    }

    fn problems_with_all(&self, params: &Value) -> Vec<Problem> {
        if let Some(unabridged) = &self.unabridged {
            return match unabridged.schema_for(params) {
                Ok(schema) => Self::new("", "", schema).problems_with_all(params),
                Err(message) => vec![Problem::whole(ProblemKind::Schema, message)],
            };
        }
        match self.validator() {
            Err(message) => return vec![Problem::whole(ProblemKind::Schema, message.to_owned())],
            Ok(validator) if validator.is_valid(params) => return Vec::new(),
            Ok(_) => {}
        }
        let mut problems: Vec<Problem> = match self.explainer() {
            None => Vec::new(),
            Some(explainer) if is_deeper_than(params, DEEPEST_WITH_ALL_PROBLEMS) => {
                explainer.validate(params).err().into_iter().map(Problem::of).collect()
            }
            Some(explainer) => {
                explainer.iter_errors(params).take(MOST_PROBLEMS).map(Problem::of).collect()
            }
        };
        if problems.is_empty() {
            let message = tr!("params: the schema refuses them", "params：schema 不接受这些参数");
            problems.push(Problem::whole(ProblemKind::Value, message));
        }
        problems
    }
}

pub(crate) fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let is_deep = |inner: &Value| levels == 0 || is_deeper_than(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter().any(is_deep),
        Value::Object(members) => members.values().any(is_deep),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn problems_have_a_place_and_a_kind() {
        let row = json!({"properties": {"n": {"type": "integer"}}, "required": ["n"]});
        let tool = Tool::new("t", "", json!({"properties": {"rows": {"items": row}}}));
        let problems = tool.problems(&json!({"rows": [{"n": "1"}, {}], "x": 1}));
        let found: Vec<_> = problems.iter().map(|one| (&*one.place, one.kind.clone())).collect();
        assert_eq!(
            found,
            [
                ("/rows/0/n", ProblemKind::Value),
                ("/rows/1", ProblemKind::Missing("n".into())),
                ("", ProblemKind::Unexpected(vec!["x".into()]))
            ]
        );
    }

    #[test]
    fn a_reference_into_a_branch_is_still_explained() {
        let properties = json!({
            "a": {"oneOf": [{"type": "integer"}, {"type": "string"}]},
            "b": {"$ref": "#/properties/a/oneOf/0"},
        });
        let tool = Tool::new("t", "", json!({ "properties": properties }));
        assert_eq!(
            tool.problems(&json!({"b": "x"}))[0].message,
            r#"params/b: "x" is not of type "integer""#
        );
    }

    /// Work that doubled at each of these levels would never end.
    #[test]
    fn recursive_combinations_are_judged_at_any_depth() {
        let node = json!({"$ref": "#/$defs/node"});
        let branch = |name: &str| {
            let properties = json!({"next": node, name: {"type": "integer"}});
            json!({"type": "object", "properties": properties, "required": [name]})
        };
        let schemas = [
            json!({"oneOf": [branch("a"), branch("b"), branch("c")]}),
            json!({"anyOf": [branch("c"), branch("b"), branch("a")]}),
            json!({"allOf": [branch("a"), branch("a"), branch("a")]}),
            json!({"if": branch("a"), "then": branch("a"), "else": branch("b")}),
        ];
        for schema in schemas {
            let tool =
                Tool::new("t", "", json!({"properties": {"top": node}, "$defs": {"node": schema}}));
            let tree = |leaf: Value| {
                let top = (0..60).fold(leaf, |next, _| json!({"next": next, "a": 1}));
                json!({ "top": top })
            };
            assert_eq!(tool.problems(&tree(json!({"a": 1}))), [], "{schema}");
            let problems = tool.problems(&tree(json!({"a": "wrong"})));
            assert!(problems[0].place.starts_with("/top"), "{schema}");
        }
    }
}
