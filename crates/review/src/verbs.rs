//! Whether a sentence asks for what its call does, and for the thing that the call does it to.

use errand_mentions::{Takes, Traced};

use crate::account::{Account, Fault};
use crate::effect::{Agreement, READ, STEPS, agreement, opposite};
use crate::learnt::{NO_VERB, key, verb_key};
use crate::tools::value_actions;
use crate::verdict::Rule;
use crate::vocabulary::Vocabulary;
use crate::words::{Role, Word};

/// People ask for these with no verb: "a timer for five minutes", "bedroom brightness 40".
pub const MAKING: &[&str] = &["set", "start", "add", "create", "book", "schedule", "remind"];

impl Account<'_> {
    /// The tool's actions, but where a param chooses among them, only the one that its value names.
    pub fn actions_of_call(&self) -> Vec<String> {
        let mut actions = self.profile.effect.actions.clone();
        for value in self.call.values.iter().filter(|_| self.changes()) {
            let Some((slot, param)) = self.slot(value) else { continue };
            let is_two_way = |action: &&String| {
                opposite(action).is_some_and(|other| actions.iter().any(|own| own == other))
            };
            let named = param.name_words.iter().flat_map(Word::actions).next();
            let (chosen, is_forward) = match (value.value.as_bool(), value.value.as_f64()) {
                (Some(flag), _)
                    if param.name.means("params", "switch")
                        && named.is_none_or(|named| named == "on") =>
                {
                    (actions.iter().find(is_two_way).map_or("on", String::as_str), flag)
                }
                (Some(flag), _) if let Some(named) = named => (named, flag),
                (_, Some(step)) if slot.is_signed() && (slot.is_step() || self.is_a_step()) => {
                    ("raise", step >= 0.0)
                }
                _ => {
                    actions.retain(|action| !param.choice_actions.contains(action));
                    actions.extend(
                        value_actions(&value.value)
                            .into_iter()
                            .filter(|_| !param.choice_actions.is_empty()),
                    );
                    if value.value == "up" || value.value == "down" {
                        actions.retain(|action| {
                            action != if value.value == "up" { "lower" } else { "raise" }
                        });
                    }
                    continue;
                }
            };
            let (forward, back) = (Some(chosen.to_owned()), opposite(chosen).map(str::to_owned));
            let (done, undone) = if is_forward { (forward, back) } else { (back, forward) };
            actions.retain(|action| Some(action) != undone.as_ref());
            // A flag such as `create` that is off only leaves something undone.
            actions.extend(done.filter(|done| {
                is_forward || !["delete", "remove", "cancel"].contains(&done.as_str())
            }));
        }
        actions
    }

    pub fn does(&self, actions: &[&str]) -> bool {
        self.actions.iter().any(|own| actions.contains(&own.as_str()))
    }

    /// The tool takes an amount of change, and not a level.
    pub fn is_a_step(&self) -> bool {
        let does = |actions: &[&str]| {
            self.profile.effect.actions.iter().any(|own| actions.contains(&own.as_str()))
        };
        let is_step = |value: &Traced| self.slot(value).is_some_and(|(slot, _)| slot.is_step());
        let takes_a_level = self.filled().any(|param| param.name.means("params", "level"));
        (does(STEPS) && !does(&["set"]) && !takes_a_level) || self.call.values.iter().any(is_step)
    }

    /// Whether a word stands where an order has its verb.
    fn is_in_verb_position(&self, at: usize) -> bool {
        let word = &self.words[at];
        let follows_value = self.words.before(at).is_some_and(|before| before.is_value);
        let is_sure = !word.means("kinds", "noun");
        self.words.is_opening(at)
            || (is_sure && (follows_value || word.is_han || word.means("kinds", "particle")))
    }

    /// Whether a word has the form of an order: "close", "would you mind closing", "I want it closed".
    fn has_order_form(&self, at: usize) -> bool {
        let (word, before) = (&self.words[at], &self.words[..at]);
        let is_minded = word.text.contains("ing")
            && before.last().is_some_and(|polite| polite.text.ends_with("mind"));
        let wishes = |opening: &Word| {
            opening.is(Role::Wish)
                || (opening.means("kinds", "carrier")
                    && !opening.is_inflected
                    && !opening.is_any(&[Role::Auxiliary, Role::Past]))
        };
        // In "the blinds open", the verb has a subject.
        let has_subject = self.words.opening_of(at).means("kinds", "definite")
            && !word.is_value
            && !word.means("kinds", "particle")
            && !self.words.has(Role::Polite)
            && !self.words.has(Role::Wish);
        let is_wished = word.is_past()
            && !self.words.is_opening(at)
            && before.iter().any(wishes)
            && self.words.after(at).is_none();
        let is_named_so = word.is_inflected && self.profile.effect.actions.contains(&word.text);
        (!word.is_inflected && !word.is(Role::Past) && !has_subject)
            || is_minded
            || is_wished
            || is_named_so
    }

    /// Whether a word asks for the call's own action.
    fn asks_for_it(&self, at: usize) -> bool {
        let word = &self.words[at];
        // "A refund" asks for one only after "make" or "I want".
        let is_asked = |word: &Word| {
            word.is(Role::Wish)
                || (word.means("kinds", "carrier") && !word.means("actions", "update"))
                || word.means("loose", "create")
        };
        let is_noun = !word.is_han
            && self
                .words
                .before(at)
                .is_some_and(|before| before.is(Role::Determiner) && !before.is(Role::Pronoun))
            && !word.means("loose", "create")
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

    /// Whether a verb that is as often a noun stands as one: "from the archive", "the car's charge".
    fn is_only_named(&self, at: usize) -> bool {
        let word = &self.words[at];
        let Some(before) =
            self.words.before(at).filter(|_| !word.is_han && word.means("kinds", "noun"))
        else {
            return false;
        };
        let follows_a_link = before.is(Role::Determiner)
            && self.words.before(at - 1).is_some_and(|link| link.is_any(&[Role::From, Role::Link]));
        follows_a_link || (self.words.is_contraction(at - 1) && before.is_content())
    }

    /// "Water the lawn", for a tool that starts the watering.
    fn names_what_is_made(&self, word: &Word) -> bool {
        let effect = &self.profile.effect;
        word.is_verb()
            && self.does(&["start", "run", "create", "submit", "send", "add", "set", "schedule"])
            && Vocabulary::of(effect.nouns.iter().chain(&effect.objects)).has(word)
            && !(word.means("kinds", "noun")
                && self
                    .words
                    .iter()
                    .any(|other| other.is_verb() && other.span.start < word.span.start))
    }

    /// "Lower the blind to 30" sets a level, and "lower the blind 30" does not say.
    fn goes_to_a_level(&self, word: &Word) -> bool {
        let moves = agreement(word, STEPS) <= Agreement::Loose
            || word.means("kinds", "carrier")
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
        word.means("kinds", "carrier")
            && !word.is_inflected
            && !(word.is(Role::Auxiliary) && self.is_inverted(at))
            && others()
    }

    fn is_inverted(&self, at: usize) -> bool {
        self.words.after(at).is_some_and(|next| next.is_any(&[Role::Subject, Role::Negation]))
    }

    /// By itself, or as the value of a param that chooses the action.
    fn says_the_action(&self, at: usize) -> bool {
        match self.value_at(at) {
            Some(value) => {
                let chooses =
                    self.slot(value).is_some_and(|(_, param)| !param.choice_actions.is_empty());
                let is_action = agreement(&self.words[at], &self.actions) <= Agreement::Loose;
                let is_marked = self.words[..at]
                    .iter()
                    .any(|verb| verb.means("kinds", "carrier") && !verb.is_inflected);
                let is_other_word = value.value.is_string() && !self.words[at].is_past();
                (chooses
                    || is_action && !is_other_word
                    || value.value == "up"
                    || value.value == "down")
                    && (self.has_order_form(at) || is_marked || !self.words[at].text.is_ascii())
            }
            None => !self.words[at].is_value && self.asks_for_it(at),
        }
    }

    /// For a word that names an action, whether the call does that. `None` leaves it to be read as a noun.
    pub fn verb_fault(&self, at: usize) -> Option<Option<Rule>> {
        let word = &self.words[at];
        let own = agreement(word, &self.actions);
        // The "know" of "let Ana know" is a word of the tool's cases, and no second order.
        let is_learnt_inside = own == Agreement::Different
            && !self.words.is_opening(at)
            && self.has_learnt(&key(word));
        if is_learnt_inside && !word.actions().any(|action| STEPS.contains(&action)) {
            return Some(None);
        } else if !self.changes() {
            return self.reading_verb_fault(at);
        }
        let is_step = word.actions().any(|action| STEPS.contains(&action));
        let has_number = self.stated.iter().any(|(_, value)| value.value.is_number());
        if is_step && has_number && self.does(&["set"]) && !self.is_a_step() && !self.has_a_level()
        {
            Some(Some(Rule::StepOrLevel))
        } else if self.asks_for_it(at) || self.is_carrier(at) {
            Some(None)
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
        word.means("kinds", "noun") && Vocabulary::of(&self.profile.effect.nouns).has(word)
    }

    /// A tool that only reads does not follow an order to do something else.
    fn reading_verb_fault(&self, at: usize) -> Option<Option<Rule>> {
        let word = &self.words[at];
        let is_reading = |word: &Word| !word.is_value && word.means("actions", READ);
        let asks = self.is_question
            || self.words.iter().any(|other| is_reading(other) || other.means("kinds", "report"));
        let is_order = self.words.is_opening(at)
            && self.words.after(at).is_some_and(|next| !next.is_content() || next.is_value);
        if agreement(word, &self.actions) <= Agreement::Loose || self.has_seen(&verb_key(word)) {
            Some(None)
        } else if word.is_verb()
            && self.is_in_verb_position(at)
            && (!asks || is_order && !self.is_question)
        {
            let is_topic = self.profile.name.has(word) && word.means("kinds", "noun") && !is_order;
            (!is_topic).then_some(Some(Rule::OtherVerb))
        } else {
            None
        }
    }

    /// What these words, which are all explained, still fail to say: the action, or what it is done to.
    pub fn unasked(&self, places: &[usize]) -> Option<Fault> {
        if self.proposal.spelled_out {
            return None;
        } else if !self.changes() {
            // "Open the blind" is no question about what is `open`.
            let is_order = |at: &&usize| {
                let word = &self.words[**at];
                let is_choice = self.value_at(**at).is_some_and(|value| self.is_choice(value));
                let has_object = self
                    .words
                    .after(**at)
                    .is_some_and(|next| next.is(Role::Determiner) || next.is_han);
                is_choice
                    && has_object
                    && self.words.is_opening(**at)
                    && word.actions().next().is_some()
            };
            let asks = |word: &Word| {
                word.is_any(&[Role::Wish, Role::Polite])
                    || (word.is_verb() && word.means("actions", READ))
            };
            let is_a_report = places.iter().any(|at| {
                self.words[*at].is(Role::Subject)
                    && !self.words[*at].is_han
                    && self.words.is_opening(*at)
            });
            if is_a_report
                && !self.is_question
                && !self.words.iter().any(asks)
                && self.proposal.learnt.is_none()
            {
                return Some((Rule::NoVerb, None));
            }
            return places
                .iter()
                .find(is_order)
                .filter(|_| !self.is_question)
                .map(|at| (Rule::OtherVerb, Some(*at)));
        }
        let outside = || {
            places
                .iter()
                .copied()
                .filter(|at| !self.words[*at].is_value && self.value_at(*at).is_none())
        };
        let past_value = places.iter().find(|at| {
            self.value_at(**at).is_some()
                && self.words[**at].is_past()
                && self.words.is_opening(**at)
        });
        if let Some(at) = past_value.filter(|at| self.words[**at].actions().next().is_some()) {
            return Some((Rule::Tense, Some(*at)));
        }
        if !self.is_asked_for(places) {
            return Some((Rule::NoVerb, None));
        }
        if self.does(&["set"]) {
            return None;
        }
        let effect = &self.profile.effect;
        let (named, objects) = (Vocabulary::of(&effect.nouns), Vocabulary::of(&effect.objects));
        let is_said = |nouns: &Vocabulary| {
            places.iter().any(|at| nouns.has(&self.words[*at]) && !self.asks_for_it(*at))
        };
        let is_noun = |at: &usize| {
            let word = &self.words[*at];
            let is_other = word.is_any(&[Role::All, Role::Link, Role::Introducer])
                || word.means("kinds", "generic")
                || word.means("kinds", "likewise")
                || word.means("kinds", "further")
                || word.keys("units").next().is_some()
                || self.is_corrected(*at)
                || self.is_spared(*at);
            word.is_content() && !self.asks_for_it(*at) && !self.is_carrier(*at) && !is_other
        };
        let is_in_example = |word: &Word| {
            self.profile
                .examples
                .iter()
                .any(|one| one.words.iter().any(|own| own.stem == word.stem))
        };
        let has_main_verb =
            places.iter().any(|at| agreement(&self.words[*at], &self.actions) <= Agreement::Loose);
        // "Delete the user" is not for a tool that "deletes the cache of a user".
        let is_stray = |at: &usize| {
            let word = &self.words[*at];
            let is_param = self.filled().any(|param| param.described.has(word));
            let follows_its_object = self.words[..*at].iter().any(|word| word.is_value)
                && !word.is_han
                || word.is_han && self.has_text();
            let has_object = is_said(&named)
                || (has_main_verb && (is_said(&objects) || is_param || follows_its_object));
            !is_in_example(word)
                && !self.has_learnt(&key(word))
                && (!has_object || self.mislabels(*at))
        };
        outside().filter(is_noun).find(is_stray).map(|at| (Rule::OtherObject, Some(at)))
    }

    fn has_text(&self) -> bool {
        self.stated.iter().any(|(_, value)| value.value.is_string() && !self.is_choice(value))
    }

    /// Whether these words may stay unexplained: the tool only reads, the sentence speaks of what it reads, and none
    /// of them is the verb or qualifies what follows, as in "the minimum balance". A fixed command line answers one
    /// exact question, so there any other word asks for another.
    pub fn may_overlook(&self, mut places: impl Iterator<Item = usize>) -> bool {
        let effect = &self.profile.effect;
        let nouns = Vocabulary::of(effect.nouns.iter().chain(&effect.objects));
        let is_named = self.words.iter().any(|word| word.is_content() && nouns.has(word));
        let matters = |at: usize| {
            let Some(next) = self.words.after(at).filter(|_| !self.words[at].is_han) else {
                return false;
            };
            let is_the_verb =
                self.words.is_opening(at) && next.is(Role::Determiner) && !self.is_question;
            let is_exact = self.value_at(at + 1).is_some_and(|value| {
                self.is_choice(value)
                    || self.slot(value).is_some_and(|(slot, _)| slot.side().is_some())
            });
            is_the_verb
                || is_exact
                || self.words.is_contraction(at)
                || self.profile.name.has(next) && next.is_content() && !next.is_verb()
        };
        let is_plain = is_named && self.call.form.tool().run.is_empty() && !places.any(matters);
        !self.changes() && (self.proposal.learnt.is_some() || is_plain)
    }

    /// "Process 4242" says that 4242 is no port, for a tool that is named after its `port`.
    fn mislabels(&self, at: usize) -> bool {
        let value = self.value_at(at + 1).filter(|value| !self.is_choice(value));
        let Some((_, param)) = value.and_then(|value| self.slot(value)) else { return false };
        let word = &self.words[at];
        let is_named_after_it = self.profile.effect.nouns.iter().any(|noun| param.name.has(noun));
        is_named_after_it && !param.described.has(word) && !self.profile.name.has(word)
    }

    pub fn is_repeated(&self) -> bool {
        self.proposal.earlier == Some(&self.call.form.tool().name)
    }

    /// Whether the sentence says that it asks for the last turn's tool again: "same for the hall".
    pub fn continues(&self) -> bool {
        self.is_repeated() && self.words.iter().any(|word| word.means("kinds", "likewise"))
    }

    pub fn is_asked_for(&self, places: &[usize]) -> bool {
        let words = || places.iter().map(|at| &self.words[*at]);
        let has = |own: &Word| words().any(|word| word.stem == own.stem);
        let is_like_example =
            |example: &crate::tools::Example| {
                let is_its_verb = |first: &Word| {
                    first.keys("things").next().is_none() && !self.profile.name.has(first)
                };
                let mut own = example.words.iter();
                example.words.first().is_some_and(|first| {
                    has(first) && is_its_verb(first) && example.words.len() > 2
                }) || (!example.words.is_empty() && own.all(has))
            };
        let is_setting = |value: &Traced| match self.slot(value) {
            Some(_) if self.is_choice(value) => self.does(&["set"]),
            Some((slot, _)) => {
                !slot.takes.contains(&Takes::Text)
                    || slot.is_prose()
                    || slot.is_occasion()
                    || !self.has_text()
            }
            None => false,
        };
        // "My 7 am alarm" only names one.
        let is_named = words().find(|word| !word.is_filler()).is_some_and(|first| {
            first.means("kinds", "definite") || first.is(Role::Link) && !first.is_han
        }) && !words().any(|word| word.is(Role::To));
        let has_value = self.stated.iter().any(|(_, value)| {
            is_setting(value) || words().any(|word| word.is(Role::Polite)) && !self.is_choice(value)
        }) && !is_named;
        let has_noun =
            words().any(|word| !word.is_value && word.is_content()) || self.stated.len() > 1;
        let is_wished = words().any(|word| word.is(Role::Wish)) && !self.does(&["set", "start"]);
        places.iter().any(|at| self.says_the_action(*at))
            || (self.does(&["buy", "request"]) && is_wished)
            || (self.does(MAKING) && has_noun && (has_value || is_wished))
            || (self.continues() && !self.words.has_verb() && !self.stated.is_empty())
            || (self.actions.is_empty()
                && places.iter().any(|at| {
                    self.words.is_opening(*at)
                        && !self.words[*at].is_value
                        && self.profile.name.has(&self.words[*at])
                }))
            || places.iter().any(|at| {
                self.words.is_opening(*at)
                    && self.words[*at].is_content()
                    && !self.words[*at].is_value
                    && self.words[*at]
                        .keys("things")
                        .chain(self.words[*at].actions())
                        .next()
                        .is_none()
                    && self.has_learnt(&key(&self.words[*at]))
            })
            || self.has_learnt(NO_VERB)
            || self.profile.examples.iter().any(is_like_example)
    }
}
