//! The one place that knows where each tool is found, and what carries it out.

use std::sync::Arc;
use std::time::Duration;

use errand_command::{Catalogue, RESERVED_PREFIX, Source, Tool};
use errand_text::tr;

use crate::approval::Approved;
use crate::ending::{Code, Done, Ending, Stop};
use crate::execution::Execution;
use crate::mcp::server_of;
use crate::process::Limits;
use crate::template::as_text;
use crate::{Progress, builtin};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

impl Execution<'_, '_> {
    /// The configured tool of this name. To a remote model, a tool that it was not offered does not exist.
    pub fn find(&mut self, method: &str) -> Result<Arc<Tool>, Stop> {
        let tool = match self.catalogue.get(method).cloned().or_else(|| self.host.tool(method)) {
            None => {
                self.runner.servers.find(method, self.catalogue, self.cancellation)?.map(Arc::new)
            }
            tool => tool,
        };
        let tool = tool.filter(|tool| !self.is_remote || self.was_offered(method, tool));
        tool.ok_or_else(|| Stop::unknown_method(method))
    }

    fn was_offered(&self, method: &str, tool: &Tool) -> bool {
        let is_listed = || {
            let tools = self.request.tools.as_ref();
            let described = tools.and_then(|tools| Catalogue::from_value(tools, "").ok());
            described.as_ref().unwrap_or(self.catalogue).get(method).is_some()
        };
        let is_from_host = self.is_hosts(method) && !method.starts_with(RESERVED_PREFIX);
        (is_from_host || is_listed()) && (!tool.private || self.host.offers_private_tools())
    }

    /// The catalogue's or a server's tool of this name, as far as can be told without starting anything.
    pub fn known(&self, method: &str) -> Option<Arc<Tool>> {
        let cached = || self.runner.servers.cached(method, self.catalogue).map(Arc::new);
        self.catalogue.get(method).cloned().or_else(cached)
    }

    pub fn is_hosts(&self, method: &str) -> bool {
        self.catalogue.get(method).is_none() && self.host.tool(method).is_some()
    }

    /// Runs the host's or the front end's own tool, a program, a request, a built-in or a server's tool.
    pub fn run_tool(&mut self, approved: &Approved) -> Ending {
        let checked = approved.checked();
        let command = checked.command();
        let (name, tool) = (command.method(), command.tool());
        let own = if self.is_hosts(name) {
            Some(self.host.run(command))
        } else {
            self.frontend.run(command)
        };
        if let Some(result) = own {
            return result.map(Done::new).map_err(Stop::tool_error);
        }
        let settings = &self.runner.settings;
        let mut next_report = PROGRESS_INTERVAL;
        let limits = &mut Limits {
            time: tool.timeout_s.map_or(settings.timeout_s.into(), Duration::from_secs_f64),
            output_bytes: settings.max_output_kb.get().saturating_mul(1024),
            cancellation: self.cancellation,
            on_tick: &mut |elapsed| {
                if elapsed >= next_report && !self.outlet.is_withholding() {
                    next_report = elapsed + PROGRESS_INTERVAL.max(elapsed / 2);
                    self.frontend.progress(&Progress::Running { command, elapsed });
                }
            },
        };
        let gate = self.outlet.gate();
        if let Some(invocation) = checked.invocation() {
            return invocation.run(command, &self.runner.keys, gate, limits);
        }
        let done = if let Some(request) = checked.request() {
            request.send(gate, limits)?
        } else if tool.source == Source::Builtin {
            builtin::run(command, &self.request.clock(), gate, limits)?
        } else if let Some(server) = server_of(name, self.catalogue) {
            self.runner.servers.call(server, command, gate, limits)?
        } else if let Some(scene) = &tool.enters_scene {
            Done::new(tr!("entered the scene `{scene}`", "已进入场景 `{scene}`"))
        } else {
            let message = tr!(
                "`{name}` has nothing to run; give it a `run` or an `http` in the catalogue",
                "`{name}` 没有可运行的内容；请在工具目录中为它添加 `run` 或 `http`"
            );
            return Err(Stop::new(Code::NothingToRun, message));
        };
        if errand_pipe::raw::is_on() { write_raw(done) } else { Ok(done) }
    }
}

/// For `--raw`: writes the body of a response as it came, or else the output as a line of text or
/// JSON. A program's output does not come here, since it is passed on while it is read.
fn write_raw(done: Done) -> Ending {
    if done.fields.contains_key("truncated") {
        let message = tr!(
            "the tool ran, but its output is over `run.max_output_kb`; raise that to get it whole",
            "工具已运行，但输出超过了 `run.max_output_kb`；调高该值才能得到完整输出"
        );
        return Err(Stop::tool_error(message));
    }
    match &done.body {
        Some(body) => errand_pipe::raw::write(body),
        None => errand_pipe::raw::write(format!("{}\n", as_text(&done.output)).as_bytes()),
    };
    Ok(done)
}
