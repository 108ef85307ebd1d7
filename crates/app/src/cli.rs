//! What a subcommand works with.

use errand_channels::router_options;
use errand_config::{Config, Flags};
use errand_pipe::{Fatal, Output};
use errand_route::{Options, Router};
use errand_runtime::Listing;
use errand_store::Sqlite;

use crate::Arguments;

/// The command line, the settings in force under it, and stdout.
pub(crate) struct Cli<'a> {
    pub arguments: &'a Arguments,
    pub config: Config,
    pub output: Output,
}

impl<'a> Cli<'a> {
    pub fn new(arguments: &'a Arguments) -> Result<Self, Fatal> {
        Ok(Self { config: arguments.configure()?, output: arguments.common.output(), arguments })
    }

    pub fn store(&self) -> Sqlite {
        Sqlite::in_folder(&self.config.folders.state)
    }

    /// A router for the configured catalogue and its MCP servers' tools, under more flags.
    pub fn router(&self, flags: Flags, listing: Listing) -> Result<Router, Fatal> {
        self.router_with(flags, |config| router_options(config, listing))
    }

    /// The same with other options, which may depend on the settings under those flags.
    pub fn router_with(
        &self,
        flags: Flags,
        options: impl FnOnce(&Config) -> Options,
    ) -> Result<Router, Fatal> {
        let config = self.config.under(flags)?;
        let mut options = options(&config);
        options.deciders.verbose = self.arguments.common.verbose > 0;
        Ok(Router::new(config, options)?)
    }
}
