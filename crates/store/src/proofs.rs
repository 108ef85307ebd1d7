//! The records of the trust ledger. What is in one is the ledger's own affair.

use rusqlite::OptionalExtension;

use crate::{Result, Sqlite};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE proofs (
        key TEXT PRIMARY KEY,
        is_established INTEGER NOT NULL,
        freshness INTEGER NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX proofs_by_rank ON proofs (is_established, freshness);
";

/// The most records that are kept of each rank. Any client can bring new tools or a new prompt.
pub const MOST_PROOFS: usize = 1000;

/// A record as it is to be stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof {
    pub record: String,
    /// Much went into it, so no flood of new records may push it out.
    pub is_established: bool,
}

/// Records by key, which any number of processes may change.
pub trait Proofs {
    fn proof(&self, key: &str) -> Result<Option<String>>;
    /// Every key and record, the last changed first among the established ones and among the rest.
    fn proofs(&self) -> Result<Vec<(String, String)>>;
    /// Replaces each of these records with what `change` makes of it, all in one step.
    fn change_proofs(
        &self,
        keys: &[&str],
        change: &mut dyn FnMut(&str, Option<&str>) -> Proof,
    ) -> Result<()>;
}

const FIND: &str = "SELECT record FROM proofs WHERE key = ?";

impl Proofs for Sqlite {
    fn proof(&self, key: &str) -> Result<Option<String>> {
        self.row(FIND, [key], |row| row.get(0))
    }

    fn proofs(&self) -> Result<Vec<(String, String)>> {
        let query = "SELECT key, record FROM proofs ORDER BY is_established DESC, freshness DESC";
        self.rows(query, (), |row| row.try_into())
    }

    fn change_proofs(
        &self,
        keys: &[&str],
        change: &mut dyn FnMut(&str, Option<&str>) -> Proof,
    ) -> Result<()> {
        let replace = "INSERT OR REPLACE INTO proofs VALUES
            (?1, ?2, (SELECT coalesce(max(freshness), 0) + 1 FROM proofs WHERE is_established = ?2), ?3)";
        let drop_stalest = "DELETE FROM proofs WHERE rowid IN (SELECT rowid FROM proofs
            WHERE is_established = ? ORDER BY freshness DESC LIMIT -1 OFFSET ?)";
        self.write(|file| {
            for key in keys {
                let old: Option<String> =
                    file.prepare_cached(FIND)?.query_row([key], |row| row.get(0)).optional()?;
                let Proof { record, is_established } = change(key, old.as_deref());
                file.prepare_cached(replace)?.execute((key, is_established, record))?;
            }
            for rank in [false, true] {
                file.prepare_cached(drop_stalest)?.execute((rank, MOST_PROOFS as i64))?;
            }
            Ok(())
        })
    }
}
