//! The `[local]` section: the small model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The model that serves when none is named.
pub const DEFAULT_MODEL: &str = "ibm-granite/granite-4.0-350m";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Local {
    /// A hub name, a folder or a GGUF file.
    pub model: String,
    /// By default, the cores that this process may use, up to 8.
    pub threads: Option<std::num::NonZeroUsize>,
    /// Forces `avx512-vnni`, `avx512`, `avx2`, `neon-dot`, `neon`, `portable` or `reference`. By default, the best.
    pub kernels: Option<String>,
    /// The most tokens in a prompt and its answer, if the model allows as many.
    pub context: usize,
    /// The most tokens that the model may write for one request.
    pub max_tokens: usize,
    /// The size cap, in MiB, of the prompt prefixes kept on disk. 0 keeps none.
    pub prefix_cache_mb: u64,
    /// Always pick a tool, for catalogues that have a catch-all. `route.min_confidence` still applies.
    pub require_call: bool,
}

impl Default for Local {
    fn default() -> Self {
        Self {
            model: DEFAULT_MODEL.to_owned(),
            threads: None,
            kernels: None,
            context: 8192,
            max_tokens: 512,
            prefix_cache_mb: 1024,
            require_call: false,
        }
    }
}

/// The confidence at or above which a command of the local model stands, unless the user sets another.
/// A declined request goes on to the next tier and a wrong one runs, so it is well above a half.
pub const DEFAULT_CUT: f64 = 0.7;
