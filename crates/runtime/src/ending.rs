//! How one command ends, before that is written as a result.

use errand_command::{Invalid, Outcome, OutcomeStatus};
use errand_privacy::Gate;
use errand_text::{excerpt, tr};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a tool gave, or why it gave nothing.
pub(crate) type Ending = Result<Done, Stop>;

/// A tool's output, and any fields that go beside it in the result.
#[derive(Debug, Default)]
pub(crate) struct Done {
    pub output: Value,
    pub fields: Map<String, Value>,
    /// For `--raw`: the bytes from which the output was read.
    pub body: Option<Vec<u8>>,
}

impl Done {
    pub fn new(output: impl Into<Value>) -> Self {
        Self { output: output.into(), ..Self::default() }
    }

    /// About `limit` bytes of a text, of which `unread` more were never read. Any cut is marked for
    /// people and for programs.
    pub fn cut(text: &str, unread: u64, limit: usize, gate: &Gate) -> Self {
        let kept = gate.cut(text, limit);
        let dropped = unread + (text.len() - kept.len()) as u64;
        if dropped == 0 {
            return Self::new(kept);
        }
        let mark =
            tr!("[output truncated: {dropped} more bytes]", "[输出已截断：另有 {dropped} 字节]");
        Self::new(format!("{kept}\n{mark}")).with("truncated", true)
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(field.to_owned(), value.into());
        self
    }
}

/// A result's `code`: the stable reason why it is not `done`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    UnknownMethod,
    InvalidParams,
    MissingParam,
    BadTool,
    NothingToRun,
    CannotStart,
    ExitStatus,
    HttpStatus,
    ToolError,
    Timeout,
    Interrupted,
    ServerError,
    ServerChanged,
    BadPlan,
    BadReference,
    NeedsApproval,
    PersonSaidNo,
    WrongScene,
    ValidatorRefused,
    ValidatorBroke,
    LooksLikeOption,
    OutsideFolder,
    DeadlinePassed,
    AuditFailed,
    EarlierStop,
    DryRun,
    ConditionFalse,
    SourceSkipped,
}

impl Code {
    /// The code of a result, which may have been read from a line.
    pub fn of(result: &Outcome) -> Option<Self> {
        Self::deserialize(result.other.get("code")?).ok()
    }

    pub fn status(self) -> OutcomeStatus {
        match self {
            Self::NeedsApproval
            | Self::PersonSaidNo
            | Self::WrongScene
            | Self::ValidatorRefused
            | Self::ValidatorBroke
            | Self::LooksLikeOption
            | Self::OutsideFolder
            | Self::DeadlinePassed
            | Self::AuditFailed => OutcomeStatus::Denied,
            Self::EarlierStop | Self::DryRun | Self::ConditionFalse | Self::SourceSkipped => {
                OutcomeStatus::Skipped
            }
            _ => OutcomeStatus::Failed,
        }
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Why a command is not `done`.
#[derive(Clone, Debug)]
pub(crate) struct Stop {
    pub code: Code,
    pub output: Box<Value>,
}

impl Stop {
    pub fn new(code: Code, output: impl Into<Value>) -> Self {
        Self { code, output: Box::new(output.into()) }
    }

    pub fn interrupted() -> Self {
        Self::new(Code::Interrupted, tr!("interrupted before it finished", "尚未完成即被中断"))
    }

    pub fn after_a_stop() -> Self {
        let message = tr!("another command failed or was denied", "另一条命令失败或被拒绝");
        Self::new(Code::EarlierStop, message)
    }

    pub fn unknown_method(method: &str) -> Self {
        Invalid::UnknownMethod { method: excerpt(method, 200) }.into()
    }

    pub fn bad_tool(why: impl ToString) -> Self {
        Self::new(Code::BadTool, why.to_string())
    }

    pub fn tool_error(output: impl Into<Value>) -> Self {
        Self::new(Code::ToolError, output)
    }

    pub fn timed_out(limit: std::time::Duration) -> Self {
        let seconds = limit.as_secs_f64();
        let message = tr!(
            "timed out at its time limit of {seconds} s; raise `timeout_s` if it needs longer",
            "已超过 {seconds} 秒的时限；如需更长时间，请调高 `timeout_s`"
        );
        Self::new(Code::Timeout, message)
    }

    pub fn message(&self) -> String {
        errand_pipe::readable::value(&self.output)
    }
}

impl From<Invalid> for Stop {
    fn from(invalid: Invalid) -> Self {
        let is_unknown = matches!(invalid, Invalid::UnknownMethod { .. });
        let code = if is_unknown { Code::UnknownMethod } else { Code::InvalidParams };
        Self::new(code, invalid.to_string())
    }
}

pub(crate) fn outcome(method: &str, ending: Ending) -> Outcome {
    let (status, done) = match ending {
        Ok(done) => (OutcomeStatus::Done, done),
        Err(stop) => {
            (stop.code.status(), Done::new(*stop.output).with("code", stop.code.to_string()))
        }
    };
    let mut outcome = Outcome::new(method, status, done.output);
    outcome.other = done.fields;
    outcome
}

/// Whether the commands after this one must not run.
pub(crate) fn stops_the_rest(outcome: &Outcome) -> bool {
    matches!(outcome.status, OutcomeStatus::Failed | OutcomeStatus::Denied)
}

/// Text that is a JSON object or array as that value, and any other text less its last line end.
pub(crate) fn read_output(mut text: String) -> Value {
    if text.trim_start().starts_with(['{', '[']) && nests_shallowly(&text) {
        // Past 19 digits a number would be rounded, and the output would no longer be what the tool said.
        let is_exact = text
            .split(|character: char| !character.is_ascii_digit())
            .all(|digits| digits.len() < 20);
        if let Some(value) = serde_json::from_str(&text).ok().filter(|_| is_exact) {
            return value;
        }
    }
    if text.ends_with('\n') {
        text.pop();
    }
    text.into()
}

/// Whether JSON can sit inside a plan's result and leave the line shallow enough to be read again.
pub(crate) fn nests_shallowly(json: &str) -> bool {
    !errand_parser::is_too_deep(&format!("[[[[[[[[[[{json}"))
}
