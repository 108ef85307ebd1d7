//! The `[remote]` section: the endpoint with native tool calls.
//!
//! [`Remote`] is the section as written, a [`Provider`] is a preset or one of the user's own, and an [`Endpoint`] is
//! what they come to once the environment and the flags have had their say.

mod endpoint;
mod key;
mod provider;

use std::collections::BTreeMap;
use std::iter::once;
use std::num::NonZeroU16;
use std::path::PathBuf;

pub use endpoint::{Endpoint, KeySource};
pub use key::Key;
pub use provider::{Api, Provider, presets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The variable that holds the key of the configured endpoint, whichever provider that is.
pub const KEY_VARIABLE: &str = "ERRAND_API_KEY";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Remote {
    /// A preset, or a provider named in this file.
    pub provider: Option<String>,
    /// The address of the API, in place of the provider's.
    pub base_url: Option<String>,
    /// The wire format, in place of the provider's.
    pub api: Option<Api>,
    /// Every wire format in which `serve` may pass a request on, in place of the provider's.
    pub apis: Vec<Api>,
    /// The model, in place of the provider's.
    pub model: Option<String>,
    /// More models to offer by name.
    pub models: Vec<String>,
    /// The endpoint runs on this machine, so it may see private things.
    pub on_machine: bool,
    /// The variable that holds this endpoint's key.
    pub key_variable: Option<String>,
    /// A program and its arguments. The first line that it prints is this endpoint's key.
    pub key_command: Vec<String>,
    /// The address that `ERRAND_API_KEY` belongs to, unless `ERRAND_BASE_URL` is set. A change of provider writes it.
    pub api_key_for: Option<String>,
    /// More fields for each request's body.
    pub extra_body: Map<String, Value>,
    /// Ask for the reply as a stream.
    pub stream: bool,
    /// The most tokens that the model may write in one reply.
    pub max_tokens: Option<u32>,
    /// Sent only if set.
    pub temperature: Option<f64>,
    /// Take calls that the server leaked into the reply's text.
    pub recover_calls: bool,
    /// How often the model may correct an invalid call: 3 at most.
    pub corrections: u8,
    /// How often a request is sent again after a fault that may pass.
    pub retries: u8,
    /// Seconds to make a connection.
    pub connect_timeout_s: f64,
    /// Seconds that the endpoint may stay silent.
    pub idle_timeout_s: f64,
    /// Seconds for one request, with its retries and corrections.
    pub timeout_s: f64,
    /// Requests in flight at once.
    pub jobs: NonZeroU16,
    /// The most requests a minute.
    pub rate_limit: Option<f64>,
    /// The most that one run or one server may spend, in the currency of `prices`.
    pub max_cost: Option<f64>,
    /// A folder in which to record each exchange.
    pub record: Option<PathBuf>,
    /// A folder of recorded exchanges, which answers in place of the endpoint.
    pub playback: Option<PathBuf>,
    /// Prices by model name.
    pub prices: BTreeMap<String, Price>,
    /// The user's own providers, by name. One that has a preset's name adds to that preset.
    pub providers: BTreeMap<String, Provider>,
}

/// What a million tokens cost.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For a million tokens read.
    pub input: f64,
    /// For a million tokens written.
    pub output: f64,
    /// For input that the provider read from its cache. By default, the same as `input`.
    pub cached_input: Option<f64>,
    /// For input that the provider wrote to its cache. By default, the same as `input`.
    pub cache_write: Option<f64>,
}

impl Default for Remote {
    fn default() -> Self {
        Self {
            provider: None,
            base_url: None,
            api: None,
            apis: Vec::new(),
            model: None,
            models: Vec::new(),
            on_machine: false,
            key_variable: None,
            key_command: Vec::new(),
            api_key_for: None,
            extra_body: Map::new(),
            stream: true,
            max_tokens: None,
            temperature: None,
            recover_calls: false,
            corrections: 3,
            retries: 3,
            connect_timeout_s: 10.0,
            idle_timeout_s: 90.0,
            timeout_s: 300.0,
            jobs: NonZeroU16::MIN,
            rate_limit: None,
            max_cost: None,
            record: None,
            playback: None,
            prices: BTreeMap::new(),
            providers: BTreeMap::new(),
        }
    }
}

impl Remote {
    /// Whether there is an endpoint to ask.
    pub fn is_configured(&self) -> bool {
        self.provider.is_some() || self.base_url.is_some() || self.playback.is_some()
    }

    /// Whether the endpoint in use was marked as running on this machine.
    ///
    /// A mark counts for a named provider's own address, and otherwise only for one on loopback.
    /// [`crate::Config::remote_is_on_machine`] also knows which address the file gave the mark to.
    fn is_on_machine(&self) -> bool {
        let provider = self.chosen_provider();
        let is_loopback = |address: &String| {
            endpoint::parse_address(address).is_some_and(|url| endpoint::is_loopback(&url))
        };
        match (&self.base_url, &provider.base_url) {
            (None, _) if provider.on_machine => true,
            (Some(address), _) | (None, Some(address)) => {
                (self.on_machine || provider.on_machine) && is_loopback(address)
            }
            (None, None) => self.on_machine,
        }
    }

    /// The user's own providers, then the presets.
    pub fn provider_names(&self) -> Vec<String> {
        distinct(self.providers.keys().chain(presets().keys()).cloned())
    }

    /// The provider with this name in any letter case, with what it takes from its preset.
    pub fn find_provider(&self, name: &str) -> Option<Provider> {
        let own = provider::by_name(&self.providers, name).map(|(_, own)| own.clone());
        let blank = || provider::by_name(presets(), name).map(|_| Provider::default());
        Some(own.or_else(blank)?.over_preset(name))
    }

    /// The model that will be asked, if any is named.
    pub fn current_model(&self) -> Option<String> {
        self.model.clone().or_else(|| self.chosen_provider().default_model())
    }

    /// Every model that can be named: the current one, the config's, then each provider's.
    pub fn known_models(&self) -> Vec<String> {
        let providers = self.providers.values().chain(presets().values());
        let offered = providers.flat_map(|provider| provider.model.iter().chain(&provider.models));
        distinct(self.current_model().into_iter().chain(self.models.iter().chain(offered).cloned()))
    }

    /// Every variable that may hold a key, so that none is passed to a tool.
    pub fn key_variables(&self) -> Vec<String> {
        let providers = self.providers.values().chain(presets().values());
        let named = providers.flat_map(|provider| &provider.key_variable).cloned();
        distinct(once(KEY_VARIABLE.to_owned()).chain(self.key_variable.clone()).chain(named))
    }

    fn chosen_provider(&self) -> Provider {
        self.provider.as_deref().and_then(|name| self.find_provider(name)).unwrap_or_default()
    }
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}
