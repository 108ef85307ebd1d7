//! `agent-route teach`: from cases and lessons to the student that is used from now on.

mod case_file;
mod material;
mod orders;
mod training;
mod writing;

use std::path::{Path, PathBuf};

use errand_command::Tier;
use errand_config::Config;
use errand_pipe::{Fatal, Output, warn};
use errand_route::{Course, Draft, Launch, Students, ToolSet};
use errand_store::Lessons;
use errand_text::tr;
use material::Material;
use serde_json::json;
use training::Trained;

use crate::{Cli, display, sets};

const EXAMPLES: &str = "  agent-route teach --tools camera.toml cases.jsonl
  agent-route teach --tools camera.toml --write 40 --languages en,zh --save cases.jsonl
  agent-route teach --tools camera.toml --label sentences.txt --max-cost 1
  agent-route teach --set 3f9a
  agent-route teach --tools camera.toml --back";

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = display::examples(EXAMPLES), next_help_heading = tr!("Teaching", "训练"), about = tr!(
    "Train a student on cases and kept lessons, and use it from now on",
    "用用例和保留的经验训练学生模型，并从此使用它"
))]
pub(crate) struct Arguments {
    #[arg(value_name = "CASES.jsonl", help = tr!(
        "Files of case lines, or - for stdin [default: those that the present student learnt]",
        "用例文件，- 表示 stdin [默认：当前学生模型学过的文件]"
    ))]
    cases: Vec<PathBuf>,
    #[arg(long, value_name = "ID", help = tr!(
        "A set of tools that `agent-route lessons` lists [default: the configured tools]",
        "`agent-route lessons` 列出的某个工具集 [默认：配置中的工具]"
    ))]
    set: Option<String>,
    #[arg(long, conflicts_with_all = ["cases", "write", "label"], help = tr!(
        "Go back to the student before, or to none; a second time undoes that",
        "退回到上一个学生模型（或不使用）；再执行一次即可撤销"
    ))]
    back: bool,
    #[arg(long, help = tr!("Adopt the new student even if it does worse", "即使新的学生模型表现更差也采用"))]
    force: bool,
    #[arg(long, help = tr!("Write progress as event lines before the report", "在报告之前以事件行输出进度"))]
    events: bool,
    #[command(flatten)]
    training: training::Flags,
    #[command(flatten, next_help_heading = tr!("Cases from the hosted model", "由托管模型生成用例"))]
    writing: writing::Flags,
}

/// Progress and remarks go to stderr, which may be closed.
fn tell(words: &str) {
    use std::io::Write;
    writeln!(std::io::stderr(), "{}", errand_text::visible(words)).ok();
}

fn unwritable(error: std::io::Error) -> Fatal {
    Fatal::failed(tr!(
        "cannot write to the folder of students: {error}; check its permissions and the free space",
        "无法写入学生模型文件夹：{error}；请检查其权限和剩余空间"
    ))
}

pub(crate) fn run(cli: &Cli, arguments: &Arguments) -> Result<(), Fatal> {
    let Cli { arguments: all, config, output } = cli;
    let set = sets::open(cli, arguments.set.as_deref())?;
    let students = Students::of(config);
    let draft = students.draft(&set.id).map_err(unwritable)?.ok_or_else(|| {
        Fatal::failed(tr!(
            "another process is teaching these tools; wait for it to end",
            "另一个进程正在训练这些工具；请等待其结束"
        ))
    })?;
    if arguments.back && !all.running.dry_run {
        return go_back(cli, &set, &draft);
    }
    let present = students.course(&set.id).unwrap_or_default();
    let mut material = Material::default();
    let files =
        if arguments.cases.is_empty() { remembered(&present) } else { arguments.cases.clone() };
    // A bad line is named before any money is spent.
    files.iter().try_for_each(|file| material.add_file(file, &set))?;
    if let Some(file) = writing::run(cli, &arguments.writing, &set)? {
        material.add_file(&file, &set)?;
    }
    let store = cli.store();
    material.add_lessons(store.lessons(Some(&set.id)).map_err(Fatal::failed)?, &set);
    material.check(&set)?;
    tell(&material.summary());
    if all.running.dry_run || arguments.writing.no_training {
        return Ok(());
    }

    let former = students.adopted(&set.id).filter(|file| {
        Launch::check_student(config, file).inspect_err(|fault| warn(fault)).is_ok()
    });
    let precision = arguments.training.precision.or(present.precision);
    let asked = arguments.training.privacy();
    // A student that is older than the record of this mark passes on its own.
    let private = asked.or(students.is_private(&set.id)).or(former.is_none().then_some(false));
    private.map(|private| draft.set_private(private)).transpose().map_err(unwritable)?;
    let flags = training::Flags { precision, ..arguments.training }.with_privacy(private);
    let events = ((all.events || arguments.events) && output.is_json()).then_some(output);
    let trained = training::run(config, flags, &set, &material, former.as_deref(), &draft, events)?;
    if private.is_none() {
        draft.set_private(trained.report["private"] == true).map_err(unwritable)?;
    }
    let objection = former.and_then(|_| objection(&trained, &present)).filter(|_| !arguments.force);
    if objection.is_none() {
        let accuracy = trained.report["set_aside"]["accuracy"].as_f64();
        let course =
            Course { tools: set.names(), case_files: material.files(), precision, accuracy };
        draft.adopt(&trained.student, course).map_err(unwritable)?;
        warn_if_unused(config, &set);
    }
    // Lessons that made a student no better would not do so a second time either.
    if let Err(error) = store.mark_taught(&set.stored(), material.last_lesson) {
        warn(&error.to_string());
    }
    report(output, &set, students.adopted(&set.id).as_deref(), trained, objection)
}

