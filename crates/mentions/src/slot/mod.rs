//! A schema's scalar params, and what each says of the values that it wants.

mod amount;
mod nulls;
mod shape;

use errand_command::schema::facets;
use serde_json::Value;

pub use amount::{Amount, Component, Percent};
pub use nulls::{fill_nulls, requires};
use nulls::{is_nullable, required};
pub use shape::{Shape, Wants};

use crate::literal::Literal;
use crate::scan::End;
use errand_language::{Tokens, is_among};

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
    pub(crate) amount: Amount,
    pub(crate) shape: Option<Shape>,
    /// The `format` keyword.
    format: String,
}

/// The words of a name in any of the styles of code.
pub fn words_of(name: &str) -> String {
    let mut words = String::new();
    let mut last = ' ';
    for character in name.chars() {
        let character = if character.is_alphanumeric() { character } else { ' ' };
        if character.is_uppercase() && last.is_lowercase() {
            words.push(' ');
        }
        words.extend(character.to_lowercase());
        last = character;
    }
    words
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

    pub(crate) fn is_named(&self, words: &str) -> bool {
        let is_within = |word: &str| !word.is_ascii() && self.name.contains(word);
        self.name.split(' ').any(|word| is_among(word, words)) || words.split('|').any(is_within)
    }

    pub(crate) fn is_described(&self, phrases: &str) -> bool {
        Tokens::new(&self.description).has(phrases)
    }

    /// Which end of a range it is.
    pub(crate) fn end(&self) -> Option<End> {
        if self.is_named(
            "since|after|from|start|begin|earliest|min|checkin|in|departure|pickup|开始|起始",
        ) {
            return Some(End::First);
        }
        self.is_named("until|till|before|to|end|latest|max|checkout|out|return|dropoff|结束|截止")
            .then_some(End::Last)
    }

    /// It names the unit that another slot's amount is in.
    pub(crate) fn is_source_unit(&self) -> bool {
        let is_source = self.is_named("from|source|input");
        let is_result = self.is_named("to|target|output|result|price|cost");
        let ends_in_unit =
            is_among(self.name.rsplit(' ').next().unwrap_or_default(), "unit|units|currency");
        (is_source && (self.is_named("unit|units") || self.is_described("unit|单位")))
            || (ends_in_unit && !is_result)
    }

    /// It takes a file or a folder.
    pub fn is_path(&self) -> bool {
        self.wants(Literal::Path)
    }

    /// Whether it asks for a kind of literal.
    pub(crate) fn wants(&self, kind: Literal) -> bool {
        let (names, phrases) = match kind {
            Literal::Path => (
                "path|paths|file|files|filename|filepath|folder|dir|directory|glob|路径|文件|目录",
                "path|file name|filename|folder|directory|路径|文件名|目录",
            ),
            Literal::Url => (
                "url|urls|uri|link|href|website|site|endpoint|domain|网址|链接",
                "url|link|website|网址|链接",
            ),
            Literal::Email => (
                "email|emails|mail|address|recipient|recipients|cc|bcc|邮箱",
                "email address|e mail address|the address|邮箱|邮件地址",
            ),
            Literal::Code => (
                "id|ids|code|number|no|pin|sku|phone|zip|zipcode|isbn|uuid|serial|version|ip|编号|号码|单号",
                "id|identifier|phone number|编号|号码|单号",
            ),
        };
        is_among(&self.format, names) || self.is_named(names) || self.is_described(phrases)
    }
}

pub fn slots(root: &Value) -> Vec<Slot> {
    let mut slots = Vec::new();
    walk(root, Member { schemas: vec![root], ..Member::default() }, &mut slots);
    slots
}

#[derive(Default)]
struct Member<'a> {
    schemas: Vec<&'a Value>,
    path: Vec<String>,
    is_required: bool,
    is_repeated: bool,
}

