//! The students that have been adopted: one for each set of tools, and the one before it.
//!
//! A set's files are `SET.student`, `SET.former`, and the record of both in `SET.json`. A change
//! touches all three, so it is first staged in a draft folder. It takes effect with the one rename of
//! `SET.student`, and if the process dies after that, the next to take the lock finishes it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use errand_command::Catalogue;
use errand_config::Config;
use serde::{Deserialize, Serialize};

use crate::index::write_privately;

const VERSION: u32 = 1;
const EXTENSION: &str = "student";
const FORMER: &str = "former";
const PROVEN: &str = "proven";
const RECORD: &str = "json";
/// In a draft folder: the student that is being replaced, and the record that is to be.
const STAGED_FORMER: &str = "staged-former";
const STAGED_RECORD: &str = "staged-record";

/// How a student was taught.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Course {
    /// The names of its set's tools.
    pub tools: Vec<String>,
    pub case_files: Vec<PathBuf>,
    pub precision: Option<f64>,
    /// Its accuracy on the cases set aside, if there were enough to measure it.
    pub accuracy: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    version: u32,
    current: Option<Course>,
    former: Option<Course>,
    /// Whether `--private` was given for this set. Older records do not say.
    private: Option<bool>,
}

/// The folder of students. Making one does no I/O.
#[derive(Clone, Debug)]
pub struct Students {
    folder: PathBuf,
}

/// The sole right to change one set's student, and a folder to prepare the next in.
pub struct Draft {
    students: Students,
    set: String,
    folder: PathBuf,
    _lock: File,
}

impl Students {
    pub fn of(config: &Config) -> Self {
        Self { folder: config.folders.state.join("students") }
    }

    /// One of a set's files, which need not exist.
    pub fn file(&self, set: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{set}.{extension}"))
    }

    /// The set's own student.
    pub fn adopted(&self, set: &str) -> Option<PathBuf> {
        Some(self.file(set, EXTENSION)).filter(|file| file.exists())
    }

    pub fn course(&self, set: &str) -> Option<Course> {
        self.record(set).current
    }

    pub fn former(&self, set: &str) -> Option<PathBuf> {
        Some(self.file(set, FORMER)).filter(|file| file.exists())
    }

    /// Whether the set's cases were marked as private, if that is known.
    pub fn is_private(&self, set: &str) -> Option<bool> {
        self.record(set).private
    }

    /// Tells a student from any other, by the checksum that ends its file.
    pub(crate) fn identity(file: &Path) -> Option<String> {
        let (mut file, mut start) = (File::open(file).ok()?, [0; 8]);
        file.seek(SeekFrom::End(-32)).and_then(|_| file.read_exact(&mut start)).ok()?;
        Some(format!("{:016x}", u64::from_be_bytes(start)))
    }

    /// The last student to have earned trust, which serves while a newer one is on trial.
    pub(crate) fn proven(&self, set: &str) -> Option<PathBuf> {
        Some(self.file(set, PROVEN)).filter(|file| file.exists())
    }

    /// Keeps a student through later teachings, unless `file` no longer has this `identity`.
    pub(crate) fn keep_proven(&self, set: &str, file: &Path, identity: &str) -> io::Result<()> {
        let folder = tempfile::tempdir_in(&self.folder)?;
        let kept = folder.path().join(PROVEN);
        if link(file, &kept)? && Self::identity(&kept).as_deref() == Some(identity) {
            fs::rename(kept, self.file(set, PROVEN))?;
        }
        Ok(())
    }

    fn record(&self, set: &str) -> Record {
        let bytes = fs::read(self.file(set, RECORD)).unwrap_or_default();
        let record = serde_json::from_slice::<Record>(&bytes).ok();
        record.filter(|record| record.version == VERSION).unwrap_or_default()
    }

    /// The student of the set most like these tools, if the two have half of all their names in
    /// common. So a client that gains a tool, or a catalogue that is moved, keeps its student.
    pub(crate) fn nearest(&self, tools: &Catalogue) -> Option<PathBuf> {
        let likeness = |file: PathBuf| {
            file.extension().filter(|extension| *extension == EXTENSION)?;
            let taught = self.course(file.file_stem()?.to_str()?)?.tools;
            let shared = taught.iter().filter(|name| tools.get(name).is_some()).count();
            let all = taught.len() + tools.tools().len() - shared;
            (shared > 0 && 2 * shared >= all).then(|| (1000 * shared / all, file))
        };
        let files = self.folder.read_dir().ok()?.flatten().map(|entry| entry.path());
        files.filter_map(likeness).max().map(|(_, file)| file)
    }

