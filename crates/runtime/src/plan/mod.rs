//! Plans. A plan is one command, `errand.plan`, whose output holds a result for each of its steps.

mod check;
mod format;
mod reference;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use errand_command::{
    Call, Catalogue, Command, Decision, MAX_LINE_BYTES, Outcome, OutcomeStatus, Permission, Tool,
};
use errand_text::{excerpt, tr};
pub use format::Plan;
use format::Step;
use serde_json::{Value, json};

use crate::Progress;
use crate::ending::{Code, Done, Stop, outcome, stops_the_rest};
use crate::execution::Execution;

pub(crate) const METHOD: &str = "errand.plan";
/// The name under which a model is offered the tool, since a request's `tools` may hold no reserved one.
const OFFERED_METHOD: &str = "errand_plan";

pub(crate) fn is_plan(method: &str, catalogue: &Catalogue) -> bool {
    method == METHOD || (method == OFFERED_METHOD && catalogue.get(method).is_none())
}

/// The tool with which a remote model writes a plan.
pub fn plan_tool() -> Arc<Tool> {
    static TOOL: LazyLock<Arc<Tool>> = LazyLock::new(|| {
        let mut tool: Tool =
            serde_json::from_str(include_str!("tool.json")).expect("a test offers the plan tool");
        // Each step is approved for itself.
        tool.permission = Permission::Safe;
        Arc::new(tool)
    });
    Arc::clone(&TOOL)
}

/// Gives a model's plans their reserved name, which no catalogue can take, and says whether the line has any.
pub(crate) fn use_reserved_name(line: &mut Decision, catalogue: &Catalogue) -> bool {
    let mut has_plan = false;
    for index in 0..line.calls().len() {
        let call = &line.calls()[index];
        if is_plan(&call.method, catalogue) {
            has_plan = true;
            let any_params = json!({"type": "object", "additionalProperties": true});
            let tool = Arc::new(Tool::new(METHOD, "", any_params));
            if let Ok(command) = Command::validate(&tool, call.params.clone()) {
                line.set_command(index, &command);
                if let Some(result) = line.results.get_mut(index) {
                    result.method = METHOD.to_owned();
                }
            }
        }
    }
    has_plan
}

/// Providers allow few signs in a tool's name, so a model knows `time.now` as `time_now`, and writes that in its steps.
pub(crate) fn use_catalogue_names(line: &mut Decision, start: usize, catalogue: &Catalogue) {
    let letters = |name: &str| name.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
    let rename = |method: Option<&mut Value>| {
        let Some(Value::String(name)) = method else { return };
        let alike: Vec<_> =
            catalogue.tools().iter().filter(|tool| letters(&tool.name) == letters(name)).collect();
        if let [tool] = alike[..]
            && !letters(name).is_empty()
        {
            name.clone_from(&tool.name);
        }
    };
    for index in start..line.calls().len() {
        if is_plan(&line.calls()[index].method, catalogue) {
            let mut params = line.calls()[index].params.clone();
            for step in params.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten()
            {
                rename(step.get_mut("method"));
                rename(step.pointer_mut("/fallback/method"));
            }
            if let Ok(command) = Command::validate(&plan_tool(), params) {
                line.set_command(index, &command);
            }
        }
    }
}

/// The steps' results in a plan's result.
pub(crate) fn step_results(result: &Outcome) -> Vec<Outcome> {
    serde::Deserialize::deserialize(&result.output["steps"]).unwrap_or_default()
}

/// A step that was rightly left out is finished too.
fn is_finished(result: &Outcome) -> bool {
    result.status == OutcomeStatus::Done
        || matches!(Code::of(result), Some(Code::ConditionFalse | Code::SourceSkipped))
}

/// Runs the plan in a call's params, after the steps that its `earlier` result shows finished.
pub(crate) fn run(execution: &mut Execution, call: &Call, earlier: Option<&Outcome>) -> Outcome {
    let earlier = earlier.map(step_results).unwrap_or_default();
    let mut results: Vec<Outcome> =
        earlier.iter().take_while(|result| is_finished(result)).cloned().collect();
    let plan = match begin(execution, call, &earlier, &results) {
        Ok(plan) => plan,
        Err(stop) => {
            let why = tr!("the plan was refused: {}", "计划被拒绝：{}", stop.message());
            // What has been done must not be forgotten, or a later run would do it again.
            let output = if earlier.is_empty() {
                why.into()
            } else {
                json!({"error": why, "steps": earlier})
            };
            return outcome(&call.method, Err(Stop::new(stop.code, output)));
        }
    };
    execution.tell(&Progress::Plan { lines: &plan.describe(results.len()) });

    let of = plan.steps.len();
    let mut stopped_by = None;
    for (index, step) in plan.steps.iter().enumerate().skip(results.len()) {
        let mut result = outcome(&step.method, Err(Stop::after_a_stop()));
        if stopped_by.is_none() {
            result = run_step(execution, step, &results, of)
                .unwrap_or_else(|stop| outcome(&step.method, Err(stop)));
            execution.tell(&Progress::StepFinished { number: index + 1, of, outcome: &result });
            stopped_by = Code::of(&result).filter(|_| stops_the_rest(&result));
        }
        result.other.insert("id".to_owned(), step.id.clone().into());
        results.push(result);
    }
    let output = json!({ "steps": results });
    let ending = match stopped_by.or(execution.runner.flags.dry_run.then_some(Code::DryRun)) {
        Some(code) => Err(Stop::new(code, output)),
        None => Ok(Done::new(output)),
    };
    outcome(&call.method, ending)
}

