//! A catalogue's file as a value, from JSON, TOML or YAML.

use std::path::Path;

use errand_text::{read_text, tr};
use jsonc_parser::ParseOptions;
use serde_json::Value;

use crate::MAX_LINE_BYTES;
use crate::problem::is_deeper_than;
use crate::unique_keys::UniqueKeys;

pub(crate) fn read_file(path: &Path) -> Result<Value, String> {
    let text = read_text(path, MAX_LINE_BYTES as u64)
        .map_err(|error| tr!("cannot read the catalogue: {error}", "无法读取工具目录：{error}"))?;
    let extension = path.extension().and_then(|extension| extension.to_str());
    let value = match extension.map(str::to_lowercase).as_deref() {
        Some("toml") => read_toml(&text),
        Some("json" | "jsonc") => read_json(&text),
        Some("yaml" | "yml") => read_yaml(&text),
        _ if looks_like_json(&text) => read_json(&text),
        _ if text.lines().any(opens_a_document) => read_yaml(&text),
        _ => read_toml(&text),
    }?;
    if is_deeper_than(&value, errand_parser::MAX_DEPTH) {
        return Err(errand_parser::Error::TooDeep.to_string());
    }
    Ok(value)
}

fn looks_like_json(text: &str) -> bool {
    let start = text.trim_start();
    start.starts_with(['{', '/'])
        || start.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']))
}

fn opens_a_document(line: &str) -> bool {
    line.starts_with("openapi:") || line.starts_with("swagger:")
}

fn read_toml(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error| tr!("not valid TOML: {error}", "不是有效的 TOML：{error}"))
}

/// JSON, perhaps with the comments and trailing commas that editors allow in their own settings.
fn read_json(text: &str) -> Result<Value, String> {
    const WITH_COMMENTS: ParseOptions = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    // Every start may read a large catalogue, so plain JSON takes the optimised parser.
    let read = match serde_json::from_str(text) {
        Err(error) if !error.is_data() => jsonc_parser::parse_to_serde_value(text, &WITH_COMMENTS)
            .map_err(|error| error.to_string()),
        read => read.map_err(|error| error.to_string()),
    };
    read.map(|UniqueKeys(value)| value)
        .map_err(|error| tr!("not valid JSON: {error}", "不是有效的 JSON：{error}"))
}

fn read_yaml(text: &str) -> Result<Value, String> {
    crate::yaml::read(text)
        .map_err(|error| tr!("not valid YAML: {error}", "不是有效的 YAML：{error}"))
}
