//! Settling each param of a written call: keep its value, leave it out, or fill it from a mention.
//!
//! The small model writes params that the request does not give, and stops short of some that it
//! does. So every param of the tool has at most one value at hand, written or proposed, and two
//! fitted chances: that the param is right with it, and that it is right when left out.

mod baseless;
mod unwritten;
mod written;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use errand_engine::Result;
use errand_language::rank::terms;
use errand_mentions::{Aligned, Slot, Span, Support, Takes, is_same, overlap};
use errand_review::Word;
use serde_json::Value;

use crate::input::Input;
use crate::meaning::Meaning;
use crate::menu::Menu;
use crate::ranking::Judges;
use crate::scorer::{Evidence, flag};
use crate::toolset::Profile;
use crate::view::{params_of, spoken};
pub use written::Sureness;

/// The values of a longer enum are names, which are said or not.
const LONGEST_IMPLIED_ENUM: usize = 12;
/// Of a call with more texts than this, the later ones are judged without the encoder.
const MOST_TEXTS: usize = 12;

/// One param of one call.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub is_required: bool,
    /// What the model wrote, or else what the request most likely gives.
    pub value: Option<Value>,
    pub is_written: bool,
    pub evidence: Evidence,
    pub is_kept: bool,
    /// The chance that it is right as it was settled.
    pub chance: f32,
}

/// One call as the model wrote it, among all that it wrote.
pub struct WrittenCall<'a> {
    pub input: &'a Input,
    pub request_meaning: &'a Meaning,
    pub judges: Judges<'a>,
    pub profile: &'a Profile,
    pub tool_meaning: &'a Meaning,
    /// What the tool acts on, if its name says.
    pub object: Option<&'a Meaning>,
    pub menu: &'a Menu,
    pub call: &'a Aligned<'a>,
    pub sureness: &'a Sureness,
    /// The spans that the other calls use.
    pub elsewhere: Vec<Span>,
}

/// The encoder's readings of the texts that a call's evidence needs.
type Meanings = HashMap<String, Rc<Meaning>>;

fn about(slot: &Slot) -> String {
    let name = spoken(&slot.path.join(" "));
    format!("{name}: {}", errand_text::excerpt(&slot.description, 80))
}

/// The values of an enum as words, if it is short enough for one to be implied.
fn implied_values(slot: &Slot) -> Vec<(&Value, String)> {
    let values = slot.choices().iter().filter(|_| slot.choices().len() <= LONGEST_IMPLIED_ENUM);
    values.filter_map(|value| Some((value, spoken(value.as_str()?)))).collect()
}

