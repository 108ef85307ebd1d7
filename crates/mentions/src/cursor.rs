//! Ways to read a lexicon's lists and tables at a cursor.

use std::str::FromStr;

use errand_language::Cursor;

/// Rows of a key and its phrases.
pub type Table = &'static [(&'static str, &'static str)];

/// The phrases of one row.
pub fn row(table: Table, key: &str) -> &'static str {
    table.iter().find(|row| row.0 == key).map_or("", |row| row.1)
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
}

impl CursorExt for Cursor<'_> {
    fn key(&mut self, table: Table) -> Option<&'static str> {
        let start = *self;
        let mut found = None;
        for (key, phrases) in table {
            let mut trial = start;
            if trial.take(phrases) && trial.at > self.at {
                (*self, found) = (trial, Some(*key));
            }
        }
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
}