    /// It is `None` while another process is teaching the set.
    pub fn draft(&self, set: &str) -> io::Result<Option<Draft>> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let lock = File::create(self.file(set, "lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            other => other?,
        }
        let prefix = format!("{set}.draft-");
        for entry in self.folder.read_dir()?.flatten() {
            // A run that was killed has left it.
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                self.finish(set, &entry.path())?;
            }
        }
        let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(&self.folder)?.keep();
        Ok(Some(Draft { students: self.clone(), set: set.to_owned(), folder, _lock: lock }))
    }

    /// Completes the change that a draft folder has staged, if it took effect, and removes the folder.
    fn finish(&self, set: &str, folder: &Path) -> io::Result<()> {
        let [former, record] = [STAGED_FORMER, STAGED_RECORD].map(|name| folder.join(name));
        if record.exists() {
            let is_replaced = fs::read(self.file(set, EXTENSION)).ok() != fs::read(&former).ok();
            if is_replaced { self.complete(set, folder)? } else { fs::remove_file(record)? }
        }
        fs::remove_dir_all(folder)
    }

    /// Any part of this may be done twice, until its last rename.
    fn complete(&self, set: &str, folder: &Path) -> io::Result<()> {
        let former = folder.join(FORMER);
        if link(&folder.join(STAGED_FORMER), &former)? {
            fs::rename(former, self.file(set, FORMER))?;
        } else {
            remove(&self.file(set, FORMER))?;
        }
        fs::rename(folder.join(STAGED_RECORD), self.file(set, RECORD))
    }
}

impl Draft {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Puts a student in the place of the set's own, and keeps that to go back to.
    pub fn adopt(&self, student: &Path, course: Course) -> io::Result<()> {
        self.replace(Some(student), Some(course))
    }

    /// Exchanges the student with the one before, either of which may be none.
    pub fn go_back(&self) -> io::Result<()> {
        let Self { students, set, .. } = self;
        let returning = self.folder.join("returning");
        let exists = link(&students.file(set, FORMER), &returning)?;
        remove(&students.file(set, PROVEN))?;
        self.replace(exists.then_some(&returning), students.record(set).former)
    }

    /// The mark holds for every later student of the set, until it is changed.
    pub fn set_private(&self, is_private: bool) -> io::Result<()> {
        let record = Record { private: Some(is_private), ..self.students.record(&self.set) };
        record.write(&self.students.file(&self.set, RECORD))
    }

    /// All that takes room is written first, so a full disk changes nothing.
    fn stage(&self, course: Option<Course>) -> io::Result<()> {
        let Self { students, set, folder, .. } = self;
        link(&students.file(set, EXTENSION), &folder.join(STAGED_FORMER))?;
        let present = students.record(set);
        Record { current: course, former: present.current, ..present }
            .write(&folder.join(STAGED_RECORD))
    }

    fn replace(&self, student: Option<&Path>, course: Option<Course>) -> io::Result<()> {
        let Self { students, set, folder, .. } = self;
        let adopted = students.file(set, EXTENSION);
        self.stage(course)?;
        match student {
            Some(student) => fs::rename(student, adopted)?,
            None => remove(&adopted)?,
        }
        students.complete(set, folder)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.students.finish(&self.set, &self.folder).ok();
    }
}

impl Record {
    fn write(self, file: &Path) -> io::Result<()> {
        write_privately(file, &serde_json::to_string_pretty(&Self { version: VERSION, ..self })?)
    }
}

/// Gives a file a second name, and says whether there was such a file.
fn link(file: &Path, name: &Path) -> io::Result<bool> {
    remove(name)?;
    if file.exists() {
        fs::hard_link(file, name).or_else(|_| fs::copy(file, name).map(drop))?;
    }
    Ok(name.exists())
}

fn remove(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kill_at_any_step_of_going_back_loses_no_student() {
        for steps_done in 0..=2 {
            let folder = tempfile::tempdir().unwrap();
            let students = Students { folder: folder.path().to_owned() };
            let course = |name: &str| Course { tools: vec![name.into()], ..Course::default() };
            for name in ["first", "second"] {
                let draft = students.draft("set").unwrap().unwrap();
                fs::write(draft.folder().join("new"), name).unwrap();
                draft.adopt(&draft.folder().join("new"), course(name)).unwrap();
            }
            let draft = students.draft("set").unwrap().unwrap();
            let [returning, leaving] = ["returning", FORMER].map(|name| draft.folder().join(name));
            link(&students.file("set", FORMER), &returning).unwrap();
            draft.stage(Some(course("first"))).unwrap();
            if steps_done > 0 {
                fs::rename(returning, students.file("set", EXTENSION)).unwrap();
            }
            if steps_done > 1 {
                link(&draft.folder().join(STAGED_FORMER), &leaving).unwrap();
                fs::rename(leaving, students.file("set", FORMER)).unwrap();
            }
            // A kill frees the lock, and runs no destructor.
            draft._lock.unlock().unwrap();
            std::mem::forget(draft);

            drop(students.draft("set").unwrap().unwrap());
            let due = if steps_done > 0 { ["first", "second"] } else { ["second", "first"] };
            let files = [EXTENSION, FORMER].map(|name| students.file("set", name));
            assert_eq!(files.map(|file| fs::read_to_string(file).unwrap()), due);
            let Record { current, former, .. } = students.record("set");
            assert_eq!([current, former].map(|course| course.unwrap().tools.concat()), due);
        }
    }
}
