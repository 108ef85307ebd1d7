//! Lessons as case lines, out and in.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use errand_command::{Catalogue, Request};
use errand_config::Flags;
use errand_pipe::{Case, Expected, Fatal, Line, Output};
use errand_route::lessons::Author;
use errand_route::{Definition, Router, ToolSet};
use errand_store::{Lesson, Lessons, StoredSet};
use errand_text::tr;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::not_kept;
use crate::{Cli, cases, display, sets};

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum By {
    Person,
    Model,
}

/// What a lesson's line has beyond a case's.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Provenance {
    set: Option<String>,
    by: Option<By>,
    time: Option<String>,
    wording: Option<String>,
    /// Whether its request had a system prompt or history. A model's line that is silent may have.
    context: Option<bool>,
}

pub(super) fn line(lesson: &Lesson) -> Value {
    let mut line = cases::line(&cases::of_lesson(lesson).case);
    line["set"] = json!(lesson.set);
    line["by"] = json!(if lesson.is_correction { By::Person } else { By::Model });
    line["time"] = display::time(lesson.unix_seconds).into();
    if lesson.has_context || !lesson.is_correction {
        line["context"] = lesson.has_context.into();
    }
    if let Some(wording) = &lesson.wording {
        line["wording"] = json!(wording);
    }
    line
}

/// The first lesson of a set that was sent carries its tools, so that the file is whole by itself.
pub(super) fn export(output: &Output, sets: &[StoredSet], lessons: &[Lesson]) -> Result<(), Fatal> {
    for set in sets {
        let mut tools = Definition::of(set).tools;
        for lesson in lessons.iter().filter(|lesson| lesson.set == set.id) {
            let mut line = line(lesson);
            if let Some(tools) = tools.take() {
                line["tools"] = tools;
            }
            output.json(&line)?;
        }
    }
    Ok(())
}

struct Importer<'a> {
    cli: &'a Cli<'a>,
    router: Router,
    /// The set of `--set`, which takes every line.
    chosen: Option<&'a str>,
    /// By the `set` that lines give.
    by_name: BTreeMap<Option<String>, ToolSet>,
    used: BTreeMap<String, ToolSet>,
}

impl Importer<'_> {
    /// A line's own tools, or else the set that it names if that is known, or else the configured tools.
    fn set_for(&mut self, name: Option<String>, request: &Request) -> Result<ToolSet, Fatal> {
        if let (Some(tools), None) = (&request.tools, self.chosen) {
            let set = ToolSet::sent(Catalogue::from_value(tools, "`tools`")?);
            self.by_name.extend(name.map(|name| (Some(name), set.clone())));
            return Ok(set);
        }
        if !self.by_name.contains_key(&name) {
            let has_tools = !self.cli.arguments.common.tools.is_empty();
            let is_known = |name: &&str| !has_tools && sets::find(self.cli, name).is_ok();
            let id = self.chosen.or(name.as_deref().filter(is_known));
            self.by_name.insert(name.clone(), sets::open(self.cli, id)?);
        }
        Ok(self.by_name[&name].clone())
    }

    /// The line's lesson, and its time if it is a person's own from an export.
    fn read(&mut self, line: Line) -> Result<(Lesson, Option<i64>), String> {
        let number = line.number;
        let at_line =
            |why: &dyn std::fmt::Display| tr!("line {number}: {why}", "第 {number} 行：{why}");
        let provenance = serde_json::from_str(line.text.as_deref().unwrap_or_default());
        let Case { request, expect, .. } = Case::from_line(line)?;
        let Provenance { set, by, time, wording, context } =
            provenance.map_err(|error| at_line(&error))?;
        let set = self.set_for(set, &request).map_err(|fatal| at_line(&fatal.message))?;
        if let Some(Expected { method, .. }) = expect.iter().find(|one| lacks_params(one, &set)) {
            return Err(at_line(&tr!(
                "it names `{method}` but gives no `params`, and a lesson is a whole command; add them, \
                 with {{}} for none, or give such cases to `agent-route teach`",
                "它指定了 `{method}` 却没有给出 `params`，而经验必须是完整的命令；请补上（没有参数则写 {{}}），\
                 或把这类用例交给 `agent-route teach`"
            )));
        }
        let author = if by == Some(By::Model) { Author::Model } else { Author::Person };
        let lesson = self.router.lesson(&set, &request, &cases::meeting(&expect), author);
        let mut lesson = lesson.map_err(|why| at_line(&why))?;
        let time = time.and_then(|time| time.parse().ok()).map(jiff::Timestamp::as_second);
        lesson.unix_seconds = time.unwrap_or(lesson.unix_seconds);
        lesson.is_imported = true;
        lesson.has_context |= context.unwrap_or(!lesson.is_correction);
        lesson.wording = wording.filter(|_| lesson.is_correction);
        self.used.insert(set.id.clone(), set);
        Ok((lesson, time.filter(|_| by == Some(By::Person))))
    }
}

