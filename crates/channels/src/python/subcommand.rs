//! Running another `agent-route` for Python, such as `teach`, and ending it if Python does.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use errand_runtime::Cancellation;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::connection::Replies;

/// How soon a closed connection is noticed.
const TICK: Duration = Duration::from_millis(50);

/// Passes on each line of its stdout and stderr, and then its exit status.
pub(super) fn run(
    arguments: &[String],
    input: String,
    replies: &Replies,
    closed: &Cancellation,
) -> io::Result<()> {
    let (output, writer) = io::pipe()?;
    let mut child = Command::new(std::env::current_exe()?)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let stdin = child.stdin.take();
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    let (sender, lines) = channel();
    std::thread::spawn(move || {
        BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    loop {
        match lines.recv_timeout(TICK) {
            _ if closed.is_cancelled() => {
                kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).ok();
                break;
            }
            Ok(line) => drop(replies.send(&json!({ "line": line }))),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    replies.send(&json!({ "status": child.wait()?.code() }))
}
