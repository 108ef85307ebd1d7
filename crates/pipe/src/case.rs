//! Case lines, files of them, and whether a decision is right by a case.

use std::path::Path;

use errand_command::{Call, Decision, Request, Status};
use errand_text::tr;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Line, file_lines};

/// A request, and the commands that it should give.
#[derive(Clone, Debug)]
pub struct Case {
    pub request: Request,
    pub group: Option<String>,
    pub expect: Vec<Expected>,
    /// Its labels were given with a system prompt or earlier turns in view, whether or not it has them.
    pub has_context: bool,
    /// A model wrote its sentence, and not only its labels.
    pub is_model_written: bool,
}

/// A case, and where it came from.
pub struct PlacedCase {
    /// Such as `cases.jsonl:12`.
    pub place: String,
    pub case: Case,
}

/// The cases of a file, or of stdin for `-`. The caller puts the file's name before an error.
pub fn read_cases(file: &Path) -> Result<Vec<PlacedCase>, String> {
    let read = |line: Line| {
        let place = format!("{}:{}", file.display(), line.number);
        Ok(PlacedCase { place, case: Case::from_line(line)? })
    };
    file_lines(file).map_err(|error| error.to_string())?.map(read).collect()
}

/// One command that must come.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expected {
    pub method: String,
    /// Each param's list of acceptable values. Without it, only the method is checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<Map<String, Value>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub optional: Vec<String>,
}

/// How values are compared. In both ways, 5 is 5.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compare {
    Exactly,
    /// Strings without case, spaces and `,./-_*^`, and with `'` as `"`.
    Loosely,
}

impl Compare {
    pub fn is_same(self, left: &Value, right: &Value) -> bool {
        let loose = |text: &str| {
            text.replace([' ', ',', '.', '/', '-', '_', '*', '^'], "")
                .to_lowercase()
                .replace('\'', "\"")
        };
        match (left, right) {
            (Value::String(left), Value::String(right)) if self == Self::Loosely => {
                loose(left) == loose(right)
            }
            (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
                left.as_f64() == right.as_f64()
            }
            (Value::Array(left), Value::Array(right)) => {
                left.len() == right.len()
                    && left.iter().zip(right).all(|(left, right)| self.is_same(left, right))
            }
            (Value::Object(left), Value::Object(right)) => {
                let has_match = |(name, left)| {
                    right.get::<String>(name).is_some_and(|right| self.is_same(left, right))
                };
                left.len() == right.len() && left.iter().all(has_match)
            }
            _ => left == right,
        }
    }
}

impl Expected {
    fn fits(&self, call: &Call, compare: Compare) -> bool {
        let (Some(allowed), Some(given)) = (&self.params, call.params.as_object()) else {
            return self.params.is_none() && self.method == call.method;
        };
        let is_allowed = |(name, value): (&String, &Value)| {
            let values = allowed.get(name).and_then(Value::as_array);
            values.is_some_and(|values| values.iter().any(|one| compare.is_same(one, value)))
        };
        self.method == call.method
            && allowed.keys().all(|name| given.contains_key(name) || self.optional.contains(name))
            && given.iter().all(is_allowed)
    }
}

impl Case {
    pub fn new(request: Request, expect: Vec<Expected>) -> Self {
        Self { request, group: None, expect, has_context: false, is_model_written: false }
    }

    /// Reads one line of a case file, or says what is wrong with it.
    pub fn from_line(line: Line) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Labels {
            group: Option<String>,
            expect: Vec<Expected>,
            #[serde(default)]
            model_written: bool,
            // An exported lesson has these two. Other files may use the names for anything.
            context: Option<Value>,
            by: Option<Value>,
        }
        let (number, text) = (line.number, line.text.map_err(|failure| failure.message)?);
        let fault = |problem: &dyn std::fmt::Display| {
            tr!(
                "line {number} is not a case ({problem}); one is {{\"input\": \"…\", \"expect\": [{{\"method\": \"…\"}}]}}",
                "第 {number} 行不是有效的用例（{problem}）；应形如 {{\"input\": \"…\", \"expect\": [{{\"method\": \"…\"}}]}}"
            )
        };
        let request = Request::from_line(&text, number).map_err(|refusal| {
            fault(&refusal.error.map(|error| error.message).unwrap_or_default())
        })?;
        let Labels { group, expect, model_written, context, by } =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text))
                .map_err(|error| fault(&error))?;
        let mut params = expect.iter().filter_map(|expected| expected.params.as_ref()).flatten();
        if let Some((name, _)) = params.find(|(_, values)| !values.is_array()) {
            return Err(fault(&tr!(
                "`{name}` must be a list of acceptable values",
                "`{name}` 应为可接受值的列表"
            )));
        }
        let had_context = context.map_or(by.is_some_and(|by| by == "model"), |had| had == true);
        let has_context = had_context
            || request.system.is_some()
            || request.situation.is_some()
            || !request.history.is_empty();
        Ok(Self { request, group, expect, has_context, is_model_written: model_written })
    }

    pub fn is_met_by(&self, decision: &Decision, compare: Compare) -> bool {
        decision.status != Status::Error && self.is_met_by_calls(decision.calls(), compare)
    }

    /// Whether the calls pair off with the expected ones, in any order.
    pub fn is_met_by_calls(&self, calls: &[Call], compare: Compare) -> bool {
        let fits = |call: usize, expected: usize| self.expect[expected].fits(&calls[call], compare);
        let mut partners = vec![None; calls.len()];
        calls.len() == self.expect.len()
            && (0..calls.len())
                .all(|call| pair(call, &fits, &mut partners, &mut vec![false; calls.len()]))
    }
}

/// Finds the call a partner, moving earlier calls to others if need be.
fn pair(
    call: usize,
    fits: &dyn Fn(usize, usize) -> bool,
    partners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    (0..partners.len()).any(|expected| {
        let is_free = fits(call, expected)
            && !std::mem::replace(&mut tried[expected], true)
            && partners[expected].is_none_or(|other| pair(other, fits, partners, tried));
        if is_free {
            partners[expected] = Some(call);
        }
        is_free
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn calls_pair_off_with_what_is_expected() {
        let expect = json!([{"method": "a"}, {"method": "a", "params": {"n": [5], "s": ["New York"]}, "optional": ["s"]}]);
        let text = Ok(json!({"input": "x", "expect": expect}).to_string());
        let case = Case::from_line(Line { number: 1, text }).unwrap();
        let table = [
            (json!({"n": 5.0}), [true, true]),
            (json!({"n": 5, "s": "new-york"}), [false, true]),
            (json!({"n": "5"}), [false, false]),
            (json!({"s": "New York"}), [false, false]),
            (json!({"n": 5, "extra": 1}), [false, false]),
        ];
        for (params, verdicts) in table {
            let calls = [Call::new("a", params), Call::new("a", json!({}))];
            assert_eq!(
                [Compare::Exactly, Compare::Loosely].map(|way| case.is_met_by_calls(&calls, way)),
                verdicts
            );
            assert!(!case.is_met_by_calls(&calls[..1], Compare::Loosely));
        }
    }
}
