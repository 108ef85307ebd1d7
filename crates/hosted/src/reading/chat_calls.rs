//! Putting streamed calls back together.
//!
//! OpenAI numbers each call and names it once. Other servers leave the index out, give every call the same one, send
//! empty ids, or repeat the id and name on every piece. A wrong guess here must end in an error, never in a command.

use serde_json::Value;

use super::assembler::{MAX_CALLS, arguments_text, word};
use crate::fault::Fault;
use crate::reply::RawCall;

/// The fields of a call that providers want back.
pub const KEPT_IN_CALL: [&str; 3] =
    ["extra_content", "thought_signature", "provider_specific_fields"];

#[derive(Default)]
pub(super) struct Calls(Vec<Open>);

#[derive(Default)]
struct Open {
    call: RawCall,
    index: Option<i64>,
    /// The name came again after the arguments were whole: either an echo, or the start of another call.
    is_named_again: bool,
}

struct Piece<'a> {
    index: Option<i64>,
    id: Option<&'a str>,
    name: Option<&'a str>,
    arguments: String,
}

impl Open {
    fn is_whole(&self) -> bool {
        let arguments = self.call.arguments.trim_end();
        arguments.ends_with('}') && errand_parser::parse(arguments).is_ok()
    }
}

impl Calls {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes one entry of `tool_calls`, and tells whether it added anything. In a whole message, each is a call.
    pub(super) fn push(&mut self, entry: &Value, is_whole: bool) -> Result<bool, Fault> {
        let function = entry.get("function").unwrap_or(entry);
        let piece = Piece {
            index: entry["index"].as_i64(),
            id: word(&entry["id"]),
            name: word(&function["name"]),
            arguments: arguments_text(&function["arguments"]),
        };
        let kept = KEPT_IN_CALL.into_iter().filter(|key| !entry[key].is_null());
        let kept = kept.map(|key| (key.to_owned(), entry[key].clone()));
        let owner = if is_whole { None } else { self.owner(&piece) };
        let is_blank = piece.name.is_none() && piece.arguments.is_empty();
        if is_blank && (owner.is_some() || piece.id.is_none()) {
            owner.inspect(|owner| self.0[*owner].call.tag.kept.extend(kept));
            return Ok(false);
        }
        let place = self.place(owner, piece);
        self.0[place].call.tag.kept.extend(kept);
        if self.0.len() > MAX_CALLS { Err(Fault::TooLarge) } else { Ok(true) }
    }

    /// The call that the piece's id or index points to.
    fn owner(&self, piece: &Piece) -> Option<usize> {
        let has_index = |open: &Open| {
            piece.index.is_none() || open.index.is_none() || open.index == piece.index
        };
        let at_index = self.0.iter().rposition(has_index);
        let Some(id) = piece.id else { return at_index };
        let has_id = |open: &Open| open.call.tag.id == id;
        let exact = self.0.iter().rposition(|open| has_id(open) && has_index(open));
        match piece.name {
            Some(_) => exact,
            None => exact
                .or(self.0.iter().rposition(has_id))
                .or(at_index.filter(|at| !self.0[*at].is_whole())),
        }
    }

    /// Adds the piece to its owner, or starts a call with it, and tells which call has it.
    fn place(&mut self, owner: Option<usize>, piece: Piece) -> usize {
        let mut name = piece.name.unwrap_or_default().to_owned();
        if let Some(owner) = owner {
            let open = &mut self.0[owner];
            let opens_an_object = piece.arguments.trim_start().starts_with('{');
            let is_whole = (opens_an_object || piece.name.is_some()) && open.is_whole();
            let is_same_name = name.is_empty() || name == open.call.name;
            let is_placeholder =
                open.call.arguments == "{}" && (piece.name.is_none() || piece.id.is_some());
            let begins_anew = is_same_name && is_whole && opens_an_object;
            if begins_anew && piece.id.is_some() && piece.arguments == open.call.arguments {
                return owner;
            } else if begins_anew && is_placeholder && !open.is_named_again {
                open.call.arguments = piece.arguments;
                return owner;
            } else if begins_anew && (piece.name.is_some() || open.is_named_again) {
                open.is_named_again = false;
                name.clone_from(&open.call.name);
            } else if is_same_name || open.call.name.is_empty() || is_rest_of_name(open, &piece) {
                if !is_same_name {
                    open.call.name += &name;
                }
                open.is_named_again |= is_whole && piece.name.is_some() && piece.id.is_none();
                open.call.arguments += &piece.arguments;
                return owner;
            }
        }
        let call = RawCall::new(piece.id, name, piece.arguments);
        self.0.push(Open { call, index: piece.index, is_named_again: false });
        self.0.len() - 1
    }

    pub(super) fn finish(mut self) -> Result<Vec<RawCall>, Fault> {
        if self.0.iter().any(|open| open.call.name.is_empty()) {
            return Err(Fault::Incomplete);
        }
        if self.0.iter().all(|open| open.index.is_some()) {
            self.0.sort_by_key(|open| open.index);
        }
        Ok(self.0.into_iter().map(|open| open.call).collect())
    }
}

/// A name may be streamed in pieces too, but only before any arguments and where an index or id ties them together.
fn is_rest_of_name(open: &Open, piece: &Piece) -> bool {
    open.call.arguments.is_empty()
        && !open.call.tag.id.is_empty()
        && (piece.index.is_some() || piece.id.is_some())
}
