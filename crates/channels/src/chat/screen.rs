//! What is shown during one turn: the reply as it comes, a card for each command, and a sign of life in between.
//!
//! All of it passes through [`Output`], which spells out whatever could drive the terminal.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use errand_command::{Call, Decision, Outcome, OutcomeStatus};
use errand_pipe::{Fatal, Output, readable};
use errand_route::OnText;
use errand_runtime::{Answer, Frontend, Progress, Question, Terminal};
use errand_text::{excerpt, tr};

use crate::asking::as_asked;
use crate::lock;

const TICK: Duration = Duration::from_millis(50);
const SPINNER_DELAY: Duration = Duration::from_millis(400);
const CARD_LINES: usize = 20;
const CARD_LINE_CHARACTERS: usize = 400;

pub(super) struct Screen {
    state: Arc<Mutex<State>>,
    terminal: Terminal,
    /// The person's own time, which is no part of the answer's.
    pub time_asking: Duration,
    /// Whether the person has been asked anything in this turn.
    pub has_asked: bool,
    /// Dropping it ends the thread that ticks.
    _ticking: Sender<()>,
}

struct State {
    /// Absent while stdout carries JSON, and once the turn is over.
    output: Option<Output>,
    /// Text that has come and is not shown yet, and when the first of it came.
    waiting: Option<(String, Instant)>,
    /// The text of this round that has been shown.
    streamed: String,
    is_mid_line: bool,
    /// The call at the head of the card that is open.
    open_card: Option<Call>,
    has_shown_card: bool,
    is_asking: bool,
    is_spinning: bool,
    last_change: Instant,
}

impl State {
    /// If stdout has failed, the end of the turn will say so.
    fn write(&mut self, text: &str) {
        self.clear_spinner();
        self.last_change = Instant::now();
        if !text.is_empty() {
            self.output.as_ref().map(|output| output.fragment(text));
            self.is_mid_line = !text.ends_with('\n');
        }
    }

    fn clear_spinner(&mut self) {
        if std::mem::take(&mut self.is_spinning) {
            write!(std::io::stderr(), "\r\x1b[K").ok();
        }
    }

    fn show_waiting(&mut self) {
        if let Some((text, _)) = self.waiting.take() {
            self.write(if self.streamed.trim().is_empty() { text.trim_start() } else { &text });
            self.streamed.push_str(&text);
        }
    }

    fn line(&mut self, text: &str) {
        self.show_waiting();
        self.write(&format!("{}{text}\n", if self.is_mid_line { "\n" } else { "" }));
    }

    /// Text waits for a moment, so that the end of a reply is mostly saved before it is shown.
    fn tick(&mut self) {
        if self.waiting.as_ref().is_some_and(|(_, since)| since.elapsed() >= TICK) {
            self.show_waiting();
        }
        let quiet = self.last_change.elapsed();
        let has_room = self.output.is_some() && !self.is_mid_line && !self.is_asking;
        if has_room && quiet > SPINNER_DELAY && std::io::stderr().is_terminal() {
            let sign = ['⠋', '⠙', '⠸', '⠴', '⠦', '⠇'][(quiet.as_millis() / 100 % 6) as usize];
            let seconds = quiet.as_secs();
            let status = tr!("{sign} working, {seconds} s", "{sign} 处理中，{seconds} 秒");
            write!(std::io::stderr(), "\r{status}\r").ok();
            self.is_spinning = true;
        }
    }

    fn open_card(&mut self, call: &Call) {
        if self.open_card.is_none() {
            self.open_card = Some(call.clone());
            self.line(&format!("┌ {}", excerpt(&readable::call(call), CARD_LINE_CHARACTERS)));
        }
        self.has_shown_card = true;
    }

    fn close_card(&mut self, call: &Call, outcome: &Outcome) {
        self.open_card(call);
        if self.open_card.as_ref().is_some_and(|shown| shown.method == call.method && shown != call)
        {
            self.line(&tr!("│ edited: {}", "│ 已修改：{}", readable::call(call)));
        }
        let output = readable::value(&outcome.output);
        for line in output.lines().take(CARD_LINES) {
            self.line(&format!("│ {}", excerpt(line, CARD_LINE_CHARACTERS)));
        }
        if let Some(more @ 1..) = output.lines().count().checked_sub(CARD_LINES) {
            self.line(&tr!("│ … {more} more lines", "│ … 另有 {more} 行"));
        }
        self.line(&match outcome.status {
            OutcomeStatus::Done => tr!("└ done", "└ 已完成"),
            OutcomeStatus::Denied => tr!("└ denied", "└ 已拒绝"),
            OutcomeStatus::Skipped => tr!("└ skipped", "└ 已跳过"),
            _ => tr!("└ failed", "└ 失败"),
        });
        self.open_card = None;
        self.streamed.clear();
    }
}

