//! A server's pipes as a transport, with bounds on all that the server can make us read.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use errand_text::tr;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use crate::process::Group;

const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// What a server may write to stdout between two messages of ours.
const MAX_BYTES_UNASKED: usize = 64 << 20;
const MAX_LINES_UNASKED: usize = 500_000;
const STDERR_TAIL_BYTES: usize = 600;

/// What the reading threads have seen.
#[derive(Default)]
struct Seen {
    bytes: usize,
    lines: usize,
    fault: Option<String>,
    stderr_tail: Vec<u8>,
}

fn lock(seen: &Mutex<Seen>) -> MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A server's process. Dropping it ends the process and all that it started.
pub(super) struct Process {
    group: Group,
    seen: Arc<Mutex<Seen>>,
}

pub(super) struct Pipes {
    stdin: Arc<tokio::sync::Mutex<tokio::process::ChildStdin>>,
    messages: mpsc::Receiver<ServerJsonRpcMessage>,
    seen: Arc<Mutex<Seen>>,
}

/// Starts a server. It must be called within a runtime.
pub(super) fn start(command: &mut std::process::Command) -> io::Result<(Process, Pipes)> {
    let mut group = Group::spawn(command)?;
    let child = &mut group.child;
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let seen = Arc::<Mutex<Seen>>::default();
    let (sender, messages) = mpsc::channel(16);
    let for_stdout = seen.clone();
    let for_stderr = seen.clone();
    std::thread::Builder::new().spawn(move || {
        let fault = read_messages(stdout, &for_stdout, &sender);
        lock(&for_stdout).fault = fault;
    })?;
    std::thread::Builder::new().spawn(move || keep_tail(stderr, &for_stderr))?;
    let stdin = Arc::new(tokio::process::ChildStdin::from_std(stdin)?.into());
    Ok((Process { group, seen: seen.clone() }, Pipes { stdin, messages, seen }))
}

/// Passes messages on until the pipe closes, or gives the fault that ends the connection. Other lines are logs.
fn read_messages(
    stdout: impl Read,
    seen: &Mutex<Seen>,
    sender: &mpsc::Sender<ServerJsonRpcMessage>,
) -> Option<String> {
    let mut reader = BufReader::new(stdout);
    let mut line = Vec::new();
    loop {
        line.clear();
        let mut bounded = reader.by_ref().take(MAX_MESSAGE_BYTES as u64);
        let length = bounded.read_until(b'\n', &mut line).ok().filter(|length| *length > 0)?;
        if length == MAX_MESSAGE_BYTES {
            return Some(tr!(
                "it flooded its output with a line over 16 MiB",
                "它输出了超过 16 MiB 的单行内容"
            ));
        }
        let mut seen = lock(seen);
        seen.bytes += length;
        seen.lines += 1;
        if seen.bytes > MAX_BYTES_UNASKED || seen.lines > MAX_LINES_UNASKED {
            return Some(tr!("it flooded its output without answering", "它不断输出内容却不作答"));
        }
        drop(seen);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let Ok(message) = serde_json::from_slice::<Value>(line) else { continue };
        // The other notifications tell us nothing that we use.
        let is_of_use =
            message.get("id").is_some() || message["method"] == "notifications/tools/list_changed";
        if message.get("jsonrpc").is_some() && is_of_use {
            let Ok(message) = serde_json::from_value(message) else {
                return Some(tr!("it sent a message that is not MCP", "它发送了不符合 MCP 的消息"));
            };
            sender.blocking_send(message).ok()?;
        }
    }
}

/// A server blocks once an unread pipe is full.
fn keep_tail(mut stderr: impl Read, seen: &Mutex<Seen>) {
    let mut buffer = [0; 1 << 16];
    while let Ok(count @ 1..) = stderr.read(&mut buffer) {
        let tail = &mut lock(seen).stderr_tail;
        tail.extend(&buffer[count.saturating_sub(STDERR_TAIL_BYTES)..count]);
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }
}

impl Process {
    /// Why the server can no longer answer, if it has broken the rules or ended.
    pub fn fault(&mut self, patience: Duration) -> Option<String> {
        if let Some(fault) = lock(&self.seen).fault.clone() {
            return Some(fault);
        }
        let status = self.group.exits_within(patience)?;
        // Its last words may still be in the pipe.
        std::thread::sleep(Duration::from_millis(30));
        let tail = lock(&self.seen).stderr_tail.clone();
        let words = String::from_utf8_lossy(&tail);
        // The first line may be half of one, and half a secret cannot be masked.
        let is_whole = tail.len() < STDERR_TAIL_BYTES;
        let words = if is_whole { &words } else { words.split_once('\n').unwrap_or_default().1 };
        let message = tr!("it ended with {status}\n{}", "它已退出（{status}）\n{}", words.trim());
        Some(message.trim_end().to_owned())
    }
}

impl Drop for Process {
    /// Its stdin has closed, which is how a server is asked to end.
    fn drop(&mut self) {
        self.group.exits_within(Duration::from_millis(100));
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if matches!(message, ClientJsonRpcMessage::Request(_)) {
            let mut seen = lock(&self.seen);
            seen.bytes = 0;
            seen.lines = 0;
        }
        let stdin = Arc::clone(&self.stdin);
        async move {
            let line = serde_json::to_string(&message)? + "\n";
            stdin.lock().await.write_all(line.as_bytes()).await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.messages.close();
        Ok(())
    }
}
