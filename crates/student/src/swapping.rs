//! The same sentence with other values, so that a student learns where a value stands and not the
//! values by heart.

use std::collections::{BTreeSet, HashMap};

use errand_mentions::{Form, Takes};
use fastrand::Rng;

use crate::example::Example;
use crate::made_up::{choice_names, filler, pick};
use crate::syllabus::{How, slot_at};

/// About this many examples of a pass get other values, within these shares of all. A few cases are soon learnt by
/// heart, while many show which values go with which wording.
const SWAPPED: f32 = 400.0;
const SHARES_SWAPPED: (f32, f32) = (0.3, 0.75);
/// The share of swaps that bring words from outside the tool's own cases.
const BORROWED: f32 = 0.3;
/// The share of a choice's swaps that name nothing in its enum. It is still to be tagged: then an
/// unknown room falls through, and one that is added later is read.
const UNKNOWN: f32 = 0.1;

/// Words are swapped among cases that have the same field, language, tool and implied values.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place {
    path: Vec<String>,
    is_chinese: bool,
    tool: Option<(usize, String)>,
}

#[derive(Default)]
struct Pool {
    words: Vec<String>,
    distinct: BTreeSet<String>,
}

pub struct Swapper<'a> {
    forms: &'a [Form],
    pools: HashMap<Place, Pool>,
    share: f32,
}

/// The narrow place of each of an example's fields, and the one that all tools share.
fn places(example: &Example, path: &[String]) -> [Place; 2] {
    let implied = example.values().iter().filter(|stated| stated.spans.is_empty());
    let implied: String = implied.map(|stated| stated.value.to_string()).collect();
    let tools = [example.tool().map(|tool| (tool, implied)), None];
    tools.map(|tool| Place { path: path.to_vec(), is_chinese: example.is_chinese(), tool })
}

impl<'a> Swapper<'a> {
    pub fn new(forms: &'a [Form], examples: &[&Example]) -> Self {
        let mut pools = HashMap::<Place, Pool>::new();
        for example in examples {
            for stated in example.values() {
                for (span, place) in stated
                    .spans
                    .iter()
                    .flat_map(|span| places(example, &stated.path).map(|place| (span, place)))
                {
                    let pool = pools.entry(place).or_default();
                    pool.words.push(example.text[span.clone()].to_owned());
                    pool.distinct.insert(example.text[span.clone()].to_owned());
                }
            }
        }
        let share = (SWAPPED / examples.len() as f32).clamp(SHARES_SWAPPED.0, SHARES_SWAPPED.1);
        Self { forms, pools, share }
    }

    /// Only the text and the spans of the result hold: its values are still the old ones.
    pub fn swap(&self, example: &Example, random: &mut Rng) -> Example {
        let mut swapped = example.clone();
        for (field, stated) in example.values().iter().enumerate() {
            for item in 0..stated.spans.len() {
                if random.f32() < self.share
                    && let Some(words) = self.other_words(example, &stated.path, random)
                {
                    let span = swapped.values()[field].spans[item].clone();
                    let is_glued = |at: usize| !errand_mentions::is_word_edge(&swapped.text, at);
                    if !is_glued(span.start) && !is_glued(span.end) {
                        swapped.replace(span, &words);
                    }
                }
            }
        }
        swapped
    }

    fn other_words(&self, example: &Example, path: &[String], random: &mut Rng) -> Option<String> {
        let form = &self.forms[example.tool()?];
        let (_, slot) = slot_at(form, path)?;
        let [own, shared] = places(example, path).map(|place| self.pools.get(&place));
        let own = own?;
        let is_chinese = example.is_chinese();
        let implies = example.values().iter().any(|stated| matches!(stated.how, How::Constant(_)));
        // A field that keeps to a few words may be what tells its tool from another.
        let is_open = 2 * own.distinct.len() > own.words.len();
        let draw = random.f32();
        match slot.takes[..] {
            _ if implies || draw >= BORROWED => pick(&own.words, random).cloned(),
            [Takes::Choice] if draw < UNKNOWN => {
                Some(filler("name", is_chinese, random).to_owned())
            }
            [Takes::Choice] => choice_names(form, slot, is_chinese, random).map(|(_, words)| words),
            [Takes::Text] if is_open && shared?.distinct.len() < 4 => {
                Some(crate::made_up::text_for(slot, is_chinese, random).to_owned())
            }
            [Takes::Text] if !is_open => pick(&own.words, random).cloned(),
            _ => pick(&shared?.words, random).cloned(),
        }
    }
}
