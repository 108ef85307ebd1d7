//! Errors in an endpoint's own words, and what they mean.

use std::time::Duration;

use errand_config::remote::Key;
use errand_text::tr;
use serde_json::Value;

use crate::reading::items;
use crate::reply::has_any;
use crate::settings::seconds;

// What providers say, in lower case and with spaces for underscores.
const NO_QUOTA: &str = "insufficient quota|insufficient balance|insufficient credits|credit balance|\
    arrearage|billing error|billing hard limit|exceeded current quota";
const BAD_KEY: &str = "invalid api key|authentication error|api key not valid|valid api key";
const OVERFLOW: &str = "context length|context size|context window|prompt is too long|maximum context|\
    range of input length|model token limit|maximum number of tokens allowed";

/// An error in the endpoint's own words.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Refusal {
    /// The response's status, or the one named by an error inside a 200.
    pub status: Option<u16>,
    /// The error's `code` and `type`, in lower case.
    pub labels: String,
    pub said: String,
    pub retry_after: Option<Duration>,
    /// The server said not to retry.
    pub is_final: bool,
    /// It is the day's quota that is spent.
    pub is_daily: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Quota,
    BadKey,
    Overflow,
    RateLimit,
    Forbidden,
    NoModel,
    NoPath,
    Server,
    Other,
}

impl Refusal {
    pub(crate) fn of_response(status: u16, body: &str) -> Self {
        Self { status: Some(status), ..Self::of_text(body) }
    }

    fn of_text(body: &str) -> Self {
        let body = body.trim();
        let event = body.lines().find_map(|line| line.strip_prefix("data:"));
        let value =
            serde_json::from_str(event.unwrap_or(body)).unwrap_or_else(|_| Value::from(body));
        Self::of_value(&value)
    }

    /// Reads an error that is a string or an object, under `error` or bare, alone or in an array.
    pub(crate) fn of_value(value: &Value) -> Self {
        let value = value.get(0).unwrap_or(value);
        let error = value.get("error").filter(|error| !error.is_null()).unwrap_or(value);
        let labels = [&error["code"], &error["type"], &error["status"]];
        let number = |label: &&Value| {
            label.as_u64().or_else(|| label.as_str()?.parse().ok())?.try_into().ok()
        };
        let said = [error, &error["message"], &error["detail"], &error["msg"]]
            .into_iter()
            .find_map(Value::as_str);
        let said = said.map_or_else(|| error.to_string(), str::to_owned);
        let details = items(&error["details"]);
        let words: Vec<&str> = labels.into_iter().filter_map(Value::as_str).collect();
        let refusal = Self {
            status: labels.iter().filter_map(number).find(|status| (400..600).contains(status)),
            labels: words.join(" ").to_lowercase(),
            retry_after: wait_in_body(details, &said),
            is_final: false,
            is_daily: details.iter().any(is_daily_quota),
            said,
        };
        // OpenRouter says only that a provider failed, and puts that provider's error here.
        match &error["metadata"]["raw"] {
            Value::Null => refusal,
            Value::String(raw) => refusal.caused_by(Self::of_text(raw)),
            raw => refusal.caused_by(Self::of_value(raw)),
        }
    }

    fn caused_by(self, cause: Self) -> Self {
        Self {
            status: self.status.or(cause.status),
            labels: format!("{} {}", self.labels, cause.labels),
            said: format!("{}: {}", self.said, cause.said),
            ..cause
        }
    }

    /// Whether the same request could succeed later.
    pub(crate) fn is_temporary(&self) -> bool {
        !self.is_final && matches!(self.kind(), Kind::RateLimit | Kind::Server)
    }

    /// Whether the endpoint has no such path, as opposed to no such model or stored response.
    pub fn is_about_the_path(&self) -> bool {
        self.kind() == Kind::NoPath && !self.text().contains("previous response")
    }

    /// Whether the account has nothing left, so that trying again soon is of no use.
    pub fn is_about_quota(&self) -> bool {
        self.kind() == Kind::Quota
    }

    /// Whether it is reasoning from an earlier reply that the endpoint will not take back.
    pub fn is_about_reasoning(&self) -> bool {
        let text = self.text();
        let is_signature = text.contains("signature") && text.contains("thinking");
        self.kind() == Kind::Other && (is_signature || text.contains("encrypted content"))
    }

    fn text(&self) -> String {
        format!("{} {}", self.labels, self.said.to_lowercase()).replace('_', " ")
    }

