//! The one place that knows what carries out each tool.

use std::sync::Arc;

use errand_command::{Catalogue, Invalid, Source, Tool};
use errand_config::Config;
use errand_privacy::Gate;
use errand_text::{excerpt, tr};

use crate::approval::Approved;
use crate::code::Code;
use crate::ending::{Done, Ending, Stop};
use crate::mcp::{Servers, server_of};
use crate::process::{KeyVariables, Limits};
use crate::{Cancellation, Host, builtin};

pub(crate) struct Registry {
    pub servers: Servers,
    keys: KeyVariables,
}

pub(crate) fn unknown(method: &str) -> Stop {
    Invalid::UnknownMethod { method: excerpt(method, 200) }.into()
}

impl Registry {
    pub fn new(config: &Config) -> Self {
        Self { servers: Servers::new(config), keys: KeyVariables::of(config) }
    }

    /// The configured tool of this name.
    pub fn find(
        &mut self,
        method: &str,
        catalogue: &Catalogue,
        host: &dyn Host,
        cancellation: &Cancellation,
    ) -> Result<Arc<Tool>, Stop> {
        match catalogue.get(method).cloned().or_else(|| host.tool(method)) {
            Some(tool) => Ok(tool),
            None => self
                .servers
                .find(method, catalogue, cancellation)?
                .map(Arc::new)
                .ok_or_else(|| unknown(method)),
        }
    }

    /// The catalogue's or a server's tool of this name, as far as can be told without starting anything.
    pub fn known(&self, method: &str, catalogue: &Catalogue) -> Option<Arc<Tool>> {
        catalogue
            .get(method)
            .cloned()
            .or_else(|| self.servers.cached(method, catalogue).map(Arc::new))
    }

    pub fn run(
        &mut self,
        approved: &Approved,
        catalogue: &Catalogue,
        gate: &Gate,
        now: &dyn Fn() -> jiff::ZonedDateTime,
        limits: &mut Limits,
    ) -> Ending {
        let command = approved.checked().command();
        let tool = command.tool();
        let name = command.method();
        if let Some(invocation) = approved.checked().invocation() {
            return invocation.run(command, &self.keys, gate, limits);
        }
        let ending = if let Some(request) = approved.checked().request() {
            request.send(gate, limits)
        } else if tool.source == Source::Builtin {
            builtin::run(command, now, gate, limits)
        } else if let Some(server) = server_of(name, catalogue) {
            self.servers.call(server, command, gate, limits)
        } else if let Some(scene) = &tool.enters_scene {
            Ok(Done::new(tr!("entered the scene `{scene}`", "已进入场景 `{scene}`")))
        } else {
            let message = tr!(
                "`{name}` has nothing to run; give it a `run` or an `http` in the catalogue",
                "`{name}` 没有可运行的内容；请在工具目录中为它添加 `run` 或 `http`"
            );
            Err(Stop::new(Code::NothingToRun, message))
        };
        if errand_pipe::raw::is_on() { ending.and_then(crate::raw::pass_on) } else { ending }
    }
}
