//! The small words that lead to a value, and whether they agree with the param that took it.

use errand_mentions::{Side, Slot, Takes, Traced};

use crate::account::{Account, Fault};
use crate::bounds::BOUNDS;
use crate::effect::{ENDING, REPLACING};
use crate::tools::Param;
use crate::verdict::Rule;
use crate::vocabulary::Vocabulary;
use crate::words::{Role, Word};

/// What these act on goes to a place, and "from" names another.
const GIVING: &[&str] = &[
    "send", "pay", "transfer", "forward", "share", "assign", "deploy", "publish", "push", "upload",
    "move", "add", "deposit", "set", "update", "switch",
];
/// So many words may stand between a link and its value: "to the shopping list called …".
const REACH: usize = 4;

impl<'a> Account<'a> {
    /// Where the value starts that a link leads to, past determiners and nouns.
    pub fn linked(&self, at: usize) -> Option<usize> {
        let is_between = |word: &Word| {
            word.is_any(&[Role::Determiner, Role::Neutral])
                || (word.is_content() && !word.is_verb())
        };
        let mut ahead = (at + 1..self.words.len()).take(REACH);
        let first =
            ahead.find(|next| self.value_at(*next).is_some() || !is_between(&self.words[*next]))?;
        self.value_at(first).map(|_| first)
    }

    pub fn is_text(&self, value: &Traced) -> bool {
        self.slot(value)
            .is_none_or(|(slot, _)| slot.takes.contains(&Takes::Text) && !slot.is_occasion())
    }

    fn has_both_sides(&self) -> bool {
        let has = |side| self.call.form.slots().iter().any(|slot| slot.side() == Some(side));
        has(Side::From) && has(Side::To)
    }

    pub fn link_agrees(&self, at: usize) -> bool {
        let word = &self.words[at];
        if word.is_any(&BOUNDS)
            && self.bounded(at).is_some_and(|value| self.bound_agrees(word, value))
        {
            return true;
        }
        let target = self.linked(at).and_then(|first| self.value_at(first));
        match target.and_then(|value| Some((value, self.slot(value)?))) {
            Some((_, (slot, _)))
                if word.is_kind("inside")
                    && !word.is(Role::Link)
                    && slot.is_path()
                    && !self.changes() =>
            {
                true
            }
            _ if !word.is_link() => false,
            Some(_)
                if word.is_any(&BOUNDS)
                    && self.words.after(at).is_some_and(|next| next.is(Role::Determiner))
                    && word.is(Role::To)
                    && !self.changes() =>
            {
                true
            }
            Some((value, (slot, param))) => {
                self.suits(word, value, slot, param) && !self.turns_aside(at, param)
            }
            // A link with nothing after it belongs to the verb, and makes another of it: "check in".
            None => {
                // An infinitive is no order: "about to delete it".
                let leads_on =
                    self.words.after(at).is_some_and(|next| !(word.text == "to" && next.is_verb()));
                !word.is_any(&BOUNDS)
                    && (leads_on || word.is_han || !self.changes())
                    && !self.parts_verb_and_object(at)
            }
        }
    }

    /// Whether a link stands between a verb and the very thing that the tool acts on: "stop at web-03" does not stop it,
    /// and "the ticket about 12" is not ticket 12.
    fn turns_aside(&self, at: usize, param: &Param) -> bool {
        let (word, nouns) = (&self.words[at], &self.profile.effect.nouns);
        // A `customer_id` says whose subscription is meant, and is not the subscription.
        let things = || Vocabulary::of(nouns.iter().chain(self.profile.effect.objects.last()));
        let is_its_owner = matches!(&param.name_words[..], [owner, _] if !things().has(owner));
        let is_the_thing = param.name_words.last().is_some_and(|name| {
            (name.means("params", "identity") && !is_its_owner)
                || nouns.iter().any(|noun| noun.stem == name.stem)
        });
        let before = self.words[..at].iter().rfind(|before| !before.is(Role::Pronoun));
        let follows_the_verb = before.is_some_and(|before| {
            before.is_verb() && self.words.opening_of(at).span == before.span
        }) && !self.does(GIVING)
            && !self.does(REPLACING);
        let follows_its_kind = self.does(ENDING)
            && param.is("identifier")
            && before.is_some_and(|before| nouns.iter().any(|noun| noun.stem == before.stem));
        let is_own = self.profile.own.has(word)
            || self.knows_from_cases(word)
            || word.is_kind("naming") && !(follows_the_verb && word.is(Role::With));
        // "The files in /srv" are not the one file that `show_file` takes.
        let is_plural_of = |before: &Word| {
            before.is_inflected
                && nouns.iter().any(|noun| noun.stem == before.stem && !noun.is_inflected)
        };
        let holds_several = word.is_kind("inside") && before.is_some_and(is_plural_of);
        let is_turned = self.changes()
            && !is_own
            && (follows_the_verb || follows_its_kind || word.is_kind("vague"));
        is_the_thing && !word.is_han && (holds_several || is_turned)
    }

    /// The same where the thing is no value: "charge for the tractor" does not charge it.
    fn parts_verb_and_object(&self, at: usize) -> bool {
        let (word, nouns) = (&self.words[at], &self.profile.effect.nouns);
        let is_the_thing = |noun: &Word| nouns.iter().any(|own| own.stem == noun.stem);
        self.changes()
            && !word.is(Role::To)
            && !(self.does(GIVING) || self.profile.own.has(word) || self.knows_from_cases(word))
            && self
                .words
                .before(at)
                .is_some_and(|verb| verb.is_verb() && self.words.is_opening(at - 1))
            && self.words.after(at).is_some_and(|next| next.is_kind("definite"))
            && self.words.get(at + 2).is_some_and(is_the_thing)
    }

