//! The differences of writing that make no difference of meaning.

use crate::simplify;

/// A character without its case, width or script. Other compatible forms stay: `2²` must not become `22`.
pub fn fold_character(character: char) -> char {
    match character {
        _ if character.is_ascii() => character.to_ascii_lowercase(),
        '！'..='～' => char::from((character as u32 - 0xfee0) as u8).to_ascii_lowercase(),
        '‘' | '’' | '′' => '\'',
        '“' | '”' | '″' => '"',
        '−' | '–' | '‐' | '‑' => '-',
        '⁄' => '/',
        '￥' => '¥',
        'º' => '°',
        '○' => '〇',
        _ if character.is_whitespace() => ' ',
        _ if errand_text::is_han(character) => simplify(character),
        _ => character.to_lowercase().next().unwrap_or(character),
    }
}

/// A text with each character folded, and each letter and its accents as one character.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    errand_text::composed(text).chars().map(fold_character).collect()
}
