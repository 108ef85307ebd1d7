//! Telling the user which credential a document's `securitySchemes` ask for.

use errand_text::{excerpt, tr};
use serde_json::Value;

use super::Service;
use super::operation::Entry;
use super::schemas::follow;
use crate::http::Operation;

enum Credential<'a> {
    /// Its name, and what comes before the secret in its value.
    Header(&'a str, String),
    Query(&'a str),
}

impl<'a> Credential<'a> {
    /// `None` for a scheme that errand cannot meet, such as mutual TLS.
    fn of(scheme: &'a Value) -> Option<Self> {
        let authorization = |kind: &str| Some(Self::Header("Authorization", format!("{kind} ")));
        match (scheme["type"].as_str()?, scheme["in"].as_str(), scheme["name"].as_str()) {
            ("apiKey", Some("header"), Some(name)) => Some(Self::Header(name, String::new())),
            ("apiKey", Some("cookie"), Some(name)) => {
                Some(Self::Header("Cookie", format!("{name}=")))
            }
            ("apiKey", Some("query"), Some(name)) => Some(Self::Query(name)),
            ("oauth2" | "openIdConnect", ..) => authorization("Bearer"),
            ("http", ..) => match scheme["scheme"].as_str()?.to_lowercase().as_str() {
                "bearer" => authorization("Bearer"),
                "basic" => authorization("Basic"),
                _ => authorization(scheme["scheme"].as_str()?),
            },
            _ => None,
        }
    }

    fn is_given(&self, service: &Service, operation: &Operation) -> bool {
        let (Self::Header(name, _) | Self::Query(name)) = self;
        let url = service.base_url.as_deref().unwrap_or_default();
        operation.fields.values().any(|field| field.name.eq_ignore_ascii_case(name))
            || match self {
                Self::Header(_, before) if before == "Basic " && url.contains('@') => true,
                Self::Header(..) => {
                    service.headers.keys().any(|own| own.eq_ignore_ascii_case(name))
                }
                Self::Query(_) => url.contains(&format!("{name}=")),
            }
    }

    /// What to write in the catalogue.
    fn setting(&self, variable: &str) -> String {
        let setting = match self {
            Self::Header(name, before) => format!("headers.{name} = \"{before}${{{variable}}}\""),
            Self::Query(name) => format!("base_url = \"…?{name}=${{{variable}}}\""),
        };
        let is_basic = matches!(self, Self::Header(_, before) if before == "Basic ");
        let note =
            is_basic.then(|| tr!(" (user:password in base64)", "（base64 编码的 用户名:密码）"));
        format!("`{}`{}", excerpt(&setting, 200), note.unwrap_or_default())
    }
}

/// What to set, unless the catalogue meets one of the operation's requirements. Where a document
/// never `says_which` of its schemes apply, any one does.
pub(super) fn hint(
    entry: &Entry,
    operation: &Operation,
    service: &Service,
    entry_name: Option<&str>,
    says_which: bool,
) -> Option<String> {
    let schemes = entry.document["components"]["securitySchemes"].as_object()?;
    let required = entry.operation.get("security").unwrap_or(&entry.document["security"]);
    let choices: Vec<Vec<&String>> = match says_which {
        true => {
            let sets = required.as_array()?.iter().filter_map(Value::as_object);
            sets.map(|set| set.keys().collect()).collect()
        }
        false => schemes.keys().map(|name| vec![name]).collect(),
    };
    let credential =
        |name: &&String| Credential::of(follow(entry.document, schemes.get(*name)?).ok()?);
    let missing = choices.iter().filter_map(|names| {
        let mut all: Vec<Credential> = names.iter().map(credential).collect::<Option<_>>()?;
        all.retain(|one| !one.is_given(service, operation));
        Some(all)
    });
    let missing = missing.min_by_key(Vec::len).filter(|missing| !missing.is_empty())?;

    let name = entry_name.unwrap_or("NAME");
    let stem = name.to_uppercase().replace(|one: char| !one.is_ascii_alphanumeric(), "_");
    let variable = |at: usize| {
        if at == 0 { format!("{stem}_API_KEY") } else { format!("{stem}_{}_API_KEY", at + 1) }
    };
    let settings = missing.iter().enumerate().map(|(at, one)| one.setting(&variable(at)));
    let settings = settings.collect::<Vec<_>>().join(", ");
    let title = excerpt(entry.document["info"]["title"].as_str().unwrap_or("OpenAPI"), 80);
    Some(match (entry_name.is_none(), service.base_url.is_some()) {
        (true, _) => tr!(
            "the document “{title}” asks for a credential; name it under `[openapi.NAME]` in a catalogue, with a `base_url` and {settings}",
            "文档“{title}”要求提供凭据；请在工具目录的 `[openapi.NAME]` 下引用它，并给出 `base_url` 和 {settings}"
        ),
        (_, false) => tr!(
            "`{name}` asks for a credential; under `[openapi.{name}]`, set `base_url` and {settings}",
            "`{name}` 要求提供凭据；请在 `[openapi.{name}]` 下设置 `base_url` 和 {settings}"
        ),
        _ => tr!(
            "`{name}` asks for a credential; under `[openapi.{name}]`, set {settings}",
            "`{name}` 要求提供凭据；请在 `[openapi.{name}]` 下设置 {settings}"
        ),
    })
}
