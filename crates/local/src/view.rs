//! A tool as the small model sees it: spoken aliases in place of enum values, and long enums left out.

use errand_command::Tool;
use errand_command::schema::{facets, for_each_subschema};
use errand_text::excerpt;
use serde_json::{Value, json};

use crate::grammar::Enums;

/// A longer enum is shortlisted for each request.
const LONGEST_ENUM: usize = 24;
/// Some servers put a manual in a description. These are in characters.
const LONGEST_DESCRIPTION: usize = 600;
const LONGEST_PARAM_DESCRIPTION: usize = 240;

/// In bytes of JSON, which is about 1,500 tokens.
const LONGEST_SCHEMA: usize = 5000;

pub struct View {
    /// `name`, `description` and `parameters`, for the prompt.
    pub shown: Value,
    /// Short enums that have aliases, with every way of saying each value.
    pub enums: Enums,
    /// Each param with a long enum, and its values.
    pub long_enums: Vec<(String, Vec<Value>)>,
}

/// An identifier as words: `light.kitchenLamp_2` is `light kitchen lamp 2`.
pub fn spoken(name: &str) -> String {
    errand_language::words_of_name(name).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The ways of saying an enum value: itself and its aliases. An identifier that has aliases is said only by them.
fn sayings(tool: &Tool, param: &str, value: &Value) -> Vec<Value> {
    let own = text_of(value);
    let aliases = tool
        .aliases
        .get(param)
        .and_then(|aliases| aliases.get(&own))
        .map_or(&[][..], Vec::as_slice);
    let is_plain = own.chars().all(|character| character.is_alphabetic() || character == ' ');
    let is_said = aliases.is_empty() || (is_plain && !aliases.contains(&own));
    is_said
        .then(|| value.clone())
        .into_iter()
        .chain(aliases.iter().map(|alias| alias.as_str().into()))
        .collect()
}

/// Every way of saying any of these values.
pub fn all_sayings(tool: &Tool, param: &str, values: &[Value]) -> Vec<Value> {
    values.iter().flat_map(|value| sayings(tool, param, value)).collect()
}

/// The tool's top-level params, each with its schema.
pub fn params_of(tool: &Tool) -> impl Iterator<Item = (&String, &Value)> {
    tool.standard_schema()["properties"].as_object().into_iter().flatten()
}

/// The values of a top-level param's enum, or of its items'.
pub fn enum_of<'a>(tool: &'a Tool, param: &str) -> Option<&'a Vec<Value>> {
    let root = tool.standard_schema();
    let own = facets(root, &root["properties"][param]);
    let items = own.iter().flat_map(|facet| facets(root, &facet["items"]));
    own.iter().copied().chain(items).find_map(|facet| facet["enum"].as_array())
}

/// Puts the enum values back in the place of their aliases.
pub fn resolve_aliases(tool: &Tool, params: &mut Value) {
    for param in tool.aliases.keys() {
        let (Some(given), Some(values)) = (params.get_mut(param), enum_of(tool, param)) else {
            continue;
        };
        let given = if let Value::Array(items) = given {
            items.as_mut_slice()
        } else {
            std::slice::from_mut(given)
        };
        for given in given {
            if let Some(value) =
                values.iter().find(|value| sayings(tool, param, value).contains(given))
            {
                given.clone_from(value);
            }
        }
    }
}

impl View {
    /// A tool that is not lasting is read for one request, so each of its tokens costs that request.
    pub fn new(tool: &Tool, is_lasting: bool) -> Self {
        let mut enums = Enums::new();
        let mut long_enums = Vec::new();
        let mut parameters = tool.standard_schema().clone();
        for (param, _) in params_of(tool) {
            let Some(values) = enum_of(tool, param) else { continue };
            let said = all_sayings(tool, param, values);
            if said.len() > LONGEST_ENUM {
                long_enums.push((param.clone(), values.clone()));
            } else if said != *values {
                replace_enum(&mut parameters, values, &said);
                enums.insert(param.clone(), said);
            }
        }
        shorten(&mut parameters);
        fit(&mut parameters);
        if !is_lasting {
            drop_what_the_grammar_knows(&mut parameters);
        }

        let description = excerpt(&tool.description, LONGEST_DESCRIPTION);
        Self {
            shown: json!({"name": tool.name, "description": description, "parameters": parameters}),
            enums,
            long_enums,
        }
    }
}

fn replace_enum(schema: &mut Value, values: &[Value], said: &[Value]) {
    if schema["enum"].as_array().is_some_and(|found| found == values) {
        schema["enum"] = said.into();
    }
    for_each_subschema(schema, |_, inner| replace_enum(inner, values, said));
}

/// Cuts a big schema down to its top-level params, and then to the first of those, the required ones before all.
fn fit(schema: &mut Value) {
    if schema.to_string().len() <= LONGEST_SCHEMA {
        return;
    }
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let mut params: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    params.sort_by_key(|(name, _)| !required.contains(&name.as_str().into()));
    let mut length = 0;
    let brief = |(name, own): (&String, &Value)| {
        let description =
            excerpt(own["description"].as_str().unwrap_or_default(), LONGEST_PARAM_DESCRIPTION / 4);
        let brief =
            json!({"type": own["type"].as_str().unwrap_or("string"), "description": description});
        length += name.len() + brief.to_string().len();
        (length <= LONGEST_SCHEMA).then(|| (name.clone(), brief))
    };
    let properties: serde_json::Map<_, _> = params.into_iter().map_while(brief).collect();
    let required: Vec<_> = required
        .into_iter()
        .filter(|name| name.as_str().is_some_and(|name| properties.contains_key(name)))
        .collect();
    *schema = json!({"type": "object", "properties": properties, "required": required});
}

/// Leaves each plain param its description alone. The grammar gives it its type, and demands it if it is required.
fn drop_what_the_grammar_knows(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    fields.retain(|key, _| key != "required" && key != "type");
    let params = fields.get_mut("properties").and_then(Value::as_object_mut);
    for param in params.into_iter().flat_map(|params| params.values_mut()) {
        if let Some(own) = param.as_object_mut().filter(|own| own.contains_key("description")) {
            own.retain(|key, kind| key != "type" || *kind == "array");
            if own.len() == 1 {
                *param = own["description"].take();
            }
        }
    }
}

/// Drops what costs tokens and tells the model nothing. The grammar and validation still use all of it.
fn shorten(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    fields.retain(|key, value| match (key.as_str(), value) {
        ("title" | "$comment" | "$id", _) | ("additionalProperties", Value::Bool(false)) => false,
        ("enum", Value::Array(values)) => values.len() <= LONGEST_ENUM,
        ("description", Value::String(text)) => {
            *text = excerpt(text, LONGEST_PARAM_DESCRIPTION);
            true
        }
        _ => true,
    });
    for_each_subschema(schema, |_, inner| shorten(inner));
}
