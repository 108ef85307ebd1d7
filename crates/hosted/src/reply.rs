//! What a model said, in no wire format.

use errand_command::{Failure, Usage};
use errand_config::remote::Price;
use errand_text::{excerpt, tr};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

// The reasons for ending are no closed set, so any is good unless it says that the model was stopped.
const CUT_OFF: &str =
    "length|max_token|max_output|max_completion|token_limit|context_window|truncat";
const WITHHELD: &str = "filter|safety|refusal|sensitive|recitation|prohibited|blocklist|guardrail";
const STOPPED: &str =
    "error|fail|abort|cancel|insufficient|malformed|incomplete|timeout|interrupt|pause";

/// A whole reply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// The name of the API that it came in.
    pub api: &'static str,
    pub model: Option<String>,
    pub text: String,
    pub calls: Vec<RawCall>,
    /// The provider's word for why it ended.
    pub finish: Option<String>,
    /// What must go back with this message, such as reasoning and signatures.
    pub kept: Map<String, Value>,
    /// What `kept` holds for, if the provider checks that.
    pub binding: Option<Binding>,
    pub tokens: Option<Tokens>,
}

impl Reply {
    /// Why the model did not finish, if it did not.
    pub fn stopped_early(&self) -> Option<Failure> {
        let finish = self.finish.as_deref()?;
        let (word, finish) = (finish.to_lowercase(), excerpt(finish, 40));
        if has_any(&word, CUT_OFF) {
            let message = tr!(
                "the reply was cut off at its token limit ({finish}); raise --max-tokens, or ask for less",
                "回复在 token 上限处被截断（{finish}）；请调高 --max-tokens，或减少请求的内容"
            );
            Some(Failure::new("output_too_long", message))
        } else if has_any(&word, WITHHELD) {
            let message = tr!(
                "the provider withheld the reply ({finish}); reword the request",
                "服务商拦截了回复（{finish}）；请换个说法"
            );
            Some(Failure::new("content_filtered", message))
        } else if has_any(&word, STOPPED) {
            let message = tr!(
                "the provider stopped the reply early ({finish}); try again",
                "服务商提前终止了回复（{finish}）；请重试"
            );
            Some(Failure::new("incomplete_reply", message))
        } else {
            None
        }
    }
}

/// Whether the text holds any of the phrases, which `|` separates.
pub(crate) fn has_any(text: &str, phrases: &str) -> bool {
    phrases.split('|').any(|phrase| text.contains(phrase))
}

/// The prompt that a reply answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub digest: String,
    /// The time that it stated, which the later rounds of the same turn repeat.
    pub time: String,
}

/// A call as it was written: under the tool's name on the wire, with its arguments unread.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawCall {
    pub tag: Tag,
    pub name: String,
    pub arguments: String,
}

impl RawCall {
    pub fn new(id: Option<&str>, name: impl Into<String>, arguments: String) -> Self {
        let tag = Tag { id: id.unwrap_or_default().to_owned(), kept: Map::new() };
        Self { tag, name: name.into(), arguments }
    }
}

/// What the provider attached to a call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tag {
    pub id: String,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub kept: Map<String, Value>,
}

/// The `opaque` field of a decision's exchange.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Opaque {
    pub version: u32,
    /// The kind of provider that made it, and alone gets it back.
    pub maker: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Tag>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub kept: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<Binding>,
}

impl Opaque {
    pub const VERSION: u32 = 1;

    /// The data in `value` if it is for `maker`, and otherwise none.
    pub fn read(value: &Value, maker: &str) -> Self {
        let is_ours = |opaque: &Self| opaque.version == Self::VERSION && opaque.maker == maker;
        Self::deserialize(value).ok().filter(is_ours).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// All of the prompt, whether cached or not.
    pub input: u64,
    pub cached: u64,
    /// The part that the provider wrote to its cache.
    pub written: u64,
    pub output: u64,
}

impl Tokens {
    pub fn usage(self, price: Option<&Price>) -> Usage {
        let mut usage = Usage::default();
        (usage.input_tokens, usage.output_tokens) = (Some(self.input), Some(self.output));
        usage.cost = price.map(|price| {
            let cached = self.cached.min(self.input);
            let written = self.written.min(self.input - cached);
            let per_million = (self.input - cached - written) as f64 * price.input
                + written as f64 * price.cache_write.unwrap_or(price.input)
                + cached as f64 * price.cached_input.unwrap_or(price.input)
                + self.output as f64 * price.output;
            per_million / 1e6
        });
        usage
    }
}
