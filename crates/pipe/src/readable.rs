//! Decisions as text for people. [`crate::Output`] makes any control characters in it visible.

use errand_command::{Call, Cause, Decision, Failure, Outcome, OutcomeStatus, Reason};
use errand_text::{excerpt, tr, visible_line};
use serde_json::Value;

fn is_plan(method: &str) -> bool {
    matches!(method, "errand.plan" | "errand_plan")
}

/// A plan's results, one step to a line.
fn steps(plan: &Outcome) -> Option<String> {
    let steps: Vec<Outcome> = serde::Deserialize::deserialize(&plan.output["steps"]).ok()?;
    let line = |(index, step): (usize, &Outcome)| {
        let result = outcome(step).split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{}. {}: {}", index + 1, step.method, excerpt(&result, 400))
    };
    let mut lines = Vec::from_iter(plan.output["error"].as_str().map(str::to_owned));
    lines.extend(steps.iter().enumerate().map(line));
    Some(lines.join("\n"))
}

/// The steps that a call asks for, if it is a plan.
fn planned_steps(call: &Call) -> Option<&Vec<Value>> {
    call.params["steps"].as_array().filter(|_| is_plan(&call.method))
}

/// A call on one line: `set_volume(level: 30)`.
pub fn call(call: &Call) -> String {
    if let Some(steps) = planned_steps(call) {
        return tr!("a plan (steps: {})", "计划（共 {} 步）", steps.len());
    }
    let params = match &call.params {
        Value::Object(params) => {
            params.iter().map(|(name, value)| format!("{name}: {value}")).collect()
        }
        other => vec![other.to_string()],
    };
    visible_line(&format!("{}({})", call.method, params.join(", ")))
}

/// A tool's output: text as it is, a list of texts one to a line, and anything else as JSON.
pub fn value(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim_end().to_owned(),
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_string) => {
            items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
        }
        other => format!("{other:#}"),
    }
}

/// How a command's run ended.
pub fn outcome(outcome: &Outcome) -> String {
    if let Some(steps) = is_plan(&outcome.method).then(|| steps(outcome)).flatten() {
        return steps;
    }
    let output = value(&outcome.output);
    match outcome.status {
        OutcomeStatus::Done if output.is_empty() => tr!("done", "已完成"),
        OutcomeStatus::Done => output,
        OutcomeStatus::Denied => tr!("denied: {output}", "已拒绝：{output}"),
        OutcomeStatus::Skipped if output.is_empty() => tr!("skipped", "已跳过"),
        OutcomeStatus::Skipped => tr!("skipped: {output}", "已跳过：{output}"),
        _ => tr!("failed: {output}", "失败：{output}"),
    }
}

/// Why the request was declined.
pub fn reason(decision: &Decision) -> Option<String> {
    let caused = decision.cause().filter(|_| decision.reason != Some(Reason::Privacy));
    if let Some(words) = caused.and_then(cause) {
        return Some(words);
    }
    Some(match decision.reason? {
        Reason::NoTool => tr!("No tool fits this request.", "没有适合这个请求的工具。"),
        Reason::MissingParam => {
            tr!("The request does not give: {}.", "请求中缺少：{}。", decision.missing.join(", "))
        }
        Reason::Privacy => {
            let kept = decision.held_back.join(", ");
            tr!("Kept on this machine for privacy: {kept}.", "出于隐私考虑未离开本机：{kept}。")
        }
        _ => tr!("Not sure enough to act.", "把握不足，未采取行动。"),
    })
}

/// The words of the request that its guess does not account for.
pub fn unexplained(decision: &Decision) -> Option<String> {
    let words = visible_line(&decision.unexplained.join(", "));
    (!words.is_empty()).then(|| tr!("Not understood: {words}", "未能理解：{words}"))
}

