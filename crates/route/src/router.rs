//! The router: what lasts from one request to the next.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use errand_command::{Catalogue, CatalogueError, Request};
use errand_config::{Config, ConfigError};
use errand_pipe::Fatal;
use errand_privacy::{Gate, Place};
use errand_store::{Sighting, Sqlite, Store, StoreError};
use errand_trust::Ledger;
use tempfile::NamedTempFile;

use crate::caller::Caller;
use crate::decider::Deciders;
use crate::routing::Routing;
use crate::sets::{self, ToolSet};
use crate::setup::Setup;
use crate::shadows::Shadows;
use crate::students::Students;
use crate::watch::{Complete, Loader, Watch};
use crate::{lock, names};

/// How a front end wants its router made.
#[derive(Default)]
pub struct Options {
    /// Its decisions will be run, so the catalogue is always read from its own files.
    pub runs: bool,
    pub deciders: Deciders,
    /// Takes the place of the files that the settings name.
    pub catalogue: Option<Catalogue>,
    /// The files that `catalogue` was loaded from, by which its lessons, student and proof are known.
    pub files: Option<Vec<PathBuf>>,
    pub complete: Option<Complete>,
    /// Takes the place of `complete` once a request needs a model, for work that the cheap tiers
    /// must not wait for.
    pub complete_for_models: Option<Complete>,
    /// By default, the SQLite file in the state folder.
    pub store: Option<Arc<dyn Store>>,
    /// Where the cache and the workers' health go, if not in `store`.
    pub scratch: Option<Arc<dyn Store>>,
}

/// Why a router could not be made.
#[derive(Debug)]
pub enum StartError {
    Config(ConfigError),
    Catalogue(CatalogueError),
}

impl From<StartError> for Fatal {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Config(error) => error.into(),
            StartError::Catalogue(error) => error.into(),
        }
    }
}

/// Decides requests, from any number of threads. Making one starts no worker and opens no store.
pub struct Router {
    pub(crate) watch: Watch,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) scratch: Arc<dyn Store>,
    /// What this process last wrote of each worker and endpoint.
    pub(crate) health: Mutex<HashMap<String, Sighting>>,
    pub(crate) ledger: Ledger,
    pub(crate) shadows: Shadows,
    pub(crate) students: Students,
    /// The id of the configured set and its files' full names, unless a program made the catalogue.
    files: Option<(String, Vec<PathBuf>)>,
    setup: Mutex<Arc<Setup>>,
    deciders: Deciders,
    meter: Option<NamedTempFile>,
}

impl Router {
    pub fn new(config: Config, options: Options) -> Result<Self, StartError> {
        let configured = options.catalogue.is_none().then(|| config.settings.tools.clone());
        let loader = Loader {
            given: options.catalogue,
            files: configured.clone().unwrap_or_default(),
            cache: config.folders.cache.clone(),
            runs: options.runs,
            complete: options.complete,
            complete_for_models: options.complete_for_models,
        };
        let watch = Watch::new(loader).map_err(StartError::Catalogue)?;
        let full_name = |file: &PathBuf| file.canonicalize().unwrap_or_else(|_| file.clone());
        let files =
            configured.or(options.files).map(|files| Vec::from_iter(files.iter().map(full_name)));
        let store =
            options.store.unwrap_or_else(|| Arc::new(Sqlite::in_folder(&config.folders.state)));
        let remote = &config.settings.remote;
        let has_limits = remote.max_cost.is_some() || remote.rate_limit.is_some();
        let meter = has_limits.then(NamedTempFile::new).transpose().map_err(|error| {
            StartError::Config(config.fault("remote.max_cost", &error.to_string()))
        })?;
        let students = Students::of(&config);
        let setup = Setup::new(config, options.deciders, meter.as_ref().map(NamedTempFile::path));
        Ok(Self {
            meter,
            watch,
            ledger: Ledger::new(Arc::clone(&store)),
            scratch: options.scratch.unwrap_or_else(|| Arc::clone(&store)),
            store,
            health: Mutex::default(),
            shadows: Shadows::default(),
            students,
            files: files.map(|files| (sets::id_of_files(&files), files)),
            setup: Mutex::new(Arc::new(setup.map_err(StartError::Config)?)),
            deciders: options.deciders,
        })
    }

    /// Finds the faults in the settings that would stop a router from being made.
    pub fn check_settings(config: &Config) -> Result<(), ConfigError> {
        Setup::new(config.clone(), Deciders::default(), None).map(drop)
    }

