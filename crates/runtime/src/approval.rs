//! Who may say yes: the policy of the catalogue and the flags, or else a person.

use errand_command::{Call, Command, Corrected, Permission};
use errand_text::{excerpt, tr};
use serde_json::json;

use crate::ending::{Code, Stop, outcome};
use crate::execution::Execution;
use crate::validators::Checked;
use crate::{Answer, Guess, Question};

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

/// A checked command that may run. Only this module makes one.
pub(crate) struct Approved {
    checked: Checked,
    pub by: String,
    pub is_edited: bool,
    pub is_corrected: bool,
}

impl Approved {
    fn unedited(checked: Checked, by: String) -> Self {
        Self { checked, by, is_edited: false, is_corrected: false }
    }

    pub fn checked(&self) -> &Checked {
        &self.checked
    }
}

impl Execution<'_, '_> {
    /// Checks a call, and then approves it by policy or else asks.
    pub fn approve(&mut self, call: &Call) -> Result<Approved, Stop> {
        let checked = self.check(call)?;
        let by = self.without_asking(checked.command());
        if self.runner.flags.dry_run {
            return Err(self.dry_run(&checked, by.as_deref()));
        }
        if self.refused.contains(call) {
            return Err(said_no());
        }
        if let Some(by) = by {
            return Ok(Approved::unedited(checked, by));
        }
        let approved = self.ask(checked, None);
        if approved.as_ref().is_err_and(|stop| stop.code == Code::PersonSaidNo) {
            self.refused.push(call.clone());
        }
        approved
    }

    /// The command as the person accepted it. Anything but a yes is recorded as a refusal.
    pub fn ask_about_guess(&mut self, checked: Checked, guess: &Guess) -> Option<Approved> {
        let call = checked.command().to_call();
        self.offers_correction = guess.teaches;
        let refused = match self.ask(checked, Some(guess)) {
            Ok(approved) => return Some(approved),
            Err(stop) => outcome(&call.method, Err(stop)),
        };
        self.finish(&call, &refused, json!({"guess": true}));
        None
    }

    /// What `--dry-run` gives in the place of a result.
    fn dry_run(&mut self, checked: &Checked, approval: Option<&str>) -> Stop {
        let mut output = json!({"dry_run": true, "approval": approval.unwrap_or("ask")});
        if let Some(invocation) = checked.invocation() {
            output["argv"] = json!(invocation.argv);
            invocation.cwd.iter().for_each(|cwd| output["cwd"] = cwd.to_string_lossy().into());
        }
        if let Some(request) = checked.request() {
            output["request"] = request.summary.join(" ").into();
        }
        self.enter_scene(checked.command().tool());
        Stop::new(Code::DryRun, output)
    }

    /// What approves the command with no question asked, if anything does.
    fn without_asking(&self, command: &Command) -> Option<String> {
        let (name, flags) = (command.method(), &self.runner.flags);
        let by = match (self.consent, command.tool().permission) {
            (Consent::Typed | Consent::Confirmed { is_approved: true }, _) => {
                return Some(self.frontend.person());
            }
            (_, Permission::Safe) => "safe",
            _ if self.corrects.is_some() => return None,
            _ if flags.allow.iter().any(|allowed| allowed == name) => "--allow",
            (_, Permission::NeedsConfirm) if flags.yes => "--yes",
            (_, Permission::NeedsConfirm) if self.state.always.contains(name) => "always",
            _ => return None,
        };
        Some(by.to_owned())
    }

    fn ask(&mut self, checked: Checked, guess: Option<&Guess>) -> Result<Approved, Stop> {
        let command = checked.command();
        let tool = command.tool();
        let warning = self.corrects.as_ref().map(too_late);
        let offers_always =
            tool.permission == Permission::NeedsConfirm && warning.is_none() && guess.is_none();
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
                    self.state.always.insert(command.method().to_owned());
                    break;
                }
                Answer::Edit(params) | Answer::Correct(params) => {
                    match self.check_params(tool, params) {
                        Ok(checked) => {
                            let by = self.frontend.person();
                            return Ok(Approved { checked, by, is_edited: true, is_corrected });
                        }
                        Err(stop) => refusal = Some(stop.message()),
                    }
                }
                Answer::No | Answer::Always => return Err(said_no()),
                Answer::Nobody => {
                    return Err(nobody_to_ask(command, warning, self.frontend.how_to_approve()));
                }
            }
        }
        Ok(Approved::unedited(checked, self.frontend.person()))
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

fn said_no() -> Stop {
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
    let is_dangerous = permission != Permission::NeedsConfirm;
    let flag = if is_dangerous { format!("--allow {name}") } else { "--yes".to_owned() };
    let cure = cure.unwrap_or_else(|| {
        tr!("run it on a terminal, or pass {flag}", "请在终端中运行，或加上 {flag}")
    });
    let message = tr!(
        "`{name}` is {permission} and was denied, as there is nobody to ask; {cure}",
        "`{name}` 的权限为 {permission}，因无人可询问而被拒绝；{cure}"
    );
    Stop::new(Code::NeedsApproval, message)
}
