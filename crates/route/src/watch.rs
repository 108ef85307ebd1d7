//! Loading the configured catalogue quickly, and again when its files change.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use errand_command::{Catalogue, CatalogueError, MAX_LINE_BYTES};
use errand_config::Config;
use errand_text::tr;
use sha2::{Digest, Sha256};

use crate::lock;
use crate::toolbox::{Toolbox, hex};

const INDEX_FORMAT: &str = "errand catalogue index 1";

/// Finishes a catalogue that was read from files: checks what only the runtime understands, and adds servers' tools.
pub type Complete = Box<dyn Fn(Catalogue) -> Result<Catalogue, CatalogueError> + Send + Sync>;

/// What tells one version of a file from the next. It is absent for what is not a plain file, such as a pipe.
type Version = Option<[i64; 4]>;

fn version(file: &Path) -> Version {
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some([metadata.ino() as i64, metadata.size() as i64, metadata.ctime(), metadata.ctime_nsec()])
}

/// The last good catalogue.
pub(crate) struct Watch {
    source: Source,
    current: Mutex<(Vec<Version>, Arc<Toolbox>)>,
}

struct Source {
    files: Vec<PathBuf>,
    /// Where to keep the index. What may run is never read from one, so there is none when commands run.
    index_folder: Option<PathBuf>,
    complete: Option<Complete>,
}

impl Watch {
    pub fn new(config: &Config, runs: bool, complete: Option<Complete>) -> Result<Self, CatalogueError> {
        let index_folder = (!runs).then(|| config.folders.cache.join("catalogues"));
        let source = Source { files: config.settings.tools.clone(), index_folder, complete };
        Ok(Self { current: Mutex::new((source.versions(), Arc::new(source.load()?))), source })
    }

    pub fn current(&self) -> Arc<Toolbox> {
        Arc::clone(&lock(&self.current).1)
    }

    /// The catalogue, read again first if a file has changed.
    pub fn refreshed(&self) -> Arc<Toolbox> {
        let mut current = lock(&self.current);
        let versions = self.source.versions();
        if versions != current.0 {
            current.0 = versions;
            match self.source.load() {
                Ok(toolbox) => current.1 = Arc::new(toolbox),
                Err(error) => errand_pipe::warn(&tr!(
                    "{error}; keeping the last good catalogue",
                    "{error}；继续使用上一个有效的工具目录"
                )),
            }
        }
        Arc::clone(&current.1)
    }
}

impl Source {
    fn versions(&self) -> Vec<Version> {
        self.files.iter().map(|file| version(file)).collect()
    }

    fn load(&self) -> Result<Toolbox, CatalogueError> {
        if self.files.is_empty() {
            return Toolbox::new(Catalogue::builtin());
        }
        let index = self.index();
        if let Some(toolbox) = index.as_ref().and_then(Index::read) {
            return Ok(toolbox);
        }
        let catalogue = Catalogue::load(&self.files)?;
        // A server's tools can change while the files do not.
        let index = index.filter(|_| catalogue.servers().is_empty());
        let toolbox = Toolbox::new(match &self.complete {
            Some(complete) => complete(catalogue)?,
            None => catalogue,
        })?;
        if let Some(index) = index.filter(|index| self.index().as_ref() == Some(index))
            && let Err(error) = index.write(&toolbox)
        {
            tracing::debug!("the catalogue's index was not kept: {error}");
        }
        Ok(toolbox)
    }

    fn index(&self) -> Option<Index> {
        let folder = self.index_folder.as_ref()?;
        // Another build may check a catalogue differently.
        let mut hash = Sha256::new_with_prefix(format!("{:?}", version(&std::env::current_exe().ok()?)));
        for file in &self.files {
            let [_, size, ..] = version(file).filter(|[_, size, ..]| *size <= MAX_LINE_BYTES as i64)?;
            hash.update(format!("{size} {:?}", file.extension()));
            hash.update(std::fs::read(file).ok()?);
        }
        let hash = hex(&hash.finalize());
        // Two digits for a name bound the folder to 256 files.
        Some(Index { file: folder.join(&hash[..2]), heading: format!("{INDEX_FORMAT} {hash}\n") })
    }
}

/// A catalogue that passed every check, kept so that the next process need neither check nor parse all of it.
#[derive(PartialEq)]
struct Index {
    file: PathBuf,
    heading: String,
}

impl Index {
    fn read(&self) -> Option<Toolbox> {
        serde_json::from_str(std::fs::read_to_string(&self.file).ok()?.strip_prefix(&self.heading)?).ok()
    }

    fn write(&self, toolbox: &Toolbox) -> std::io::Result<()> {
        write_privately(&self.file, &(self.heading.clone() + &serde_json::to_string(toolbox)?))
    }
}

/// Replaces a file whole, with one that only its owner can read.
pub(crate) fn write_privately(file: &Path, text: &str) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.persist(file).map(drop).map_err(|error| error.error)
}
