//! The file that a hosted model's cases are saved in. It is also the record of what has been asked.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use errand_pipe::Fatal;
use errand_route::cache::normalise;
use errand_text::{read_text, tr};

use super::orders::KEY_LENGTH;
use crate::cases;

const MAX_BYTES: u64 = 256 << 20;

pub(super) struct CaseFile {
    pub path: PathBuf,
    text: String,
    /// The keys of the orders that have been answered, which are in ids and in comments.
    answered: HashSet<String>,
    sentences: HashSet<String>,
    appender: Option<File>,
}

impl CaseFile {
    /// Refuses a file that holds anything but cases. It writes nothing yet.
    pub fn open(path: &Path) -> Result<Self, Fatal> {
        let (text, cases) = match path.exists() {
            true => (
                read_text(path, MAX_BYTES).map_err(|error| cases::fault(path, &error))?,
                cases::read(path)?,
            ),
            false => Default::default(),
        };
        let words = text.split(|letter: char| !letter.is_ascii_hexdigit());
        Ok(Self {
            path: path.to_owned(),
            answered: words.filter(|word| word.len() == KEY_LENGTH).map(str::to_owned).collect(),
            sentences: cases.iter().map(|placed| normalise(&placed.case.request.input)).collect(),
            text,
            appender: None,
        })
    }

    pub fn has_answer(&self, key: &str) -> bool {
        self.answered.contains(key)
    }

    pub fn has_sentence(&self, sentence: &str) -> bool {
        self.sentences.contains(&normalise(sentence))
    }

    pub fn note_sentence(&mut self, sentence: &str) {
        self.sentences.insert(normalise(sentence));
    }

    /// Adds whole lines, or none if the disk is full.
    pub fn append(&mut self, lines: &str) -> Result<(), Fatal> {
        self.try_append(lines).map_err(|error| Fatal::cannot_write(&self.path, error))
    }

    fn try_append(&mut self, lines: &str) -> io::Result<()> {
        let mut file = self.appender.take().map_or_else(|| self.prepare(), Ok)?;
        let length = file.metadata()?.len();
        file.write_all(lines.as_bytes()).inspect_err(|_| drop(file.set_len(length)))?;
        self.appender = Some(file);
        Ok(())
    }

    /// An editor may have saved it as UTF-16, or with no last line end.
    fn prepare(&mut self) -> io::Result<File> {
        if self.text.is_empty() {
            self.text = tr!(
                "# Model-labelled cases. Edit them freely. A request whose key is still here is not sent again.\n",
                "# 由模型标注的用例，可随意编辑。键仍在此文件中的请求不会再次发送。\n"
            );
        } else if !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        if std::fs::read(&self.path).ok().as_deref() != Some(self.text.as_bytes()) {
            let path = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path))?;
            let mut draft = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
            draft.write_all(self.text.as_bytes())?;
            draft.persist(path)?;
        }
        File::options().append(true).open(&self.path)
    }
}
