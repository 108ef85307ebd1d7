//! From a JSON Schema and a request's menu to a grammar.

use std::collections::{BTreeMap, HashMap};

use errand_command::schema::{facets, resolve};
use errand_mentions::is_same;
use serde_json::Value;

use super::node::{ANY, Bytes, Grammar, Member, Node, NodeId, Slot};
use super::number::NumberRule;
use super::string::{Pattern, StringRule};
use crate::json::spaced;
use crate::menu::{Item, Menu, Options, Origin};

/// Past these, the rest of a schema is left to validation.
const MAX_NODES: usize = 4096;
const MAX_DEPTH: usize = 48;

/// For top-level params, the values to choose among in place of an enum's own, when none is offered.
pub type Enums = BTreeMap<String, Vec<Value>>;

/// The names of the members that lead to a value. `None` where no slot lies further on.
type Path<'a> = Option<Vec<&'a str>>;

struct Compiler<'a> {
    root: &'a Value,
    menu: &'a Menu,
    enums: &'a Enums,
    nodes: Vec<Node>,
    /// The node for each set of schemas seen, which closes the loops of recursive ones.
    known: HashMap<(Vec<*const Value>, usize, Path<'a>), NodeId>,
    depth: usize,
}

impl Grammar {
    /// `schema` is in draft 2020-12.
    pub fn new(schema: &Value, menu: &Menu, enums: &Enums) -> Self {
        let any = Some(ANY);
        let nodes = vec![
            Node::Either(vec![1, 2, 3, 4, 5]),
            Node::String(StringRule::ANY),
            Node::Number(NumberRule::ANY),
            Node::Array { first: vec![], rest: any, fewest: 0, most: usize::MAX, slots: vec![] },
            Node::Object { members: Vec::new(), others: any },
            texts(&[true.into(), false.into(), Value::Null]),
        ];
        let mut compiler =
            Compiler { root: schema, menu, enums, nodes, known: HashMap::new(), depth: 0 };
        let root = compiler.value(vec![schema], 0, &Some(Vec::new()));
        Self { nodes: compiler.nodes, slots: menu.slots.iter().map(slot).collect(), root }
    }
}

fn slot(options: &Options) -> Slot {
    let offer = |item: &Item| {
        let span =
            if let Origin::Sentence(span) = &item.origin { Some(span.clone()) } else { None };
        (Bytes::from(spaced(&item.value).as_bytes()), span)
    };
    Slot { offers: options.items.iter().map(offer).collect(), freedom: options.freedom }
}

fn is_nullable(root: &Value, schemas: &[&Value]) -> bool {
    let has_null = |keyword: &Value| {
        keyword.as_array().is_some_and(|all| all.iter().any(|one| one == "null" || one.is_null()))
    };
    let mut all = schemas.iter().flat_map(|schema| facets(root, schema));
    all.any(|facet| facet["type"] == "null" || has_null(&facet["type"]) || has_null(&facet["enum"]))
}

fn texts<'a>(values: impl IntoIterator<Item = &'a Value>) -> Node {
    Node::Texts(values.into_iter().map(|value| Bytes::from(spaced(value).as_bytes())).collect())
}

fn all<'a>(schemas: &[&'a Value], keyword: &str) -> Vec<&'a Value> {
    schemas.iter().filter_map(|schema| schema.get(keyword)).collect()
}

fn lists<'a>(schemas: &[&'a Value], keyword: &str) -> impl Iterator<Item = &'a Vec<Value>> {
    all(schemas, keyword).into_iter().filter_map(Value::as_array)
}

fn sizes(schemas: &[&Value], keyword: &str) -> impl Iterator<Item = usize> {
    all(schemas, keyword).into_iter().filter_map(Value::as_u64).map(|size| size as usize)
}

fn path_to<'a>(path: &Path<'a>, name: &'a str) -> Path<'a> {
    path.as_ref().map(|path| [path.as_slice(), &[name]].concat())
}

