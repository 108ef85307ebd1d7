//! What the hosted model is asked for, and the cases in its answers. The prompts are for it, and so
//! are not translated.

use std::sync::Arc;

use errand_command::{Call, Catalogue, Decision, Request, Tool};
use errand_text::excerpt;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// A longer list grows repetitive, and may pass the limit on a reply.
const SENTENCES_AT_ONCE: usize = 20;
/// One sentence that no tool serves is written for this many that one does.
const SERVED_FOR_EACH_UNSERVED: usize = 10;
const MOST_TOOLS_NAMED: usize = 40;

/// Each request for one tool has the next of these, or it would get the same sentences again.
const MANNERS: [&str; 5] = [
    "Mix short orders, polite requests and everyday speech.",
    "Make them casual and spoken, some in lower case with no punctuation.",
    "Make them longer, with a reason or some chatter around the request.",
    "Make them terse, and use other words than the tool's own.",
    "Put the values in unusual places, and write numbers in words.",
];
const SYSTEM: &str =
    "You write training data for a voice assistant. Answer only with JSON objects, one a line.";

pub(super) enum Wanted {
    Sentences(Arc<Tool>),
    /// Sentences that come near the tools, and that none serves.
    Unserved,
    /// The commands for the request's own sentence.
    Label,
}

/// One request to the hosted model.
pub(super) struct Order {
    /// The same on every run that would ask the same, so that none is paid for twice.
    pub key: String,
    pub wanted: Wanted,
    pub request: Request,
}

pub(super) const KEY_LENGTH: usize = 12;

fn key(of: &Value) -> String {
    let digest = Sha256::digest(of.to_string());
    digest[..KEY_LENGTH / 2].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn language_name(tag: &str) -> &str {
    match tag {
        "en" => "English",
        "zh" | "zh-CN" => "Simplified Chinese",
        "zh-TW" | "zh-HK" => "Traditional Chinese",
        other => other,
    }
}

/// The size and the manner of each request that `count` sentences take.
fn batches(count: usize) -> impl Iterator<Item = (usize, (usize, &'static str))> {
    let sizes =
        (0..count).step_by(SENTENCES_AT_ONCE).map(move |done| SENTENCES_AT_ONCE.min(count - done));
    sizes.zip(MANNERS.into_iter().cycle()).enumerate()
}

fn for_writing(wanted: Wanted, batch: usize, prompt: String) -> Order {
    let mut request = Request::new(prompt);
    request.system = Some(SYSTEM.to_owned());
    request.tools = Some(json!([]));
    request.private = matches!(&wanted, Wanted::Sentences(tool) if tool.private);
    Order { key: key(&json!([request.input, batch])), wanted, request }
}

/// `count` sentences for each tool, and a tenth as many as all those for none.
pub(super) fn for_sentences(catalogue: &Catalogue, count: usize, language: &str) -> Vec<Order> {
    let language = language_name(language);
    let mut orders = Vec::new();
    for tool in catalogue.tools() {
        let described = tool.describe();
        orders.extend(batches(count).map(|(batch, (size, manner))| {
            let prompt = format!(
                "Here is a tool:\n{described}\n\n\
                Write {size} different things that a person might say, in the language {language}, to have \
                this tool used once, now. {manner} Vary the wording and the values. Each sentence must state \
                every required param. Give a param only if the sentence states it, and copy text values \
                from the sentence exactly.\n\n\
                Write each as: {{\"input\": \"the sentence\", \"params\": {{\"name\": value}}}}"
            );
            for_writing(Wanted::Sentences(Arc::clone(tool)), batch, prompt)
        }));
    }
    // Of more tools than can be named, some would serve what is written for none.
    let shown = catalogue.filter(|tool| !tool.private);
    let named =
        Some(shown.tools()).filter(|tools| tools.len() <= MOST_TOOLS_NAMED).unwrap_or_default();
    let list: String = named
        .iter()
        .map(|tool| format!("- {}: {}\n", tool.name, excerpt(&tool.description, 200)))
        .collect();
    let unserved = (count * named.len()).div_ceil(SERVED_FOR_EACH_UNSERVED);
    orders.extend(batches(unserved).map(|(batch, (size, manner))| {
        let prompt = format!(
            "An assistant has only these tools:\n{list}\n\
            Write {size} different things that a person might say to it, in the language {language}, that are \
            on nearby subjects but that NONE of these tools can serve. {manner}\n\n\
            Write each as: {{\"input\": \"the sentence\"}}"
        );
        for_writing(Wanted::Unserved, batch, prompt)
    }));
    orders
}

pub(super) fn for_label(mut request: Request) -> Order {
    request.id = None;
    request.tools = None;
    Order { key: key(&json!(request)), wanted: Wanted::Label, request }
}

/// Each object with an `input`, whatever list, fence or prose is around it.
fn objects(mut text: &str) -> Vec<Value> {
    let mut found = Vec::new();
    while let Some(start) = text.find('{') {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let object = values.next().and_then(Result::ok).filter(|one| one["input"].is_string());
        text = &text[start + if object.is_some() { values.byte_offset() } else { 1 }..];
        found.extend(object);
    }
    found
}

impl Order {
    /// The sentences in the answer, each with the calls that the model says it means.
    pub fn read(&self, answer: &Decision) -> Vec<(Request, Vec<Call>)> {
        let tool = match &self.wanted {
            Wanted::Label => return vec![(self.request.clone(), answer.calls().to_vec())],
            Wanted::Sentences(tool) => Some(tool),
            Wanted::Unserved => None,
        };
        let read = |object: Value| {
            let mut request = Request::new(object["input"].as_str().unwrap_or_default().trim());
            request.now.clone_from(&self.request.now);
            let mut params = object["params"].as_object().cloned().unwrap_or_default();
            params.retain(|_, value| !value.is_null());
            (request, Vec::from_iter(tool.map(|tool| Call::new(&tool.name, params.into()))))
        };
        objects(answer.reply.as_deref().unwrap_or_default()).into_iter().map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_are_found_however_the_reply_is_wrapped() {
        let one = r#"{"input": "a {b}", "params": {"input": "c"}}"#;
        for reply in [
            format!("{one}\n{one}"),
            format!("Sure {{:\n```json\n[{one},\n {one}]\n```"),
            format!(r#"{{"cases": [{one}, {one}, {{"input": "cut o"#),
        ] {
            let inputs: Vec<Value> =
                objects(&reply).iter().map(|one| one["input"].clone()).collect();
            assert_eq!(inputs, ["a {b}", "a {b}"], "{reply}");
        }
    }
}
