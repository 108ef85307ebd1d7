//! `agent-route sessions`.

use errand_command::Decision;
use errand_pipe::{Fatal, Output, readable};
use errand_store::{Deleted, Session, Sessions, StoreError};
use errand_text::{tr, visible_line};
use serde_json::{Value, json};

use crate::Cli;
use crate::display::time;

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

fn row(Session { name, turns, unix_seconds, .. }: &Session) -> (Value, String) {
    let updated = jiff::Timestamp::from_second(*unix_seconds).unwrap_or_default();
    let local =
        updated.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string();
    let text = tr!("{local}  {name} (turns: {turns})", "{local}  {name}（{turns} 轮）");
    (json!({"name": name, "turns": turns, "updated": updated.to_string()}), visible_line(&text))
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
    let line = json!({
        "deleted": name, "turns": turns, "memories": memories, "cache_entries": cache_entries,
        "lessons": lessons, "note": stays,
    });
    let name = visible_line(name);
    output.show(&line, &tr!(
        "Deleted the session {name} (turns: {turns}, memories: {memories}, cache entries: {cache_entries}, lessons: {lessons}).\n{stays}",
        "已删除会话 {name}（{turns} 轮，记忆 {memories} 条，缓存 {cache_entries} 条，经验 {lessons} 条）。\n{stays}"
    ))
}

pub(crate) fn run(cli: &Cli, action: Option<&Action>) -> Result<(), Fatal> {
    let (store, output) = (cli.store(), &cli.output);
    let Some(action @ (Action::Show(named) | Action::Export(named) | Action::Delete(named))) =
        action
    else {
        let if_empty = tr!(
            "No sessions. Start one with --session NAME, or with chat.",
            "没有会话。可用 --session 名称或 chat 开始。"
        );
        return output.list(store.sessions().map_err(Fatal::failed)?.iter().map(row), &if_empty);
    };
    let hint = || tr!("`agent-route sessions` lists them", "`agent-route sessions` 可列出所有会话");
    let name = named.name.as_ref().or(cli.arguments.session.as_ref());
    let name =
        name.ok_or_else(|| Fatal::usage(tr!("name a session", "请指定会话")).hint(hint()))?;
    let unknown = || {
        Fatal::failed(tr!("no session is named `{name}`", "没有名为 `{name}` 的会话")).hint(hint())
    };
    if let Action::Delete(_) = action {
        let deleted = store.delete_session(name).map_err(Fatal::failed)?;
        if deleted == Deleted::default() {
            return Err(unknown());
        }
        return tell_of_deletion(output, name, deleted);
    }
    let turns = store.turns(name, usize::MAX).map_err(Fatal::failed)?;
    if turns.is_empty() {
        return Err(unknown());
    }
    for turn in turns {
        let damaged = |_| Fatal::failed(StoreError::Damaged { file: store.file().to_owned() });
        let mut line: Decision = serde_json::from_str(&turn.line).map_err(damaged)?;
        line.other.insert("time".into(), time(turn.unix_seconds).into());
        if output.is_json() || matches!(action, Action::Export(_)) {
            output.json(&line)?;
        } else {
            output.text(&format!("> {}\n{}\n", line.input, readable::decision(&line)))?;
        }
    }
    Ok(())
}
