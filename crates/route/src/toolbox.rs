//! A checked catalogue, arranged so that a cheap tier reads only the tools that a sentence could mean.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use errand_command::{
    Call, Catalogue, CatalogueError, Command, Decision, Failure, Request, Status, Tool,
};
use errand_pipe::Catalogues;
use errand_review::Tools;
use errand_text::tr;

use crate::index::{Contents, Definitions};
use crate::normalised::Normalised;
use crate::template::{Input, Match, Templates};
use crate::{lock, review, sets};

/// A server's clients take turns, each with its own tools.
const MOST_REMEMBERED: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Toolbox {
    /// Changes whenever any tool does.
    pub digest: String,
    entries: Vec<Entry>,
    /// Where the tools that have not been read yet are.
    definitions: Option<Definitions>,
    whole: OnceLock<Catalogues>,
    /// Those of the latest requests that brought their own tools.
    sent: Mutex<Vec<(Arc<Catalogue>, Arc<Toolbox>)>>,
    set_id: OnceLock<String>,
    described_digest: OnceLock<String>,
}

#[derive(Debug, Default)]
struct Entry {
    name: String,
    clues: String,
    place: Range<u64>,
    tool: OnceLock<Option<Arc<Tool>>>,
    templates: OnceLock<Option<Box<Templates>>>,
    for_review: OnceLock<Box<Tools>>,
}

impl Toolbox {
    /// Checks the catalogue's phrases.
    pub fn new(catalogue: Catalogue) -> Result<Self, CatalogueError> {
        let entry = |tool: &Arc<Tool>| {
            let templates = Templates::new(tool, &tool.phrases)?;
            Ok(Entry {
                name: tool.name.clone(),
                clues: templates.clues(),
                tool: Some(Arc::clone(tool)).into(),
                templates: Some(Box::new(templates)).into(),
                ..Entry::default()
            })
        };
        let entries = catalogue.tools().iter().map(entry).collect::<Result<_, CatalogueError>>()?;
        let digest = sets::hex(&catalogue.digest());
        let whole = Catalogues::new(catalogue, None).into();
        Ok(Self { digest, entries, whole, ..Self::default() })
    }

    /// One whose tools are read as they are needed.
    pub fn indexed(digest: String, contents: Contents, definitions: Definitions) -> Self {
        let mut end = 0;
        let entry = |(name, clues, length)| {
            end += length;
            Entry { name, clues, place: end - length..end, ..Entry::default() }
        };
        let entries = contents.into_iter().map(entry).collect();
        Self { digest, entries, definitions: Some(definitions), ..Self::default() }
    }

