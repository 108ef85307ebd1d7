//! What a provider demands of a request's body, whoever wrote it.

use errand_config::remote::Api;
use serde_json::{Map, Value, json};

use crate::settings::Settings;

const TOKEN_LIMITS: [&str; 2] = ["max_tokens", "max_completion_tokens"];
/// What Gemini takes in the place of a signature, for a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// The fields that the config and the preset add to this body.
pub fn extra_fields(
    body: &Map<String, Value>,
    api: Api,
    settings: &Settings,
) -> Map<String, Value> {
    let provider = &settings.endpoint.provider;
    let mut fields = Map::new();
    // They were written for the provider's usual protocol, and Messages shares none with the others.
    if (api == Api::Messages) != (settings.api == Api::Messages) {
        return fields;
    }
    if body.get("stream") != Some(&Value::Bool(true)) {
        fields.extend(provider.extra_body_unstreamed.clone());
    }
    // These are what the older protocols need to take tools at all.
    if body.contains_key("tools") && api != Api::Responses {
        let by_model = provider.extra_body_with_tools.iter();
        let own = by_model.filter(|(start, _)| settings.model().starts_with(*start));
        fields.extend(own.flat_map(|(_, fields)| fields.clone()));
    }
    fields.extend(provider.extra_body.clone());
    fields
}

/// Changes the body only where the provider would refuse or ignore it.
pub fn adapt(body: &mut Map<String, Value>, api: Api, settings: &Settings) {
    let provider = &settings.endpoint.provider;
    let conversation = if api == Api::Responses { "input" } else { "messages" };
    for message in messages(body, conversation) {
        if message["role"] == "developer" && !provider.developer_role {
            message["role"] = "system".into();
        }
    }
    match api {
        Api::ChatCompletions => {
            // Of an endpoint that is no preset, only the client may know which name it takes.
            let usual = provider.preset.as_ref().map(|_| TOKEN_LIMITS[0]);
            if let Some(name) = provider.max_tokens_field.as_deref().or(usual) {
                rename_token_limit(body, name);
            }
            let answers = messages(body, conversation).filter(|one| one["role"] == "assistant");
            answers.for_each(|message| adapt_assistant_message(message, settings));
        }
        // The model's name can bring a user here whose settings were written for Chat Completions.
        Api::Responses => {
            rename_token_limit(body, "max_output_tokens");
            if let Some(effort) = body.shift_remove("reasoning_effort")
                && let Value::Object(reasoning) = body.entry("reasoning").or_insert(json!({}))
            {
                reasoning.entry("effort").or_insert(effort);
            }
        }
        Api::Messages => {}
    }
}

fn rename_token_limit(body: &mut Map<String, Value>, name: &str) {
    for other in TOKEN_LIMITS.into_iter().filter(|other| *other != name) {
        if let Some(limit) = body.shift_remove(other).filter(|limit| !limit.is_null())
            && body.get(name).is_none_or(Value::is_null)
        {
            body.insert(name.to_owned(), limit);
        }
    }
}

fn messages<'a>(
    body: &'a mut Map<String, Value>,
    field: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    body.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}

fn adapt_assistant_message(message: &mut Value, settings: &Settings) {
    let provider = &settings.endpoint.provider;
    // An empty string counts as none.
    if provider.needs_reasoning && message["reasoning_content"].as_str().is_none_or(str::is_empty) {
        message["reasoning_content"] = " ".into();
    }
    let needs_signature = provider.needs_signature || settings.model().starts_with("gemini-");
    // Gemini signs only the first of its own calls, and wants them all back unchanged.
    if needs_signature
        && let Some(Value::Array(calls)) = message.get_mut("tool_calls")
        && calls.iter().all(|call| call.is_object() && call["extra_content"].is_null())
    {
        for call in calls {
            call["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
        }
    }
}
