//! A student, and its file.
//!
//! The file is a mark of 16 bytes, the format's version and the length of a JSON header as little-endian
//! 32-bit words, that header, the adapters and then the heads as little-endian 16-bit floats, and the
//! SHA-256 of all that. Nothing in it depends on a processor or on the kernels' layout.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use errand_review::Learnt;
use errand_text::tr;
use half::f16;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::cut::Curve;
use crate::syllabus::Syllabus;
use crate::validation::Mark;

const MARK: &[u8; 16] = b"errand student\n\0";
const VERSION: u32 = 2;
/// The bytes before the header, and after the weights.
const START: usize = MARK.len() + 8;
const CHECKSUM: usize = 32;
const MOST_BYTES: usize = 50_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Student {
    /// The encoder that the adapters fit, by name and revision.
    pub encoder: String,
    /// It was taught from something that must stay on the machine.
    pub private: bool,
    /// The confidence at which its commands stand.
    pub cut: f64,
    /// A small model's name, and its cut for what gets past the student.
    pub local_cut: Option<(String, f64)>,
    /// There were cases enough to fit the cut on.
    pub(crate) is_measured: bool,
    pub(crate) curve: Curve,
    pub(crate) syllabus: Syllabus,
    /// By a digest of each case that may be set aside: how it did before it had learnt that case.
    pub(crate) marks: BTreeMap<String, Option<Mark>>,
    /// How many of the encoder's layers it uses, from the lowest up.
    #[serde(default = "layers_of_format_1")]
    pub(crate) layers: usize,
    /// The words that its cases have for each tool. Format 1 kept none.
    #[serde(default)]
    pub(crate) words: Learnt,
    /// A digest of each sentence that was taught as no command.
    #[serde(default)]
    pub(crate) no_commands: BTreeSet<String>,
    /// None of its implied values came from a system prompt or a history. In format 1 any may have.
    #[serde(default)]
    pub(crate) omits_context: bool,
    /// The adapters, and then the heads.
    #[serde(skip)]
    pub(crate) weights: Vec<f16>,
}

fn layers_of_format_1() -> usize {
    12
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{}", tr!("it is not a student; `agent-local teach` makes one", "它不是学生模型；可用 `agent-local teach` 生成"))]
    Foreign,
    #[error("{}", tr!("it is damaged; restore it from a copy, or teach it again", "它已损坏；请从备份恢复，或重新训练"))]
    Damaged,
    #[error("{}", tr!("it is of format {version}, which a later release wrote; upgrade errand", "它的格式为 {version}，由更新的版本写入；请升级 errand"))]
    Newer { version: u32 },
    #[error("{}", tr!("it would pass 50 MB; teach fewer tools at once", "它将超过 50 MB；请减少一次训练的工具数量"))]
    TooLarge,
}

/// Rounds weights as the file does, so that what is measured is what is stored.
pub(crate) fn as_stored(weights: &[f32]) -> Vec<f16> {
    weights.iter().map(|weight| f16::from_f32(*weight)).collect()
}

impl Student {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        Self::read(file, length)
    }

    /// The cut that was fitted for a small model. One that was fitted for another means nothing.
    pub fn cut_for(&self, model: &str) -> Option<f64> {
        self.local_cut.as_ref().filter(|(own, _)| own == model).map(|(_, cut)| *cut)
    }

    /// Whether a file starts as a student does, and so may be replaced by one.
    pub fn is_at(path: &Path) -> bool {
        let mut start = [0; MARK.len()];
        File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *MARK
    }

    /// The weights are most of a file, and are read straight into their place.
    fn read(mut file: impl Read, length: u64) -> Result<Self, FileError> {
        let mut start = Vec::new();
        file.by_ref().take(START as u64).read_to_end(&mut start)?;
        let words = start.strip_prefix(MARK).ok_or(FileError::Foreign)?;
        let [version, header_length] = words.as_chunks().0 else { return Err(FileError::Damaged) };
        let (version, header_length) =
            (u32::from_le_bytes(*version), u32::from_le_bytes(*header_length) as usize);
        let rest = (length.min(MOST_BYTES as u64) as usize).checked_sub(START + CHECKSUM);
        let rest = rest.ok_or(FileError::Damaged)?;
        let mut halves = vec![0u16; rest.saturating_sub(header_length) / 2];
        let mut header = vec![0; rest - 2 * halves.len()];
        let mut digest = Sha256::new_with_prefix(&start);
        for part in [&mut header[..], bytemuck::cast_slice_mut(&mut halves)] {
            file.read_exact(part)?;
            digest.update(part);
        }
        let mut checksum = [0; CHECKSUM];
        file.read_exact(&mut checksum)?;
        if digest.finalize()[..] != checksum {
            return Err(FileError::Damaged);
        } else if version > VERSION {
            return Err(FileError::Newer { version });
        }
        let student = serde_json::from_slice::<Self>(&header).ok();
        let student = student
            .filter(|one| one.layers > 0 && one.syllabus.is_whole())
            .ok_or(FileError::Damaged)?;
        let weights = halves.into_iter().map(|bits| f16::from_bits(u16::from_le(bits))).collect();
        Ok(Self { weights, ..student })
    }

    fn to_bytes(&self) -> Result<Vec<u8>, FileError> {
        let header = serde_json::to_vec(self).map_err(io::Error::from)?;
        let mut bytes =
            [&MARK[..], &VERSION.to_le_bytes(), &(header.len() as u32).to_le_bytes(), &header]
                .concat();
        bytes.extend(self.weights.iter().flat_map(|weight| weight.to_le_bytes()));
        bytes.extend(Sha256::digest(&bytes));
        if bytes.len() > MOST_BYTES { Err(FileError::TooLarge) } else { Ok(bytes) }
    }

    /// Writes under another name and renames, so that whatever was at `path` stays until this is whole.
    /// Only its owner can read the file.
    pub fn save(&self, path: &Path) -> Result<(), FileError> {
        let bytes = self.to_bytes()?;
        let mut file =
            tempfile::NamedTempFile::new_in(std::path::absolute(path)?.with_file_name(""))?;
        file.write_all(&bytes)?;
        file.as_file().sync_all()?;
        file.persist(path).map_err(io::Error::from)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from_bytes(bytes: &[u8]) -> Result<Student, FileError> {
        Student::read(bytes, bytes.len() as u64)
    }

    #[test]
    fn a_file_is_read_back_and_each_fault_is_told_apart() {
        let student = Student {
            encoder: "a/b@c".into(),
            private: true,
            cut: 0.7,
            local_cut: None,
            is_measured: false,
            curve: Curve::default(),
            syllabus: Syllabus::default(),
            marks: BTreeMap::new(),
            layers: 6,
            words: Learnt::default(),
            no_commands: BTreeSet::new(),
            omits_context: true,
            weights: as_stored(&[0.1, -2.0]),
        };
        let bytes = student.to_bytes().unwrap();
        let read = from_bytes(&bytes).unwrap();
        assert_eq!((read.private, read.weights), (true, student.weights));
        for at in MARK.len()..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1;
            assert!(matches!(from_bytes(&flipped), Err(FileError::Damaged)));
            assert!(matches!(from_bytes(&bytes[..at]), Err(FileError::Damaged)));
        }
        assert!(matches!(from_bytes(b"{}"), Err(FileError::Foreign)));
        let mut newer = bytes[..bytes.len() - 32].to_vec();
        newer[MARK.len()] = 3;
        newer.extend(Sha256::digest(&newer));
        assert!(matches!(from_bytes(&newer), Err(FileError::Newer { version: 3 })));
    }
}
