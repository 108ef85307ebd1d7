//! The local model in the caller's own process.

use std::sync::Arc;

use errand_command::{Catalogue, Decision, Request};
use errand_config::Config;
use errand_engine::Error;

use crate::decider::Decider;
use crate::decision::Options;
use crate::models::failure;
use crate::task::{Progress, Task};

/// Decides one request at a time, as `agent-local --min-confidence 0` does. The router applies the cut.
pub struct Model(Decider);

impl Model {
    /// Downloads and prepares the models if this is their first use.
    pub fn load(config: &Config) -> Result<Self, Error> {
        Decider::open(config, Options::default()).map(Self)
    }

    /// Work on a catalogue is kept for as long as requests come with the same `Arc`.
    pub fn decide(&mut self, request: &Request, catalogue: Arc<Catalogue>) -> Decision {
        let decider = &mut self.0;
        let mut progress = Task::start(decider, request, Ok(catalogue));
        loop {
            let mut task = match progress {
                Progress::Working(task) => task,
                Progress::Answered(decision) => return *decision,
            };
            if let Err(error) = decider.pass(&mut [&mut task.job]) {
                return decider.label(Decision::error(failure(error)), request);
            }
            progress = task.go_on(decider);
        }
    }
}
