//! A server's entry with its variables filled in, and the process or HTTP transport that it describes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use errand_command::Server;
use errand_command::variables::{Variables, project_of};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde::Serialize;

use super::env_file;
use crate::credentials;
use crate::process::KeyVariables;
use crate::program::{folder_of, locate};

#[derive(Serialize)]
pub(super) struct Target {
    program: Option<PathBuf>,
    arguments: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<PathBuf>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    /// What the environment and `envFile` supplied, which no message may repeat.
    from_variables: Vec<String>,
}

impl Target {
    pub fn of(server: &Server) -> Result<Self, String> {
        let variables = Variables::of(server.file.as_deref());
        let expand = |text: &String| variables.expand(text);
        let expand_all = |texts: &BTreeMap<String, String>| -> Result<BTreeMap<_, _>, String> {
            texts.iter().map(|(name, text)| Ok((name.clone(), expand(text)?))).collect()
        };
        let folder = folder_of(server.file.as_deref());
        let cwd = server.cwd.as_ref().map(expand).transpose()?.map(|cwd| folder.join(cwd));
        let program = server.command.as_ref().map(expand).transpose()?;
        let mut env = BTreeMap::new();
        if let Some(file) = &server.env_file {
            let project = server.file.as_deref().and_then(project_of);
            env = env_file::read(&project.as_ref().unwrap_or(&folder).join(expand(file)?))?;
        }
        let from_file: Vec<String> = env.values().cloned().collect();
        env.extend(expand_all(&server.env)?);
        Ok(Self {
            program: program.map(|program| locate(&program, cwd.as_ref().unwrap_or(&folder))),
            arguments: server.args.iter().map(expand).collect::<Result<_, _>>()?,
            env,
            cwd,
            url: server.url.as_ref().map(expand).transpose()?,
            headers: expand_all(&server.headers)?,
            from_variables: [variables.into_supplied(), from_file].concat(),
        })
    }

    /// The text less anything that may be a credential. Errors quote addresses, and servers print their settings.
    pub fn mask(&self, text: &str) -> String {
        let from_env = self.env.iter().filter(|(name, _)| credentials::is_secret_name(name));
        let query = self.url.iter().filter_map(|url| Some(url.split_once('?')?.1));
        let secrets = query
            .chain(self.from_variables.iter().map(String::as_str))
            .chain(from_env.map(|(_, value)| value.as_str()))
            .chain(self.headers.values().filter_map(|value| value.rsplit(' ').next()));
        credentials::mask(text, secrets)
    }

    /// The program to start, unless the server is reached over HTTP.
    pub fn process(&self, keys: &KeyVariables) -> Option<std::process::Command> {
        let mut process = keys.command(self.program.as_ref()?);
        process.args(&self.arguments).envs(&self.env);
        if let Some(cwd) = &self.cwd {
            process.current_dir(cwd);
        }
        Some(process)
    }

    pub fn http(&self) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
        let url = credentials::address(self.url.as_deref().unwrap_or_default())?;
        let headers = self.headers.iter().map(|(name, value)| credentials::header(name, value));
        let headers = headers.collect::<Result<_, _>>()?;

        // A redirect would carry the headers to another host.
        let policy = reqwest::redirect::Policy::custom(|attempt| match attempt.previous() {
            [first] if first.origin() == attempt.url().origin() => attempt.follow(),
            _ => attempt.stop(),
        });
        let client = errand_http::client(&url).redirect(policy).pool_max_idle_per_host(0);
        let config =
            StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        let client = client.build().map_err(|error| error.to_string())?;
        Ok(StreamableHttpClientTransport::with_client(client, config))
    }
}