impl Screen {
    pub fn start(is_json: bool) -> Self {
        let state = Arc::new(Mutex::new(State {
            output: (!is_json).then(|| Output::new(false)),
            waiting: None,
            streamed: String::new(),
            is_mid_line: false,
            open_card: None,
            has_shown_card: false,
            is_asking: false,
            is_spinning: false,
            last_change: Instant::now(),
        }));
        let shared = Arc::clone(&state);
        let (ticking, ended) = channel();
        std::thread::spawn(move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                lock(&shared).tick();
            }
        });
        Self {
            state,
            terminal: Terminal::with_margin("│ "),
            time_asking: Duration::ZERO,
            has_asked: false,
            _ticking: ticking,
        }
    }

    pub fn on_text(&self) -> OnText {
        let state = Arc::clone(&self.state);
        Arc::new(move |_, text| {
            lock(&state).waiting.get_or_insert_with(|| (String::new(), Instant::now())).0 += text
        })
    }

    /// Shows whatever of the line has not been shown, then its tier and time.
    pub fn finish(
        self,
        line: &Decision,
        can_run: bool,
        was_interrupted: bool,
    ) -> Result<(), Fatal> {
        let mut state = lock(&self.state);
        // The terminal has echoed ^C.
        state.is_mid_line |= was_interrupted && !state.is_spinning;
        state.show_waiting();
        for (index, call) in line.calls().iter().enumerate() {
            match line.results.get(index) {
                None => state.line(&tr!("Proposed: {}", "建议运行：{}", readable::call(call))),
                Some(result) if !state.has_shown_card => state.line(&readable::outcome(result)),
                Some(_) => {}
            }
        }
        readable::prompts(line).for_each(|prompt| state.line(&prompt));
        let was_said = |reply: &&String| {
            line.exchanges.iter().any(|one| one.commands > 0 && one.text.as_ref() == Some(reply))
        };
        let reply = line.reply.as_ref().filter(|reply| !was_said(reply) || !state.has_shown_card);
        if let Some(reply) = reply.filter(|reply| reply.trim() != state.streamed.trim()) {
            state.line(reply.trim());
        }
        let mut remarks = readable::remarks(&as_asked(line, self.has_asked));
        if was_interrupted {
            remarks =
                [tr!("Cancelled.", "已取消。")].into_iter().chain(readable::footer(line)).collect();
        } else if can_run {
            let before_footer = remarks.len().saturating_sub(1);
            remarks.insert(before_footer, tr!("Type /run to run it.", "输入 /run 运行它。"));
        }
        remarks.iter().for_each(|remark| state.line(remark));
        state.output.take().map_or(Ok(()), |output| output.text(""))
    }
}

impl Frontend for Screen {
    fn person(&self) -> String {
        self.terminal.person()
    }

    fn reaches_person(&self) -> bool {
        self.terminal.reaches_person()
    }

    fn ask(&mut self, question: &Question) -> Answer {
        self.has_asked = true;
        let mut state = lock(&self.state);
        state.open_card(&question.call);
        state.clear_spinner();
        state.is_asking = true;
        drop(state);
        let start = Instant::now();
        let answer = self.terminal.ask(question);
        self.time_asking += start.elapsed();
        let mut state = lock(&self.state);
        state.is_asking = false;
        state.last_change = Instant::now();
        answer
    }

    fn progress(&mut self, progress: &Progress) {
        let mut state = lock(&self.state);
        match *progress {
            Progress::Round { decision, .. } => {
                state.show_waiting();
                let words = decision.exchanges.last().and_then(|exchange| exchange.text.as_deref());
                let words = words.unwrap_or_default().trim();
                if state.streamed.is_empty() && !words.is_empty() {
                    state.line(words);
                }
            }
            Progress::Plan { lines } => {
                lines.iter().for_each(|line| state.line(&errand_text::visible_line(line)))
            }
            Progress::Started { command } => state.open_card(&command.to_call()),
            Progress::Finished { call, outcome } => state.close_card(call, outcome),
            _ => {}
        }
    }
}
