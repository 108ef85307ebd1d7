//! From a model's name to a loaded model.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use errand_kernels::{Kernels, Level};
use errand_text::tr;
use sha2::{Digest, Sha256};

use crate::checkpoint::{Checkpoint, Files, Source};
use crate::hub::{Repository, hex};
use crate::prepared::{self, Prepared, Writer};
use crate::{Backend, Decoder, Encoder, Error, Result, decoder, encoder};

/// A hub model held to one revision, with the SHA-256 of its files.
#[derive(Debug)]
pub struct Pin {
    pub name: &'static str,
    pub revision: &'static str,
    pub checksums: &'static [(&'static str, &'static str)],
}

/// Where models are kept, and how they run.
#[derive(Clone)]
pub struct Library {
    hub: PathBuf,
    prepared: PathBuf,
    pins: &'static [Pin],
    backend: Backend,
    kernels: Arc<Kernels>,
}

/// The state of a model's prepared copy, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readiness {
    Ready,
    Absent,
    Damaged,
}

impl Library {
    /// `hub` is the Hugging Face cache, and `prepared` the folder for quantized copies.
    pub fn new(
        hub: &Path,
        prepared: &Path,
        pins: &'static [Pin],
        backend: Backend,
        threads: usize,
    ) -> Result<Self> {
        let level = if let Backend::Tuned(level) = backend { level } else { Level::best() };
        let kernels = Kernels::new(level, threads).map(Arc::new).ok_or_else(|| {
            let (name, best) = (level.name(), Level::best().name());
            Error::Unsupported(tr!(
                "this processor cannot run the {name} kernels; its best are {best}",
                "此处理器无法运行 {name} 内核；它支持的最高级别是 {best}"
            ))
        })?;
        Ok(Self { hub: hub.to_owned(), prepared: prepared.to_owned(), pins, backend, kernels })
    }

    /// Loads a language model by hub name, folder or GGUF file. Its first use downloads and prepares it.
    pub fn decoder(&self, name: &str) -> Result<Decoder> {
        let file = self.prepare(name, |source, writer| {
            decoder::prepare(&Checkpoint::open(source)?, writer, name, &self.kernels)
        })?;
        let reference = (self.backend == Backend::Reference)
            .then(|| Checkpoint::open(&self.locate(name)?.0))
            .transpose()?;
        Decoder::new(file, reference, Arc::clone(&self.kernels))
    }

    /// Loads a BERT sentence encoder by hub name or folder.
    pub fn encoder(&self, name: &str) -> Result<Encoder> {
        let file = self.prepare(name, |source, writer| match source {
            Source::Files(files) => encoder::prepare(files, writer, name, &self.kernels),
            Source::Gguf(_) => Err(Error::unsupported("GGUF")),
        })?;
        Encoder::new(file, Arc::clone(&self.kernels))
    }

    /// Reads the whole prepared copy, which loading a model does not.
    pub fn readiness(&self, name: &str) -> Readiness {
        match self.locate(name).ok().filter(|(_, path)| path.exists()) {
            None => Readiness::Absent,
            Some((_, path)) if Prepared::open(&path).is_ok_and(|file| file.is_intact()) => {
                Readiness::Ready
            }
            Some(_) => Readiness::Damaged,
        }
    }

    /// Removes the prepared copy if it is damaged, so that the next load makes it again.
    pub fn remove_if_damaged(&self, name: &str) -> Result<()> {
        let (_, path) = self.locate(name)?;
        if self.readiness(name) == Readiness::Damaged {
            fs::remove_file(&path).map_err(Error::file(&path))?;
        }
        Ok(())
    }

    /// The model's source, and the path of its prepared copy.
    fn locate(&self, name: &str) -> Result<(Source, PathBuf)> {
        let (source, label, identity) = match Path::new(name).canonicalize() {
            Ok(path) => {
                let label = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let identity = stamp(&path);
                let source = if path.is_dir() {
                    Source::Files(Files::Folder(path))
                } else {
                    Source::Gguf(path)
                };
                (source, label, identity)
            }
            Err(_) if is_hub_name(name) => {
                let pin = self.pins.iter().find(|pin| pin.name.eq_ignore_ascii_case(name));
                let (name, revision) =
                    pin.map_or(split_revision(name), |pin| (pin.name, pin.revision));
                let files = Files::Hub(Repository::new(&self.hub, name, revision, pin));
                (Source::Files(files), name.replace('/', "--"), revision.to_owned())
            }
            Err(error) => {
                return Err(Error::Unsupported(tr!(
                    "`{name}` is not a folder or file ({error}), nor a hub name such as owner/model",
                    "`{name}` 不是文件夹或文件（{error}），也不是 owner/model 形式的模型名"
                )));
            }
        };
        let file =
            format!("{label}-{}.v{}.model", hex(&Sha256::digest(identity)[..6]), prepared::VERSION);
        Ok((source, self.prepared.join(file)))
    }

    /// Opens the prepared copy, making it first if it is absent or unreadable. Of many processes, one makes it.
    fn prepare(
        &self,
        name: &str,
        write: impl FnOnce(&Source, &mut Writer) -> Result<()>,
    ) -> Result<Arc<Prepared>> {
        let (source, path) = self.locate(name)?;
        if let Ok(file) = Prepared::open(&path) {
            return Ok(Arc::new(file));
        }
        let lock_path = path.with_extension("lock");
        let lock = fs::create_dir_all(&self.prepared).and_then(|()| File::create(&lock_path)).map_err(|error| {
            let folder = self.prepared.display();
            Error::Unavailable(tr!(
                "cannot write to {folder}: {error}; set ERRAND_MODEL_DIR to a folder that you can write",
                "无法写入 {folder}：{error}；请将 ERRAND_MODEL_DIR 设为可写的文件夹"
            ))
        })?;
        if lock.try_lock().is_err() {
            let notice = tr!(
                "Waiting while another process prepares {name}",
                "正在等待另一个进程准备 {name}"
            );
            crate::progress::announce(&notice);
            lock.lock().map_err(Error::file(&lock_path))?;
        }
        if Prepared::open(&path).is_err() {
            let mut writer = Writer::create(&path)?;
            write(&source, &mut writer)?;
            writer.finish()?;
        }
        Prepared::open(&path).map(Arc::new)
    }
}

fn split_revision(name: &str) -> (&str, &str) {
    name.split_once('@').unwrap_or((name, "main"))
}

fn is_hub_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|one| one.is_ascii_alphanumeric() || "-_.".contains(one))
    };
    let (name, revision) = split_revision(name);
    let Some((owner, model)) = name.split_once('/') else { return false };
    !model.to_lowercase().ends_with(".gguf") && [owner, model, revision].into_iter().all(is_part)
}

/// Changes when a model's files on disk do.
fn stamp(path: &Path) -> String {
    let mut files: Vec<PathBuf> =
        fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|file| {
        file.extension().is_some_and(|ending| ending == "safetensors" || ending == "json")
    });
    files.extend(path.is_file().then(|| path.to_owned()));
    files.sort();
    let facts =
        |file: &PathBuf| fs::metadata(file).ok().map(|about| (about.len(), about.modified().ok()));
    files.iter().map(|file| format!("{file:?} {:?}\n", facts(file))).collect()
}
