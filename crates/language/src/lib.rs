//! Words, and what we know of each language. Internal to errand: no stability is promised.
//!
//! [`fold`] is the one normaliser, [`Tokens`] the one word splitter and [`stem`] the one stemmer. Each language has a
//! folder of word lists, which become the constants of [`lexicon`] and the entries of the [`dictionary`].

pub mod dictionary;
mod fold;
pub mod rank;
mod script;
mod stem;
mod token;

pub use fold::{fold, fold_character};
pub use script::simplify;
pub use stem::stem;
pub use token::{Class, Cursor, Reader, Tokens, is_among, words_of_name};

/// Byte offsets in the text as it was typed.
pub type Span = std::ops::Range<usize>;

/// The word lists. To add a language, add a folder like `en/` and name it in `build.rs`.
///
/// ```text
/// [months]                  a list: `lexicon::FILE::MONTHS` is "may|june|五月", from FILE.txt of every language
/// may | june
///
/// [units:]                  a table: `lexicon::FILE::UNITS` is [("second", "sec|secs|秒")], merged by key
/// second: sec
///   secs                    an indented line goes on with the row above
/// ```
///
/// `lexicon::FILE::en::MONTHS` has one language alone. Phrases are written as [`fold`] leaves them. A line that starts
/// with `# ` is a comment.
pub mod lexicon {
    include!(concat!(env!("OUT_DIR"), "/lexicon.rs"));
}
