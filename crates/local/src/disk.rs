//! A folder of files that can be made again, under a size cap. Any fault in it costs only time.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

/// Counted for each file at the least, so that small ones cannot pile up without end.
const SMALLEST_CHARGE: u64 = 16 << 10;

pub struct DiskCache {
    folder: PathBuf,
    capacity: u64,
}

/// The name of the file for what depends on exactly these parts.
pub fn key(kind: &str, parts: &[&[u8]]) -> String {
    let hash = parts.iter().fold(Sha256::new(), |hash, part| {
        hash.chain_update(part.len().to_le_bytes()).chain_update(part)
    });
    let hex: String = hash.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{hex}.{kind}")
}

impl DiskCache {
    pub fn new(folder: PathBuf, capacity: u64) -> Self {
        Self { folder, capacity }
    }

    /// Opens a file, and marks it as used now.
    pub fn open(&self, key: &str) -> Option<File> {
        let file = File::open(self.folder.join(key)).ok().filter(|_| self.capacity > 0)?;
        file.set_modified(SystemTime::now()).ok();
        Some(file)
    }

    /// Writes a file that only its owner can read, renames it into place, and drops the least recently used.
    pub fn store(&self, key: &str, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) {
        let attempt = || {
            fs::create_dir_all(&self.folder)?;
            let partial = tempfile::NamedTempFile::new_in(&self.folder)?;
            let mut output = BufWriter::new(partial.as_file());
            write(&mut output).and_then(|()| output.flush())?;
            drop(output);
            if partial.as_file().metadata()?.len() <= self.capacity {
                partial.persist(self.folder.join(key))?;
            } else {
                partial.close()?;
            }
            self.trim()
        };
        if let Some(Err(error)) = (self.capacity > 0).then(attempt) {
            tracing::debug!(%error, folder = %self.folder.display(), "nothing was cached");
        }
    }

    fn trim(&self) -> io::Result<()> {
        let facts = |entry: fs::DirEntry| {
            entry.metadata().ok().map(|about| (about.modified().ok(), about.len(), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(facts).collect();
        files.sort();
        let mut total = 0;
        for (_, size, path) in files.into_iter().rev() {
            total += size.max(SMALLEST_CHARGE);
            if total > self.capacity {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_file_goes_and_one_over_the_cap_never_stays() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(folder.path().to_owned(), 250_000);
        for (key, size, age) in [("used", 100_000, 1), ("stale", 100_000, 2)] {
            cache.store(key, |output| output.write_all(&vec![0; size]));
            cache
                .open(key)
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(age))
                .unwrap();
        }
        cache.open("used").unwrap();
        cache.store("new", |output| output.write_all(&[0; 100_000]));
        cache.store("huge", |output| output.write_all(&[0; 300_000]));
        assert_eq!(
            ["used", "stale", "new", "huge"].map(|key| cache.open(key).is_some()),
            [true, false, true, false]
        );
    }
}
