//! A request as the templates see it. Each part is worked out when a phrase first needs it.

use std::cell::OnceCell;
use std::ops::Range;

use errand_command::{Request, Tool, schema};
use errand_language::lexicon::templates::{BEFORE_A_STEP, CLOSINGS, OPENINGS};
use errand_mentions::{Fit, Form, Offer, Sentence, Takes};
use serde_json::Value;

use crate::normalised::{Normalised, key};

/// No number, date or name of a choice is longer.
const MAX_TYPED_CHARACTERS: usize = 120;

pub(crate) struct Input<'a> {
    pub sentence: &'a Normalised<'a>,
    request: &'a Request,
    /// The sentence less its spaces and pauses.
    letters: String,
    clock: OnceCell<jiff::ZonedDateTime>,
    whole: OnceCell<Sentence>,
    starts: OnceCell<Vec<usize>>,
    ends: OnceCell<Vec<usize>>,
}

impl<'a> Input<'a> {
    pub fn new(sentence: &'a Normalised<'a>, request: &'a Request) -> Self {
        Self {
            sentence,
            request,
            letters: sentence.without_spaces(),
            clock: OnceCell::new(),
            whole: OnceCell::new(),
            starts: OnceCell::new(),
            ends: OnceCell::new(),
        }
    }

    /// Whether the sentence holds all the [`clues`](super::Templates::clues) of some phrase.
    pub fn has_clues(&self, clues: &str) -> bool {
        let is_held = |clue: &str| clue.split('\t').any(|text| self.letters.contains(text));
        clues.lines().any(|phrase| phrase.split(' ').all(is_held))
    }

    /// Where a phrase may start: at once, or after a courtesy.
    pub fn starts(&self) -> &[usize] {
        self.starts.get_or_init(|| self.sentence.starts(OPENINGS))
    }

    /// Where it may end.
    pub fn ends(&self) -> &[usize] {
        self.ends.get_or_init(|| self.sentence.ends(CLOSINGS))
    }

    fn read(&self, text: &str) -> Sentence {
        Sentence::read(text, self.clock.get_or_init(|| self.request.clock()))
    }

    pub fn whole(&self) -> &Sentence {
        self.whole.get_or_init(|| self.read(self.sentence.text))
    }

    /// The value, other than free text, that these characters are for a slot.
    pub fn typed(&self, form: &Form, slot: usize, range: Range<usize>) -> Option<Value> {
        if range.len() > MAX_TYPED_CHARACTERS {
            return None;
        }
        let described = &form.slots()[slot];
        if described.takes.contains(&Takes::Text) {
            let name = &described.path[0];
            if let Some(value) = self.aliased(form.tool(), name, range.clone()) {
                return Some(value);
            }
            // A param of no type takes "12" as it was typed.
            if !names_a_type(form.tool(), name) {
                return None;
            }
        }
        let words = self.read(self.sentence.original(range.clone()));
        // Validation refuses such a value, and can say why.
        let is_out_of_range = |offer: &Offer| {
            offer.slot == slot
                && offer.fit == Fit::OutOfRange
                && offer.span.len() == words.text().len()
        };
        let out_of_range = || Some(form.offers(&words).into_iter().find(is_out_of_range)?.value);
        let value = form.read_whole(slot, &words).or_else(out_of_range)?;
        let has_preposition =
            BEFORE_A_STEP.split('|').any(|word| self.sentence.holds(range.start, word));
        (!(value.is_number() && has_preposition)).then_some(value)
    }

    /// The one text that these characters are an alias of.
    fn aliased(&self, tool: &Tool, param: &str, range: Range<usize>) -> Option<Value> {
        let aliases = tool.aliases.get(param)?;
        let typed = self.sentence.key_of(range);
        let mut meant =
            aliases.iter().filter(|(_, names)| names.iter().any(|one| key(one) == typed));
        let (Some((value, _)), None) = (meant.next(), meant.next()) else { return None };
        Some(value.as_str().into())
    }
}

fn names_a_type(tool: &Tool, param: &str) -> bool {
    let root = tool.standard_schema();
    let described =
        schema::facets(root, root).into_iter().filter_map(|facet| facet["properties"].get(param));
    let mut facets =
        described.flat_map(|one| schema::facets(root, one.get("items").unwrap_or(one)));
    facets.any(|facet| ["type", "enum", "const"].iter().any(|word| facet.get(word).is_some()))
}