    /// Providers disagree on statuses, so their labels and words come first.
    fn kind(&self) -> Kind {
        let text = self.text();
        let says = |phrases| has_any(&text, phrases);
        let lacks_model = says("model") && says("not found|not exist|model is required");
        match self.status {
            // Qwen words its limit for one minute as a spent quota. Only the link tells them apart.
            _ if says("#token-limit") => Kind::RateLimit,
            _ if self.is_daily || says(NO_QUOTA) => Kind::Quota,
            Some(402) => Kind::Quota,
            Some(401) => Kind::BadKey,
            Some(429) => Kind::RateLimit,
            _ if says(BAD_KEY) => Kind::BadKey,
            _ if says(OVERFLOW) => Kind::Overflow,
            Some(413) => Kind::Overflow,
            Some(403) => Kind::Forbidden,
            Some(400 | 404) | None if lacks_model => Kind::NoModel,
            Some(404 | 405) => Kind::NoPath,
            Some(501 | 505) => Kind::Other,
            Some(408 | 409 | 500..) => Kind::Server,
            None if says("rate limit") => Kind::RateLimit,
            None if says("overloaded|server error|api error|unavailable") => Kind::Server,
            None if says("unexpected endpoint") => Kind::NoPath,
            _ => Kind::Other,
        }
    }

    fn asks_for_responses(&self) -> bool {
        self.said.contains("/v1/responses")
    }

    pub(crate) fn code(&self) -> &'static str {
        match self.kind() {
            Kind::Quota => "quota_exhausted",
            Kind::BadKey => "bad_key",
            Kind::Overflow => "context_overflow",
            Kind::RateLimit => "rate_limited",
            Kind::Forbidden => "forbidden",
            Kind::NoModel => "model_not_found",
            Kind::NoPath => "not_found",
            Kind::Server => "server_error",
            Kind::Other if self.status.is_some() || self.asks_for_responses() => "request_refused",
            Kind::Other => "provider_error",
        }
    }

    pub(crate) fn cure(&self, key: Option<&Key>) -> String {
        match self.kind() {
            Kind::Quota => {
                tr!("add credit or raise the quota with the provider", "请向服务商充值或提高额度")
            }
            Kind::BadKey => key.map_or_else(|| tr!("check the key", "请检查密钥"), Key::cure),
            Kind::Overflow => shorten_the_prompt(),
            Kind::RateLimit => {
                let wait = self.retry_after.map(|wait| wait.as_secs_f64());
                let wait = wait.map(|wait| tr!("wait {wait:.0} s, or ", "请等待 {wait:.0} 秒，或"));
                let wait = wait.unwrap_or_default();
                tr!("{wait}lower --jobs or --rate-limit", "{wait}调低 --jobs 或 --rate-limit")
            }
            Kind::Forbidden => tr!(
                "check that the key may use this model from here",
                "请确认该密钥有权在此地使用这个模型"
            ),
            Kind::NoModel => {
                tr!("give --model one that it serves", "请用 --model 指定它提供的模型")
            }
            Kind::NoPath => check_the_address(),
            Kind::Server => tr!("try again later", "请稍后再试"),
            Kind::Other if self.asks_for_responses() => tr!(
                "set `api = \"responses\"` in `[remote]`",
                "请在 `[remote]` 中设置 `api = \"responses\"`"
            ),
            Kind::Other => tr!(
                "check the address, the model and the tools' schemas",
                "请检查地址、模型和工具的 schema"
            ),
        }
    }
}

pub(crate) fn check_the_address() -> String {
    tr!("check the base URL, which often ends in /v1", "请检查基础地址，它通常以 /v1 结尾")
}

pub(crate) fn shorten_the_prompt() -> String {
    tr!(
        "send less text, history or tools, or give the model a larger context",
        "请减少文本、历史或工具，或加大模型的上下文"
    )
}

/// Google gives the wait in the body: as a `RetryInfo` detail, or only in the message.
fn wait_in_body(details: &[Value], said: &str) -> Option<Duration> {
    let in_details = details.iter().find_map(|detail| detail["retryDelay"].as_str());
    let in_words = || said.split_once("Please retry in ")?.1.split_whitespace().next();
    let wait = in_details.or_else(in_words)?.trim_end_matches('.');
    let amount = match wait.strip_suffix("ms") {
        Some(milliseconds) => milliseconds.parse::<f64>().ok()? / 1000.0,
        None => wait.strip_suffix('s')?.parse().ok()?,
    };
    (amount >= 0.0).then(|| seconds(amount))
}

/// Google suggests a short wait even when it is the whole day's quota that is spent.
fn is_daily_quota(detail: &Value) -> bool {
    let mut quotas = items(&detail["violations"]).iter().filter_map(|one| one["quotaId"].as_str());
    quotas.any(|quota| has_any(quota, "PerDay|Daily"))
}
