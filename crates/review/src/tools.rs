//! What the review works out about each tool, when a request first comes near it.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use errand_command::{Catalogue, Tool};
use errand_mentions::{Form, Side, Slot, unit_definition};
use serde_json::Value;

use crate::description::{self, affirmed};
use crate::effect::{Agreement, Effect, agreement};
use crate::learnt::keys;
use crate::vocabulary::Vocabulary;
use crate::words::{Role, Word, Words};

/// An enum with more values than this is a list of names, and not of things to do.
const MOST_ACTIONS: usize = 16;

/// A catalogue's tools. Keep it for as long as the catalogue.
#[derive(Debug, Default)]
pub struct Tools {
    entries: Vec<Entry>,
    places: HashMap<String, usize>,
}

#[derive(Debug)]
struct Entry {
    tool: Arc<Tool>,
    name: OnceLock<Words>,
    form: OnceLock<Arc<Form>>,
    profile: OnceLock<Arc<Profile>>,
}

impl Tools {
    pub fn new(catalogue: &Catalogue) -> Self {
        let entry = |tool: &Arc<Tool>| Entry {
            tool: Arc::clone(tool),
            name: OnceLock::new(),
            form: OnceLock::new(),
            profile: OnceLock::new(),
        };
        let places = catalogue.tools().iter().enumerate().map(|(at, tool)| (tool.name.clone(), at));
        Self { entries: catalogue.tools().iter().map(entry).collect(), places: places.collect() }
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.places.get(name).map(|at| &self.entries[*at])
    }

    /// A tool's params as slots, for aligning a call.
    pub fn form(&self, name: &str) -> Option<&Arc<Form>> {
        self.entry(name).map(|entry| entry.form.get_or_init(|| Form::new(&entry.tool).into()))
    }

    /// [`changes`](crate::changes), worked out once.
    pub fn changes(&self, tool: &Arc<Tool>) -> bool {
        self.profile(tool).effect.changes
    }

    /// How the verbs of a sentence stand to what a tool does.
    pub fn agreement(&self, tool: &Arc<Tool>, words: &Words) -> Agreement {
        let profile = self.profile(tool);
        let choices = profile
            .params
            .iter()
            .filter(|_| profile.effect.changes)
            .flat_map(|param| &param.choice_actions);
        let actions: Vec<&String> = profile.effect.actions.iter().chain(choices).collect();
        let is_verb = |at: &usize| {
            let is_noun = words.before(*at).is_some_and(|word| word.is(Role::Determiner));
            !words[*at].is_inflected && !is_noun
        };
        let verbs = (0..words.len()).filter(is_verb).map(|at| agreement(&words[at], &actions));
        verbs.min().unwrap_or(Agreement::Unknown)
    }

    /// Whether the catalogue has a word, or a synonym of it, for a tool or any of its params.
    pub fn knows(&self, tool: &Arc<Tool>, word: &Word) -> bool {
        let profile = self.profile(tool);
        profile.own.has(word)
            || profile.params.iter().any(|param| param.described.has(word))
            || agreement(word, &profile.effect.actions) <= Agreement::Loose
    }

    /// The share of the nouns of a tool's name that a sentence has, or has a synonym of.
    pub fn share_of_name(&self, tool: &Arc<Tool>, words: &Words) -> f32 {
        let nouns = &self.profile(tool).effect.nouns;
        let is_said = |noun: &&Word| words.iter().any(|word| word.is_synonym_of(noun));
        nouns.iter().filter(is_said).count() as f32 / nouns.len().max(1) as f32
    }

    pub(crate) fn profile(&self, tool: &Arc<Tool>) -> Arc<Profile> {
        match (self.entry(&tool.name), self.form(&tool.name)) {
            (Some(entry), Some(form)) => {
                Arc::clone(entry.profile.get_or_init(|| Arc::new(Profile::new(form))))
            }
            _ => Arc::new(Profile::new(&Form::new(tool))),
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.entries.iter().map(|entry| &entry.tool)
    }

    /// The words of the name of one of these tools. They cost far less than its profile.
    pub(crate) fn name(&self, tool: &Tool) -> &[Word] {
        let entry = self.entry(&tool.name);
        entry.map_or(&[], |entry| entry.name.get_or_init(|| Words::of_name(&tool.name)))
    }

    pub(crate) fn slots(&self, tool: &Tool) -> &[Slot] {
        self.form(&tool.name).map_or(&[], |form| form.slots())
    }
}

#[derive(Debug)]
pub(crate) struct Profile {
    pub effect: Effect,
    pub name: Vocabulary,
    pub name_words: Words,
    /// The words of its name, description, examples and phrases.
    pub own: Vocabulary,
    /// For each example, what a student would learn from it.
    pub examples: Vec<Example>,
    /// The words of its examples and phrases alone.
    pub said: Vocabulary,
    /// The verbs of its phrases.
    pub verbs: Vec<String>,
    /// Its description says whom something goes "to", other than the user.
    pub has_addressee: bool,
    /// For each slot.
    pub params: Vec<Param>,
}

#[derive(Debug)]
pub(crate) struct Example {
    pub keys: BTreeSet<String>,
    pub words: Vec<Word>,
}

#[derive(Debug)]
pub(crate) struct Param {
    pub name: Vocabulary,
    pub name_words: Words,
    /// The words of its name and its description.
    pub described: Vocabulary,
    /// The bounds that its name has, or else its description.
    pub bounds: Vec<Role>,
    /// What its values do, if it chooses the tool's action.
    pub choice_actions: Vec<String>,
    /// The tool's description has something go "to" it.
    pub receives: bool,
}

/// The actions that an enum's value names: "restart", "closed", "off".
pub(crate) fn value_actions(value: &Value) -> Vec<String> {
    let words = Words::of_name(value.as_str().unwrap_or_default());
    words.first().into_iter().flat_map(Word::actions).map(str::to_owned).collect()
}

impl Param {
    /// Whether its name has a word of this row of the table `params`.
    pub fn is(&self, purpose: &'static str) -> bool {
        self.name.means("params", purpose)
    }

