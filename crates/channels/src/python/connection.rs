//! One connection from Python, and the calls that it carries.

use std::io::{self, Cursor, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use errand_command::{Command, Decision, Failure, Request};
use errand_pipe::{Earlier, Lines};
use errand_runtime::{Answer, Cancellation, Frontend, Nobody, Question};
use errand_text::tr;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Server, subcommand};
use crate::{Commands, Decided, Message, Session, session_name};

/// Who approved, in the audit log.
const PERSON: &str = "python";

/// The first line of a call.
#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Operation {
    /// A request line follows, and is answered with `{"decision"}`.
    Decide { session: Option<String> },
    /// The same, but `{"approve"}` and `{"call"}` may come first, and each waits for its answer.
    Run { session: Option<String> },
    /// From here on the connection is a filter: request lines in, and decision lines out.
    DecideMany,
    /// Stores the tools, so that `teach --set` can find them, and is answered with `{"set"}`.
    StoreTools,
    /// Runs `agent-route`, and is answered with each `{"line"}` that it writes, then `{"status"}`.
    Subcommand { arguments: Vec<String>, input: String },
}

/// What a Python function gave.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Returned {
    Output(Value),
    Error(String),
}

/// Python's side of the socket, read by a thread of its own. So its end is noticed during a call,
/// and Python never waits to write while we do.
struct Input {
    chunks: Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl Input {
    fn new(socket: Arc<UnixStream>, closed: Cancellation) -> Self {
        let (sender, chunks) = channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = (&*socket).read(&mut buffer) {
                sender.send(buffer[..length].to_vec()).ok();
            }
            closed.cancel();
        });
        Self { chunks, current: Cursor::default() }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(self.chunks.recv().unwrap_or_default());
        }
        self.current.read(buffer)
    }
}

/// Our side of the socket. It is shut when dropped, so that even a panic leaves no caller waiting.
pub(super) struct Replies(Arc<UnixStream>);

impl Replies {
    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        (&*self.0).write_all(&line)
    }
}

impl Drop for Replies {
    fn drop(&mut self) {
        self.0.shutdown(Shutdown::Both).ok();
    }
}

struct Connection<'a> {
    server: &'a Server,
    lines: Lines<Input>,
    replies: Replies,
    closed: Cancellation,
}

pub(super) fn serve(server: &Server, socket: Arc<UnixStream>) -> io::Result<()> {
    let closed = Cancellation::default();
    let lines = Lines::new(Input::new(Arc::clone(&socket), closed.clone()));
    let mut connection = Connection { server, lines, replies: Replies(socket), closed };
    while let Ok(call) = connection.receive() {
        match call {
            Operation::Decide { session } => connection.turn(session, Commands::Propose)?,
            Operation::Run { session } => connection.turn(session, Commands::Run)?,
            Operation::DecideMany => return connection.decide_many(),
            Operation::StoreTools => connection.store_tools()?,
            Operation::Subcommand { arguments, input } => {
                subcommand::run(&arguments, input, &connection.replies, &connection.closed)?;
            }
        }
    }
    Ok(())
}

impl Connection<'_> {
    fn receive<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        let line =
            self.lines.next().ok_or_else(|| tr!("Python was interrupted", "Python 被中断"))?;
        let text = line.text.map_err(|failure| failure.message)?;
        serde_json::from_str(&text).map_err(|error| error.to_string())
    }

    /// Sends a message that waits for an answer.
    fn exchange<T: DeserializeOwned>(&mut self, message: &Value) -> Result<T, String> {
        self.replies.send(message).map_err(|error| error.to_string())?;
        self.receive()
    }

    fn turn(&mut self, session: Option<String>, commands: Commands) -> io::Result<()> {
        #[derive(Serialize)]
        struct Reply {
            decision: Decision,
        }
        let line = self.lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let request = line.into_text().and_then(|text| Request::from_line(&text, 1));
        let decision = match (request, session.as_deref().map(session_name).transpose()) {
            (Err(refusal), _) => *refusal,
            (_, Err(problem)) => Decision::error(Failure::new("bad_request", problem)),
            (Ok(request), Ok(name)) => {
                let mut message = Message::new(request, commands);
                message.cancellation = self.closed.clone();
                let mut session = Session::new(&self.server.assistant, name.as_deref());
                session.turn(message, self).into_inner()
            }
        };
        self.replies.send(&Reply { decision })
    }

    fn decide_many(self) -> io::Result<()> {
        let assistant = &self.server.assistant;
        let mut session = Session::new(assistant, None);
        let mut like_each = Message::new(Request::default(), Commands::Propose);
        like_each.cancellation = self.closed;
        let caller = session.caller(&like_each);
        for routed in assistant.router().decide_all(self.lines, Earlier::default(), caller) {
            let routed = routed.map_err(|fatal| io::Error::other(fatal.message))?;
            let decision = match routed.request {
                Some(request) => {
                    let mut message = Message::new(request, Commands::Propose);
                    message.decided = Some(Decided::Here(routed.decision));
                    session.turn(message, &mut Nobody(PERSON)).into_inner()
                }
                None => routed.decision,
            };
            self.replies.send(&decision)?;
        }
        Ok(())
    }

    fn store_tools(&self) -> io::Result<()> {
        let router = self.server.assistant.router();
        // Any MCP servers' tools are part of what is taught.
        router.complete_catalogue();
        let set = router.configured_set();
        self.replies.send(&match router.keep_lessons(&[&set], &[]) {
            Ok(_) => json!({ "set": set.id }),
            Err(error) => json!({ "error": error.to_string() }),
        })
    }
}

impl Frontend for Connection<'_> {
    fn person(&self) -> String {
        PERSON.to_owned()
    }

    fn ask(&mut self, question: &Question) -> Answer {
        if !self.server.has_approver {
            return Answer::Nobody;
        }
        let asked = json!({"approve": {
            "method": question.call.method,
            "params": question.call.params,
            "permission": question.tool.permission,
            "description": question.tool.description,
            "warning": question.warning,
        }});
        if self.exchange(&asked) == Ok(true) { Answer::Yes } else { Answer::No }
    }

    fn how_to_approve(&self) -> Option<String> {
        Some(tr!("give `Errand` an `approve` function", "请给 `Errand` 传入 `approve` 函数"))
    }

    fn run(&mut self, command: &Command) -> Option<Result<Value, String>> {
        self.server.functions.get(command.method())?;
        Some(match self.exchange(&json!({ "call": command.to_call() })) {
            Ok(Returned::Output(output)) => Ok(output),
            Ok(Returned::Error(error)) => Err(error),
            Err(why) => Err(tr!(
                "the function was called, but gave no output that can be used: {why}",
                "函数已被调用，但没有给出可用的输出：{why}"
            )),
        })
    }
}
