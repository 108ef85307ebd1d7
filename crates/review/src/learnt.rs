//! The words that a tool's cases have outside their values, so that a student works in a language that we have no
//! lists for, and declines what its cases never said.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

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

/// The key that says that a tool is asked for with no verb that a list has.
pub(crate) const NO_VERB: &str = "!";
/// In the place of a tool's name: all tools, and cases with no command.
const ANY: &str = "";

pub(crate) fn key(word: &Word) -> String {
    if word.is_past() { word.text.clone() } else { word.stem.clone() }
}

/// The key of a word that stands as the verb.
pub(crate) fn verb_key(word: &Word) -> String {
    format!("!{}", word.stem)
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
        let is_opening = words.is_opening(at) || word.is_han || word.means("kinds", "particle");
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

#[derive(Default)]
struct Tally {
    changes: bool,
    sentences: HashSet<String>,
    counts: HashMap<String, usize>,
}

impl Tally {
    fn count(&self, key: &str) -> f32 {
        self.counts.get(key).copied().unwrap_or(0) as f32
    }

    fn share(&self, key: &str) -> f32 {
        self.count(key) / self.sentences.len() as f32
    }
}

impl Learnt {
    /// A case with no calls is one that no tool serves. One with several teaches nothing, since a word could be either's.
    pub fn from_cases<'a>(
        cases: impl IntoIterator<Item = (&'a Sentence, &'a [Aligned<'a>])>,
    ) -> Self {
        let mut tallies = BTreeMap::<&str, Tally>::new();
        let mut effects = HashMap::new();
        for (sentence, calls) in cases.into_iter().filter(|(_, calls)| calls.len() < 2) {
            let tool = calls.first().map(|call| call.form.tool());
            let name = tool.map_or(ANY, |tool| &tool.name);
            let effect = tool.map(|tool| &*effects.entry(name).or_insert_with(|| Effect::of(tool)));
            let spans: Vec<_> = calls
                .iter()
                .flat_map(|call| stated(sentence, call))
                .map(|(span, _)| span)
                .collect();
            let words = Words::new(sentence.text(), &spans);
            let is_opposite = |word: &Word| {
                word.is_verb()
                    && effect.is_some_and(|effect| {
                        effect.changes && agreement(word, &effect.actions) == Agreement::Opposite
                    })
            };
            let tally = tallies.entry(name).or_default();
            tally.changes = effect.is_some_and(|effect| effect.changes);
            if tally.sentences.insert(errand_language::fold(sentence.text()))
                && !words.iter().any(is_opposite)
            {
                keys(&words)
                    .collect::<HashSet<_>>()
                    .into_iter()
                    .for_each(|key| *tally.counts.entry(key).or_default() += 1);
            }
        }

        let is_learnt = |tally: &Tally, key: &String| {
            let asks = key.starts_with('?')
                || Words::new(key, &[]).iter().any(|word| word.is_any(&[Question, Explanation]));
            let is_rarer_than = |other: &Tally| {
                other.count(key) > FAR_MORE_COMMON * tally.count(key)
                    && other.share(key) > FAR_MORE_COMMON * tally.share(key)
            };
            !tally.changes
                || (tally.counts[key] >= SEVERAL
                    && (!asks || tally.share(key) >= SHARE_FOR_A_QUESTION)
                    && !tallies.values().any(is_rarer_than))
        };
        let own = |tally: &Tally| {
            tally.counts.keys().filter(|key| is_learnt(tally, key)).cloned().collect()
        };
        let tools = tallies.iter().filter(|(name, _)| **name != ANY);
        let mut learnt =
            Self(tools.map(|(name, tally)| ((*name).to_owned(), own(tally))).collect());

        let changing: Vec<&Tally> = tallies.values().filter(|tally| tally.changes).collect();
        let least = LEAST_FOR_GRAMMAR.max((SHARE_FOR_GRAMMAR * changing.len() as f32) as usize);
        let is_grammar = |key: &&String| {
            key.starts_with(char::is_alphabetic)
                && changing.iter().filter(|tally| tally.counts.contains_key(*key)).count() >= least
                && Words::new(key, &[]).iter().all(|word| {
                    word.actions().next().is_none() && !word.is_any(&[Question, Auxiliary])
                })
        };
        let grammar = learnt.0.values().flatten().filter(is_grammar).cloned().collect();
        learnt.0.insert(ANY.to_owned(), grammar);
        learnt
    }

    /// Takes each word of a text as a tool's own, and as a verb that asks for it.
    pub fn add(&mut self, tool: &str, text: &str) {
        let words = Words::new(text, &[]);
        let keys = words
            .iter()
            .filter(|word| !word.is_any(&NEVER_LEARNT))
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
