//! `agent-route exec`, and what other subcommands need to make a router.

use errand_channels::{Background, Turn, router_options};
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
    let background = Background::new(&config);
    let router = Router::new(config, Options { runs: true, ..Options::default() })?;
    let mut caller = Caller::new("agent-route exec");
    caller.session = arguments.session.clone().filter(|_| !arguments.running.dry_run);
    let mut turn = Turn::for_given_lines(&router, &background, caller);
    turn.equip(&mut runner, &mut errand_command::Request::default());
    runner.exec(&router.catalogue(), &mut turn, &mut arguments.common.output())
}