    fn suits(&self, word: &Word, value: &Traced, slot: &Slot, param: &Param) -> bool {
        let is_plain = word.is(Role::Link) && !(word.is_han && word.is(Role::To));
        let is_length = value.value.is_number() && param.described.means("params", "length");
        let numbers = self
            .call
            .values
            .iter()
            .filter(|one| one.value.is_number() && one.span.is_some())
            .count();
        let is_step = value.value.is_number() && self.is_a_step();
        let is_next = value.span.as_ref().is_some_and(|span| span.start == word.span.end + 1);
        match slot.side().filter(|_| self.has_both_sides()) {
            Some(side) if !is_plain && word.is_any(&[Role::From, Role::To]) => {
                word.is(role_of(side))
            }
            _ if word.is_any(&BOUNDS) && !word.is(Role::Link) => {
                word.text == "up to" && self.does(REPLACING)
            }
            _ if !self.changes() => true,
            // A tool that pays "from the account to a contact" takes nothing from the contact.
            _ if word.is(Role::From) && !word.is(Role::With) && param.receives => false,
            _ if (word.means("things", "nearby") && !self.knows_from_cases(word))
                || (word.is_kind("vague") && value.value.is_number()) =>
            {
                false
            }
            _ if param.is("recipient") && self.is_text(value) && !word.is_han => {
                (word.is(Role::To) && !is_plain)
                    || self.profile.own.has(word)
                    || self.knows_from_cases(word)
            }
            // What is "in" a file is not the file.
            _ if word.is_kind("inside") && self.does(ENDING) && slot.is_required => {
                param.name_words.iter().any(|own| !own.is_kind("generic") && own.is_content())
            }
            // "At 40" and "for 40" are prices, unless they seat a party.
            _ if param.is("count")
                && !self.does(REPLACING)
                && !word.is_han
                && !self.is_a_step()
                && is_next =>
            {
                param.is("party")
                    || self.knows_from_cases(word)
                    || word.is(Role::With)
                    || self.profile.own.has(word) && word.is(Role::To)
                    || word.is_kind("naming")
            }
            _ if word.is(Role::By) => {
                (!value.value.is_number() && (!param.is("identity") || self.knows_from_cases(word)))
                    || is_step
                    || self.profile.own.has(word)
                    || param.described.has(word)
                    || self.does(&["rotate"])
                    || (self.does(&["move", "resize", "zoom", "reschedule"])
                        && !self.profile.own.has_stem("to"))
            }
            _ if word.is(Role::To) && !is_plain => !is_step || numbers > 1,
            _ if word.is(Role::From) && !word.is(Role::With) => {
                slot.side() == Some(Side::From)
                    || param.is("start")
                    || self.profile.own.has(word)
                    || (self.stated.len() > 1 && !param.is("recipient") && !self.does(GIVING))
                    || self.knows_from_cases(word)
            }
            // "In ten minutes" and "at ten" say when, and not for how long.
            _ if is_length && word.text == "in" => self.takes_a_delay(param),
            _ => !(is_length && word.text == "at"),
        }
    }

    /// The rule that a link breaks, given that it does not agree. One that may be something else breaks none yet.
    pub fn link_fault(&self, at: usize) -> Option<Rule> {
        let word = &self.words[at];
        let target = self.linked(at).and_then(|first| self.value_at(first));
        let is_amount = target.is_some_and(|value| value.value.is_number());
        if word.is_any(&BOUNDS) && self.bounded(at).is_some() {
            Some(Rule::Link)
        } else if !word.is_link()
            || word.is_content()
            || self.knows_from_cases(word) && target.is_none()
        {
            None
        } else if is_amount
            && word.is_any(&[Role::By, Role::To])
            && !word.is(Role::Link)
            && !self.has_both_sides()
        {
            Some(Rule::StepOrLevel)
        } else {
            Some(if is_amount && word.is(Role::Link) { Rule::Deferral } else { Rule::Link })
        }
    }

    /// What the links leave unsaid: which of two values is the source, or that a value is a bound.
    pub fn unlinked(&self) -> Option<Fault> {
        if self.proposal.spelled_out {
            return None;
        }
        let places = || 0..self.words.len();
        let side_at = |at| self.value_at(at).and_then(|value| self.slot(value)?.0.side());
        let [from, to] =
            [Side::From, Side::To].map(|side| places().rfind(|at| side_at(*at) == Some(side)));
        if let (Some(from), Some(to), None) = (from, to, self.proposal.learnt) {
            let shows_side = |at| {
                let first = self.linked(at).or(Some(at));
                first.and_then(side_at).is_some_and(|side| self.words[at].is(role_of(side)))
            };
            let is_in_order = from < to && (from..to).all(|at| self.words[at].is_value);
            if !is_in_order && !places().any(shows_side) {
                return Some((Rule::TwoReadings, None));
            }
        }
        // Whoever is named before the verb, with no link, is the one who acts.
        let is_the_subject = |at: usize| {
            let param = self.value_at(at).and_then(|value| self.slot(value));
            param.is_some_and(|(_, param)| param.is("recipient"))
                && (self.words.is_opening(at) && self.words[at..].iter().any(Word::is_verb)
                    || self.words.get(at + 1).is_some_and(|next| {
                        next.is_verb()
                            && !next.is_han
                            && !next.is_kind("noun")
                            && !self.is_learnt_inside(at + 1)
                    }))
        };
        (self.changes() && (places().any(is_the_subject) || self.has_a_bare_bound()))
            .then_some((Rule::Link, None))
    }
}

fn role_of(side: Side) -> Role {
    if side == Side::From { Role::From } else { Role::To }
}