/// The words for a cause that says more than its reason does.
fn cause(cause: Cause) -> Option<String> {
    Some(match cause {
        Cause::Question => {
            tr!("That is a question, and no tool answers it.", "这是一个问题，没有工具能回答它。")
        }
        Cause::Prohibition => {
            tr!("That says not to, so nothing was done.", "请求是不要这样做，因此未执行。")
        }
        Cause::Retracted => {
            tr!("That was taken back, so nothing was done.", "请求已撤回，因此未执行。")
        }
        Cause::Deferred => tr!(
            "That is for another time, and the tool would act now. Ask when it is due.",
            "请求指定了其他时间，而工具会立即执行。请到时再说。"
        ),
        Cause::Condition => tr!(
            "That has a condition, and the tool would act now. Ask once it holds.",
            "请求带有条件，而工具会立即执行。请在条件满足时再说。"
        ),
        Cause::Exception => tr!(
            "The tool cannot make that exception. Name each one that you want.",
            "工具无法排除其中一部分。请逐个说出要操作的对象。"
        ),
        Cause::Relative => tr!(
            "That is an amount of change, and the tool takes a level. Say what to set it to.",
            "请求给的是变化量，而工具需要目标值。请说明要设为多少。"
        ),
        Cause::OtherAction => tr!(
            "The closest tool does something else than was asked.",
            "最接近的工具做的不是请求的事。"
        ),
        Cause::Leftover => tr!(
            "The request says more than the command would do.",
            "请求中有一部分是这条命令做不到的。"
        ),
        Cause::OutOfRange => tr!(
            "The tool does not accept that value. Give one within its range.",
            "工具不接受这个值。请给出范围内的值。"
        ),
        Cause::Ambiguous => tr!(
            "A value can be read in more than one way. Say it in full.",
            "有一个值存在多种理解。请说完整。"
        ),
        Cause::Unproven => tr!(
            "The local model has not yet proved itself on such requests.",
            "本地模型尚未在这类请求上证明自己。"
        ),
        _ => return None,
    })
}

/// What answered, how surely and how fast.
pub fn footer(decision: &Decision) -> Option<String> {
    let parts = [
        decision.tier.map(|tier| tier.to_string()),
        decision.confidence.map(|level| tr!("confidence {level:.2}", "置信度 {level:.2}")),
        decision.usage.map(|usage| format!("{} ms", usage.ms)),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| format!("[{}]", parts.join(", ")))
}

/// The whole decision.
pub fn decision(decision: &Decision) -> String {
    let mut lines = Vec::new();
    for (index, command) in decision.calls().iter().enumerate() {
        lines.push(call(command));
        let planned = planned_steps(command).into_iter().flatten();
        if decision.results.get(index).is_none_or(|result| result.output["steps"].is_null()) {
            lines.extend(planned.map(|step| format!("  {step}")));
        }
        let result = decision.results.get(index).map(outcome).unwrap_or_default();
        lines.extend(result.lines().map(|line| format!("  {line}")));
    }
    lines.extend(prompts(decision));
    lines.extend(decision.reply.clone());
    lines.extend(remarks(decision));
    lines.join("\n")
}

/// What would have been sent to each model, if the request asked for that.
pub fn prompts(decision: &Decision) -> impl Iterator<Item = String> {
    [decision.local_prompt.as_deref(), decision.prompt.as_deref()]
        .into_iter()
        .flatten()
        .filter(|prompt| prompt.as_str().is_none_or(|text| decision.reply.as_deref() != Some(text)))
        .map(value)
}

/// With `--explain`: a line for each tier that was tried.
pub fn attempts(decision: &Decision) -> impl Iterator<Item = String> {
    let steps = decision.explain.iter();
    steps.map(|step| format!("  {:<8} {:>8.1} ms  {}", step.tier, step.ms, step.why))
}

/// What follows a decision's commands and its reply.
pub fn remarks(decision: &Decision) -> Vec<String> {
    let mut lines = Vec::from_iter(reason(decision));
    lines.extend(unexplained(decision));
    let guesses = decision.guess.iter().map(call);
    lines.extend(guesses.map(|guess| tr!("Best guess: {guess}", "最可能的猜测：{guess}")));
    if let Some(Failure { code, message, .. }) = &decision.error {
        lines.push(tr!("error ({code}): {message}", "错误（{code}）：{message}"));
    }
    lines.extend(attempts(decision));
    lines.extend(footer(decision));
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_plan_shows_one_step_to_a_line() {
        let steps = json!([
            {"method": "list", "status": "done", "output": ["a", "b"]},
            {"method": "copy", "status": "failed", "output": "no room"},
        ]);
        let line = json!({"status": "ok", "commands": [{"method": "errand.plan", "params": {"steps": [{}, {}]}}],
            "results": [{"method": "errand.plan", "status": "failed", "output": {"steps": steps}}]});
        let shown = super::decision(&serde_json::from_value(line).unwrap());
        assert_eq!(shown, "a plan (steps: 2)\n  1. list: a b\n  2. copy: failed: no room");
    }
}
