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

#[derive(Default)]
struct Tally {
    changes: bool,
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

impl Learnt {
    /// A case with no calls is one that no tool serves. One with several teaches nothing, since a word could be either's.
    pub fn from_cases<'a>(
        cases: impl IntoIterator<Item = (&'a Sentence, &'a [Aligned<'a>])>,
    ) -> Self {
        let mut tallies = BTreeMap::<&str, Tally>::new();
        let mut effects = HashMap::new();
        let (mut unlisted, mut all) = (0.0, 0.0);
        // How many more times each word stood inside an order than at an end of one.
        let mut inside = HashMap::<String, i32>::new();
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
            tally.is_dangerous = tool.is_some_and(|tool| tool.permission == Permission::Dangerous);
            let own: HashSet<String> =
                keys(&words).filter(|_| !words.iter().any(is_opposite)).collect();
            tally.sentences.entry(errand_language::fold(sentence.text())).or_insert_with(|| {
                own.iter().for_each(|key| *tally.counts.entry(key.clone()).or_default() += 1);
                own
            });
            let is_word =
                |word: &&Word| !word.is_value && word.text.starts_with(char::is_alphabetic);
            for (at, word) in
                words.iter().enumerate().filter(|(_, word)| tool.is_some() && is_word(word))
            {
                let is_at_an_end = words.is_opening(at) || words.after(at).is_none();
                *inside.entry(key(word)).or_default() += if is_at_an_end { -1 } else { 1 };
                let is_listed = !word.is_content()
                    || word.keys("things").chain(word.actions()).next().is_some();
                unlisted += f32::from(!is_listed && !word.is_han);
                all += 1.0;
            }
        }

        let has_no_lists = unlisted > SHARE_UNLISTED * all;
        let changing: Vec<&Tally> = tallies.values().filter(|tally| tally.changes).collect();
        let spread =
            |key: &str| changing.iter().filter(|tally| tally.counts.contains_key(key)).count();
        let is_learnt = |tally: &Tally, key: &String, is_lenient: bool| {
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
                || spread(key) >= LEAST_FOR_GRAMMAR || !tallies.values().any(is_typical_of);
            !tally.changes
                || ((tally.counts[key] >= SEVERAL || (is_lenient && !asks && is_only_rare()))
                    && (!asks || tally.share(key) >= SHARE_FOR_A_QUESTION)
                    && !tallies.values().any(is_rarer_than))
        };
        let ordered = changing.iter().flat_map(|tally| tally.counts.keys());
        let ordered: BTreeSet<&String> =
            ordered.filter(|key| has_no_lists && key.starts_with(char::is_alphabetic)).collect();
        let own = |tally: &Tally| -> BTreeSet<String> {
            let is_lenient = has_no_lists && !tally.is_dangerous && tally.is_varied();
            let own: Vec<&String> =
                tally.counts.keys().filter(|key| is_learnt(tally, key, is_lenient)).collect();
            // Only a form that some order had is taken, so that "schalte" does not bring "schaltete".
            let forms = ordered
                .iter()
                .filter(|form| own.iter().any(|key| are_forms_of_one_word(key, form)));
            forms.chain(&own).map(|key| String::clone(key)).collect()
        };
        let tools = tallies.iter().filter(|(name, _)| **name != ANY);
        let mut learnt =
            Self(tools.map(|(name, tally)| ((*name).to_owned(), own(tally))).collect());

        let least = LEAST_FOR_GRAMMAR.max((SHARE_FOR_GRAMMAR * changing.len() as f32) as usize);
        let is_grammar = |key: &&String| {
            let words = Words::new(key, &[]);
            // German "im" is no English "I'm".
            let is_plain = |word: &Word| {
                !word.is_action() && (has_no_lists || !word.is_any(&[Question, Auxiliary]))
            };
            // Verbs and their particles stand at the ends of an order, and words like "my" inside it.
            let is_inner = inside.get(*key).is_some_and(|more| *more > 0)
                && words.iter().all(|word| has_no_lists || (word.is_unlisted() && !word.is_han));
            key.starts_with(char::is_alphabetic)
                && spread(key) >= if is_inner { SEVERAL } else { least }
                && words.iter().all(is_plain)
        };
        let ordered = changing.iter().flat_map(|tally| tally.counts.keys());
        let grammar = BTreeSet::from_iter(ordered).into_iter().filter(is_grammar).cloned();
        let unlisted = has_no_lists.then(|| NO_LISTS.to_owned());
        learnt.0.insert(ANY.to_owned(), grammar.chain(unlisted).collect());
        learnt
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
