//! Sending a request to the hosted model, and its reply back as it comes.
//!
//! The request goes once: trying again is for the client, which knows how long it can wait. The reply is
//! read as it goes by, and never repaired. One that is in any way odd still reaches the client, and only
//! teaches nothing.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use errand_command::{Call, Decision, Failure, Tier};
use errand_config::remote::Api;
use errand_hosted::{Claim, Fault, RawCall, Reader, Reply, seconds};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout, timeout_at};

use super::Server;
use super::limits::Permit;
use super::protocols::{Names, event};
use super::refusal::{NOT_RETRIED, Refusal, event_stream, json_response};
use super::upstream::{Outgoing, Upstream};

/// The most that is held of a reply: all of one that is not streamed on, or one line of a stream.
const MOST_HELD_BYTES: usize = 32 << 20;
const PASSED_HEADERS: [&str; 5] =
    ["retry-after", "retry-after-ms", "request-id", "x-request-id", "x-should-retry"];
/// How long to wait for a finished stream's usage, after its client has left.
const USAGE_PATIENCE: Duration = Duration::from_secs(2);

/// A reply whose head has come. Dropping it hangs up on the hosted model.
pub(super) struct Passing<'a> {
    upstream: &'a Upstream,
    names: &'static Names,
    response: reqwest::Response,
    claim: Claim<'a>,
    end: Instant,
    hides_usage: bool,
    is_labelled: bool,
    /// What has come, and not yet gone on.
    held: Vec<u8>,
    /// The error is what stopped the reading. The reply goes on all the same.
    reader: Result<Reader<'a>, Fault>,
    _permit: Permit,
}

pub(super) enum Passed<'a> {
    /// The response for the client, and what the model decided.
    Whole(Response, Box<Decision>),
    Streaming(Box<Passing<'a>>),
}

impl<'a> Passing<'a> {
    pub async fn open(
        server: &'a Server,
        names: &'static Names,
        outgoing: Outgoing,
    ) -> Result<Self, Refusal> {
        let upstream = server.upstream.as_ref().map_err(Refusal::clone)?;
        let _permit = server.limits.passed_on.enter()?;
        let failure = |fault| upstream.failure(&fault);
        let mut claim = upstream.meter.claim().await.map_err(failure)?;
        upstream.meter.wait_for_rate_limit().await.map_err(failure)?;
        let Outgoing { headers, body, hides_usage } = outgoing;
        claim.sending(body.len());
        let end = Instant::now() + seconds(upstream.settings.remote.timeout_s);
        let posting = upstream.client.post(names.api, headers, body);
        match in_time(upstream, end, posting).await {
            Ok(response) => Ok(Self {
                upstream,
                names,
                response,
                claim,
                end,
                hides_usage,
                is_labelled: false,
                held: Vec::new(),
                reader: Ok(Reader::default()),
                _permit,
            }),
            Err(fault) => {
                claim.fail(&fault);
                Err(failure(fault))
            }
        }
    }

    pub fn is_stream(&self) -> bool {
        let kind = self.response.headers().get(CONTENT_TYPE);
        self.response.status().is_success()
            && kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
    }

    fn headers(&self) -> HeaderMap {
        let all = self.response.headers().iter();
        let passed = all.filter(|(name, _)| PASSED_HEADERS.contains(&name.as_str()));
        passed.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// Reads more of the reply, and says whether there was any.
    async fn read(&mut self) -> Result<bool, Fault> {
        let piece = self.upstream.client.piece(&mut self.response);
        let Some(piece) = in_time(self.upstream, self.end, piece).await? else { return Ok(false) };
        if let Ok(Err(fault)) = self.reader.as_mut().map(|reader| reader.push(&piece)) {
            self.reader = Err(fault);
        }
        self.held.extend(piece);
        if self.held.len() > MOST_HELD_BYTES { Err(Fault::TooLarge) } else { Ok(true) }
    }

    /// Waits for all of the reply.
    pub async fn whole(mut self) -> Result<Passed<'a>, Refusal> {
        let (upstream, headers) = (self.upstream, self.headers());
        if !self.response.status().is_success() {
            let response = self.refused(headers).await?;
            return Ok(Passed::Whole(response, Box::new(failed("upstream_error"))));
        }
        while self.read().await.map_err(|fault| upstream.failure(&fault))? {}
        let response = if self.is_stream() {
            event_stream(Some(Tier::Remote), self.take_lines(self.held.len()))
        } else {
            let mut reply: Value = serde_json::from_slice(&self.held).unwrap_or_default();
            if !reply[self.names.reply_list].is_array() {
                let text = String::from_utf8_lossy(&self.held).into_owned();
                return Err(upstream.failure(&Fault::Unreadable(text)));
            }
            label(&mut reply);
            json_response(self.response.status(), Some(Tier::Remote), &reply)
        };
        let said = self.finish(true).unwrap_or_else(|_| failed("bad_response"));
        Ok(Passed::Whole((headers, response).into_response(), Box::new(said)))
    }

