//! Bounds on what clients can make the server hold. Past one, a request is refused and never waits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use errand_config::serve::Serve;
use errand_runtime::Cancellation;
use errand_text::tr;
use futures::StreamExt;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use super::refusal::Refusal;
use crate::lock;

/// All the bodies in hand may together be as large as this many of the largest.
const LARGEST_BODIES: usize = 8;
/// Each run may start MCP servers of its own.
const MOST_RUNS: usize = 8;

/// A conversation that fills the largest context has a fifth as many JSON values.
const MOST_VALUES: usize = 250_000;
/// What a value takes once it is parsed, however short its text.
const BYTES_PER_VALUE: usize = 100;

pub(super) type Permit = OwnedSemaphorePermit;

/// How many of one kind of thing may be in hand.
pub(super) struct Limit {
    free: Arc<Semaphore>,
    size: usize,
    setting: &'static str,
}

impl Limit {
    pub fn new(size: impl Into<usize>, setting: &'static str) -> Self {
        let size = size.into();
        Self { free: Arc::new(Semaphore::new(size)), size, setting }
    }

    pub fn enter(&self) -> Result<Permit, Refusal> {
        self.take(1)
    }

    fn take(&self, count: usize) -> Result<Permit, Refusal> {
        let permit = Arc::clone(&self.free).try_acquire_many_owned(count as u32);
        permit.map_err(|_| Refusal::busy(self.setting))
    }

    pub async fn emptied(&self) {
        drop(self.free.acquire_many(self.size as u32).await);
    }

    pub fn in_use(&self) -> usize {
        self.size - self.free.available_permits()
    }
}

pub(super) struct Limits {
    pub connections: Limit,
    pub deciding: Limit,
    /// Apart from `deciding`, so that a slow hosted model leaves the cheap tiers free.
    pub passed_on: Limit,
    /// Turns that are waiting for the hosted model's answer, or are counting and keeping it.
    pub learning: Limit,
    pub client_timeout: Duration,
    running: Arc<Semaphore>,
    body_bytes: Limit,
    largest_body: usize,
    sessions: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

pub(super) struct Received {
    bytes: Vec<u8>,
    permit: Permit,
}

impl Received {
    /// The body, which counts against the limit for as long as the permit lives. Decoding a large one
    /// takes a while, so this is not for the thread that serves the connections.
    pub fn into_text(self) -> (Result<String, Refusal>, Permit) {
        (errand_text::decode(&self.bytes).map_err(Refusal::bad_request), self.permit)
    }
}

/// Cancels a turn when its client leaves, which drops the handler that holds this.
#[derive(Default)]
pub(super) struct CancelOnDrop(Cancellation);

impl CancelOnDrop {
    pub fn cancellation(&self) -> Cancellation {
        self.0.clone()
    }

    pub fn disarm(mut self) {
        self.0 = Cancellation::default();
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn count_values(json: &str) -> usize {
    let (mut count, mut is_in_string, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => drop(bytes.next()),
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

impl Limits {
    pub fn new(settings: &Serve) -> Self {
        let largest_body = usize::from(settings.max_body_mb.get()) << 20;
        Self {
            connections: Limit::new(settings.max_connections.get(), "serve.max_connections"),
            deciding: Limit::new(settings.max_requests.get(), "serve.max_requests"),
            passed_on: Limit::new(settings.max_requests.get(), "serve.max_requests"),
            learning: Limit::new(u16::MAX, ""),
            client_timeout: Duration::from_secs(settings.client_timeout_s.get().into()),
            running: Arc::new(Semaphore::new(MOST_RUNS)),
            body_bytes: Limit::new(largest_body * LARGEST_BODIES, "serve.max_body_mb"),
            largest_body,
            sessions: Mutex::default(),
        }
    }

    pub async fn receive(&self, body: Body) -> Result<Received, Refusal> {
        tokio::time::timeout(self.client_timeout, self.read(body)).await.unwrap_or_else(|_| {
            let message = tr!(
                "the body did not arrive in time; send it faster, or raise `serve.client_timeout_s`",
                "请求体未能按时送达；请加快发送，或调高 `serve.client_timeout_s`"
            );
            Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "too_slow", message))
        })
    }

    async fn read(&self, body: Body) -> Result<Received, Refusal> {
        self.check_size(body.size_hint().lower())?;
        let mut permit = self.body_bytes.take(0)?;
        let mut bytes = Vec::new();
        let mut pieces = body.into_data_stream();
        while let Some(piece) = pieces.next().await {
            let piece = piece.map_err(|error| {
                Refusal::bad_request(tr!("the body broke off: {error}", "请求体不完整：{error}"))
            })?;
            self.check_size((bytes.len() + piece.len()) as u64)?;
            permit.merge(self.body_bytes.take(piece.len())?);
            bytes.extend_from_slice(&piece);
        }
        Ok(Received { bytes, permit })
    }

    fn check_size(&self, bytes: u64) -> Result<(), Refusal> {
        if bytes <= self.largest_body as u64 {
            return Ok(());
        }
        let most = self.largest_body >> 20;
        let message = tr!(
            "the body is over the limit of {most} MiB; send less, or raise `serve.max_body_mb`",
            "请求体超过 {most} MiB 的上限；请减少内容，或调高 `serve.max_body_mb`"
        );
        Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message))
    }

    /// Room for the JSON as it will be once parsed. `unread` is a part that stays text.
    pub fn room_to_parse(&self, json: &str, unread: &str) -> Result<Permit, Refusal> {
        let values = count_values(json).saturating_sub(count_values(unread));
        if values <= MOST_VALUES {
            return self.body_bytes.take((values * BYTES_PER_VALUE).min(self.largest_body));
        }
        let message = tr!(
            "the body has over {MOST_VALUES} JSON values; send fewer, or put data in a string",
            "请求体的 JSON 值超过 {MOST_VALUES} 个；请减少数量，或把数据放在字符串中"
        );
        Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message))
    }

    /// Waits for the session's earlier turns, which are this one's history.
    pub async fn lock_session(&self, session: &str) -> OwnedMutexGuard<()> {
        let queue = {
            let mut sessions = lock(&self.sessions);
            sessions.retain(|_, queue| queue.strong_count() > 0);
            let queue = sessions.get(session).and_then(Weak::upgrade).unwrap_or_default();
            sessions.insert(session.to_owned(), Arc::downgrade(&queue));
            queue
        };
        queue.lock_owned().await
    }

    pub async fn wait_to_run(&self) -> Option<Permit> {
        Arc::clone(&self.running).acquire_owned().await.ok()
    }
}
