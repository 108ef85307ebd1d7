//! How well each tool's name suits a sentence, which settles between tools that all account for it.

use std::sync::Arc;

use errand_command::Tool;

use crate::effect::{Agreement, MAKING};
use crate::tools::Tools;
use crate::vocabulary::Vocabulary;
use crate::words::{Role, Word, Words};

pub(crate) struct Naming<'a> {
    tools: &'a Tools,
    /// With no values marked.
    pub words: Words,
    said: Vocabulary,
}

impl<'a> Naming<'a> {
    pub fn new(text: &str, tools: &'a Tools) -> Self {
        let words = Words::new(text, &[]);
        Self { tools, said: Vocabulary::of(words.iter()), words }
    }

    /// The score of each tool that is wanted, and of whose name the sentence has a word.
    pub fn scores(&self, is_wanted: impl Fn(&Tool) -> bool) -> Vec<(&'a Arc<Tool>, i32)> {
        let wanted = self.tools.all().filter(|tool| is_wanted(tool));
        wanted.filter(|tool| self.touches(tool)).map(|tool| (tool, self.score(tool))).collect()
    }

    fn touches(&self, tool: &Tool) -> bool {
        let is_telling =
            |word: &&Word| (word.is_content() || word.is(Role::All)) && !word.is_kind("generic");
        let is_loosely_said = |own: &Word| {
            own.actions().any(|action| self.words.iter().any(|word| word.means("loose", action)))
        };
        let name = self.tools.name(tool);
        name.iter().filter(is_telling).any(|own| self.said.has(own) || is_loosely_said(own))
    }

    /// The words of a tool's name that are said, less those that are not.
    pub fn score(&self, tool: &Arc<Tool>) -> i32 {
        let (words, profile) = (&self.words, self.tools.profile(tool));
        let effect = &profile.effect;
        let makes = effect.actions.iter().any(|action| MAKING.contains(&action.as_str()));
        let verb = match self.tools.agreement(tool, words) {
            Agreement::Same => 1 + 2 * i32::from(self.has_its_verb(tool)),
            Agreement::Loose => {
                i32::from(words.iter().any(|word| word.is_verb() && profile.own.has(word)))
            }
            Agreement::Unknown if makes && effect.changes => 0,
            _ if effect.changes => -1,
            _ => i32::from(words.is_question()),
        };
        let all = profile.name_words.iter().filter(|word| word.is(Role::All) && !word.is_content());
        let nouns = effect.nouns.iter().chain(all);
        verb + nouns.map(|noun| if self.said.has(noun) { 2 } else { -1 }).sum::<i32>()
    }

    /// Whether the sentence has the very verb of a name, and not only one that is like it: "list", for `list_files`.
    pub fn has_its_verb(&self, tool: &Tool) -> bool {
        let is_said = |own: &Word| {
            self.words.iter().filter(|word| word.is_verb()).any(|word| {
                own.stem.split(' ').next() == word.stem.split(' ').next()
                    || own.keys("things").any(|key| word.means("things", key))
            })
        };
        self.tools.name(tool).iter().any(|own| own.is_verb() && is_said(own))
    }
}

impl Tools {
    /// Whether a text names one of the `others` at least as well as it does this tool.
    pub fn has_namesake(
        &self,
        text: &str,
        tool: &Arc<Tool>,
        others: impl Fn(&Tool) -> bool,
    ) -> bool {
        let naming = Naming::new(text, self);
        naming.scores(others).iter().any(|(_, score)| *score >= naming.score(tool))
    }
}
