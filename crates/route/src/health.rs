//! Noting whether each worker and endpoint is up, so that the fast path can say so without asking them.

use errand_command::{Decision, Failure};
use errand_store::{Sighting, StoreError};

use crate::decider::Side;
use crate::lock;
use crate::router::Router;
use crate::setup::Setup;

/// An unchanged state is written again no more often than this, in seconds.
const RENEWAL: i64 = 60;

/// The codes with which `agent-remote` says that the endpoint could not serve any request.
const ENDPOINT_FAULTS: &str = "bad_key connect_timeout connection_failed connection_lost idle_timeout model_not_found \
    not_found quota_exhausted server_error tls_failed total_timeout";

impl Router {
    /// Notes what an answer shows. An error is the store's.
    pub(crate) fn note_health(
        &self,
        setup: &Setup,
        side: Side,
        said: &Result<Decision, Failure>,
    ) -> Result<(), StoreError> {
        self.saw(side.binary().to_owned(), said.as_ref().err())?;
        let Ok(decision) = said else { return Ok(()) };
        let is_the_endpoints =
            |error: &&Failure| ENDPOINT_FAULTS.split(' ').any(|code| code == error.code);
        let fault = decision.error.as_ref().filter(is_the_endpoints);
        let endpoint = (side == Side::Remote).then(|| setup.endpoint_name()).flatten();
        // Another error may have come before the endpoint was asked, so it shows nothing either way.
        if let Some(endpoint) = endpoint.filter(|_| fault.is_some() || decision.error.is_none()) {
            self.saw(endpoint, fault)?;
        }
        Ok(())
    }

    fn saw(&self, name: String, fault: Option<&Failure>) -> Result<(), StoreError> {
        let fault = fault.map(|failure| failure.code.clone());
        let now = Sighting { name, fault, unix_seconds: jiff::Timestamp::now().as_second() };
        let is_old_news = |last: &Sighting| {
            last.fault == now.fault && now.unix_seconds - last.unix_seconds < RENEWAL
        };
        let mut written = lock(&self.health);
        if written.get(&now.name).is_some_and(is_old_news) {
            return Ok(());
        }
        written.insert(now.name.clone(), now.clone());
        match self.scratch.last_seen(&now.name)?.filter(is_old_news) {
            Some(last) => drop(written.insert(now.name, last)),
            None => self.scratch.record(&now)?,
        }
        Ok(())
    }
}
