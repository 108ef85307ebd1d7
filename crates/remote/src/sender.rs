//! One reply for one conversation: the limits, retries, time limits and recordings.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use errand_command::{Failure, Request};
use errand_config::remote::Remote;
use errand_hosted::{
    Claim, Client, Fault, Listener, Meter, Reader, Refusal, Reply, Settings, seconds,
};
use errand_pipe::Fatal;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use crate::conversation::Conversation;
use crate::recording::Recordings;
use crate::wire;

const FIRST_BACKOFF: Duration = Duration::from_millis(400);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A server that asks for a longer wait is reported, not waited for.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// The time that one request has left.
pub(crate) struct TimeLeft {
    total_s: f64,
    end: Instant,
    deadline: Option<Instant>,
}

impl TimeLeft {
    pub(crate) fn new(request: &Request, remote: &Remote) -> Self {
        let now = Instant::now();
        let deadline = request.time_left().map(|left| now + seconds(left.as_secs_f64()));
        Self { total_s: remote.timeout_s, end: now + seconds(remote.timeout_s), deadline }
    }

    /// Waits in one of our own queues. That counts against the deadline, but not against the endpoint's time.
    pub(crate) async fn wait<T>(&mut self, queue: impl Future<Output = T>) -> Result<T, Fault> {
        let start = Instant::now();
        let outcome = match self.deadline {
            Some(deadline) if deadline <= start => return Err(Fault::DeadlinePassed),
            Some(deadline) => {
                timeout_at(deadline, queue).await.map_err(|_| Fault::DeadlinePassed)?
            }
            None => queue.await,
        };
        self.end += start.elapsed();
        Ok(outcome)
    }

    fn limit(&self) -> (Instant, Fault) {
        match self.deadline {
            Some(deadline) if deadline < self.end => (deadline, Fault::DeadlinePassed),
            _ => (self.end, Fault::TotalTimeout(self.total_s)),
        }
    }
}

enum Source {
    Network { client: Box<Client>, recordings: Option<Recordings> },
    Playback(Recordings),
}

pub(crate) struct Sender {
    pub settings: Settings,
    pub meter: Meter,
    source: Source,
    refuses_stream_options: AtomicBool,
}

impl Sender {
    pub(crate) fn new(settings: Settings, shared_meter: Option<&Path>) -> Result<Self, Fatal> {
        let endpoint = &settings.endpoint;
        let source = match (&endpoint.playback, &endpoint.url) {
            (None, Some(url)) => Source::Network {
                client: Box::new(Client::new(url, &settings)?),
                recordings: endpoint.record.as_deref().map(Recordings::create).transpose()?,
            },
            (folder, _) => Source::Playback(Recordings::open(&folder.clone().unwrap_or_default())?),
        };
        let meter = Meter::new(&settings, shared_meter)?;
        Ok(Self { settings, meter, source, refuses_stream_options: AtomicBool::new(false) })
    }

    /// The fault for people, with the address and whatever is known of the key.
    pub(crate) fn explain(&self, fault: &Fault) -> Failure {
        let key = match &self.source {
            Source::Network { client, .. } => Some(&client.key),
            Source::Playback(_) => None,
        };
        fault.explain(&self.settings.endpoint.shown(), key)
    }

    pub(crate) async fn ask(
        &self,
        conversation: &Conversation,
        time: &mut TimeLeft,
        listener: Option<Listener<'_>>,
    ) -> Result<Reply, Fault> {
        let mut claim = time.wait(self.meter.claim()).await??;
        let reply = self.ask_with_retries(conversation, &mut claim, time, listener).await;
        match &reply {
            Ok(reply) => claim.pay(reply.tokens),
            Err(fault) => claim.fail(fault),
        }
        reply
    }

    async fn ask_with_retries(
        &self,
        conversation: &Conversation,
        claim: &mut Claim<'_>,
        time: &mut TimeLeft,
        listener: Option<Listener<'_>>,
    ) -> Result<Reply, Fault> {
        let (client, recordings) = match &self.source {
            Source::Network { client, recordings } => (client, recordings),
            Source::Playback(recordings) => {
                let mut reader = Reader::new(listener);
                reader.push(recordings.play(conversation)?.as_bytes())?;
                return reader.finish();
            }
        };
        let mut retries = 0;
        loop {
            time.wait(self.meter.wait_for_rate_limit()).await??;
            let (body, mut reader) = (self.body(conversation), Reader::new(listener));
            let (limit, too_late) = time.limit();
            let bytes = body.to_string().into_bytes();
            claim.sending(bytes.len());
            let sent = timeout_at(limit, client.ask(self.settings.api, bytes, &mut reader)).await;
            let has_spoken = reader.has_spoken();
            let fault = match sent.unwrap_or(Err(too_late)).and_then(|()| reader.finish()) {
                Ok(reply) => {
                    if let Some(recordings) = recordings {
                        recordings.record(conversation, body, reader.body(), &client.key);
                    }
                    return Ok(reply);
                }
                Err(fault) => fault,
            };
            if body.get("stream_options").is_some() && is_about_stream_options(&fault) {
                self.refuses_stream_options.store(true, Ordering::Relaxed);
                continue;
            }
            let asked = fault.retry_after();
            let backoff =
                (FIRST_BACKOFF * 2u32.pow(u32::from(retries).min(8))).min(LONGEST_BACKOFF);
            let wait = asked.unwrap_or(backoff / 2) + backoff.mul_f64(fastrand::f64() / 2.0);
            // Text that is already out cannot be taken back, and a second reply would repeat it.
            let is_hopeless =
                !fault.is_temporary() || has_spoken || asked > Some(LONGEST_RETRY_AFTER);
            let is_last = retries == self.settings.remote.retries || Instant::now() + wait >= limit;
            if is_hopeless || is_last {
                return Err(fault);
            }
            retries += 1;
            tracing::debug!(code = fault.code(), ?wait, retries, "trying again");
            // The other jobs would only be refused too.
            asked.inspect(|asked| self.meter.pause(*asked));
            sleep(wait).await;
        }
    }

    pub(crate) fn body(&self, conversation: &Conversation) -> Value {
        let mut body = wire::body(conversation, &self.settings);
        if self.refuses_stream_options.load(Ordering::Relaxed) {
            body.shift_remove("stream_options");
        }
        body.into()
    }
}

/// Most servers report a stream's usage only if asked, and a few refuse the field that asks.
fn is_about_stream_options(fault: &Fault) -> bool {
    matches!(fault, Fault::Refused(Refusal { status: Some(400 | 422), said, .. }) if said.contains("stream_options"))
}