    /// Each tool's [`Templates::clues`], in order.
    pub fn clues(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.clues.as_str())
    }

    fn tool<'a>(&self, entry: &'a Entry) -> Option<&'a Arc<Tool>> {
        entry.tool.get_or_init(|| self.definitions.as_ref()?.read(&entry.place)).as_ref()
    }

    fn templates<'a>(&self, entry: &'a Entry, scene: Option<&str>) -> Option<&'a Templates> {
        let tool = self.tool(entry).filter(|tool| tool.is_in_scene(scene))?;
        let parse = || Templates::new(tool, &tool.phrases).ok().map(Box::new);
        entry.templates.get_or_init(parse).as_deref()
    }

    fn whole(&self) -> &Catalogues {
        let catalogue =
            || self.entries.iter().filter_map(|entry| self.tool(entry)).cloned().collect();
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
        self.tool(self.entries.iter().find(|entry| entry.name == name)?)
    }

    /// A catalogue with servers is never indexed, so an indexed one need not be read to tell.
    pub fn has_servers(&self) -> bool {
        self.definitions.is_none() && !self.catalogue().servers().is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The toolbox of the request's own tools, if it has any.
    pub fn for_own_tools(&self, request: &Request) -> Result<Option<Arc<Self>>, Failure> {
        if request.tools.is_none() {
            return Ok(None);
        }
        let tools = self.for_request(request)?;
        if let Some((_, known)) =
            lock(&self.sent).iter().find(|(known, _)| Arc::ptr_eq(known, &tools))
        {
            return Ok(Some(Arc::clone(known)));
        }
        let bad_tools = |error: CatalogueError| Failure::new("bad_tools", error.to_string());
        let toolbox = Arc::new(Self::new(Catalogue::clone(&tools)).map_err(bad_tools)?);
        let mut sent = lock(&self.sent);
        sent.insert(0, (tools, Arc::clone(&toolbox)));
        sent.truncate(MOST_REMEMBERED);
        Ok(Some(toolbox))
    }

    /// The id of its set, unless it is known by its files.
    pub fn set_id(&self) -> &str {
        self.set_id.get_or_init(|| sets::id_of_tools(self.catalogue()))
    }

    /// Changes with what a model is told of the tools, or their permissions, but not their order.
    pub fn described_digest(&self) -> &str {
        self.described_digest.get_or_init(|| {
            let describe = |tool: &Arc<Tool>| format!("{} {:?}", tool.describe(), tool.permission);
            let mut all: Vec<String> = self.catalogue().tools().iter().map(describe).collect();
            all.sort();
            sets::short_digest(&all.into())
        })
    }

    /// The tool of this name, if the request's scene has it.
    pub fn in_scene(&self, name: &str, request: &Request) -> Option<&Arc<Tool>> {
        self.get(name).filter(|tool| tool.is_in_scene(request.scene.as_deref()))
    }

    /// Stored calls as commands, if all are valid for the request today.
    pub fn valid_commands(&self, stored: &str, request: &Request) -> Option<Vec<Command>> {
        let validate =
            |call: Call| Command::validate(self.in_scene(&call.method, request)?, call.params).ok();
        serde_json::from_str::<Vec<Call>>(stored).ok()?.into_iter().map(validate).collect()
    }

    /// The one command that the scene's phrases make of the sentence, reviewed, or why there is none.
    pub fn match_phrases(
        &self,
        sentence: &Normalised,
        request: &Request,
    ) -> Result<Decision, String> {
        let scene = request.scene.as_deref();
        let input = Input::new(sentence, request);
        let mut why = None;
        let mut found = Vec::new();
        for entry in self.entries.iter().filter(|entry| input.has_clues(&entry.clues)) {
            match self.templates(entry, scene).map(|templates| templates.apply(&input)) {
                None | Some(Match::None) => {}
                Some(Match::Refused(reason)) => why = Some(reason),
                Some(Match::One { command, is_whole }) => {
                    let alone = || Tools::new(&Catalogue::from_iter([Arc::clone(command.tool())]));
                    let tools = entry.for_review.get_or_init(|| Box::new(alone()));
                    found.push((review::phrase(request, &command, tools), is_whole))
                }
                Some(Match::Ambiguous) => {
                    let name = &entry.name;
                    return Err(tr!(
                        "`{name}` matches in more than one way",
                        "`{name}` 有不止一种匹配方式"
                    ));
                }
            }
        }
        // "Say please" is the phrase of that name, and not "say" asked for nicely.
        let rank = |(line, is_whole): &(Decision, bool)| (line.status == Status::Ok, *is_whole);
        let best = found.iter().map(rank).max();
        found.retain(|one| Some(rank(one)) == best);
        let mut methods = found.iter().flat_map(|(line, _)| line.calls()).map(|call| &call.method);
        if let (Some(first), Some(second)) = (methods.next(), methods.next()) {
            return Err(tr!(
                "both `{first}` and `{second}` match",
                "`{first}` 和 `{second}` 都匹配"
            ));
        }
        let line = found.pop().map(|(line, _)| line);
        line.ok_or_else(|| why.unwrap_or_else(|| tr!("no phrase matches", "没有匹配的短语")))
    }
}
