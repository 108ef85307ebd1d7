//! One conversation with a server, as blocking calls that all have a time limit.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use errand_command::Server;
use errand_privacy::Gate;
use errand_text::tr;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest, Implementation,
    PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService, ServiceError,
    serve_client_with_lifecycle,
};
use rmcp::{ClientHandler, RoleClient};
use serde_json::{Map, Value, json};
use tokio::runtime::Handle;

use super::listing::{List, Offered};
use super::stdio::{self, Process};
use super::target::Target;
use crate::asynchronous::{async_runtime, within};
use crate::cancellation::TICK;
use crate::ending::{Code, Stop};
use crate::process::{KeyVariables, Limits, cannot_start};

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 10_000;
/// How long to wait for a server that closed its pipes to end, which says why.
const TIME_TO_END: Duration = Duration::from_millis(200);
/// How long a server has to hear that a call is cancelled, before it is closed.
const TIME_TO_HEAR: Duration = Duration::from_millis(300);

type Service = RunningService<RoleClient, Listener>;

/// Hears what a server says unasked.
#[derive(Default)]
struct Listener {
    has_list_changed: AtomicBool,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let errand = Implementation::new("errand", env!("CARGO_PKG_VERSION"));
        let mut identity = ClientConfig::new(ClientCapabilities::default(), errand);
        identity.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        identity
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_list_changed.store(true, Ordering::Relaxed);
    }
}

pub(super) struct Connection {
    service: Service,
    link: Link,
}

/// What a conversation runs on.
struct Link {
    runtime: Handle,
    process: Option<Process>,
    name: String,
    target: Target,
}

fn failed(name: &str, why: &str) -> Stop {
    let message = tr!("the MCP server `{name}` failed: {why}", "MCP 服务器 `{name}` 出错：{why}");
    Stop::new(Code::ServerError, message)
}

/// The innermost cause, as the outer ones name only our own types.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    use rmcp::transport::streamable_http_client::StreamableHttpError;
    match (error.downcast_ref(), error.downcast_ref::<StreamableHttpError<reqwest::Error>>()) {
        (Some(ClientInitializeError::TransportError { error, .. }), _) => cause(error),
        (_, Some(StreamableHttpError::Client(error))) => cause(error),
        _ => error.source().map_or_else(|| error.to_string(), cause),
    }
}

impl Link {
    fn wait<T>(
        &mut self,
        work: impl Future<Output = T>,
        start: Instant,
        limits: &mut Limits,
    ) -> Result<T, Stop> {
        let mut work = std::pin::pin!(work);
        loop {
            if let Some(result) = within(&self.runtime, TICK, &mut work) {
                return Ok(result);
            }
            limits.check(start)?;
            // A server's own child can hold the pipes open after the server has died.
            if let Some(fault) = self.fault(Duration::ZERO) {
                let last_chance = within(&self.runtime, TICK, &mut work);
                return last_chance.ok_or_else(|| self.failed(&fault));
            }
        }
    }

    fn fault(&mut self, patience: Duration) -> Option<String> {
        self.process.as_mut()?.fault(patience)
    }

    fn failed(&self, why: &str) -> Stop {
        failed(&self.name, &Gate::default().excerpt(&self.target.mask(why), 2000))
    }

    /// What happened to the process says more than a closed pipe does.
    fn explain(&mut self, error: &(dyn std::error::Error + 'static)) -> Stop {
        let fault = self.fault(TIME_TO_END);
        self.failed(&fault.unwrap_or_else(|| cause(error)))
    }

    /// The outer error is final. After the inner one, the server is alive and the other lifecycle may suit it.
    fn greet(
        &mut self,
        lifecycle: ClientLifecycleMode,
        keys: &KeyVariables,
        start: Instant,
        limits: &mut Limits,
    ) -> Result<Result<Service, Stop>, Stop> {
        let listener = Listener::default();
        let handle = self.runtime.clone();
        let entered = handle.enter();
        self.process = None;
        let service = if let Some(mut command) = self.target.process(keys) {
            let (process, pipes) = stdio::start(&mut command)
                .map_err(|error| self.failed(&cannot_start(&command, &error)))?;
            self.process = Some(process);
            self.wait(serve_client_with_lifecycle(listener, pipes, lifecycle), start, limits)?
        } else {
            let transport = self.target.http().map_err(|why| self.failed(&why))?;
            self.wait(serve_client_with_lifecycle(listener, transport, lifecycle), start, limits)?
        };
        drop(entered);
        match service {
            Ok(service) => Ok(Ok(service)),
            // Its stdin was closed after the refusal, so that it has ended says nothing.
            Err(ClientInitializeError::JsonRpcError(refusal)) => {
                Ok(Err(self.failed(&refusal.message)))
            }
            Err(error) => match self.fault(TIME_TO_END) {
                Some(fault) => Err(self.failed(&fault)),
                None => Ok(Err(self.failed(&cause(&error)))),
            },
        }
    }
}

impl Connection {
    /// Reaches the server and lists its tools, all within one time limit.
    pub fn open(
        name: &str,
        server: &Server,
        keys: &KeyVariables,
        limits: &mut Limits,
    ) -> Result<(Self, List), Stop> {
        let target = Target::of(server).map_err(|why| failed(name, &why))?;
        let runtime = async_runtime().map_err(|error| failed(name, &error.to_string()))?;
        let mut link = Link { runtime, process: None, name: name.to_owned(), target };
        let start = Instant::now();
        let seconds = limits.time.as_secs_f64();
        let open = || {
            // The old greeting goes first: a new server refuses it at once, but an old one may ignore the new one or crash.
            let service = match link.greet(ClientLifecycleMode::Initialize, keys, start, limits)? {
                Ok(service) => service,
                Err(refusal) => {
                    let preferred_versions = vec![ProtocolVersion::LATEST];
                    let discover = ClientLifecycleMode::Discover { preferred_versions };
                    link.greet(discover, keys, start, limits)?.map_err(|_| refusal)?
                }
            };
            let mut connection = Self { service, link };
            let list = connection.list(start, limits)?;
            Ok((connection, list))
        };
        open().map_err(|stop: Stop| match stop.code {
            Code::Timeout => {
                let why = tr!(
                    "it timed out after {seconds} s without listing its tools; try it by hand, or raise `startup_timeout_s`",
                    "{seconds} 秒内未列出工具；请手动试运行，或调高 `startup_timeout_s`"
                );
                Stop { code: stop.code, ..failed(name, &why) }
            }
            _ => stop,
        })
    }

