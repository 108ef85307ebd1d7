//! One sender in one chat: their requests in order, and the question that waits for their answer.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use errand_command::{Decision, Request, Status};
use errand_pipe::readable;
use errand_privacy::Outbound;
use errand_runtime::{Answer, Cancellation, Frontend, Guess, Progress, Question, is_worth_asking};
use errand_text::tr;

use super::incoming::Incoming;
use super::{Bot, SERVICE, outgoing, random_digits};
use crate::asking::as_asked;
use crate::{Commands, Message, Session, lock};

const MAX_WAITING_REQUESTS: usize = 16;
const QUESTION_DIGITS: u32 = 4;
/// How soon a question notices that its turn was stopped.
const TICK: Duration = Duration::from_millis(50);

/// A message that says yes or no.
pub(super) struct YesOrNo {
    pub is_yes: bool,
    /// The question's number as the sender gave it, or empty.
    pub number: String,
    pub message: Incoming,
}

pub(super) struct Conversation {
    bot: Arc<Bot>,
    session: Mutex<Session>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(Incoming, String)>,
    /// Present while a thread serves the requests. An idle conversation has none.
    turn: Option<Cancellation>,
    /// Present while a question is open.
    question: Option<Sender<YesOrNo>>,
}

pub(super) fn too_old() -> String {
    tr!(
        "This message is over 5 minutes old, so I did not act on it. Send it again if you still want it.",
        "这条消息已超过 5 分钟，因此没有处理。如仍需要，请重新发送。"
    )
}

impl Conversation {
    pub fn new(bot: Arc<Bot>, name: &str) -> Arc<Self> {
        let session = Mutex::new(Session::new(&bot.assistant, Some(name)));
        Arc::new(Self { bot, session, state: Mutex::default() })
    }

    /// Queues a request, and gives what to say at once.
    pub fn request(self: &Arc<Self>, message: &Incoming, text: String) -> Option<String> {
        let mut state = lock(&self.state);
        if state.waiting.len() == MAX_WAITING_REQUESTS {
            return Some(tr!(
                "Too many requests are waiting; send this one later.",
                "等待中的请求太多，请稍后再发。"
            ));
        }
        state.waiting.push_back((message.clone(), text));
        if state.turn.is_none() {
            state.turn = Some(Cancellation::default());
            let conversation = Arc::clone(self);
            // A panic costs one request, and must not leave the rest waiting for ever.
            std::thread::spawn(move || {
                while catch_unwind(AssertUnwindSafe(|| conversation.serve())).is_err() {}
            });
        }
        let reminder = || {
            tr!(
                "This waits until you have answered my question.",
                "请先答复我的询问，之后再处理这条消息。"
            )
        };
        state.question.is_some().then(reminder)
    }

    /// Says whether a question was open to take it.
    pub fn answer(&self, said: YesOrNo) -> bool {
        lock(&self.state).question.as_ref().is_some_and(|question| question.send(said).is_ok())
    }

    /// Ends the turn and drops the waiting requests. Says whether there was a turn.
    pub fn stop(&self) -> bool {
        let mut state = lock(&self.state);
        state.waiting.clear();
        state.turn.as_ref().inspect(|turn| turn.cancel()).is_some()
    }

    fn next_request(&self) -> Option<((Incoming, String), Cancellation)> {
        let mut state = lock(&self.state);
        let request = state.waiting.pop_front();
        state.turn = request.is_some().then(Cancellation::default);
        request.zip(state.turn.clone())
    }

    fn serve(&self) {
        let bot = &self.bot;
        while let Some(((incoming, text), cancellation)) = self.next_request() {
            // Either may have changed while the request waited.
            if bot.is_paired(&incoming.sender) != Ok(true) {
                continue;
            } else if incoming.is_stale() {
                bot.say(&incoming, &too_old());
                continue;
            }
            let mut message = Message::new(Request::new(text), Commands::RunOnTakeover);
            message.cancellation = cancellation;
            let mut frontend = SenderFrontend {
                conversation: self,
                incoming: &incoming,
                has_said_it_runs: false,
                has_asked: false,
            };
            let decision = lock(&self.session).turn(message, &mut frontend);
            if bot.is_paired(&incoming.sender) == Ok(false) {
                continue;
            }
            if frontend.has_asked && is_worth_asking(&decision) && decision.results.is_empty() {
                bot.say(&incoming, &tr!("The guess was not run.", "没有运行这个猜测。"));
            } else {
                bot.send(&incoming, &decision.map(report));
            }
        }
    }
}

