//! A plan as it is written.

use errand_command::Call;
use errand_text::{excerpt, tr};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::reference;
use crate::template::as_text;

const VERSION: u32 = 1;
const MAX_STEPS: usize = 1000;
const MAX_DELAY_SECONDS: f64 = 86_400.0;

/// Steps that run in order.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The version of this format: 1, which is also the default.
    version: Option<u32>,
    /// What the plan is for, in words.
    pub(super) goal: Option<String>,
    pub(super) steps: Vec<Step>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    /// The name by which later steps use this one's output. By default, its number from 1.
    #[serde(default)]
    pub id: String,
    pub method: String,
    /// Any value may be `{"$from": "ID.path"}` or `{"$join": [...]}`.
    #[serde(default)]
    pub params: Map<String, Value>,
    /// The step is skipped unless this holds.
    pub when: Option<Condition>,
    /// Seconds to wait first.
    #[serde(default)]
    pub delay_s: f64,
    /// What runs if the step fails. Its output then stands for the step's.
    pub fallback: Option<Fallback>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Fallback {
    pub method: String,
    #[serde(default)]
    pub params: Map<String, Value>,
}

/// Tests of an earlier output, which must all hold. With none, the output must not be empty, false or zero.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Condition {
    #[serde(rename = "$from")]
    pub from: String,
    #[serde(default, deserialize_with = "present")]
    equals: Option<Value>,
    #[serde(default, deserialize_with = "present")]
    not_equals: Option<Value>,
    contains: Option<Value>,
    above: Option<f64>,
    below: Option<f64>,
}

/// Tells a `null` to compare with from an absent test.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// Programs print text, so the text `42` is the number 42.
fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|number| number.is_finite())
}

fn same(first: &Value, second: &Value) -> bool {
    match (first, second) {
        (Value::String(text), other) | (other, Value::String(text)) if !other.is_string() => {
            serde_json::from_str(text)
                .is_ok_and(|read: Value| !read.is_string() && same(&read, other))
        }
        (Value::Number(_), Value::Number(_)) if first.is_f64() || second.is_f64() => {
            first.as_f64() == second.as_f64()
        }
        _ => first == second,
    }
}

impl Condition {
    pub fn holds(&self, value: &Value) -> Result<bool, String> {
        let amount = || {
            let from = &self.from;
            let found = excerpt(&value.to_string(), 100);
            number(value).ok_or_else(|| {
                tr!("`{from}` is {found}, not a number", "`{from}` 的值是 {found}，不是数字")
            })
        };
        let tests = [
            self.equals.as_ref().map(|expected| same(value, expected)),
            self.not_equals.as_ref().map(|expected| !same(value, expected)),
            self.contains.as_ref().map(|part| match value {
                Value::Array(items) => items.iter().any(|item| same(item, part)),
                other => as_text(other).contains(&as_text(part)),
            }),
            self.above.map(|bound| amount().map(|amount| amount > bound)).transpose()?,
            self.below.map(|bound| amount().map(|amount| amount < bound)).transpose()?,
        ];
        let is_something =
            || !["", "null", "false", "0", "[]", "{}"].contains(&as_text(value).trim());
        Ok(tests.into_iter().flatten().reduce(|all, test| all && test).unwrap_or_else(is_something))
    }

    fn describe(&self) -> String {
        let tests = [
            self.equals.as_ref().map(|value| format!(" = {value}")),
            self.not_equals.as_ref().map(|value| format!(" ≠ {value}")),
            self.contains.as_ref().map(|value| tr!(" contains {value}", " 包含 {value}")),
            self.above.map(|bound| format!(" > {bound}")),
            self.below.map(|bound| format!(" < {bound}")),
        ];
        format!("{}{}", self.from, tests.into_iter().flatten().collect::<Vec<_>>().join(","))
    }
}

impl Step {
    pub fn call(&self) -> Call {
        Call::new(&self.method, self.params.clone().into())
    }

