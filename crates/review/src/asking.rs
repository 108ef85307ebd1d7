//! Whether words that are all explained also ask for the call. "The kitchen light" has no stray word, and is no order.

use errand_mentions::{Takes, Traced};

use crate::account::{Account, Fault};
use crate::effect::{Agreement, MAKING, READ, agreement};
use crate::learnt::NO_VERB;
use crate::tools::Example;
use crate::verdict::Rule;
use crate::words::{Role, Word};

impl Account<'_> {
    /// What the words of one order fail to say: the action, or what it is done to.
    pub fn unasked(&self, places: &[usize]) -> Option<Fault> {
        let is_a_past_action = |at: &&usize| {
            let word = &self.words[**at];
            self.value_at(**at).is_some()
                && self.words.is_opening(**at)
                && word.is_past()
                && word.is_action()
        };
        if self.proposal.spelled_out {
            None
        } else if !self.changes() {
            self.no_question(places)
        } else if let Some(at) = places.iter().find(is_a_past_action) {
            Some((Rule::Tense, Some(*at)))
        } else if !self.is_ordered(places) {
            Some((Rule::NoVerb, None))
        } else {
            self.other_object(places).map(|at| (Rule::OtherObject, Some(at)))
        }
    }

    /// A tool that reads does not answer a report ("I checked the blind") or an order ("open the blind").
    fn no_question(&self, places: &[usize]) -> Option<Fault> {
        let mut openings =
            places.iter().copied().filter(|at| self.words.is_opening(*at) && !self.is_question);
        let asks = |word: &Word| {
            word.is_any(&[Role::Wish, Role::Polite])
                || (word.is_verb() && word.means("actions", READ))
        };
        let is_subject = |at: usize| self.words[at].is(Role::Subject) && !self.words[at].is_han;
        if openings.clone().any(is_subject) && !self.words.iter().any(asks) && !self.is_taught() {
            return Some((Rule::NoVerb, None));
        }
        let is_order = |at: &usize| {
            let has_object = |next: &Word| next.is(Role::Determiner) || next.is_han;
            self.words[*at].is_action()
                && self.value_at(*at).is_some_and(|value| self.is_choice(value))
                && self.words.after(*at).is_some_and(has_object)
        };
        openings.find(is_order).map(|at| (Rule::OtherVerb, Some(at)))
    }

    fn is_ordered(&self, places: &[usize]) -> bool {
        let words: Vec<&Word> = places.iter().map(|at| &self.words[*at]).collect();
        places.iter().any(|at| self.says_the_action(*at) || self.is_an_unlisted_verb(*at))
            || self.needs_no_verb(&words)
            || (self.continues() && !self.words.has_verb() && !self.stated.is_empty())
            || self.has_learnt(NO_VERB)
            || self.profile.examples.iter().any(|example| self.is_like(example, &words))
    }

    /// The first word is a verb if the tool's cases start so, or if it is the name of a tool with no other verb.
    fn is_an_unlisted_verb(&self, at: usize) -> bool {
        let word = &self.words[at];
        let name = &self.profile.name_words;
        // `refill_prescription` "orders a refill", and `docker_prune` "prunes".
        let has_another_verb = name
            .iter()
            .any(|own| own.is_verb() || agreement(own, &self.actions) == Agreement::Same);
        let leads_the_name = name.first().is_some_and(|first| first.text == word.text)
            && word.is_unlisted()
            && !has_another_verb;
        let is_the_name =
            leads_the_name || (self.actions.is_empty() && self.profile.name.has(word));
        let is_learnt = word.is_content()
            && !word.is_action()
            && word.keys("things").next().is_none()
            && self.knows_from_cases(word);
        self.words.is_opening(at) && !word.is_value && (is_the_name || is_learnt)
    }

    /// "A timer for five minutes" and "I need a taxi" ask for one. "My 7 am alarm" only names one.
    fn needs_no_verb(&self, words: &[&Word]) -> bool {
        let has = |role| words.iter().any(|word| word.is(role));
        let is_a_setting = |value: &Traced| match self.slot(value) {
            _ if self.is_choice(value) => self.does(&["set"]),
            _ if has(Role::Polite) => true,
            Some((slot, _)) => {
                !slot.takes.contains(&Takes::Text)
                    || slot.is_prose()
                    || slot.is_occasion()
                    || !self.has_text()
            }
            None => false,
        };
        let names =
            |first: &&&Word| first.is_kind("definite") || (first.is(Role::Link) && !first.is_han);
        let only_names =
            words.iter().find(|word| !word.is_filler()).filter(names).is_some() && !has(Role::To);
        let has_setting = !only_names && self.stated.iter().any(|(_, value)| is_a_setting(value));
        let has_noun =
            words.iter().any(|word| !word.is_value && word.is_content()) || self.stated.len() > 1;
        let is_wished = has(Role::Wish) && !self.does(&["set", "start"]);
        (self.does(&["buy", "request"]) && is_wished)
            || (self.does(MAKING) && has_noun && (has_setting || is_wished))
    }

    /// Whether the words have an example's verb, or all of its words.
    fn is_like(&self, example: &Example, words: &[&Word]) -> bool {
        let has = |own: &Word| words.iter().any(|word| word.stem == own.stem);
        let Some(first) = example.words.first() else { return false };
        let is_its_verb = first.keys("things").next().is_none()
            && !self.profile.name.has(first)
            && example.words.len() > 2;
        (is_its_verb && has(first)) || example.words.iter().all(has)
    }

    pub fn is_repeated(&self) -> bool {
        self.proposal.earlier == Some(&self.call.form.tool().name)
    }

    /// Whether the sentence says that it asks for the last turn's tool again: "same for the hall".
    pub fn continues(&self) -> bool {
        self.is_repeated() && self.words.iter().any(|word| word.is_kind("likewise"))
    }
}
