//! Skills: instructions in `skills/NAME/SKILL.md`, which join a prompt when they are asked for.
//!
//! A skill is only text. Its fields say when it loads, and can grant nothing.

mod front_matter;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use errand_command::Decision;
use errand_language::lexicon::skills::{FILLERS, JOINS, NO_REFUSALS, NOUNS, REFUSALS};
use errand_language::{Class, Tokens, fold, is_among};
use errand_text::{excerpt, read_text, tr};

/// The tool with which a model asks for a skill.
pub const LOAD_TOOL: &str = "errand_load_skill";
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_DESCRIPTION_CHARACTERS: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub body: String,
    pub file: PathBuf,
    /// Its folder, if that has other files for the body to name.
    pub resources: Option<PathBuf>,
    /// Only the user can ask for it. No model is told of it before that.
    pub is_user_only: bool,
}

/// The skills in a folder.
#[derive(Clone, Debug, Default)]
pub struct Skills {
    /// In the order of their folders' names, which keeps the prompt the same.
    pub all: Vec<Arc<Skill>>,
    /// A message for each file that was left out, which names it.
    pub problems: Vec<String>,
}

fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = folder.read_dir()?.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| !own_name(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn own_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn read(file: &Path, folder: &Path) -> Result<Skill, String> {
    if !file.is_file() {
        return Err(tr!("there is no such file", "没有这个文件"));
    }
    let parts =
        front_matter::read(&read_text(file, MAX_FILE_BYTES).map_err(|error| error.to_string())?)?;
    let description = parts.description.ok_or_else(|| {
        tr!(
            "it has no `description`; say there when to use it",
            "缺少 `description`；请在其中说明何时使用它"
        )
    })?;
    let has_resources = entries(folder).is_ok_and(|entries| entries.len() > 1);
    Ok(Skill {
        name: parts.name.unwrap_or_else(|| own_name(folder)),
        description,
        body: parts.body,
        file: file.to_owned(),
        resources: std::path::absolute(folder).ok().filter(|_| has_resources),
        is_user_only: parts.is_user_only,
    })
}

/// The text as words with one space around each, where a Han character is a word, and a break in the sentence is `|`.
fn spaced(text: &str) -> String {
    let tokens = Tokens::new(&fold(text).replace('\n', ";"));
    let words = tokens.cursors().filter_map(|cursor| match cursor.is(Class::Sign) {
        true => is_among(cursor.word(), ",|.|;|!|?|。").then_some("|"),
        false => Some(cursor.word()),
    });
    words.fold(" ".to_owned(), |all, word| all + word + " ")
}

/// Whether the words just before a skill's name turn it down.
fn refuses(before: &str) -> bool {
    let mut words = before.split_whitespace().rev().skip_while(|word| is_among(word, FILLERS));
    let (last, earlier) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    is_among(last, REFUSALS) && !is_among(&[earlier, last].concat(), NO_REFUSALS)
}

impl Skill {
    pub fn summary(&self) -> String {
        format!("{}: {}", self.name, excerpt(&self.description, MAX_DESCRIPTION_CHARACTERS))
    }

    /// What a model needs to follow a path in the body, such as `references/style.md`.
    pub fn whereabouts(&self) -> Option<String> {
        let folder = serde_json::Value::from(self.resources.as_ref()?.to_string_lossy());
        Some(format!("Relative paths in this skill start from its folder, {folder}."))
    }

    /// Its own name, and its folder's.
    fn names(&self) -> [String; 2] {
        [spaced(&self.name), spaced(&self.file.parent().map(own_name).unwrap_or_default())]
    }
}

impl Skills {
    pub fn load(folder: &Path) -> Self {
        let mut skills = Self::default();
        let listed = entries(folder).unwrap_or_else(|error| {
            if error.kind() != std::io::ErrorKind::NotFound {
                let problem =
                    tr!("cannot read {}: {error}", "无法读取 {}：{error}", folder.display());
                skills.problems.push(problem);
            }
            Vec::new()
        });
        for folder in listed.iter().filter(|path| path.is_dir()) {
            let mut files = entries(folder).into_iter().flatten();
            let file = files.find(|file| own_name(file).eq_ignore_ascii_case("SKILL.md"));
            let file = file.unwrap_or_else(|| folder.join("SKILL.md"));
            if let Err(why) = read(&file, folder).and_then(|skill| skills.add(skill)) {
                let file = file.display();
                let problem = tr!("left out the skill {file}: {why}", "已忽略技能 {file}：{why}");
                skills.problems.push(problem);
            }
        }
        skills
    }

    fn add(&mut self, skill: Skill) -> Result<(), String> {
        if let Some(other) = self.all.iter().find(|other| fold(&other.name) == fold(&skill.name)) {
            return Err(tr!("{} has the same name", "与 {} 重名", other.file.display()));
        }
        self.all.push(Arc::new(skill));
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Skill>> {
        let exact = self.all.iter().find(|skill| skill.name == name);
        exact.or_else(|| self.all.iter().find(|skill| skill.names().contains(&spaced(name))))
    }

    /// Those that a model is told of, and may load.
    pub fn for_models(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.all.iter().filter(|skill| !skill.is_user_only)
    }

    pub fn get_for_model(&self, name: &str) -> Option<&Arc<Skill>> {
        self.get(name).filter(|skill| !skill.is_user_only)
    }

    /// Each skill that the text names as one, and whether it is wanted or turned down.
    fn named_in(&self, text: &str) -> Vec<(&Arc<Skill>, bool)> {
        if self.all.is_empty() {
            return Vec::new();
        }
        let as_skill = |text: String, noun: &str| text.replace(&spaced(noun), " skill ");
        let mut text = NOUNS.split('|').fold(spaced(text), as_skill);
        let mut names: Vec<_> =
            self.all.iter().flat_map(|skill| skill.names().map(|name| (name, skill))).collect();
        // "The code review skill" is not also "the review skill".
        names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        let mut named = Vec::new();
        // A name that is found is taken out, so the later forms find the first of "the a and b skills".
        let joined = JOINS.split('|').map(|join| ("", format!("{join} skill ")));
        let alone = [("", "skill ".to_owned()), (" skill", String::new())];
        for (before, after) in alone.into_iter().chain(joined) {
            for (name, skill) in names.iter().filter(|(name, _)| !name.trim().is_empty()) {
                let name = name.strip_suffix("skill ").filter(|rest| *rest != " ").unwrap_or(name);
                let form = format!("{before}{name}{after}");
                if let Some(at) = text.find(&form) {
                    named.push((*skill, !refuses(&text[..at])));
                    text = text.replace(&form, " skill | ");
                }
            }
        }
        named
    }

    /// The skills that a request wants: those that it, the `earlier` lines or a model in them asked for, less any that
    /// were turned down since.
    pub fn wanted<'a>(
        &self,
        earlier: impl Iterator<Item = &'a Decision>,
        input: &str,
    ) -> Vec<Arc<Skill>> {
        let mut said: Vec<(&Arc<Skill>, bool)> = Vec::new();
        for line in earlier {
            said.extend(self.named_in(&line.input));
            let loads = line.calls().iter().filter(|call| call.method == LOAD_TOOL);
            said.extend(loads.filter_map(|call| {
                Some((self.get_for_model(call.params["name"].as_str()?)?, true))
            }));
        }
        said.extend(self.named_in(input));
        let is_wanted = |skill: &&Arc<Skill>| {
            said.iter().rfind(|(named, _)| Arc::ptr_eq(named, skill)).is_some_and(|last| last.1)
        };
        self.all.iter().filter(is_wanted).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skill_is_asked_for_anywhere_in_a_request() {
        let skill = |name: &str| Arc::new(Skill { name: name.into(), ..Skill::default() });
        let skills = Skills {
            all: ["writing", "review", "code-review", "翻译"].map(skill).into(),
            problems: Vec::new(),
        };
        let table = [
            ("Draft a note, and use the Writing skill.", "writing"),
            ("请使用 writing 技能写一封信", "writing"),
            ("用writing技能", "writing"),
            ("with the skill `writing`, go", "writing"),
            ("用「翻译」这个技能", "翻译"),
            ("use the code review skill", "code-review"),
            ("use the writing skill review my essay", "writing"),
            ("use the writing and review skills", "writing review"),
            ("I am writing a review", ""),
            ("use the rewriting skill", ""),
            ("I like writing. Skill matters", ""),
            ("don't use the writing skill", ""),
            ("不要使用 writing 技能", ""),
        ];
        for (input, expected) in table {
            let wanted = skills.wanted([].iter(), input);
            assert_eq!(
                wanted.iter().map(|skill| &*skill.name).collect::<Vec<_>>().join(" "),
                expected,
                "{input}"
            );
        }
    }
}
