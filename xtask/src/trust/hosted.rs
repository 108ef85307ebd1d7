//! A stand-in for a hosted model, on loopback, which answers each sentence with its label.

use std::collections::HashMap;
use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use errand_command::Call;
use serde_json::{Value, json};

use crate::measure::read_http_body;

pub struct StandIn {
    pub url: String,
    /// What it answers to each sentence.
    labels: Arc<Mutex<HashMap<String, Vec<Call>>>>,
}

impl StandIn {
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let labels: Arc<Mutex<HashMap<_, _>>> = Arc::default();
        let shared = Arc::clone(&labels);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let labels = Arc::clone(&shared);
                std::thread::spawn(move || converse(&stream, &labels));
            }
        });
        Ok(Self { url, labels })
    }

    /// With no calls, it answers in words.
    pub fn will_answer(&self, sentence: &str, calls: &[Call]) {
        self.labels.lock().expect("no holder panics").insert(sentence.to_owned(), calls.to_vec());
    }
}

fn converse(mut stream: &TcpStream, labels: &Mutex<HashMap<String, Vec<Call>>>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        let body = read_http_body(&mut reader)?;
        let request: Value = serde_json::from_slice(&body)?;
        let last = request["messages"].as_array().and_then(|all| all.last()?["content"].as_str());
        let calls = labels.lock().expect("no holder panics").get(last.unwrap_or_default()).cloned();
        let reply = completion(&calls.unwrap_or_default(), body.len() / 4).to_string();
        let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
        stream.write_all(format!("{head}: {}\r\n\r\n{reply}", reply.len()).as_bytes())?;
    }
}

fn completion(calls: &[Call], tokens: usize) -> Value {
    let written = |(at, call): (usize, &Call)| {
        let function = json!({"name": call.method, "arguments": call.params.to_string()});
        json!({"id": format!("call_{at}"), "type": "function", "function": function})
    };
    let (message, ending) = match Vec::from_iter(calls.iter().enumerate().map(written)) {
        calls if calls.is_empty() => (json!({"role": "assistant", "content": "I see."}), "stop"),
        calls => (json!({"role": "assistant", "content": null, "tool_calls": calls}), "tool_calls"),
    };
    json!({
        "id": "reply", "object": "chat.completion", "created": 0, "model": "stand-in",
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20},
    })
}
