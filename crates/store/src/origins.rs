//! The sessions that a cache entry or a lesson came from, so that it can go with the last of them.

use rusqlite::{Row, Transaction};

pub(crate) const SCHEMA: &str = "
    ALTER TABLE learnt ADD COLUMN sessions TEXT;
    ALTER TABLE lessons ADD COLUMN sessions TEXT;
";

/// What this many sessions have said is nobody's own.
const MOST_SESSIONS: usize = 32;

/// The column `sessions`: a JSON list, in which `null` is a request outside any session. The
/// column itself is null in rows from before format 3.
#[derive(Default)]
pub(crate) struct Origins(Vec<Option<String>>);

pub(crate) fn of(row: &Row) -> Origins {
    let text = row.get::<_, String>("sessions").unwrap_or_default();
    Origins(serde_json::from_str(&text).unwrap_or_default())
}

impl Origins {
    pub fn first(self) -> Option<String> {
        self.0.into_iter().next().flatten()
    }

    /// The column, with one more origin.
    pub fn with(mut self, session: &Option<String>) -> String {
        if !self.0.contains(session) {
            self.0.push(session.clone());
        }
        if self.0.contains(&None) || self.0.len() > MOST_SESSIONS {
            self.0 = vec![None];
        }
        serde_json::json!(self.0).to_string()
    }
}

/// Drops the rows of `table` that came only from the session, and counts them. It must run while
/// the session still has its turns: a row that has no origins, and that `may_guess` allows, is
/// taken to be from the sessions that said its sentence.
pub(crate) fn forget(
    file: &Transaction,
    table: &str,
    may_guess: &str,
    session: &str,
) -> rusqlite::Result<usize> {
    let said = "SELECT line ->> 'input' FROM turns WHERE json_valid(line) AND session";
    let drop_own = format!(
        "DELETE FROM {table} WHERE sessions = json_array(?1)
            OR (sessions IS NULL AND {may_guess} AND input IN ({said} = ?1 EXCEPT {said} != ?1))"
    );
    let leave_shared = format!(
        "UPDATE {table}
            SET sessions = (SELECT json_group_array(value) FROM json_each(sessions) WHERE value != ?1)
            WHERE ?1 IN (SELECT value FROM json_each(sessions))"
    );
    let count = file.execute(&drop_own, [session])?;
    file.execute(&leave_shared, [session]).map(|_| count)
}
