//! Exchanges kept as files, so that a pipeline can be tested offline.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use errand_config::remote::Key;
use errand_hosted::Fault;
use errand_pipe::Fatal;
use errand_text::tr;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::conversation::Conversation;

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
struct Recording {
    version: u32,
    /// The body that was sent, for people to read. No header or address is kept.
    #[serde(default)]
    request: Value,
    /// The body that came back.
    #[serde(default)]
    response: String,
}

/// A folder with one file for each conversation.
pub(crate) struct Recordings(PathBuf);

impl Recordings {
    pub(crate) fn create(folder: &Path) -> Result<Self, Fatal> {
        let trial = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        trial.map_err(|error| Fatal::usage(cannot_record(folder, &error)))?;
        Ok(Self(folder.to_owned()))
    }

    pub(crate) fn open(folder: &Path) -> Result<Self, Fatal> {
        folder.read_dir().map(|_| Self(folder.to_owned())).map_err(|error| {
            Fatal::usage(tr!(
                "cannot read the recordings in {}: {error}",
                "无法读取 {} 中的录制：{error}",
                folder.display()
            ))
            .hint(tr!("make them with --record", "请先用 --record 录制"))
        })
    }

    fn path(&self, conversation: &Conversation) -> PathBuf {
        self.0.join(conversation.identity() + ".json")
    }

    /// The reply is paid for, so failing to record it is only a warning.
    pub(crate) fn record(
        &self,
        conversation: &Conversation,
        request: Value,
        response: &[u8],
        key: &Key,
    ) {
        let response = String::from_utf8_lossy(response).into_owned();
        let recording = Recording { version: VERSION, request, response };
        let write = || -> io::Result<()> {
            let text = serde_json::to_string_pretty(&recording)? + "\n";
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(key.hide(&text).as_bytes())?;
            Ok(file.persist(self.path(conversation)).map(drop)?)
        };
        if let Err(error) = write() {
            errand_pipe::warn(&cannot_record(&self.0, &error));
        }
    }

    /// The recorded response body.
    pub(crate) fn play(&self, conversation: &Conversation) -> Result<String, Fault> {
        let path = self.path(conversation);
        let bad = |cause: String| Fault::BadRecording(format!("{}: {cause}", path.display()));
        let text =
            errand_text::read_text(&path, MAX_FILE_BYTES).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Fault::NotRecorded,
                _ => bad(error.to_string()),
            })?;
        let recording: Recording =
            serde_json::from_str(&text).map_err(|error| bad(error.to_string()))?;
        if recording.version > VERSION {
            return Err(bad(tr!("a newer errand wrote it", "它由更新版本的 errand 写入")));
        }
        Ok(recording.response)
    }
}

fn cannot_record(folder: &Path, error: &io::Error) -> String {
    tr!("cannot record in {}: {error}", "无法录制到 {}：{error}", folder.display())
}
