//! The MCP server: the tools `decide` and `run`, for another agent, over stdio.

mod stdio;

use std::sync::Arc;

use errand_command::{Decision, Failure, Request};
use errand_config::Config;
use errand_config::route::Privacy;
use errand_pipe::{Exit, Fatal};
use errand_privacy::{Outbound, Place};
use errand_runtime::{Cancellation, Nobody};
use errand_text::tr;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, JsonObject,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::sync::{Mutex, Semaphore};

use crate::{Assistant, Channel, Commands, Decided, Message, Session};

/// These are for the client's model, so they are not translated.
const DECIDE: &str = "Turn one sentence, in English or Chinese, into validated commands for the user's own tools. \
Nothing is run. The decision's `status` is `ok` (see `commands`), `reply`, `declined` (see `reason`) or `error`.";
const RUN: &str = "Decide one sentence, in English or Chinese, and run its commands on the user's machine. `results` \
has each command's `status` and `output`. A denied command needs the user's approval: do not try to work around it.";
const MAX_TOOLS_NAMED: usize = 40;

/// The most calls that are worked on at once.
const MAX_CALLS: u8 = 16;

#[derive(Clone)]
struct Server {
    assistant: Arc<Assistant>,
    offers_run: bool,
    /// A permit for each call that is being worked on.
    working: Arc<Semaphore>,
    /// Runs go one at a time and in order, as their effects may depend on it.
    running: Arc<Mutex<()>>,
}

/// Serves one client, until it closes stdin and has all its answers.
pub fn serve(config: Config, channel: Channel, offers_run: bool) -> Result<(), Fatal> {
    let is_strict = config.settings.route.privacy == Privacy::Strict;
    if offers_run && channel.place == Place::Elsewhere && is_strict {
        let message = tr!(
            "an MCP client counts as off this machine, and the privacy level `strict` lets no result leave",
            "MCP 客户端被视为不在本机，而隐私级别 `strict` 不允许任何结果离开本机"
        );
        return Err(Fatal::usage(message).hint(tr!(
            "leave out --run, pass --privacy guarded, or pass --on-machine if the client keeps everything here",
            "请去掉 --run、加上 --privacy guarded，或在客户端不外传任何内容时加上 --on-machine"
        )));
    }
    let assistant = Assistant::new(config, channel)?;
    let working = Arc::new(Semaphore::new(MAX_CALLS.into()));
    let server = Server { assistant, offers_run, working, running: Arc::default() };
    let failed = |error: &dyn std::fmt::Display| Fatal::failed(format!("MCP: {error}"));
    let ending = errand_runtime::async_runtime().map_err(|error| failed(&error))?.block_on(async {
        let ending = match server.clone().serve(stdio::Stdio::open()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| failed(&error)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        };
        // A call that was withdrawn gets no answer, and may still be ending its tool.
        drop(server.working.acquire_many(MAX_CALLS.into()).await);
        ending
    });
    // Ending an MCP server waits on the runtime, so it cannot be left to one of its tasks.
    server.assistant.close();
    ending
}

/// A decision as a tool's result. It takes only what has passed the gate:
///
/// ```
/// # use errand_channels::mcp::tool_result;
/// # use errand_privacy::{Outbound, Place};
/// fn send(decision: &Outbound<errand_command::Decision>) {
///     tool_result(decision, Place::Elsewhere);
/// }
/// ```
///
/// ```compile_fail,E0308
/// # use errand_channels::mcp::tool_result;
/// # use errand_privacy::Place;
/// fn send(decision: &errand_command::Decision) {
///     tool_result(decision, Place::Elsewhere);
/// }
/// ```
pub fn tool_result(decision: &Outbound<Decision>, client: Place) -> CallToolResult {
    let mut decision = decision.for_sink(client).clone();
    // A provider's opaque data serves only to carry on a history, and a call has none.
    decision.exchanges.clear();
    let mut result = CallToolResult::structured(json!(decision));
    result.is_error = Some(Exit::of(&decision) != Exit::Success);
    result
}

/// The call's request, or what is wrong with its arguments.
fn read_request(arguments: &JsonObject) -> Result<Request, String> {
    let scene = arguments.get("scene").filter(|scene| !scene.is_null());
    let (Some(Value::String(input)), None | Some(Value::String(_))) =
        (arguments.get("input"), scene)
    else {
        return Err(tr!(
            "`input` must be a sentence, and any `scene` a name",
            "`input` 须为一句话，`scene` 须为名称"
        ));
    };
    let mut request = Request::new(input);
    request.scene = scene.and_then(Value::as_str).map(str::to_owned);
    Ok(request)
}

impl Server {
    fn tool(&self, name: &'static str, purpose: &str) -> Tool {
        let router = self.assistant.router();
        let names = router.gate().tool_names(&router.catalogue(), self.assistant.channel().place);
        let names = &names[..names.len().min(MAX_TOOLS_NAMED)];
        let mut description = purpose.to_owned();
        if !names.is_empty() {
            description += &format!(" Among the tools: {}.", names.join(", "));
        }
        let properties = json!({
            "input": {"type": "string", "description": "The request, as one plain sentence."},
            "scene": {"type": "string", "description": "The current scene, if the tools have scenes."},
        });
        let schema = json!({"type": "object", "properties": properties, "required": ["input"]});
        Tool::new(name, description, rmcp::model::object(schema))
            .annotate(ToolAnnotations::new().read_only(name == "decide"))
    }

    fn answer(
        &self,
        arguments: &JsonObject,
        commands: Commands,
        cancellation: Cancellation,
    ) -> CallToolResult {
        let mut message = Message::new(Request::default(), commands);
        message.cancellation = cancellation;
        match read_request(arguments) {
            Ok(request) => message.request = request,
            Err(problem) => {
                let refusal = Decision::error(Failure::new("bad_request", problem));
                message.decided = Some(Decided::Elsewhere(refusal));
            }
        }
        // The client is a program, and its word approves nothing. A terminal, if there is one, is
        // the client's own.
        let decision = Session::new(&self.assistant, None).turn(message, &mut Nobody("mcp"));
        tool_result(&decision, self.assistant.channel().place)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("errand", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = vec![self.tool("decide", DECIDE)];
        tools.extend(self.offers_run.then(|| self.tool("run", RUN)));
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (commands, _turn) = match &*request.name {
            "decide" => (Commands::Propose, None),
            "run" if self.offers_run => (Commands::Run, Some(self.running.lock().await)),
            _ => {
                let problem = tr!(
                    "no such tool; there is `decide`, and `run` if the server was started with --run",
                    "没有这个工具；可用的是 `decide`，以及以 --run 启动时的 `run`"
                );
                return Err(ErrorData::invalid_params(problem, None));
            }
        };
        let _permit = self.working.acquire().await;
        let server = self.clone();
        let arguments = request.arguments.unwrap_or_default();
        let cancellation = Cancellation::default();
        // A call may have been withdrawn while it waited for its turn.
        if context.ct.is_cancelled() {
            cancellation.cancel();
        }
        let for_turn = cancellation.clone();
        let mut work =
            tokio::task::spawn_blocking(move || server.answer(&arguments, commands, for_turn));
        let finished = match context.ct.run_until_cancelled(&mut work).await {
            Some(finished) => finished,
            None => {
                cancellation.cancel();
                work.await
            }
        };
        finished.map(Into::into).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}
