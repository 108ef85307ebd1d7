//! Whether each verb of a sentence is what its call does.

use crate::account::{Account, EXPLAINED, Finding};
use crate::effect::{Agreement, READ, STEPS, agreement};
use crate::learnt::verb_key;
use crate::tools::value_actions;
use crate::verdict::Rule;
use crate::vocabulary::Vocabulary;
use crate::words::{Role, Word};

impl Account<'_> {
    /// Whether a word stands where an order has its verb.
    fn is_in_verb_position(&self, at: usize) -> bool {
        let word = &self.words[at];
        let follows_value = self.words.before(at).is_some_and(|before| before.is_value);
        let is_sure = !word.is_kind("noun");
        self.words.is_opening(at)
            || (is_sure && (follows_value || word.is_han || word.is_kind("particle")))
    }

    /// Whether a word has the form of an order: "close", "would you mind closing", "I want it closed".
    fn has_order_form(&self, at: usize) -> bool {
        let (word, before) = (&self.words[at], &self.words[..at]);
        let is_minded = word.text.contains("ing")
            && before.last().is_some_and(|polite| polite.text.ends_with("mind"));
        let is_begun = at > 0 && self.begins(at - 1);
        let wishes = |opening: &Word| {
            opening.is(Role::Wish)
                || (opening.is_kind("carrier")
                    && !opening.is_inflected
                    && !opening.is_any(&[Role::Auxiliary, Role::Past]))
        };
        // In "the blinds open", the verb has a subject.
        let has_subject = self.words.opening_of(at).is_kind("definite")
            && !word.is_value
            && !word.is_kind("particle")
            && !self.words.has(Role::Polite)
            && !self.words.has(Role::Wish);
        let is_wished = word.is_past()
            && !self.words.is_opening(at)
            && before.iter().any(wishes)
            && self.words.after(at).is_none();
        let is_named_so = word.is_inflected && self.profile.effect.actions.contains(&word.text);
        (!word.is_inflected && !word.is(Role::Past) && !has_subject)
            || is_minded
            || is_begun
            || is_wished
            || is_named_so
    }

    /// Whether a word asks for the call's own action.
    pub fn asks_for_it(&self, at: usize) -> bool {
        let word = &self.words[at];
        // "A refund" asks for one only after "make" or "I want".
        let is_asked = |word: &Word| {
            word.is(Role::Wish)
                || (word.is_kind("carrier") && !word.means("actions", "update"))
                || word.means("loose", "create")
        };
        let is_noun = !word.is_han
            && self
                .words
                .before(at)
                .is_some_and(|before| before.is(Role::Determiner) && !before.is(Role::Pronoun))
            && (word.is_action() || !word.means("loose", "create"))
            && !word.means("actions", "next")
            && !word.means("actions", "previous");
        let fills_a_param = self.does(&["set", "update"])
            && word.is_verb()
            && self.filled().any(|param| param.name.has_derived(word));
        let is_taught = self.has_seen(&verb_key(word)) || self.profile.verbs.contains(&word.stem);
        let own = agreement(word, &self.actions);
        let agrees = own <= Agreement::Loose
            || agreement(word, &self.profile.effect.named_actions) <= Agreement::Loose
            || (own != Agreement::Opposite
                && (is_taught
                    || fills_a_param
                    || self.names_what_is_made(word)
                    || self.goes_to_a_level(word)));
        agrees
            && self.has_order_form(at)
            && (!is_noun || self.words[..at].iter().any(is_asked))
            && !self.is_only_named(at)
    }

    /// Whether a verb that is as often a noun stands as one: "from the archive", "the car's charge", "a lock".
    fn is_only_named(&self, at: usize) -> bool {
        let word = &self.words[at];
        let Some(before) = self.words.before(at).filter(|_| !word.is_han && word.is_kind("noun"))
        else {
            return false;
        };
        let follows_a_link = before.is(Role::Determiner)
            && self.words.before(at - 1).is_some_and(|link| link.is_any(&[Role::From, Role::Link]));
        follows_a_link
            || (before.is(Role::Determiner) && word.is_kind("object"))
            || (self.words.is_contraction(at - 1) && before.is_content())
    }

    /// "Water the lawn", for a tool that starts the watering.
    fn names_what_is_made(&self, word: &Word) -> bool {
        let effect = &self.profile.effect;
        word.is_verb()
            && self.does(&["start", "run", "create", "submit", "send", "add", "set", "schedule"])
            && Vocabulary::of(effect.nouns.iter().chain(&effect.objects)).has(word)
            && !(word.is_kind("noun")
                && self
                    .words
                    .iter()
                    .any(|other| other.is_verb() && other.span.start < word.span.start))
    }

    /// "Lower the blind to 30" sets a level, and "lower the blind 30" does not say.
    fn goes_to_a_level(&self, word: &Word) -> bool {
        let moves = agreement(word, STEPS) <= Agreement::Loose
            || word.is_kind("carrier")
            || word.actions().any(|action| ["open", "close", "heat", "cool"].contains(&action));
        moves && self.does(&["set"]) && self.has_a_level()
    }

    fn has_a_level(&self) -> bool {
        let is_number = |at| self.value_at(at).is_some_and(|value| value.value.is_number());
        (0..self.words.len())
            .any(|at| self.words[at].is(Role::To) && self.linked(at).is_some_and(is_number))
    }

    /// The "turn" of "turn it off", when another word says what is done.
    pub fn is_carrier(&self, at: usize) -> bool {
        let word = &self.words[at];
        let others = || (at + 1..self.words.len()).any(|other| self.says_the_action(other));
        (word.is_kind("carrier") || self.begins(at))
            && !word.is_inflected
            && !(word.is(Role::Auxiliary) && self.is_inverted(at))
            && others()
    }

    /// The "start" of "start charging it".
    fn begins(&self, at: usize) -> bool {
        let word = &self.words[at];
        let is_an_act = |next: &Word| {
            next.text.ends_with("ing")
                && (next.is_action() || agreement(next, &self.actions) == Agreement::Same)
        };
        word.is_verb()
            && word.means("actions", "start")
            && self.words.is_opening(at)
            && self.words.after(at).is_some_and(is_an_act)
    }

    fn is_inverted(&self, at: usize) -> bool {
        self.words.after(at).is_some_and(|next| next.is_any(&[Role::Subject, Role::Negation]))
    }

    /// By itself, or as the value of a param that chooses the action.
    pub fn says_the_action(&self, at: usize) -> bool {
        match self.value_at(at) {
            Some(value) => {
                let chooses =
                    self.slot(value).is_some_and(|(_, param)| !param.choice_actions.is_empty())
                        && !value_actions(&value.value).is_empty();
                let is_action = agreement(&self.words[at], &self.actions) <= Agreement::Loose;
                let is_marked = self.words[..at]
                    .iter()
                    .any(|verb| verb.is_kind("carrier") && !verb.is_inflected);
                let is_other_word = value.value.is_string() && !self.words[at].is_past();
                (chooses
                    || is_action && !is_other_word
                    || value.value == "up"
                    || value.value == "down")
                    && (self.has_order_form(at) || is_marked || !self.words[at].text.is_ascii())
            }
            None => !self.words[at].is_value && self.asks_for_it(at) && !self.only_looks(at),
        }
    }

    /// A tool that "finds a song and plays it" explains "find", but that alone does not ask for it.
    fn only_looks(&self, at: usize) -> bool {
        let word = &self.words[at];
        let changing: Vec<_> = self.actions.iter().filter(|action| *action != READ).collect();
        self.changes()
            && word.means("actions", READ)
            && !word.is_kind("carrier")
            && !self.has_seen(&verb_key(word))
            && agreement(word, &changing) > Agreement::Loose
    }

    /// The "know" of "let Ana know" is a word of the tool's cases, and no second order.
    pub fn is_learnt_inside(&self, at: usize) -> bool {
        let word = &self.words[at];
        agreement(word, &self.actions) == Agreement::Different
            && !self.words.is_opening(at)
            && self.knows_from_cases(word)
    }

    /// For a word that names an action, whether the call does that. `None` leaves it to be read as a noun.
    pub fn verb_fault(&self, at: usize) -> Finding {
        let word = &self.words[at];
        let own = agreement(word, &self.actions);
        let is_step = word.actions().any(|action| STEPS.contains(&action));
        if self.is_learnt_inside(at) && !is_step {
            return EXPLAINED;
        } else if !self.changes() {
            return self.reading_verb_fault(at);
        }
        let has_number = self.stated.iter().any(|(_, value)| value.value.is_number());
        if is_step && has_number && self.does(&["set"]) && !self.is_a_step() && !self.has_a_level()
        {
            Some(Some(Rule::StepOrLevel))
        } else if self.asks_for_it(at) || self.is_carrier(at) {
            EXPLAINED
        } else if own == Agreement::Unknown {
            None
        } else if word.is_inflected {
            (own <= Agreement::Loose && self.words.is_opening(at) && !self.is_noun_of_tool(word))
                .then_some(Some(Rule::Tense))
        } else if self.is_in_verb_position(at)
            && !(self.is_noun_of_tool(word) && own != Agreement::Opposite)
        {
            Some(Some(if is_step && self.does(&["set"]) {
                Rule::StepOrLevel
            } else {
                Rule::OtherVerb
            }))
        } else {
            None
        }
    }

    fn is_noun_of_tool(&self, word: &Word) -> bool {
        word.is_kind("noun") && Vocabulary::of(&self.profile.effect.nouns).has(word)
    }

    /// A tool that only reads does not follow an order to do something else.
    fn reading_verb_fault(&self, at: usize) -> Finding {
        let word = &self.words[at];
        let is_reading = |word: &Word| !word.is_value && word.means("actions", READ);
        let asks = self.is_question
            || self.words.iter().any(|other| is_reading(other) || other.is_kind("report"));
        let is_order = self.words.is_opening(at)
            && self.words.after(at).is_some_and(|next| !next.is_content() || next.is_value);
        if agreement(word, &self.actions) <= Agreement::Loose || self.has_seen(&verb_key(word)) {
            EXPLAINED
        } else if word.is_verb()
            && self.is_in_verb_position(at)
            && (!asks || is_order && !self.is_question)
        {
            let is_topic = self.profile.name.has(word) && word.is_kind("noun") && !is_order;
            (!is_topic).then_some(Some(Rule::OtherVerb))
        } else {
            None
        }
    }
}
