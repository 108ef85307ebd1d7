//! Building the small model's prompt as tokens.

use errand_command::{Call, Decision, OutcomeStatus};
use errand_engine::Tokenizer;
use errand_text::excerpt;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use crate::frame::{Frame, Layout};
use crate::json::spaced;

/// A small model gains nothing from more of an earlier turn than this, in characters.
const LONGEST_EARLIER_TEXT: usize = 400;

/// Tokens in the making. Only the frame's own text can become added tokens; everything else stays text.
///
/// A prompt is made in parts that are joined later. Where tools share the first user turn, no part knows whether it
/// comes first, so each ends by opening the user's turn for the next.
#[derive(Clone)]
pub struct Prompt<'a> {
    pub tokenizer: &'a Tokenizer,
    frame: &'a Frame,
    tokens: Vec<u32>,
    /// Text since the last added token. It is encoded as a whole, as it was in training.
    pending: String,
}

impl<'a> Prompt<'a> {
    pub fn new(tokenizer: &'a Tokenizer, frame: &'a Frame) -> Self {
        Self { tokenizer, frame, tokens: Vec::new(), pending: String::new() }
    }

    pub fn fixed(mut self, mut text: &str) -> Self {
        while let Some((at, spelling, id)) = self.tokenizer.find_added(text) {
            self.pending.push_str(&text[..at]);
            self.tokens.extend(self.tokenizer.encode(&std::mem::take(&mut self.pending)));
            self.tokens.push(id);
            text = &text[at + spelling.len()..];
        }
        self.text(text)
    }

    fn text(mut self, text: &str) -> Self {
        self.pending.push_str(text);
        self
    }

    pub fn role(self, role: &str) -> Self {
        let (before, after) = self.frame.role;
        self.fixed(before).text(role).fixed(after)
    }

    fn end(self) -> Self {
        let (token, after) = self.frame.end;
        self.fixed(token).text(after)
    }

    fn opens_user_early(&self) -> bool {
        matches!(self.frame.layout, Layout::FirstUser { .. })
    }

    /// Ends a part that a user's turn will follow.
    fn before_user(self) -> Self {
        if self.opens_user_early() { self.role("user") } else { self }
    }

    /// All that comes before the first tool.
    pub fn head(self, system: Option<&str>) -> Self {
        let frame = self.frame;
        let opened = self.fixed(frame.begin).role("system");
        let before_tools = match (&frame.layout, system.or(frame.default_system.1)) {
            (Layout::System, None) => opened,
            (Layout::System, Some(system)) => opened.text(system).text("\n\n"),
            (Layout::FirstUser { system_lines: (with_tools, always) }, system) => {
                let opened = opened.text(with_tools).text(always);
                opened.text(system.unwrap_or_default()).end().before_user()
            }
        };
        let separator = before_tools.tool_separator();
        before_tools.fixed(frame.tools.0).text(separator)
    }

    /// One tool, which is `name`, `description` and `parameters`.
    pub fn tool(self, tool: &Value) -> Self {
        let separator = self.tool_separator();
        let spell = if self.opens_user_early() { indented } else { spaced };
        self.text(&spell(&json!({"type": "function", "function": tool}))).text(separator)
    }

    /// All that follows the last tool, to the end of the system's part.
    pub fn tail(self) -> Self {
        let text = &self.frame.tools.1[self.tool_separator().len()..];
        let listed = self.fixed(text);
        if listed.opens_user_early() { listed } else { listed.end() }
    }

    pub fn system_without_tools(self, system: Option<&str>) -> Self {
        let frame = self.frame;
        let begun = self.fixed(frame.begin);
        match (&frame.layout, system.or(frame.default_system.0)) {
            (Layout::System, None) => begun,
            (Layout::System, Some(system)) => begun.role("system").text(system).end(),
            (Layout::FirstUser { system_lines: (_, always) }, system) => {
                let opened = begun.role("system").text(always);
                opened.text(system.unwrap_or_default()).end().before_user()
            }
        }
    }

    /// It stands before each tool and after the last, and within none.
    fn tool_separator(&self) -> &'static str {
        if self.opens_user_early() { "\n\n" } else { "\n" }
    }

    /// What the system has to say in the middle of a conversation, just before the user's text.
    pub fn aside(self, text: &str) -> Self {
        if self.opens_user_early() {
            self.text(text).text("\n\n")
        } else {
            self.role("system").text(text).end()
        }
    }

    pub fn user(self, text: &str) -> Self {
        let opened = if self.opens_user_early() { self } else { self.role("user") };
        opened.text(text).end()
    }

    /// An assistant's turn of calls, which the user speaks after.
    pub fn calls(self, calls: &[Call]) -> Self {
        self.turn_of_calls(calls).before_user()
    }

    fn turn_of_calls(self, calls: &[Call]) -> Self {
        let frame = self.frame;
        let add = |prompt: Self, (index, call): (usize, &Call)| {
            let call = spaced(&json!({"method": call.method, "params": call.params}));
            let before = if index == 0 { frame.open } else { frame.between };
            prompt.fixed(before).text(&call).fixed(frame.close)
        };
        calls.iter().enumerate().fold(self.role("assistant"), add).fixed(frame.last).end()
    }

    /// An earlier request, with what was decided and what came of it.
    pub fn turn(mut self, turn: &Decision) -> Self {
        let frame = self.frame;
        let short = |text: &str| excerpt(text, LONGEST_EARLIER_TEXT);
        self = self.user(&short(&turn.input));
        if !turn.calls().is_empty() {
            self = self.turn_of_calls(turn.calls());
        }
        if !turn.results.is_empty() {
            let (role, before, after) = frame.results;
            self = self.role(role);
            for (index, outcome) in turn.results.iter().enumerate() {
                let output =
                    outcome.output.as_str().map_or_else(|| spaced(&outcome.output), str::to_owned);
                let is_plain = outcome.status == OutcomeStatus::Done && !output.is_empty();
                let output = if is_plain { output } else { format!("{} {output}", outcome.status) };
                let output = short(output.trim());
                let is_quoted =
                    self.opens_user_early() && (!is_plain || outcome.output.is_string());
                let output = if is_quoted { json!(output).to_string() } else { output };
                let between = if index == 0 { "" } else { frame.between_results };
                self = self.fixed(between).fixed(before).text(&output).fixed(after);
            }
            self = self.end();
        }
        if let Some(reply) = &turn.reply {
            self = self.role("assistant").text(&short(reply)).end();
        }
        self.before_user()
    }

    /// Opens the turn that the model is to write.
    pub fn assistant(self) -> Self {
        let preamble = self.frame.preamble;
        self.role("assistant").fixed(preamble)
    }

    pub fn finish(mut self) -> Vec<u32> {
        self.tokens.extend(self.tokenizer.encode(&self.pending));
        self.tokens
    }
}

/// As Python's `json.dumps` writes it with `indent=4`.
fn indented(value: &Value) -> String {
    let mut serializer =
        Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(b"    "));
    // Writing a JSON value to memory cannot fail.
    value.serialize(&mut serializer).ok();
    String::from_utf8_lossy(&serializer.into_inner()).into_owned()
}
