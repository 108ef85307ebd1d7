//! A text as the student sees it: pieces that a value may start and end on, and their tokens.
//!
//! Stored students depend on how a text is cut and encoded here.

use errand_engine::Encoder;
use errand_language::{Span, simplify};
use errand_text::is_han;

/// The encoder reads a longer text in windows, which the heads then pool.
const MOST_WINDOWS: usize = 4;
const WINDOW: usize = Encoder::MAX_TOKENS - 2;
/// No text that fits the windows is longer than this.
const MOST_BYTES: usize = 16 * WINDOW * MOST_WINDOWS;

/// Each Han character, run of digits, word and mark.
pub fn pieces(text: &str) -> Vec<Span> {
    let run = |character: char| match character {
        _ if character.is_numeric() => Some(0),
        _ if character.is_alphabetic() && !is_han(character) => Some(1),
        _ => None,
    };
    let mut pieces: Vec<Span> = Vec::new();
    let mut previous = None;
    for (at, character) in text.char_indices() {
        let end = at + character.len_utf8();
        match pieces.last_mut() {
            Some(last) if previous.is_some() && previous == run(character) => last.end = end,
            _ if character.is_whitespace() => {}
            _ => pieces.push(at..end),
        }
        previous = run(character);
    }
    pieces
}

/// What a sentence encoder all but forgets of a piece, and says much of where a value ends.
pub type Shape = [bool; 4];

/// Whether it has a capital, whether the piece before has one too, and whether it touches either neighbour.
fn shape(text: &str, pieces: &[Span], index: usize) -> Shape {
    let has_capital =
        |index: usize| index > 0 && text[pieces[index].clone()].starts_with(char::is_uppercase);
    let touches = |index: usize| {
        let pair = pieces.get(index).zip(index.checked_sub(1));
        pair.is_some_and(|(piece, before)| {
            pieces[before].end == piece.start && text[piece.clone()].is_ascii()
        })
    };
    [
        has_capital(index),
        has_capital(index) && has_capital(index - 1),
        touches(index),
        touches(index + 1),
    ]
}

pub struct Encoded {
    pub pieces: Vec<Span>,
    pub shapes: Vec<Shape>,
    /// For each piece, the place of its first token among those of all the windows.
    pub rows: Vec<usize>,
    pub windows: Vec<Vec<u32>>,
}

impl Encoded {
    /// `None` if the text is empty or too long.
    pub fn new(encoder: &Encoder, text: &str) -> Option<Self> {
        if text.len() > MOST_BYTES {
            return None;
        }
        let tokenizer = encoder.tokenizer();
        let opening = tokenizer.added("<s>")?;
        let unknown = tokenizer.added("<unk>")?;
        let pieces = pieces(text);
        let mut rows = Vec::new();
        let mut windows = vec![vec![opening]];
        let mut row = 1;
        for piece in &pieces {
            let mut tokens =
                tokenizer.encode(&text[piece.clone()].chars().map(simplify).collect::<String>());
            tokens.retain(|token| tokenizer.bytes(*token) != "▁".as_bytes());
            tokens.resize(tokens.len().clamp(1, WINDOW), unknown);
            if windows.last()?.len() + tokens.len() > WINDOW + 1 {
                windows.push(vec![opening]);
                row += 2;
            }
            rows.push(row);
            row += tokens.len();
            windows.last_mut()?.extend(tokens);
        }
        for window in &mut windows {
            window.push(tokenizer.added("</s>")?);
        }
        let shapes = (0..pieces.len()).map(|index| shape(text, &pieces, index)).collect();
        let fits = !pieces.is_empty() && windows.len() <= MOST_WINDOWS;
        fits.then_some(Self { pieces, shapes, rows, windows })
    }

    pub fn windows(&self) -> impl Iterator<Item = &[u32]> {
        self.windows.iter().map(Vec::as_slice)
    }

    pub fn tokens(&self) -> usize {
        self.windows.iter().map(Vec::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_cut_at_every_place_where_a_value_may_start() {
        let text = " Zoë's 12.5kg 米袋, ok";
        let cut: Vec<&str> = pieces(text).into_iter().map(|piece| &text[piece]).collect();
        assert_eq!(cut, ["Zoë", "'", "s", "12", ".", "5", "kg", "米", "袋", ",", "ok"]);
    }
}
