//! An operation's body as params: its members, or else one param for the whole of it.

use errand_text::{excerpt, tr};
use serde_json::{Value, json};

use super::operation::{Entry, Params, style_of};
use super::schemas::{flag, follow, is_read_only};
use crate::http::{Field, Place, Style};
use crate::schema::{facets, resolve};

fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_lowercase()
}

fn is_json(media_type: &str) -> bool {
    let essence = essence(media_type);
    essence.ends_with("/json") || essence.ends_with("+json") || essence == "*/*"
}

pub(super) fn is_form(media_type: &str) -> bool {
    essence(media_type) == "application/x-www-form-urlencoded"
}

enum Shape<'a> {
    /// One object. It has each member's schema, and the names of those that are required.
    Members(Vec<(&'a str, &'a Value)>, Vec<&'a str>),
    /// A list, a choice of shapes, or free in form.
    Whole,
}

fn shape<'a>(document: &'a Value, body: &'a Value, is_form: bool) -> Result<Shape<'a>, String> {
    let (mut members, mut required) = (Vec::new(), Vec::new());
    // Where it is not said, JSON may have any members, and a form has none.
    let mut is_open = !is_form;
    for facet in facets(document, body) {
        // A choice between the object and `null` is how an optional body is often written.
        let is_choice = |key: &str| {
            let branches = facet[key].as_array().into_iter().flatten();
            branches.filter(|branch| branch["type"] != "null").count() > 1
        };
        let is_dangling = facet["$ref"].as_str().is_some_and(|to| resolve(document, to).is_none());
        let is_conditional = ["if", "dependentSchemas"].iter().any(|key| facet.get(key).is_some());
        if is_choice("oneOf") || is_choice("anyOf") || is_conditional || is_dangling {
            return Ok(Shape::Whole);
        }
        is_open = facet.get("additionalProperties").map_or(is_open, |others| others != false);
        let properties = facet["properties"].as_object().into_iter().flatten();
        let sent = properties.filter(|(_, schema)| !is_read_only(document, schema));
        members.extend(sent.map(|(name, schema)| (name.as_str(), schema)));
        match &facet["required"] {
            Value::Null | Value::Bool(false) => {}
            Value::Array(names) => required.extend(names.iter().filter_map(Value::as_str)),
            _ => {
                return Err(tr!(
                    "in its body's schema, `required` is not a list of names",
                    "它的请求体 schema 中，`required` 不是名称列表"
                ));
            }
        }
    }
    Ok(if members.is_empty() && is_open { Shape::Whole } else { Shape::Members(members, required) })
}

/// How an entry of a form's `encoding` has its member written.
fn form_style(encoding: &Value) -> Result<Style, String> {
    if ["style", "explode", "allowReserved"].iter().any(|key| encoding.get(key).is_some()) {
        return style_of(encoding, Place::Query);
    }
    let is_json = encoding["contentType"].as_str().is_some_and(is_json);
    Ok(if is_json { Style::Json } else { Style::FormField })
}

impl Entry<'_> {
    pub(super) fn add_body(&self, params: &mut Params) -> Result<(), String> {
        let body = follow(self.document, &self.operation["requestBody"])?;
        let Some(types) = body["content"].as_object().filter(|types| !types.is_empty()) else {
            return Ok(());
        };
        let unsupported = || {
            let types = excerpt(&types.keys().cloned().collect::<Vec<_>>().join(", "), 200);
            tr!(
                "its body is {types}, and only JSON and plain forms are sent",
                "它的请求体是 {types}，而目前只能发送 JSON 和普通表单"
            )
        };
        let (media_type, content) = types
            .get_key_value("application/json")
            .or_else(|| types.iter().find(|(media_type, _)| is_json(media_type)))
            .or_else(|| types.iter().find(|(media_type, _)| is_form(media_type)))
            .ok_or_else(unsupported)?;
        let content = follow(self.document, content)?;
        let media_type = if media_type.contains('*') { "application/json" } else { media_type };
        let is_required = flag(body, "required")? == Some(true);
        params.operation.media_type = Some(media_type.to_owned());
        params.operation.needs_body = is_required;
        let encodings = content["encoding"].as_object().filter(|_| is_form(media_type));
        for (name, encoding) in encodings.into_iter().flatten() {
            params.operation.form_styles.insert(name.clone(), form_style(encoding)?);
        }
        let anything = json!({});
        let schema = content.get("schema").unwrap_or(&anything);
        match shape(self.document, schema, is_form(media_type))? {
            Shape::Members(members, required) => members.iter().try_for_each(|(name, schema)| {
                let field = Field::new(name, Place::Body, Style::FormField);
                params.add(field, schema, &Value::Null, required.contains(name))
            }),
            Shape::Whole => {
                let field = Field::new("body", Place::WholeBody, Style::Json);
                params.add(field, schema, &body["description"], is_required)
            }
        }
    }
}
