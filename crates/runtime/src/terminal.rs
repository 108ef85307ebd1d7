//! Asking on the controlling terminal, which is there even in the middle of a pipe.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::sync::OnceLock;

use errand_command::{OutcomeStatus, Permission};
use errand_language::lexicon::answers;
use errand_language::{fold, is_among};
use errand_pipe::readable;
use errand_text::{excerpt, tr, visible_line};
use nix::poll::{PollFd, PollFlags};
use nix::sys::termios::{FlushArg, tcflush};
use nix::unistd::{getpgrp, tcgetpgrp};
use serde_json::{Map, Value};

use crate::process::wait_for;
use crate::{Answer, Cancellation, Frontend, Guess, Progress, Question};

/// The front end of a filter. With no terminal, questions find nobody and a plan's progress goes to stderr.
#[derive(Debug, Default)]
pub struct Terminal {
    device: OnceLock<Option<File>>,
    margin: &'static str,
    /// The person has already said no to a guess, so a long file may have many more.
    has_refused_guess: bool,
    skips_guesses: bool,
}

impl Terminal {
    /// One that starts each of its lines with `margin`.
    pub fn with_margin(margin: &'static str) -> Self {
        Self { margin, ..Self::default() }
    }

    /// A job in the background has no terminal: reading would stop it for good.
    fn device(&self) -> Option<&File> {
        let open = || File::options().read(true).write(true).open("/dev/tty").ok();
        let device = self.device.get_or_init(open);
        device.as_ref().filter(|device| tcgetpgrp(device) == Ok(getpgrp()))
    }

    fn say(&self, line: &str) {
        let line = format!("{}{}\n", self.margin, visible_line(line));
        match self.device() {
            Some(mut device) => device.write_all(line.as_bytes()).ok(),
            None => std::io::stderr().write_all(line.as_bytes()).ok(),
        };
    }

    fn show(&self, question: &Question) {
        if let Some(reason) = question.refused_edit {
            self.say(&tr!("The edit was refused: {reason}", "修改被拒绝：{reason}"));
        }
        let preamble = question.guess.map(Guess::preamble).unwrap_or_default();
        preamble.iter().chain(&question.warning).for_each(|line| self.say(line));
        let tool = question.tool;
        let description = excerpt(&tool.description, 100);
        self.say(&format!("{} ({})  {description}", tool.name, tool.permission));
        for (name, value) in question.call.params.as_object().into_iter().flatten() {
            self.say(&format!("  {name}: {value}"));
        }
        if let Some(argv) = question.argv {
            self.say(&tr!("  runs {}", "  将运行 {}", Value::from(argv)));
        }
        question.guess.and_then(Guess::consequence).inspect(|line| self.say(line));
    }

    /// One line of the person's, or `None` at the end of input or on cancellation.
    fn prompt(&self, prompt: &str, cancellation: &Cancellation) -> Option<String> {
        let mut device = self.device()?;
        device.write_all([self.margin, prompt].concat().as_bytes()).ok()?;
        let mut line = Vec::new();
        let mut byte = [0];
        while !cancellation.is_cancelled() {
            if wait_for(&mut [PollFd::new(device.as_fd(), PollFlags::POLLIN)]) {
                match device.read(&mut byte) {
                    Ok(1) if matches!(byte[0], b'\n' | b'\r') => {
                        return Some(String::from_utf8_lossy(&line).into());
                    }
                    Ok(1) => line.push(byte[0]),
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    _ => break,
                }
            }
        }
        self.say("");
        None
    }

    /// The new params, or `None` to go back to the question.
    fn edit(&self, question: &Question) -> Option<Answer> {
        self.say(&tr!(
            "Type NAME=VALUE to change one param, or all the params as JSON. An empty line goes back.",
            "输入 名称=值 修改一个参数，或以 JSON 输入全部参数。空行返回。"
        ));
        if question.offers_correction {
            self.say(&tr!(
                "If your request was misread, start with ! and it is kept as a correction.",
                "如果是请求被理解错了，请以 ! 开头，它会被保留为纠正。"
            ));
        }
        let line = self.prompt(&tr!("Run with: ", "改用参数："), question.cancellation)?;
        let params = Some(line.trim()).filter(|line| !line.is_empty())?;
        let correction = params.strip_prefix(['!', '！']).map(str::trim_start);
        let answer = if correction.is_some() { Answer::Correct } else { Answer::Edit };
        let params = edited(question.call.params.as_object()?, correction.unwrap_or(params));
        params.map(answer).map_err(|problem| self.say(&problem)).ok()
    }
}

