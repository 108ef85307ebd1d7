//! The hosted model's endpoint, what a client's request needs in order to go there, and why it may not.

use std::path::Path;

use axum::http::{HeaderMap, StatusCode};
use errand_command::Tier;
use errand_config::Config;
use errand_config::remote::Api;
use errand_hosted::{Client, Fault, Meter, Settings, adapt, extra_fields};
use errand_pipe::Fatal;
use errand_privacy::{Kind, Place};
use errand_text::{excerpt, tr};
use serde_json::{Map, Value, json};

use super::Server;
use super::protocols::Names;
use super::refusal::Refusal;

/// The error's code where a request must stay on the machine.
pub(super) const PRIVACY: &str = "privacy";

pub(super) struct Upstream {
    pub settings: Settings,
    pub client: Client,
    pub meter: Meter,
}

/// A request that has passed the gate, as the endpoint gets it.
pub(super) struct Outgoing {
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// We asked for the stream's usage, and the client did not.
    pub hides_usage: bool,
}

fn needs_hosted(status: StatusCode, code: &'static str, cause: String) -> Refusal {
    let message =
        tr!("this request needs the hosted model, but {cause}", "此请求需要托管模型，但{cause}");
    Refusal::new(status, code, message)
}

fn turned_off() -> Refusal {
    let cause = tr!("--mode or --tiers rules it out", " --mode 或 --tiers 排除了它");
    needs_hosted(StatusCode::NOT_IMPLEMENTED, "remote_is_off", cause)
}

/// The request for the hosted model, or why there can be none.
pub(super) fn clear(
    server: &Server,
    names: &Names,
    headers: &HeaderMap,
    body: Value,
) -> Result<Outgoing, Refusal> {
    let upstream = server.upstream.as_ref().map_err(Refusal::clone)?;
    let router = server.assistant.router();
    // A control that ran through `/v1/run` may have changed the mode.
    if !router.config().settings.route.uses(Tier::Remote) {
        return Err(turned_off());
    }
    let place = Place::new(upstream.settings.endpoint.on_machine);
    let body = router.gate().relayed(body, &router.catalogue(), place).map_err(|kinds| {
        let kinds = kinds.iter().map(Kind::to_string).collect::<Vec<_>>().join(", ");
        let message = tr!(
            "this request needs the hosted model, and must stay on this machine ({kinds}); take that out, \
             or see `route.privacy`",
            "此请求需要托管模型，但它必须留在本机（{kinds}）；请去掉相应内容，或查看 `route.privacy`"
        );
        Refusal::new(StatusCode::FORBIDDEN, PRIVACY, message)
    })?;
    if !upstream.settings.endpoint.provider.speaks(names.api) {
        return Err(upstream.not_spoken(names, None));
    }
    let Value::Object(mut body) = body.into_inner() else {
        unreachable!("the protocol has checked it")
    };
    let hides_usage = upstream.fit(&mut body, names.api);
    let own = headers.iter().filter(|(name, _)| names.headers.contains(&name.as_str()));
    Ok(Outgoing {
        headers: own.map(|(name, value)| (name.clone(), value.clone())).collect(),
        body: Value::Object(body).to_string().into_bytes(),
        hides_usage,
    })
}

fn title(api: Api) -> &'static str {
    match api {
        Api::ChatCompletions => "Chat Completions",
        Api::Messages => "Messages",
        Api::Responses => "Responses",
    }
}

impl Upstream {
    /// The inner error is what each request that needs the hosted model is told.
    pub fn new(
        config: &Config,
        shared_meter: Option<&Path>,
    ) -> Result<Result<Self, Refusal>, Fatal> {
        let endpoint = config.remote_endpoint()?.filter(|endpoint| endpoint.playback.is_none());
        if !config.settings.route.uses(Tier::Remote) {
            return Ok(Err(turned_off()));
        }
        let Some(url) = endpoint.and_then(|endpoint| endpoint.url) else {
            let cause = tr!(
                "no endpoint is configured; start the server with --provider, or with ERRAND_BASE_URL and \
                 ERRAND_REMOTE_MODEL",
                "尚未配置端点；请在启动服务器时指定 --provider，或设置 ERRAND_BASE_URL 和 ERRAND_REMOTE_MODEL"
            );
            return Ok(Err(needs_hosted(StatusCode::NOT_IMPLEMENTED, "not_configured", cause)));
        };
        let mut settings = Settings::resolve(config)?;
        // A reply that the client wants in one piece is silent until it is done.
        settings.remote.idle_timeout_s = f64::INFINITY;
        let (client, meter) = (Client::new(&url, &settings)?, Meter::new(&settings, shared_meter)?);
        Ok(Ok(Self { settings, client, meter }))
    }

