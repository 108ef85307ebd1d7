//! A request that was meant for a hosted model: calls from a local tier, or else that model's reply.
//!
//! A request that a local tier could serve takes the one turn, in which passing it on stands in for the
//! remote worker. So the router learns what the hosted model decided, and checks its own tiers by that.
//! The client has the reply by then, and waits for none of it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use errand_command::{Call, Decision, Request, Status, Tier};
use errand_route::Relayed;
use errand_runtime::{Cancellation, Nobody};
use errand_text::{excerpt, tr};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::Server;
use super::limits::{CancelOnDrop, Permit};
use super::models::REMOTE_MODEL;
use super::passing::{Passed, Passing, failed};
use super::plain;
use super::protocols::Protocol;
use super::refusal::{Refusal, TIER_HEADER, event_stream, json_response};
use super::upstream::{self, Outgoing};
use crate::{Commands, Message, Session, lock};

/// The user's time and offset, where they are not the server's.
const CLOCK_HEADER: &str = "x-errand-now";

/// One request, on a thread of its own.
struct Proxied {
    server: Arc<Server>,
    protocol: Arc<dyn Protocol>,
    headers: HeaderMap,
    start: Instant,
    /// Gone once the client has its response.
    client: Mutex<Option<Client>>,
    /// Held from asking the hosted model until the router has counted and kept its answer.
    learning: Mutex<Option<Permit>>,
    allows_several_calls: AtomicBool,
}

/// A client that waits for its response, and what its request holds meanwhile.
struct Client {
    response: oneshot::Sender<Response>,
    body: Value,
    /// The body for the hosted model, once the gate has been asked.
    outgoing: Option<Result<Outgoing, Refusal>>,
    deciding: Option<Permit>,
    _body_bytes: Permit,
}

pub(super) async fn answer(
    server: Arc<Server>,
    protocol: Arc<dyn Protocol>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let received = server.limits.receive(body).await?;
    let start = Instant::now();
    let deciding = Some(server.limits.deciding.enter()?);
    let waiting = CancelOnDrop::default();
    let cancellation = waiting.cancellation();
    let (response, responded) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        let (text, mut body_bytes) = received.into_text();
        let read = text.and_then(|text| {
            body_bytes.merge(server.limits.room_to_parse(&text, "")?);
            Ok((read_headers(&headers)?, read_body(&text, &*protocol)?))
        });
        let (options, body) = match read {
            Ok(read) => read,
            Err(refusal) => return drop(response.send(refusal.into_response())),
        };
        let client = Client { response, body, outgoing: None, deciding, _body_bytes: body_bytes };
        let client = Mutex::new(Some(client));
        let proxied = Proxied {
            server,
            protocol,
            headers,
            start,
            client,
            learning: Mutex::default(),
            allows_several_calls: AtomicBool::default(),
        };
        Arc::new(proxied).decide(options, cancellation);
    });
    let response = responded.await.map_err(|_| Refusal::crashed())?;
    // The turn goes on to check and to learn.
    waiting.disarm();
    Ok(response)
}

/// What a client's headers ask for.
struct Options {
    insists_on_hosted: bool,
    now: Option<String>,
}

fn read_headers(headers: &HeaderMap) -> Result<Options, Refusal> {
    let header = |name| Some(headers.get(name)?.to_str().unwrap_or_default().trim());
    let tier = header(TIER_HEADER);
    if tier.is_some_and(|tier| !tier.eq_ignore_ascii_case("remote")) {
        return Err(Refusal::bad_request(tr!(
            "a request's `X-Errand-Tier` can only be `remote`",
            "请求中的 `X-Errand-Tier` 只能是 `remote`"
        )));
    }
    let mut clock = Request::new("now");
    clock.now = header(CLOCK_HEADER).map(str::to_owned);
    let clock = clock.checked(1).map_err(|line| {
        let problem = line.error.map(|error| error.message).unwrap_or_default();
        Refusal::bad_request(format!("X-Errand-Now: {problem}"))
    })?;
    Ok(Options { insists_on_hosted: tier.is_some(), now: clock.now })
}

fn read_body(text: &str, protocol: &dyn Protocol) -> Result<Value, Refusal> {
    let mut body = serde_json::from_str(text).map_err(|error| {
        Refusal::bad_request(tr!("the body is not JSON: {error}", "请求体不是 JSON：{error}"))
    })?;
    protocol.receive(&mut body)?;
    Ok(body)
}

