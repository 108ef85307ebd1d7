//! All that a student is to learn, ranked: a correction, then a file, then a model's lesson.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use errand_command::{Id, Invalid};
use errand_pipe::{Fatal, PlacedCase};
use errand_route::ToolSet;
use errand_route::cache::normalise;
use errand_route::lessons::is_current;
use errand_store::Lesson;
use errand_text::{closest, excerpt, tr};

use crate::cases;

#[derive(Default)]
pub(super) struct Material {
    /// Each by its full name, if it can be read again.
    files: Vec<(Option<PathBuf>, Vec<PlacedCase>)>,
    lessons: Vec<PlacedCase>,
    outdated: usize,
    /// The highest id of the lessons that were looked at.
    pub last_lesson: i64,
}

/// Refuses a case for another catalogue, and takes out the bound params, which no tier decides.
fn fit(placed: &mut PlacedCase, set: &ToolSet) -> Result<(), Fatal> {
    for expected in &mut placed.case.expect {
        let Some(tool) = set.catalogue.get(&expected.method) else {
            let fault = Invalid::UnknownMethod { method: excerpt(&expected.method, 200) };
            let cure = match closest(&expected.method, set.names().iter().map(String::as_str)) {
                Some(meant) => tr!("did you mean `{meant}`?", "是否想写 `{meant}`？"),
                None => tr!(
                    "remove the case, or name its catalogue with --tools",
                    "请删除该用例，或用 --tools 指定它的目录"
                ),
            };
            return Err(Fatal::usage(format!("{}: {fault}", placed.place)).hint(cure));
        };
        if let Some(params) = &mut expected.params {
            params.retain(|name, _| !tool.bound().contains_key(name));
        }
    }
    Ok(())
}

fn sentence(placed: &PlacedCase) -> String {
    normalise(&placed.case.request.input)
}

impl Material {
    /// A file that is already here is read afresh.
    pub fn add_file(&mut self, file: &Path, set: &ToolSet) -> Result<(), Fatal> {
        let mut cases = cases::read(file)?;
        cases.iter_mut().try_for_each(|placed| fit(placed, set))?;
        let name = file.canonicalize().ok().filter(|name| name.is_file() && file != Path::new("-"));
        self.files.retain(|(other, _)| name.is_none() || *other != name);
        self.files.push((name, cases));
        Ok(())
    }

    pub fn add_lessons(&mut self, mut lessons: Vec<Lesson>, set: &ToolSet) {
        self.last_lesson = lessons.last().map_or(0, |lesson| lesson.id);
        self.outdated = lessons.extract_if(.., |lesson| !is_current(lesson, set)).count();
        let corrections = lessons.iter().filter(|lesson| lesson.is_correction);
        let mut settled: HashSet<String> =
            corrections.map(|lesson| lesson.sentence.clone()).collect();
        for (_, cases) in &mut self.files {
            cases.retain(|placed| !settled.contains(&sentence(placed)));
        }
        settled.extend(self.files.iter().flat_map(|(_, cases)| cases).map(sentence));
        lessons.retain(|lesson| lesson.is_correction || !settled.contains(&lesson.sentence));
        self.lessons = lessons.iter().map(cases::of_lesson).collect();
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.files.iter().filter_map(|(name, _)| name.clone()).collect()
    }

    fn all(&self) -> impl Iterator<Item = &PlacedCase> {
        self.files.iter().flat_map(|(_, cases)| cases).chain(&self.lessons)
    }

    pub fn check(&self, set: &ToolSet) -> Result<(), Fatal> {
        let mut tools = set.catalogue.tools().iter();
        if self.all().next().is_some()
            || tools.any(|tool| !tool.examples.is_empty() || !tool.phrases.is_empty())
        {
            return Ok(());
        }
        Err(Fatal::usage(tr!("there is nothing to learn from", "没有可学习的内容")).hint(tr!(
            "name a file of cases, have the hosted model write some with --write 40, or gather lessons with --keep-lessons",
            "请指定用例文件、用 --write 40 让托管模型生成，或用 --keep-lessons 积累经验"
        )))
    }

    pub fn summary(&self) -> String {
        let lessons = self.lessons.len();
        let cases = self.all().count() - lessons;
        let mut summary = tr!(
            "Cases from files: {cases}. Lessons: {lessons}.",
            "来自文件的用例：{cases}。经验：{lessons}。"
        );
        if let outdated @ 1.. = self.outdated {
            summary += &tr!(
                " Lessons left out, as the tools have changed: {outdated}.",
                "因工具已变化而跳过的经验：{outdated}。"
            );
        }
        summary
    }

    /// The case lines, each with its place as its `id`.
    pub fn lines(&self) -> String {
        let line = |placed: &PlacedCase| {
            let mut case = placed.case.clone();
            case.request.id = Some(Id::Text(placed.place.clone()));
            case.request.tools = None;
            let mut line = cases::line(&case);
            line["context"] = case.has_context.into();
            format!("{line}\n")
        };
        self.all().map(line).collect()
    }
}
