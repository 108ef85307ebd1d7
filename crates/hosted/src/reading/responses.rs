//! Replies of OpenAI's Responses API.
//!
//! A stream repeats each item whole when it is done, so its pieces serve only to show text early.

use std::collections::BTreeMap;

use errand_config::remote::Api;
use serde_json::{Value, json};

use super::assembler::{Assembler, Draft, MAX_CALLS, Stage, arguments_text, items, word};
use crate::fault::Fault;
use crate::reply::{RawCall, Reply, Tokens};

/// Where a reply with reasoning keeps its items, in order. Each call is only a mark there, filled in when it is sent.
pub const KEPT_ITEMS: &str = "output";

#[derive(Default)]
pub(super) struct ResponsesReply {
    /// By their place in the output. One that has begun and not ended is `None`.
    items: BTreeMap<u64, Option<Value>>,
}

impl Assembler for ResponsesReply {
    fn push(&mut self, draft: &mut Draft, event: &Value) -> Result<(), Fault> {
        let (index, response) = (event["output_index"].as_u64().unwrap_or(0), &event["response"]);
        match event["type"].as_str().unwrap_or_default() {
            "response.output_item.added" => drop(self.items.insert(index, None)),
            "response.output_item.done" => {
                drop(self.items.insert(index, Some(event["item"].clone())))
            }
            "response.output_text.delta" | "response.refusal.delta" => {
                draft.reply.text.extend(event["delta"].as_str())
            }
            "response.completed" => self.end(draft, response, "completed"),
            "response.incomplete" | "response.failed" => self.end(draft, response, "incomplete"),
            _ if event["object"] == "response" => self.end(draft, event, "completed"),
            _ => {}
        }
        if self.items.len() > MAX_CALLS { Err(Fault::TooLarge) } else { Ok(()) }
    }

    fn finish(self: Box<Self>, mut reply: Reply) -> Result<Reply, Fault> {
        reply.api = Api::Responses.as_str();
        match reply.finish.as_deref() {
            None => return Err(Fault::Incomplete),
            Some("completed") => {}
            // `Reply::stopped_early` has the words for why it stopped.
            Some(_) => return Ok(reply),
        }
        let mut kept = Vec::new();
        for item in self.items.into_values() {
            let is_whole =
                |item: &Value| word(&item["status"]).is_none_or(|status| status == "completed");
            let item = item.filter(is_whole).ok_or(Fault::Incomplete)?;
            if item["type"] == "function_call" {
                let name = word(&item["name"]).ok_or(Fault::Incomplete)?;
                let arguments = arguments_text(&item["arguments"]);
                reply.calls.push(RawCall::new(word(&item["call_id"]), name, arguments));
                kept.push(json!({"type": "function_call", "id": item["id"]}));
            } else {
                kept.push(item);
            }
        }
        if kept.iter().any(|item| item["type"] == "reasoning" || item["phase"].is_string()) {
            reply.kept.insert(KEPT_ITEMS.into(), kept.into());
        }
        Ok(reply)
    }
}

impl ResponsesReply {
    /// `implied` is the status of a response that names none.
    fn end(&mut self, Draft { reply, stage }: &mut Draft, response: &Value, implied: &str) {
        *stage = Stage::Closed;
        reply.model = word(&response["model"]).map(str::to_owned);
        reply.tokens = tokens(&response["usage"]);
        let status = word(&response["status"]).unwrap_or(implied);
        reply.finish = Some(match word(&response["incomplete_details"]["reason"]) {
            None if status == "completed" && implied == "completed" => status.to_owned(),
            reason => format!("incomplete: {}", reason.unwrap_or(status)),
        });
        // The two lists are never mixed: their places may differ, and a call must not count twice.
        let output = items(&response["output"]);
        if output.len() > self.items.values().flatten().count() && output.len() >= self.items.len()
        {
            self.items = (0..).zip(output.iter().cloned().map(Some)).collect();
        }
        let messages = self.items.values().flatten().filter(|item| item["type"] == "message");
        let parts = messages.flat_map(|message| items(&message["content"]));
        let text: String =
            parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect();
        if text.starts_with(&reply.text) {
            reply.text = text;
        }
    }
}

fn tokens(usage: &Value) -> Option<Tokens> {
    let details = &usage["input_tokens_details"];
    Some(Tokens {
        input: usage["input_tokens"].as_u64()?,
        cached: details["cached_tokens"].as_u64().unwrap_or(0),
        written: details["cache_write_tokens"].as_u64().unwrap_or(0),
        output: usage["output_tokens"].as_u64().unwrap_or(0),
    })
}