    pub fn list(&mut self, start: Instant, limits: &mut Limits) -> Result<List, Stop> {
        self.service.service().has_list_changed.store(false, Ordering::Relaxed);
        // The library would answer from its own copy until the `ttlMs` has passed.
        self.link.wait(self.service.clear_response_cache(), start, limits)?;
        let mut lifetimes = Vec::new();
        let mut tools = Vec::new();
        let mut cursor = None;
        let mut cursors = HashSet::new();
        let mut names = HashSet::new();
        while cursors.len() < MAX_PAGES && tools.len() <= MAX_TOOLS {
            let params = PaginatedRequestParams::default().with_cursor(cursor);
            let page = self.service.list_tools(Some(params));
            let page =
                self.link.wait(page, start, limits)?.map_err(|error| self.link.explain(&error))?;
            lifetimes.extend(page.ttl_ms);
            let new = page.tools.into_iter().filter(|tool| names.insert(tool.name.clone()));
            tools.extend(new.map(Offered::from));
            // Real servers have given the same cursor for ever. What follows it has been seen.
            cursor = page.next_cursor.filter(|cursor| cursors.insert(cursor.clone()));
            if cursor.is_none() {
                return Ok(List::new(tools, lifetimes.into_iter().min()));
            }
        }
        Err(self.link.failed(&tr!(
            "its list goes on past {MAX_PAGES} pages or {MAX_TOOLS} tools",
            "它的工具列表超过了 {MAX_PAGES} 页或 {MAX_TOOLS} 个工具"
        )))
    }

    /// Whether the server has said so since it was last asked.
    pub fn has_list_changed(&self) -> bool {
        self.service.service().has_list_changed.load(Ordering::Relaxed)
    }

    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
    }

    /// The result of one call, as JSON. An error that the server gives in its place reads as a result with `isError`.
    pub fn call(
        &mut self,
        tool: &str,
        params: Map<String, Value>,
        limits: &mut Limits,
    ) -> Result<Value, Stop> {
        let params = CallToolRequestParams::new(tool.to_owned()).with_arguments(params);
        let call = self.service.call_tool(params);
        let result = self.link.wait(call, Instant::now(), limits);
        if result.is_err() {
            self.deliver_cancellation();
        }
        let result = result.map_err(|stop| match stop.code {
            Code::Timeout => Stop { code: stop.code, ..self.link.failed(&stop.message()) },
            _ => stop,
        })?;
        match result {
            Ok(result) => Ok(json!(result)),
            Err(ServiceError::McpError(error)) => Ok(
                json!({"isError": true, "content": [{"type": "text", "text": self.link.target.mask(&error.message)}]}),
            ),
            Err(error) => Err(self.link.explain(&error)),
        }
    }

    /// Dropping a call queues `notifications/cancelled`, which closing would lose. Any answer to a
    /// later request shows that it has gone out.
    fn deliver_cancellation(&self) {
        let ping = self.service.send_request(ClientRequest::PingRequest(Default::default()));
        within(&self.link.runtime, TIME_TO_HEAR, ping);
    }
}

impl Drop for Connection {
    /// Ends an HTTP session, and closes a process's stdin.
    fn drop(&mut self) {
        let closing = self.service.close_with_timeout(Duration::from_millis(300));
        self.link.runtime.block_on(closing).ok();
    }
}
