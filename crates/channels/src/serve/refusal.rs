//! A request that is turned down, in a shape that OpenAI's clients and Anthropic's both read, and
//! the two kinds of response.

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use errand_command::Tier;
use errand_text::tr;
use serde::Serialize;
use serde_json::{Value, json};

/// Names the tier that answered, or on a request the one that must.
pub(super) const TIER_HEADER: &str = "x-errand-tier";
/// The official clients otherwise try again after 429, and after any status from 500.
pub(super) const NOT_RETRIED: (&str, &str) = ("x-should-retry", "false");

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
    headers: Box<HeaderMap>,
}

/// Marks a response as a refusal, for the metrics.
#[derive(Clone, Copy)]
pub(super) struct Code(pub &'static str);

pub(super) fn json_response(
    status: StatusCode,
    tier: Option<Tier>,
    body: &impl Serialize,
) -> Response {
    let mut text = serde_json::to_string(body).expect("its keys are strings");
    text.push('\n');
    by_tier(tier, (status, [(CONTENT_TYPE, "application/json")], text).into_response())
}

pub(super) fn event_stream(tier: Option<Tier>, events: impl IntoResponse) -> Response {
    let headers = [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")];
    // nginx would otherwise hold the events back.
    by_tier(tier, (headers, [("x-accel-buffering", "no")], events).into_response())
}

fn by_tier(tier: Option<Tier>, mut response: Response) -> Response {
    if let Some(tier) = tier {
        response.headers_mut().insert(TIER_HEADER, HeaderValue::from_static(tier.as_str()));
    }
    response
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, message: String) -> Self {
        let refusal = Self { status, code, message, headers: Box::default() };
        if status == StatusCode::NOT_IMPLEMENTED { refusal.not_retried() } else { refusal }
    }

    pub fn not_retried(mut self) -> Self {
        self.headers.insert(NOT_RETRIED.0, HeaderValue::from_static(NOT_RETRIED.1));
        self
    }

    pub fn with_headers(mut self, headers: HeaderMap) -> Self {
        self.headers.extend(headers);
        self
    }

    pub fn bad_request(message: String) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    /// `setting` is the limit that was reached.
    pub fn busy(setting: &str) -> Self {
        let message = tr!(
            "the server is at its limit (`{setting}`); try again in a moment",
            "服务器已达到上限（`{setting}`）；请稍后重试"
        );
        Self::new(StatusCode::TOO_MANY_REQUESTS, "busy", message)
    }

    pub fn no_route(path: &str) -> Self {
        let routes = "/v1/chat/completions, /v1/responses, /v1/messages, /v1/models, /v1/decide, /v1/run, /healthz, /metrics";
        let message = if path.starts_with("/v1/") && !path.starts_with("/v1/v1/") {
            tr!(
                "errand does not serve this route, so send it to the provider itself; the routes are {routes}",
                "errand 不提供此路径，请直接发给服务商；可用的路径有 {routes}"
            )
        } else {
            tr!(
                "no such route; the base URL ends in /v1 for OpenAI's clients, and has no /v1 for Anthropic's; the \
                 routes are {routes}",
                "没有这个路径；OpenAI 客户端的 base URL 以 /v1 结尾，Anthropic 客户端的则不带 /v1；可用的路径有 {routes}"
            )
        };
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub fn wrong_method() -> Self {
        let message = tr!(
            "this route takes another method; see the header `Allow`",
            "此路径应使用其他方法；请查看响应头 `Allow`"
        );
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", message)
    }

    /// The thread that worked on the request panicked.
    pub fn crashed() -> Self {
        let message = tr!(
            "the server failed on this request; see its messages on stderr",
            "服务器处理此请求时出错；请查看它在 stderr 的消息"
        );
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
    }

    pub fn body(&self) -> Value {
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let error = json!({
            "message": self.message, "type": kind, "param": null, "code": self.code,
            "details": {"error_code": self.code},
        });
        json!({"type": "error", "error": error})
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = json_response(self.status, None, &self.body());
        let headers = response.headers_mut();
        let text = HeaderValue::from_static;
        headers.extend(*self.headers);
        let has_advice = [NOT_RETRIED.0, "retry-after", "retry-after-ms"]
            .iter()
            .any(|name| headers.contains_key(*name));
        match self.status {
            StatusCode::UNAUTHORIZED => headers.insert(WWW_AUTHENTICATE, text("Bearer")),
            StatusCode::TOO_MANY_REQUESTS if !has_advice => headers.insert(RETRY_AFTER, text("1")),
            _ => None,
        };
        response.extensions_mut().insert(Code(self.code));
        response
    }
}
