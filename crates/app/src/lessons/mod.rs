//! `agent-route lessons`.

mod exchange;
mod list;

use std::path::PathBuf;

use errand_command::{Catalogue, Request};
use errand_config::Flags;
use errand_pipe::Fatal;
use errand_route::cache::normalise;
use errand_route::lessons::{Author, NotKept, holds_at_once, read_calls, wording_of};
use errand_store::{Lesson, Lessons};
use errand_text::{excerpt, tr};

use crate::{Cli, display, sets};

const EXAMPLES: &str = "  agent-route lessons
  agent-route lessons add \"make it cosy\" dim level=20
  agent-route lessons add \"dim sum for two\" --no-tool
  agent-route lessons forget 12
  agent-route lessons export > lessons.jsonl";

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = display::examples(EXAMPLES), about = tr!(
    "List, add, forget, export or import what `teach` will learn from",
    "列出、添加、遗忘、导出或导入供 `teach` 学习的经验"
))]
pub(crate) struct Arguments {
    #[arg(long, global = true, value_name = "ID", help = tr!(
        "One set of tools [default: every set; for `add`, the configured tools]",
        "某一个工具集 [默认：全部工具集；`add` 则为配置中的工具]"
    ))]
    set: Option<String>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    #[command(about = tr!("List the sets, each with its lessons [default]", "列出工具集及其经验 [默认]"))]
    List {
        #[arg(long, help = tr!(
            "On a terminal, show every lesson and not only the latest",
            "在终端上显示全部经验，而不只是最近的"
        ))]
        all: bool,
    },
    #[command(about = tr!("Say what a sentence means; it holds at once", "说明一句话的含义；立即生效"))]
    Add {
        #[arg(help = tr!("The request, in quotes", "请求，放在引号中"))]
        sentence: String,
        #[arg(required_unless_present = "no_tool", value_name = "CALL", help = tr!(
            "A tool and its params as NAME=VALUE or JSON; or a JSON list of calls",
            "工具及其参数（名称=值 或 JSON）；也可以是 JSON 形式的命令列表"
        ))]
        call: Vec<String>,
        #[arg(long, conflicts_with = "call", help = tr!("No tool serves it", "没有工具适用于它"))]
        no_tool: bool,
        #[arg(long, help = tr!(
            "Mark it, and any student that learns it, as private",
            "将它以及学习它的学生模型标记为私密"
        ))]
        private: bool,
    },
    #[command(about = tr!(
        "Forget lessons for good; a student keeps what it learnt until it is taught again",
        "永久遗忘经验；学生模型在重新训练前仍保留已学到的内容"
    ))]
    Forget {
        #[arg(required_unless_present = "all", value_name = "ID|SENTENCE", help = tr!(
            "Each one's id, or its sentence",
            "各条经验的编号或句子"
        ))]
        which: Vec<String>,
        #[arg(long, conflicts_with = "which", help = tr!("Forget every lesson", "遗忘全部经验"))]
        all: bool,
    },
    #[command(about = tr!("Write the lessons as case lines", "以用例行的形式输出经验"))]
    Export,
    #[command(about = tr!(
        "Add the lessons of an export, or any cases as corrections: all or none",
        "导入导出的文件，或把用例作为纠正导入：全部成功或全不导入"
    ))]
    Import {
        #[arg(default_value = "-", hide_default_value = true, help = tr!("The file [default: stdin]", "文件 [默认：stdin]"))]
        file: PathBuf,
    },
}

fn not_kept(why: NotKept) -> Fatal {
    let message = tr!("no lesson was kept: {why}", "未保留经验：{why}");
    if matches!(why, NotKept::Store(_)) { Fatal::failed(message) } else { Fatal::usage(message) }
}

pub(crate) fn run(cli: &Cli, arguments: &Arguments) -> Result<(), Fatal> {
    let store = cli.store();
    let only = arguments.set.as_deref().map(|id| sets::find(cli, id)).transpose()?;
    let id = only.as_ref().map(|set| set.id.as_str());
    let chosen = || match &only {
        Some(set) => Ok(vec![set.clone()]),
        None => store.tool_sets().map_err(Fatal::failed),
    };
    let lessons = || store.lessons(id).map_err(Fatal::failed);
    match arguments.action.as_ref().unwrap_or(&Action::List { all: false }) {
        Action::List { all } => list::show(cli, &chosen()?, &lessons()?, *all),
        Action::Add { sentence, call, private, .. } => {
            let mut request = Request::new(sentence.trim());
            request.private = *private;
            request.scene.clone_from(&cli.arguments.common.scene);
            list::show_one(&cli.output, &add(cli, id, &request, call)?)
        }
        Action::Forget { which, all } => {
            let lessons = if *all { lessons()? } else { named(lessons()?, which)? };
            let ids: Vec<i64> = lessons.iter().map(|lesson| lesson.id).collect();
            display::forgotten(&cli.output, store.forget_lessons(&ids).map_err(Fatal::failed)?)
        }
        Action::Export => exchange::export(&cli.output, &chosen()?, &lessons()?),
        Action::Import { file } => exchange::import(cli, id, file),
    }
}

fn add(cli: &Cli, id: Option<&str>, request: &Request, call: &[String]) -> Result<Lesson, Fatal> {
    let set = sets::open(cli, id)?;
    let calls = match call {
        [] => Vec::new(),
        words => read_calls(&words.join(" "), &set.catalogue).map_err(Fatal::usage)?,
    };
    let router = sets::router(cli, Flags::default(), Catalogue::default())?;
    let mut lesson = router.lesson(&set, request, &calls, Author::Person).map_err(not_kept)?;
    lesson.wording = wording_of(&lesson, &set);
    lesson.id = router.keep_lessons(&[&set], std::slice::from_ref(&lesson)).map_err(not_kept)?[0];
    if !holds_at_once(&lesson, &set) {
        errand_pipe::warn(&tr!(
            "it depends on the day, so it is kept for `agent-route teach` and does not hold at once",
            "它与日期有关，因此只保留供 `agent-route teach` 使用，不会立即生效"
        ));
    }
    Ok(lesson)
}

/// The lessons with these ids or sentences. If one has none, nothing is changed.
fn named(mut lessons: Vec<Lesson>, which: &[String]) -> Result<Vec<Lesson>, Fatal> {
    let names = |said: &String, lesson: &Lesson| {
        said.parse().map_or_else(|_| normalise(said) == lesson.sentence, |id: i64| id == lesson.id)
    };
    lessons.retain(|lesson| which.iter().any(|said| names(said, lesson)));
    let Some(unknown) = which.iter().find(|said| !lessons.iter().any(|one| names(said, one)))
    else {
        return Ok(lessons);
    };
    let said = excerpt(unknown, 100);
    let problem =
        tr!("no lesson has the id or the sentence `{said}`", "没有编号或句子为 `{said}` 的经验");
    Err(Fatal::failed(problem).hint(tr!(
        "`agent-route lessons list --all` shows them",
        "`agent-route lessons list --all` 可显示全部经验"
    )))
}
