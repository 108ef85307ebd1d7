//! Checking a whole plan against the tools, before its first step.

use std::sync::Arc;

use errand_command::{Call, Invalid, ProblemKind, Tool};
use serde_json::Value;

use super::format::{Plan, in_step};
use super::reference;
use crate::ending::Stop;
use crate::execution::Execution;
use crate::validators::check_scene;

/// Checks all that can be known now of the steps from `start` on. Each is checked again when its turn comes.
pub(super) fn check(execution: &mut Execution, plan: &Plan, start: usize) -> Result<(), Stop> {
    // After a condition or a fallback, more than one scene may hold.
    let mut scenes = vec![execution.scene.clone()];
    for (index, step) in plan.steps.iter().enumerate().skip(start) {
        let mut after = if step.when.is_some() { scenes.clone() } else { Vec::new() };
        for call in step.calls() {
            let tool = check_call(execution, &call, &scenes)
                .map_err(|stop| Stop::new(stop.code, in_step(index, &stop.message())))?;
            match &tool.enters_scene {
                Some(scene) => after.push(Some(scene.clone())),
                None => after.extend_from_slice(&scenes),
            }
        }
        after.sort();
        after.dedup();
        scenes = after;
    }
    Ok(())
}

fn check_call(
    execution: &mut Execution,
    call: &Call,
    scenes: &[Option<String>],
) -> Result<Arc<Tool>, Stop> {
    let tool = execution.find(&call.method)?;
    let scene =
        scenes.iter().find(|scene| tool.is_in_scene(scene.as_deref())).and_then(Option::as_deref);
    let unknown = reference::places(&call.params, "params");
    if unknown.is_empty() {
        let validators = &execution.runner.validators;
        validators.check(&tool, call.params.clone(), scene, execution.cancellation)?;
    } else {
        check_known_params(&tool, &call.params, &unknown)?;
        check_scene(&tool, scene)?;
    }
    Ok(tool)
}

/// Validates, and passes over each problem that the values at the `unknown` places could yet mend.
fn check_known_params(tool: &Tool, params: &Value, unknown: &[String]) -> Result<(), Invalid> {
    let is_within =
        |inner: &str, outer: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
    let mut problems = tool.problems(params);
    problems.retain(|problem| {
        let place = format!("params{}", problem.place);
        let depends_on_values = problem.kind == ProblemKind::Value;
        !unknown.iter().any(|unknown| {
            is_within(&place, unknown) || (is_within(unknown, &place) && depends_on_values)
        })
    });
    if problems.is_empty() { Ok(()) } else { Err(Invalid::params(tool, problems)) }
}
