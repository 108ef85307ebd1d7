//! The turns of each session.

use rusqlite::Row;

use crate::memories::{self, Layer};
use crate::{Sqlite, StoreError, lessons, origins};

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
    fn add_turn(&self, session: &str, turn: &Turn) -> Result<(), StoreError>;
    /// The latest `limit` turns, oldest first.
    fn turns(&self, session: &str, limit: usize) -> Result<Vec<Turn>, StoreError>;
    /// Every session, the last used first.
    fn sessions(&self) -> Result<Vec<Session>, StoreError>;
    /// Drops the session's turns, its own memories, and what was learnt from it alone.
    fn delete_session(&self, session: &str) -> Result<Deleted, StoreError>;
}

impl Sessions for Sqlite {
    fn add_turn(&self, session: &str, turn: &Turn) -> Result<(), StoreError> {
        let insert = "INSERT INTO turns (session, unix_seconds, scene, line) VALUES (?, ?, ?, ?)";
        self.write(|file| {
            file.execute(insert, (session, turn.unix_seconds, &turn.scene, &turn.line)).map(drop)
        })
    }

    fn turns(&self, session: &str, limit: usize) -> Result<Vec<Turn>, StoreError> {
        let query = "SELECT unix_seconds, scene, line FROM turns WHERE session = ? ORDER BY id DESC LIMIT ?";
        let turn = |row: &Row| {
            Ok(Turn { unix_seconds: row.get(0)?, scene: row.get(1)?, line: row.get(2)? })
        };
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let mut turns: Vec<Turn> =
            self.read(|file| file.prepare(query)?.query_map((session, limit), turn)?.collect())?;
        turns.reverse();
        Ok(turns)
    }

    fn sessions(&self) -> Result<Vec<Session>, StoreError> {
        let query = "SELECT session, count(*), max(unix_seconds) FROM turns GROUP BY session ORDER BY max(id) DESC";
        let session = |row: &Row| {
            Ok(Session {
                name: row.get(0)?,
                turns: row.get::<_, i64>(1)? as usize,
                unix_seconds: row.get(2)?,
            })
        };
        self.read(|file| file.prepare(query)?.query_map([], session)?.collect())
    }

    fn delete_session(&self, session: &str) -> Result<Deleted, StoreError> {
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
