//! Finding the endpoint's key, and keeping it out of everything that is written.

use std::process::{Command, Stdio};

use errand_text::tr;

use super::endpoint::{address_in_environment, parse_address};
use super::{Endpoint, KEY_VARIABLE, KeySource};
use crate::{Config, ConfigError, Draft};

/// Anything shorter is a stand-in, such as `x` or `none`, and hiding it would garble ordinary words.
const SHORTEST_SECRET: usize = 6;

/// It has no `Debug`, so that no log can print it.
pub enum Key {
    Found {
        secret: String,
        source: String,
    },
    /// `wanted` are the variables that were read. `withheld` are set, but belong to another address.
    Absent {
        wanted: Vec<String>,
        withheld: Vec<String>,
    },
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Key {
    pub fn find(endpoint: &Endpoint) -> Result<Self, ConfigError> {
        let mut wanted = Vec::new();
        for source in &endpoint.keys {
            let (secret, source) = match source {
                KeySource::Variable(name) => (variable(name), name.clone()),
                KeySource::Command(command) => (Some(run(command)?), "key_command".to_owned()),
            };
            let Some(secret) = secret else {
                wanted.push(source);
                continue;
            };
            if !secret.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
                return Err(ConfigError(tr!(
                    "the key from {source} has characters that no key has; copy it again",
                    "来自 {source} 的密钥含有不应出现的字符；请重新复制"
                )));
            }
            return Ok(Self::Found { secret, source });
        }
        let withheld =
            endpoint.withheld.iter().filter(|name| variable(name).is_some()).cloned().collect();
        Ok(Self::Absent { wanted, withheld })
    }

    pub fn secret(&self) -> Option<&str> {
        match self {
            Self::Found { secret, .. } => Some(secret),
            Self::Absent { .. } => None,
        }
    }

    /// The text without the key, which servers like to quote.
    pub fn hide(&self, text: &str) -> String {
        match self.secret().filter(|secret| secret.len() >= SHORTEST_SECRET) {
            Some(secret) => {
                text.replace(secret, "[key]").replace(&secret.replace('/', "\\/"), "[key]")
            }
            None => text.to_owned(),
        }
    }

    /// What to do when the endpoint refuses it.
    pub fn cure(&self) -> String {
        match self {
            Self::Found { source, .. } => {
                tr!("check the key from {source}", "请检查来自 {source} 的密钥")
            }
            Self::Absent { withheld, .. } if !withheld.is_empty() => tr!(
                "{} was not sent, as it belongs to another address; set ERRAND_BASE_URL and {KEY_VARIABLE} together",
                "{} 属于另一个地址，因此没有发送；请同时设置 ERRAND_BASE_URL 和 {KEY_VARIABLE}",
                withheld.join(", ")
            ),
            Self::Absent { wanted, .. } => {
                let places = [wanted.as_slice(), &["`key_command`".to_owned()]].concat().join(", ");
                tr!(
                    "no key was sent; set one of {places}",
                    "没有发送密钥；请设置以下之一：{places}"
                )
            }
        }
    }
}

impl Draft {
    /// Keeps `ERRAND_API_KEY` with the endpoint that it had `before`, if this draft names another.
    /// Call it before saving. It gives the words that tell the user so.
    pub fn keep_key_with(&mut self, before: &Config) -> Result<Option<String>, ConfigError> {
        let is_tied =
            before.settings.remote.api_key_for.is_some() || address_in_environment().is_some();
        if variable(KEY_VARIABLE).is_none() || is_tied {
            return Ok(None);
        }
        let in_file = |config: &Config| parse_address(&config.remote_address_in_file()?);
        let origin = |url: url::Url| url.origin().ascii_serialization();
        let in_force = || before.remote_endpoint().ok()??.url;
        let Some(old) = in_file(before).or_else(in_force).map(origin) else { return Ok(None) };
        let new = self.config().ok().and_then(|after| in_file(&after)).map(origin);
        if new == in_file(before).map(origin) || new.as_ref() == Some(&old) {
            return Ok(None);
        }
        self.set("remote.api_key_for", &old.as_str().into())?;
        Ok(Some(tr!(
            "{KEY_VARIABLE} stays with {old}. If it is the new endpoint's key, run: agent-route config unset remote.api_key_for",
            "{KEY_VARIABLE} 仍只发送给 {old}。如果它是新端点的密钥，请运行：agent-route config unset remote.api_key_for"
        )))
    }
}

/// stdin holds the requests, so the program does not get it. It can still ask for a passphrase on the terminal.
fn run(command: &[String]) -> Result<String, ConfigError> {
    let program = &command[0];
    let failed = |cause: String| {
        ConfigError(tr!(
            "the key command `{program}` gave no key: {cause}; `key_command` is a program and its arguments, \
             such as [\"pass\", \"show\", \"openai\"]; try it by hand",
            "密钥命令 `{program}` 没有给出密钥：{cause}；`key_command` 是程序及其参数，\
             例如 [\"pass\", \"show\", \"openai\"]；请先手动运行试试"
        ))
    };
    let mut process = Command::new(program);
    process.args(&command[1..]).stdin(Stdio::null()).stderr(Stdio::inherit());
    let output = process.output().map_err(|error| failed(error.to_string()))?;
    if !output.status.success() {
        return Err(failed(output.status.to_string()));
    }
    let text = errand_text::decode(&output.stdout).map_err(failed)?;
    match text.lines().next().unwrap_or_default().trim() {
        "" => Err(failed(tr!("it printed nothing", "它没有输出任何内容"))),
        key => Ok(key.to_owned()),
    }
}
