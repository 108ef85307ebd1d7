//! `/v1/decide` and `/v1/run`: a request line in, its decision out.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use errand_command::{Decision, Failure, Request};
use errand_privacy::Place;
use errand_runtime::Nobody;
use errand_text::tr;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::task::spawn_blocking;

use super::limits::{CancelOnDrop, Limits, Permit};
use super::refusal::{Refusal, json_response};
use super::{Server, Shared};
use crate::{Commands, Message, Session, session_name};

pub(super) async fn decide(State(server): Shared, body: Body) -> Result<Response, Refusal> {
    answer(&server, body, "decide", Commands::Propose).await
}

pub(super) async fn run(State(server): Shared, body: Body) -> Result<Response, Refusal> {
    if !server.assistant.channel().runs {
        let message = tr!(
            "this server runs nothing; start it with --run, or use /v1/decide",
            "此服务器不运行任何命令；请以 --run 启动，或改用 /v1/decide"
        );
        return Err(Refusal::new(StatusCode::FORBIDDEN, "running_is_off", message));
    }
    answer(&server, body, "run", Commands::Run).await
}

async fn answer(
    server: &Arc<Server>,
    body: Body,
    route: &'static str,
    commands: Commands,
) -> Result<Response, Refusal> {
    let limits = &server.limits;
    let received = limits.receive(body).await?;
    let start = Instant::now();
    let deciding = limits.deciding.enter()?;
    let reader = Arc::clone(server);
    let reading = spawn_blocking(move || {
        let (text, mut body_bytes) = received.into_text();
        Ok((read(text?.trim(), &reader.limits, &mut body_bytes)?, body_bytes))
    });
    let (read, body_bytes) = reading.await.map_err(|_| Refusal::crashed())??;
    let (request, session) = match read {
        Ok(read) => read,
        Err(line) => return Ok(respond(server, route, &line, start)),
    };
    let place = server.assistant.channel().place;
    if request.show_prompt && place == Place::Elsewhere {
        let message = tr!(
            "a prompt holds the owner's memories, so `show_prompt` needs a server that was started with --on-machine",
            "提示词含有所有者的记忆，因此 `show_prompt` 要求服务器以 --on-machine 启动"
        );
        return Err(Refusal::new(StatusCode::FORBIDDEN, "privacy", message));
    }
    let in_session = match &session {
        Some(name) => Some(limits.lock_session(name).await),
        None => None,
    };
    let running = if commands == Commands::Run { limits.wait_to_run().await } else { None };
    let client = CancelOnDrop::default();
    let (server, cancellation) = (Arc::clone(server), client.cancellation());
    let work = spawn_blocking(move || {
        let _held = (deciding, body_bytes, in_session, running);
        let mut message = Message::new(request, commands);
        message.cancellation = cancellation;
        // The client is a program, and its word approves nothing.
        let line =
            Session::new(&server.assistant, session.as_deref()).turn(message, &mut Nobody("http"));
        respond(&server, route, line.for_sink(place), start)
    });
    let response = work.await.map_err(|_| Refusal::crashed());
    client.disarm();
    response
}

fn respond(server: &Server, route: &'static str, line: &Decision, start: Instant) -> Response {
    server.metrics.answered(route, line.tier, line.status, start);
    let status = match line.error.as_ref().filter(|_| line.tier.is_none()) {
        Some(error) if error.code == "input_too_large" => StatusCode::PAYLOAD_TOO_LARGE,
        Some(error) if ["bad_request", "bad_tools", "too_deep"].contains(&&*error.code) => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    };
    json_response(status, line.tier, line)
}

/// A request and the session that it names, or the decision that answers a line which is neither.
type Addressed = Result<(Request, Option<String>), Box<Decision>>;

fn read(line: &str, limits: &Limits, body_bytes: &mut Permit) -> Result<Addressed, Refusal> {
    #[derive(Default, Deserialize)]
    struct Unread<'a> {
        #[serde(borrow)]
        session: Option<&'a RawValue>,
        #[serde(borrow)]
        meta: Option<&'a RawValue>,
    }
    let Unread { session, meta } = serde_json::from_str(line).unwrap_or_default();
    if line.starts_with('{') {
        body_bytes.merge(limits.room_to_parse(line, meta.map_or("", RawValue::get))?);
    }
    let name = session.map(|name| serde_json::from_str::<String>(name.get()).unwrap_or_default());
    let name = name.as_deref().map(session_name).transpose();
    Ok(Request::from_line(line, 1).and_then(|request| match name {
        Ok(name) => Ok((request, name)),
        Err(problem) => {
            let failure = Failure::new("bad_request", format!("`session`: {problem}"));
            Err(Box::new(Decision::error(failure).answering(&request)))
        }
    }))
}
