//! An MCP tool's result as a command's output.

use errand_privacy::Gate;
use serde_json::Value;

use crate::ending::{Done, Ending, Stop, nests_shallowly, read_output};
use crate::template::as_text;

/// Structured content if there is any, or else the text, or else the blocks as they came.
pub(super) fn read(mut result: Value, gate: &Gate, limit: usize) -> Ending {
    let blocks = result["content"].as_array().map(Vec::as_slice).unwrap_or_default();
    let texts: Vec<&str> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
    let text = texts.join("\n");
    let is_all_text = texts.len() == blocks.len();
    let is_error = result["isError"] == true;
    let structured = result["structuredContent"].take();
    // Structured content had to be an object, so many servers wrap their text in one.
    let only_wraps_text = structured
        .as_object()
        .is_some_and(|fields| fields.len() == 1 && fields.values().all(|one| *one == text));
    let output = if !(structured.is_null() || only_wraps_text || (is_error && !text.is_empty())) {
        structured
    } else if is_all_text {
        read_output(text)
    } else {
        result["content"].take()
    };
    let whole = as_text(&output);
    let done = if whole.len() <= limit && (output.is_string() || nests_shallowly(&whole)) {
        Done::new(output)
    } else {
        Done::cut(&whole, 0, limit, gate)
    };
    if is_error { Err(Stop::tool_error(done.output)) } else { Ok(done) }
}