fn begin(
    execution: &mut Execution,
    call: &Call,
    earlier: &[Outcome],
    finished: &[Outcome],
) -> Result<Plan, Stop> {
    let plan = Plan::read(&call.params).map_err(|problem| Stop::new(Code::BadPlan, problem))?;
    let belongs = |(step, result): (&Step, &Outcome)| {
        let is_fallback =
            step.fallback.as_ref().is_some_and(|fallback| fallback.method == result.method);
        result.other.get("id").is_some_and(|id| *id == step.id)
            && (step.method == result.method || is_fallback)
    };
    let is_done_later =
        earlier[finished.len()..].iter().any(|result| result.status == OutcomeStatus::Done);
    let is_matched =
        finished.len() <= plan.steps.len() && plan.steps.iter().zip(finished).all(belongs);
    if is_done_later || !is_matched {
        let problem = tr!(
            "its finished steps no longer match their results; restore them, or remove `results` to start again",
            "已完成的步骤与其结果不再对应；请恢复它们，或删除 `results` 后重新开始"
        );
        return Err(Stop::new(Code::BadPlan, problem));
    }
    for result in finished {
        execution.recall(&Call::new(&result.method, json!({})), result);
    }
    execution.may_go_on()?;
    check::check(execution, &plan, finished.len())?;
    Ok(plan)
}

impl From<String> for Stop {
    fn from(problem: String) -> Self {
        Self::new(Code::BadReference, problem)
    }
}

/// The earlier output that a source names, or `None` if that output has no such part.
fn look_up<'a>(results: &'a [Outcome], source: &str) -> Result<Option<&'a Value>, Stop> {
    let id = reference::step_of(source);
    match results.iter().find(|result| result.other.get("id").is_some_and(|known| known == id)) {
        Some(result) if result.status == OutcomeStatus::Done => {
            Ok(reference::follow(&result.output, source))
        }
        Some(result) if Code::of(result) == Some(Code::DryRun) => {
            Err(Stop::new(Code::DryRun, json!({"dry_run": true, "needs": source})))
        }
        _ => Err(Stop::new(
            Code::SourceSkipped,
            tr!("it uses `{id}`, which was skipped", "它依赖的 `{id}` 已被跳过"),
        )),
    }
}

fn resolve(execution: &mut Execution, written: &Call, results: &[Outcome]) -> Result<Call, Stop> {
    let mut size = 0;
    let mut params = reference::resolve::<Stop>(&written.params, &mut |source| {
        let absent = || {
            let source = excerpt(source, 100);
            tr!("the earlier output has nothing at `{source}`", "先前的输出中没有 `{source}`")
        };
        let value = look_up(results, source)?.ok_or_else(absent)?;
        size += value.to_string().len();
        if size > MAX_LINE_BYTES {
            return Err(tr!("the params would be over 32 MiB", "参数将超过 32 MiB").into());
        }
        Ok(value.clone())
    })?;
    reference::fit_types(&*execution.find(&written.method)?, &written.params, &mut params);
    Ok(Call::new(&written.method, params))
}

fn perform(execution: &mut Execution, call: &Call) -> Outcome {
    let (mut result, edited) = execution.perform(call);
    if let Some(command) = edited {
        result.other.insert("params".to_owned(), command.to_call().params);
    }
    result
}

fn run_step(
    execution: &mut Execution,
    step: &Step,
    results: &[Outcome],
    of: usize,
) -> Result<Outcome, Stop> {
    if let Some(when) = &step.when
        && !when.holds(look_up(results, &when.from)?.unwrap_or(&Value::Null))?
    {
        let message = tr!("its condition does not hold", "条件不成立");
        return Err(Stop::new(Code::ConditionFalse, message));
    }
    let result = resolve(execution, &step.call(), results).map(|call| {
        let (number, delay) = (results.len() + 1, Duration::from_secs_f64(step.delay_s));
        execution.tell(&Progress::Step { number, of, method: &step.method, delay });
        if !execution.runner.flags.dry_run {
            let left = execution.request.time_left().unwrap_or(delay);
            execution.cancellation.sleep(delay.min(left));
        }
        perform(execution, &call)
    });
    let result = result.unwrap_or_else(|stop| outcome(&step.method, Err(stop)));
    // A denial is an answer, and no fallback may get round it.
    let has_failed =
        result.status == OutcomeStatus::Failed && !execution.cancellation.is_cancelled();
    let Some(fallback) = step.fallback_call().filter(|_| has_failed) else { return Ok(result) };
    let mut instead = match resolve(execution, &fallback, results) {
        Ok(call) => perform(execution, &call),
        Err(stop) if stop.code.status() == OutcomeStatus::Skipped => return Ok(result),
        Err(stop) => outcome(&fallback.method, Err(stop)),
    };
    let failure = json!({"method": result.method, "output": result.output});
    instead.other.insert("after_failure".to_owned(), failure);
    Ok(instead)
}
