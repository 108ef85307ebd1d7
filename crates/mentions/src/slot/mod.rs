//! A schema's scalar params, and what each says of the values that it wants.

mod amount;
mod nulls;
mod shape;
mod tense;

use std::cell::OnceCell;
use std::sync::OnceLock;

use errand_command::Tool;
use errand_command::schema::facets;
use errand_language::lexicon::{params, units};
use errand_language::{Tokens, fold, is_among, words_of_name};
use serde_json::Value;

pub use amount::{Amount, Component, Role};
pub use nulls::{fill_nulls, requires};
use nulls::{is_nullable, required};
pub use shape::{Shape, Wants};
pub use tense::Tense;

use crate::Span;
use crate::cursor::{Table, row};
use crate::literal::{Literal, quotations};
use crate::scan::End;
use crate::unit::{self, Unit};

const MAX_DEPTH: usize = 4;
/// A recursive schema with many members has more slots than any call fills.
const MAX_SLOTS: usize = 512;

/// What a slot takes. One with several types in its schema takes several of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// A number, in the slot's unit if it has one.
    Number,
    /// A string in a fixed shape of date, time or duration.
    Calendar,
    /// A value of an enum.
    Choice,
    Boolean,
    /// Any other string. Its offers are only the likely values, and any span may be right.
    Text,
}

/// One scalar param, or the scalar items of an array.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The names of the members that lead to it. Arrays add none.
    pub path: Vec<String>,
    pub takes: Vec<Takes>,
    /// It is required in the object that holds it, and may not be null.
    pub is_required: bool,
    /// It is in an array, and so may take several values.
    pub is_repeated: bool,
    pub description: String,
    pub default: Option<Value>,
    choices: Vec<Value>,
    /// The words of its name, in lower case and with spaces between.
    pub(crate) name: String,
    /// Those words, and those of the tool's name after its verb.
    pub(crate) nouns: String,
    /// The description, split when it is first searched.
    described: OnceLock<Tokens>,
    literals: OnceLock<Vec<Literal>>,
    examples: OnceLock<Vec<Span>>,
    /// It names the unit that another slot's amount is in.
    pub(crate) is_source_unit: bool,
    pub(crate) is_currency: bool,
    pub(crate) amount: Amount,
    pub(crate) tense: Tense,
    pub(crate) shape: Option<Shape>,
    /// The `format` keyword.
    format: String,
}

impl Slot {
    /// The values of its enum, less null.
    pub fn choices(&self) -> &[Value] {
        &self.choices
    }

    /// Its range allows negative numbers in so many words.
    pub fn is_signed(&self) -> bool {
        self.amount.minimum.is_some_and(|minimum| minimum.float() < 0.0)
    }

    /// It is a measure whose unit the schema does not give, so "2 hours" cannot be told from "2 minutes".
    pub fn lacks_unit(&self) -> bool {
        let amount = &self.amount;
        let is_measure = amount.role == Role::Money
            || (amount.role == Role::Other
                && (self.is_named(params::TIMES) || self.is_named(params::MEASURES)));
        self.takes == [Takes::Number]
            && is_measure
            && !amount.has_unit_param
            && (amount.unit.is_none() && amount.full.is_none() && amount.component.is_none())
    }

    /// It takes any number, or has some among its choices.
    pub(crate) fn has_numbers(&self) -> bool {
        self.takes.contains(&Takes::Number) || self.choices.iter().any(Value::is_number)
    }

    pub(crate) fn is_named(&self, words: &str) -> bool {
        let is_within = |word: &str| !word.is_ascii() && self.name.contains(word);
        self.name.split(' ').any(|word| is_among(word, words))
            || (!self.name.is_ascii() && words.split('|').any(is_within))
    }

    fn last_word(&self) -> &str {
        self.name.rsplit(' ').next().unwrap_or_default()
    }

    pub(crate) fn described(&self) -> &Tokens {
        self.described.get_or_init(|| Tokens::new(&self.description))
    }

    pub(crate) fn is_described(&self, phrases: &str) -> bool {
        self.described().has(phrases)
    }

    pub(crate) fn is_about(&self, words: &str) -> bool {
        self.is_named(words) || self.is_described(words)
    }

