//! Which endpoint is asked, and which key may go to it.
//!
//! Settings rank key by key, but a key or an `on_machine` mark belongs to an address. So when a flag or a variable
//! moves the address, what the lower rank said about the old one stays behind.

use std::path::PathBuf;

use errand_text::{closest, tr};
use url::{Host, Url};

use super::provider::by_name;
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
        let shown = |url: &Url| {
            format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
        };
        let folder = self.playback.as_ref().map(|folder| folder.display().to_string());
        folder.or(self.url.as_ref().map(shown)).unwrap_or_default()
    }
}

pub(super) fn address_in_environment() -> Option<String> {
    std::env::var("ERRAND_BASE_URL").ok().filter(|address| !address.is_empty())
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

/// The sources of keys that belong to the address in force, and the variables of those that do not.
fn sort_keys(sources: [(bool, Option<&String>, &[String]); 3]) -> (Vec<KeySource>, Vec<String>) {
    let (mut keys, mut withheld) = (Vec::new(), Vec::new());
    for (belongs, variable, command) in sources {
        if belongs {
            keys.extend(variable.cloned().map(KeySource::Variable));
            keys.extend((!command.is_empty()).then(|| KeySource::Command(command.to_vec())));
        } else {
            withheld.extend(variable.cloned());
        }
    }
    (keys, withheld)
}

impl Config {
    /// The remote endpoint in force, or `None` if none is configured.
    pub fn remote_endpoint(&self) -> Result<Option<Endpoint>, ConfigError> {
        let is_configured = self.settings.remote.is_configured();
        is_configured.then(|| self.endpoint_under(address_in_environment())).transpose()
    }

    /// Whether the endpoint in force may see private things. One that cannot be resolved may not.
    pub fn remote_is_on_machine(&self) -> bool {
        matches!(self.remote_endpoint(), Ok(Some(endpoint)) if endpoint.on_machine)
    }

    fn endpoint_under(
        &self,
        address_in_environment: Option<String>,
    ) -> Result<Endpoint, ConfigError> {
        let (remote, mut provider) = (self.remote_in_force(), self.remote_provider()?);
        let address = remote.base_url.as_ref().or(provider.base_url.as_ref());
        let playback = remote.playback.as_ref().map(|path| self.resolve("remote.playback", path));
        let playback =
            playback.or_else(|| Some(self.file.parent()?.join(provider.playback.as_ref()?)));
        let url = address.and_then(|address| parse_address(address));
        if url.is_none() && (address.is_some() || playback.is_none()) {
            let problem = tr!(
                "expected an address that starts with https:// or http://, such as https://example.com/v1",
                "应为以 https:// 或 http:// 开头的地址，例如 https://example.com/v1"
            );
            return Err(self.fault("remote.base_url", &problem));
        }
        // What was configured with no address at all goes with whichever is given later.
        let is_here = |address: Option<&String>| {
            address.is_none_or(|address| {
                parse_address(address).map(|url| url.origin()) == url.as_ref().map(Url::origin)
            })
        };
        let mut hosted = presets().iter().filter(|(_, preset)| !preset.models.is_empty());
        if provider.preset.is_none()
            && let Some((name, _)) = hosted.find(|(_, preset)| is_here(preset.base_url.as_ref()))
        {
            provider = provider.over_preset(name);
        }

        let address_in_file = self.remote_address_in_file();
        let key_address = remote.api_key_for.as_ref().or(address_in_file.as_ref());
        let is_environments = is_here(address_in_environment.as_ref().or(key_address));
        let is_files = is_here(address_in_file.as_ref().or(address_in_environment.as_ref()));
        let is_providers = is_here(provider.base_url.as_ref());
        let (keys, withheld) = sort_keys([
            (is_environments, Some(&KEY_VARIABLE.to_owned()), &[]),
            (is_files, remote.key_variable.as_ref(), &remote.key_command),
            (is_providers, provider.key_variable.as_ref(), &provider.key_command),
        ]);
        let is_marked = (remote.on_machine && is_files) || (provider.on_machine && is_providers);
        provider.api = remote.api.or(provider.api);
        if !remote.apis.is_empty() {
            provider.apis.clone_from(&remote.apis);
        }
        provider.extra_body.extend(remote.extra_body.clone());
        Ok(Endpoint {
            model: remote.model.clone().or(provider.default_model()),
            on_machine: is_marked && remote.is_on_machine(),
            record: remote.record.as_ref().map(|path| self.resolve("remote.record", path)),
            provider,
            url,
            keys,
            withheld,
            playback,
        })
    }

    fn remote_text_in_file(&self, key: &str) -> Option<&str> {
        self.in_file.get("remote")?.get(key)?.as_str()
    }

    pub(super) fn remote_address_in_file(&self) -> Option<String> {
        let of_provider =
            || self.settings.remote.find_provider(self.remote_text_in_file("provider")?)?.base_url;
        self.remote_text_in_file("base_url").map(str::to_owned).or_else(of_provider)
    }

    /// The section, less what lower ranks said of another endpoint than the provider that a flag names.
    fn remote_in_force(&self) -> Remote {
        let mut remote = self.settings.remote.clone();
        let is_flag = self.origin("remote.provider") == Origin::Flag;
        let Some(name) = remote.provider.clone().filter(|_| is_flag) else { return remote };
        let in_file = self.remote_text_in_file("provider");
        let is_in_file = in_file.is_some_and(|known| known.eq_ignore_ascii_case(&name));
        let leaves_file = !is_in_file && self.remote_address_in_file().is_some();
        let own = by_name(&remote.providers, &name).map(|(_, own)| own.clone()).unwrap_or_default();
        let is_left = |key: &str, has_own: bool| match self.origin(key) {
            Origin::Environment(_) => has_own,
            origin => origin == Origin::File && leaves_file,
        };
        remote.base_url.take_if(|_| is_left("remote.base_url", own.base_url.is_some()));
        remote.model.take_if(|_| is_left("remote.model", own.default_model().is_some()));
        remote.api.take_if(|_| leaves_file);
        remote.apis.retain(|_| !leaves_file);
        remote.extra_body.retain(|_, _| !leaves_file);
        remote
    }

    fn remote_provider(&self) -> Result<Provider, ConfigError> {
        let remote = &self.settings.remote;
        let Some(name) = &remote.provider else { return Ok(Provider::default()) };
        let unknown = |key: &str, name: &str, known: Vec<String>| {
            let problem = match closest(name, known.iter().map(String::as_str)) {
                Some(meant) => tr!(
                    "unknown provider; did you mean `{meant}`?",
                    "未知的服务商；是否想写 `{meant}`？"
                ),
                None => tr!(
                    "unknown provider; use one of {}",
                    "未知的服务商；可选：{}",
                    known.join(", ")
                ),
            };
            self.fault(key, &problem)
        };
        let provider = remote
            .find_provider(name)
            .ok_or_else(|| unknown("remote.provider", name, remote.provider_names()))?;
        if let Some(preset) = provider.preset.as_ref().filter(|one| !presets().contains_key(*one)) {
            let key = format!("remote.providers.{name}.preset");
            return Err(unknown(&key, preset, presets().keys().cloned().collect()));
        }
        Ok(provider)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Flags;
    use crate::remote::Api;

    /// Nothing here makes a connection.
    fn resolve(file: &str, flags: &[(&'static str, &str)]) -> Endpoint {
        let path = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&path, file).unwrap();
        let flags =
            flags.iter().fold(Flags::default(), |flags, (key, value)| flags.with(key, Some(value)));
        Config::load(Some(path.path()), &flags).unwrap().endpoint_under(None).unwrap()
    }

    fn variables(names: &[&str]) -> Vec<KeySource> {
        names.iter().map(|name| KeySource::Variable((*name).to_owned())).collect()
    }

    #[test]
    fn every_preset_resolves_and_gets_only_its_own_key() {
        for (name, preset) in presets().iter().filter(|(_, preset)| preset.base_url.is_some()) {
            let endpoint = resolve("", &[("remote.provider", name)]);
            let own: Vec<&str> =
                [KEY_VARIABLE].into_iter().chain(preset.key_variable.as_deref()).collect();
            assert_eq!(endpoint.keys, variables(&own));
            assert_eq!(endpoint.model.is_none(), endpoint.is_loopback(), "{name}");
            assert!(!endpoint.on_machine);
        }
        assert_eq!(
            resolve("remote.provider = 'LM Studio'", &[]).shown(),
            "http://localhost:1234/v1"
        );
    }

    #[test]
    fn a_preset_with_no_address_gives_its_key_to_the_one_written_for_it() {
        let file = "remote.provider = 'azure'\nremote.providers.azure.base_url = 'https://a.invalid/openai/v1'";
        assert_eq!(resolve(file, &[]).keys, variables(&[KEY_VARIABLE, "AZURE_OPENAI_API_KEY"]));
        assert_eq!(resolve(file, &[("remote.base_url", "https://b.invalid")]).keys, []);
        assert_eq!(resolve("remote.base_url = 'https://a.invalid'", &[]).provider.preset, None);
    }

    #[test]
    fn a_hosted_presets_address_brings_its_ways() {
        let endpoint = resolve("remote.base_url = 'https://api.anthropic.com/v1'", &[]);
        assert_eq!(endpoint.provider.api, Some(Api::Messages));
        assert_eq!(endpoint.keys, variables(&[KEY_VARIABLE, "ANTHROPIC_API_KEY"]));
    }

    #[test]
    fn another_provider_leaves_the_files_endpoint_behind() {
        let file = "[remote]\nbase_url = 'http://localhost:9/v1'\nmodel = 'm'\non_machine = true\nkey_command = ['k']";
        assert!(resolve(file, &[]).on_machine);
        let moved = resolve(file, &[("remote.provider", "deepseek")]);
        assert_eq!(moved.shown(), "https://api.deepseek.com");
        assert_eq!((moved.model, moved.on_machine), (presets()["deepseek"].default_model(), false));
        assert_eq!(moved.keys, variables(&["DEEPSEEK_API_KEY"]));
    }

    #[test]
    fn a_mark_off_loopback_needs_a_named_provider() {
        assert!(!resolve("[remote]\nprovider = 'openai'\non_machine = true", &[]).on_machine);
        let file = "remote.provider = 'box'\n[remote.providers.box]\nbase_url = 'http://box.invalid'\non_machine = true";
        assert!(resolve(file, &[]).on_machine);
        assert!(!resolve(file, &[("remote.base_url", "http://localhost:9")]).on_machine);
    }

    #[test]
    fn names_of_providers_models_and_keys() {
        let remote: Remote =
            toml::from_str("models = ['a']\nproviders.mine = { model = 'b', key_variable = 'K' }")
                .unwrap();
        assert_eq!(remote.provider_names()[..2], ["mine", "anthropic"]);
        assert_eq!(remote.known_models()[..2], ["a", "b"]);
        assert_eq!(remote.key_variables()[..3], [KEY_VARIABLE, "K", "ANTHROPIC_API_KEY"]);
    }
}