impl<'a> Compiler<'a> {
    /// The node for a value that meets all of `schemas`, of whose unions the first `settled` have had a branch chosen.
    fn value(&mut self, mut schemas: Vec<&'a Value>, settled: usize, path: &Path<'a>) -> NodeId {
        let mut next = 0;
        while let Some(&schema) = schemas.get(next) {
            next += 1;
            let target =
                schema["$ref"].as_str().and_then(|reference| resolve(self.root, reference));
            for part in target.into_iter().chain(schema["allOf"].as_array().into_iter().flatten()) {
                if !schemas.iter().any(|seen| std::ptr::eq(*seen, part)) {
                    schemas.push(part);
                }
            }
        }
        let addresses = schemas.iter().map(|schema| std::ptr::from_ref(*schema));
        let key = (addresses.collect(), settled, path.clone());
        if let Some(id) = self.known.get(&key) {
            return *id;
        }
        if self.nodes.len() > MAX_NODES || self.depth > MAX_DEPTH {
            return ANY;
        }
        let id = self.add(Node::Either(Vec::new()));
        self.known.insert(key, id);
        self.depth += 1;
        self.nodes[id] = self.node(&schemas, settled, path);
        self.depth -= 1;
        id
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn node(&mut self, schemas: &[&'a Value], settled: usize, path: &Path<'a>) -> Node {
        let unions = schemas.iter().flat_map(|schema| [&schema["anyOf"], &schema["oneOf"]]);
        if let Some(branches) = unions.filter_map(Value::as_array).nth(settled) {
            let branch = |branch: &'a Value| {
                let is_new = !schemas.iter().any(|seen| std::ptr::eq(*seen, branch));
                let schemas = schemas.iter().copied().chain(is_new.then_some(branch));
                self.value(schemas.collect(), settled + 1, path)
            };
            return Node::Either(branches.iter().map(branch).collect());
        }
        if let Some(constant) = all(schemas, "const").first() {
            return texts([*constant]);
        }
        if let Some(values) = lists(schemas, "enum").min_by_key(|values| values.len()) {
            let chosen =
                if let Some([param]) = path.as_deref() { self.enums.get(*param) } else { None };
            let is_listed =
                |item: &Item| item.is_refused || values.iter().any(|one| is_same(one, &item.value));
            return self.offered(texts(chosen.unwrap_or(values)), path, is_listed);
        }
        let is_root = path.as_ref().is_some_and(Vec::is_empty);
        let types = if is_root { vec!["object"] } else { types(schemas) };
        let mut options = Vec::new();
        for kind in types {
            let node = match kind {
                "object" => self.object(schemas, path),
                "array" => self.array(schemas, path),
                "string" => self.offered(string(schemas), path, |item| item.value.is_string()),
                "integer" | "number" => {
                    let free = number(schemas, kind == "integer");
                    self.offered(free, path, |item| item.value.is_number())
                }
                "boolean" => self.offered(texts(&[true.into(), false.into()]), path, |item| {
                    item.value.is_boolean()
                }),
                _ => texts(&[Value::Null]),
            };
            options.push(self.add(node));
        }
        if options.is_empty() {
            return self.offered(Node::Either(vec![ANY]), path, |_| true);
        }
        Node::Either(options)
    }

    /// A scalar's node, narrowed to those items of its slot that `suit` it.
    fn offered(&mut self, free: Node, path: &Path<'a>, suits: impl Fn(&Item) -> bool) -> Node {
        let is_here = |slot: &Options| path.as_ref().is_some_and(|path| slot.path == *path);
        let Some(slot) = self.menu.slots.iter().position(is_here) else { return free };
        let items = &self.menu.slots[slot].items;
        let offers = (0..items.len()).filter(|item| suits(&items[*item])).collect();
        Node::Slot { slot, offers, free: self.add(free) }
    }

    fn slots_within(&self, path: &Path<'a>) -> Vec<usize> {
        let is_within = |slot: &usize| {
            let own = &self.menu.slots[*slot].path;
            path.as_ref()
                .is_some_and(|path| own.get(..path.len()).is_some_and(|start| start == path))
        };
        (0..self.menu.slots.len()).filter(is_within).collect()
    }

    fn object(&mut self, schemas: &[&'a Value], path: &Path<'a>) -> Node {
        let properties = all(schemas, "properties");
        let mut required: Vec<&str> =
            lists(schemas, "required").flatten().filter_map(Value::as_str).collect();
        let named = properties.iter().filter_map(|names| names.as_object());
        let named = named.flat_map(|names| names.keys().map(String::as_str));
        let mut names: Vec<&str> = Vec::new();
        for name in named.chain(required.iter().copied()) {
            if !names.contains(&name) && !all(&properties, name).contains(&&Value::Bool(false)) {
                names.push(name);
            }
        }
        // A required param that may be null is optional here, and gets its null afterwards.
        required.retain(|name| {
            let own = path_to(path, name);
            let is_here = |slot: &&Options| own.as_ref().is_some_and(|own| slot.path == *own);
            let is_optional = self.menu.slots.iter().filter(is_here).any(|slot| !slot.is_required);
            !(is_optional && is_nullable(self.root, &all(&properties, name)))
        });
        names.sort_by_key(|name| !required.contains(name));
        names.truncate(u128::BITS as usize);

        // Where names are given, offering others would only let the model misspell them.
        let patterned = all(schemas, "patternProperties").into_iter().filter_map(Value::as_object);
        let patterned = patterned.flat_map(|map| map.values());
        let stated: Vec<&Value> =
            patterned.chain(all(schemas, "additionalProperties")).take(1).collect();
        let is_root = path.as_ref().is_some_and(Vec::is_empty);
        let is_open =
            names.is_empty() && stated.first().map_or(!is_root, |others| **others != false);
        let others = is_open.then(|| self.value(stated, 0, &None));
        let member = |name: &'a str| {
            let inner = path_to(path, name);
            let slots = self.slots_within(&inner);
            let inner = inner.filter(|_| !slots.is_empty() || is_root);
            Member {
                key: format!("{}: ", Value::from(name)).as_bytes().into(),
                value: self.value(all(&properties, name), 0, &inner),
                is_required: required.contains(&name),
                slots,
            }
        };
        Node::Object { members: names.into_iter().map(member).collect(), others }
    }

    fn array(&mut self, schemas: &[&'a Value], path: &Path<'a>) -> Node {
        let tuple = lists(schemas, "prefixItems").next().map_or(&[][..], Vec::as_slice);
        let first = tuple.iter().map(|item| self.value(vec![item], 0, &None)).collect();
        let (items, fewest) =
            (all(schemas, "items"), sizes(schemas, "minItems").max().unwrap_or(0));
        let has_more = if items.is_empty() {
            tuple.is_empty() || fewest > tuple.len()
        } else {
            !items.contains(&&Value::Bool(false))
        };
        let rest = has_more.then(|| self.value(items, 0, path));
        let most = sizes(schemas, "maxItems").min().unwrap_or(usize::MAX);
        Node::Array { first, rest, fewest, most, slots: self.slots_within(path) }
    }
}

/// The types that every schema allows. With none stated, the keywords tell; with no telling keyword, there are none.
fn types(schemas: &[&Value]) -> Vec<&'static str> {
    let stated = all(schemas, "type");
    let names = |types: &Value, kind: &str| {
        types == kind || types.as_array().is_some_and(|types| types.contains(&kind.into()))
    };
    let allows = |kind: &str| {
        stated.iter().all(|one| names(one, kind) || (kind == "integer" && names(one, "number")))
    };
    let kinds: [(&str, &[&str]); 7] = [
        ("string", &["pattern", "format", "minLength", "maxLength"]),
        ("number", &["minimum", "maximum"]),
        ("integer", &[]),
        ("boolean", &[]),
        ("object", &["properties", "required", "additionalProperties"]),
        ("array", &["items", "prefixItems"]),
        ("null", &[]),
    ];
    let fits = |(kind, keywords): &(&str, &[&str])| {
        if stated.is_empty() {
            keywords.iter().any(|keyword| !all(schemas, keyword).is_empty())
        } else {
            allows(kind) && !(*kind == "integer" && allows("number"))
        }
    };
    kinds.into_iter().filter(fits).map(|(kind, _)| kind).collect()
}

fn string(schemas: &[&Value]) -> Node {
    let first = |keyword: &str| all(schemas, keyword).first().and_then(|text| text.as_str());
    Node::String(StringRule {
        shortest: sizes(schemas, "minLength").max().unwrap_or(0),
        longest: sizes(schemas, "maxLength").min().unwrap_or(usize::MAX),
        pattern: first("pattern")
            .and_then(Pattern::new)
            .or_else(|| Pattern::of_format(first("format")?)),
    })
}

fn number(schemas: &[&Value], is_integer: bool) -> Node {
    let bounds = |keyword: &str| all(schemas, keyword).into_iter().filter_map(Value::as_f64);
    let lower = bounds("minimum").chain(bounds("exclusiveMinimum").map(f64::next_up));
    let upper = bounds("maximum").chain(bounds("exclusiveMaximum").map(f64::next_down));
    let lowest = lower.fold(f64::NEG_INFINITY, f64::max);
    let highest = upper.fold(f64::INFINITY, f64::min);
    let (lowest, highest) =
        if is_integer { (lowest.ceil(), highest.floor()) } else { (lowest, highest) };
    Node::Number(NumberRule { is_integer, lowest, highest })
}
