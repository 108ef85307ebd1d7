//! A text as it would be read: with no escapes, colours, invisible characters or full-width forms.

use std::ops::Range;

use unicode_normalization::char::decompose_compatible;

const ENTITIES: [(&str, char); 6] =
    [("quot", '"'), ("apos", '\''), ("amp", '&'), ("lt", '<'), ("gt", '>'), ("nbsp", ' ')];

pub(super) struct Plain {
    pub text: String,
    /// Each place in `text` from which it runs beside the source again, and that place in the source.
    shifts: Vec<(usize, usize)>,
    source_length: usize,
    has_name: bool,
}

impl Plain {
    /// With a `name`, it reads `"name": "source"`, so that a field is judged as its JSON text would be.
    pub fn new(name: &str, source: &str) -> Self {
        let has_name = !name.is_empty();
        let mut text = if has_name { format!("\"{name}\": \"") } else { String::new() };
        let mut shifts = vec![(text.len(), 0)];
        let mut rest = source;
        while let Some(at) =
            rest.bytes().position(|byte| matches!(byte, b'\\' | b'%' | b'&' | 0x1b | 0x80..))
        {
            text += &rest[..at];
            let (character, after) = read_one(&rest[at..]);
            let after = if character == '\x1b' { past_colour(after) } else { after };
            let before = text.len();
            push_narrow(&mut text, character);
            if text.len() - before != rest.len() - at - after.len() {
                shifts.push((text.len(), source.len() - after.len()));
            }
            rest = after;
        }
        text += rest;
        text.extend(has_name.then_some('"'));
        Self { text, shifts, source_length: source.len(), has_name }
    }

    /// Where the source begins in the text, and what became of it.
    pub fn without_name(&self) -> (usize, &str) {
        let start = self.shifts[0].0;
        (start, &self.text[start..self.text.len() - usize::from(self.has_name)])
    }

    /// The bytes of the source that became these bytes of the text.
    pub fn in_source(&self, span: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let next = self.shifts.partition_point(|(start, _)| *start <= at).max(1);
            let (start, source_start) = self.shifts[next - 1];
            let most = self.shifts.get(next).map_or(self.source_length, |(_, next)| *next);
            (source_start + at.saturating_sub(start)).min(most)
        };
        place(span.start)..place(span.end)
    }
}

fn push_narrow(text: &mut String, character: char) {
    match character {
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
        '\x1b' => text.push(' '),
        '‐'..='―' | '−' => text.push('-'),
        _ => {
            let start = text.len();
            decompose_compatible(character, |part| text.push(part));
            if !text[start..].is_ascii() {
                text.truncate(start);
                text.push(character);
            }
        }
    }
}

/// The character that the text begins with, which may be written as an escape, and the rest.
fn read_one(text: &str) -> (char, &str) {
    let mut characters = text.chars();
    let first = characters.next().unwrap_or_default();
    let rest = characters.as_str();
    let escaped = match first {
        // JSON inside JSON doubles the backslashes.
        '\\' => {
            let rest = rest.trim_start_matches('\\');
            Some(after_backslash(rest).unwrap_or(('\\', rest)))
        }
        '%' => coded(rest, 2),
        '&' => entity(rest),
        _ => None,
    };
    escaped.unwrap_or((first, rest))
}

fn after_backslash(text: &str) -> Option<(char, &str)> {
    let (letter, rest) = text.split_at_checked(1)?;
    match letter {
        "u" => coded(rest, 4),
        "x" => coded(rest, 2),
        "n" => Some(('\n', rest)),
        "r" => Some(('\r', rest)),
        "t" => Some(('\t', rest)),
        "b" | "f" | "v" | "0" => Some((' ', rest)),
        // JSON escapes the first two, and Markdown the others.
        "\"" | "/" | "'" | "_" | "*" | "`" | "-" | "." | "+" => {
            Some((letter.chars().next()?, rest))
        }
        _ => None,
    }
}

fn coded(text: &str, digits: usize) -> Option<(char, &str)> {
    let (code, rest) = text.split_at_checked(digits)?;
    Some((char::from_u32(u32::from_str_radix(code, 16).ok()?)?, rest))
}

fn entity(text: &str) -> Option<(char, &str)> {
    let end = text.bytes().take(9).position(|byte| byte == b';')?;
    let character = match text[..end].strip_prefix('#') {
        Some(code) => match code.strip_prefix(['x', 'X']) {
            Some(digits) => coded(digits, digits.len())?.0,
            None => char::from_u32(code.parse().ok()?)?,
        },
        None => ENTITIES.iter().find(|(name, _)| *name == &text[..end])?.1,
    };
    Some((character, &text[end + 1..]))
}

fn past_colour(text: &str) -> &str {
    let Some(codes) = text.strip_prefix('[') else { return text };
    let rest = codes.trim_start_matches(|code| matches!(code, '0'..='9' | ';'));
    rest.strip_prefix(['m', 'K']).unwrap_or(rest)
}

/// Where a slice of the text lies in it.
pub(super) fn span_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// At most `bytes` of the text before `at`.
pub(super) fn before(text: &str, at: usize, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(bytes))..at]
}

/// At most `bytes` of the text from `at`.
pub(super) fn after(text: &str, at: usize, bytes: usize) -> &str {
    &text[at..text.floor_char_boundary(at + bytes)]
}

/// The start of the text, as far as `fits` holds.
pub(super) fn leading(text: &str, fits: impl Fn(char) -> bool) -> &str {
    &text[..text.len() - text.trim_start_matches(fits).len()]
}

/// The end of the text, as far back as `fits` holds.
pub(super) fn trailing(text: &str, fits: impl Fn(char) -> bool) -> &str {
    &text[text.trim_end_matches(fits).len()..]
}
