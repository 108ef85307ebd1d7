//! The words that a tool's cases have outside their values, so that a student works in a language that we have no
//! lists for, and declines what its cases never said.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use errand_command::Permission;
use errand_mentions::{Aligned, Sentence};
use serde::{Deserialize, Serialize};

use crate::effect::{Agreement, Effect, agreement};
use crate::values::stated;
use crate::words::Role::{self, *};
use crate::words::{Word, Words};

/// Only a phrase that spells one of these out accounts for it.
const NEVER_LEARNT: [Role; 8] =
    [Negation, Exception, Contrast, Choice, Hedge, Condition, Deferral, Retraction];
/// A tool that changes something learns a word from this many different sentences.
const SEVERAL: usize = 2;
/// It learns a way of asking only from this share of its cases, which is well above that of wrong labels.
const SHARE_FOR_A_QUESTION: f32 = 0.1;
/// A word that is this many times as common with another label came with a wrong one.
const FAR_MORE_COMMON: f32 = 8.0;
/// A word that this share of the changing tools have learnt, and at least so many, is grammar for all of them.
const SHARE_FOR_GRAMMAR: f32 = 1.0 / 3.0;
const LEAST_FOR_GRAMMAR: usize = 4;

/// The cases are in a language with no lists if this share of their words is in none.
const SHARE_UNLISTED: f32 = 0.6;
/// No synonym helps there. If this share of a tool's cases has a word that no other has, which is more than wrong
/// labels explain, such a word is learnt too, unless it is typical of another label.
const SHARE_VARIED: f32 = 0.15;
/// Two forms of a word there share this many letters, and have at most two more.
const SHORTEST_ROOT: usize = 4;

/// The key that says that a tool is asked for with no verb that a list has.
pub(crate) const NO_VERB: &str = "!";
/// The key that says that the cases are in a language with no lists.
pub(crate) const NO_LISTS: &str = "*";
/// In the place of a tool's name: all tools, and cases with no command.
const ANY: &str = "";

pub(crate) fn key(word: &Word) -> String {
    if word.is_past() { word.text.clone() } else { word.stem.clone() }
}

/// The key of a word that stands as the verb. A listed one goes by what it does, so that "shut off" counts with "turn
/// it off", and "turn it on" does not.
pub(crate) fn verb_key(word: &Word) -> String {
    let actions: Vec<&str> = word.actions().collect();
    if actions.is_empty() { format!("!{}", word.stem) } else { format!("!={}", actions.join("+")) }
}

/// A question mark is learnt with the word that opens its sentence: "kannst du …?" is an order, and "Licht aus?" is not.
pub(crate) fn question_key(words: &Words) -> String {
    let first =
        words.iter().find(|word| !word.is_filler() && word.text.starts_with(char::is_alphabetic));
    format!("?{}", first.filter(|word| !word.is_value).map_or("", |word| &word.stem))
}

/// What one sentence could teach.
pub(crate) fn keys(words: &Words) -> impl Iterator<Item = String> {
    let keys = words.iter().enumerate().flat_map(|(at, word)| {
        let is_opening = words.is_opening(at) || word.is_han || word.is_kind("particle");
        let is_learnable =
            !(word.is_value || word.is_any(&NEVER_LEARNT) || word.is_past() && is_opening);
        let own = match word.is(QuestionMark) {
            true => Some(question_key(words)),
            false => {
                (!word.is_filler() && !word.text.starts_with(char::is_numeric)).then(|| key(word))
            }
        };
        let verb = (word.is_verb() && is_opening).then(|| verb_key(word));
        own.into_iter().chain(verb).filter(move |_| is_learnable)
    });
    keys.chain((!words.has_verb()).then(|| NO_VERB.to_owned()))
}

/// For each tool's name, its keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Learnt(BTreeMap<String, BTreeSet<String>>);

/// What one tool's cases have.
#[derive(Default)]
struct Tally {
    /// What the tool does, if it changes something.
    actions: Option<Vec<String>>,
    is_dangerous: bool,
    /// The keys of each different sentence.
    sentences: HashMap<String, HashSet<String>>,
    counts: HashMap<String, usize>,
}

