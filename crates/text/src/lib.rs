//! Text as people read, save and type it. Internal to errand: no stability is promised.
//!
//! [`tr!`] holds a message in both languages, [`decode`] reads a file however it was saved, and [`visible`]
//! makes foreign text safe to show.

mod decode;
mod language;
pub mod line;
mod terminal;

pub use decode::{TextReader, decode, read_text};
pub use language::{Language, language, set_language};
pub use terminal::{excerpt, visible, visible_line};

/// Whether a character is Han, and so a word or part of one with no spaces around it.
pub fn is_han(character: char) -> bool {
    matches!(character, '\u{3007}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// The text with each letter and its accents as one character, however it was typed.
pub fn composed(text: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(text).collect()
}

/// The known name that `word` is most likely a slip for, if any is close.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distances = known
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&word, &name.to_lowercase()), name));
    distances
        .filter(|(distance, name)| *distance <= (name.len() / 4).clamp(1, 3))
        .min()
        .map(|(_, name)| name)
}
