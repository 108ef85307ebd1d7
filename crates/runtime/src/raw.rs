//! `--raw` for a tool that is not a program. A program's output is passed on while it is read.

use errand_text::tr;

use crate::code::Code;
use crate::ending::{Done, Ending, Stop};
use crate::template::as_text;

/// Writes the body of a response as it came, or else the output as a line of text or JSON.
pub(crate) fn pass_on(done: Done) -> Ending {
    if done.fields.contains_key("truncated") {
        let message = tr!(
            "the tool ran, but its output is over `run.max_output_kb`; raise that to get it whole",
            "工具已运行，但输出超过了 `run.max_output_kb`；调高该值才能得到完整输出"
        );
        return Err(Stop::new(Code::ToolError, message));
    }
    match &done.body {
        Some(body) => errand_pipe::raw::write(body),
        None => errand_pipe::raw::write(format!("{}\n", as_text(&done.output)).as_bytes()),
    };
    Ok(done)
}