/// Whether a case checks only the method of a tool that has params to decide.
fn lacks_params(expected: &Expected, set: &ToolSet) -> bool {
    let has_params = |tool: &std::sync::Arc<errand_command::Tool>| {
        tool.standard_schema()["properties"].as_object().is_some_and(|all| !all.is_empty())
    };
    expected.params.is_none() && set.catalogue.get(&expected.method).is_some_and(has_params)
}

/// A store has one lesson for each of these.
fn place(lesson: &Lesson) -> (String, String, Option<String>) {
    (lesson.set.clone(), lesson.sentence.clone(), lesson.scene.clone())
}

pub(super) fn import(cli: &Cli, chosen: Option<&str>, file: &Path) -> Result<(), Fatal> {
    let router = sets::router(cli, Flags::default(), Catalogue::default())?;
    let mut importer =
        Importer { cli, router, chosen, by_name: BTreeMap::new(), used: BTreeMap::new() };
    let lines: Result<Vec<_>, _> = cases::lines(file)?.map(|line| importer.read(line)).collect();
    let refuse = |why: &String, cure: String| {
        cases::fault(file, why).hint(tr!("nothing was imported; {cure}", "未导入任何内容；{cure}"))
    };
    let lines = lines
        .map_err(|why| refuse(&why, tr!("mend that line and try again", "请修正该行后重试")))?;
    let stored = cli.store().lessons(None).map_err(Fatal::failed)?;
    let corrections = stored.iter().filter(|lesson| lesson.is_correction);
    let corrections: HashMap<_, _> = corrections.map(|one| (place(one), one)).collect();

    // Of two lines for one sentence a person's counts, and then the later.
    let mut ranked: Vec<_> = lines.iter().enumerate().collect();
    ranked.sort_by_key(|(at, (lesson, _))| Reverse((lesson.is_correction, *at)));
    let mut seen = HashSet::new();
    ranked.retain(|(_, (lesson, _))| seen.insert(place(lesson)));
    ranked.sort_by_key(|(at, _)| *at);
    let is_overruled = |(new, corrected_at): &(Lesson, Option<i64>)| {
        corrections.get(&place(new)).is_some_and(|old| {
            let is_later = corrected_at.is_some_and(|time| time >= old.unix_seconds);
            !new.is_correction || (old.commands != new.commands && !is_later)
        })
    };
    let standing = ranked.iter().map(|(_, line)| *line).filter(|line| !is_overruled(line));
    let lessons: Vec<Lesson> = standing.map(|(lesson, _)| lesson.clone()).collect();

    let most = cli.config.settings.route.max_lessons.get();
    seen.extend(corrections.into_keys());
    let count = |set: &String| seen.iter().filter(|(own, ..)| own == set).count();
    if let Some(count) = importer.used.keys().map(count).find(|count| *count > most) {
        let problem = tr!(
            "with the corrections that it has, a set would hold {count} lessons, and it keeps at most {most}",
            "加上已有的纠正，某个工具集将有 {count} 条经验，而它最多保留 {most} 条"
        );
        let cure = tr!(
            "raise `route.max_lessons`, or give the file to `agent-route teach`",
            "请调高 `route.max_lessons`，或把该文件交给 `agent-route teach`"
        );
        return Err(refuse(&problem, cure));
    }
    let used: Vec<&ToolSet> = importer.used.values().collect();
    importer.router.keep_lessons(&used, &lessons).map_err(not_kept)?;

    let (imported, sets) = (lessons.len(), used.len());
    let (repeated, overruled) = (lines.len() - ranked.len(), ranked.len() - imported);
    if overruled > 0 {
        errand_pipe::warn(&tr!(
            "lines left out, as a person has corrected their sentences: {overruled}; `agent-route lessons forget` drops a correction",
            "有 {overruled} 行的句子已被用户纠正，因此未导入；可用 `agent-route lessons forget` 删除纠正"
        ));
    }
    let counts =
        json!({"imported": imported, "sets": sets, "repeated": repeated, "overruled": overruled});
    let text = tr!(
        "Lessons imported: {imported} (sets: {sets}, repeated lines: {repeated})",
        "已导入的经验：{imported}（工具集：{sets}，重复的行：{repeated}）"
    );
    cli.output.show(&counts, &text)
}
