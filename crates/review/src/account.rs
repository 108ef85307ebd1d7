//! One call held against each word of its sentence.

use errand_language::Span;
use errand_mentions::{Aligned, Fit, Kind, Mention, Sentence, Slot, Takes, Traced, overlap};

use crate::Proposal;
use crate::effect::{Agreement, ENDING, REPLACING, SENDS, agreement};
use crate::learnt::{self, key};
use crate::tools::{Param, Profile};
use crate::verdict::Rule;
use crate::words::{Role, Word, Words};

/// A rule that a call breaks, and the word that breaks it if one does.
pub type Fault = (Rule, Option<usize>);

/// What one way of reading a word finds: the rule that it breaks, or that it breaks none. `None` leaves it to the next.
pub type Finding = Option<Option<Rule>>;
pub const EXPLAINED: Finding = Some(None);

pub struct Account<'a> {
    pub sentence: &'a Sentence,
    pub words: &'a Words,
    pub proposal: &'a Proposal<'a>,
    pub call: &'a Aligned<'a>,
    pub profile: &'a Profile,
    /// Each place that states one of the call's values.
    pub stated: Vec<(Span, &'a Traced)>,
    /// What the call does, once its values have had their say.
    pub actions: Vec<String>,
    pub is_question: bool,
}

impl<'a> Account<'a> {
    pub fn new(
        sentence: &'a Sentence,
        words: &'a Words,
        proposal: &'a Proposal<'a>,
        call: &'a Aligned<'a>,
        profile: &'a Profile,
        stated: Vec<(Span, &'a Traced)>,
    ) -> Self {
        let is_question = words.is_question();
        let mut account = Self {
            sentence,
            words,
            proposal,
            call,
            profile,
            stated,
            actions: Vec::new(),
            is_question,
        };
        account.actions = account.actions_of_call();
        let implied = account.implied_values();
        account.stated.extend(implied);
        account
    }

    pub fn changes(&self) -> bool {
        self.profile.effect.changes
    }

    pub fn slot(&self, value: &Traced) -> Option<(&'a Slot, &'a Param)> {
        value.slot.map(|slot| (&self.call.form.slots()[slot], &self.profile.params[slot]))
    }

    pub fn is_choice(&self, value: &Traced) -> bool {
        self.slot(value).is_some_and(|(slot, _)| slot.choices().contains(&value.value))
    }

    /// The call's value that a word is part of.
    pub fn value_at(&self, at: usize) -> Option<&'a Traced> {
        let span = &self.words.get(at)?.span;
        self.stated.iter().find(|(own, _)| overlap(own, span)).map(|(_, value)| *value)
    }

