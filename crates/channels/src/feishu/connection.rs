//! The long connection. It does nothing slow, so that every event is acknowledged at once.

use std::convert::Infallible;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use errand_config::feishu::is_loopback;
use errand_pipe::Fatal;
use errand_text::tr;
use futures::{SinkExt, StreamExt};
use reqwest::{StatusCode, Upgraded, Url};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::announce;
use super::api::{Api, Fault, Kind, TIME_LIMIT};
use super::frame::{Arrival, Assembler, Frame, MAX_EVENT_BYTES};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A connection that lasted this long was sound, so the pauses start afresh.
const SOUND_AFTER: Duration = Duration::from_secs(10);

/// Connects, and again whenever the connection is lost. Only a refusal before the first success ends it.
pub(super) async fn keep_up(api: &Api, events: &SyncSender<Vec<u8>>) -> Fatal {
    let mut pause = FIRST_PAUSE;
    let mut has_connected = false;
    loop {
        let fault = match Connection::open(api).await {
            Ok(connection) => {
                let start = Instant::now();
                let place = api.app.base_url.origin().ascii_serialization();
                announce(&tr!("Connected to {place}.", "已连接到 {place}。"));
                has_connected = true;
                let Err(fault) = connection.listen(events).await;
                if start.elapsed() > SOUND_AFTER {
                    pause = FIRST_PAUSE;
                }
                fault
            }
            Err(fault) => fault,
        };
        match fault.kind {
            Kind::Refused if !has_connected => {
                return Fatal::usage(fault.to_string()).hint(tr!(
                    "check `feishu.app_id` and its secret; an app made in Lark needs `feishu.base_url` https://open.larksuite.com",
                    "请检查 `feishu.app_id` 及其密钥；在 Lark 创建的应用需把 `feishu.base_url` 设为 https://open.larksuite.com"
                ));
            }
            Kind::RateLimited(wanted) => pause = pause.max(wanted),
            _ => {}
        }
        let seconds = pause.as_secs();
        errand_pipe::warn(&tr!(
            "{fault}; connecting again in {seconds} s",
            "{fault}；{seconds} 秒后重新连接"
        ));
        // Machines that lost the service together must not all come back together.
        sleep(pause.mul_f64(1.0 + fastrand::f64() / 4.0)).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

struct Connection {
    socket: WebSocketStream<Upgraded>,
    service: i32,
    ping_interval: Duration,
}

fn lost(cause: impl std::fmt::Display) -> Fault {
    Fault::new(Kind::Temporary, tr!("the connection was lost: {cause}", "连接已断开：{cause}"))
}

fn silent() -> Fault {
    lost(tr!("the service does not answer", "服务没有响应"))
}

/// The address at which to ask for the upgrade. It holds a ticket, so it is never shown.
fn upgrade_address(api: &Api, endpoint: &Value) -> Option<Url> {
    let mut url = Url::parse(endpoint["URL"].as_str()?).ok()?;
    match url.scheme() {
        "wss" => url.set_scheme("https").ok()?,
        "ws" if is_loopback(&url) && is_loopback(&api.app.base_url) => {
            url.set_scheme("http").ok()?
        }
        _ => return None,
    }
    Some(url)
}

impl Connection {
    /// The HTTP client does the handshake, so the connection has the same proxy and certificates as every other call.
    async fn open(api: &Api) -> Result<Self, Fault> {
        let endpoint = api.endpoint().await?;
        let url = upgrade_address(api, &endpoint).ok_or_else(|| {
            let message = tr!("the service gave no wss:// address", "服务没有给出 wss:// 地址");
            Fault::new(Kind::Refused, message)
        })?;
        let service = url.query_pairs().find(|(name, _)| name == "service_id");
        let service = service.and_then(|(_, id)| id.parse().ok()).unwrap_or(0);
        let key = generate_key();
        let request =
            api.http.get(url).header("connection", "Upgrade").header("upgrade", "websocket");
        let request =
            request.header("sec-websocket-version", "13").header("sec-websocket-key", &key);
        let response = timeout(TIME_LIMIT, request.send()).await.map_err(|_| silent())??;

        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let is_accepted =
            header("sec-websocket-accept") == Some(&derive_accept_key(key.as_bytes()));
        let status = response.status();
        if status != StatusCode::SWITCHING_PROTOCOLS || !is_accepted {
            let code = header("handshake-status").and_then(|code| code.parse().ok());
            let kind = if code == Some(403) { Kind::Refused } else { Kind::Temporary };
            let words = header("handshake-msg").or(status.canonical_reason()).unwrap_or_default();
            return Err(api.refusal(kind, code.unwrap_or(status.as_u16().into()), words));
        }
        let limit = Some(MAX_EVENT_BYTES);
        let limits = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let upgraded = response.upgrade().await?;
        let socket = WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(limits)).await;
        let mut connection = Self { socket, service, ping_interval: Duration::from_secs(120) };
        connection.configure(&endpoint["ClientConfig"]);
        Ok(connection)
    }

    fn configure(&mut self, settings: &Value) {
        if let Some(seconds @ 1..=3600) = settings["PingInterval"].as_u64() {
            self.ping_interval = Duration::from_secs(seconds);
        }
    }

    async fn send(&mut self, frame: &Frame) -> Result<(), Fault> {
        let sending = self.socket.send(Message::binary(frame.to_bytes()));
        timeout(TIME_LIMIT, sending).await.map_err(|_| silent())?.map_err(lost)
    }

    async fn listen(mut self, events: &SyncSender<Vec<u8>>) -> Result<Infallible, Fault> {
        let mut assembler = Assembler::default();
        let mut next_ping = Instant::now();
        let mut unanswered = 0;
        loop {
            let message = tokio::select! {
                message = self.socket.next() => message,
                () = sleep_until(next_ping) => {
                    // A link that died without a word, as after a laptop's sleep, shows in no other way.
                    if unanswered == 2 {
                        return Err(silent());
                    }
                    self.send(&Frame::ping(self.service)).await?;
                    next_ping = Instant::now() + self.ping_interval;
                    unanswered += 1;
                    continue;
                }
            };
            unanswered = 0;
            let bytes = match message.transpose().map_err(lost)? {
                Some(Message::Binary(bytes)) => bytes,
                Some(Message::Close(_)) | None => {
                    return Err(lost(tr!("the service closed it", "服务关闭了连接")));
                }
                Some(_) => continue,
            };
            match assembler.receive(&bytes) {
                Ok(Arrival::Event { payload, acknowledgement }) => match events.try_send(payload) {
                    Ok(()) => self.send(&acknowledgement).await?,
                    Err(_) => tracing::debug!(
                        "too many events wait, so this one is left to be delivered again"
                    ),
                },
                Ok(Arrival::Pong { payload }) => {
                    self.configure(&serde_json::from_slice(&payload).unwrap_or_default())
                }
                Ok(Arrival::Nothing) => {}
                Err(error) => tracing::debug!(%error, "dropped a frame"),
            }
        }
    }
}
