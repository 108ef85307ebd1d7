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
        let is_json = (force_json || !io::stdout().is_terminal()) && !raw::is_on();
        Self { is_json, exit: Exit::Success }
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

    /// Writes the value for a program, or the text for a person.
    pub fn show(&self, value: &impl Serialize, text: &str) -> Result<(), Fatal> {
        if self.is_json { self.json(value) } else { self.text(text) }
    }

    /// Shows each row. With none, a person is told `if_empty`, and a program gets nothing.
    pub fn list(
        &self,
        rows: impl IntoIterator<Item = (impl Serialize, String)>,
        if_empty: &str,
    ) -> Result<(), Fatal> {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_none() && !self.is_json {
            return self.text(if_empty);
        }
        rows.try_for_each(|(value, text)| self.show(&value, &text))
    }

    /// Writes a value as one line of JSON.
    pub fn json(&self, value: &impl Serialize) -> Result<(), Fatal> {
        write((serde_json::to_string(value).map_err(Fatal::failed)? + "\n").as_bytes())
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
        io::ErrorKind::BrokenPipe => Fatal::new(Exit::Success, ""),
        _ => Fatal::failed(tr!("cannot write the output: {error}", "无法写入输出：{error}")),
    })
}
