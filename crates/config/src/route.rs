//! The `[route]` section: the cascade.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use errand_command::Tier;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which models may answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// The local model, then the remote one for what it leaves.
    #[default]
    Auto,
    Local,
    Remote,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Local => "local",
            Self::Remote => "remote",
        }
    }
}

/// What may leave the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Privacy {
    /// Nothing.
    Strict,
    /// Neither private tools nor text that holds a secret.
    #[default]
    Guarded,
    /// All but private tools.
    Open,
}

/// When a local model's commands stand, if there is a hosted model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// Once it has proved that it agrees with the hosted model.
    #[default]
    Earned,
    /// At once, as they do when there is no hosted model.
    Assumed,
}

/// A command line that speaks the line protocol, in place of `agent-local` or `agent-remote`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomWorker {
    /// The program and its arguments, never a shell line.
    pub command: Vec<String>,
    /// It keeps everything on this machine, so it may see private things.
    #[serde(default)]
    pub on_machine: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Route {
    pub mode: Mode,
    /// The tiers that may answer.
    pub tiers: Vec<Tier>,
    /// The confidence at or above which a command of the local model stands. If it is set, it replaces a student's own cuts.
    pub min_confidence: f64,
    pub trust: Trust,
    /// The agreement with the hosted model that a local model must prove, with 95% confidence.
    pub precision: f64,
    /// Measure and teach, but give the hosted model every request that may leave the machine.
    pub shadow: bool,
    /// A student's file, in place of the one that `agent-route teach` adopted.
    pub student: Option<PathBuf>,
    /// Keep a hosted model's decisions as lessons for `agent-route teach`. A person's corrections always are.
    pub keep_lessons: bool,
    /// The most lessons that are kept for one set of tools.
    pub max_lessons: NonZeroUsize,
    pub privacy: Privacy,
    /// Regular expressions for text that must stay on the machine.
    pub private_patterns: Vec<String>,
    /// The most decisions that the cache keeps. 0 turns it off.
    pub cache_entries: usize,
    /// Whether chat and Feishu run commands, with the usual approval, or only propose them.
    pub takeover: bool,
    /// More local models that a sentence may switch to.
    pub local_models: Vec<String>,
    /// A model of the remote endpoint that is asked first in `auto`, in place of the local one.
    pub fast_model: Option<String>,
    /// Tools that only the remote model may call, because it alone obeys a policy in a system prompt.
    pub remote_only: Vec<String>,
    /// A bigger catalogue is shortlisted to this many tools for each remote request.
    pub max_remote_tools: NonZeroUsize,
    /// How long a worker may stay silent while a request waits, before it is restarted.
    pub worker_timeout_s: NonZeroU64,
    pub local_worker: Option<CustomWorker>,
    pub remote_worker: Option<CustomWorker>,
}

impl Default for Route {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            tiers: Tier::ALL.to_vec(),
            min_confidence: crate::local::DEFAULT_CUT,
            trust: Trust::default(),
            precision: 0.95,
            shadow: false,
            student: None,
            keep_lessons: false,
            max_lessons: const { NonZeroUsize::new(10_000).unwrap() },
            privacy: Privacy::default(),
            private_patterns: Vec::new(),
            cache_entries: 100_000,
            takeover: true,
            local_models: Vec::new(),
            fast_model: None,
            remote_only: Vec::new(),
            max_remote_tools: const { NonZeroUsize::new(64).unwrap() },
            worker_timeout_s: const { NonZeroU64::new(900).unwrap() },
            local_worker: None,
            remote_worker: None,
        }
    }
}

impl Route {
    /// Whether both the list of tiers and the mode let this tier answer.
    pub fn uses(&self, tier: Tier) -> bool {
        let is_ruled_out = match tier {
            Tier::Cache => self.cache_entries == 0,
            Tier::Taught | Tier::Local => self.mode == Mode::Remote,
            Tier::Remote => self.mode == Mode::Local,
            _ => false,
        };
        self.tiers.contains(&tier) && !is_ruled_out
    }
}
