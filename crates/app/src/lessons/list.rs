//! Showing sets and their lessons.

use errand_pipe::{Fatal, Output, readable};
use errand_route::lessons::calls_of;
use errand_route::{Definition, Students};
use errand_store::{Lesson, StoredSet};
use errand_text::{excerpt, tr, visible_line};
use serde_json::json;

use super::exchange;
use crate::{Cli, display};

const LESSONS_SHOWN: usize = 10;

pub(super) fn show_one(output: &Output, lesson: &Lesson) -> Result<(), Fatal> {
    let mut line = exchange::line(lesson);
    line["kind"] = "lesson".into();
    line["taught"] = lesson.is_taught.into();
    let calls: Vec<String> = calls_of(lesson).iter().map(readable::call).collect();
    let meaning = if calls.is_empty() { tr!("no tool", "无工具") } else { calls.join("; ") };
    let by =
        if lesson.is_correction { tr!("person", "用户  ") } else { tr!("model ", "模型  ") };
    let scene = lesson.scene.as_ref().map(|scene| format!(" [{scene}]")).unwrap_or_default();
    let (input, mark) = (excerpt(&lesson.input, 200), display::private_mark(lesson.is_private));
    let text = format!("{:>6}  {by}  {input}{scene}  →  {meaning}{mark}", lesson.id);
    output.show(&line, &visible_line(&text))
}

fn show_set(cli: &Cli, set: &StoredSet, lessons: &[&Lesson]) -> Result<(), Fatal> {
    let Definition { names, files, .. } = Definition::of(set);
    let id = &set.id;
    let student = Students::of(&cli.config).adopted(id).map(|file| file.display().to_string());
    let count = lessons.len();
    let corrections = lessons.iter().filter(|lesson| lesson.is_correction).count();
    let waiting = lessons.iter().filter(|lesson| !lesson.is_taught).count();
    let line = json!({
        "kind": "set", "id": id, "set": id, "tools": names, "files": files, "lessons": count,
        "corrections": corrections, "waiting": waiting, "student": student,
    });
    let source = match files.as_deref() {
        None => tr!("sent with requests", "随请求发送"),
        Some([]) => tr!("built in", "内置"),
        Some(files) => {
            files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>().join(", ")
        }
    };
    let source = visible_line(&source);
    let names = visible_line(&excerpt(&names.join(", "), 70));
    let student = student.unwrap_or_else(|| tr!("none", "无"));
    cli.output.show(&line, &tr!(
        "Set {id} ({source})\n  Tools: {names}\n  Student: {student}\n  Lessons: {count} (corrections: {corrections}, not yet taught: {waiting})",
        "工具集 {id}（{source}）\n  工具：{names}\n  学生模型：{student}\n  经验：{count}（纠正：{corrections}，尚未学习：{waiting}）"
    ))
}

pub(super) fn show(
    cli: &Cli,
    sets: &[StoredSet],
    lessons: &[Lesson],
    shows_all: bool,
) -> Result<(), Fatal> {
    let output = &cli.output;
    for set in sets {
        let own: Vec<&Lesson> = lessons.iter().filter(|lesson| lesson.set == set.id).collect();
        show_set(cli, set, &own)?;
        let hidden =
            if shows_all || output.is_json() { 0 } else { own.len().saturating_sub(LESSONS_SHOWN) };
        own[hidden..].iter().try_for_each(|lesson| show_one(output, lesson))?;
        if hidden > 0 {
            output.text(&tr!(
                "  Earlier ones, which `lessons list --all` shows: {hidden}",
                "  另有 {hidden} 条更早的经验，可用 `lessons list --all` 查看"
            ))?;
        }
    }
    if sets.is_empty() && !output.is_json() {
        output.text(&tr!(
            "There are no lessons. They come from --keep-lessons, from /wrong in chat, and from `lessons add`.",
            "还没有经验。它们来自 --keep-lessons、对话中的 /wrong 以及 `lessons add`。"
        ))?;
    }
    Ok(())
}
