//! Which tools a request is decided against.

use std::sync::{Arc, Mutex, PoisonError};

use errand_command::{Catalogue, CatalogueError, Failure, Request};
use errand_config::Settings;
use serde_json::Value;

/// A server's clients take turns, each with its own tools.
const MOST_VIEWS: usize = 16;

/// The configured catalogue, and the views of it that the latest requests had.
#[derive(Debug)]
pub struct Catalogues {
    configured: Catalogue,
    scene: Option<String>,
    /// The latest is last.
    views: Mutex<Vec<View>>,
}

#[derive(Debug)]
struct View {
    tools: Option<Value>,
    scene: Option<String>,
    catalogue: Arc<Catalogue>,
}

/// The catalogue, once the user has been told what was left out of it.
pub fn warned(catalogue: Catalogue) -> Catalogue {
    catalogue.warnings().iter().for_each(|warning| crate::warn_once(warning));
    catalogue
}

impl Catalogues {
    /// The catalogue files of the settings, or else the built-in tools.
    pub fn load(settings: &Settings) -> Result<Self, CatalogueError> {
        let configured = if settings.tools.is_empty() {
            Catalogue::builtin()
        } else {
            warned(Catalogue::load(&settings.tools)?)
        };
        Ok(Self::new(configured, settings.scene.clone()))
    }

    /// `scene` holds for requests that name none.
    pub fn new(configured: Catalogue, scene: Option<String>) -> Self {
        Self { configured, scene, views: Mutex::default() }
    }

    pub fn configured(&self) -> &Catalogue {
        &self.configured
    }

    /// The request's own `tools` or else the configured ones, less those of other scenes.
    ///
    /// Recent requests with the same tools and scene get the same `Arc`, so work on it can be kept.
    pub fn for_request(&self, request: &Request) -> Result<Arc<Catalogue>, Failure> {
        let scene = request.scene.as_ref().or(self.scene.as_ref());
        let mut views = self.views.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |view: &View| view.tools == request.tools && view.scene.as_ref() == scene;
        if let Some(at) = views.iter().rposition(is_same) {
            let catalogue = Arc::clone(&views[at].catalogue);
            views[at..].rotate_left(1);
            return Ok(catalogue);
        }
        let described =
            request.tools.as_ref().map(|tools| Catalogue::from_value(tools, "`tools`")).transpose();
        let described = described.map_err(|error| Failure::new("bad_tools", error.to_string()))?;
        let described = described.map(|catalogue| catalogue.governed_by(&self.configured));
        let all = described.as_ref().unwrap_or(&self.configured);
        let catalogue = Arc::new(all.filter(|tool| tool.is_in_scene(scene.map(String::as_str))));
        if views.len() == MOST_VIEWS {
            views.remove(0);
        }
        let (tools, scene) = (request.tools.clone(), scene.cloned());
        views.push(View { tools, scene, catalogue: Arc::clone(&catalogue) });
        Ok(catalogue)
    }
}
