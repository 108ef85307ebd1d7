//! An OpenAI-compatible server, asked as plainly as a client can: one message, the tools and no retry.

use std::time::{Duration, Instant};

use errand_command::{Call, Catalogue, Decision, Failure};
use reqwest::Url;
use reqwest::blocking::{Client, ClientBuilder};
use serde_json::{Value, json};

use super::ours::Run;
use super::set::Set;
use crate::Result;

pub struct Peer {
    client: Client,
    url: Url,
    model: String,
}

impl Peer {
    pub fn new(base: &str, model: &str) -> Result<Self> {
        let url = Url::parse(&format!("{}/chat/completions", base.trim_end_matches('/')));
        let url = url.map_err(|why| format!("--peer: {why}; one is http://127.0.0.1:11434/v1"))?;
        let client = ClientBuilder::from(errand_http::client(&url));
        let client = client.timeout(Duration::from_secs(300)).build()?;
        let peer = Self { client, url, model: model.to_owned() };
        let hello = peer.post("Say yes.", &Catalogue::default());
        hello.map_err(|why| format!("the peer at {base} does not answer as `{model}`: {why}"))?;
        Ok(peer)
    }

    fn post(&self, input: &str, tools: &Catalogue) -> Result<Value> {
        let function = |tool: &std::sync::Arc<errand_command::Tool>| {
            let about = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters()});
            json!({"type": "function", "function": about})
        };
        let body = json!({
            "model": self.model,
            "temperature": 0,
            "max_tokens": 256,
            "messages": [{"role": "user", "content": input}],
            "tools": tools.tools().iter().map(function).collect::<Value>(),
        });
        Ok(self.client.post(self.url.clone()).json(&body).send()?.error_for_status()?.json()?)
    }

    /// It first reads a catalogue once, untimed.
    pub fn ask(&self, set: &Set) -> Result<Run> {
        let shared = set.tools.clone().map(|file| Catalogue::load(&[file])).transpose()?;
        if let Some(tools) = &shared {
            self.post("Hello.", tools)?;
        }
        let mut run = Run::default();
        for (done, (_, case)) in set.cases.iter().enumerate() {
            eprint!("Asking the peer: {done} of {}\r", set.cases.len());
            let own = case.request.tools.as_ref().map(|tools| Catalogue::from_value(tools, "case"));
            let tools = own.transpose()?.or(shared.clone()).unwrap_or_default();
            let start = Instant::now();
            let reply = self.post(&case.request.input, &tools);
            run.milliseconds.push(start.elapsed().as_secs_f64() * 1e3);
            let failed = || Decision::error(Failure::new("bad_response", ""));
            run.decisions.push(reply.ok().and_then(decision).unwrap_or_else(failed));
        }
        Ok(run)
    }
}

/// The calls of a chat completion. One that cannot be read is `None`.
pub fn calls_in(reply: &Value) -> impl Iterator<Item = Option<Call>> {
    let calls = reply["choices"][0]["message"]["tool_calls"].as_array().into_iter().flatten();
    calls.map(|call| {
        let params = serde_json::from_str(call["function"]["arguments"].as_str()?).ok()?;
        Some(Call::new(call["function"]["name"].as_str()?, params))
    })
}

fn decision(reply: Value) -> Option<Decision> {
    let calls: Vec<Call> = calls_in(&reply).collect::<Option<_>>()?;
    serde_json::from_value(json!({"status": "ok", "commands": calls})).ok()
}
