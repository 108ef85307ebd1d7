//! The remote model in the caller's own process.

use errand_command::{Catalogue, Decision, Request};
use errand_config::Config;
use errand_pipe::{Catalogues, Fatal};

use crate::agent::Agent;

/// Decides requests that bring their own `tools`, as `agent-remote` does for the router.
pub struct Model(Agent);

impl Model {
    /// Checks the settings and finds the key. Nothing is sent yet.
    pub fn new(config: &Config) -> Result<Self, Fatal> {
        let mut config = config.clone();
        let most = u8::try_from(config.settings.run.max_corrections).unwrap_or(u8::MAX);
        config.settings.remote.corrections = config.settings.remote.corrections.min(most);
        Agent::new(&config, Catalogues::new(Catalogue::default(), None), None).map(Self)
    }

    /// It needs a Tokio runtime.
    pub async fn decide(&self, request: &Request) -> Decision {
        self.0.decide(request, None).await
    }
}
