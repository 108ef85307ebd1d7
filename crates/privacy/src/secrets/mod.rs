//! Recognising text that must stay on the machine.
//!
//! Every request is scanned, in processes that live for a millisecond, so the built-in kinds compile no regex.

mod keys;
mod labelled;
mod names;
mod numbers;
mod plain;
mod randomness;
mod tables;

use std::collections::BTreeSet;
use std::ops::Range;

use errand_text::{composed, tr};
use regex::{Regex, RegexBuilder};
use serde_json::Value;

pub use self::names::names_a_secret;
use self::plain::Plain;

/// A reason for something to stay on the machine. Its `Display` is the name in `held_back`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    ApiKey,
    MarkedPrivate,
    Pattern,
    PaymentCard,
    PrivateKey,
    PrivateTool,
    ResidentId,
    Strict,
}

pub type Kinds = BTreeSet<Kind>;

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::ApiKey => "api_key",
            Self::MarkedPrivate => "marked_private",
            Self::Pattern => "pattern",
            Self::PaymentCard => "payment_card",
            Self::PrivateKey => "private_key",
            Self::PrivateTool => "private_tool",
            Self::ResidentId => "resident_id",
            Self::Strict => "strict",
        })
    }
}

/// How far a secret may reach to either side of a cut, in bytes, and still be seen whole.
pub const CUT_MARGIN: usize = 256;

/// What stands in the place of a secret.
const MASK: &str = "[withheld]";

/// A secret, and the bytes that it takes up.
type Finding = (Kind, Range<usize>);

/// Whether the text holds one of the kinds of secret that need no pattern from the config.
pub fn holds_secret(text: &str) -> bool {
    !Secrets::default().in_text(text).is_empty()
}

/// The text with a mask in the place of each of the `known` secrets, however it is escaped there.
pub fn mask_known(text: &str, known: &[&str], mask: &str) -> String {
    let plain = Plain::new("", text);
    let spans = known.iter().flat_map(|secret| {
        let escaped = occurrences(&plain.text, secret).map(|span| plain.in_source(span));
        escaped.chain(occurrences(text, secret))
    });
    replaced(text, spans.collect(), mask)
}

fn occurrences(text: &str, part: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(part).map(|(at, found)| at..at + found.len())
}

fn replaced(text: &str, mut spans: Vec<Range<usize>>, mask: &str) -> String {
    spans.sort_by_key(|span| span.start);
    let (mut masked, mut done) = (String::new(), 0);
    for span in spans.into_iter().filter(|span| !span.is_empty()) {
        if span.start >= done {
            masked += &text[done..text.floor_char_boundary(span.start)];
            masked += mask;
        }
        done = done.max(text.ceil_char_boundary(span.end));
    }
    masked + &text[done..]
}

pub(crate) struct Secrets {
    patterns: Vec<Regex>,
    /// The user's own keys, whatever they look like.
    own_keys: Vec<String>,
}

impl Default for Secrets {
    fn default() -> Self {
        let keys =
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().ends_with(b"_API_KEY"));
        let own_keys = keys
            .filter_map(|(_, key)| Some(key.to_str()?.trim().to_owned()))
            .filter(|key| key.len() >= 12);
        Self { patterns: Vec::new(), own_keys: own_keys.collect() }
    }
}

/// The error does not quote the pattern, which may itself be a secret.
fn compile(number: usize, pattern: &str) -> Result<Regex, String> {
    if pattern.contains(char::is_control) {
        return Err(tr!(
            "pattern {number} has a control character, which is what `\\b` becomes in double quotes; write the pattern in single quotes",
            "第 {number} 个模式含有控制字符（双引号中的 `\\b` 就会变成控制字符）；请改用单引号书写"
        ));
    }
    RegexBuilder::new(pattern).case_insensitive(true).build().map_err(|error| {
        let error = error.to_string();
        let fault = error.lines().last().unwrap_or_default();
        tr!(
            "pattern {number} is not a regular expression ({fault})",
            "第 {number} 个模式不是有效的正则表达式（{fault}）"
        )
    })
}