    /// The model that has the last word in the current mode.
    pub fn current_model(&self) -> Option<String> {
        self.setup().current_model()
    }

    /// The local models that can be switched to, and the remote ones.
    pub fn known_models(&self) -> (Vec<String>, Vec<String>) {
        let config = &self.setup().config;
        (names::local_models(config), names::remote_models(config))
    }

    /// The whole catalogue as a model would be offered it, which may mean asking its servers.
    pub fn complete_catalogue(&self) -> Catalogue {
        self.watch.refreshed();
        self.watch.for_models().catalogue().clone()
    }

    /// The settings in force, with any switch that has run.
    pub fn config(&self) -> Config {
        self.setup().config.clone()
    }

    /// The whole configured catalogue, as the last request saw it.
    pub fn catalogue(&self) -> Catalogue {
        self.watch.current().catalogue().clone()
    }

    /// The configured catalogue as the set that its lessons and its student belong to.
    pub fn configured_set(&self) -> ToolSet {
        self.as_configured(self.catalogue())
    }

    fn as_configured(&self, catalogue: Catalogue) -> ToolSet {
        match self.files.clone() {
            Some((id, files)) => ToolSet { id, catalogue, files: Some(files) },
            None => ToolSet::sent(catalogue),
        }
    }

    /// The id of [`Self::set_of`], for which a big catalogue need not be read.
    pub(crate) fn set_id<'a>(&'a self, routing: &'a Routing) -> &'a str {
        match &self.files {
            Some((id, _)) if routing.request.tools.is_none() => id,
            _ => routing.toolbox.set_id(),
        }
    }

    /// The request's own tools, or else the configured ones, of every scene.
    pub(crate) fn set_of(&self, routing: &Routing) -> ToolSet {
        let catalogue = routing.toolbox.catalogue().clone();
        match routing.request.tools {
            Some(_) => ToolSet::sent(catalogue),
            None => self.as_configured(catalogue),
        }
    }

    /// Where the remote side is. On this machine, it may see private things.
    pub fn remote_place(&self) -> Place {
        self.setup().remote.as_ref().map_or(Place::Elsewhere, |model| model.launch.place)
    }

    /// The file through which all spending and pacing goes, if either has a limit.
    pub fn meter_path(&self) -> Option<&Path> {
        self.meter.as_ref().map(NamedTempFile::path)
    }

    /// What the local models have proved.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The configured scene.
    pub fn scene(&self) -> Option<String> {
        self.setup().config.settings.scene.clone()
    }

    /// The gate of the settings in force.
    pub fn gate(&self) -> Arc<Gate> {
        Arc::clone(&self.setup().gate)
    }

    /// Ends the workers, whatever they are doing, and stores what was counted. Dropping the router does
    /// the same.
    pub fn close(&self) {
        self.shadows.linger();
        let setup = self.setup();
        let models = [&setup.local].into_iter().chain(&setup.remote).chain(&setup.hosted_fast);
        models.for_each(|model| model.decider.close());
        setup.student_workers.close();
        // A request is counted once its checks have ended.
        self.shadows.drain();
        self.ledger.flush();
    }

    /// A request, under the settings and the catalogue that the last one saw.
    pub(crate) fn routing(&self, request: &Request, caller: &Caller) -> Routing {
        Routing::new(request.clone(), caller, self.setup(), self.watch.current())
    }

    pub(crate) fn setup(&self) -> Arc<Setup> {
        Arc::clone(&lock(&self.setup))
    }

    /// Puts new settings in force. The local model stays loaded if it is the same one.
    pub(crate) fn reconfigure(&self, config: Config) -> Result<(), ConfigError> {
        let mut new = Setup::new(config, self.deciders, self.meter_path())?;
        let mut setup = lock(&self.setup);
        if new.local.launch.is_like(&setup.local.launch) {
            new.local = setup.local.clone();
        }
        *setup = Arc::new(new);
        Ok(())
    }

    /// Requests are served without a store that cannot be used, and the user is told once.
    pub(crate) fn stored<T>(&self, result: Result<T, StoreError>) -> Option<T> {
        result.inspect_err(|error| errand_pipe::warn_once(&error.to_string())).ok()
    }
}

impl Drop for Router {
    fn drop(&mut self) {
        self.close();
    }
}
