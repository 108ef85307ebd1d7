//! Reading a response by what it is, JSON or a stream, whatever was asked for and whatever its headers say.

mod assembler;
mod chat;
mod chat_calls;
mod events;
mod messages;
mod responses;

use serde_json::Value;

use self::assembler::{Assembler, Draft, Stage};
pub use self::assembler::{arguments_text, items};
use self::chat::ChatReply;
pub use self::chat::{KEPT_IN_MESSAGE, join_reasoning_details};
pub use self::chat_calls::KEPT_IN_CALL;
use self::events::{Event, Events, read_json};
pub use self::messages::KEPT_BLOCKS;
use self::messages::MessagesReply;
pub use self::responses::KEPT_ITEMS;
use self::responses::ResponsesReply;
use crate::fault::Fault;
use crate::refusal::Refusal;
use crate::reply::Reply;

/// Hears each piece of a reply's text as it arrives.
pub type Listener<'a> = &'a (dyn Fn(&str) + Sync);

const MAX_RESPONSE_BYTES: usize = 16 << 20;

/// Takes a body in pieces of any size.
#[derive(Default)]
pub struct Reader<'a> {
    body: Vec<u8>,
    /// Known from the first byte that is not blank.
    is_json: Option<bool>,
    /// Where the stream's unfinished line starts.
    line_start: usize,
    events: Events,
    assembler: Option<Box<dyn Assembler>>,
    draft: Draft,
    listener: Option<Listener<'a>>,
    /// How much of the text the listener has had, or been spared.
    told: usize,
    /// How long the text was when it was last seen to be inside a think block.
    thought: usize,
}

impl<'a> Reader<'a> {
    pub fn new(listener: Option<Listener<'a>>) -> Self {
        Self { listener, ..Self::default() }
    }

    pub fn read_whole(body: &[u8]) -> Result<Reply, Fault> {
        let mut reader = Self::default();
        reader.push(body)?;
        reader.finish()
    }

    pub fn body(&self) -> &[u8] {
        &self.body
    }

    pub fn has_spoken(&self) -> bool {
        self.told > 0
    }

    /// Whether the stream has said that nothing more will come.
    pub fn is_done(&self) -> bool {
        self.draft.stage == Stage::Closed
    }

    /// Whether the reply is whole even if the connection ends badly here.
    pub fn may_end(&self) -> bool {
        self.draft.stage >= Stage::Finished
            && self.events.pending.is_empty()
            && self.line_start == self.body.len()
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        let start = self.body.len();
        if start + bytes.len() > MAX_RESPONSE_BYTES {
            return Err(Fault::TooLarge);
        }
        self.body.extend_from_slice(bytes);
        if self.is_json.is_none() {
            // The three bytes above ASCII are those of a byte order mark.
            let first = bytes.iter().find(|byte| !b" \t\r\n\xef\xbb\xbf".contains(byte));
            self.is_json = first.map(|first| matches!(first, b'{' | b'['));
        }
        for at in start..self.body.len() {
            if self.is_json != Some(false) || self.is_done() {
                break;
            }
            match self.body[at] {
                b'\n' if at == self.line_start && at > 0 && self.body[at - 1] == b'\r' => {
                    self.line_start += 1
                }
                b'\n' | b'\r' => self.line(at)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn line(&mut self, end: usize) -> Result<(), Fault> {
        let event = self.events.line(text(&self.body[self.line_start..end])?)?;
        self.line_start = (end + 1).min(self.body.len());
        match event {
            Some(Event::Data(value)) => self.value(&value)?,
            Some(Event::Done) => self.draft.stage = Stage::Closed,
            None => {}
        }
        Ok(())
    }

    fn value(&mut self, value: &Value) -> Result<(), Fault> {
        let places = [value, &value[0], &value["choices"][0], &value["response"]];
        if let Some(error) = places.into_iter().find(|place| is_error(place)) {
            return Err(Fault::Refused(Refusal::of_value(error)));
        }
        if self.assembler.is_none() {
            self.assembler = assembler_for(value);
        }
        if let Some(assembler) = &mut self.assembler {
            assembler.push(&mut self.draft, value)?;
        }
        self.tell(false);
        Ok(())
    }

    /// Gives the listener the new text, less any think block at its start.
    fn tell(&mut self, is_last: bool) {
        let Some(listener) = self.listener else { return };
        let text = self.draft.reply.text.as_str();
        let mut from = self.told;
        if from == 0 {
            let may_have_closed = self.thought == 0 || text[self.thought..].contains('>');
            let Some(Ok(answer)) = may_have_closed.then(|| errand_parser::strip_thinking(text))
            else {
                self.thought = text.len();
                return;
            };
            let may_open_a_block =
                ["<think>", "<thinking>"].iter().any(|tag| tag.starts_with(answer));
            if answer.is_empty() || (may_open_a_block && !is_last) {
                return;
            }
            from =
                if answer.len() == text.trim_start().len() { 0 } else { text.len() - answer.len() };
        }
        if from < text.len() {
            listener(&text[from..]);
            self.told = text.len();
        }
    }

    /// The reply, once the body has ended.
    pub fn finish(&mut self) -> Result<Reply, Fault> {
        if self.is_json == Some(true) {
            self.value(&read_json(text(&self.body)?.trim_start().trim_start_matches('\u{feff}'))?)?;
        } else {
            // The last line may lack its end, and the last event its blank line.
            for _ in 0..2 {
                if !self.is_done() {
                    self.line(self.body.len())?;
                }
            }
            if self.events.has_data && self.draft.stage == Stage::Writing {
                return Err(Fault::Incomplete);
            }
        }
        self.tell(true);
        match self.assembler.take() {
            Some(assembler) => assembler.finish(std::mem::take(&mut self.draft.reply)),
            None if self.is_done() || self.is_json.is_none() => Ok(Reply::default()),
            None => Err(Fault::Unreadable(String::from_utf8_lossy(&self.body).into_owned())),
        }
    }
}

/// Something to put the reply together, if this body or event shows which protocol it is in.
fn assembler_for(first: &Value) -> Option<Box<dyn Assembler>> {
    match first["type"].as_str().unwrap_or_default() {
        "message" | "message_start" => Some(Box::<MessagesReply>::default()),
        kind if kind.starts_with("response.") || first["object"] == "response" => {
            Some(Box::<ResponsesReply>::default())
        }
        _ => first.get("choices").map(|_| Box::<ChatReply>::default() as _),
    }
}

fn text(bytes: &[u8]) -> Result<&str, Fault> {
    std::str::from_utf8(bytes).map_err(|error| match error.error_len() {
        None => Fault::Incomplete,
        Some(_) => Fault::Unreadable(String::from_utf8_lossy(bytes).into_owned()),
    })
}

fn is_error(value: &Value) -> bool {
    let has_error = match &value["error"] {
        Value::String(text) => !text.is_empty(),
        Value::Object(fields) => {
            fields.values().any(|field| !field.is_null() && field != "" && field != 0)
        }
        other => other == true,
    };
    has_error || value["object"] == "error" || value["type"] == "error"
}
