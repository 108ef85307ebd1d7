//! The decision line.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::meta::{self, LongMeta};
use crate::{Call, Catalogue, Cause, Command, Id, Invalid, Request, is_false};

/// The answer to one request. Only `status` is needed to read one, and unknown fields are kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Decision {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Id>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub input: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Empty unless the status is `ok`.
    #[serde(default)]
    pub(crate) commands: Vec<Call>,
    /// The local model's estimated chance that every command, or else every guess, is right.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// The cut that `teach` fitted for the small model, when the request's tools have a student.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<f64>,
    /// From a student's worker: it leaves the request to the small model.
    #[serde(default, skip_serializing_if = "is_false")]
    pub passed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    /// On a reply about errand itself: the name with which the reply starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// On a reply about sessions: those that it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sessions: Option<Vec<String>>,
    /// With `show_prompt`: what the model would have been sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Box<Value>>,
    /// The same for the local model, where `prompt` is the remote one's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local_prompt: Option<Box<Value>>,
    /// Why the request was declined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// On a declined line: a stable code for why, such as `prohibition` or `leftover`. More may be
    /// added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    /// With `missing_param`: the required params that the request does not give.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// On a declined line: the words of the request that the guess does not account for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unexplained: Vec<String>,
    /// On a declined line: the name of the review's rule that the guess broke. More may be added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// On a declined line: the best guess, which never runs and may lack params.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guess: Vec<Call>,
    /// The commands were a guess, to which a person said yes. No reader takes it for an approval.
    #[serde(default, skip_serializing_if = "is_false")]
    pub confirmed: bool,
    /// The kinds of private matter that kept something from leaving the machine.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_back: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    /// Why the remote side gave no answer, on a line that a local model answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote_error: Option<Failure>,
    /// The earlier command that this line corrects too late. It can only make approval stricter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub corrects: Option<Corrected>,
    /// How often a remote model corrected its own call.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub corrections: u64,
    /// In a request's `so_far`: how many more corrections the model may make.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub corrections_left: Option<u64>,
    /// What was mended in the model's reply, as stable codes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<String>,
    /// After running: one for each command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<Outcome>,
    /// The line holds, or was derived from, something that must stay on the machine.
    #[serde(default, skip_serializing_if = "is_false")]
    pub private: bool,
    /// The line stands in for one that must stay on the machine.
    #[serde(default, skip_serializing_if = "is_false")]
    pub withheld: bool,
    /// The scene in which the commands were decided, or that running them entered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scene: Option<String>,
    /// The request's deadline, after which nothing runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<String>,
    /// One for each reply of a remote model, so that the turn can be given back to it as it was.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exchanges: Vec<Exchange>,
    /// With `--explain`: each tier that was tried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explain: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The request's `meta`, echoed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meta: Option<Value>,
    #[doc(hidden)]
    #[serde(rename = "meta", skip_deserializing, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub long_meta: Option<LongMeta>,
    /// Any other fields.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A command that is not `safe`, and that a person corrected when it was too late to stop it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Corrected {
    pub method: String,
    /// False if it was only handed on, to a program that may have run it.
    pub has_run: bool,
}

/// Declares an enum of plain words, with each word as its JSON form and its `Display`.
macro_rules! words {
    ($(#[$about:meta])* $name:ident { $($(#[$mark:meta])* $variant:ident = $word:literal),+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$mark])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The one that is written as `word`.
            pub fn named(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|one| one.as_str() == word)
            }

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }
    };
}
pub(crate) use words;

words! {
    /// The kind of answer.
    #[derive(Default)]
    Status { Ok = "ok", Reply = "reply", #[default] Declined = "declined", Error = "error" }
}
words! {
    /// What answered, cheapest first.
    Tier { Fast = "fast", Cache = "cache", Template = "template", Taught = "taught", Local = "local", Remote = "remote" }
}
words! {
    /// Why a request was declined.
    Reason { NoTool = "no_tool", Unsure = "unsure", MissingParam = "missing_param", Privacy = "privacy" }
}
words! {
    /// How the running of one command ended.
    OutcomeStatus { Done = "done", Failed = "failed", Denied = "denied", Skipped = "skipped" }
}

/// What went wrong with one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Failure {
    /// Stable, in snake case, and the same in every language.
    #[serde(default)]
    pub code: String,
    /// The cause, and what to do.
    #[serde(default)]
    pub message: String,
}

impl Failure {
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }
}

/// The result of running one command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Outcome {
    #[serde(default)]
    pub method: String,
    pub status: OutcomeStatus,
    #[serde(default)]
    pub output: Value,
    /// Any other fields.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Outcome {
    pub fn new(method: impl Into<String>, status: OutcomeStatus, output: impl Into<Value>) -> Self {
        Self { method: method.into(), status, output: output.into(), other: Map::new() }
    }
}

/// One reply of a remote model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Exchange {
    /// How many of the line's commands this reply made, counting on from the earlier exchanges.
    pub commands: usize,
    /// The words that came with the calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What only the provider understands, such as call ids, reasoning and signatures. Pass it on unchanged.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub opaque: Value,
}

/// One tier's try at a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Attempt {
    pub tier: Tier,
    pub ms: f64,
    /// Why the tier answered or passed.
    pub why: String,
}

