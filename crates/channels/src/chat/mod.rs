//! The terminal assistant. It reads a line, answers it, and does nothing in between.

mod commands;
mod correcting;
mod editor;
mod screen;

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use correcting::Asked;
use editor::Editor;
use errand_command::{Call, Decision, Reason, Request};
use errand_language::lexicon::answers;
use errand_language::{fold, is_among};
use errand_pipe::{Exit, Fatal, Output};
use errand_runtime::{Cancellation, is_worth_asking};
use errand_store::{Layer, StoreError};
use errand_text::{tr, visible_line};
use screen::Screen;

use crate::{Assistant, Commands, Decided, Message, Session, fatal};

/// The start of the name of each session that chat names itself.
const OWN_SESSIONS: &str = "chat-";
/// The up arrow reaches this many lines of each of this many earlier chats.
const EARLIER_LINES: usize = 100;
const EARLIER_CHATS: usize = 10;

struct Chat<'a> {
    assistant: &'a Arc<Assistant>,
    output: Output,
    session: Session,
    name: String,
    /// The user named the session, so it outlasts this chat.
    is_named: bool,
    /// The line whose commands or guess `/run` would run.
    offer: Option<Decision>,
    /// What `/wrong` would correct.
    asked: Option<Asked>,
    interrupted: Arc<AtomicBool>,
    count: u64,
}

fn new_name() -> String {
    let now = jiff::ZonedDateTime::now();
    let (time, microseconds) = (now.strftime("%Y%m%d-%H%M%S"), now.subsec_nanosecond() / 1000);
    format!("{OWN_SESSIONS}{time}-{microseconds:05x}")
}

/// Holds a chat until its input ends. `scene` outranks the one that the session was left in.
pub fn run(
    assistant: &Arc<Assistant>,
    session: Option<&str>,
    scene: Option<&str>,
    output: Output,
) -> Result<Exit, Fatal> {
    let interrupted = Arc::default();
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&interrupted))
        .map_err(fatal)?;
    let is_named = session.is_some();
    let name = session.map_or_else(new_name, str::to_owned);
    let mut session = Session::new(assistant, Some(&name));
    if scene.is_some() {
        session.set_scene(None);
    }
    let mut chat = Chat {
        assistant,
        output,
        session,
        name,
        is_named,
        offer: None,
        asked: None,
        interrupted,
        count: 0,
    };
    let ending = chat.converse();
    chat.end_session();
    // A person has read each error as it came. A script has only the status.
    ending.map(|()| if std::io::stdin().is_terminal() { Exit::Success } else { chat.output.exit() })
}

impl Chat<'_> {
    fn converse(&mut self) -> Result<(), Fatal> {
        let mut editor =
            Editor::new(self.earlier_inputs().map_err(fatal)?, !self.output.is_json())?;
        if !self.output.is_json() {
            self.output.text(&tr!(
                "errand, in the session {}\n/help lists the commands. Ctrl-C cancels a turn, and Ctrl-D leaves.\n",
                "errand，当前会话 {}\n/help 列出命令。Ctrl-C 取消本轮，Ctrl-D 退出。\n",
                self.name
            ))?;
        }
        self.assistant.background().skills();
        while let Some(typed) = editor.read(&self.prompt(), self.completions())? {
            let line = match &typed {
                Ok(line) if self.takes_yes(line) => "/run",
                Ok(line) => line.trim(),
                Err(refusal) => {
                    self.output.decision(refusal)?;
                    continue;
                }
            };
            match commands::split(line) {
                _ if line.is_empty() => {}
                Some(("quit" | "exit", _)) => break,
                Some(("run", _)) if let Some(offer) = self.offer.take() => self.run_offer(offer)?,
                Some(("wrong" | "correct", meant)) => self.correct(line, meant)?,
                Some((name, argument)) => self.command(line, name, argument)?,
                None => self.ask(line)?,
            }
        }
        Ok(())
    }

    /// The editor's history comes from the sessions, so deleting one leaves nothing of it behind.
    fn earlier_inputs(&self) -> Result<Vec<String>, StoreError> {
        let names = self.assistant.store().sessions()?.into_iter().map(|session| session.name);
        let is_own = |name: &String| {
            if self.is_named { *name == self.name } else { name.starts_with(OWN_SESSIONS) }
        };
        let mut inputs = Vec::new();
        for name in names.filter(is_own).take(EARLIER_CHATS) {
            let lines = self.assistant.background().turns(&name, EARLIER_LINES)?;
            inputs.splice(..0, lines.iter().map(|line| errand_text::visible(&line.input)));
        }
        Ok(inputs)
    }

    fn scene(&self) -> Option<String> {
        self.session.scene().or(self.assistant.router().scene())
    }

    fn prompt(&self) -> String {
        let model = self.assistant.router().current_model().unwrap_or_else(|| "errand".to_owned());
        let model = model.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let scene = self.scene().map(|scene| format!(" [{scene}]")).unwrap_or_default();
        visible_line(&format!("{model}{scene}> "))
    }

    /// A session that the user did not name ends here, and its own memories with it.
    fn end_session(&self) {
        let layer = Layer::Session(self.name.clone());
        if !self.is_named
            && let Err(error) = self.assistant.store().forget_layer(&layer)
        {
            errand_pipe::warn_once(&error.to_string());
        }
    }

    fn turn(
        &mut self,
        text: &str,
        decided: Option<Decided>,
        commands: Commands,
    ) -> Result<Decision, Fatal> {
        self.interrupted.store(false, SeqCst);
        let start = Instant::now();
        let mut screen = Screen::start(self.output.is_json());
        let is_typed = matches!(decided, Some(Decided::Typed(_)));
        let mut message = Message::new(Request::new(text), commands);
        message.request.id = Some((self.count + 1).into());
        message.decided = decided;
        message.cancellation = Cancellation::from(Arc::clone(&self.interrupted));
        message.on_text = Some(screen.on_text());
        let mut line = self.session.turn(message, &mut screen).into_inner();
        line.usage.get_or_insert_default().ms =
            start.elapsed().saturating_sub(screen.time_asking).as_millis() as u64;
        if !is_typed {
            self.offer = (!screen.has_asked && self.can_run(&line)).then(|| line.clone());
        }
        screen.finish(&line, self.offer.is_some() && !is_typed, self.interrupted.load(SeqCst))?;
        if is_typed {
            // A script finds what every slash command says in the same field.
            line.reply = line.results.first().map(errand_pipe::readable::outcome);
        }
        self.write_json(line.clone())?;
        Ok(line)
    }

    fn write_json(&mut self, mut line: Decision) -> Result<(), Fatal> {
        self.count += 1;
        line.id = Some(self.count.into());
        if self.output.is_json() { self.output.decision(&line) } else { Ok(()) }
    }

    /// Whether `/run` could run the line: commands that were only proposed, or a guess that is whole.
    fn can_run(&self, line: &Decision) -> bool {
        let is_guess = matches!(line.reason, Some(Reason::Unsure | Reason::Privacy));
        let calls = if is_guess { &line.guess[..] } else { line.calls() };
        let is_valid =
            |call: &Call| self.assistant.router().catalogue().validate(call.clone()).is_ok();
        !calls.is_empty() && line.results.is_empty() && calls.iter().all(is_valid)
    }

    /// Where no question could be put, a plain yes answers the guess that was shown.
    fn takes_yes(&self, line: &str) -> bool {
        self.offer.as_ref().is_some_and(is_worth_asking)
            && is_among(&fold(line.trim()), answers::YES)
    }
}
