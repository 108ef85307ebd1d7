//! What a local model would do, and whether the hosted model did the same.

use std::collections::BTreeMap;

use errand_command::{Call, Command, Tool};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How much harm a wrong call of a tool can do, and so what it must prove.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Reads,
    #[default]
    Changes,
    Dangerous,
}

/// A local model's commands, which have passed the review.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub(crate) confidence: f64,
    pub(crate) commands: Vec<Command>,
    pub(crate) effects: BTreeMap<String, Effect>,
}

impl Proposal {
    pub fn new(confidence: f64, commands: &[Command], effect: impl Fn(&Tool) -> Effect) -> Self {
        let of = |command: &Command| (command.method().to_owned(), effect(command.tool()));
        Self { confidence, commands: commands.to_vec(), effects: commands.iter().map(of).collect() }
    }

    /// Whether these are the same calls, in any order.
    pub(crate) fn agrees_with(&self, calls: &[Call]) -> bool {
        let mut left: Vec<&Call> = calls.iter().collect();
        let mut take = |command: &Command| {
            left.iter().position(|call| is_same_call(command, call)).map(|at| left.remove(at))
        };
        self.commands.len() == calls.len() && self.commands.iter().all(|one| take(one).is_some())
    }

    /// The calls as a model makes them.
    pub(crate) fn calls(&self) -> Vec<Call> {
        let call = |one: &Command| Call::new(one.method(), chosen(one.tool(), one.params()).into());
        self.commands.iter().map(call).collect()
    }
}

/// The params that make a difference: not a bound one, a null or the schema's default.
pub(crate) fn chosen(tool: &Tool, params: &Map<String, Value>) -> Map<String, Value> {
    let is_chosen = |(name, value): &(&String, &Value)| {
        let default = tool.property(name).and_then(|schema| schema.get("default"));
        !value.is_null()
            && !tool.bound().contains_key(*name)
            && !default.is_some_and(|default| is_same(default, value))
    };
    params.iter().filter(is_chosen).map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn is_same_call(command: &Command, call: &Call) -> bool {
    let chosen = |params| Value::Object(chosen(command.tool(), params));
    let is_alike = |own| is_same(&chosen(own), &chosen(command.params()));
    command.method() == call.method && call.params.as_object().is_some_and(is_alike)
}

/// Words mean the same with a full stop after them. A single one may be a name or a path.
fn trimmed(text: &str) -> &str {
    let text = text.trim();
    let words = text.strip_suffix('。').or(text.strip_suffix('.').filter(|_| text.contains(' ')));
    words.filter(|words| words.ends_with(char::is_alphanumeric)).unwrap_or(text)
}

/// Letter case counts, as it may in a name or a path. 5 is 5.0.
fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::String(left), Value::String(right)) => trimmed(left) == trimmed(right),
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.keys().chain(other.keys()).all(|name| is_same(&left[name], &right[name]))
        }
        _ => left == right,
    }
}