impl Secrets {
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let patterns = (1..).zip(patterns).map(|(number, pattern)| compile(number, pattern));
        Ok(Self { patterns: patterns.collect::<Result<_, _>>()?, ..Self::default() })
    }

    pub fn cut<'a>(&self, text: &'a str, limit: usize) -> &'a str {
        let at = |place: usize| text.floor_char_boundary(place);
        let around = at(limit.saturating_sub(CUT_MARGIN))..at(limit.saturating_add(CUT_MARGIN));
        let is_plain = text.len() <= limit || self.in_text(&text[around.clone()]).is_empty();
        &text[..if is_plain { at(limit) } else { around.end }]
    }

    /// The secrets in a text, which is the value of the field `name` unless that is empty.
    fn find(&self, name: &str, text: &str) -> Vec<Finding> {
        let plain = Plain::new(name, text);
        let cells = tables::cells(&plain.text);
        let mut found = numbers::find(&plain.text, &cells);
        found.extend(keys::find(&plain.text));
        let labelled = labelled::find(&plain.text, &cells);
        found.extend(labelled.into_iter().map(|span| (Kind::ApiKey, span)));
        found.iter_mut().for_each(|(_, span)| *span = plain.in_source(span.clone()));

        found.extend(self.find_own(text));
        let (start, unescaped) = plain.without_name();
        if unescaped != text {
            let in_source =
                |span: Range<usize>| plain.in_source(start + span.start..start + span.end);
            found.extend(self.find_own(unescaped).map(|(kind, span)| (kind, in_source(span))));
        }
        // An accent may have been typed apart from its letter.
        let is_missed = !text.is_ascii() && !found.iter().any(|(kind, _)| *kind == Kind::Pattern);
        let is_match = |pattern: &Regex| pattern.is_match(&composed(unescaped).to_lowercase());
        if is_missed && self.patterns.iter().any(is_match) {
            found.push((Kind::Pattern, 0..text.len()));
        }
        found
    }

    fn find_own(&self, text: &str) -> impl Iterator<Item = Finding> {
        let keys = self.own_keys.iter().flat_map(|key| occurrences(text, key));
        let matches = self.patterns.iter().flat_map(|pattern| pattern.find_iter(text));
        keys.map(|span| (Kind::ApiKey, span)).chain(matches.map(|one| (Kind::Pattern, one.range())))
    }

    fn kinds(&self, name: &str, text: &str) -> Kinds {
        self.find(name, text).into_iter().map(|(kind, _)| kind).collect()
    }

    pub fn in_text(&self, text: &str) -> Kinds {
        self.kinds("", text)
    }

    pub fn in_value(&self, value: &Value) -> Kinds {
        self.in_field("", value)
    }

    fn in_field(&self, name: &str, value: &Value) -> Kinds {
        match value {
            Value::String(text) => self.kinds(name, text),
            Value::Number(number) => self.kinds(name, &number.to_string()),
            Value::Array(items) => {
                let name = names::of_items(name, items);
                let mut found: Kinds =
                    items.iter().flat_map(|item| self.in_field(name, item)).collect();
                // Only the whole list shows that a check digit fits by chance.
                if items.len() > 2 && found.contains(&Kind::PaymentCard) {
                    let is_card = self.kinds(name, &value.to_string()).contains(&Kind::PaymentCard);
                    found.retain(|kind| is_card || *kind != Kind::PaymentCard);
                }
                found
            }
            Value::Object(fields) => {
                let in_field = |(own, field): (&String, &Value)| {
                    let found = self.in_field(names::of_member(own, name, fields), field);
                    found.into_iter().chain(self.in_text(own))
                };
                fields.iter().flat_map(in_field).collect()
            }
            Value::Null | Value::Bool(_) => Kinds::new(),
        }
    }

    /// Masks each secret in the value of the field `name`, and gives their kinds.
    pub fn mask_text(&self, name: &str, text: &mut String) -> Kinds {
        let (kinds, spans): (Kinds, Vec<_>) = self.find(name, text).into_iter().unzip();
        if !spans.is_empty() {
            *text = replaced(text, spans, MASK);
        }
        kinds
    }

    /// The same, for any value. A number that is a secret becomes a text.
    pub fn mask(&self, name: &str, value: &mut Value) -> Kinds {
        if let Value::String(text) = value {
            return self.mask_text(name, text);
        }
        let found = self.in_field(name, value);
        match value {
            _ if found.is_empty() => {}
            Value::Array(items) => {
                let name = names::of_items(name, items).to_owned();
                items.iter_mut().for_each(|item| drop(self.mask(&name, item)));
            }
            Value::Object(fields) => {
                let names: Vec<String> =
                    fields.keys().map(|own| names::of_member(own, name, fields).into()).collect();
                for ((mut own, mut field), name) in std::mem::take(fields).into_iter().zip(names) {
                    self.mask(&name, &mut field);
                    self.mask_text("", &mut own);
                    fields.insert(own, field);
                }
            }
            _ => *value = MASK.into(),
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets() -> Secrets {
        Secrets::new(&[r"project-\d+".to_owned()]).unwrap()
    }

    fn kinds(text: &str) -> Vec<String> {
        secrets().in_text(text).iter().map(Kind::to_string).collect()
    }

    #[test]
    fn no_cut_leaves_part_of_a_secret_unrecognised() {
        let key = format!("sk-{}", "a1B2c3D4".repeat(4));
        for secret in ["4111 1111 1111 1111", "11010519491231002X", "project-7", &key] {
            let text = format!("{0} {secret} {0}", "好".repeat(200));
            for limit in (300..900).step_by(3) {
                let kept = secrets().cut(&text, limit);
                let is_recognised = !secrets().in_text(kept).is_empty();
                assert!(is_recognised || !kept.contains(&secret[..1]), "{limit}: {secret}");
            }
        }
        assert_eq!(secrets().cut("plain words", 5), "plain");
    }

    #[test]
    fn secrets_are_found_as_people_write_them() {
        let tail = "a1B2c3D4".repeat(4);
        let table = [
            ("pay with 4111111111111111.", "payment_card"),
            ("卡号４１１１ １１１１ １１１１ １１１１付款", "payment_card"),
            ("order 12 5555-5555-5555-4444 12 29", "payment_card"),
            ("3782 822463 10005", "payment_card"),
            ("4111.1111.1111.1111", "payment_card"),
            ("身份证11010519491231002X。", "resident_id"),
            ("110105 19491231 002x", "resident_id"),
            (&format!("用sk-proj-{tail}登录"), "api_key"),
            (&format!("TOKEN=ghp_{tail}"), "api_key"),
            (&format!("my api key is {tail}"), "api_key"),
            (&format!(r#"{{"log": "hello\nsk-{tail}"}}"#), "api_key"),
            (&format!(r"hello\u0009sk-{tail}"), "api_key"),
            (&format!(r#"{{\"token\": \"{tail}\"}}"#), "api_key"),
            (&format!("\x1b[1;31msk-{tail}\x1b[0m"), "api_key"),
            (&format!("/?q=use%20sk-{tail}"), "api_key"),
            (&format!("OPENAI_sk-proj-{tail}"), "api_key"),
            (&format!("token:\n\t{tail}"), "api_key"),
            (r"4111\n1111\n1111\n1111", "payment_card"),
            ("-----BEGIN OPENSSH PRIVATE KEY-----", "private_key"),
            ("about Project-７", "pattern"),
        ];
        for (text, kind) in table {
            assert_eq!(kinds(text), [kind], "{text}");
        }
    }

    #[test]
    fn a_mask_covers_the_secret_as_it_was_written() {
        let text = r#"好 {\"token\":\"a1B2c3D4\/a1B2c3D4\"} ４１１１１１１１１１１１１１１１!"#;
        let mut masked = text.to_owned();
        secrets().mask_text("", &mut masked);
        assert_eq!(masked, r#"好 {\"token\":\"[withheld]\"} [withheld]!"#);
        let echoes = r"a/b+c a\/b+c a%2Fb%2Bc a\u002fb+c a&#x2F;b+c";
        assert_eq!(mask_known(echoes, &["a/b+c"], "*"), "* * * * *");
    }

    #[test]
    fn near_misses_are_not_secrets() {
        let table = [
            "4111111111111112",
            "0.4111111111111111",
            "41 11 11 11 11 11 11 11",
            "call 13800138000 at 1767225600000",
            "110105194912310021",
            "the task-management-system-2026 uses sk-learn-style-estimators",
            r"100% of C:\users\x and 50%好 \u12",
            "my_hf_model_for_the_2026_season_of_long_names",
            "what is a private key or an api key",
            "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        ];
        for text in table {
            assert_eq!(kinds(text), [""; 0], "{text}");
        }
    }
}
