//! Writing a conversation as a request's body, in each protocol.

mod chat;
mod messages;
mod responses;
#[cfg(test)]
mod tests;

use errand_config::remote::Api;
use errand_hosted::{Settings, adapt, extra_fields};
use serde_json::{Map, Value};

use crate::conversation::Conversation;

pub(crate) fn body(conversation: &Conversation, settings: &Settings) -> Map<String, Value> {
    let Settings { remote, endpoint, api, .. } = settings;
    let mut body = Map::new();
    body.extend(endpoint.model.clone().map(|model| ("model".into(), model.into())));
    body.extend(match api {
        Api::ChatCompletions => chat::fields(conversation, remote.stream),
        Api::Messages => messages::fields(conversation),
        Api::Responses => responses::fields(conversation),
    });
    body.insert("stream".into(), remote.stream.into());
    body.extend(remote.temperature.map(|temperature| ("temperature".into(), temperature.into())));
    let limit_field = endpoint.provider.max_tokens_field.as_deref().unwrap_or("max_tokens");
    body.extend(remote.max_tokens.map(|limit| (limit_field.into(), limit.into())));
    body.extend(extra_fields(&body, *api, settings));
    adapt(&mut body, *api, settings);
    body
}
