//! Text as words, runs of digits, Han characters and signs, and a cursor that reads phrases from them.

use errand_text::is_han;

use crate::{Span, fold_character};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Digits,
    Word,
    /// One character, since Chinese has no spaces to tell its words by.
    Han,
    Sign,
}

#[derive(Clone, Debug)]
struct Token {
    span: Span,
    folded: Span,
    class: Class,
}

#[derive(Clone, Debug)]
pub struct Tokens {
    text: String,
    folded: String,
    list: Vec<Token>,
}

/// The words of a name in any of the styles of code, in lower case and with spaces between.
pub fn words_of_name(name: &str) -> String {
    let mut words = String::new();
    let mut last = ' ';
    for character in name.chars() {
        let character = if character.is_alphanumeric() { character } else { ' ' };
        if character.is_uppercase() && last.is_lowercase() {
            words.push(' ');
        }
        words.extend(character.to_lowercase());
        last = character;
    }
    words
}

impl Tokens {
    pub fn new(text: &str) -> Self {
        let mut folded = String::with_capacity(text.len());
        let mut list: Vec<Token> = Vec::new();
        for (start, typed) in text.char_indices().filter(|(_, typed)| !typed.is_whitespace()) {
            let character = fold_character(typed);
            let class = match character {
                '0'..='9' => Class::Digits,
                _ if is_han(character) => Class::Han,
                '\u{300}'..='\u{36f}' => Class::Word,
                _ if character.is_alphabetic() => Class::Word,
                _ => Class::Sign,
            };
            let end = start + typed.len_utf8();
            let folded_start = folded.len();
            folded.push(character);
            let runs_on = matches!(class, Class::Digits | Class::Word);
            match list.last_mut() {
                Some(last) if runs_on && last.class == class && last.span.end == start => {
                    last.span.end = end;
                    last.folded.end = folded.len();
                }
                _ => {
                    list.push(Token { span: start..end, folded: folded_start..folded.len(), class })
                }
            }
        }
        Self { text: text.to_owned(), folded, list }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { tokens: self, at: 0, end: self.list.len() }
    }

    /// A cursor at the first token that starts at or after a byte offset.
    pub fn cursor_at(&self, offset: usize) -> Cursor<'_> {
        Cursor { at: self.list.partition_point(|token| token.span.start < offset), ..self.cursor() }
    }

    /// A cursor at each token.
    pub fn cursors(&self) -> impl Iterator<Item = Cursor<'_>> {
        (0..self.list.len()).map(|at| Cursor { at, ..self.cursor() })
    }

    pub fn has(&self, phrases: &str) -> bool {
        self.cursors().any(|cursor| cursor.sees(phrases))
    }
}

/// Whether a word is one of a list that `|` separates.
pub fn is_among(word: &str, words: &str) -> bool {
    may_start(word, words) && words.split('|').any(|known| known == word)
}

/// Whether any phrase of a list may start with a word, by its first and last bytes. Nearly every
/// look-up ends here, so the scan has no branch, and the compiler does it in vectors.
fn may_start(word: &str, phrases: &str) -> bool {
    let (word, bytes) = (word.as_bytes(), phrases.as_bytes());
    let (Some(first), Some(last), Some(lasts)) =
        (word.first(), word.last(), bytes.get(word.len()..))
    else {
        return false;
    };
    let places = bytes.iter().zip(&bytes[1..]).zip(lasts);
    let fits = places.map(|((bar, start), end)| (*bar == b'|') & (start == first) & (end == last));
    bytes.starts_with(word) || fits.fold(0, |any, fits| any | u8::from(fits)) > 0
}

/// A place among tokens. Phrases are given folded, as alternatives that `|` separates.
///
/// A reader that fails may leave its cursor anywhere: [`Cursor::attempt`] puts it back.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    tokens: &'a Tokens,
    pub at: usize,
    end: usize,
}