impl WrittenCall<'_> {
    /// Every param of the tool, settled. Those that were written come first, in their order.
    pub fn settle(&self) -> Result<Vec<Param>> {
        let meanings = self.meanings()?;
        let tool = self.profile.form.tool();
        let written = self.call.params.as_object().into_iter().flatten();
        let mut settled: Vec<Param> = written
            .filter(|(name, value)| !value.is_null() || self.profile.form.requires(name))
            .map(|(name, value)| {
                self.weigh(name, Some(value.clone()), true, self.of_written(name, &meanings))
            })
            .collect();

        let is_kept = |name: &str| settled.iter().any(|param| param.name == name && param.is_kept);
        let kept = self.call.values.iter().filter(|traced| is_kept(&traced.param));
        let mut taken: Vec<Span> = kept.filter_map(|traced| traced.span.clone()).collect();
        let mut open: Vec<&String> = params_of(tool).map(|(name, _)| name).collect();
        open.retain(|name| settled.iter().all(|param| param.name != **name));
        // A mention that one param takes is gone for the rest, so the surest goes first.
        loop {
            let proposed = open.iter().map(|name| {
                let (proposal, evidence) = self.of_unwritten(name, &taken, &meanings);
                let (value, span) = proposal.unzip();
                (self.weigh(name, value, false, evidence), span.flatten())
            });
            let (filled, left): (Vec<_>, Vec<_>) = proposed.partition(|(param, _)| param.is_kept);
            let surest = filled
                .into_iter()
                .rev()
                .max_by(|one, other| one.0.chance.total_cmp(&other.0.chance));
            let Some((param, span)) = surest else {
                settled.extend(left.into_iter().map(|(param, _)| param));
                return Ok(settled);
            };
            open.retain(|name| **name != param.name);
            taken.extend(span);
            settled.push(param);
        }
    }

    fn weigh(
        &self,
        name: &str,
        value: Option<Value>,
        is_written: bool,
        mut evidence: Evidence,
    ) -> Param {
        let is_required = self.profile.form.requires(name);
        evidence.push(("required", flag(is_required)));
        let scorer = self.judges.scorer;
        let keep = value.as_ref().map_or(0.0, |_| scorer.keep.chance(&evidence));
        let omit = scorer.omit.chance(&evidence);
        let own = || self.call.values.iter().filter(|traced| traced.param == name);
        let is_unstated_default =
            is_written && own().all(|traced| traced.support == Support::Default);
        let is_better = if is_required {
            keep > omit || omit < 0.5
        } else {
            keep > omit && !is_unstated_default
        };
        let is_baseless = is_written && own().any(|traced| self.is_baseless(traced));
        let is_kept = value.is_some() && is_better && !is_baseless;
        let chance = if is_kept { keep } else { omit };
        Param { name: name.to_owned(), is_required, value, is_written, evidence, is_kept, chance }
    }

    fn meanings(&self) -> Result<Meanings> {
        let slots = self.profile.form.slots();
        let mut said: Vec<String> = Vec::new();
        let mut described: Vec<String> = Vec::new();
        for traced in self.call.values.iter().take(MOST_TEXTS) {
            let Some(slot) = traced.slot.map(|slot| &slots[slot]) else { continue };
            let is_free = matches!(traced.support, Support::Copied | Support::Composed);
            if let Some(text) =
                traced.value.as_str().filter(|_| is_free && slot.takes.contains(&Takes::Text))
            {
                said.push(text.to_owned());
                described.push(about(slot));
            }
        }
        for (index, slot) in slots.iter().enumerate() {
            if !self.has_offer(index) && !self.menu.spare.is_empty() {
                described.extend(implied_values(slot).into_iter().map(|(_, words)| words));
            }
        }
        let meanings = self.judges.embedder.meanings(&said, &described)?;
        Ok(said.into_iter().chain(described).zip(meanings).collect())
    }

    fn has_offer(&self, slot: usize) -> bool {
        self.call.offers.iter().any(|offer| offer.slot == slot)
    }

    fn is_used_elsewhere(&self, span: &Span) -> bool {
        self.elsewhere.iter().any(|used| overlap(used, span))
    }

    fn is_translated(&self, text: &str) -> bool {
        self.input.is_chinese && !text.contains(errand_text::is_han)
    }

    /// How far the request points to each value of an enum that it does not say.
    fn implied<'a>(&self, slot: &'a Slot, meanings: &Meanings) -> Vec<(&'a Value, [f32; 2])> {
        let request = self.request_meaning;
        let signs = |(value, words): (&'a Value, String)| {
            let meaning = meanings.get(&words)?;
            let beyond_the_tool = request.cosine(meaning) - 0.5 * self.tool_meaning.cosine(meaning);
            Some((value, [beyond_the_tool, request.pointing_at(meaning)]))
        };
        implied_values(slot).into_iter().filter_map(signs).collect()
    }

    /// For one of those values: its two signs, and how far their sum leads that of any other.
    fn implication(&self, slot: &Slot, value: &Value, meanings: &Meanings) -> [f32; 3] {
        let (own, others): (Vec<_>, Vec<_>) =
            self.implied(slot, meanings).into_iter().partition(|(one, _)| is_same(one, value));
        let Some((_, [whole, word])) = own.first() else { return [0.0; 3] };
        let rival = others.iter().map(|(_, [whole, word])| whole + word).fold(0.0, f32::max);
        [3.0 * whole, 3.0 * word, 3.0 * (whole + word - rival)]
    }

    /// The terms that name a slot and not the whole tool.
    fn own_terms(&self, slot: &Slot, with_description: bool) -> HashSet<String> {
        let description = if with_description { slot.description.as_str() } else { "" };
        let all = terms(&format!("{} {description}", slot.path.join(" ")));
        all.into_iter().filter(|term| !self.profile.name_terms.contains(term)).collect()
    }

    /// How many of a slot's terms the request has outside these spans.
    fn hints(&self, slot: &Slot, taken: &[Span]) -> usize {
        let own = self.own_terms(slot, true);
        let is_hint =
            |word: &&Word| own.contains(&word.stem) && !self.profile.own_terms.contains(&word.stem);
        self.input.content(taken).filter(is_hint).count()
    }

    /// Whether a word of the slot's name is in or beside this span.
    fn is_named_at(&self, slot: &Slot, span: &Span) -> bool {
        const REACH: usize = 12;
        let own = self.own_terms(slot, false);
        let around = span.start.saturating_sub(REACH)..span.end + REACH;
        self.input.content(&[]).any(|word| overlap(&word.span, &around) && own.contains(&word.stem))
    }
}
