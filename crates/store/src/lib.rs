//! What errand keeps between processes. Internal to errand: no stability is promised.
//!
//! Each kind of record has a trait: [`Sessions`], [`Memories`], [`DecisionCache`], [`Lessons`],
//! [`Proofs`], [`Sightings`] and [`chats::Chats`]. A [`Store`] is all of them. [`Sqlite`] keeps them
//! in one file that many processes share, or in memory for one process.

mod cache;
pub mod chats;
mod lessons;
mod memories;
mod origins;
mod proofs;
mod sessions;
mod sightings;
mod sqlite;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use cache::{DecisionCache, Learnt};
use errand_text::tr;
pub use lessons::{Lesson, LessonCounts, Lessons, MOST_UNTENDED_SETS, StoredSet};
pub use memories::{Layer, Memories, Memory, Search};
pub use proofs::{MOST_PROOFS, Proof, Proofs};
pub use sessions::{Deleted, Session, Sessions, Turn};
pub use sightings::{Sighting, Sightings};
pub use sqlite::Sqlite;

type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Everything that errand keeps.
pub trait Store:
    chats::Chats + DecisionCache + Lessons + Memories + Proofs + Sessions + Sightings + Send + Sync
{
    /// Reads the whole store, and says what is wrong with it.
    fn check(&self) -> Result<()>;
}

/// Why the store could not be used. The file is always left as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    #[error("{}", tr!(
        "{} is damaged or is not errand's store; move it aside, and a new one will be made",
        "{} 已损坏或不是 errand 的存储文件；请将其移走，之后会自动新建",
        file.display()
    ))]
    Damaged { file: PathBuf },
    #[error("{}", tr!(
        "{} was written by a newer errand (format {version}); upgrade errand, or set another ERRAND_HOME",
        "{} 由更新版本的 errand 写入（格式 {version}）；请升级 errand，或另设 ERRAND_HOME",
        file.display()
    ))]
    Newer { file: PathBuf, version: i64 },
    #[error("{}", tr!(
        "cannot use {}: {cause}; check its permissions and the free space",
        "无法使用 {}：{cause}；请检查其权限和剩余空间",
        file.display()
    ))]
    Unavailable { file: PathBuf, cause: String },
}

impl StoreError {
    /// The stable name of the fault, for a decision line.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Damaged { .. } => "store_damaged",
            Self::Newer { .. } => "store_newer",
            Self::Unavailable { .. } => "store_unavailable",
        }
    }
}
