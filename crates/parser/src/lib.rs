//! Finds JSON in a model's text and repairs only what has one reading.
//!
//! It knows no calling protocol. It never closes a cut-off string, number or bracket, because half a command must
//! not become a runnable one.
//!
//! ```
//! use errand_parser::{Repair, find_all, strip_thinking};
//!
//! let text = strip_thinking("<think>{maybe}</think>Sure: {'level': 3,}").unwrap();
//! let found = find_all(text).unwrap();
//! assert_eq!(found[0].value["level"], 3);
//! assert_eq!(found[0].repairs, [Repair::SingleQuotes, Repair::TrailingComma]);
//! ```

mod reader;

use std::ops::Range;

use errand_text::tr;
use serde_json::Value;

/// The deepest nesting of arrays and objects that is read.
pub const MAX_DEPTH: usize = 64;

/// A JSON value, where it stood, and what had to be mended to read it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Found {
    pub value: Value,
    /// Byte offsets in the text.
    pub span: Range<usize>,
    pub repairs: Vec<Repair>,
}

/// A departure from JSON that has only one reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Repair {
    TrailingComma,
    SingleQuotes,
    /// `True`, `False` or `None`.
    PythonLiteral,
    /// A line break or tab written raw inside a string.
    RawControlCharacter,
}

impl Repair {
    /// The stable name of this repair.
    pub fn code(self) -> &'static str {
        match self {
            Self::TrailingComma => "trailing_comma",
            Self::SingleQuotes => "single_quotes",
            Self::PythonLiteral => "python_literal",
            Self::RawControlCharacter => "raw_control_character",
        }
    }
}

/// Why text could not be read. Offsets count bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{}", tr!("the text is cut off", "文本被截断"))]
    CutOff,
    #[error("{}", tr!("the JSON is malformed at byte {at}", "JSON 在第 {at} 字节处格式有误"))]
    Malformed { at: usize },
    #[error("{}", tr!("the key `{key}` has two different values", "键 `{key}` 有两个不同的值"))]
    ConflictingKey { key: String },
    #[error("{}", tr!("the number at byte {at} is too large to keep exactly", "第 {at} 字节处的数字过大，无法精确保留"))]
    InexactNumber { at: usize },
    #[error("{}", tr!("the JSON is nested more than {MAX_DEPTH} deep", "JSON 嵌套超过 {MAX_DEPTH} 层"))]
    TooDeep,
}

/// Reads the JSON value that starts at `start`, after any white space, and ignores what follows it.
pub fn read_at(text: &str, start: usize) -> Result<Found, Error> {
    reader::read(text, start)
}

/// Reads text that is one JSON value and nothing else.
pub fn parse(text: &str) -> Result<Found, Error> {
    let found = read_at(text, 0)?;
    if text[found.span.end..].trim().is_empty() {
        Ok(found)
    } else {
        Err(Error::Malformed { at: found.span.end })
    }
}

/// Every outermost object and array in the text, which may have prose and code fences around them.
///
/// Brackets that are plainly prose, such as `{name}` or `[see above]`, are passed over. Anything that begins as an
/// object or a list of objects has to be whole, so that no piece of a broken value is taken for a value.
pub fn find_all(text: &str) -> Result<Vec<Found>, Error> {
    let (mut all, mut from) = (Vec::new(), 0);
    while let Some(offset) = text[from..].find(['{', '[']) {
        let start = from + offset;
        match read_at(text, start) {
            Ok(found) => {
                from = found.span.end;
                all.push(found);
            }
            Err(Error::Malformed { .. }) if !begins_an_object(&text[start..]) => from = start + 1,
            Err(error) => return Err(error),
        }
    }
    Ok(all)
}

fn begins_an_object(text: &str) -> bool {
    let inside =
        text.trim_start_matches(|character: char| character == '[' || character.is_whitespace());
    inside.strip_prefix('{').is_some_and(|members| members.trim_start().starts_with(['"', '\'']))
}

/// The text after a leading think block. One that never closes is cut off: nothing in it was meant as an answer.
pub fn strip_thinking(text: &str) -> Result<&str, Error> {
    let mut rest = text.trim_start();
    let tags = [("<think>", "</think>"), ("<thinking>", "</thinking>")];
    while let Some((_, close)) = tags.iter().find(|(open, _)| rest.starts_with(open)) {
        rest = rest.split_once(close).ok_or(Error::CutOff)?.1.trim_start();
    }
    // Some chat templates write the opening tag themselves, so the reply holds only the closing one. Inside a JSON
    // string it is data.
    let Some(at) = rest.find("</think>") else { return Ok(rest) };
    let is_data = find_all(rest).is_ok_and(|all| all.iter().any(|found| found.span.contains(&at)));
    Ok(if is_data { rest } else { rest[at + "</think>".len()..].trim_start() })
}

/// Whether JSON text nests deeper than [`MAX_DEPTH`]. It takes one pass and builds nothing.
pub fn is_too_deep(json: &str) -> bool {
    let mut depth = 0_usize;
    brackets(json).any(|step| {
        depth = depth.saturating_add_signed(step);
        depth > MAX_DEPTH
    })
}

/// 1 for each bracket that opens outside a string, and -1 for each that closes.
#[doc(hidden)]
pub fn brackets(json: &str) -> impl Iterator<Item = isize> {
    let (mut in_string, mut escaped) = (false, false);
    json.bytes().filter_map(move |byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => return Some(1),
            b'}' | b']' if !in_string => return Some(-1),
            _ => {}
        }
        None
    })
}

#[cfg(test)]
mod tests;
