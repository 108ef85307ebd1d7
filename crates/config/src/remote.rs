//! The `[remote]` section: the endpoint with native tool calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Variables and the keys that they set.
pub(crate) const ENVIRONMENT: &[(&str, &str)] =
    &[("ERRAND_BASE_URL", "remote.base_url"), ("ERRAND_REMOTE_MODEL", "remote.model")];

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Remote {
    /// A preset, or a provider named in this file.
    pub provider: Option<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    /// The endpoint runs on this machine, so it may see private things.
    pub on_machine: bool,
}

impl Remote {
    /// Whether there is an endpoint to ask.
    pub fn is_configured(&self) -> bool {
        self.provider.is_some() || self.base_url.is_some()
    }

    /// Whether the endpoint in use was marked as running on this machine.
    pub fn is_on_machine(&self) -> bool {
        self.on_machine
    }
}
