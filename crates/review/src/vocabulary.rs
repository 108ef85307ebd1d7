//! The words that some of a catalogue's texts have.

use std::collections::HashSet;

use crate::words::Word;

#[derive(Debug, Default)]
pub struct Vocabulary {
    stems: HashSet<String>,
    /// Past forms, which must match letter for letter.
    forms: Vec<String>,
    meanings: HashSet<(&'static str, &'static str)>,
}

impl Vocabulary {
    pub fn of<'a>(words: impl IntoIterator<Item = &'a Word>) -> Self {
        let mut vocabulary = Self::default();
        for word in words {
            vocabulary.stems.insert(word.stem.clone());
            vocabulary.stems.extend(parts(word).map(str::to_owned));
            vocabulary.forms.extend(word.is_past().then(|| word.text.clone()));
            for table in ["things", "actions", "measures", "params"] {
                vocabulary.meanings.extend(word.keys(table).map(|key| (table, key)));
            }
        }
        vocabulary
    }

    /// Whether it has the word in any form, or a synonym.
    pub fn has(&self, word: &Word) -> bool {
        let shares = |table| word.keys(table).any(|key| self.means(table, key));
        let is_phrase = parts(word).nth(1).is_some() && !word.is_action();
        self.stems.contains(&word.stem)
            || shares("things")
            || shares("actions")
            || (is_phrase && parts(word).all(|part| self.stems.contains(part)))
    }

    pub fn has_stem(&self, stem: &str) -> bool {
        self.stems.contains(stem)
    }

    pub fn has_form(&self, word: &Word) -> bool {
        self.forms.contains(&word.text)
    }

    /// Whether a longer word is made from this one, as "assignee" is from "assign".
    pub fn has_derived(&self, word: &Word) -> bool {
        word.stem.len() > 4 && self.stems.iter().any(|stem| stem.starts_with(&word.stem))
    }

    pub fn means(&self, table: &'static str, key: &'static str) -> bool {
        self.meanings.contains(&(table, key))
    }
}

/// The stems of a phrase's words, or a Chinese word's characters.
fn parts(word: &Word) -> impl Iterator<Item = &str> {
    word.stem.split_inclusive(|character| word.is_han || character == ' ').map(str::trim_end)
}
