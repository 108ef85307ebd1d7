//! The request line.

use std::borrow::Cow;
use std::fmt;

use errand_text::line::{is_comment, is_json_piece, means_private};
use errand_text::tr;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Number, Value};

use crate::meta::{self, LongMeta};
use crate::{Cause, Decision, Failure, is_false};

/// The longest `input`.
pub const MAX_INPUT_BYTES: usize = 1 << 20;
/// The longest line of any kind.
pub const MAX_LINE_BYTES: usize = 32 << 20;

/// The caller's name for a request, echoed in its decision.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a string or a number")]
pub enum Id {
    Number(Number),
    Text(String),
}

impl From<u64> for Id {
    fn from(number: u64) -> Self {
        Self::Number(number.into())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

/// A sentence to decide, and what surrounds it. Only `input` is required, and unknown fields are ignored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Request {
    /// Defaults to the line number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Id>,
    pub input: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scene: Option<String>,
    /// Instructions for the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// What the model should know for this request only, such as memories. It follows the stable parts of the prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub situation: Option<String>,
    /// Asks no model: the decision is a `reply` whose `prompt` is exactly what would have been sent.
    #[serde(default, skip_serializing_if = "is_false")]
    pub show_prompt: bool,
    /// Pins the clock: an RFC 3339 time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub now: Option<String>,
    /// Earlier decision lines, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty", serialize_with = "write_history")]
    pub history: Vec<Decision>,
    /// Replaces the catalogue for deciding this line. It only describes: it grants nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Value>,
    /// Says that these `tools` will come again, so work done on them is worth keeping on disk.
    #[serde(default, skip_serializing_if = "is_false")]
    pub lasting_tools: bool,
    /// Says that words would be thrown away, so the local model declines instead of writing a reply.
    #[serde(default, skip_serializing_if = "is_false")]
    pub commands_only: bool,
    /// Makes the router skip every tier but the remote model, which alone obeys a policy in `system`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub remote_only: bool,
    /// The rounds already run for this same request, with their results. The model carries on after them.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "write_so_far")]
    pub so_far: Option<Box<Decision>>,
    /// An RFC 3339 time after which nothing is decided or run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<String>,
    /// The request must stay on the machine.
    #[serde(default, skip_serializing_if = "is_false")]
    pub private: bool,
    /// Any JSON of the caller's, which is echoed on the decision.
    ///
    /// Nothing else sees it: a serialized request, which is what a worker gets, has no `meta` of its
    /// own or in its earlier lines.
    #[serde(default, skip_serializing)]
    pub meta: Option<Value>,
    /// Takes the place of `meta` when a line gives one of over 64 KiB.
    #[doc(hidden)]
    #[serde(skip)]
    pub long_meta: Option<LongMeta>,
}

/// The fields that are read however long they are.
const READ_WHOLE: &str =
    "id input scene system situation now history tools so_far deadline private";

fn without_meta(line: &Decision) -> Cow<'_, Decision> {
    let mut line = Cow::Borrowed(line);
    if line.meta.is_some() || line.long_meta.is_some() {
        let line = line.to_mut();
        (line.meta, line.long_meta) = (None, None);
    }
    line
}

fn write_history<S: Serializer>(lines: &[Decision], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(lines.iter().map(without_meta))
}

fn write_so_far<S: Serializer>(
    line: &Option<Box<Decision>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    line.as_deref().map(without_meta).serialize(serializer)
}

impl Request {
    /// A request of plain text, which is never read as JSON.
    pub fn new(input: impl Into<String>) -> Self {
        Self { input: input.into(), ..Self::default() }
    }

