//! Clearing a client's own request, in chat completions, Responses or Anthropic's Messages.
//!
//! A client sends its whole history each time, so refusing a secret there would end the
//! conversation for good. It is masked instead. Only what the client can still change is refused.

use errand_command::Catalogue;
use errand_config::route::Privacy;
use serde_json::{Map, Value};

use crate::gate::Gate;
use crate::outbound::{Outbound, Place};
use crate::secrets::{Kind, Kinds, Secrets};
use crate::{attachments, ciphertext};

/// Where the protocols keep the conversation.
const CONVERSATIONS: [&str; 2] = ["messages", "input"];
/// What a provider or a client has made up to tie things together.
const IDS: [&str; 7] =
    ["id", "call_id", "tool_call_id", "tool_use_id", "file_id", "item_id", "previous_response_id"];
/// Fields whose insides are the user's data, where any name may occur.
const DATA: [&str; 7] =
    ["input", "arguments", "parameters", "input_schema", "schema", "metadata", "variables"];

impl Gate {
    /// The body as an endpoint at `place` may get it, or the kinds of matter that keep it from there.
    pub fn relayed(
        &self,
        mut body: Value,
        configured: &Catalogue,
        place: Place,
    ) -> Result<Outbound<Value>, Kinds> {
        let mut found = Kinds::new();
        if place == Place::Elsewhere {
            leave_out_marked_turns(&mut body);
            found.extend(is_marked_private(&body).then_some(Kind::MarkedPrivate));
            found.extend(names_private_tool(&body, configured).then_some(Kind::PrivateTool));
            found.extend((self.level == Privacy::Strict).then_some(Kind::Strict));
            if self.level != Privacy::Open {
                found.extend(self.secrets.mask_body(&mut body));
            }
        }
        remove_marks(&mut body);
        if found.is_empty() { Ok(Outbound { value: body, place }) } else { Err(found) }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn messages(body: &Value) -> impl Iterator<Item = &Value> {
    CONVERSATIONS.iter().flat_map(|name| items(&body[name]))
}

fn conversations(body: &mut Value) -> impl Iterator<Item = &mut Vec<Value>> {
    let fields = body.as_object_mut().into_iter().flatten();
    let lists = fields.filter(|(name, _)| CONVERSATIONS.contains(&name.as_str()));
    lists.filter_map(|(_, list)| list.as_array_mut())
}

fn is_instruction(message: &Value) -> bool {
    message["role"] == "system" || message["role"] == "developer"
}

/// Whether a person wrote it. Anthropic's tool results have the user's role too.
fn starts_a_turn(message: &Value) -> bool {
    message["role"] == "user"
        && !items(&message["content"]).iter().any(|part| part["type"] == "tool_result")
}

/// Whether the request, or anything in its conversation, is marked `private`.
pub fn is_marked_private(body: &Value) -> bool {
    has_mark(body) || items(&body["system"]).iter().any(has_mark) || messages(body).any(is_marked)
}

fn is_marked(message: &Value) -> bool {
    has_mark(message) || items(&message["content"]).iter().any(has_mark)
}

/// A mark holds in any letter case, and with any value but a plain no.
fn has_mark(object: &Value) -> bool {
    let says_no = |value: &Value| {
        let word = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
        ["false", "no", "off", "0", "null", ""].contains(&word.trim())
    };
    let fields = [object, &object["metadata"]].into_iter().filter_map(Value::as_object);
    fields.flatten().any(|(name, value)| name.eq_ignore_ascii_case("private") && !says_no(value))
}

/// What was answered to a marked message tells of it, so the whole turn stays.
fn leave_out_marked_turns(body: &mut Value) {
    for conversation in conversations(body) {
        let turns = conversation.chunk_by(|_, next| !starts_a_turn(next));
        let mut stays: Vec<bool> = Vec::new();
        for turn in turns {
            let is_earlier = stays.len() + turn.len() < conversation.len();
            let is_left_out = is_earlier && turn.iter().any(is_marked);
            stays.extend(turn.iter().map(|message| is_left_out && !is_instruction(message)));
        }
        let mut stays = stays.into_iter();
        conversation.retain(|_| stays.next() != Some(true));
    }
}

/// Providers refuse a field that they do not know.
fn remove_marks(body: &mut Value) {
    let unmark = |object: &mut Value| {
        if let Value::Object(fields) = object {
            fields.retain(|name, _| !name.eq_ignore_ascii_case("private"));
        }
    };
    unmark(body);
    for message in conversations(body).flatten() {
        unmark(message);
        let parts = message.get_mut("content").and_then(Value::as_array_mut);
        parts.into_iter().flatten().for_each(unmark);
    }
}

/// Whether a tool that is offered, or was called earlier, is private.
fn names_private_tool(body: &Value, configured: &Catalogue) -> bool {
    let is_private = |entry: &Value| {
        let function = entry.get("function").unwrap_or(entry);
        let own = function["name"].as_str().and_then(|name| configured.get(name));
        own.is_some_and(|tool| tool.private) || has_mark(entry) || has_mark(function)
    };
    let calls = messages(body).flat_map(|message| {
        let blocks = items(&message["content"]).iter().chain([message]);
        let blocks =
            blocks.filter(|one| one["type"] == "tool_use" || one["type"] == "function_call");
        blocks.chain(items(&message["tool_calls"])).chain([&message["function_call"]])
    });
    items(&body["tools"]).iter().chain(items(&body["functions"])).chain(calls).any(is_private)
}

impl Secrets {
    /// Masks every secret, and gives the kinds of those that are to be refused.
    fn mask_body(&self, body: &mut Value) -> Kinds {
        let Value::Object(fields) = body else { return self.in_value(body) };
        let mut refused = Kinds::new();
        for (name, value) in fields {
            match value {
                Value::Array(conversation) if CONVERSATIONS.contains(&name.as_str()) => {
                    let count = conversation.len();
                    for (number, message) in (1..).zip(conversation) {
                        let is_new = number == count && starts_a_turn(message);
                        let is_refused = is_new || is_instruction(message);
                        let is_from_model =
                            message["role"] == "assistant" || message["role"].is_null();
                        let found = self.mask_part("", message, is_from_model);
                        refused.extend(found.into_iter().filter(|_| is_refused));
                    }
                }
                _ => refused.extend(self.mask_part(name, value, false)),
            }
        }
        refused
    }

    /// Masks the field `name` of one of the protocol's own objects.
    fn mask_part(&self, name: &str, value: &mut Value, is_from_model: bool) -> Kinds {
        match value {
            Value::String(id) if IDS.contains(&name) && !id.contains(' ') => Kinds::new(),
            Value::String(text) if name == "arguments" => self.mask_json(text),
            Value::String(text) => {
                attachments::mask_data_url(self, text).unwrap_or_else(|| self.mask_text(name, text))
            }
            _ if DATA.contains(&name) => self.mask("", value),
            Value::Array(items) => {
                items.iter_mut().flat_map(|one| self.mask_part(name, one, is_from_model)).collect()
            }
            Value::Object(fields) => self.mask_fields(fields, is_from_model),
            _ => self.mask(name, value),
        }
    }

    fn mask_fields(&self, fields: &mut Map<String, Value>, is_from_model: bool) -> Kinds {
        let is_sealed = ciphertext::is_sealed(fields);
        let attachment = attachments::field(fields);
        let mut found = Kinds::new();
        for (name, value) in fields {
            if is_from_model && ciphertext::is_ciphertext(name, value, is_sealed) {
                continue;
            }
            if let Value::String(text) = value
                && name == attachment
                && let Some(in_attachment) = attachments::mask_base64(self, text, 0)
            {
                found.extend(in_attachment);
            } else {
                found.extend(self.mask_part(name, value, is_from_model));
            }
        }
        found
    }

    /// A call's arguments must still be JSON afterwards.
    fn mask_json(&self, text: &mut String) -> Kinds {
        let Ok(mut arguments) = serde_json::from_str(text) else { return self.mask_text("", text) };
        let found = self.mask("", &mut arguments);
        if !found.is_empty() {
            *text = arguments.to_string();
        }
        // A name that was given twice has lost its first value in the reading.
        found.into_iter().chain(self.mask_text("", text)).collect()
    }
}
