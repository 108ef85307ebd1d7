//! Server-sent events, as loosely as real servers write them.

use errand_parser::Error;
use serde_json::{Value, json};

use crate::fault::Fault;

pub(super) enum Event {
    Data(Value),
    /// `[DONE]`.
    Done,
}

/// Turns lines into events. JSON that is whole needs no blank line after it, since some servers write none.
#[derive(Default)]
pub(super) struct Events {
    /// The start of JSON that is spread over several `data` lines.
    pub pending: String,
    is_error: bool,
    /// Whether any line so far was one of a stream.
    pub has_data: bool,
}

/// Reads a whole body or one event.
pub(super) fn read_json(text: &str) -> Result<Value, Fault> {
    errand_parser::parse(text).map(|found| found.value).map_err(|error| match error {
        Error::CutOff => Fault::Incomplete,
        Error::TooDeep => Fault::TooDeep,
        _ => Fault::Unreadable(text.to_owned()),
    })
}

impl Events {
    /// Takes a line without its end.
    pub(super) fn line(&mut self, line: &str) -> Result<Option<Event>, Fault> {
        let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
        match line.split_once(':') {
            _ if line.is_empty() => {
                let event = self.flush();
                self.is_error = false;
                event
            }
            // An error that comes once the headers are out is often written bare.
            _ if line.starts_with('{') && self.has_data => self.data(line),
            Some(("data", data)) => self.data(data),
            Some(("error", data)) => {
                self.is_error = true;
                self.data(data)
            }
            Some(("event", name)) => {
                self.is_error = name.trim() == "error";
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    fn data(&mut self, data: &str) -> Result<Option<Event>, Fault> {
        self.has_data = true;
        if !self.pending.is_empty() {
            self.pending.extend(["\n", data]);
            return Ok(None);
        }
        match data.trim() {
            "[DONE]" => Ok(Some(Event::Done)),
            json if json.starts_with(['{', '[']) => match read_json(json) {
                Err(Fault::Incomplete) => {
                    self.pending = json.to_owned();
                    Ok(None)
                }
                value => Ok(Some(self.event(value?))),
            },
            text if self.is_error && !text.is_empty() => Ok(Some(self.event(text.into()))),
            // A keep-alive. Anything with more structure may be the tail of an event that was lost.
            text if text.starts_with(':') || !text.contains(['{', '}', '"']) => Ok(None),
            text => Err(Fault::Unreadable(text.to_owned())),
        }
    }

    fn flush(&mut self) -> Result<Option<Event>, Fault> {
        let pending = std::mem::take(&mut self.pending);
        if pending.is_empty() { Ok(None) } else { Ok(Some(self.event(read_json(&pending)?))) }
    }

    fn event(&self, value: Value) -> Event {
        let is_bare_error = self.is_error && value.get("error").is_none();
        Event::Data(if is_bare_error { json!({"error": value}) } else { value })
    }
}
