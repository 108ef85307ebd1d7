//! What is worked out once for a catalogue, and for each of its tools when a request comes near it.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use errand_command::{Catalogue, Tool};
use errand_engine::Result;
use errand_language::rank::terms;
use errand_mentions::Form;
use errand_review::{Tools, Words};
use serde_json::Value;

use crate::disk::DiskCache;
use crate::embedder::Embedder;
use crate::index::Index;
use crate::input::simplified;
use crate::meaning::Meaning;
use crate::view::{View, spoken};

/// One tool, with what has been worked out about it so far.
#[derive(Default)]
pub struct Entry {
    view: OnceCell<View>,
    profile: OnceCell<Profile>,
    /// The tokens of its name in a call, and of its line in the prompt.
    pub name: OnceCell<Vec<u32>>,
    pub line: OnceCell<Vec<u32>>,
    /// For each long enum, an index of its values.
    pub long_enums: OnceCell<Vec<Index>>,
}

/// A tool's params, and the terms of its wording.
pub struct Profile {
    pub form: Arc<Form>,
    pub name_terms: HashSet<String>,
    /// Those of its name and its description.
    pub own_terms: HashSet<String>,
}

impl Profile {
    pub fn new(form: &Arc<Form>) -> Self {
        let tool = form.tool();
        Self {
            form: Arc::clone(form),
            name_terms: terms(&tool.name).into_iter().collect(),
            own_terms: terms(&format!("{} {}", tool.name, tool.description)).into_iter().collect(),
        }
    }
}

pub struct Toolset {
    pub catalogue: Arc<Catalogue>,
    pub tools: Rc<Tools>,
    pub entries: Vec<Entry>,
    pub index: Index,
    /// For each tool, the meaning of what its name says that it acts on.
    objects: Vec<Option<Rc<Meaning>>>,
    /// The tools will be wanted by later processes too.
    pub is_lasting: bool,
}

impl Toolset {
    /// With a `disk`, the tools are lasting.
    pub fn new(
        catalogue: Arc<Catalogue>,
        tools: Rc<Tools>,
        embedder: &Embedder,
        disk: Option<&DiskCache>,
    ) -> Result<Self> {
        let items: Vec<_> = catalogue.tools().iter().map(|tool| texts_of(tool)).collect();
        let objects = objects(catalogue.tools());
        let named: Vec<&str> = objects.iter().flatten().map(String::as_str).collect();
        let mut meanings = embedder.catalogue(&named, disk)?.into_iter();
        Ok(Self {
            objects: objects
                .iter()
                .map(|words| words.as_ref().and_then(|_| meanings.next()))
                .collect(),
            entries: items.iter().map(|_| Entry::default()).collect(),
            index: Index::new(&items, embedder, disk)?,
            catalogue,
            tools,
            is_lasting: disk.is_some(),
        })
    }

    pub fn tool(&self, tool: usize) -> &Arc<Tool> {
        &self.catalogue.tools()[tool]
    }

    pub fn object(&self, tool: usize) -> Option<&Meaning> {
        self.objects[tool].as_deref()
    }

    pub fn view(&self, tool: usize) -> &View {
        self.entries[tool].view.get_or_init(|| View::new(self.tool(tool), self.is_lasting))
    }

    pub fn profile(&self, tool: usize) -> &Profile {
        let form = || self.tools.form(&self.tool(tool).name).expect("they have one catalogue");
        self.entries[tool].profile.get_or_init(|| Profile::new(form()))
    }
}

/// Each tool's name less its verbs and the words that nearly all the names have: "mower" for
/// `AcmeMowerStart`, and nothing for `AcmeTurnOn`, which acts on anything.
fn objects(tools: &[Arc<Tool>]) -> Vec<Option<String>> {
    let names: Vec<String> = tools.iter().map(|tool| spoken(&tool.name)).collect();
    let mut counts = HashMap::<&str, usize>::new();
    for word in names.iter().flat_map(|name| name.split(' ')) {
        *counts.entry(word).or_default() += 1;
    }
    let is_object = |word: &&str| {
        let is_vendor = tools.len() >= 4 && 10 * counts[word] >= 9 * tools.len();
        !is_vendor
            && (!word.is_ascii()
                || Words::new(word, &[]).iter().all(|word| word.is_content() && !word.is_verb()))
    };
    let object = |name: &String| name.split(' ').filter(is_object).collect::<Vec<_>>().join(" ");
    names.iter().map(|name| Some(object(name)).filter(|words| !words.is_empty())).collect()
}

fn summary(tool: &Tool) -> String {
    let params = tool.parameters()["properties"].as_object().into_iter().flatten();
    let params: Vec<String> = params.map(|(name, _)| spoken(name)).collect();
    format!("{}: {} ({})", spoken(&tool.name), tool.description, params.join(", "))
}

fn texts_of(tool: &Tool) -> (Vec<String>, String) {
    let examples = tool.examples.iter().map(|example| example.input.clone());
    let texts = [summary(tool)].into_iter().chain(examples);
    (texts.map(|text| simplified(&text)).collect(), words_of(tool))
}

/// Every word that the catalogue has for a tool.
fn words_of(tool: &Tool) -> String {
    let mut words = vec![tool.name.as_str(), &tool.description];
    words.extend(tool.examples.iter().map(|example| example.input.as_str()));
    let aliases = tool.aliases.values().flat_map(|aliases| aliases.values().flatten());
    words.extend(aliases.map(String::as_str));
    for (name, schema) in tool.parameters()["properties"].as_object().into_iter().flatten() {
        let values = schema["enum"].as_array().into_iter().flatten();
        words.push(name);
        words.extend(values.chain([&schema["description"]]).filter_map(Value::as_str));
    }
    simplified(&words.join(" "))
}
