//! The service's HTTP side: signing in, and replies that keep to its rate limits.

use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use errand_config::feishu::App;
use errand_pipe::Fatal;
use errand_privacy::{Outbound, Place};
use errand_text::{excerpt, tr};
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::{Value, json};

use super::incoming::Incoming;
use super::outgoing;
use crate::{fatal, lock};

const MAX_BODY_BYTES: usize = 2 << 20;
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(20);
/// The service takes five messages a second for one person or group. One pace for all keeps under every such limit.
const PACE: Duration = Duration::from_millis(205);
const ATTEMPTS: u32 = 6;
const LONGEST_PAUSE_SECONDS: u64 = 120;

/// Why a call failed, in words that hold neither the secret nor a ticket.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Fault {
    pub kind: Kind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The network or the service may do better next time.
    Temporary,
    /// With the time to wait.
    RateLimited(Duration),
    BadToken,
    /// The message to reply to was recalled or deleted.
    Gone,
    Refused,
}

impl Fault {
    pub fn new(kind: Kind, message: String) -> Self {
        Self { kind, message }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let cause = errand_http::root_cause(&error.without_url());
        let message = tr!("cannot reach the service: {cause}", "无法连接到服务：{cause}");
        Self::new(Kind::Temporary, message)
    }
}

pub(super) struct Api {
    pub app: App,
    pub http: Client,
    runtime: tokio::runtime::Handle,
    /// Held for the length of one attempt, so that they go one at a time.
    pacing: Mutex<Pacing>,
}

struct Pacing {
    /// With the time to renew it, by a clock that goes on while the machine sleeps.
    token: Option<(String, SystemTime)>,
    not_before: Instant,
}

impl Api {
    pub fn new(app: App) -> Result<Self, Fatal> {
        let http = errand_http::client(&app.base_url).http1_only().build().map_err(|error| {
            fatal(Fault::from(error))
                .hint(tr!("install the system's certificates", "请安装系统证书"))
        })?;
        let runtime = errand_runtime::async_runtime().map_err(fatal)?;
        let pacing = Mutex::new(Pacing { token: None, not_before: Instant::now() });
        Ok(Self { app, http, runtime, pacing })
    }

    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    fn address(&self, path: &str) -> String {
        format!("{}{path}", self.app.base_url.as_str().trim_end_matches('/'))
    }

    fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        self.http.post(self.address(path)).json(body)
    }

    /// The service's own words for a fault, with what we know of the cure.
    pub fn refusal(&self, kind: Kind, code: i64, words: &str) -> Fault {
        let words = excerpt(&self.app.secret.mask(words), 300);
        Fault::new(kind, tr!("the service answered {code}: {words}", "服务返回 {code}：{words}"))
    }

    /// The body of a reply whose `code` is 0.
    async fn send(&self, request: RequestBuilder) -> Result<Value, Fault> {
        let mut response = request.timeout(TIME_LIMIT).send().await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await?.filter(|_| bytes.len() < MAX_BODY_BYTES) {
            bytes.extend(chunk);
        }
        let body = serde_json::from_slice::<Value>(&bytes).unwrap_or_default();
        let status = response.status();
        let seconds =
            |name| response.headers().get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
        let pause =
            seconds("x-ogw-ratelimit-reset").or_else(|| seconds("retry-after")).unwrap_or(1);
        let limited = Kind::RateLimited(Duration::from_secs(pause.clamp(1, LONGEST_PAUSE_SECONDS)));
        let code = body["code"].as_i64();
        let kind = match code {
            Some(0) if status.is_success() => return Ok(body),
            Some(99_991_400 | 230_020) => limited,
            _ if status == StatusCode::TOO_MANY_REQUESTS => limited,
            Some(99_991_663..=99_991_668) => Kind::BadToken,
            Some(230_002 | 230_005 | 230_011 | 230_017 | 231_003) => Kind::Gone,
            // The service is busy, or something in between has answered in its place.
            Some(1 | 1_000_040_343) => Kind::Temporary,
            _ if status.is_server_error() || (code.is_none() && status.is_success()) => {
                Kind::Temporary
            }
            _ => Kind::Refused,
        };
        let words = body["msg"].as_str().or(status.canonical_reason()).unwrap_or_default();
        Err(self.refusal(kind, code.unwrap_or(status.as_u16().into()), words))
    }

    /// Where to open the long connection, and its settings.
    pub async fn endpoint(&self) -> Result<Value, Fault> {
        let body = json!({"AppID": self.app.id, "AppSecret": self.app.secret.expose()});
        let request = self.post("/callback/ws/endpoint", &body);
        Ok(self.send(request.header("locale", errand_text::language().tag())).await?["data"].take())
    }

    fn token(&self, pacing: &mut Pacing) -> Result<String, Fault> {
        if let Some((token, _)) =
            pacing.token.as_ref().filter(|(_, renewal)| SystemTime::now() < *renewal)
        {
            return Ok(token.clone());
        }
        let body = json!({"app_id": self.app.id, "app_secret": self.app.secret.expose()});
        let request = self.post("/open-apis/auth/v3/tenant_access_token/internal", &body);
        let granted = self.wait_for(self.send(request))?;
        let token = granted["tenant_access_token"].as_str().unwrap_or_default().to_owned();
        let life = Duration::from_secs(granted["expire"].as_u64().unwrap_or_default().min(7200));
        pacing.token = Some((token.clone(), SystemTime::now() + life * 9 / 10));
        Ok(token)
    }

    /// Sends a request with the token, and again after any fault that may pass.
    fn call(&self, request: impl Fn() -> RequestBuilder) -> Result<Value, Fault> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let mut pacing = lock(&self.pacing);
            std::thread::sleep(pacing.not_before.saturating_duration_since(Instant::now()));
            let send = |token| self.wait_for(self.send(request().bearer_auth(token)));
            let result = self.token(&mut pacing).and_then(send);
            pacing.not_before = Instant::now() + PACE;
            let Err(fault) = &result else { return result };
            tracing::debug!(attempt, %fault, "a call failed");
            match fault.kind {
                Kind::Refused | Kind::Gone => return result,
                Kind::BadToken => pacing.token = None,
                Kind::RateLimited(pause) => pacing.not_before += pause,
                Kind::Temporary => pacing.not_before += Duration::from_millis(125 << attempt),
            }
            if attempt == ATTEMPTS {
                return result;
            }
        }
    }

    /// The id by which a group mentions the bot.
    pub fn own_id(&self) -> Result<String, Fault> {
        let info = self.call(|| self.http.get(self.address("/open-apis/bot/v3/info")))?;
        let missing = || Fault::new(Kind::Refused, tr!("the app has no bot", "此应用没有机器人"));
        info["bot"]["open_id"].as_str().map(str::to_owned).ok_or_else(missing)
    }

    /// Replies to a message, and gives the ids of the messages that carried the text.
    pub fn reply(&self, to: &Incoming, text: &Outbound<String>) -> Result<Vec<String>, Fault> {
        let pieces = outgoing::pieces(&self.app.secret.mask(text.for_sink(Place::Elsewhere)));
        pieces.iter().map(|piece| self.send_piece(to, piece)).collect()
    }

    /// Every attempt has the same `uuid`, so it shows once.
    fn send_piece(&self, to: &Incoming, text: &str) -> Result<String, Fault> {
        let content = json!({ "text": text }).to_string();
        let mut body = json!({"msg_type": "text", "content": content, "uuid": format!("{:032x}", fastrand::u128(..))});
        let post = |path: &str, body: &Value| self.call(|| self.post(path, body));
        let sent = match post(&format!("/open-apis/im/v1/messages/{}/reply", to.id), &body) {
            // Recalling a message undoes no command, so the chat must still learn what came of it.
            Err(fault) if fault.kind == Kind::Gone => {
                body["receive_id"] = to.chat.as_str().into();
                post("/open-apis/im/v1/messages?receive_id_type=chat_id", &body)?
            }
            sent => sent?,
        };
        Ok(sent["data"]["message_id"].as_str().unwrap_or_default().to_owned())
    }
}
