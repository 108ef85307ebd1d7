//! Writing to stdout, a flushed line at a time.

use std::io::{self, IsTerminal, Write};

use errand_command::Decision;
use errand_text::{tr, visible};
use serde::Serialize;

use crate::{Exit, Fatal, raw, readable};

/// stdout, and the exit status that the decisions written so far call for.
#[derive(Debug)]
pub struct Output {
    is_json: bool,
    exit: Exit,
}

impl Output {
    pub fn new(force_json: bool) -> Self {
        Self {
            is_json: (force_json || !io::stdout().is_terminal()) && !raw::is_on(),
            exit: Exit::Success,
        }
    }

    /// Whether a program reads the output, not a person.
    pub fn is_json(&self) -> bool {
        self.is_json
    }

    pub fn exit(&self) -> Exit {
        self.exit
    }

    /// Writes a decision as JSON, or for a person.
    pub fn decision(&mut self, decision: &Decision) -> Result<(), Fatal> {
        self.exit = self.exit.max(Exit::of(decision));
        if raw::is_on() {
            return raw::finish(decision);
        }
        if self.is_json { self.json(decision) } else { self.text(&readable::decision(decision)) }
    }

    /// Writes a value as one line of JSON.
    pub fn json(&self, value: &impl Serialize) -> Result<(), Fatal> {
        let line =
            serde_json::to_string(value).map_err(|error| Fatal::failed(error.to_string()))?;
        write((line + "\n").as_bytes())
    }

    /// Writes a line of text for a person, with control characters made visible.
    pub fn text(&self, text: &str) -> Result<(), Fatal> {
        self.fragment(&format!("{text}\n"))
    }

    /// Like [`Output::text`], with no line end.
    pub fn fragment(&self, text: &str) -> Result<(), Fatal> {
        write(visible(text).as_bytes())
    }

    /// Writes a line for a shell to read: byte for byte, unless it goes to a terminal.
    pub fn script(&self, line: &str) -> Result<(), Fatal> {
        if io::stdout().is_terminal() {
            self.text(line)
        } else {
            write(format!("{line}\n").as_bytes())
        }
    }
}

/// A closed pipe is a quiet success: the reader has all that it wants.
pub(crate) fn write(bytes: &[u8]) -> Result<(), Fatal> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => {
            Fatal { exit: Exit::Success, message: String::new(), hint: None }
        }
        _ => Fatal::failed(tr!("cannot write the output: {error}", "无法写入输出：{error}")),
    })
}
