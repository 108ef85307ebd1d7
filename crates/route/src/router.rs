//! The router: what lasts from one request to the next.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use errand_command::{Catalogue, Decision, Request};
use errand_config::{Config, ConfigError, Flags};
use errand_pipe::Fatal;
use errand_store::{Sqlite, Store, StoreError};
use errand_text::tr;

use crate::privacy::Policy;
use crate::sightings::Witness;
use crate::watch::Watch;
use crate::worker::Worker;
use crate::{Complete, Launch, Side, lock};

/// How a front end wants its router made.
#[derive(Default)]
pub struct Options {
    /// Its decisions will be run, so the catalogue is always read from its own files.
    pub runs: bool,
    /// Remote replies stream, for callers that take text as it comes.
    pub streams: bool,
    /// The workers write diagnostic logs.
    pub verbose: bool,
    pub complete: Option<Complete>,
    /// By default, the SQLite file in the state folder.
    pub store: Option<Arc<dyn Store>>,
}

/// Takes the next piece of a request's reply.
pub type OnText = Arc<dyn Fn(&Request, &str) + Send + Sync>;

/// What a front end adds to a request for the remote model alone. It passes the privacy check with the rest.
pub trait Additions: Send + Sync {
    /// The instructions, in place of the request's own.
    fn system(&self, request: &Request) -> String;
    /// These tools, and any more.
    fn tools(&self, offered: &Catalogue) -> Catalogue;
}

/// Who asks, and how they want to be answered.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Caller {
    /// Such as `agent-route` or `chat`, for when a person asks how errand is running.
    pub front_end: String,
    pub runs_commands: bool,
    /// Fill in each decision's `explain`.
    pub explain: bool,
    pub on_text: Option<OnText>,
    /// Set it from any thread to end the wait for a model. The decision is then the error `cancelled`.
    pub cancelled: Arc<AtomicBool>,
    pub for_remote: Option<Arc<dyn Additions>>,
}

impl Caller {
    pub fn new(front_end: &str) -> Self {
        Self { front_end: front_end.to_owned(), ..Self::default() }
    }
}

/// Decides requests, from any number of threads. Making one starts no worker and opens no store.
pub struct Router {
    pub(crate) watch: Watch,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) witness: Witness,
    setup: Mutex<Arc<Setup>>,
    streams: bool,
    verbose: bool,
    has_warned: AtomicBool,
}

/// All that follows from the settings. A switch replaces it whole, so one request never sees two.
pub(crate) struct Setup {
    pub config: Config,
    pub policy: Policy,
    pub local: Arc<Worker>,
    pub remote: Option<Worker>,
    /// The remote side with `route.fast_model`.
    pub hosted_fast: Option<Worker>,
}

impl Setup {
    fn new(config: Config, streams: bool, verbose: bool) -> Result<Self, ConfigError> {
        let (route, remote) = (&config.settings.route, &config.settings.remote);
        if !(0.0..=1.0).contains(&route.min_confidence) {
            return Err(
                config.fault("route.min_confidence", &tr!("expected a number from 0 to 1", "应为 0 到 1 之间的数"))
            );
        }
        let worker = |config: &Config, side, streams| {
            Ok(Worker::new(Launch::new(config, side)?.with("--events", streams).with("-v", verbose)))
        };
        let has_remote = route.remote_worker.is_some() || remote.is_configured();
        let fast_model = route.fast_model.as_ref().filter(|_| has_remote && route.remote_worker.is_none());
        let hosted_fast = fast_model.map(|model| {
            worker(&config.under(Flags::default().with("remote.model", Some(model)))?, Side::Remote, false)
        });
        Ok(Self {
            policy: Policy::new(&config)?,
            local: Arc::new(worker(&config, Side::Local, false)?),
            remote: has_remote.then(|| worker(&config, Side::Remote, streams)).transpose()?,
            hosted_fast: hosted_fast.transpose()?,
            config,
        })
    }
}