    /// Reads one line: plain text, or a JSON object if it starts with `{`.
    ///
    /// A line that is no request gives the decision that answers it: `declined` for a comment, and
    /// `error` for a bad object or any other piece of JSON.
    pub fn from_line(line: &str, number: u64) -> Result<Self, Box<Decision>> {
        if is_comment(line) {
            return Err(Self::comment(line, number));
        }
        if !line.trim_start().starts_with('{') {
            return if is_json_piece(line) {
                Err(Self::json_piece(number))
            } else {
                Self::new(line).checked(number)
            };
        }
        let is_too_deep = errand_parser::is_too_deep(line);
        let (long_meta, line) =
            meta::set_aside(line, |name| READ_WHOLE.split(' ').any(|one| one == name));
        let (long_meta, line) = (long_meta.filter(|_| !is_too_deep), &*line);
        let refuse = |code: &str, message: String| {
            let mut decision = Decision::error(Failure::new(code, message));
            decision.id = member(line, "id").or(Some(number.into()));
            decision.meta = member(line, "meta").filter(|meta: &Value| !meta.is_null());
            decision.long_meta.clone_from(&long_meta);
            Box::new(decision)
        };
        if is_too_deep {
            let cause = errand_parser::Error::TooDeep;
            return Err(refuse("too_deep", tr!("{cause}; flatten it", "{cause}；请减少嵌套")));
        }
        let mut fields: Map<String, Value> = serde_json::from_str(line).map_err(|error| {
            let message = tr!(
                "line {number} starts with `{{` but is not JSON ({error}); write one whole object a line, as `jq -c .` does",
                "第 {number} 行以 `{{` 开头但不是 JSON（{error}）；每行应是一个完整的对象，可用 `jq -c .` 转换"
            );
            refuse("bad_request", message)
        })?;
        fields.retain(|_, value| !value.is_null());
        read_private(&mut fields);
        let request: Self = serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
            let message = tr!(
                "line {number} is not a request ({error}); the least is {{\"input\": \"a sentence\"}}",
                "第 {number} 行不是有效的请求（{error}）；至少应为 {{\"input\": \"一句话\"}}"
            );
            refuse("bad_request", errand_text::excerpt(&message, 500))
        })?;
        Self { long_meta, ..request }.checked(number)
    }

    /// The decision that answers a comment line.
    #[doc(hidden)]
    pub fn comment(line: &str, number: u64) -> Box<Decision> {
        let mut decision = Decision::default().decline_for(Cause::Comment);
        decision.id = Some(number.into());
        decision.input = line.to_owned();
        Box::new(decision)
    }

    /// The decision that answers a line of JSON that is not one whole object.
    #[doc(hidden)]
    pub fn json_piece(number: u64) -> Box<Decision> {
        let message = tr!(
            "line {number} is a piece of JSON, not a request; write one whole object a line, as `jq -c .` \
             does, or `jq -c '.[]'` for an array",
            "第 {number} 行是 JSON 的片段，不是请求；每行应是一个完整的对象，可用 `jq -c .` 转换，\
             数组则用 `jq -c '.[]'`"
        );
        let mut decision = Decision::error(Failure::new("bad_request", message));
        decision.id = Some(number.into());
        Box::new(decision)
    }

    /// Applies the limits, and gives the request `number` as its id if it has none.
    pub fn checked(mut self, number: u64) -> Result<Self, Box<Decision>> {
        self.id.get_or_insert(number.into());
        let is_bad = |time: &str| zoned(time).is_none();
        let times = [("now", &self.now), ("deadline", &self.deadline)];
        let bad_time = times.into_iter().find(|(_, time)| time.as_deref().is_some_and(is_bad));
        let failure = if self.input.len() > MAX_INPUT_BYTES {
            let size = std::mem::take(&mut self.input).len();
            let message = tr!(
                "the input has {size} bytes, over the limit of 1 MiB; send less text",
                "输入有 {size} 字节，超过 1 MiB 的上限；请缩短文本"
            );
            Failure::new("input_too_large", message)
        } else if self.input.trim().is_empty() {
            let message = tr!("the input is empty; give a sentence", "输入为空；请给出一句话");
            Failure::new("bad_request", message)
        } else if let Some((field, _)) = bad_time {
            let message = tr!(
                "`{field}` is not a time; write it like 2026-03-01T22:00:00+08:00",
                "`{field}` 不是有效的时间；请写成 2026-03-01T22:00:00+08:00 的形式"
            );
            Failure::new("bad_request", message)
        } else {
            return Ok(self);
        };
        Err(Box::new(Decision::error(failure).answering(&self)))
    }

    /// The time of this request: `now` in its own offset if pinned, else the system's clock and zone.
    pub fn clock(&self) -> jiff::ZonedDateTime {
        self.now.as_deref().and_then(zoned).unwrap_or_else(jiff::ZonedDateTime::now)
    }

    /// The time left until the deadline by the real clock: zero once it has passed, `None` without one.
    pub fn time_left(&self) -> Option<std::time::Duration> {
        let deadline = zoned(self.deadline.as_deref()?)?.timestamp();
        Some(deadline.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    }
}