    /// The endpoint's error as it is, if the client can read it.
    async fn refused(self, mut headers: HeaderMap) -> Result<Response, Refusal> {
        let Self { upstream, names, response, claim, end, .. } = self;
        let status = response.status();
        let read = in_time(upstream, end, async { Ok(upstream.client.refusal(response).await) });
        let (refusal, text) = read.await.map_err(|fault| upstream.failure(&fault))?;
        claim.fail(&Fault::Refused(refusal.clone()));
        // Gemini has the wait only in its body.
        if let Some(wait) = refusal.retry_after {
            headers.entry(RETRY_AFTER).or_insert((wait.as_secs_f64().ceil() as u64).into());
        }
        if refusal.is_about_quota() {
            headers.insert(NOT_RETRIED.0, HeaderValue::from_static(NOT_RETRIED.1));
        }
        let settings = &upstream.settings;
        let was_a_guess = names.api != settings.api && settings.endpoint.provider.apis.is_empty();
        let cause = format!("{status}: {}", refusal.said);
        let mut reply: Value =
            serde_json::from_str(&upstream.client.key.hide(&text)).unwrap_or_default();
        // To our own client, 401 is about its token and 403 about privacy.
        if matches!(status.as_u16(), 401 | 403) {
            let cause = format!("{}; {cause}", upstream.client.key.cure());
            Err(upstream.refusal(StatusCode::BAD_GATEWAY, "bad_key", &cause).not_retried())
        } else if was_a_guess && refusal.is_about_the_path() {
            Err(upstream.not_spoken(names, Some(&cause)))
        } else if reply["error"].is_object() {
            label(&mut reply);
            Ok((headers, json_response(status, Some(Tier::Remote), &reply)).into_response())
        } else {
            Err(upstream.refusal(status, "upstream_error", &cause).with_headers(headers))
        }
    }

    /// Hands `respond` the response at once, feeds its body, and tells what the model decided.
    pub async fn stream(mut self, respond: impl FnOnce(Response)) -> Decision {
        let (client, mut pieces) = mpsc::channel::<String>(1);
        let body = futures::stream::poll_fn(move |context| {
            pieces.poll_recv(context).map(|piece| piece.map(Ok::<_, Infallible>))
        });
        let events = event_stream(Some(Tier::Remote), Body::from_stream(body));
        respond((self.headers(), events).into_response());
        let ending = tokio::select! {
            ending = self.forward(&client) => ending,
            () = client.closed() => self.await_usage().await,
        };
        let (upstream, api) = (self.upstream, self.names.api);
        let fault = match (self.finish(ending.is_ok()), ending) {
            (Ok(said), _) => return said,
            // The endpoint's own error event has gone out.
            (Err(Fault::Refused(_)), _) => return failed("upstream_error"),
            (_, Err(fault)) | (Err(fault @ Fault::Incomplete), _) => fault,
            (Err(_), Ok(())) => return failed("bad_response"),
        };
        // The status has gone out, so the fault goes as an event, which clients raise.
        let refusal = upstream.failure(&fault);
        let error = match api {
            Api::ChatCompletions => json!({"error": refusal.body()["error"]}),
            Api::Messages | Api::Responses => refusal.body(),
        };
        client.send(format!("\n{}", event(&error))).await.ok();
        failed(refusal.code)
    }

