//! Secrets that are known by their own form, with no label.

use std::ops::Range;

use super::names::{name_before, names_a_position};
use super::plain::{before, leading, span_of, trailing};
use super::randomness::{is_placeholder, is_random};
use super::{Finding, Kind, occurrences};

/// How well-known keys begin, by the least that follows.
const PREFIXES: [(usize, &str); 4] = [
    (12, "LTAI"),
    (
        16,
        "sk- sk_live_ sk_test_ rk_live_ rk_test_ glpat- xoxa- xoxb- xoxp- xoxr- xoxs- xapp- AKIA ASIA",
    ),
    (20, "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ whsec_ shpat_ GOCSPX- dckr_pat_ hvs. ya29. tvly-"),
    (
        30,
        "hf_ gsk_ xai- npm_ pypi- pplx- nvapi- r8_ ntn_ lin_api_ dop_v1_ SG. AIza AGE-SECRET-KEY-",
    ),
];
const SHORTEST_KEY: usize = 16;
/// Addresses whose path is the credential.
const WEBHOOKS: [&str; 3] =
    ["hooks.slack.com/services/", "discord.com/api/webhooks/", "/open-apis/bot/v2/hook/"];

fn is_token_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.')
}

pub(super) fn find(text: &str) -> Vec<Finding> {
    let mut found: Vec<Finding> = private_keys(text).map(|span| (Kind::PrivateKey, span)).collect();
    for token in text.split(|one| !is_token_part(one)).filter(|token| token.len() >= SHORTEST_KEY) {
        let start = span_of(text, token).start;
        let token = token.trim_end_matches('.');
        let web_token =
            || web_token(token).filter(|_| !names_a_position(name_before(text, start).text));
        let at = prefixed(token).or_else(web_token);
        found.extend(at.map(|at| (Kind::ApiKey, start + at..start + token.len())));
    }
    for address in WEBHOOKS.iter().flat_map(|address| occurrences(text, address)) {
        let path = leading(&text[address.end..], |one| is_token_part(one) || one == '/');
        if path.len() >= 24 && !is_placeholder(path) {
            found.push((Kind::ApiKey, span_of(text, path)));
        }
    }
    found
}

/// Where a key with a known prefix begins: at the start, or after a name as in `OPENAI_sk-…`.
fn prefixed(token: &str) -> Option<usize> {
    let after_names = token.match_indices(['-', '_', '.']).map(|(at, _)| at + 1);
    std::iter::once(0).chain(after_names.take_while(|at| *at <= 40)).find(|&at| {
        let is_key = |prefix: &str, least: usize| {
            let (start, rest) = token[at..].split_at_checked(prefix.len())?;
            // A phone capitalises the start of a sentence.
            let is_same = start == prefix || (at == 0 && prefix == "sk-" && start == "Sk-");
            Some(is_same && rest.len() >= least && is_body(prefix, rest, least))
        };
        PREFIXES.iter().any(|(least, prefixes)| {
            prefixes.split(' ').any(|prefix| is_key(prefix, *least) == Some(true))
        })
    })
}

/// Words joined by dashes, as in "sk-learn-style-estimators", are no key.
fn is_body(prefix: &str, rest: &str, least: usize) -> bool {
    let first = leading(rest, |one| one.is_ascii_alphanumeric());
    match prefix {
        _ if is_placeholder(rest) => false,
        "AKIA" | "ASIA" => first.len() >= least && first == first.to_ascii_uppercase(),
        _ => {
            is_random(rest)
                || rest.bytes().filter(u8::is_ascii_digit).count() > 4
                || rest.split(['-', '_', '.']).any(|run| run.len() >= least)
        }
    }
}

/// Where a JSON web token begins. Its first two parts are JSON objects in base64.
fn web_token(token: &str) -> Option<usize> {
    token.find("eyJ").filter(|at| token[*at..].contains(".eyJ"))
}

/// Each key from its first line to its last, or as much of it as the text has.
fn private_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    let lower = if text.contains("-----") { text.to_ascii_lowercase() } else { String::new() };
    let endings = ["private key-----", "private key block-----"];
    let mut marks = Vec::from_iter(endings.iter().flat_map(|ending| occurrences(&lower, ending)));
    marks.sort_by_key(|mark| mark.start);
    let mut spans = Vec::new();
    let mut begun = None;
    for mark in marks {
        let heading = trailing(before(&lower, mark.start, 40), |one| one != '-');
        match heading.starts_with("end") {
            true => spans.push(begun.take().unwrap_or(0)..mark.end),
            false => begun = begun.or(Some(mark.start - heading.len())),
        }
    }
    let unended = begun.into_iter().chain(text.find("PuTTY-User-Key-File"));
    spans.into_iter().chain(unended.map(|start| start..text.len()))
}
