//! The record of what ran, and who approved it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use errand_command::{Call, Id};
use errand_config::Config;
use errand_privacy::{Gate, names_a_secret};
use errand_text::{excerpt, tr};
use serde_json::{Value, json};

use crate::process::KeyVariables;

const VERSION: u32 = 1;
const MAX_PARAMS_CHARACTERS: usize = 2000;
const MASK: &str = "***";

/// `audit.jsonl`, which becomes `audit.1.jsonl` when it reaches half of the size cap.
pub(crate) struct AuditLog {
    path: PathBuf,
    file_bytes: u64,
    keys: KeyVariables,
    /// Absent if the user's patterns do not compile, and then no value is known to be harmless.
    gate: Option<Gate>,
}

impl AuditLog {
    pub fn new(config: &Config) -> Self {
        let file_bytes = config.settings.run.audit_log_kb.saturating_mul(512);
        Self {
            path: config.folders.state.join("audit.jsonl"),
            file_bytes,
            keys: KeyVariables::of(config),
            gate: Gate::new(config).ok(),
        }
    }

    /// Adds one record about a call, with `fields` after the usual ones. Outputs are never recorded.
    pub fn record(&self, id: Option<&Id>, call: &Call, fields: Value) -> Result<(), String> {
        if self.file_bytes == 0 {
            return Ok(());
        }
        let mut record = json!({
            "version": VERSION,
            "time": format!("{:.3}", jiff::Timestamp::now()),
            "pid": std::process::id(),
            "id": id.map(|id| excerpt(&id.to_string(), 100)),
            "method": excerpt(&call.method, 200),
            "params": self.bounded(&call.params),
        });
        if let (Value::Object(record), Value::Object(fields)) = (&mut record, fields) {
            record.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        }
        self.append(format!("{record}\n").as_bytes()).map_err(|error| {
            let path = self.path.display();
            tr!(
                "cannot write the audit log {path}: {error}; mend that, or set `run.audit_log_kb = 0`",
                "无法写入审计日志 {path}：{error}；请修复，或设置 `run.audit_log_kb = 0`"
            )
        })
    }

    fn bounded(&self, params: &Value) -> Value {
        let params = self.masked(params);
        let text = params.to_string();
        if text.len() <= MAX_PARAMS_CHARACTERS {
            params
        } else {
            excerpt(&text, MAX_PARAMS_CHARACTERS).into()
        }
    }

    /// The value with each secret masked. It is scanned whole, since half a secret is not recognised.
    fn masked(&self, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.masked(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(name, value)| self.masked_field(name, value)).collect()
            }
            _ if self.holds_secret(value) => MASK.into(),
            Value::String(text) => self.keys.mask(text).into(),
            other => other.clone(),
        }
    }

    fn masked_field(&self, name: &str, value: &Value) -> (String, Value) {
        if self.holds_secret(&name.into()) {
            return (MASK.to_owned(), MASK.into());
        }
        // A `key` is as often on a keyboard or in a table, so its value must look like a secret too.
        let plain = name.to_lowercase().replace(['_', '-'], "");
        let is_secret = if plain.ends_with("key") && !plain.ends_with("apikey") {
            self.holds_secret(&json!({ name: value }))
        } else {
            names_a_secret(name)
        };
        (name.to_owned(), if is_secret { MASK.into() } else { self.masked(value) })
    }

    fn holds_secret(&self, value: &Value) -> bool {
        self.gate.as_ref().is_none_or(|gate| gate.holds_secret(value))
    }

    fn append(&self, line: &[u8]) -> io::Result<()> {
        self.path.parent().map(fs::create_dir_all).transpose()?;
        let mut options = File::options();
        options.read(true).append(true).create(true).mode(0o600);
        loop {
            let mut file = options.open(&self.path)?;
            file.lock()?;
            let opened = file.metadata()?;
            // Another process may have rotated the file while this one waited for the lock.
            if fs::metadata(&self.path).is_ok_and(|current| current.ino() == opened.ino()) {
                if opened.len() == 0 || opened.len() + line.len() as u64 <= self.file_bytes {
                    end_torn_record(&mut file, opened.len())?;
                    return file.write_all(line);
                }
                fs::rename(&self.path, self.path.with_extension("1.jsonl"))?;
            }
        }
    }
}

/// A full disk can leave half a record, which must not run into the next.
fn end_torn_record(file: &mut File, length: u64) -> io::Result<()> {
    let mut last = *b"\n";
    if length > 0 {
        file.read_exact_at(&mut last, length - 1)?;
    }
    if last == *b"\n" { Ok(()) } else { file.write_all(b"\n") }
}