/// Without them, teaching a few new lessons would lose all that the files taught.
fn remembered(present: &Course) -> Vec<PathBuf> {
    let (there, gone): (Vec<_>, Vec<_>) =
        present.case_files.iter().cloned().partition(|file| file.is_file());
    for name in gone.iter().map(|file| file.display()) {
        warn(&tr!(
            "{name}, which the present student learnt, is gone",
            "当前学生模型学过的 {name} 已不存在"
        ));
    }
    there
}

/// Why the present student should stay.
fn objection(trained: &Trained, present: &Course) -> Option<String> {
    match trained.report["compared"]["is_no_worse"].as_bool() {
        Some(false) => Some(tr!(
            "the new student does worse on the cases set aside",
            "新的学生模型在留出用例上表现更差"
        )),
        None if present.accuracy.is_some() => Some(tr!(
            "there are too few cases to show that the new student is no worse",
            "用例太少，无法证明新的学生模型不会更差"
        )),
        _ => None,
    }
}

fn warn_if_unused(config: &Config, set: &ToolSet) {
    let route = &config.settings.route;
    if !route.uses(Tier::Taught) {
        warn(&tr!(
            "these settings ask no student; add `taught` to `route.tiers`, and use the mode `auto` or `local`",
            "当前设置不会询问学生模型；请把 `taught` 加入 `route.tiers`，并使用 `auto` 或 `local` 模式"
        ));
    } else if route.student.is_some() && set.files.is_some() {
        warn(&tr!(
            "`route.student` names another student, which is asked instead; unset it",
            "`route.student` 指定了另一个学生模型，将改为询问它；请取消该设置"
        ));
    }
}

fn report(
    output: &Output,
    set: &ToolSet,
    student: Option<&Path>,
    trained: Trained,
    objection: Option<String>,
) -> Result<(), Fatal> {
    let Trained { mut report, mut text, .. } = trained;
    let student = student.map(|file| file.display().to_string()).unwrap_or_default();
    if objection.is_none() {
        text += &tr!(
            "\n\nThe student is in use from now on: {student}\n`agent-route teach --back` goes back.",
            "\n\n该学生模型即刻启用：{student}\n可用 `agent-route teach --back` 退回。"
        );
    }
    report["set"] = json!(set.id);
    report["adopted"] = objection.is_none().into();
    report["student"] = student.into();
    output.show(&report, &text)?;
    if let Some(why) = objection {
        warn(&tr!(
            "the present student stays, as {why}; add cases, or pass --force",
            "{why}，因此保留当前的学生模型；请补充用例，或加上 --force"
        ));
    }
    Ok(())
}

fn go_back(cli: &Cli, set: &ToolSet, draft: &Draft) -> Result<(), Fatal> {
    let students = Students::of(&cli.config);
    if let Some(former) = students.former(&set.id) {
        Launch::check_student(&cli.config, &former).map_err(|fault| {
            Fatal::failed(tr!("nothing has changed: {fault}", "没有任何改动：{fault}"))
        })?;
    } else if students.adopted(&set.id).is_none() {
        return Err(Fatal::failed(tr!(
            "these tools have never had a student, so there is nothing to go back to",
            "这些工具从未有过学生模型，因此无法退回"
        )));
    }
    draft.go_back().map_err(unwritable)?;
    let student = students.adopted(&set.id).map(|file| file.display().to_string());
    let text = match student {
        Some(_) => tr!("The student before is in use again.", "已重新启用上一个学生模型。"),
        None => tr!("These tools now have no student.", "这些工具现在没有学生模型。"),
    };
    cli.output.show(&json!({"set": set.id, "student": student}), &text)
}