/// One member of a line that is otherwise unusable.
fn member<T: DeserializeOwned>(line: &str, name: &str) -> Option<T> {
    let text = meta::members(line).remove(name)?.get();
    serde_json::from_str(text).ok().filter(|_| !errand_parser::is_too_deep(text))?
}

/// Makes `private` count however it is spelt, on the request and on its earlier lines.
fn read_private(fields: &mut Map<String, Value>) {
    let says_private = |(key, value): &(&String, &Value)| {
        let is_the_word = key.eq_ignore_ascii_case("private") && !value.is_null();
        **value != false && (is_the_word || (**value == true && means_private(key)))
    };
    if let Some((_, value)) = fields.iter().find(says_private) {
        fields.insert("private".to_owned(), value.clone());
    }
    for name in ["history", "so_far"] {
        let lines = match fields.get_mut(name) {
            Some(Value::Array(lines)) => lines.as_mut_slice(),
            Some(line) => std::slice::from_mut(line),
            None => continue,
        };
        lines.iter_mut().filter_map(Value::as_object_mut).for_each(read_private);
    }
}

/// A time without an offset is in the system's zone.
fn zoned(text: &str) -> Option<jiff::ZonedDateTime> {
    let pieces = jiff::fmt::temporal::Pieces::parse(text).ok()?;
    let zone = pieces.to_numeric_offset().map_or_else(TimeZone::system, TimeZone::fixed);
    pieces.date().to_datetime(pieces.time().unwrap_or_default()).to_zoned_datetime(zone).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_json_lines() {
        assert_eq!(Request::from_line("[hi]", 3).unwrap().id, Some(3.into()));
        let line = r#"{"id": "7", "input": "hi", "history": null, "new": 1, "now": "2026-03-01T22:00:00+08:00"}"#;
        let request = Request::from_line(line, 3).unwrap();
        assert_eq!(request.id, Some(Id::Text("7".into())));
        assert_eq!((request.clock().hour(), request.clock().offset().seconds()), (22, 8 * 3600));
    }

    #[test]
    fn a_long_meta_is_echoed_on_one_line_and_never_parsed() {
        let meta = format!("[{}\n1]", "0,".repeat(40_000));
        let earlier = format!(r#"{{"status": "reply", "meta": {meta}}}"#);
        let line =
            format!(r#"{{"junk": {meta}, "input": "hi", "history": [{earlier}], "meta": {meta}}}"#);
        let request = Request::from_line(&line, 1).unwrap();
        assert!(request.meta.is_none() && request.history[0].meta.is_none());
        assert!(serde_json::to_string(&request).unwrap().len() < 100);
        let echo = serde_json::to_string(&Decision::reply("").answering(&request)).unwrap();
        assert!(echo.ends_with(&format!(r#""meta":{}}}"#, meta.replace('\n', " "))));
        assert_eq!(serde_json::to_string(&Decision::from_line(&echo).unwrap()).unwrap(), echo);
    }

    #[test]
    fn bad_lines_keep_their_id_and_name_the_cause() {
        let deep =
            format!(r#"{{"id": 9, "input": "x", "a": {}{}}}"#, "[".repeat(200), "]".repeat(200));
        let large = format!(r#"{{"id": 9, "input": "{}"}}"#, "x".repeat(MAX_INPUT_BYTES + 1));
        let table = [
            (r#"{"id": 9}"#, "bad_request", "`input`"),
            (r#"{"id": 9, "input": "x", "scene": 4}"#, "bad_request", "scene"),
            (r#"{"id": 9, "input": "x", "now": "soon"}"#, "bad_request", "`now`"),
            (&deep, "too_deep", "64"),
            (&large, "input_too_large", "1 MiB"),
        ];
        for (line, code, cause) in table {
            let decision = Request::from_line(line, 1).unwrap_err();
            let failure = decision.error.unwrap();
            assert_eq!((decision.id, failure.code.as_str()), (Some(9.into()), code));
            assert!(failure.message.contains(cause), "{}", failure.message);
        }
    }
}
