//! A client's conversation, in no protocol, and what the router gets of it.

use errand_command::{Call, Decision, Request};
use serde_json::{Value, json};

use super::plain;

const LATEST_TURNS: usize = 4;

/// A request that holds nothing but text and function calls, and asks for nothing more.
pub(super) struct Conversation {
    pub entries: Vec<Entry>,
    /// The functions that `tool_choice` leaves, as the client wrote them.
    pub tools: Vec<Value>,
    pub allows_several_calls: bool,
}

pub(super) enum Entry {
    System(String),
    User(String),
    Assistant(String),
    Call { id: Value, call: Call },
    Result { id: Value, output: String },
}

/// One message of the user's, and all that followed it.
#[derive(Default)]
struct ClientTurn<'a> {
    input: &'a str,
    calls: Vec<(&'a Value, &'a Call)>,
    results: Vec<(&'a Value, &'a str)>,
    /// The assistant's last words, unless a call came after them.
    reply: &'a str,
}

impl Conversation {
    /// The request for the router, unless only the hosted model can be trusted to read it.
    pub fn request(&self) -> Option<Request> {
        let (opening, mut turns) = self.turns();
        let last = turns.pop().filter(ClientTurn::is_unanswered)?;
        let may_instruct = |turn: &ClientTurn| {
            turn.is_unanswered() || plain::may_instruct(turn.input, !turn.calls.is_empty())
        };
        let is_plain = plain::is_plain(last.input)
            && !plain::awaits_answer(turns.last().unwrap_or(&opening).reply)
            // A result before the user's first message is context from the app, and no turn shows it.
            && opening.results.is_empty()
            && !turns.iter().any(may_instruct);
        if !is_plain || self.tools.is_empty() {
            return None;
        }
        let mut request = Request::new(last.input);
        let latest = &turns[turns.len().saturating_sub(LATEST_TURNS)..];
        request.history = latest.iter().map(ClientTurn::line).collect::<Option<_>>()?;
        request.system = self.system_prompt();
        request.tools = Some(self.tools.clone().into());
        request.lasting_tools = true;
        request.commands_only = true;
        Some(request)
    }

    fn system_prompt(&self) -> Option<String> {
        let parts = self.entries.iter().filter_map(|entry| match entry {
            Entry::System(text) if !text.trim().is_empty() => Some(text.as_str()),
            _ => None,
        });
        Some(parts.collect::<Vec<_>>().join("\n\n")).filter(|prompt| !prompt.is_empty())
    }

    /// What the assistant said before the user had spoken, and the turns.
    fn turns(&self) -> (ClientTurn<'_>, Vec<ClientTurn<'_>>) {
        let (mut opening, mut turns) = (ClientTurn::default(), Vec::new());
        for entry in &self.entries {
            let turn = turns.last_mut().unwrap_or(&mut opening);
            match entry {
                Entry::System(_) => {}
                Entry::User(input) => turns.push(ClientTurn { input, ..ClientTurn::default() }),
                Entry::Assistant(text) => turn.reply = text,
                Entry::Call { id, call } => {
                    turn.calls.push((id, call));
                    turn.reply = "";
                }
                Entry::Result { id, output } => turn.results.push((id, output)),
            }
        }
        (opening, turns)
    }
}

impl ClientTurn<'_> {
    fn is_unanswered(&self) -> bool {
        self.calls.is_empty() && self.results.is_empty() && self.reply.is_empty()
    }

    /// The turn as a decision line, if each of its calls has a result.
    fn line(&self) -> Option<Decision> {
        let result = |(id, call): &(&Value, &Call)| {
            let (_, output) = self.results.iter().find(|(of, _)| of == id)?;
            Some(json!({"method": call.method, "status": "done", "output": output}))
        };
        let line = json!({
            "input": self.input,
            "status": if self.calls.is_empty() { "reply" } else { "ok" },
            "commands": self.calls.iter().map(|(_, call)| call).collect::<Vec<_>>(),
            "results": self.calls.iter().map(result).collect::<Option<Vec<_>>>()?,
            "reply": Some(self.reply).filter(|reply| !reply.is_empty()),
        });
        serde_json::from_value(line).ok()
    }
}
