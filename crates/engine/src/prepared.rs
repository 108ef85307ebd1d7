//! A prepared model: one file, laid out for the kernels, that is mapped rather than read.
//!
//! It is a run of 64-byte-aligned sections, then a JSON index of them, then a trailer of four little-endian 64-bit
//! words: the index's offset, a checksum of all before the trailer, the version and a magic number. It is only ever
//! a copy of something else, so one that cannot be opened is made again.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytemuck::Pod;
use errand_kernels::{Kernels, Level, Matrix, PANEL, WeightBlock, quantize};
use errand_text::tr;
use memmap2::Mmap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub(crate) const VERSION: u64 = 1;
const MAGIC: u64 = u64::from_le_bytes(*b"errand-m");
const TRAILER: usize = 32;
const ALIGNMENT: usize = 64;

/// Where a section is, and its shape if it is a matrix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Section {
    bytes: Range<usize>,
    shape: (usize, usize),
}

/// A fast checksum against damage, not against tampering. Pieces that are multiples of 64 bytes can be added in turn.
#[derive(Default)]
pub(crate) struct Checksum([u64; 8]);

impl Checksum {
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        let (lines, rest) = bytes.as_chunks::<64>();
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        for line in lines.iter().chain((!rest.is_empty()).then_some(&last)) {
            for (sum, word) in self.0.iter_mut().zip(line.as_chunks().0) {
                *sum = sum.rotate_left(5).wrapping_add(u64::from_le_bytes(*word));
            }
        }
    }

    pub(crate) fn value(&self) -> u64 {
        self.0.iter().fold(0, |total, sum| total.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ sum)
    }

    pub(crate) fn of(bytes: &[u8]) -> u64 {
        let mut checksum = Self::default();
        checksum.add(bytes);
        checksum.value()
    }
}

/// Maps a file that is replaced only by renaming another over it.
#[allow(unsafe_code)]
pub(crate) fn map(file: &File) -> std::io::Result<Mmap> {
    // SAFETY: errand never writes to these files in place, so the bytes do not change while they are mapped.
    unsafe { Mmap::map(file) }
}

pub(crate) struct Prepared {
    file: File,
    map: Mmap,
    path: PathBuf,
    sections: HashMap<String, Section>,
    checksum: u64,
    modified: SystemTime,
}

impl Prepared {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::file(path))?;
        let map = map(&file).map_err(Error::file(path))?;
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        let read_index = || {
            let (body, trailer) = map.split_last_chunk::<TRAILER>()?;
            let [index, checksum, VERSION, MAGIC] =
                bytemuck::cast::<_, [u64; 4]>(*trailer).map(u64::from_le)
            else {
                return None;
            };
            let sections: HashMap<String, Section> =
                serde_json::from_slice(body.get(index as usize..)?).ok()?;
            let fits = |Section { bytes, .. }: &Section| {
                body.get(bytes.clone()).is_some() && bytes.start % ALIGNMENT == 0
            };
            sections.values().all(fits).then_some((sections, checksum))
        };
        let (sections, checksum) = read_index().ok_or_else(|| damaged(path))?;
        let modified =
            file.metadata().and_then(|about| about.modified()).map_err(Error::file(path))?;
        Ok(Self { file, map, path: path.to_owned(), sections, checksum, modified })
    }

    /// Tells this copy, run at this level, from any other. The checksum says only what the file should hold, so
    /// its time counts too: what was worked out from a damaged copy is not used with the one made after it.
    pub(crate) fn identity(&self, level: Level) -> String {
        format!("{:016x}-{:?}-{}", self.checksum, self.modified, level.name())
    }

    pub(crate) fn is_intact(&self) -> bool {
        Checksum::of(&self.map[..self.map.len() - TRAILER]) == self.checksum
    }

    pub(crate) fn find(&self, name: &str) -> Option<Section> {
        self.sections.get(name).cloned()
    }

    pub(crate) fn section(&self, name: &str) -> Result<Section> {
        self.find(name).ok_or_else(|| damaged(&self.path))
    }

    pub(crate) fn slice<T: Pod>(&self, section: &Section) -> &[T] {
        bytemuck::try_cast_slice(&self.map[section.bytes.clone()]).unwrap_or_default()
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_slice(self.slice(&self.section(name)?)).map_err(|_| damaged(&self.path))
    }

    pub(crate) fn matrix(&self, section: &Section) -> Result<Matrix<'_>> {
        Matrix::new(self.slice(section), section.shape.0, section.shape.1)
            .ok_or_else(|| damaged(&self.path))
    }

    /// One row of a matrix, read without the map, so that a huge table does not gather in this process's memory.
    pub(crate) fn read_row(&self, section: &Section, row: usize) -> Result<Vec<f32>> {
        use std::os::unix::fs::FileExt;
        let columns = section.shape.1;
        let mut panel =
            vec![<WeightBlock as bytemuck::Zeroable>::zeroed(); Matrix::blocks_for(PANEL, columns)];
        let offset = section.bytes.start + row / PANEL * size_of_val(panel.as_slice());
        let bytes = bytemuck::cast_slice_mut(&mut panel);
        self.file.read_exact_at(bytes, offset as u64).map_err(Error::file(&self.path))?;
        let panel = Matrix::new(&panel, PANEL, columns).ok_or_else(|| damaged(&self.path))?;
        Ok(panel.row(row % PANEL))
    }
}

