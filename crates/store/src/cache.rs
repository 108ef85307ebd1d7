//! Decisions that ran and succeeded.

use rusqlite::{OptionalExtension, Row};

use crate::{Result, Sqlite, origins};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE learnt (
        freshness INTEGER PRIMARY KEY,
        sentence TEXT NOT NULL,
        context TEXT NOT NULL,
        input TEXT NOT NULL,
        scene TEXT,
        commands TEXT NOT NULL,
        UNIQUE (sentence, context)
    );
";

/// Commands that were decided for a sentence, ran and succeeded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Learnt {
    /// The sentence after normalising.
    pub sentence: String,
    /// A hash of everything else that the decision depended on.
    pub context: String,
    /// The sentence as it was given.
    pub input: String,
    pub scene: Option<String>,
    /// The commands, as JSON.
    pub commands: String,
    /// The session that it came from. Of several, a read gives the first.
    pub session: Option<String>,
}

/// Learnt decisions, by sentence and context.
pub trait DecisionCache {
    fn recall(&self, sentence: &str, context: &str) -> Result<Option<Learnt>>;
    /// Adds or renews entries, then drops the stalest beyond `capacity`.
    fn learn(&self, entries: &[Learnt], capacity: usize) -> Result<()>;
    /// Every entry, freshest first.
    fn learnt(&self) -> Result<Vec<Learnt>>;
    /// Drops the sentence in every context, and gives the number of entries that went.
    fn forget(&self, sentence: &str) -> Result<usize>;
    fn forget_all(&self) -> Result<usize>;
}

const FIND: &str = "SELECT * FROM learnt WHERE sentence = ? AND context = ?";

fn learnt(row: &Row) -> rusqlite::Result<Learnt> {
    Ok(Learnt {
        sentence: row.get("sentence")?,
        context: row.get("context")?,
        input: row.get("input")?,
        scene: row.get("scene")?,
        commands: row.get("commands")?,
        session: origins::of(row).first(),
    })
}

impl DecisionCache for Sqlite {
    fn recall(&self, sentence: &str, context: &str) -> Result<Option<Learnt>> {
        self.row(FIND, [sentence, context], learnt)
    }

    fn learn(&self, entries: &[Learnt], capacity: usize) -> Result<()> {
        let insert = "INSERT OR REPLACE INTO learnt
            (sentence, context, input, scene, commands, sessions) VALUES (?, ?, ?, ?, ?, ?)";
        let drop_stalest = "DELETE FROM learnt WHERE freshness IN (SELECT freshness FROM learnt
            ORDER BY freshness LIMIT max(0, (SELECT count(*) FROM learnt) - ?))";
        self.write(|file| {
            let (mut find, mut insert) = (file.prepare_cached(FIND)?, file.prepare_cached(insert)?);
            for Learnt { sentence, context, input, scene, commands, session } in entries {
                let earlier = find.query_row([sentence, context], |row| Ok(origins::of(row)));
                let sessions = earlier.optional()?.unwrap_or_default().with(session);
                insert.execute((sentence, context, input, scene, commands, sessions))?;
            }
            file.execute(drop_stalest, [i64::try_from(capacity).unwrap_or(i64::MAX)]).map(drop)
        })
    }

    fn learnt(&self) -> Result<Vec<Learnt>> {
        self.rows("SELECT * FROM learnt ORDER BY freshness DESC", (), learnt)
    }

    fn forget(&self, sentence: &str) -> Result<usize> {
        self.execute("DELETE FROM learnt WHERE sentence = ?", [sentence])
    }

    fn forget_all(&self) -> Result<usize> {
        self.execute("DELETE FROM learnt", ())
    }
}
