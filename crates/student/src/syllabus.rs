//! What a student was taught: its tools, their fields, and the ways in which each gets a value.

use errand_command::Tool;
use errand_mentions::{Form, Slot, Takes, scalars};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::example::{Example, Intent, Stated};
use crate::pieces::pieces;

/// Texts of this many pieces are messages, more than orders.
const MESSAGE: usize = 15;

/// How a field gets its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Absent,
    /// From a tagged span.
    Read,
    /// From a tagged span, with the other sign: "down by 5".
    Negated,
    /// The sentence implies this value.
    Constant(Value),
    /// In a way that a student cannot write.
    Beyond,
}

/// Fields of one name share their tags and their classes, whatever the tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    pub path: Vec<String>,
    pub classes: Vec<How>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub key: usize,
    /// Those of the key's classes that suit this tool. With only the first two, the tags decide alone.
    pub classes: Vec<usize>,
    /// For an enum that is implied and never read: its values when it was taught.
    pub categories: Option<Vec<Value>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taught {
    pub name: String,
    pub digest: String,
    pub fields: Vec<Field>,
    /// It sorts messages into categories, and so acts on none of their words.
    pub is_classifier: bool,
    /// It has no params, or some case gave them.
    pub is_writable: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Syllabus {
    pub tools: Vec<Taught>,
    pub keys: Vec<Key>,
}

pub fn hex_digest(text: &str) -> String {
    Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Changes when what a tool means does. The values of its enums do not count, nor the order of members.
pub fn digest(tool: &Tool) -> String {
    fn without_choices(schema: &mut Value) {
        match schema {
            Value::Object(members) => {
                for (name, member) in members {
                    match member {
                        Value::Array(choices) if name == "enum" => choices.clear(),
                        _ => without_choices(member),
                    }
                }
            }
            Value::Array(items) => items.iter_mut().for_each(without_choices),
            _ => {}
        }
    }
    let mut meaning = json!([tool.name, tool.description, tool.parameters()]);
    without_choices(&mut meaning);
    meaning.sort_all_objects();
    hex_digest(&meaning.to_string())
}

/// The same for sentences that differ only in case, width, spacing or a closing full stop.
pub fn sentence_digest(text: &str) -> String {
    let folded = errand_language::fold(text);
    let words: Vec<&str> =
        folded.trim_end_matches(['.', '!', '。', ' ']).split_whitespace().collect();
    hex_digest(&words.join(" "))
}

/// Whether the schema itself has this value, so that it cannot be somebody's data.
pub fn is_public(slot: Option<&Slot>, value: &Value) -> bool {
    let is_listed = |slot: &Slot| {
        let is_choice =
            |(_, item): &(_, &Value)| item.is_boolean() || slot.choices().contains(item);
        slot.default.as_ref() == Some(value) || scalars(value).iter().all(is_choice)
    };
    value.is_boolean() || slot.is_some_and(is_listed)
}

pub fn slot_at<'a>(form: &'a Form, path: &[String]) -> Option<(usize, &'a Slot)> {
    form.slots().iter().enumerate().find(|(_, slot)| slot.path == path)
}

fn is_closed(slot: &Slot) -> bool {
    slot.takes.iter().all(|takes| matches!(takes, Takes::Choice | Takes::Boolean))
}

fn is_implied(stated: &Stated) -> bool {
    matches!(stated.how, How::Constant(_))
}

impl Syllabus {
    /// Also settles the examples, whose tools are indices of `forms`, on the classes that it keeps.
    pub fn new(forms: &[Form], examples: &mut [Example]) -> Self {
        let mut syllabus = Self::default();
        let sort = |(tool, form)| sort_into_categories(tool, form, examples);
        let sorted: Vec<_> = forms.iter().enumerate().map(sort).collect();
        forget_rare_constants(forms, examples);
        for stated in examples.iter().flat_map(Example::values) {
            let keys = &mut syllabus.keys;
            let key = keys.iter().position(|key| key.path == stated.path).unwrap_or_else(|| {
                keys.push(Key { path: stated.path.clone(), classes: vec![How::Absent, How::Read] });
                keys.len() - 1
            });
            let classes = &mut keys[key].classes;
            classes.extend((!classes.contains(&stated.how)).then(|| stated.how.clone()));
        }
        for (tool, (form, (categories, is_classifier))) in forms.iter().zip(sorted).enumerate() {
            let own: Vec<&Example> =
                examples.iter().filter(|example| example.tool() == Some(tool)).collect();
            let is_labelled =
                |example: &&Example| matches!(example.intent, Intent::Call(_, Some(_)));
            let fields = (0..syllabus.keys.len())
                .filter_map(|key| syllabus.field(key, form, &own, &categories));
            let taught = Taught {
                name: form.tool().name.clone(),
                digest: digest(form.tool()),
                fields: fields.collect(),
                is_classifier,
                is_writable: form.slots().is_empty() || own.iter().any(is_labelled),
            };
            syllabus.tools.push(taught);
        }
        syllabus
    }

    /// Whether a tool's cases have a negative number for one that is said with no sign.
    pub fn gives_signs(&self, tool: &Taught) -> bool {
        tool.fields.iter().any(|field| {
            field.classes.iter().any(|class| self.keys[field.key].classes[*class] == How::Negated)
        })
    }

    /// A tool borrows the implied choices that other tools were taught under the same name.
    fn field(
        &self,
        key: usize,
        form: &Form,
        own: &[&Example],
        categories: &[Vec<String>],
    ) -> Option<Field> {
        let Key { path, classes } = &self.keys[key];
        let slot = slot_at(form, path).map(|(_, slot)| slot);
        let values = own.iter().flat_map(|example| example.values());
        let seen: Vec<&How> =
            values.filter(|stated| stated.path == *path).map(|stated| &stated.how).collect();
        let choices = slot.map_or(&[][..], Slot::choices);
        let suits = |class: &usize| match &classes[*class] {
            How::Absent | How::Read => true,
            How::Constant(value) if choices.contains(value) => true,
            how => seen.contains(&how),
        };
        (slot.is_some() || !seen.is_empty()).then(|| Field {
            key,
            classes: (0..classes.len()).filter(suits).collect(),
            categories: categories.contains(path).then(|| choices.to_vec()),
        })
    }

    /// Whether every index points at something, as it must in a file that is to be trusted.
    pub fn is_whole(&self) -> bool {
        let is_whole = |field: &Field| {
            let key = self.keys.get(field.key).filter(|key| !key.path.is_empty());
            key.is_some_and(|key| field.classes.iter().all(|class| *class < key.classes.len()))
        };
        self.tools.iter().flat_map(|tool| &tool.fields).all(is_whole)
    }
}

/// A choice that is mostly implied is always learnt as a class, since a message that happens to hold
/// the name of a category need not be of it. Gives those slots, and whether the tool is a classifier.
fn sort_into_categories(
    tool: usize,
    form: &Form,
    examples: &mut [Example],
) -> (Vec<Vec<String>>, bool) {
    let mut own: Vec<&mut Example> =
        examples.iter_mut().filter(|example| example.tool() == Some(tool)).collect();
    let length: usize = own.iter().map(|example| pieces(&example.text).len()).sum();
    let are_messages = length >= MESSAGE * own.len();
    let mut categories = Vec::new();
    for slot in form.slots().iter().filter(|slot| is_closed(slot) && !slot.is_repeated) {
        let values = own.iter_mut().flat_map(|example| example.values_mut());
        let values: Vec<&mut Stated> = values.filter(|stated| stated.path == slot.path).collect();
        let implied = values.iter().filter(|stated| is_implied(stated)).count();
        if implied * if are_messages { 5 } else { 2 } > values.len() {
            categories.push(slot.path.clone());
            for stated in values {
                stated.how = How::Constant(stated.value.clone());
                stated.spans.clear();
            }
        }
    }
    let is_sorted = |example: &&&mut Example| {
        example.values().iter().any(|stated| categories.contains(&stated.path))
    };
    let is_classifier = are_messages && 2 * own.iter().filter(is_sorted).count() > own.len();
    (categories, is_classifier)
}

/// An open value that only one case implies was worked out, and the next sentence will need another.
fn forget_rare_constants(forms: &[Form], examples: &mut [Example]) {
    let implied = examples.iter().flat_map(Example::values).filter(|stated| is_implied(stated));
    let identity = |stated: &Stated| (stated.path.clone(), stated.value.to_string());
    let mut counts = std::collections::HashMap::<_, usize>::new();
    for stated in implied {
        *counts.entry(identity(stated)).or_default() += 1;
    }
    for example in examples {
        let Some(tool) = example.tool() else { continue };
        for stated in example.values_mut().iter_mut().filter(|stated| is_implied(stated)) {
            let slot = slot_at(&forms[tool], &stated.path).map(|(_, slot)| slot);
            let is_choice =
                slot.is_some_and(|slot| is_closed(slot) || slot.choices().contains(&stated.value));
            let is_dated = slot.is_some_and(|slot| slot.takes.contains(&Takes::Calendar));
            if !is_choice && (is_dated || counts[&identity(stated)] < 2) {
                stated.how = How::Beyond;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_ignores_only_enum_values_and_order() {
        let of = |description: &str, mode: Value| {
            digest(&Tool::new("wash", description, json!({"properties": {"mode": mode}})))
        };
        let first = of("Wash.", json!({"type": "string", "enum": ["eco"]}));
        // Stored students hold digests, so this one may never change.
        assert_eq!(
            first,
            hex_digest(r#"["wash","Wash.",{"properties":{"mode":{"enum":[],"type":"string"}}}]"#)
        );
        assert_eq!(first, of("Wash.", json!({"enum": ["eco", "wool"], "type": "string"})));
        assert_ne!(first, of("Wash.", json!({"type": "string"})));
        assert_ne!(first, of("Dry.", json!({"type": "string", "enum": ["eco"]})));
    }
}
