//! What a provider has encrypted or signed. It is random, so now and then it has the form of a key.

use serde_json::{Map, Value};

const FIELDS: [&str; 5] = [
    "encrypted_content",
    "signature",
    "thought_signature",
    "thought_signatures",
    "thoughtSignature",
];
/// The kinds of block whose `data` is ciphertext.
const BLOCKS: [&str; 2] = ["redacted_thinking", "reasoning.encrypted"];

/// Takes the ciphertext out of a provider's own data, and leaves its readable reasoning.
pub(crate) fn remove(opaque: &mut Value) {
    match opaque {
        Value::Array(items) => items.iter_mut().for_each(remove),
        Value::Object(fields) => {
            let is_sealed = is_sealed(fields);
            fields.retain(|name, value| !is_ciphertext(name, value, is_sealed));
            fields.values_mut().for_each(remove);
        }
        _ => {}
    }
}

/// Whether the block's `data` is ciphertext.
pub(crate) fn is_sealed(block: &Map<String, Value>) -> bool {
    block.get("type").and_then(Value::as_str).is_some_and(|kind| BLOCKS.contains(&kind))
}

pub(crate) fn is_ciphertext(name: &str, value: &Value, is_sealed: bool) -> bool {
    (FIELDS.contains(&name) || (is_sealed && name == "data")) && is_encoded(value)
}

/// Whether the value is base64, in either alphabet, or a list of such texts.
fn is_encoded(value: &Value) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+/-_=".contains(&byte);
    match value {
        Value::String(text) => text.bytes().all(is_digit),
        Value::Array(items) => items.iter().all(is_encoded),
        _ => false,
    }
}
