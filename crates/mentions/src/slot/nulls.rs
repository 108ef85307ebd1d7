//! Params that are required and nullable, which is how OpenAI's strict tools say "optional".

use errand_command::schema::facets;
use serde_json::Value;

use super::has_type;

pub fn is_nullable(root: &Value, schema: &Value) -> bool {
    facets(root, schema).into_iter().any(|facet| {
        let lists_null = facet["enum"].as_array().is_some_and(|all| all.contains(&Value::Null));
        has_type(facet, "null")
            || facet.get("const") == Some(&Value::Null)
            || (lists_null && facet.get("type").is_none())
    })
}

pub fn required<'a>(facets: &[&'a Value]) -> impl Iterator<Item = &'a str> {
    let lists = facets.iter().filter_map(|facet| facet["required"].as_array());
    lists.flatten().filter_map(Value::as_str)
}

fn member<'a>(facets: &[&'a Value], name: &str) -> Vec<&'a Value> {
    facets.iter().filter_map(|facet| facet["properties"].get(name)).collect()
}

pub fn requires(root: &Value, name: &str) -> bool {
    required(&[root]).any(|known| known == name)
        && !member(&facets(root, root), name).iter().any(|schema| is_nullable(root, schema))
}

/// `schemas` describe `value`.
pub fn fill_nulls(root: &Value, schemas: &[&Value], value: &mut Value) {
    let all: Vec<&Value> = schemas.iter().flat_map(|schema| facets(root, schema)).collect();
    if let Value::Array(items) = value {
        let schemas: Vec<&Value> = all.iter().filter_map(|facet| facet.get("items")).collect();
        items.iter_mut().for_each(|item| fill_nulls(root, &schemas, item));
    }
    let Value::Object(members) = value else { return };
    for (name, value) in members.iter_mut() {
        fill_nulls(root, &member(&all, name), value);
    }
    for facet in &all {
        let may_be_null = |name| member(&all, name).iter().any(|one| is_nullable(root, one));
        let (nullable, others): (Vec<_>, Vec<_>) =
            required(&[facet]).partition(|name| may_be_null(name));
        // Of several alternatives, only one whose other params are there is meant.
        if all.len() == 1 || others.iter().all(|name| members.contains_key(*name)) {
            for name in nullable {
                members.entry(name).or_insert(Value::Null);
            }
        }
    }
}