    /// Whether both are members of one object.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        self.path[..self.path.len() - 1] == other.path[..other.path.len() - 1]
    }

    /// Which end of a range it may be.
    pub(crate) fn end(&self) -> Option<End> {
        self.limit().or_else(|| self.named_end(params::ENDS))
    }

    /// Whether it is the least or the most that something may be.
    pub(crate) fn limit(&self) -> Option<End> {
        let is_minutes = self.amount.unit == Some(unit::MINUTE) && self.name.ends_with(" min");
        self.named_end(params::LIMITS).filter(|_| !is_minutes)
    }

    pub(crate) fn named_end(&self, table: Table) -> Option<End> {
        let ends = [("first", End::First), ("last", End::Last)];
        ends.into_iter().find(|(key, _)| self.is_named(row(table, key))).map(|(_, end)| end)
    }

    /// Whether the other is this one's other end: `from_page` and `to_page`.
    pub(crate) fn is_twin(&self, other: &Self) -> bool {
        let pairs = self.name.split(' ').zip(other.name.split(' '));
        pairs.filter(|(own, other)| own != other).count() == 1
            && self.end().zip(other.end()).is_some_and(|(own, other)| own != other)
    }

    pub(crate) fn wants(&self) -> Option<Wants> {
        self.shape.as_ref().map(|shape| shape.wants)
    }

    pub(crate) fn is_dated(&self) -> bool {
        self.wants().is_some_and(|wants| wants != Wants::Duration)
            || matches!(self.amount.component, Some(Component::Timestamp(_)))
    }

    fn names_source_unit(&self) -> bool {
        (self.is_named(params::SOURCES) && self.is_about(params::UNIT))
            || (is_among(self.last_word(), params::UNIT) && !self.is_named(params::RESULTS))
    }

    fn names_currency(&self) -> bool {
        let is_code =
            |code: &str| code.len() == 3 && is_among(&code.to_lowercase(), units::CURRENCY_SIGNS);
        let is_string = self.takes.contains(&Takes::Text) || self.takes.contains(&Takes::Choice);
        (is_string && self.is_named(params::CURRENCY))
            || self.choices.iter().take(4).filter_map(Value::as_str).any(is_code)
    }

    pub(crate) fn is_zone(&self) -> bool {
        self.shape.is_none() && (self.is_named(params::ZONE) || self.name.contains("time zone"))
    }

    /// It takes a time zone, or a place that stands for one.
    pub(crate) fn takes_zone(&self) -> bool {
        self.is_zone() || (self.takes == [Takes::Text] && self.is_described(params::DESCRIBED_ZONE))
    }

    /// What its description quotes.
    pub(crate) fn examples(&self) -> impl Iterator<Item = &str> {
        let spans = self.examples.get_or_init(|| quotations(&self.description));
        spans.iter().map(|span| &self.description[span.clone()])
    }

    /// It takes a file or a folder.
    pub fn is_path(&self) -> bool {
        self.literals().contains(&Literal::Path)
    }

    /// The kinds of literal that it asks for.
    pub(crate) fn literals(&self) -> &[Literal] {
        use Literal::{Code, Email, Path, Url};
        let kinds = [("path", Path), ("url", Url), ("email", Email), ("code", Code)];
        let wanted = |(key, kind)| {
            let names = row(params::LITERALS, key);
            let is_named = is_among(&self.format, names) || self.is_named(names);
            (is_named || self.is_described(row(params::DESCRIBED_LITERALS, key))).then_some(kind)
        };
        self.literals.get_or_init(|| kinds.into_iter().filter_map(wanted).collect())
    }
}

pub fn slots(tool: &Tool) -> Vec<Slot> {
    let name = words_of_name(&tool.name);
    let mut walk = Walk { tool, name, words: OnceCell::new(), slots: Vec::new() };
    walk.visit(Member { schemas: vec![tool.standard_schema()], ..Member::default() });
    let mut slots = walk.slots;
    let has_unit = slots.iter().any(|slot| slot.is_source_unit);
    let has_currency = slots.iter().any(|slot| slot.is_currency);
    for amount in slots.iter_mut().map(|slot| &mut slot.amount) {
        let is_any_currency =
            amount.group.is_none() || !amount.sure_unit().is_some_and(Unit::is_main_currency);
        amount.has_unit_param = match amount.role {
            Role::Money => has_currency && is_any_currency,
            _ => amount.sure_unit().is_none() && (has_unit || has_currency),
        };
    }
    slots
}

struct Walk<'a> {
    tool: &'a Tool,
    /// The words of the tool's name.
    name: String,
    /// Its name and description, split only if a slot takes a number or a date.
    words: OnceCell<Tokens>,
    slots: Vec<Slot>,
}

