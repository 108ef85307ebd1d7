//! The HTTP server: request lines, and a proxy for a hosted model in three protocols.
//!
//! `connections` accepts and drains, `guard` turns strangers away, and `limits` bounds the work.
//! `lines` and `proxy` each put a request to [`crate::Session::turn`], on a thread of its own. For the
//! proxy, one of the `protocols` reads the body into a `conversation`, which a local tier gets only if it
//! is `plain`. The rest is cleared for the `upstream` endpoint, and `passing` takes it there.

mod connections;
mod conversation;
mod guard;
mod limits;
mod lines;
mod metrics;
mod models;
mod passing;
mod peer;
mod plain;
mod protocols;
mod proxy;
mod refusal;
mod upstream;

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Extension, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use errand_config::Config;
use errand_config::route::Privacy;
use errand_pipe::Fatal;
use errand_privacy::Place;
use errand_text::tr;
use tokio::net::TcpListener;

use self::guard::{Guard, IsOwner};
use self::limits::Limits;
use self::metrics::Metrics;
use self::protocols::{ChatCompletions, Messages, Protocol, Responses};
use self::refusal::Refusal;
use self::upstream::Upstream;
use crate::{Assistant, Channel, fatal};

/// What all of the server's requests share.
struct Server {
    assistant: Arc<Assistant>,
    guard: Guard,
    limits: Limits,
    metrics: Metrics,
    /// The hosted model's endpoint, or why nothing can be passed on.
    upstream: Result<Upstream, Refusal>,
}

type Shared = State<Arc<Server>>;

/// Serves until SIGTERM or Ctrl-C, and then finishes what it has accepted. `/v1/run` is on if the
/// channel runs. `beside` starts any work in the background, which ends when its result is dropped.
pub fn serve<T>(
    config: Config,
    channel: Channel,
    beside: impl FnOnce(&Assistant) -> T,
) -> Result<(), Fatal> {
    let is_strict = config.settings.route.privacy == Privacy::Strict;
    if channel.runs && channel.place == Place::Elsewhere && is_strict {
        let message = tr!(
            "an HTTP client counts as off this machine, and the privacy level `strict` lets no result leave",
            "HTTP 客户端被视为不在本机，而隐私级别 `strict` 不允许任何结果离开本机"
        );
        return Err(Fatal::usage(message).hint(tr!(
            "leave out --run, pass --privacy guarded, or pass --on-machine if the clients keep everything here",
            "请去掉 --run、加上 --privacy guarded，或在客户端不外传任何内容时加上 --on-machine"
        )));
    }
    let address = address(&config)?;
    let guard = Guard::new(address, &config.settings.serve)?;
    let assistant = Assistant::new(config.clone(), channel)?;
    let upstream = Upstream::new(&config, assistant.router().meter_path())?;
    let limits = Limits::new(&config.settings.serve);
    let server =
        Arc::new(Server { assistant, guard, limits, metrics: Metrics::default(), upstream });
    let runtime = errand_runtime::async_runtime().map_err(fatal)?;
    let ending = runtime.block_on(async {
        let listener = TcpListener::bind(address).await.map_err(|error| {
            Fatal::failed(tr!("cannot listen on {address}: {error}", "无法监听 {address}：{error}"))
                .hint(tr!("give another address with --listen", "请用 --listen 指定其他地址"))
        })?;
        let _background = beside(&server.assistant);
        // On the runtime's own thread, a connection needs no hand-over between threads.
        let serving = tokio::spawn(connections::serve(listener, routes(&server), server.clone()));
        serving.await.map_err(fatal)?
    });
    server.assistant.close();
    ending
}

/// Of a name's addresses, one in IPv4 is preferred, since every client can reach it.
fn address(config: &Config) -> Result<SocketAddr, Fatal> {
    let addresses = config.settings.serve.listen.to_socket_addrs().into_iter().flatten();
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| {
        let problem = tr!(
            "expected HOST:PORT, such as 127.0.0.1:8737",
            "应为 HOST:PORT，例如 127.0.0.1:8737"
        );
        config.fault("serve.listen", &problem).into()
    })
}

fn routes(server: &Arc<Server>) -> axum::Router {
    axum::Router::new()
        .route("/v1/chat/completions", proxied(ChatCompletions))
        .route("/v1/responses", proxied(Responses::default()))
        .route("/v1/messages", proxied(Messages))
        .route("/v1/models", get(models::all))
        .route("/v1/models/{*name}", get(models::one))
        .route("/v1/decide", post(lines::decide))
        .route("/v1/run", post(lines::run))
        .route("/healthz", get(async || "ok\n"))
        .route("/metrics", get(metrics))
        .fallback(async |uri: Uri| Refusal::no_route(uri.path()))
        .method_not_allowed_fallback(async || Refusal::wrong_method())
        .layer(from_fn_with_state(Arc::clone(server), guarded))
        .with_state(Arc::clone(server))
}

fn proxied(protocol: impl Protocol + 'static) -> MethodRouter<Arc<Server>> {
    let protocol = Arc::new(protocol);
    post(move |State(server), headers: HeaderMap, body: Body| {
        proxy::answer(server, protocol, headers, body)
    })
}

async fn guarded(
    State(server): Shared,
    Extension(is_owner): Extension<IsOwner>,
    request: Request,
    next: Next,
) -> Response {
    let response = match server.guard.check(request.uri().path(), request.headers(), is_owner) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    if let Some(refusal::Code(code)) = response.extensions().get() {
        server.metrics.refused(code);
    }
    response
}

async fn metrics(State(server): Shared) -> Result<impl IntoResponse, Refusal> {
    // The ledger reads the store.
    let text = tokio::task::spawn_blocking(move || {
        let ledger = server.assistant.router().ledger();
        // A turn hands its work to the ledger, so reading them in this order misses none.
        let teaching = server.limits.learning.in_use() + ledger.background_work();
        let Limits { connections, deciding, passed_on, .. } = &server.limits;
        let help = "Teachings that are due or under way, and checks that are not yet counted";
        let gauges = [
            ("connections", "Open connections", connections.in_use()),
            ("deciding", "Requests being decided or run, or waiting", deciding.in_use()),
            ("passed_on", "Requests that are passed on to the hosted model", passed_on.in_use()),
            ("teaching", help, teaching),
        ];
        server.metrics.text(&gauges) + ledger.metrics().as_str()
    });
    let text = text.await.map_err(|_| Refusal::crashed())?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}
