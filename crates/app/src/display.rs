//! Wording that several subcommands share.

use errand_pipe::{Fatal, Output};
use errand_text::tr;
use serde_json::json;

/// The end of a subcommand's help.
pub(crate) fn examples(commands: &str) -> String {
    tr!("Examples:\n{commands}", "示例：\n{commands}")
}

/// A time of the store's, in RFC 3339.
pub(crate) fn time(unix_seconds: i64) -> String {
    jiff::Timestamp::from_second(unix_seconds).unwrap_or_default().to_string()
}

pub(crate) fn private_mark(is_private: bool) -> String {
    if is_private { tr!(" (private)", "（私密）") } else { String::new() }
}

pub(crate) fn forgotten(output: &Output, count: usize) -> Result<(), Fatal> {
    let text = tr!("Entries forgotten: {count}", "已遗忘的条目：{count}");
    output.show(&json!({ "forgotten": count }), &text)
}
