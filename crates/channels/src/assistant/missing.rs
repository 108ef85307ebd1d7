//! Asking for missing params within one turn, where there is no next turn to bring the answer.

use errand_command::{Cause, Decision, Request};
use errand_pipe::readable;
use errand_runtime::{Cancellation, Frontend};
use errand_text::{excerpt, tr};

use super::host::TurnHost;
use crate::asking;

/// The line as the person's answers complete it, or as far as they got before giving up.
pub(super) fn ask(
    mut line: Decision,
    request: &Request,
    host: &TurnHost,
    frontend: &mut dyn Frontend,
    cancellation: &Cancellation,
) -> Decision {
    let router = host.assistant.router();
    let mut caller = host.caller.clone();
    caller.latest_turns.clear();
    let mut answer = request.clone();
    answer.history = vec![line.clone()];
    let mut complaint = None;
    while let Some(question) = asking::question(&line, &router.catalogue()) {
        let heading = complaint.take().unwrap_or_else(|| heading(&line));
        let Some(typed) = frontend.ask_for_value(&format!("{heading}\n{question}"), cancellation)
        else {
            break;
        };
        answer.input = typed;
        match router.follow_up(&answer, &caller) {
            None => complaint = Some(tr!("That was not understood.", "未能理解这个回答。")),
            Some(read) if read.cause() == Some(Cause::OutOfRange) => {
                complaint = readable::reason(&read);
            }
            Some(mut read) => {
                read.private |= line.private;
                read.corrects = line.corrects.take();
                read.usage = line.usage;
                answer.history.push(read.clone());
                line = read.answering(request);
            }
        }
    }
    line
}

fn heading(line: &Decision) -> String {
    let sentence = excerpt(&errand_text::visible_line(&line.input), 400);
    let calls = asking::listed(&line.guess);
    tr!("\"{sentence}\" would run {calls}.", "“{sentence}”将运行 {calls}。")
}
