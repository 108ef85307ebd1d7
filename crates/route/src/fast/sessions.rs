//! What the fast path says of sessions.

use errand_command::Decision;
use errand_context::history::is_about_sessions;
use errand_pipe::readable;
use errand_store::StoreError;
use errand_text::{excerpt, visible_line};

use super::{Query, say};

const SESSIONS_LISTED: usize = 10;
const TURNS_READ: usize = 20;
const TURNS_TOLD: usize = 3;

/// The `sessions` field also marks the line as one that no model is given as history.
fn reply(query: &Query, lines: &[String], names: Vec<String>) -> Decision {
    let mut decision = query.reply(&lines.join("\n"));
    decision.sessions = Some(names);
    decision
}

fn gist(line: &Decision) -> String {
    let calls =
        line.calls().iter().enumerate().map(|(index, call)| match line.results.get(index) {
            Some(result) => format!("{} [{}]", readable::call(call), result.status),
            None => readable::call(call),
        });
    let answer: Vec<String> = calls.chain(line.reply.clone()).collect();
    let answer = if answer.is_empty() { line.status.to_string() } else { answer.join("; ") };
    visible_line(&format!("- {} → {}", excerpt(&line.input, 80), excerpt(&answer, 120)))
}

pub(super) fn this_session(query: &Query) -> Result<Decision, StoreError> {
    let Some(name) = &query.caller.session else {
        let text = say!(
            query,
            "This request is in no session. Name one with --session, or use `agent-route chat`.",
            "此请求不属于任何会话。请用 --session 指定会话，或使用 `agent-route chat`。"
        );
        return Ok(reply(query, &[text], Vec::new()));
    };
    let turns = query.router.store.turns(name, TURNS_READ)?;
    let lines = turns.iter().rev().filter_map(|turn| serde_json::from_str(&turn.line).ok());
    let lines: Vec<Decision> = lines.filter(|line| !is_about_sessions(line)).collect();
    let is_private = |line: &Decision| query.setup.gate.must_stay(line);
    let told = lines.iter().filter(|line| !(query.caller.is_off_machine() && is_private(line)));
    let latest: Vec<&Decision> = told.take(TURNS_TOLD).collect();
    let heading = match turns.last().map(|turn| query.ago(turn.unix_seconds)) {
        Some(ago) if !latest.is_empty() => say!(
            query,
            "The session {name} was last used {ago}. Its latest turns:",
            "会话 {name} 上次使用是{ago}。最近几轮："
        ),
        _ if !lines.is_empty() => {
            say!(query, "The latest turns of {name} are private.", "会话 {name} 最近几轮是私密的。")
        }
        _ => {
            say!(query, "The session {name} has done nothing yet.", "会话 {name} 还没有做任何事。")
        }
    };
    let gists = latest.iter().rev().map(|line| gist(line));
    let text: Vec<String> = [heading].into_iter().chain(gists).collect();
    let mut decision = reply(query, &text, vec![name.clone()]);
    decision.private = latest.into_iter().any(is_private);
    Ok(decision)
}

/// Only names and sizes, since sessions never see each other's turns. Off the machine, not even those.
pub(super) fn recent_sessions(query: &Query) -> Result<Decision, StoreError> {
    let mut sessions = query.router.store.sessions()?;
    sessions.retain(|session| {
        !query.caller.is_off_machine() || query.caller.session.as_ref() == Some(&session.name)
    });
    sessions.truncate(SESSIONS_LISTED);
    let mut lines = vec![if sessions.is_empty() {
        say!(query, "There are no sessions yet.", "还没有任何会话。")
    } else {
        say!(query, "Recent sessions:", "最近的会话：")
    }];
    for session in &sessions {
        let (name, turns, ago) = (&session.name, session.turns, query.ago(session.unix_seconds));
        lines.push(say!(
            query,
            "- {name} (turns: {turns}, {ago})",
            "- {name}（{turns} 轮，{ago}）"
        ));
    }
    Ok(reply(query, &lines, sessions.into_iter().map(|session| session.name).collect()))
}
