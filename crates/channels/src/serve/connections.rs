//! Accepting connections, dropping those that stall, and finishing the rest at a signal.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use errand_pipe::Fatal;
use errand_text::tr;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;
use tokio::time::{Sleep, sleep, timeout};

use super::Server;
use super::limits::Limit;
use super::peer::Ends;
use super::refusal::Refusal;
use crate::fatal;

/// Closing a socket with bytes unread resets it, and the client may lose our last reply.
const LINGER: Duration = Duration::from_secs(2);
/// Past the limit, this many more connections are told so at once. Any others are only closed.
const MOST_TURNED_AWAY: usize = 128;
/// How long to wait when the process has run out of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

struct Signals([Signal; 2]);

impl Signals {
    fn new() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    }
}

pub(super) async fn serve(
    listener: TcpListener,
    routes: axum::Router,
    server: Arc<Server>,
) -> Result<(), Fatal> {
    let mut signals = Signals::new().map_err(fatal)?;
    let address = listener.local_addr().map_err(fatal)?;
    errand_pipe::note(&tr!("listening on http://{address}", "正在监听 http://{address}"));
    let (stop, stopping) = watch::channel(());
    let turned_away = Limit::new(MOST_TURNED_AWAY, "");
    let limits = &server.limits;
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = signals.next() => break,
        };
        let Ok((stream, _)) = accepted.inspect_err(cannot_accept) else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        match limits.connections.enter() {
            Ok(permit) => {
                let talk = talk(stream, routes.clone(), Arc::clone(&server), stopping.clone());
                tokio::spawn(async move { (talk.await, permit) });
            }
            Err(refusal) => {
                server.metrics.refused(refusal.code);
                if let Ok(permit) = turned_away.enter() {
                    tokio::spawn(async move { (turn_away(stream, refusal).await, permit) });
                }
            }
        }
    }
    drop((listener, stop));
    errand_pipe::note(&tr!(
        "finishing the requests in hand; a second signal stops at once",
        "正在完成已接收的请求；再发一次信号将立即停止"
    ));
    let drained = async {
        limits.connections.emptied().await;
        // A turn whose client has left may still be ending its tool.
        limits.deciding.emptied().await;
        limits.passed_on.emptied().await;
        limits.learning.emptied().await;
    };
    tokio::select! {
        () = drained => Ok(()),
        () = signals.next() => Err(Fatal::failed(tr!("interrupted", "已中断"))),
    }
}

fn cannot_accept(error: &io::Error) {
    errand_pipe::warn_once(&tr!("cannot accept a connection: {error}", "无法接受连接：{error}"));
}

async fn talk(
    mut stream: TcpStream,
    routes: axum::Router,
    server: Arc<Server>,
    mut stopping: watch::Receiver<()>,
) {
    stream.set_nodelay(true).ok();
    let limit = server.limits.client_timeout;
    let ends = stream.peer_addr().ok().zip(stream.local_addr().ok());
    let is_owner =
        server.guard.identify(ends.map(|(client, server)| Ends { client, server })).await;
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|mut request| {
        request.extensions_mut().insert(is_owner);
        routes.call(request)
    });
    let mut is_stopping = false;
    {
        let socket = TokioIo::new(WriteTimeout { stream: &mut stream, limit, stalled: None });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(limit);
        let mut connection = pin!(builder.serve_connection(socket, service));
        tokio::select! {
            biased;
            _ = &mut connection => {}
            _ = stopping.changed() => is_stopping = true,
        }
        if is_stopping {
            connection.as_mut().graceful_shutdown();
            connection.await.ok();
        }
    }
    // An idle client may never close its end, and would delay the exit.
    if !is_stopping {
        linger(stream).await;
    }
}

async fn turn_away(mut stream: TcpStream, refusal: Refusal) {
    let body = refusal.body().to_string();
    let reply = format!(
        "HTTP/1.1 {}\r\ncontent-type: application/json\r\nretry-after: 1\r\nconnection: close\r\n\
         content-length: {}\r\n\r\n{body}",
        refusal.status,
        body.len()
    );
    // A client takes a reply that comes before its request for a fault of the connection.
    timeout(LINGER, stream.readable()).await.ok();
    stream.write_all(reply.as_bytes()).await.ok();
    linger(stream).await;
}

async fn linger(mut stream: TcpStream) {
    stream.shutdown().await.ok();
    timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await.ok();
}

/// A socket whose writes fail once its client has taken nothing for too long.
struct WriteTimeout<'a> {
    stream: &'a mut TcpStream,
    limit: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for WriteTimeout<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for WriteTimeout<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut *self.stream).poll_write(context, bytes);
        if written.is_ready() {
            self.stalled = None;
            return written;
        }
        let limit = self.limit;
        let stalled = self.stalled.get_or_insert_with(|| Box::pin(sleep(limit)));
        stalled.as_mut().poll(context).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_shutdown(context)
    }
}
