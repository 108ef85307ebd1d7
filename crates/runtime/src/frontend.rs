//! How a turn reaches a person: the questions, the answers and the progress that is shown.

use std::time::Duration;

use errand_command::{Call, Command, Decision, Outcome, Tool};
use errand_privacy::Outbound;
use serde_json::Value;

use crate::{Cancellation, Guess};

/// A way to reach a person: a terminal, a chat or another program.
pub trait Frontend {
    /// Who answers, for the audit log.
    fn person(&self) -> String;

    /// Shows the command and waits for an answer. It must give up once the question's turn is cancelled.
    fn ask(&mut self, question: &Question) -> Answer;

    /// Whether a person is there to answer. Only a person is asked about a guess.
    fn reaches_person(&self) -> bool {
        false
    }

    /// Asks for a param that the request left out, if the front end does that within a turn. It
    /// gives what the person typed, or `None` if they gave up.
    fn ask_for_value(&mut self, _question: &str, _cancellation: &Cancellation) -> Option<String> {
        None
    }

    /// The cure for having nobody to ask, where that is not a terminal or a flag.
    fn how_to_approve(&self) -> Option<String> {
        None
    }

    /// A front end off the machine hears no more once the turn has met something private.
    fn progress(&mut self, _progress: &Progress) {}

    /// Carries out an approved command, if the front end is a program with its own way to.
    fn run(&mut self, _command: &Command) -> Option<Result<Value, String>> {
        None
    }
}

/// A front end with no person behind it, under the name that the audit log gives it.
pub struct Nobody(pub &'static str);

impl Frontend for Nobody {
    fn person(&self) -> String {
        self.0.to_owned()
    }

    fn ask(&mut self, _: &Question) -> Answer {
        Answer::Nobody
    }
}

/// A command that needs a person's answer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Question<'a> {
    pub tool: &'a Tool,
    pub call: Outbound<Call>,
    /// The program and arguments that would run, if the tool is a program and they may be shown.
    pub argv: Option<&'a [String]>,
    /// Whether [`Answer::Always`] is on offer. Where it is not, it approves nothing.
    pub offers_always: bool,
    /// Whether [`Answer::Correct`] is on offer. Where it is not, it only edits.
    pub offers_correction: bool,
    /// Why the person's last edit was refused.
    pub refused_edit: Option<&'a str>,
    /// What the person should know first.
    pub warning: Option<String>,
    /// Present if the command is only a guess, which needs a yes whatever its permission.
    pub guess: Option<&'a Guess>,
    pub cancellation: &'a Cancellation,
}

/// What a person said.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Yes,
    No,
    /// Yes, and for this tool until the conversation ends.
    Always,
    /// Run it with these params instead, if they pass the validators.
    Edit(Value),
    /// The same, and those are what the request meant: it is no change of mind.
    Correct(Value),
    /// There is nobody to ask.
    Nobody,
}

/// What a front end may show while a turn goes on. All text in it is foreign.
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A remote model replied, and its commands are next.
    Round {
        number: u32,
        decision: &'a Decision,
    },
    /// A plan passed its check: a heading, and then each step in words.
    Plan {
        lines: &'a [String],
    },
    /// A step of a plan is next, after any delay. Steps count from 1.
    Step {
        number: usize,
        of: usize,
        method: &'a str,
        delay: Duration,
    },
    StepFinished {
        number: usize,
        of: usize,
        outcome: &'a Outcome,
    },
    /// An approved command starts.
    Started {
        command: &'a Command,
    },
    /// The command is still running. This comes every few seconds.
    Running {
        command: &'a Command,
        elapsed: Duration,
    },
    /// A command has its result, whether or not it ran.
    Finished {
        call: &'a Call,
        outcome: &'a Outcome,
    },
}
