//! How often a model may correct its calls for one request.

use errand_command::{Decision, Request};

pub(crate) struct Corrections {
    made: u64,
    most: u64,
}

impl Corrections {
    pub(crate) fn new(request: &Request, configured: u8) -> Self {
        // The agent loop's own corrections count against the same limit.
        let left =
            request.so_far.as_ref().and_then(|rounds| rounds.corrections_left).unwrap_or(u64::MAX);
        Self { made: 0, most: left.min(configured.into()) }
    }

    pub(crate) fn any_left(&self) -> bool {
        self.made < self.most
    }

    pub(crate) fn count_one(&mut self) {
        self.made += 1;
        tracing::debug!(corrections = self.made, "asking the model to correct its calls");
    }

    /// Says on a decision that its commands took corrections, if they did.
    pub(crate) fn report(&self, decision: &mut Decision) {
        if self.made > 0 && !decision.calls().is_empty() {
            decision.repairs.insert(0, "self_corrected".to_owned());
            decision.corrections = self.made;
        }
    }
}
