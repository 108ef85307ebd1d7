//! `agent-route exec`, and what other subcommands need to make a router.

use errand_channels::{RouterHost, router_options};
use errand_config::Config;
use errand_pipe::{Exit, Fatal};
use errand_route::{Caller, Options, Router};
use errand_runtime::{Listing, Runner};

use crate::Arguments;

pub(crate) fn options(arguments: &Arguments, config: &Config, listing: Listing) -> Options {
    router_options(config, listing, arguments.common.verbose > 0)
}

pub(crate) fn exec(arguments: &Arguments) -> Result<Exit, Fatal> {
    let config = arguments.configure()?;
    let mut runner = Runner::new(&config, &arguments.running);
    let router = Router::new(config, Options { runs: true, ..Options::default() })?;
    let mut host = RouterHost { router: &router, caller: &Caller::new("agent-route exec") };
    runner.exec(&router.catalogue(), &mut host, &mut arguments.common.output())
}
