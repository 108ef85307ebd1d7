//! `agent-remote` in bulk, against an endpoint on loopback that takes a fixed time for each reply.
//!
//! It measures the release build, or the program named by `AGENT_REMOTE`. Peak memory is read from Linux's `/proc`.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Result;
use crate::measure::{peak_memory, read_http_body};

const JOBS: u32 = 32;
const REQUESTS: u32 = 2000;
const LATENCY: Duration = Duration::from_millis(50);

pub fn bench() -> Result<()> {
    let binary = crate::workspace::binary("agent-remote", "AGENT_REMOTE")?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || serve(&stream));
        }
    });

    println!("{JOBS} jobs, {} ms a reply\n", LATENCY.as_millis());
    println!("| Requests | Time | Ideal | Ratio | Peak memory |\n|---:|---:|---:|---:|---:|");
    let row = |count: u32| -> Result<(f64, f64)> {
        let (time, memory) = run(&binary, &url, count)?;
        let ideal = (LATENCY * count).as_secs_f64() / f64::from(JOBS);
        let ratio = time / ideal;
        println!("| {count} | {time:.2} s | {ideal:.2} s | {ratio:.3} | {memory:.1} MiB |");
        Ok((ratio, memory))
    };
    let ((time, small), (_, large)) = (row(REQUESTS)?, row(REQUESTS * 10)?);
    let growth = large / small;
    println!("\nTime over the ideal: {time:.3}. Memory for ten times the requests: {growth:.3}");
    Ok(())
}

/// The seconds from starting the program to its last answer, and its peak memory in MiB.
fn run(binary: &Path, url: &str, count: u32) -> Result<(f64, f64)> {
    let home = tempfile::tempdir()?;
    let start = Instant::now();
    let mut child = Command::new(binary)
        .args(["--base-url", url, "--model=bench", "--no-progress", &format!("--jobs={JOBS}")])
        .env_clear()
        .env("ERRAND_HOME", home.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut stdin = BufWriter::new(child.stdin.take().ok_or("no stdin")?);
    // stdin comes back open, which keeps the program alive until its memory has been read.
    let feeder = std::thread::spawn(move || {
        (1..=count).try_for_each(|number| writeln!(stdin, "what is {number} times 23?"))?;
        stdin.flush().map(|()| stdin)
    });
    let mut answers = BufReader::new(child.stdout.take().ok_or("no stdout")?).lines();
    for number in 1..=count {
        let decision: Value =
            serde_json::from_str(&answers.next().ok_or("the answers ended early")??)?;
        if decision["status"] != "ok" || decision["id"] != number {
            return Err(format!("answer {number} is {decision}").into());
        }
    }
    let time = start.elapsed().as_secs_f64();
    let peak = peak_memory(child.id())?;
    drop(feeder.join().map_err(|_| "the feeder panicked")??);
    child.wait()?;
    Ok((time, peak))
}

/// Answers each request on a connection with one streamed call.
fn serve(mut stream: &TcpStream) -> io::Result<()> {
    let functions = [
        json!({"name": "calculate", "arguments": "{\"expression\":"}),
        json!({"arguments": "\"7 * 23\"}"}),
    ];
    let pieces = functions
        .map(|function| json!({"delta": {"tool_calls": [{"index": 0, "function": function}]}}));
    let choices = pieces.into_iter().chain([json!({"delta": {}, "finish_reason": "tool_calls"})]);
    let events = choices.map(|choice| format!("data: {}\n\n", json!({"choices": [choice]})));
    let body = events.collect::<String>() + "data: [DONE]\n\n";
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length";
    let response = format!("{head}: {}\r\n\r\n{body}", body.len());
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        read_http_body(&mut reader)?;
        std::thread::sleep(LATENCY);
        stream.write_all(response.as_bytes())?;
    }
}
