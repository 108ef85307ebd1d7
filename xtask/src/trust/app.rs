//! An app whose base URL is errand's: it starts `serve`, and sends it one request at a time.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use errand_command::Call;
use reqwest::Url;
use reqwest::blocking::{Client, ClientBuilder};
use serde_json::{Value, json};

use super::hosted::StandIn;
use crate::Result;

/// errand with a home of its own, in front of the stand-in.
pub struct Installation {
    pub binaries: PathBuf,
    pub home: PathBuf,
    pub hosted: StandIn,
}

impl Installation {
    /// None of the developer's own endpoints or keys reach it.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.binaries.join("agent-route"));
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            let is_for_models = ["ERRAND_MODEL_DIR", "ERRAND_KERNELS"].contains(&name.as_str());
            if (name.starts_with("ERRAND_") && !is_for_models) || name.ends_with("_API_KEY") {
                command.env_remove(name);
            }
        }
        command.args(arguments).env("ERRAND_HOME", &self.home);
        command.env("ERRAND_BASE_URL", &self.hosted.url).env("ERRAND_REMOTE_MODEL", "stand-in");
        command
    }

    pub fn serve(&self, flags: &[&str], tools: &Value) -> Result<App> {
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0"]);
        let mut server = command.args(flags).stderr(Stdio::piped()).spawn()?;
        let mut messages = BufReader::new(server.stderr.take().ok_or("no stderr")?);
        let mut first = String::new();
        while !first.contains("http://") && messages.read_line(&mut first)? > 0 {}
        let address = first.find("http://").ok_or(first.clone())?;
        let url = Url::parse(first[address..].trim())?;
        let mut log = log_in(&self.home)?;
        std::thread::spawn(move || std::io::copy(&mut messages, &mut log));
        let client = ClientBuilder::from(errand_http::client(&url)).timeout(None).build()?;
        let function = |tool: &Value| json!({"type": "function", "function": tool});
        let tools = tools.as_array().ok_or("tools.json must be a list")?.iter().map(function);
        Ok(App { server, url, client, tools: tools.collect() })
    }
}

fn log_in(home: &Path) -> std::io::Result<std::fs::File> {
    std::fs::File::options().create(true).append(true).open(home.join("serve.log"))
}

/// Dropping it kills the server.
pub struct App {
    server: Child,
    url: Url,
    client: Client,
    tools: Value,
}

impl App {
    /// The calls of the reply, if a local tier made it.
    pub fn ask(&self, system: &str, sentence: &str) -> Result<Option<Vec<Call>>> {
        let messages =
            json!([{"role": "system", "content": system}, {"role": "user", "content": sentence}]);
        let body = json!({"model": "stand-in", "messages": messages, "tools": self.tools});
        let reply = self.client.post(self.url.join("/v1/chat/completions")?).json(&body).send()?;
        let is_local = reply.headers().get("x-errand-tier").is_some_and(|tier| tier != "remote");
        // A sentence with a secret in it is refused, and is then no local answer.
        let is_kept_back = reply.status() == 403;
        let reply: Value = if is_kept_back { reply } else { reply.error_for_status()? }.json()?;
        let call = |call: &Value| {
            let params = serde_json::from_str(call["function"]["arguments"].as_str()?).ok()?;
            Some(Call::new(call["function"]["name"].as_str()?, params))
        };
        let calls = reply["choices"][0]["message"]["tool_calls"].as_array().into_iter().flatten();
        Ok((is_local && !is_kept_back).then(|| calls.filter_map(call).collect()))
    }

    /// Waits until the server has no work in the background.
    pub fn wait(&self) -> Result<()> {
        let mut pause = Duration::from_millis(4);
        loop {
            std::thread::sleep(pause);
            let metrics = self.client.get(self.url.join("/metrics")?).send()?.text()?;
            let gauge = metrics.lines().find_map(|line| line.strip_prefix("errand_teaching "));
            if gauge.ok_or("/metrics has no `errand_teaching`")? == "0" {
                return Ok(());
            }
            pause = (pause * 2).min(Duration::from_millis(500));
        }
    }
}

impl Drop for App {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}
