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
fn reply(query: &Query, lines: &[String], names: &[&str]) -> Option<Decision> {
    let mut decision = query.reply(&lines.join("\n"))?;
    decision.sessions = Some(names.iter().map(ToString::to_string).collect());
    Some(decision)
}

fn failed(error: &StoreError) -> Option<Decision> {
    Some(Decision::error(errand_command::Failure::new(error.code(), error.to_string())))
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

pub(super) fn this_session(query: &Query) -> Option<Decision> {
    let Some(name) = &query.caller.session else {
        let text = say!(
            query,
            "This request is in no session. Name one with --session, or use `agent-route chat`.",
            "此请求不属于任何会话。请用 --session 指定会话，或使用 `agent-route chat`。"
        );
        return reply(query, &[text], &[]);
    };
    let turns = match query.router.store.turns(name, TURNS_READ) {
        Ok(turns) => turns,
        Err(error) => return failed(&error),
    };
    let is_private = |line: &Decision| query.setup.gate.must_stay(line);
    let lines =
        turns.iter().rev().filter_map(|turn| serde_json::from_str::<Decision>(&turn.line).ok());
    let lines = lines.filter(|line| {
        !(is_about_sessions(line) || (query.caller.is_off_machine() && is_private(line)))
    });
    let latest: Vec<Decision> = lines.take(TURNS_TOLD).collect();
    let is_hidden = |line: &str| {
        serde_json::from_str::<Decision>(line).is_ok_and(|line| !is_about_sessions(&line))
    };
    let heading = match turns
        .last()
        .filter(|_| !latest.is_empty())
        .map(|turn| query.ago(turn.unix_seconds))
    {
        Some(ago) => {
            say!(
                query,
                "The session {name} was last used {ago}. Its latest turns:",
                "会话 {name} 上次使用是{ago}。最近几轮："
            )
        }
        None if turns.iter().any(|turn| is_hidden(&turn.line)) => {
            say!(query, "The latest turns of {name} are private.", "会话 {name} 最近几轮是私密的。")
        }
        None => {
            say!(query, "The session {name} has done nothing yet.", "会话 {name} 还没有做任何事。")
        }
    };
    let lines: Vec<String> = [heading].into_iter().chain(latest.iter().rev().map(gist)).collect();
    let mut decision = reply(query, &lines, &[name])?;
    decision.private = latest.iter().any(is_private);
    Some(decision)
}

/// Only names and sizes, since sessions never see each other's turns. Off the machine, not even those.
pub(super) fn recent_sessions(query: &Query) -> Option<Decision> {
    let mut sessions = match query.router.store.sessions() {
        Ok(sessions) => sessions,
        Err(error) => return failed(&error),
    };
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
        let name = &session.name;
        let turns = session.turns;
        let ago = query.ago(session.unix_seconds);
        lines.push(say!(
            query,
            "- {name} (turns: {turns}, {ago})",
            "- {name}（{turns} 轮，{ago}）"
        ));
    }
    reply(query, &lines, &sessions.iter().map(|session| session.name.as_str()).collect::<Vec<_>>())
}
