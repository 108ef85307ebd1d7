//! Reading the user's lines: with editing, history and completion on a terminal, and plainly from a pipe.

use std::io::{IsTerminal, Stdin};

use errand_command::Decision;
use errand_pipe::{Fatal, Line, Lines};
use errand_text::tr;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Behavior, CompletionType, Config, Context};

/// Every line that Tab can complete.
pub(super) struct Completions(Vec<String>);

impl Completer for Completions {
    type Candidate = String;

    /// A command is completed first, and its argument once a space follows it.
    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> Result<(usize, Vec<String>), ReadlineError> {
        let typed = &line[..at];
        let start = typed.find(' ').map_or(0, |space| space + 1);
        let fits = |whole: &&String| {
            !typed.is_empty() && whole.starts_with(typed) && whole.contains(' ') == (start > 0)
        };
        Ok((start, self.0.iter().filter(fits).map(|whole| whole[start..].to_owned()).collect()))
    }
}

impl rustyline::hint::Hinter for Completions {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Completions {}
impl rustyline::validate::Validator for Completions {}
impl rustyline::Helper for Completions {}

pub(super) enum Editor {
    Terminal(Box<rustyline::Editor<Completions, DefaultHistory>>),
    Pipe(Box<Lines<Stdin>>),
}

/// A line, or the decision that refuses one which cannot be read.
type Typed = Result<String, Box<Decision>>;

fn failed(error: ReadlineError) -> Fatal {
    Fatal::failed(tr!("cannot read the terminal: {error}", "无法读取终端：{error}"))
}

impl Editor {
    /// Where stdout carries data, the prompt goes to the terminal itself.
    pub fn new(history: Vec<String>, may_use_stdout: bool) -> Result<Self, Fatal> {
        if !std::io::stdin().is_terminal() {
            return Ok(Self::Pipe(Box::new(Lines::new(std::io::stdin()))));
        }
        let behavior = if may_use_stdout { Behavior::Stdio } else { Behavior::PreferTerm };
        let config = Config::builder().completion_type(CompletionType::List).behavior(behavior);
        let config = config.auto_add_history(true).max_history_size(2000).map_err(failed)?;
        let mut editor = rustyline::Editor::with_config(config.build()).map_err(failed)?;
        for line in history {
            editor.add_history_entry(line).map_err(failed)?;
        }
        Ok(Self::Terminal(Box::new(editor)))
    }

    /// `None` at the end of the input.
    pub fn read(&mut self, prompt: &str, completions: Vec<String>) -> Result<Option<Typed>, Fatal> {
        let editor = match self {
            Self::Terminal(editor) => editor,
            Self::Pipe(lines) => return Ok(lines.next().map(Line::into_text)),
        };
        editor.set_helper(Some(Completions(completions)));
        let line = match editor.readline(prompt) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => String::new(),
            Err(ReadlineError::Eof) => return Ok(None),
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                errand_pipe::warn(&tr!(
                    "that was not UTF-8; set the terminal to it",
                    "输入不是 UTF-8；请调整终端的编码"
                ));
                String::new()
            }
            Err(error) => return Err(failed(error)),
        };
        Ok(Some(Ok(line)))
    }
}
