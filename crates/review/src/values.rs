//! Whether the sentence gives a call each of its values.

use errand_language::lexicon::descriptions::WITHHOLDING;
use errand_language::{Span, is_among};
use errand_mentions::{
    Aligned, Fit, Kind, Sentence, Slot, Support, Takes, Traced, contains, copies, is_same,
};

use crate::account::{Account, Fault};
use crate::effect::{Agreement, agreement};
use crate::tools::value_actions;
use crate::verdict::Rule;
use crate::vocabulary::Vocabulary;
use crate::words::{Role, Word, Words};

/// With more optional free texts than this, nothing in a catalogue shows which one some words are for.
pub const MOST_OPEN_TEXTS: usize = 2;

/// The words whose meaning is in each of a call's values. A value that is said twice is stated by both places.
pub fn stated<'a>(sentence: &Sentence, call: &'a Aligned) -> Vec<(Span, &'a Traced)> {
    let places = |value: &'a Traced| {
        let same = call
            .offers
            .iter()
            .filter(|offer| Some(offer.slot) == value.slot && is_same(&offer.value, &value.value));
        let again = same.filter(|offer| {
            !call.takes(&offer.span)
                && (offer.fit == Fit::Meant
                    || offer.fit == Fit::Possible && value.value.is_number())
        });
        let text =
            value.value.as_str().filter(|_| value.support == Support::Copied).unwrap_or_default();
        let copies = copies(sentence.text(), text).into_iter().filter(|span| !call.takes(span));
        let applied = value.applied.iter().chain(again.flat_map(|offer| &offer.applied));
        applied
            .cloned()
            .chain(copies)
            .filter(|span| !span.is_empty())
            .map(move |span| (span, value))
    };
    let mut stated: Vec<_> = call.values.iter().flat_map(places).collect();
    // Both ends of a range apply all of its words, and a word belongs first to the end that it states.
    stated.sort_by_key(|(span, _)| span.len());
    stated
}

impl<'a> Account<'a> {
    /// The words that give a value in other words: 厨房 for `kitchen`, "shut" for `off`, "pdf" for `*.pdf`.
    pub fn implied_values(&self) -> Vec<(Span, &'a Traced)> {
        let mut implied = Vec::new();
        for value in self.call.values.iter().filter(|value| value.span.is_none()) {
            let is_exact = self.is_path(value) || self.is_an_identifier(value);
            let Some(text) = value.value.as_str().filter(|_| !is_exact) else {
                continue;
            };
            let own = Words::of_name(text);
            let chooses =
                self.slot(value).is_some_and(|(_, param)| !param.choice_actions.is_empty());
            let actions = if chooses { value_actions(&value.value) } else { Vec::new() };
            let free = || self.words.iter().filter(|word| !word.is_value && word.is_content());
            let saying = |part: &Word| {
                let part = Vocabulary::of([part]);
                free().find(|word| part.has(word) || agreement(word, &actions) <= Agreement::Loose)
            };
            let sayings: Vec<Option<&Word>> =
                own.iter().filter(|word| word.is_content()).map(saying).collect();
            // What is only looked up may be made fuller than it was said: "Lyon, France".
            if sayings.iter().all(Option::is_some) || !self.changes() {
                implied
                    .extend(sayings.into_iter().flatten().map(|word| (word.span.clone(), value)));
            }
        }
        implied
    }

    fn has_fit(&self, fit: Fit) -> bool {
        self.call.values.iter().any(|value| value.support == Support::Offered(fit))
    }

    pub fn is_out_of_range(&self) -> bool {
        self.has_fit(Fit::OutOfRange)
    }

    pub fn value_faults(&self) -> impl Iterator<Item = Fault> {
        let rules = [
            (Rule::OutOfRange, self.is_out_of_range()),
            (
                Rule::TwoReadings,
                self.has_fit(Fit::Ambiguous)
                    || self.mixes_durations()
                    || self.has_a_stray_glob()
                    || self.uses_words_twice()
                    || self.has_many_places_for_a_text(),
            ),
            (
                Rule::UnstatedValue,
                self.call
                    .values
                    .iter()
                    .any(|value| self.is_made_up(value) || self.lacks_its_format(value)),
            ),
        ];
        rules
            .into_iter()
            .filter(|(_, is_broken)| *is_broken)
            .map(|(rule, _)| (rule, None))
            .chain(self.unlinked())
            .chain(
                (0..self.words.len())
                    .filter(|at| self.confuses_count_and_name(*at))
                    .map(|at| (Rule::OtherObject, Some(at))),
            )
    }

