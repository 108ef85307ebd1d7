//! Lessons in the SQLite file.

use rusqlite::{OptionalExtension, Row, Transaction, params};

use super::{Lesson, LessonCounts, Lessons, MOST_UNTENDED_SETS, StoredSet};
use crate::{Result, Sqlite, origins};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE tool_sets (
        id TEXT PRIMARY KEY,
        is_taught INTEGER NOT NULL DEFAULT 0,
        definition TEXT NOT NULL
    );
    CREATE TABLE lessons (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        tool_set TEXT NOT NULL,
        sentence TEXT NOT NULL,
        scene TEXT,
        input TEXT NOT NULL,
        now TEXT,
        commands TEXT NOT NULL,
        choice TEXT NOT NULL,
        is_correction INTEGER NOT NULL,
        is_private INTEGER NOT NULL,
        is_taught INTEGER NOT NULL,
        unix_seconds INTEGER NOT NULL
    );
    CREATE INDEX lessons_by_sentence ON lessons (tool_set, sentence);
    CREATE INDEX lessons_by_rank ON lessons (tool_set, is_correction, id);
";

/// Nothing says whether a model's earlier lessons had a system prompt, so they may have.
pub(crate) const FORMAT_3: &str = "
    ALTER TABLE lessons ADD COLUMN is_imported INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE lessons ADD COLUMN has_context INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE lessons ADD COLUMN wording TEXT;
    ALTER TABLE lessons ADD COLUMN proposal TEXT;
    UPDATE lessons SET has_context = NOT is_correction;
    CREATE INDEX lessons_with_wording ON lessons (tool_set, id) WHERE wording IS NOT NULL;
    CREATE INDEX lessons_by_state ON lessons (tool_set, is_taught, is_correction, is_imported);
";

/// The columns of format 3 are absent from an older file that cannot be written.
fn lesson(row: &Row) -> rusqlite::Result<Lesson> {
    Ok(Lesson {
        id: row.get("id")?,
        set: row.get("tool_set")?,
        sentence: row.get("sentence")?,
        scene: row.get("scene")?,
        input: row.get("input")?,
        now: row.get("now")?,
        commands: row.get("commands")?,
        choice: row.get("choice")?,
        is_correction: row.get("is_correction")?,
        is_imported: row.get("is_imported").unwrap_or_default(),
        is_private: row.get("is_private")?,
        has_context: row.get("has_context").unwrap_or(true),
        wording: row.get("wording").unwrap_or_default(),
        proposal: row.get("proposal").unwrap_or_default(),
        session: origins::of(row).first(),
        is_taught: row.get("is_taught")?,
        unix_seconds: row.get("unix_seconds")?,
    })
}

fn define(file: &Transaction, set: &StoredSet) -> rusqlite::Result<()> {
    let upsert = "INSERT INTO tool_sets (id, definition) VALUES (?1, ?2)
        ON CONFLICT DO UPDATE SET definition = ?2 WHERE definition != ?2";
    file.execute(upsert, [&set.id, &set.definition]).map(drop)
}

fn keep(file: &Transaction, new: &Lesson) -> rusqlite::Result<i64> {
    let find = "SELECT * FROM lessons WHERE tool_set = ? AND sentence = ? AND scene IS ?";
    let mut find = file.prepare_cached(find)?;
    let with_origins = |row: &Row| Ok((lesson(row)?, origins::of(row)));
    let found = find.query_row((&new.set, &new.sentence, &new.scene), with_origins).optional()?;
    let (old, origins) = found.unwrap_or_default();
    let is_same = old.id != 0 && old.commands == new.commands;
    let sessions = if is_same { origins } else { Default::default() }.with(&new.session);
    if old.id != 0 && old.outlasts(new) {
        if is_same && !old.is_correction {
            let update = "UPDATE lessons SET sessions = ?1 WHERE id = ?2 AND sessions IS NOT ?1";
            file.execute(update, (sessions, old.id))?;
        }
        return Ok(old.id);
    }
    file.prepare_cached("DELETE FROM lessons WHERE id = ?")?.execute([old.id])?;
    let insert = "INSERT INTO lessons (tool_set, sentence, scene, input, now, commands, choice,
        is_correction, is_imported, is_private, has_context, wording, sessions, is_taught, unix_seconds)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    file.prepare_cached(insert)?.insert(params![
        new.set,
        new.sentence,
        new.scene,
        new.input,
        new.now,
        new.commands,
        new.choice,
        new.is_correction,
        new.is_imported,
        // Only a person may lift the mark.
        new.is_private || (old.is_private && (new.is_imported || !new.is_correction)),
        new.has_context,
        new.wording.as_ref().or(old.wording.as_ref().filter(|_| is_same)),
        sessions,
        new.is_taught,
        new.unix_seconds,
    ])
}

/// A set that was never taught goes with its last lesson.
pub(crate) fn drop_empty_sets(file: &Transaction) -> rusqlite::Result<()> {
    let empty =
        "DELETE FROM tool_sets WHERE NOT is_taught AND id NOT IN (SELECT tool_set FROM lessons)";
    file.execute(empty, []).map(drop)
}

