//! Requests that leave the model nothing to decide: one tool accounts for the sentence, in one way.

use errand_command::{Call, Request};
use errand_mentions::Sentence;
use errand_review::{Role, Tools, Words};

/// In bytes. A longer request is all but sure to have a word that no tool explains.
const LONGEST: usize = 240;

pub fn call(request: &Request, tools: &Tools) -> Option<Call> {
    if request.input.len() > LONGEST || request.show_prompt {
        return None;
    }
    // "Turn it off" leans on an earlier turn, which only the model reads.
    let words = Words::new(&request.input, &[]);
    let has_context =
        !request.history.is_empty() || request.situation.is_some() || request.system.is_some();
    if has_context && (words.has(Role::Pronoun) || words.has(Role::Plural)) {
        return None;
    }
    let mut call = errand_review::direct(&Sentence::read(&request.input, &request.clock()), tools)?;
    let form = tools.form(&call.method)?;
    // A param that the sentence leaves out may be one that the context gives.
    if has_context && form.slots().iter().any(|slot| call.params.get(&slot.path[0]).is_none()) {
        return None;
    }
    form.fill_nulls(&mut call.params);
    Some(call)
}