    pub fn fallback_call(&self) -> Option<Call> {
        let fallback = self.fallback.as_ref()?;
        Some(Call::new(&fallback.method, fallback.params.clone().into()))
    }

    /// Its own call, and then its fallback's.
    pub fn calls(&self) -> impl Iterator<Item = Call> {
        std::iter::once(self.call()).chain(self.fallback_call())
    }

    /// Refuses a step that could not be followed, whatever the tools.
    fn check(&self, earlier: &[Step]) -> Result<(), String> {
        let (id, is_earlier) = (&self.id, |id: &str| earlier.iter().any(|step| step.id == id));
        if id.contains('.') || is_earlier(id) {
            return Err(tr!(
                "the id `{id}` is taken or has a `.`; choose another",
                "id `{id}` 重复或含有 `.`；请换一个"
            ));
        }
        if !(0.0..=MAX_DELAY_SECONDS).contains(&self.delay_s) {
            return Err(tr!(
                "`delay_s` must be from 0 to {MAX_DELAY_SECONDS}",
                "`delay_s` 应在 0 到 {MAX_DELAY_SECONDS} 之间"
            ));
        }
        let mut sources: Vec<String> = self.when.iter().map(|when| when.from.clone()).collect();
        for call in self.calls() {
            sources.extend(reference::sources(&call.params)?);
        }
        match sources.iter().find(|source| !is_earlier(reference::step_of(source))) {
            Some(source) => {
                Err(tr!("`{source}` names no earlier step", "`{source}` 不是更早的步骤"))
            }
            None => Ok(()),
        }
    }
}

pub(super) fn in_step(index: usize, problem: &str) -> String {
    tr!("step {}: {problem}", "第 {} 步：{problem}", index + 1)
}

impl Plan {
    pub(super) fn read(params: &Value) -> Result<Self, String> {
        let mut plan: Self = serde_path_to_error::deserialize(params)
            .map_err(|error| excerpt(&error.to_string(), 400))?;
        if let Some(version) = plan.version.filter(|version| *version != VERSION) {
            return Err(tr!(
                "it has version {version}, and this errand reads version {VERSION}",
                "它的版本是 {version}，而此 errand 只能读取版本 {VERSION}"
            ));
        }
        if !(1..=MAX_STEPS).contains(&plan.steps.len()) {
            return Err(tr!(
                "a plan has from 1 to {MAX_STEPS} steps",
                "计划应有 1 到 {MAX_STEPS} 个步骤"
            ));
        }
        for index in 0..plan.steps.len() {
            if plan.steps[index].id.is_empty() {
                plan.steps[index].id = (index + 1).to_string();
            }
            let checked = plan.steps[index].check(&plan.steps[..index]);
            checked.map_err(|problem| in_step(index, &problem))?;
        }
        Ok(plan)
    }

    /// A heading, and a line for each step. The first `finished` are marked so.
    pub(super) fn describe(&self, finished: usize) -> Vec<String> {
        let show = |call: Call| errand_pipe::readable::call(&call);
        let step = |(index, step): (usize, &Step)| {
            let number = (index + 1).to_string();
            let parts = [
                Some(format!("  {number}. ")),
                (step.id != number).then(|| format!("{} = ", step.id)),
                Some(show(step.call())),
                step.when.as_ref().map(|when| tr!(", if {}", "，条件：{}", when.describe())),
                (step.delay_s > 0.0).then(|| tr!(", after {} s", "，先等 {} 秒", step.delay_s)),
                step.fallback_call()
                    .map(|call| tr!(", or if that fails {}", "，失败则改为 {}", show(call))),
                (index < finished).then(|| tr!(" (finished)", "（已完成）")),
            ];
            parts.into_iter().flatten().collect()
        };
        let heading = tr!("Plan: {}", "计划：{}", self.goal.as_deref().unwrap_or_default());
        let steps = self.steps.iter().enumerate().map(step);
        std::iter::once(heading.trim_end().to_owned()).chain(steps).collect()
    }
}
