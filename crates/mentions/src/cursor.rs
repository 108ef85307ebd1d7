//! Ways to read a lexicon's lists and tables at a cursor.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::str::FromStr;

use errand_language::{Class, Cursor};

/// Rows of a key and its phrases.
pub type Table = &'static [(&'static str, &'static str)];

/// The phrases of one row.
pub fn row(table: Table, key: &str) -> &'static str {
    table.iter().find(|row| row.0 == key).map_or("", |row| row.1)
}

/// A hash of a phrase's first run of ASCII letters, or else its first character.
fn initial(phrase: &str) -> u32 {
    let letters = phrase.bytes().take_while(u8::is_ascii_alphabetic);
    let hash =
        letters.fold(0, |hash: u32, letter| hash.wrapping_mul(31).wrapping_add(letter.into()));
    if hash == 0 { phrase.chars().next().map_or(0, u32::from) } else { hash }
}

/// Visits, in the table's order, the key and the phrase of each entry that may start with a word.
fn for_each_likely(table: Table, word: &str, mut visit: impl FnMut(&'static str, &'static str)) {
    type Index = Vec<(u32, &'static str, &'static str)>;
    thread_local! {
        /// Every token is held against many tables, so each is sorted when it is first used.
        static BY_ADDRESS: RefCell<BTreeMap<(usize, usize), Index>> = const { RefCell::new(BTreeMap::new()) };
    }
    BY_ADDRESS.with_borrow_mut(|indexes| {
        let index = indexes.entry((table.as_ptr().addr(), table.len())).or_insert_with(|| {
            let mut index = Index::new();
            for (key, phrases) in table {
                index.extend(phrases.split('|').map(|phrase| (initial(phrase), *key, phrase)));
            }
            index.sort_by_key(|entry| entry.0);
            index
        });
        let sought = initial(word);
        let rest = &index[index.partition_point(|entry| entry.0 < sought)..];
        rest.iter().take_while(|entry| entry.0 == sought).for_each(|entry| visit(entry.1, entry.2));
    });
}

pub trait CursorExt: Sized {
    /// Steps over the longest phrase of a table, and gives its key. The first of equals wins.
    fn key(&mut self, table: Table) -> Option<&'static str>;

    /// The same, for a table whose keys are numbers or flags.
    fn number<T: FromStr>(&mut self, table: Table) -> Option<T> {
        self.key(table)?.parse().ok()
    }

    /// The start of the longest of these phrases that ends here.
    fn before(self, phrases: &str) -> Option<Self>;

    /// Whether more than spaces stood before the next token: a hesitation was taken out there.
    fn is_after_gap(&self) -> bool;

    /// Whether one of these signs joins more digits to those just read.
    fn goes_on(self, joints: &str) -> bool;

    /// Steps over some tokens, and gives them as a lexicon would write them.
    fn phrase(&mut self, count: usize) -> String;
}

impl CursorExt for Cursor<'_> {
    fn key(&mut self, table: Table) -> Option<&'static str> {
        let start = *self;
        let mut found = None;
        for_each_likely(table, start.word(), |key, phrase| {
            let mut trial = start;
            if trial.take(phrase) && trial.at > self.at {
                (*self, found) = (trial, Some(key));
            }
        });
        found
    }

    fn before(self, phrases: &str) -> Option<Self> {
        (1..=self.at.min(4)).rev().map(|count| self.back(count)).find(|start| {
            let mut cursor = start.until(self.offset());
            cursor.take(phrases) && cursor.is_done()
        })
    }

    fn is_after_gap(&self) -> bool {
        self.offset() > self.passed() + 2
    }

    fn goes_on(mut self, joints: &str) -> bool {
        self.take_joint(joints) && self.is(Class::Digits)
    }

    fn phrase(&mut self, count: usize) -> String {
        let gap = if self.is(Class::Han) { "" } else { " " };
        Vec::from_iter((0..count).map(|_| self.advance())).join(gap)
    }
}
