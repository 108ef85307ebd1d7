//! Providers, and the presets for the well-known ones.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::endpoint::parse_address;

/// A wire format.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    /// OpenAI's Chat Completions, and all that copy it.
    #[default]
    ChatCompletions,
    /// Anthropic's Messages.
    Messages,
    /// OpenAI's Responses.
    Responses,
}

impl Api {
    /// As the config and stored exchanges spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ChatCompletions => "chat_completions",
            Self::Messages => "messages",
            Self::Responses => "responses",
        }
    }
}

/// An address, its key and its ways.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// The preset that gives whatever is not set here. Its key variable holds only for its own address.
    pub preset: Option<String>,
    /// The wire format, whatever the model.
    pub api: Option<Api>,
    /// The wire format where `api` is not set, by the start of the model's name.
    pub api_by_model: BTreeMap<String, Api>,
    /// Every wire format in which `serve` may pass a request on. By default `api` alone if that is set, and else any.
    pub apis: Vec<Api>,
    /// The path of a wire format that is not at its usual place. It follows `base_url`, less any `/v1` at its end.
    pub api_paths: BTreeMap<Api, String>,
    /// The address of its API.
    pub base_url: Option<String>,
    /// By default, the first of `models`.
    pub model: Option<String>,
    /// The models to offer by name.
    pub models: Vec<String>,
    /// The endpoint runs on this machine, so it may see private things.
    pub on_machine: bool,
    /// The variable that holds the key.
    pub key_variable: Option<String>,
    /// A program and its arguments. The first line that it prints is the key.
    pub key_command: Vec<String>,
    /// The header that carries the bare key, if not the API's usual one.
    pub key_header: Option<String>,
    /// The name that `max_tokens` has in a request's body.
    pub max_tokens_field: Option<String>,
    /// More fields for each request's body.
    pub extra_body: Map<String, Value>,
    /// More fields for requests that have tools, by the start of the model's name. Not sent to Responses.
    pub extra_body_with_tools: BTreeMap<String, Map<String, Value>>,
    /// More fields for requests that do not stream.
    pub extra_body_unstreamed: Map<String, Value>,
    /// The most tools that one request may have.
    pub max_tools: Option<usize>,
    /// Schemas are sent without `$ref`, `allOf`, `oneOf` or `const`, and with no constraint beside `anyOf`.
    pub plain_schemas: bool,
    /// Params' names must be at most 64 of `[A-Za-z0-9_.-]`, as they always must for Messages.
    pub ascii_params: bool,
    /// Every earlier assistant message must have `reasoning_content`, even one that another model wrote.
    pub needs_reasoning: bool,
    /// Every earlier call must have a thought signature, so another model's calls get Gemini's placeholder.
    pub needs_signature: bool,
    /// Chat messages may have the role `developer`, which otherwise becomes `system`.
    pub developer_role: bool,
    /// Reasoning is refused once anything before it has changed, so it is then left out.
    pub binds_reasoning: bool,
    /// The server drops part of an oversized prompt without saying so, so its token count is checked.
    pub cuts_prompts: bool,
    /// A folder of recorded exchanges, which answers in place of an endpoint.
    pub playback: Option<PathBuf>,
}

/// The built-in providers, by name.
pub fn presets() -> &'static BTreeMap<String, Provider> {
    static PRESETS: LazyLock<BTreeMap<String, Provider>> = LazyLock::new(|| {
        toml::from_str(include_str!("presets.toml")).expect("a test reads presets.toml")
    });
    &PRESETS
}

/// `LM Studio`, `lm-studio` and `lmstudio` are one name.
pub(super) fn by_name<'a>(
    providers: &'a BTreeMap<String, Provider>,
    name: &str,
) -> Option<(&'a String, &'a Provider)> {
    let bare = |name: &str| name.to_lowercase().replace([' ', '-', '_', '.'], "");
    providers
        .get_key_value(name)
        .or_else(|| providers.iter().find(|(known, _)| bare(known) == bare(name)))
}

/// The items of both. In a map, the later one's replace the earlier one's.
fn joined<T: IntoIterator + FromIterator<T::Item>>(earlier: T, later: T) -> T {
    earlier.into_iter().chain(later).collect()
}

impl Provider {
    pub fn default_model(&self) -> Option<String> {
        self.model.as_ref().or(self.models.first()).cloned()
    }

    /// The wire format for a model. Of two starts that its name has, the longer counts.
    pub fn api_for(&self, model: &str) -> Api {
        let by_model = self.api_by_model.iter().rfind(|(start, _)| model.starts_with(*start));
        self.api.or(by_model.map(|(_, api)| *api)).unwrap_or_default()
    }

    /// Whether a request in this wire format is worth sending.
    pub fn speaks(&self, api: Api) -> bool {
        let is_unknown = self.api.is_none() && self.apis.is_empty();
        is_unknown || self.api == Some(api) || self.apis.contains(&api)
    }

    /// Fills the gaps from the preset that this provider names, or else from the one called `name`.
    pub(super) fn over_preset(self, name: &str) -> Self {
        let name = self.preset.as_deref().unwrap_or(name);
        let Some((preset_name, preset)) = by_name(presets(), name) else { return self };
        let preset = preset.clone();
        let origin = |address: &Option<String>| Some(parse_address(address.as_ref()?)?.origin());
        let has_moved = self.base_url.is_some()
            && preset.base_url.is_some()
            && origin(&self.base_url) != origin(&preset.base_url);
        let keeps_key = !has_moved && self.key_command.is_empty();
        Self {
            preset: Some(preset_name.clone()),
            api: self.api.or(preset.api),
            api_by_model: joined(preset.api_by_model, self.api_by_model),
            apis: if self.apis.is_empty() { preset.apis } else { self.apis },
            api_paths: joined(preset.api_paths, self.api_paths),
            base_url: self.base_url.or(preset.base_url),
            models: joined(self.models, preset.models),
            key_variable: self.key_variable.or(preset.key_variable.filter(|_| keeps_key)),
            key_header: self.key_header.or(preset.key_header),
            max_tokens_field: self.max_tokens_field.or(preset.max_tokens_field),
            extra_body: joined(preset.extra_body, self.extra_body),
            extra_body_with_tools: joined(preset.extra_body_with_tools, self.extra_body_with_tools),
            extra_body_unstreamed: joined(preset.extra_body_unstreamed, self.extra_body_unstreamed),
            max_tools: self.max_tools.or(preset.max_tools),
            plain_schemas: self.plain_schemas || preset.plain_schemas,
            ascii_params: self.ascii_params || preset.ascii_params,
            binds_reasoning: self.binds_reasoning || preset.binds_reasoning,
            needs_reasoning: self.needs_reasoning || preset.needs_reasoning,
            needs_signature: self.needs_signature || preset.needs_signature,
            developer_role: self.developer_role || preset.developer_role,
            cuts_prompts: self.cuts_prompts || preset.cuts_prompts,
            ..self
        }
    }
}
