//! A server's list of tools, and its copy on disk.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use errand_command::{Catalogue, CatalogueError, Server, Source, Tool};
use errand_text::{excerpt, tr};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::target::Target;

const VERSION: u32 = 1;
/// How long a list stays fresh if its server does not say.
const DEFAULT_TTL_MS: u64 = 10 * 60 * 1000;
const HANG_MEMORY: Duration = Duration::from_secs(300);

/// One tool as its server describes it. Nothing else that a server says of a tool is believed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Offered {
    pub name: String,
    description: String,
    schema: Value,
    is_hinted_read_only: bool,
}

impl From<rmcp::model::Tool> for Offered {
    fn from(tool: rmcp::model::Tool) -> Self {
        let read_only_hint = tool.annotations.and_then(|hints| hints.read_only_hint);
        Self {
            name: tool.name.into_owned(),
            description: tool.description.unwrap_or_default().trim().to_owned(),
            schema: Value::Object((*tool.input_schema).clone()),
            is_hinted_read_only: read_only_hint == Some(true),
        }
    }
}

impl Offered {
    /// The tool under the user's settings, unless they turn it off or do not fit it.
    pub fn to_tool(&self, name: &str, server: &Server) -> Result<Option<Tool>, CatalogueError> {
        let method = format!("{name}.{}", self.name);
        let mut tool = Tool::new(method, &self.description, self.schema.clone());
        tool.source = Source::Server { server: name.to_owned(), tool: self.name.clone() };
        let tool = server.govern(tool, &self.name, self.is_hinted_read_only);
        // The schema itself was checked when it was listed.
        let is_fitted = |tool: &&Tool| {
            !(tool.bound().is_empty() && tool.examples.is_empty() && tool.expand_home.is_empty())
        };
        tool.as_ref().filter(is_fitted).map(Tool::check).transpose()?;
        Ok(tool)
    }
}

pub(super) fn left_out(fault: &CatalogueError) -> String {
    let fault = excerpt(&fault.to_string(), 400);
    tr!("left out an MCP tool: {fault}", "已忽略一个 MCP 工具：{fault}")
}

/// Keeps the tools that a catalogue could hold, and gives a message for each fault.
pub(super) fn keep_usable(list: &mut Vec<Offered>, name: &str, server: &Server) -> Vec<String> {
    let names = || list.iter().map(|offered| offered.name.as_str());
    let overridden = server.overrides.keys().filter(|key| names().all(|name| name != *key));
    let is_absent = |key: &&String| names().all(|name| !name.eq_ignore_ascii_case(key.trim()));
    let disabled = server.disabled_tools.iter().filter(is_absent);
    let mut problems: Vec<String> = overridden
        .map(|own_name| (own_name, "overrides"))
        .chain(disabled.map(|own_name| (own_name, "disabledTools")))
        .map(|(own_name, field)| {
            tr!(
                "the MCP server `{name}` has no tool `{own_name}`; check its `{field}`",
                "MCP 服务器 `{name}` 没有工具 `{own_name}`；请检查它的 `{field}`"
            )
        })
        .collect();
    list.retain(|offered| {
        let described =
            json!([{"name": format!("{name}.{}", offered.name), "parameters": offered.schema}]);
        let fault = Catalogue::from_value(&described, name).err();
        problems.extend(fault.iter().map(left_out));
        fault.is_none()
    });
    problems
}

/// What a server offers.
#[derive(Serialize, Deserialize)]
pub(super) struct List {
    version: u32,
    pub tools: Vec<Offered>,
    /// When it goes stale, in milliseconds since 1970. With none, it is stale.
    #[serde(default)]
    stale_at_ms: Option<i64>,
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

impl List {
    pub fn new(tools: Vec<Offered>, ttl_ms: Option<u64>) -> Self {
        let stale_at_ms = Some(now_ms().saturating_add_unsigned(ttl_ms.unwrap_or(DEFAULT_TTL_MS)));
        Self { version: VERSION, tools, stale_at_ms }
    }

    pub fn is_stale(&self) -> bool {
        self.stale_at_ms.is_none_or(|time| time <= now_ms())
    }

    pub fn expire(&mut self) {
        self.stale_at_ms = None;
    }
}

/// One file for each way of reaching a server. A file that cannot be read or written is only a miss.
pub(super) struct Lists {
    pub folder: PathBuf,
}

impl Lists {
    /// Another account's token may see other tools, so the values of variables count. Only their hash is kept.
    fn path(&self, server: &Server) -> Option<PathBuf> {
        let digest = Sha256::digest(serde_json::to_vec(&Target::of(server).ok()?).ok()?);
        let name: String = digest[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        Some(self.folder.join(name + ".json"))
    }

    pub fn read(&self, server: &Server) -> Option<List> {
        let stored: List = serde_json::from_slice(&std::fs::read(self.path(server)?).ok()?).ok()?;
        (stored.version == VERSION).then_some(stored)
    }

    /// Whether the server hung a short while ago, in this process or another.
    pub fn hung_lately(&self, server: &Server) -> bool {
        let noted = self.hang_note(server).and_then(|note| note.metadata().ok()?.modified().ok());
        noted.is_some_and(|time| time.elapsed().is_ok_and(|age| age < HANG_MEMORY))
    }

    fn hang_note(&self, server: &Server) -> Option<PathBuf> {
        Some(self.path(server)?.with_extension("hung"))
    }

    pub fn note_hang(&self, server: &Server) {
        std::fs::create_dir_all(&self.folder).ok();
        self.hang_note(server).and_then(|note| std::fs::write(note, VERSION.to_string()).ok());
    }

    /// A list that differs from the last also renews the file `changed`, which routers watch.
    pub fn write(&self, server: &Server, list: &List) {
        let has_changed = self.read(server).is_some_and(|last| last.tools != list.tools);
        let new_file = || tempfile::NamedTempFile::new_in(&self.folder).ok();
        let write = || {
            std::fs::create_dir_all(&self.folder).ok()?;
            let mut file = new_file()?;
            file.write_all(json!(list).to_string().as_bytes()).ok()?;
            file.persist(self.path(server)?).ok()?;
            if has_changed {
                new_file()?.persist(self.folder.join("changed")).ok()?;
            }
            Some(())
        };
        if write().is_none() {
            tracing::debug!(folder = %self.folder.display(), "cannot cache a server's tools");
        }
    }
}
