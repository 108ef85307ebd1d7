//! `list_files`, `find_files` and `read_file`, which see only what is under the current folder.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::time::Instant;

use errand_language::lexicon::builtins::{FOLDER, THIS_FOLDER};
use errand_language::{fold, is_among};
use errand_privacy::{CUT_MARGIN, Gate};
use errand_text::{excerpt, tr};

use super::without_endings;
use crate::ending::{Code, Done, Ending, Stop};
use crate::process::Limits;

const MAX_NAMES: usize = 1000;

/// A folder, with every link in its own path resolved.
pub(super) struct Folder(pub PathBuf);

fn cannot_read(path: &str, why: impl std::fmt::Display) -> Stop {
    let path = excerpt(path, 200);
    Stop::tool_error(tr!("cannot read `{path}`: {why}", "无法读取 `{path}`：{why}"))
}

fn listed(mut names: Vec<String>) -> Done {
    names.sort();
    if names.len() <= MAX_NAMES {
        return Done::new(names);
    }
    names.truncate(MAX_NAMES);
    names.push(tr!(
        "[truncated: only {MAX_NAMES} names are shown]",
        "[已截断：只显示 {MAX_NAMES} 个名称]"
    ));
    Done::new(names).with("truncated", true)
}

fn shown(path: &Path, is_folder: bool) -> String {
    format!("{}{}", path.display(), if is_folder { "/" } else { "" })
}

impl Folder {
    pub fn current() -> Result<Self, Stop> {
        Path::new(".").canonicalize().map(Self).map_err(|error| cannot_read(".", error))
    }

    /// The real place of a path, which must be inside. Whether something outside exists is not given away.
    fn resolve(&self, path: &str) -> Result<PathBuf, Stop> {
        let joined = self.0.join(path);
        let nearest = joined.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
        let is_inside = nearest.is_some_and(|real| real.starts_with(&self.0));
        match joined.canonicalize() {
            Ok(real) if real.starts_with(&self.0) => Ok(real),
            Err(error)
                if is_inside && !joined.components().any(|part| part == Component::ParentDir) =>
            {
                Err(cannot_read(path, error))
            }
            _ => {
                let why = tr!(
                    "it is outside the current folder, and the built-in tools stay inside",
                    "它在当前文件夹之外，而内置工具只访问当前文件夹"
                );
                Err(Stop::new(Code::OutsideFolder, cannot_read(path, why).message()))
            }
        }
    }

    pub fn list(&self, path: &str) -> Ending {
        let words = fold(path.trim());
        let words = without_endings(&words, FOLDER);
        let means_here = words.is_empty() || is_among(words, THIS_FOLDER);
        let folder = match self.resolve(path) {
            Err(_) if means_here => self.0.clone(),
            folder => folder?,
        };
        let entries = folder.read_dir().map_err(|error| cannot_read(path, error))?.flatten();
        let name = |entry: std::fs::DirEntry| {
            shown(entry.file_name().as_ref(), entry.file_type().is_ok_and(|kind| kind.is_dir()))
        };
        Ok(listed(entries.take(100 * MAX_NAMES).map(name).collect()))
    }

    /// Links are not followed, and hidden folders are not entered.
    pub fn find(&self, pattern: &str, limits: &mut Limits) -> Ending {
        let pattern = pattern.trim().trim_start_matches("./");
        let glob = pattern
            .contains(['*', '?', '[', '{'])
            .then(|| globset::GlobBuilder::new(pattern).case_insensitive(true).build());
        let glob = glob.and_then(Result::ok).and_then(|glob| globset::GlobSet::new([glob]).ok());
        let part = pattern.to_lowercase();
        let is_hidden_folder = |entry: &ignore::DirEntry| {
            entry.file_name().as_encoded_bytes().starts_with(b".")
                && entry.file_type().is_some_and(|kind| kind.is_dir())
        };
        let mut walk = ignore::WalkBuilder::new(&self.0);
        walk.standard_filters(false).filter_entry(move |entry| !is_hidden_folder(entry));
        let (start, mut names) = (Instant::now(), Vec::new());
        for entry in walk.build().flatten().filter(|entry| entry.depth() > 0) {
            limits.check(start)?;
            let path = entry.path().strip_prefix(&self.0).unwrap_or(entry.path());
            let subject = if pattern.contains('/') { path.as_os_str() } else { entry.file_name() }
                .to_string_lossy();
            if subject.to_lowercase().contains(&part)
                || glob.as_ref().is_some_and(|glob| glob.is_match(&*subject))
            {
                names.push(shown(path, entry.file_type().is_some_and(|kind| kind.is_dir())));
            }
            if names.len() > MAX_NAMES {
                break;
            }
        }
        Ok(listed(names))
    }

    pub fn read(&self, path: &str, limit: usize, gate: &Gate) -> Ending {
        let real = self.resolve(path)?;
        // Opening a named pipe would wait for ever.
        let size = real.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        let size = size.ok_or_else(|| {
            cannot_read(path, tr!("it is not an ordinary file", "它不是普通文件"))
        })?;
        let mut bytes = Vec::new();
        let read = std::fs::File::open(&real).and_then(|file| {
            file.take(limit.saturating_add(CUT_MARGIN) as u64).read_to_end(&mut bytes)
        });
        read.map_err(|error| cannot_read(path, error))?;
        // A cut may fall inside a character.
        let slack = if size > bytes.len() as u64 { 3.min(bytes.len()) } else { 0 };
        let decode = |end: usize| errand_text::decode(&bytes[..end]).map(|text| (text, end));
        let decoded = (1..=slack)
            .fold(decode(bytes.len()), |found, less| found.or_else(|_| decode(bytes.len() - less)));
        let (text, end) = decoded.map_err(|why| cannot_read(path, why))?;
        if text.contains('\0') {
            return Err(cannot_read(path, tr!("it is not text", "它不是文本文件")));
        }
        Ok(Done::cut(&text, size.saturating_sub(end as u64), limit, gate))
    }
}