fn drop_stalest_sets(file: &Transaction) -> rusqlite::Result<()> {
    let stalest = "SELECT id FROM tool_sets WHERE NOT is_taught
        AND NOT EXISTS (SELECT 1 FROM lessons WHERE tool_set = tool_sets.id AND is_correction = 1)
        AND NOT EXISTS (SELECT 1 FROM lessons WHERE tool_set = tool_sets.id
            AND is_taught = 0 AND is_correction = 0 AND is_imported = 1)
        ORDER BY (SELECT max(id) FROM lessons WHERE tool_set = tool_sets.id AND is_correction = 0) DESC
        LIMIT -1 OFFSET ?";
    let mut stalest = file.prepare_cached(stalest)?;
    let ids = stalest.query_map([MOST_UNTENDED_SETS as i64], |row| row.get::<_, String>(0))?;
    for id in ids.collect::<Result<Vec<_>, _>>()? {
        file.execute("DELETE FROM lessons WHERE tool_set = ?", [&id])?;
        file.execute("DELETE FROM tool_sets WHERE id = ?", [&id])?;
    }
    Ok(())
}

impl Lessons for Sqlite {
    fn keep_lessons(
        &self,
        sets: &[StoredSet],
        lessons: &[Lesson],
        capacity: usize,
    ) -> Result<Vec<i64>> {
        let trim = "DELETE FROM lessons WHERE NOT is_correction AND id IN (SELECT id FROM lessons
            WHERE tool_set = ? ORDER BY is_correction DESC, id DESC LIMIT -1 OFFSET ?)";
        let capacity = i64::try_from(capacity).unwrap_or(i64::MAX);
        self.write(|file| {
            let ids = lessons.iter().map(|lesson| keep(file, lesson)).collect::<Result<_, _>>()?;
            for set in sets {
                define(file, set)?;
                file.execute(trim, (&set.id, capacity))?;
            }
            drop_stalest_sets(file)?;
            Ok(ids)
        })
    }

    fn correction(&self, set: &str, sentence: &str, scene: Option<&str>) -> Result<Option<Lesson>> {
        let query = "SELECT * FROM lessons INDEXED BY lessons_by_sentence
            WHERE tool_set = ? AND sentence = ? AND is_correction
            AND (scene IS NULL OR scene = ?) ORDER BY id DESC";
        self.row(query, (set, sentence, scene), lesson)
    }

    fn wordings(&self, set: &str) -> Result<Vec<Lesson>> {
        let query = "SELECT * FROM lessons INDEXED BY lessons_with_wording
            WHERE tool_set = ? AND wording IS NOT NULL ORDER BY id DESC";
        self.rows(query, [set], lesson)
    }

    fn note_proposal(&self, set: &str, input: &str, proposal: &str) -> Result<bool> {
        let find = "SELECT id FROM (SELECT * FROM lessons ORDER BY id DESC LIMIT 256)
            WHERE tool_set = ? AND input = ? AND NOT is_correction";
        let Some(id) = self.row::<i64>(find, [set, input], |row| row.get(0))? else {
            return Ok(false);
        };
        Ok(self.execute("UPDATE lessons SET proposal = ? WHERE id = ?", (proposal, id))? > 0)
    }

    fn lesson_counts(&self) -> Result<Vec<LessonCounts>> {
        let query = "SELECT tool_set, sum(is_taught), sum(NOT is_taught),
            sum(is_correction AND NOT is_taught) FROM lessons GROUP BY tool_set";
        self.rows(query, (), |row| {
            let count = |at: usize| row.get::<_, i64>(at).map(|count| count as usize);
            let (taught, waiting, waiting_corrections) = (count(1)?, count(2)?, count(3)?);
            Ok(LessonCounts { set: row.get(0)?, taught, waiting, waiting_corrections })
        })
    }

    fn lessons(&self, set: Option<&str>) -> Result<Vec<Lesson>> {
        let query = "SELECT * FROM lessons WHERE ?1 IS NULL OR tool_set = ?1 ORDER BY id";
        self.rows(query, [set], lesson)
    }

    fn tool_sets(&self) -> Result<Vec<StoredSet>> {
        let query = "SELECT id, definition FROM tool_sets ORDER BY id";
        self.rows(query, (), |row| Ok(StoredSet { id: row.get(0)?, definition: row.get(1)? }))
    }

    fn mark_taught(&self, set: &StoredSet, last: i64) -> Result<()> {
        self.write(|file| {
            define(file, set)?;
            file.execute("UPDATE tool_sets SET is_taught = 1 WHERE id = ?", [&set.id])?;
            let mark = "UPDATE lessons SET is_taught = 1 WHERE tool_set = ? AND id <= ?";
            file.execute(mark, (&set.id, last)).map(drop)
        })
    }

    fn forget_lessons(&self, ids: &[i64]) -> Result<usize> {
        self.write(|file| {
            let mut delete = file.prepare("DELETE FROM lessons WHERE id = ?")?;
            let count = ids.iter().map(|id| delete.execute([id])).sum::<Result<usize, _>>()?;
            drop_empty_sets(file).map(|()| count)
        })
    }
}
