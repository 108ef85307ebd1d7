//! The schemas that a document's operations share, kept once.
//!
//! A tool's schema stands alone, so it needs a copy of all that it refers to. Where schemas link to
//! one another, that is most of the document, for every operation. So a tool shows the nearest ones,
//! within a budget, and a call is validated against just those that its params reach.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use errand_text::tr;
use serde_json::{Map, Value};

use crate::schema::for_each_subschema;

/// For the copies of all a document's tools, besides the size of the schemas themselves. In memory,
/// and compiled, each byte becomes about fifty.
const DOCUMENT_BYTES: usize = 1 << 20;
const LEAST_TOOL_BYTES: usize = 1 << 10;
const MOST_TOOL_BYTES: usize = 96 << 10;
/// What the smallest schema counts for, which bounds their number too.
const LEAST_SCHEMA_BYTES: usize = 256;
/// The validator compiles a chain of references by recursion.
const MOST_SCHEMAS_IN_A_CALL: usize = 400;

#[derive(Debug)]
struct Definition {
    name: String,
    /// The schema, or why the reference to it is broken.
    schema: Result<Value, String>,
    bytes: usize,
    links: Links,
}

/// The definitions that a schema refers to.
#[derive(Debug, Default)]
struct Links {
    all: Vec<usize>,
    /// Those that are not within one of its members.
    own: Vec<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Linked {
    definitions: Vec<Definition>,
    positions: HashMap<String, usize>,
}

/// A tool's schema with nothing left out.
#[derive(Debug)]
pub(crate) struct Unabridged {
    root: Value,
    linked: Arc<Linked>,
}

impl Unabridged {
    /// A schema that judges these params as the whole would.
    pub(crate) fn schema_for(&self, params: &Value) -> Result<Value, String> {
        let mut names = HashSet::new();
        gather_names(params, &mut names);
        Copier::new(&self.linked, Scope::Members(names)).copy(self.root.clone())
    }
}

fn gather_names<'a>(value: &'a Value, names: &mut HashSet<&'a str>) {
    value.as_array().into_iter().flatten().for_each(|item| gather_names(item, names));
    for (name, member) in value.as_object().into_iter().flatten() {
        names.insert(name);
        gather_names(member, names);
    }
}

impl Linked {
    pub fn new(schemas: Vec<(String, Result<Value, String>)>) -> Self {
        let positions = schemas.iter().enumerate().map(|(at, (name, _))| (name.clone(), at));
        let mut linked = Self { positions: positions.collect(), definitions: Vec::new() };
        for (name, schema) in schemas {
            let copy = schema.as_ref().unwrap_or(&Value::Null);
            let (bytes, links) =
                (copy.to_string().len().max(LEAST_SCHEMA_BYTES), linked.links(copy));
            linked.definitions.push(Definition { name, schema, bytes, links });
        }
        linked
    }

    fn position(&self, schema: &Value) -> Option<usize> {
        self.positions.get(schema["$ref"].as_str()?.strip_prefix("#/$defs/")?).copied()
    }

    fn links(&self, schema: &Value) -> Links {
        let mut links = Links::default();
        let mut unread = vec![(schema, true)];
        while let Some((value, is_own)) = unread.pop() {
            links.all.extend(self.position(value));
            links.own.extend(self.position(value).filter(|_| is_own));
            unread.extend(value.as_array().into_iter().flatten().map(|item| (item, is_own)));
            let members = value.as_object().into_iter().flatten();
            unread.extend(members.map(|(key, inner)| (inner, is_own && key != "properties")));
        }
        links
    }

    /// The bytes of these definitions and of those that `next` leads to, less any in `known`.
    fn bytes(
        &self,
        mut unread: Vec<usize>,
        next: fn(&Links) -> &[usize],
        known: &HashSet<usize>,
    ) -> usize {
        let (mut bytes, mut seen) = (0, vec![false; self.definitions.len()]);
        while let Some(at) = unread.pop().filter(|_| bytes <= MOST_TOOL_BYTES) {
            if !std::mem::replace(&mut seen[at], true) && !known.contains(&at) {
                bytes += self.definitions[at].bytes;
                unread.extend(next(&self.definitions[at].links));
            }
        }
        bytes
    }

