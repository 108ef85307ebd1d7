//! `/v1/models`, with the fields that OpenAI's clients and Anthropic's each need.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::{Value, json};

use super::Shared;
use super::refusal::json_response;

/// The model's name with which a request insists on the hosted model.
pub(super) const REMOTE_MODEL: &str = "errand-remote";

fn described(name: &str) -> Value {
    json!({
        "id": name, "object": "model", "created": 0, "owned_by": "errand",
        "type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active",
    })
}

pub(super) async fn all(State(server): Shared) -> Response {
    let hosted =
        server.upstream.iter().filter_map(|upstream| upstream.settings.endpoint.model.as_deref());
    let all: Value = ["errand", REMOTE_MODEL].into_iter().chain(hosted).map(described).collect();
    json_response(StatusCode::OK, None, &json!({"object": "list", "data": all, "has_more": false}))
}

/// Any name is served, so that an app need change only its base URL.
pub(super) async fn one(Path(name): Path<String>) -> Response {
    json_response(StatusCode::OK, None, &described(&name))
}
