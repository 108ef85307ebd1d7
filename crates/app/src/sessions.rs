//! `agent-route sessions`.

use errand_command::Decision;
use errand_pipe::{Exit, Fatal, Output, readable};
use errand_store::{Deleted, Sessions, Sqlite};
use errand_text::{tr, visible_line};
use serde_json::json;

use crate::Arguments;
use crate::cache::failed;

pub(crate) fn examples() -> String {
    tr!(
        "Examples:
  agent-route --run --session home \"turn on the lamp\"
  agent-route sessions show home
  agent-route sessions export home > home.jsonl",
        "示例：
  agent-route --run --session home \"打开台灯\"
  agent-route sessions show home
  agent-route sessions export home > home.jsonl"
    )
}

#[derive(Debug, clap::Args)]
pub(crate) struct Named {
    #[arg(help = tr!("The session [default: the one that --session names]", "会话 [默认：--session 指定的会话]"))]
    name: Option<String>,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Action {
    #[command(about = tr!("List the sessions, the last used first [default]", "列出会话，最近使用的在前 [默认]"))]
    List,
    #[command(about = tr!("Show a session's turns", "显示一个会话的各轮"))]
    Show(Named),
    #[command(about = tr!("Write a session's decision lines, which a request's `history` takes", "输出一个会话的决策行，可用作请求的 `history`"))]
    Export(Named),
    #[command(about = tr!("Delete a session, its own memories, and what was learnt only from it", "删除一个会话、其会话记忆，以及仅从它学到的内容"))]
    Delete(Named),
}

/// A time of the store's, in RFC 3339.
pub(crate) fn time(unix_seconds: i64) -> String {
    jiff::Timestamp::from_second(unix_seconds).unwrap_or_default().to_string()
}

fn list(store: &Sqlite, output: &Output) -> Result<(), Fatal> {
    let sessions = store.sessions().map_err(failed)?;
    for session in &sessions {
        let name = &session.name;
        let turns = session.turns;
        if output.is_json() {
            output.json(
                &json!({"name": name, "turns": turns, "updated": time(session.unix_seconds)}),
            )?;
        } else {
            let time = jiff::Timestamp::from_second(session.unix_seconds).unwrap_or_default();
            let time =
                time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string();
            output.text(&visible_line(&tr!(
                "{time}  {name} (turns: {turns})",
                "{time}  {name}（{turns} 轮）"
            )))?;
        }
    }
    if sessions.is_empty() && !output.is_json() {
        output.text(&tr!(
            "No sessions. Start one with --session NAME, or with chat.",
            "没有会话。可用 --session 名称或 chat 开始。"
        ))?;
    }
    Ok(())
}

fn tell_of_deletion(output: &Output, name: &str, deleted: Deleted) -> Result<(), Fatal> {
    let Deleted { turns, memories, cache_entries, lessons } = deleted;
    let mut stays = tr!(
        "The audit log stays, with the commands that ran.",
        "审计日志仍会保留，其中记有已执行的命令。"
    );
    if lessons > 0 {
        stays += &tr!(
            " A student keeps what it learnt until it is taught again.",
            "学生模型在重新训练前仍保留已学到的内容。"
        );
    }
    if output.is_json() {
        return output.json(&json!({
            "deleted": name, "turns": turns, "memories": memories, "cache_entries": cache_entries,
            "lessons": lessons, "note": stays,
        }));
    }
    let name = visible_line(name);
    output.text(&tr!(
        "Deleted the session {name} (turns: {turns}, memories: {memories}, cache entries: {cache_entries}, lessons: {lessons}).\n{stays}",
        "已删除会话 {name}（{turns} 轮，记忆 {memories} 条，缓存 {cache_entries} 条，经验 {lessons} 条）。\n{stays}"
    ))
}

pub(crate) fn run(arguments: &Arguments, action: Option<&Action>) -> Result<Exit, Fatal> {
    let store = Sqlite::in_folder(&arguments.configure()?.folders.state);
    let output = arguments.common.output();
    let Some(action @ (Action::Show(named) | Action::Export(named) | Action::Delete(named))) =
        action
    else {
        return list(&store, &output).map(|()| Exit::Success);
    };
    let hint = || tr!("`agent-route sessions` lists them", "`agent-route sessions` 可列出所有会话");
    let name = named.name.as_ref().or(arguments.session.as_ref());
    let name =
        name.ok_or_else(|| Fatal::usage(tr!("name a session", "请指定会话")).hint(hint()))?;
    let unknown = || {
        Fatal::failed(tr!("no session is named `{name}`", "没有名为 `{name}` 的会话")).hint(hint())
    };
    if let Action::Delete(_) = action {
        let deleted = store.delete_session(name).map_err(failed)?;
        if deleted == Deleted::default() {
            return Err(unknown());
        }
        return tell_of_deletion(&output, name, deleted).map(|()| Exit::Success);
    }
    let turns =
        Some(store.turns(name, usize::MAX).map_err(failed)?).filter(|turns| !turns.is_empty());
    for turn in turns.ok_or_else(unknown)? {
        let damaged =
            |_| failed(errand_store::StoreError::Damaged { file: store.file().to_owned() });
        let mut line: Decision = serde_json::from_str(&turn.line).map_err(damaged)?;
        line.other.insert("time".into(), time(turn.unix_seconds).into());
        if output.is_json() || matches!(action, Action::Export(_)) {
            output.json(&line)?;
        } else {
            output.text(&format!("> {}\n{}\n", line.input, readable::decision(&line)))?;
        }
    }
    Ok(Exit::Success)
}
