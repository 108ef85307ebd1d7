//! Files that a request carries in base64. Those that are text are read; images, sounds and PDFs are not.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Map, Value};

use crate::secrets::{Kinds, Secrets};

/// The name of the field in which this part of a message may have bare base64.
pub(crate) fn field(part: &Map<String, Value>) -> &'static str {
    match part.get("type").and_then(Value::as_str) {
        Some("base64") => "data",
        Some("image_generation_call") => "result",
        None if part.contains_key("format") => "data",
        _ => "file_data",
    }
}

/// Masks the file in a `data:` URL. It gives `None` if the text is no such URL.
pub(crate) fn mask_data_url(secrets: &Secrets, text: &mut String) -> Option<Kinds> {
    let (heading, _) = text.strip_prefix("data:")?.split_once(";base64,")?;
    let start = "data:".len() + heading.len() + ";base64,".len();
    let is_plain = secrets.in_text(heading).is_empty();
    is_plain.then(|| mask_base64(secrets, text, start))?
}

/// Masks the file that begins at `start`. It gives `None` if that is not base64.
pub(crate) fn mask_base64(secrets: &Secrets, text: &mut String, start: usize) -> Option<Kinds> {
    let config = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    let digits = text[start..].replace(['\r', '\n'], "").replace('-', "+").replace('_', "/");
    let bytes = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(digits).ok()?;
    let mut content = match errand_text::decode(&bytes) {
        Ok(content) => content,
        Err(_) if bytes.contains(&0) => return Some(Kinds::new()),
        // Keys are ASCII, whatever the encoding around them.
        Err(_) => String::from_utf8_lossy(&bytes).into_owned(),
    };
    let found = secrets.mask_text("", &mut content);
    if !found.is_empty() {
        text.replace_range(start.., &STANDARD.encode(content));
    }
    Some(found)
}
