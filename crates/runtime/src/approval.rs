//! Who may say yes: the policy of the catalogue and the flags, and the front end that reaches a person.

use std::collections::BTreeSet;
use std::time::Duration;

use errand_command::{Call, Command, Corrected, Decision, Outcome, Permission, Tool};
use errand_privacy::{Outbound, Outlet};
use errand_text::{excerpt, tr};
use serde_json::Value;

use crate::code::Code;
use crate::ending::Stop;
use crate::validators::{Checked, Validators};
use crate::{Cancellation, Guess, RunArguments};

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

/// What the way in which a line came about means for its approval.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Consent {
    /// The catalogue, the flags and the person decide.
    #[default]
    Usual,
    /// The person typed the command itself, which is their yes.
    Typed,
    /// It was a guess, and the person has said that it is what they meant. If they were shown each
    /// command with its permission, that was their approval too.
    Confirmed { is_approved: bool },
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

/// A checked command that may run. Only this module makes one.
pub(crate) struct Approved {
    checked: Checked,
    by: String,
    is_edited: bool,
    is_corrected: bool,
}

impl Approved {
    pub fn checked(&self) -> &Checked {
        &self.checked
    }

    pub fn by(&self) -> &str {
        &self.by
    }

    pub fn is_edited(&self) -> bool {
        self.is_edited
    }

    pub fn is_corrected(&self) -> bool {
        self.is_corrected
    }
}

/// Whoever and whatever can approve a command.
pub(crate) struct Approver<'a> {
    pub flags: &'a RunArguments,
    /// An edit goes through them again.
    pub validators: &'a Validators,
    pub scene: Option<&'a str>,
    pub consent: Consent,
    /// The command that this one corrects too late. Only a new yes then approves what is not `safe`.
    pub corrects: Option<&'a Corrected>,
    /// The command was decided for a sentence, which it may have misread.
    pub offers_correction: bool,
    pub always: &'a mut BTreeSet<String>,
    pub frontend: &'a mut dyn Frontend,
    pub outlet: &'a Outlet<'a>,
    pub cancellation: &'a Cancellation,
}

impl Approver<'_> {
    /// What approves the command with no question asked, if anything does.
    pub fn without_asking(&self, command: &Command) -> Option<String> {
        let name = command.method();
        let by = match (self.consent, command.tool().permission) {
            (Consent::Typed | Consent::Confirmed { is_approved: true }, _) => {
                return Some(self.frontend.person());
            }
            (_, Permission::Safe) => "safe",
            _ if self.corrects.is_some() => return None,
            _ if self.flags.allow.iter().any(|allowed| allowed == name) => "--allow",
            (_, Permission::NeedsConfirm) if self.flags.yes => "--yes",
            (_, Permission::NeedsConfirm) if self.always.contains(name) => "always",
            _ => return None,
        };
        Some(by.to_owned())
    }

    /// Approves by policy, or else asks.
    pub fn approve(self, checked: Checked) -> Result<Approved, Stop> {
        match self.without_asking(checked.command()) {
            Some(by) => Ok(Approved { checked, by, is_edited: false, is_corrected: false }),
            None => self.ask(checked, None),
        }
    }

    pub fn ask(self, checked: Checked, guess: Option<&Guess>) -> Result<Approved, Stop> {
        let command = checked.command();
        let tool = command.tool();
        let warning = self.corrects.map(too_late);
        let offers_always =
            tool.permission == Permission::NeedsConfirm && warning.is_none() && guess.is_none();
        let check = |params| self.validators.check(tool, params, self.scene, self.cancellation);
        let mut refusal: Option<String> = None;
        loop {
            let answer = self.frontend.ask(&Question {
                tool,
                call: self.outlet.call(&command.to_call()),
                argv: checked.argv().filter(|_| !self.outlet.leaves()),
                offers_always,
                offers_correction: self.offers_correction,
                refused_edit: refusal.as_deref().filter(|_| !self.outlet.leaves()),
                warning: warning.clone(),
                guess,
                cancellation: self.cancellation,
            });
            let is_corrected = self.offers_correction && matches!(answer, Answer::Correct(_));
            match answer {
                _ if self.cancellation.is_cancelled() => return Err(Stop::interrupted()),
                Answer::Yes => break,
                Answer::Always if offers_always => {
                    self.always.insert(command.method().to_owned());
                    break;
                }
                Answer::Edit(params) | Answer::Correct(params) => match check(params) {
                    Ok(checked) => {
                        return Ok(Approved {
                            checked,
                            by: self.frontend.person(),
                            is_edited: true,
                            is_corrected,
                        });
                    }
                    Err(stop) => refusal = Some(stop.message()),
                },
                Answer::No | Answer::Always => return Err(said_no()),
                Answer::Nobody => {
                    return Err(nobody_to_ask(command, warning, self.frontend.how_to_approve()));
                }
            }
        }
        Ok(Approved { checked, by: self.frontend.person(), is_edited: false, is_corrected: false })
    }
}

fn too_late(corrected: &Corrected) -> String {
    let method = excerpt(&corrected.method, 200);
    let state = match corrected.has_run {
        true => tr!("already ran", "已经运行"),
        false => tr!("may already have run", "可能已经运行"),
    };
    tr!(
        "This corrects `{method}`, which {state} and is not undone.",
        "这是对 `{method}` 的更正；该命令{state}，不会被撤销。"
    )
}

pub(crate) fn said_no() -> Stop {
    Stop::new(Code::PersonSaidNo, tr!("the user denied this command", "用户拒绝了这条命令"))
}

fn nobody_to_ask(command: &Command, warning: Option<String>, cure: Option<String>) -> Stop {
    if let Some(warning) = warning.filter(|_| cure.is_none()) {
        let message = tr!(
            "{warning} Only a person can approve that; run it on a terminal, or give it as a new order",
            "{warning}只有用户本人才能批准；请在终端中运行，或作为新的请求提出"
        );
        return Stop::new(Code::NeedsApproval, message);
    }
    let name = command.method();
    let permission = command.tool().permission;
    let flag = if permission == Permission::NeedsConfirm {
        "--yes".to_owned()
    } else {
        format!("--allow {name}")
    };
    let cure = cure.unwrap_or_else(|| {
        tr!("run it on a terminal, or pass {flag}", "请在终端中运行，或加上 {flag}")
    });
    let message = tr!(
        "`{name}` is {permission} and was denied, as there is nobody to ask; {cure}",
        "`{name}` 的权限为 {permission}，因无人可询问而被拒绝；{cure}"
    );
    Stop::new(Code::NeedsApproval, message)
}
