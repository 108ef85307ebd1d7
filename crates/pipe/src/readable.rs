//! Decisions as text for people. [`crate::Output`] makes any control characters in it visible.

use errand_command::{Call, Decision, Outcome, OutcomeStatus, Reason};
use errand_text::{tr, visible_line};
use serde_json::Value;

/// A call on one line: `set_volume(level: 30)`.
pub fn call(call: &Call) -> String {
    let params = match &call.params {
        Value::Object(params) => params.iter().map(|(name, value)| format!("{name}: {value}")).collect(),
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
    Some(match decision.reason? {
        Reason::NoTool => tr!("No tool fits this request.", "没有适合这个请求的工具。"),
        Reason::MissingParam => {
            tr!("The request does not give: {}.", "请求中缺少：{}。", decision.missing.join(", "))
        }
        Reason::Privacy => {
            tr!("Kept on this machine for privacy: {}.", "出于隐私考虑未离开本机：{}。", decision.held_back.join(", "))
        }
        _ => tr!("Not sure enough to act.", "把握不足，未采取行动。"),
    })
}

/// What answered, how surely and how fast.
pub fn footer(decision: &Decision) -> Option<String> {
    let parts = [
        decision.tier.map(|tier| tier.to_string()),
        decision.confidence.map(|confidence| tr!("confidence {confidence:.2}", "置信度 {confidence:.2}")),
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
        let result = decision.results.get(index).map(outcome).unwrap_or_default();
        lines.extend(result.lines().map(|line| format!("  {line}")));
    }
    lines.extend(decision.reply.clone());
    lines.extend(reason(decision));
    lines.extend(decision.guess.iter().map(|guess| tr!("Best guess: {}", "最可能的猜测：{}", call(guess))));
    lines.extend(decision.error.iter().map(|error| tr!("error ({}): {}", "错误（{}）：{}", error.code, error.message)));
    lines.extend(decision.explain.iter().map(|step| format!("  {:<8} {:>8.1} ms  {}", step.tier, step.ms, step.why)));
    lines.extend(footer(decision));
    lines.join("\n")
}
