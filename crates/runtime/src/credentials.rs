//! The credentials with which a server or a service is reached, and keeping them out of what it says.

use errand_text::tr;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};

/// Anything shorter would be found in ordinary text.
const SHORTEST_SECRET: usize = 6;

/// Whether any part of the name says so, as in `X-Token-Id`, though not in `keyword`.
pub(crate) fn is_secret_name(name: &str) -> bool {
    name.split(['-', '_']).chain([name]).any(errand_privacy::names_a_secret)
}

pub(crate) fn mask<'a>(text: &str, secrets: impl Iterator<Item = &'a str>) -> String {
    let secrets: Vec<&str> = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET).collect();
    errand_privacy::mask_known(text, &secrets, "***")
}

pub(crate) fn address(text: &str) -> Result<Url, String> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        tr!("its `url` is not an http or https address", "它的 `url` 不是 http 或 https 地址")
    })
}

/// A header that no log shows.
pub(crate) fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let mut value = HeaderValue::from_str(value).ok();
    value.iter_mut().for_each(|value| value.set_sensitive(true));
    HeaderName::try_from(name).ok().zip(value).ok_or_else(|| {
        tr!("its header `{name}` is not valid HTTP", "它的请求头 `{name}` 不符合 HTTP 规范")
    })
}
