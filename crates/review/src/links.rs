//! The small words that lead to a value, and whether they agree with the param that took it.

use errand_mentions::{Fit, Side, Slot, Takes, Traced, is_same, overlap};

use crate::account::{Account, Fault};
use crate::effect::{ENDING, REPLACING};
use crate::learnt::key;
use crate::tools::Param;
use crate::verdict::Rule;
use crate::words::{Role, Word};

const LINKS: [Role; 5] = [Role::Link, Role::To, Role::From, Role::By, Role::With];
const BOUNDS: [Role; 4] = [Role::Least, Role::Most, Role::Older, Role::Newer];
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

    /// The value that a bound is for. It may follow its value: "30 or less", 30以下.
    fn bounded(&self, at: usize) -> Option<&'a Traced> {
        let word = &self.words[at];
        let before = self.value_at(at.wrapping_sub(1)).filter(|value| !self.is_text(value));
        let may_follow =
            word.is_han || word.text.starts_with("or ") || self.words.after(at).is_none();
        before.filter(|_| may_follow).or_else(|| self.value_at(self.linked(at)?))
    }

    fn is_text(&self, value: &Traced) -> bool {
        self.slot(value)
            .is_none_or(|(slot, _)| slot.takes.contains(&Takes::Text) && !slot.is_occasion())
    }

    fn bound_agrees(&self, word: &Word, value: &Traced) -> bool {
        let Some((_, param)) = self.slot(value) else { return false };
        let is_named = |key| param.bounds.is_empty() && param.name.means("params", key);
        let is_delay = word.text == "after" && self.takes_a_delay(param);
        // An age is a length of time, and a time is older when it is less.
        let as_age = if value.value.is_number() {
            [Role::Least, Role::Most]
        } else {
            [Role::Most, Role::Least]
        };
        param.bounds.iter().any(|bound| word.is(*bound))
            || (word.is(Role::Older) && param.bounds.contains(&as_age[0]))
            || (word.is(Role::Newer) && param.bounds.contains(&as_age[1]))
            || (word.is(as_age[0])
                && param.bounds.contains(&Role::Older)
                && !word.is(Role::Condition))
            || (word.is(Role::Least) && (is_named("start") || is_delay))
            || (word.is(Role::Most) && is_named("end"))
            || (word.is(Role::Newer) && param.bounds.is_empty() && !self.changes())
    }

    fn takes_a_delay(&self, param: &Param) -> bool {
        param.name.means("params", "delay") || self.profile.name.means("params", "delay")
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
                if word.means("kinds", "inside") && slot.is_path() && !self.changes() =>
            {
                true
            }
            _ if !word.is_any(&LINKS) => false,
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
                !word.is_any(&BOUNDS) && (leads_on || word.is_han || !self.changes())
            }
        }
    }

    /// Whether a link stands between a verb and the very thing that the tool acts on: "stop at web-03" does not stop it,
    /// and "the ticket about 12" is not ticket 12.
    fn turns_aside(&self, at: usize, param: &Param) -> bool {
        let (word, nouns) = (&self.words[at], &self.profile.effect.nouns);
        let is_the_thing = param.name_words.last().is_some_and(|name| {
            name.means("params", "identity") || nouns.iter().any(|noun| noun.stem == name.stem)
        });
        let before = self.words[..at].iter().rfind(|before| !before.is(Role::Pronoun));
        let follows_the_verb = before.is_some_and(|before| {
            before.is_verb() && self.words.opening_of(at).span == before.span
        }) && !self.does(GIVING)
            && !self.does(REPLACING);
        let follows_its_kind = self.does(ENDING)
            && param.name.means("params", "identifier")
            && before.is_some_and(|before| nouns.iter().any(|noun| noun.stem == before.stem));
        let is_own = self.profile.own.has(word)
            || self.has_learnt(&key(word))
            || word.means("kinds", "naming") && !(follows_the_verb && word.is(Role::With));
        self.changes()
            && is_the_thing
            && !word.is_han
            && !is_own
            && (follows_the_verb || follows_its_kind)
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
            _ if (word.means("things", "nearby") && !self.has_learnt(&key(word)))
                || (word.means("kinds", "vague") && value.value.is_number()) =>
            {
                false
            }
            _ if param.name.means("params", "recipient") && self.is_text(value) && !word.is_han => {
                (word.is(Role::To) && !is_plain)
                    || self.profile.own.has(word)
                    || self.has_learnt(&key(word))
            }
            // What is "in" a file is not the file.
            _ if word.means("kinds", "inside") && self.does(ENDING) && slot.is_required => param
                .name_words
                .iter()
                .any(|own| !own.means("kinds", "generic") && own.is_content()),
            // "At 40" and "for 40" are prices, unless they seat a party.
            _ if param.name.means("params", "count")
                && !self.does(REPLACING)
                && !word.is_han
                && !self.is_a_step()
                && is_next =>
            {
                param.name.means("params", "party")
                    || self.has_learnt(&key(word))
                    || word.is(Role::With)
                    || self.profile.own.has(word) && word.is(Role::To)
                    || word.means("kinds", "naming")
            }
            _ if word.is(Role::By) => {
                (!value.value.is_number() && !param.name.means("params", "identity"))
                    || is_step
                    || self.profile.own.has(word)
                    || param.described.has(word)
                    || self.does(&["rotate", "move", "resize", "zoom", "reschedule"])
            }
            _ if word.is(Role::To) && !is_plain => !is_step || numbers > 1,
            _ if word.is(Role::From) && !word.is(Role::With) => {
                slot.side() == Some(Side::From)
                    || param.name.means("params", "start")
                    || self.profile.own.has(word)
                    || (self.stated.len() > 1
                        && !param.name.means("params", "recipient")
                        && !self.does(GIVING))
                    || self.has_learnt(&key(word))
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
        } else if !word.is_any(&LINKS)
            || word.is_content()
            || self.has_learnt(&key(word)) && target.is_none()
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
            param.is_some_and(|(_, param)| param.name.means("params", "recipient"))
                && (self.words.is_opening(at) && self.words[at..].iter().any(Word::is_verb)
                    || self.words.get(at + 1).is_some_and(|next| {
                        next.is_verb() && !next.is_han && !next.means("kinds", "noun")
                    }))
        };
        if self.changes() && places().any(is_the_subject) {
            return Some((Rule::Link, None));
        }
        let is_bare_bound = |value: &Traced| {
            let Some((_, param)) = self.slot(value).filter(|_| value.span.is_some()) else {
                return false;
            };
            let keys = ["least", "most", "older", "newer"];
            let is_bound = |key: &&'static str| {
                param.name.means("params", key) && !self.profile.name.means("params", key)
            };
            let says = |at: usize| {
                self.words[at].is_any(&BOUNDS) && self.bound_agrees(&self.words[at], value)
            };
            let is_range = self.filled().filter(|param| !param.bounds.is_empty()).count() > 1;
            keys.iter().any(is_bound) && !is_range && !places().any(says)
        };
        (self.changes()
            && self.proposal.learnt.is_none()
            && self.call.values.iter().any(is_bare_bound))
        .then_some((Rule::Link, None))
    }

    /// Whether a word leads to a value that replaces an earlier one: "40, sorry, I mean 14".
    pub fn corrects(&self, at: usize) -> bool {
        self.words[at].is(Role::Correction) && self.replaced_before(at).next().is_some()
    }

    /// Whether a word is part of a value that a correction replaces, or a noun that goes with it.
    pub fn is_corrected(&self, at: usize) -> bool {
        let mut markers =
            (at + 1..self.words.len()).filter(|marker| self.words[*marker].is(Role::Correction));
        markers.next().is_some_and(|marker| {
            self.replaced_before(marker).any(|span| overlap(span, &self.words[at].span))
        })
    }

    /// The spans before a marker that state another value for the param whose value follows it.
    fn replaced_before(&self, marker: usize) -> impl Iterator<Item = &'a errand_language::Span> {
        let is_between = |at: &usize| {
            let word = &self.words[*at];
            self.value_at(*at).is_none()
                && (word.is_filler()
                    || word.is_any(&[Role::Correction, Role::Determiner, Role::Link, Role::To]))
        };
        let next = (marker..self.words.len()).find(|at| !is_between(at));
        let value =
            next.and_then(|at| self.value_at(at)).filter(|_| self.proposal.calls.len() == 1);
        let end = self.words[marker].span.start;
        let offers = self
            .call
            .offers
            .iter()
            .filter(move |offer| offer.span.end <= end && !self.call.takes(&offer.span));
        offers
            .filter(move |offer| value.is_some_and(|value| value.slot == Some(offer.slot)))
            .map(|offer| &offer.span)
    }

    /// Whether the calls heed an exception whose object starts at this word: a flag that is off, a param for what to
    /// leave out, or a call for each of the other choices.
    pub fn is_spared(&self, at: usize) -> bool {
        let is_between =
            |word: &Word| !word.is_value && word.is_any(&[Role::Determiner, Role::Link]);
        let Some(first) = (at..self.words.len()).find(|at| !is_between(&self.words[*at])) else {
            return false;
        };
        if let Some(value) = self.value_at(first) {
            return value.value == false
                || self.slot(value).is_some_and(|(slot, _)| slot.is_exclusion());
        }
        let is_excepted = self.words[..first].iter().rev().find(|word| !is_between(word));
        let mut offers = self.call.offers.iter().filter(|offer| offer.fit == Fit::Meant);
        let excepted = offers.find(|offer| overlap(&offer.span, &self.words[first].span));
        excepted
            .filter(|_| {
                is_excepted.is_some_and(|word| word.is(Role::Exception))
                    && self.words.has(Role::All)
            })
            .is_some_and(|offer| {
                let values = || self.proposal.calls.iter().flat_map(|call| &call.values);
                let choices = self.call.form.slots()[offer.slot].choices();
                let is_settled = |choice| {
                    is_same(choice, &offer.value) != values().any(|one| is_same(choice, &one.value))
                };
                !choices.is_empty() && choices.iter().all(is_settled)
            })
    }
}

fn role_of(side: Side) -> Role {
    if side == Side::From { Role::From } else { Role::To }
}
