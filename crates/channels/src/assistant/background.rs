//! What outlasts a request and bears on the next: sessions, memories and skills.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use errand_command::{Catalogue, Decision, Request};
use errand_config::Config;
use errand_config::context::Context;
use errand_context::Sources;
use errand_context::memory::{self, DAY_SECONDS};
use errand_context::skills::Skills;
use errand_route::Options;
use errand_runtime::{Listing, add_server_tools, check_programs};
use errand_store::{Layer, Memory, Search, Sqlite, Store, StoreError};
use errand_text::tr;

use crate::lock;

/// A stream of requests reads the skills' folder no more often than this.
const SKILLS_LIFETIME: Duration = Duration::from_secs(2);
/// A skill stays loaded for this many later turns of its session.
const SKILL_TURNS: usize = 5;
/// An order may take this many answers to complete.
pub(super) const LATEST_TURNS: usize = 8;
const MAX_SESSION_NAME_BYTES: usize = 256;

/// The store and the skills. Making one does no I/O.
pub struct Background {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) settings: Context,
    pub(super) offers_plans: bool,
    skills_folder: Option<PathBuf>,
    skills: Mutex<Option<(Instant, Arc<Skills>)>>,
}

/// The time in seconds since 1970, as the store keeps it.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// The name, if a session may have it.
pub fn session_name(name: &str) -> Result<String, String> {
    let is_plain = !name.trim().is_empty()
        && name.len() <= MAX_SESSION_NAME_BYTES
        && !name.contains(char::is_control);
    is_plain.then(|| name.to_owned()).ok_or_else(|| {
        tr!(
            "a session's name is one line of 1 to {MAX_SESSION_NAME_BYTES} bytes",
            "会话名称应为 1 到 {MAX_SESSION_NAME_BYTES} 字节的单行文本"
        )
    })
}

/// The options of a router whose catalogue has its MCP servers' tools.
pub fn router_options(config: &Config, listing: Listing) -> Options {
    let config = config.clone();
    let complete = move |mut catalogue: Catalogue| {
        check_programs(&catalogue)?;
        for problem in add_server_tools(&mut catalogue, &config, listing) {
            errand_pipe::warn_once(&problem);
        }
        Ok(catalogue)
    };
    Options { complete: Some(Box::new(complete)), ..Options::default() }
}

impl Background {
    /// The user's own store and skills.
    pub fn new(config: &Config) -> Arc<Self> {
        let store = Sqlite::in_folder(&config.folders.state);
        Self::with(config, Arc::new(store), Some(config.folders.config.join("skills")))
    }

    /// The user's own store, for a program whose users must not get the user's memories or skills.
    pub fn without_memories(config: &Config) -> Arc<Self> {
        let mut config = config.clone();
        config.settings.context.memories = 0;
        Self::with(&config, Arc::new(Sqlite::in_folder(&config.folders.state)), None)
    }

    /// One that starts empty, has no skills and keeps nothing on disk.
    pub fn in_memory(config: &Config) -> Arc<Self> {
        Self::with(config, Arc::new(Sqlite::in_memory()), None)
    }

    fn with(config: &Config, store: Arc<dyn Store>, skills_folder: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Self {
            store,
            settings: config.settings.context.clone(),
            offers_plans: config.settings.run.plans,
            skills_folder,
            skills: Mutex::default(),
        })
    }

    /// The options of a router that shares this store, and starts no MCP server until a request needs a model.
    pub fn router_options(&self, config: &Config) -> Options {
        Options {
            store: Some(Arc::clone(&self.store)),
            complete_for_models: router_options(config, Listing::AskIfMissing).complete,
            ..router_options(config, Listing::CachedOnly)
        }
    }

    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    pub fn skills_folder(&self) -> &Path {
        self.skills_folder.as_deref().unwrap_or(Path::new(""))
    }

    /// The skills. Each broken one is warned of once.
    pub fn skills(&self) -> Arc<Skills> {
        let mut kept = lock(&self.skills);
        kept.take_if(|(read, _)| read.elapsed() > SKILLS_LIFETIME);
        let (_, skills) = kept.get_or_insert_with(|| {
            let skills = self.skills_folder.as_deref().map(Skills::load).unwrap_or_default();
            skills.problems.iter().for_each(|problem| errand_pipe::warn_once(problem));
            (Instant::now(), Arc::new(skills))
        });
        Arc::clone(skills)
    }

    /// The last `count` turns of a session, oldest first.
    pub(crate) fn turns(&self, session: &str, count: usize) -> Result<Vec<Decision>, StoreError> {
        let turns = self.store.turns(session, count)?;
        Ok(turns.iter().filter_map(|turn| serde_json::from_str(&turn.line).ok()).collect())
    }

    pub(crate) fn latest_turns(&self, session: &str) -> Vec<Decision> {
        self.turns(session, LATEST_TURNS).unwrap_or_default()
    }

    /// Checks and stores one fact.
    pub fn remember(&self, text: &str, layer: Layer, is_private: bool) -> Result<Memory, String> {
        let mut memory = Memory { is_private, ..Memory::new(memory::checked(text)?, layer, now()) };
        let ids = self.store.remember(std::slice::from_ref(&memory));
        memory.id = ids.map_err(|error| error.to_string())?[0];
        Ok(memory)
    }

    /// A request is served without memories if the store cannot be read.
    fn recall(&self, text: &str, session: Option<&str>) -> Vec<Memory> {
        let search = Search { text, session, is_explicit: false, limit: self.settings.memories };
        let warn = |error: StoreError| errand_pipe::warn_once(&error.to_string());
        let memories = self.store.search(&search).map_err(warn).unwrap_or_default();
        let now = now();
        // Staleness is counted in days, so most requests need no write.
        let is_due = |memory: &&Memory| now - memory.used > DAY_SECONDS;
        let due: Vec<i64> = memories.iter().filter(is_due).map(|memory| memory.id).collect();
        if !due.is_empty() {
            self.store.touch(&due, now).map_err(warn).ok();
        }
        memories
    }

    pub(super) fn sources(&self, request: &Request, session: Option<&str>) -> Sources {
        let skills = self.skills();
        let earlier = &request.history[request.history.len().saturating_sub(SKILL_TURNS)..];
        Sources {
            rules: None,
            listed: skills.for_models().cloned().collect(),
            loaded: skills.wanted(earlier.iter().chain(request.so_far.as_deref()), &request.input),
            memories: self.recall(&request.input, session),
        }
    }
}
