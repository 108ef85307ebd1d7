//! `agent-route memory`.

mod line;

use std::path::{Path, PathBuf};

use errand_channels::{Background, now};
use errand_context::memory::clean_up;
use errand_pipe::{Fatal, Line, Output, file_lines};
use errand_store::{Layer, Memory, Search, Store};
use errand_text::{composed, tr, visible_line};
use serde_json::json;

use crate::{Cli, display};

pub(crate) fn examples() -> String {
    tr!(
        "Examples:
  agent-route memory add \"I drink oat latte\"
  agent-route memory search latte
  agent-route memory forget 3
  agent-route memory export > memories.jsonl",
        "示例：
  agent-route memory add \"我喜欢喝拿铁咖啡\"
  agent-route memory search 咖啡
  agent-route memory forget 3
  agent-route memory export > memories.jsonl"
    )
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Action {
    #[command(about = tr!("Remember a fact", "记住一条事实"))]
    Add {
        #[arg(required = true, help = tr!("The fact", "事实内容"))]
        text: Vec<String>,
        #[arg(long, help = tr!(
            "session, long_term or archived [default: session with --session, else long_term]",
            "session、long_term 或 archived [默认：有 --session 时为 session，否则为 long_term]"
        ))]
        layer: Option<String>,
        #[arg(long, help = tr!("Keep it on this machine at every privacy level", "无论隐私级别如何都不离开本机"))]
        private: bool,
    },
    #[command(about = tr!("List the long-term memories, and those of --session [default]", "列出长期记忆和 --session 的会话记忆 [默认]"))]
    List {
        #[arg(long, help = tr!("List this layer instead: session, long_term or archived", "改为列出此层：session、long_term 或 archived"))]
        layer: Option<String>,
    },
    #[command(about = tr!("Search the memories, the archived ones too", "搜索记忆，包括已归档的"))]
    Search {
        #[arg(required = true, help = tr!("What to look for", "要查找的词语"))]
        words: Vec<String>,
        #[arg(long, value_name = "N", default_value_t = 20, help = tr!("The most to show", "最多显示的条数"))]
        limit: usize,
    },
    #[command(about = tr!("Forget memories for good", "永久遗忘记忆"))]
    Forget {
        #[arg(required_unless_present = "all", value_name = "ID|TEXT", help = tr!("Each one's id, or its whole text", "各条记忆的编号或完整内容"))]
        which: Vec<String>,
        #[arg(long, conflicts_with = "which", help = tr!("Forget every memory of every layer", "遗忘所有层的全部记忆"))]
        all: bool,
    },
    #[command(about = tr!("Move memories to the archive, where only a search finds them", "把记忆移入归档，之后只能通过搜索找到"))]
    Archive {
        #[arg(required = true, value_name = "ID|TEXT", help = tr!("Each one's id, or its whole text", "各条记忆的编号或完整内容"))]
        which: Vec<String>,
    },
    #[command(about = tr!("Merge true duplicates, and archive what is stale", "合并真正重复的记忆，归档陈旧的记忆"))]
    Cleanup,
    #[command(about = tr!("Write every memory as JSON Lines", "以 JSON Lines 输出全部记忆"))]
    Export,
    #[command(about = tr!("Add the memories of an export, or one fact a line: all or none", "导入导出的文件或每行一条的事实：全部成功或全不导入"))]
    Import {
        #[arg(help = tr!("The file [default: stdin]", "文件 [默认：stdin]"))]
        file: Option<PathBuf>,
    },
}

fn show(output: &Output, memories: &[Memory]) -> Result<(), Fatal> {
    let rows = memories.iter().map(|memory| {
        let mark = display::private_mark(memory.is_private);
        let text = format!("{:>4}  {:<9}  {}{mark}", memory.id, memory.layer.name(), memory.text);
        (line::write(memory), visible_line(&text))
    });
    output.list(rows, &tr!("No memories were found.", "没有找到记忆。"))
}

