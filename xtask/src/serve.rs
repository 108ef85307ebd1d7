//! `agent-route serve` against the filter: the rate of 32 clients, what HTTP adds for one, and memory.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::{Value, json};

use crate::Result;
use crate::measure::{median, peak_memory, read_http_body};

const CLIENTS: usize = 32;
const ROUND_TRIPS: usize = 2000;
const ROOMS: [&str; 5] = ["kitchen", "bedroom", "hall", "study", "garage"];

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of binaries to measure, in place of a fresh release build
    #[arg(long, value_name = "FOLDER")]
    binaries: Option<PathBuf>,
    /// How many requests for the small model each round of the rate has
    #[arg(long, default_value_t = 256)]
    lines: usize,
    /// How often the rate is measured each way
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// After how many requests memory is read the second time. The first is after a tenth of them
    #[arg(long, default_value_t = 100_000)]
    requests: usize,
}

fn lamp() -> Value {
    let percent = json!({"type": "integer", "minimum": 0, "maximum": 100});
    let properties = json!({"room": {"type": "string", "enum": ROOMS}, "percent": percent});
    json!({
        "name": "set_lamp",
        "description": "Set the brightness of a room's lamp.",
        "parameters": {"type": "object", "properties": properties, "required": ["room", "percent"]},
        "phrases": ["{room} {percent}"],
    })
}

/// No phrase fits it. The first 505 differ, since the filter decides equal lines only once.
fn for_model(number: usize) -> String {
    format!("Set the {} lamp to {} percent", ROOMS[number % ROOMS.len()], number % 101)
}

fn for_template(number: usize) -> String {
    format!("{} {}", ROOMS[number % ROOMS.len()], number % 101)
}

/// A chat request with a system prompt of its own, from one of 40 apps.
fn chat(number: usize) -> String {
    let mut function = lamp();
    function["name"] = format!("set_lamp_{}", number % 40).into();
    let messages = json!([
        {"role": "system", "content": format!("This is request {number}.")},
        {"role": "user", "content": for_template(number)},
    ]);
    json!({"messages": messages, "tools": [{"type": "function", "function": function}]}).to_string()
}

