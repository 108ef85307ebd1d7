//! A document's schemas, restated as plain JSON Schema for what a client sends.

use std::collections::{HashMap, HashSet};

use errand_text::{excerpt, tr};
use serde_json::{Value, json};

use super::linked::Linked;
use crate::schema::{facets, for_each_subschema, reachable, resolve};

const MAX_REFERENCES_IN_A_ROW: usize = 32;
/// Keywords that say nothing of what is valid, or that would move the base of a reference.
const DROPPED: [&str; 5] = ["xml", "externalDocs", "discriminator", "$id", "$schema"];
/// The extensions that errand reads.
const OURS: [&str; 2] = ["x-unit", "x-tense"];

fn target<'a>(document: &'a Value, reference: &str) -> Result<&'a Value, String> {
    resolve(document, reference).ok_or_else(|| {
        let shown = excerpt(reference, 200);
        if reference.starts_with('#') {
            tr!("`{shown}` is not in the document", "文档中没有 `{shown}`")
        } else {
            tr!(
                "`{shown}` is in another file; bundle the document into one",
                "`{shown}` 位于另一个文件中；请先把文档合并为一个文件"
            )
        }
    })
}

/// What a value refers to in the end, or else the value itself.
pub(super) fn follow<'a>(document: &'a Value, mut value: &'a Value) -> Result<&'a Value, String> {
    for _ in 0..MAX_REFERENCES_IN_A_ROW {
        match value["$ref"].as_str() {
            Some(reference) => value = target(document, reference)?,
            None => return Ok(value),
        }
    }
    Err(tr!("its references go round in a circle", "它的引用形成了循环"))
}

/// A field that is true or false. Neither YAML's `yes`, which is a text to us, nor a key in another
/// letter case may pass for false.
pub(super) fn flag(object: &Value, key: &str) -> Result<Option<bool>, String> {
    let mut fields = object.as_object().into_iter().flatten();
    let word = match fields.find(|(name, _)| name.eq_ignore_ascii_case(key)) {
        None | Some((_, Value::Null)) => return Ok(None),
        Some((_, Value::String(word))) => word.to_lowercase(),
        Some((_, other)) => other.to_string(),
    };
    match word.as_str() {
        "true" | "yes" | "on" => Ok(Some(true)),
        "false" | "no" | "off" => Ok(Some(false)),
        _ => Err(tr!(
            "a `{key}` in it is neither true nor false",
            "其中的 `{key}` 既不是 true 也不是 false"
        )),
    }
}

fn is_marked(document: &Value, schema: &Value, key: &str) -> bool {
    let says_so = |schema| flag(schema, key) == Ok(Some(true));
    says_so(schema) || follow(document, schema).is_ok_and(says_so)
}

/// Whether only the service writes it, as it does an id.
pub(super) fn is_read_only(document: &Value, schema: &Value) -> bool {
    is_marked(document, schema, "readOnly")
}

/// Many documents put `required: true` on a member, where JSON Schema wants a list on its object.
fn list_required(document: &Value, schema: &mut Value) {
    let members = schema["properties"].as_object().into_iter().flatten();
    let marked = members.filter(|(name, member)| {
        is_marked(document, member, "required") && !requires(schema, name)
    });
    let marked: Vec<Value> = marked.map(|(name, _)| json!(name)).collect();
    let is_flag = matches!(flag(schema, "required"), Ok(Some(_)));
    let Some(fields) = schema.as_object_mut() else { return };
    if is_flag {
        fields.shift_remove("required");
    }
    if !marked.is_empty()
        && let Value::Array(names) = fields.entry("required").or_insert(json!([]))
    {
        names.extend(marked);
    }
}

/// The schema, and all that it takes in through `$ref` and `allOf`.
fn parts<'a>(document: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    reachable(document, schema, |part| part["allOf"].as_array().into_iter().flatten())
}

fn requires(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|one| one == name))
}

/// Leaves out the members that only the service writes. One by which a nested object may be
/// referred to, as its `id` or a member that is also required, becomes optional instead.
fn settle_read_only(document: &Value, schema: &mut Value) {
    if ["properties", "allOf", "required"].iter().all(|key| schema.get(key).is_none()) {
        return;
    }
    let all = parts(document, schema);
    let members = all.iter().filter_map(|part| part["properties"].as_object()).flatten();
    let read_only = members.filter(|(_, member)| is_read_only(document, member));
    let settled: Vec<(String, Option<Value>)> = read_only
        .map(|(name, member)| {
            let is_kept = name == "id" || all.iter().any(|part| requires(part, name));
            (name.clone(), is_kept.then(|| member.clone()))
        })
        .collect();
    for (name, kept) in settled {
        make_optional(document, schema, &name);
        match (kept, schema.get_mut("properties")) {
            (Some(member), Some(Value::Object(own))) => drop(own.entry(name).or_insert(member)),
            (Some(member), None) => schema["properties"] = json!({ name: member }),
            (None, Some(Value::Object(own)))
                if own.get(&name).is_some_and(|own| is_read_only(document, own)) =>
            {
                own.shift_remove(&name);
            }
            _ => {}
        }
    }
}

