//! A checked catalogue, arranged so that a cheap tier reads only the tools that a sentence could mean.

use std::sync::{Arc, OnceLock};

use errand_command::{Catalogue, CatalogueError, Command, Failure, Request, Tool};
use errand_pipe::Catalogues;
use errand_text::tr;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::sentence::Sentence;
use crate::template::{Match, Templates, has_a_chance};

/// Its serialized form is the index that [`crate::watch`] keeps on disk.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Toolbox {
    /// Changes whenever any tool does.
    pub digest: String,
    entries: Vec<Entry>,
    #[serde(skip)]
    whole: OnceLock<Catalogues>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    name: String,
    clues: String,
    definition: Box<RawValue>,
    #[serde(skip)]
    tool: OnceLock<Option<Arc<Tool>>>,
    #[serde(skip)]
    templates: OnceLock<Option<Box<Templates>>>,
}

impl Entry {
    fn tool(&self) -> Option<&Arc<Tool>> {
        self.tool.get_or_init(|| serde_json::from_str(self.definition.get()).ok()).as_ref()
    }

    fn templates(&self, scene: Option<&str>) -> Option<&Templates> {
        let tool = self.tool().filter(|tool| tool.is_in_scene(scene))?;
        self.templates.get_or_init(|| Templates::new(tool, &tool.phrases).ok().map(Box::new)).as_deref()
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Toolbox {
    /// Checks the catalogue's phrases.
    pub fn new(catalogue: Catalogue) -> Result<Self, CatalogueError> {
        let entry = |tool: &Arc<Tool>| {
            let templates = Templates::new(tool, &tool.phrases)?;
            Ok(Entry {
                name: tool.name.clone(),
                clues: templates.clues(),
                definition: to_raw_value(tool).map_err(|error| CatalogueError::new(&tool.name, error.to_string()))?,
                tool: Some(Arc::clone(tool)).into(),
                templates: Some(Box::new(templates)).into(),
            })
        };
        let entries = catalogue.tools().iter().map(entry).collect::<Result<_, _>>()?;
        Ok(Self { digest: hex(&catalogue.digest()), entries, whole: Catalogues::new(catalogue, None).into() })
    }

    fn whole(&self) -> &Catalogues {
        let catalogue = || self.entries.iter().filter_map(Entry::tool).cloned().collect();
        self.whole.get_or_init(|| Catalogues::new(catalogue(), None))
    }

    /// Every tool, of every scene.
    pub fn catalogue(&self) -> &Catalogue {
        self.whole().configured()
    }

    /// The tools that a model may be offered for this request.
    pub fn for_request(&self, request: &Request) -> Result<Arc<Catalogue>, Failure> {
        self.whole().for_request(request)
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.entries.iter().find(|entry| entry.name == name)?.tool()
    }

    /// The one command that the scene's phrases make of the sentence, or why there is none.
    pub fn match_templates(&self, sentence: &Sentence, scene: Option<&str>) -> Result<Command, String> {
        let letters = sentence.without_spaces();
        let candidates = self.entries.iter().filter(|entry| has_a_chance(&entry.clues, &letters));
        let mut found: Result<Command, String> = Err(tr!("no phrase matches", "没有匹配的短语"));
        for (name, templates) in candidates.filter_map(|entry| Some((&entry.name, entry.templates(scene)?))) {
            match (templates.apply(sentence), &found) {
                (Match::None, _) | (Match::Invalid(_), Ok(_)) => {}
                (Match::Invalid(why), Err(_)) => found = Err(why),
                (Match::One(command), Err(_)) => found = Ok(command),
                (Match::One(_), Ok(first)) => {
                    let first = first.method();
                    return Err(tr!("both `{first}` and `{name}` match", "`{first}` 和 `{name}` 都匹配"));
                }
                (Match::Ambiguous, _) => {
                    return Err(tr!("`{name}` matches in more than one way", "`{name}` 有不止一种匹配方式"));
                }
            }
        }
        found
    }
}
