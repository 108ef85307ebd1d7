//! A catalogue that passed every check, kept on disk so that the next process need neither check nor parse all of it.
//!
//! The file is a heading that names the versions of the catalogue's files, a line with the table of contents, and
//! then each tool's definition. A process reads the first two, and only those definitions that it turns out to need.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use errand_command::Tool;
use sha2::{Digest, Sha256};

const FORMAT: &str = "errand catalogue index 2";

/// What tells one version of a file from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    /// The device, the inode and the size.
    identity: [u64; 3],
    changed_ns: i128,
}

impl Version {
    /// Only a plain file has one: a pipe cannot be read twice.
    pub fn of(file: &Path) -> Option<Self> {
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
        let changed_ns =
            i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec());
        Some(Self { identity: [metadata.dev(), metadata.ino(), metadata.size()], changed_ns })
    }

    /// Whether any further change is sure to give another version. File times move in ticks, some of whole seconds.
    fn is_settled(&self) -> bool {
        let tick_ns = if self.changed_ns % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
        jiff::Timestamp::now().as_nanosecond() - self.changed_ns > tick_ns
    }
}

/// Each tool's name, the clues of its phrases, and the length of its definition.
pub(crate) type Contents = Vec<(String, String, u64)>;

/// The definitions in an open index. They stay readable if the index is replaced.
#[derive(Debug)]
pub(crate) struct Definitions {
    file: File,
    start: u64,
}

impl Definitions {
    pub fn read(&self, place: &Range<u64>) -> Option<Arc<Tool>> {
        let mut bytes = vec![0; usize::try_from(place.end - place.start).ok()?];
        self.file.read_exact_at(&mut bytes, self.start + place.start).ok()?;
        serde_json::from_slice(&bytes).ok()
    }
}

/// Where the index of some files belongs, and how it must begin to be theirs.
#[derive(PartialEq, Eq)]
pub(crate) struct Index {
    file: PathBuf,
    heading: String,
}

impl Index {
    /// `checks` tells apart front ends that ask different things of a catalogue.
    pub fn of(files: &[PathBuf], checks: &str, folder: &Path) -> Option<Self> {
        let versions = files.iter().map(|file| Version::of(file).filter(Version::is_settled));
        let versions: Vec<Version> = versions.collect::<Option<_>>()?;
        // Another build may check a catalogue differently.
        let build = Version::of(&std::env::current_exe().ok()?);
        let paths: Vec<_> = files.iter().map(|file| std::path::absolute(file).ok()).collect();
        let source = format!("{checks} {paths:?}");
        // One byte for a name bounds the folder to 256 files.
        let file = folder.join(format!("{:02x}", Sha256::digest(&source)[0]));
        Some(Self { file, heading: format!("{FORMAT} {source} {versions:?} {build:?}\n") })
    }

    /// The catalogue's digest, and its tools.
    pub fn read(&self) -> Option<(String, Contents, Definitions)> {
        let (mut reader, mut text) = (BufReader::new(File::open(&self.file).ok()?), String::new());
        reader.read_line(&mut text).ok().filter(|_| text == self.heading)?;
        reader.read_line(&mut text).ok()?;
        let (digest, contents): (String, Contents) =
            serde_json::from_str(&text[self.heading.len()..]).ok()?;
        let definitions = Definitions { file: reader.into_inner(), start: text.len() as u64 };
        let mut lengths = contents.iter().map(|(.., length)| *length);
        let end = lengths.try_fold(definitions.start, u64::checked_add)?;
        let is_whole = definitions.file.metadata().ok()?.len() == end;
        is_whole.then_some((digest, contents, definitions))
    }

    /// Each tool comes with the clues of its phrases.
    pub fn write<'a>(
        &self,
        digest: &str,
        tools: impl Iterator<Item = (&'a Arc<Tool>, &'a str)>,
    ) -> io::Result<()> {
        let (mut contents, mut definitions) = (Contents::new(), String::new());
        for (tool, clues) in tools {
            let definition = serde_json::to_string(tool)?;
            contents.push((tool.name.clone(), clues.to_owned(), definition.len() as u64));
            definitions += &definition;
        }
        let contents = serde_json::to_string(&(digest, contents))?;
        write_privately(&self.file, &format!("{}{contents}\n{definitions}", self.heading))
    }
}

/// Replaces a file whole, with one that only its owner can read.
pub(crate) fn write_privately(file: &Path, text: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.persist(file).map(drop).map_err(|error| error.error)
}
