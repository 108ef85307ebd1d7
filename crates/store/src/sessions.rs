//! The turns of each session.

use crate::memories::{self, Layer};
use crate::{Result, Sqlite, lessons, origins};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY,
        session TEXT NOT NULL,
        unix_seconds INTEGER NOT NULL,
        scene TEXT,
        line TEXT NOT NULL
    );
    CREATE INDEX turns_by_session ON turns (session, id, unix_seconds);
";

/// One request of a session, and what came of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Turn {
    pub unix_seconds: i64,
    /// The scene that the session was left in, if it has entered one.
    pub scene: Option<String>,
    /// The decision line, as JSON.
    pub line: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub name: String,
    pub turns: usize,
    /// When its last turn was added.
    pub unix_seconds: i64,
}

/// What went with a session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Deleted {
    pub turns: usize,
    pub memories: usize,
    pub cache_entries: usize,
    pub lessons: usize,
}

/// Named histories. A session exists from its first turn.
pub trait Sessions {
    fn add_turn(&self, session: &str, turn: &Turn) -> Result<()>;
    /// The latest `limit` turns, oldest first.
    fn turns(&self, session: &str, limit: usize) -> Result<Vec<Turn>>;
    /// Every session, the last used first.
    fn sessions(&self) -> Result<Vec<Session>>;
    /// Drops the session's turns, its own memories, and what was learnt from it alone.
    fn delete_session(&self, session: &str) -> Result<Deleted>;
}

impl Sessions for Sqlite {
    fn add_turn(&self, session: &str, turn: &Turn) -> Result<()> {
        let insert = "INSERT INTO turns (session, unix_seconds, scene, line) VALUES (?, ?, ?, ?)";
        self.execute(insert, (session, turn.unix_seconds, &turn.scene, &turn.line)).map(drop)
    }

    fn turns(&self, session: &str, limit: usize) -> Result<Vec<Turn>> {
        let query = "SELECT unix_seconds, scene, line FROM turns WHERE session = ? ORDER BY id DESC LIMIT ?";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let mut turns = self.rows(query, (session, limit), |row| {
            Ok(Turn { unix_seconds: row.get(0)?, scene: row.get(1)?, line: row.get(2)? })
        })?;
        turns.reverse();
        Ok(turns)
    }

    fn sessions(&self) -> Result<Vec<Session>> {
        let query = "SELECT session, count(*), max(unix_seconds) FROM turns GROUP BY session ORDER BY max(id) DESC";
        self.rows(query, (), |row| {
            let (name, turns, unix_seconds): (_, i64, _) = row.try_into()?;
            Ok(Session { name, turns: turns as usize, unix_seconds })
        })
    }

    fn delete_session(&self, session: &str) -> Result<Deleted> {
        self.write(|file| {
            let deleted = Deleted {
                cache_entries: origins::forget(file, "learnt", "true", session)?,
                lessons: origins::forget(file, "lessons", "NOT is_correction", session)?,
                memories: memories::sqlite::drop_layer(file, &Layer::Session(session.to_owned()))?,
                turns: file.execute("DELETE FROM turns WHERE session = ?", [session])?,
            };
            lessons::sqlite::drop_empty_sets(file).map(|()| deleted)
        })
    }
}