    /// The params that the call gives a value, and not only a `false`.
    pub fn filled(&self) -> impl Iterator<Item = &'a Param> {
        let values = self.call.values.iter().filter(|one| one.value != false || one.span.is_some());
        values.filter_map(|value| self.slot(value)).map(|(_, param)| param)
    }

    /// Whether the tool's cases have taught this, as a key of [`Learnt`](crate::Learnt).
    pub fn has_learnt(&self, key: &str) -> bool {
        self.proposal.learnt.is_some_and(|learnt| learnt.has(&self.call.form.tool().name, key))
    }

    pub fn knows_from_cases(&self, word: &Word) -> bool {
        self.has_learnt(&key(word))
    }

    /// A student made the call.
    pub fn is_taught(&self) -> bool {
        self.proposal.learnt.is_some()
    }

    /// Whether the tool's cases or its examples have this key.
    pub fn has_seen(&self, key: &str) -> bool {
        self.has_learnt(key)
            || self.profile.examples.iter().any(|example| example.keys.contains(key))
    }

    /// The rule that a word breaks, unless the call accounts for it.
    pub fn fault(&self, at: usize) -> Option<Rule> {
        let word = &self.words[at];
        if word.is_value || self.value_at(at).is_some() {
            None
        } else if word.is(Role::QuestionMark) {
            self.asks_by_its_mark(at).then_some(Rule::Question)
        } else if self.proposal.spelled_out
            || word.is(Role::Pause)
            || self.is_corrected(at)
            || (word.is_content() && self.is_spared(at))
        {
            None
        } else if let Some(mention) =
            self.mention(word).filter(|mention| self.is_unused(mention, word))
        {
            let is_time = matches!(mention.kind, Kind::Date | Kind::Time | Kind::DateTime);
            Some(if is_time && self.changes() { Rule::Deferral } else { Rule::UnusedValue })
        } else if self.is_unused_choice(at) || self.is_anothers_unit(at) {
            Some(Rule::UnusedValue)
        } else {
            self.grammar_fault(at).unwrap_or_else(|| self.content_fault(at))
        }
    }

    /// "Fan on?" asks. "Could you turn the fan on?" does not.
    fn asks_by_its_mark(&self, at: usize) -> bool {
        let has_question_word =
            |word: &Word| word.is_any(&[Role::Question, Role::Auxiliary]) && !word.is_value;
        let is_spelled_as_one =
            self.proposal.spelled_out && self.words[..at].iter().any(has_question_word);
        self.changes()
            && !self.words.has(Role::Polite)
            && !self.words.has(Role::Wish)
            && !is_spelled_as_one
            && !self.has_seen(&learnt::question_key(self.words))
    }

    pub fn mention(&self, word: &Word) -> Option<&'a Mention> {
        let mentions = self.sentence.mentions();
        let next = mentions.partition_point(|mention| mention.span.end <= word.span.start);
        mentions.get(next).filter(|mention| !mention.is_weak && overlap(&mention.span, &word.span))
    }

    /// A value is never a tool's own word, except in its name. What is looked up with no day is looked up for today.
    fn is_unused(&self, mention: &Mention, word: &Word) -> bool {
        let is_touched =
            self.words.iter().any(|other| other.is_value && overlap(&other.span, &mention.span));
        let is_unit = word.keys("units").next().is_some();
        let is_attached = is_touched
            && (is_unit || !word.is_content() || self.is_own(word) || self.knows_from_cases(word));
        let is_today = !self.changes()
            && (word.is_kind("today") || is_touched && word.means("things", "recent"));
        !(is_attached || is_today || word.is(Role::Repetition) || self.profile.name.has(word))
    }

    /// The 10 of "10 minutes" is for `minutes`, and that param's name does not explain the unit of any other value.
    fn is_anothers_unit(&self, at: usize) -> bool {
        let word = &self.words[at];
        let amount = self.value_at(at.wrapping_sub(1)).filter(|value| value.value.is_number());
        amount.and_then(|value| self.slot(value)).is_some_and(|(_, own)| !own.name.has(word))
            && self.profile.params.iter().any(|other| other.is_a_unit() && other.name.has(word))
    }

    /// A value of one of the tool's own enums, which the call does not have.
    fn is_unused_choice(&self, at: usize) -> bool {
        let word = &self.words[at];
        let is_choice = |slot: usize| self.call.form.slots()[slot].takes.contains(&Takes::Choice);
        let mut offers =
            self.call.offers.iter().filter(|offer| {
                offer.fit == Fit::Meant || (word.is_content() && !self.is_own(word))
            });
        offers.any(|offer| is_choice(offer.slot) && overlap(&offer.span, &word.span))
            && !self.profile.name.has(word)
            && !self.knows_from_cases(word)
            && agreement(word, &self.actions) > Agreement::Loose
    }

    /// For a word that has a role, whether that role suits the call. `None` leaves it to the word's meaning.
    fn grammar_fault(&self, at: usize) -> Finding {
        use Role::*;
        let word = &self.words[at];
        let next = self.words.after(at);
        let unless = |is_explained: bool, rule: Rule| Some((!is_explained).then_some(rule));
        // "Do not disturb" may be the name of a tool.
        let is_in_name =
            self.profile.name.has(word) && next.is_some_and(|next| self.profile.name.has(next));
        let introduces = word.is(Introducer)
            && (at + 1..at + 3)
                .filter_map(|at| self.slot(self.value_at(at)?))
                .any(|(slot, _)| slot.is_prose());
        let has_recipient = || {
            self.filled().any(|param| param.is("recipient"))
                || (self.profile.has_addressee
                    && self.does(SENDS)
                    && self.words.before(at).is_some_and(|verb| verb.is_verb() || verb.is(To)))
        };
        if word.is_kind("speaker") && has_recipient() && self.changes() {
            Some(Some(Rule::Link))
        } else if word.is_filler()
            || self.is_a_false_friend(word)
            || (introduces && !word.is_verb())
            || is_in_name && !word.is_content()
            || self.corrects(at)
            || self.link_agrees(at)
        {
            EXPLAINED
        } else if word.is(Retraction) || word.is(Correction) && !word.is_any(&[Negation, Auxiliary])
        {
            unless(at == 0 && !word.is(Retraction), Rule::Retraction)
        } else if word.is_any(&[Negation, Exception]) {
            unless(self.is_spared(at + 1), self.negation_rule(at))
        } else if let Some(rule) = self.link_fault(at) {
            Some(Some(rule))
        } else if word.is(Determiner) && next.is_some() || word.is(Pronoun) {
            // A call with no values acts on the speaker's own.
            let is_anothers = word.is_kind("theirs") && self.call.values.is_empty();
            unless(!(is_anothers && self.changes()), Rule::UnknownWord)
        } else if word.is(All)
            && self.changes()
            && next
                .and_then(|next| self.mention(next))
                .is_some_and(|next| next.kind == Kind::Duration)
        {
            unless(
                self.filled().any(|param| param.described.means("params", "interval")),
                Rule::Condition,
            )
        } else if word.is_any(&[Plural, All]) {
            unless(self.acts_on_several(at), Rule::UnknownWord)
        } else if word.is(Slightly) {
            unless(self.is_a_step(), Rule::UnknownWord)
        } else if word.is(Deferral) {
            Some(Some(Rule::Deferral))
        } else if word.is(Repetition) {
            unless(self.is_own(word), Rule::Condition)
        } else if !self.changes() && word.is(Explanation) {
            unless(self.is_own(word) || word.is_han, Rule::Question)
        } else if !self.changes()
            && (word.is_any(&[Question, Auxiliary, Subject, Completion])
                || word.is(Past) && !word.is_content())
        {
            EXPLAINED
        } else if word.is(Condition) {
            // "Check if it is on", and "ask her if she is free".

            let opens_a_text = self
                .value_at(at + 1)
                .and_then(|value| self.slot(value))
                .is_some_and(|(slot, _)| slot.is_prose());
            let asks = match self.changes() {
                true => {
                    opens_a_text
                        && self.words[..at].iter().rev().take(3).any(|verb| verb.is_kind("asking"))
                }
                false => {
                    self.words.before(at).is_some_and(|verb| verb.is_verb() || verb.is_filler())
                }
            };
            unless(
                asks && word.text == "if",
                if self.changes() { Rule::Condition } else { Rule::UnknownWord },
            )
        } else if word.is_kind("instead") && next.is_none() {
            unless(!self.changes() || self.does(REPLACING), Rule::UnknownWord)
        } else if word.is_any(&[Choice, Contrast, Hedge]) {
            Some(Some(if self.changes() { Rule::UnknownWord } else { Rule::TwoReadings }))
        } else if word.is(Completion) && word.is(Question) {
            unless(self.words.has(Polite), Rule::Question)
        } else if word.is(Completion) {
            unless(self.words.has(Order), Rule::Tense)
        } else if word.is_any(&[Question, Explanation, Auxiliary, Subject]) && !self.is_carrier(at)
        {
            let is_explained = !word.is(Past)
                && (self.names_a_param(at) || self.is_wished_for(at) || self.has_seen(&key(word)));
            let asks = self.is_question && !word.is(Subject);
            unless(is_explained, if asks { Rule::Question } else { Rule::UnknownWord })
        } else {
            None
        }
    }

    /// German "was" means what the cases show, and not what our English list says.
    fn is_a_false_friend(&self, word: &Word) -> bool {
        word.is_any(&[Role::Past, Role::Auxiliary, Role::Subject])
            && self.has_learnt(learnt::NO_LISTS)
            && self.knows_from_cases(word)
    }

    /// A negation forbids if its clause is about the call. In "it is not my day" it is only unexplained.
    fn negation_rule(&self, at: usize) -> Rule {
        let is_inside = |word: &&Word| word.is_value || !word.is(Role::Pause);
        let before = self.words[..at].iter().rev().take_while(is_inside);
        let mut clause = before.chain(self.words[at..].iter().take_while(is_inside));
        let is_about_it = |word: &Word| {
            word.is_value || word.is_verb() || (word.is_content() && self.is_own(word))
        };
        if self.words[at].is(Role::Exception) {
            Rule::Exception
        } else if self.is_question && self.changes() && !self.words.is_opening(at.saturating_sub(1))
        {
            Rule::Question
        } else if self.words.is_opening(at) || clause.any(is_about_it) {
            Rule::Negation
        } else if self.changes() {
            Rule::UnknownWord
        } else {
            Rule::Link
        }
    }

    /// "Them" and "all" are more than one call of a tool that acts on one thing.
    fn acts_on_several(&self, at: usize) -> bool {
        let is_group = |(_, value): &(Span, &Traced)| {
            self.slot(value)
                .is_some_and(|(slot, _)| slot.is_repeated || slot.choices().contains(&value.value))
        };
        let is_list = |value: &Traced| self.slot(value).is_some_and(|(slot, _)| slot.is_repeated);
        let is_all = self.words[at].is(Role::All)
            && (self.is_own(&self.words[at])
                || self.stated.iter().any(is_group)
                || self.profile.effect.nouns.iter().any(|noun| noun.is_inflected)
                || self.has_seen(&key(&self.words[at])));
        !self.changes()
            || self.proposal.calls.len() > 1
            || is_all
            || self.call.values.iter().any(is_list)
    }

    /// The "is" of "make sure the door is locked".
    fn is_wished_for(&self, at: usize) -> bool {
        let mut clause = self.words[..at].iter().rev().take_while(|word| !word.is(Role::Pause));
        self.words[at].is_kind("copula") && clause.any(|word| word.is(Role::Wish))
    }

    /// The "is" of "the amount is 40".
    fn names_a_param(&self, at: usize) -> bool {
        let param = self.value_at(at + 1).and_then(|value| self.slot(value));
        let named = param.zip(self.words.before(at));
        named.is_some_and(|((_, param), word)| {
            word.is_content() && param.name.has(word) && !self.profile.name.has(word)
        })
    }

    /// Whether the catalogue has this word for the tool, or for a param that the call fills.
    pub fn is_own(&self, word: &Word) -> bool {
        let is_measured = |unit| {
            self.profile.own.means("measures", unit)
                || self.filled().any(|param| param.described.means("measures", unit))
        };
        self.profile.own.has(word)
            || self.filled().any(|param| param.described.has(word))
            || word.keys("units").any(is_measured)
    }

    fn content_fault(&self, at: usize) -> Option<Rule> {
        let word = &self.words[at];
        if let Some(fault) = self.verb_fault(at) {
            return fault;
        }
        if word.is_past() && self.changes() {
            let filled = || self.filled().any(|param| param.described.has_form(word));
            let is_described =
                self.profile.own.has_form(word) || filled() || self.knows_from_cases(word);
            let is_thing =
                word.keys("things").next().is_some() && !word.is_inflected && self.is_own(word);
            return (!is_thing && (!is_described || self.words.is_opening(at)))
                .then_some(Rule::Tense);
        }
        // "Set the colour to 50" speaks of a param, and the call must fill that one.
        let is_about_another_param = self.profile.params.iter().any(|param| param.name.has(word))
            && !self.filled().any(|param| param.described.has(word))
            && !self.profile.name.has(word)
            && !self.call.values.is_empty();
        // "Number 12" may be anything's, and "user 12" is a user.
        let labels_a_value = self.value_at(at + 1).is_some() && !word.means("things", "user");
        let is_explained = (self.is_own(word) && !(is_about_another_param && self.changes()))
            || self.knows_from_cases(word)
            || (word.is_kind("generic") && (!self.changes() || labels_a_value))
            || (word.means("things", "recent")
                && !self.changes()
                && self.value_at(at + 1).is_some())
            || (word.is_kind("likewise") && self.continues())
            || (word.is_kind("further") && self.is_repeated() && !self.does(REPLACING))
            || (!self.changes() && self.profile.own.has_derived(word))
            || (word.is_kind("final") && self.does(ENDING))
            || (word.is_kind("rest") && self.words.has(Role::Exception));
        (!is_explained).then_some(Rule::UnknownWord)
    }
}