fn edited(params: &Map<String, Value>, line: &str) -> Result<Value, String> {
    if line.starts_with('{') {
        return serde_json::from_str(line)
            .map_err(|error| tr!("Not JSON: {error}", "不是有效的 JSON：{error}"));
    }
    let (name, text) =
        line.split_once('=').ok_or_else(|| tr!("Expected NAME=VALUE.", "应为 名称=值。"))?;
    let name = name.trim();
    let text = text.trim();
    // What was text stays text, even if it looks like a number.
    let is_text = params.get(name).is_some_and(Value::is_string) && !text.starts_with('"');
    let value = serde_json::from_str(text).ok().filter(|_| !is_text).unwrap_or_else(|| text.into());
    let mut params = params.clone();
    params.insert(name.to_owned(), value);
    Ok(params.into())
}

impl Frontend for Terminal {
    fn person(&self) -> String {
        std::env::var("USER")
            .map_or_else(|_| "terminal".to_owned(), |user| format!("terminal:{user}"))
    }

    fn reaches_person(&self) -> bool {
        !self.skips_guesses && self.device().is_some()
    }

    fn ask(&mut self, question: &Question) -> Answer {
        let Some(device) = self.device() else { return Answer::Nobody };
        if question.tool.permission == Permission::Dangerous || question.guess.is_some() {
            // A `y` that was typed before the question showed is no answer to it.
            tcflush(device, FlushArg::TCIFLUSH).ok();
        }
        self.show(question);
        let offers_skipping = question.guess.is_some() && self.has_refused_guess;
        let more = match (question.offers_always, offers_skipping) {
            (true, _) => tr!("[a]lways, ", "[a]总是，"),
            (_, true) => tr!("[s]kip all guesses, ", "[s]跳过所有猜测，"),
            _ => String::new(),
        };
        let choices =
            tr!("Run it? [y]es, [N]o, {more}[e]dit: ", "运行吗？[y]是，[N]否，{more}[e]修改：");
        while let Some(line) = self.prompt(&choices, question.cancellation) {
            let word = fold(line.trim());
            let says = |words| is_among(&word, words);
            if word.is_empty() || says(answers::NO) {
                break;
            } else if says(answers::YES) {
                return Answer::Yes;
            } else if says(answers::ALWAYS) && question.offers_always {
                return Answer::Always;
            } else if says(answers::SKIP) && offers_skipping {
                self.skips_guesses = true;
                break;
            } else if !says(answers::EDIT) {
                self.say(&tr!("That is not one of the choices.", "没有这个选项。"));
            } else if let Some(answer) = self.edit(question) {
                return answer;
            }
        }
        self.has_refused_guess |= question.guess.is_some();
        Answer::No
    }

    fn ask_for_value(&mut self, question: &str, cancellation: &Cancellation) -> Option<String> {
        tcflush(self.device()?, FlushArg::TCIFLUSH).ok();
        question.lines().for_each(|line| self.say(line));
        let prompt = tr!("Answer, or press Enter to give up: ", "请回答，或按回车放弃：");
        self.prompt(&prompt, cancellation).filter(|answer| !answer.trim().is_empty())
    }

    fn progress(&mut self, progress: &Progress) {
        match *progress {
            Progress::Plan { lines } => lines.iter().for_each(|line| self.say(line)),
            Progress::Step { number, of, method, delay } if delay.is_zero() => {
                self.say(&format!("[{number}/{of}] {method}"));
            }
            Progress::Step { number, of, method, delay } => {
                let seconds = delay.as_secs_f64();
                self.say(&tr!(
                    "[{number}/{of}] {method}, in {seconds} s",
                    "[{number}/{of}] {method}，{seconds} 秒后"
                ));
            }
            Progress::StepFinished { number, of, outcome } => {
                let words = match (outcome.status, outcome.other.contains_key("after_failure")) {
                    (OutcomeStatus::Done, false) => tr!("done", "已完成"),
                    (OutcomeStatus::Done, true) => {
                        tr!("failed, and {} ran instead", "失败，已改为运行 {}", outcome.method)
                    }
                    _ => {
                        let said = readable::outcome(outcome);
                        excerpt(&said.split_whitespace().collect::<Vec<_>>().join(" "), 200)
                    }
                };
                self.say(&format!("[{number}/{of}] {words}"));
            }
            Progress::Round { number, decision } if self.device().is_some() => {
                let words: Vec<_> =
                    decision.calls().iter().map(|call| call.method.as_str()).collect();
                self.say(&tr!("round {number}: {}", "第 {number} 轮：{}", words.join(", ")));
            }
            Progress::Running { command, elapsed } if self.device().is_some() => {
                let method = command.method();
                let seconds = elapsed.as_secs();
                self.say(&tr!(
                    "{method} is still running ({seconds} s)",
                    "{method} 仍在运行（{seconds} 秒）"
                ));
            }
            _ => {}
        }
    }
}
