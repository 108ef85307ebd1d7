//! Replies of the Chat Completions API and its many imitations.

use errand_config::remote::Api;
use serde_json::{Map, Value, json};

use super::assembler::{Assembler, Draft, Stage, grow, items, word};
use super::chat_calls::Calls;
use crate::fault::Fault;
use crate::reply::{Reply, Tokens};

/// The fields of a message that providers want back.
pub const KEPT_IN_MESSAGE: [&str; 4] =
    ["reasoning_content", "reasoning", "reasoning_details", "extra_content"];

#[derive(Default)]
pub(super) struct ChatReply {
    calls: Calls,
    /// The index of the first choice seen. Any other is another answer to the same question.
    choice: Option<u64>,
}

impl Assembler for ChatReply {
    fn push(&mut self, draft: &mut Draft, value: &Value) -> Result<(), Fault> {
        let reply = &mut draft.reply;
        if reply.model.is_none() {
            reply.model = word(&value["model"]).map(str::to_owned);
        }
        reply.tokens = tokens(&value["usage"]).or(reply.tokens);
        for choice in items(&value["choices"]) {
            let index = choice["index"].as_u64().unwrap_or(0);
            if *self.choice.get_or_insert(index) == index {
                return self.choice(draft, choice);
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, mut reply: Reply) -> Result<Reply, Fault> {
        join_reasoning_details(&mut reply.kept);
        Ok(Reply { api: Api::ChatCompletions.as_str(), calls: self.calls.finish()?, ..reply })
    }
}

impl ChatReply {
    fn choice(&mut self, Draft { reply, stage }: &mut Draft, choice: &Value) -> Result<(), Fault> {
        reply.tokens = tokens(&choice["usage"]).or(reply.tokens);
        let (delta, message) = (&choice["delta"], &choice["message"]);
        // Some streams end by repeating the whole message.
        let is_whole = message.is_object() && reply.text.is_empty() && self.calls.is_empty();
        let is_whole =
            is_whole && word(&delta["content"]).is_none() && delta["tool_calls"].get(0).is_none();
        let part = if is_whole { message } else { delta };

        reply.text.extend(part["content"].as_str());
        reply.text.extend(items(&part["content"]).iter().filter_map(|part| part["text"].as_str()));
        reply.text.extend(part["refusal"].as_str());
        for key in KEPT_IN_MESSAGE {
            grow(&mut reply.kept, key, &part[key]);
        }
        let legacy = part.get("function_call").map(|function| json!({"function": function}));
        let pieces = match &part["tool_calls"] {
            Value::Array(pieces) if !pieces.is_empty() => pieces.as_slice(),
            one @ Value::Object(_) => std::slice::from_ref(one),
            _ => legacy.as_slice(),
        };
        for piece in pieces {
            if self.calls.push(piece, is_whole)? {
                // Some servers give a reason after every call, so only the one after the last counts.
                *stage = Stage::Writing;
            }
        }
        if let Some(finish) = word(&choice["finish_reason"]).filter(|finish| *finish != "null") {
            // A later `stop` does not make up for an earlier `length`.
            if reply
                .finish
                .as_deref()
                .is_none_or(|earlier| matches!(earlier, "stop" | "tool_calls"))
            {
                reply.finish = Some(finish.to_owned());
            }
            *stage = Stage::Finished;
        }
        Ok(())
    }
}

fn tokens(usage: &Value) -> Option<Tokens> {
    let input = usage["prompt_tokens"].as_u64()?;
    let details = &usage["prompt_tokens_details"];
    let cached =
        [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    // Gemini counts thinking, which it bills as output, only in the total.
    let rest = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(input);
    Some(Tokens {
        input,
        cached: cached.into_iter().find_map(Value::as_u64).unwrap_or(0),
        written: details["cache_write_tokens"].as_u64().unwrap_or(0),
        output: usage["completion_tokens"].as_u64().unwrap_or(0).max(rest),
    })
}

/// OpenRouter streams a block of reasoning in fragments, and the signature in the last one holds only for the whole.
pub fn join_reasoning_details(kept: &mut Map<String, Value>) {
    let Some(Value::Array(blocks)) = kept.get_mut("reasoning_details") else { return };
    for fragment in std::mem::take(blocks) {
        let open = blocks.iter_mut().rfind(|block| block["index"] == fragment["index"]);
        let open = open.filter(|block| continues(block, &fragment)).and_then(Value::as_object_mut);
        let Some(block) = open else {
            blocks.push(fragment);
            continue;
        };
        for (key, piece) in fragment.as_object().into_iter().flatten() {
            if matches!(key.as_str(), "text" | "summary" | "signature")
                || block.get(key).is_none_or(Value::is_null)
            {
                grow(block, key, piece);
            }
        }
    }
}

/// Encrypted blocks come whole, and text after a signature starts another block.
fn continues(block: &Value, fragment: &Value) -> bool {
    let is_text = matches!(block["type"].as_str(), Some("reasoning.text" | "reasoning.summary"));
    let has_other_id = word(&block["id"]).zip(word(&fragment["id"])).is_some_and(|(a, b)| a != b);
    is_text
        && block["type"] == fragment["type"]
        && !has_other_id
        && word(&block["signature"]).is_none()
}
