//! A long-lived process that speaks the line protocol.
//!
//! Requests are written as they come, so that the worker can overlap them, and its answers come back in order, or from
//! `agent-remote` as each is ready. When it dies, hangs or talks nonsense, the oldest request pays for it, and the others go to a new process.

use std::collections::VecDeque;
use std::io::Write;
use std::process::{Child, ChildStdout};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use errand_command::{Catalogue, Decision, Event, Failure, Id, Request, Tool};
use errand_pipe::Lines;
use errand_privacy::Outbound;
use errand_text::tr;
use serde_json::{Value, json};

use crate::caller::Caller;
use crate::decider::{Decider, Heard, Wait, cancelled, too_late};
use crate::launch::Launch;
use crate::lock;

/// How soon a wait notices a cancellation or a deadline.
const TICK: Duration = Duration::from_millis(10);
/// How long a worker may go on with a request that nobody waits for, while another waits behind it.
const PATIENCE: Duration = Duration::from_secs(1);

/// The process starts with the first request, and ends when this is dropped.
pub(crate) struct Worker(Arc<Shared>);

struct Shared {
    launch: Launch,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    process: Option<Process>,
    waiting: VecDeque<Waiting>,
    /// The digest of the configured tools, and the line that gives them to `agent-local`.
    tools: Option<(String, Arc<str>)>,
    last_id: u64,
    has_answered: bool,
    is_closed: bool,
}

struct Process {
    child: Child,
    lines: Sender<Arc<str>>,
    last_heard: Instant,
}

struct Waiting {
    id: u64,
    line: Arc<str>,
    /// When it was sent or, if later, when the request before it was answered.
    since: Instant,
    messages: Sender<Received>,
    /// When it was cancelled, or its deadline passed.
    given_up: Option<Instant>,
}

enum Received {
    Text(String),
    Answer(Box<Heard>),
}

/// A request that was sent.
struct Pending {
    shared: Arc<Shared>,
    id: u64,
    messages: Receiver<Received>,
}

impl Worker {
    pub fn new(launch: Launch) -> Self {
        Self(Arc::new(Shared { launch, state: Mutex::default() }))
    }
}

/// What a model is told of the tools, and what the review needs besides. It has nothing of how they run.
fn tools_line(tools: &Catalogue) -> String {
    let describe = |tool: &Arc<Tool>| {
        let mut described = tool.describe_for_review();
        described["scenes"] = json!(tool.scenes);
        if !tool.run.is_empty() {
            // The review asks only whether a tool is a program.
            described["run"] = json!(["true"]);
        }
        described
    };
    format!("{}\n", Value::from_iter(tools.tools().iter().map(describe)))
}

impl Decider for Worker {
    fn wake(&self) -> bool {
        let mut state = lock(&self.0.state);
        let is_wanted =
            self.0.launch.is_agent_local() && state.process.is_none() && !state.is_closed;
        is_wanted && self.0.spawn(&mut state).is_ok()
    }

    fn keep_tools(&self, digest: &str, tools: &Catalogue) -> bool {
        if !self.0.launch.is_agent_local() {
            return false;
        }
        let mut state = lock(&self.0.state);
        if state.tools.as_ref().is_none_or(|(kept, _)| kept != digest) {
            let line: Arc<str> = tools_line(tools).into();
            state.process.as_ref().map(|process| process.lines.send(Arc::clone(&line)));
            state.tools = Some((digest.to_owned(), line));
        }
        true
    }

    fn send(&self, request: Outbound<Request>) -> Wait {
        let mut request = request.for_sink(self.0.launch.place).clone();
        let mut state = lock(&self.0.state);
        state.last_id += 1;
        let id = state.last_id;
        request.id = Some(id.into());
        let line: Arc<str> = (serde_json::to_string(&request).unwrap_or_default() + "\n").into();
        let (sender, messages) = channel();
        state.waiting.push_back(Waiting {
            id,
            line: Arc::clone(&line),
            since: Instant::now(),
            messages: sender,
            given_up: None,
        });
        match &state.process {
            Some(process) => drop(process.lines.send(line)),
            None => self.0.start(&mut state),
        }
        let pending = Pending { shared: Arc::clone(&self.0), id, messages };
        Box::new(move |request, caller| pending.wait(request, caller))
    }

