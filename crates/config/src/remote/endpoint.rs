//! Which endpoint is asked, and which key may go to it.
//!
//! Settings rank key by key, but a key or an `on_machine` mark belongs to an address. So when a flag or a variable
//! moves the address, what the lower rank said about the old one stays behind.

use std::path::{Path, PathBuf};

use errand_text::{closest, tr};
use url::{Host, Url};

use super::{KEY_VARIABLE, Provider, Remote, presets};
use crate::{Config, ConfigError, Origin};

/// Where to look for a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeySource {
    Variable(String),
    Command(Vec<String>),
}

/// Where requests go.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// The provider's ways. For its address, model, key and mark, see the other fields.
    pub provider: Provider,
    /// Absent only when recordings answer. It may hold a password, so show it with [`Endpoint::shown`].
    pub url: Option<Url>,
    pub model: Option<String>,
    pub on_machine: bool,
    /// The sources that were configured for this address, best first.
    pub keys: Vec<KeySource>,
    /// The variables that belong to another address, for saying why they were not used.
    pub withheld: Vec<String>,
    pub record: Option<PathBuf>,
    pub playback: Option<PathBuf>,
}

impl Endpoint {
    pub fn is_loopback(&self) -> bool {
        self.url.as_ref().is_some_and(is_loopback)
    }

    /// The address without any user, password or query.
    pub fn shown(&self) -> String {
        let shown = |url: &Url| format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let folder = self.playback.as_ref().map(|folder| folder.display().to_string());
        folder.or(self.url.as_ref().map(shown)).unwrap_or_default()
    }
}

pub(super) fn parse_address(address: &str) -> Option<Url> {
    Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

fn key_sources(variable: Option<&String>, command: &[String]) -> impl Iterator<Item = KeySource> + use<> {
    let command = (!command.is_empty()).then(|| KeySource::Command(command.to_vec()));
    variable.cloned().map(KeySource::Variable).into_iter().chain(command)
}

impl Config {
    /// The remote endpoint in force, or `None` if none is configured.
    pub fn remote_endpoint(&self) -> Result<Option<Endpoint>, ConfigError> {
        self.endpoint_under(std::env::var("ERRAND_BASE_URL").ok().filter(|address| !address.is_empty()))
    }

    fn endpoint_under(&self, address_in_environment: Option<String>) -> Result<Option<Endpoint>, ConfigError> {
        let remote = &self.settings.remote;
        if !remote.is_configured() {
            return Ok(None);
        }
        let in_file = |key: &str| Some(self.in_file.get("remote")?.get(key)?.as_str()?.to_owned());
        let address_in_file = in_file("base_url").or_else(|| remote.find_provider(&in_file("provider")?)?.base_url);
        let mut provider = self.remote_provider()?;

        // A flag that names another provider leaves the file's own address and model behind.
        let is_another = remote.provider.as_ref().map(|name| name.to_lowercase())
            != in_file("provider").map(|name| name.to_lowercase());
        let holds = |key: &str| !(is_another && address_in_file.is_some()) || self.origin(key) > Origin::File;
        let address = remote.base_url.clone().filter(|_| holds("remote.base_url")).or(provider.base_url.clone());
        let playback = self.remote_folder("remote.playback", remote.playback.as_deref());
        let playback = playback.or_else(|| Some(self.file.parent()?.join(provider.playback.as_ref()?)));
        let url = address.as_deref().and_then(parse_address);
        if url.is_none() && (address.is_some() || playback.is_none()) {
            let problem = tr!(
                "expected an address that starts with https:// or http://, such as https://example.com/v1",
                "应为以 https:// 或 http:// 开头的地址，例如 https://example.com/v1"
            );
            return Err(self.fault("remote.base_url", &problem));
        }
        let is_here = |address: &Option<String>| {
            address.as_deref().and_then(parse_address).map(|url| url.origin()) == url.as_ref().map(Url::origin)
        };

        if provider.preset.is_none() {
            let mut hosted = presets().iter().filter(|(_, preset)| !preset.models.is_empty());
            if let Some((name, _)) = hosted.find(|(_, preset)| is_here(&preset.base_url)) {
                provider = provider.over_preset(name);
            }
        }
        let is_files = address_in_file.is_none() || is_here(&address_in_file);
        let is_providers = provider.base_url.is_none() || is_here(&provider.base_url);
        let without_flags = address_in_environment.or(address_in_file.clone());
        let sources = [
            (without_flags.is_none() || is_here(&without_flags), Some(&KEY_VARIABLE.to_owned()), &[][..]),
            (is_files, remote.key_variable.as_ref(), &remote.key_command),
            (is_providers, provider.key_variable.as_ref(), &provider.key_command),
        ]
        .map(|(belongs, variable, command)| (belongs, key_sources(variable, command)));
        let (mut keys, mut withheld) = (Vec::new(), Vec::new());
        for (belongs, sources) in sources {
            for source in sources {
                match source {
                    source if belongs => keys.push(source),
                    KeySource::Variable(name) => withheld.push(name),
                    KeySource::Command(_) => {}
                }
            }
        }
        if holds("remote.extra_body") {
            provider.extra_body.extend(remote.extra_body.clone());
        }
        let is_marked = (remote.on_machine && is_files) || (provider.on_machine && is_providers);
        let in_force =
            Remote { base_url: remote.base_url.clone().filter(|_| holds("remote.base_url")), ..remote.clone() };
        Ok(Some(Endpoint {
            model: remote.model.clone().filter(|_| holds("remote.model")).or(provider.default_model()),
            on_machine: is_marked && in_force.is_on_machine(),
            record: self.remote_folder("remote.record", remote.record.as_deref()),
            provider,
            url,
            keys,
            withheld,
            playback,
        }))
    }

    fn remote_provider(&self) -> Result<Provider, ConfigError> {
        let remote = &self.settings.remote;
        let Some(name) = &remote.provider else { return Ok(Provider::default()) };
        let unknown = |key: &str, name: &str, known: Vec<String>| {
            let problem = match closest(name, known.iter().map(String::as_str)) {
                Some(meant) => tr!("unknown provider; did you mean `{meant}`?", "未知的服务商；是否想写 `{meant}`？"),
                None => tr!("unknown provider; use one of {}", "未知的服务商；可选：{}", known.join(", ")),
            };
            self.fault(key, &problem)
        };
        let provider =
            remote.find_provider(name).ok_or_else(|| unknown("remote.provider", name, remote.provider_names()))?;
        match provider.preset.as_ref().filter(|preset| !presets().contains_key(*preset)) {
            Some(preset) => {
                Err(unknown(&format!("remote.providers.{name}.preset"), preset, presets().keys().cloned().collect()))
            }
            None => Ok(provider),
        }
    }

    /// A folder that the file names is relative to the file.
    fn remote_folder(&self, key: &str, folder: Option<&Path>) -> Option<PathBuf> {
        let base = self.file.parent().filter(|_| self.origin(key) == Origin::File);
        Some(base.unwrap_or(Path::new("")).join(folder?))
    }
}