    /// Whether nothing that was said or shown gives this value.
    fn is_made_up(&self, value: &Traced) -> bool {
        let is_vouched = self.proposal.spelled_out || self.is_taught();
        let matters = self.changes() || (self.is_path(value) && value.value != ".");
        if value.support != Support::Composed || is_vouched || !matters {
            return false;
        }
        let is_stated = self.stated.iter().any(|(_, own)| std::ptr::eq(*own, value));
        let Some((slot, param)) = self.slot(value) else { return !is_stated };
        // "With tests" has a word of `skip_tests`, and asks for the opposite.
        let withholds = param.name_words.iter().any(|own| is_among(&own.text, WITHHOLDING));
        let is_named = |word: &Word| {
            !word.is_value
                && word.is_content()
                && param.described.has(word)
                && !self.profile.name.has(word)
                && (!withholds || !param.name.has(word) || is_among(&word.text, WITHHOLDING))
        };
        let is_implied = match value.value.as_bool() {
            Some(is_on) => {
                let switches = param.is("switch") || param.name_words.has_verb();
                !is_on || (switches && slot.is_required) || self.words.iter().any(is_named)
            }
            None => (value.value == 0 && !slot.is_required) || slot.choices().len() == 1,
        };
        // "All but the hall" gives each of the other rooms.
        let is_one_of_the_rest = slot.takes == [Takes::Choice] && self.words.has(Role::All) && {
            let values = || self.proposal.calls.iter().flat_map(|call| &call.values);
            let missing =
                slot.choices().iter().filter(|choice| !values().any(|one| one.value == **choice));
            missing.count() <= usize::from(self.words.has(Role::Exception))
        };
        !(is_stated
            || is_implied
            || is_one_of_the_rest
            || self.proposal.context.iter().any(|known| is_same(known, &value.value)))
    }

    /// "Berkeley" is only half of what a param wants "in the format 'City, State'".
    fn lacks_its_format(&self, value: &Traced) -> bool {
        let Some(((slot, param), text)) = self.slot(value).zip(value.value.as_str()) else {
            return false;
        };
        let is_as_said = value.span.clone().is_some_and(|span| self.sentence.text()[span] == *text);
        let wants_two_parts = slot.is_like_its_examples("One, Two") == Some(true)
            && slot.is_like_its_examples("One") == Some(false);
        is_as_said
            && wants_two_parts
            && !text.contains(',')
            && param.described.means("params", "format")
            && !self.is_taught()
            && !self.proposal.spelled_out
    }

    /// Any words suit any free text, so among many optional ones only cases can show which was meant.
    fn has_many_places_for_a_text(&self) -> bool {
        let is_open = |slot: &Slot| slot.takes == [Takes::Text] && !slot.is_required;
        let is_copied = |value: &Traced| {
            value.support == Support::Copied
                && self.slot(value).is_some_and(|(slot, _)| is_open(slot))
        };
        self.call.form.slots().iter().filter(|slot| is_open(slot)).count() > MOST_OPEN_TEXTS
            && self.call.values.iter().any(is_copied)
            && !self.is_taught()
            && !self.proposal.spelled_out
    }

    /// In "play The Office", the title is no room as well.
    fn uses_words_twice(&self) -> bool {
        let spans = |is_choice: bool| {
            let values =
                self.call.values.iter().filter(move |value| {
                    self.is_choice(value) == is_choice && value.value.is_string()
                });
            values.filter_map(|value| value.span.as_ref())
        };
        self.changes()
            && spans(true)
                .any(|choice| spans(false).any(|text| contains(text, choice) && text != choice))
            && !self.is_taught()
    }

    /// Whether a value names one file or folder, and is no pattern.
    fn is_path(&self, value: &Traced) -> bool {
        self.slot(value).is_some_and(|(slot, param)| {
            slot.is_path() && !param.described.means("params", "pattern")
        })
    }

    /// Whether a value says which thing is to be changed, and is none of an enum's.
    fn is_an_identifier(&self, value: &Traced) -> bool {
        self.changes()
            && !self.is_choice(value)
            && self.slot(value).is_some_and(|(_, param)| param.is("identifier"))
    }

    /// No shell stands between a command and its tool, so `*.log` would be taken for one name.
    fn has_a_stray_glob(&self) -> bool {
        let is_stray = |value: &Traced| {
            self.is_path(value) && value.value.as_str().is_some_and(|text| text.contains('*'))
        };
        self.changes() && self.call.values.iter().any(is_stray)
    }

    /// Params such as `hours` and `minutes` share one length of time, and all of it.
    fn mixes_durations(&self) -> bool {
        let durations = || self.sentence.mentions().iter().filter(|one| one.kind == Kind::Duration);
        let part = |value: &Traced| {
            let span = value.span.as_ref()?;
            Some((
                self.slot(value)?.0.duration_group()?,
                durations().position(|one| contains(&one.span, span))?,
            ))
        };
        let parts: Vec<_> = self.call.values.iter().filter_map(part).collect();
        self.changes()
            && parts
                .iter()
                .any(|one| parts.iter().any(|other| (one.0 == other.0) != (one.1 == other.1)))
    }
}