    /// Whether its whole name is a unit, as `minutes` is.
    pub fn is_a_unit(&self) -> bool {
        matches!(&self.name_words[..], [name] if unit_definition(&name.text).is_some())
    }

    /// `tool` has the words of the tool's description.
    fn new(slot: &Slot, tool: &[Word], changes: bool) -> Self {
        let name_words = Words::of_name(&slot.path.join(" "));
        let description = description::of_param(slot, changes);
        let name = Vocabulary::of(name_words.iter());
        let follows = |role| description::after(tool, role).any(|word| name.has(word));
        let receives = follows(Role::To) && !follows(Role::From) && slot.side() != Some(Side::From);
        let roles = [
            (Role::Older, "older"),
            (Role::Newer, "newer"),
            (Role::Least, "least"),
            (Role::Most, "most"),
        ];
        let bounds_in = |words: &[Word], by_role: bool| -> Vec<Role> {
            let has = |(role, key): &(Role, &str)| {
                words.iter().any(|word| word.means("params", key) || (by_role && word.is(*role)))
            };
            roles.iter().filter(|bound| has(bound)).map(|(role, _)| *role).collect()
        };
        let named = bounds_in(&name_words, true);
        let choices = slot.choices().iter().filter(|_| slot.choices().len() <= MOST_ACTIONS);
        let choices: Vec<Vec<String>> =
            choices.map(value_actions).filter(|own| !own.is_empty()).collect();
        Self {
            bounds: if named.is_empty() { bounds_in(&description, true) } else { named },
            choice_actions: if 2 * choices.len() >= slot.choices().len() {
                choices.concat()
            } else {
                Vec::new()
            },
            described: Vocabulary::of(name_words.iter().chain(&description)),
            name,
            name_words,
            receives,
        }
    }
}

impl Profile {
    fn new(form: &Form) -> Self {
        let tool = form.tool();
        let name = Words::of_name(&tool.name);
        let example = |example: &errand_command::Example| {
            let values = example.params.iter().flat_map(errand_mentions::scalars);
            let texts = values.filter_map(|(_, value)| value.as_str());
            let spans: Vec<_> =
                texts.flat_map(|text| errand_mentions::copies(&example.input, text)).collect();
            let words = Words::new(&example.input, &spans);
            let is_own = |word: &&Word| {
                !word.is_value
                    && word.is_content()
                    && !word.is_capitalised
                    && !word.text.starts_with(char::is_numeric)
            };
            Example {
                keys: keys(&words).collect(),
                words: words.iter().filter(is_own).cloned().collect(),
            }
        };
        let examples: Vec<Example> = tool.examples.iter().map(example).collect();
        // What stands between braces is a param's name.
        let literal = tool.phrases.iter().flat_map(|phrase| phrase.split(['{', '}']).step_by(2));
        let phrases: Vec<Word> =
            literal.flat_map(|text| affirmed(&text.replace(['(', ')', '[', ']'], " "))).collect();
        let mut effect = Effect::of(tool);
        let description = description::of_tool(form, &effect);
        effect.keep_to(&description, &name);
        let param = |slot| Param::new(slot, &description, effect.changes);
        let said = examples.iter().flat_map(|example| &example.words).chain(&phrases);
        Self {
            name: Vocabulary::of(name.iter()),
            said: Vocabulary::of(said.clone()),
            own: Vocabulary::of(name.iter().chain(&description).chain(said)),
            verbs: phrases
                .iter()
                .filter(|word| word.is_verb())
                .map(|word| word.stem.clone())
                .collect(),
            has_addressee: description::after(&description, Role::To).next().is_some(),
            params: form.slots().iter().map(param).collect(),
            effect,
            name_words: name,
            examples,
        }
    }
}
