//! How each worker and endpoint was when it was last used.

use rusqlite::{OptionalExtension, Row};

use crate::{Sqlite, StoreError};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE sightings (name TEXT PRIMARY KEY, fault TEXT, unix_seconds INTEGER NOT NULL) WITHOUT ROWID;
";

/// How a worker or an endpoint was when it was last used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sighting {
    pub name: String,
    /// The error code, if it was down.
    pub fault: Option<String>,
    pub unix_seconds: i64,
}

/// The last sighting of each worker and endpoint.
pub trait Sightings {
    fn record(&self, sighting: &Sighting) -> Result<(), StoreError>;
    fn last_seen(&self, name: &str) -> Result<Option<Sighting>, StoreError>;
}

impl Sightings for Sqlite {
    fn record(&self, sighting: &Sighting) -> Result<(), StoreError> {
        let values = (&sighting.name, &sighting.fault, sighting.unix_seconds);
        self.write(|file| {
            file.execute("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?)", values).map(drop)
        })
    }

    fn last_seen(&self, name: &str) -> Result<Option<Sighting>, StoreError> {
        let sighting = |row: &Row| {
            Ok(Sighting { name: name.into(), fault: row.get(0)?, unix_seconds: row.get(1)? })
        };
        let query = "SELECT fault, unix_seconds FROM sightings WHERE name = ?";
        self.read(|file| file.query_row(query, [name], sighting).optional())
    }
}
