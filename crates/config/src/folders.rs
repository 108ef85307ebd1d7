//! Where errand keeps things.

use std::path::PathBuf;

use etcetera::BaseStrategy;

/// errand's folders. None is created until something is written to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folders {
    /// Holds `errand.toml`.
    pub config: PathBuf,
    /// What the user would miss if it were lost.
    pub state: PathBuf,
    /// What can be made again.
    pub cache: PathBuf,
    /// Prepared models. It is apart from `ERRAND_HOME`, so a new home costs no download.
    pub models: PathBuf,
    /// The Hugging Face cache, which other programs share.
    pub hub: PathBuf,
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Folders {
    /// Reads the environment. An account with no home folder gets `.errand` in the current one.
    pub fn from_environment() -> Self {
        let (config, state, cache) = match etcetera::choose_base_strategy() {
            Ok(base) => (base.config_dir(), base.data_dir(), base.cache_dir()),
            Err(_) => (".errand/config".into(), ".errand/state".into(), ".errand/cache".into()),
        };
        let home = variable("ERRAND_HOME");
        let hub_home = variable("HF_HOME").unwrap_or_else(|| cache.join("huggingface"));
        Self {
            config: home.clone().unwrap_or_else(|| config.join("errand")),
            state: home.clone().unwrap_or_else(|| state.join("errand")),
            cache: home.map_or_else(|| cache.join("errand"), |home| home.join("cache")),
            models: variable("ERRAND_MODEL_DIR").unwrap_or_else(|| cache.join("errand/models")),
            hub: variable("HF_HUB_CACHE").unwrap_or_else(|| hub_home.join("hub")),
        }
    }
}
