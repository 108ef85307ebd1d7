//! Facts that the user asked errand to keep, and finding them again by their words.

mod rank;
pub(crate) mod sqlite;
mod terms;

use crate::Result;

/// How long a memory lasts, and what finds it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layer {
    /// Seen only by the session of this name, and ends with it.
    Session(String),
    LongTerm,
    /// Found only by an explicit search.
    Archived,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    /// Given by the store, and never used twice. It is 0 until then.
    pub id: i64,
    pub text: String,
    pub layer: Layer,
    /// It stays on the machine at every privacy level.
    pub is_private: bool,
    /// In seconds since 1970.
    pub created: i64,
    /// When it was last stated or recalled.
    pub used: i64,
}

impl Memory {
    pub fn new(text: impl Into<String>, layer: Layer, now: i64) -> Self {
        Self { id: 0, text: text.into(), layer, is_private: false, created: now, used: now }
    }

    /// Takes in another statement of the same fact.
    pub fn absorb(&mut self, twin: &Self) {
        self.is_private |= twin.is_private;
        (self.created, self.used) = (self.created.min(twin.created), self.used.max(twin.used));
    }
}

/// What to look for.
#[derive(Clone, Copy, Debug)]
pub struct Search<'a> {
    pub text: &'a str,
    /// The session whose own memories count, beside the long-term ones.
    pub session: Option<&'a str>,
    /// A person typed it as a search, so every word counts and the archive is searched too.
    pub is_explicit: bool,
    pub limit: usize,
}

pub trait Memories {
    /// Adds them all or none, and gives their ids. A text that its layer already holds is renewed instead.
    fn remember(&self, memories: &[Memory]) -> Result<Vec<i64>>;
    /// Every memory of every layer, oldest first.
    fn memories(&self) -> Result<Vec<Memory>>;
    /// The best matches first. The work does not grow with the number of memories.
    fn search(&self, search: &Search) -> Result<Vec<Memory>>;
    /// In one step, drops those with the ids in `forgotten`, and rewrites those in `changed` that still exist.
    /// Gives the number that were dropped.
    fn revise(&self, forgotten: &[i64], changed: &[Memory]) -> Result<usize>;
    /// Drops every memory of the layer.
    fn forget_layer(&self, layer: &Layer) -> Result<()>;
    /// Notes that these were recalled.
    fn touch(&self, ids: &[i64], now: i64) -> Result<()>;
}

impl Layer {
    /// Its name in the store and in JSON.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Session(_) => "session",
            Self::LongTerm => "long_term",
            Self::Archived => "archived",
        }
    }

    /// The start of each of its terms in the index, so that one layer's matches never crowd out another's.
    fn prefix(&self) -> String {
        match self {
            Self::Session(name) => {
                name.bytes().fold("s".to_owned(), |all, byte| format!("{all}{byte:02x}")) + "x"
            }
            Self::LongTerm => "l".to_owned(),
            Self::Archived => "a".to_owned(),
        }
    }
}

impl Search<'_> {
    fn layers(&self) -> Vec<Layer> {
        let session = self.session.map(|name| Layer::Session(name.to_owned()));
        let archive = self.is_explicit.then_some(Layer::Archived);
        [Layer::LongTerm].into_iter().chain(session).chain(archive).collect()
    }
}
