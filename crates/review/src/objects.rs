//! Whether a sentence speaks of the thing that its call acts on.

use errand_mentions::Kind;

use crate::account::Account;
use crate::effect::{Agreement, agreement};
use crate::tools::Param;
use crate::vocabulary::Vocabulary;
use crate::words::{Role, Word};

impl Account<'_> {
    /// A noun that the tool knows, but does not act on: "delete the user" is not for a tool that "deletes the cache of
    /// a user".
    pub fn other_object(&self, places: &[usize]) -> Option<usize> {
        let effect = &self.profile.effect;
        let is_said = |nouns: &[Word]| {
            let nouns = Vocabulary::of(nouns);
            places.iter().any(|at| nouns.has(&self.words[*at]) && !self.asks_for_it(*at))
        };
        let has_main_verb =
            places.iter().any(|at| agreement(&self.words[*at], &self.actions) <= Agreement::Loose);
        let is_stray = |at: &usize| {
            let word = &self.words[*at];
            let is_param = self.filled().any(|param| param.described.has(word));
            let follows_its_object = if word.is_han {
                self.has_text()
            } else {
                self.words[..*at].iter().any(|word| word.is_value)
            };
            let has_object = is_said(&effect.nouns)
                || (has_main_verb && (is_said(&effect.objects) || is_param || follows_its_object));
            !(has_object || self.profile.said.has(word))
                || self.mislabels(*at)
                || self.stands_for_the_object(*at)
        };
        let mut places = places.iter().copied().filter(|_| !self.does(&["set"]));
        places.find(|at| {
            (self.could_be_an_object(*at) && is_stray(at)) || self.belongs_to_the_object(*at)
        })
    }

    /// Whether a word is a noun outside the values, which no case has.
    fn could_be_an_object(&self, at: usize) -> bool {
        let word = &self.words[at];
        let is_grammar = word.is_any(&[Role::All, Role::Link, Role::Introducer])
            || ["generic", "likewise", "further"].iter().any(|kind| word.is_kind(kind))
            || word.keys("units").next().is_some();
        let is_in_a_value = word.is_value
            || self.value_at(at).is_some()
            || self.is_corrected(at)
            || self.is_spared(at);
        word.is_content()
            && !(is_grammar
                || is_in_a_value
                || self.knows_from_cases(word)
                || self.asks_for_it(at)
                || self.is_carrier(at))
    }

    pub fn has_text(&self) -> bool {
        self.stated.iter().any(|(_, value)| value.value.is_string() && !self.is_choice(value))
    }

    /// "The channel's name" is not the channel, unless it goes on to say what that is to be.
    fn belongs_to_the_object(&self, at: usize) -> bool {
        let effect = &self.profile.effect;
        let things = Vocabulary::of(effect.nouns.iter().chain(&effect.objects));
        self.words.before(at).is_some_and(|owner| !owner.is_value && things.has(owner))
            && self.words.is_contraction(at - 1)
            && self.words[at].is_content()
            && !(things.has(&self.words[at]) || self.knows_from_cases(&self.words[at]))
            && !self.words[at..].iter().any(|word| word.is_value)
    }

    /// In "close the project of ticket 31", the verb has another object, and the tool's only says which.
    fn stands_for_the_object(&self, at: usize) -> bool {
        let (word, effect) = (&self.words[at], &self.profile.effect);
        let nouns = Vocabulary::of(&effect.nouns);
        let is_described_apart = !effect.objects.iter().any(|object| nouns.has(object));
        let is_an_object = nouns.has(word)
            || (is_described_apart && Vocabulary::of(&effect.objects).has(word))
            || self.filled().any(|param| param.name.has(word))
            || self.profile.said.has(word);
        let is_of_another = |link: &Word| link.text == "of" || link.is_kind("inside");
        !is_an_object
            && !self.words[..at].iter().any(|before| before.is_value || nouns.has(before))
            && self.words.after(at).is_some_and(is_of_another)
            && self.words[at..].iter().any(|later| !later.is_value && nouns.has(later))
    }

    /// "Process 4242" says that 4242 is no port, for a tool that is named after its `port`.
    fn mislabels(&self, at: usize) -> bool {
        let value = self.value_at(at + 1).filter(|value| !self.is_choice(value));
        let Some((_, param)) = value.and_then(|value| self.slot(value)) else { return false };
        let word = &self.words[at];
        let effect = &self.profile.effect;
        let names = |nouns: &[Word]| nouns.iter().any(|noun| param.name.has(noun));
        let is_another_thing = names(&effect.nouns)
            || (names(&effect.objects) && !Vocabulary::of(&effect.objects).has(word));
        is_another_thing && !param.described.has(word) && !self.profile.name.has(word)
    }

    /// "12 tickets" is how many, and "table 4" is which. This word shows one, and the param takes the other.
    pub fn confuses_count_and_name(&self, at: usize) -> bool {
        let word = &self.words[at];
        // A param named `valve` takes one of the "3 valves".
        let is_one_of_them = |param: &Param| {
            matches!(&param.name_words[..], [name] if word.text == format!("{}s", name.text))
                && word.keys("units").next().is_none()
        };
        let param_of_number = |at: usize| {
            let value = self.value_at(at)?;
            let is_bare =
                self.mention(&self.words[at])?.kind == Kind::Number && value.value.is_number();
            let param = self.slot(value).map(|(_, param)| param);
            param.filter(|param| is_bare && (!param.name.has(word) || is_one_of_them(param)))
        };
        let counts = |param: &Param| param.is("count");
        let names = |param: &Param| {
            !counts(param)
                && (param.is("identifier")
                    || !param.bounds.is_empty()
                    || is_one_of_them(param)
                    || (param.is_a_unit() && !word.is_han))
        };
        let is_object = Vocabulary::of(&self.profile.effect.nouns).has(word);
        let is_counted = word.is_kind("counter") || (is_object && word.text.ends_with('s'));
        let is_label = word.is_content()
            && !word.is_han
            && !word.is_verb()
            && word.keys("measures").next().is_none();
        let is_in_a_phrase = self.words.before(at).is_some_and(|link| link.is(Role::Link))
            || self.words.get(at + 2).is_some_and(|next| {
                next.is_content() && !next.is_value && next.keys("units").next().is_none()
            });
        let takes_no_name = |param: &Param| match self.does(&["set"]) {
            true => is_in_a_phrase && !param.is("identity") && !param.described.has(word),
            false => is_object && counts(param),
        };
        self.changes()
            && !word.is_value
            && !self.proposal.spelled_out
            && (is_counted || !self.knows_from_cases(word))
            && ((is_counted && param_of_number(at.wrapping_sub(1)).is_some_and(names))
                || (is_label && param_of_number(at + 1).is_some_and(takes_no_name)))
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
        !self.changes() && (self.is_taught() || is_plain)
    }
}
