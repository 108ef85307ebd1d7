//! The tools as a hosted model is told of them.

use std::collections::HashMap;
use std::sync::Arc;

use errand_command::{Catalogue, Tool, schema};
use errand_config::remote::Api;
use errand_hosted::{Settings, items};
use serde::Serialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::param_names::ParamNames;
use crate::plain_schema;

pub(crate) const MAX_NAME_LENGTH: usize = 64;
/// OpenAI and Anthropic refuse these at a schema's root.
const NOT_AT_THE_ROOT: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"];

pub(crate) struct Offer {
    /// Every tool of the request, private or not.
    pub whole: Arc<Catalogue>,
    /// Those that the endpoint may see, and so call.
    pub catalogue: Catalogue,
    pub tools: Vec<Described>,
    /// From names on the wire to the catalogue's.
    methods: HashMap<String, String>,
    params_to_wire: ParamNames,
    /// Whatever the dialect, since a saved or recorded reply may be any provider's.
    params_from_wire: ParamNames,
}

/// What a provider asks of schemas, beyond what all do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dialect {
    pub plain_schemas: bool,
    pub ascii_params: bool,
}

impl Dialect {
    pub(crate) fn of(settings: &Settings) -> Self {
        let provider = &settings.endpoint.provider;
        Self {
            plain_schemas: provider.plain_schemas,
            ascii_params: provider.ascii_params || settings.api == Api::Messages,
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Described {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    pub parameters: Value,
}

impl Offer {
    pub(crate) fn new(whole: Arc<Catalogue>, may_see_private: bool, dialect: Dialect) -> Self {
        let catalogue = whole.filter(|tool| may_see_private || !tool.private);
        let stand_ins = ParamNames::of(&catalogue);
        let mut offer = Self {
            whole,
            catalogue: catalogue.clone(),
            tools: Vec::new(),
            methods: HashMap::new(),
            params_from_wire: stand_ins.reversed(),
            params_to_wire: if dialect.ascii_params { stand_ins } else { ParamNames::default() },
        };
        for tool in catalogue.tools() {
            let name = offer.wire_name(&tool.name);
            offer.methods.insert(name.clone(), tool.name.clone());
            let names = &offer.params_to_wire;
            let mut schema = tool.standard_schema().clone();
            // A reference could lead through a name that is about to change.
            if dialect.plain_schemas || names.occur_in(&schema) {
                schema = plain_schema::plain(&schema);
                names.in_schema(&mut schema);
            }
            let (parameters, conditions) = parameters(&schema);
            let description = description(tool, &name, conditions, names);
            offer.tools.push(Described { name, description, parameters });
        }
        offer
    }

    /// A name that providers accept and that no other tool has. One that they already accept is left alone.
    pub(crate) fn wire_name(&self, method: &str) -> String {
        let is_allowed =
            |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-');
        let plain = method.replace(|character| !is_allowed(character), "_");
        let fits = (1..=MAX_NAME_LENGTH).contains(&plain.len());
        let is_free = |name: &String| {
            self.catalogue.get(name).is_none()
                && self.methods.get(name).is_none_or(|owner| owner == method)
        };
        if fits && (plain == method || (method.is_ascii() && is_free(&plain))) {
            return plain;
        }
        marked_name(method, &plain, is_free)
    }

    /// The catalogue's name for a name on the wire.
    pub(crate) fn method<'a>(&'a self, name: &'a str) -> &'a str {
        self.methods.get(name).map_or(name, String::as_str)
    }

    pub(crate) fn wire_params(&self, params: &Value) -> Value {
        self.params_to_wire.in_params(params.clone())
    }

    /// Params from the wire, under the catalogue's names.
    pub(crate) fn own_params(&self, params: Value) -> Value {
        self.params_from_wire.in_params(params)
    }
}

/// `plain`, which is ASCII, with a mark that depends only on the `original` unless that one is taken.
pub(crate) fn marked_name(
    original: &str,
    plain: &str,
    is_free: impl Fn(&String) -> bool,
) -> String {
    let mut digest = Sha256::digest(original);
    loop {
        let mark = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]);
        let name = format!("{}_{mark:08x}", &plain[..plain.len().min(MAX_NAME_LENGTH - 9)]);
        if is_free(&name) {
            return name;
        }
        digest = Sha256::digest(digest);
    }
}

/// No provider has a field for examples or aliases, so they go in the description.
fn description(
    tool: &Tool,
    name: &str,
    conditions: Map<String, Value>,
    names: &ParamNames,
) -> String {
    let mut text = tool.description.clone();
    if name.len() != tool.name.len() {
        text += &format!("\nIts full name is {}.", tool.name);
    }
    if !conditions.is_empty() {
        text += &format!("\nThe arguments must also match this schema: {}", json!(conditions));
    }
    for (param, values) in &tool.aliases {
        let param = names.get(param);
        text += &format!("\nValues of {param}, and what people call them: {}", json!(values));
    }
    for example in &tool.examples {
        text += &format!("\nExample: {}", json!(example.input));
        text.extend(
            example.params.clone().map(|params| format!(" -> {}", names.in_params(params))),
        );
    }
    text.trim_start().to_owned()
}

/// The schema as a plain object, and the conditions that had to leave its root. Validation still uses the whole.
fn parameters(standard: &Value) -> (Value, Map<String, Value>) {
    let mut root = standard.as_object().cloned().unwrap_or_default();
    let conditions: Map<_, _> =
        NOT_AT_THE_ROOT.iter().filter_map(|key| root.shift_remove_entry(*key)).collect();
    let mut properties = standard["properties"].as_object().cloned().unwrap_or_default();
    if !conditions.is_empty() {
        let mut options = Map::new();
        let facets = schema::facets(standard, standard);
        let declared = facets.iter().filter_map(|facet| facet["properties"].as_object());
        for (name, option) in declared.flatten() {
            if let Value::Array(known) = options.entry(name).or_insert(json!([]))
                && !known.contains(option)
            {
                known.push(option.clone());
            }
        }
        for (name, options) in options {
            let is_one = options.get(1).is_none();
            let either = if is_one { options[0].clone() } else { json!({"anyOf": options}) };
            properties.entry(name).or_insert(either);
        }
    }
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    let mut root = Value::Object(root);
    give_arrays_items(&mut root);
    (root, conditions)
}

/// Some providers refuse an array that does not say what it holds.
fn give_arrays_items(schema: &mut Value) {
    let is_array = schema["type"] == "array" || items(&schema["type"]).contains(&json!("array"));
    if is_array && !schema["items"].is_object() {
        if schema["items"] == false && schema.get("maxItems").is_none() {
            schema["maxItems"] = items(&schema["prefixItems"]).len().into();
        }
        schema["items"] = json!({});
    }
    schema::for_each_subschema(schema, |_, inner| give_arrays_items(inner));
}
