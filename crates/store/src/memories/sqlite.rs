//! Memories in a table, and their terms in an FTS5 index.

use rusqlite::{OptionalExtension, Row, Transaction};

use super::{Layer, Memories, Memory, Search, rank, terms};
use crate::{Result, Sqlite};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE memories (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        layer TEXT NOT NULL,
        session TEXT NOT NULL,
        text TEXT NOT NULL,
        private INTEGER NOT NULL,
        created INTEGER NOT NULL,
        used INTEGER NOT NULL,
        UNIQUE (layer, session, text)
    );
";

/// With `secure-delete`, a forgotten memory's words leave the index at once.
const INDEX: &str = "
    CREATE VIRTUAL TABLE memory_terms USING fts5 (terms, tokenize = 'ascii', detail = none, columnsize = 0);
    INSERT INTO memory_terms (memory_terms, rank) VALUES ('secure-delete', 1);
";

const SELECT: &str = "SELECT id, layer, session, text, private, created, used FROM memories";

fn columns(layer: &Layer) -> (&'static str, &str) {
    (layer.name(), if let Layer::Session(session) = layer { session } else { "" })
}

fn memory(row: &Row) -> rusqlite::Result<Memory> {
    let (id, layer, session, text, is_private, created, used): (_, String, _, _, _, _, _) =
        row.try_into()?;
    let layer = match layer.as_str() {
        "session" => Layer::Session(session),
        "archived" => Layer::Archived,
        _ => Layer::LongTerm,
    };
    Ok(Memory { id, text, layer, is_private, created, used })
}

/// Stores the memory under `id`, or a new one, unless its layer has the same text.
fn put(file: &Transaction, new: &Memory, id: Option<i64>) -> rusqlite::Result<i64> {
    let (layer, session) = columns(&new.layer);
    let mut find =
        file.prepare_cached(&format!("{SELECT} WHERE layer = ? AND session = ? AND text = ?"))?;
    if let Some(mut twin) = find.query_row((layer, session, &new.text), memory).optional()? {
        twin.absorb(new);
        let renew = "UPDATE memories SET private = ?, created = ?, used = ? WHERE id = ?";
        let values = (twin.is_private, twin.created, twin.used, twin.id);
        return file.prepare_cached(renew)?.execute(values).map(|_| twin.id);
    }
    let mut insert = file.prepare_cached("INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    let id =
        insert.insert((id, layer, session, &new.text, new.is_private, new.created, new.used))?;
    index(file, id, new).map(|()| id)
}

fn index(file: &Transaction, id: i64, memory: &Memory) -> rusqlite::Result<()> {
    let prefix = memory.layer.prefix();
    let terms: String =
        terms::of_memory(&memory.text).iter().map(|term| format!("{prefix}{term} ")).collect();
    let mut insert =
        file.prepare_cached("INSERT INTO memory_terms (rowid, terms) VALUES (?, ?)")?;
    insert.execute((id, terms)).map(drop)
}

/// Each migration ends with this, since an earlier release may have stemmed words otherwise.
pub(crate) fn index_again(file: &Transaction) -> rusqlite::Result<()> {
    file.execute_batch(&format!("DROP TABLE IF EXISTS memory_terms; {INDEX}"))?;
    let mut select = file.prepare(SELECT)?;
    let mut all = select.query_map([], memory)?;
    all.try_for_each(|memory| memory.and_then(|memory| index(file, memory.id, &memory)))
}

fn remove(file: &Transaction, id: i64) -> rusqlite::Result<usize> {
    file.prepare_cached("DELETE FROM memory_terms WHERE rowid = ?")?.execute([id])?;
    file.prepare_cached("DELETE FROM memories WHERE id = ?")?.execute([id])
}

pub(crate) fn drop_layer(file: &Transaction, layer: &Layer) -> rusqlite::Result<usize> {
    let mut select = file.prepare("SELECT id FROM memories WHERE layer = ? AND session = ?")?;
    let ids: Vec<i64> =
        select.query_map(columns(layer), |row| row.get(0))?.collect::<Result<_, _>>()?;
    ids.into_iter().map(|id| remove(file, id)).sum()
}

impl Memories for Sqlite {
    fn remember(&self, memories: &[Memory]) -> Result<Vec<i64>> {
        self.write(|file| memories.iter().map(|memory| put(file, memory, None)).collect())
    }

    fn memories(&self) -> Result<Vec<Memory>> {
        self.rows(&format!("{SELECT} ORDER BY id"), (), memory)
    }

    fn search(&self, search: &Search) -> Result<Vec<Memory>> {
        let prefixes: Vec<String> = search.layers().iter().map(Layer::prefix).collect();
        self.read(|file| {
            let mut newest = file.prepare_cached("SELECT max(id) FROM memories")?;
            let newest = newest.query_row([], |row| row.get(0))?;
            let Some(newest) = newest else { return Ok(Vec::new()) };
            let mut holders = file.prepare_cached(
                "SELECT rowid FROM memory_terms WHERE memory_terms MATCH ? ORDER BY rowid DESC",
            )?;
            let ids = rank::rank(search, newest, |terms, limit| {
                // A term is only letters and digits, so no text can reach the query's syntax.
                let all = |prefix| {
                    terms.iter().map(|term| format!("\"{prefix}{term}\"")).collect::<Vec<_>>()
                };
                let any: Vec<String> =
                    prefixes.iter().map(|prefix| all(prefix).join(" AND ")).collect();
                holders.query_map([any.join(" OR ")], |row| row.get(0))?.take(limit).collect()
            })?;
            let mut select = file.prepare_cached(&format!("{SELECT} WHERE id = ?"))?;
            ids.into_iter().map(|id| select.query_row([id], memory)).collect()
        })
    }

    fn revise(&self, forgotten: &[i64], changed: &[Memory]) -> Result<usize> {
        self.write(|file| {
            let count = forgotten.iter().map(|id| remove(file, *id)).sum::<Result<_, _>>()?;
            for memory in changed {
                if remove(file, memory.id)? > 0 {
                    put(file, memory, Some(memory.id))?;
                }
            }
            Ok(count)
        })
    }

    fn forget_layer(&self, layer: &Layer) -> Result<()> {
        let any = "SELECT EXISTS (SELECT 1 FROM memories WHERE layer = ? AND session = ?)";
        if self.read(|file| file.query_row(any, columns(layer), |row| row.get(0)))? {
            self.write(|file| drop_layer(file, layer))?;
        }
        Ok(())
    }

    fn touch(&self, ids: &[i64], now: i64) -> Result<()> {
        let update = "UPDATE memories SET used = ? WHERE id = ?";
        self.write(|file| ids.iter().try_for_each(|id| file.execute(update, [now, *id]).map(drop)))
    }
}
