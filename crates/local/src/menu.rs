//! What the model may write for each param of one tool, given what the request states.

use std::cell::LazyCell;

use errand_command::Call;
use errand_mentions::{Fit, Form, Offer, Sentence, Slot, Span, Takes, copies, is_same, scalars};
use errand_review::{Role, Tools, Word};
use serde_json::Value;

use crate::copying::{Leads, leads};
use crate::input::Input;
use crate::toolset::Profile;

/// The most values that one slot is offered from outside the sentence.
const MOST_RECALLED: usize = 8;

/// When a slot may have a value that is not offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    Never,
    /// Only where the schema demands a value and no offer is left.
    WhenRequired,
    Always,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Sentence(Span),
    /// An earlier turn, or a text of the caller's.
    Context,
    /// An example that is like the request has it, though its own sentence does not state it.
    Example,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub value: Value,
    pub origin: Origin,
    /// The schema refuses it. It is offered so that the request is declined, and not bent to fit.
    pub is_refused: bool,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub path: Vec<String>,
    pub is_required: bool,
    pub items: Vec<Item>,
    pub freedom: Freedom,
    pub leads: Leads,
}

/// One entry for each slot of the tool's form.
#[derive(Clone, Debug, Default)]
pub struct Menu {
    pub slots: Vec<Options>,
    /// The words that neither the tool's own wording nor any offer accounts for.
    pub spare: Vec<Span>,
}

impl Menu {
    pub fn new(
        input: &Input,
        tools: &Tools,
        profile: &Profile,
        offers: &[Offer],
        example: Option<&(String, Call)>,
    ) -> Self {
        let form = &profile.form;
        let meant = offers.iter().filter(|offer| offer.fit == Fit::Meant);
        let taken: Vec<Span> = meant.map(|offer| offer.span.clone()).collect();
        let is_own = |word: &Word| {
            profile.own_terms.contains(&word.stem)
                || (word.is_han && tools.knows(form.tool(), word))
        };
        let is_the_verb = |word: &Word| word.span.start == 0 && word.is_verb();
        let is_spare = |word: &&Word| !is_own(word) && !is_the_verb(word);
        let spare: Vec<Span> =
            input.content(&taken).filter(is_spare).map(|word| word.span.clone()).collect();
        let context = LazyCell::new(|| {
            input.context.iter().flat_map(|told| form.offers(told)).collect::<Vec<_>>()
        });
        let options = |(index, slot): (usize, &Slot)| {
            let own = standing(input, offers.iter().filter(|offer| offer.slot == index).collect());
            let item = |offer: &&Offer| Item {
                value: offer.value.clone(),
                origin: Origin::Sentence(offer.span.clone()),
                is_refused: offer.fit == Fit::OutOfRange,
            };
            let mut items: Vec<Item> = own.iter().map(item).collect();
            if own.iter().all(|offer| input.is_weak(&offer.span)) {
                items.extend(taught(form, slot, example, input));
                items.extend(recalled(input, slot, index, &context));
            }
            let freedom = freedom(slot, &own, offers, !spare.is_empty(), &items, input);
            let is_text = slot.takes.contains(&Takes::Text);
            let leads = if is_text { leads(slot, input, &spare) } else { Leads::new() };
            let (path, is_required) = (slot.path.clone(), slot.is_required);
            Options { path, is_required, items, freedom, leads }
        };
        Self { slots: form.slots().iter().enumerate().map(options).collect(), spare }
    }

    /// Whether the model may write a top-level param without being made to.
    pub fn allows(&self, param: &str) -> bool {
        let mut own = self.slots.iter().filter(|slot| slot.path[0] == param).peekable();
        own.peek().is_none()
            || own.any(|slot| !slot.items.is_empty() || slot.freedom == Freedom::Always)
    }

    /// Those of the slot whose string a call has just opened.
    pub fn leads_after(&self, call: &[u8]) -> Option<&Leads> {
        let key = call.strip_suffix(b"\": \"")?.rsplit(|byte| *byte == b'"').next()?;
        let is_its = |slot: &&Options| slot.path.last().is_some_and(|name| name.as_bytes() == key);
        self.slots.iter().find(is_its).map(|slot| &slot.leads)
    }