fn report(decision: &Decision) -> String {
    let text = readable::decision(&as_asked(decision, false));
    if decision.status == Status::Ok && decision.results.is_empty() {
        return tr!(
            "Proposed only, as takeover is off:\n{text}",
            "接管已关闭，仅给出建议：\n{text}"
        );
    }
    text
}

/// Asks the sender of one request.
struct SenderFrontend<'a> {
    conversation: &'a Conversation,
    incoming: &'a Incoming,
    has_said_it_runs: bool,
    has_asked: bool,
}

impl SenderFrontend<'_> {
    fn say(&self, text: &str) -> Option<Vec<String>> {
        self.conversation.bot.say(self.incoming, text)
    }

    fn wording(&self, question: &Question, number: &str) -> Outbound<String> {
        let bot = &self.conversation.bot;
        let permission = question.tool.permission;
        let seconds = bot.approval_time.as_secs();
        let mention = if self.incoming.is_direct {
            String::new()
        } else {
            tr!(" mention me and", " @我并")
        };
        let preamble = question.guess.map(Guess::preamble).unwrap_or_default();
        let warning: String =
            preamble.iter().chain(&question.warning).map(|line| format!("{line}\n")).collect();
        let consequence = question.guess.and_then(Guess::consequence);
        let consequence = consequence.map(|line| line + "\n").unwrap_or_default();
        let heading = tr!(
            "{warning}Run this {permission} command?",
            "{warning}运行这条 {permission} 命令吗？"
        );
        let how = tr!(
            "{consequence}Within {seconds} s,{mention} send \"yes {number}\" or \"no\".",
            "{consequence}请在 {seconds} 秒内{mention}发送“同意 {number}”或“拒绝”。"
        );
        Outbound::lines(&[
            bot.notice(&heading),
            question.call.map(readable::call),
            bot.notice(&how),
        ])
    }

    /// A yes must name its question, by number or by replying to it: a late or doubled one would approve the next.
    fn ask_and_wait(&self, question: &Question, answers: &Receiver<YesOrNo>) -> Option<Answer> {
        let bot = &self.conversation.bot;
        let number = random_digits(QUESTION_DIGITS).ok()?;
        // Nobody can approve what they were not shown whole.
        let wording = Some(self.wording(question, &number)).filter(|text| outgoing::fits(text))?;
        let sent = bot.send(self.incoming, &wording)?;
        let deadline = Instant::now() + bot.approval_time;
        while Instant::now() < deadline {
            let said = match answers.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) if !question.cancellation.is_cancelled() => continue,
                said => said.ok()?,
            };
            let is_reply = said.message.parent.as_ref().is_some_and(|parent| sent.contains(parent));
            if !said.is_yes {
                return Some(Answer::No);
            } else if said.number == number || (said.number.is_empty() && is_reply) {
                return Some(Answer::Yes);
            }
            let hint = tr!(
                "A yes must name its command. For the one that waits, send \"yes {number}\".",
                "同意时须指明命令。要同意正在等待的这条，请发送“同意 {number}”。"
            );
            bot.say(&said.message, &hint);
        }
        self.say(&tr!(
            "No answer came in time, so the command is denied.",
            "未在时限内收到答复，命令已被拒绝。"
        ));
        Some(Answer::No)
    }
}

impl Frontend for SenderFrontend<'_> {
    fn person(&self) -> String {
        format!("{SERVICE}:{}", self.incoming.sender)
    }

    fn reaches_person(&self) -> bool {
        true
    }

    fn ask(&mut self, question: &Question) -> Answer {
        let Conversation { bot, state, .. } = self.conversation;
        if bot.is_paired(&self.incoming.sender) != Ok(true) {
            return Answer::Nobody;
        }
        self.has_asked = true;
        let (sender, answers) = channel();
        lock(state).question = Some(sender);
        let answer = self.ask_and_wait(question, &answers);
        lock(state).question = None;
        answer.unwrap_or(Answer::Nobody)
    }

    fn progress(&mut self, progress: &Progress) {
        match *progress {
            Progress::Plan { lines } => drop(self.say(&lines.join("\n"))),
            Progress::Running { command, .. }
                if !std::mem::replace(&mut self.has_said_it_runs, true) =>
            {
                let (bot, to) = (Arc::clone(&self.conversation.bot), self.incoming.clone());
                let method = command.method();
                let notice = tr!(
                    "{method} is still running. /stop ends it.",
                    "{method} 仍在运行。发送 /stop 可终止。"
                );
                // This thread keeps the tool's time limit, so it must not wait for the network.
                std::thread::spawn(move || bot.say(&to, &notice));
            }
            _ => {}
        }
    }
}
