//! The one async runtime of the MCP client, the MCP server and the Feishu bot.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};

/// Starts on first use, and lasts as long as the process. One thread runs its tasks, in the order
/// in which they were spawned, and answers servers' pings between calls.
pub fn async_runtime() -> io::Result<Handle> {
    static STARTED: Mutex<Option<Handle>> = Mutex::new(None);
    let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(handle) = &*started {
        return Ok(handle.clone());
    }
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new().spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(started.insert(handle).clone())
}

/// Blocks until the work ends, or gives `None` after `time`.
pub(crate) fn within<F: Future>(runtime: &Handle, time: Duration, work: F) -> Option<F::Output> {
    runtime.block_on(async { tokio::time::timeout(time, work).await.ok() })
}
