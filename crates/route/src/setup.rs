//! All that follows from the settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use errand_config::route::Mode;
use errand_config::{Config, ConfigError, Flags, Origin};
use errand_privacy::Gate;
use errand_text::tr;

use crate::decider::{Decider, Deciders, Side};
use crate::launch::Launch;
use crate::student_workers::StudentWorkers;
use crate::worker::Worker;

/// A model that the router can ask.
#[derive(Clone)]
pub(crate) struct Model {
    pub launch: Arc<Launch>,
    pub decider: Arc<dyn Decider>,
}

/// A switch replaces it whole, so one request never sees two.
pub(crate) struct Setup {
    pub config: Config,
    pub gate: Arc<Gate>,
    pub local: Model,
    pub remote: Option<Model>,
    /// The remote side with `route.fast_model`.
    pub hosted_fast: Option<Model>,
    pub named_student: Option<PathBuf>,
    pub student_workers: StudentWorkers,
}

fn named_student(config: &Config) -> Result<Option<PathBuf>, ConfigError> {
    let Some(named) = &config.settings.route.student else { return Ok(None) };
    let folder = config.file.parent().filter(|_| config.origin("route.student") == Origin::File);
    let file = folder.map_or_else(|| named.clone(), |folder| folder.join(named));
    if file.is_file() {
        return Ok(Some(file));
    }
    let name = file.display();
    let problem = tr!(
        "there is no student at {name}; `agent-local teach --out FILE` writes one",
        "{name} 处没有学生模型；可用 `agent-local teach --out 文件` 生成"
    );
    Err(config.fault("route.student", &problem))
}

impl Model {
    fn new(
        config: &Config,
        side: Side,
        deciders: Deciders,
        meter: Option<&Path>,
    ) -> Result<Self, ConfigError> {
        let is_local = side == Side::Local;
        let meter = meter.map(|file| format!("--meter={}", file.display())).unwrap_or_default();
        // The router applies the cut, or the proof that takes its place.
        let launch = Launch::new(config, side)?
            .under(deciders)
            .with("--min-confidence=0", is_local)
            .with("--require-call", is_local && config.settings.local.require_call)
            .with(&meter, !meter.is_empty())
            .with("--events", deciders.stream);
        let decider = match deciders.in_process.filter(|_| !launch.is_custom()) {
            Some(make) => make(config, side, launch.place),
            None => Arc::new(Worker::new(launch.clone())),
        };
        Ok(Self { launch: Arc::new(launch), decider })
    }
}

impl Setup {
    pub fn new(
        config: Config,
        deciders: Deciders,
        meter: Option<&Path>,
    ) -> Result<Self, ConfigError> {
        let route = &config.settings.route;
        if !(0.0..=1.0).contains(&route.min_confidence) {
            let problem = tr!("expected a number from 0 to 1", "应为 0 到 1 之间的数");
            return Err(config.fault("route.min_confidence", &problem));
        }
        if !(0.5..1.0).contains(&route.precision) {
            let problem = tr!(
                "expected a number from 0.5 to just under 1, such as 0.95",
                "应为不小于 0.5 且小于 1 的数，例如 0.95"
            );
            return Err(config.fault("route.precision", &problem));
        }
        let has_remote = route.remote_worker.is_some() || config.settings.remote.is_configured();
        let fast_model =
            route.fast_model.as_ref().filter(|_| has_remote && route.remote_worker.is_none());
        let hosted_fast = fast_model.map(|model| {
            let config = config.under(Flags::default().with("remote.model", Some(model)))?;
            Model::new(&config, Side::Remote, Deciders { stream: false, ..deciders }, meter)
        });
        let remote = || Model::new(&config, Side::Remote, deciders, meter);
        Ok(Self {
            gate: Arc::new(Gate::new(&config)?),
            local: Model::new(&config, Side::Local, deciders, None)?,
            remote: has_remote.then(remote).transpose()?,
            hosted_fast: hosted_fast.transpose()?,
            named_student: named_student(&config)?,
            student_workers: StudentWorkers::new(deciders),
            config,
        })
    }

    pub fn strong_model(&self) -> Option<String> {
        match self.config.remote_endpoint() {
            Ok(Some(endpoint)) => endpoint.model,
            _ => self.config.settings.remote.model.clone(),
        }
    }

    /// What the small model's proof belongs to.
    pub fn local_name(&self) -> String {
        let settings = &self.config.settings;
        let worker = settings.route.local_worker.as_ref();
        worker.map_or_else(|| settings.local.model.clone(), |worker| worker.command.join(" "))
    }

    /// What a proof is made against. A front end that relays a request may name the model itself.
    pub fn hosted_name(&self, relayed: Option<String>) -> String {
        let route = &self.config.settings.route;
        let worker = route.remote_worker.as_ref().map(|worker| worker.command.join(" "));
        let parts = [
            relayed.or_else(|| self.strong_model()),
            route.fast_model.clone(),
            worker.or_else(|| self.endpoint_name()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    pub fn current_model(&self) -> Option<String> {
        let mode = self.config.settings.route.mode;
        let strong = self.strong_model().filter(|_| self.remote.is_some() && mode != Mode::Local);
        strong.or_else(|| (mode != Mode::Remote).then(|| self.config.settings.local.model.clone()))
    }

    /// The remote endpoint's address, without any secret.
    pub fn endpoint_name(&self) -> Option<String> {
        let endpoint = self.config.remote_endpoint().ok()??;
        self.config.settings.route.remote_worker.is_none().then(|| endpoint.shown())
    }
}
