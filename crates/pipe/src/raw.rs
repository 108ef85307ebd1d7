//! `--raw`: stdout carries what the tools write, and all else goes to stderr.
//!
//! There is one stdout, so this is a mode of the whole process.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use errand_command::{Decision, OutcomeStatus};

use crate::{Fatal, note, output, readable};

static IS_ON: AtomicBool = AtomicBool::new(false);
/// Why stdout took no more, kept until the running command has ended.
static FAULT: Mutex<Option<Fatal>> = Mutex::new(None);

pub fn turn_on() {
    IS_ON.store(true, Relaxed);
}

pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Passes on some of a tool's output, and says whether stdout took it.
pub fn write(bytes: &[u8]) -> bool {
    let keep = |fault| *FAULT.lock().unwrap_or_else(PoisonError::into_inner) = Some(fault);
    output::write(bytes).map_err(keep).is_ok()
}

/// Tells a person what the tools' own output has not.
pub(crate) fn finish(decision: &Decision) -> Result<(), Fatal> {
    if let Some(fault) = FAULT.lock().unwrap_or_else(PoisonError::into_inner).take() {
        return Err(fault);
    }
    for result in &decision.results {
        match result.status {
            OutcomeStatus::Done => {
                result.other.get("stderr").iter().for_each(|said| note(&readable::value(said)));
            }
            _ => note(&format!("{}: {}", result.method, readable::outcome(result))),
        }
    }
    decision.reply.iter().for_each(|reply| note(reply));
    if decision.results.is_empty() || decision.error.is_some() || !decision.explain.is_empty() {
        readable::remarks(decision).iter().for_each(|remark| note(remark));
    }
    Ok(())
}
