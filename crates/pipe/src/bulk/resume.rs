//! Carrying on from an interrupted run's output.
//!
//! The file holds one decision for each request, in order, so both are read side by side and memory stays flat.
//! Lines are rewritten from the first one that must be asked again. Any answers after that one wait in
//! `FILE.earlier` until they have been written back, so a second interruption loses none.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use errand_command::{Decision, Event, Status};
use errand_text::tr;

use super::started::{MAY_HAVE_RUN, Started};
use crate::{Fatal, Incoming};

/// The decisions in a file, each with the offset of its end. A last line that was cut short is not one.
struct Decisions {
    reader: BufReader<io::Take<File>>,
    offset: u64,
    number: u64,
}

impl Decisions {
    fn open(path: &Path, length: u64) -> io::Result<Self> {
        Ok(Self { reader: BufReader::new(File::open(path)?.take(length)), offset: 0, number: 0 })
    }

    fn read(&mut self) -> io::Result<Option<Decision>> {
        let mut line = Vec::new();
        loop {
            line.clear();
            self.offset += self.reader.read_until(b'\n', &mut line)? as u64;
            self.number += 1;
            let text = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line).trim_ascii();
            let is_last = !line.ends_with(b"\n");
            let problem = match Decision::from_line(&String::from_utf8_lossy(text)) {
                Ok(decision) => return Ok(Some(decision)),
                Err(error) if is_last && error.is_eof() => return Ok(None),
                Err(_) if text.is_empty() || serde_json::from_slice::<Event>(text).is_ok() => {
                    continue;
                }
                Err(_) if text.contains(&0) && self.number == 1 => {
                    tr!("it is in UTF-16; convert it to UTF-8", "它是 UTF-16 编码；请转换为 UTF-8")
                }
                Err(_) => tr!(
                    "line {} is not a decision; name the output of the interrupted run",
                    "第 {} 行不是决策；请指定被中断的那次运行的输出文件",
                    self.number
                ),
            };
            return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
        }
    }
}

/// An error that used no tokens, such as a lost connection or the spending cap, is worth asking again.
fn stands(decision: &Decision) -> bool {
    decision.status != Status::Error
        || decision.usage.is_some_and(|usage| usage.input_tokens.is_some())
        || decision.error.as_ref().is_some_and(|failure| failure.code == MAY_HAVE_RUN)
}

fn cannot_resume(path: &Path, cause: impl std::fmt::Display) -> Fatal {
    Fatal::usage(tr!("cannot resume from {}: {cause}", "无法从 {} 继续：{cause}", path.display()))
}

/// The answers of the interrupted run.
#[derive(Default)]
pub struct Earlier {
    file: Option<(Decisions, PathBuf)>,
    /// By position, the reports for commands that may have run.
    reports: BTreeMap<u64, Decision>,
    position: u64,
}

impl Earlier {
    /// The answer that the next request already has, if any. Call it once for each request, in order.
    pub fn answer(&mut self, incoming: &Incoming) -> Result<Option<Decision>, Fatal> {
        let Some((decisions, path)) = &mut self.file else { return Ok(None) };
        let report = self.reports.remove(&self.position);
        self.position += 1;
        let (id, input, meta, long_meta) = match incoming {
            Ok(request) => (&request.id, &request.input, &request.meta, &request.long_meta),
            Err(refusal) => (&refusal.id, &refusal.input, &refusal.meta, &refusal.long_meta),
        };
        let is_its_own = |decision: &Decision| (id, input) == (&decision.id, &decision.input);
        let written = decisions.read().map_err(|error| cannot_resume(path, error))?;
        let Some(mut decision) = written.filter(stands).or(report.filter(is_its_own)) else {
            return Ok(None);
        };
        if !is_its_own(&decision) {
            let id = id.as_ref().map(ToString::to_string).unwrap_or_default();
            let cause =
                tr!("its next answer is not for request {id}", "其中的下一条回答不属于请求 {id}");
            let hint = tr!(
                "give the same input as before, or another file",
                "请使用与之前相同的输入，或另选一个文件"
            );
            return Err(cannot_resume(path, cause).hint(hint));
        }
        decision.meta.clone_from(meta);
        decision.long_meta.clone_from(long_meta);
        Ok(Some(decision))
    }
}

/// The file of `--resume`, open for writing.
pub(super) struct Journal {
    file: File,
    path: PathBuf,
    waiting: PathBuf,
    /// How many decisions at the start stay as they are.
    kept: u64,
    /// Where those end, until the rest has been cut away.
    cut_at: Option<u64>,
    written: u64,
    started: Started,
}

