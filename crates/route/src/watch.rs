//! Loading the configured catalogue, and again when its files change.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use errand_command::{Catalogue, CatalogueError};
use errand_pipe::warned;
use errand_text::tr;

use crate::index::{Index, Version};
use crate::lock;
use crate::toolbox::Toolbox;

/// How often a process that goes on looks for servers whose lists have gone stale.
const LISTS_INTERVAL: Duration = Duration::from_secs(60);

/// Finishes a catalogue that was read from files: checks what only the runtime understands, and adds servers' tools.
pub type Complete = Box<dyn Fn(Catalogue) -> Result<Catalogue, CatalogueError> + Send + Sync>;

/// The last good catalogue.
pub(crate) struct Watch {
    loader: Loader,
    current: Mutex<(Vec<Option<Version>>, Arc<Toolbox>)>,
    completed_for_models: Mutex<Option<Instant>>,
}

pub(crate) struct Loader {
    /// A catalogue that a program made, in the place of any files.
    pub given: Option<Catalogue>,
    pub files: Vec<PathBuf>,
    pub cache: PathBuf,
    pub runs: bool,
    pub complete: Option<Complete>,
    pub complete_for_models: Option<Complete>,
}

impl Watch {
    pub fn new(loader: Loader) -> Result<Self, CatalogueError> {
        let current = (loader.versions(), Arc::new(loader.load(loader.complete.as_ref())?));
        Ok(Self { current: Mutex::new(current), loader, completed_for_models: Mutex::default() })
    }

    pub fn current(&self) -> Arc<Toolbox> {
        Arc::clone(&lock(&self.current).1)
    }

    /// The catalogue, read again first if a file has changed.
    pub fn refreshed(&self) -> Arc<Toolbox> {
        let mut current = lock(&self.current);
        let versions = self.loader.versions();
        if versions != current.0 {
            current.0 = versions;
            *lock(&self.completed_for_models) = None;
            self.reload(&mut current.1, self.loader.complete.as_ref());
        }
        Arc::clone(&current.1)
    }

    /// The catalogue with the tools of every server, which the cheap tiers go without until a model needs them.
    pub fn for_models(&self) -> Arc<Toolbox> {
        let mut current = lock(&self.current);
        let mut completed = lock(&self.completed_for_models);
        if let Some(complete) = &self.loader.complete_for_models
            && completed.is_none_or(|when| when.elapsed() >= LISTS_INTERVAL)
            && current.1.has_servers()
        {
            self.reload(&mut current.1, Some(complete));
            *completed = Some(Instant::now());
        }
        Arc::clone(&current.1)
    }

    fn reload(&self, current: &mut Arc<Toolbox>, complete: Option<&Complete>) {
        match self.loader.load(complete) {
            Ok(toolbox) => *current = Arc::new(toolbox),
            Err(error) => errand_pipe::warn(&tr!(
                "{error}; keeping the last good catalogue",
                "{error}；继续使用上一个有效的工具目录"
            )),
        }
    }
}

impl Loader {
    fn versions(&self) -> Vec<Option<Version>> {
        // The runtime renews this file whenever an MCP server's tools turn out to have changed.
        let servers_changed = self.cache.join("mcp/changed");
        self.files.iter().chain([&servers_changed]).map(|file| Version::of(file)).collect()
    }

    fn index(&self) -> Option<Index> {
        let checks = if self.complete.is_some() { "completed" } else { "plain" };
        Index::of(&self.files, checks, &self.cache.join("catalogues"))
    }

    fn load(&self, complete: Option<&Complete>) -> Result<Toolbox, CatalogueError> {
        let completed = |catalogue| match complete {
            Some(complete) => complete(catalogue),
            None => Ok(catalogue),
        };
        if let Some(given) = &self.given {
            return Toolbox::new(completed(given.clone())?);
        } else if self.files.is_empty() {
            return Toolbox::new(Catalogue::builtin());
        }
        let index = self.index();
        if let Some((digest, contents, definitions)) = index.as_ref().and_then(Index::read) {
            // What may run is read from the user's own files. The index only vouches that they were checked.
            if self.runs {
                return Toolbox::new(warned(Catalogue::load_unchecked(&self.files)?));
            }
            return Ok(Toolbox::indexed(digest, contents, definitions));
        }
        let catalogue = warned(Catalogue::load(&self.files)?);

        let index = index.filter(|index| {
            catalogue.is_fixed_by_its_files() && self.index().as_ref() == Some(index)
        });
        let toolbox = Toolbox::new(completed(catalogue)?)?;
        let tools = toolbox.catalogue().tools().iter().zip(toolbox.clues());
        if let Some(Err(error)) = index.map(|index| index.write(&toolbox.digest, tools)) {
            tracing::debug!("the catalogue's index was not kept: {error}");
        }
        Ok(toolbox)
    }
}
