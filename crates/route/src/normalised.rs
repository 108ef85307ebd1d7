//! A sentence as the fast path, the templates and the cache compare it.

use std::ops::Range;

use errand_language::fold_character;
use errand_text::is_han;

/// Longer text is left to the models.
const MAX_BYTES: usize = 4096;
/// Nobody opens or closes a sentence with more courtesies than this.
const MAX_RUN: usize = 8;

/// A request without its case, width, script, extra spacing and closing punctuation, which still knows its original text.
#[derive(Debug)]
pub(crate) struct Normalised<'a> {
    pub text: &'a str,
    pub characters: Vec<char>,
    /// Where each character came from in the original.
    spans: Vec<Range<usize>>,
}

pub(crate) fn is_closing(character: char) -> bool {
    matches!(character, '.' | '!' | '?' | ',' | ';' | '~' | '。' | '、' | '…' | ' ')
}

/// Speech-to-text writes one of these wherever the speaker draws breath.
pub(crate) fn is_pause(character: char) -> bool {
    matches!(character, ',' | '、' | '。')
}

/// Whether two characters side by side are one word or one number, so that a space between them matters.
pub(crate) fn joins(left: char, right: char) -> bool {
    let is_letter = |character: char| character.is_alphabetic() && !is_han(character);
    (is_letter(left) && is_letter(right)) || (left.is_ascii_digit() && right.is_ascii_digit())
}

impl<'a> Normalised<'a> {
    pub fn new(original: &'a str) -> Option<Self> {
        if original.len() > MAX_BYTES {
            return None;
        }
        let (mut characters, mut spans) = (Vec::new(), Vec::new());
        for (at, character) in original.char_indices() {
            let folded = fold_character(character);
            if folded != ' ' || characters.last().is_some_and(|last| *last != ' ') {
                characters.push(folded);
                spans.push(at..at + character.len_utf8());
            }
        }
        // Dots that stand alone or follow a slash are a path: "go to .." is not "go to .". So is `~`.
        while let [.., last] = characters[..]
            && is_closing(last)
            && !matches!(characters[..], [.., ' ' | '/', '.'] | [.., ' ' | '/', '.', '.'])
            && !matches!(characters[..], [.., 'a'..='z', ' ' | '=', '~'])
        {
            characters.pop();
        }
        (!characters.is_empty()).then_some(Self { text: original, characters, spans })
    }

    /// The user's own text for these characters.
    pub fn original(&self, range: Range<usize>) -> &'a str {
        &self.text[self.span(range)]
    }

    /// Where these characters are in the user's own text.
    pub fn span(&self, range: Range<usize>) -> Range<usize> {
        self.spans[range.start].start..self.spans[range.end - 1].end
    }

    /// The first place from this one on that is neither a space nor a pause.
    pub fn after_gap(&self, at: usize) -> usize {
        at + self.characters[at..].iter().take_while(|one| **one == ' ' || is_pause(**one)).count()
    }

    /// Whether these whole words stand at a place.
    pub fn holds(&self, at: usize, words: &str) -> bool {
        let end = at + words.chars().count();
        let found = self.characters.get(at..end).unwrap_or_default();
        found.iter().copied().eq(words.chars()) && self.is_edge(at) && self.is_edge(end)
    }

    /// The start, and the place after each of a run of opening words. Bars part the `words`.
    pub fn starts(&self, words: &str) -> Vec<usize> {
        let next = |at: &usize| {
            let found = words.split('|').filter(|words| self.holds(*at, words));
            Some(self.after_gap(at + found.map(|words| words.chars().count()).max()?))
        };
        std::iter::successors(Some(0), next).take(MAX_RUN).collect()
    }

    /// The end, and the place before each of a run of closing words.
    pub fn ends(&self, words: &str) -> Vec<usize> {
        let next = |end: &usize| {
            let start = |words: &str| {
                end.checked_sub(words.chars().count()).filter(|at| self.holds(*at, words))
            };
            let start = words.split('|').filter_map(start).min()?;
            let is_stop = |one: &&char| is_closing(**one);
            Some(start - self.characters[..start].iter().rev().take_while(is_stop).count())
        };
        std::iter::successors(Some(self.characters.len()), next).take(MAX_RUN).collect()
    }

    /// Whether this place is outside every word and number.
    pub fn is_edge(&self, at: usize) -> bool {
        match (&self.characters[..at], &self.characters[at..]) {
            ([.., '0'..='9'], ['.' | ',', '0'..='9', ..])
            | ([.., '0'..='9', '.' | ','], ['0'..='9', ..]) => false,
            ([.., left], [right, ..]) => !joins(*left, *right),
            _ => true,
        }
    }

    /// The text of these characters with only the spaces that could change its meaning.
    pub fn key_of(&self, range: Range<usize>) -> String {
        let is_needless = |left: char, right: char| {
            let has_comma = (left == ',' || right == ',') && !right.is_ascii_digit();
            is_han(left) || is_han(right) || has_comma
        };
        let characters = &self.characters[range];
        let needless = |at: usize| match (&characters[..at], &characters[at..]) {
            ([.., left], [' ', right, ..]) => is_needless(*left, *right),
            _ => false,
        };
        (0..characters.len()).filter(|at| !needless(*at)).map(|at| characters[at]).collect()
    }

    pub fn key(&self) -> String {
        self.key_of(0..self.characters.len())
    }

    /// The characters without spaces and pauses.
    pub fn without_spaces(&self) -> String {
        self.characters.iter().filter(|one| **one != ' ' && !is_pause(**one)).collect()
    }
}

/// The normal form of any text, which is empty if it has none.
pub fn key(text: &str) -> String {
    Normalised::new(text).map(|sentence| sentence.key()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::key;

    #[test]
    fn only_case_width_spacing_and_closing_punctuation_are_ignored() {
        for (left, right) in [
            (" Take  a PHOTO !", "take a photo"),
            ("音量 调到　５０。", "音量调到50"),
            ("a, b", "a，b"),
        ] {
            assert_eq!(key(left), key(right));
        }
        for (left, right) in [
            ("1 2", "12"),
            ("1.5", "15"),
            ("-5", "5"),
            ("2²", "22"),
            ("cd ..", "cd ."),
            ("cd ~", "cd"),
            ("a /b", "a/b"),
        ] {
            assert_ne!(key(left), key(right));
        }
    }
}