impl Journal {
    pub(super) fn open(path: &Path) -> Result<(Self, Earlier), Fatal> {
        Self::try_open(path).map_err(|error| cannot_resume(path, error))
    }

    fn try_open(path: &Path) -> io::Result<(Self, Earlier)> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other(tr!("it is not a plain file", "它不是普通文件")));
        }
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other(tr!("another run is writing it", "另一次运行正在写入它")));
        }
        let mut decisions = Decisions::open(path, u64::MAX)?;
        let (mut total, mut kept, mut end) = (0, 0, 0);
        let mut has_later_answers = false;
        while let Some(decision) = decisions.read()? {
            if stands(&decision) && kept == total {
                (kept, end) = (kept + 1, decisions.offset);
            } else {
                has_later_answers |= stands(&decision);
            }
            total += 1;
        }
        let waiting = path.with_added_extension("earlier");
        let (source, length) = if has_later_answers || waiting.exists() {
            let partial = waiting.with_added_extension("partial");
            let mut merged = BufWriter::new(File::create(&partial)?);
            merged.get_ref().set_permissions(file.metadata()?.permissions())?;
            copy(path, 0, &mut merged)?;
            if waiting.exists() {
                copy(&waiting, total, &mut merged)?;
            }
            merged.into_inner()?.sync_all()?;
            fs::rename(partial, &waiting)?;
            (waiting.clone(), u64::MAX)
        } else {
            (path.to_owned(), end)
        };
        let started = Started::open(path)?;
        let earlier = Earlier {
            file: Some((Decisions::open(&source, length)?, source)),
            reports: started.reports(),
            position: 0,
        };
        let path = path.to_owned();
        Ok((Self { file, path, waiting, kept, cut_at: Some(end), written: 0, started }, earlier))
    }

    pub(super) fn is_stdout(&self) -> bool {
        let identity =
            |file: &File| file.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
        super::as_file(io::stdout()).is_some_and(|stdout| identity(&stdout) == identity(&self.file))
    }

    pub(super) fn write(&mut self, decision: &Decision) -> Result<(), Fatal> {
        self.try_write(decision).map_err(|error| Fatal::cannot_write(&self.path, error))
    }

    fn try_write(&mut self, decision: &Decision) -> io::Result<()> {
        let position = self.written;
        self.written += 1;
        if position >= self.kept {
            self.cut()?;
            write_line(&mut self.file, decision)?;
        }
        self.started.settle(position, &self.file)
    }

    pub(super) fn will_run(&mut self, decision: &Decision) -> Result<(), Fatal> {
        let added = self.started.add(self.written, decision);
        added.map_err(|error| Fatal::cannot_write(&self.path, error))
    }

    /// Nothing is cut until the kept lines have been seen to match the input.
    fn cut(&mut self) -> io::Result<()> {
        let Some(end) = self.cut_at.take() else { return Ok(()) };
        self.file.set_len(end)?;
        let mut last = *b"\n";
        if end > 0 {
            self.file.seek(io::SeekFrom::Start(end - 1))?;
            self.file.read_exact(&mut last)?;
        }
        if last == *b"\n" { Ok(()) } else { self.file.write_all(b"\n") }
    }

    pub(super) fn finish(mut self) -> Result<(), Fatal> {
        let mut finish = || -> io::Result<()> {
            if self.waiting.exists() {
                // An input shorter than before must not cost the answers beyond its end.
                self.cut()?;
                copy(&self.waiting, self.written.max(self.kept), &mut self.file)?;
                self.file.sync_all()?;
                fs::remove_file(&self.waiting)?;
            }
            Ok(())
        };
        finish().map_err(|error| Fatal::cannot_write(&self.path, error))
    }
}

fn write_line(to: &mut impl Write, decision: &Decision) -> io::Result<()> {
    to.write_all((serde_json::to_string(decision)? + "\n").as_bytes())
}

/// Copies a file's decisions, less the first `skipped`.
fn copy(from: &Path, skipped: u64, to: &mut impl Write) -> io::Result<()> {
    let (mut decisions, mut count) = (Decisions::open(from, u64::MAX)?, 0);
    while let Some(decision) = decisions.read()? {
        count += 1;
        if count > skipped {
            write_line(to, &decision)?;
        }
    }
    Ok(())
}