    /// The values that were offered from outside the sentence.
    pub fn context(&self) -> impl Iterator<Item = &Value> {
        let items = self.slots.iter().flat_map(|slot| &slot.items);
        items.filter(|item| !matches!(item.origin, Origin::Sentence(_))).map(|item| &item.value)
    }

    /// Where a value that the sentence does not state was offered from.
    pub fn origin(&self, slot: usize, value: &Value) -> Option<&Origin> {
        let item = self.slots[slot].items.iter().find(|item| is_same(&item.value, value));
        item.map(|item| &item.origin)
    }
}

/// A slot's offers, less those that a correction replaces and those that say less than another.
fn standing<'a>(input: &Input, mut own: Vec<&'a Offer>) -> Vec<&'a Offer> {
    let corrects = |word: &&Word| word.is(Role::Correction) && !word.is(Role::Auxiliary);
    for marker in input.words.iter().skip(1).filter(corrects) {
        if own.iter().any(|offer| offer.span.start >= marker.span.end) {
            own.retain(|offer| offer.span.start >= marker.span.start);
        }
    }
    // For a slot that takes a direction or an amount, "up by 5" is the amount.
    if own.iter().any(|offer| offer.value.is_number() && !input.is_weak(&offer.span)) {
        own.retain(|offer| !offer.value.is_string());
    }
    own
}

fn freedom(
    slot: &Slot,
    own: &[&Offer],
    all: &[Offer],
    has_spare_words: bool,
    items: &[Item],
    input: &Input,
) -> Freedom {
    if slot.takes.contains(&Takes::Text) {
        // With one path and two params that want one, either may be given in plain words.
        let is_meant = |offer: &&Offer| offer.fit == Fit::Meant;
        let own: Vec<&Span> =
            own.iter().copied().filter(is_meant).map(|offer| &offer.span).collect();
        let shared = all.iter().filter(is_meant).filter(|offer| own.contains(&&offer.span)).count();
        let is_served = !own.is_empty() && shared <= own.len() * own.len() && !slot.is_repeated;
        return if !is_served && has_spare_words { Freedom::Always } else { Freedom::WhenRequired };
    }
    let is_stated = own.iter().any(|offer| !input.is_weak(&offer.span));
    if slot.takes.contains(&Takes::Boolean) {
        Freedom::Always
    } else if slot.takes == [Takes::Calendar] {
        Freedom::Never
    } else if slot.is_required && !is_stated && !items.is_empty() {
        // The value may be one that a weak word, an example or an earlier turn gives, or another.
        Freedom::Always
    } else {
        Freedom::WhenRequired
    }
}

fn values_at<'a>(params: &'a Value, slot: &'a Slot) -> impl Iterator<Item = &'a Value> {
    scalars(params).into_iter().filter(|(path, _)| *path == slot.path).map(|(_, value)| value)
}

fn taught(form: &Form, slot: &Slot, example: Option<&(String, Call)>, input: &Input) -> Vec<Item> {
    let Some((said, call)) = example.filter(|(_, call)| call.method == form.tool().name) else {
        return Vec::new();
    };
    let stated = form.offers(&Sentence::read(said, &input.now));
    let is_stated = |value: &&Value| {
        stated.iter().any(|offer| is_same(&offer.value, value))
            || value.as_str().is_some_and(|text| !copies(said, text).is_empty())
    };
    let item =
        |value: &Value| Item { value: value.clone(), origin: Origin::Example, is_refused: false };
    values_at(&call.params, slot).filter(|value| !is_stated(value)).map(item).collect()
}

/// What earlier calls gave a param of this name, and for a required one, all that the context states.
fn recalled(input: &Input, slot: &Slot, index: usize, context: &[Offer]) -> Vec<Item> {
    let earlier = input.earlier_calls.iter().flat_map(|call| values_at(&call.params, slot));
    let is_usable =
        |offer: &&Offer| offer.slot == index && slot.is_required && offer.fit <= Fit::Possible;
    let stated = context.iter().filter(is_usable).map(|offer| &offer.value);
    let item =
        |value: &Value| Item { value: value.clone(), origin: Origin::Context, is_refused: false };
    earlier.chain(stated).take(MOST_RECALLED).map(item).collect()
}