fn expect_tier(tier: &str, answer: &str) -> Result<()> {
    let is_right = answer.contains(&format!("\"tier\":\"{tier}\""));
    if is_right { Ok(()) } else { Err(format!("not from the {tier} tier: {answer}").into()) }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

struct Filter {
    process: Running,
    output: BufReader<std::process::ChildStdout>,
}

impl Filter {
    fn start(mut command: Command) -> Result<Self> {
        let mut process = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        Ok(Self { output: BufReader::new(process.0.stdout.take().ok_or("no stdout")?), process })
    }

    /// Writes all the lines at once, and reads their decisions.
    fn ask(&mut self, lines: &[String], tier: &str) -> Result<()> {
        let text = lines.join("\n") + "\n";
        self.process.0.stdin.as_ref().ok_or("no stdin")?.write_all(text.as_bytes())?;
        let mut answers = self.output.by_ref().lines();
        lines.iter().try_for_each(|_| expect_tier(tier, &answers.next().ok_or("it ended")??))
    }
}

struct Server {
    process: Running,
    address: String,
    _messages: BufReader<ChildStderr>,
}

impl Server {
    fn start(mut command: Command) -> Result<Self> {
        command.args(["serve", "--listen", "127.0.0.1:0"]).stderr(Stdio::piped());
        let mut process = Running(command.spawn()?);
        let mut messages = BufReader::new(process.0.stderr.take().ok_or("no stderr")?);
        let mut first = String::new();
        messages.read_line(&mut first)?;
        let (_, address) = first.split_once("http://").ok_or(first.clone())?;
        Ok(Self { address: address.trim().to_owned(), process, _messages: messages })
    }

    /// The clients take the next number as each becomes free.
    fn load(
        &self,
        numbers: std::ops::Range<usize>,
        ask: impl Fn(&mut Client, usize) -> Result<()> + Sync,
    ) -> Result<()> {
        let next = AtomicUsize::new(numbers.start);
        let work = || -> Result<()> {
            let mut client = Client::connect(&self.address)?;
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            taken.take_while(|at| *at < numbers.end).try_for_each(|at| ask(&mut client, at))
        };
        std::thread::scope(|scope| {
            let start = |_| scope.spawn(|| work().map_err(|error| error.to_string()));
            let clients: Vec<_> = (0..CLIENTS).map(start).collect();
            let mut ends = clients.into_iter().map(|client| client.join());
            ends.try_for_each(|end| Ok(end.map_err(|_| "a client failed")??))
        })
    }
}

/// The least that speaks HTTP over one connection, so that the time is the server's.
struct Client(BufReader<TcpStream>);

impl Client {
    fn connect(address: &str) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    fn post(&mut self, path: &str, body: &str, tier: &str) -> Result<()> {
        let length = body.len();
        let head = format!("POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}");
        self.0.get_mut().write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        expect_tier(tier, &String::from_utf8_lossy(&read_http_body(&mut self.0)?))
    }
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// Requests a second on stdin, and from the clients. The two take turns, with their models loaded.
fn rates(filter: &mut Filter, server: &Server, arguments: &Arguments) -> Result<[f64; 2]> {
    let lines: Vec<String> = (0..arguments.lines).map(for_model).collect();
    let decide = |client: &mut Client, at| client.post("/v1/decide", &for_model(at), "local");
    filter.ask(&lines[..1], "local")?;
    server.load(0..1, decide)?;
    let mut times = [Vec::new(), Vec::new()];
    for round in 1..=arguments.rounds {
        eprintln!("rate: round {round} of {}", arguments.rounds);
        times[0].push(seconds(|| filter.ask(&lines, "local"))?);
        times[1].push(seconds(|| server.load(0..lines.len(), decide))?);
    }
    Ok(times.map(|times| lines.len() as f64 / median(times)))
}

/// The median milliseconds of a co-process and of one client. A template hides none of the difference.
fn round_trips(filter: &mut Filter, server: &Server) -> Result<[f64; 2]> {
    let mut client = Client::connect(&server.address)?;
    let mut times = [Vec::new(), Vec::new()];
    for line in (0..ROUND_TRIPS).map(for_template) {
        times[0].push(seconds(|| filter.ask(std::slice::from_ref(&line), "template"))?);
        times[1].push(seconds(|| client.post("/v1/decide", &line, "template"))?);
    }
    Ok(times.map(|times| median(times) * 1e3))
}

/// The server's peak in MiB, after a tenth of the requests and after all.
fn memory(server: &Server, requests: usize) -> Result<[f64; 2]> {
    let ask = |client: &mut Client, number| match number % 2 {
        0 => client.post("/v1/decide", &for_template(number), "template"),
        _ => client.post("/v1/chat/completions", &chat(number / 2), "template"),
    };
    eprintln!("memory: {requests} requests");
    server.load(0..requests / 10, ask)?;
    let early = peak_memory(server.process.0.id())?;
    server.load(requests / 10..requests, ask)?;
    Ok([early, peak_memory(server.process.0.id())?])
}

/// A new server's peak in MiB, and the seconds, for one line whose `meta` is this many bytes of numbers.
fn long_meta(command: Command, bytes: usize) -> Result<[f64; 2]> {
    let server = Server::start(command)?;
    let numbers = "0,".repeat(bytes / 2);
    let line = format!(r#"{{"input": "{}", "meta": [{numbers}0]}}"#, for_template(0));
    let time = seconds(|| Client::connect(&server.address)?.post("/v1/decide", &line, "template"))?;
    Ok([peak_memory(server.process.0.id())?, time])
}

pub fn bench(arguments: &Arguments) -> Result<()> {
    if !(1..=505).contains(&arguments.lines) {
        return Err("--lines is from 1 to 505, which is how many sentences there are".into());
    }
    let binaries = match &arguments.binaries {
        Some(folder) => std::path::absolute(folder)?,
        None => crate::workspace::build_release()?,
    };
    let home = tempfile::tempdir()?;
    std::fs::write(home.path().join("tools.json"), json!([lamp()]).to_string())?;
    let config = "tools = ['tools.json']\nlanguage = 'en'\nroute.mode = 'local'";
    std::fs::write(home.path().join("errand.toml"), config)?;
    let command = || {
        let mut command = Command::new(binaries.join("agent-route"));
        command.env("ERRAND_HOME", home.path()).env_remove("ERRAND_SERVE_TOKEN");
        command
    };
    let mut filter = Filter::start(command())?;
    let server = Server::start(command())?;
    let [on_stdin, served] = rates(&mut filter, &server, arguments)?;
    let [piped, posted] = round_trips(&mut filter, &server)?;
    let requests = arguments.requests;
    let [early, late] = memory(&server, requests)?;
    let [tenth, tenth_time] = long_meta(command(), 1_900_000)?;
    let [whole, whole_time] = long_meta(command(), 19_000_000)?;

    let (rate, added, growth) = (served / on_stdin, posted - piped, late / early);
    let (early_requests, meta_growth) = (requests / 10, whole / tenth);
    println!(
        "| Measure | Against | `serve` | Result |
|---|---|---|---|
| {CLIENTS} clients, the small model | {on_stdin:.2}/s on stdin | {served:.2}/s | {rate:.2}× |
| One client, a template | {piped:.3} ms as a co-process | {posted:.3} ms | {added:+.3} ms |
| Peak memory after {requests} requests | {early:.1} MiB after {early_requests} | {late:.1} MiB | {growth:.2}× |
| Peak memory for a `meta` of 19 MB | {tenth:.1} MiB in {tenth_time:.2} s for a tenth | {whole:.1} MiB in {whole_time:.2} s | {meta_growth:.2}× |"
    );
    Ok(())
}
