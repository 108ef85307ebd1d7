//! How each worker and endpoint was when it was last used.

use crate::{Result, Sqlite};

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
    fn record(&self, sighting: &Sighting) -> Result<()>;
    fn last_seen(&self, name: &str) -> Result<Option<Sighting>>;
}

impl Sightings for Sqlite {
    fn record(&self, sighting: &Sighting) -> Result<()> {
        let values = (&sighting.name, &sighting.fault, sighting.unix_seconds);
        self.execute("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?)", values).map(drop)
    }

    fn last_seen(&self, name: &str) -> Result<Option<Sighting>> {
        self.row("SELECT name, fault, unix_seconds FROM sightings WHERE name = ?", [name], |row| {
            Ok(Sighting { name: row.get(0)?, fault: row.get(1)?, unix_seconds: row.get(2)? })
        })
    }
}