    /// Gives the body the configured model and what the provider needs. Tells whether usage is now
    /// asked for that the client does not want.
    fn fit(&self, body: &mut Map<String, Value>, api: Api) -> bool {
        let settings = &self.settings;
        body.extend(settings.endpoint.model.clone().map(|model| ("model".into(), model.into())));
        let mut extra = extra_fields(body, api, settings);
        // Anthropic allows four marks for its cache, and a client that sets any may have set them all.
        if extra.contains_key("cache_control") && body.values().any(marks_cache) {
            extra.shift_remove("cache_control");
        }
        for (name, value) in extra {
            body.entry(name).or_insert(value);
        }
        adapt(body, api, settings);
        let needs_usage = api == Api::ChatCompletions
            && settings.remote.max_cost.is_some()
            && body.get("stream") == Some(&json!(true))
            && body.get("stream_options").is_none_or(|options| options["include_usage"] != true);
        if needs_usage {
            body.insert("stream_options".into(), json!({"include_usage": true}));
        }
        needs_usage
    }

    /// `said` is the endpoint's own answer, if it was tried.
    pub fn not_spoken(&self, names: &Names, said: Option<&str>) -> Refusal {
        let address = self.settings.endpoint.shown();
        let (asked, usual, key) = (title(names.api), title(self.settings.api), names.api.as_str());
        let cause = match said.map(|said| self.quote(said)) {
            Some(said) => tr!(
                "{address} has no {asked} API ({said}), and errand does not translate; set the client to the {usual} \
                 API, or choose a provider that has both",
                " {address} 没有 {asked} 接口（{said}），而 errand 不做协议转换；请让客户端改用 {usual} 接口，\
                 或换用两者都支持的服务商"
            ),
            None => tr!(
                "{address} is not set up for the {asked} API, and errand does not translate; set the client to the \
                 {usual} API, choose another provider, or add \"{key}\" to `remote.apis` if the endpoint has it",
                " {address} 未配置 {asked} 接口，而 errand 不做协议转换；请让客户端改用 {usual} 接口、换用其他服务商，\
                 或在该端点支持时把 \"{key}\" 加入 `remote.apis`"
            ),
        };
        needs_hosted(StatusCode::NOT_IMPLEMENTED, names.not_spoken, cause)
    }

    /// Why no reply came, for the client.
    pub fn failure(&self, fault: &Fault) -> Refusal {
        let gateway = |code, cause: &str| self.refusal(StatusCode::BAD_GATEWAY, code, cause);
        let capped =
            |code, cause| needs_hosted(StatusCode::TOO_MANY_REQUESTS, code, cause).not_retried();
        match fault {
            Fault::SpendingCap(cap) => capped(
                "spending_cap",
                tr!(
                    "the spending cap of {cap} is reached; raise `remote.max_cost`, or start the server again",
                    "已达到 {cap} 的花费上限；请调高 `remote.max_cost`，或重新启动服务器"
                ),
            ),
            Fault::CostUnknown => capped(
                "cost_unknown",
                tr!(
                    "it reports no token usage, so the spending cap cannot be kept; unset `remote.max_cost`, and set the \
                 cap at the provider",
                    "它不报告 token 用量，无法遵守花费上限；请取消 `remote.max_cost`，改在服务商处设置上限"
                ),
            ),
            Fault::ConnectTimeout(limit) | Fault::TotalTimeout(limit) => {
                let cause = tr!("no reply within {limit} s", "{limit} 秒内没有回复");
                self.refusal(StatusCode::GATEWAY_TIMEOUT, "total_timeout", &cause)
            }
            Fault::Unreachable(cause) | Fault::Tls(cause) => gateway("connection_failed", cause),
            Fault::ConnectionLost(cause) => gateway("connection_lost", cause),
            Fault::Redirected(target) => {
                let cause = tr!(
                    "it redirects to {target}, and a request never follows; configure the new address",
                    "它重定向到 {target}，而请求不会跟随重定向；请配置新的地址"
                );
                gateway("redirected", &cause).not_retried()
            }
            Fault::TooLarge => {
                gateway("too_large", &tr!("its reply is over 32 MiB", "它的回复超过 32 MiB"))
            }
            Fault::Unreadable(text) => gateway("bad_response", text),
            _ => gateway("incomplete", &tr!("its reply broke off", "它的回复不完整")),
        }
    }

    pub fn refusal(&self, status: StatusCode, code: &'static str, cause: &str) -> Refusal {
        let (address, cause) = (self.settings.endpoint.shown(), self.quote(cause));
        let message = tr!(
            "the hosted model at {address} failed: {cause}",
            "位于 {address} 的托管模型出错：{cause}"
        );
        Refusal::new(status, code, message)
    }

    fn quote(&self, said: &str) -> String {
        excerpt(self.client.key.hide(said).trim(), 700)
    }
}

fn marks_cache(value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            fields.contains_key("cache_control") || fields.values().any(marks_cache)
        }
        Value::Array(items) => items.iter().any(marks_cache),
        _ => false,
    }
}
