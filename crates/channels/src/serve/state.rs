//! What all of the server's requests share.

use std::sync::Arc;

use errand_config::Config;
use errand_pipe::Fatal;

use super::guard::Guard;
use super::limits::Limits;
use super::metrics::Metrics;
use super::refusal::Refusal;
use super::upstream::Upstream;
use crate::Assistant;

pub(super) struct Server {
    pub assistant: Arc<Assistant>,
    pub guard: Guard,
    pub limits: Limits,
    pub metrics: Metrics,
    /// The hosted model's endpoint, or why nothing can be passed on.
    pub upstream: Result<Upstream, Refusal>,
}

impl Server {
    pub fn new(assistant: Arc<Assistant>, guard: Guard, config: &Config) -> Result<Self, Fatal> {
        Ok(Self {
            upstream: Upstream::new(config, assistant.router().meter_path())?,
            assistant,
            guard,
            limits: Limits::new(&config.settings.serve),
            metrics: Metrics::default(),
        })
    }
}
