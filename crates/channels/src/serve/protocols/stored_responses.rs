//! The responses that a local tier gave, to which a later request may refer by id.
//!
//! The hosted model has never seen them, so such a request is spelt out before anything reads it. They
//! are kept only in memory, since no sentence is stored on disk unless the user asks for that.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use axum::http::StatusCode;
use errand_privacy::is_marked_private;
use errand_text::tr;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{items, random_letters};
use crate::lock;
use crate::serve::refusal::Refusal;

/// Past this, the oldest are forgotten.
const MOST_BYTES: usize = 32 << 20;
const RESPONSE_PREFIX: &str = "resp_errand_";
const ITEM_PREFIX: &str = "fc_errand_";

/// The ids of one response and of its items, which share a key.
pub(super) struct Ids(String);

impl Ids {
    pub fn new() -> Self {
        Self(random_letters(24))
    }

    pub fn response(&self) -> String {
        format!("{RESPONSE_PREFIX}{}", self.0)
    }

    pub fn item(&self, index: usize) -> String {
        format!("{ITEM_PREFIX}{}_{index}", self.0)
    }
}

#[derive(Default)]
pub(super) struct StoredResponses(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// Each is a [`Stored`] as JSON, which is a tenth of the size.
    by_key: HashMap<String, String>,
    oldest_first: VecDeque<String>,
    bytes: usize,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    /// The request's input, and then the output.
    items: Vec<Value>,
    is_private: bool,
}

fn input_items(body: &Value) -> Vec<Value> {
    match body["input"].as_str() {
        Some(text) => vec![json!({"role": "user", "content": text})],
        None => items(&body["input"]).to_vec(),
    }
}

impl StoredResponses {
    pub fn keep(&self, ids: &Ids, body: &Value, output: &[Value]) {
        let mut items = input_items(body);
        items.extend_from_slice(output);
        let text = json!(Stored { items, is_private: is_marked_private(body) }).to_string();
        let mut table = lock(&self.0);
        table.bytes += text.len();
        table.by_key.insert(ids.0.clone(), text);
        table.oldest_first.push_back(ids.0.clone());
        while table.bytes > MOST_BYTES
            && let Some(oldest) = table.oldest_first.pop_front()
        {
            table.bytes -= table.by_key.remove(&oldest).map_or(0, |text| text.len());
        }
    }

    /// Puts what we stored in the place of each reference to it, and takes our ids off the items.
    pub fn spell_out(&self, body: &mut Value) -> Result<(), Refusal> {
        let mut is_private = false;
        let previous = body["previous_response_id"].as_str().unwrap_or_default();
        if let Some(key) = previous.strip_prefix(RESPONSE_PREFIX) {
            let mut stored = self.find(key)?;
            is_private = stored.is_private;
            stored.items.extend(input_items(body));
            body["input"] = stored.items.into();
            body.as_object_mut().map(|fields| fields.shift_remove("previous_response_id"));
        }
        // Many references to one long conversation must not each cost a reading of it.
        let mut read = HashMap::new();
        for item in body.get_mut("input").and_then(Value::as_array_mut).into_iter().flatten() {
            let Some(own) = own_id(item) else { continue };
            if item["type"] != "function_call" {
                let key = own.split('_').next().unwrap_or_default().to_owned();
                if !read.contains_key(&key) {
                    let mut stored = self.find(&key)?;
                    is_private |= stored.is_private;
                    stored.items.retain(|one| own_id(one).is_some());
                    read.insert(key.clone(), stored.items);
                }
                let found = read[&key].iter().find(|one| one["id"] == item["id"]);
                *item = found.ok_or_else(forgotten)?.clone();
            }
            item.as_object_mut().map(|fields| fields.shift_remove("id"));
        }
        if is_private {
            body["private"] = true.into();
        }
        Ok(())
    }

    fn find(&self, key: &str) -> Result<Stored, Refusal> {
        let text = lock(&self.0).by_key.get(key).cloned();
        text.and_then(|text| serde_json::from_str(&text).ok()).ok_or_else(forgotten)
    }
}

/// What follows the prefix in the id of an item that we gave.
fn own_id(item: &Value) -> Option<&str> {
    item["id"].as_str()?.strip_prefix(ITEM_PREFIX)
}

fn forgotten() -> Refusal {
    let message = tr!(
        "the request refers to a response that errand gave, and this server does not have it: it had `store: false`, \
         is too old, or came from another instance or before a restart; send the whole conversation in `input`",
        "请求引用了 errand 给出的响应，但此服务器没有它：该响应设置了 `store: false`、时间太久，或来自其他实例或重启之前；\
         请在 `input` 中发送完整的对话"
    );
    Refusal::new(StatusCode::BAD_REQUEST, "previous_response_not_found", message)
}
