//! An app whose base URL is errand's: it starts `serve`, and sends it one request at a time.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use errand_command::Call;
use reqwest::Url;
use reqwest::blocking::{Client, ClientBuilder};
use serde_json::{Value, json};

use super::hosted::StandIn;
use crate::Result;
use crate::local::peer::calls_in;

/// errand with a home of its own, in front of the stand-in.
pub struct Installation {
    pub binaries: PathBuf,
    pub home: PathBuf,
    pub hosted: StandIn,
}

impl Installation {
    /// None of the developer's own endpoints or keys reach it.
    pub fn serve(&self, flags: &[&str], tools: &Value) -> Result<App> {
        let mut command = Command::new(self.binaries.join("agent-route"));
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            let is_for_models = ["ERRAND_MODEL_DIR", "ERRAND_KERNELS"].contains(&name.as_str());
            if (name.starts_with("ERRAND_") && !is_for_models) || name.ends_with("_API_KEY") {
                command.env_remove(name);
            }
        }
        command.args(["serve", "--listen", "127.0.0.1:0"]).env("ERRAND_HOME", &self.home);
        command.env("ERRAND_BASE_URL", &self.hosted.url).env("ERRAND_REMOTE_MODEL", "stand-in");
        let mut server = command.args(flags).stderr(Stdio::piped()).spawn()?;
        let mut messages = BufReader::new(server.stderr.take().ok_or("no stderr")?);
        let mut first = String::new();
        while !first.contains("http://") && messages.read_line(&mut first)? > 0 {}
        let address = first.find("http://").ok_or(first.clone())?;
        let url = Url::parse(first[address..].trim())?;
        let mut log =
            File::options().create(true).append(true).open(self.home.join("serve.log"))?;
        std::thread::spawn(move || std::io::copy(&mut messages, &mut log));
        let client = ClientBuilder::from(errand_http::client(&url)).timeout(None).build()?;
        let function = |tool: &Value| json!({"type": "function", "function": tool});
        let tools = tools.as_array().ok_or("tools.json must be a list")?.iter().map(function);
        Ok(App { server, url, client, tools: tools.collect() })
    }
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
        Ok((is_local && !is_kept_back).then(|| calls_in(&reply).flatten().collect()))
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