fn walk<'a>(root: &'a Value, mut member: Member<'a>, slots: &mut Vec<Slot>) {
    let mut all: Vec<&Value> =
        member.schemas.iter().flat_map(|schema| facets(root, schema)).collect();
    let mut next = 0;
    while let Some(facet) = all.get(next).copied() {
        next += 1;
        member.is_repeated |= has_type(facet, "array");
        let items = facet
            .get("items")
            .into_iter()
            .chain(facet["prefixItems"].as_array().into_iter().flatten());
        for found in items.flat_map(|items| facets(root, items)) {
            member.is_repeated = true;
            if !all.iter().any(|seen| std::ptr::eq(*seen, found)) {
                all.push(found);
            }
        }
    }
    if !member.path.is_empty() {
        slots.extend(slot(&member, &all));
    }
    let mut members: Vec<(&String, Vec<&Value>)> = Vec::new();
    for (name, schema) in all.iter().filter_map(|facet| facet["properties"].as_object()).flatten() {
        match members.iter_mut().find(|(known, _)| *known == name) {
            Some((_, schemas)) => schemas.push(schema),
            None => members.push((name, vec![schema])),
        }
    }
    for (name, schemas) in members {
        if member.path.len() >= MAX_DEPTH || (slots.len() >= MAX_SLOTS && !member.path.is_empty()) {
            return;
        }
        let is_required = required(&all).any(|known| known == name)
            && !schemas.iter().any(|schema| is_nullable(root, schema));
        let path = [&member.path[..], std::slice::from_ref(name)].concat();
        walk(root, Member { schemas, path, is_required, is_repeated: member.is_repeated }, slots);
    }
}

fn has_type(facet: &Value, name: &str) -> bool {
    facet["type"] == name
        || facet["type"].as_array().is_some_and(|types| types.iter().any(|one| one == name))
}

fn keyword<'a>(all: &[&'a Value], name: &str) -> Option<&'a Value> {
    all.iter().find_map(|facet| facet.get(name))
}

fn slot(member: &Member, all: &[&Value]) -> Option<Slot> {
    let text = |name| keyword(all, name).and_then(Value::as_str).unwrap_or_default();
    let listed = all
        .iter()
        .flat_map(|facet| facet["enum"].as_array().into_iter().flatten().chain(facet.get("const")));
    let choices: Vec<Value> = listed.filter(|value| !value.is_null()).cloned().collect();
    let is_listed = |facet: &Value| facet.get("enum").or(facet.get("const")).is_some();
    // A type beside or above an enum only restates what its values are.
    let is_open = |facet: &&&Value| choices.is_empty() || !may_list(facet);
    let is_closed = all.first().is_some_and(|facet| is_listed(facet));
    let allows = |name| !is_closed && all.iter().filter(is_open).any(|facet| has_type(facet, name));
    let is_untyped = choices.is_empty()
        && all.iter().all(|facet| {
            (facet.get("type").is_none() || has_type(facet, "array"))
                && facet.get("properties").is_none()
        });
    let name = words_of(member.path.last()?);
    let description = text("description");
    let is_text = allows("string") || is_untyped;
    let is_number = allows("number") || allows("integer") || is_untyped;
    let shape =
        is_text.then(|| Shape::of(&name, description, text("format"), text("pattern"))).flatten();
    let kinds = [
        (Takes::Number, is_number),
        (Takes::Calendar, shape.is_some()),
        (Takes::Choice, !choices.is_empty()),
        (Takes::Boolean, allows("boolean")),
        (Takes::Text, is_text && shape.is_none()),
    ];
    let takes: Vec<Takes> =
        kinds.into_iter().filter_map(|(takes, does)| does.then_some(takes)).collect();
    let has_amount = is_number || choices.iter().any(Value::is_number);
    (!takes.is_empty()).then(|| Slot {
        path: member.path.clone(),
        takes,
        is_required: member.is_required,
        is_repeated: member.is_repeated,
        description: description.to_owned(),
        default: keyword(all, "default").cloned(),
        amount: if has_amount { Amount::of(&name, description, all) } else { Amount::default() },
        choices,
        name,
        shape,
        format: text("format").to_owned(),
    })
}

/// Whether a schema lists its values, itself or through what it combines or refers to.
fn may_list(facet: &Value) -> bool {
    ["enum", "const", "oneOf", "anyOf", "allOf", "$ref"].iter().any(|key| facet.get(key).is_some())
}