/// The memories with these ids or texts. If one has none, nothing is changed.
fn named(mut memories: Vec<Memory>, which: &[String]) -> Result<Vec<Memory>, Fatal> {
    let names = |said: &String, memory: &Memory| {
        said.parse()
            .map_or(composed(said.trim()) == composed(&memory.text), |id: i64| id == memory.id)
    };
    memories.retain(|memory| which.iter().any(|said| names(said, memory)));
    let Some(said) = which.iter().find(|said| !memories.iter().any(|one| names(said, one))) else {
        return Ok(memories);
    };
    let problem =
        tr!("no memory has the id or the text `{said}`", "没有编号或内容为 `{said}` 的记忆");
    Err(Fatal::failed(problem).hint(tr!(
        "`agent-route memory search WORDS` shows ids",
        "`agent-route memory search 词语` 可显示编号"
    )))
}

fn import(store: &dyn Store, file: &Path) -> Result<usize, Fatal> {
    let name = if file == Path::new("-") { "stdin".into() } else { file.to_string_lossy() };
    let lines = file_lines(file).map_err(|error| {
        Fatal::usage(tr!("cannot read {name}: {error}", "无法读取 {name}：{error}"))
    })?;
    let (now, mut memories) = (now(), Vec::new());
    for Line { number, text } in lines {
        let memory =
            text.map_err(|failure| failure.message).and_then(|text| line::read(&text, now));
        memories.push(memory.map_err(|why| {
            Fatal::failed(tr!("{name}, line {number}: {why}", "{name} 第 {number} 行：{why}")).hint(
                tr!(
                    "nothing was imported; mend that line and try again",
                    "未导入任何内容；请修正该行后重试"
                ),
            )
        })?);
    }
    store.remember(&memories).map(|ids| ids.len()).map_err(Fatal::failed)
}

pub(crate) fn run(cli: &Cli, action: Option<&Action>) -> Result<(), Fatal> {
    let background = Background::new(&cli.config);
    let (store, output) = (background.store(), &cli.output);
    let session = cli.arguments.session.as_deref();
    let layer = |name: Option<&str>| line::layer(name, session).map_err(Fatal::usage);
    let stored = || store.memories().map_err(Fatal::failed);
    match action.unwrap_or(&Action::List { layer: None }) {
        Action::Add { text, layer: name, private } => {
            let memory = background.remember(&text.join(" "), layer(name.as_deref())?, *private);
            show(output, &[memory.map_err(Fatal::failed)?])
        }
        Action::List { layer: name } => {
            let layer = layer(name.as_deref())?;
            let is_usual = |memory: &Memory| name.is_none() && memory.layer == Layer::LongTerm;
            let mut memories = stored()?;
            memories.retain(|memory| memory.layer == layer || is_usual(memory));
            show(output, &memories)
        }
        Action::Search { words, limit } => {
            let search =
                Search { text: &words.join(" "), session, is_explicit: true, limit: *limit };
            show(output, &store.search(&search).map_err(Fatal::failed)?)
        }
        Action::Forget { which, all } => {
            let memories = if *all { stored()? } else { named(stored()?, which)? };
            let ids: Vec<i64> = memories.iter().map(|memory| memory.id).collect();
            display::forgotten(output, store.revise(&ids, &[]).map_err(Fatal::failed)?)
        }
        Action::Archive { which } => {
            let mut memories = named(stored()?, which)?;
            memories.iter_mut().for_each(|memory| memory.layer = Layer::Archived);
            store.revise(&[], &memories).map_err(Fatal::failed)?;
            show(output, &memories)
        }
        Action::Cleanup => {
            let stale_days = cli.config.settings.context.stale_days;
            let done = clean_up(store, now(), stale_days).map_err(Fatal::failed)?;
            let line =
                json!({"merged": done.merged, "archived": done.archived, "active": done.active});
            output.show(&line, &done.to_string())
        }
        Action::Export => stored()?.iter().try_for_each(|memory| output.json(&line::write(memory))),
        Action::Import { file } => {
            let count = import(store, file.as_deref().unwrap_or(Path::new("-")))?;
            let text = tr!("Memories imported: {count}", "已导入的记忆：{count}");
            output.show(&json!({ "imported": count }), &text)
        }
    }
}