    async fn forward(&mut self, client: &mpsc::Sender<String>) -> Result<(), Fault> {
        loop {
            let seen = self.held.len();
            let has_more = self.read().await?;
            let line_end = self.held[seen..].iter().rposition(|byte| *byte == b'\n');
            let end = if has_more { line_end.map_or(0, |at| seen + at + 1) } else { seen };
            let lines = self.take_lines(end);
            if !lines.is_empty() {
                client.send(lines).await.ok();
            }
            if !has_more {
                return Ok(());
            }
        }
    }

    /// A client may hang up as soon as the model has finished, which is before its usage comes.
    async fn await_usage(&mut self) -> Result<(), Fault> {
        let is_due = |reader: &Reader| reader.may_end() && !reader.is_done();
        let rest = async {
            while self.reader.as_ref().is_ok_and(is_due) && self.read().await == Ok(true) {}
        };
        timeout(USAGE_PATIENCE, rest).await.ok();
        Err(Fault::Interrupted)
    }

    /// The first `end` bytes that are held, as the client gets them.
    fn take_lines(&mut self, end: usize) -> String {
        let lines: Vec<u8> = self.held.drain(..end).collect();
        let lines = String::from_utf8_lossy(&lines);
        let lines: String = lines.split_inclusive('\n').map(|line| self.edit(line)).collect();
        // An error may quote the key.
        if self.reader.is_err() { self.upstream.client.key.hide(&lines) } else { lines }
    }

    /// A line is unchanged, but that the reply names its tier and has no usage that was not asked for.
    fn edit(&mut self, line: &str) -> String {
        let is_chat = self.names.api == Api::ChatCompletions;
        // Clients join the fields of all chunks, so only the first one gets the label.
        let is_done = is_chat && self.is_labelled;
        let data = line.strip_prefix("data:").filter(|_| !is_done || self.hides_usage);
        let Some(Ok(mut event)) = data.map(serde_json::from_str::<Value>) else {
            return line.to_owned();
        };
        if self.hides_usage && event["choices"] == json!([]) && event["usage"].is_object() {
            return String::new();
        }
        match event.pointer_mut(self.names.frame).filter(|frame| frame.is_object() && !is_done) {
            Some(frame) => label(frame),
            None => return line.to_owned(),
        }
        self.is_labelled = true;
        format!("data: {event}{}", &line[line.trim_end().len()..])
    }

    /// Pays for the reply, and tells what it decided. `has_ended` if all of it was read.
    fn finish(self, has_ended: bool) -> Result<Decision, Fault> {
        let Self { upstream, claim, reader, .. } = self;
        let reply = reader.and_then(|mut reader| reader.finish())?;
        // Otherwise the deposit stands.
        if has_ended || reply.tokens.is_some() {
            claim.pay(reply.tokens);
        }
        let mut line = decision(&reply).unwrap_or_else(Decision::error);
        line.model = upstream.settings.endpoint.model.clone().or(reply.model);
        line.usage = reply.tokens.map(|tokens| tokens.usage(upstream.settings.price.as_ref()));
        Ok(line)
    }
}

async fn in_time<T>(
    upstream: &Upstream,
    end: Instant,
    step: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    let too_late = Fault::TotalTimeout(upstream.settings.remote.timeout_s);
    timeout_at(end, step).await.unwrap_or(Err(too_late))
}

fn label(reply: &mut Value) {
    reply["errand"] = json!({"tier": Tier::Remote});
}

pub(super) fn failed(code: &str) -> Decision {
    Decision::error(Failure::new(code, ""))
}

/// The reply as a decision, which the router has yet to validate.
fn decision(reply: &Reply) -> Result<Decision, Failure> {
    if let Some(failure) = reply.stopped_early() {
        return Err(failure);
    } else if reply.calls.is_empty() {
        return Ok(Decision::reply(&reply.text));
    }
    let call = |call: &RawCall| {
        let arguments = Some(call.arguments.trim()).filter(|text| !text.is_empty());
        Ok(Call::new(&call.name, serde_json::from_str(arguments.unwrap_or("{}"))?))
    };
    let calls: serde_json::Result<Vec<Call>> = reply.calls.iter().map(call).collect();
    let line =
        calls.and_then(|calls| serde_json::from_value(json!({"status": "ok", "commands": calls})));
    line.map_err(|error| Failure::new("bad_arguments", error.to_string()))
}