impl Proxied {
    fn decide(self: Arc<Self>, options: Options, cancellation: Cancellation) {
        let line = self.take_turn(options, cancellation);
        let Some(client) = lock(&self.client).take() else { return };
        let Some(line) = line else { return drop(self.pass_on(client, false)) };
        let reply = self.protocol.reply(&client.body, &line);
        let response = match client.body["stream"] == true {
            true => event_stream(line.tier, self.protocol.events(&client.body, reply)),
            false => json_response(StatusCode::OK, line.tier, &reply),
        };
        self.count(line.tier, line.status);
        client.respond(response);
    }

    /// The router's commands, if it was asked and the client can take them.
    fn take_turn(
        self: &Arc<Self>,
        options: Options,
        cancellation: Cancellation,
    ) -> Option<Decision> {
        let mut request = {
            let client = lock(&self.client);
            let body = &client.as_ref()?.body;
            if options.insists_on_hosted || body["model"] == REMOTE_MODEL {
                return None;
            }
            let conversation = self.protocol.read(body)?;
            let mut request = conversation.request()?;
            request.private = errand_privacy::is_marked_private(body);
            self.allows_several_calls.store(conversation.allows_several_calls, Relaxed);
            request
        };
        request.now = options.now;
        let input = request.input.clone();
        let mut message = Message::new(request, Commands::Propose);
        message.cancellation = cancellation;
        message.relay = Some(Arc::clone(self) as _);
        let assistant = &self.server.assistant;
        let line = Session::new(assistant, None).turn(message, &mut Nobody("http"));
        lock(&self.learning).take();
        let line = line.for_sink(assistant.channel().place);
        // Only the hosted model can tell a person that their first command has already run.
        let stands = line.status == Status::Ok
            && line.corrects.is_none()
            && self.can_take(&input, line.calls());
        stands.then(|| line.clone())
    }

    fn outgoing<'a>(&self, client: &'a mut Client) -> &'a mut Result<Outgoing, Refusal> {
        client.outgoing.get_or_insert_with(|| {
            upstream::clear(&self.server, self.protocol.names(), &self.headers, client.body.clone())
        })
    }

    /// Gives the client the hosted model's reply, and tells what that model decided. If the request is
    /// an audit and the model fails, the client goes on waiting.
    fn pass_on(&self, mut client: Client, is_audit: bool) -> Decision {
        self.outgoing(&mut client);
        let outgoing = client.outgoing.take().expect("it has just been made");
        client.deciding = None;
        let begin = async {
            let passing = Passing::open(&self.server, self.protocol.names(), outgoing?).await?;
            match passing.is_stream() && !is_audit {
                true => Ok(Passed::Streaming(Box::new(passing))),
                false => passing.whole().await,
            }
        };
        Handle::current().block_on(async {
            let passed: Result<_, Refusal> = tokio::select! {
                biased;
                () = client.response.closed() => return failed("cancelled"),
                passed = begin => passed,
            };
            let (response, said) = match passed {
                Ok(Passed::Streaming(passing)) => {
                    let said = passing.stream(|response| client.respond(response)).await;
                    self.count(Some(Tier::Remote), said.status);
                    return said;
                }
                Ok(Passed::Whole(response, said)) => (Ok(response), *said),
                Err(refusal) => (Err(refusal.clone()), failed(refusal.code)),
            };
            if is_audit && said.status == Status::Error {
                *lock(&self.client) = Some(client);
                return said;
            } else if response.is_ok() {
                self.count(Some(Tier::Remote), said.status);
            }
            client.respond(response.into_response());
            said
        })
    }

    fn count(&self, tier: Option<Tier>, status: Status) {
        self.server.metrics.answered(self.protocol.names().route, tier, status, self.start);
    }
}

impl Client {
    fn respond(self, response: Response) {
        self.response.send(response).ok();
    }
}

impl Relayed for Proxied {
    fn may_leave(&self) -> bool {
        let is_private = |client: &mut Client| {
            self.outgoing(client).as_ref().is_err_and(|refusal| refusal.code == upstream::PRIVACY)
        };
        !lock(&self.client).as_mut().is_some_and(is_private)
    }

    fn model(&self) -> Option<String> {
        let configured = self.server.upstream.as_ref().ok()?.settings.endpoint.model.clone();
        let client = lock(&self.client);
        configured.or_else(|| Some(excerpt(client.as_ref()?.body["model"].as_str()?, 200)))
    }

    fn can_take(&self, input: &str, calls: &[Call]) -> bool {
        (calls.len() == 1 || self.allows_several_calls.load(Relaxed))
            && plain::takes_quotes_as_values(input, calls)
    }

    fn ask(&self, is_audit: bool) -> Decision {
        *lock(&self.learning) = self.server.limits.learning.enter().ok();
        let client = lock(&self.client).take();
        client.map_or_else(|| failed("cancelled"), |client| self.pass_on(client, is_audit))
    }
}