impl<'a> Cursor<'a> {
    fn token(&self) -> Option<&'a Token> {
        self.tokens.list[..self.end].get(self.at)
    }

    /// The next token, folded. It is empty at the end.
    pub fn word(&self) -> &'a str {
        self.token().map_or("", |token| &self.tokens.folded[token.folded.clone()])
    }

    /// The next token as it was typed.
    pub fn typed(&self) -> &'a str {
        self.token().map_or("", |token| &self.tokens.text[token.span.clone()])
    }

    pub fn is(&self, class: Class) -> bool {
        self.token().is_some_and(|token| token.class == class)
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.end
    }

    /// Whether a clause ends here.
    pub fn is_at_pause(&self) -> bool {
        self.is_done() || self.sees(".|,|!|?|;|。|、|please|吧|啊|呀")
    }

    /// Whether the next token touches the one before.
    pub fn is_glued(&self) -> bool {
        self.at > 0 && self.token().is_some_and(|token| token.span.start == self.passed())
    }

    pub fn ahead(mut self, count: usize) -> Self {
        self.at += count;
        self
    }

    /// The cursor some tokens earlier. Before the start, it is done.
    pub fn back(mut self, count: usize) -> Self {
        self.at = self.at.checked_sub(count).unwrap_or(self.end);
        self
    }

    /// The same place, blind to all from a byte offset on.
    pub fn until(mut self, offset: usize) -> Self {
        self.end = self.tokens.cursor_at(offset).at;
        self
    }

    /// Whether the token before is one of these.
    pub fn follows(&self, words: &str) -> bool {
        is_among(self.back(1).word(), words)
    }

    /// The byte at which the next token starts.
    pub fn offset(&self) -> usize {
        self.tokens.list.get(self.at).map_or(self.tokens.text.len(), |token| token.span.start)
    }

    /// The byte at which the token before ends.
    pub fn passed(&self) -> usize {
        let last = self.at.min(self.tokens.list.len()).checked_sub(1);
        last.map_or(0, |last| self.tokens.list[last].span.end)
    }

    /// What has been read since an earlier cursor.
    pub fn since(&self, start: Self) -> Span {
        start.offset()..self.passed().max(start.offset())
    }

    pub fn advance(&mut self) -> &'a str {
        let word = self.word();
        self.at += 1;
        word
    }

    fn after_phrase(mut self, mut phrase: &str) -> Option<usize> {
        while !phrase.is_empty() {
            let is_word = self.is(Class::Word);
            let word = self.advance();
            phrase = phrase.strip_prefix(word).filter(|_| !word.is_empty())?;
            if is_word && phrase.starts_with(|next: char| next.is_ascii_alphabetic()) {
                return None;
            }
            if let Some(rest) = phrase.strip_prefix(' ') {
                phrase = rest;
                self.skip_hyphen();
            }
        }
        Some(self.at)
    }

    fn after_longest(&self, phrases: &str) -> Option<usize> {
        let word = self.word();
        if !may_start(word, phrases) {
            return None;
        }
        let likely = phrases.split('|').filter(|phrase| phrase.starts_with(word));
        likely.filter_map(|phrase| self.after_phrase(phrase)).max()
    }

    pub fn sees(&self, phrases: &str) -> bool {
        self.after_longest(phrases).is_some()
    }

    /// Steps over the longest of the phrases, if one is next.
    pub fn take(&mut self, phrases: &str) -> bool {
        self.need(phrases).is_some()
    }

    pub fn need(&mut self, phrases: &str) -> Option<()> {
        self.at = self.after_longest(phrases)?;
        Some(())
    }

    /// Steps over a token that touches both of its neighbours.
    pub fn take_joint(&mut self, words: &str) -> bool {
        let is_joint = is_among(self.word(), words) && self.is_glued() && self.ahead(1).is_glued();
        self.at += usize::from(is_joint);
        is_joint
    }

    pub fn skip_hyphen(&mut self) {
        self.take_joint("-");
    }

    /// Steps over the longest phrase of a table, and gives its meaning. The first of equals wins.
    pub fn pick<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let word = self.word();
        let found = table.iter().rev().filter(|(phrases, _)| may_start(word, phrases));
        let found =
            found.filter_map(|(phrases, meaning)| Some((self.after_longest(phrases)?, meaning)));
        let (at, meaning) = found.max_by_key(|(at, _)| *at)?;
        self.at = at;
        Some(*meaning)
    }

    /// Steps over the longest phrase of a list, and gives its index.
    pub fn pick_index(&mut self, list: &[&str]) -> Option<usize> {
        let found = list.iter().enumerate();
        let (at, index) =
            found.filter_map(|(index, all)| Some((self.after_longest(all)?, index))).max()?;
        self.at = at;
        Some(index)
    }

    /// Steps over a run of digits whose length is within bounds.
    pub fn digits(&mut self, lengths: std::ops::RangeInclusive<usize>) -> Option<i32> {
        (self.is(Class::Digits) && lengths.contains(&self.word().len())).then_some(())?;
        self.advance().parse().ok()
    }

    /// Runs a reader, and moves only if it succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = *self;
        let found = read(&mut trial)?;
        *self = trial;
        Some(found)
    }

    /// Runs every reader from here, and follows the one that gets furthest. The first of equals wins.
    pub fn longest<C: Copy, T>(&mut self, readers: &[Reader<C, T>], context: C) -> Option<T> {
        let found = readers.iter().rev().filter_map(|read| {
            let mut trial = *self;
            read(&mut trial, context).map(|found| (trial.at, found))
        });
        let (at, found) = found.max_by_key(|(at, _)| *at)?;
        self.at = at;
        Some(found)
    }
}

pub type Reader<'a, C, T> = &'a dyn Fn(&mut Cursor, C) -> Option<T>;
