//! The `[feishu]` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each variable, and the key that it sets.
pub(crate) const ENVIRONMENT: &[(&str, &str)] = &[];

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Feishu {}
