//! A first catalogue for an OpenAPI document: it names the document, and has the likely settings as comments.

use std::path::Path;

use errand_command::http::Operation;
use errand_command::{Catalogue, Tool};
use errand_text::visible_line;

fn operation(tool: &Tool) -> Option<&Operation> {
    tool.http.as_ref()?.operation.as_deref()
}

/// Whether the catalogue was read from a document itself, and not from a file that names one.
pub(super) fn is_document(catalogue: &Catalogue) -> bool {
    catalogue.is_fixed_by_its_files()
        && catalogue.tools().first().is_some_and(|tool| operation(tool).is_some())
}

/// What the service's tools and its catalogue file are called.
pub(super) fn name_for(document: &Path, is_taken: impl Fn(&str) -> bool) -> String {
    let stem = document.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut words = stem.split(|one: char| !one.is_ascii_alphanumeric());
    let is_telling = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && !["openapi", "swagger", "errand", "tools"].contains(word)
    };
    let mut name = words.find(is_telling).unwrap_or("api").to_owned();
    while is_taken(&name) {
        name.push('_');
    }
    name
}

pub(super) fn entry(name: &str, document: &Path, catalogue: &Catalogue) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let first = catalogue.tools().first();
    let address = match first.and_then(|tool| operation(tool)?.server.as_deref()) {
        Some(server) => format!(
            "# Calls go to the address in the document, unless you give one.\n# base_url = {}",
            visible_line(&quoted(server))
        ),
        None => "# The document has no whole address, so nothing can run until you give one.\n\
                 # base_url = \"http://127.0.0.1:8000\""
            .to_owned(),
    };
    let overrides = catalogue
        .tools()
        .iter()
        .map(|tool| visible_line(&format!("# {}.examples = []", quoted(&tool.name))) + "\n");
    format!(
        "# The operations of an OpenAPI document as tools, from `agent-route init`. The file is yours to change.

[openapi.{name}]
document = {document}

{address}

# A key is sent only to a `base_url` that you give.
# headers.Authorization = \"Bearer ${{{variable}_TOKEN}}\"

# Every call asks first, and a DELETE asks even with --yes. If no GET changes anything, let them run unasked.
# trust_gets = true

# How you ask for each operation. An override also takes `phrases`, `description`, `permission` and `bind`.
[openapi.{name}.overrides]
{overrides}",
        document = quoted(&document.to_string_lossy()),
        variable = name.to_uppercase(),
        overrides = overrides.collect::<String>(),
    )
}
