//! The store as one SQLite file.
//!
//! It keeps SQLite's rollback journal: a write-ahead log would make every one-shot reader create and delete two files.

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row, Transaction,
    TransactionBehavior,
};

use crate::{
    Result, Store, StoreError, cache, chats, lessons, memories, origins, proofs, sessions,
    sightings,
};

/// "ERND", which tells our files from other programs' databases.
const APPLICATION_ID: i64 = 0x4552_4e44;

/// Step N takes a file from format N to N + 1. Steps are only ever added.
const MIGRATIONS: &[&[&str]] = &[
    &[cache::SCHEMA, sightings::SCHEMA, sessions::SCHEMA, memories::sqlite::SCHEMA, chats::SCHEMA],
    &[lessons::sqlite::SCHEMA],
    &[lessons::sqlite::FORMAT_3, origins::SCHEMA, proofs::SCHEMA],
];
pub(crate) const VERSION: i64 = MIGRATIONS.len() as i64;

/// SQLite's name for a database that has no file.
const IN_MEMORY: &str = ":memory:";

type FromRow<T> = fn(&Row) -> rusqlite::Result<T>;

/// A store in a file that only its owner can read. The file is opened on first use and made on the first write.
#[derive(Debug)]
pub struct Sqlite {
    file: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Sqlite {
    /// The store in errand's state folder.
    pub fn in_folder(folder: &Path) -> Self {
        Self { file: folder.join("errand.db"), connection: Mutex::new(None) }
    }

    /// A store that writes no file, and ends with its process.
    pub fn in_memory() -> Self {
        Self { file: IN_MEMORY.into(), connection: Mutex::new(None) }
    }

    fn is_in_memory(&self) -> bool {
        self.file.as_os_str() == IN_MEMORY
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    fn unavailable(&self, cause: &dyn std::fmt::Display) -> StoreError {
        StoreError::Unavailable { file: self.file.clone(), cause: cause.to_string() }
    }

    fn explain(&self, error: rusqlite::Error) -> StoreError {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                StoreError::Damaged { file: self.file.clone() }
            }
            _ => self.unavailable(&error),
        }
    }

    /// The file's format, which is 0 for an empty one.
    fn version(&self, transaction: &Transaction) -> Result<i64> {
        let pragma = |name| {
            let value = transaction.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
            value.map_err(|error| self.explain(error))
        };
        // SQLite takes a file of one byte for an empty database, and would write over it.
        let is_empty = || self.file.metadata().is_ok_and(|metadata| metadata.len() == 0);
        match (pragma("application_id")?, pragma("user_version")?) {
            (APPLICATION_ID, version @ 1..=VERSION) => Ok(version),
            (APPLICATION_ID, version @ 1..) => {
                Err(StoreError::Newer { file: self.file.clone(), version })
            }
            (0, 0) if self.is_in_memory() || is_empty() => Ok(0),
            _ => Err(StoreError::Damaged { file: self.file.clone() }),
        }
    }

    fn connected<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let connection = match &mut *slot {
            Some(connection) => connection,
            None => slot.insert(open(&self.file).map_err(|error| self.explain(error))?),
        };
        let result = work(connection);
        if result.is_err() && !self.is_in_memory() {
            // The user may move the file aside, and the next use must then see the new one.
            *slot = None;
        }
        result
    }

    /// Runs a query. A store that has never been written gives the default.
    pub(crate) fn read<T: Default>(
        &self,
        query: impl Fn(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T> {
        if !self.is_in_memory() && !self.file.exists() {
            return Ok(T::default());
        }
        let found = self.connected(|connection| {
            let transaction = connection.transaction().map_err(|error| self.explain(error))?;
            match self.version(&transaction)? {
                0 => Ok(Some(T::default())),
                VERSION => query(&transaction).map(Some).map_err(|error| self.explain(error)),
                _ => Ok(None),
            }
        })?;
        // An older file is brought up to date first, which takes a write.
        found.map_or_else(|| self.write(&query), Ok).or_else(|fault| {
            // One that cannot be written, as on a full disk, still has all that it had.
            self.connected(|connection| {
                connection.transaction().and_then(|file| query(&file)).map_err(|_| fault)
            })
        })
    }

    /// Every row of a query.
    pub(crate) fn rows<T>(
        &self,
        query: &str,
        params: impl Params + Copy,
        read: FromRow<T>,
    ) -> Result<Vec<T>> {
        self.read(|file| file.prepare_cached(query)?.query_map(params, read)?.collect())
    }

    /// The first row of a query, if it has any.
    pub(crate) fn row<T>(
        &self,
        query: &str,
        params: impl Params + Copy,
        read: FromRow<T>,
    ) -> Result<Option<T>> {
        self.read(|file| file.prepare_cached(query)?.query_row(params, read).optional())
    }

    /// Runs one statement, and gives the number of rows that it changed.
    pub(crate) fn execute(&self, statement: &str, params: impl Params) -> Result<usize> {
        self.write(|file| file.execute(statement, params))
    }

    /// Makes a change whole or not at all.
    pub(crate) fn write<T>(
        &self,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T> {
        if !self.is_in_memory() {
            self.create().map_err(|error| self.unavailable(&error))?;
        }
        self.connected(|connection| {
            let explain = |error| self.explain(error);
            // What the user asked to forget must not linger in free pages.
            connection.pragma_update(None, "secure_delete", true).map_err(explain)?;
            let transaction = connection
                .transaction_with_behavior(TransactionBehavior::Immediate)
                .map_err(explain)?;
            let version = self.version(&transaction)?;
            if version < VERSION {
                migrate(&transaction, version).map_err(explain)?;
            }
            let result = change(&transaction).map_err(explain)?;
            transaction.commit().map_err(explain)?;
            Ok(result)
        })
    }

    /// SQLite would make the file readable by all, and gives its journal the file's own permissions.
    fn create(&self) -> std::io::Result<()> {
        if let Some(folder) = self.file.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.file) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(()),
        }
    }
}

fn open(file: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(file, flags)?;
    connection.busy_timeout(Duration::from_secs(30)).map(|()| connection)
}

fn migrate(file: &Transaction, from: i64) -> rusqlite::Result<()> {
    file.execute_batch(&MIGRATIONS[from as usize..].concat().concat())?;
    file.pragma_update(None, "application_id", APPLICATION_ID)?;
    file.pragma_update(None, "user_version", VERSION)?;
    fold_sentences_again(file)?;
    memories::sqlite::index_again(file)
}

/// Each migration does this, since an earlier release folded fewer characters when it normalised.
fn fold_sentences_again(file: &Transaction) -> rusqlite::Result<()> {
    for table in ["learnt", "lessons"] {
        let mut select = file.prepare(&format!("SELECT rowid, sentence FROM {table}"))?;
        let rows: Vec<(i64, String)> =
            select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let mut update =
            file.prepare(&format!("UPDATE OR REPLACE {table} SET sentence = ? WHERE rowid = ?"))?;
        for (row, sentence) in rows {
            let folded: String = sentence.chars().map(errand_language::fold_character).collect();
            if folded != sentence {
                update.execute((folded, row))?;
            }
        }
    }
    Ok(())
}

impl Store for Sqlite {
    fn check(&self) -> Result<()> {
        let is_damaged = self.read(|file| {
            file.pragma_query_value(None, "quick_check", |row| Ok(row.get::<_, String>(0)? != "ok"))
        })?;
        if is_damaged {
            return Err(StoreError::Damaged { file: self.file.clone() });
        }
        self.write(|_| Ok(()))
    }
}