    /// An idle process may first finish what it is writing to disk.
    fn close(&self) {
        let mut state = lock(&self.0.state);
        state.is_closed = true;
        let grace = if state.waiting.is_empty() { Duration::from_secs(2) } else { Duration::ZERO };
        state.waiting.clear();
        match state.process.take() {
            // Giving back the encoder's memory would be a good part of a one-shot process's time.
            Some(process) if self.0.launch.is_student && !grace.is_zero() => {
                drop(std::thread::spawn(move || process.end(grace)))
            }
            Some(process) => drop(process.end(grace)),
            None => {}
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.close();
    }
}

impl Process {
    /// Closes its input, kills it if it outlasts `grace`, and says how it ended.
    fn end(self, grace: Duration) -> String {
        let Self { mut child, lines, .. } = self;
        let start = Instant::now();
        drop(lines);
        while matches!(child.try_wait(), Ok(None)) && start.elapsed() < grace {
            std::thread::sleep(Duration::from_micros(100));
        }
        child.kill().ok();
        child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Waiting {
    /// A line with no id is for the oldest request.
    fn is_meant_by(&self, id: &Option<Id>) -> bool {
        id.as_ref().is_none_or(|id| *id == self.id.into())
    }
}

impl State {
    /// Hands a line to the request that it is for, or gives `None` if it breaks the protocol.
    fn deliver(&mut self, text: &str, is_unordered: bool) -> Option<()> {
        let value: Value = serde_json::from_str(text).ok()?;
        if value.get("event").is_some() && value.get("status").is_none() {
            if let Ok(Event::Text { id, text }) = serde_json::from_value(value)
                && let Some(waiting) = self.waiting.iter().find(|one| one.is_meant_by(&id))
            {
                waiting.messages.send(Received::Text(text)).ok();
            }
            return Some(());
        }
        let decision: Decision = serde_json::from_value(value).ok()?;
        let at = self.waiting.iter().position(|one| one.is_meant_by(&decision.id));
        let at = at.filter(|at| *at == 0 || is_unordered)?;
        // A model that failed to load may yet have to be downloaded.
        self.has_answered |= decision.error.is_none();
        self.answer(at, Ok(decision));
        Some(())
    }

    /// Answers the request at this place in the queue.
    fn answer(&mut self, at: usize, said: Result<Decision, Failure>) {
        if let Some(Waiting { messages, since, .. }) = self.waiting.remove(at) {
            messages.send(Received::Answer(Box::new(Heard { said, time: since.elapsed() }))).ok();
        }
        if let Some(next) = self.waiting.front_mut().filter(|_| at == 0) {
            next.since = Instant::now();
        }
    }
}

impl Shared {
    /// Starts a process for whatever is waiting.
    fn start(self: &Arc<Self>, state: &mut State) {
        if state.is_closed {
            state.waiting.clear();
        }
        state.waiting.retain(|waiting| waiting.given_up.is_none());
        while !state.waiting.is_empty()
            && let Err(failure) = self.spawn(state)
        {
            state.answer(0, Err(failure));
        }
    }

    fn spawn(self: &Arc<Self>, state: &mut State) -> Result<(), Failure> {
        let mut child = self.launch.spawn()?;
        let (mut input, output) =
            child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let shared = Arc::clone(self);
        let pid = child.id();
        let (lines, queue) = channel::<Arc<str>>();
        tracing::debug!("started {} as process {pid}", self.launch.program().display());
        std::thread::spawn(move || {
            queue.iter().try_for_each(|line| input.write_all(line.as_bytes()))
        });
        std::thread::spawn(move || shared.listen(pid, output));
        let tools = state.tools.iter().map(|(_, line)| line);
        for line in tools.chain(state.waiting.iter().map(|waiting| &waiting.line)) {
            lines.send(Arc::clone(line)).ok();
        }
        state.process = Some(Process { child, lines, last_heard: Instant::now() });
        Ok(())
    }

    /// Ends the process at the cost of the oldest request. `blame` is told how the process ended.
    fn restart(
        self: &Arc<Self>,
        state: &mut State,
        grace: Duration,
        blame: impl FnOnce(String) -> Failure,
    ) {
        let ending = state.process.take().map(|process| process.end(grace)).unwrap_or_default();
        state.answer(0, Err(blame(ending)));
        self.start(state);
    }

    fn listen(self: Arc<Self>, pid: u32, output: ChildStdout) {
        let name = self.launch.program().display().to_string();
        for line in Lines::new(output).map(Some).chain([None]) {
            let mut state = lock(&self.state);
            let Some(process) = state.process.as_mut().filter(|process| process.child.id() == pid)
            else {
                return;
            };
            process.last_heard = Instant::now();
            let Some(line) = line else {
                return self.restart(&mut state, Duration::from_millis(200), |ending| {
                    let message = tr!(
                        "{name} ended without answering ({ending}); see its messages on stderr, then try again",
                        "{name} 未作答就退出了（{ending}）；请查看它在 stderr 的消息后重试"
                    );
                    Failure::new("worker_died", message)
                });
            };
            let is_unordered = self.launch.is_unordered();
            if line.text.ok().and_then(|text| state.deliver(&text, is_unordered)).is_none() {
                let message = tr!(
                    "{name} wrote a line that is not the next decision; it must write one for each request, with its id",
                    "{name} 输出了一行并非下一条决策的内容；它必须为每个请求输出一条带有其 id 的决策"
                );
                return self.restart(&mut state, Duration::ZERO, |_| {
                    Failure::new("worker_protocol", message)
                });
            }
        }
    }
}

impl Pending {
    /// Waits for the answer. It is an error only if the caller or the request's deadline gave up on it.
    fn wait(&self, request: &Request, caller: &Caller) -> Result<Heard, Failure> {
        loop {
            let is_idle = match self.messages.recv_timeout(TICK) {
                Ok(Received::Answer(answer)) => return Ok(*answer),
                Ok(Received::Text(text)) => {
                    caller.on_text.iter().for_each(|on_text| on_text(request, &text));
                    false
                }
                Err(RecvTimeoutError::Timeout) => true,
                Err(RecvTimeoutError::Disconnected) => return Err(cancelled()),
            };
            if caller.cancelled.load(Ordering::Relaxed) {
                self.give_up();
                self.stop_if_unwanted();
                return Err(cancelled());
            } else if request.time_left().is_some_and(|left| left.is_zero()) {
                // The worker has the deadline too. Ending it would make every short deadline pay for a cold start.
                self.give_up();
                return Err(too_late());
            } else if is_idle {
                self.restart_if_hung();
            }
        }
    }

    fn give_up(&self) {
        let mut state = lock(&self.shared.state);
        let own = state.waiting.iter_mut().filter(|waiting| waiting.id == self.id);
        own.for_each(|waiting| waiting.given_up = Some(Instant::now()));
        if let Some(process) = state.process.as_ref().filter(|_| self.shared.launch.is_unordered())
        {
            process.lines.send(format!("{{\"cancel\":{}}}\n", self.id).into()).ok();
        }
    }

    /// Ending the process is the way to stop any other model that is still writing, unless others
    /// wait for it too.
    fn stop_if_unwanted(&self) {
        let mut state = lock(&self.shared.state);
        let is_unwanted = state.waiting.iter().all(|waiting| waiting.given_up.is_some());
        if is_unwanted && !state.waiting.is_empty() && !self.shared.launch.is_unordered() {
            self.shared.restart(&mut state, Duration::ZERO, |_| cancelled());
        }
    }

    fn restart_if_hung(&self) {
        let launch = &self.shared.launch;
        let mut state = lock(&self.shared.state);
        let Some((process, oldest)) = state.process.as_ref().zip(state.waiting.front()) else {
            return;
        };
        if launch.is_agent_local() && !state.has_answered {
            // It may be downloading its model.
            return;
        }
        let is_in_the_way =
            oldest.given_up.is_some_and(|time| time.max(oldest.since).elapsed() > PATIENCE);
        if is_in_the_way && !launch.is_unordered() {
            self.shared.restart(&mut state, Duration::ZERO, |_| cancelled());
        } else if process.last_heard.max(oldest.since).elapsed() > launch.timeout {
            let program = launch.program();
            let seconds = launch.timeout.as_secs();
            let message = tr!(
                "{} was silent for {seconds} s and was stopped; try again, or raise `route.worker_timeout_s`",
                "{} 已有 {seconds} 秒没有响应，已被终止；请重试，或调高 `route.worker_timeout_s`",
                program.display()
            );
            self.shared
                .restart(&mut state, Duration::ZERO, |_| Failure::new("worker_timeout", message));
        }
    }
}