fn are_forms_of_one_word(left: &str, right: &str) -> bool {
    let root = left.chars().zip(right.chars()).take_while(|(left, right)| left == right).count();
    root >= SHORTEST_ROOT && left.chars().count().max(right.chars().count()) <= root + 2
}

impl Tally {
    /// A sentence that asks for the opposite of its tool has a wrong label, and teaches nothing.
    fn add(&mut self, text: &str, words: &Words) {
        let is_opposite = |word: &Word| {
            let mut actions = self.actions.iter();
            word.is_verb() && actions.any(|own| agreement(word, own) == Agreement::Opposite)
        };
        let own: HashSet<String> = keys(words).filter(|_| !words.iter().any(is_opposite)).collect();
        self.sentences.entry(errand_language::fold(text)).or_insert_with(|| {
            own.iter().for_each(|key| *self.counts.entry(key.clone()).or_default() += 1);
            own
        });
    }

    fn is_varied(&self) -> bool {
        let has_rare_word = |keys: &&HashSet<String>| keys.iter().any(|key| self.counts[key] == 1);
        let unusual = self.sentences.values().filter(has_rare_word).count();
        unusual > SEVERAL && unusual as f32 >= SHARE_VARIED * self.sentences.len() as f32
    }

    fn count(&self, key: &str) -> f32 {
        self.counts.get(key).copied().unwrap_or(0) as f32
    }

    fn share(&self, key: &str) -> f32 {
        self.count(key) / self.sentences.len() as f32
    }
}

/// What all the cases have.
#[derive(Default)]
struct Census<'a> {
    /// By the name of their tool.
    tallies: BTreeMap<&'a str, Tally>,
    /// How many more times each word stood inside an order than at an end of one.
    inside: HashMap<String, i32>,
    /// The orders' words outside their values, and how many of those are in no list.
    words: f32,
    unlisted: f32,
}

impl<'a> Census<'a> {
    fn add(&mut self, sentence: &Sentence, call: Option<&'a Aligned<'a>>) {
        let tool = call.map(|call| call.form.tool());
        let spans = call.into_iter().flat_map(|call| stated(sentence, call)).map(|(span, _)| span);
        let words = Words::new(sentence.text(), &spans.collect::<Vec<_>>());
        let tally =
            self.tallies.entry(tool.map_or(ANY, |tool| &tool.name)).or_insert_with(|| Tally {
                actions: tool
                    .map(|tool| Effect::of(tool))
                    .filter(|own| own.changes)
                    .map(|own| own.actions),
                is_dangerous: tool.is_some_and(|tool| tool.permission == Permission::Dangerous),
                ..Tally::default()
            });
        tally.add(sentence.text(), &words);
        for (at, word) in words.iter().enumerate().filter(|_| tool.is_some()) {
            if !word.is_value && word.text.starts_with(char::is_alphabetic) {
                let is_at_an_end = words.is_opening(at) || words.after(at).is_none();
                *self.inside.entry(key(word)).or_default() += if is_at_an_end { -1 } else { 1 };
                let is_listed =
                    !word.is_content() || word.is_action() || word.keys("things").next().is_some();
                self.unlisted += f32::from(!is_listed && !word.is_han);
                self.words += 1.0;
            }
        }
    }

    fn has_no_lists(&self) -> bool {
        self.unlisted > SHARE_UNLISTED * self.words
    }

    /// Those of the tools that change something.
    fn changing(&self) -> impl Iterator<Item = &Tally> {
        self.tallies.values().filter(|tally| tally.actions.is_some())
    }

    fn words_of_orders(&self) -> BTreeSet<&String> {
        let keys = self.changing().flat_map(|tally| tally.counts.keys());
        keys.filter(|key| key.starts_with(char::is_alphabetic)).collect()
    }

    /// How many of the changing tools have a key.
    fn spread(&self, key: &str) -> usize {
        self.changing().filter(|tally| tally.counts.contains_key(key)).count()
    }

    /// Verbs and their particles stand at the ends of an order, and words like "my" inside it.
    fn is_inner(&self, key: &str) -> bool {
        self.inside.get(key).is_some_and(|more| *more > 0)
    }

