//! A memory as a line of JSON, which `memory export` writes and `memory import` reads.

use errand_context::memory::checked;
use errand_store::{Layer, Memory};
use errand_text::line::{is_json_piece, means_private};
use errand_text::{excerpt, tr};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::display::time;

const VERSION: u32 = 1;

#[derive(Default, Deserialize)]
struct Written {
    version: Option<u32>,
    text: String,
    layer: Option<String>,
    session: Option<String>,
    private: Option<bool>,
    created: Option<String>,
    used: Option<String>,
}

pub(super) fn write(memory: &Memory) -> Value {
    let mut line = json!({"version": VERSION, "id": memory.id, "text": memory.text, "layer": memory.layer.name(),
        "private": memory.is_private, "created": time(memory.created), "used": time(memory.used)});
    if let Layer::Session(name) = &memory.layer {
        line["session"] = name.as_str().into();
    }
    line
}

/// The layer of this name, in the given session. With no name, it is the session's if there is one.
pub(super) fn layer(name: Option<&str>, session: Option<&str>) -> Result<Layer, String> {
    let name = name.unwrap_or(if session.is_some() { "session" } else { "long_term" });
    match (name.to_lowercase().replace('-', "_").as_str(), session) {
        ("long_term", _) => Ok(Layer::LongTerm),
        ("archived", _) => Ok(Layer::Archived),
        ("session", Some(session)) => errand_channels::session_name(session).map(Layer::Session),
        ("session", None) => {
            Err(tr!("the `session` layer needs a session's name", "`session` 层需要会话名称"))
        }
        _ => Err(tr!(
            "the layer is one of session, long_term and archived",
            "层应为 session、long_term 或 archived"
        )),
    }
}

/// Names count in any letter case, so that no memory loses its privacy or its session to one.
fn read_object(json: &str) -> serde_json::Result<Written> {
    let fields: Map<String, Value> = serde_json::from_str(json)?;
    let is_private = fields.iter().any(|(key, value)| *value == true && means_private(key));
    let fields = fields.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value));
    let written: Written = serde_json::from_value(fields.collect())?;
    Ok(Written { private: written.private.max(Some(is_private)), ..written })
}

/// Reads plain text or, if it starts with `{`, an object in which only `text` is required.
pub(super) fn read(line: &str, now: i64) -> Result<Memory, String> {
    let written = match line.trim_start() {
        json if json.starts_with('{') => {
            read_object(json).map_err(|error| excerpt(&error.to_string(), 200))?
        }
        piece if is_json_piece(piece) => {
            return Err(tr!(
                "it is a JSON array or a piece of JSON; write one memory a line, as `jq -c '.[]'` does",
                "这是 JSON 数组或 JSON 的片段；请每行写一条记忆，可用 `jq -c '.[]'` 转换"
            ));
        }
        text => Written { text: text.to_owned(), ..Written::default() },
    };
    if written.version > Some(VERSION) {
        return Err(tr!(
            "a newer errand wrote it; upgrade errand",
            "它由更新版本的 errand 写出；请升级 errand"
        ));
    }
    let seconds = |time: Option<String>| {
        let parsed = time.map(|time| time.parse().map(jiff::Timestamp::as_second)).transpose();
        parsed.map_err(|_| {
            tr!("write times like 2026-03-01T22:00:00Z", "时间请写成 2026-03-01T22:00:00Z 的形式")
        })
    };
    let created = seconds(written.created)?;
    let used = seconds(written.used)?;
    Ok(Memory {
        id: 0,
        text: checked(&written.text)?.to_owned(),
        layer: layer(written.layer.as_deref(), written.session.as_deref())?,
        is_private: written.private.unwrap_or(false),
        created: created.or(used).unwrap_or(now),
        used: used.or(created).unwrap_or(now),
    })
}
