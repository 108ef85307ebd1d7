//! Reading the decision lines and plans that `exec` is given.

use std::io::Read;

use errand_command::{Decision, Failure, MAX_LINE_BYTES, Status};
use errand_parser::brackets;
use errand_pipe::{Comments, Line, Lines};
use errand_text::{excerpt, tr};
use serde_json::{Map, Value, json};

use crate::plan;

/// Each decision line or plan as a decision. One that cannot be read gives its error.
pub fn given_lines(input: impl Read) -> impl Iterator<Item = Decision> {
    let documents = Documents { lines: Lines::new(input), held: None };
    let mut comments = Comments::default();
    documents.map(move |one| comments.pass(one).and_then(read).unwrap_or_else(|refusal| *refusal))
}

/// Lines, except that an object laid out over several, as people write plans, comes as one.
struct Documents<R> {
    lines: Lines<R>,
    held: Option<Line>,
}

/// A decision line that was cut short is answered at once, since a co-process would wait for ever for its end.
fn goes_on(text: &str) -> bool {
    let first_key =
        text.trim().strip_prefix('{').map(|rest| rest.split('"').nth(1).unwrap_or_default());
    text.trim() == "["
        || first_key.is_some_and(|key| ["", "steps", "goal", "version"].contains(&key))
            && brackets(text).sum::<isize>() > 0
}

fn stands_alone(text: &str) -> bool {
    let is_whole =
        |fields: Map<String, Value>| fields.contains_key("status") || fields.contains_key("steps");
    text.starts_with('{') && serde_json::from_str(text).is_ok_and(is_whole)
}

impl<R: Read> Iterator for Documents<R> {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        let mut document = self.held.take().or_else(|| self.lines.next())?;
        if let Ok(text) = &mut document.text
            && goes_on(text)
        {
            let mut depth: isize = brackets(text).sum();
            while depth > 0
                && text.len() <= MAX_LINE_BYTES
                && let Some(line) = self.lines.next()
            {
                let Some(more) = line.text.as_ref().ok().filter(|more| !stands_alone(more)) else {
                    self.held = Some(line);
                    break;
                };
                depth += brackets(more).sum::<isize>();
                text.extend(["\n", more]);
            }
        }
        Some(document)
    }
}

fn read(document: Line) -> Result<Decision, Box<Decision>> {
    let number = document.number;
    let text = document.into_text()?;
    let refuse = |id: Option<&Value>, code: &str, why: String| {
        let why = excerpt(&why, 300);
        let message = tr!(
            "line {number} is not a decision or a plan ({why}); pipe in what agent-route prints, or {{\"steps\": […]}}",
            "第 {number} 行不是决定或计划（{why}）；请传入 agent-route 的输出，或 {{\"steps\": […]}}"
        );
        let mut decision = Decision::error(Failure::new(code, message));
        decision.id =
            id.and_then(|id| serde_json::from_value(id.clone()).ok()).or(Some(number.into()));
        let fields = serde_json::from_str::<Map<String, Value>>(&text);
        decision.meta = fields.ok().and_then(|mut fields| fields.shift_remove("meta"));
        Box::new(decision)
    };
    if errand_parser::is_too_deep(&text) {
        return Err(refuse(None, "too_deep", errand_parser::Error::TooDeep.to_string()));
    }
    let mut fields: Map<String, Value> = serde_json::from_str(&text)
        .map_err(|error| refuse(None, "bad_decision", error.to_string()))?;
    fields.retain(|_, value| !value.is_null());
    let id = fields.get("id").cloned();
    let line = if fields.contains_key("steps") && !fields.contains_key("status") {
        let id = fields.shift_remove("id").unwrap_or(number.into());
        let deadline = fields.shift_remove("deadline");
        let meta = fields.shift_remove("meta");
        json!({"id": id, "deadline": deadline, "meta": meta, "status": "ok", "commands": [{"method": plan::METHOD, "params": fields}]})
    } else {
        fields.into()
    };
    let line: Decision = serde_path_to_error::deserialize(line)
        .map_err(|error| refuse(id.as_ref(), "bad_decision", error.to_string()))?;
    // If commands were added or removed since, there is no telling which of them a `done` belongs to.
    let is_astray = |(index, result): (usize, &errand_command::Outcome)| {
        let call = line.calls().get(index);
        call.is_none_or(|call| !result.method.is_empty() && call.method != result.method)
    };
    if line.status == Status::Ok && line.results.iter().enumerate().any(is_astray) {
        let why =
            tr!("its `results` do not match its `commands`", "它的 `results` 与 `commands` 不对应");
        return Err(refuse(id.as_ref(), "bad_decision", why));
    }
    Ok(line)
}
