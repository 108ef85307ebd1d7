//! The sentence encoder, and where its results are kept if they will be wanted again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{Read, Write};
use std::rc::Rc;

use errand_engine::{Encoder, Result, progress};
use errand_text::tr;
use indicatif::ProgressBar;

use crate::disk::{DiskCache, key};
use crate::meaning::Meaning;

/// Fewer texts than this are embedded sooner than a file is checked.
const WORTH_A_FILE: usize = 6;
const TEXTS_AT_ONCE: usize = 64;
/// About a second's work.
const WORTH_A_BAR: usize = 256;
/// About 4 MB.
const MOST_KEPT: usize = 1024;

pub struct Embedder {
    encoder: Encoder,
    kept: RefCell<HashMap<String, Rc<Meaning>>>,
    /// Fitting goes over the same requests several times, so it keeps theirs too.
    pub keeps_all: bool,
}

impl Embedder {
    pub fn new(encoder: Encoder) -> Self {
        Self { encoder, kept: RefCell::default(), keeps_all: false }
    }

    /// The meanings of a request's texts and then of a catalogue's, from one pass. Only the
    /// catalogue's are kept.
    pub fn meanings<T: AsRef<str>>(&self, said: &[T], described: &[T]) -> Result<Vec<Rc<Meaning>>> {
        let mut kept = self.kept.borrow_mut();
        if kept.len() > MOST_KEPT && !self.keeps_all {
            kept.clear();
        }
        let texts = || said.iter().chain(described).map(T::as_ref);
        let mut new: Vec<&str> = texts().filter(|text| !kept.contains_key(*text)).collect();
        new.sort_unstable();
        new.dedup();
        for (text, meaning) in new.iter().zip(Meaning::of_all(&self.encoder, &new)?) {
            kept.insert((*text).to_owned(), Rc::new(meaning));
        }
        let meanings = texts().map(|text| Rc::clone(&kept[text])).collect();
        for text in said.iter().filter(|_| !self.keeps_all) {
            kept.remove(text.as_ref());
        }
        Ok(meanings)
    }

    /// The meanings of all that a catalogue says, from a file if one has them.
    pub fn catalogue(&self, texts: &[&str], disk: Option<&DiskCache>) -> Result<Vec<Rc<Meaning>>> {
        let Some(disk) = disk.filter(|_| texts.len() >= WORTH_A_FILE) else {
            return self.meanings(&[], texts);
        };
        let identity = self.encoder.identity();
        let parts = [identity.as_str()].into_iter().chain(texts.iter().copied());
        let key = key("meanings", &parts.map(str::as_bytes).collect::<Vec<_>>());
        let mut bytes = Vec::new();
        disk.open(&key).and_then(|mut file| file.read_to_end(&mut bytes).ok());
        let mut rest = bytes.as_slice();
        if let Some(saved) = texts.iter().map(|_| Meaning::take(&mut rest).map(Rc::new)).collect() {
            return Ok(saved);
        }
        let label = tr!("Reading the catalogue, once", "正在读取工具目录（仅一次）");
        let bar = if texts.len() >= WORTH_A_BAR {
            progress(label, texts.len() as u64, "{percent}%")
        } else {
            ProgressBar::hidden()
        };
        let mut meanings = Vec::new();
        for texts in texts.chunks(TEXTS_AT_ONCE) {
            meanings.extend(Meaning::of_all(&self.encoder, texts)?);
            bar.inc(texts.len() as u64);
        }
        bar.finish_and_clear();
        disk.store(&key, |output| {
            meanings.iter().try_for_each(|meaning| output.write_all(&meaning.to_bytes()))
        });
        Ok(meanings.into_iter().map(Rc::new).collect())
    }
}