#[derive(Default)]
struct Member<'a> {
    schemas: Vec<&'a Value>,
    path: Vec<String>,
    is_required: bool,
    is_repeated: bool,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, mut member: Member<'a>) {
        let root = self.tool.standard_schema();
        let mut all: Vec<&Value> =
            member.schemas.iter().flat_map(|schema| facets(root, schema)).collect();
        let mut next = 0;
        while let Some(facet) = all.get(next).copied() {
            next += 1;
            member.is_repeated |= has_type(facet, "array");
            let leading = facet["prefixItems"].as_array().into_iter().flatten();
            let items = facet.get("items").into_iter().chain(leading);
            for found in items.flat_map(|items| facets(root, items)) {
                member.is_repeated = true;
                if !all.iter().any(|seen| std::ptr::eq(*seen, found)) {
                    all.push(found);
                }
            }
        }
        if !member.path.is_empty() {
            self.slots.extend(self.slot(&member, &all));
        }
        let mut members: Vec<(&String, Vec<&Value>)> = Vec::new();
        let properties = all.iter().filter_map(|facet| facet["properties"].as_object());
        for (name, schema) in properties.flatten() {
            match members.iter_mut().find(|(known, _)| *known == name) {
                Some((_, schemas)) => schemas.push(schema),
                None => members.push((name, vec![schema])),
            }
        }
        for (name, schemas) in members {
            let is_full = self.slots.len() >= MAX_SLOTS && !member.path.is_empty();
            if member.path.len() >= MAX_DEPTH || is_full {
                return;
            }
            let is_required = required(&all).any(|known| known == name)
                && !schemas.iter().any(|schema| is_nullable(root, schema));
            let path = [&member.path[..], std::slice::from_ref(name)].concat();
            self.visit(Member { schemas, path, is_required, is_repeated: member.is_repeated });
        }
    }

    fn slot(&self, member: &Member, all: &[&Value]) -> Option<Slot> {
        let text = |name| keyword(all, name).and_then(Value::as_str).unwrap_or_default();
        let listed = all.iter().flat_map(|facet| {
            facet["enum"].as_array().into_iter().flatten().chain(facet.get("const"))
        });
        let choices: Vec<Value> = listed.filter(|value| !value.is_null()).cloned().collect();
        let is_listed = |facet: &Value| facet.get("enum").or(facet.get("const")).is_some();
        // A type beside or above an enum only restates what its values are.
        let is_open = |facet: &&&Value| choices.is_empty() || !may_list(facet);
        let is_closed = all.first().is_some_and(|facet| is_listed(facet));
        let allows =
            |name| !is_closed && all.iter().filter(is_open).any(|facet| has_type(facet, name));
        let is_untyped = choices.is_empty()
            && all.iter().all(|facet| {
                (facet.get("type").is_none() || has_type(facet, "array"))
                    && facet.get("properties").is_none()
            });
        let is_text = allows("string") || is_untyped;
        let is_number = allows("number") || allows("integer") || is_untyped;
        let is_boolean = allows("boolean");
        let name = fold(&words_of_name(member.path.last()?));
        let (_verb, nouns) = self.name.split_once(' ').unwrap_or_default();
        let mut slot = Slot {
            path: member.path.clone(),
            takes: Vec::new(),
            is_required: member.is_required,
            is_repeated: member.is_repeated,
            description: text("description").to_owned(),
            default: keyword(all, "default").cloned(),
            nouns: format!("{name} {nouns}"),
            name,
            described: OnceLock::new(),
            literals: OnceLock::new(),
            examples: OnceLock::new(),
            is_source_unit: false,
            is_currency: false,
            amount: Amount::default(),
            tense: Tense::default(),
            shape: None,
            format: text("format").to_owned(),
            choices,
        };
        slot.shape = is_text.then(|| Shape::of(&slot, text("pattern"))).flatten();
        let kinds = [
            (Takes::Number, is_number),
            (Takes::Calendar, slot.shape.is_some()),
            (Takes::Choice, !slot.choices.is_empty()),
            (Takes::Boolean, is_boolean),
            (Takes::Text, is_text && slot.shape.is_none()),
        ];
        slot.takes = kinds.into_iter().filter_map(|(takes, does)| does.then_some(takes)).collect();
        (slot.is_source_unit, slot.is_currency) = (slot.names_source_unit(), slot.names_currency());
        let split = || Tokens::new(&format!("{}. {}", self.name, self.tool.description));
        if slot.has_numbers() {
            slot.amount = Amount::of(&slot, all, self.words.get_or_init(split));
        }
        if slot.shape.is_some() || slot.amount.component.is_some() {
            slot.tense = Tense::of(&slot, all, self.words.get_or_init(split));
        }
        (!slot.takes.is_empty()).then_some(slot)
    }
}

fn has_type(facet: &Value, name: &str) -> bool {
    facet["type"] == name
        || facet["type"].as_array().is_some_and(|types| types.iter().any(|one| one == name))
}

fn keyword<'a>(all: &[&'a Value], name: &str) -> Option<&'a Value> {
    all.iter().find_map(|facet| facet.get(name))
}

/// Whether a schema lists its values, itself or through what it combines or refers to.
fn may_list(facet: &Value) -> bool {
    ["enum", "const", "oneOf", "anyOf", "allOf", "$ref"].iter().any(|key| facet.get(key).is_some())
}