fn make_optional(document: &Value, schema: &mut Value, name: &str) {
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|one| one != name);
    }
    for branch in schema.get_mut("allOf").and_then(Value::as_array_mut).into_iter().flatten() {
        // Elsewhere this shared schema may be right to require it, so a copy is changed.
        let shared = branch["$ref"].as_str().and_then(|reference| resolve(document, reference));
        match shared.filter(|shared| requires(shared, name) && shared.get("allOf").is_none()) {
            Some(shared) => *branch = shared.clone(),
            None if shared.is_some() => continue,
            None => {}
        }
        make_optional(document, branch, name);
    }
}

/// Holds each branch of a choice to the values of the discriminator that name it.
fn apply_discriminator(document: &Value, schema: &mut Value) {
    let discriminator = schema["discriminator"].clone();
    let Some(property) = discriminator["propertyName"].as_str() else { return };
    let keyword = if schema.get("oneOf").is_some() { "oneOf" } else { "anyOf" };
    for branch in schema.get_mut(keyword).and_then(Value::as_array_mut).into_iter().flatten() {
        let Some(reference) = branch["$ref"].as_str() else { continue };
        let own_name = reference.rsplit('/').next().unwrap_or_default();
        let is_this = |target: &Value| target == reference || target == own_name;
        let mapping = discriminator["mapping"].as_object().into_iter().flatten();
        let mut names: Vec<Value> =
            mapping.filter(|(_, target)| is_this(target)).map(|(name, _)| json!(name)).collect();
        if names.is_empty() {
            names = listed_values(document, branch, property, own_name);
        }
        let required =
            if is_this(&discriminator["defaultMapping"]) { vec![] } else { vec![property] };
        *branch = json!({"$ref": reference, "properties": {property: {"enum": names}}, "required": required});
    }
}

/// Many documents have no mapping, and give each branch its value in an enum.
fn listed_values(document: &Value, branch: &Value, property: &str, own_name: &str) -> Vec<Value> {
    let members = parts(document, branch).into_iter().map(|part| &part["properties"][property]);
    let listed: Vec<Value> = members
        .flat_map(|member| facets(document, member))
        .flat_map(|one| one["enum"].as_array().into_iter().flatten().chain(one.get("const")))
        .cloned()
        .collect();
    let is_own =
        |value: &&Value| value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(own_name));
    match listed.iter().find(is_own) {
        Some(value) => vec![value.clone()],
        None if listed.is_empty() => vec![json!(own_name)],
        None => listed,
    }
}

/// The schemas that a document's operations refer to.
pub(super) struct Definitions<'a> {
    document: &'a Value,
    /// The name in `$defs` for each reference.
    names: HashMap<String, String>,
    taken: HashSet<String>,
    uncopied: Vec<String>,
}

impl<'a> Definitions<'a> {
    pub fn new(document: &'a Value) -> Self {
        Self { document, names: HashMap::new(), taken: HashSet::new(), uncopied: Vec::new() }
    }

    pub fn is_marked_required(&self, schema: &Value) -> bool {
        is_marked(self.document, schema, "required")
    }

    /// A param's schema. One that only refers to a plain value, such as an enum, becomes that.
    pub fn param(&mut self, schema: &Value) -> Result<Value, String> {
        let end = follow(self.document, schema)?;
        let is_plain = matches!(end["type"].as_str(), Some(kind) if kind != "object");
        let mut copy = if is_plain { end.clone() } else { schema.clone() };
        if let (Some(fields), Some(beside)) = (copy.as_object_mut(), schema.as_object()) {
            fields.extend(beside.clone().into_iter().filter(|(key, _)| key != "$ref"));
        }
        self.adopt(&mut copy);
        Ok(copy)
    }

    fn adopt(&mut self, schema: &mut Value) {
        list_required(self.document, schema);
        apply_discriminator(self.document, schema);
        settle_read_only(self.document, schema);
        if let Ok(Some(is_nullable)) = flag(schema, "nullable") {
            schema["nullable"] = is_nullable.into();
        }
        let Some(fields) = schema.as_object_mut() else { return };
        fields.retain(|key, _| {
            !DROPPED.contains(&key.as_str())
                && (!key.starts_with("x-") || OURS.contains(&key.as_str()))
        });
        if let Some(Value::String(reference)) = fields.get_mut("$ref") {
            *reference = format!("#/$defs/{}", self.name(reference));
        }
        for_each_subschema(schema, |_, inner| self.adopt(inner));
    }

    fn name(&mut self, reference: &str) -> String {
        if let Some(name) = self.names.get(reference) {
            return name.clone();
        }
        let last = reference.rsplit('/').next().unwrap_or_default();
        let mut name = last.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        self.names.insert(reference.to_owned(), name.clone());
        self.uncopied.push(reference.to_owned());
        name
    }

    /// Copies each, once for the whole document.
    pub fn finish(mut self) -> Linked {
        let mut copies = Vec::new();
        while let Some(reference) = self.uncopied.pop() {
            let schema = target(self.document, &reference);
            let mut copy =
                schema.and_then(|schema| follow(self.document, schema).map(|_| schema.clone()));
            copy.iter_mut().for_each(|copy| self.adopt(copy));
            copies.push((self.names[&reference].clone(), copy));
        }
        Linked::new(copies)
    }
}