impl Attempt {
    pub fn new(tier: Tier, time: std::time::Duration, why: impl Into<String>) -> Self {
        Self { tier, ms: time.as_micros() as f64 / 1000.0, why: why.into() }
    }
}

/// What a decision cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    pub ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    /// In the currency of the configured prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        fn sum<T: std::ops::Add<Output = T>>(first: Option<T>, second: Option<T>) -> Option<T> {
            first.into_iter().chain(second).reduce(T::add)
        }
        self.ms += more.ms;
        self.input_tokens = sum(self.input_tokens, more.input_tokens);
        self.output_tokens = sum(self.output_tokens, more.output_tokens);
        self.cost = sum(self.cost, more.cost);
    }
}

/// A line that comes before a request's decision, and only when events were asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The next piece of the reply's text.
    Text { id: Option<Id>, text: String },
}

impl Decision {
    /// Reads a decision line. A `meta` of over 64 KiB is not parsed: it is only written out again.
    pub fn from_line(line: &str) -> serde_json::Result<Self> {
        let (long_meta, rest) = meta::set_aside(line, |name| name != "meta");
        Ok(Self { long_meta, ..serde_json::from_str(&rest)? })
    }

    /// An `ok` decision, private if any of its tools is. With no commands it is declined as `no_tool`.
    pub fn ok(commands: &[Command]) -> Self {
        if commands.is_empty() {
            return Self::declined(Reason::NoTool);
        }
        let private = commands.iter().any(|command| command.tool().private);
        let commands = commands.iter().map(Command::to_call).collect();
        Self { status: Status::Ok, commands, private, ..Self::default() }
    }

    pub fn reply(text: impl Into<String>) -> Self {
        Self { status: Status::Reply, reply: Some(text.into()), ..Self::default() }
    }

    pub fn declined(reason: Reason) -> Self {
        Self::default().decline(reason)
    }

    pub fn error(failure: impl Into<Failure>) -> Self {
        Self { status: Status::Error, error: Some(failure.into()), ..Self::default() }
    }

    /// Echoes the request's id, input, scene, deadline and meta, and keeps its privacy.
    #[must_use]
    pub fn answering(mut self, request: &Request) -> Self {
        self.id.clone_from(&request.id);
        self.input.clone_from(&request.input);
        self.scene.clone_from(&request.scene);
        self.deadline.clone_from(&request.deadline);
        self.meta.clone_from(&request.meta);
        self.long_meta.clone_from(&request.long_meta);
        self.private |= request.private;
        self
    }

    /// Withdraws the commands and keeps them as the best guess.
    #[must_use]
    pub fn decline(mut self, reason: Reason) -> Self {
        self.guess.append(&mut self.commands);
        Self { status: Status::Declined, reason: Some(reason), error: None, ..self }
    }

    /// Withdraws the commands for a cause, under the reason that goes with it.
    #[must_use]
    pub fn decline_for(self, cause: Cause) -> Self {
        Self { cause: Some(cause.as_str().to_owned()), ..self.decline(cause.reason()) }
    }

    /// Why the request was declined, if the line gives a cause that this release knows.
    pub fn cause(&self) -> Option<Cause> {
        Cause::named(self.cause.as_deref()?)
    }

    /// The reverse of [`Decision::decline`]: these commands stand in the place of the guess.
    #[must_use]
    pub fn accept(mut self, commands: &[Command]) -> Self {
        commands.iter().enumerate().for_each(|(index, command)| self.set_command(index, command));
        self.guess.clear();
        self.missing.clear();
        self.unexplained.clear();
        self.held_back.clear();
        Self { reason: None, cause: None, rule: None, ..self }
    }

    /// The line's `commands` as written. A line that was read may hold anything: see [`Decision::commands`].
    pub fn calls(&self) -> &[Call] {
        &self.commands
    }

    /// The line's commands, validated against the reader's own catalogue.
    pub fn commands(&self, catalogue: &Catalogue) -> Result<Vec<Command>, Invalid> {
        self.commands.iter().map(|call| catalogue.validate(call.clone())).collect()
    }

    /// Puts an edited command in the place of the one at `index`, or after the last if there is none there.
    pub fn set_command(&mut self, index: usize, command: &Command) {
        self.status = Status::Ok;
        self.private |= command.tool().private;
        match self.commands.get_mut(index) {
            Some(call) => *call = command.to_call(),
            None => self.commands.push(command.to_call()),
        }
    }

    /// Adds a later round of the same request. The line stays `ok` if any round decided a command.
    pub fn extend(&mut self, mut round: Self) {
        self.commands.append(&mut round.commands);
        self.results.append(&mut round.results);
        self.exchanges.append(&mut round.exchanges);
        self.repairs.append(&mut round.repairs);
        self.explain.append(&mut round.explain);
        self.held_back.append(&mut round.held_back);
        self.private |= round.private;
        self.reply = round.reply.or(self.reply.take());
        self.error = round.error;
        if self.commands.is_empty() {
            self.status = round.status;
            self.reason = round.reason;
            self.cause = round.cause;
        } else {
            self.status = Status::Ok;
        }
        if let Some(usage) = round.usage {
            *self.usage.get_or_insert_default() += usage;
        }
    }

    /// Records the wall time since `start`.
    pub fn set_time(&mut self, start: std::time::Instant) {
        self.usage.get_or_insert_default().ms = start.elapsed().as_millis() as u64;
    }
}
