//! Cutting a big result down for a model. The marks are for the model, so they are not translated.

use errand_command::{Decision, Outcome};
use serde_json::{Map, Value};

/// A result of at most this size goes whole.
const BUDGET_BYTES: usize = 8 << 10;
const PLAN_BUDGET_BYTES: usize = 32 << 10;

#[derive(Clone, Copy)]
struct Cuts {
    characters: usize,
    items: usize,
    depth: usize,
}

/// Ever harder cuts. The last one fits the budget whatever the value.
const CUTS: [Cuts; 6] = [
    Cuts { characters: BUDGET_BYTES, items: 200, depth: 12 },
    Cuts { characters: 4000, items: 50, depth: 8 },
    Cuts { characters: 2000, items: 20, depth: 8 },
    Cuts { characters: 400, items: 10, depth: 6 },
    Cuts { characters: 100, items: 5, depth: 4 },
    Cuts { characters: 40, items: 3, depth: 2 },
];

/// Cuts each of the line's results down to what a model should read. Look for secrets first.
pub fn summarise_results(line: &mut Decision) {
    for result in &mut line.results {
        result.output = summarise_plan(result).unwrap_or_else(|| summarise(&result.output));
        result.other.shift_remove("stderr");
    }
}

/// A plan's output: every step's status, and each output summarised for itself.
fn summarise_plan(result: &Outcome) -> Option<Value> {
    let is_plan = matches!(&*result.method, "errand.plan" | "errand_plan");
    let steps = result.output["steps"].as_array().filter(|steps| is_plan && !steps.is_empty())?;
    let step = |fields: &Map<String, Value>| {
        let kept = fields.iter().filter(|(name, _)| *name != "stderr");
        kept.map(|(name, value)| (name.clone(), summarise(value))).collect::<Value>()
    };
    let steps: Value = steps.iter().filter_map(Value::as_object).map(step).collect();
    let output = serde_json::json!({ "steps": steps });
    Some(if output.to_string().len() <= PLAN_BUDGET_BYTES { output } else { summarise(&output) })
}

/// The value, with long strings, long arrays and deep nesting cut until it fits, and every cut marked.
fn summarise(value: &Value) -> Value {
    let fits = |value: &Value| value.to_string().len() <= BUDGET_BYTES;
    CUTS.iter().map(|cuts| cut(value, *cuts)).find(fits).unwrap_or_else(|| "[truncated]".into())
}

fn cut(value: &Value, cuts: Cuts) -> Value {
    let inner = Cuts { depth: cuts.depth.saturating_sub(1), ..cuts };
    match value {
        Value::String(text) => cut_text(text, cuts.characters).into(),
        Value::Array(items) if cuts.depth == 0 => {
            format!("[truncated: an array of {} items]", items.len()).into()
        }
        Value::Object(fields) if cuts.depth == 0 => {
            format!("[truncated: an object of {} fields]", fields.len()).into()
        }
        Value::Array(items) => {
            let more = items.len().saturating_sub(cuts.items);
            let mark = (more > 0)
                .then(|| format!("[truncated: {more} more of {} items]", items.len()).into());
            items.iter().take(cuts.items).map(|item| cut(item, inner)).chain(mark).collect()
        }
        Value::Object(fields) => {
            // A record's fields all differ in meaning, so more of them are kept than of an array's items.
            let more = fields.len().saturating_sub(cuts.items * 2);
            let mark = (more > 0)
                .then(|| ("…".to_owned(), format!("[truncated: {more} more fields]").into()));
            let kept = fields.iter().take(cuts.items * 2);
            kept.map(|(name, value)| (cut_text(name, cuts.characters), cut(value, inner)))
                .chain(mark)
                .collect()
        }
        other => other.clone(),
    }
}

fn cut_text(text: &str, limit: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(limit) else { return text.to_owned() };
    format!("{}… [truncated: {} more characters]", &text[..end], text[end..].chars().count())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn small_results_go_whole() {
        let value = json!({"a": [1, 2, {"b": "好".repeat(500)}]});
        assert_eq!(summarise(&value), value);
    }

    #[test]
    fn every_kind_of_bulk_is_cut_to_the_budget_and_marked() {
        let deep = (0..30).fold(json!("core"), |inner, _| json!({ "next": inner }));
        let wide: Value = (0..5000).map(|number| (format!("key{number}"), json!(number))).collect();
        let bushy = (0..5).fold(json!("x".repeat(30)), |inner, _| json!(vec![inner; 8]));
        for value in [json!("好".repeat(90_000)), json!(vec![7; 9000]), deep, wide, bushy] {
            let summary = summarise(&value).to_string();
            assert!(summary.len() <= BUDGET_BYTES && summary.contains("[truncated: "), "{summary}");
        }
        assert!(
            summarise(&json!(vec![7; 9000]))
                .to_string()
                .ends_with("\"[truncated: 8800 more of 9000 items]\"]")
        );
    }
}
