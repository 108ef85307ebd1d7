//! What it takes to call a tool over HTTP. This crate only describes the call.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An HTTP method.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Method {
    #[default]
    Get,
    Head,
    Options,
    Post,
    Put,
    Patch,
    Delete,
    Query,
    /// One that only an OpenAPI document can name, such as `COPY`.
    #[serde(untagged)]
    #[schemars(skip)]
    Other(String),
}

impl Method {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Options => "OPTIONS",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
            Self::Query => "QUERY",
            Self::Other(name) => name,
        }
    }

    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Get | Self::Head | Self::Query)
    }

    /// Whether params usually travel in a body, and not in the query.
    pub fn has_body(&self) -> bool {
        matches!(self, Self::Post | Self::Put | Self::Patch | Self::Query)
    }
}

impl std::fmt::Display for Method {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// The request that carries out a tool. `${VAR}` in its texts comes from the environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Http {
    #[serde(default)]
    pub method: Method,
    /// The address, with `{param}` in its path or its query.
    pub url: String,
    /// They take `{param}` too. They may hold keys, so they are never written out.
    #[serde(default, skip_serializing)]
    pub headers: BTreeMap<String, String>,
    /// Sends the body as a form, and not as JSON.
    #[serde(default)]
    pub form: bool,
    /// What an OpenAPI document adds. `url` is then the user's base URL, or empty.
    #[serde(skip)]
    pub operation: Option<Arc<Operation>>,
    /// The addresses of all the catalogue's HTTP tools, none of which a param may lead to.
    #[serde(skip)]
    pub neighbours: Arc<[Addresses]>,
}

/// The address of a tool that was written by hand, or those of a whole document.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Addresses {
    /// As in [`Http::url`].
    pub url: String,
    /// As in [`Operation::server`].
    pub server: Option<String>,
    /// What may follow it.
    pub paths: Arc<[String]>,
}

impl Http {
    pub(crate) fn addresses(&self) -> Addresses {
        let (server, paths) = match &self.operation {
            Some(operation) => (operation.server.clone(), Arc::clone(&operation.all_paths)),
            None => (None, [String::new()].into()),
        };
        Addresses { url: self.url.clone(), server, paths }
    }
}

/// An operation of an OpenAPI document. Its texts are not the user's, so no variable in them is read.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Operation {
    /// The document's own base URL, if that is a whole address.
    pub server: Option<String>,
    /// With `{name}` for each path parameter.
    pub path: String,
    /// Every path of the document.
    pub all_paths: Arc<[String]>,
    /// Where each of the tool's params goes.
    pub fields: BTreeMap<String, Field>,
    /// The body's media type, if it has one.
    pub media_type: Option<String>,
    /// The body is sent even if it is empty.
    pub needs_body: bool,
    /// How the members of a form are written, where that is not [`Style::FormField`].
    pub form_styles: BTreeMap<String, Style>,
    /// What to set, if the document asks for a credential that the catalogue does not give.
    pub missing_credential: Option<String>,
}

/// A param's place in the request.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// Its name there.
    pub name: String,
    pub place: Place,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Path,
    Query,
    Header,
    /// A member of the body.
    Body,
    WholeBody,
}

/// How an array or an object is written outside JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `tag=a&tag=b`, and a pair for each member.
    Repeated,
    /// `tag=a,b`.
    Joined(char),
    /// `R=1,G=2`, and an array with commas.
    Exploded,
    /// `filter[name]=a`, `tag[]=a` and `items[0][name]=a`.
    Bracketed,
    /// `tag=a&tag=b`, and an object as JSON.
    FormField,
    Json,
}

impl Field {
    pub fn new(name: &str, place: Place, style: Style) -> Self {
        Self { name: name.to_owned(), place, style }
    }
}