fn damaged(path: &Path) -> Error {
    let path = path.display();
    Error::Unavailable(tr!(
        "{path} is damaged; run `agent-local pull`",
        "{path} 已损坏；请运行 `agent-local pull`"
    ))
}

/// Writes a prepared file under another name, and renames it when it is whole. The caller holds the model's lock.
pub(crate) struct Writer {
    output: BufWriter<File>,
    path: PathBuf,
    partial: PathBuf,
    length: usize,
    sections: BTreeMap<String, Section>,
    checksum: Checksum,
}

impl Writer {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let partial = path.with_extension("partial");
        let file = File::create(&partial).map_err(Error::file(&partial))?;
        Ok(Self {
            output: BufWriter::with_capacity(1 << 24, file),
            path: path.to_owned(),
            partial,
            length: 0,
            sections: BTreeMap::new(),
            checksum: Checksum::default(),
        })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let padding = &[0; ALIGNMENT][..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()];
        self.checksum.add(bytes);
        self.length += bytes.len() + padding.len();
        self.output.write_all(bytes).map_err(Error::file(&self.partial))?;
        self.output.write_all(padding).map_err(Error::file(&self.partial))
    }

    pub(crate) fn slice<T: Pod>(&mut self, name: &str, items: &[T]) -> Result<()> {
        let bytes = self.length..self.length + size_of_val(items);
        self.sections.insert(name.to_owned(), Section { bytes, shape: (1, items.len()) });
        self.append(bytemuck::cast_slice(items))
    }

    pub(crate) fn json(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.slice(name, &serde_json::to_vec(value).map_err(Error::file(&self.path))?)
    }

    /// Quantizes and writes a matrix.
    pub(crate) fn matrix(
        &mut self,
        name: &str,
        values: &[f32],
        columns: usize,
        kernels: &Kernels,
    ) -> Result<()> {
        let start = self.length;
        let bands: Vec<&[f32]> = values.chunks(4 * PANEL * columns).collect();
        for bands in bands.chunks(64) {
            for blocks in kernels.map(bands, |band| quantize(band, columns)) {
                self.append(bytemuck::cast_slice(&blocks))?;
            }
        }
        let section =
            Section { bytes: start..self.length, shape: (values.len() / columns, columns) };
        self.sections.insert(name.to_owned(), section);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        let offset = self.length as u64;
        let mut index = serde_json::to_vec(&self.sections).map_err(Error::file(&self.path))?;
        index.resize(index.len().next_multiple_of(ALIGNMENT), b' ');
        self.append(&index)?;
        let trailer = [offset, self.checksum.value(), VERSION, MAGIC].map(u64::to_le);
        let mut save = || {
            self.output.write_all(bytemuck::cast_slice(&trailer))?;
            self.output.flush()?;
            self.output.get_ref().sync_all()?;
            fs::rename(&self.partial, &self.path)
        };
        save().map_err(Error::file(&self.path))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        fs::remove_file(&self.partial).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_map_shows_what_plain_reads_do_and_damage_is_seen() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.model");
        let values: Vec<f32> = (0..40 * 70).map(|index| (index % 13) as f32).collect();
        let mut writer = Writer::create(&path).unwrap();
        writer.slice("odd", &[1u32, 2, 3]).unwrap();
        writer
            .matrix("table", &values, 70, &Kernels::new(crate::Level::Portable, 1).unwrap())
            .unwrap();
        writer.finish().unwrap();

        let (file, mut bytes) = (Prepared::open(&path).unwrap(), fs::read(&path).unwrap());
        assert!(file.is_intact() && *file.map == *bytes);
        assert_eq!(file.slice::<u32>(&file.section("odd").unwrap()), [1, 2, 3]);
        let table = file.section("table").unwrap();
        assert_eq!(file.read_row(&table, 37).unwrap(), file.matrix(&table).unwrap().row(37));

        let other = folder.path().join("b.model");
        bytes[200] ^= 1;
        fs::write(&other, &bytes).unwrap();
        assert!(!Prepared::open(&other).unwrap().is_intact());
        fs::write(&other, &bytes[..bytes.len() - 1]).unwrap();
        assert!(Prepared::open(&other).is_err());
    }
}