    /// Whether a changing tool's cases have a key too often for wrong labels to explain it.
    fn vouches_for(&self, tally: &Tally, key: &str, one_may_do: bool) -> bool {
        let asks = key.starts_with('?')
            || Words::new(key, &[]).iter().any(|word| word.is_any(&[Question, Explanation]));
        let is_rarer_than = |other: &Tally| {
            other.count(key) > FAR_MORE_COMMON * tally.count(key)
                && other.share(key) > FAR_MORE_COMMON * tally.share(key)
        };
        let is_typical_of = |other: &Tally| {
            other.count(key) > SEVERAL as f32 && other.share(key) > tally.share(key)
        };
        let is_only_rare =
            || self.spread(key) >= LEAST_FOR_GRAMMAR || !self.tallies.values().any(is_typical_of);
        (tally.counts[key] >= SEVERAL || (one_may_do && !asks && is_only_rare()))
            && (!asks || tally.share(key) >= SHARE_FOR_A_QUESTION)
            && !self.tallies.values().any(is_rarer_than)
    }

    fn learnt_by(&self, tally: &Tally) -> BTreeSet<String> {
        let (is_lenient, is_varied) =
            (self.has_no_lists() && !tally.is_dangerous, tally.is_varied());
        let is_learnt = |key: &&String| {
            tally.actions.is_none()
                || self.vouches_for(tally, key, is_lenient && (is_varied || self.is_inner(key)))
        };
        let own: Vec<&String> = tally.counts.keys().filter(is_learnt).collect();
        // Only a form that some order had is taken, so that "schalte" does not bring "schaltete".
        let mut forms = if self.has_no_lists() { self.words_of_orders() } else { BTreeSet::new() };
        forms.retain(|form| own.iter().any(|key| are_forms_of_one_word(key, form)));
        forms.into_iter().chain(own).cloned().collect()
    }

    /// Whether every tool may have this word.
    fn is_grammar(&self, key: &str) -> bool {
        let (words, has_no_lists) = (Words::new(key, &[]), self.has_no_lists());
        // German "im" is no English "I'm".
        let is_plain = |word: &Word| {
            !word.is_action() && (has_no_lists || !word.is_any(&[Question, Auxiliary]))
        };
        let is_minor = |word: &Word| has_no_lists || (word.is_unlisted() && !word.is_han);
        let least = if self.is_inner(key) && words.iter().all(is_minor) {
            SEVERAL
        } else {
            LEAST_FOR_GRAMMAR.max((SHARE_FOR_GRAMMAR * self.changing().count() as f32) as usize)
        };
        self.spread(key) >= least && words.iter().all(is_plain)
    }
}

impl Learnt {
    /// A case with no calls is one that no tool serves. One with several teaches nothing, since a word could be either's.
    pub fn from_cases<'a>(
        cases: impl IntoIterator<Item = (&'a Sentence, &'a [Aligned<'a>])>,
    ) -> Self {
        let mut census = Census::default();
        for (sentence, calls) in cases.into_iter().filter(|(_, calls)| calls.len() < 2) {
            census.add(sentence, calls.first());
        }
        let grammar = census.words_of_orders().into_iter().filter(|key| census.is_grammar(key));
        let shared = grammar.cloned().chain(census.has_no_lists().then(|| NO_LISTS.to_owned()));
        let tools = census.tallies.iter().filter(|(name, _)| **name != ANY);
        let own = tools.map(|(name, tally)| ((*name).to_owned(), census.learnt_by(tally)));
        Self(own.chain([(ANY.to_owned(), shared.collect())]).collect())
    }

    /// Takes each word of a text as a tool's own, and as a verb that asks for it.
    pub fn add(&mut self, tool: &str, text: &str) {
        let words = Words::new(text, &[]);
        let keys = words
            .iter()
            .filter(|word| !word.is_any(&NEVER_LEARNT) && !word.is(QuestionMark))
            .filter(|word| {
                !(words.is_question() && word.is_any(&[Question, Explanation, Auxiliary]))
            })
            .flat_map(|word| [key(word), verb_key(word)]);
        self.0.entry(tool.to_owned()).or_default().extend(keys);
    }

    pub(crate) fn has(&self, tool: &str, key: &str) -> bool {
        [tool, ANY].iter().any(|name| self.0.get(*name).is_some_and(|keys| keys.contains(key)))
    }
}
