//! Joining the router to the runtime.

use std::sync::Arc;

use errand_command::{Catalogue, Command, Decision, Request, Tool};
use errand_config::Config;
use errand_route::{Additions, Caller, Options, Router};
use errand_runtime::{Host, Listing, RemoteExtras, add_server_tools, check_programs};
use serde_json::Value;

/// The options of a router whose catalogue has its MCP servers' tools.
pub fn router_options(config: &Config, listing: Listing, verbose: bool) -> Options {
    let config = config.clone();
    let complete = move |mut catalogue: Catalogue| {
        check_programs(&catalogue)?;
        add_server_tools(&mut catalogue, &config, listing).iter().for_each(|message| errand_pipe::warn(message));
        Ok(catalogue)
    };
    Options { complete: Some(Box::new(complete)), verbose, ..Options::default() }
}

struct Extras(RemoteExtras);

impl Additions for Extras {
    fn system(&self, request: &Request) -> String {
        self.0.system(request)
    }

    fn tools(&self, offered: &Catalogue) -> Catalogue {
        self.0.tools(offered)
    }
}

/// The caller, for a request whose commands will be run.
pub fn with_extras(caller: &Caller, extras: RemoteExtras) -> Caller {
    let mut caller = caller.clone();
    caller.for_remote = Some(Arc::new(Extras(extras)));
    caller
}

/// The router, as the runtime sees it.
pub struct RouterHost<'a> {
    pub router: &'a Router,
    pub caller: &'a Caller,
}

impl Host for RouterHost<'_> {
    fn next_round(&mut self, request: &Request, extras: &RemoteExtras) -> Decision {
        self.router.decide(request.clone(), &with_extras(self.caller, extras.clone()))
    }

    fn control_tool(&self, method: &str) -> Option<Arc<Tool>> {
        errand_route::control_tool(method)
    }

    fn control(&mut self, command: &Command) -> Result<Value, String> {
        self.router.control(command)
    }

    fn succeeded(&mut self, request: &Request, decision: &Decision) {
        self.router.learn(request, decision);
    }
}