    /// How many bytes each tool may copy. What one does not need goes to the others.
    pub fn budget<'a>(&self, roots: impl Iterator<Item = &'a Value>) -> usize {
        let need = |root| self.bytes(self.links(root).all, |links| &links.all, &HashSet::new());
        let mut needs: Vec<usize> = roots.map(need).collect();
        needs.sort_unstable();
        let mut left = DOCUMENT_BYTES + self.definitions.iter().map(|one| one.bytes).sum::<usize>();
        for (served, need) in needs.iter().enumerate() {
            let share = left / (needs.len() - served);
            if *need > share {
                return share.clamp(LEAST_TOOL_BYTES, MOST_TOOL_BYTES);
            }
            left -= need;
        }
        MOST_TOOL_BYTES
    }

    /// The schema with its `$defs`, and the whole of it if they did not all fit.
    pub fn abridge(
        self: &Arc<Self>,
        root: Value,
        budget: usize,
    ) -> Result<(Value, Option<Unabridged>), String> {
        let mut copier = Copier::new(self, Scope::Bytes(budget));
        let mut schema = copier.copy(root.clone())?;
        if copier.is_abridged {
            loosen_choices(&mut schema);
        }
        Ok((schema, copier.is_abridged.then(|| Unabridged { root, linked: Arc::clone(self) })))
    }
}

/// What told two branches apart may have been left out.
fn loosen_choices(schema: &mut Value) {
    if let Some(fields) = schema.as_object_mut().filter(|fields| !fields.contains_key("anyOf"))
        && let Some(branches) = fields.shift_remove("oneOf")
    {
        fields.insert("anyOf".into(), branches);
    }
    for_each_subschema(schema, |_, inner| loosen_choices(inner));
}

/// Which members keep their schemas.
enum Scope<'a> {
    /// The nearest, until their definitions come to this many bytes.
    Bytes(usize),
    /// Those of these names.
    Members(HashSet<&'a str>),
}

struct Copier<'a> {
    linked: &'a Linked,
    scope: Scope<'a>,
    taken: HashSet<usize>,
    uncopied: VecDeque<usize>,
    is_abridged: bool,
}

impl<'a> Copier<'a> {
    fn new(linked: &'a Linked, scope: Scope<'a>) -> Self {
        Self { linked, scope, taken: HashSet::new(), uncopied: VecDeque::new(), is_abridged: false }
    }

    fn copy(&mut self, mut root: Value) -> Result<Value, String> {
        self.visit(&mut root);
        let mut definitions = Map::new();
        while let Some(at) = self.uncopied.pop_front() {
            if self.taken.len() > MOST_SCHEMAS_IN_A_CALL {
                return Err(tr!(
                    "these params reach over {MOST_SCHEMAS_IN_A_CALL} schemas",
                    "这些参数涉及的 schema 超过了 {MOST_SCHEMAS_IN_A_CALL} 个"
                ));
            }
            let definition = &self.linked.definitions[at];
            let mut copy = definition.schema.clone()?;
            self.visit(&mut copy);
            definitions.insert(definition.name.clone(), copy);
        }
        if !definitions.is_empty() {
            root["$defs"] = definitions.into();
        }
        Ok(root)
    }

    fn visit(&mut self, schema: &mut Value) {
        self.take(self.linked.position(schema).into_iter().collect());
        let members = schema.get_mut("properties").and_then(Value::as_object_mut);
        for (name, member) in members.into_iter().flatten() {
            match self.keeps(name, member) {
                true => self.visit(member),
                false => (*member, self.is_abridged) = (self.outline(member), true),
            }
        }
        for_each_subschema(schema, |keyword, inner| {
            if keyword != "properties" {
                self.visit(inner);
            }
        });
    }

    /// Takes these definitions, and all without which they say nothing.
    fn take(&mut self, mut wanted: Vec<usize>) {
        while let Some(at) = wanted.pop() {
            if self.taken.insert(at) {
                self.uncopied.push_back(at);
                wanted.extend(&self.linked.definitions[at].links.own);
            }
        }
    }

    fn keeps(&mut self, name: &str, member: &Value) -> bool {
        match &mut self.scope {
            Scope::Members(names) => names.contains(name),
            Scope::Bytes(left) => {
                let own = self.linked.links(member).own;
                let cost = self.linked.bytes(own, |links| &links.own, &self.taken);
                left.checked_sub(cost).map(|rest| *left = rest).is_some()
            }
        }
    }

    /// What is shown of a member whose schema is left out.
    fn outline(&self, member: &Value) -> Value {
        let at = self.linked.position(member);
        let target = at.and_then(|at| self.linked.definitions[at].schema.as_ref().ok());
        let field = |key: &str| {
            Some((key.to_owned(), member.get(key).or_else(|| target?.get(key))?.clone()))
        };
        let described =
            member.get("description").map(|text| ("description".to_owned(), text.clone()));
        ["type", "nullable"].into_iter().filter_map(field).chain(described).collect()
    }
}
