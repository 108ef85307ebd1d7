//! How a program ends.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use errand_command::{CatalogueError, Decision, OutcomeStatus, Status};
use errand_config::ConfigError;
use errand_text::{tr, visible};

/// The exit statuses, ordered so that the worst of several is their maximum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Success,
    /// A request that was given as arguments, to be run or printed, got no command and no reply.
    Declined,
    Denied,
    Failed,
    Usage,
}

impl Exit {
    /// What one line asks of the exit status.
    pub fn of(decision: &Decision) -> Self {
        let any = |status| decision.results.iter().any(|outcome| outcome.status == status);
        if decision.status == Status::Error
            || decision.error.is_some()
            || any(OutcomeStatus::Failed)
        {
            Self::Failed
        } else if any(OutcomeStatus::Denied) {
            Self::Denied
        } else {
            Self::Success
        }
    }
}

/// What ends a program early.
#[derive(Debug)]
pub struct Fatal {
    pub exit: Exit,
    /// Empty when there is nothing to say, as after a closed pipe.
    pub message: String,
    pub hint: Option<String>,
}

impl Fatal {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string(), hint: None }
    }

    /// A fault in the arguments, the config or a catalogue.
    pub fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, message)
    }

    /// A fault in doing the work.
    pub fn failed(message: impl Display) -> Self {
        Self::new(Exit::Failed, message)
    }

    pub fn cannot_write(file: &Path, cause: impl Display) -> Self {
        Self::failed(tr!("cannot write {}: {cause}", "无法写入 {}：{cause}", file.display()))
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl From<ConfigError> for Fatal {
    fn from(error: ConfigError) -> Self {
        Self::usage(error)
    }
}

impl From<CatalogueError> for Fatal {
    fn from(error: CatalogueError) -> Self {
        Self::usage(error)
    }
}

/// stderr may be closed too, and then there is nobody to tell.
fn say(label: &str, message: &str) {
    writeln!(std::io::stderr(), "{label}{}", visible(message)).ok();
}

static QUIET: AtomicBool = AtomicBool::new(false);

/// Ends all warnings and signs of progress, for a process whose stderr is not errand's.
pub fn stay_quiet() {
    QUIET.store(true, Relaxed);
}

pub fn is_quiet() -> bool {
    QUIET.load(Relaxed)
}

/// Tells a person, on stderr, how the work is going.
pub fn note(message: &str) {
    if !is_quiet() {
        say("", message);
    }
}

/// Prints a warning on stderr.
pub fn warn(message: &str) {
    if !is_quiet() {
        say(&tr!("warning: ", "警告："), message);
    }
}

/// Prints a warning, unless this process has already printed the same one.
pub fn warn_once(message: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().is_ok_and(|mut said| said.insert(message.to_owned())) {
        warn(message);
    }
}

pub(crate) fn hint(message: &str) {
    say(&tr!("hint: ", "提示："), message);
}

/// Prints an error, and gives the exit status that it calls for.
pub fn report(fatal: &Fatal) -> Exit {
    if !fatal.message.is_empty() {
        say(&tr!("error: ", "错误："), &fatal.message);
    }
    fatal.hint.iter().for_each(|text| hint(text));
    fatal.exit
}

fn status(result: Result<Exit, Fatal>) -> u8 {
    match result.unwrap_or_else(|fatal| report(&fatal)) {
        Exit::Success => 0,
        Exit::Failed => 1,
        Exit::Usage => 2,
        Exit::Denied => 3,
        Exit::Declined => 4,
    }
}

/// Prints any fatal error, and gives the process's exit status.
pub fn finish(result: Result<Exit, Fatal>) -> ExitCode {
    status(result).into()
}

/// Like [`finish`], for a program that has nothing to tidy yet.
pub(crate) fn now(result: Result<Exit, Fatal>) -> ! {
    std::process::exit(status(result).into())
}
