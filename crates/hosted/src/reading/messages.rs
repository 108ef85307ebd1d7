//! Replies of Anthropic's Messages API.

use std::collections::BTreeMap;

use errand_config::remote::Api;
use serde_json::{Map, Value, json};

use super::assembler::{Assembler, Draft, MAX_CALLS, Stage, arguments_text, grow, items, word};
use crate::fault::Fault;
use crate::reply::{RawCall, Reply, Tokens};

/// Where a reply with thinking keeps its blocks, in order. Each call is only a mark there, filled in when it is sent.
pub const KEPT_BLOCKS: &str = "content";

#[derive(Default)]
pub(super) struct MessagesReply {
    blocks: BTreeMap<u64, Block>,
    usage: Map<String, Value>,
}

struct Block {
    fields: Map<String, Value>,
    streamed_input: String,
    is_closed: bool,
}

impl Assembler for MessagesReply {
    fn push(&mut self, draft: &mut Draft, event: &Value) -> Result<(), Fault> {
        let (index, delta) = (event["index"].as_u64().unwrap_or(0), &event["delta"]);
        let block = self.blocks.get_mut(&index).ok_or(Fault::Incomplete);
        match event["type"].as_str().unwrap_or_default() {
            "message" => self.message(draft, event)?,
            "message_start" => self.message(draft, &event["message"])?,
            "content_block_start" => self.start(draft, index, &event["content_block"], false)?,
            "content_block_delta" => {
                let block = block?;
                draft.reply.text.extend(delta["text"].as_str());
                block.streamed_input.extend(delta["partial_json"].as_str());
                for key in ["text", "thinking", "signature"] {
                    grow(&mut block.fields, key, &delta[key]);
                }
            }
            "content_block_stop" => block?.is_closed = true,
            "message_delta" => self.end(draft, delta, &event["usage"]),
            "message_stop" => draft.stage = Stage::Closed,
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, mut reply: Reply) -> Result<Reply, Fault> {
        let Self { blocks, usage } = *self;
        let (mut kept, mut has_opaque) = (Vec::new(), false);
        for Block { fields, streamed_input, is_closed } in blocks.into_values() {
            let block = Value::Object(fields);
            match block["type"].as_str().unwrap_or_default() {
                // `Reply::stopped_early` has better words for a reply that ran out of tokens.
                "tool_use" if !is_closed && reply.finish.as_deref() != Some("max_tokens") => {
                    return Err(Fault::Incomplete);
                }
                "tool_use" => {
                    let streamed = Some(streamed_input).filter(|input| !input.is_empty());
                    let arguments = streamed.unwrap_or_else(|| arguments_text(&block["input"]));
                    let name = word(&block["name"]).ok_or(Fault::Incomplete)?;
                    reply.calls.push(RawCall::new(word(&block["id"]), name, arguments));
                    kept.push(json!({"type": "tool_use"}));
                }
                // The API refuses blank text, even its own.
                "text" if block["text"].as_str().is_none_or(|text| text.trim().is_empty()) => {}
                kind => {
                    has_opaque |= kind != "text";
                    kept.push(block);
                }
            }
        }
        if has_opaque {
            reply.kept.insert(KEPT_BLOCKS.into(), kept.into());
        }
        let count = |key: &str| usage.get(key).and_then(Value::as_u64).unwrap_or(0);
        let cached = count("cache_read_input_tokens");
        let written = count("cache_creation_input_tokens");
        let input = count("input_tokens").saturating_add(written).saturating_add(cached);
        let output = count("output_tokens");
        let tokens = (!usage.is_empty()).then_some(Tokens { input, cached, written, output });
        Ok(Reply { api: Api::Messages.as_str(), tokens, ..reply })
    }
}

impl MessagesReply {
    fn message(&mut self, draft: &mut Draft, message: &Value) -> Result<(), Fault> {
        draft.reply.model = word(&message["model"]).map(str::to_owned);
        self.end(draft, message, &message["usage"]);
        let mut blocks = (0..).zip(items(&message["content"]));
        blocks.try_for_each(|(index, block)| self.start(draft, index, block, true))
    }

    fn start(
        &mut self,
        draft: &mut Draft,
        at: u64,
        block: &Value,
        is_closed: bool,
    ) -> Result<(), Fault> {
        draft.reply.text.extend(block["text"].as_str());
        let fields = block.as_object().cloned().unwrap_or_default();
        match self.blocks.insert(at, Block { fields, streamed_input: String::new(), is_closed }) {
            Some(_) => Err(Fault::Unreadable(block.to_string())),
            None if self.blocks.len() > MAX_CALLS => Err(Fault::TooLarge),
            None => Ok(()),
        }
    }

    /// Counts are totals so far, so later ones replace earlier ones.
    fn end(&mut self, draft: &mut Draft, fields: &Value, usage: &Value) {
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_u64());
        self.usage.extend(counts.map(|(key, count)| (key.clone(), count.clone())));
        if let Some(reason) = word(&fields["stop_reason"]) {
            (draft.reply.finish, draft.stage) = (Some(reason.to_owned()), Stage::Finished);
        }
    }
}
