//! All that follows from the settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use errand_config::route::Mode;
use errand_config::{Config, ConfigError, Flags, Origin};
use errand_privacy::{Gate, Place};
use errand_text::tr;

use crate::decider::Decider;
use crate::launch::{Launch, Side};
use crate::student_workers::StudentWorkers;
use crate::worker::Worker;

/// Makes one side's model in this process. It must not load anything yet.
pub type InProcess = fn(&Config, Side, Place) -> Arc<dyn Decider>;

/// Makes the model of a student's file in this process. It must not load anything yet.
pub type StudentInProcess = fn(&Config, &Path) -> Arc<dyn Decider>;

/// How the models are reached, whatever the settings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deciders {
    /// Replies stream, for callers that take text as it comes.
    pub stream: bool,
    /// The workers write diagnostic logs.
    pub verbose: bool,
    /// The front end catches Ctrl-C and carries on, so the workers must not die of it.
    pub outlast_interrupts: bool,
    /// Takes the place of `agent-local` and `agent-remote`. A worker of the user's own stays one.
    pub in_process: Option<InProcess>,
    pub student_in_process: Option<StudentInProcess>,
}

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
    /// `agent-local` is beside this program, as a student needs.
    pub has_programs: bool,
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
    fn new(config: &Config, side: Side, deciders: Deciders) -> Result<Self, ConfigError> {
        let must_call = side == Side::Local && config.settings.local.require_call;
        let launch = Launch::new(config, side)?.with("--require-call", must_call);
        let mut launch = launch.with("--events", deciders.stream).with("-v", deciders.verbose);
        launch.outlasts_interrupts = deciders.outlast_interrupts;
        let decider = match deciders.in_process.filter(|_| !launch.is_custom()) {
            Some(make) => make(config, side, launch.place),
            None => Arc::new(Worker::new(launch.clone())),
        };
        Ok(Self { launch: Arc::new(launch), decider })
    }
}

impl Setup {
    pub fn new(config: Config, deciders: Deciders) -> Result<Self, ConfigError> {
        let route = &config.settings.route;
        if !(0.0..=1.0).contains(&route.min_confidence) {
            let problem = tr!("expected a number from 0 to 1", "应为 0 到 1 之间的数");
            return Err(config.fault("route.min_confidence", &problem));
        }
        let has_remote = route.remote_worker.is_some() || config.settings.remote.is_configured();
        let fast_model =
            route.fast_model.as_ref().filter(|_| has_remote && route.remote_worker.is_none());
        let hosted_fast = fast_model.map(|model| {
            let config = config.under(Flags::default().with("remote.model", Some(model)))?;
            Model::new(&config, Side::Remote, Deciders { stream: false, ..deciders })
        });
        Ok(Self {
            gate: Arc::new(Gate::new(&config)?),
            local: Model::new(&config, Side::Local, deciders)?,
            remote: has_remote.then(|| Model::new(&config, Side::Remote, deciders)).transpose()?,
            hosted_fast: hosted_fast.transpose()?,
            has_programs: deciders.in_process.is_none(),
            named_student: named_student(&config)?,
            student_workers: StudentWorkers::new(deciders.verbose, deciders.outlast_interrupts),
            config,
        })
    }

    pub fn strong_model(&self) -> Option<String> {
        match self.config.remote_endpoint() {
            Ok(Some(endpoint)) => endpoint.model,
            _ => self.config.settings.remote.model.clone(),
        }
    }

    pub fn current_model(&self) -> Option<String> {
        let mode = self.config.settings.route.mode;
        let strong = self.strong_model().filter(|_| self.remote.is_some() && mode != Mode::Local);
        strong.or_else(|| (mode != Mode::Remote).then(|| self.config.settings.local.model.clone()))
    }

    /// The remote endpoint's address, without any secret.
    pub fn endpoint_name(&self) -> Option<String> {
        let endpoint = self.config.remote_endpoint().ok().flatten();
        endpoint
            .filter(|_| self.config.settings.route.remote_worker.is_none())
            .map(|endpoint| endpoint.shown())
    }
}
