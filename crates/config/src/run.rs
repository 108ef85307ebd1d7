//! The `[run]` section: running commands.

use std::num::{NonZeroU32, NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Run {
    /// The time limit, in seconds, of a tool that sets none.
    pub timeout_s: Seconds,
    /// The most output, in KiB, that is kept of one command.
    pub max_output_kb: NonZeroUsize,
    /// The most replies of a remote model for one request.
    pub max_rounds: NonZeroU32,
    /// How often a remote model may try again after a failed call.
    pub max_corrections: u32,
    /// Whether a remote model is offered the tool that submits a plan.
    pub plans: bool,
    /// The size cap, in KiB, of the audit log and its one older file together. 0 keeps no log.
    pub audit_log_kb: u64,
    /// Programs that may refuse a command, in the order in which they are asked.
    pub validators: Vec<Validator>,
}

impl Default for Run {
    fn default() -> Self {
        Self {
            timeout_s: Seconds(30.0),
            max_output_kb: const { NonZeroUsize::new(2048).unwrap() },
            max_rounds: const { NonZeroU32::new(10).unwrap() },
            max_corrections: 3,
            plans: true,
            audit_log_kb: 8192,
            validators: Vec::new(),
        }
    }
}

/// A program that reads a command on stdin, and allows it by exiting with status 0.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Validator {
    /// The program and its arguments, never a shell line. It runs in the config file's folder.
    pub run: Vec<String>,
    /// Its time limit in seconds. By default, 10.
    pub timeout_s: Option<Seconds>,
}

/// A positive time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Seconds(f64);

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        let problem = || errand_text::tr!("expected a positive number of seconds", "应为正的秒数");
        (seconds > 0.0 && seconds <= 1e7).then_some(Self(seconds)).ok_or_else(problem)
    }
}

impl From<Seconds> for std::time::Duration {
    fn from(seconds: Seconds) -> Self {
        Self::from_secs_f64(seconds.0)
    }
}