impl Router {
    pub fn new(config: Config, options: Options) -> Result<Self, Fatal> {
        let Options { runs, streams, verbose, complete, store } = options;
        Ok(Self {
            watch: Watch::new(&config, runs, complete)?,
            store: store.unwrap_or_else(|| Arc::new(Sqlite::in_folder(&config.folders.state))),
            witness: Witness::default(),
            setup: Mutex::new(Arc::new(Setup::new(config, streams, verbose)?)),
            streams,
            verbose,
            has_warned: AtomicBool::new(false),
        })
    }

    /// Finds the faults in the settings that would stop a router from being made.
    pub fn check_settings(config: &Config) -> Result<(), ConfigError> {
        Setup::new(config.clone(), false, false).map(drop)
    }

    /// The decision of the cheapest tier that can be trusted. A request with `so_far` goes to the remote side alone.
    pub fn decide(&self, request: Request, caller: &Caller) -> Decision {
        self.finish(self.escalate(self.begin(request, caller), caller), caller).1
    }

    /// The settings in force, with any switch that has run.
    pub fn config(&self) -> Config {
        self.setup().config.clone()
    }

    /// The whole configured catalogue, as the last request saw it.
    pub fn catalogue(&self) -> Catalogue {
        self.watch.current().catalogue().clone()
    }

    /// Whether the remote side may see private things.
    pub fn is_remote_on_machine(&self) -> bool {
        self.setup().remote.as_ref().is_some_and(|worker| worker.launch().place == crate::privacy::Place::OnMachine)
    }

    /// Whether the text holds a secret that the privacy level keeps on this machine.
    pub fn must_stay(&self, text: &str) -> bool {
        !self.setup().policy.request_kinds(&Request::new(text)).is_empty()
    }

    /// Ends the workers now, whatever they are doing. Dropping the router does the same.
    pub fn close(&self) {
        let setup = self.setup();
        [&*setup.local].into_iter().chain(&setup.remote).chain(&setup.hosted_fast).for_each(Worker::close);
    }

    pub(crate) fn setup(&self) -> Arc<Setup> {
        Arc::clone(&lock(&self.setup))
    }

    /// Puts new settings in force. The local model stays loaded if it is the same one.
    pub(crate) fn reconfigure(&self, config: Config) -> Result<(), ConfigError> {
        let (mut new, mut setup) = (Setup::new(config, self.streams, self.verbose)?, lock(&self.setup));
        if new.local.launch().is_like(setup.local.launch()) {
            new.local = Arc::clone(&setup.local);
        }
        *setup = Arc::new(new);
        Ok(())
    }

    /// Requests are served without a store that cannot be used, and the user is told once.
    pub(crate) fn stored<T>(&self, result: Result<T, StoreError>) -> Option<T> {
        if let Err(error) = &result
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            errand_pipe::warn(&error.to_string());
        }
        result.ok()
    }
}

#[cfg(test)]
mod tests {
    use errand_store::InMemory;

    use super::*;

    #[test]
    fn a_caller_gets_text_as_it_comes_and_can_cancel_without_harming_the_next_request() {
        let config = r#"
            route.mode = "remote"
            route.remote_worker.command = ["sh", "-c", """
                read -r line
                case "$line" in *endless*) echo '{"event": "text", "text": "and"}'; read -r never ;; esac
                echo '{"status": "reply", "reply": "short"}'"""]
        "#;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, config).unwrap();
        let options = Options { store: Some(Arc::new(InMemory::default())), ..Options::default() };
        let router = Router::new(Config::load(Some(file.path()), &Flags::default()).unwrap(), options).unwrap();

        let mut caller = Caller::new("test");
        let cancelled = Arc::clone(&caller.cancelled);
        caller.on_text = Some(Arc::new(move |_, text| cancelled.store(text == "and", Ordering::Relaxed)));
        assert_eq!(router.decide(Request::new("endless"), &caller).error.unwrap().code, "cancelled");
        assert_eq!(router.decide(Request::new("brief"), &Caller::new("test")).reply.unwrap(), "short");
    }
}
